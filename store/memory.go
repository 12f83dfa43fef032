package store

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store/driver"
)

// Memory is a Store that forgets on exit. Its zero value is ready to use, and
// it starts no goroutine.
type Memory struct {
	mu       sync.Mutex
	sessions map[string]*session
	// broadcasts is session "", which also has the values of no session.
	broadcasts session
	// serial numbers leases and versions of values, so that none comes twice.
	serial int64
	// erased is the latest Created of an erased session.
	erased time.Time

	due      dueHeap
	roots    index[Status] // sessions with no parent
	children index[string]
	hearing  index[string] // by topic

	outboxes map[string]*outbox // by name
	records  records
}

var _ Full = (*Memory)(nil)

// A session is all that memory holds under one id. Only [Memory.update] and
// [Memory.schedule] change its Info, so that the indexes agree with it.
type session struct {
	Info
	events []event.Event
	blobs  map[string][]byte
	keys   map[string]int64
	values map[Key]value
	place  int // in Memory.due, if WakeAt is set
}

// lock takes the mutex unless ctx has ended, which fails a call to any store.
func (m *Memory) lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	return nil
}

// log returns a session, the broadcasts for "", or else a blank that is not kept.
func (m *Memory) log(id string) *session {
	if id == "" {
		return &m.broadcasts
	}
	if s := m.sessions[id]; s != nil {
		return s
	}
	return new(session)
}

// Append implements [Store].
func (m *Memory) Append(ctx context.Context, c Commit) (Receipt, error) {
	if err := driver.CheckCommit(c); err != nil {
		return Receipt{}, err
	}
	if err := m.lock(ctx); err != nil {
		return Receipt{}, err
	}
	defer m.mu.Unlock()
	now := time.Now()
	receipt, err := m.commit(c, now)
	if len(m.outboxes) > 0 {
		m.addEntries(m.log(c.Session).Info, receipt.Events, now)
	}
	return receipt, err
}

func (m *Memory) commit(c Commit, now time.Time) (Receipt, error) {
	s := m.log(c.Session)
	if seq, ok := s.keys[c.Key]; ok && c.Key != "" {
		return Receipt{Seq: seq, Duplicate: true}, nil
	}
	info := s.Info
	receipt, err := driver.Apply(c, &info, now)
	if err != nil {
		return Receipt{}, err
	}
	if s.Status == "" && !info.Created.After(m.erased) { // a coarse clock must not make two sessions look alike
		info.Created = m.erased.Add(time.Nanosecond)
		receipt.Created = info.Created
	}
	m.update(s, info)
	s.add(receipt.Events, c.Blobs)
	m.records.put(c.Records)
	if c.Key != "" {
		putNew(&s.keys, c.Key, receipt.Seq)
	}
	if driver.Claims(c, s.Info, now) {
		receipt.Claimed = new(m.claim(s, now, c.Claim))
	}
	return receipt, nil
}

func (s *session) add(events []event.Event, blobs map[string][]byte) {
	s.events = append(s.events, events...)
	for id, data := range blobs {
		putNew(&s.blobs, id, bytes.Clone(data))
	}
}

// Read implements [Store].
func (m *Memory) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	s := m.log(session)
	events := s.eventsAfter(after)
	if limit > 0 {
		events = events[:min(limit, len(events))]
	}
	return slices.Clone(events), nil
}

// eventsAfter counts from the end, since the broadcasts may have lost their start.
func (s *session) eventsAfter(seq int64) []event.Event {
	kept := int64(len(s.events))
	return s.events[kept-min(max(s.Seq-max(seq, 0), 0), kept):]
}

// Blob implements [Store].
func (m *Memory) Blob(ctx context.Context, session, id string) ([]byte, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	data, ok := m.log(session).blobs[id]
	if !ok {
		return nil, fmt.Errorf("blob %q of session %q: %w", id, session, ErrNotFound)
	}
	return data, nil
}

// Broadcast implements [Store].
func (m *Memory) Broadcast(ctx context.Context, key string, e event.Event) (Receipt, []string, error) {
	if err := driver.CheckBroadcast(key, e); err != nil {
		return Receipt{}, nil, err
	}
	if err := m.lock(ctx); err != nil {
		return Receipt{}, nil, err
	}
	defer m.mu.Unlock()
	now, events := time.Now(), []event.Event{e}
	receipt, err := m.commit(Commit{Key: key, Events: events}, now)
	if err != nil || receipt.Duplicate {
		return receipt, nil, err
	}
	m.addEntries(m.broadcasts.Info, receipt.Events, now)
	var woken []string
	for _, pattern := range event.Patterns(e.Name()) {
		for s := range m.hearing[pattern] {
			woken = append(woken, s.ID)
		}
	}
	slices.Sort(woken)
	woken = slices.Compact(woken)
	for _, id := range woken {
		_, _ = m.commit(Commit{Session: id, Events: events, Wake: true}, now) // it has no condition to fail
	}
	return receipt, woken, nil
}

// Claim implements [Store].
func (m *Memory) Claim(ctx context.Context, session string, ttl time.Duration) (Info, bool, error) {
	if err := m.lock(ctx); err != nil {
		return Info{}, false, err
	}
	defer m.mu.Unlock()
	s, now := m.sessions[session], time.Now()
	if s == nil || !s.DueAt(now) {
		return Info{}, false, nil
	}
	return m.claim(s, now, ttl), true, nil
}

// ClaimDue implements [Store].
func (m *Memory) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]Info, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	now := time.Now()
	// All leave the heap first, since a lease with no time would be due again.
	var due, others []*session
	for len(due) < limit && len(m.due) > 0 && m.due[0].DueAt(now) {
		if s := m.due[0]; queue == "" || s.Queue == queue {
			due = append(due, s)
			m.schedule(s, time.Time{})
		} else {
			others = append(others, s)
			heap.Pop(&m.due)
		}
	}
	for _, s := range others {
		heap.Push(&m.due, s)
	}
	var claimed []Info
	for _, s := range due {
		claimed = append(claimed, m.claim(s, now, ttl))
	}
	return claimed, nil
}

func (m *Memory) claim(s *session, now time.Time, ttl time.Duration) Info {
	m.serial++
	info := s.Info
	info.Status, info.Epoch, info.WakeAt = Running, m.serial, now.Add(ttl)
	m.update(s, info)
	return s.info(now)
}

// Renew implements [Store].
func (m *Memory) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	var lost []string
	for id, epoch := range leases {
		if s := m.sessions[id]; s != nil && epoch != 0 && s.Epoch == epoch {
			m.schedule(s, time.Now().Add(ttl))
		} else {
			lost = append(lost, id)
		}
	}
	slices.Sort(lost)
	return lost, nil
}

func (s *session) info(now time.Time) Info {
	info := s.Info
	info.Due = info.DueAt(now)
	return info
}

// Infos implements [Store].
func (m *Memory) Infos(ctx context.Context, sessions ...string) ([]Info, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	if len(sessions) > 1 {
		sessions = slices.Compact(slices.Sorted(slices.Values(sessions)))
	}
	infos := make([]Info, 0, len(sessions))
	now := time.Now()
	for _, id := range sessions {
		if s := m.sessions[id]; s != nil {
			infos = append(infos, s.info(now))
		}
	}
	return infos, nil
}

// List implements [Store].
func (m *Memory) List(ctx context.Context, q Query) ([]Info, error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	var sets []set
	switch {
	case q.Parent != "":
		sets = []set{m.children[q.Parent]}
	case q.Status != "":
		sets = []set{m.roots[q.Status]}
	default:
		sets = slices.Collect(maps.Values(m.roots))
	}
	cursor := &session{Info: Info{Updated: q.Before, ID: q.BeforeID}}
	var found []*session
	for _, set := range sets {
		for s := range set {
			if s.Owner == cmp.Or(q.Owner, s.Owner) && s.Status == cmp.Or(q.Status, s.Status) &&
				(q.Before.IsZero() || newestFirst(cursor, s) < 0) {
				found = append(found, s)
			}
		}
	}
	slices.SortFunc(found, newestFirst)
	infos, now := make([]Info, min(len(found), q.Size())), time.Now()
	for i := range infos {
		infos[i] = found[i].info(now)
	}
	return infos, nil
}

func newestFirst(a, b *session) int {
	// By the wall clock, which is all that a cursor keeps once it has been JSON.
	return cmp.Or(b.Updated.Round(0).Compare(a.Updated), cmp.Compare(b.ID, a.ID))
}
