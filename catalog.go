package errand

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// A catalog is what an agent derives from its tools, shared by all its sessions
// and made only as far as it is used.
type catalog struct {
	items []*item // those that are not denied
	// builtins are the agent's own and errand's, in the order in which they are offered.
	builtins []*item
	byName   map[string]*item // by real and by legal name
	denied   map[string]bool
	index    func() *index.Index
	// whole says that all the items are offered at once.
	whole      bool
	skillIndex func() *index.Index
	standing   atomic.Pointer[standing]
}

// An item is one tool, with how the model sees it.
type item struct {
	tool *tool.Tool
	// builtin is set for a tool that works on the run itself.
	builtin builtinFunc
	// standing marks a tool that is not selected from the catalogue.
	standing bool

	once   sync.Once
	form   *tool.Form
	shown  model.Tool
	tokens int
	digest string
	err    error
}

// prepare reads the tool's schema on first use.
func (it *item) prepare(a *Agent) *item {
	it.once.Do(func() {
		personal := a.Personal
		if it.builtin != nil {
			personal = nil
		}
		if it.form, it.err = tool.NewForm(it.tool, personal); it.err == nil {
			it.shown = model.Tool{Name: wireName(it.tool.Name), Description: describeTool(it), Parameters: it.form.Parameters()}
			d := xxhash.New()
			hashTools(d, []model.Tool{it.shown})
			it.digest = strconv.FormatUint(d.Sum64()>>32, 16)
			it.tokens = 12 + tokens.Estimate(it.shown.Name) + tokens.Estimate(it.shown.Description) + tokens.Estimate(it.shown.Parameters)
		}
	})
	return it
}

// loadCatalog returns the agent's catalog, made anew only if its tools changed.
func (a *Agent) loadCatalog(ctx context.Context) (*catalog, error) {
	var tools []*tool.Tool
	if a.Tools != nil {
		var err error
		if tools, err = a.Tools.Tools(ctx); err != nil {
			return nil, fmt.Errorf("list the tools: %w", err)
		}
	}
	for {
		stored := a.catalog.Load()
		if known, ok := stored.(*lazyCatalog); ok && tool.Same(known.source, tools) {
			return known.get()
		}
		fresh := &lazyCatalog{tools, sync.OnceValues(func() (*catalog, error) { return newCatalog(a, tools) })}
		if a.catalog.CompareAndSwap(stored, fresh) {
			return fresh.get()
		}
	}
}

// A lazyCatalog is made once, however many sessions begin at the same moment.
type lazyCatalog struct {
	source []*tool.Tool // as the source gave them
	get    func() (*catalog, error)
}

func newCatalog(a *Agent, tools []*tool.Tool) (*catalog, error) {
	c := &catalog{byName: make(map[string]*item, len(tools)), denied: map[string]bool{}}
	for _, it := range a.builtinItems() {
		if it.tool.Permission == tool.Deny {
			c.denied[it.tool.Name] = true
			continue
		}
		c.builtins, c.byName[it.tool.Name] = append(c.builtins, it), it
	}
	items := make([]item, len(tools))
	usable := make([]*tool.Tool, 0, len(tools))
	for i, t := range tools {
		if t.Permission == tool.Deny {
			c.denied[t.Name] = true
			continue
		}
		if other := c.byName[t.Name]; other != nil && other.standing {
			renamed := *t // an API may well have an operation called search_tools or show
			renamed.Name += "_api"
			t = &renamed
		}
		if c.byName[t.Name] != nil {
			return nil, invalid("two tools are named %q: rename one, or combine their sources with tool.Join", t.Name)
		}
		items[i].tool = t
		c.items, usable = append(c.items, &items[i]), append(usable, t)
		c.byName[t.Name], c.byName[wireName(t.Name)] = &items[i], &items[i]
	}
	c.index = sync.OnceValue(func() *index.Index { return index.New(usable, a.Selection.Index) })
	c.skillIndex = sync.OnceValue(func() *index.Index { return indexSkills(a.Skills) })
	c.whole = c.fitsWhole(a)
	return c, nil
}

// lookup finds a tool by the name that a model used. A name that differs only
// in case or punctuation counts if just one tool fits it.
func (r *run) lookup(name string) *item {
	if it := r.catalog.byName[name]; it != nil {
		if it.tool.Name == model.AskPerson && it.builtin != nil && !model.InfoOf(r.agent.Model).AsksPerson {
			return nil
		}
		return it.prepare(r.agent)
	}
	var found *item
	wanted := looseName(strings.TrimPrefix(name, "functions."))
	for _, it := range slices.Concat(r.catalog.builtins, r.catalog.items) {
		if looseName(it.tool.Name) == wanted {
			if found != nil {
				return nil
			}
			found = it
		}
	}
	if found == nil || r.catalog.denied[name] {
		return nil
	}
	return r.lookup(found.tool.Name)
}

func looseName(name string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune("_-./ ", c) {
			return -1
		}
		return c
	}, strings.ToLower(name))
}

// unknownTool tells the model what it may have meant.
func (r *run) unknownTool(name string) string {
	if r.catalog.denied[name] {
		return fmt.Sprintf("the operator does not allow %s.", name)
	}
	names := make([]string, len(r.catalog.items))
	for i, it := range r.catalog.items {
		names[i] = wireName(it.tool.Name)
	}
	reason := fmt.Sprintf("there is no tool named %q.", clip.Text(name, 100))
	if nearest := tool.Nearest(name, names, 3); len(nearest) > 0 {
		reason += " The closest are " + strings.Join(nearest, ", ") + "."
	}
	if !r.catalog.whole {
		reason += " " + model.SearchTools + " finds more."
	}
	return reason
}
