package mcp

import (
	"bytes"
	stdjson "encoding/json"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/jsonptr"
)

// The SDK decodes a schema into maps of float64, which loses the order of its
// keys and the digits of 9007199254740993. So each schema in a message passes
// through the SDK as a string, if need be under this key of the schema.
const exactKey = "x-errand-exact"

// exactInput prepares a listed tool's input schema for [exactSchema]. The SDK reads
// only its header annotations, so one with none is just the string.
func exactInput(schema jsontext.Value) jsontext.Value {
	if bytes.Contains(schema, []byte("x-mcp-header")) {
		return addExact(schema, schema)
	}
	return jsonptr.Quote(schema)
}

// A hiddenSchema is such a string. The SDK encodes and decodes every schema twice more
// to look for those annotations, which would be a quarter of the cost of a long list.
type hiddenSchema string

func (hiddenSchema) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

func hideSchemas(result sdk.Result) {
	list, _ := result.(*sdk.ListToolsResult)
	if list == nil {
		return
	}
	for _, t := range list.Tools {
		if t == nil {
			continue
		}
		if text, ok := t.InputSchema.(string); ok {
			t.InputSchema = hiddenSchema(text)
		}
	}
}

// withExactForms prepares a server's questions for [exactSchema].
func withExactForms(message jsontext.Value) jsontext.Value {
	if bytes.Contains(message, []byte(`"requestedSchema"`)) && message.IsValid() {
		both := func(schema jsontext.Value) jsontext.Value {
			return addExact(editAt(schema, []string{"properties", "*"}, withoutLongNumbers), schema)
		}
		message = editAt(message, []string{"params", "requestedSchema"}, both)
		message = editAt(message, []string{"result", "inputRequests", "*", "params", "requestedSchema"}, both)
	}
	return message
}

// withoutLongNumbers drops the bounds and defaults that the SDK would round, and
// then apply to an answer.
func withoutLongNumbers(property jsontext.Value) jsontext.Value {
	const exactDigits = 15
	return jsonptr.Map(property, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		if v.Kind() == '0' && len(v) > exactDigits {
			return keyword, nil
		}
		return keyword, v
	})
}

// editAt edits the objects at a path, in which "*" is any child.
func editAt(doc jsontext.Value, path []string, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	return editParts(doc, objectsAt(doc, path), edit)
}

// editParts edits objects that are slices of doc, in order. It copies a long message
// once, and not once for each level above them.
func editParts(doc jsontext.Value, objects []jsontext.Value, edit func(jsontext.Value) jsontext.Value) jsontext.Value {
	if objects == nil {
		return doc
	}
	var pieces [][]byte
	end := 0
	for _, object := range objects {
		start := cap(doc) - cap(object) // it is a part of doc
		pieces = append(pieces, doc[end:start], edit(object))
		end = start + len(object)
	}
	return bytes.Join(append(pieces, doc[end:]), nil)
}

func objectsAt(doc jsontext.Value, path []string) (objects []jsontext.Value) {
	if len(path) == 0 {
		if doc.Kind() == '{' {
			return []jsontext.Value{doc}
		}
		return nil
	}
	for key, v := range jsonptr.Children(doc) {
		if path[0] == key || path[0] == "*" {
			objects = append(objects, objectsAt(v, path[1:])...)
		}
	}
	return objects
}

func addExact(object, schema jsontext.Value) jsontext.Value {
	object, _ = jsonptr.Set(object, "/"+exactKey, jsonptr.Quote(string(schema))) // any object takes a key
	return object
}

// exactSchema returns a schema that the SDK has decoded, as the server wrote it.
func exactSchema(decoded any) jsontext.Value {
	if text, ok := decoded.(hiddenSchema); ok {
		return jsontext.Value(text)
	}
	object, _ := decoded.(map[string]any)
	if text, ok := object[exactKey].(string); ok {
		return jsontext.Value(text)
	}
	if decoded == nil {
		return nil
	}
	text, _ := stdjson.Marshal(decoded) // it came from JSON
	return text
}
