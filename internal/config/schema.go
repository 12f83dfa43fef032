package config

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/platform"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/oauth"
)

// choices lists the values of the types that have only a few.
var choices = map[reflect.Type][]string{
	reflect.TypeFor[AnswerType]():           {"text", "number", "integer", "boolean"},
	reflect.TypeFor[flow.Sender]():          {"human", "agent"},
	reflect.TypeFor[Protocol]():             {"chat", "responses"},
	reflect.TypeFor[errand.Autonomy]():      {"manual", "cautious", "supervised", "full"},
	reflect.TypeFor[platform.Destination](): {"session", "broadcast", "nowhere"},
	reflect.TypeFor[oauth.Flow]():           {"code", "password", "forward"},
	reflect.TypeFor[event.Risk]():           {"low", "medium", "high", "critical"},
	reflect.TypeFor[tool.Permission]():      {"allow", "ask", "deny"},
}

type object = map[string]any

// JSONSchema returns the schema of errand.yaml, for editors.
func JSONSchema() ([]byte, error) {
	defs := definitions{}
	root := defs.fields(reflect.TypeFor[Settings]())
	root["$schema"], root["title"], root["$defs"] = "https://json-schema.org/draft/2020-12/schema", FileName, defs
	root["type"] = []string{"object", "null"} // a file of nothing but comments
	text, err := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// definitions holds the schema of each struct by its name.
type definitions map[string]object

func (defs definitions) of(t reflect.Type) object {
	text := object{"type": "string"}
	switch t {
	case reflect.TypeFor[jsontext.Value]():
		return object{}
	case reflect.TypeFor[Duration]():
		return object{"type": []string{"string", "number"}, "minimum": 0, "pattern": `^([0-9.]+d?|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`}
	case reflect.TypeFor[Server]():
		return text
	case reflect.TypeFor[Auth]():
		return anyOf(defs.of(reflect.TypeFor[List[string]]()), defs.of(reflect.TypeFor[map[string]string]()))
	}
	// A type that reads itself does so in order to take a shorter form too.
	_, short := reflect.TypeAssert[json.UnmarshalerFrom](reflect.New(t))
	switch t.Kind() {
	case reflect.Pointer:
		return defs.of(t.Elem())
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return object{"type": "integer", "minimum": 0}
	case reflect.Float64:
		return object{"type": "number", "minimum": 0}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": defs.of(t.Elem())}
	case reflect.Slice:
		list := object{"type": "array", "items": defs.of(t.Elem())}
		if short || t.Elem().Kind() == reflect.Struct || t == reflect.TypeFor[tool.Patterns]() {
			return anyOf(defs.of(t.Elem()), list)
		}
		return list
	case reflect.Struct:
		if _, known := defs[t.Name()]; !known {
			defs[t.Name()] = nil // a type may contain itself
			defs[t.Name()] = defs.fields(t)
			switch properties := defs[t.Name()]["properties"].(object); t {
			case reflect.TypeFor[Model]():
				text["pattern"] = "^(offline|(openai|anthropic|gemini|ollama):.+)$"
			case reflect.TypeFor[mcp.Endpoint]():
				scalar := object{"type": []string{"string", "number", "boolean"}}
				properties["args"].(object)["items"], properties["env"].(object)["additionalProperties"] = scalar, scalar
			}
			if short && t.PkgPath() == reflect.TypeFor[Settings]().PkgPath() {
				defs[t.Name()] = anyOf(text, defs[t.Name()])
			}
		}
		return object{"$ref": "#/$defs/" + t.Name()}
	default:
		if choices[t] != nil {
			text["enum"] = choices[t]
		}
		return text
	}
}

func (defs definitions) fields(t reflect.Type) object {
	properties := object{}
	for _, k := range keysOf(t) {
		property := defs.of(k.Type)
		if doc := k.Tag.Get("doc"); doc != "" {
			property["description"] = doc
		}
		properties[k.name] = property
	}
	return object{"type": "object", "properties": properties, "additionalProperties": false}
}

func anyOf(schemas ...object) object { return object{"anyOf": schemas} }
