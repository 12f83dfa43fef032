package catalog

import (
	"runtime"
	"sync"
	"weak"

	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/tool"
)

// A Cache keeps the catalogues of agents, of type A, for as long as each agent
// lives. Indexing 10,000 tools is too dear to repeat, and with the cache outside
// it an agent is plain data. The zero value is ready.
type Cache[A any] struct {
	agents sync.Map // from weak.Pointer[A] to a *sync.Map, from variant to *cached
}

// cached is made once, however many sessions begin at the same moment.
type cached struct {
	tools []*tool.Tool // as the source gave them
	get   func() (*Catalog, error)
}

// Get returns an agent's catalogue, made anew only if the source has returned
// another slice. Variant tells apart the settings that one agent is used with.
func (c *Cache[A]) Get(agent *A, variant string, tools []*tool.Tool, settings func() Settings) (*Catalog, error) {
	key := weak.Make(agent)
	stored, known := c.agents.Load(key)
	if !known {
		stored, known = c.agents.LoadOrStore(key, new(sync.Map))
	}
	if !known {
		runtime.AddCleanup(agent, func(key weak.Pointer[A]) { c.agents.Delete(key) }, key)
	}
	variants := stored.(*sync.Map)
	for {
		old, exists := variants.Load(variant)
		if exists && same.Slice(old.(*cached).tools, tools) {
			return old.(*cached).get()
		}
		filled := settings()
		fresh := &cached{tools, sync.OnceValues(func() (*Catalog, error) { return New(tools, filled) })}
		if exists {
			variants.CompareAndSwap(variant, old, fresh)
		} else {
			variants.LoadOrStore(variant, fresh)
		}
	}
}
