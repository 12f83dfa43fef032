package mcp

import (
	"bytes"
	stdjson "encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// The SDK decodes a schema into maps of float64, which loses the order of its
// keys and the digits of 9007199254740993. So each schema in a message passes
// through the SDK as a string, under this key of the schema.
const exactKey = "x-errand-exact"

// withExactSchemas prepares a server's message for [exactSchema].
func withExactSchemas(message jsontext.Value) jsontext.Value {
	if bytes.Contains(message, []byte(`"inputSchema"`)) && message.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		message = editAt(message, []string{"result", "tools", "*", "inputSchema"}, func(schema jsontext.Value) jsontext.Value {
			if bytes.Contains(schema, []byte("x-mcp-header")) { // the SDK reads these itself
				return addExact(schema, schema)
			}
			return addExact(jsontext.Value("{}"), schema) // which spares decoding a long list
		})
	}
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
	if len(path) == 0 && doc.Kind() == '{' {
		return edit(doc)
	}
	return jsonptr.Map(doc, func(key string, v jsontext.Value) (string, jsontext.Value) {
		if len(path) > 0 && (path[0] == key || path[0] == "*") {
			v = editAt(v, path[1:], edit)
		}
		return key, v
	})
}

func addExact(object, schema jsontext.Value) jsontext.Value {
	object, _ = jsonptr.Set(object, "/"+exactKey, jsonptr.Quote(string(schema))) // any object takes a key
	return object
}

// exactSchema returns a schema that the SDK has decoded, as the server wrote it.
func exactSchema(decoded any) jsontext.Value {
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
