package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// Status is how a subscription stands.
type Status struct {
	store.Subscriber
	// State is "ok", "failing" after an attempt that failed, "paused" while the receiver
	// has asked for time, or "disabled".
	State string `json:"state"`
	// Oldest are the first few of the notices that wait.
	Oldest []store.Entry `json:"oldest"`
}

const shownEntries = 10

// Statuses describes every subscription in a store, by name.
func Statuses(ctx context.Context, in store.Store) ([]Status, error) {
	outbox, err := store.OutboxOf(in)
	if err != nil {
		return nil, err
	}
	subscribers, err := outbox.Subscribers(ctx)
	var all []Status
	for _, s := range subscribers {
		oldest, err := outbox.Backlog(ctx, s.Name, shownEntries)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, Status{s, stateOf(s, oldest), oldest})
	}
	return all, err
}

func stateOf(s store.Subscriber, oldest []store.Entry) string {
	switch {
	case s.Disabled:
		return "disabled"
	case time.Until(s.PausedUntil) > firstRetry:
		return "paused"
	case len(oldest) > 0 && (s.Error != "" || oldest[0].Attempts > 0):
		return "failing"
	default:
		return "ok"
	}
}

// KeepBounded holds a subscription to [Subscriber.MaxBacklog] until ctx ends, and
// delivers nothing. A [Worker] does this for its own.
func KeepBounded(ctx context.Context, outbox store.Outbox, s Subscriber) {
	w := &Worker{sub: s.filled(), outbox: outbox, closing: ctx}
	w.keepBounded(ctx)
}

// keepBounded needs no lease, so it also bounds a subscription that is disabled.
func (w *Worker) keepBounded(ctx context.Context) {
	for more := true; more; more = pause.For(w.closing, time.Minute) {
		if err := w.dropExcess(ctx); err != nil && ctx.Err() == nil {
			w.sub.Logger.Warn("the backlog of notices could not be checked", "error", err)
		}
	}
}

func (w *Worker) dropExcess(ctx context.Context) error {
	all, err := w.outbox.Subscribers(ctx)
	excess := 0
	for _, s := range all {
		if s.Name == w.sub.Name {
			excess = int(s.Pending) - w.sub.MaxBacklog
		}
	}
	if excess <= 0 {
		return err
	}
	// The count is of another moment, so the list itself decides what is too much.
	backlog, err := w.outbox.Backlog(ctx, w.sub.Name, excess+w.sub.MaxBacklog)
	if err != nil {
		return err
	}
	last := map[string]store.Entry{}
	for _, entry := range backlog[:max(len(backlog)-w.sub.MaxBacklog, 0)] {
		last[entry.Session] = entry
	}
	reason := fmt.Sprintf("the backlog was over its limit of %d", w.sub.MaxBacklog)
	for _, entry := range last {
		if err := errors.Join(w.settle(ctx, store.Outcome{Entry: entry, Drop: reason}), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
