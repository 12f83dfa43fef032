package skill

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/yamljson"
)

// People write front matter that is not quite YAML, as in "description: Use when:
// lost", and other products take it. So each field is read alone, and one that is
// no YAML means what it says.

// A field is one key of the front matter, with its lines.
type field struct {
	line int
	// written is all that follows the colon.
	written string
}

// readFields returns the fields by their keys, in lower case and with hyphens.
func readFields(front string) map[string]*field {
	fields, current, number := map[string]*field{}, new(field), 0
	margin := -1
	for line := range strings.Lines(front) {
		number++
		key, rest, found := strings.Cut(line, ":")
		name := strings.Trim(key, ` "'`)
		indent := len(key) - len(strings.TrimLeft(key, " "))
		isKey := found && name != "" && !strings.ContainsAny(name, " \t#") && name[0] != '-' && (margin < 0 || indent <= margin)
		if !isKey {
			current.written += line
			continue
		}
		margin, current = indent, &field{number, rest}
		fields[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = current
	}
	return fields
}

// yaml returns the field's value, or nil if it is no YAML.
func (f *field) yaml() jsontext.Value {
	converted, err := yamljson.Convert([]byte("value: " + f.written))
	if err != nil {
		return nil
	}
	value, _ := jsonptr.Get(converted, "/value")
	return value
}

// text returns the field as words. A field that is not there has none.
func (f *field) text() string {
	if f == nil {
		return ""
	}
	if written := strings.TrimSpace(f.written); strings.IndexAny(written, `"'|>`) == 0 && f.yaml().Kind() == '"' {
		return strings.TrimSpace(jsonptr.Text(f.yaml()))
	}
	var words []string
	for line := range strings.Lines(f.written) {
		line, _, _ = strings.Cut(" "+line, " # ") // a comment, which "ticket #12" is not
		words = append(words, strings.Fields(line)...)
	}
	return strings.Join(words, " ")
}

// flag returns the field as yes or no, and whether it is either.
func (f *field) flag(otherwise bool) (value, ok bool) {
	switch strings.ToLower(f.text()) {
	case "":
		return otherwise, true
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// at returns the field's line, or else the first.
func (f *field) at() int {
	if f == nil {
		return 1
	}
	return f.line
}
