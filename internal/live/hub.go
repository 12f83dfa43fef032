package live

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// ErrStopped is the cause with which a run is interrupted by a stored stop.
var ErrStopped = errors.New("the run was stopped")

// recentEvents is how many a hub keeps, so that prompt watchers need not read the store.
const recentEvents = 64

// A Hub is where one session's writers meet its watchers. It exists only while
// somebody holds it. It takes the identity of the first session that it learns
// of, and ends with that session: a successor gets a new hub.
type Hub struct {
	hubs *Hubs
	id   string
	refs int // guarded by Hubs.mu

	// attach guards writers and tails, and is held while a tail finds its place.
	attach  sync.Mutex
	writers int
	tails   map[*subscription]bool

	// mu guards the rest. It is never held while the store is used.
	mu       sync.Mutex
	identity Identity // zero until the session is known to exist
	deleted  bool
	head     int64         // the last seq known to be stored
	recent   []event.Event // consecutive, and not changed once they are here
	streams  []*stream
	cursors  []*cursor
	turns    chan struct{} // see TakeTurn

	// interrupt ends the run in this process, if there is one. It obeys the stops
	// after runAfter, and the log has been searched for them up to checked.
	interrupt         func(cause error)
	runAfter, checked int64
	// failure is the error behind the latest failed run, which the log has only as text.
	failure    error
	failureRun string
}

// ID returns the id of the hub's session.
func (h *Hub) ID() string { return h.id }

// Serves reports whether the hub is that of a session, which it becomes if it
// had none.
func (h *Hub) Serves(session Identity) bool { return h.reached(session, 0) }

// reached is Serves with news of how long the log is. It wakes nobody for old
// news, since every watcher that joins brings some.
func (h *Hub) reached(session Identity, seq int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.identity.Exists() {
		h.identity = session
	}
	if h.deleted || h.identity != session {
		return false
	}
	if seq > h.head {
		h.head = seq
		h.wakeWatchers()
	}
	return true
}

// known returns the identity so far. Once it exists it never changes.
func (h *Hub) known() Identity {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.identity
}

// describe asks the store about the hub's id, and whether the hub is current.
func (h *Hub) describe(ctx context.Context) (info store.Info, current bool, err error) {
	before := h.known()
	info, err = Describe(ctx, h.hubs.Store, h.id)
	return info, err == nil && h.compare(before, info), err
}

// compare reports whether the hub is that of the session which the store
// described. Only an identity that the hub had before the store was asked proves
// a deletion: one learnt since may be newer than the answer.
func (h *Hub) compare(before Identity, info store.Info) bool {
	now := IdentityOf(info)
	if before.Exists() && before != now {
		h.end()
		return false
	}
	return !now.Exists() || h.Serves(now)
}

// end stops all that this process has going on for a deleted session.
func (h *Hub) end() {
	hs := h.hubs
	hs.mu.Lock()
	if hs.byID[h.id] == h {
		delete(hs.byID, h.id)
	}
	hs.mu.Unlock()
	h.change(func() {
		h.deleted = true
		if h.interrupt != nil {
			h.interrupt(store.ErrLeaseLost)
		}
	})
}

// change applies f under the lock and wakes the watchers. It never waits for them.
func (h *Hub) change(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
	h.wakeWatchers()
}

// wakeWatchers leaves one signal with each. The caller holds mu.
func (h *Hub) wakeWatchers() {
	for _, c := range h.cursors {
		select {
		case c.watcher.wake <- struct{}{}:
		default:
		}
	}
}

// Stored tells the hub of consecutive events of its session that are now in the store.
func (h *Hub) Stored(events []event.Event) {
	if len(events) == 0 {
		return
	}
	h.change(func() {
		first, last := events[0].Head().Seq, events[len(events)-1].Head().Seq
		// Writers may report out of order or twice. Recent stays consecutive, and a
		// watcher reads from the store whatever it lacks.
		if n := len(h.recent); n > 0 && h.recent[n-1].Head().Seq+1 == first {
			h.recent = append(h.recent[max(0, n-recentEvents):], events...)
		} else if last >= h.head {
			h.recent = slices.Clip(events)
		}
		h.head = max(h.head, last)
		// A gap may hide a stop, so checked never jumps one.
		if first <= h.checked+1 {
			h.checked = max(h.checked, last)
		}
		for _, e := range events {
			if stop, ok := e.(event.StopRequested); ok && h.interrupt != nil && stop.Seq > h.runAfter {
				h.interrupt(ErrStopped)
			}
			h.closeStreams(e)
		}
	})
}

// Recent returns the stored events after a seq, if the hub has them at hand.
// They are read-only, and the log may go on after them.
func (h *Hub) Recent(after int64) []event.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.recentAfter(after)
}

func (h *Hub) recentAfter(seq int64) []event.Event {
	if len(h.recent) > 0 {
		if i := seq + 1 - h.recent[0].Head().Seq; i >= 0 && i < int64(len(h.recent)) {
			return h.recent[i:]
		}
	}
	return nil
}

// SetRun has the hub interrupt a run when a stop is stored after a seq, or the
// session is deleted. Nil says that the run is over.
func (h *Hub) SetRun(after int64, interrupt func(cause error)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.interrupt, h.runAfter, h.checked = interrupt, after, after
	if h.deleted && interrupt != nil {
		interrupt(store.ErrLeaseLost)
	}
}

// Ended reports whether the hub's session is known to be deleted.
func (h *Hub) Ended() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.deleted
}

// Failed keeps a run's error for [Watcher.Cause].
func (h *Hub) Failed(runID string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failure, h.failureRun = err, runID
}

// Broken ends the watchers that await a run with an error that the log cannot
// hold. It reports whether there were any.
func (h *Hub) Broken(err error) (told bool) {
	h.change(func() {
		for _, c := range h.cursors {
			if c.watcher.Awaits {
				c.broken, told = err, true
			}
		}
	})
	return told
}

// awaited reports whether a watcher waits for the session's run to end.
func (h *Hub) awaited() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.cursors, func(c *cursor) bool { return c.watcher.Awaits })
}

// TakeTurn lets those who hold the hub go one at a time, however slow the store.
func (h *Hub) TakeTurn() (done func()) {
	h.mu.Lock()
	if h.turns == nil {
		h.turns = make(chan struct{}, 1)
	}
	turns := h.turns
	h.mu.Unlock()
	turns <- struct{}{}
	return func() { <-turns }
}
