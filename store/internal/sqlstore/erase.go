package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/errand/errand/store"
)

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, session string, conditions ...func(store.Info) error) error {
	var refusal error
	erased, err := s.erase(ctx, func(member store.Info) bool {
		if member.ID != session {
			return true
		}
		refusal = nil // the transaction may be a second attempt
		for _, condition := range conditions {
			refusal = cmp.Or(refusal, condition(member))
		}
		return refusal == nil
	}, session)
	if erased == 0 {
		return cmp.Or(err, refusal, notFound(session))
	}
	return s.scrub(ctx, true)
}

// Expire implements [store.Pruner].
func (s *Store) Expire(ctx context.Context, before time.Time, sessions ...string) (int, error) {
	erased, err := s.erase(ctx, func(i store.Info) bool { return i.Expired(before) }, sessions...)
	if erased == 0 {
		return 0, err
	}
	return erased, s.scrub(ctx, false)
}

// Erase implements [store.Eraser].
func (s *Store) Erase(ctx context.Context, owner string, also ...string) (erased []store.Info, err error) {
	err = s.transact(ctx, func(t *txn) error {
		erased = nil // the transaction may be a second attempt
		roots := slices.Clone(also)
		t.Query(collect(&roots), "SELECT id FROM errand_sessions WHERE owner = $1 AND owner <> ''", owner)
		if err := t.Flush(); err != nil {
			return err
		}
		all, err := withDescendants(t, slices.DeleteFunc(roots, func(id string) bool { return id == "" }))
		if err != nil {
			return err
		}
		t.lock(all...)
		if err := t.Flush(); err != nil {
			return err
		}
		for _, id := range all {
			if member := t.session(id); member.Status != "" {
				erased = append(erased, member.Info)
				member.Info = store.Info{}
			}
		}
		t.Exec("DELETE FROM errand_values WHERE owner = $1 AND owner <> ''", owner)
		t.eraseRecords(owner, erased)
		return t.eraseEntries(all)
	})
	if err != nil {
		return nil, err
	}
	return erased, s.scrub(ctx, true)
}

func (s *Store) scrub(ctx context.Context, thorough bool) error {
	if s.dialect.Scrub == nil {
		return nil
	}
	return s.dialect.Scrub(context.WithoutCancel(ctx), thorough)
}

// erase erases the family of each root, if that is allowed for all its members.
func (s *Store) erase(ctx context.Context, may func(store.Info) bool, roots ...string) (int, error) {
	var erased []string
	err := s.transact(ctx, func(t *txn) error {
		erased = nil
		var all [][]string
		for _, root := range roots {
			family, err := families(t, root)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			all = append(all, family)
		}
		t.lock(slices.Concat(all...)...)
		if err := t.Flush(); err != nil {
			return err
		}
		for _, family := range all {
			family = slices.DeleteFunc(family, func(id string) bool { return t.session(id).Status == "" })
			if slices.ContainsFunc(family, func(id string) bool { return !may(t.session(id).Info) }) {
				continue
			}
			for _, id := range family {
				t.session(id).Info = store.Info{}
			}
			erased = append(erased, family...)
		}
		return t.eraseEntries(erased)
	})
	if err != nil {
		return 0, err
	}
	return len(erased), nil
}

// Orphans implements [store.Pruner].
func (s *Store) Orphans(ctx context.Context) ([]store.Info, error) {
	return s.infos(ctx, func(c Conn, row func(Row) error) {
		c.Query(row, "SELECT "+columns+` FROM errand_sessions child WHERE parent > ''
			AND NOT EXISTS (SELECT 1 FROM errand_sessions s WHERE s.id = child.parent)`)
	})
}

// TrimBroadcasts implements [store.Pruner].
func (s *Store) TrimBroadcasts(ctx context.Context, through int64) error {
	var base int64
	err := s.transact(ctx, func(t *txn) error {
		t.lock("")
		if err := t.Flush(); err != nil {
			return err
		}
		log := t.session("")
		base = min(max(through, log.Base), log.Seq)
		if base > log.Base {
			t.Exec("DELETE FROM errand_keys WHERE session = '' AND seq <= $1", base)
		}
		log.Base = base
		return nil
	})
	// The rows go a few at a time, so that other writers get their turn.
	for after := int64(0); err == nil && after < base; {
		from := after
		err = s.db.Do(ctx, Write, func(c Conn) error {
			c.Query(Into(&after), `SELECT COALESCE(max(seq), $2) FROM (SELECT seq FROM errand_log
				WHERE session = '' AND seq > $1 AND seq <= $2 ORDER BY seq LIMIT 1000) AS batch`, from, base)
			if err := c.Flush(); err != nil {
				return err
			}
			c.Exec(`DELETE FROM errand_log WHERE session = '' AND seq > $1 AND seq <= $2
				AND NOT EXISTS (SELECT 1 FROM errand_log l WHERE l.broadcast = errand_log.seq)`, from, after)
			return nil
		})
	}
	if err != nil || base == 0 {
		return err
	}
	return s.scrub(ctx, false)
}

// families returns the ids of the named sessions and their descendants, sorted.
func families(c Conn, roots ...string) ([]string, error) {
	var found []string
	for _, root := range roots {
		c.Query(collect(&found), "SELECT id FROM errand_sessions WHERE id = $1 AND id <> ''", root)
	}
	if err := c.Flush(); err != nil {
		return nil, err
	}
	for i, root := range roots {
		if i == len(found) || found[i] != root {
			return nil, notFound(root)
		}
	}
	return withDescendants(c, found)
}

// withDescendants returns the ids with those of their descendants, sorted.
func withDescendants(c Conn, found []string) ([]string, error) {
	seen := map[string]bool{}
	for len(found) > 0 {
		var children []string
		for _, id := range found {
			if !seen[id] {
				seen[id] = true
				// The order keeps PostgreSQL on the index, though most sessions have the same parent.
				c.Query(collect(&children), "SELECT id FROM errand_sessions WHERE parent = $1 ORDER BY status, updated", id)
			}
		}
		if err := c.Flush(); err != nil {
			return nil, err
		}
		found = children
	}
	return slices.Sorted(maps.Keys(seen)), nil
}
