//go:build !record

package golden

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
)

func TestAFlowGoesOnInMidBody(t *testing.T) {
	inEachStore(t, func(t *testing.T, s store.Store) {
		for id, advice := range map[string]string{"flow-call": "Use the old box.", "flow-question": "Use the old box.", "flow-typed": `{"box":"old"}`} {
			api := new(shop)
			session := start(t, s, api.returns(t, modeltest.New())).Session(id)
			if id != "flow-call" {
				answer(t, session, errand.Answer{Decision: event.Approve, Value: []byte(`{"answer":"the nib is bent"}`)})
			}
			events := answer(t, session, approve)
			equal(t, id+": all that happened", api.effects, []string{`POST /orders/5/refund {"amount":40}`})
			equal(t, id+": replies", len(all[event.Message](events)), 1)
			equal(t, id+": what the body remembers", last[event.Message](t, events).Text,
				"[return my parcel return Ada 600 L-17 book courier: no van is free 68000 "+advice+" the nib is bent]")
			at, err := flow.Inspect(t.Context(), session)
			check(t, err)
			equal(t, id+": the state", at.State, "idle")
			if id == "flow-typed" {
				equal(t, "the typed answer", string(last[event.RunEnded](t, events).Output), advice)
			}
		}
	})
}

// Some keys matter only on rare paths, such as after a failure. Each is still
// read if it is still written. If a migration renames a key, rename it here too.
func TestAFlowStillWritesTheKeysThatTheReleaseWrote(t *testing.T) {
	keys := func(s store.Store) map[string]any {
		found := map[string]any{}
		for _, id := range []string{"flow-call", "flow-question", "flow-typed", "wander"} {
			for _, e := range all[event.StateChanged](logOf(t, s, id)) {
				maps.Copy(found, leaves(t, []byte(`{"position":`+string(e.Position)+`}`)))
			}
			for _, e := range all[event.Signal](logOf(t, s, id)) {
				if e.Data != nil {
					maps.Copy(found, leaves(t, []byte(`{"`+e.Topic+`":`+string(e.Data)+`}`)))
				}
			}
		}
		return found
	}
	today := new(store.Memory)
	new(shop).beginReturns(t, today)
	wander(t, today)
	now, then := keys(today), imported(t, new(store.Memory))
	_, err := store.Import(t.Context(), then, bytes.NewReader(recorded(t, "positions.jsonl")))
	check(t, err)
	for _, path := range slices.Sorted(maps.Keys(keys(then))) {
		if now[path] == nil {
			t.Errorf("%s is no longer written", path)
		}
	}
}

func TestATimerFires(t *testing.T) {
	// This is testdata/agent/timer.yaml from the timer on.
	reminders, err := flow.New(flow.Config{States: []flow.State{
		{Name: "waiting", On: []flow.Transition{{After: 3 * time.Second, To: "remind"}}, Body: flow.Say("I will remind you.")},
		{Name: "remind", On: []flow.Transition{{Event: "message", To: "waiting"}}, Body: func(c *flow.Context) error {
			c.Reply("Reminder: " + c.Var("topic"))
			return nil
		}},
	}})
	check(t, err)
	inEachStore(t, func(t *testing.T, s store.Store) {
		rt, after := start(t, s, reminders), int64(len(logOf(t, s, "timer")))
		info, err := rt.Session("timer").Info(t.Context())
		check(t, err)
		if time.Now().Before(info.WakeAt) {
			t.Skipf("this machine's clock is before the recording, at %v", info.WakeAt)
		}
		ctx := inBackground(t, rt.Work)
		for e, err := range rt.Session("timer").Watch(ctx, after) {
			check(t, err)
			if said, ok := e.(event.Message); ok {
				equal(t, "the next reply", said.Text, "Reminder: water the plants")
				return
			}
		}
	})
}

// inBackground runs work until the test ends, or a minute has passed.
func inBackground(t *testing.T, work func(context.Context)) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return ctx
}
