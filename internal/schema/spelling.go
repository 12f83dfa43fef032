package schema

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Lookalikes returns a problem for each key that the schema does not declare, and that
// differs only in letter case from one that it does, or from another key of its object.
// Many servers ignore case, and would read such a key as that other field.
func (s *Schema) Lookalikes(v jsontext.Value) []event.Problem {
	problems := lookalikes([]*jsonschema.Schema{s.root}, v, "")
	return problems[:min(len(problems), maxProblems)]
}

func lookalikes(schemas []*jsonschema.Schema, v jsontext.Value, pointer string) (problems []event.Problem) {
	kind := v.Kind()
	if kind != '{' && kind != '[' {
		return nil
	}
	schemas = facets(nil, schemas...)
	spellings := map[string]string{}
	for _, s := range schemas {
		for name := range s.Properties {
			spellings[caseless(name)] = name
		}
	}
	for key, child := range jsonptr.Children(v) {
		at := jsonptr.Append(pointer, key)
		declared := slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return s.Properties[key] != nil })
		if other, taken := spellings[caseless(key)]; taken && !declared {
			problems = append(problems, event.Problem{Path: at, Message: "differs from " + other + " only in letter case; give just " + other})
			continue
		}
		spellings[caseless(key)] = key
		var below []*jsonschema.Schema
		for _, s := range schemas {
			below = append(below, childSchema(s, kind, key))
		}
		problems = append(problems, lookalikes(below, child, at)...)
	}
	return problems
}

// facets adds to found each schema with all that it refers to or combines.
func facets(found []*jsonschema.Schema, schemas ...*jsonschema.Schema) []*jsonschema.Schema {
	for _, s := range schemas {
		if s != nil && !slices.Contains(found, s) {
			found = facets(append(found, s), slices.Concat([]*jsonschema.Schema{s.Ref}, s.AllOf, s.AnyOf, s.OneOf)...)
		}
	}
	return found
}

// caseless goes through both cases, since "ſ" is an "s" only by way of "S".
func caseless(key string) string { return strings.ToLower(strings.ToUpper(key)) }
