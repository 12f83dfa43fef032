package errand_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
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

func polite() *errand.Agent { return &errand.Agent{Model: modeltest.Always(say("Hello."))} }

func errOf[T any](_ T, err error) error { return err }

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

// drainLater drains in a goroutine, and returns a function that waits for the result.
func drainLater(seq iter.Seq2[event.Event, error]) func() (events, error) {
	var done sync.WaitGroup
	var all events
	var err error
	done.Go(func() { all, err = drain(seq) })
	return func() (events, error) {
		done.Wait()
		return all, err
	}
}

func TestAnotherOwnersHandleRefusesEverything(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		ctx := t.Context()
		s := start(t, &errand.Agent{Model: relay(call("pay", "{}")), Tools: tool.Set{l.write("pay", "", nil)}}, errand.Config{})
		a := s.OwnedBy("a")
		first := errand.Text("Pay")
		first.ID = "m1"
		must(t, a.Run(ctx, errand.File("big", make([]byte, 1<<17)), first), event.Waiting)
		before := logOf(t, a)

		for _, b := range []*errand.Session{s.OwnedBy("b"), s.OwnedBy("")} {
			defer b.Listen(func(e event.Event) { t.Errorf("the listener heard %s", e.Name()) })()
			for method, err := range map[string]error{
				"Info":          errOf(b.Info(ctx)),
				"Create":        errOf(b.Create(ctx)),
				"Log":           errOf(drain(b.Log(ctx, 0))),
				"Watch":         errOf(drain(b.Watch(ctx, 0))),
				"Follow":        errOf(drain(b.Follow(ctx, 0))),
				"Run":           errOf(drain(b.Run(ctx, errand.Text("Hi")))),
				"Ask":           errOf(b.Ask(ctx, "Hi")),
				"Send":          errOf(b.Send(ctx, errand.Text("Hi"))),
				"Send again":    errOf(b.Send(ctx, first)),
				"Publish":       b.Publish(ctx, event.Status{}),
				"Publish delta": b.Publish(ctx, event.TextDelta{Delta: event.Delta{MessageID: "m", Text: "x"}}),
				"Pending":       errOf(b.Pending(ctx)),
				"Answer":        errOf(b.Answer(ctx, yes)),
				"Allowed":       errOf(b.Allowed(ctx)),
				"Revoke":        b.Revoke(ctx, "pay", "b"),
				"Plan":          errOf(b.Plan(ctx)),
				"Spending":      errOf(b.Spending(ctx)),
				"ReadFile":      errOf(b.ReadFile(ctx, last[event.File](t, before).File)),
				"Resume":        errOf(b.Resume(ctx)),
				"Stop":          b.Stop(ctx),
				"Delete":        b.Delete(ctx),
			} {
				if !errors.Is(err, errand.ErrNotOwner) {
					t.Errorf("%s gave %v", method, err)
				}
			}
		}
		equal(t, logOf(t, a).String(), before.String())
		answer(t, a, yes, event.Done)
		synctest.Wait()
		l.expect(t, "pay{}")
	})
}

func TestOfOwnersWhoBeginASessionAtOnceOnlyOneGetsIn(t *testing.T) {
	open := sqliteFile(t)
	nodes := []*errand.Runtime{newRuntime(t, polite(), open()), newRuntime(t, polite(), open())}
	for round := range 5 {
		id := fmt.Sprint("s", round)
		var senders sync.WaitGroup
		for i := range 6 {
			senders.Go(func() {
				owner := fmt.Sprint("user", i)
				if _, err := nodes[i%2].Session(id).OwnedBy(owner).Ask(t.Context(), owner); err != nil && !errors.Is(err, errand.ErrNotOwner) {
					t.Error(err)
				}
			})
		}
		senders.Wait()
		info, _ := nodes[0].Session(id).Info(t.Context())
		texts := only[event.Text](logOf(t, nodes[0].Session(id)))
		equal(t, len(texts), 1)
		equal(t, texts[0].Text, info.Owner)
	}
}

func TestAnOwnerWhoWatchesAFreeIDSeesNothingOfWhoeverTakesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, polite(), errand.Config{})
		watched := drainLater(s.OwnedBy("b").Watch(t.Context(), 0))
		synctest.Wait()
		run(t, s.OwnedBy("a"), "Private", event.Done)
		all, err := watched()
		is(t, err, errand.ErrNotOwner)
		equal(t, len(all), 0)
	})
}

// replaceOn runs a test once for each choice of the nodes that delete a session
// and create its successor. Node 0 is the one on which the session is in use.
func replaceOn(t *testing.T, handler func() errand.Handler, test func(t *testing.T, s *errand.Session, replace func() *errand.Session)) {
	for _, creator := range []int{0, 1} {
		t.Run(fmt.Sprint("created on node ", creator), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config := errand.Config{Store: new(store.Memory)}
				h := handler()
				nodes := []*errand.Session{start(t, h, config), start(t, h, config)}
				test(t, nodes[0], func() *errand.Session {
					synctest.Wait()
					equal(t, nodes[1].Delete(t.Context()), nil)
					began := time.Now()
					for range 3 { // so that the new log is the longer one
						run(t, nodes[creator], "Private", event.Done)
					}
					equal(t, time.Since(began), 0)
					return nodes[creator]
				})
			})
		})
	}
}

func TestWatchersAndListenersDoNotPassToASessionsSuccessor(t *testing.T) {
	replaceOn(t, func() errand.Handler { return polite() }, func(t *testing.T, s *errand.Session, replace func() *errand.Session) {
		run(t, s, "Hi", event.Done)
		watched, late := drainLater(s.Watch(t.Context(), 0)), s.Watch(t.Context(), 0)
		defer s.Listen(func(e event.Event) { t.Errorf("the listener heard %s", e.Name()) })()
		replace()
		run(t, s, "Private", event.Done)
		for _, result := range []func() (events, error){watched, drainLater(late)} {
			all, err := result()
			is(t, err, store.ErrNotFound)
			lacks(t, all.String(), "Private")
		}
	})
}

func TestASlowReaderDoesNotReadOnIntoASessionsSuccessor(t *testing.T) {
	for _, read := range []func(*errand.Session, context.Context, int64) iter.Seq2[event.Event, error]{(*errand.Session).Watch, (*errand.Session).Log} {
		synctest.Test(t, func(t *testing.T) {
			config := errand.Config{Store: new(store.Memory)}
			s, other := start(t, polite(), config), start(t, polite(), config)
			fill := func(text string) {
				for range 600 { // more than a page
					equal(t, other.Publish(t.Context(), event.Component{ID: text}), nil)
				}
			}
			fill("old")
			var failure error
			for e, err := range read(s, t.Context(), 0) {
				failure = err
				if err != nil {
					break
				}
				equal(t, e.(event.Component).ID, "old")
				if e.Head().Seq == 1 {
					equal(t, other.Delete(t.Context()), nil)
					fill("new")
				}
			}
			is(t, failure, store.ErrNotFound)
		})
	}
}

func TestADeletedSessionsRunEndsAndLeavesItsSuccessorAlone(t *testing.T) {
	stubborn := func() errand.Handler {
		return handleFunc(func(_ context.Context, turn *errand.Turn) (errand.Rest, error) {
			if turn.Events(0)[0].(event.Text).Text == "Hang" {
				time.Sleep(time.Minute) // deaf to its context
				_, _ = turn.Session().Send(context.Background(), errand.Text("Stale"))
				turn.Emit(event.Component{ID: "Stale"})
			}
			return errand.Rest{}, nil
		})
	}
	replaceOn(t, stubborn, func(t *testing.T, s *errand.Session, replace func() *errand.Session) {
		ran := drainLater(s.Run(t.Context(), errand.Text("Hang")))
		successor := replace()
		all, err := ran()
		is(t, err, store.ErrNotFound)
		lacks(t, all.String(), "Private")
		time.Sleep(2 * time.Minute)
		lacks(t, logOf(t, successor).String(), "Stale", "stop.requested")
	})
}

func TestWhatAHandlerKeptDoesNotPassToASessionsSuccessor(t *testing.T) {
	counter := func() errand.Handler {
		return handleFunc(func(_ context.Context, turn *errand.Turn) (errand.Rest, error) {
			kept, _ := turn.Kept().(string)
			turn.Emit(event.Component{ID: "kept:" + kept})
			turn.Keep(last[event.Text](t, turn.Events(0)).Text)
			return errand.Rest{}, nil
		})
	}
	replaceOn(t, counter, func(t *testing.T, s *errand.Session, replace func() *errand.Session) {
		run(t, s, "Old", event.Done)
		contains(t, run(t, s, "Old", event.Done).String(), "kept:Old")
		replace()
		run(t, s, "New", event.Done)
		lacks(t, logOf(t, s).String(), "Old")
	})
}

func TestFollowingADeletedSessionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, polite(), errand.Config{})
		run(t, s, "Hi", event.Done)
		after, _ := s.Send(t.Context(), errand.Text("Hi"))
		equal(t, s.Delete(t.Context()), nil)
		is(t, errOf(drain(s.Follow(t.Context(), after))), store.ErrNotFound)
		equal(t, errOf(s.Create(t.Context())), nil)
		is(t, errOf(drain(s.Follow(t.Context(), after))), store.ErrNotFound)
	})
}

func withID(id, text string) event.Text {
	e := errand.Text(text)
	e.ID = id
	return e
}

func TestAnIDCountsOnceAndRefusesOtherContent(t *testing.T) {
	file := func(fill string) event.Event {
		f := errand.File("a.txt", []byte(strings.Repeat(fill, 1<<17)))
		f.ID = "id"
		return f
	}
	hook := func(payload string) event.Event {
		return event.Webhook{Platform: "github", Category: "push", Delivery: "id", Payload: []byte(payload)}
	}
	for name, pair := range map[string][2][]event.Event{
		"text":       {{withID("id", "Pay 5")}, {withID("id", "Pay 500")}},
		"file":       {{file("a")}, {file("b")}},
		"kind":       {{withID("id", "Pay")}, {file("a")}},
		"attachment": {{errand.File("a", []byte("1")), withID("id", "Read")}, {errand.File("a", []byte("2")), withID("id", "Read")}},
		"longer":     {{withID("id", "Pay")}, {withID("id", "Pay"), errand.Text("Twice")}},
		"webhook":    {{hook(`{"n": 1.0}`)}, {hook(`{"n": 2}`)}},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, polite(), sqliteFile(t)())
			must(t, s.Run(t.Context(), pair[0]...), event.Done)
			before := logOf(t, s).String()
			must(t, s.Run(t.Context(), pair[0]...), event.Done)
			for _, err := range []error{errOf(s.Send(t.Context(), pair[1]...)), s.Publish(t.Context(), pair[1]...)} {
				is(t, err, errand.ErrIDReused)
				is(t, err, errand.ErrInvalid)
			}
			equal(t, logOf(t, s).String(), before)
		})
	}
	rt := newRuntime(t, polite(), errand.Config{})
	equal(t, errors.Join(rt.Broadcast(t.Context(), hook("1")), rt.Broadcast(t.Context(), hook("1"))), nil)
	is(t, rt.Broadcast(t.Context(), hook("2")), errand.ErrIDReused)
}

func rewriting(rewrite func(event.Text) (event.Event, error)) errand.Config {
	return errand.Config{Interceptors: []errand.Interceptor{{Input: func(errand.InputFunc) errand.InputFunc {
		return func(_ context.Context, _ string, e event.Event) (event.Event, error) { return rewrite(e.(event.Text)) }
	}}}}
}

func TestARepeatCountsOnceWhateverAnInterceptorAddsOrMasks(t *testing.T) {
	var serial atomic.Int32
	for _, rewrite := range []func(string) string{
		func(text string) string { return fmt.Sprint(text, " #", serial.Add(1)) },
		func(text string) string { return strings.ReplaceAll(text, "1234", "****") },
	} {
		s := start(t, polite(), rewriting(func(e event.Text) (event.Event, error) {
			e.Text = rewrite(e.Text)
			return e, nil
		}))
		for range 2 {
			must(t, s.Run(t.Context(), withID("id", "PIN 1234 now")), event.Done)
		}
		is(t, errOf(s.Send(t.Context(), withID("id", "PIN 1234"))), errand.ErrIDReused)
		equal(t, len(only[event.Text](logOf(t, s))), 1)
	}
}

func TestOverlongNamesAreTheCallersToMend(t *testing.T) {
	rt := newRuntime(t, polite(), errand.Config{})
	ctx, s, long := t.Context(), rt.Session("s"), strings.Repeat("x", 1025)
	hook := event.Webhook{Platform: "github", Delivery: long}
	for _, err := range []error{
		errOf(s.Send(ctx, withID(long, "Hi"))),
		errOf(s.Send(ctx, withID("\xff", "Hi"))),
		s.Publish(ctx, hook),
		rt.Broadcast(ctx, hook),
		errOf(s.OwnedBy(long).Create(ctx)),
		errOf(rt.Session(long[:257]).Create(ctx)),
		errOf(rt.Session(long[:256] + "~" + long[:16]).Create(ctx)), // only a sub-agent's may be that long
	} {
		is(t, err, errand.ErrInvalid)
	}
}

func TestAnInputInterceptorsFaultIsNotTheCallers(t *testing.T) {
	down := errors.New("the filter is down")
	send := func(e event.Event, err error) error {
		s := start(t, polite(), rewriting(func(event.Text) (event.Event, error) { return e, err }))
		return errOf(s.Send(t.Context(), errand.Text("Hi")))
	}
	is(t, send(nil, down), down)
	for _, err := range []error{send(nil, down), send(nil, nil), send(errand.Text(""), nil)} {
		equal(t, err != nil && !errors.Is(err, errand.ErrInvalid), true)
	}
	is(t, send(nil, fmt.Errorf("%w: too rude", errand.ErrInvalid)), errand.ErrInvalid)
}

func TestAFileInAnotherEncodingIsNotCalledUTF8(t *testing.T) {
	equal(t, errand.File("page.html", []byte("caf\xe9")).File.MediaType, "text/html")
	equal(t, errand.File("page.html", []byte("café")).File.MediaType, "text/html; charset=utf-8")
}

func TestAnAnswersSchemaMayRecurButNotExplode(t *testing.T) {
	s := start(t, &errand.Agent{Model: modeltest.Always(say("{}"))}, errand.Config{})
	message, defs := errand.Text("Go"), `"d30":{}`
	message.Schema = jsontext.Value(`{"type":"object","properties":{"left":{"$ref":"#"},"right":{"$ref":"#"}}}`)
	must(t, s.Run(t.Context(), message), event.Done)
	for i := range 30 {
		defs += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	message.Schema = jsontext.Value(`{"$ref":"#/$defs/d0","$defs":{` + defs + `}}`)
	_, err := s.Send(t.Context(), message)
	equal(t, errors.Is(err, errand.ErrInvalid), true)
}

func TestASenderMayReuseTheBytesOfAFile(t *testing.T) {
	shout := errand.Interceptor{Input: func(next errand.InputFunc) errand.InputFunc {
		return func(ctx context.Context, session string, input event.Event) (event.Event, error) {
			input.(event.File).File.Data[0] = 'A'
			return next(ctx, session, input)
		}
	}}
	for first, interceptors := range map[string][]errand.Interceptor{"a": nil, "A": {shout}} {
		for _, size := range []int{event.InlineLimit, event.InlineLimit + 1} {
			rt := newRuntime(t, nil, errand.Config{Interceptors: interceptors})
			s, data := rt.Session("s"), []byte(strings.Repeat("a", size))
			_, err := s.Send(t.Context(), errand.File("a.txt", data))
			is(t, errors.Join(err, rt.Broadcast(t.Context(), errand.File("a.txt", data))), nil)
			equal(t, data[0], 'a')
			clear(data)

			sent, err := s.ReadFile(t.Context(), last[event.File](t, logOf(t, s)).File)
			is(t, err, nil)
			broadcasts, err := rt.Store().Read(t.Context(), "", 0, 1)
			is(t, err, nil)
			equal(t, string(sent[:2])+string(broadcasts[0].(event.File).File.Data[:2]), first+"a"+first+"a")
		}
	}
}
