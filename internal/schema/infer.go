package schema

import (
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	infer "github.com/google/jsonschema-go/jsonschema"
)

// Describer is a type that supplies its own schema, such as an enumeration.
// The method is called on the zero value.
type Describer interface {
	JSONSchema() jsontext.Value
}

// For derives a schema from a Go type, as encoding/json would read it. A field
// is required unless it is tagged omitempty or omitzero, and its "jsonschema"
// tag is its description. A recursive type must be a [Describer].
func For[T any]() (jsontext.Value, error) {
	t := reflect.TypeFor[T]()
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	special := map[reflect.Type]*infer.Schema{}
	if err := findSpecial(t, special); err != nil {
		return nil, err
	}
	s, err := infer.ForType(t, &infer.ForOptions{TypeSchemas: special})
	if err != nil {
		return nil, fmt.Errorf("cannot derive a schema: %w", err)
	}
	dropNeedlessNull(s, false)
	return json.Marshal(s)
}

// findSpecial records the schemas of the types within t whose JSON does not
// follow from their structure. Ordinary types are recorded as nil.
func findSpecial(t reflect.Type, found map[reflect.Type]*infer.Schema) error {
	if _, seen := found[t]; seen {
		return nil
	}
	found[t] = nil
	switch v := reflect.New(t).Interface().(type) {
	case Describer:
		found[t] = new(infer.Schema)
		if err := json.Unmarshal(v.JSONSchema(), found[t]); err != nil {
			return fmt.Errorf("the schema of %v: %w", t, err)
		}
	case *time.Time:
		found[t] = &infer.Schema{Type: "string", Format: "date-time"}
	case *time.Duration:
		found[t] = &infer.Schema{Type: "integer", Description: "nanoseconds"}
	case *big.Int:
		found[t] = &infer.Schema{Type: "integer"}
	case *[]byte:
		found[t] = &infer.Schema{Type: "string", ContentEncoding: "base64"}
	case interface{ Float64() (float64, error) }: // json.Number
		found[t] = &infer.Schema{Type: "number"}
	case encoding.TextUnmarshaler:
		found[t] = &infer.Schema{Type: "string"}
	case json.Unmarshaler, json.UnmarshalerFrom:
		if t.Kind() != reflect.Struct { // a struct usually just adds defaults or checks
			found[t] = &infer.Schema{}
		}
	}
	if found[t] != nil {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return findSpecial(t.Elem(), found)
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() && !field.Anonymous {
				continue
			}
			if err := findSpecial(field.Type, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropNeedlessNull saves tokens where leaving a field out, or an empty array,
// says the same as null.
func dropNeedlessNull(s *infer.Schema, optional bool) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" && (optional || s.Types[1] == "array") {
		s.Type, s.Types = s.Types[1], nil
	} else if slices.Equal(s.Types, []string{"null"}) { // a pointer to a type that takes anything
		s.Types = nil
	}
	for name, property := range s.Properties {
		dropNeedlessNull(property, !slices.Contains(s.Required, name))
	}
	dropNeedlessNull(s.Items, false)
	dropNeedlessNull(s.AdditionalProperties, false)
}
