package schema

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
)

func isCombinator(keyword string) bool {
	return keyword == "allOf" || keyword == "anyOf" || keyword == "oneOf"
}

// resolver follows the references in a schema. It never changes the schema.
type resolver struct {
	root    *jsontree.Node
	targets map[string]*jsontree.Node
}

func newResolver(raw jsontext.Value) resolver {
	return resolver{root: jsontree.Parse(raw), targets: map[string]*jsontree.Node{}}
}

// target returns what ref points at, or nil.
func (r resolver) target(ref string) *jsontree.Node {
	if pointer, ok := localPointer(ref); ok && r.targets[ref] == nil {
		r.targets[ref] = r.root.At(pointer)
	}
	return r.targets[ref]
}

// facets calls visit with s and each schema that describes the same value
// through a reference or a combinator. Certain is false inside a union.
func (r resolver) facets(s *jsontree.Node, visit func(facet *jsontree.Node, certain bool)) {
	seen := map[string]bool{}
	var walk func(*jsontree.Node, bool)
	walk = func(s *jsontree.Node, certain bool) {
		visit(s, certain)
		for _, v := range s.Members() {
			if v.Key == "$ref" && !seen[v.Text()] {
				seen[v.Text()] = true
				walk(r.target(v.Text()), certain)
			} else if isCombinator(v.Key) {
				for _, part := range v.Items() {
					walk(part, certain && v.Key == "allOf")
				}
			}
		}
	}
	walk(s, true)
}

// inline replaces the references in s by their targets, to a given depth, and
// leaves what lies deeper unconstrained.
func (r resolver) inline(s *jsontree.Node, depth int) *jsontree.Node {
	ref := s.Get("$ref").Text()
	if ref == "" {
		return s.Map(func(v *jsontree.Node) *jsontree.Node { return r.inline(v, depth) })
	}
	s = without(s, "$ref")
	if depth == 0 {
		return s
	}
	for _, v := range r.target(ref).Members() {
		if s.Get(v.Key) == nil && v.Key != "$defs" {
			s.Set(v.Key, v)
		}
	}
	return r.inline(s, depth-1)
}

// without returns a copy of a schema that lacks these keywords.
func without(s *jsontree.Node, keywords ...string) *jsontree.Node {
	out := jsontree.Object()
	out.Children = slices.DeleteFunc(slices.Clone(s.Members()), func(v *jsontree.Node) bool { return slices.Contains(keywords, v.Key) })
	return out
}

// Flatten returns an object schema with no reference or combinator at its top,
// as providers demand of a tool's parameters. The fields of all branches are
// offered, so it may take more than raw does.
func Flatten(raw jsontext.Value) jsontext.Value {
	r := newResolver(raw)
	out := without(r.root, "$ref", "not", "enum", "allOf", "anyOf", "oneOf")
	if len(out.Children) < len(r.root.Members()) {
		r.gatherFields(out)
	}
	if !out.Get("properties").Is('{') {
		out.Set("properties", jsontree.Object())
	}
	return out.Set("type", jsontree.String("object")).JSON()
}

// gatherFields gives out the properties of every facet of the root.
func (r resolver) gatherFields(out *jsontree.Node) {
	variants, required := jsontree.Object(), jsontree.Array()
	r.facets(r.root, func(facet *jsontree.Node, certain bool) {
		for _, v := range facet.Get("properties").Members() {
			if known := variants.Get(v.Key); !known.Contains(v) {
				variants.Set(v.Key, jsontree.Array(append(known.Items(), v)...))
			}
		}
		for _, name := range facet.Get("required").Items() {
			if certain && !required.Contains(name) {
				required.Children = append(required.Children, name)
			}
		}
	})
	if len(variants.Children) > 0 {
		out.Set("properties", variants.Map(func(list *jsontree.Node) *jsontree.Node {
			if len(list.Children) == 1 {
				return list.Children[0]
			}
			return jsontree.Object().Set("anyOf", list)
		}))
	}
	if len(required.Children) > 0 {
		out.Set("required", required)
	}
}
