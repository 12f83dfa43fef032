package server_test

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A namedModel answers with its name.
type namedModel string

func (m namedModel) Info() model.Info { return model.Info{Name: string(m)} }

func (m namedModel) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return modeltest.Always(modeltest.Say("I am "+string(m))).Stream(ctx, req)
}

func TestAForkTellsOfLaterWritesAndAsksAnotherModel(t *testing.T) {
	var bought atomic.Int32
	agent := shopper(&bought)
	agent.OtherModels = []model.Model{namedModel("large")}
	ada := serve(t, agent, server.Config{Authenticate: byName}).as("ada")
	ada.ask("a", "Buy tea")
	ada.answer(200, "a", `"decision":"approve"`)

	ada.has(ada.want(200, "GET /v1/sessions/a/fork?at=1", ""), "Changed: Buy an item", `"models":["large"]`)
	ada.has(ada.want(400, "POST /v1/sessions/a/fork", `{}`), "last event to keep")
	ada.has(ada.want(400, "POST /v1/sessions/a/fork", `{"at":999}`), "no event 999")
	ada.has(ada.want(400, "POST /v1/sessions/a/fork", `{"at":1,"model":"huge"}`), "large")

	fork := parse[store.Info](t, ada.want(201, "POST /v1/sessions/a/fork", `{"at":1,"model":"large"}`))
	ada.has(ada.want(200, "POST /v1/sessions/"+fork.ID+"/resume?wait=true", ""), "I am large")
	ada.has(ada.want(200, "GET /v1/sessions/"+fork.ID+"/log", ""), "Changed: Buy an item")
	if fork.Owner != "ada" || bought.Load() != 1 {
		t.Errorf("the fork is %+v, and tea was bought %d times", fork, bought.Load())
	}
}

func TestOnlyItsOwnerForksASessionAndNotWithoutEnd(t *testing.T) {
	everybody := func(context.Context, server.Caller, store.Info) bool { return true }
	s := serve(t, talker(), server.Config{Authenticate: byName, Guard: everybody})
	s.as("ada").ask("a", "Hello")
	s.as("bob").want(403, "POST /v1/sessions/a/fork", `{"at":1}`)
	var statuses []int
	for range 100 {
		got := s.as("ada").open("POST /v1/sessions/a/fork", `{"at":1}`)
		got.text()
		statuses = append(statuses, got.status)
	}
	if refused := slices.Index(statuses, 429); refused < 20 {
		t.Errorf("got %v, want 20 forks and then a refusal", statuses)
	}
	s.as("ada").want(200, "GET /v1/sessions/a", "")
}

func TestARequestComesWithWhatIsNew(t *testing.T) {
	agent := talker()
	agent.Instructions = "Be brief."
	s := serve(t, agent, server.Config{})
	s.ask("a", "First words")
	s.ask("a", "Second words")
	var seqs []int64
	for e, err := range s.rt.Session("a").Log(t.Context(), 0) {
		s.must(err)
		if _, ok := e.(event.ModelRequested); ok {
			seqs = append(seqs, e.Head().Seq)
		}
	}
	s.lacks(s.want(200, fmt.Sprint("GET /v1/sessions/a/requests/", seqs[0]), ""), `"changes"`, "Second")
	body, changes, _ := strings.Cut(s.want(200, fmt.Sprint("GET /v1/sessions/a/requests/", seqs[1]), ""), `"changes"`)
	s.has(body, "Be brief.", "First words", "Second words", fmt.Sprint(`"previous":`, seqs[0]))
	s.has(changes, "Hello.", "Second words")
	s.lacks(changes, "Be brief.", "First words")
}

func TestAScenarioRunsAndHoldsNoSecret(t *testing.T) {
	type login struct {
		User     string `json:"user"`
		APIToken string `json:"api_token"`
	}
	for name, failure := range map[string]error{"a call that succeeded": nil, "one that failed": context.DeadlineExceeded} {
		t.Run(name, func(t *testing.T) {
			check := tool.Read("check", "Check a token", func(context.Context, login) (string, error) { return "valid", failure })
			agent := func() *errand.Agent {
				return &errand.Agent{Tools: tool.Set{check}, Model: modeltest.New(
					modeltest.Call("check", `{"user":"ada","api_token":"tk-51c0ffee77"}`), modeltest.Say("Checked."),
				)}
			}
			s := serve(t, agent(), server.Config{})
			s.ask("a", "Check tk-51c0ffee77 for ada")
			file := s.want(200, "GET /v1/sessions/a/scenario", "")
			s.has(file, "for ada")
			s.lacks(file, "51c0ffee77")
			scenarios, err := eval.Parse("scenario.yaml", []byte(file))
			s.must(err)
			result, err := eval.Call(t.Context(), agent(), scenarios, eval.Config{})
			s.must(err)
			if result.Summary.Passed != 1 {
				t.Errorf("%s\nfailed: %s", file, result.Scenarios[0].Trials[0].Why())
			}
		})
	}
}

func TestSearchReachesEverySessionOfTheCallers(t *testing.T) {
	s := serve(t, talker(), server.Config{Authenticate: byName})
	ada := s.as("ada")
	ada.ask("oldest", "Die Größe of the 100% order")
	s.as("bob").ask("other", "Größe order")
	for i := range 5100 {
		_, err := s.rt.Session(fmt.Sprint("filler", i)).OwnedBy("ada").Create(t.Context())
		s.must(err)
	}
	type page struct {
		Sessions []store.Info `json:"sessions"`
		Next     string       `json:"next"`
	}
	const search = "GET /v1/sessions?q=ORDER+gr%C3%96%C3%9Fe"
	first := parse[page](t, ada.want(200, search, ""))
	second := parse[page](t, ada.want(200, search+"&cursor="+first.Next, ""))
	if len(first.Sessions) != 0 || len(second.Sessions) != 1 || second.Sessions[0].ID != "oldest" || second.Next != "" {
		t.Errorf("got %+v and then %+v", first, second)
	}
	if few := parse[page](t, ada.want(200, "GET /v1/sessions?q=filler&limit=3", "")); len(few.Sessions) != 3 || few.Next == "" {
		t.Errorf("got %+v", few)
	}
}

func TestSearchFindsNoWordInTheMiddleOfARandomID(t *testing.T) {
	s := serve(t, talker(), server.Config{})
	s.ask("chat_x7oakq2", "Hello")
	s.ask("Order-812", "The cloak")
	for q, want := range map[string]string{"oak": "Order-812", "812": "Order-812", "order-8": "Order-812", "x7oak": "chat_x7oakq2"} {
		found := parse[struct {
			Sessions []store.Info `json:"sessions"`
		}](t, s.want(200, "GET /v1/sessions?q="+q, "")).Sessions
		if len(found) != 1 || found[0].ID != want {
			t.Errorf("%q found %+v, want %s", q, found, want)
		}
	}
}

func TestAGUIEndsARequestWithItsReceipt(t *testing.T) {
	s := serve(t, shopper(new(atomic.Int32)), server.Config{})
	asked, _, _ := s.agui(hello)
	done := s.want(200, "POST /agui", `{"threadId":"t","runId":"r2",`+s.resuming(asked, `{"approved":true}`)+`}`)
	s.has(done, `"name":"receipt","value":{"text":"Changed: Buy an item."`)
}
