package platform_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/platform/gitlab"
	"github.com/errand/errand/tool"
)

const token = "token-of-the-bot"

type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

func toolAt(address string, client *http.Client, name string) *tool.Tool {
	tools := slices.Concat(github.Tools(github.API{BaseURL: address, Token: token, Client: client}), gitlab.Tools(gitlab.API{BaseURL: address, Token: token, Client: client}))
	return tools[slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name })]
}

func TestActionsSendWhatTheyPreview(t *testing.T) {
	const (
		hub, lab = `{"repository":"acme/shop","number":7`, `{"repository":"acme/web/shop","number":7`
		project  = "/api/v4/projects/acme%2Fweb%2Fshop"
		mark     = `\n\n<!-- errand -->"`
	)
	for _, c := range []struct{ tool, arguments, request, result string }{
		{"github_open_issue", `{"repository":"acme/shop","title":"T"}`, `POST /repos/acme/shop/issues {"body":"` + mark + `,"title":"T"}`, `{"number":7}`},
		{"github_get_issue", hub + "}", "GET /repos/acme/shop/issues/7", `{"number":7,"labels":["bug"],"assignees":["bob"]}`},
		{"github_comment_issue", hub + `,"body":"Hi"}`, `POST /repos/acme/shop/issues/7/comments {"body":"Hi` + mark + "}", `{"id":9007199254740993}`},
		{"github_label_issue", hub + `,"labels":["a,b"]}`, `POST /repos/acme/shop/issues/7/labels {"labels":["a,b"]}`, "{}"},
		{"github_assign_issue", hub + `,"users":["ada"]}`, `POST /repos/acme/shop/issues/7/assignees {"assignees":["ada"]}`, `{"assignees":["bob"]}`},
		{"gitlab_open_issue", `{"repository":"acme/web/shop","title":"T","body":"/close"}`, "POST " + project + `/issues {"description":"\\/close` + mark + `,"title":"T"}`, "{}"},
		{"gitlab_get_issue", lab + `,"merge_request":true}`, "GET " + project + "/merge_requests/7", `{"labels":[{"name":"bug"}],"assignees":["bob"]}`},
		{"gitlab_comment_issue", lab + `,"body":"/usr/bin\n/merge\n/assign @a"}`, "POST " + project + `/issues/7/notes {"body":"/usr/bin\n\\/merge\n\\/assign @a` + mark + "}", `{"id":9007199254740993}`},
		{"gitlab_label_issue", lab + `,"labels":["a","b"]}`, "PUT " + project + `/issues/7 {"add_labels":"a,b"}`, `{"labels":[{"name":"bug"}]}`},
		{"gitlab_assign_issue", lab + `,"users":["@ada"]}`, "PUT " + project + `/issues/7 {"assignee_ids":[1,2]}`, `{"assignees":["bob"]}`},
	} {
		t.Run(c.tool, func(t *testing.T) {
			var sent string
			action := toolAt("http://forge.test", &http.Client{Transport: handlerTransport(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				sent = strings.TrimSpace(r.Method + " " + r.URL.RequestURI() + " " + string(body))
				equal(t, r.Header.Get("Authorization"), "Bearer "+token)
				if r.URL.RawQuery == "username=ada" {
					_, _ = io.WriteString(w, `[{"id":1}]`)
					return
				}
				_, _ = io.WriteString(w, `{"id":9007199254740993,"number":7,"node_id":"x","labels":[{"name":"bug"}],"assignees":[{"id":2,"login":"bob","username":"bob"}]}`)
			})}, c.tool)
			fields, err := form.New(action, nil)
			equal(t, err, nil)
			equal(t, fmt.Sprint(fields.Check([]byte(c.arguments))), "[]")
			equal(t, tool.Decide(action, "").Permission() == tool.Allow, strings.Contains(c.tool, "get"))

			call := tool.Call{Arguments: []byte(c.arguments)}
			preview, err := action.Preview(t.Context(), call)
			equal(t, err, nil)
			equal(t, strings.NewReplacer("http://forge.test", "", "\n\n", " ").Replace(preview), c.request)
			result, err := action.Run(t.Context(), call)
			equal(t, err, nil)
			equal(t, sent, c.request)
			equal(t, string(result.Value), c.result)
		})
	}
}

func TestAFailedWriteIsUnknownOnlyIfItMayHaveHappened(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, `{"message":"not with `+token+`"}`, code)
		}
	}
	call := tool.Call{Arguments: []byte(`{"repository":"acme/shop","number":7,"body":"Hi"}`)}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		unknown bool
	}{
		"refused": {status(403), false}, "moved": {status(301), false}, "login": {status(302), true}, "gateway": {status(502), true},
		"reset": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			c.handler(w, r)
		}))
		_, err := toolAt(server.URL, server.Client(), "github_comment_issue").Run(context.Background(), call)
		if err == nil || errors.Is(err, tool.ErrUnknownOutcome) != c.unknown || strings.Contains(err.Error(), token) || requests.Load() != 1 {
			t.Errorf("%s: %v, after %d requests", name, err, requests.Load())
		}
		server.Close()
		_, err = toolAt(server.URL, server.Client(), "github_comment_issue").Run(context.Background(), call)
		equal(t, err != nil && !errors.Is(err, tool.ErrUnknownOutcome), true)
	}
}

func TestARepositoryCannotLeaveItsPath(t *testing.T) {
	for _, name := range []string{"acme/..", "../user", "acme/shop/hooks", "acme/shop?x", "shop", ""} {
		call := tool.Call{Arguments: fmt.Appendf(nil, `{"repository":%q,"number":1}`, name)}
		if preview, err := toolAt("http://forge.test", nil, "github_get_issue").Preview(t.Context(), call); err == nil {
			t.Errorf("%q gave %s", name, preview)
		}
	}
}

func TestOnlyGitLabAsksAboutMergeRequests(t *testing.T) {
	for name, want := range map[string]bool{"github_comment_issue": false, "gitlab_comment_issue": true} {
		schema, err := toolAt("http://forge.test", nil, name).Schema()
		if err != nil || strings.Contains(string(schema), "merge_request") != want {
			t.Errorf("%s has the schema %s, %v", name, schema, err)
		}
	}
}

func TestApprovalIsTiedToTheSiteAndTheToken(t *testing.T) {
	seen := map[tool.Target]bool{}
	for _, c := range []struct{ site, token string }{{"https://a.test", "one"}, {"https://a.test", "two"}, {"https://a.test", ""}, {"https://a.test:8443", "one"}} {
		for _, action := range slices.Concat(github.Tools(github.API{BaseURL: c.site, Token: c.token}), gitlab.Tools(gitlab.API{BaseURL: c.site, Token: c.token})) {
			target, err := action.Target(t.Context(), tool.Call{})
			equal(t, err, nil)
			equal(t, strings.TrimSuffix(target.Address, "/api/v4"), c.site)
			seen[target] = true
		}
	}
	equal(t, len(seen), 8)
}

func TestLoginPageIsNotAResult(t *testing.T) {
	client := &http.Client{Transport: handlerTransport(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") })}
	for name, unknown := range map[string]bool{"github_get_issue": false, "github_comment_issue": true} {
		_, err := toolAt("http://forge.test", client, name).Run(t.Context(), tool.Call{Arguments: []byte(`{"repository":"a/b","number":7}`)})
		equal(t, strings.Contains(fmt.Sprint(err), "login page"), true)
		equal(t, errors.Is(err, tool.ErrUnknownOutcome), unknown)
	}
}
