package sqlstore

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/errand/errand/store"
)

// Claim implements [store.Store].
func (s *Store) Claim(ctx context.Context, session string, ttl time.Duration) (store.Info, bool, error) {
	var info store.Info
	err := s.write(ctx, &change{sessions: []string{session}, apply: func(t *txn) error {
		info = store.Info{}
		if s := t.session(session); s.DueAt(t.now) {
			info = t.claim(s, ttl)
		}
		return nil
	}})
	if err != nil {
		return store.Info{}, false, err
	}
	return info, info.Epoch != 0, nil
}

// ClaimDue implements [store.Store].
func (s *Store) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]store.Info, error) {
	var claimed []store.Info
	err := s.transact(ctx, func(t *txn) error {
		claimed = nil
		if err := t.load(); err != nil {
			return err
		}
		where, args := "wake_at > 0 AND wake_at <= $1", []any{micros(t.now), int64(max(limit, 0))}
		if queue != "" {
			where, args = where+" AND queue = $3", append(args, queue)
		}
		t.Query(t.hold, "SELECT "+columns+" FROM errand_sessions WHERE "+where+" ORDER BY wake_at LIMIT CAST($2 AS BIGINT)"+t.dialect.TryLock, args...)
		if err := t.Flush(); err != nil {
			return err
		}
		for _, s := range t.order {
			claimed = append(claimed, t.claim(s, ttl))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// unique returns a lease's epoch or a value's version: 63 random bits. Unlike a
// counter, that needs no shared row and stays unique after a backup is restored.
func unique() int64 { return 1 + rand.Int64N(math.MaxInt64) }

func (t *txn) claim(s *session, ttl time.Duration) store.Info {
	s.Status, s.Epoch, s.WakeAt = store.Running, unique(), t.now.Add(ttl).Truncate(time.Microsecond)
	s.Due = s.DueAt(t.now)
	return s.Info
}

// Renew implements [store.Store].
func (s *Store) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	if len(leases) == 0 {
		return nil, ctx.Err()
	}
	var lost []string
	ids := slices.Sorted(maps.Keys(leases))
	err := s.write(ctx, &change{sessions: ids, apply: func(t *txn) error {
		lost = nil
		for _, id := range ids {
			if s := t.session(id); s.Epoch != 0 && s.Epoch == leases[id] {
				s.WakeAt = t.now.Add(ttl)
			} else {
				lost = append(lost, id)
			}
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	return lost, nil
}
