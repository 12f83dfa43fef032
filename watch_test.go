package errand_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestASlowWatcherHoldsNothingUpAndMissesNothing(t *testing.T) {
	var l ledger
	chatty := l.read("r", "", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		for i := range 5000 {
			if err := tool.Report(ctx, event.Status{Text: "working", Progress: float64(i)}); err != nil {
				return tool.Result{}, err
			}
		}
		return tool.Result{}, nil
	})
	s := start(t, &errand.Agent{Model: modeltest.New(calls("r", "{}", "w", "{}")), Tools: tool.Set{chatty, l.write("w", "", nil)}}, errand.Config{})
	equal(t, s.Publish(t.Context(), event.Status{Text: "hello"}), nil)
	next, stop := iter.Pull2(s.Watch(t.Context(), 0))
	defer stop()
	_, _, _ = next() // and then it stops reading

	end := last[event.RunEnded](t, run(t, s, "Go", event.Waiting)).Seq
	if end < 5000 {
		t.Fatalf("only %d events", end)
	}
	for seq := int64(2); seq <= end; seq++ {
		if e, err, _ := next(); err != nil || e.Head().Seq != seq {
			t.Fatalf("got %v, %v, want event %d", e, err, seq)
		}
	}
}

func TestAWatcherWhoJoinsMidMessageGetsTheExactText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := streams(model.Chunk{Thought: "hm"}, model.Chunk{Text: "Один "}, model.Chunk{Text: "two "}, model.Chunk{Text: "three"},
			model.Chunk{Reply: &model.Reply{Thought: "hm", Text: "Один two three"}})
		s := start(t, &errand.Agent{Model: m}, errand.Config{})
		send(t, s, "Count")
		time.Sleep(3500 * time.Millisecond)
		var pieces []string
		for e, err := range s.Watch(t.Context(), 2) {
			equal(t, err, nil)
			if d, ok := e.(event.TextDelta); ok {
				pieces = append(pieces, fmt.Sprint(d.Offset, ":", d.Text, ":", d.Final))
			} else if _, ok := e.(event.RunEnded); ok {
				break
			}
		}
		equal(t, fmt.Sprintf("%q", pieces), `["0:Один two :false" "13:three:false" "18::true"]`)
		for e, err := range s.Watch(t.Context(), 0) {
			equal(t, err, nil)
			if event.IsLive(e) {
				t.Errorf("an old message came as %v", e)
			} else if _, ok := e.(event.RunEnded); ok {
				break
			}
		}
	})
}

func TestListenersHearOneSessionOrAll(t *testing.T) {
	rt := errand.New(&errand.Agent{Model: modeltest.Always(say("Hi there."))}, errand.Config{})
	var mu sync.Mutex
	heard := map[string]string{}
	hear := func(who, what string) {
		mu.Lock()
		defer mu.Unlock()
		heard[who] += what
	}
	rt.Listen(errand.OnName("agent.*", func(e event.Event) { hear("all "+e.Head().SessionID, e.Name()[6:]+" ") }))
	rt.Session("b").Listen(errand.On(func(d event.TextDelta) { hear("b", d.Text) }))
	rt.Listen(func(event.Event) { hear("stopped", "!") })()
	for _, id := range []string{"a", "b", "b"} {
		if _, err := rt.Session(id).Ask(t.Context(), "Hello", errand.On(func(m event.Message) { hear("turn "+id, m.Text) })); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, rt.Close(t.Context()), nil)
	equal(t, fmt.Sprint(heard), "map[all a:started stopped  all b:started stopped started stopped  b:Hi there.Hi there. turn a:Hi there. turn b:Hi there.Hi there.]")
}

func TestOnlyHarmlessEventsCanBePublished(t *testing.T) {
	rt := newRuntime(t, &errand.Agent{Model: modeltest.New()}, errand.Config{})
	s := rt.Session("s")
	for _, e := range append(event.All(), nil) {
		if e != nil && (event.IsInput(e) || event.IsDisplay(e)) {
			continue
		}
		_, sent := s.Send(t.Context(), e)
		for _, err := range []error{sent, s.Publish(t.Context(), e), rt.Broadcast(t.Context(), e)} {
			if !errors.Is(err, errand.ErrInvalid) {
				t.Errorf("%T gave %v", e, err)
			}
		}
	}
	forged := event.Header{RunID: "run_x", Path: "worker", Seq: 9}
	equal(t, s.Publish(t.Context(), event.Status{Header: forged, Text: "hello"}, event.Signal{Topic: "noted"}), nil)
	all := logOf(t, s)
	equal(t, all.names(), "status.updated signal.noted") // and no run began
	lacks(t, all.String(), "run_x", "worker")
}

func TestABroadcastWakesOnlyThoseWhoWaitForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := modeltest.Always(say("Noted."))
		rt := newRuntime(t, &errand.Agent{Model: m, Signals: []string{"signal.alarm"}}, errand.Config{})
		s := rt.Session("s")
		before := last[event.RunEnded](t, run(t, s, "Watch the door", event.Done)).Seq
		next, stop := iter.Pull2(s.Watch(t.Context(), before-1))
		defer stop()
		_, _, _ = next()

		equal(t, rt.Broadcast(t.Context(), event.Signal{Topic: "lunch"}), nil)
		equal(t, rt.Broadcast(t.Context(), event.Status{Text: "closing soon"}), nil)
		e, _, _ := next()
		equal(t, e.Name()+e.Head().SessionID, "status.updated")
		equal(t, len(logOf(t, s)), int(before))

		equal(t, rt.Broadcast(t.Context(), event.Signal{Topic: "alarm", Data: []byte(`{"door":2}`)}), nil)
		synctest.Wait()
		contains(t, shown(m), "[Signal: alarm]\n{\"door\":2}")
	})
}

func TestAgentsThatShareAStoreKeepToTheirQueues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := new(store.Memory)
		agent := func(name string) *errand.Runtime {
			a := &errand.Agent{Model: modeltest.Always(say(name)), Signals: []string{"signal.alarm"}}
			rt := newRuntime(t, a, errand.Config{Store: shared, Queue: name})
			run(t, rt.Session(name), "Watch the door", event.Done)
			return rt
		}
		shop, bank := agent("shop"), agent("bank")
		heard := func(id string) (speakers []string) {
			time.Sleep(time.Minute)
			for _, e := range logOf(t, shop.Session(id)) {
				if m, ok := e.(event.Message); ok {
					speakers = append(speakers, m.Text)
				}
			}
			return speakers
		}
		go shop.Work(t.Context())
		equal(t, shop.Broadcast(t.Context(), event.Signal{Topic: "alarm"}), nil)
		equal(t, fmt.Sprint(heard("shop"), heard("bank")), "[shop shop] [bank]")
		go bank.Work(t.Context())
		equal(t, fmt.Sprint(heard("shop"), heard("bank")), "[shop shop] [bank bank]")
	})
}

func TestTheEndOfTheContextStopsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, &errand.Agent{Model: streams(model.Chunk{Text: "One"}, model.Chunk{Text: "two"})}, errand.Config{})
		ctx, cancel := context.WithTimeout(t.Context(), 1500*time.Millisecond)
		defer cancel()
		all, err := drain(s.Run(ctx, errand.Text("Count")))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		contains(t, all.names(), "llm.message agent.stopped")
		equal(t, last[event.Message](t, all).Stopped, true)
	})
}

func TestAWatcherManyMessagesBehindGetsNoTextTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		n := 0
		stream := func(yield func(model.Chunk, error) bool) {
			n++
			text := fmt.Sprintf("<%d a b>", n)
			yield(model.Chunk{Text: text[:4]}, nil)
			time.Sleep(time.Millisecond)
			yield(model.Chunk{Text: text[4:]}, nil)
			reply := &model.Reply{Text: text}
			if n < 20 {
				reply.Calls = []model.Call{{ID: fmt.Sprint("c", n), Name: "a", Arguments: "{}"}}
			}
			yield(model.Chunk{Reply: reply}, nil)
		}
		m := model.Func(func(context.Context, *model.Request) iter.Seq2[model.Chunk, error] { return stream })
		s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("a", "", nil)}}, errand.Config{})
		got := ""
		for e, err := range s.Run(t.Context(), errand.Text("go")) {
			equal(t, err, nil)
			if d, ok := e.(event.TextDelta); ok {
				if got == "" {
					time.Sleep(time.Second)
				}
				got += d.Text
			}
		}
		if !strings.HasPrefix(got, "<1 a b><2") {
			t.Errorf("%.40s", got)
		}
	})
}

func TestAWatchThatIsReadLateStillShowsSubAgents(t *testing.T) {
	clerk := &errand.Agent{Name: "clerk", Model: modeltest.New(say("Counted."))}
	m := modeltest.New(call("delegate", `{"agent":"clerk","task":"Count"}`), say("Done."))
	s := start(t, &errand.Agent{Model: m, Team: []*errand.Agent{clerk}}, errand.Config{})
	events := s.Watch(t.Context(), 0)
	run(t, s, "Go", event.Done)
	var said []string
	for e, err := range events {
		equal(t, err, nil)
		if m, ok := e.(event.Message); ok && m.Text != "" {
			said = append(said, m.Path+":"+m.Text)
			if m.Path == "" {
				break
			}
		}
	}
	equal(t, fmt.Sprint(said), "[clerk:Counted. :Done.]")
}

func TestAQuietWebhookStartsNoRun(t *testing.T) {
	var l ledger
	s := start(t, &errand.Agent{Model: modeltest.New(call("pay", "{}"), say("going on")), Tools: tool.Set{l.write("pay", "", nil)}}, errand.Config{})
	waiting := last[event.RunEnded](t, run(t, s, "go", event.Waiting))
	equal(t, s.Stop(t.Context()), nil)
	must(t, s.Follow(t.Context(), waiting.Seq), event.Stopped)
	_, err := drain(s.Run(t.Context(), event.Webhook{Platform: "github", Category: "push", Quiet: true}))
	info, _ := s.Info(t.Context())
	if err != nil || info.Due || info.Status != store.Stopped {
		t.Errorf("got %+v, %v", info, err)
	}
}
