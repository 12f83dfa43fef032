package errand

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// Work runs the sessions of [Config.Queue] that fall due, until ctx ends or the runtime closes:
// timers, expiring approvals, and runs whose process died. A long-lived program
// calls it once in a goroutine. Without it a session runs only when a call on
// this runtime names it.
func (rt *Runtime) Work(ctx context.Context) {
	rt.mu.Lock()
	rt.needUpkeep(+1)
	rt.mu.Unlock()
	defer func() {
		rt.mu.Lock()
		defer rt.mu.Unlock()
		rt.needUpkeep(-1)
	}()
	const batch = 64
	for !rt.closed() {
		var due []store.Info
		if free := min(batch, cap(rt.slots)-len(rt.slots)); free > 0 && rt.keepingUp() {
			var err error
			if due, err = rt.store.ClaimDue(ctx, rt.config.Queue, free, rt.config.Lease); err != nil && ctx.Err() == nil {
				rt.config.Logger.Warn("cannot look for due sessions", "error", err)
			}
		}
		for _, info := range due {
			rt.kickInBackground(info.ID, &info)
		}
		if len(due) < batch && !pause.For(ctx, rt.config.Poll) {
			return
		}
	}
}

// wake runs those of the sessions that are in this runtime's queue.
func (rt *Runtime) wake(ids []string) {
	for _, id := range ids {
		if queue := rt.config.Queue; queue != "" {
			if info, _, _ := rt.info(rt.life, id); info.Queue != queue { // after an error it stays due, for Work
				continue
			}
		}
		rt.kickInBackground(id, nil)
	}
}

func (rt *Runtime) kickInBackground(id string, claimed *store.Info) {
	rt.slots <- struct{}{}
	rt.kick(id, claimed, func() { <-rt.slots })
}

// needUpkeep counts the reasons to keep in touch with the store, and has the
// goroutines that do so run while there is any. The caller holds rt.mu.
func (rt *Runtime) needUpkeep(delta int) {
	rt.upkeepUsers += delta
	switch {
	case rt.upkeepUsers == 0:
		rt.stopUpkeep()
	case rt.upkeepUsers == 1 && delta > 0:
		ctx, cancel := context.WithCancel(rt.life)
		rt.renewed.Store(new(time.Now()))
		start := time.AfterFunc(min(rt.config.Poll, rt.config.Lease/8), func() { // a quick run is over by then
			go rt.keepLeases(ctx)
			rt.keepPolling(ctx)
		})
		rt.stopUpkeep = func() { start.Stop(); cancel() }
		if rt.relay != nil {
			go rt.relay.Notices(ctx, func(n store.Notice) { rt.noticed(ctx, n) })
		}
	}
}

func (rt *Runtime) keepPolling(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		hubs := rt.allHubs()
		rt.poll(ctx, hubs)
		// With thousands of sessions, polling yields to work.
		gap := max(rt.config.Poll*time.Duration(1+len(hubs)/500), 20*time.Since(began))
		pause.For(ctx, min(gap, rt.config.Lease/8))
	}
}

// keepLeases has a goroutine of its own, so that a slow poll cannot let them lapse.
func (rt *Runtime) keepLeases(ctx context.Context) {
	for gap := rt.config.Lease/4 - time.Since(*rt.renewed.Load()); pause.For(ctx, gap); gap = rt.config.Lease / 4 {
		began := time.Now()
		if err := rt.renew(ctx); err == nil {
			rt.renewed.Store(&began)
		} else if ctx.Err() == nil {
			rt.config.Logger.Warn("cannot renew leases", "error", err)
		}
	}
}

// keepingUp reports whether this process's own leases are safe. If they are not,
// it is overloaded or was frozen, and the due sessions may well be its own.
func (rt *Runtime) keepingUp() bool { return time.Since(*rt.renewed.Load()) < rt.config.Lease/2 }

func (rt *Runtime) renew(ctx context.Context) error {
	hubs := rt.allHubs()
	leases, turns := make(map[string]int64, len(hubs)), make(map[string]*Turn, len(hubs))
	for _, h := range hubs {
		h.mu.Lock()
		if h.turn != nil {
			leases[h.id], turns[h.id] = h.turn.info.Epoch, h.turn
			rt.repeatStreams(h)
		}
		h.mu.Unlock()
	}
	if len(leases) == 0 {
		return nil
	}
	lost, err := rt.store.Renew(ctx, leases, rt.config.Lease)
	for _, id := range lost {
		turns[id].cancel(store.ErrLeaseLost)
	}
	return err
}

// repeatStreams announces the text so far, for watchers on other nodes that
// joined mid-message. The caller holds h.mu.
func (rt *Runtime) repeatStreams(h *hub) {
	if rt.relay == nil {
		return
	}
	for _, s := range h.streams {
		d := event.Delta{MessageID: s.id, Text: s.text.String(), Describes: s.describes}
		rt.relay.Announce(deltaEvent(s.header, d, s.thought))
	}
}

// poll finds what other processes have done to the sessions in use here.
func (rt *Runtime) poll(ctx context.Context, hubs []*hub) {
	if len(hubs) == 0 {
		return
	}
	slices.SortFunc(hubs, func(a, b *hub) int { return cmp.Compare(a.id, b.id) })
	ids, existed := make([]string, len(hubs)), make([]bool, len(hubs))
	for i, h := range hubs {
		h.mu.Lock()
		ids[i], existed[i] = h.id, h.head > 0
		h.mu.Unlock()
	}
	infos, err := rt.store.Infos(ctx, ids...)
	if err != nil {
		return // the next poll tries again
	}
	slices.SortFunc(infos, func(a, b store.Info) int { return cmp.Compare(a.ID, b.ID) })
	for i, h := range hubs {
		if len(infos) == 0 || infos[0].ID != h.id {
			if existed[i] {
				rt.forget(h)
			}
			continue
		}
		info := &infos[0]
		infos = infos[1:]
		rt.catchUp(ctx, h, info.Seq)
		h.mu.Lock()
		orphaned := info.Due && !h.driving && slices.ContainsFunc(h.follows, func(f *follow) bool { return f.drives })
		h.mu.Unlock()
		if orphaned {
			rt.kick(h.id, nil, nil)
		}
	}
}

func (rt *Runtime) noticed(ctx context.Context, n store.Notice) {
	switch h := rt.findHub(n.Session); {
	case h == nil:
	case n.Delta != nil:
		d, thought := deltaOf(n.Delta)
		h.write(n.Delta.Head(), d, thought)
	default:
		rt.catchUp(ctx, h, n.Seq)
	}
}

// catchUp reads what others stored, once for all watchers. It is also how a run
// hears of a stop from another process.
func (rt *Runtime) catchUp(ctx context.Context, h *hub, seq int64) {
	for {
		h.mu.Lock()
		head := max(h.head, seq-recentEvents) // a watcher that is further behind reads for itself
		if h.turn != nil {
			head = h.checked
		}
		h.mu.Unlock()
		if head >= seq {
			return
		}
		events, err := rt.store.Read(ctx, h.id, head, readPage)
		if err != nil || len(events) == 0 {
			return
		}
		h.stored(events)
	}
}
