package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// Table is the props of a "table" component.
type Table struct {
	Title   string             `json:"title,omitzero"`
	Columns []string           `json:"columns"`
	Rows    [][]jsontext.Value `json:"rows"`
}

// Chart is the props of a "chart" component.
type Chart struct {
	Title string `json:"title,omitzero"`
	// Kind is "bar", "line" or "pie".
	Kind   string   `json:"kind"`
	Labels []string `json:"labels"`
	Series []Series `json:"series"`
}

// Series is one set of a chart's numbers, with a value for each label.
type Series struct {
	Name   string           `json:"name"`
	Values []jsontext.Value `json:"values"`
}

// maxRows keeps a component small enough to store and draw.
const maxRows = 5000

// A reference points at a list in an earlier call's result.
type reference struct {
	Call    string `json:"call"`
	Pointer string `json:"pointer"`
}

// rows returns the named fields of each item of the list.
func (ref reference) rows(ctx context.Context, fields []string) ([][]jsontext.Value, error) {
	call, _ := tool.CallFrom(ctx)
	if call.Stored == nil {
		return nil, errors.New("there are no stored results outside a session")
	}
	whole, err := call.Stored(ctx, ref.Call)
	if err != nil {
		return nil, err
	}
	list, _ := jsonptr.Get(whole, ref.Pointer)
	if list.Kind() == '{' {
		list = onlyList(list)
	}
	if list.Kind() != '[' {
		return nil, fmt.Errorf("props.source.pointer: %q is not a list in that result", ref.Pointer)
	}
	rows, found := [][]jsontext.Value{}, make([]bool, len(fields))
	for _, item := range jsonptr.Children(list) {
		if len(rows) == maxRows {
			return nil, fmt.Errorf("the list has over %d items: ask the tool for fewer", maxRows)
		}
		row := make([]jsontext.Value, len(fields))
		for i, field := range fields {
			value, ok := jsonptr.Get(item, jsonptr.Append("", field))
			if !ok {
				value, ok = jsonptr.Get(item, "/"+strings.ReplaceAll(field, ".", "/"))
			}
			row[i], found[i] = value, found[i] || ok
			if !ok {
				row[i] = jsontext.Value("null")
			}
		}
		rows = append(rows, row)
	}
	for i, field := range fields {
		if !found[i] && len(rows) > 0 {
			return nil, fmt.Errorf("no item of that list has the field %q", field)
		}
	}
	return rows, nil
}

// onlyList returns the object's one array, if it has just one.
func onlyList(object jsontext.Value) (list jsontext.Value) {
	for _, v := range jsonptr.Children(object) {
		if v.Kind() == '[' {
			if list != nil {
				return nil
			}
			list = v
		}
	}
	return list
}

func completeTable(ctx context.Context, props jsontext.Value) (jsontext.Value, error) {
	var in struct {
		Table
		Source *reference `json:"source"`
	}
	err := json.Unmarshal(props, &in)
	if err == nil && in.Source != nil {
		in.Rows, err = in.Source.rows(ctx, in.Columns)
	}
	if err != nil {
		return nil, err
	}
	if in.Rows == nil || len(in.Columns) == 0 {
		return nil, errors.New("props: give columns, and either rows or source")
	}
	for i, row := range in.Rows {
		if len(row) != len(in.Columns) {
			return nil, fmt.Errorf("props.rows.%d: %d values for %d columns", i, len(row), len(in.Columns))
		}
	}
	return json.Marshal(in.Table)
}

func completeChart(ctx context.Context, props jsontext.Value) (jsontext.Value, error) {
	var in struct {
		Chart
		Source *reference `json:"source"`
		Label  string     `json:"label"`
		Values []string   `json:"values"`
	}
	if err := json.Unmarshal(props, &in); err != nil {
		return nil, err
	}
	if in.Source != nil && in.Label != "" {
		rows, err := in.Source.rows(ctx, append([]string{in.Label}, in.Values...))
		if err != nil {
			return nil, err
		}
		in.Labels, in.Series = nil, make([]Series, len(in.Values))
		for _, row := range rows {
			in.Labels = append(in.Labels, cell(row[0]))
			for i, name := range in.Values {
				in.Series[i] = (Series{name, append(in.Series[i].Values, row[i+1])})
				if row[i+1].Kind() != '0' {
					return nil, fmt.Errorf("props.values: %s of %s is %.40s, not a number", name, row[0], row[i+1])
				}
			}
		}
	}
	if len(in.Labels) == 0 || len(in.Series) == 0 {
		return nil, errors.New("props: give labels and series, or source, label and values for a list that is not empty")
	}
	for i, s := range in.Series {
		if len(s.Values) != len(in.Labels) {
			return nil, fmt.Errorf("props.series.%d.values: %d values for %d labels", i, len(s.Values), len(in.Labels))
		}
	}
	return json.Marshal(in.Chart)
}

// cell writes a value for people: a string bare, and null as nothing.
func cell(value jsontext.Value) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
