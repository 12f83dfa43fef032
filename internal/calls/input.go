package calls

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/secrets"
)

// This file reads what a person has typed, before it is stored.

// Hide keeps a field's secret outside the log, and returns what stands for it.
type Hide func(field string, secret jsontext.Value) jsontext.Value

// ReadEdit returns a person's arguments for a request as they may be stored.
func ReadEdit(asked event.ApprovalRequested, edit jsontext.Value, hide Hide) (jsontext.Value, error) {
	edit, err := jsonptr.Check(edit)
	switch {
	case err != nil:
		return nil, fault.Invalid("the edit is not valid JSON: %w", err)
	case edit == nil && asked.Problems != nil:
		return nil, fault.Invalid("the edit was refused, so mend it or deny the call:\n%s", schema.List(asked.Problems))
	case edit == nil:
		return nil, nil
	case edit.Kind() != '{':
		return nil, fault.Invalid("the edited arguments must be a JSON object")
	}
	return hideEdited(edit, asked.Secrets, "", "", hide), nil
}

// hideEdited hides whatever an edit has put in a secret field. Name is the
// value's dotted path, and field the same with the indexes of arrays.
func hideEdited(value jsontext.Value, secret []string, name, field string, hide Hide) jsontext.Value {
	if slices.Contains(secret, name) {
		if secrets.IsRef(value) {
			return value
		}
		return hide(field, value)
	}
	return jsonptr.Map(value, func(key string, v jsontext.Value) (string, jsontext.Value) {
		inner := name
		if value.Kind() == '{' {
			inner = strings.TrimPrefix(name+"."+key, ".")
		}
		return key, hideEdited(v, secret, inner, strings.TrimPrefix(field+"."+key, "."), hide)
	})
}

// ReadInput checks a person's value against the request's schema, and returns it
// with references in place of secrets and files. Files are by property.
func ReadInput(asked event.InputRequested, value jsontext.Value, files map[string][]event.Attachment, hide Hide) (jsontext.Value, error) {
	value, err := jsonptr.Check(value)
	if err != nil {
		return nil, fault.Invalid("the answer is not valid JSON: %w", err)
	}
	if value == nil {
		value = jsontext.Value("{}")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var refs []string
		for _, f := range files[name] {
			refs = append(refs, fold.FileRef(f))
		}
		pointer := jsonptr.Append("", name)
		field, _ := jsonptr.Get(asked.Schema, "/properties"+pointer)
		named := fileValue(field, refs)
		if named == nil { // too many, which validation puts into words
			named, _ = json.Marshal(refs)
		}
		value, err = jsonptr.Set(value, pointer, named)
		if err != nil {
			return nil, fault.Invalid("the answer must be a JSON object")
		}
	}
	if asked.Schema == nil || asked.Kind == event.AskSignIn && string(value) == "{}" { // they may have signed in elsewhere
		return value, nil
	}
	validator, err := schema.Compile(asked.Schema)
	if err != nil {
		return nil, fmt.Errorf("the request's schema is not valid: %w", err)
	}
	value = validator.Repair(value)
	if problems := validator.Validate(value); problems != nil {
		return nil, fault.Invalid("the answer does not fit the request (%s):\n%s", asked.Message, schema.List(problems))
	}
	parts := schema.Split(asked.Schema, nil)
	validator, err = schema.Compile(parts.Open)
	if err != nil {
		return nil, err
	}
	for _, field := range parts.Locate(validator, value) {
		if secret, ok := jsonptr.Get(value, field.Pointer); ok && field.Kind == schema.SecretField {
			value, _ = jsonptr.Set(value, field.Pointer, hide(jsonptr.Dotted(field.Pointer), secret))
		}
	}
	return value, nil
}
