package chores_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// chore is one session with a scripted model, and the person who answers in it.
type chore struct {
	*errand.Session
	t     *testing.T
	model *scenario.Run
	// events holds all that has happened.
	events []event.Event
}

// begin sends a request and follows it until the run ends. The model says "Done."
// after play. It is reached over HTTP, so it is shown what a real one would be.
func begin(t *testing.T, agent errand.Agent, request string, play func(*scenario.Actor)) *chore {
	t.Helper()
	script, stop := scenario.Act(func(a *scenario.Actor) {
		play(a)
		a.Send(scenario.Reply{Text: "Done."})
	})
	c := &chore{t: t, model: scenario.Start(&scenario.Scenario{Answer: "Done."}, script)}
	agent.Model = openai.New("scripted", model.Config{BaseURL: c.model.ModelURL})
	rt := errand.New(&agent, errand.Config{})
	t.Cleanup(func() {
		check(t, errors.Join(rt.Close(context.WithoutCancel(t.Context())), c.model.Err()))
		c.model.Close()
		stop()
	})
	c.Session = rt.Session("chore")
	c.follow(c.Run(t.Context(), errand.Text(request)))
	return c
}

func using(tools tool.Source) errand.Agent { return errand.Agent{Tools: tools} }

// call has the model call an operation once for each of the arguments, in one reply.
func call(a *scenario.Actor, op scenario.Operation, arguments ...string) {
	a.Find(op)
	var calls []scenario.Call
	for _, each := range arguments {
		calls = append(calls, scenario.Call{Tool: a.Request.Offered(op.Name).Name, Arguments: []byte(each)})
	}
	a.Send(scenario.Calling(calls...))
}

func (c *chore) follow(events iter.Seq2[event.Event, error]) {
	c.t.Helper()
	for e, err := range events {
		check(c.t, err)
		c.events = append(c.events, e)
	}
}

// waiting returns the one set that waits.
func (c *chore) waiting() errand.ChangeSet {
	c.t.Helper()
	sets, err := c.PendingChanges(c.t.Context())
	if err != nil || len(sets) != 1 {
		c.t.Fatalf("%d sets wait (%v), and the model last read:\n%s", len(sets), err, c.results())
	}
	return sets[0]
}

func (c *chore) answer(decision event.Decision) {
	c.t.Helper()
	after, err := c.Answer(c.t.Context(), errand.Answer{RequestID: c.waiting().SetID, Decision: decision})
	check(c.t, err)
	c.follow(c.Follow(c.t.Context(), after))
}

// finish gives one answer, which must be the last that is needed.
func (c *chore) finish(decision event.Decision) {
	c.t.Helper()
	c.answer(decision)
	open, err := c.Pending(c.t.Context())
	check(c.t, err)
	if len(open) > 0 {
		c.t.Fatalf("%d requests still wait: %+v", len(open), open[0])
	}
}

func (c *chore) undo() {
	c.t.Helper()
	_, after, err := c.Undo(c.t.Context(), "", "owner")
	check(c.t, err)
	c.follow(c.Follow(c.t.Context(), after))
}

func (c *chore) lastRequest() *scenario.Request {
	requests := c.model.Requests()
	return requests[len(requests)-1]
}

// results returns what the model read of its last step.
func (c *chore) results() string {
	_, text := c.lastRequest().LastCalls()
	return text
}

// outcome sums up the set that ended last.
func (c *chore) outcome() string {
	ended := all[event.ChangesEnded](c)
	if len(ended) == 0 {
		return "no set has ended"
	}
	e := ended[len(ended)-1]
	return fmt.Sprintf("done %v failed %v unknown %v denied %v not tried %v", e.Done, e.Failed, e.Unknown, e.Denied, e.NotTried)
}

func all[E event.Event](c *chore) (found []E) {
	for _, e := range c.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}
