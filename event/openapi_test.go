package event_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

var update = flag.Bool("update", false, "rewrite the events' schemas in server/openapi.yaml")

const (
	documentPath  = "../server/openapi.yaml"
	generatedMark = "    # The rest is written by: go test ./event -run Document -update\n"
)

// The TypeScript client takes its types from the server's document, which takes them from here.
func TestDocumentHasTheSchemaOfEveryEvent(t *testing.T) {
	document, err := os.ReadFile(documentPath)
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(string(document), generatedMark)
	want := head + generatedMark + eventSchemas(t)
	if *update {
		if err := os.WriteFile(documentPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(document) != want {
		t.Error("server/openapi.yaml is stale: run go test ./event -run Document -update, and then npm run types --prefix web")
	}
}

// schemaWriter collects a schema for each struct that it meets.
type schemaWriter struct {
	enums   map[string][]string // the quoted constants of each string type
	schemas map[string]string
}

func eventSchemas(t *testing.T) string {
	w := schemaWriter{enums: stringConstants(t), schemas: map[string]string{}}
	var out strings.Builder
	out.WriteString("    Event:\n      description: A newer server may send other names too\n      oneOf:\n")
	for _, e := range event.All() {
		name := fmt.Sprintf("{type: string, const: %s}", e.Name())
		switch e.(type) {
		case event.Unknown:
			continue
		case event.Signal:
			name = `{type: string, pattern: "^(signal)[.]"}`
		case event.Webhook:
			name = `{type: string, pattern: "^(github|gitlab)[.]"}`
		}
		kind := reflect.TypeOf(e)
		fmt.Fprintf(&out, "        - %s\n", w.object(kind.Name()+"Event", kind, name))
	}
	for _, name := range slices.Sorted(maps.Keys(w.schemas)) {
		fmt.Fprintf(&out, "    %s:\n%s", name, w.schemas[name])
	}
	return out.String()
}

// object adds a struct's schema, and returns a reference to it.
func (w schemaWriter) object(name string, kind reflect.Type, eventName string) string {
	var embedded, required, properties []string
	if eventName != "" {
		required, properties = []string{"name"}, []string{"name: " + eventName}
	}
	for field := range kind.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && key == "" {
			embedded = append(embedded, w.of(field.Type))
			continue
		}
		if key == "-" || !field.IsExported() {
			continue
		}
		if !strings.Contains(options, "omit") {
			required = append(required, key)
		}
		properties = append(properties, key+": "+w.of(field.Type))
	}
	schema := "      type: object\n"
	if embedded != nil {
		schema += "      allOf: [" + strings.Join(embedded, ", ") + "]\n"
	}
	if required != nil {
		schema += "      required: [" + strings.Join(required, ", ") + "]\n"
	}
	w.schemas[name] = schema + "      properties:\n        " + strings.Join(properties, "\n        ") + "\n"
	return `{$ref: "#/components/schemas/` + name + `"}`
}

func (w schemaWriter) of(kind reflect.Type) string {
	switch kind {
	case reflect.TypeFor[jsontext.Value]():
		return "{}"
	case reflect.TypeFor[time.Time]():
		return "{type: string, format: date-time}"
	case reflect.TypeFor[event.Duration]():
		return "{type: number}"
	case reflect.TypeFor[[]byte]():
		return "{type: string, contentEncoding: base64}"
	}
	switch kind.Kind() {
	case reflect.Struct:
		return w.object(kind.Name(), kind, "")
	case reflect.Pointer:
		return w.of(kind.Elem())
	case reflect.Slice:
		return "{type: array, items: " + w.of(kind.Elem()) + "}"
	case reflect.Map:
		return "{type: object, additionalProperties: " + w.of(kind.Elem()) + "}"
	case reflect.Bool:
		return "{type: boolean}"
	case reflect.Float64:
		return "{type: number}"
	case reflect.Int, reflect.Int64:
		return "{type: integer}"
	case reflect.String:
		if values := w.enums[kind.Name()]; values != nil {
			return "{type: string, enum: [" + strings.Join(values, ", ") + "]}"
		}
		return "{type: string}"
	default:
		panic("no schema for " + kind.String())
	}
}

// stringConstants reads the package's source, since reflection cannot list constants.
func stringConstants(t *testing.T) map[string][]string {
	byType := map[string][]string{}
	paths, _ := filepath.Glob("*.go") // the pattern is valid
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			kind, _ := spec.Type.(*ast.Ident)
			value, _ := spec.Values[0].(*ast.BasicLit)
			if kind != nil && kind.IsExported() && value != nil && value.Kind == token.STRING {
				byType[kind.Name] = append(byType[kind.Name], value.Value)
			}
		}
	}
	return byType
}
