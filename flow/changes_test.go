package flow_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// closing is a body that closes issues as one set, and says what came of each.
func closing(ids ...int) flow.Body {
	return func(c *flow.Context) error {
		calls, results := make([]flow.Call, len(ids)), make([]struct{ ID int }, len(ids))
		for i, id := range ids {
			calls[i] = flow.Call{Tool: "edit", Arguments: map[string]any{"id": id, "state": "closed"}, Result: &results[i]}
		}
		var got []any
		for i, err := range c.CallAll(calls...) {
			if failure, ok := errors.AsType[*flow.CallError](err); ok {
				got = append(got, failure.Status)
			} else {
				got = append(got, results[i].ID)
			}
		}
		c.Reply(fmt.Sprint(got))
		return nil
	}
}

// answerSet approves the one set that waits, and passes over what was shown so far.
func (b *bot) answerSet(except ...int) *bot {
	b.t.Helper()
	sets, err := b.PendingChanges(b.t.Context())
	if err != nil || len(sets) != 1 {
		b.t.Fatalf("%d sets wait: %v", len(sets), err)
	}
	b.seen = b.info().Seq
	return b.answer(errand.Answer{RequestID: sets[0].SetID, Decision: event.Approve, Except: except})
}

func (b *bot) info() store.Info {
	info, err := b.Info(b.t.Context())
	b.must(err)
	return info
}

func (b *bot) undo() *bot {
	b.t.Helper()
	_, after, err := b.Undo(b.t.Context(), "", "ada")
	return b.follow(after, err).rests(store.Waiting)
}

func expectClosed(t *testing.T, k *trackertest.Tracker, want string) {
	t.Helper()
	if got := fmt.Sprint(k.Closed()); got != want {
		t.Errorf("closed %s, want %s", got, want)
	}
}

func TestManyWritesAreOneSetWithAnOutcomeEach(t *testing.T) {
	k := new(trackertest.Tracker)
	config := ordering(&errand.Agent{Tools: k.Tools()}, closing(1, 2, 3, trackertest.Locked, 5))
	b := startOn(t, onDisk(t), config).say("order")
	b.restart(config)
	b.answerSet(2).shows("[1 denied 3 failed cancelled]", "done")
	expectClosed(t, k, "[1 3]")
}

func TestASetIsReplayedAfterADetour(t *testing.T) {
	k := new(trackertest.Tracker)
	config := ordering(&errand.Agent{Tools: k.Tools()}, func(c *flow.Context) error {
		_ = closing(1, 2)(c)
		_, err := c.Choose("More?", "Tea", "Coffee")
		return err
	})
	config.States = append(config.States, flow.State{Name: "help", Global: "help", Body: flow.Say("Help")})
	start(t, config).say("order").answerSet().shows("[1 2]", "? More?").say("help").shows("Help", "? More?").say("Tea").shows("done")
}

func TestASetEndsItsBodyIfThePersonWritesOrTheCodeChanges(t *testing.T) {
	k := new(trackertest.Tracker)
	agent := &errand.Agent{Tools: k.Tools()}
	b := start(t, ordering(agent, closing(1, 2))).say("order")
	b.seen = b.info().Seq
	b.say("hello").shows("greet").say("order")
	b.restart(ordering(agent, closing(1, 3)))
	b.answerSet().shows(`! state "order": the body has changed since it began: it did the 2 calls…`)
	expectClosed(t, k, "[]")
}

func TestAFlowRunsAProgram(t *testing.T) {
	k := new(trackertest.Tracker)
	config := ordering(&errand.Agent{Tools: k.Tools(), Builtins: tool.Set{program.Tool()}}, func(c *flow.Context) error {
		var count int
		err := c.Call("run_program", jsontext.Value(trackertest.Program(3)), &count)
		c.Replyf("Closed %d.", count)
		return err
	})
	b := start(t, config).say("order")
	b.restart(config)
	b.answerSet().shows("Closed 3.", "done")
	expectClosed(t, k, "[1 2 3]")
}

func TestAnUndoLeavesTheFlowWhereItIs(t *testing.T) {
	for name, meanwhile := range map[string]func(*bot, flow.Config){
		"at once":         func(*bot, flow.Config) {},
		"after a restart": (*bot).restart,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k := new(trackertest.Tracker)
				config := flow.Config{Agent: &errand.Agent{Tools: k.Tools()}, States: states{
					{Name: "idle", On: on{{Intent: "order", To: "closed"}}},
					{Name: "closed", Body: closing(1, 2), On: on{{After: time.Hour, To: "late"}, {Event: "signal.paid", To: "paid"}, {Intent: "hello", To: "greet"}}},
					back("late"), back("paid"), back("greet"),
				}}
				b := start(t, config).say("order").answerSet()
				before := b.info()
				time.Sleep(time.Minute)
				meanwhile(b.undo(), config)
				b.answerSet().shows().in("closed").rests(store.Idle)
				expectClosed(t, k, "[]")
				if now := b.info(); !now.WakeAt.Equal(before.WakeAt) || now.WakeAt.IsZero() || fmt.Sprint(now.Topics) != "[signal.paid]" {
					t.Errorf("it wakes at %v on %v, and did at %v", now.WakeAt, now.Topics, before.WakeAt)
				}

				// What comes while an undo waits is taken after it.
				meanwhile(b.undo(), config)
				b.send(signal("paid", "")).in("closed").rests(store.Waiting).answerSet().shows("paid")
				expectClosed(t, k, "[1 2]")

				meanwhile(b.undo(), config)
				b.seen = b.info().Seq
				b.say("order").shows("approve edit…", "approve edit…").in("closed").answerSet()
				expectClosed(t, k, "[1 2]")
			})
		})
	}
}

func TestATimerFiresOnTimeThoughAnUndoWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := new(trackertest.Tracker)
		config := flow.Config{Agent: &errand.Agent{Tools: k.Tools()}, States: states{
			{Name: "idle", On: on{{Intent: "order", To: "closed"}}},
			{Name: "closed", Body: closing(1, 2), On: on{{After: time.Hour, To: "late"}}},
			back("late"),
		}}
		b := start(t, config).say("order").answerSet().undo()
		b.restart(config)
		go b.rt.Work(t.Context())
		b.seen = b.info().Seq
		time.Sleep(59 * time.Minute)
		b.shows().rests(store.Waiting)
		time.Sleep(2 * time.Minute)
		b.shows("late").rests(store.Idle)
		expectClosed(t, k, "[1 2]")
		b.undo().answerSet()
		expectClosed(t, k, "[]")
	})
}
