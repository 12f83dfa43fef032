// Package jsondiff tells a reader how one JSON document differs from another.
package jsondiff

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// Change is a value that was added, removed or replaced.
type Change struct {
	// Path is a JSON Pointer: into the old document for a removal, and else into the new one.
	Path string         `json:"path"`
	Old  jsontext.Value `json:"old,omitzero"`
	New  jsontext.Value `json:"new,omitzero"`
}

// deepest bounds how often the same bytes are read. Below it, values are compared whole.
const deepest = 8

// Between returns the changes from before to after. It never returns nil.
func Between(before, after []byte) []Change {
	d := differ{changes: []Change{}}
	d.compare("", asValue(before), asValue(after), 0)
	return d.changes
}

// asValue takes a document that is not JSON for one string.
func asValue(document []byte) jsontext.Value {
	if jsontext.Value(document).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return bytes.TrimSpace(document)
	}
	return jsonptr.Quote(string(document))
}

type differ struct{ changes []Change }

func (d *differ) compare(path string, before, after jsontext.Value, depth int) {
	alike := depth < deepest && before.Kind() == after.Kind()
	switch {
	case bytes.Equal(before, after):
	case alike && after.Kind() == '{':
		d.compareObjects(path, before, after, depth+1)
	case alike && after.Kind() == '[':
		d.compareArrays(path, elements(before), elements(after), depth+1)
	default:
		d.changes = append(d.changes, Change{path, before, after})
	}
}

func (d *differ) compareObjects(path string, before, after jsontext.Value, depth int) {
	unmatched := map[string]jsontext.Value{}
	for name, value := range jsonptr.Children(before) {
		unmatched[name] = value
	}
	for name, value := range jsonptr.Children(after) {
		d.compare(jsonptr.Append(path, name), unmatched[name], value, depth)
		delete(unmatched, name)
	}
	for name := range jsonptr.Children(before) {
		d.compare(jsonptr.Append(path, name), unmatched[name], nil, depth)
	}
}

// compareArrays leaves out the common end, so that an insertion is one change.
func (d *differ) compareArrays(path string, before, after []jsontext.Value, depth int) {
	for len(before) > 0 && len(after) > 0 && bytes.Equal(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	for i := range max(len(before), len(after)) {
		d.compare(jsonptr.Append(path, strconv.Itoa(i)), at(before, i), at(after, i), depth)
	}
}

func elements(array jsontext.Value) (list []jsontext.Value) {
	for _, value := range jsonptr.Children(array) {
		list = append(list, value)
	}
	return list
}

func at(list []jsontext.Value, i int) jsontext.Value {
	if i < len(list) {
		return list[i]
	}
	return nil
}
