// Package accesstest tries every route of the server, and every kind of event, as
// everybody who might ask. Its tests fail until a new route or event has a row.
package accesstest

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/oidctest"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/recipe"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/oidc"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// private is in all that is the owner's: the title, the chat, a file, a note, a recipe and a schedule.
const private = "rosebud"

// The people, in the order of the tables' columns. The stranger has a role too, but another.
const (
	owner = iota
	approver
	stranger
	operator
	nobody
)

var people = [...]string{"owner", "approver", "stranger", "operator", "nobody"}

// A world is a server with everything switched on. In the owner's session "asks", a
// refund waits for a manager. Their session "rests" has run a program, and is idle.
type world struct {
	*testing.T
	issuer *oidctest.Provider
	rt     *errand.Runtime
	server *server.Server
	web    *httptest.Server
	tokens [len(people)]string
	// ids puts the ids of the owner's things into a row's path and body.
	ids *strings.Replacer
}

// switchOn has the binary mount all that it can. A route that needs a setting gets it here.
func switchOn(t *testing.T) *config.Settings {
	t.Setenv("ERRAND_GITHUB_SECRET", "a-webhook-secret")
	t.Setenv("ERRAND_GITLAB_SECRET", "a-webhook-secret")
	t.Setenv("ERRAND_SLACK_SECRET", "a-webhook-secret")
	t.Setenv("ERRAND_SLACK_TOKEN", "xoxb-token")
	t.Setenv("ERRAND_TELEGRAM_TOKEN", "1:token")
	settings := new(config.Settings)
	settings.Telegram = &config.Telegram{Everyone: true, Webhook: "https://agents.example.com/hooks/telegram"}
	return settings
}

func newWorld(t *testing.T) *world {
	w, ctx, quiet := &world{T: t}, t.Context(), slog.New(slog.DiscardHandler)
	issuer, sessions := oidctest.New(), new(store.Memory)
	provider, err := oidc.New(oidc.Config{Issuer: issuer.URL, Audience: []string{oidctest.Audience}, ClientID: oidctest.ClientID, Transport: issuer})
	w.must(err)
	recipes, err := recipe.Open(ctx, nil, recipe.Config{Dir: t.TempDir(), Personal: true})
	w.must(err)
	notes, schedules := &memory.Book{Store: sessions}, new(schedule.Scheduler)
	w.rt = errand.New(agent(recipes), errand.Config{Store: sessions, Logger: quiet})
	schedules.Attach(w.rt)
	w.must(recipes.Attach(w.rt))
	w.server = server.New(w.rt, server.Config{
		Provider: provider, Keyring: &oauth.Keyring{Store: sessions}, Notes: notes, Schedules: schedules, Recipes: recipes, Logger: quiet,
	})
	_, err = (&wiring.Setup{Settings: switchOn(t), Logger: quiet}).Connect(w.rt, w.server)
	w.must(err)
	w.web = httptest.NewServer(w.server)
	t.Cleanup(func() {
		w.server.EndStreams()
		w.web.Close()
		w.must(w.rt.Close(context.Background()))
	})
	w.issuer = issuer
	w.tokens = [...]string{
		owner:    issuer.Token("ada", nil),
		approver: issuer.Token("grace", oidctest.Claims{"roles": []string{"manager"}}),
		stranger: issuer.Token("mallory", oidctest.Claims{"roles": []string{"clerk"}, "name": "ada"}),
		operator: w.server.Token(),
		nobody:   "",
	}

	asks, rests := w.rt.Session("asks").OwnedBy("ada"), w.rt.Session("rests").OwnedBy("ada")
	w.must(rests.Publish(ctx, event.Artifact{File: event.Attachment{Name: "file", MediaType: "text/plain", Data: []byte(private)}}))
	for session, text := range map[*errand.Session]string{asks: "Refund " + private, rests: "Compute " + private} {
		for _, err := range session.Run(ctx, errand.Text(text)) {
			w.must(err)
		}
	}
	pending, err := asks.Pending(ctx)
	w.must(err)
	note, err := notes.Add(ctx, "ada", private)
	w.must(err)
	scheduled, err := schedules.Add(ctx, "ada", schedule.Schedule{Name: private, Cron: "@daily", Text: private})
	w.must(err)
	w.must(sessions.Subscribe(ctx, store.Subscription{Name: "hook", Events: []string{"agent.*"}}))
	w.ids = strings.NewReplacer("REQUEST", pending[0].(event.ApprovalRequested).RequestID, "NOTE", note.ID, "SCHEDULE", scheduled)
	return w
}

func agent(recipes *recipe.Book) *errand.Agent {
	refund := tool.New("refund", "Refund an order", func(context.Context, struct{}) (string, error) { return private, nil })
	calls := map[string]modeltest.Step{
		"Refund " + private:  modeltest.Call("refund", `{}`),
		"Compute " + private: modeltest.Call(program.Name, `{"code":"return 6 * 7"}`),
		"42":                 modeltest.Call("save_recipe", `{"name":"mine","description":"`+private+`","code":"return 1"}`),
	}
	return &errand.Agent{
		Tools:     tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"refund"}}, Approvers: []string{"manager"}}}}.Apply(tool.Join(tool.Set{refund}, recipes)),
		Builtins:  tool.Set{program.Tool()},
		Approval:  errand.Approval{Auto: "test"},
		Selection: errand.Selection{All: true},
		Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
			for start, call := range calls {
				if strings.HasPrefix(req.Messages[len(req.Messages)-1].Text, start) {
					return call(req)
				}
			}
			return model.Reply{Text: "Done."}, nil
		}),
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// open makes a request such as "GET /healthz". Headers are names and values in turn.
func (w *world) open(as int, request, body string, headers ...string) *http.Response {
	w.Helper()
	method, path, _ := strings.Cut(w.ids.Replace(request), " ")
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	w.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, w.web.URL+path, strings.NewReader(w.ids.Replace(body)))
	w.must(err)
	if as != nobody {
		r.Header.Set("Authorization", "Bearer "+w.tokens[as])
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	resp, err := w.web.Client().Transport.RoundTrip(r) // which follows no redirect
	w.must(err)
	w.Cleanup(func() { resp.Body.Close() })
	return resp
}

// do returns a request's status and reply. Of a stream it reads nothing.
func (w *world) do(as int, request, body string, headers ...string) (int, string) {
	w.Helper()
	resp := w.open(as, request, body, headers...)
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusSwitchingProtocols || resp.Header.Get("Content-Type") == "text/event-stream" {
		return resp.StatusCode, ""
	}
	reply, err := io.ReadAll(resp.Body)
	w.must(err)
	return resp.StatusCode, string(reply)
}

// get returns the replies to some paths, whatever their status.
func (w *world) get(as int, paths ...string) (replies string) {
	w.Helper()
	for _, path := range paths {
		_, reply := w.do(as, "GET "+path, "")
		replies += reply
	}
	return replies
}
