package dialect

import (
	"slices"
	"strings"

	"github.com/errand/errand/internal/jsontree"
)

// This file writes the Plain dialect.

var (
	plainKeywords = []string{"type", "description", "enum", "anyOf", "properties", "required", "items"}
	// toldKeywords are not kept, but matter enough to be told in the description.
	toldKeywords = []string{"format", "pattern", "minimum", "maximum", "default"}
)

// mostInlined bounds the bytes that references add to one schema, since each
// level of them can double it.
const mostInlined = 32 << 10

// An inliner replaces references by what they refer to.
type inliner struct {
	// root is the schema as it was given.
	root *jsontree.Node
	left int
}

// inline rewrites a schema in place. Open lists the references that it lies within.
// One that loops, or is past the bound, leaves only its type.
func (in *inliner) inline(schema *jsontree.Node, open []string) {
	for inner := range subschemas(schema) {
		in.inline(inner, open)
	}
	ref := schema.Remove("$ref").Text()
	target := resolve(in.root, ref)
	switch {
	case !target.Is('{'):
	case slices.Contains(open, ref) || in.left < len(target.Raw):
		if target.Get("type") != nil {
			schema.Set("type", target.Get("type"))
		}
	default:
		in.left -= len(target.Raw)
		copied := jsontree.Parse(target.Raw)
		in.inline(copied, append(slices.Clip(open), ref))
		absorb(schema, copied)
	}
}

// simplify keeps only the plain keywords, saying what it can in those.
func simplify(schema *jsontree.Node) {
	unify(schema)
	var told []string
	for _, keyword := range toldKeywords {
		if value := schema.Get(keyword); value != nil {
			told = append(told, keyword+" "+string(value.JSON()))
		}
	}
	if values := schema.Get("additionalProperties").Get("type"); values != nil {
		told = append(told, "values of type "+string(values.JSON()))
	}
	if told != nil {
		schema.Set("description", jsontree.String(strings.TrimSpace(schema.Get("description").Text()+" ("+strings.Join(told, ", ")+")")))
	}
	if properties := schema.Get("properties"); properties.Is('{') {
		properties.Children = slices.DeleteFunc(properties.Children, func(p *jsontree.Node) bool { return p.Is('f') })
	}
	keep(schema, plainKeywords)
}
