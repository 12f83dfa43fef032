package github_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/github"
)

func ExampleWebhooks() {
	agent := &errand.Agent{Model: modeltest.New(), Tools: github.Tools(github.API{Token: "token"})}
	hooks, err := github.Webhooks(errand.New(agent, errand.Config{}), platform.WebhookConfig{
		Secret: "secret",
		Routes: []platform.Route{{Mention: "@errand", Senders: []string{"ada"}, Agent: true}},
	})
	if err != nil {
		log.Fatal(err)
	}

	const body = `{"action":"opened","issue":{"number":7}}`
	request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	mac := hmac.New(sha256.New, []byte("secret"))
	mac.Write([]byte(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	request.Header.Set("X-GitHub-Event", "issues")
	hooks.ServeHTTP(answer, request)
	fmt.Println(answer.Code, answer.Body)
	// Output: 202 {"action":"opened","category":"issues","name":"github.issues"}
}
