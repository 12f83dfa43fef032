package catalog

import (
	"runtime"
	"sync"
	"weak"

	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/tool"
)

// A Cache keeps the latest catalogues of agents, of type A, for as long as each agent
// lives. Indexing 10,000 tools is too dear to repeat, and with the cache outside
// it an agent is plain data. The zero value is ready.
type Cache[A any] struct {
	agents sync.Map // from weak.Pointer[A] to a *sync.Map, from variant to *catalogs
}

// catalogs has one for each slice that the source gives. Owners with the same tools share it.
type catalogs = recent.Cache[[]*tool.Tool, *Catalog]

// Get returns an agent's catalogue, made anew only for a slice that the source has
// not returned of late. Variant tells apart the settings that one agent is used with.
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
	latest, known := variants.Load(variant)
	if !known {
		latest, _ = variants.LoadOrStore(variant, new(catalogs))
	}
	return latest.(*catalogs).Get(tools, same.Items, func() (*Catalog, error) { return New(tools, settings()) })
}
