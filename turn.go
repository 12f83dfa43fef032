package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// Handler decides what a session does. [Agent] is one, and so is a flow.
type Handler interface {
	// Handle reads the turn's events, does all that it can, and says how the
	// session rests. It keeps nothing between calls: it is called again when more
	// has arrived, and after a crash. If ctx ends with the cause [ErrStopped], it
	// should settle what is open before it returns. An error fails the run, and is
	// logged under its code if it has a method Code() string.
	Handle(ctx context.Context, t *Turn) (Rest, error)
}

// Heeder is a [Handler] that has no use for some inputs. They are stored, but
// start no run.
type Heeder interface {
	Heeds(input event.Event) bool
}

// HandlerAs finds the first T in a chain of handlers, as [errors.As] does for
// errors. A handler that wraps another continues the chain with a method
// Unwrap() Handler, and so keeps its [Roster], [Annotator] and [Heeder].
func HandlerAs[T any](h Handler) (T, bool) {
	for {
		found, ok := h.(T)
		wrapper, wraps := h.(interface{ Unwrap() Handler })
		if ok || !wraps {
			return found, ok
		}
		h = wrapper.Unwrap()
	}
}

// Rest says how a session rests. The zero value means that the work is done.
type Rest struct {
	// For is what the unfinished work waits for.
	For event.Wait
	// WakeAt, by this process's clock, starts the session again without any input.
	// See [Runtime.Work].
	WakeAt time.Time
	// Topics are the patterns of the broadcasts that wake the session.
	Topics []string
	// Output is a typed answer.
	Output jsontext.Value
	// Through, with an error, is the seq of the last input that the handler took.
	// Any later ones get a run of their own. Zero means that it took them all.
	Through int64
}

// Turn is a handler's hold on a session during one run. It is safe for
// concurrent use.
type Turn struct {
	rt     *Runtime
	hub    *live.Hub
	runner *runner
	info   store.Info
	skew   time.Duration // see lease
	runID  string
	began  time.Time
	cancel context.CancelCauseFunc

	// couldWrite says that an agent with tools that write has worked in the run.
	couldWrite atomic.Bool

	artifacts artifactVersions

	// mu guards the rest, and info.Base. It is held through a commit, so commits
	// reach the store in the order in which their events were emitted.
	mu   lock
	kept any   // see Keep
	seq  int64 // the last stored event that log holds
	// expected is seq as it was when the present commit was made.
	expected int64
	// log is in the order of observation. It differs from the store's order only
	// in that an event from outside may follow own events that it preceded there.
	log     []event.Event
	seen    int   // how much of log the handler has been given
	pending []int // the places in log of the events to commit
	// blobs and base go with the next commit.
	blobs map[string][]byte
	base  int64
	// caller is the session's owner, and lapsed says that their claims have.
	caller Caller
	lapsed bool
	// book makes the records that go with each commit.
	book ledger.Book
	err  error // once set, nothing more can be written
}

// A lock is a mutex that may be held while the store is slow. Unlike with a
// sync.Mutex, the clock of testing/synctest goes on while others wait for it.
type lock chan struct{}

func (l lock) Lock()   { l <- struct{}{} }
func (l lock) Unlock() { <-l }

// Info describes the session as the run found it.
func (t *Turn) Info() store.Info { return t.info }

// Session returns the session that is being run. Once that is deleted the handle
// fails, even if the id is used again.
func (t *Turn) Session() *Session {
	return &Session{rt: t.rt, id: t.info.ID, only: live.IdentityOf(t.info)}
}

// Began returns when the run began.
func (t *Turn) Began() time.Time { return t.began }

// Aborted is closed once [Runtime.Close] no longer waits for actions in flight.
func (t *Turn) Aborted() <-chan struct{} { return t.rt.life.Done() }

// Events returns the session's events since its base, leaving out the first
// skip of them. The list only grows: emitted events join it at once, with no seq
// until they are committed, and events from outside join it at each commit.
func (t *Turn) Events(skip int) (events []event.Event) {
	t.Each(skip, func(e event.Event) { events = append(events, e) })
	return events
}

// Each is [Turn.Events] without the copy. Take must not use the turn.
func (t *Turn) Each(skip int, take func(event.Event)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen = len(t.log)
	for _, e := range t.log[skip:] {
		take(e)
	}
}

// Log yields the events after a seq, also those before the turn's base
// and those that are not yet committed.
func (t *Turn) Log(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		t.mu.Lock()
		from := len(t.log)
		for ; from > 0; from-- { // all before a run's own event have lower seqs
			if head := t.log[from-1].Head(); head.RunID != "" && head.Seq != 0 && head.Seq <= after {
				break
			}
		}
		base, recent := t.info.Base, slices.Clone(t.log[from:])
		t.mu.Unlock()
		if after < base {
			for e, err := range t.Session().Log(ctx, after) {
				if err == nil && e.Head().Seq > base {
					break
				}
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
		for _, e := range recent {
			if seq := e.Head().Seq; (seq == 0 || seq > after) && !yield(e, nil) {
				return
			}
		}
	}
}

// Recall makes the turn hold the events after a seq that lies before its base,
// until forget is called. Meanwhile they come first in [Turn.Events].
func (t *Turn) Recall(ctx context.Context, after int64) (forget func(), err error) {
	base := t.info.Base
	var older []event.Event
	for e, err := range t.Log(ctx, after) {
		if err != nil {
			return nil, err
		}
		if seq := e.Head().Seq; seq == 0 || seq > base {
			break
		}
		older = append(older, e)
	}
	// Pending and seen are places in the log, so they move with it.
	shift := func(base int64, by int, edit func([]event.Event) []event.Event) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for i := range t.pending {
			t.pending[i] += by
		}
		t.log, t.seen, t.info.Base = edit(t.log), max(0, t.seen+by), base
	}
	shift(min(after, base), len(older), func(log []event.Event) []event.Event { return slices.Concat(older, log) })
	return func() { shift(base, -len(older), func(log []event.Event) []event.Event { return log[len(older):] }) }, nil
}

// Emit adds events to the next commit. A delta is shown at once instead.
func (t *Turn) Emit(events ...event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emit(events...)
}

// emit is Emit for a caller who holds mu.
func (t *Turn) emit(events ...event.Event) {
	header := t.header()
	for _, e := range events {
		if event.IsLive(e) {
			t.Stream(live.DeltaOf(e))
			continue
		}
		header.Path = e.Head().Path
		t.pending = append(t.pending, len(t.log))
		t.log = append(t.log, event.Stamp(withBlobs(e, &t.blobs), header))
		t.book.Apply(t.log[len(t.log)-1])
	}
}

func (t *Turn) header() event.Header {
	return event.Header{SessionID: t.info.ID, RunID: t.runID, Time: time.Now().UTC()}
}

// KeepBlob stores data with the next commit, and returns the id under which
// [Session.ReadFile] finds it.
func (t *Turn) KeepBlob(data []byte) (id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return keepBlob(&t.blobs, data)
}

// Keep remembers what the handler has made of the events so far, so that the
// session's next run need not read them again. It is only a shortcut: a runtime
// remembers a few sessions, and another process none. Nil forgets.
func (t *Turn) Keep(value any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = value
}

// Kept returns what [Turn.Keep] was last given, or nil. If there is a value,
// the turn's events begin with all those that the turn held then, in that order.
func (t *Turn) Kept() any {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.kept
}

// Stream shows the next piece of a message's text or reasoning. It is
// [Turn.Emit] of a delta, without the allocation.
func (t *Turn) Stream(piece event.Delta, thought bool) { t.hub.Write(t.header(), piece, thought) }

// LeadsTo reports whether the pieces shown of a message begin its final text and
// reasoning. If they do not, emit [event.Withdrawn] and use another message id.
func (t *Turn) LeadsTo(messageID, text, thought string) bool {
	return t.hub.LeadsTo(messageID, text, thought)
}

// Rebase says, with the next commit, that later runs need no event up to seq.
func (t *Turn) Rebase(seq int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.base = seq
}

// Commit makes the emitted events durable. After an error the run no longer
// owns the session, and must do nothing more.
func (t *Turn) Commit() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.pending) > 0 {
		err := t.append(nil)
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return t.err
}

// mayPostpone reports whether the emitted events can wait for the next commit. They
// cannot if the run needs one now: to take in what others stored, or to read its own blobs.
func (t *Turn) mayPostpone() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id := range t.blobs {
		if !strings.HasPrefix(id, bodyPrefix) { // the run remembers its last request
			return false
		}
	}
	if t.err != nil {
		return false
	}
	info, err := live.Describe(t.rt.life, t.rt.store, t.info.ID)
	return err == nil && info.Seq == t.seq && info.Epoch == t.info.Epoch
}

// storeAttempts spans about six seconds, enough for a database to restart.
const storeAttempts = 8

// append tries one commit. On a conflict it reads what others stored, and
// leaves it to the caller whether the same commit is still right.
func (t *Turn) append(release *store.Release) error {
	if t.err != nil {
		return t.err
	}
	t.expected = t.seq
	// The epoch proves the lease, and the seq that the run has seen all input.
	c := store.Commit{Session: t.info.ID, Epoch: t.info.Epoch, IfSeq: &t.expected, Blobs: t.blobs, Base: t.base, Release: release}
	c.Records = t.book.Records(t.info.ID, rootOf(t.info), Caller{ID: t.info.Owner, Name: t.caller.Name})
	c.Events = make([]event.Event, len(t.pending))
	for i, at := range t.pending {
		c.Events[i] = t.log[at]
	}
	var err error
	for attempt := range storeAttempts {
		var receipt store.Receipt
		receipt, err = t.rt.append(t.rt.life, c)
		if err == nil {
			t.book.Stored()
			t.absorb(receipt.Events)
			return nil
		}
		if errors.Is(err, store.ErrConflict) {
			err = t.readTail()
			if err == nil {
				return store.ErrConflict
			}
		}
		final := errors.Is(err, store.ErrLeaseLost) || errors.Is(err, ErrInvalid)
		if final || attempt == storeAttempts-1 || !pause.For(t.rt.life, 50*time.Millisecond<<attempt) {
			break
		}
	}
	t.err = fmt.Errorf("store the events of session %q: %w", t.info.ID, err)
	t.cancel(t.err)
	return t.err
}

// Abandon ends the run as a crash would, so that it is taken up again: nothing
// more is stored. It is for a failure that will pass, and returns the error for
// the handler to return. The third in a row, or an [ErrInvalid], fails the run.
func (t *Turn) Abandon(why error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = cmp.Or(t.err, why)
	return t.err
}

// A keptLog is a session's events from its base up to a seq, with what its handler
// made of them. It is only ever a shortcut: the same follows from the store.
type keptLog struct {
	base, seq int64
	log       []event.Event
	value     any
	book      ledger.Book
}

// keepLog remembers a turn whose events are all stored. The caller holds t.mu.
func (t *Turn) keepLog() {
	if t.kept != nil {
		t.rt.kept.put(keyFor(t.info), keptLog{t.info.Base, t.seq, t.log, t.kept, t.book})
		t.log = nil
	}
}

// readLog fills a new turn, from what was kept as far as that still holds.
func (t *Turn) readLog() error {
	kept := t.rt.kept.take(keyFor(t.info))
	if kept.value != nil && kept.base == t.info.Base && kept.seq <= t.info.Seq {
		t.log, t.seq, t.kept, t.book = kept.log, kept.seq, kept.value, kept.book
	}
	t.log = slices.Grow(t.log, int(max(0, t.info.Seq-t.seq))+8)
	t.absorb(t.hub.Recent(t.seq)) // often just the input that began the run
	if t.seq >= t.info.Seq {
		return nil
	}
	return t.readTail()
}

// readTail reads on to the end of the log.
func (t *Turn) readTail() error {
	for {
		events, end, err := live.Read(t.rt.life, t.rt.store, t.info.ID, live.IdentityOf(t.info), t.seq)
		if errors.Is(err, store.ErrNotFound) {
			return store.ErrLeaseLost
		}
		t.absorb(events)
		if len(events) == 0 || t.seq >= end {
			return err
		}
	}
}

// absorb takes in stored events. Reading finds the run's own among them when a
// commit went through but its receipt was lost.
func (t *Turn) absorb(events []event.Event) {
	own := 0
	for _, e := range events {
		head := e.Head()
		t.seq = head.Seq
		if head.RunID != t.runID || own == len(t.pending) {
			t.log = append(t.log, e)
			t.book.Apply(e)
			if head.RunID != "" { // an earlier run's, which stored the records with it
				t.book.Stored()
			}
			continue
		}
		t.log[t.pending[own]] = e
		own++
		if own == len(t.pending) {
			t.blobs, t.base = nil, 0
		}
	}
	t.pending = slices.Delete(t.pending, 0, own)
	t.hub.Stored(events)
}
