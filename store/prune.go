package store

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
)

// Prune erases what is older than a time, and returns how many sessions that was:
//
//   - each session that is [Info.Expired], as are all its descendants, with them;
//   - each sub-agent's session whose parent is gone, whatever it is doing, since
//     nobody can answer it or hear from it (its own descendants go uncounted);
//   - broadcasts, though not from the logs of the sessions that heard them;
//   - lasting records, such as the audit record.
//
// It is safe while the store is in use, and on several nodes at once: it spares
// a session that runs, waits or gets input meanwhile. The store must be a [Pruner].
func Prune(ctx context.Context, from Store, before time.Time) (int, error) {
	pruner, err := part[Pruner](from)
	if err != nil {
		return 0, err
	}
	s := prunable{from, pruner}
	expired, err := pruneExpired(ctx, s, before)
	if err != nil {
		return expired, err
	}
	orphans, err := pruneOrphans(ctx, s, before)
	if err != nil {
		return expired + orphans, err
	}
	err = pruneBroadcasts(ctx, s, before)
	if recorder, ok := from.(Recorder); ok && err == nil {
		err = recorder.ExpireRecords(ctx, before)
	}
	if file, ok := from.(tidier); ok && err == nil && expired > 0 {
		err = file.Tidy(ctx)
	}
	return expired + orphans, err
}

// A tidier removes the traces that [Pruner.Expire] leaves in order to be quick.
type tidier interface{ Tidy(context.Context) error }

type prunable struct {
	Store
	Pruner
}

// Retain calls [Prune] for what is older than keep, at once and then every tenth
// of that time or every hour, until ctx ends. It tells report how each round
// went, and goes on after an error.
func Retain(ctx context.Context, s Store, keep time.Duration, report func(erased int, err error)) {
	for {
		erased, err := Prune(ctx, s, time.Now().Add(-keep))
		if ctx.Err() == nil {
			report(erased, err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(keep/10, time.Second), time.Hour)):
		}
	}
}

func pruneExpired(ctx context.Context, s prunable, before time.Time) (erased int, err error) {
	for _, status := range []Status{Idle, Stopped, Failed} {
		for q := (Query{Status: status, Before: before}); !q.Before.IsZero(); {
			page, err := s.List(ctx, q)
			if err != nil {
				return erased, err
			}
			q.Before = time.Time{}
			var expired []string
			for _, info := range page {
				q.Before, q.BeforeID = info.Updated, info.ID
				if info.Expired(before) {
					expired = append(expired, info.ID)
				}
			}
			n, err := s.Expire(ctx, before, expired...)
			erased += n
			if err != nil {
				return erased, err
			}
			if len(expired) == q.Size() { // SQLite's writers wait in no queue, so they need a gap to get in
				pause.For(ctx, 10*time.Millisecond)
			}
		}
	}
	return erased, nil
}

func pruneOrphans(ctx context.Context, s prunable, before time.Time) (erased int, err error) {
	orphans, err := s.Orphans(ctx)
	for _, orphan := range orphans {
		if orphan.Seq == 0 { // a timer, of which there may be very many
			continue
		}
		// A sub-agent's log opens with its task. Other orphans are spared: release
		// 0.1.0 kept Telegram's records as such, and a bot moves each when it needs it.
		first, err := s.Read(ctx, orphan.ID, 0, 1)
		if err != nil {
			return erased, err
		}
		if len(first) == 0 || first[0].Name() != (event.Hierarchy{}).Name() || !orphan.Created.Before(before) {
			continue
		}
		if err := s.Delete(ctx, orphan.ID); err == nil {
			erased++
		} else if !errors.Is(err, ErrNotFound) {
			return erased, err
		}
	}
	return erased, err
}

func pruneBroadcasts(ctx context.Context, s prunable, before time.Time) error {
	for through := int64(0); ; {
		page, err := s.Read(ctx, "", through, 1000)
		if err != nil {
			return err
		}
		for _, e := range page {
			if !e.Head().Time.Before(before) {
				return s.TrimBroadcasts(ctx, through)
			}
			through = e.Head().Seq
		}
		if len(page) == 0 {
			return s.TrimBroadcasts(ctx, through)
		}
	}
}
