package openapi_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/tool/openapi"
)

const unmended = v30 + `paths:
  /pets:
    get:
      parameters: [{name: limit, in: query, required: true, schema: {type: integer, default: 1, maximum: 9007199254740993}}]
    delete: {x-internal: true}
  /toys: {get: {}, post: {requestBody: {$ref: '#/nowhere'}}}
`

func overlaid(t testing.TB, overlay string) (*openapi.API, error) {
	name := filepath.Join(t.TempDir(), "fix.yaml")
	if err := os.WriteFile(name, []byte(overlay), 0o600); err != nil {
		t.Fatal(err)
	}
	return openapi.Parse(t.Context(), []byte(unmended), openapi.Config{Overlays: []string{name}})
}

const mends = `overlay: 1.0.0
actions:
  - {target: "$.paths.*[?@['x-internal'] == true]", remove: true}
  - target: $.paths['/pets'].get.parameters[?(@.name == 'limit')].schema
    update: {type: [string, 'null'], default: all}
  - target: $.paths./pets.get.parameters
    update: {name: kind, in: query, schema: {enum: ['7', 7]}}
  - {target: "$.paths['/toys'].get", copy: "$.paths['/pets'].get"}
  - {target: "$.paths['/gone']", remove: true}
`

func TestOverlaysMendADocument(t *testing.T) {
	for _, text := range []string{mends, "\ufeff" + strings.ReplaceAll(mends, "\n", "\r\n")} {
		api, err := overlaid(t, text)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, len(newCatalogue(t, api).tools), 3)
		equal(t, schemaAt(find(t, api, "GET /toys"), "/properties"),
			`{"limit":{"type":["string","null"],"default":"all","maximum":9007199254740993},"kind":{"enum":["7",7]}}`)
		problems := api.Problems()
		equal(t, api.Partial(), true)
		contains(t, problems[0].String(), "fix.yaml:9: overlay: the target $.paths['/gone'] matches nothing")
		contains(t, problems[1].String(), "the document:7: POST /toys")
	}
}

func TestFaultsOfAnOverlayHaveTheirLine(t *testing.T) {
	for overlay, want := range map[string]string{
		unmended:         "fix.yaml:1: this is not an OpenAPI Overlay",
		"overlay: 1.1.0": `needs a list of "actions"`,
		"overlay: 1.1.0\nactions:\n- {target: $, updates: {}}":         "fix.yaml:3: an action needs",
		"overlay: 1.1.0\nactions:\n- {target: $./a, remove: true}":     "fix.yaml:3: the target is not a JSONPath",
		"overlay: 1.1.0\nactions:\n- {target: $, copy: '$.paths.*'}\n": "exactly one",
	} {
		_, err := overlaid(t, overlay)
		wantError(t, err, want)
	}
	_, err := openapi.Parse(t.Context(), []byte(mends), openapi.Config{})
	wantError(t, err, "give it with --overlay")
}

func TestARemovalTakesKeysValuesAndItemsAtAnyDepth(t *testing.T) {
	api, err := overlaid(t, `overlay: 1.1.0
actions:
  - {target: "$.paths['/pets'].get.parameters[0].schema", update: {enum: [1, 2, 3, 4], x-a: {x-a: 1}}}
  - {target: "$..enum[0,2,2]", remove: true}
  - {target: "$..['x-a','maximum']", remove: true}
  - {target: "$..default~", remove: true}
  - {target: "$.paths['/toys']", remove: true, update: {put: {}}}
  - {target: "$.paths['/pets'].delete", remove: false}
`)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, len(newCatalogue(t, api).tools), 2)
	equal(t, schemaAt(find(t, api, "GET /pets"), "/properties"), `{"limit":{"type":"integer","enum":[2,4]}}`)
}

func TestOverlaysCannotGrowADocumentWithoutEnd(t *testing.T) {
	// list is a first action that gives 2,000 targets to a second.
	list := "overlay: 1.1.0\nactions:\n- {target: $, update: {x-a: [" + strings.Repeat("[],", 2000) + "]}}\n- target: $['x-a'][*]\n  update: "
	_, err := overlaid(t, list+"[1, 2, 3]")
	equal(t, err, nil)
	_, err = overlaid(t, list+"["+strings.Repeat("1,", 999)+"]")
	wantError(t, err, "fix.yaml:4: with this action the overlays write over 2000000 keys and values")
	_, err = overlaid(t, list+strings.Repeat("long", 40_000))
	wantError(t, err, "fix.yaml:4: with this action the overlays write more than a document may hold")
}

func FuzzOverlay(f *testing.F) {
	f.Add(mends)
	f.Add("overlay: 1.1.0\nactions: [{target: $, remove: true}, {target: $..type, update: {a: 1}}, {target: $.paths.*~, update: 1}]")
	f.Fuzz(func(t *testing.T, overlay string) {
		if api, err := overlaid(t, overlay); err == nil {
			api.Problems()
		}
	})
}
