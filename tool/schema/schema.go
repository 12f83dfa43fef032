// Package schema derives JSON Schemas from Go types, checks values against them,
// and prepares them for a model. Numbers keep their digits.
package schema

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/schema"
)

// Describer is a type that supplies its own schema, such as an enumeration.
// The method is called on the zero value.
type Describer interface {
	JSONSchema() jsontext.Value
}

// For derives a schema from a Go type, as encoding/json would read it. A field
// is required unless it is tagged omitempty or omitzero, and its "jsonschema"
// tag is its description. A recursive type must be a [Describer].
func For[T any]() (jsontext.Value, error) { return schema.For[T]() }

// Compact returns a schema as a model sees it: every argument and constraint in
// few tokens.
func Compact(raw jsontext.Value) jsontext.Value { return schema.Compact(raw) }

// Schema is a compiled JSON Schema, safe for concurrent use. Its Validate method
// lists what is wrong with a value, and Repair mends a model's slips.
type Schema = schema.Schema

// Compile prepares a tool's schema as errand does: what is malformed in it is
// left for the API to enforce. It never loads a file or a URL.
func Compile(raw jsontext.Value) (*Schema, error) { return schema.Compile(raw) }
