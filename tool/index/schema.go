package index

import (
	"github.com/errand/errand/internal/jsontree"
	"github.com/errand/errand/tool"
)

// hintsOf falls back on the schema. A tool whose schema cannot be read is still
// found by its name and description.
func hintsOf(t *tool.Tool) (hints tool.Hints) {
	if t.Hints != nil {
		return t.Hints()
	}
	if t.Schema == nil {
		return hints
	}
	if schema, err := t.Schema(); err == nil {
		hints.Parameters = appendParameters(nil, jsontree.Parse(schema), true)
	}
	return hints
}

// appendParameters adds an object's properties, and theirs. It skips what has an
// unexpected kind, such as the "required": true of old drafts.
func appendParameters(list []tool.Parameter, object *jsontree.Node, required bool) []tool.Parameter {
	needed := map[string]bool{}
	for _, name := range object.Get("required").Items() {
		needed[name.Text()] = required
	}
	for _, property := range object.Get("properties").Members() {
		parameter := tool.Parameter{Name: property.Key, Description: property.Get("description").Text(), Required: needed[property.Key]}
		if items := property.Get("items"); items != nil {
			property = items
		}
		for _, value := range property.Get("enum").Items() {
			if text := value.Text(); text != "" {
				parameter.Enum = append(parameter.Enum, text)
			}
		}
		list = appendParameters(append(list, parameter), property, parameter.Required)
	}
	return list
}
