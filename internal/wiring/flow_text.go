package wiring

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/jsonptr"
)

// This file reads the two small languages of a flow: placeholders and comparisons.

// A template fills {{path}} from a session. What it fills in is never read again.
type template struct {
	view *flow.View
	// gap is a path that had no value, and was not marked with "?" as optional.
	gap string
}

var placeholder = regexp.MustCompile(`\{\{\s*([^\s{}]+)\s*\}\}`)

func (t *template) find(mark string) jsontext.Value {
	path, optional := strings.CutSuffix(placeholder.FindStringSubmatch(mark)[1], "?")
	value := t.view.Value(path)
	if value != nil && value.Kind() != 'n' {
		return value
	}
	if !optional {
		t.gap = path
	}
	return nil
}

func (t *template) text(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(mark string) string {
		value := t.find(mark)
		if text, err := jsontext.AppendUnquote(nil, value); err == nil {
			return string(text)
		}
		return string(value)
	})
}

// value fills the strings in v. One that is just a placeholder gives the value
// with its type, or nil.
func (t *template) value(v jsontext.Value) jsontext.Value {
	text, err := jsontext.AppendUnquote(nil, v)
	if err != nil {
		return jsonptr.Map(v, func(key string, child jsontext.Value) (string, jsontext.Value) { return key, t.value(child) })
	}
	if mark := placeholder.Find(text); mark != nil && len(mark) == len(text) {
		return t.find(string(mark))
	}
	filled, _ := jsontext.AppendQuote(nil, t.text(string(text))) // it fails only after replacing invalid UTF-8
	return filled
}

func (t *template) object(fields map[string]jsontext.Value) map[string]jsontext.Value {
	filled := map[string]jsontext.Value{}
	for name, field := range fields {
		if value := t.value(field); value != nil {
			filled[name] = value
		}
	}
	return filled
}

// conjunction returns valid conditions as one, with its label.
func conjunction(conditions []config.FlowCondition) (flow.Condition, string) {
	if len(conditions) == 0 {
		return nil, ""
	}
	var all []flow.Condition
	var labels []string
	for _, c := range conditions {
		path, operator, text := c.Parts()
		var value any = text
		if literal := jsontext.Value(text); literal.IsValid() {
			value = literal
		}
		all = append(all, flow.Compare(path, operator, value))
		labels = append(labels, string(c))
	}
	return flow.All(all...), strings.Join(labels, " and ")
}
