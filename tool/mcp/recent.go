package mcp

import (
	"container/list"
	"sync"
)

// recent keeps values up to a total size, and drops the oldest to make room. The
// newest always stays.
type recent[V any] struct {
	mu    sync.Mutex
	room  int
	order list.List // of entry[V]
	byKey map[string]*list.Element
}

type entry[V any] struct {
	key   string
	value V
	size  int
}

func newRecent[V any](room int) *recent[V] {
	return &recent[V]{room: room, byKey: map[string]*list.Element{}}
}

// put adds or replaces a value, which becomes the newest.
func (s *recent[V]) put(key string, value V, size int) {
	const overhead = 256
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.byKey[key]; old != nil {
		s.remove(old)
	}
	s.byKey[key] = s.order.PushBack(entry[V]{key, value, size + overhead})
	for s.room -= size + overhead; s.room < 0 && s.order.Len() > 1; {
		s.remove(s.order.Front())
	}
}

func (s *recent[V]) get(key string) (value V, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byKey[key]; e != nil {
		return e.Value.(entry[V]).value, true
	}
	return value, false
}

// newest returns the latest value that fits.
func (s *recent[V]) newest(fits func(V) bool) (value V, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := s.order.Back(); e != nil; e = e.Prev() {
		if v := e.Value.(entry[V]).value; fits(v) {
			return v, true
		}
	}
	return value, false
}

// take is get, but it succeeds only once.
func (s *recent[V]) take(key string) (value V, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byKey[key]; e != nil {
		return s.remove(e), true
	}
	return value, false
}

func (s *recent[V]) remove(e *list.Element) V {
	removed := s.order.Remove(e).(entry[V])
	delete(s.byKey, removed.key)
	s.room += removed.size
	return removed.value
}
