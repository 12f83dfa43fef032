// Package dialect bends JSON Schemas into forms that providers accept. One
// schema that a provider refuses fails the whole request, whereas a looser one
// costs nothing: arguments are validated against the original.
package dialect

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsontree"
)

// Dialect is a form of JSON Schema. In all of them the root is a plain object
// with properties, an array has items, and no pattern needs backtracking.
type Dialect int

const (
	// Common suits OpenAI, Anthropic and the servers that copy them.
	Common Dialect = iota
	// Gemini has few keywords, and one type at a time.
	Gemini
	// Plain has no references, and only the keywords that Ollama's types for tools
	// keep. It is also what any server gets once it has refused a schema.
	Plain
)

// For returns the dialect of a model that is reached through a gateway.
func For(model string) Dialect {
	if strings.Contains(model, "gemini") {
		return Gemini
	}
	return Common
}

// rewrite returns the schema in the dialect, with its members in their order.
func (d Dialect) rewrite(schema jsontext.Value) jsontext.Value {
	root := jsontree.Parse(schema)
	if !root.Is('{') {
		root = jsontree.Object()
	}
	if d == Plain {
		in := inliner{root: jsontree.Parse(schema), left: mostInlined}
		root.Remove("$defs")
		root.Remove("definitions")
		in.inline(root, []string{"#"})
	}
	flatten(root, root, map[*jsontree.Node]*jsontree.Node{root: jsontree.Object()})
	root.Set("type", jsontree.String("object"))
	for _, keyword := range []string{"enum", "const", "not", "if", "then", "else", "nullable"} {
		root.Remove(keyword)
	}
	if !root.Get("properties").Is('{') {
		root.Set("properties", jsontree.Object())
	}
	d.bend(root)
	if d == Gemini {
		openLoops(root)
	}
	return root.JSON()
}

// resolve returns what a reference within the schema refers to, or nil.
func resolve(root *jsontree.Node, ref string) *jsontree.Node {
	pointer, local := strings.CutPrefix(ref, "#")
	if !local {
		return nil
	}
	return root.At(pointer)
}

// flatten folds a schema's alternatives and references into its own properties.
// Flat holds the result for each definition, which is empty while it is being
// worked out, so that cycles end.
func flatten(schema, root *jsontree.Node, flat map[*jsontree.Node]*jsontree.Node) {
	if target := resolve(root, schema.Remove("$ref").Text()); target.Is('{') {
		if flat[target] == nil {
			flat[target] = jsontree.Object()
			copied := jsontree.Parse(target.JSON()) // others may refer to the original
			flatten(copied, root, flat)
			flat[target] = copied
		}
		merge(schema, []*jsontree.Node{flat[target]}, "allOf")
	}
	for _, keyword := range []string{"allOf", "oneOf", "anyOf"} {
		branches := schema.Remove(keyword).Items()
		if len(branches) > 0 {
			for _, branch := range branches {
				flatten(branch, root, flat)
			}
			merge(schema, branches, keyword)
		}
	}
}

// merge gives schema the properties of every branch. It requires what any branch
// does if all of them apply, and otherwise only what each of them does.
func merge(schema *jsontree.Node, branches []*jsontree.Node, keyword string) {
	if !schema.Is('{') {
		return
	}
	all := keyword == "allOf"
	if !all {
		keyword = "anyOf" // without the rest of their branches, several may fit
	}
	properties, required := ensure(schema, "properties", jsontree.Object()), ensure(schema, "required", jsontree.Array())
	for _, branch := range branches {
		for _, property := range branch.Get("properties").Members() {
			switch known := properties.Get(property.Key); {
			case known == nil:
				properties.Children = append(properties.Children, property)
			case known.Equal(property), known.Get(keyword).Contains(property):
			default:
				earlier := []*jsontree.Node{known}
				if len(known.Members()) == 1 && known.Get(keyword).Is('[') {
					earlier = slices.Clone(known.Get(keyword).Children)
				}
				properties.Set(property.Key, jsontree.Object().Set(keyword, jsontree.Array(append(earlier, property)...)))
			}
		}
		for _, name := range branch.Get("required").Items() {
			lacks := func(b *jsontree.Node) bool { return !b.Get("required").Contains(name) }
			if !required.Contains(name) && (all || !slices.ContainsFunc(branches, lacks)) {
				required.Children = append(required.Children, name)
			}
		}
	}
	if len(required.Children) == 0 {
		schema.Remove("required")
	}
}

// ensure returns a keyword's value, which it first sets to empty if there is none of that kind.
func ensure(schema *jsontree.Node, keyword string, empty *jsontree.Node) *jsontree.Node {
	if !schema.Get(keyword).Is(empty.Raw.Kind()) {
		schema.Set(keyword, empty)
	}
	return schema.Get(keyword)
}

// bend rewrites a schema, and those inside it, in place.
func (d Dialect) bend(schema *jsontree.Node) {
	if !schema.Is('{') {
		return
	}
	switch d {
	case Common:
		modernize(schema)
	case Gemini:
		restrict(schema)
	case Plain:
		simplify(schema)
	}
	types := schema.Get("type")
	if !schema.Get("items").Is('{') && (types.Text() == "array" || types.Contains(jsontree.String("array"))) {
		schema.Set("items", jsontree.Object())
	}
	for inner := range subschemas(schema) {
		if inner.Is('t') { // the schema that admits anything, which few parsers know
			inner.Raw = jsontree.Object().Raw
		}
		d.bend(inner)
	}
	if d == Gemini {
		if types.Is('[') {
			splitTypes(schema)
		}
		isolate(schema)
	}
}

// subschemas yields the schemas directly inside one.
func subschemas(schema *jsontree.Node) iter.Seq[*jsontree.Node] {
	return func(yield func(*jsontree.Node) bool) {
		for _, member := range schema.Members() {
			var inner []*jsontree.Node
			switch member.Key {
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas",
				"allOf", "anyOf", "oneOf", "prefixItems":
				inner = member.Children
			case "items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else":
				if member.Is('{') {
					inner = []*jsontree.Node{member}
				}
			}
			for _, schema := range inner {
				if !yield(schema) {
					return
				}
			}
		}
	}
}

// modernize rewrites what older drafts allowed and providers' validators refuse.
func modernize(schema *jsontree.Node) {
	schema.Remove("$schema")
	if backtracks(schema.Get("pattern").Text()) {
		schema.Remove("pattern")
	}
	if patterns := schema.Get("patternProperties"); slices.ContainsFunc(patterns.Members(), func(p *jsontree.Node) bool { return backtracks(p.Key) }) {
		schema.Remove("patternProperties")
		schema.Remove("additionalProperties")
	}
	if schema.Get("items").Is('[') {
		schema.Set("prefixItems", schema.Remove("items"))
	}
	if !schema.Get("required").Is('[') {
		schema.Remove("required")
	}
	for _, bound := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if !schema.Get(bound).Is('0') {
			schema.Remove(bound)
		}
	}
	schema.Children = slices.DeleteFunc(schema.Children, pastInt64)
}

// pastInt64 says whether a keyword's number, once rounded to a float64, is too
// large for an int64. Anthropic refuses such a bound, and it tells a model nothing.
func pastInt64(member *jsontree.Node) bool {
	if !member.Is('0') {
		return false
	}
	n, _ := strconv.ParseFloat(string(member.Raw), 64) // infinite if out of range
	return math.Abs(n) >= 1<<63
}

// backtracks says whether a pattern uses look-around, back references or
// escapes that only some engines have.
func backtracks(pattern string) bool {
	for i := 0; i+1 < len(pattern); i++ {
		switch next := pattern[i+1]; {
		case pattern[i] == '\\' && strings.IndexByte("123456789kpPAZzG", next) >= 0:
			return true
		case pattern[i] == '\\':
			i++
		case pattern[i] == '(' && next == '?' && (i+2 == len(pattern) || pattern[i+2] != ':'):
			return true
		}
	}
	return false
}

// unify says allOf, oneOf and const in more common keywords.
func unify(schema *jsontree.Node) {
	for _, branch := range schema.Remove("allOf").Items() {
		absorb(schema, branch)
	}
	modernize(schema)
	if schema.Get("const") != nil {
		schema.Set("enum", jsontree.Array(schema.Remove("const")))
	}
	if schema.Get("anyOf") == nil && schema.Get("oneOf") != nil {
		schema.Set("anyOf", schema.Remove("oneOf"))
	}
}

// keep removes all other keywords, and requires only properties that are there.
func keep(schema *jsontree.Node, keywords []string) {
	if required := schema.Get("required"); required != nil {
		properties := schema.Get("properties")
		required.Children = slices.DeleteFunc(required.Children, func(name *jsontree.Node) bool { return properties.Get(name.Text()) == nil })
	}
	schema.Children = slices.DeleteFunc(schema.Children, func(member *jsontree.Node) bool { return !slices.Contains(keywords, member.Key) })
}

// absorb adds to schema what a branch of its allOf says and it does not.
func absorb(schema, branch *jsontree.Node) {
	if !branch.Is('{') {
		return
	}
	for _, inner := range branch.Remove("allOf").Items() {
		absorb(branch, inner)
	}
	if branch.Get("properties") != nil || branch.Get("required") != nil {
		merge(schema, []*jsontree.Node{branch}, "allOf")
	}
	for _, member := range branch.Children {
		if schema.Get(member.Key) == nil {
			schema.Children = append(schema.Children, member)
		}
	}
}
