package errand

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

const (
	recentEvents = 64 // kept beside the store, so that prompt watchers need not read it
	openStreams  = 16 // messages being written at once in one session
)

// A hub is where a session's writers meet its watchers. It exists only while it
// has either.
type hub struct {
	id   string
	refs int // guarded by Runtime.mu

	answering lock

	// attach guards writers and tails, and is held while a tail finds its place.
	attach  sync.Mutex
	writers int
	tails   map[*subscription]bool

	mu   sync.Mutex
	head int64
	// checked is how far the log has been searched for a stop, with no gap.
	checked int64
	recent  []event.Event // consecutive
	streams []*stream
	follows []*follow
	deleted bool
	// failure is the error behind the latest failed run, which the log has only as text.
	failure    error
	failureRun string

	turn    *Turn
	driving bool
	again   bool
	claimed *store.Info // a lease that has been taken for the next run
}

// A stream is the text so far of a message that is being written.
type stream struct {
	header    event.Header
	id        string
	thought   bool
	describes []string
	after     int64 // watchers see it once they have read this seq
	text      strings.Builder
	final     bool // a published stream ends by itself
	closed    bool // a model's stream ends with a stored event
}

// hold returns a session's hub, which stays until it is dropped.
func (rt *Runtime) hold(id string) *hub {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	h := rt.hubs[id]
	if h == nil {
		h = &hub{id: id, answering: make(lock, 1)}
		rt.hubs[id] = h
	}
	h.refs++
	rt.needUpkeep(+1)
	return h
}

func (rt *Runtime) drop(h *hub) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if h.refs--; h.refs == 0 && rt.hubs[h.id] == h {
		delete(rt.hubs, h.id)
	}
	rt.needUpkeep(-1)
}

func (rt *Runtime) findHub(id string) *hub {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return rt.hubs[id]
}

func (rt *Runtime) allHubs() []*hub {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	return slices.AppendSeq(make([]*hub, 0, len(rt.hubs)), maps.Values(rt.hubs))
}

// enter is hold for a writer. It first attaches the listeners, so that they miss
// nothing that the writer stores.
func (rt *Runtime) enter(ctx context.Context, id string) *hub {
	h := rt.hold(id)
	h.attach.Lock()
	defer h.attach.Unlock()
	h.writers++
	rt.attachListeners(ctx, h)
	return h
}

func (rt *Runtime) leave(h *hub) {
	h.attach.Lock()
	h.writers--
	tails := len(h.tails)
	h.attach.Unlock()
	if tails > 0 {
		h.change(func() {})
	}
	rt.drop(h)
}

// forget ends whatever this process has going on for a deleted session.
func (rt *Runtime) forget(h *hub) {
	rt.mu.Lock()
	if rt.hubs[h.id] == h {
		delete(rt.hubs, h.id)
	}
	rt.mu.Unlock()
	h.interrupt(store.ErrLeaseLost)
	h.change(func() { h.deleted = true })
}

// change applies f under the lock and wakes the watchers. It never waits for them.
func (h *hub) change(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
	h.wakeWatchers()
}

// reached tells the hub how long the log is. It wakes nobody for old news, since
// every watcher that joins brings some.
func (h *hub) reached(seq int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if seq > h.head {
		h.head = seq
		h.wakeWatchers()
	}
}

func (h *hub) wakeWatchers() {
	for _, f := range h.follows {
		select {
		case f.wake <- struct{}{}:
		default:
		}
	}
}

func (h *hub) interrupt(cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.turn != nil {
		h.turn.cancel(cause)
	}
}

// stored tells the hub of consecutive events that are now in the store.
func (h *hub) stored(events []event.Event) {
	if len(events) == 0 {
		return
	}
	h.change(func() {
		first, last := events[0].Head().Seq, events[len(events)-1].Head().Seq
		if n := len(h.recent); n > 0 && h.recent[n-1].Head().Seq+1 == first {
			h.recent = append(h.recent[max(0, n-recentEvents):], events...)
		} else if last >= h.head {
			h.recent = slices.Clip(events)
		}
		if h.head = max(h.head, last); first <= h.checked+1 {
			h.checked = max(h.checked, last)
		}
		for _, e := range events {
			if stop, ok := e.(event.StopRequested); ok && h.turn != nil && stop.Seq > h.turn.info.Seq {
				h.turn.cancel(ErrStopped)
			}
			h.streams = slices.DeleteFunc(h.streams, func(s *stream) bool {
				s.closed = s.endedBy(e)
				return s.closed
			})
		}
	})
}

// endedBy reports whether a stored event makes the stream's text obsolete.
func (s *stream) endedBy(e event.Event) bool {
	switch e := e.(type) {
	case event.Message:
		return e.MessageID == s.id
	case event.Withdrawn:
		return e.MessageID == s.id
	case event.RunStarted: // the run that wrote it has died
		return s.header.RunID != "" && s.header.RunID != e.RunID && e.Seq > s.after
	default:
		return false
	}
}

// atEnd is the offset of a delta that simply continues its message.
const atEnd = -1

// write adds a delta to its stream and returns it with its true offset. Deltas
// from other nodes may overlap or leave a gap; the stored message mends a gap.
func (h *hub) write(header event.Header, d event.Delta, thought bool) event.Delta {
	h.change(func() {
		i := slices.IndexFunc(h.streams, func(s *stream) bool { return s.id == d.MessageID && s.thought == thought })
		if i < 0 {
			if d.Offset > 0 {
				return
			}
			s := &stream{header: header, id: d.MessageID, thought: thought, describes: d.Describes, after: h.head}
			h.streams = append(evict(h.streams, func(old *stream) bool {
				old.closed = old.header.RunID == "" // a publisher has left it unfinished
				return old.closed
			}), s)
			for _, f := range h.follows {
				// A cursor that has been read from says where its message goes on.
				f.streams = append(evict(f.streams, func(c *streamCursor) bool { return c.sent == 0 }), &streamCursor{stream: s})
			}
			i = len(h.streams) - 1
		}
		s := h.streams[i]
		if s.header.RunID != header.RunID {
			return // nobody may write into the model's message
		}
		if d.Offset == atEnd {
			d.Offset = s.text.Len()
		}
		if known := s.text.Len() - d.Offset; known >= 0 && known <= len(d.Text) {
			s.text.WriteString(d.Text[known:])
		}
		if s.header.Time = header.Time; d.Final {
			s.final = true
			h.streams = slices.Delete(h.streams, i, i+1)
		}
	})
	return d
}

// live shows a delta to the watchers on every node.
func (rt *Runtime) live(h *hub, header event.Header, d event.Delta, thought bool) {
	if d = h.write(header, d, thought); rt.relay != nil {
		rt.relay.Announce(deltaEvent(header, d, thought))
	}
}

func deltaEvent(header event.Header, d event.Delta, thought bool) event.Event {
	header.Seq = 0
	if thought {
		return event.ThoughtDelta{Header: header, Delta: d}
	}
	return event.TextDelta{Header: header, Delta: d}
}

// deltaOf reads an event for which [event.IsLive] holds.
func deltaOf(e event.Event) (d event.Delta, thought bool) {
	if e, ok := e.(event.ThoughtDelta); ok {
		return e.Delta, true
	}
	return e.(event.TextDelta).Delta, false
}

// evict removes the first spare stream from a full list.
func evict[T any](list []T, spare func(T) bool) []T {
	if len(list) >= openStreams {
		if i := slices.IndexFunc(list, spare); i >= 0 {
			return slices.Delete(list, i, i+1)
		}
	}
	return list
}

// appendBounded appends v, dropping the oldest element of a full list.
func appendBounded[T any](list []T, v T, limit int) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, v)
}
