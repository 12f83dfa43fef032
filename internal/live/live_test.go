package live_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A node is one process's hubs, with a relay whose notices the test delivers.
type node struct {
	*live.Hubs
	t         *testing.T
	busy      bool
	announced []event.Event
}

func newNode(t *testing.T, db store.Store) *node {
	n := &node{t: t}
	var tails sync.WaitGroup
	n.Hubs = &live.Hubs{
		Store: db, Relay: n, Life: t.Context(), Logger: slog.New(slog.DiscardHandler),
		Go: func(task func()) bool { tails.Go(task); return true }, Busy: func(busy bool) { n.busy = busy },
	}
	t.Cleanup(tails.Wait)
	return n
}

func (n *node) Announce(delta event.Event)                  { n.announced = append(n.announced, delta) }
func (n *node) Notices(context.Context, func(store.Notice)) {}

// write stores events in session "s" the way that a runtime does.
func (n *node) write(events ...event.Event) {
	hub := n.Enter(n.t.Context(), "s")
	receipt, err := n.Store.Append(n.t.Context(), store.Commit{Session: "s", Events: events})
	if err != nil {
		n.t.Error(err)
	}
	hub, current := hub.For(n.t.Context(), live.WrittenTo(receipt), receipt.Seq-int64(len(events)))
	defer hub.Leave()
	if current {
		hub.Stored(receipt.Events)
	}
}

func text(words string) event.Event { return event.Text{Text: words} }

// A record is what a watcher or a listener has had.
type record struct {
	mu    sync.Mutex
	words []string
	ended error
}

func (r *record) add(e event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := e.(type) {
	case event.Text:
		r.words = append(r.words, e.Text)
	case event.TextDelta:
		r.words = append(r.words, fmt.Sprintf("%s%d:%s", e.Path, e.Offset, e.Text))
	default:
		r.words = append(r.words, e.Name())
	}
}

func (r *record) expect(t *testing.T, want string, ended error) {
	t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(r.words, " "); got != want || !errors.Is(r.ended, ended) {
		t.Fatalf("got %q and %v, want %q and %v", got, r.ended, want, ended)
	}
}

// watch follows session "s" from its start, and takes a while over each event.
func (n *node) watch(ctx context.Context, delay time.Duration) *record {
	r := new(record)
	w := &live.Watcher{Hubs: n.Hubs, Awaits: true, Yield: func(e event.Event) bool {
		r.add(e)
		time.Sleep(delay)
		return true
	}}
	if _, err := w.Begin(ctx, live.Target{ID: "s"}, 0, 0); err != nil {
		n.t.Fatal(err)
	}
	go func() {
		defer w.Close()
		err := w.Run(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ended = err
	}()
	return r
}

func TestEveryoneGetsEachEventOnceAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, new(store.Memory))
		ctx, cancel := context.WithCancel(t.Context())
		prompt, slow, heard := n.watch(ctx, 0), n.watch(ctx, time.Second), new(record)
		defer n.Listen(live.Target{}, heard.add)()
		began := time.Now()
		var writers sync.WaitGroup
		for writer := range 4 {
			writers.Go(func() {
				for i := range 200 {
					n.write(text(fmt.Sprint(writer, "-", i)))
				}
			})
		}
		writers.Wait()
		if time.Since(began) > 0 {
			t.Error("the writers waited for a watcher")
		}
		time.Sleep(time.Hour)
		stored := new(record)
		log, _ := n.Store.Read(ctx, "s", 0, 0)
		for _, e := range log {
			stored.add(e)
		}
		want := strings.Join(stored.words, " ")
		for _, r := range []*record{prompt, slow, heard} {
			r.expect(t, want, nil)
		}
		cancel()
		synctest.Wait()
		if n.busy || len(log) != 800 {
			t.Errorf("busy is %v with no users, after %d events", n.busy, len(log))
		}
	})
}

var inRun = event.Header{SessionID: "s", RunID: "r"}

func TestDeltasAddUpToTheMessageHoweverSlowOrLateTheWatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, new(store.Memory))
		prompt, slow := n.watch(t.Context(), 0), n.watch(t.Context(), time.Second)
		hub := n.Enter(t.Context(), "s")
		defer hub.Leave()
		for _, piece := range []string{"a", "b", "c"} {
			hub.Write(inRun, event.Delta{MessageID: "m", Text: piece}, false)
			synctest.Wait()
		}
		_ = n.Publish(t.Context(), live.Target{ID: "s"}, event.TextDelta{Delta: event.Delta{MessageID: "m", Text: "forged"}})
		if !hub.LeadsTo("m", "abcd", "") || hub.LeadsTo("m", "abd", "") {
			t.Error("LeadsTo does not go by the pieces")
		}
		late := n.watch(t.Context(), 0)
		synctest.Wait()
		n.write(event.Message{MessageID: "m", Text: "abcd"})
		time.Sleep(time.Minute)
		prompt.expect(t, "0:a 1:b 2:c 3:d llm.message", nil)
		slow.expect(t, "0:a 1:bcd llm.message", nil)
		late.expect(t, "0:abc 3:d llm.message", nil)
	})
}

func TestNothingOfASuccessorReachesAWatcher(t *testing.T) {
	for name, learn := range map[string]func(*node){
		"a poll":        func(n *node) { n.Poll(n.t.Context(), "") },
		"a notice":      func(n *node) { n.Notice(n.t.Context(), store.Notice{Session: "s", Seq: 2}) },
		"a local write": func(n *node) { n.write(text("new")) },
		"a watcher":     func(n *node) { n.watch(n.t.Context(), 0) },
		"a delta": func(n *node) {
			_ = n.Publish(n.t.Context(), live.Target{ID: "s"}, event.TextDelta{Delta: event.Delta{MessageID: "m", Text: "new"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db := new(store.Memory)
				here, there := newNode(t, db), newNode(t, db)
				here.write(text("old"))
				watched := here.watch(t.Context(), 0)
				watched.expect(t, "old", nil)
				_ = db.Delete(t.Context(), "s")
				there.write(text("new"), text("new"))
				learn(here)
				watched.expect(t, "old", store.ErrNotFound)
			})
		})
	}
}

func TestAListenerToAllHearsASuccessorWholeAndOneToItsIDNotAtAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, new(store.Memory))
		all, one := new(record), new(record)
		defer n.Listen(live.Target{}, all.add)()
		defer n.Listen(live.Target{ID: "s"}, one.add)()
		defer n.Enter(t.Context(), "s").Leave() // the old session's run is still there
		n.write(text("old"))
		synctest.Wait()
		_ = n.Store.Delete(t.Context(), "s")
		n.write(text("new"))
		all.expect(t, "old new", nil)
		one.expect(t, "old", nil)
	})
}

func TestADeltaFromAnotherNodeReachesOnlyItsOwnSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := new(store.Memory)
		here, there := newNode(t, db), newNode(t, db)
		begin := func(words string) *record {
			hub := there.Hold("s")
			defer hub.Release()
			there.write(text(words))
			current := there.Hold("s")
			defer current.Release()
			current.Write(inRun, event.Delta{MessageID: words, Text: words}, false)
			return here.watch(t.Context(), 0)
		}
		deliver := func(i int) { here.Notice(t.Context(), store.Notice{Session: "s", Delta: there.announced[i]}) }
		first := begin("old")
		deliver(0)
		first.expect(t, "old 0:old", nil)
		_ = db.Delete(t.Context(), "s")
		second := begin("new")
		deliver(0)
		deliver(1)
		second.expect(t, "new 0:new", nil)
	})
}

func TestARunHearsOfAStopAndOfItsSessionsDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := new(store.Memory)
		here, there := newNode(t, db), newNode(t, db)
		there.write(event.StopRequested{})
		hub := here.Enter(t.Context(), "s")
		defer hub.Leave()
		var causes []error
		hub.SetRun(1, func(cause error) { causes = append(causes, cause) })
		here.Poll(t.Context(), "") // the old stop was for an earlier run
		there.write(slices.Insert(slices.Repeat([]event.Event{text("more")}, 600), 0, event.Event(event.StopRequested{}))...)
		here.Poll(t.Context(), "")
		_ = db.Delete(t.Context(), "s")
		here.Poll(t.Context(), "")
		if !slices.Equal(causes, []error{live.ErrStopped, store.ErrLeaseLost}) {
			t.Errorf("the run was interrupted with %v", causes)
		}
	})
}

func TestThoseWhoAwaitARunLearnThatItIsDueOrBroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, new(store.Memory))
		_, _ = n.Store.Append(t.Context(), store.Commit{Session: "s", Wake: true})
		hub := n.Hold("s")
		defer hub.Release()
		full := errors.New("the disk is full")
		if _, due := n.Poll(t.Context(), ""); len(due) > 0 || hub.Broken(full) {
			t.Error("nobody awaits the run yet")
		}
		watched := n.watch(t.Context(), 0)
		if _, due := n.Poll(t.Context(), ""); len(due) != 1 || !hub.Broken(full) {
			t.Error("the watcher was overlooked")
		}
		watched.expect(t, "", full)
	})
}
