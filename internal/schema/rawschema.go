package schema

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// keywordOf returns one keyword of a raw schema, or nil.
func keywordOf(s jsontext.Value, name string) jsontext.Value {
	v, _ := jsonptr.Get(s, "/"+name)
	return v
}

// textOf returns the text of a JSON string, and "" for any other value.
func textOf(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v)
	return string(text)
}

// withMember returns object with one member set. Anything but an object stands
// for an empty one.
func withMember(object jsontext.Value, name string, v jsontext.Value) jsontext.Value {
	if object.Kind() != '{' {
		object = nil
	}
	out, _ := jsonptr.Set(object, jsonptr.Append("", name), v) // both are valid
	return out
}

func isCombinator(keyword string) bool {
	return keyword == "allOf" || keyword == "anyOf" || keyword == "oneOf"
}

// resolver follows the references in a raw schema.
type resolver struct {
	root    jsontext.Value
	targets map[string]jsontext.Value
}

// target returns what ref points at, or nil.
func (r *resolver) target(ref string) jsontext.Value {
	if r.targets == nil {
		r.targets = map[string]jsontext.Value{}
		for name, def := range jsonptr.Children(keywordOf(r.root, "$defs")) {
			r.targets[jsonptr.Append("#/$defs", name)] = def
		}
	}
	v, known := r.targets[ref]
	if pointer, ok := localPointer(ref); ok && !known {
		v, _ = jsonptr.Get(r.root, pointer)
		r.targets[ref] = v
	}
	return v
}

// facets calls visit with s and each schema that describes the same value
// through a reference or a combinator. Certain is false inside a union.
func (r *resolver) facets(s jsontext.Value, visit func(facet jsontext.Value, certain bool)) {
	seen := map[string]bool{}
	var walk func(jsontext.Value, bool)
	walk = func(s jsontext.Value, certain bool) {
		visit(s, certain)
		for keyword, v := range jsonptr.Children(s) {
			if keyword == "$ref" && !seen[string(v)] {
				seen[string(v)] = true
				walk(r.target(textOf(v)), certain)
			} else if isCombinator(keyword) {
				for _, part := range jsonptr.Children(v) {
					walk(part, certain && keyword == "allOf")
				}
			}
		}
	}
	walk(s, true)
}

// inline replaces the references in s by their targets, to a given depth, and
// leaves what lies deeper unconstrained.
func (r *resolver) inline(s jsontext.Value, depth int) jsontext.Value {
	if ref := textOf(keywordOf(s, "$ref")); ref != "" {
		s = jsonptr.Delete(s, "/$ref")
		if depth == 0 {
			return s
		}
		for keyword, v := range jsonptr.Children(r.target(ref)) {
			if keywordOf(s, keyword) == nil && keyword != "$defs" {
				s = withMember(s, keyword, v)
			}
		}
		return r.inline(s, depth-1)
	}
	return jsonptr.Map(s, func(key string, v jsontext.Value) (string, jsontext.Value) { return key, r.inline(v, depth) })
}

// Flatten returns an object schema with no reference or combinator at its top,
// as providers demand of a tool's parameters. The fields of all branches are
// offered, so it may take more than raw does.
func Flatten(raw jsontext.Value) jsontext.Value {
	out := jsonptr.Map(raw, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		if keyword == "$ref" || keyword == "not" || keyword == "enum" || isCombinator(keyword) {
			return keyword, nil
		}
		return keyword, v
	})
	if len(out) < len(raw) {
		out = gatherFields(raw, out)
	}
	if keywordOf(out, "properties").Kind() != '{' {
		out = withMember(out, "properties", jsontext.Value("{}"))
	}
	if textOf(keywordOf(out, "type")) != "object" {
		out = withMember(out, "type", jsontext.Value(`"object"`))
	}
	return out
}

// gatherFields gives out the properties of every facet of raw.
func gatherFields(raw, out jsontext.Value) jsontext.Value {
	var names, required []string
	variants := map[string][]jsontext.Value{}
	(&resolver{root: raw}).facets(raw, func(facet jsontext.Value, certain bool) {
		for name, v := range jsonptr.Children(keywordOf(facet, "properties")) {
			if variants[name] == nil {
				names = append(names, name)
			}
			if !slices.ContainsFunc(variants[name], func(w jsontext.Value) bool { return bytes.Equal(v, w) }) {
				variants[name] = append(variants[name], v)
			}
		}
		for _, v := range jsonptr.Children(keywordOf(facet, "required")) {
			if certain && !slices.Contains(required, textOf(v)) {
				required = append(required, textOf(v))
			}
		}
	})
	var properties jsontext.Value
	for _, name := range names {
		v := variants[name][0]
		if len(variants[name]) > 1 {
			v = encodeRaw(map[string]any{"anyOf": variants[name]})
		}
		properties = withMember(properties, name, v)
	}
	if len(names) > 0 {
		out = withMember(out, "properties", properties)
	}
	if len(required) > 0 {
		out = withMember(out, "required", encodeRaw(required))
	}
	return out
}

// encodeRaw encodes strings and parts of a schema, which cannot fail.
func encodeRaw(v any) jsontext.Value {
	out, _ := json.Marshal(v, json.Deterministic(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return out
}
