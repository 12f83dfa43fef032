package errand_test

import (
	"context"
	"errors"
	"fmt"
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
	s, m, l := startSmall(t, "test", call("add", `{}`), say("No."), call("pay", `{"id":"o7"}`), say("Yes"), say("Yes"), say("Paid."))
	all := run(t, s, "Buy it and pay", event.Done)
	l.expect(t, `add{}`, `pay{"id":"o7"}`)
	equal(t, len(only[event.Message](all)), 3)

	sent := m.Requests()
	equal(t, sent[1].Stage, event.StageCheck)
	contains(t, sent[1].Messages[3].Text, "Buy it and pay", "add")
	equal(t, len(sent[2].Choices) > 0, true)
	equal(t, len(sent[5].Choices), 0)
	equal(t, len(sent[5].Messages), 5) // no question has stayed in the history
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

// lateModel learns about itself from its server, with the first request.
type lateModel struct {
	*modeltest.Model
	known, learns model.Info
}

func (m *lateModel) Info() model.Info { return m.known }

func (m *lateModel) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	m.known = m.learns
	return m.Model.Stream(ctx, req)
}

func TestARequestIsMadeAgainOnceTheWindowIsKnown(t *testing.T) {
	m := &lateModel{learns: model.Info{ContextWindow: 4096}, Model: modeltest.New(modeltest.Fail(&model.Error{Kind: model.KindOverflow}), say("Hello."))}
	run(t, start(t, &errand.Agent{Model: m}, errand.Config{}), "Hello", event.Done)
}

func TestAModelThatTurnsOutSmallIsGuidedFromItsFirstReply(t *testing.T) {
	for _, first := range [][]modeltest.Step{
		{calls("add", `{}`, "add", `{"id":"GUESS"}`)},
		{say("I added it."), say("Yes"), call("add", `{}`)},
	} {
		l := new(ledger)
		m := &lateModel{learns: model.Info{Small: true}, Model: modeltest.New(append(first, say("Yes"), say("Added."))...)}
		run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("add", "", nil)}, Approval: errand.Approval{Auto: "test"}}, errand.Config{}), "Add it", event.Done)
		l.expect(t, `add{}`)
	}
}

func TestANudgedWriteWithMadeUpValuesGivesWayToReadsOnly(t *testing.T) {
	for _, madeUp := range []string{`{"id":"order_1"}`, `{"id":"id"}`} {
		l := new(ledger)
		tools := tool.Set{l.write("add", "", returns(`{"id":"p1"}`)), l.write("pay", "", nil), l.write("clear", "", nil), l.read("list", "", nil)}
		m := modeltest.New(call("add", `{}`), say("No"), call("pay", madeUp), call("clear", `{}`), say("Added, and not paid."))
		run(t, start(t, &errand.Agent{Model: smallModel{m}, Tools: tools, Approval: errand.Approval{Auto: "test"}}, errand.Config{}), "Buy it", event.Done)
		l.expect(t, `add{}`)
		choices := strings.Join(toolNames(&model.Request{Tools: m.Requests()[3].Choices}), " ")
		contains(t, choices, "list")
		lacks(t, choices, "add", "pay", "clear", "undo", "wait")
	}
}

func TestANudgedWriteThatWasNotAskedForIsNotRun(t *testing.T) {
	s, m, l := startSmall(t, "test", call("add", `{}`), say("No"), call("pay", `{"id":"o7"}`), say("No"), say("Added."))
	run(t, s, "Add it, and do not pay yet", event.Done)
	l.expect(t, `add{}`)
	contains(t, m.Requests()[3].Messages[3].Text, "do not pay yet", "Does it ask for pay")
}

func TestAMadeUpIDLeadsToTheToolThatListsIt(t *testing.T) {
	l := new(ledger)
	addresses := l.read("addresses", "", nil)
	addresses.Description = "Returns [{address_id,city}]"
	tools := tool.Set{l.write("add", "", nil), l.write("ship", "", nil), l.read("coupons", "", nil), addresses}
	m := modeltest.New(call("add", `{}`), say("No"), call("ship", `{"address_id":"home_1"}`), say("Where to?"))
	run(t, start(t, &errand.Agent{Model: smallModel{m}, Tools: tools, Approval: errand.Approval{Auto: "test"}}, errand.Config{}), "Order it", event.Done)
	equal(t, strings.Join(toolNames(&model.Request{Tools: m.Requests()[3].Choices}), " "), "addresses")
}

func TestAMendedCallIsNoRepeat(t *testing.T) {
	s, _ := startRefusing(t, call("add", `{"id":"x"}`), say("No"), addID("pen-blue"), say("Yes"), say("Added."))
	equal(t, last[event.Message](t, run(t, s, "Add pen-blue", event.Done)).Text, "Added.")
}

func TestAClaimWithNoCallIsWithdrawn(t *testing.T) {
	s, _, l := startSmall(t, "test", say("I added it."), say("Yes"), call("add", `{"item":"pen"}`), say("Yes"), say("Added."))
	all := run(t, s, "Add a pen", event.Done)
	l.expect(t, `add{"item":"pen"}`)
	equal(t, len(only[event.Withdrawn](all)), 1)
	equal(t, only[event.Message](all)[0].Text, "")
}

func TestSmallTalkAndQuestionsStand(t *testing.T) {
	s, m, l := startSmall(t, "test", say("Hello."), say("No"), say("Which pen?"))
	all := run(t, s, "Hello", event.Done)
	equal(t, last[event.Message](t, all).Text, "Hello.")
	equal(t, len(only[event.Withdrawn](all)), 0)
	equal(t, last[event.Message](t, run(t, s, "Add a pen", event.Done)).Text, "Which pen?")
	equal(t, len(m.Requests()), 3)
	l.expect(t)
}

// startRefusing returns a session whose one tool refuses every id but pen-blue.
func startRefusing(t *testing.T, steps ...modeltest.Step) (*errand.Session, *modeltest.Model) {
	const schema = `{"type":"object","properties":{"body":{"type":"object","properties":{"id":{"type":"string"}}}}}`
	add := new(ledger).write("add", schema, func(_ context.Context, c tool.Call) (tool.Result, error) {
		if !strings.Contains(string(c.Arguments), "pen-blue") {
			return tool.Result{}, fmt.Errorf("cannot add %s", c.Arguments)
		}
		return tool.Result{}, nil
	})
	m := modeltest.New(steps...)
	return start(t, &errand.Agent{Model: smallModel{m}, Tools: tool.Set{add}, Approval: errand.Approval{Auto: "test"}}, errand.Config{}), m
}

func addID(id string) modeltest.Step { return call("add", `{"body":{"id":"`+id+`"}}`) }

func TestAGarbledIDIsHeldToThoseThatThePersonWrote(t *testing.T) {
	s, m := startRefusing(t, addID("pen-1"), say("No"), addID("pen-blue"), say("Yes"), say("Added."))
	run(t, s, "Add the pencil pen-blue to box-2", event.Done)
	contains(t, string(m.Requests()[2].Choices[0].Parameters), `"enum":["pen-blue"]`, `"required":["id"]`)
}

func TestAWriteThatWasRefusedForARealIDIsNotHeldToAnother(t *testing.T) {
	s, m := startRefusing(t, addID("pen-red"), say("No"), say("It is sold out."))
	run(t, s, "Add pen-red, and never pen-blue", event.Done)
	for _, choice := range m.Requests()[2].Choices {
		lacks(t, string(choice.Parameters), "pen-blue")
	}
}

func TestChecksEndAfterFourFailures(t *testing.T) {
	s, m := startRefusing(t, addID("a"), say("No"), addID("b"), say("No"), addID("c"), say("No"), addID("d"), say("It failed."))
	equal(t, last[event.Message](t, run(t, s, "Add a, b, c or d", event.Done)).Text, "It failed.")
	equal(t, m.Requests()[7].Stage, event.StageCall)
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
	m := modeltest.New(wrong, say("No"), call("get", `{"id":"dune"}`), say("Yes"), say("Found."))
	run(t, start(t, &errand.Agent{Model: smallModel{m}, Tools: tool.Set{get, l.read("list", "", nil)}}, errand.Config{}), "Find Dune", event.Done)
	l.expect(t, `get{"id":"the-dune"}`, `get{"id":"dune"}`)
	contains(t, string(m.Requests()[2].Choices[0].Parameters), `"enum":["dune"]`)
}
