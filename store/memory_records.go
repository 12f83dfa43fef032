package store

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/errand/errand/store/driver"
)

// records holds the lists of a [Memory]. Its zero value is ready.
type records struct {
	lists     map[string][]*Record // each in order
	byName    map[recordName]*Record
	bySession map[string]map[*Record]bool
	byGroup   map[recordName]map[*Record]bool // by list and group
}

type recordName struct{ list, id string }

func inOrder(a, b *Record) int { return a.Compare(*b) }

func (x *records) put(records []Record) {
	for _, r := range records {
		if old := x.byName[recordName{r.List, r.ID}]; old != nil {
			x.remove(old)
		}
		if r.Data == nil {
			continue
		}
		r.Time, r.Updated, r.Data = r.Time.Truncate(time.Microsecond), r.Updated.Truncate(time.Microsecond), bytes.Clone(r.Data)
		at, _ := slices.BinarySearchFunc(x.lists[r.List], &r, inOrder)
		putNew(&x.lists, r.List, nil)
		x.lists[r.List] = slices.Insert(x.lists[r.List], at, &r)
		putNew(&x.byName, recordName{r.List, r.ID}, &r)
		putNew(&x.bySession, r.Session, map[*Record]bool{})
		x.bySession[r.Session][&r] = true
		if group := (recordName{r.List, r.Group}); r.Group != "" {
			putNew(&x.byGroup, group, map[*Record]bool{})
			x.byGroup[group][&r] = true
		}
	}
}

func (x *records) remove(r *Record) {
	at, _ := slices.BinarySearchFunc(x.lists[r.List], r, inOrder)
	x.lists[r.List] = slices.Delete(x.lists[r.List], at, at+1)
	x.forget(r)
}

// forget finishes the removal of a record that has left its list.
func (x *records) forget(r *Record) {
	delete(x.byName, recordName{r.List, r.ID})
	delete(x.bySession[r.Session], r)
	if len(x.lists[r.List]) == 0 {
		delete(x.lists, r.List)
	}
	if len(x.bySession[r.Session]) == 0 {
		delete(x.bySession, r.Session)
	}
	group := recordName{r.List, r.Group}
	delete(x.byGroup[group], r)
	if len(x.byGroup[group]) == 0 {
		delete(x.byGroup, group)
	}
}

func (x *records) removeAll(gone func(*Record) bool) {
	for name, list := range x.lists {
		x.lists[name] = slices.DeleteFunc(list, gone)
	}
	for _, r := range x.byName {
		if gone(r) {
			x.forget(r)
		}
	}
}

func (x *records) removeOf(session string, gone func(*Record) bool) {
	for r := range x.bySession[session] {
		if gone(r) {
			x.remove(r)
		}
	}
}

// of returns a session's records, or all if it is session "".
func (x *records) of(info Info) (list []Record) {
	for _, r := range x.byName {
		if info.ID == "" || r.Session == info.ID && r.Owner == info.Owner {
			list = append(list, *r)
		}
	}
	return list
}

// Records implements [Recorder].
func (m *Memory) Records(ctx context.Context, q RecordQuery) ([]Record, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	list := m.records.lists[q.List]
	switch at, found := slices.BinarySearchFunc(list, &Record{Time: q.After, ID: q.AfterID}, inOrder); {
	case q.After.IsZero():
	case q.Backward:
		list = list[:at]
	case found:
		list = list[at+1:]
	default:
		list = list[at:]
	}
	page := make([]Record, min(len(list), q.Size()))
	for i := range page {
		page[i] = *list[i]
		if q.Backward {
			page[i] = *list[len(list)-1-i]
		}
	}
	return page, nil
}

// RecordGroups implements [Recorder].
func (m *Memory) RecordGroups(ctx context.Context, list string) (map[string][]string, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	groups := map[string][]string{}
	for _, r := range m.records.lists[list] {
		if r.Group != "" {
			groups[r.Group] = append(groups[r.Group], r.ID)
		}
	}
	return groups, nil
}

// GroupRecords implements [Recorder].
func (m *Memory) GroupRecords(ctx context.Context, list string, groups ...string) (found []Record, err error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		for r := range m.records.byGroup[recordName{list, group}] {
			found = append(found, *r)
		}
	}
	return found, nil
}

// PutRecords implements [Recorder].
func (m *Memory) PutRecords(ctx context.Context, records ...Record) error {
	if err := driver.CheckRecords(records); err != nil {
		return err
	}
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	m.records.put(records)
	return nil
}

// ExpireRecords implements [Recorder].
func (m *Memory) ExpireRecords(ctx context.Context, before time.Time) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	m.records.removeAll(func(r *Record) bool { return r.Lasting && r.Updated.Before(before) })
	return nil
}
