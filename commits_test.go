package errand_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// resultCommits keeps what followed each result in its commit.
type resultCommits struct {
	store.Memory
	lasts []string
}

func (s *resultCommits) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	receipt, err := s.Memory.Append(ctx, c)
	if err == nil && slices.ContainsFunc(c.Events, func(e event.Event) bool { return e.Name() == "action.completed" }) {
		s.lasts = append(s.lasts, c.Events[len(c.Events)-1].Name())
	}
	return receipt, err
}

func TestOnlyAReadsResultWaitsForTheNextRequest(t *testing.T) {
	db := new(resultCommits)
	elsewhere := errand.New(nil, errand.Config{Store: db})
	answer := func(text string) func(context.Context, struct{}) (string, error) {
		return func(context.Context, struct{}) (string, error) { return text, nil }
	}
	tools := tool.Set{
		tool.Read("read", "Read", answer("a note")),
		tool.New("write", "Write", answer("written")),
		tool.Read("large", "Read much", answer(strings.Repeat("word ", event.InlineLimit))),
		tool.Read("slow", "Read while the person writes", func(ctx context.Context, _ struct{}) (string, error) {
			_, err := elsewhere.Session("s").Send(ctx, errand.Text("And milk"))
			return "a note", err
		}),
	}
	for name, want := range map[string]bool{"read": true, "write": false, "large": false, "slow": false} {
		db.lasts = nil
		agent := &errand.Agent{Model: modeltest.New(modeltest.Call(name, `{}`), modeltest.Say("Done.")), Tools: tools}
		agent.Approval.Auto = "the test"
		rt := errand.New(agent, errand.Config{Store: db})
		if _, err := rt.Session("s").Ask(t.Context(), "Go"); err != nil {
			t.Fatal(name, err)
		}
		if err := rt.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		if len(db.lasts) != 1 || (db.lasts[0] == "llm.requested") != want {
			t.Errorf("the result of %s was stored with %q", name, db.lasts)
		}
	}
}

func TestOnlyAQuickLocalReadStartsWithoutACommitOfItsOwn(t *testing.T) {
	for name, want := range map[string]bool{"quick": false, "slow": true, "remote": true, "write": true} {
		synctest.Test(t, func(t *testing.T) {
			db := new(store.Memory)
			stored := false
			probe := tool.Read(name, "Look at the log", func(ctx context.Context, _ struct{}) (string, error) {
				if name == "slow" {
					time.Sleep(20 * time.Millisecond)
				}
				log, err := db.Read(ctx, "s", 0, 0)
				stored = log[len(log)-1].Name() == "action.started"
				return "seen", err
			})
			probe.ReadOnly = name != "write"
			if name == "remote" {
				probe.Target = func(context.Context, tool.Call) (tool.Target, error) { return tool.Target{}, nil }
			}
			agent := &errand.Agent{Model: modeltest.New(call(name, `{}`), say("Done.")), Tools: tool.Set{probe}, Approval: auto}
			events := run(t, start(t, agent, errand.Config{Store: db}), "Go", event.Done)
			equal(t, last[event.CallStarted](t, events).Tool, name)
			if stored != want {
				t.Errorf("while %s ran, its start was stored: %v", name, stored)
			}
		})
	}
}

func TestAReadDoesNotStartAfterAnotherProcessHasStoppedTheRun(t *testing.T) {
	db := new(store.Memory)
	look := tool.Read("look", "Look", func(context.Context, struct{}) (bool, error) {
		t.Error("the read ran")
		return true, nil
	})
	stopElsewhere := errand.Interceptor{Arguments: func(ctx context.Context, c tool.Call) (jsontext.Value, error) {
		return c.Arguments, errand.New(nil, errand.Config{Store: db}).Session("s").Stop(ctx)
	}}
	agent := &errand.Agent{Model: modeltest.New(call("look", `{}`)), Tools: tool.Set{look}}
	run(t, start(t, agent, errand.Config{Store: db, Interceptors: []errand.Interceptor{stopElsewhere}}), "Go", event.Stopped)
}
