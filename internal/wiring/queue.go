package wiring

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/store"
)

// This file decides which agent a stored session belongs to, so that a server
// runs the timers and crashed runs of its own agent and of no other.

// queue is the same for every command with the same settings. The default store
// is shared by all of a person's agents. Another is taken to be one agent's own,
// since that agent's servers may have their files in different places.
func (s *Setup) queue() string {
	if s.Queue != "" || s.Settings.Store != "" {
		return s.Queue
	}
	// Each way to write the paths is remembered with the queue that it led to. So a
	// link and its target are one agent, and so is a link that moves to a new release.
	written := queueName(s.Identity())
	resolved := queueName(s.ResolvedIdentity())
	queue := cmp.Or(rememberedQueue(resolved), rememberedQueue(written), written)
	for _, name := range []string{resolved, written} {
		if s.Identity() != "" && rememberedQueue(name) != queue {
			s.rememberQueue(name, queue)
		}
	}
	return queue
}

func queueName(identity string) string {
	return fmt.Sprintf("serve-%.6x", sha256.Sum256([]byte(identity))) // stored sessions have this name
}

// rememberedQueue returns the queue that a name stands for, or "" if it is new.
func rememberedQueue(name string) string {
	path, _ := config.DataPath("queues", name)
	queue, _ := os.ReadFile(path)
	return string(queue)
}

func (s *Setup) rememberQueue(name, queue string) {
	folder, err := config.DataPath("queues")
	if err == nil {
		_ = os.Mkdir(folder, 0o700) // if this matters, the write fails
		err = os.WriteFile(filepath.Join(folder, name), []byte(queue), 0o600)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) { // with no data folder there are no sessions either
		s.Logger.Warn("another path to these settings will count as another agent", "error", err)
	}
}

// Import adds exported sessions to a store. A queue's name depends on where the
// agent's files were, so here it may mean nothing. Hence one agent's sessions join
// the agent that the settings name, if they name one. Adopted says whether they did.
func (s *Setup) Import(ctx context.Context, into store.Store, export io.Reader) (count int, adopted bool, err error) {
	archiver, restores := into.(store.Archiver)
	if !restores || s.queue() == "" || s.Queue+s.Identity() == "" {
		count, err = store.Import(ctx, into, export)
		return count, false, err
	}
	target := &adopter{Store: into, Archiver: archiver, queue: s.queue()}
	count, err = store.Import(ctx, target, export)
	return count, target.adopted, err
}

// An adopter is a store that restores sessions into one queue, unless that would
// mix the sessions of several.
type adopter struct {
	store.Store
	store.Archiver
	queue   string
	adopted bool
}

func (a *adopter) Restore(ctx context.Context, snapshots iter.Seq2[store.Snapshot, error]) error {
	var all []store.Snapshot
	queues := map[string]bool{}
	for snapshot, err := range snapshots {
		if err != nil {
			return err
		}
		all = append(all, snapshot)
		if snapshot.ID != "" { // the log of broadcasts is nobody's
			queues[snapshot.Queue] = true
		}
	}
	a.adopted = len(queues) == 1
	return a.Archiver.Restore(ctx, func(yield func(store.Snapshot, error) bool) {
		for _, snapshot := range all {
			if a.adopted && snapshot.ID != "" {
				snapshot.Queue = a.queue
			}
			if !yield(snapshot, nil) {
				return
			}
		}
	})
}

// PruneLapsed erases the sessions whose approvals all expired before a time. Only
// a run of their agent ends their wait, and that agent may have no server, so
// [store.Prune] alone would keep them for ever.
func PruneLapsed(ctx context.Context, rt *errand.Runtime, before time.Time) (erased int, err error) {
	query := store.Query{Status: store.Waiting, Before: before}
	for {
		page, err := rt.Store().List(ctx, query)
		if err != nil || len(page) == 0 {
			return erased, err
		}
		for _, info := range page {
			query.Before, query.BeforeID = info.Updated, info.ID
			if !info.Due || !info.WakeAt.Before(before) || !hasLapsed(ctx, rt.Session(info.ID), info.Seq) {
				continue
			}
			if err := rt.Store().Delete(ctx, info.ID, unchangedSince(info)); err == nil {
				erased++
			} else if !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrConflict) {
				return erased, err
			}
		}
	}
}

// unchangedSince spares a session that has had input, or been resumed, since it was seen.
func unchangedSince(seen store.Info) func(store.Info) error {
	return func(now store.Info) error {
		if now.Seq != seen.Seq || now.Status != seen.Status || !now.Created.Equal(seen.Created) {
			return store.ErrConflict
		}
		return nil
	}
}

// hasLapsed reports whether a session's log still ends at seq, with a wait for a
// person who can no longer answer. In doubt it says no.
func hasLapsed(ctx context.Context, session *errand.Session, seq int64) bool {
	pending, err := session.Pending(ctx)
	if err != nil || len(pending) > 0 {
		return false
	}
	lapsed := false
	for e, err := range session.Log(ctx, seq-1) {
		ended, _ := e.(event.RunEnded)
		lapsed = err == nil && ended.Seq == seq && ended.WaitingFor == event.ForPerson
	}
	return lapsed
}
