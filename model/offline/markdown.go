package offline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// mostColumns is the widest table. Wider items are shown one below the other.
const mostColumns = 8

// markup matches what Markdown would not show as it is. An underscore inside a
// word is harmless, and common in names.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&#]|\\b_|_\\b")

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
	return strings.TrimSpace(escape(note) + "\n\n" + block(value))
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

// child is a member of an object or an item of an array.
type child struct {
	key   string
	value jsontext.Value
}

func children(v jsontext.Value) []child {
	var all []child
	for key, value := range jsonptr.Children(v) {
		all = append(all, child{key, value})
	}
	return all
}

// isRecords reports whether v is a list of objects.
func isRecords(v jsontext.Value) bool {
	items := children(v)
	return v.Kind() == '[' && len(items) > 0 && !slices.ContainsFunc(items, func(c child) bool { return c.value.Kind() != '{' })
}

func block(v jsontext.Value) string {
	switch {
	case len(children(v)) == 0:
		return "There is nothing to show."
	case isRecords(v):
		return table(children(v))
	case v.Kind() == '[':
		return escape(inline(v))
	}
	var fields, tables string
	for _, c := range children(v) {
		label := "**" + escape(c.key) + "**"
		if isRecords(c.value) {
			tables += "\n" + label + "\n\n" + block(c.value) + "\n"
		} else {
			fields += "- " + label + ": " + escape(inline(c.value)) + "\n"
		}
	}
	return strings.TrimSpace(fields + tables)
}

func table(items []child) string {
	var keys, lines []string
	for _, item := range items {
		for key := range jsonptr.Children(item.value) {
			if len(keys) <= mostColumns && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 || len(keys) > mostColumns {
		for _, item := range items {
			lines = append(lines, block(item.value))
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
		row(func(key string) string {
			value, _ := jsonptr.Get(item.value, jsonptr.Append("", key))
			return inline(value)
		})
	}
	return strings.Join(lines, "\n")
}

// inline renders any value as plain text on one line.
func inline(v jsontext.Value) string {
	if v.Kind() != '{' && v.Kind() != '[' {
		return jsonptr.Text(v)
	}
	var parts []string
	for key, value := range jsonptr.Children(v) {
		part := inline(value)
		if value.Kind() == '{' {
			part = "(" + part + ")"
		}
		if v.Kind() == '{' {
			part = key + ": " + part
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func escape(s string) string  { return markup.ReplaceAllString(oneLine(s), `\$0`) }
func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func clip(s string, length int) string {
	if runes := []rune(s); len(runes) > length {
		return string(runes[:length]) + "…"
	}
	return s
}
