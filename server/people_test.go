package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// byRole takes a token such as "grace+manager" for a name and its roles.
func byRole(r *http.Request) (server.Caller, error) {
	caller, err := byName(r)
	words := strings.Split(caller.Name, "+")
	caller.Name, caller.Roles = words[0], words[1:]
	return caller, err
}

// byAttempts lets a guest do what their roles name.
func byAttempts(ctx context.Context, c server.Caller, info store.Info) bool {
	return c.ID == info.Owner || c.Holds(string(server.AttemptOf(ctx)))
}

func TestAGuestWhoIsLetInToAnswerCannotActAsTheOwner(t *testing.T) {
	var bought atomic.Int32
	s := serve(t, shopper(&bought), server.Config{Authenticate: byRole, Guard: byAttempts})
	s.as("ada").ask("a", "Buy tea")
	for guest, status := range map[string]int{"grace+read+answer": 403, "grace+answer": 404} {
		guest := s.as(guest)
		guest.want(status, "POST /v1/sessions/a/messages", `{"text":"Buy more"}`)
		guest.want(status, "POST /v1/sessions/a/events", `{"name":"signal.x"}`)
		guest.want(status, "POST /agui", `{"threadId":"a","runId":"r",`+hello+`}`)
		for _, route := range []string{"POST /v1/sessions/a/undo", "POST /v1/sessions/a/resume", "POST /v1/sessions/a/stop", "DELETE /v1/sessions/a"} {
			guest.want(status, route, "")
		}
		guest.answer(status, "a", `"decision":"approve","arguments":{"item":"gold"}`)
		guest.answer(status, "a", `"decision":"approve","always":true`)
	}
	actor := s.as("bob+read+act")
	actor.answer(403, "a", `"decision":"approve","arguments":{"item":"gold"}`)
	actor.want(403, "POST /agui", `{"threadId":"a","runId":"r","resume":[{"interruptId":"x","status":"cancelled"}]}`)
	s.as("bob+act").want(404, "POST /agui", `{"threadId":"a","runId":"r"}`) // its stream would show the session

	s.lacks(s.as("grace+answer").answer(202, "a", `"decision":"approve"`), "tea")
	for _, data := range s.as("ada").open("GET /v1/sessions/a/events?names=action.completed", "").frames() {
		s.has(data, "bought tea")
		break
	}
}

type payment struct {
	Amount int `json:"amount"`
}

// refunder makes a small refund and a large one at once. The large one needs a manager.
func refunder(paid chan<- string) *errand.Agent {
	refund := tool.New("refund", "Refund an amount", func(ctx context.Context, p payment) (string, error) {
		paid <- fmt.Sprint(errand.CallerOf(ctx).ID, " ", p.Amount)
		return "the receipt", nil
	})
	policy := tool.Policy{Rules: []tool.Rule{{Approvers: []string{"manager"}, When: func(call tool.Attempt) (bool, error) {
		amount, err := call.Number("amount")
		return amount > 100, err
	}}}}
	return &errand.Agent{Tools: policy.Apply(tool.Set{refund}), Selection: errand.Selection{All: true}, Model: modeltest.New(
		modeltest.Calls(model.Call{Name: "refund", Arguments: `{"amount":17}`}, model.Call{Name: "refund", Arguments: `{"amount":500}`}),
		modeltest.Say("Both are paid."),
	)}
}

func TestAnApproverGetsTheirRowsAndTheOutcomeAndNothingElse(t *testing.T) {
	paid := make(chan string, 2)
	s := serve(t, refunder(paid), server.Config{Authenticate: byRole})
	ada, grace := s.as("ada+manager"), s.as("grace+manager")
	ada.ask("a", "My divorce is expensive")
	sets, err := s.rt.Session("a").PendingChanges(t.Context())
	s.must(err)
	approve := `{"decision":"approve","request_id":"` + sets[0].SetID + `"}`

	inbox := grace.want(200, "GET /v1/inbox", "")
	s.has(inbox, `"amount":500`, `"asker":{"id":"ada"`, `"changes.proposed"`, `"approvers":["manager"]`)
	s.lacks(inbox, "divorce", `"amount":17`, `"title":"`)
	s.lacks(ada.want(200, "GET /v1/inbox", ""), `"asker"`)
	s.has(s.as("bob+clerk").want(200, "GET /v1/inbox", ""), `"waiting":[]`)
	grace.answer(404, "a", `"decision":"approve"`) // the small one

	ada.want(200, "POST /v1/sessions/a/answers?wait=true", approve)
	ada.want(403, "POST /v1/sessions/a/answers", approve) // her own role does not count
	s.has(grace.want(202, "POST /v1/sessions/a/answers?wait=true", approve), `"after":0`)
	if got := []string{<-paid, <-paid}; !slices.Equal(got, []string{"ada 17", "ada 500"}) {
		t.Errorf("paid %q", got)
	}
	for _, data := range ada.open("GET /v1/sessions/a/events?names=llm.message", "").frames() {
		if strings.Contains(data, "Both are paid") {
			break
		}
	}
	s.as("alan+manager").want(409, "POST /v1/sessions/a/answers", approve)
	s.has(grace.want(200, "GET /v1/inbox", ""), `"waiting":[]`)
	answered := grace.want(200, "GET /v1/inbox/answered", "")
	s.has(answered, `"amount":500`, `"name":"grace"`, `"outcome":"ok"`)
	s.lacks(answered, "divorce", `"amount":17`, "the receipt")
}

func TestWaitingEndsWithTheCallersToken(t *testing.T) {
	for request, c := range map[string]struct {
		body   string
		status int
		want   string
	}{
		"/agui":                             {`{"threadId":"a","runId":"r",` + hello + `}`, 200, "the token has expired"},
		"/v1/sessions/a/messages?wait=true": {`{"text":"Hi"}`, 202, `"after":0`},
	} {
		synctest.Test(t, func(t *testing.T) {
			rt, began := errand.New(&errand.Agent{Model: piped(nil)}, errand.Config{}), time.Now()
			defer rt.Close(t.Context())
			handler := server.New(rt, server.Config{Authenticate: func(*http.Request) (server.Caller, error) {
				return server.Caller{ID: "ada", Claims: map[string]any{"exp": began.Add(time.Minute).Unix()}}, nil
			}})
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest("POST", "http://localhost"+request, strings.NewReader(c.body)))
			if w.Code != c.status || !strings.Contains(w.Body.String(), c.want) || time.Since(began) != time.Minute {
				t.Errorf("%s: got %d %s after %v", request, w.Code, w.Body, time.Since(began))
			}
		})
	}
}

func TestASpentBudgetRefusesAMessageAndStoresNothing(t *testing.T) {
	s := serveWith(t, talker(), errand.Config{Budget: errand.Budget{Tokens: 1, Per: 1000 * time.Hour}}, server.Config{Authenticate: byName})
	ada := s.as("ada")
	ada.ask("a", "Hi")
	refused := ada.open("POST /v1/sessions/b/messages", `{"text":"Hi"}`)
	if refused.status != 429 || refused.header.Get("Retry-After") == "" {
		t.Errorf("got %d with %v", refused.status, refused.header)
	}
	s.has(refused.text(), "renews at")
	ada.want(429, "POST /agui", `{"threadId":"a","runId":"r",`+hello+`}`)
	ada.want(404, "GET /v1/sessions/b", "")
	s.has(s.as("bob").ask("b", "Hi"), "Hello.")
}

func TestTheAuditRecordOutlivesAChatButNotAnErasure(t *testing.T) {
	root := serve(t, shopper(new(atomic.Int32)), server.Config{Authenticate: byName}).as("root")
	for _, name := range []string{"ada", "bob"} {
		root.as(name).ask(name, "Buy tea")
		root.as(name).answer(200, name, `"decision":"approve"`)
	}
	root.as("ada").want(204, "DELETE /v1/sessions/ada", "")
	root.has(root.want(200, "GET /v1/audit", ""), `"ada"`, `"bob"`)
	table := root.want(200, "GET /v1/audit?format=csv&owner=ada&since=2020-01-01", "")
	root.has(table, ",ada,")
	root.lacks(table+root.want(200, "GET /v1/audit?until=2020-01-01T00:00:00Z", ""), "bob")
	root.want(400, "GET /v1/audit?since=yesterday", "")
	root.want(400, "GET /v1/audit?format=xml", "")

	root.want(200, "DELETE /v1/people/ada", "")
	left := root.want(200, "GET /v1/audit", "")
	root.has(left, `"bob"`)
	root.lacks(left, `"ada"`)
}
