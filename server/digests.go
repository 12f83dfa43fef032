package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand/errand"
	"github.com/errand/errand/store"
)

// A digest sums up one session's log. Its zero value has read nothing.
type digest[T any] interface {
	*T
	// behind reports whether the session may have events that are not summed up yet.
	behind(store.Info) bool
	catchUp(context.Context, *errand.Runtime, opened) error
}

// digests keeps a digest of each session that was lately asked about, so that a view
// of many sessions reads only the logs that have grown. The zero value is ready.
type digests[T any, D digest[T]] struct {
	mu       sync.Mutex
	sessions map[string]*keptDigest[T]
	swept    time.Time
}

type keptDigest[T any] struct {
	// created tells the session from an earlier one with its id.
	created time.Time
	used    time.Time // guarded by the mutex of all digests
	mu      sync.Mutex
	digest  T
}

const (
	// A digest that nobody has asked for in digestLife is dropped.
	digestLife = 24 * time.Hour
	// logsAtOnce hides the store's latency, and leaves most connections to the runs.
	logsAtOnce = 4
)

func (ds *digests[T, D]) of(info store.Info, now time.Time) *keptDigest[T] {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	if ds.sessions == nil {
		ds.sessions = map[string]*keptDigest[T]{}
	}
	if now.Sub(ds.swept) > time.Hour {
		maps.DeleteFunc(ds.sessions, func(_ string, k *keptDigest[T]) bool { return now.Sub(k.used) > digestLife })
		ds.swept = now
	}
	k := ds.sessions[info.ID]
	if k == nil || !k.created.Equal(info.Created) {
		k = &keptDigest[T]{created: info.Created}
		ds.sessions[info.ID] = k
	}
	k.used = now
	return k
}

// visit brings the sessions' digests up to date and shows them to f, one at a time and
// in no order. Unless patience is zero, it begins to read no log after that long, and
// returns how many sessions it has left out for that reason.
func (ds *digests[T, D]) visit(ctx context.Context, s *Server, infos []store.Info, patience time.Duration, f func(store.Info, *T)) (unread int, err error) {
	var showing sync.Mutex
	var next, skipped atomic.Int64
	began := time.Now()
	readers, ctx := errgroup.WithContext(ctx)
	visitOne := func(info store.Info) error {
		k := ds.of(info, began)
		k.mu.Lock()
		defer k.mu.Unlock()
		if D(&k.digest).behind(info) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if patience > 0 && time.Since(began) > patience {
				skipped.Add(1)
				return nil
			}
			if err := ds.update(ctx, s, info, &k.digest); err != nil {
				return err
			}
		}
		showing.Lock()
		defer showing.Unlock()
		f(info, &k.digest)
		return nil
	}
	for range min(logsAtOnce, len(infos)) {
		readers.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(infos)); i = next.Add(1) - 1 {
				if err := visitOne(infos[i]); err != nil && !errors.Is(err, errNoSession) {
					return err
				}
			}
			return nil
		})
	}
	err = readers.Wait()
	return int(skipped.Load()), err
}

// update keeps what was read only if it is known to be whole, and this session's.
func (*digests[T, D]) update(ctx context.Context, s *Server, info store.Info, digest D) error {
	// A page gives up a request for a newer one, which needs what this one has read so far.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	session := s.admitted(info)
	err := digest.catchUp(ctx, s.rt, session)
	if err == nil {
		err = session.confirm(ctx)
	}
	if err != nil {
		*digest = *new(T)
	}
	if errors.Is(err, store.ErrNotFound) {
		return errNoSession
	}
	return err
}

// listAll returns all the caller's sessions that have a status, or any if that is
// empty, and were updated since a time.
func (s *Server) listAll(ctx context.Context, caller Caller, status store.Status, since time.Time) ([]store.Info, error) {
	all, pages, err := s.listBackTo(ctx, caller, status, since)
	if err != nil || pages == 1 || len(all) == 0 {
		return all, err
	}
	// A session that was updated meanwhile has moved to a page that was already read.
	moved, _, err := s.listBackTo(ctx, caller, status, all[0].Updated)
	again := map[string]bool{}
	for _, info := range moved {
		again[info.ID] = true
	}
	return append(moved, slices.DeleteFunc(all, func(info store.Info) bool { return again[info.ID] })...), err
}

func (s *Server) listBackTo(ctx context.Context, caller Caller, status store.Status, since time.Time) (all []store.Info, pages int, err error) {
	q := store.Query{Status: status, Limit: defaultPage}
	if !caller.Operator {
		q.Owner = caller.ID
	}
	for {
		page, err := s.rt.Store().List(ctx, q)
		if err != nil {
			return nil, 0, err
		}
		pages++
		for _, info := range page {
			if info.Updated.Before(since) {
				return all, pages, nil
			}
			if s.may(ctx, caller, info) {
				all = append(all, info)
			}
			q.Before, q.BeforeID = info.Updated, info.ID
		}
		if len(page) < q.Limit {
			return all, pages, nil
		}
		q.Limit = maxPage
	}
}
