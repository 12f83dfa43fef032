// Package catalog decides which of an agent's tools a request holds. A catalogue
// may have 10,000, and the model sees only a few.
//
// A [Catalog] is derived from the tools once and shared by all sessions. A
// [Selector] works on one session, and changes what is offered only by events.
package catalog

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
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/recent"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// Settings are an agent's, as far as they bear on its tools.
type Settings struct {
	// Builtins are the operator's tools that are always offered. Own are errand's,
	// such as search_tools, which work on the session itself.
	Builtins, Own tool.Set
	// Helpers are errand's too, but are offered with the first tools, if Helps says
	// that they are of use. They give way to a tool of the same name: see [OwnName].
	Helpers tool.Set
	Helps   func(helper, t *tool.Tool) bool
	// Skills describes each skill that the model may load, as if it were a tool.
	Skills tool.Set
	// Personal picks the fields that a person fills.
	Personal func(*tool.Tool, tool.Field) bool

	// Budget is the tokens to spend on tools for one message, if not the default.
	Budget int
	// All offers every tool at once, and Eager some from the first message on.
	All, Eager bool
	Index      index.Config
	// Chooser, if set, picks tools instead of the index, Group at a time.
	Chooser model.Model
	Group   int
	// Window and MaxTools are the limits of the model that is offered the tools.
	Window, MaxTools int
	// ForPerson says that the model shows definitions to a person, one at a time.
	ForPerson bool
}

// A Catalog is an agent's tools, ready to be offered and called. It is safe for
// concurrent use, and is made only as far as it is used.
type Catalog struct {
	settings Settings
	// entries can be selected, and builtins are always there. Neither has denied tools.
	entries  []*Entry
	builtins []*Entry
	byName   map[string]*Entry // by real and by legal name
	byID     map[string]*Entry
	denied   map[string]bool
	index    func() *index.Index
	skills   func() *index.Index
	about    func() string
	// experience holds what the latest lists of lessons have taught the index.
	experience recent.Cache[[]index.Example, *index.Experience]
	// whole says that all the entries are offered at once.
	whole bool
	// programs says that some tool runs programs, which need the shapes of results.
	programs bool
	// opening is that of a session with no active skill.
	opening atomic.Pointer[Opening]
}

// An Entry is one tool, with how the model sees it.
type Entry struct {
	Tool *tool.Tool
	// Own marks a tool of errand's, which no policy governs.
	Own bool
	// Builtin marks a tool that is offered without being selected. Late adds that it
	// joins with the first tools of the catalogue.
	Builtin, Late bool

	// The rest is read from the tool's schema on first use. If that fails, Err says why.
	once       sync.Once
	Form       *form.Form
	Err        error
	definition model.Tool
	tokens     int
	digest     string
	// returns gives the shape of a result, if programs need it. Most entries are
	// only weighed and never offered, so it waits until it is asked for.
	returns func() string
	// sharesArguments says that another tool's description of an argument may stand for its own.
	sharesArguments bool
}

// New returns the catalogue of these tools.
func New(tools []*tool.Tool, settings Settings) (*Catalog, error) {
	c := &Catalog{settings: settings, byName: make(map[string]*Entry, len(tools)), byID: make(map[string]*Entry, len(tools)), denied: map[string]bool{}}
	for i, t := range slices.Concat(settings.Builtins, settings.Own) {
		if t.Permission == tool.Deny {
			c.denied[t.Name] = true
			continue
		}
		entry := &Entry{Tool: t, Builtin: true, Own: i >= len(settings.Builtins), Late: t.Script != nil}
		c.builtins, c.byName[t.Name] = append(c.builtins, entry), entry
	}
	entries := make([]Entry, len(tools))
	usable := make([]*tool.Tool, 0, len(tools))
	for i, t := range tools {
		if t.Permission == tool.Deny {
			c.denied[t.Name] = true
			continue
		}
		if other := c.byName[t.Name]; other != nil && other.Builtin {
			renamed := *t // an API may well have an operation called search_tools or show
			renamed.Name += "_api"
			t = &renamed
		}
		if c.byName[t.Name] != nil {
			return nil, fault.Invalid("two tools are named %q: rename one, or combine their sources with tool.Join", t.Name)
		}
		entries[i].Tool = t
		c.entries, usable = append(c.entries, &entries[i]), append(usable, t)
		c.byName[t.Name], c.byName[names.Legal(t.Name)] = &entries[i], &entries[i]
	}
	for _, e := range slices.Concat(c.builtins, c.entries) {
		c.byID[e.Tool.ID] = e
	}
	delete(c.byID, "")
	c.addHelpers()
	c.index = sync.OnceValue(func() *index.Index { return index.New(usable, settings.Index) })
	c.skills = sync.OnceValue(func() *index.Index { return index.New(settings.Skills, index.Config{}) })
	runsPrograms := func(e *Entry) bool { return e.Tool.Script != nil }
	c.programs = slices.ContainsFunc(c.builtins, runsPrograms) || slices.ContainsFunc(c.entries, runsPrograms)
	c.whole = c.fitsWhole()
	c.about = sync.OnceValue(func() string { return c.describeAPIs() + c.instructions() })
	return c, nil
}

// OwnName is a name of one of errand's helpers that no other tool takes.
func OwnName(helper string) string { return "errand_" + helper }

func (c *Catalog) addHelpers() {
	others := slices.Concat(c.builtins, c.entries)
	for _, helper := range c.settings.Helpers {
		named := *helper
		if c.byName[named.Name] != nil || c.denied[named.Name] {
			named.Name = OwnName(helper.Name)
		}
		e := &Entry{Tool: &named, Own: true, Builtin: true, Late: true}
		c.byName[named.Name], c.byName[OwnName(helper.Name)] = e, e
		if slices.ContainsFunc(others, func(other *Entry) bool { return c.settings.Helps(helper, other.Tool) }) {
			c.builtins = append(c.builtins, e)
		}
	}
}

// Get returns the tool with exactly this name, or nil.
func (c *Catalog) Get(name string) *Entry {
	e := c.byName[name]
	if e != nil {
		e.once.Do(func() {
			e.prepare(c.settings.Personal)
			e.sharesArguments = e.Tool.Operation != "" && !c.settings.ForPerson
			if c.programs {
				e.returns = sync.OnceValue(func() string { return shapeOf(e) })
			}
		})
	}
	return e
}

func (e *Entry) prepare(personal func(*tool.Tool, tool.Field) bool) {
	if e.Own {
		personal = nil
	}
	e.Form, e.Err = form.New(e.Tool, personal)
	if e.Err != nil {
		return
	}
	e.definition = model.Tool{Name: names.Legal(e.Tool.Name), Description: e.describe(), Parameters: e.Form.Parameters()}
	d := xxhash.New()
	fold.HashTools(d, []model.Tool{e.definition})
	e.digest = strconv.FormatUint(d.Sum64()>>32, 16)
	e.tokens = 12 + tokens.Estimate(e.definition.Name) + tokens.Estimate(e.definition.Description) + tokens.Estimate(e.definition.Parameters)
}

// SearchSkills ranks the skills for a query.
func (c *Catalog) SearchSkills(ctx context.Context, q index.Query) ([]index.Match, error) {
	return c.skills().Search(ctx, q)
}

// Writes reports whether any of the agent's tools may change something.
func (c *Catalog) Writes() bool {
	writes := func(e *Entry) bool { return !e.Own && !e.Tool.ReadOnly && e.Tool.Script == nil }
	return slices.ContainsFunc(c.entries, writes) || slices.ContainsFunc(c.builtins, writes)
}

// Ranks reports whether the index picks the tools, or is searched for them.
func (c *Catalog) Ranks() bool { return !c.whole }

// Denies reports whether the operator has denied a tool of that name.
func (c *Catalog) Denies(name string) bool { return c.denied[name] }

// Find returns the tool that a model means by a name, or a tool by an ID, or nil. A name that differs
// only in case or punctuation counts if just one tool fits it.
func (c *Catalog) Find(name string) *Entry {
	if e := c.byID[name]; e != nil && c.byName[name] == nil {
		name = e.Tool.Name
	}
	if e := c.Get(name); e != nil || c.denied[name] {
		return e
	}
	var found *Entry
	wanted := names.Loose(strings.TrimPrefix(name, "functions."))
	for _, e := range slices.Concat(c.builtins, c.entries) {
		if names.Loose(e.Tool.Name) != wanted {
			continue
		}
		if found != nil {
			return nil
		}
		found = c.Get(e.Tool.Name)
	}
	return found
}

// Names returns the names by which a model calls the tools that can be selected.
func (c *Catalog) Names() []string {
	known := make([]string, len(c.entries))
	for i, e := range c.entries {
		known[i] = names.Legal(e.Tool.Name)
	}
	return known
}

// Missing tells the model why a name finds no tool, and what it may have meant.
func (c *Catalog) Missing(name string) string {
	if c.denied[name] {
		return fmt.Sprintf("the operator does not allow %s.", name)
	}
	reason := fmt.Sprintf("there is no tool named %q.", clip.Text(name, 100))
	if nearest := names.Nearest(name, c.Names(), 3); len(nearest) > 0 {
		reason += " The closest are " + strings.Join(nearest, ", ") + "."
	}
	if !c.whole {
		reason += " " + model.SearchTools + " finds more."
	}
	return reason
}
