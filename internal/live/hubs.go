package live

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/store"
)

// Hubs holds a hub for each session that is in use in this process, and keeps
// them in step with the store. Set every exported field but Relay before use.
type Hubs struct {
	Store store.Store
	// Relay carries deltas to the other nodes.
	Relay store.Relay
	// Life ends every watcher and listener.
	Life context.Context
	// Go starts a listener's goroutine, or reports that it is too late.
	Go func(task func()) bool
	// Busy is told when the first user comes and the last one goes. Between the
	// two, somebody must call Poll. It is called under mu, and must not block.
	Busy   func(bool)
	Logger *slog.Logger

	// mu guards the rest, and each hub's refs.
	mu            sync.Mutex
	byID          map[string]*Hub
	users         int
	subscriptions []*subscription // replaced, never changed in place
}

// Use counts a user that has no session, until done is called.
func (hs *Hubs) Use() (done func()) {
	count := func(change int) {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		hs.countUser(change)
	}
	count(+1)
	return func() { count(-1) }
}

// countUser tells Busy of the first and the last. The caller holds mu.
func (hs *Hubs) countUser(change int) {
	wasBusy := hs.users > 0
	hs.users += change
	if busy := hs.users > 0; busy != wasBusy {
		hs.Busy(busy)
	}
}

// Hold returns the hub for an id, which stays until it is released.
func (hs *Hubs) Hold(id string) *Hub {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := hs.byID[id]
	if h == nil {
		if hs.byID == nil {
			hs.byID = map[string]*Hub{}
		}
		h = &Hub{hubs: hs, id: id}
		hs.byID[id] = h
	}
	h.refs++
	hs.countUser(+1)
	return h
}

// Release undoes [Hubs.Hold].
func (h *Hub) Release() {
	hs := h.hubs
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h.refs--
	if h.refs == 0 && hs.byID[h.id] == h {
		delete(hs.byID, h.id)
	}
	hs.countUser(-1)
}

// open holds the hub of the session that has the id now, even after an error.
func (hs *Hubs) open(ctx context.Context, id string) (*Hub, store.Info, error) {
	for {
		h := hs.Hold(id)
		info, current, err := h.describe(ctx)
		if current || err != nil {
			return h, info, err
		}
		h.Release()
	}
}

// Enter is Hold for a writer. It first attaches the listeners, so that they miss
// nothing that the writer stores.
func (hs *Hubs) Enter(ctx context.Context, id string) *Hub { return hs.enter(ctx, id, math.MaxInt64) }

// enter starts new listeners at the end of the log, or after an earlier seq.
func (hs *Hubs) enter(ctx context.Context, id string, after int64) *Hub {
	for {
		h := hs.Hold(id)
		h.attach.Lock()
		h.writers++
		current := h.attachListeners(ctx, after)
		h.attach.Unlock()
		if current {
			return h
		}
		h.Leave()
	}
}

// Leave undoes [Hubs.Enter].
func (h *Hub) Leave() {
	h.attach.Lock()
	h.writers--
	tails := len(h.tails)
	h.attach.Unlock()
	if tails > 0 {
		h.change(func() {}) // they end with the last writer
	}
	h.Release()
}

// For gives a writer the hub of the session that it has written to after a seq.
// That is h, unless h belongs to a deleted session with the same id. The writer
// leaves the result in place of h. If ok is false, its own session is gone.
func (h *Hub) For(ctx context.Context, written Identity, after int64) (_ *Hub, ok bool) {
	if h.Serves(written) {
		return h, true
	}
	current, info, _ := h.hubs.open(ctx, h.id) // after an error, the next poll catches up
	defer current.Release()
	if IdentityOf(info) != written {
		return h, false
	}
	defer h.Leave()
	next := h.hubs.enter(ctx, h.id, after)
	return next, next.Serves(written)
}

func (hs *Hubs) all() []*Hub {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return slices.AppendSeq(make([]*Hub, 0, len(hs.byID)), maps.Values(hs.byID))
}

// Poll finds what other processes have done to the sessions in use whose ids
// have a prefix. It returns how many it looked at, and those that are due while
// a watcher awaits their run, which may have lost its process.
func (hs *Hubs) Poll(ctx context.Context, prefix string) (polled int, awaited []string) {
	hubs := slices.DeleteFunc(hs.all(), func(h *Hub) bool { return !strings.HasPrefix(h.id, prefix) })
	if len(hubs) == 0 {
		return 0, nil
	}
	// Hubs and infos are both sorted, so that one pass pairs them.
	slices.SortFunc(hubs, func(a, b *Hub) int { return strings.Compare(a.id, b.id) })
	ids, before := make([]string, len(hubs)), make([]Identity, len(hubs))
	for i, h := range hubs {
		ids[i], before[i] = h.id, h.known()
	}
	infos, err := hs.Store.Infos(ctx, ids...)
	if err != nil {
		return len(hubs), nil // the next poll tries again
	}
	slices.SortFunc(infos, func(a, b store.Info) int { return strings.Compare(a.ID, b.ID) })
	for i, h := range hubs {
		var info store.Info
		if len(infos) > 0 && infos[0].ID == h.id {
			info, infos = infos[0], infos[1:]
		}
		if !h.compare(before[i], info) {
			continue
		}
		h.catchUp(ctx, info.Seq)
		if info.Due && h.awaited() {
			awaited = append(awaited, h.id)
		}
	}
	return len(hubs), awaited
}

// Notice takes in what another node has announced.
func (hs *Hubs) Notice(ctx context.Context, n store.Notice) {
	hs.mu.Lock()
	h := hs.byID[n.Session]
	hs.mu.Unlock()
	switch {
	case h == nil:
	case n.Delta != nil:
		h.receive(n.Delta)
	case h.known().Exists():
		h.catchUp(ctx, n.Seq)
	default:
		info, _, _ := h.describe(ctx) // a notice is only a hint
		h.reached(IdentityOf(info), info.Seq)
	}
}

// catchUp reads what others stored, once for all watchers. It is also how a run
// hears of a stop from another process.
func (h *Hub) catchUp(ctx context.Context, seq int64) {
	for {
		h.mu.Lock()
		identity := h.identity
		after := max(h.head, seq-recentEvents) // a watcher that is further behind reads for itself
		if h.interrupt != nil {
			after = h.checked
		}
		h.mu.Unlock()
		if after >= seq {
			return
		}
		events, _, err := Read(ctx, h.hubs.Store, h.id, identity, after)
		if errors.Is(err, store.ErrNotFound) {
			h.end()
		}
		if len(events) == 0 {
			return
		}
		h.Stored(events)
	}
}
