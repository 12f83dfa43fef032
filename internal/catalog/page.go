package catalog

import (
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/tool"
)

// This file adds a page's tools to one session. They are in no catalogue, which
// sessions share, and join the end of the list as a tool that was found does.

// PageEntry prepares one of a page's tools.
func PageEntry(t *tool.Tool) *Entry {
	e := &Entry{Tool: t, Builtin: true}
	e.prepare(nil)
	return e
}

// Takes reports whether a name is that of one of the catalogue's tools, even a denied one.
func (c *Catalog) Takes(name string) bool {
	return c.denied[name] || c.byName[name] != nil || c.byName[names.Legal(name)] != nil || c.byID[name] != nil
}

// Resembled returns one of some names that is, or would be mistaken for, that of a tool in the catalogue.
func (c *Catalog) Resembled(others []string) (name string, found bool) {
	loose := map[string]string{}
	for _, name := range others {
		if c.Takes(name) {
			return name, true
		}
		loose[names.Loose(name)] = name
	}
	for _, e := range slices.Concat(c.builtins, c.entries) {
		if name, found := loose[names.Loose(e.Tool.Name)]; found {
			return name, true
		}
	}
	return "", false
}

// Get is [Catalog.Get], and also finds the page's tools.
func (s *Selector) Get(name string) *Entry {
	if e := s.Catalog.Get(name); e != nil {
		return e
	}
	return s.PageTool(name)
}

// PageTool returns the page's tool with a name, or nil. The catalogue's own comes first,
// also when it has joined since the page was checked.
func (s *Selector) PageTool(name string) *Entry {
	for _, e := range s.Page {
		if (e.Tool.Name == name || e.definition.Name == name) && !s.Takes(e.Tool.Name) {
			return e
		}
	}
	return nil
}

// OfferPage offers the page's tools that are new or have changed. Their order on the page does not count.
func (s *Selector) OfferPage() {
	if len(s.Page) == 0 {
		return
	}
	byName := func(a, b *Entry) int { return strings.Compare(a.Tool.Name, b.Tool.Name) }
	for _, o := range slices.Clone(s.State.Offers()) {
		if e := s.PageTool(o.Name); e != nil && e.digest != o.Digest {
			s.withdraw(o.Name, "its definition has changed")
		}
	}
	for _, e := range slices.SortedFunc(slices.Values(s.Page), byName) {
		name := e.Tool.Name
		if s.State.IsOffered(name) || s.PageTool(name) != e || e.Err != nil || !s.Allows(e) {
			continue
		}
		s.Initialize() // a large result needs read_result
		if most := s.settings.MaxTools; most > 0 && len(s.Definitions()) >= most {
			return
		}
		s.Log.Emit(event.ToolSelected{Tool: name, Reason: "the page offers it", Digest: e.digest})
	}
}
