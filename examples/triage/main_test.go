package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/platform/gitlab"
	"github.com/errand/errand/tool"
)

func TestOneFlowTriagesBothPlatforms(t *testing.T) {
	requests := make(chan string, 10)
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body)
		_, _ = io.WriteString(w, "{}")
	}))
	defer forge.Close()
	bot, err := newBot(tool.Join(github.Tools(github.API{BaseURL: forge.URL}), gitlab.Tools(gitlab.API{BaseURL: forge.URL})))
	if err != nil {
		t.Fatal(err)
	}
	rt := errand.New(bot, errand.Config{})
	defer rt.Close(t.Context())
	hooks, err := newHooks(rt, "secret", "secret")
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(hooks)
	defer server.Close()

	const (
		hub = `{"repository":{"full_name":"acme/shop"},"issue":{"number":7,"title":"Crash when saving"},"sender":{"login":%q},"action":%s}`
		lab = `{"object_kind":"issue","project":{"path_with_namespace":"acme/shop"},"object_attributes":{"action":"open","iid":3,"title":"Please add a dark theme"}}`
	)
	for _, step := range []struct {
		path, kind, body string
		want             []string
	}{
		{"/github", "issues", fmt.Sprintf(hub, "ada", `"opened"`), []string{
			`POST /repos/acme/shop/issues/7/labels {"labels":["bug"]}`, `POST /repos/acme/shop/issues/7/comments {"body":"Thanks! Which steps`,
		}},
		{"/github", "issue_comment", fmt.Sprintf(hub, "bob", `"created","comment":{"body":"Me too"}`), nil},
		{"/gitlab", "Issue Hook", lab, []string{`PUT /api/v4/projects/acme%2Fshop/issues/3 {"add_labels":"enhancement"}`}},
		{"/github", "issue_comment", fmt.Sprintf(hub, "ada", `"created","comment":{"body":"Press Save"}`), []string{
			`POST /repos/acme/shop/issues/7/labels {"labels":["ready"]}`,
		}},
	} {
		mac := hmac.New(sha256.New, []byte("secret"))
		mac.Write([]byte(step.body))
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+step.path, strings.NewReader(step.body))
		req.Header = http.Header{
			"X-Github-Event": {step.kind}, "X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
			"X-Gitlab-Event": {step.kind}, "X-Gitlab-Token": {"secret"},
		}
		resp, err := server.Client().Do(req)
		if err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusAccepted {
			t.Fatal(resp, err)
		}
		for _, want := range step.want {
			select {
			case got := <-requests:
				if !strings.HasPrefix(got, want) {
					t.Fatalf("got %s, want %s", got, want)
				}
			case <-time.After(20 * time.Second):
				t.Fatalf("nothing came, want %s", want)
			}
		}
	}
}
