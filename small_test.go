package errand_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// smallModel is a scripted model that says it is small.
type smallModel struct{ *modeltest.Model }

func (smallModel) Info() model.Info { return model.Info{Name: "small", Small: true} }

// startSmall returns a session whose small model has two tools that write.
func startSmall(t *testing.T, auto string, steps ...modeltest.Step) (*errand.Session, *modeltest.Model, *ledger) {
	m, l := modeltest.New(steps...), new(ledger)
	tools := tool.Set{l.write("add", "", returns(`{"id":"o7"}`)), l.write("pay", "", nil)}
	return start(t, &errand.Agent{Model: smallModel{m}, Tools: tools, Approval: errand.Approval{Auto: auto}}, errand.Config{}), m, l
}

func TestASmallModelIsAskedForTheNextCallUntilItIsDone(t *testing.T) {
	s, m, l := startSmall(t, "test", call("add", `{}`), say("No."), call("pay", `{"id":"o7"}`), say("Yes"), say("Paid."))
	all := run(t, s, "Buy it and pay", event.Done)
	l.expect(t, `add{}`, `pay{"id":"o7"}`)
	equal(t, len(only[event.Message](all)), 3)

	sent := m.Requests()
	equal(t, sent[1].Stage, event.StageCheck)
	contains(t, sent[1].Messages[3].Text, "Buy it and pay", "add")
	equal(t, len(sent[2].Choices) > 0, true)
	equal(t, len(sent[4].Choices), 0)
	equal(t, len(sent[4].Messages), 5) // no question has stayed in the history
}

func TestANudgeNeverRepeatsAWrite(t *testing.T) {
	s, _, l := startSmall(t, "test", call("add", `{"item":"pen"}`), say("no"), call("add", `{"count":1, "item":"pen"}`), say("Added."))
	equal(t, last[event.Message](t, run(t, s, "Add a pen", event.Done)).Text, "Added.")
	l.expect(t, `add{"item":"pen"}`)
}

func TestASmallModelIsNotNudgedAfterADenial(t *testing.T) {
	s, m, l := startSmall(t, "", call("pay", `{}`), say("It was not paid."))
	run(t, s, "Pay", event.Waiting)
	answer(t, s, errand.Answer{Decision: event.Deny}, event.Done)
	equal(t, m.Requests()[1].Stage, event.StageCall)
	l.expect(t)
}

func TestASmallModelsBatchEndsBeforeAGuessedID(t *testing.T) {
	s, _, l := startSmall(t, "test", calls("add", `{"item":"pen"}`, "add", `{"item":"Ink"}`, "pay", `{"id":"ORDER_ID"}`), say("Yes"), say("Added."))
	run(t, s, "Buy a pen and ink", event.Done)
	l.expect(t, `add{"item":"pen"}`, `add{"item":"Ink"}`)
}

// lateWindow is a model whose server tells its window by refusing the first request.
type lateWindow struct {
	*modeltest.Model
	window int
}

func (m *lateWindow) Info() model.Info { return model.Info{Name: "late", ContextWindow: m.window} }

func (m *lateWindow) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	m.window = 4096
	return m.Model.Stream(ctx, req)
}

func TestARequestIsMadeAgainOnceTheWindowIsKnown(t *testing.T) {
	m := &lateWindow{Model: modeltest.New(modeltest.Fail(&model.Error{Kind: model.KindOverflow}), say("Hello."))}
	run(t, start(t, &errand.Agent{Model: m}, errand.Config{}), "Hello", event.Done)
}

func TestANudgedWriteWithMadeUpValuesIsNotRun(t *testing.T) {
	s, m, l := startSmall(t, "test", call("add", `{"item":"pen"}`), say("No"),
		call("add", `{"item":"gift wrap"}`), call("pay", `{"id":"o7"}`), say("Yes"), say("Paid."))
	run(t, s, "Buy a pen and pay", event.Done)
	l.expect(t, `add{"item":"pen"}`, `pay{"id":"o7"}`)
	choices := strings.Join(toolNames(&model.Request{Tools: m.Requests()[3].Choices}), " ")
	contains(t, choices, "pay")
	lacks(t, choices, "add", "undo", "wait")
}

func TestANudgeNarrowsAWrongIDToThoseThatTheErrorSuggests(t *testing.T) {
	l := new(ledger)
	get := l.read("get", `{"type":"object","properties":{"id":{"type":"string"}}}`, func(_ context.Context, c tool.Call) (tool.Result, error) {
		if string(c.Arguments) != `{"id":"dune"}` {
			return tool.Result{}, errors.New(`there is no book "the-dune": try emma or dune`)
		}
		return tool.Result{}, nil
	})
	wrong := call("get", `{"id":"the-dune"}`)
	m := modeltest.New(wrong, say("No"), wrong, call("get", `{"id":"dune"}`), say("Yes"), say("Found."))
	run(t, start(t, &errand.Agent{Model: smallModel{m}, Tools: tool.Set{get, l.read("list", "", nil)}}, errand.Config{}), "Find Dune", event.Done)
	l.expect(t, `get{"id":"the-dune"}`, `get{"id":"dune"}`)
	contains(t, string(m.Requests()[3].Choices[0].Parameters), `"enum":["dune"]`)
}
