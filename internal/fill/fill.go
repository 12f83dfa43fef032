// Package fill puts values in the place of {{path}}, for flows and webhooks' routes.
package fill

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
)

// A Template fills placeholders. What it fills in is never read again.
type Template struct {
	// Find returns the value at a path, or nil.
	Find func(path string) jsontext.Value
	// Gap is a path that had no value, and was not marked with "?" as optional.
	Gap string
}

var placeholder = lazy.Regexp(`\{\{\s*([^\s{}]+)\s*\}\}`)

func (t *Template) valueAt(mark string) jsontext.Value {
	path, optional := strings.CutSuffix(placeholder().FindStringSubmatch(mark)[1], "?")
	value := t.Find(path)
	if value != nil && value.Kind() != 'n' {
		return value
	}
	if !optional {
		t.Gap = path
	}
	return nil
}

// Text fills the placeholders in text.
func (t *Template) Text(text string) string {
	return placeholder().ReplaceAllStringFunc(text, func(mark string) string {
		value := t.valueAt(mark)
		if text, err := jsontext.AppendUnquote(nil, value); err == nil {
			return string(text)
		}
		return string(value)
	})
}

// value fills the strings in v. One that is just a placeholder gives the value
// with its type, or nil.
func (t *Template) value(v jsontext.Value) jsontext.Value {
	text, err := jsontext.AppendUnquote(nil, v)
	if err != nil {
		return jsonptr.Map(v, func(key string, child jsontext.Value) (string, jsontext.Value) { return key, t.value(child) })
	}
	if mark := placeholder().Find(text); mark != nil && len(mark) == len(text) {
		return t.valueAt(string(mark))
	}
	filled, _ := jsontext.AppendQuote(nil, t.Text(string(text))) // it fails only after replacing invalid UTF-8
	return filled
}

// Object fills each field, and leaves out one that has no value.
func (t *Template) Object(fields map[string]jsontext.Value) map[string]jsontext.Value {
	filled := map[string]jsontext.Value{}
	for name, field := range fields {
		if value := t.value(field); value != nil {
			filled[name] = value
		}
	}
	return filled
}

// Payload is the path of a webhook's payload.
const Payload = "event.payload"

// CheckPayload finds a field with a placeholder that no payload could fill.
func CheckPayload(fields map[string]jsontext.Value) (field string, err error) {
	t := Template{Find: func(path string) jsontext.Value {
		if !strings.HasPrefix(path+".", Payload+".") {
			err = fmt.Errorf("{{%s}} is no part of a delivery: write a path such as {{%s.issue.number}}", path, Payload)
		}
		return nil
	}}
	for name, value := range fields {
		t.value(value)
		if err != nil {
			return name, err
		}
	}
	return "", nil
}
