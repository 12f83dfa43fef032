package errand

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// This file is durable timers, on which package schedule is built.
//
// In the store a timer is a session with no events and one value. So it has a wake
// time and a lease, and is exported like any other, but it never grows and no listener
// hears it. Its parent is only a name for its kind, which keeps it out of session lists.
//
// The value and the wake time cannot share a commit. Instead the value is only written
// under the lease, so after a crash the timer rings and its wake time is set afresh.

const (
	// timerPrefix begins the ids of timers, which no [Session] can name.
	timerPrefix = "~timer:"
	// startedPrefix begins the ids of the sessions that timers start.
	startedPrefix = "scheduled~"
)

// Timer is some data with a time at which it rings, on one of the nodes that call [Runtime.Work].
type Timer struct {
	ID, Owner string
	// Data is read-only, but may be replaced. A timer with nil data does not exist.
	Data []byte
	// WakeAt is when it rings next, by this process's clock. Zero means never. It
	// is not read back, so whoever is given a timer to change also sets this.
	WakeAt time.Time

	rt *Runtime
	// runs counts the sessions that a ringing timer has started, until they rest.
	runs *sync.WaitGroup
}

// Timers are the timers of one kind in a runtime's queue.
type Timers struct {
	rt     *Runtime
	parent string
	ring   func(context.Context, *Timer) error
}

// Timers returns the timers of a kind, and has ring called for each that falls due.
// What ring leaves in the timer is stored, unless it fails or somebody else has changed
// the timer meanwhile; it is then called again. It may also be called early.
func (rt *Runtime) Timers(kind string, ring func(context.Context, *Timer) error) *Timers {
	timers := &Timers{rt, timerPrefix + kind, ring}
	rt.timers.Store(timers.parent, timers)
	return timers
}

func (ts *Timers) key(id string) store.Key {
	return store.Key{Session: ts.parent + ":" + id, Name: "timer"}
}

// describe returns a timer without its data, or false if it is another queue's.
func (ts *Timers) describe(info store.Info) (Timer, bool) {
	return Timer{ID: strings.TrimPrefix(info.ID, ts.parent+":"), Owner: info.Owner}, info.Queue == ts.rt.config.Queue
}

// Get returns a timer, or [store.ErrNotFound].
func (ts *Timers) Get(ctx context.Context, id string) (Timer, error) {
	t, _, err := ts.read(ctx, id)
	if err == nil && t.Data == nil {
		err = store.ErrNotFound
	}
	return t, err
}

// read also returns the version of the data.
func (ts *Timers) read(ctx context.Context, id string) (t Timer, version int64, err error) {
	if checkID(id) != nil {
		return t, 0, store.ErrNotFound
	}
	info, err := live.Describe(ctx, ts.rt.store, ts.key(id).Session)
	if err != nil || info.ID == "" {
		return Timer{ID: id}, 0, err
	}
	t, ours := ts.describe(info)
	if !ours {
		return Timer{}, 0, fmt.Errorf("%w in this queue: %q is another agent's", store.ErrNotFound, id)
	}
	t.Data, version, err = ts.rt.store.Value(ctx, ts.key(id))
	return t, version, err
}

// List yields the timers of an owner, or of all if it is empty, newest first.
// After, if set, is the id of the timer after which to go on.
func (ts *Timers) List(ctx context.Context, owner, after string) iter.Seq2[Timer, error] {
	return func(yield func(Timer, error) bool) {
		var last store.Info
		var err error
		if after != "" {
			last, err = live.Describe(ctx, ts.rt.store, ts.key(after).Session)
			if err == nil && last.ID == "" {
				err = store.ErrNotFound
			}
		}
		for err == nil {
			var page []store.Info
			query := store.Query{Parent: ts.parent, Owner: owner, Before: last.Updated, BeforeID: last.ID, Limit: 500}
			page, err = ts.rt.store.List(ctx, query)
			for _, last = range page {
				t, ours := ts.describe(last)
				if !ours {
					continue
				}
				t.Data, _, err = ts.rt.store.Value(ctx, ts.key(t.ID))
				if err != nil {
					break
				}
				if t.Data != nil && !yield(t, nil) {
					return
				}
			}
			if err == nil && len(page) < query.Limit {
				return
			}
		}
		yield(Timer{}, err)
	}
}

// Update creates, changes or deletes a timer. Change may be called more than once.
// If it fails or leaves the data as they are, nothing is written. Only a new
// timer takes the Owner that it sets.
func (ts *Timers) Update(ctx context.Context, id string, change func(*Timer) error) error {
	for {
		// The version is read before the lease is taken, and each ring makes a new one.
		// So a process that was frozen for longer than its lease cannot write late.
		t, version, err := ts.read(ctx, id)
		if err != nil {
			return err
		}
		before := t.Data
		if err := change(&t); err != nil || bytes.Equal(t.Data, before) {
			return err
		}
		l, err := ts.claim(ctx, t)
		switch {
		case err != nil:
			return err
		case l == nil && !pause.For(ctx, ts.rt.config.Lease/100):
			return ctx.Err()
		case l == nil:
			continue
		}
		err = ts.rt.store.SetValue(ctx, ts.key(id), t.Data, version)
		if errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound) {
			ts.rt.ringAgain(ctx, l, time.Now())
			continue
		}
		if err != nil {
			return err
		}
		err = ts.release(ctx, l, t)
		if version != 0 || !errors.Is(err, store.ErrLeaseLost) {
			return nil
		}
		// A new timer has no version to protect it, so it may have been cleared away as half made.
		if _, err := ts.rt.store.Append(ctx, ts.wake(t)); err != nil {
			return err
		}
	}
}

// wake is the commit that makes a timer due, and creates it if need be.
func (ts *Timers) wake(t Timer) store.Commit {
	meta := store.Meta{Owner: t.Owner, Parent: ts.parent, Queue: ts.rt.config.Queue}
	return store.Commit{Session: ts.key(t.ID).Session, Meta: meta, Wake: true}
}

// claim takes a timer's lease, or returns nil if somebody else has it.
func (ts *Timers) claim(ctx context.Context, t Timer) (*lease, error) {
	rt, c, asked := ts.rt, ts.wake(t), time.Now()
	c.Claim = rt.config.Lease
	receipt, err := rt.append(ctx, c)
	if err != nil || receipt.Claimed != nil {
		return rt.newLease(receipt.Claimed, asked), err
	}
	return rt.claim(c.Session) // its holder may have died
}

// release gives up the lease of a timer whose data are stored. If that fails, the
// lease runs out and the timer rings early.
func (ts *Timers) release(ctx context.Context, l *lease, t Timer) error {
	release := store.Release{Status: store.Sleeping}
	if t.Data == nil {
		release.Status = store.Idle
	} else if !t.WakeAt.IsZero() {
		release.WakeAt = t.WakeAt.Add(l.skew)
	}
	_, err := ts.rt.store.Append(ctx, store.Commit{Session: l.ID, Epoch: l.Epoch, Release: &release})
	// Unlike Delete, Expire is quick in bulk. It spares a timer that is being made again.
	if pruner, ok := ts.rt.store.(store.Pruner); ok && err == nil && t.Data == nil {
		_, err = pruner.Expire(ctx, l.WakeAt, l.ID)
	}
	return err
}

// ringAgain gives up a lease without knowing what the timer holds.
func (rt *Runtime) ringAgain(ctx context.Context, l *lease, at time.Time) {
	release := store.Release{Status: store.Sleeping, WakeAt: at.Add(l.skew)}
	_, _ = rt.store.Append(ctx, store.Commit{Session: l.ID, Epoch: l.Epoch, Release: &release}) // or else the lease runs out
}

// ringInBackground holds a slot until the sessions that the timer starts have come
// to rest, so that many timers with one time cannot start them all at once.
func (rt *Runtime) ringInBackground(l *lease) {
	rt.slots <- struct{}{}
	started := rt.spawn(func() {
		defer func() { <-rt.slots }()
		var runs sync.WaitGroup
		defer runs.Wait()
		found, known := rt.timers.Load(l.Parent)
		if !known || l.Queue != rt.config.Queue { // it is left for a node that knows what to do
			rt.ringAgain(rt.life, l, time.Now().Add(rt.config.Lease/3))
			return
		}
		err := found.(*Timers).ringWhileDue(rt.life, l, &runs)
		overtaken := errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrLeaseLost)
		if err != nil && !overtaken && !rt.closed() {
			rt.config.Logger.Error("a timer failed and will ring again", "timer", l.ID, "error", err)
		}
	})
	if !started {
		<-rt.slots
	}
}

// ringWhileDue leaves the lease to run out after an error.
func (ts *Timers) ringWhileDue(ctx context.Context, l *lease, runs *sync.WaitGroup) error {
	for {
		t, _ := ts.describe(l.Info)
		data, version, err := ts.rt.store.Value(ctx, ts.key(t.ID))
		t.Data, t.rt, t.runs = data, ts.rt, runs
		if err == nil && data != nil { // a crash may have left it half made
			err = ts.rt.guard("a timer", func() error { return ts.ring(ctx, &t) })
		}
		if err != nil {
			return err
		}
		if err := ts.rt.store.SetValue(ctx, ts.key(t.ID), t.Data, version); err != nil {
			return err
		}
		if t.Data == nil || t.WakeAt.IsZero() || t.WakeAt.After(time.Now()) {
			return ts.release(ctx, l, t)
		}
	}
}

// SessionID returns the id of the session that [Timer.Start] makes for a key.
func (t *Timer) SessionID(key string) string { return startedPrefix + t.ID + "-" + key }

// Start begins a session for the timer's owner, unless the key has begun one already.
// It is for a timer that is ringing. The first event is an input, as for [Session.Send],
// or an [event.CallRequested], as for [Session.Call]. An error that matches [ErrInvalid]
// would come again.
//
// Nobody else can create such a session or send it input. Its requests are answered,
// and it is stopped, resumed, undone and deleted, like any other.
func (t *Timer) Start(ctx context.Context, key, title string, first event.Event) error {
	if t.runs == nil {
		return invalid("only a timer that is ringing can start a session")
	}
	s := t.rt.Session(t.SessionID(key))
	s.meta.Owner, s.meta.Title, s.rested = t.Owner, clip.Title(title), t.runs.Done
	if call, ok := first.(event.CallRequested); ok {
		arguments, err := checkArguments(call.Arguments)
		if err != nil {
			return err
		}
		first = event.CallRequested{Action: event.Action{CallID: NewID("call_"), Tool: call.Tool}, Arguments: arguments, By: call.By}
	} else {
		ctx, err := s.forSender(ctx)
		if err != nil {
			return err
		}
		accepted, err := s.rt.accept(ctx, s.id, []event.Event{first})
		if err != nil {
			return cmp.Or(ctx.Err(), invalid("%w", err))
		}
		first = accepted[0]
	}
	t.runs.Add(1)
	_, err := s.commit(ctx, store.Commit{Events: []event.Event{first}, IfSeq: new(int64), Wake: true})
	if err != nil {
		t.runs.Done()
	}
	if errors.Is(err, store.ErrConflict) {
		return nil
	}
	return err
}

// checkNotScheduled keeps input from a session that a timer starts, so that all
// which happens there is the timer's doing. The session's own run is let through.
func (s *Session) checkNotScheduled() error {
	if !strings.HasPrefix(s.id, startedPrefix) || s.rested != nil || s.only.Exists() || s.meta.Parent != "" {
		return nil
	}
	return invalid("session %.100q is reserved for one run of a schedule: write in another session", s.id)
}
