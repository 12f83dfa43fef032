package errand_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// relaying calls the tool that the last message names, and otherwise answers.
func relaying() *modeltest.Model {
	return modeltest.Always(func(req *model.Request) (model.Reply, error) {
		last := req.Messages[len(req.Messages)-1]
		switch {
		case last.Role == model.RoleUser && strings.HasSuffix(last.Text, "pay now"):
			return calls("pay", `{"n":1}`, "pay", `{"n":2}`)(req)
		case last.Role == model.RoleUser && strings.HasSuffix(last.Text, "pass it on"):
			return call("delegate", `{"agent":"clerk","task":"pay now"}`)(req)
		}
		return say("Done.")(req)
	})
}

func TestAForkAtAnyEventRepeatsNoWriteAndKnowsOfTheLaterOnes(t *testing.T) {
	for _, request := range []string{"pay now", "pass it on"} {
		var l ledger
		m, pay := relaying(), tool.Set{l.write("pay", "", nil)}
		clerk := &errand.Agent{Name: "clerk", Description: "pays", Model: relaying(), Tools: pay}
		s := start(t, &errand.Agent{Model: m, Tools: pay, Team: []*errand.Agent{clerk}}, sqliteFile(t)())
		run(t, s, request, event.Waiting)
		sets, _ := s.PendingChanges(t.Context())
		ended := answer(t, s, errand.Answer{RequestID: sets[0].SetID, Decision: event.Approve, Always: true}, event.Done)
		equal(t, last[event.RunEnded](t, ended).Receipt.Text, "Changed: 2 × pay.")
		original := logOf(t, s)

		for at := range int64(len(original) + 1) {
			fork, err := s.Fork(t.Context(), fmt.Sprint("fork", at), at)
			if err != nil {
				t.Fatal(err)
			}
			pending, _ := fork.Pending(t.Context())
			allowed, _ := fork.Allowed(t.Context())
			past, _ := fork.Changes(t.Context())
			spent, _ := fork.Spending(t.Context())
			equal(t, len(pending)+len(allowed)+len(past)+spent.Total(), 0)

			later := 2
			for _, e := range original[:at] {
				if ended, ok := e.(event.CallEnded); ok && ended.Tool == "pay" {
					later--
				} else if report, ok := e.(event.Hierarchy); ok && report.Phase == event.ChildEnded {
					later = 0
				}
			}
			forked := last[event.Forked](t, logOf(t, fork))
			equal(t, last[event.RunEnded](t, run(t, fork, "hello", event.Done)).Receipt.Text, "Nothing was changed.")
			if later == 0 {
				equal(t, forked.Later, nil)
				lacks(t, shown(m), "taken back")
			} else {
				equal(t, forked.Later.Changes[0].Count, later)
				contains(t, shown(m), forked.Later.Text)
			}
			run(t, fork, "pay now", event.Waiting)
		}
		l.expect(t, `pay{"n":1}`, `pay{"n":2}`)
		equal(t, len(logOf(t, s)), len(original))
	}
}

func TestAForkIsItsOwnersAndHoldsNothingLater(t *testing.T) {
	rt := newRuntime(t, &errand.Agent{Model: relaying()}, errand.Config{})
	s := rt.Session("s").OwnedBy("ada")
	early, late := errand.File("early.bin", make([]byte, 100_000)), errand.File("late.bin", make([]byte, 100_001))
	at := last[event.RunEnded](t, must(t, s.Run(t.Context(), early, errand.Text("one")), event.Done)).Seq
	must(t, s.Run(t.Context(), late, errand.Text("two")), event.Done)

	if _, err := rt.Session("s").OwnedBy("bob").Fork(t.Context(), "stolen", at); !errors.Is(err, errand.ErrNotOwner) {
		t.Fatalf("a stranger's fork gave %v", err)
	}
	if _, err := s.Fork(t.Context(), "s", at); !errors.Is(err, store.ErrExists) {
		t.Fatalf("a fork onto a session gave %v", err)
	}
	fork, err := s.Fork(t.Context(), "fork", at)
	if err != nil {
		t.Fatal(err)
	}
	files := only[event.File](logOf(t, s))
	if err := s.Delete(t.Context()); err != nil {
		t.Fatal(err)
	}
	info, _ := fork.Info(t.Context())
	equal(t, info.Owner, "ada")
	_, err = fork.ReadFile(t.Context(), files[0].File)
	equal(t, err, nil)
	_, err = fork.ReadFile(t.Context(), files[1].File)
	equal(t, errors.Is(err, store.ErrNotFound), true)
	_, err = fork.Request(t.Context(), last[event.ModelRequested](t, logOf(t, fork)).Seq)
	equal(t, err, nil)
}

type named struct {
	model.Model
	name string
}

func (m named) Info() model.Info { return model.Info{Name: m.name} }

func TestAForkCanAskAnotherModel(t *testing.T) {
	agent := &errand.Agent{Model: modeltest.Always(say("first")), OtherModels: []model.Model{named{modeltest.Always(say("second")), "other:one"}}}
	s := start(t, agent, errand.Config{})
	run(t, s, "hello", event.Done)
	if _, err := s.ForkWithModel(t.Context(), "fork", 1, "other:two"); !errors.Is(err, errand.ErrInvalid) {
		t.Fatalf("an unknown model gave %v", err)
	}
	fork, err := s.ForkWithModel(t.Context(), "fork", 1, "other:one")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, last[event.Message](t, resume(t, fork, event.Done)).Text, "second")
	equal(t, last[event.Message](t, run(t, s, "again", event.Done)).Text, "first")
}

func TestEachRequestCanBeReadAsItWasSentAndTheStoreGrowsLinearly(t *testing.T) {
	var bodies []string
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, string(body))
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}]}`)
	}))
	defer provider.Close()
	config := errand.Config{Store: new(store.Memory), Interceptors: []errand.Interceptor{{Model: func(next model.Model) model.Model {
		return model.Func(func(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
			req.System += fmt.Sprint(" Request ", len(bodies))
			req.EditBody = func(body []byte) ([]byte, error) {
				return append([]byte(`{"api_key":"k-93hf72hd7w",`), body[1:]...), nil
			}
			return next.Stream(ctx, req)
		})
	}}}}
	agent := &errand.Agent{Model: openai.New("m", model.Config{BaseURL: provider.URL})}
	var s *errand.Session
	var sizes []int
	for turn := range 60 {
		s = start(t, agent, config) // a new process remembers nothing
		var words strings.Builder
		for i := range 200 {
			fmt.Fprintf(&words, "%x ", (turn*200+i)*7919)
		}
		requested := last[event.ModelRequested](t, run(t, s, words.String(), event.Done))
		record, _ := config.Store.Blob(t.Context(), "s", requested.Body)
		sizes = append(sizes, len(record))
	}
	previous := int64(0)
	for i, requested := range only[event.ModelRequested](logOf(t, s)) {
		request, err := s.Request(t.Context(), requested.Seq)
		equal(t, err, nil)
		equal(t, request.Previous, previous)
		lacks(t, string(request.Body), "k-93hf72hd7w")
		_, want, _ := strings.Cut(bodies[i], ",")
		_, got, _ := strings.Cut(string(request.Body), ",")
		equal(t, got, want)
		if previous = requested.Seq; sizes[i] > 6000 {
			t.Errorf("request %d added %d bytes for 1,600 of text", i, sizes[i])
		}
	}

	digests := map[string]bool{}
	for _, id := range []string{"a", "b"} {
		digests[last[event.ModelRequested](t, run(t, newRuntime(t, agent, config).Session(id), "same", event.Done)).Digest] = true
	}
	equal(t, len(digests), 2)
}

func TestAStopKeepsTheAnswerSoFar(t *testing.T) {
	next := modeltest.New(say("Fine."))
	asked := false
	slow := model.Func(func(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
		if asked {
			return next.Stream(ctx, req)
		}
		asked = true
		return func(yield func(model.Chunk, error) bool) {
			if yield(model.Chunk{Text: "The first half"}, nil) {
				<-ctx.Done()
				yield(model.Chunk{}, ctx.Err())
			}
		}
	})
	s := start(t, &errand.Agent{Model: slow}, errand.Config{})
	for e := range s.Run(t.Context(), errand.Text("tell")) {
		if _, is := e.(event.TextDelta); is {
			equal(t, s.Stop(t.Context()), nil)
		}
	}
	kept := last[event.Message](t, logOf(t, s))
	equal(t, fmt.Sprint(kept.Text, " ", kept.Stopped, " ", len(only[event.Withdrawn](logOf(t, s)))), "The first half true 0")
	run(t, s, "enough", event.Done)
	contains(t, shown(next), "assistant: The first half\nuser: [The user stopped your answer there.]\nuser: enough")
}

func TestAReceiptTellsWhatHappenedAndNotWhatTheModelSays(t *testing.T) {
	var l ledger
	fails := func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, errors.New("no") }
	m := modeltest.New(say("I have paid."), call("pay", "{}"), calls("mail", "{}", "pay", `{"n":2}`), say("All done."), say("Hello."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("pay", "", nil), l.write("mail", "", fails)}}, errand.Config{})
	equal(t, last[event.RunEnded](t, run(t, s, "pay", event.Done)).Receipt.Text, "Nothing was changed.")
	run(t, s, "do pay", event.Waiting)
	answer(t, s, yes, event.Waiting)
	sets, _ := s.PendingChanges(t.Context())
	ended := answer(t, s, errand.Answer{RequestID: sets[0].SetID, Decision: event.Approve}, event.Done)
	equal(t, last[event.RunEnded](t, ended).Receipt.Text, "Changed: pay. Failed: 1. Not sent: 1.")
	equal(t, last[event.RunEnded](t, run(t, s, "hello", event.Done)).Receipt.Text, "Nothing was changed.")

	reader := start(t, &errand.Agent{Model: relaying(), Tools: tool.Set{l.read("look", "", nil)}}, errand.Config{})
	equal(t, last[event.RunEnded](t, run(t, reader, "hello", event.Done)).Receipt, nil)
}

func TestTheRunsOfARequestAddUpToWhatItsSubAgentsSpentToo(t *testing.T) {
	clerk := &errand.Agent{Name: "clerk", Description: "pays", Model: modeltest.New(say("Paid."))}
	s := start(t, &errand.Agent{Model: relaying(), Team: []*errand.Agent{clerk}}, errand.Config{})
	run(t, s, "pass it on", event.Done)
	var sum event.Usage
	for _, ended := range only[event.RunEnded](logOf(t, s)) {
		sum = sum.Add(ended.Usage)
	}
	spent, _ := s.Spending(t.Context())
	equal(t, sum, spent.Usage)
	equal(t, spent.Stages[event.StageDelegate].Total() > 0, true)
}
