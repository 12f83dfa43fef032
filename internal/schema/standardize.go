package schema

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// standardizer rewrites a vendor's schema as draft 2020-12. It keeps only the
// keywords that constrain a value, and only the definitions in use.
type standardizer struct {
	doc   any
	names map[string]string // of each reference's target in defs
	defs  map[string]any
	err   error
	// strict keeps oneOf as it is, and makes an error of whatever would be dropped.
	strict bool
	path   []string // of the keyword being read
}

func standardize(raw jsontext.Value, strict bool) (any, error) {
	var t tree
	if err := json.Unmarshal(raw, &t, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON: %w", err)
	}
	doc := t.value
	if _, ok := doc.(bool); ok {
		return doc, nil
	}
	root, ok := doc.(map[string]any)
	if !ok {
		return nil, errors.New("the schema is not a JSON object")
	}
	s := standardizer{doc: doc, names: map[string]string{}, defs: map[string]any{}, strict: strict}
	out := s.object(root)
	if len(s.defs) > 0 {
		out["$defs"] = s.defs
	}
	if strict && s.err == nil && len(root) > 0 && len(out) == 0 {
		s.err = errors.New(`it has no rule, so it would take any value: describe the value with "type" and "properties"`)
	}
	return out, s.err
}

func (s *standardizer) schema(in any) any {
	if object, ok := in.(map[string]any); ok {
		return s.object(object)
	}
	if _, isBool := in.(bool); !isBool {
		s.refuse(`must be a schema, such as {"type":"string"}`)
	}
	return in != false
}

func (s *standardizer) object(in map[string]any) map[string]any {
	out := map[string]any{}
	for _, keyword := range slices.Sorted(maps.Keys(in)) { // so that the error is always the same
		s.path = append(s.path, keyword)
		if v, ok := s.keyword(keyword, in[keyword]); ok {
			out[keyword] = v
		} else if s.strict {
			s.refuse(whyDropped(in, keyword))
		}
		s.path = s.path[:len(s.path)-1]
	}
	if tuple, ok := in["items"].([]any); ok {
		if rest, given := in["additionalItems"]; given {
			out["items"] = s.schema(rest)
		}
		if len(tuple) > 0 {
			out["prefixItems"] = s.list(tuple)
		}
	}
	for exclusive, inclusive := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if in[exclusive] == true && out[inclusive] != nil {
			out[exclusive] = out[inclusive]
			delete(out, inclusive)
		}
	}
	if patterns, _ := in["patternProperties"].(map[string]any); len(patterns) > 0 && len(out["patternProperties"].(map[string]any)) < len(patterns) {
		delete(out, "additionalProperties") // it would refuse the keys of the pattern that was dropped
	}
	if branches, ok := out["oneOf"].([]any); ok && !s.strict && out["anyOf"] == nil && slices.ContainsFunc(branches, describesValue) {
		out["anyOf"] = branches
		delete(out, "oneOf")
	}
	if in["nullable"] == true || in["x-nullable"] == true {
		return orNull(out)
	}
	return out
}

// describesValue tells a variant, which may overlap with others, from a rule
// that exactly one of several fields be present.
func describesValue(branch any) bool {
	object, _ := branch.(map[string]any)
	return len(object) != 1 || object["required"] == nil
}

func orNull(s map[string]any) map[string]any {
	if types, ok := s["type"].([]any); ok && len(s) == 1 {
		if !slices.Contains(types, "null") {
			s["type"] = append(types, "null")
		}
		return s
	}
	return map[string]any{"anyOf": []any{s, map[string]any{"type": "null"}}}
}

// keyword returns the standard form of one keyword's value, if it is worth keeping.
func (s *standardizer) keyword(name string, v any) (any, bool) {
	list, isList := v.([]any)
	object, isObject := v.(map[string]any)
	text, isText := v.(string)
	switch name {
	case "$ref":
		if isText {
			return s.reference(text), true
		}
	case "type":
		if !isList {
			list = []any{v}
		}
		return standardTypes(list)
	case "const":
		return v, true
	case "enum":
		return v, len(list) > 0
	case "$comment":
		return v, isText && !s.strict // which is no rule, but marks a person's field
	case "format":
		return v, isText && s.strict
	case "pattern":
		return v, isText && goPattern(text)
	case "uniqueItems":
		return v, v == true
	case "required":
		return s.fieldNames(v), isList
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		_, ok := v.(stdjson.Number)
		return v, ok
	case "multipleOf":
		n, _ := v.(stdjson.Number)
		step, _ := n.Float64()
		return v, step > 0
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "minContains", "maxContains":
		n, _ := v.(stdjson.Number)
		_, err := strconv.ParseUint(string(n), 10, 31)
		return v, err == nil
	case "not", "if", "then", "else", "items", "contains", "propertyNames", "additionalProperties", "unevaluatedProperties", "unevaluatedItems":
		if _, isBool := v.(bool); isObject || isBool {
			return s.schema(v), true
		}
	case "allOf", "anyOf", "oneOf", "prefixItems":
		return s.list(list), len(list) > 0
	case "properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies":
		return s.named(name, object), isObject
	}
	return nil, false
}

func (s *standardizer) list(in []any) []any {
	out := make([]any, len(in))
	for i, v := range in {
		s.path = append(s.path, strconv.Itoa(i))
		out[i] = s.schema(v)
		s.path = s.path[:len(s.path)-1]
	}
	return out
}

func (s *standardizer) named(keyword string, in map[string]any) map[string]any {
	out := make(map[string]any, len(in))
	for _, name := range slices.Sorted(maps.Keys(in)) {
		s.path = append(s.path, name)
		switch _, isList := in[name].([]any); {
		case keyword == "dependentRequired", keyword == "dependencies" && isList:
			out[name] = s.fieldNames(in[name])
		case keyword == "patternProperties" && !goPattern(name):
			s.refuse(wanted["pattern"])
		default:
			out[name] = s.schema(in[name])
		}
		s.path = s.path[:len(s.path)-1]
	}
	return out
}

func (s *standardizer) fieldNames(in any) []any {
	list, isList := in.([]any)
	if !isList || slices.ContainsFunc(list, func(v any) bool { _, isText := v.(string); return !isText }) {
		s.refuse("must be a list of the names of fields")
	}
	return distinctStrings(list)
}

// reference moves a reference's target among the definitions, where rewriting
// cannot change its address.
func (s *standardizer) reference(ref string) string {
	name, seen := s.names[ref]
	if !seen {
		name = strconv.Itoa(len(s.names))
		s.names[ref] = name
		target, ok := lookUp(s.doc, ref)
		if !ok {
			s.err = fmt.Errorf("the schema refers to %q, which it does not contain", ref)
		}
		outer := s.path
		s.path = strings.Split(ref, "/")[1:]
		s.defs[name] = s.schema(target)
		s.path = outer
	}
	return "#/$defs/" + name
}

// localPointer returns the JSON Pointer in a reference to the same document.
func localPointer(ref string) (string, bool) {
	pointer, local := strings.CutPrefix(ref, "#")
	if plain, err := url.PathUnescape(pointer); err == nil {
		pointer = plain
	}
	return pointer, local && jsontext.Pointer(pointer).IsValid()
}

func lookUp(doc any, ref string) (any, bool) {
	pointer, ok := localPointer(ref)
	if !ok {
		return nil, false
	}
	for token := range jsontext.Pointer(pointer).Tokens() {
		object, _ := doc.(map[string]any)
		list, _ := doc.([]any)
		doc = object[token]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) {
			doc = list[i]
		}
	}
	return doc, doc != nil
}

func standardTypes(in []any) ([]any, bool) {
	out := make([]any, len(in))
	for i, v := range in {
		name, _ := v.(string)
		name = strings.ToLower(name)
		switch {
		case v == nil: // YAML's unquoted null
			out[i] = "null"
		case slices.Contains([]string{"null", "boolean", "integer", "number", "string", "array", "object"}, name):
			out[i] = name
		default:
			return nil, false
		}
	}
	return distinctStrings(out), len(out) > 0
}

func distinctStrings(in []any) []any {
	out := make([]any, 0, len(in))
	for _, v := range in {
		if _, ok := v.(string); ok && !slices.Contains(out, v) {
			out = append(out, v)
		}
	}
	return out
}
