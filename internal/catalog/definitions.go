package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/internal/brief"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
)

// This file makes the list of tools that a request holds.

// descriptionBytes is how much of an operation's description is kept.
const descriptionBytes = 180

// describe returns a tool's description as the model sees it.
func (e *Entry) describe() string {
	text := e.Tool.Description
	if !e.Builtin && e.Tool.Operation != "" {
		// The line after the operation is its summary, a sentence without a full stop.
		rest := strings.TrimSpace(strings.TrimPrefix(text, e.Tool.Operation))
		summary, more, _ := strings.Cut(rest, "\n")
		if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(more)); unicode.IsUpper(first) {
			rest = summary + "\n\n" + more
		}
		sentences := brief.Sentences(rest)
		if len(sentences) > 1 && strings.HasPrefix(sentences[1], strings.TrimSuffix(sentences[0], ".")) {
			sentences = sentences[1:] // the first is only the start of the second
		}
		text = strings.TrimSpace(e.Tool.Operation + " " + brief.Join(sentences, descriptionBytes))
	}
	if fields := e.Form.Personal(); len(fields) > 0 {
		text += "\nThe user is asked for: " + strings.Join(fields, ", ")
	}
	return text
}

// An Opening is the tools that every request begins with: the built-in ones, and
// the catalogue if it is offered whole.
type Opening struct {
	Digest uint64
	tools  []model.Tool
	shapes shapes
	// latest is the last request's whole list, which the next is likely to have too.
	latest atomic.Pointer[toolList]
}

// toolList is the tools of one request, and their estimated size.
type toolList struct {
	tools  []model.Tool
	tokens int
}

// Opening is the same for all of an agent's sessions, unless skills narrow it.
func (s *Selector) Opening() *Opening {
	shared := len(s.Narrowed) == 0
	if known := s.opening.Load(); known != nil && shared {
		return known
	}
	entries := s.builtins
	if s.whole {
		entries = slices.Concat(s.entries, s.builtins)
	}
	o := new(Opening)
	for _, e := range entries {
		name := e.Tool.Name
		// read_result joins with the first tools, and only the offline model knows ask_person.
		hidden := e.Late || e.Own && (name == model.AskPerson || name == result.ReadName || name == model.SearchTools && s.whole)
		if !hidden && s.Allows(e) && s.Get(name) == e && e.Err == nil {
			o.tools = append(o.tools, o.shapes.define(e, false))
		}
	}
	d := xxhash.New()
	fold.HashTools(d, o.tools)
	o.Digest = d.Sum64()
	if shared {
		s.opening.Store(o)
	}
	return o
}

// Definitions returns the opening tools, then the selected ones in the order in
// which they joined, so that a new one never moves another.
func (s *Selector) Definitions() []model.Tool { return s.list().tools }

// Tokens estimates the size of [Selector.Definitions].
func (s *Selector) Tokens() int { return s.list().tokens }

func (s *Selector) list() *toolList {
	opening, selected := s.Opening(), make([]model.Tool, 0, 4)
	for o, e := range s.selected {
		selected = append(selected, model.Tool{Name: e.definition.Name, Late: o.Late})
	}
	same := func(a, b model.Tool) bool { return a.Name == b.Name && a.Late == b.Late }
	shared := len(s.Page) == 0 // another session's page may have other tools by the same names
	if latest := opening.latest.Load(); shared && latest != nil && slices.EqualFunc(latest.tools[len(opening.tools):], selected, same) {
		return latest
	}
	tools, shapes := slices.Clone(opening.tools), opening.shapes
	shapes.told, shapes.explained = slices.Clip(shapes.told), maps.Clone(shapes.explained) // Sessions share the opening's.
	for o, e := range s.selected {
		tools = append(tools, shapes.define(e, o.Late))
	}
	list := &toolList{slices.Clip(tools), shapes.tokens()}
	if shared {
		opening.latest.Store(list)
	}
	return list
}

// selected yields the offers that the catalogue can still make good.
func (s *Selector) selected(yield func(fold.Offer, *Entry) bool) {
	for _, o := range s.State.Offers() {
		e := s.Get(o.Name)
		usable := e != nil && e.Err == nil && (e.Builtin || !s.whole)
		if usable && !yield(o, e) {
			return
		}
	}
}
