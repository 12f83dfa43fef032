package tool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// Selector picks the tools that match all of its non-empty fields. The zero
// value picks every tool.
type Selector struct {
	Name Patterns `json:"name,omitzero"`
	Tag  Patterns `json:"tag,omitzero"`
	// Path and Method match [Tool.Operation], the path as the document writes it.
	Path   Patterns `json:"path,omitzero"`
	Method Patterns `json:"method,omitzero"`
	Risk   Patterns `json:"risk,omitzero"`
	// Optional says that the tools may be absent, so that [Policy.Unmatched] and
	// [Policy.CheckGuards] pass over it.
	Optional bool `json:"optional,omitzero"`
}

// Patterns matches a text if any of its patterns does. Letter case is ignored,
// and "*" stands for any characters, slashes too. In JSON, a single pattern
// needs no brackets.
type Patterns []string

// UnmarshalJSON reads a string or a list of strings.
func (p *Patterns) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(p))
}

func (p Patterns) match(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(p, func(pattern string) bool { return glob(strings.ToLower(pattern), text) })
}

// glob differs from path.Match in that only "*" is special, since paths and
// parameters hold brackets.
func glob(pattern, text string) bool {
	prefix, pattern, wild := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, prefix)
	if !ok || !wild {
		return ok && text == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(text, part)
		}
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
		pattern = rest
	}
}

// Matches reports whether s picks t.
func (s Selector) Matches(t *Tool) bool {
	method, path, isOperation := strings.Cut(t.Operation, " ")
	return (s.names(t) || t.PossibleName != "" && s.Name.match(t.PossibleName)) &&
		(len(s.Tag) == 0 || slices.ContainsFunc(t.Tags, s.Tag.match)) &&
		(len(s.Path) == 0 || isOperation && s.Path.match(path)) &&
		(len(s.Method) == 0 || isOperation && s.Method.match(method)) &&
		(len(s.Risk) == 0 || s.Risk.match(string(t.RiskClass())))
}

// names reports whether s takes a name that t is known to have.
func (s Selector) names(t *Tool) bool {
	return len(s.Name) == 0 || s.Name.match(t.Name) || t.SourceName != "" && s.Name.match(t.SourceName)
}

var (
	risks   = []event.Risk{event.RiskLow, event.RiskMedium, event.RiskHigh, event.RiskCritical}
	methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"}
)

func (s Selector) validate() error {
	for _, p := range []Patterns{s.Name, s.Tag, s.Path, s.Method, s.Risk} {
		if p != nil && len(p) == 0 || slices.Contains(p, "") {
			return errors.New(`a pattern is empty; write "*" to match everything`)
		}
	}
	for _, path := range s.Path {
		if path[0] != '/' && path[0] != '*' {
			return fmt.Errorf("the path %q must begin with a slash", path)
		}
	}
	return cmp.Or(known("method", s.Method, methods), known("risk", s.Risk, risks))
}

// known requires each pattern to match one of a fixed set of values.
func known[T ~string](what string, patterns Patterns, values []T) error {
	for _, pattern := range patterns {
		if !slices.ContainsFunc(values, func(v T) bool { return Patterns{pattern}.match(string(v)) }) {
			return fmt.Errorf("the %s %q is not one of %v", what, pattern, values)
		}
	}
	return nil
}

// each yields a selector for every single pattern of s, with its description.
func (s Selector) each(yield func(string, Selector) bool) {
	for _, field := range []struct {
		name     string
		patterns Patterns
		selector func(Patterns) Selector
	}{
		{"name", s.Name, func(p Patterns) Selector { return Selector{Name: p} }},
		{"tag", s.Tag, func(p Patterns) Selector { return Selector{Tag: p} }},
		{"path", s.Path, func(p Patterns) Selector { return Selector{Path: p} }},
	} {
		for _, pattern := range field.patterns {
			if !yield(fmt.Sprintf("the %s %q", field.name, pattern), field.selector(Patterns{pattern})) {
				return
			}
		}
	}
}
