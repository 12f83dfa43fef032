package live

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/errand/errand/event"
)

// A subscription is a listener. It costs nothing while a session rests: it has a
// tail, which is a watcher in a goroutine, only in the hubs that have writers.
type subscription struct {
	ctx    context.Context
	target Target // with no ID for all sessions
	hear   func(event.Event)
	// first is the session that a listener to one id has met, and stays with.
	first atomic.Pointer[Identity]
}

// admit keeps a listener to one id from passing to a later session with that id.
func (sub *subscription) admit(session Identity) error {
	if sub.target.ID == "" || !session.Exists() {
		return nil
	}
	sub.first.CompareAndSwap(nil, &session)
	if *sub.first.Load() != session {
		return Deleted(sub.target.ID)
	}
	return sub.target.admit(session)
}

// Listen calls hear with what this process writes to a session, or to any if the
// target has no ID, until stop is called.
func (hs *Hubs) Listen(to Target, hear func(event.Event)) (stop func()) {
	ctx, cancel := context.WithCancel(hs.Life)
	sub := &subscription{ctx: ctx, target: to, hear: hear}
	if to.ID != "" {
		info, _ := Describe(ctx, hs.Store, to.ID) // after an error, the first write settles it
		_ = sub.admit(IdentityOf(info))           // each tail asks again
	}
	hs.mu.Lock()
	hs.subscriptions = append(slices.Clip(hs.subscriptions), sub)
	hs.mu.Unlock()
	for _, h := range hs.all() {
		hs.Enter(ctx, h.id).Leave()
	}
	return func() {
		cancel()
		hs.mu.Lock()
		defer hs.mu.Unlock()
		hs.subscriptions = slices.DeleteFunc(slices.Clone(hs.subscriptions), func(s *subscription) bool { return s == sub })
	}
}

func (hs *Hubs) allSubscriptions() []*subscription {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return hs.subscriptions
}

// Broadcast has the listeners to all sessions hear e before it returns. A display
// event also goes to every other listener and to every watcher.
func (hs *Hubs) Broadcast(e event.Event) {
	display := event.IsDisplay(e)
	if display {
		for _, h := range hs.all() {
			h.showBroadcast(e)
		}
	}
	for _, sub := range hs.allSubscriptions() {
		if display || sub.target.ID == "" {
			sub.hear(e)
		}
	}
}

func (h *Hub) showBroadcast(e event.Event) {
	h.change(func() {
		for _, c := range h.cursors {
			if c.path == "" && !c.watcher.flat { // a slow watcher keeps only the latest
				c.broadcasts = append(c.broadcasts[max(0, len(c.broadcasts)+1-recentEvents):], e)
			}
		}
	})
}

// attachListeners gives a tail to each subscription that has none here. It
// returns false if the hub turns out to be a deleted session's. The caller holds attach.
func (h *Hub) attachListeners(ctx context.Context, after int64) (current bool) {
	hs := h.hubs
	for _, sub := range hs.allSubscriptions() {
		if h.tails[sub] || sub.target.ID != "" && sub.target.ID != h.id {
			continue
		}
		info, current, err := h.describe(ctx)
		if !current {
			return err != nil // the writer is about to meet the same error
		}
		w := &Watcher{Hubs: hs, flat: true, Yield: func(e event.Event) bool {
			if sub.ctx.Err() != nil {
				return false
			}
			sub.hear(e)
			return true
		}}
		// The tail holds this very hub, whichever has the id by now.
		hs.mu.Lock()
		h.refs++
		hs.countUser(+1)
		hs.mu.Unlock()
		c := w.join(h, Target{h.id, sub.admit}, min(after, info.Seq))
		if !hs.Go(func() { h.tail(sub, c) }) {
			w.Close()
			continue
		}
		if h.tails == nil {
			h.tails = map[*subscription]bool{}
		}
		h.tails[sub] = true
	}
	return true
}

// tail feeds a listener until the hub has no writer and nothing is left to hear.
func (h *Hub) tail(sub *subscription, c *cursor) {
	w := c.watcher
	defer w.Close()
	for {
		err := w.drain(sub.ctx, c)
		if err != nil && !errors.Is(err, ErrLeft) {
			h.hubs.Logger.Debug("a listener lost its place", "session", h.id, "error", err)
		}
		// Under attach, a new writer either finds this tail alive or makes another.
		h.attach.Lock()
		over := err != nil || sub.ctx.Err() != nil || h.writers == 0 && len(w.wake) == 0
		if over {
			delete(h.tails, sub)
		}
		h.attach.Unlock()
		if over {
			return
		}
		select {
		case <-w.wake:
		case <-sub.ctx.Done():
		}
	}
}
