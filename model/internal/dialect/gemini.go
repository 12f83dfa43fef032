package dialect

import (
	"slices"

	"github.com/errand/errand/internal/jsontree"
)

// This file writes the Gemini dialect.

var geminiKeywords = []string{
	"type", "description", "enum", "format", "default", "anyOf", "$ref", "$defs", "definitions",
	"properties", "required", "additionalProperties", "items", "prefixItems", "minItems", "maxItems",
	"minimum", "maximum", "minLength", "maxLength", "pattern",
}

// restrict keeps only Gemini's keywords, saying what it can in those.
func restrict(schema *jsontree.Node) {
	unify(schema)
	if enum := schema.Get("enum"); enum != nil {
		enum.Children = slices.DeleteFunc(enum.Children, func(value *jsontree.Node) bool { return value.Is('n') })
		if len(enum.Children) == 0 || slices.ContainsFunc(enum.Children, func(value *jsontree.Node) bool { return !value.Is('"') && !value.Is('0') }) {
			schema.Remove("enum")
		}
	}
	keep(schema, geminiKeywords)
}

// isolate leaves anyOf without siblings, as Vertex demands, and a reference with
// only those that Gemini allows. The schemas inside have been through it already.
func isolate(schema *jsontree.Node) {
	if schema.Get("$ref") != nil {
		keep(schema, []string{"$ref", "description", "default"})
	}
	if schema.Get("anyOf") == nil || len(schema.Children) == 1 {
		return
	}
	choice := schema.Remove("anyOf")
	if schema.Get("properties") != nil || schema.Get("items") != nil {
		// Copying whole schemas into each branch would multiply them at every level.
		if schema.Get("properties") != nil {
			merge(schema, choice.Items(), "anyOf")
		}
		return
	}
	for _, branch := range choice.Items() {
		if branch.Is('{') && branch.Get("type").Text() != "null" {
			absorb(branch, schema)
			isolate(branch)
			schema.Remove("description") // once is enough
		}
	}
	schema.Children = []*jsontree.Node{choice}
}

// openLoops makes optional whatever leads straight to a recursive definition.
// Gemini refuses a loop of required fields, even if an alternative could end it.
func openLoops(root *jsontree.Node) {
	recursive := map[string]bool{}
	var leadsToLoop func(*jsontree.Node) bool
	leadsToLoop = func(schema *jsontree.Node) bool {
		ref := schema.Get("$ref").Text()
		if _, known := recursive[ref]; !known && ref != "" {
			recursive[ref] = reaches(root, resolve(root, ref), ref, map[string]bool{})
		}
		return recursive[ref] || slices.ContainsFunc(schema.Get("anyOf").Items(), leadsToLoop)
	}
	var visit func(*jsontree.Node)
	visit = func(schema *jsontree.Node) {
		if required := schema.Get("required"); required != nil {
			required.Children = slices.DeleteFunc(required.Children, func(name *jsontree.Node) bool {
				return leadsToLoop(schema.Get("properties").Get(name.Text()))
			})
		}
		if leadsToLoop(schema.Get("items")) {
			schema.Remove("minItems")
		}
		for inner := range subschemas(schema) {
			visit(inner)
		}
	}
	visit(root)
}

// reaches says whether references lead from a schema to the wanted one.
func reaches(root, schema *jsontree.Node, wanted string, seen map[string]bool) bool {
	if ref := schema.Get("$ref").Text(); ref != "" && !seen[ref] {
		seen[ref] = true
		if ref == wanted || reaches(root, resolve(root, ref), wanted, seen) {
			return true
		}
	}
	for inner := range subschemas(schema) {
		if reaches(root, inner, wanted, seen) {
			return true
		}
	}
	return false
}

// splitTypes turns {"type":["array","null"],"items":…} into a choice between
// single types, of which each has the keywords that concern it.
func splitTypes(schema *jsontree.Node) {
	types := schema.Remove("type").Children
	if len(types) == 1 {
		schema.Set("type", types[0])
	}
	if len(types) <= 1 || schema.Get("anyOf") != nil {
		return
	}
	concerns := map[string][]string{
		"array":  {"items", "prefixItems", "minItems", "maxItems"},
		"object": {"properties", "required", "additionalProperties"},
	}
	choice := jsontree.Array()
	for _, name := range types {
		branch := jsontree.Object().Set("type", name)
		for _, keyword := range concerns[name.Text()] {
			if schema.Get(keyword) != nil {
				branch.Set(keyword, schema.Remove(keyword))
			}
		}
		choice.Children = append(choice.Children, branch)
	}
	schema.Set("anyOf", choice)
}
