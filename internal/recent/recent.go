// Package recent keeps what was last derived from a source's tools, which may
// differ from one owner to the next.
package recent

import (
	"slices"
	"sync"
	"time"
)

const (
	// Size is the most values that a cache holds.
	Size = 32
	// idle is how long a value outlives its last use, once another has taken over.
	idle = 10 * time.Minute
)

// Cache holds the values that were used last. Its zero value is ready.
type Cache[K, V any] struct {
	mu      sync.Mutex
	entries []*entry[K, V] // the latest last
}

type entry[K, V any] struct {
	key  K
	get  func() (V, error)
	used time.Time
}

// Get returns the value for a key. It is made once, however many ask at the same
// moment, and holds up nobody who asks for another.
func (c *Cache[K, V]) Get(key K, same func(a, b K) bool, derive func() (V, error)) (V, error) {
	c.mu.Lock()
	var found *entry[K, V]
	if i := slices.IndexFunc(c.entries, func(e *entry[K, V]) bool { return same(e.key, key) }); i >= 0 {
		found = c.entries[i]
		c.entries = slices.Delete(c.entries, i, i+1)
	} else {
		found = &entry[K, V]{key: key, get: sync.OnceValues(derive)}
	}
	found.used = time.Now()
	c.entries = append(c.entries, found)
	for len(c.entries) > Size || found.used.Sub(c.entries[0].used) > idle {
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.mu.Unlock()
	return found.get()
}
