package gitlab_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/platform/gitlab"
)

func ExampleWebhooks() {
	agent := &errand.Agent{Model: modeltest.New(), Tools: gitlab.Tools(gitlab.API{Token: "token"})}
	hooks, err := gitlab.Webhooks(errand.New(agent, errand.Config{}), platform.WebhookConfig{
		Secret: "secret",
		Routes: []platform.Route{{Mention: "@errand", Senders: []string{"ada"}, Agent: true}},
	})
	if err != nil {
		log.Fatal(err)
	}

	const body = `{"object_kind":"note","object_attributes":{"noteable_type":"Issue","action":"create"}}` //nolint:misspell // as GitLab spells it
	request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("X-Gitlab-Token", "secret")
	request.Header.Set("X-Gitlab-Event", "Note Hook")
	hooks.ServeHTTP(answer, request)
	fmt.Println(answer.Code, answer.Body)
	// Output: 202 {"action":"create","category":"IssueNote Hook","name":"gitlab.issuenote_hook"}
}
