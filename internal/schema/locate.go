package schema

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/errand/errand/internal/jsonptr"
)

// Locate returns the person's fields that apply to v, given or not: those of
// every object that v holds, by the branch that it takes in each union. Open is
// p.Open, compiled.
func (p *Parts) Locate(open *Schema, v jsontext.Value) []Field {
	if len(p.Person) == 0 {
		return nil
	}
	l := locator{person: p.Person, seen: map[string]bool{}}
	l.walk(open.root, v, Field{}, nil)
	return l.found
}

type locator struct {
	person, found []Field
	seen          map[string]bool // by pointer
}

func (l *locator) walk(s *jsonschema.Schema, v jsontext.Value, at Field, entered []*jsonschema.Schema) {
	kind := v.Kind()
	if s == nil || kind != '{' && kind != '[' || slices.Contains(entered, s) {
		return
	}
	if kind == '{' {
		l.collect(s, at)
	}
	for _, facet := range append([]*jsonschema.Schema{s.Ref, branchInUse(s.AnyOf, v), branchInUse(s.OneOf, v)}, s.AllOf...) {
		l.walk(facet, v, at, append(entered, s))
	}
	for key, child := range jsonptr.Children(v) {
		next := at.child(key)
		if kind == '[' {
			next.Name = at.Name
		}
		l.walk(childSchema(s, kind, key), child, next, nil)
	}
}

// collect adds the person's fields among the properties of s, in the order in
// which they were declared.
func (l *locator) collect(s *jsonschema.Schema, at Field) {
	var marked []int
	for _, property := range s.Properties {
		if digits, ok := strings.CutPrefix(property.Comment, markPrefix); ok {
			if i, err := strconv.Atoi(digits); err == nil && i >= 0 && i < len(l.person) {
				marked = append(marked, i)
			}
		}
	}
	slices.Sort(marked)
	for _, i := range marked {
		f := l.person[i]
		here := at.child(jsontext.Pointer(f.Pointer).LastToken())
		f.Pointer, f.Name = here.Pointer, here.Name
		if !l.seen[f.Pointer] {
			l.seen[f.Pointer] = true
			l.found = append(l.found, f)
		}
	}
}

// branchInUse returns the branch that v fits, or comes closest to. Of several
// that fit, it takes the one that names most of v's fields.
func branchInUse(branches []*jsonschema.Schema, v jsontext.Value) *jsonschema.Schema {
	if len(branches) == 0 {
		return nil
	}
	flaws := make([][]flaw, len(branches))
	var best *jsonschema.Schema
	most := -1
	for i, branch := range branches {
		flaws[i] = check(branch, v)
		if flaws[i] != nil {
			continue
		}
		named := 0
		for key := range jsonptr.Children(v) {
			if declares(branch, key) {
				named++
			}
		}
		if named > most {
			best, most = branch, named
		}
	}
	if best == nil {
		return branches[closest("", flaws)]
	}
	return best
}

// declares is called only on a schema that a value fits, which has no circle of
// references.
func declares(s *jsonschema.Schema, key string) bool {
	return s != nil && (s.Properties[key] != nil || declares(s.Ref, key) ||
		slices.ContainsFunc(s.AllOf, func(part *jsonschema.Schema) bool { return declares(part, key) }))
}
