package catalog

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/internal/same"
	"github.com/errand/errand/tool"
)

// MaxAgents is how many agents a [Cache] serves before it forgets the one that has rested
// longest. An agent to which its own tools point is kept alive by its catalogue, so a
// program that makes many such agents would otherwise never be rid of them.
const MaxAgents = 1024

// A Cache keeps the latest catalogues of agents, of type A, for as long as each agent
// lives. Indexing 10,000 tools is too dear to repeat, and with the cache outside
// it an agent is plain data. The zero value is ready.
type Cache[A any] struct {
	mu     sync.Mutex
	agents map[weak.Pointer[A]]*cachedAgent
	uses   int64
}

type cachedAgent struct {
	variants sync.Map // of *catalogs
	lastUse  int64
	cleanup  runtime.Cleanup
}

// catalogs has one for each slice that the source gives. Owners with the same tools share it.
type catalogs = recent.Cache[[]*tool.Tool, *Catalog]

// Get returns an agent's catalogue, made anew only for a slice that the source has
// not returned of late. Variant tells apart the settings that one agent is used with.
func (c *Cache[A]) Get(agent *A, variant string, tools []*tool.Tool, settings func() Settings) (*Catalog, error) {
	variants := &c.use(agent).variants
	latest, known := variants.Load(variant)
	if !known {
		latest, _ = variants.LoadOrStore(variant, new(catalogs))
	}
	return latest.(*catalogs).Get(tools, same.Items, func() (*Catalog, error) { return New(tools, settings()) })
}

// use returns what is kept for an agent, which makes it the latest.
func (c *Cache[A]) use(agent *A) *cachedAgent {
	key := weak.Make(agent)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.agents == nil {
		c.agents = map[weak.Pointer[A]]*cachedAgent{}
	}
	if c.agents[key] == nil {
		c.makeRoom()
		c.agents[key] = &cachedAgent{cleanup: runtime.AddCleanup(agent, c.forget, key)}
	}
	c.uses++
	c.agents[key].lastUse = c.uses
	return c.agents[key]
}

func (c *Cache[A]) makeRoom() {
	if len(c.agents) < MaxAgents {
		return
	}
	oldest := slices.MinFunc(slices.Collect(maps.Keys(c.agents)), func(a, b weak.Pointer[A]) int {
		return cmp.Compare(c.agents[a].lastUse, c.agents[b].lastUse)
	})
	c.agents[oldest].cleanup.Stop()
	delete(c.agents, oldest)
}

func (c *Cache[A]) forget(key weak.Pointer[A]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.agents, key)
}
