package store

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/errand/errand/store/driver"
)

// Snapshots implements [Archiver].
func (m *Memory) Snapshots(ctx context.Context, sessions ...string) iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		snapshots, err := m.snapshots(ctx, sessions)
		if err != nil {
			yield(Snapshot{}, err)
		}
		for _, s := range snapshots {
			if !yield(s, nil) {
				return
			}
		}
	}
}

func (m *Memory) snapshots(ctx context.Context, ids []string) ([]Snapshot, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	found, err := m.families(ids...)
	if len(ids) == 0 {
		found = slices.Collect(maps.Values(m.sessions))
		if len(m.broadcasts.events)+len(m.broadcasts.values)+len(m.records.byName) > 0 {
			found = append(found, &m.broadcasts)
		}
	}
	slices.SortFunc(found, func(a, b *session) int { return cmp.Compare(a.ID, b.ID) })
	snapshots, now := make([]Snapshot, len(found)), time.Now()
	for i, s := range found {
		snapshot := Snapshot{Info: s.info(now), Events: slices.Clip(s.events), Blobs: maps.Clone(s.blobs), Keys: maps.Clone(s.keys)}
		for key, v := range s.values {
			putNew(&snapshot.Values, key, v.data)
		}
		if len(ids) > 0 || s.ID == "" {
			snapshot.Records = m.records.of(s.Info)
		}
		snapshots[i] = driver.Renumbered(snapshot)
	}
	return snapshots, err
}

// Restore implements [Archiver].
func (m *Memory) Restore(ctx context.Context, snapshots iter.Seq2[Snapshot, error]) error {
	var all []Snapshot
	for s, err := range snapshots {
		if err != nil {
			return err
		}
		all = append(all, s)
	}
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	// Nothing is changed until all is known to fit.
	infos, values, now := map[string]Info{}, map[Key][]byte{}, time.Now()
	for key, v := range m.broadcasts.values {
		values[key] = v.data
	}
	for i, s := range all {
		info, seen := infos[s.ID]
		if !seen {
			info = m.log(s.ID).Info
		}
		events, keys, err := driver.Restore(s, &info, now)
		if err != nil {
			return err
		}
		for key, data := range s.Values {
			if old, ok := values[key]; ok && !bytes.Equal(old, data) {
				return driver.ExistsError(key)
			}
			values[key] = data
		}
		infos[s.ID] = info
		all[i].Info, all[i].Events, all[i].Keys = info, events, keys
	}
	for _, restored := range all {
		s := m.log(restored.ID)
		m.update(s, restored.Info)
		s.add(restored.Events, restored.Blobs)
		m.records.put(restored.Records)
		for key, seq := range restored.Keys {
			putNew(&s.keys, key, seq)
		}
		for key, data := range restored.Values {
			m.addValue(s, key, data)
		}
	}
	return nil
}
