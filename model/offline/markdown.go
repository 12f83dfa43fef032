package offline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/internal/lazy"
)

// mostColumns is the widest table. Wider items are shown one below the other.
const mostColumns = 8

// markup matches what Markdown would not show as it is. An underscore inside a
// word is harmless, and common in names.
var markup = lazy.Regexp("[\\\\`*\\[\\]<>|~&#]|\\b_|_\\b")

// markdown renders a result. What is not JSON, such as a shortened value, is
// shown as it came.
func markdown(result string) string {
	note, value := split(result)
	if value == nil {
		if !strings.Contains(strings.TrimSpace(result), "\n") {
			return cmp.Or(escape(result), "Done.")
		}
		return "    " + strings.ReplaceAll(strings.ReplaceAll(result, "\r", ""), "\n", "\n    ")
	}
	return strings.TrimSpace(escape(note) + "\n\n" + block(jsontree.Parse(value)))
}

// split separates a result's note from the JSON object or array that ends it.
func split(result string) (note string, value jsontext.Value) {
	start := 0
	for line := range strings.Lines(result) {
		if line[0] == '{' || line[0] == '[' {
			if value := jsontext.Value(result[start:]); value.IsValid() {
				return result[:start], value
			}
		}
		start += len(line)
	}
	return result, nil
}

// isRecords reports whether v is a list of objects.
func isRecords(v *jsontree.Node) bool {
	return len(v.Items()) > 0 && !slices.ContainsFunc(v.Items(), func(item *jsontree.Node) bool { return !item.Is('{') })
}

func block(v *jsontree.Node) string {
	switch {
	case len(v.Children) == 0:
		return "There is nothing to show."
	case isRecords(v):
		return table(v.Items())
	case v.Is('['):
		return escape(inline(v))
	}
	var fields, tables string
	for _, member := range v.Members() {
		label := "**" + escape(member.Key) + "**"
		if isRecords(member) {
			tables += "\n" + label + "\n\n" + block(member) + "\n"
		} else {
			fields += "- " + label + ": " + escape(inline(member)) + "\n"
		}
	}
	return strings.TrimSpace(fields + tables)
}

func table(items []*jsontree.Node) string {
	var keys, lines []string
	for _, item := range items {
		for _, member := range item.Members() {
			if len(keys) <= mostColumns && !slices.Contains(keys, member.Key) {
				keys = append(keys, member.Key)
			}
		}
	}
	if len(keys) == 0 || len(keys) > mostColumns {
		for _, item := range items {
			lines = append(lines, block(item))
		}
		return strings.Join(lines, "\n\n---\n\n")
	}
	row := func(cell func(key string) string) {
		line := "|"
		for _, key := range keys {
			line += " " + escape(cell(key)) + " |"
		}
		lines = append(lines, line)
	}
	row(func(key string) string { return key })
	row(func(string) string { return "---" })
	for _, item := range items {
		row(func(key string) string { return inline(item.Get(key)) })
	}
	return strings.Join(lines, "\n")
}

// inline renders any value as plain text on one line.
func inline(v *jsontree.Node) string {
	if !v.Is('{') && !v.Is('[') {
		return jsonptr.Text(v.JSON())
	}
	var parts []string
	for _, child := range v.Children {
		part := inline(child)
		if child.Is('{') {
			part = "(" + part + ")"
		}
		if v.Is('{') {
			part = child.Key + ": " + part
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func escape(s string) string  { return markup().ReplaceAllString(oneLine(s), `\$0`) }
func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
