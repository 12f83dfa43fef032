package dialect

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// cacheSize bounds the bytes of schemas that are remembered.
const cacheSize = 8 << 20

type cacheKey struct {
	dialect Dialect
	schema  string
}

// Every session of an agent sends the same schemas, so each is bent only once.
var cache struct {
	sync.Mutex
	bent map[cacheKey]jsontext.Value
	size int
}

// Bend returns the schema in the dialect, with its members in their order. The
// result is shared, and must not be changed.
func (d Dialect) Bend(schema jsontext.Value) jsontext.Value {
	cache.Lock()
	bent := cache.bent[cacheKey{d, string(schema)}]
	cache.Unlock()
	if bent != nil {
		return bent
	}
	bent = d.rewrite(schema)
	cache.Lock()
	defer cache.Unlock()
	cache.size += len(schema)
	if cache.bent == nil || cache.size > cacheSize {
		cache.bent, cache.size = map[cacheKey]jsontext.Value{}, len(schema)
	}
	cache.bent[cacheKey{d, string(schema)}] = bent
	return bent
}
