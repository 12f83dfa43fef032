package schema_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool/openapi"
)

// facts lists the arguments of a schema, four levels deep, with their constraints.
func facts(t *testing.T, raw jsontext.Value) map[string]bool {
	var root map[string]any
	if err := json.Unmarshal(raw, &root); err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	var walk func(v any, path string, refs int)
	walk = func(v any, path string, refs int) {
		s, _ := v.(map[string]any)
		if strings.Count(path, "/") > 4 || refs > 8 {
			return
		}
		for keyword, v := range s {
			list, _ := v.([]any)
			switch keyword {
			case "$ref":
				target := any(root)
				for token := range jsontext.Pointer(v.(string)[1:]).Tokens() {
					target = target.(map[string]any)[token]
				}
				walk(target, path, refs+1)
			case "allOf", "anyOf", "oneOf":
				for _, branch := range list {
					walk(branch, path, refs)
				}
			case "items", "additionalProperties":
				walk(v, path+"/*", 0)
			case "properties":
				for name, property := range v.(map[string]any) {
					found[path+"/"+name] = true
					walk(property, path+"/"+name, 0)
				}
			case "required", "enum":
				for _, item := range list {
					text, _ := json.Marshal(item)
					found[path+" "+keyword+" "+string(text)] = true
				}
			case "const":
				text, _ := json.Marshal(v)
				found[path+" enum "+string(text)] = true
			case "minimum", "maximum", "maxLength", "maxItems":
				found[path+" "+keyword+" "+strconv.FormatFloat(v.(float64), 'g', -1, 64)] = true
			}
		}
	}
	walk(root, "", 0)
	return found
}

func TestCompactKeepsTheArgumentsAndConstraintsOfRealAPIs(t *testing.T) {
	for _, name := range []string{"shop/openapi.json", "openapi/discord.json", "openapi/komga.json", "openapi/novu.json"} {
		api, err := openapi.Load(t.Context(), testenv.Data(t, name), openapi.Config{BaseURL: "http://127.0.0.1"})
		if err != nil {
			t.Fatal(err)
		}
		tools, _ := api.Tools(t.Context())
		for _, each := range tools {
			if each.Schema == nil {
				continue
			}
			raw, err := each.Schema()
			if err != nil {
				t.Fatal(err)
			}
			kept := facts(t, schema.Compact(raw))
			for fact := range facts(t, raw) {
				if !kept[fact] {
					t.Errorf("%s, %s: lost %s", name, each.Operation, fact)
				}
			}
		}
	}
}
