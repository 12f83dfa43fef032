package errand_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// crashInSecondCall runs two writes, and dies once the second has had its effect.
func crashInSecondCall(t *testing.T, l *ledger, idempotent bool) (*errand.Session, *modeltest.Model) {
	shared := new(store.Memory)
	dying := &mortal{Store: shared}
	pay := l.write("pay", "", func(_ context.Context, c tool.Call) (tool.Result, error) {
		dying.dead.Store(string(c.Arguments) == `{"n":2}`)
		return tool.Result{}, nil
	})
	pay.Idempotent = idempotent
	m := modeltest.New(calls("pay", `{"n":1}`, "pay", `{"n":2}`), say("Done."))
	agent := &errand.Agent{Model: m, Tools: tool.Set{pay}, Approval: auto}
	send(t, start(t, agent, errand.Config{Store: dying}), "Go")
	synctest.Wait()
	return start(t, agent, errand.Config{Store: shared}), m
}

func TestACrashNeverRepeatsAWrite(t *testing.T) {
	for outcome, want := range map[string]string{event.OutcomeHappened: "ok ok", event.OutcomeNotHappened: "ok failed", event.OutcomeRetry: "ok ok"} {
		synctest.Test(t, func(t *testing.T) {
			var l ledger
			s, m := crashInSecondCall(t, &l, false)
			began := time.Now()
			equal(t, last[event.InputRequested](t, resume(t, s, event.Waiting)).Kind, event.AskOutcome)
			if took := time.Since(began); took > 10*time.Second {
				t.Errorf("taking over took %v", took)
			}
			resume(t, s, event.Waiting)
			if _, err := s.Answer(t.Context(), yes); !errors.Is(err, errand.ErrInvalid) {
				t.Errorf("a bare approval gave %v", err)
			}
			ran := []string{`pay{"n":1}`, `pay{"n":2}`}
			l.expect(t, ran...)
			equal(t, len(m.Requests()), 1)

			answer(t, s, supply(`{"outcome":"`+outcome+`"}`), event.Done)
			equal(t, logOf(t, s).statuses(), want)
			if outcome == event.OutcomeRetry {
				ran = append(ran, ran[1])
			}
			l.expect(t, ran...)
		})
	}
}

func TestAnIdempotentWriteIsRepeatedUnderItsOwnID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		s, _ := crashInSecondCall(t, &l, true)
		resume(t, s, event.Done)
		started := only[event.CallStarted](logOf(t, s))
		equal(t, len(started), 3)
		equal(t, started[1].CallID, started[2].CallID)
	})
}

func TestATimedOutWriteIsPutToAPerson(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		m := modeltest.New(calls("r", "{}", "w", "{}"), say("As you wish."))
		s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", hangs), l.write("w", "", hangs)}, Approval: auto}, errand.Config{})
		all := run(t, s, "Go", event.Waiting)
		contains(t, last[event.CallEnded](t, all).Error, "timed out")
		contains(t, last[event.InputRequested](t, all).Message, "unknown", "timed out")
		equal(t, run(t, s, "Never mind", event.Done).statuses(), "unknown")
		l.expect(t, "r{}", "w{}")
	})
}

func TestMessagesDuringACallComeAfterItsResult(t *testing.T) {
	var l ledger
	open := sqliteFile(t)
	entered, release := make(chan struct{}), make(chan struct{})
	slow := l.read("r", "", func(context.Context, tool.Call) (tool.Result, error) {
		close(entered)
		<-release
		return tool.Result{}, nil
	})
	m := modeltest.New(call("r", "{}"), say("All three."))
	agent := &errand.Agent{Model: m, Tools: tool.Set{slow}}
	here, there := start(t, agent, open()), start(t, agent, open())
	send(t, here, "first")
	<-entered
	send(t, there, "second")
	after, _ := here.Send(t.Context(), errand.Text("third"))
	close(release)
	must(t, there.Follow(t.Context(), after), event.Done)
	equal(t, shown(m), "user: first\nassistant: r{}\ntool: Done.\nuser: second\nuser: third\n")
	equal(t, len(only[event.RunStarted](logOf(t, here))), 1)
}

func TestAStaleOwnerIsFencedOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		shared := new(store.Memory)
		paused := &mortal{Store: shared}
		woken := make(chan struct{})
		stale := modeltest.New(func(req *model.Request) (model.Reply, error) {
			paused.dead.Store(true)
			<-woken
			return call("w", `{"by":"stale"}`)(req)
		})
		tools := tool.Set{l.write("w", "", nil)}
		send(t, start(t, &errand.Agent{Model: stale, Tools: tools, Approval: auto}, errand.Config{Store: paused}), "Go")
		synctest.Wait()
		fresh := modeltest.New(call("w", `{"by":"fresh"}`), say("Done."))
		resume(t, start(t, &errand.Agent{Model: fresh, Tools: tools, Approval: auto}, errand.Config{Store: shared}), event.Done)
		paused.dead.Store(false)
		close(woken)
		synctest.Wait()
		l.expect(t, `w{"by":"fresh"}`)
	})
}

func TestNoMessageIsLostAmongManySenders(t *testing.T) {
	m := modeltest.Always(say("Noted."))
	agent, config := &errand.Agent{Model: m}, errand.Config{Store: new(store.Memory), Poll: 5 * time.Millisecond}
	var senders sync.WaitGroup
	for i := range 4 {
		s := start(t, agent, config)
		senders.Go(func() {
			for j := range 15 {
				text := errand.Text(fmt.Sprintf("<%d.%d>", i/2, j))
				text.ID = text.Text // two senders have each id
				if _, err := drain(s.Run(t.Context(), text)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	equal(t, strings.Count(shown(m), "user: <"), 30)
}

func TestAStopGivesEveryCallOneResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		shared := errand.Config{Store: new(store.Memory)}
		m := modeltest.New(calls("quick", "{}", "slow", "{}", "w", "{}"), say("Fine."))
		agent := &errand.Agent{Model: m, Tools: tool.Set{l.read("quick", "", nil), l.read("slow", "", hangs), l.write("w", "", nil)}, Approval: auto}
		s := start(t, agent, shared)
		send(t, s, "Go")
		synctest.Wait()
		equal(t, start(t, agent, shared).Stop(t.Context()), nil) // from another process
		run(t, s, "Something else", event.Done)
		all := logOf(t, s)
		equal(t, all.statuses(), "ok cancelled cancelled")
		equal(t, only[event.RunEnded](all)[0].Status, event.Stopped)
		contains(t, shown(m), "stopped.\nuser: Something else\n")
	})
}

func TestAStopLetsAQuickWriteFinish(t *testing.T) {
	for lasts, want := range map[time.Duration]string{time.Second: "ok", time.Minute: "unknown"} {
		synctest.Test(t, func(t *testing.T) {
			var l ledger
			w := l.write("w", "", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
				select {
				case <-time.After(lasts):
				case <-ctx.Done():
				}
				return tool.Result{}, ctx.Err()
			})
			s := start(t, &errand.Agent{Model: modeltest.New(call("w", "{}")), Tools: tool.Set{w}, Approval: auto}, errand.Config{})
			for e, err := range s.Run(t.Context(), errand.Text("Go")) {
				equal(t, err, nil)
				if _, ok := e.(event.CallStarted); ok {
					synctest.Wait()
					break
				}
			}
			all := logOf(t, s)
			equal(t, all.statuses(), want)
			equal(t, last[event.RunEnded](t, all).Status, event.Stopped)
		})
	}
}

func TestAClosingRuntimeHandsItsRunOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		config := errand.Config{Store: new(store.Memory)}
		w := l.write("w", "", func(context.Context, tool.Call) (tool.Result, error) {
			time.Sleep(time.Minute + 100*time.Millisecond) // between two polls of the next runtime
			return tool.Result{}, nil
		})
		agent := &errand.Agent{Model: modeltest.New(calls("w", `{"n":1}`, "w", `{"n":2}`), say("Done.")), Tools: tool.Set{w}, Approval: auto}
		leaving := errand.New(agent, config)
		send(t, leaving.Session("s"), "Go")
		next := newRuntime(t, agent, config)
		synctest.Wait()
		go next.Work(t.Context())
		equal(t, leaving.Close(t.Context()), nil)
		l.expect(t, `w{"n":1}`)
		time.Sleep(61 * time.Second)
		all := logOf(t, next.Session("s"))
		equal(t, all.statuses(), "ok ok")
		equal(t, last[event.RunEnded](t, all).Status, event.Done)
	})
}

// flaky loses the receipt of every other commit, and every third commit itself.
type flaky struct {
	store.Store
	n int
}

func (f *flaky) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if c.Epoch == 0 {
		return f.Store.Append(ctx, c)
	}
	f.n++
	if f.n%3 == 0 {
		return store.Receipt{}, errors.New("connection refused")
	}
	receipt, err := f.Store.Append(ctx, c)
	if err == nil && f.n%2 == 0 {
		return store.Receipt{}, errors.New("connection reset")
	}
	return receipt, err
}

func TestALostReceiptStoresNothingTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		names := func(s store.Store) string {
			agent := &errand.Agent{Model: modeltest.New(calls("w", "{}", "w", "{}"), say("Done.")), Tools: tool.Set{l.write("w", "", nil)}, Approval: auto}
			return run(t, start(t, agent, errand.Config{Store: s}), "Go", event.Done).names()
		}
		equal(t, names(&flaky{Store: new(store.Memory)}), names(new(store.Memory)))
		equal(t, len(l.ran), 4)
	})
}

func TestWaitingCostsNoGoroutine(t *testing.T) {
	// The bubble fails if any goroutine is left, and the runtime is never closed.
	synctest.Test(t, func(t *testing.T) {
		rt := errand.New(&errand.Agent{Model: modeltest.Always(call("w", "{}")), Tools: tool.Set{new(ledger).write("w", "", nil)}}, errand.Config{})
		for i := range 100 {
			run(t, rt.Session(fmt.Sprint(i)), "Go", event.Waiting)
		}
	})
}

func TestDeleteAbandonsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		m := modeltest.New(call("r", "{}"), say("New."))
		s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.read("r", "", hangs)}}, errand.Config{})
		go func() {
			time.Sleep(time.Second)
			_ = s.Delete(t.Context())
		}()
		if _, err := s.Ask(t.Context(), "Go"); !errors.Is(err, store.ErrNotFound) {
			t.Fatalf("got %v", err)
		}
		synctest.Wait()
		equal(t, len(logOf(t, s)), 0)
		equal(t, run(t, s, "Again", event.Done)[0].Head().Seq, 1)
	})
}

func TestASessionThatIsPassedOnStillHearsBroadcasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		db := new(store.Memory)
		one := errand.New(&errand.Agent{Signals: []string{"signal.alarm"}, Tools: tool.Set{l.read("a", "", hangs)}, Model: modeltest.New(say("hi"), call("a", "{}"))}, errand.Config{Store: db})
		run(t, one.Session("s"), "hi", event.Done)
		send(t, one.Session("s"), "go")
		synctest.Wait()
		_ = one.Close(t.Context())
		two := newRuntime(t, &errand.Agent{Signals: []string{"signal.alarm"}, Tools: tool.Set{l.read("a", "", nil)}, Model: modeltest.Always(say("ok"))}, errand.Config{Store: db})
		_ = two.Broadcast(t.Context(), event.Signal{Topic: "alarm"})
		resume(t, two.Session("s"), event.Done)
		equal(t, len(only[event.Signal](logOf(t, two.Session("s")))), 1)
	})
}

func TestAWriteThatMayHaveHappenedIsNeverCalledDenied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		mem := new(store.Memory)
		db := &mortal{Store: mem}
		put := l.write("put", passwordRequired, hangs)
		put.Idempotent = true
		one := errand.New(&errand.Agent{Approval: auto, Tools: tool.Set{put}, Model: modeltest.New(call("put", "{}"))}, errand.Config{Store: db})
		run(t, one.Session("s"), "go", event.Waiting)
		_, _ = one.Session("s").Answer(t.Context(), supply(`{"password":"hunter22"}`))
		synctest.Wait()
		db.dead.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_ = one.Close(ctx)
		s := start(t, &errand.Agent{Approval: auto, Tools: tool.Set{put}, Model: modeltest.New(say("ok"))}, errand.Config{Store: mem})
		resume(t, s, event.Waiting)
		e := last[event.CallEnded](t, answer(t, s, errand.Answer{Decision: event.Deny}, event.Done))
		if e.Status != event.CallUnknown {
			t.Errorf("ran %q; %s: %s", l.ran, e.Status, e.Error)
		}
	})
}

func TestNoToolCanWedgeASessionWithWhatCannotBeStored(t *testing.T) {
	for name, f := range map[string]tool.Func{
		"nan": func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			_ = tool.Report(ctx, event.Status{Text: "x", Progress: math.NaN()})
			return tool.Result{}, nil
		},
		"question": func(context.Context, tool.Call) (tool.Result, error) {
			return tool.Result{}, &tool.Question{Message: "x", Schema: jsontext.Value(`{"type":"object",}`)}
		},
		"deep": returns(strings.Repeat("[", 10000) + strings.Repeat("]", 10000)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var l ledger
			c := sqliteFile(t)()
			c.Lease = 500 * time.Millisecond
			s := start(t, &errand.Agent{Model: modeltest.New(call("a", "{}"), say("ok"), say("ok")), Tools: tool.Set{l.read("a", "", f)}}, c)
			for _, text := range []string{"go", "never mind"} {
				if _, err := drain(s.Run(t.Context(), errand.Text(text))); err != nil {
					t.Errorf("%s: %.170s", text, err)
				}
			}
		})
	}
}

// sluggish takes longer than a lease over each renewal.
type sluggish struct{ store.Store }

func (s sluggish) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	time.Sleep(2 * ttl)
	return s.Store.Renew(ctx, leases, ttl)
}

func TestAnOverloadedNodeDoesNotTakeOverItsOwnRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		slow := l.write("w", "", func(context.Context, tool.Call) (tool.Result, error) {
			time.Sleep(time.Minute)
			return tool.Result{}, nil
		})
		agent := &errand.Agent{Model: modeltest.New(call("w", "{}"), say("Done.")), Tools: tool.Set{slow}, Approval: auto}
		rt := newRuntime(t, agent, errand.Config{Store: sluggish{new(store.Memory)}})
		go rt.Work(t.Context())
		equal(t, len(only[event.RunStarted](run(t, rt.Session("s"), "Go", event.Done))), 1)
		time.Sleep(time.Minute)
	})
}
