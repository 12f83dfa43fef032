// Package schema checks and repairs JSON against a JSON Schema, derives schemas
// from Go types, divides them between a model and a person, and prepares them
// for the model. Numbers keep their digits. Package tool/schema is its public part.
package schema

import (
	stdjson "encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ root *jsonschema.Schema }

// Compile prepares a self-contained schema. It never loads a file or a URL.
//
// It takes schemas as vendors write them: the forms of OpenAPI 3.0 and of older
// drafts are understood, and a malformed keyword, a format, or a pattern that Go
// cannot compile is left for the API to enforce. So is the choice between oneOf
// branches that overlap.
func Compile(raw jsontext.Value) (*Schema, error) { return compile(raw, false) }

func compile(raw jsontext.Value, strict bool) (*Schema, error) {
	standard, err := standardize(raw, strict)
	if err != nil {
		return nil, err
	}
	const location = "errand:///schema"
	c := jsonschema.NewCompiler()
	c.AssertFormat() // only a strict schema still has formats
	c.UseLoader(jsonschema.SchemeURLLoader{})
	if err := c.AddResource(location, standard); err != nil {
		return nil, err
	}
	root, err := c.Compile(location)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %w", err)
	}
	return &Schema{root}, nil
}

// Verify reports what would stop [Compile], at a fraction of its cost.
func Verify(raw jsontext.Value) error {
	_, err := standardize(raw, false)
	return err
}

func goPattern(pattern string) bool {
	_, err := regexp.Compile(pattern)
	return err == nil
}

// tree decodes JSON into the form that the validator reads.
type tree struct{ value any }

func (t *tree) UnmarshalJSONFrom(d *jsontext.Decoder) (err error) {
	t.value, err = readTree(d)
	return err
}

// hugeNumberError holds the pointer to a number that is out of range.
type hugeNumberError string

func (e hugeNumberError) Error() string { return "the number at " + string(e) + " is out of range" }

func readTree(d *jsontext.Decoder) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		object := map[string]any{}
		for d.PeekKind() != '}' {
			if token, err = d.ReadToken(); err != nil {
				return nil, err
			}
			key := token.String()
			if object[key], err = readTree(d); err != nil {
				return nil, err
			}
		}
		_, err = d.ReadToken()
		return object, err
	case '[':
		array := []any{}
		for d.PeekKind() != ']' {
			item, err := readTree(d)
			if err != nil {
				return nil, err
			}
			array = append(array, item)
		}
		_, err = d.ReadToken()
		return array, err
	case '0':
		digits := token.String()
		if hugeNumber(digits) {
			return nil, hugeNumberError(d.StackPointer())
		}
		return stdjson.Number(digits), nil
	case '"':
		return token.String(), nil
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

// hugeNumber reports whether exact arithmetic on a number would be costly.
func hugeNumber(digits string) bool {
	const limit = 1000
	if i := strings.IndexAny(digits, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(digits[i+1:]); err != nil || exponent > limit || exponent < -limit {
			return true
		}
	}
	return len(digits) > limit
}

// List writes problems a line each, for a model or a person.
func List(problems []event.Problem) string {
	lines := make([]string, len(problems))
	for i, p := range problems {
		lines[i] = strings.TrimPrefix(jsonptr.Dotted(p.Path)+": "+p.Message, ": ")
	}
	return strings.Join(lines, "\n")
}
