package outbox

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/store"
)

// Nudge has a session's replies sent now, if this process is in charge.
func (o *Outbox) Nudge(session string) {
	select {
	case o.nudges <- session:
	default:
	}
}

const (
	// overlap is how far each sweep goes back, since commits may become visible
	// in another order than that of their times.
	overlap = 30 * time.Second
	// saveEvery bounds how often the mark is stored.
	saveEvery = time.Minute
)

// A sweeper finds the sessions that may have something to say, and gives each at
// most one sender at a time. It lasts while the process is in charge.
type sweeper struct {
	*Outbox
	// mark is the latest update that a sweep has seen, by the store's clock.
	mark time.Time
	// seen holds the sessions within the overlap, as they were last dispatched.
	seen map[string]store.Info
	// busy holds the sessions that have a sender.
	busy map[string]job
	// done has each session whose sender has finished.
	done    chan string
	senders sync.WaitGroup
}

// A job is what the sweeper knows of a sender at work.
type job struct {
	// since is the mark from before the sender began.
	since time.Time
	// again says that there has been news meanwhile.
	again bool
}

// sendReplies runs a sweeper until ctx ends.
func (o *Outbox) sendReplies(ctx context.Context) {
	// Every session that was last updated before this time has been delivered.
	var delivered *Record[time.Time]
	for failures := 0; ; failures++ {
		var err error
		delivered, err = Read[time.Time](ctx, o, store.Key{Owner: o.Name, Name: "delivered"})
		if err == nil {
			break
		}
		if !o.BackOff(ctx, failures, "cannot learn which replies were sent", err) {
			return
		}
	}
	w := &sweeper{Outbox: o, mark: delivered.Value, seen: map[string]store.Info{}, busy: map[string]job{}, done: make(chan string)}
	defer w.senders.Wait()
	sweeps := time.NewTicker(o.Pace)
	defer sweeps.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case session := <-o.nudges:
			w.dispatch(ctx, session)
		case session := <-w.done:
			ended := w.busy[session]
			delete(w.busy, session)
			if ended.again {
				w.dispatch(ctx, session)
				w.busy[session] = job{since: ended.since}
			}
		case <-sweeps.C:
			err := w.sweep(ctx)
			if through := w.deliveredThrough(); err == nil && through.Sub(delivered.Value) > saveEvery {
				delivered.Value = through
				err = delivered.Save(ctx)
			}
			if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrConflict) {
				o.Log.Warn("cannot look for replies to send", "error", err)
			}
		}
	}
}

// sweep dispatches the sessions that have changed, in whichever process.
func (w *sweeper) sweep(ctx context.Context) error {
	floor, mark := w.mark.Add(-overlap), w.mark
	maps.DeleteFunc(w.seen, func(_ string, info store.Info) bool { return info.Updated.Before(floor) })
	for query := (store.Query{Owner: w.Owner}); ; {
		infos, err := w.Runtime.Store().List(ctx, query)
		if err != nil {
			return err
		}
		for _, info := range infos {
			if info.Updated.After(mark) {
				mark = info.Updated
			}
			if strings.HasPrefix(info.ID, w.Name+":") && !info.Updated.Before(floor) && w.seen[info.ID].Seq != info.Seq {
				w.seen[info.ID] = info
				w.dispatch(ctx, info.ID)
			}
			query.Before, query.BeforeID = info.Updated, info.ID
		}
		if len(infos) < query.Size() || query.Before.Before(floor) {
			w.mark = mark
			return nil
		}
	}
}

func (w *sweeper) deliveredThrough() time.Time {
	through := w.mark
	for _, t := range w.busy {
		if t.since.Before(through) {
			through = t.since
		}
	}
	return through
}

func (w *sweeper) dispatch(ctx context.Context, session string) {
	if t, busy := w.busy[session]; busy {
		w.busy[session] = job{since: t.since, again: true}
		return
	}
	w.busy[session] = job{since: w.mark}
	w.senders.Go(func() {
		w.deliver(ctx, session)
		select {
		case w.done <- session:
		case <-ctx.Done():
		}
	})
}

// deliver returns once the session rests and all is delivered.
func (o *Outbox) deliver(ctx context.Context, session string) {
	for failures := 0; ; failures++ {
		err := o.Deliver(ctx, o.Runtime.Session(session))
		if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, errand.ErrClosed) || !o.BackOff(ctx, failures, "a reply must wait", err) {
			return
		}
	}
}
