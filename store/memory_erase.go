package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/errand/errand/store/driver"
)

// Delete implements [Store].
func (m *Memory) Delete(ctx context.Context, session string, conditions ...func(Info) error) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	family, err := m.families(session)
	if err != nil {
		return err
	}
	for _, condition := range conditions {
		if err := condition(family[0].info(time.Now())); err != nil {
			return err
		}
	}
	m.erase(family)
	return nil
}

// Expire implements [Pruner].
func (m *Memory) Expire(ctx context.Context, before time.Time, sessions ...string) (erased int, err error) {
	if err := m.lock(ctx); err != nil {
		return 0, err
	}
	defer m.mu.Unlock()
	for _, id := range sessions {
		family, _ := m.families(id) // one that is gone has none
		if !slices.ContainsFunc(family, func(s *session) bool { return !s.Expired(before) }) {
			m.erase(family)
			erased += len(family)
		}
	}
	return erased, nil
}

// Erase implements [Eraser].
func (m *Memory) Erase(ctx context.Context, owner string, also ...string) (erased []Info, err error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	roots := slices.DeleteFunc(slices.Clone(also), func(id string) bool { return m.sessions[id] == nil })
	owned := func(key Key, _ value) bool { return owner != "" && key.Owner == owner }
	maps.DeleteFunc(m.broadcasts.values, owned)
	for id, s := range m.sessions {
		maps.DeleteFunc(s.values, owned)
		if owner != "" && s.Owner == owner {
			roots = append(roots, id)
		}
	}
	family, err := m.families(roots...)
	for _, s := range family {
		erased = append(erased, s.info(time.Now()))
	}
	m.erase(family)
	m.records.removeAll(func(r *Record) bool { return owner != "" && (r.Owner == owner || r.List == driver.OwnList(owner)) })
	for _, info := range erased {
		m.records.removeOf(info.ID, func(r *Record) bool { return r.Owner == info.Owner })
	}
	return erased, err
}

func (m *Memory) erase(family []*session) {
	for _, s := range family {
		if s.Created.After(m.erased) {
			m.erased = s.Created
		}
		m.eraseEntries(s.ID)
		m.records.removeOf(s.ID, func(r *Record) bool { return !r.Lasting })
		m.update(s, Info{})
	}
}

// Orphans implements [Pruner].
func (m *Memory) Orphans(ctx context.Context) (orphans []Info, err error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	now := time.Now()
	for parent, children := range m.children {
		if m.sessions[parent] == nil {
			for s := range children {
				orphans = append(orphans, s.info(now))
			}
		}
	}
	return orphans, nil
}

// TrimBroadcasts implements [Pruner].
func (m *Memory) TrimBroadcasts(ctx context.Context, through int64) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	s := &m.broadcasts
	s.events, s.Base = slices.Clone(s.eventsAfter(through)), min(max(through, s.Base), s.Seq)
	maps.DeleteFunc(s.keys, func(_ string, seq int64) bool { return seq <= through })
	return nil
}

// families returns the named sessions and their descendants.
func (m *Memory) families(ids ...string) ([]*session, error) {
	var found []*session
	seen := map[*session]bool{}
	add := func(s *session) {
		if !seen[s] {
			seen[s], found = true, append(found, s)
		}
	}
	for _, id := range ids {
		if m.sessions[id] == nil {
			return nil, fmt.Errorf("session %q: %w", id, ErrNotFound)
		}
		add(m.sessions[id])
	}
	for i := 0; i < len(found); i++ {
		for child := range m.children[found[i].ID] {
			add(child)
		}
	}
	return found, nil
}
