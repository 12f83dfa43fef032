package storetest

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// A subscribed suite has one subscription, named "n".
type subscribed struct {
	suite
	store.Outbox
}

func subscribe(s suite, to store.Subscription) subscribed {
	to.Name = "n"
	o := subscribed{s, need[store.Outbox](s)}
	s.ok(o.Subscribe(s.Context(), to))
	return o
}

var everything = store.Subscription{Events: []string{"*"}}

func (s subscribed) due() []store.Entry {
	s.Helper()
	due, err := s.DueEntries(s.Context(), "n", "me", 100)
	s.ok(err)
	return due
}

func (s subscribed) backlog() []store.Entry {
	s.Helper()
	entries, err := s.Backlog(s.Context(), "n", 100)
	s.ok(err)
	return entries
}

func (s subscribed) state() store.Subscriber {
	s.Helper()
	all, err := s.Subscribers(s.Context())
	s.ok(err)
	s.equal("subscribers", len(all), 1)
	return all[0]
}

func (s subscribed) settle(o store.Outcome) error { return s.Settle(s.Context(), "n", o) }

func places(entries []store.Entry) (names []string) {
	for _, e := range entries {
		names = append(names, fmt.Sprint(e.Session, e.Seq))
	}
	return names
}

func outbox(base suite) {
	s := subscribe(base, store.Subscription{Events: []string{"message.*", "signal.x"}, Queue: "shop"})
	shop := store.Meta{Queue: "shop"}
	s.append(store.Commit{Session: "a", Meta: shop, Key: "k", Events: append(texts("1", "2"), signal("y"), signal("x"))})
	s.append(store.Commit{Session: "a", Key: "k", Events: texts("a duplicate")})
	s.fails(store.Commit{Session: "a", IfSeq: new(int64(0)), Events: texts("refused")}, store.ErrConflict)
	s.append(store.Commit{Session: "b", Meta: shop, Events: texts("1")})
	s.append(store.Commit{Session: "c", Events: texts("another queue")})
	s.equal("backlog", places(s.backlog()), "[a1 a2 a4 b1]")
	s.equal("due", places(s.due()), "[a1 b1]")

	first := s.due()[0]
	s.ok(s.settle(store.Outcome{Entry: first}))
	s.is(s.settle(store.Outcome{Entry: first}), store.ErrNotFound)
	s.equal("a session's next entry waits its turn", places(s.due()), "[b1 a2]")
	s.ok(s.settle(store.Outcome{Entry: s.backlog()[1], Drop: "too many"}))
	state := s.state()
	s.equal("pending, delivered and dropped", []int64{state.Pending, state.Delivered, state.Dropped}, "[1 1 2]")
	s.equal("the drop", state.Drops, []store.Drop{{Time: state.Drops[0].Time, Count: 2, Reason: "too many", Session: "a", Through: 4}})

	leased := s.append(store.Commit{Session: "a", Wake: true, Claim: long}).Claimed
	s.append(store.Commit{Session: "a", Epoch: leased.Epoch, Release: &store.Release{Topics: []string{"*"}}})
	s.broadcast("k", "x")
	s.equal("a broadcast counts once", places(s.backlog()), "[b1 1]")

	s.is(s.Subscribe(s.Context(), store.Subscription{Name: "n", Events: []string{"*"}}), store.ErrExists)
	s.ok(s.Unsubscribe(s.Context(), "n"))
	s.is(s.Unsubscribe(s.Context(), "n"), store.ErrNotFound)
	_, err := s.DueEntries(s.Context(), "n", "me", 1)
	s.is(err, store.ErrNotFound)
	s.equal("backlog of a new subscription", subscribe(base, everything).backlog(), "[]")
}

func outboxRetries(base suite) {
	s := subscribe(base, everything)
	s.append(store.Commit{Session: "a", Events: texts("1")})
	s.append(store.Commit{Session: "b", Events: texts("1")})
	s.ok(s.settle(store.Outcome{Entry: s.due()[0], Error: "refused", RetryIn: long}))
	s.append(store.Commit{Session: "a", Events: texts("2")})
	s.equal("due", places(s.due()), "[b1]")
	s.equal("attempts", s.backlog()[0].Attempts, 1)
	s.equal("error", s.state().Error, "refused")
	for _, o := range []store.Outcome{{Pause: long}, {Disable: true}} {
		o.Entry, o.Error = s.due()[0], "busy"
		s.ok(s.settle(o))
		s.equal("due while held back", s.due(), "[]")
		s.ok(s.ResumeSubscriber(s.Context(), "n"))
		s.equal("due after resuming", len(s.due()), 2)
	}
}

func outboxLease(base suite) {
	s := subscribe(base, everything)
	s.append(store.Commit{Session: "a", Events: texts("1")})
	entry := s.due()[0]
	s.ok(s.Hold(s.Context(), "n", "other", long))
	s.is(s.Hold(s.Context(), "n", "me", long), store.ErrLeaseLost)
	s.equal("due under another's lease", s.due(), "[]")
	s.ok(s.Hold(s.Context(), "n", "other", time.Microsecond))
	time.Sleep(time.Millisecond)
	s.ok(s.Hold(s.Context(), "n", "me", long))
	s.is(s.settle(store.Outcome{Entry: entry, Holder: "other"}), store.ErrLeaseLost)
	s.ok(s.settle(store.Outcome{Entry: entry, Holder: "me"}))
	s.ok(s.Hold(s.Context(), "n", "me", 0))
	s.ok(s.Hold(s.Context(), "n", "other", long))
}

func outboxErasure(base suite) {
	s := subscribe(base, everything)
	s.append(store.Commit{Session: "a", Events: texts("1", "2")})
	s.append(store.Commit{Session: "child", Meta: store.Meta{Parent: "a"}, Events: texts("1")})
	s.append(store.Commit{Session: "b", Events: texts("1")})
	old := s.due()[0]
	s.ok(s.settle(store.Outcome{Entry: old, Drop: "refused"}))
	s.ok(s.store.Delete(s.Context(), "a"))
	s.append(store.Commit{Session: "a", Events: texts("a successor")})
	s.is(s.settle(store.Outcome{Entry: old}), store.ErrNotFound)
	s.equal("backlog", places(s.backlog()), "[b1 a1]")
	_, err := need[store.Pruner](base).Expire(s.Context(), time.Now().Add(long), "b")
	s.ok(err)
	state := s.state()
	s.equal("pending and dropped", []int64{state.Pending, state.Dropped}, "[1 4]")
	s.append(store.Commit{Session: "hers", Meta: store.Meta{Owner: "ada"}, Events: texts("1")})
	_, err = need[store.Eraser](base).Erase(s.Context(), "ada")
	s.ok(err)
	s.equal("backlog without its owner", places(s.backlog()), "[a1]")
	state = s.state()
	for _, drop := range state.Drops {
		s.equal("the id of an erased session", drop.Session, "")
	}
}

func outboxPast(base suite) {
	need[store.Archiver](base)
	base.append(store.Commit{Session: "a", Events: texts("1")})
	source := suite{base.T, base.open(base.T), base.open}
	source.append(store.Commit{Session: "b", Events: texts("1", "2")})
	var file bytes.Buffer
	base.ok(store.Export(base.Context(), source.store, &file))

	s := subscribe(base, everything)
	_, err := store.Import(s.Context(), s.store, &file)
	s.ok(err)
	s.append(store.Commit{Session: "a", Events: texts("2")})
	s.append(store.Commit{Session: "b", Events: texts("3")})
	s.equal("backlog", places(s.backlog()), "[a2 b3]")
}

// outboxCrossfire settles each session's last entry while commits add the next.
func outboxCrossfire(base suite) {
	const sessions, each = 4, 25
	s := subscribe(base, everything)
	var writers sync.WaitGroup
	defer writers.Wait()
	for i := range sessions {
		writers.Go(func() {
			for range each {
				if _, err := s.store.Append(s.Context(), store.Commit{Session: fmt.Sprint("s", i), Events: []event.Event{signal("x")}}); err != nil {
					s.Error(err)
				}
				time.Sleep(time.Duration(i) * time.Millisecond)
			}
		})
	}
	last := map[string]int64{}
	for got, began := 0, time.Now(); got < sessions*each; {
		if time.Since(began) > time.Minute {
			s.Fatalf("only %v became due", last)
		}
		for _, e := range s.due() {
			s.equal("the next entry", e.Seq, last[e.Session]+1)
			s.ok(s.settle(store.Outcome{Entry: e}))
			last[e.Session], got = e.Seq, got+1
		}
	}
}
