package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

const (
	poll = 250 * time.Millisecond
	// lease is how long the notices of a node that died while delivering are held up.
	lease = 6 * time.Second
	// The wait after a failure doubles from firstRetry to lastRetry.
	firstRetry = time.Second
	lastRetry  = 10 * time.Minute
	// recordTime bounds a write that is made even though the worker is stopping.
	recordTime = 2 * time.Second
)

// work looks for due entries, which takes one read. It has the lease only while there are some.
func (w *Worker) work(ctx context.Context) {
	var failing bool
	for last := false; !last; pause.For(w.closing, poll) {
		last = w.closing.Err() != nil
		due, err := w.outbox.DueEntries(ctx, w.sub.Name, w.holder, 1)
		if len(due) > 0 {
			err = w.deliverDue(ctx)
		}
		failed := err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrLeaseLost)
		if failed && !failing {
			w.sub.Logger.Warn("notices are held up by the store", "error", err)
		}
		failing = failed
	}
}

// An attempted is the end of one attempt. Its error is the store's.
type attempted struct {
	session string
	err     error
}

// deliverDue takes the lease, and serves sessions side by side until none is due.
func (w *Worker) deliverDue(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	// Attempts end before the lease can, even if the store stops answering.
	lapse := time.AfterFunc(lease, cancel)
	busy, ended := map[string]bool{}, make(chan attempted)
	defer func() {
		cancel()
		lapse.Stop()
		for range busy {
			<-ended
		}
		w.release(ctx)
	}()
	for renewed := (time.Time{}); ; {
		if time.Since(renewed) > lease/3 {
			renewed = time.Now()
			if err := w.outbox.Hold(ctx, w.sub.Name, w.holder, lease); err != nil {
				return err
			}
			lapse.Reset(lease*5/6 - time.Since(renewed))
		}
		due, err := w.outbox.DueEntries(ctx, w.sub.Name, w.holder, w.sub.Concurrency+len(busy))
		if err != nil {
			return err
		}
		for _, entry := range due {
			if !busy[entry.Session] && len(busy) < w.sub.Concurrency {
				busy[entry.Session] = true
				go func() { ended <- attempted{entry.Session, w.attempt(ctx, entry)} }()
			}
		}
		if len(busy) == 0 {
			return nil
		}
		select {
		case <-time.After(poll):
		case attempt := <-ended:
			delete(busy, attempt.session)
			if attempt.err != nil {
				return attempt.err
			}
		}
	}
}

func (w *Worker) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTime)
	defer cancel()
	_ = w.outbox.Hold(ctx, w.sub.Name, w.holder, 0) // otherwise it runs out
}

// attempt tries one entry and records the outcome, so a crash repeats only what was in flight.
func (w *Worker) attempt(ctx context.Context, entry store.Entry) error {
	err := w.send(ctx, entry)
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // which is no fault of the receiver's
	}
	outcome := w.judge(entry, err)
	outcome.Holder = w.holder
	return w.settle(ctx, outcome)
}

var errErased = errors.New(driver.ReasonErased)

func (w *Worker) send(ctx context.Context, entry store.Entry) error {
	notice, err := w.load(ctx, entry)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, w.sub.Timeout)
	defer cancel()
	if err := ctx.Err(); err != nil {
		return err
	}
	return fault.Guard(w.sub.Logger, "the subscriber", func() error { return w.sub.Receive(ctx, notice) })
}

// load reads an entry's event, and then makes sure that its id still names the same session.
func (w *Worker) load(ctx context.Context, entry store.Entry) (Notice, error) {
	events, err := w.store.Read(ctx, entry.Session, entry.Seq-1, 1)
	if err != nil {
		return Notice{}, err
	}
	if len(events) == 0 || events[0].Head().Seq != entry.Seq {
		return Notice{}, errErased
	}
	id := ids.Of(fmt.Appendf(nil, "%q %q %d %d", w.sub.Name, entry.Session, entry.Created.UnixNano(), entry.Seq))
	notice := Notice{ID: "msg_" + id[:32], Event: events[0], Rows: int(entry.Rows), Waits: entry.Waits}
	if entry.Session == "" {
		return notice, nil
	}
	infos, err := w.store.Infos(ctx, entry.Session)
	if err != nil {
		return Notice{}, err
	}
	if len(infos) == 0 || !infos[0].Created.Equal(entry.Created) {
		return Notice{}, errErased
	}
	notice.Owner = infos[0].Owner
	return notice, nil
}

// judge decides what follows from an attempt.
func (w *Worker) judge(entry store.Entry, err error) store.Outcome {
	outcome := store.Outcome{Entry: entry}
	if err == nil {
		return outcome
	}
	if errors.Is(err, errErased) {
		outcome.Drop = err.Error()
		return outcome
	}
	outcome.Error = clip.Text(strings.ToValidUTF8(cmp.Or(err.Error(), "it failed"), "?"), 300)
	outcome.Disable = errors.Is(err, ErrGone)
	if later, ok := errors.AsType[laterError](err); ok {
		outcome.Pause = later.wait
	}
	backoff := min(firstRetry<<min(entry.Attempts, 20), lastRetry)
	outcome.RetryIn = max(backoff-rand.N(backoff/5), outcome.Pause)
	// Time in which nobody tried does not count against a notice.
	if entry.Attempts > 0 && min(time.Since(entry.FailingSince), time.Since(entry.Added)) >= w.sub.GiveUp && !outcome.Disable {
		outcome.Drop = fmt.Sprintf("it failed for %v: %s", w.sub.GiveUp, outcome.Error)
		outcome.RetryIn = 0
	}
	return outcome
}

func (w *Worker) settle(ctx context.Context, o store.Outcome) error {
	// What was delivered is recorded even if the worker is told to stop meanwhile.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(recordTime, cancel) })()
	err := w.outbox.Settle(lasting, w.sub.Name, o)
	if errors.Is(err, store.ErrNotFound) { // whoever removed the entry has recorded it
		return nil
	}
	logger := w.sub.Logger.With("session", o.Entry.Session, "seq", o.Entry.Seq)
	switch {
	case err != nil:
	case o.Drop != "":
		logger.Error("notices were dropped", "reason", o.Drop)
	case o.Disable:
		logger.Error("the subscription is disabled until it is resumed", "error", o.Error)
	case o.Error != "" && o.Entry.Attempts == 0:
		logger.Warn("a notice failed, and stays in the backlog to be tried again", "error", o.Error)
	}
	return err
}
