package telegram

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/errand/errand/store"
)

// nudge has a session's replies sent now, if this process is in charge.
func (b *Bot) nudge(session string) {
	select {
	case b.nudges <- session:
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

// An outbox finds the sessions that may have something to say, and gives each at
// most one [sender] at a time. It lasts while the process is in charge.
type outbox struct {
	bot *Bot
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

// A job is what the outbox knows of a sender at work.
type job struct {
	// since is the mark from before the sender began.
	since time.Time
	// again says that there has been news meanwhile.
	again bool
}

// sendReplies runs an outbox until ctx ends.
func (b *Bot) sendReplies(ctx context.Context) {
	// Every session that was last updated before this time has been delivered.
	var delivered *record[time.Time]
	for failures := 0; ; failures++ {
		var err error
		delivered, err = readRecord[time.Time](ctx, b, "", "delivered")
		if err == nil {
			break
		}
		if !b.backOff(ctx, failures, "cannot learn which replies were sent", err) {
			return
		}
	}
	o := &outbox{bot: b, mark: delivered.value, seen: map[string]store.Info{}, busy: map[string]job{}, done: make(chan string)}
	defer o.senders.Wait()
	sweeps := time.NewTicker(b.config.Pace)
	defer sweeps.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case session := <-b.nudges:
			o.dispatch(ctx, session)
		case session := <-o.done:
			ended := o.busy[session]
			delete(o.busy, session)
			if ended.again {
				o.dispatch(ctx, session)
				o.busy[session] = job{since: ended.since}
			}
		case <-sweeps.C:
			err := o.sweep(ctx)
			if through := o.deliveredThrough(); err == nil && through.Sub(delivered.value) > saveEvery {
				delivered.value = through
				err = delivered.save(ctx)
			}
			if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrConflict) {
				b.log.Warn("cannot look for replies to send", "error", err)
			}
		}
	}
}

// sweep dispatches the sessions that have changed, in whichever process.
func (o *outbox) sweep(ctx context.Context) error {
	floor, mark := o.mark.Add(-overlap), o.mark
	maps.DeleteFunc(o.seen, func(_ string, info store.Info) bool { return info.Updated.Before(floor) })
	for query := (store.Query{Owner: o.bot.name}); ; {
		infos, err := o.bot.rt.Store().List(ctx, query)
		if err != nil {
			return err
		}
		for _, info := range infos {
			if info.Updated.After(mark) {
				mark = info.Updated
			}
			if !info.Updated.Before(floor) && o.seen[info.ID].Seq != info.Seq {
				o.seen[info.ID] = info
				o.dispatch(ctx, info.ID)
			}
			query.Before, query.BeforeID = info.Updated, info.ID
		}
		if len(infos) < query.Size() || query.Before.Before(floor) {
			o.mark = mark
			return nil
		}
	}
}

func (o *outbox) deliveredThrough() time.Time {
	through := o.mark
	for _, t := range o.busy {
		if t.since.Before(through) {
			through = t.since
		}
	}
	return through
}

func (o *outbox) dispatch(ctx context.Context, session string) {
	to, key, ok := o.bot.place(session)
	if !ok {
		return
	}
	if t, busy := o.busy[session]; busy {
		o.busy[session] = job{since: t.since, again: true}
		return
	}
	o.busy[session] = job{since: o.mark}
	o.senders.Go(func() {
		(&sender{Bot: o.bot, to: to, key: key, session: o.bot.rt.Session(session)}).run(ctx)
		select {
		case o.done <- session:
		case <-ctx.Done():
		}
	})
}
