// Package shape writes what a tool returns in a few tokens, so that a model can
// write a program before it has seen a result:
//
//	[{id,title,state:"open"|"closed",labels:[{id,name,…}],milestone?:{id,title,…},…}]
//
// "…" stands for fields that were left out, and "?" marks an object that may be
// null or absent.
package shape

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
)

// Type is what a schema says about one value, with its alternatives merged. Its
// parts are read on demand, since schemas may be huge or recursive.
type Type struct {
	// Kinds are JSON Schema's types.
	Kinds       []string
	Nullable    bool
	Format      string
	Description string
	Enum        []string
	Fields      []Field
	// Items is set for an array, and Values for an object whose keys are data.
	Items, Values func() Type
}

// Field is one member of an object.
type Field struct {
	Name     string
	Required bool
	Type     func() Type
}

func (t Type) is(kind string) bool { return slices.Contains(t.Kinds, kind) }

func (t Type) numeric() bool { return t.is("integer") || t.is("number") }

// OfSchema returns the shape of a self-contained JSON Schema, or "" if it says nothing.
func OfSchema(schema jsontext.Value) string {
	root := jsontree.Parse(schema)
	return Of(typeOf(root, root))
}

func typeOf(root, schema *jsontree.Node) Type {
	var t Type
	later := func(inner *jsontree.Node) func() Type { return func() Type { return typeOf(root, inner) } }
	known := map[string]bool{}
	for _, part := range Parts(root, schema) {
		t.Kinds = append(t.Kinds, Kinds(part)...)
		t.Format = cmp.Or(t.Format, part.Get("format").Text(), part.Get("contentEncoding").Text())
		t.Description = cmp.Or(t.Description, part.Get("description").Text())
		for _, value := range part.Get("enum").Items() {
			t.Enum = append(t.Enum, value.Text())
		}
		required := map[string]bool{}
		for _, name := range part.Get("required").Items() {
			required[name.Text()] = true
		}
		for _, field := range part.Get("properties").Members() {
			if !known[field.Key] {
				known[field.Key] = true
				t.Fields = append(t.Fields, Field{field.Key, required[field.Key], later(field)})
			}
		}
		if items := part.Get("items"); items.Is('{') {
			t.Items = later(items)
		}
		if values := part.Get("additionalProperties"); values.Is('{') {
			t.Values = later(values)
		}
	}
	t.Nullable = t.is("null")
	return t
}

// Parts returns a schema, and those within root that it refers to or is made of.
func Parts(root, schema *jsontree.Node) []*jsontree.Node {
	const most = 200
	var parts []*jsontree.Node
	for queue := []*jsontree.Node{schema}; len(queue) > 0 && len(parts) < most; queue = queue[1:] {
		part := queue[0]
		if !part.Is('{') || slices.Contains(parts, part) {
			continue
		}
		parts = append(parts, part)
		if pointer, ok := strings.CutPrefix(part.Get("$ref").Text(), "#"); ok {
			queue = append(queue, root.At(pointer))
		}
		queue = slices.Concat(queue, part.Get("allOf").Items(), part.Get("anyOf").Items(), part.Get("oneOf").Items())
	}
	return parts
}

// Kinds returns the one or more types that a schema names.
func Kinds(schema *jsontree.Node) (kinds []string) {
	for _, kind := range append([]*jsontree.Node{schema.Get("type")}, schema.Get("type").Items()...) {
		if kind.Is('"') {
			kinds = append(kinds, kind.Text())
		}
	}
	return kinds
}
