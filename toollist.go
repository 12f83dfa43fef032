package errand

import (
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/internal/brief"
	"github.com/errand/errand/model"
)

// This file makes the list of tools that a request holds.

// describeTool is a tool's description as the model sees it.
func describeTool(it *item) string {
	text := it.tool.Description
	if !it.standing && it.tool.Operation != "" {
		// The line after the operation is its summary, a sentence without a full stop.
		rest := strings.TrimSpace(strings.TrimPrefix(text, it.tool.Operation))
		if summary, more, _ := strings.Cut(rest, "\n"); startsUpper(strings.TrimSpace(more)) {
			rest = summary + "\n\n" + more
		}
		text = strings.TrimSpace(it.tool.Operation + " " + brief.Join(brief.Sentences(rest), descriptionBytes))
	}
	if fields := it.form.Personal(); len(fields) > 0 {
		text += "\nThe user is asked for: " + strings.Join(fields, ", ")
	}
	return text
}

func startsUpper(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsUpper(first)
}

// A standing is the tools that every request begins with.
type standing struct {
	tools  []model.Tool
	digest uint64
	tokens int
	// latest is the last request's tools, which the next is likely to have too.
	latest atomic.Pointer[[]model.Tool]
}

// standing is the same for all of an agent's sessions, unless skills narrow it.
func (r *run) standing() *standing {
	known := r.catalog.standing.Load()
	if known != nil && !r.narrowed() {
		return known
	}
	c, s := r.catalog, new(standing)
	add := func(it *item) {
		if it.prepare(r.agent).err == nil {
			s.tools, s.tokens = append(s.tools, it.shown), s.tokens+it.tokens
		}
	}
	if c.whole {
		for _, it := range c.items {
			if r.skillsAllow(it) {
				add(it)
			}
		}
	}
	for _, it := range c.builtins {
		switch it.tool.Name {
		case model.AskPerson, readResultName:
		case model.SearchTools:
			if !c.whole {
				add(it)
			}
		default:
			if r.skillsAllow(it) {
				add(it)
			}
		}
	}
	d := xxhash.New()
	hashTools(d, s.tools)
	if s.digest = d.Sum64(); !r.narrowed() {
		c.standing.Store(s)
	}
	return s
}

// offeredTools are the standing tools, then the selected ones in the order in
// which they joined, so that a new one never moves another.
func (r *run) offeredTools() []model.Tool {
	s, selected := r.standing(), make([]model.Tool, 0, 4)
	for o, it := range r.selected {
		selected = append(selected, it.shown)
		selected[len(selected)-1].Late = o.late
	}
	same := func(a, b model.Tool) bool { return a.Name == b.Name && a.Late == b.Late }
	if latest := s.latest.Load(); latest != nil && slices.EqualFunc((*latest)[len(s.tools):], selected, same) {
		return *latest
	}
	tools := slices.Clip(slices.Concat(s.tools, selected))
	s.latest.Store(&tools)
	return tools
}

// selected yields the offers that the catalogue can still make good.
func (r *run) selected(yield func(offer, *item) bool) {
	for _, o := range r.Offered {
		if it := r.catalog.byName[o.Name]; it != nil && it.prepare(r.agent).err == nil && (it.standing || !r.catalog.whole) && !yield(o, it) {
			return
		}
	}
}
