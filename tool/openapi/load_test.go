package openapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool/openapi"
)

func load(t *testing.T, source string, config openapi.Config) *openapi.API {
	t.Helper()
	api, err := openapi.Load(t.Context(), source, config)
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestNames(t *testing.T) {
	long := strings.Repeat("x", 79)
	api := parse(t, v32+`
paths:
  /a: {get: {operationId: books/list.v2}, put: {operationId: `+long+`1}, post: {operationId: `+long+`2}}
  /b: {get: {operationId: same}, post: {operationId: same}, put: {operationId: créer}, delete: {operationId: 删除}}
  /old/b: {get: {operationId: same}}
  /api/v1/shelves/{shelf}/books/{id}: {get: {}, query: {}, additionalOperations: {LINK: {}}}
  /c: {get: {}, put: {operationId: get_c}}`, openapi.Config{})
	var names []string
	for _, tl := range checkTools(t, api, 1) {
		if len(tl.Name) < 64 {
			names = append(names, tl.Name)
		}
		equal(t, tl.ReadOnly, strings.HasPrefix(tl.Operation, "GET "))
		equal(t, tl.Risk == event.RiskHigh, strings.HasPrefix(tl.Operation, "DELETE "))
		equal(t, tl.Idempotent, false)
	}
	equal(t, strings.Join(names, " "), "books_list_v2 same same_post creer delete_b same_old "+
		"get_shelves_books_by_id query_shelves_books_by_id link_shelves_books_by_id get_c_get get_c")
	equal(t, first(t, read, openapi.Config{Prefix: "shop_"}).Name, "shop_get_a")
}

func TestDescription(t *testing.T) {
	for operation, want := range map[string]string{
		"":                                       "GET /a",
		"summary: List, description: Lists all.": "GET /a\nList\nLists all.",
		"summary: List, description: List. Paged.": "GET /a\nList. Paged.",
		"summary: List, deprecated: true":          "GET /a\nDeprecated.\nList",
	} {
		equal(t, first(t, v30+"paths: {/a: {get: {"+operation+"}}}", openapi.Config{}).Description, want)
	}
}

func TestServers(t *testing.T) {
	var document string
	m := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, "text/plain", document) })
	port := m.URL[strings.LastIndex(m.URL, ":")+1:]
	variable := read + "\nservers: [{url: 'http://127.0.0.1:{port}/{v}/', variables: {port: {default: " + port + "}, v: {default: v2}}}]"
	own := v30 + "servers: [{url: /root}]\npaths: {/a: {servers: [{url: /path}], get: {servers: [{url: /own}]}}}"
	for _, c := range []struct {
		document string
		config   openapi.Config
		want     string
	}{
		{read + "\nservers: [{url: /v2}]", openapi.Config{}, "/v2/a"},
		{read + "\nservers: [{url: v2}]", openapi.Config{}, "/docs/v2/a"},
		{read, openapi.Config{}, "/a"},
		{variable, openapi.Config{}, "/v2/a"},
		{variable, openapi.Config{ServerVariables: map[string]string{"v": "v3"}}, "/v3/a"},
		{own, openapi.Config{}, "/own/a"},
		{own, openapi.Config{BaseURL: m.URL + "/mine/"}, "/mine/a"},
		{v2 + "basePath: /v2\npaths: {/a: {get: {}}}", openapi.Config{}, "/v2/a"},
	} {
		document = c.document
		api := load(t, m.URL+"/docs/api.yaml?token=1", c.config)
		equal(t, api.CheckServers(), nil)
		run(t, find(t, api, "GET /a"), `{}`)
		equal(t, m.last(t).RequestURI, c.want)
	}
	for _, text := range []string{read, read + "\nservers: [{url: /v2}]", read + "\nservers: [{url: 'http://{host}'}]"} {
		api := load(t, filepath.Join(writeFiles(t, map[string]string{"api.yaml": text}), "api.yaml"), openapi.Config{})
		equal(t, errors.Is(api.CheckServers(), openapi.ErrNoServer), true)
		refused(t, find(t, api, "GET /a"), `{}`, "--api-url")
	}
}

func TestSavedInAnyWay(t *testing.T) {
	for _, clean := range []string{
		v30 + "paths:\n  /a:\n    get:\n      description: |\n        Café 書\n        two\n",
		"{\"openapi\": \"3.0.3\",\n\t\"paths\": {\"\\/a\": {\"get\": {\"description\": \"Café 書\\ntwo\"}}}}\n",
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, text := range []string{clean, "\ufeff" + clean, "\n\n" + strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
			equal(t, first(t, text, openapi.Config{}).Description, "GET /a\nCafé 書\ntwo")
		}
	}
}

func TestBadDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "is not an OpenAPI document",
		"<!doctype html><title>API</title>": "is a web page",
		"openapi: 4.0.0":                    `has version "4.0.0"`,
		v30 + "paths: {}":                   "has no operations",
		v30 + "paths:\n\t/a: {}":            "api.yaml: line 3",
		"{\"openapi\": \"3.0.0\",\n}":       "api.yaml: line 1",
		v30 + "paths:\n  /a: {$ref: '#/b'}": `api.yaml:3: $ref "#/b": there is no "b"`,
		strings.Repeat("[", 2000):           "levels deep",
		read + strings.Repeat("\n", 5000):   "is too large",
	} {
		_, err := openapi.Load(t.Context(), filepath.Join(writeFiles(t, map[string]string{"api.yaml": text}), "api.yaml"), openapi.Config{MaxDocumentBytes: 4000})
		wantError(t, err, want)
	}
	m := serve(t, http.NotFound)
	_, err := openapi.Load(t.Context(), m.URL+"/api.json?key=TEST", openapi.Config{})
	equal(t, err.Error(), m.URL+"/api.json: HTTP 404 Not Found")
	_, err = openapi.Parse(t.Context(), []byte(read), openapi.Config{BaseURL: "localhost:80"})
	wantError(t, err, "--api-url")
}

func TestOneBrokenOperation(t *testing.T) {
	m := serve(t, nil)
	api := parse(t, v30+`paths:
  /broken: {get: {parameters: [{$ref: '#/none'}]}}
  /vague: {get: {parameters: [{name: p, in: query, schema: {$ref: '#/none'}}]}}
  /lost: {$ref: '#/none'}
  /null: {get: null}
  /fine: {get: {}}`, m.config())
	equal(t, len(checkTools(t, api, 1)), 4)
	var report []string
	for _, p := range api.Problems() {
		report = append(report, fmt.Sprint(p.Operation, " ", p.Line, " ", p.Broken))
	}
	equal(t, strings.Join(report, ", "), "/lost 5 true, GET /broken 3 true, GET /vague 4 false, GET /null 6 true")
	equal(t, api.Problems()[1].Pointer, "/paths/~1broken/get/parameters/0/$ref")
	refused(t, find(t, api, "GET /broken"), `{}`, `:3: $ref "#/none"`)
	run(t, find(t, api, "GET /vague"), `{"p":1}`)
	run(t, find(t, api, "GET /fine"), `{}`)
}

func referringTo(ref string) string { return withBody(v30, "{$ref: '"+ref+"'}", "") }

func TestLocalReferences(t *testing.T) {
	const schema = "type: integer"
	dir := writeFiles(t, map[string]string{"project/common/a b.yaml": schema, "project/spec/notes.txt": schema, "outside.yaml": schema})
	if err := os.Symlink(filepath.Join(dir, "outside.yaml"), filepath.Join(dir, "project/spec/link.yaml")); err != nil {
		t.Skip(err)
	}
	m := serve(t, nil)
	try := func(ref string, allow ...string) *openapi.API {
		entry := filepath.Join(dir, "project/spec/api.yaml")
		if err := os.WriteFile(entry, []byte(referringTo(ref)), 0o600); err != nil {
			t.Fatal(err)
		}
		return load(t, entry, openapi.Config{AllowRefs: allow})
	}
	for _, api := range []*openapi.API{try("../common/a%20b.yaml"), try("../../outside.yaml", dir)} {
		equal(t, schemaAt(find(t, api, "POST /a"), "/properties/body"), `{"type":"integer"}`)
	}
	for ref, cause := range map[string]string{
		"../../outside.yaml": "is outside", "link.yaml": "is outside", "notes.txt": "not a .json", "none.yaml": "none.yaml", m.URL + "/a.yaml": "AllowRefs",
	} {
		api := try(ref)
		equal(t, schemaAt(find(t, api, "POST /a"), "/properties/body"), `{}`)
		contains(t, fmt.Sprint(api.Problems()), cause)
	}
	equal(t, m.count(), 0)
}

func TestRemoteReferences(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, "", "type: integer") })
	local := filepath.Join(writeFiles(t, map[string]string{"a.yaml": "type: integer"}), "a.yaml")
	var ref string
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/api.yaml":
			reply(w, 200, "", referringTo(ref))
		case "/moved.yaml":
			http.Redirect(w, r, other.URL, http.StatusFound)
		default:
			reply(w, 200, "", "A: {type: integer}")
		}
	})
	for _, ref = range []string{other.URL + "/a.yaml", "moved.yaml", "file://" + filepath.ToSlash(local)} {
		equal(t, len(load(t, m.URL+"/api.yaml", openapi.Config{}).Problems()), 1)
	}
	equal(t, other.count(), 0)
	for _, ref = range []string{"parts.yaml#/A", other.URL + "/a.yaml"} {
		api := load(t, m.URL+"/api.yaml", openapi.Config{AllowRefs: []string{other.URL}})
		equal(t, schemaAt(find(t, api, "POST /a"), "/properties/body"), `{"type":"integer"}`)
	}
}

func TestGuardedDocument(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, "", read) })
	m := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) })
	load(t, m.URL+"/api.yaml", openapi.Config{BaseURL: m.URL, Auth: auth{"bearer": "t1", "header:X-Api-Key": "k1"}})
	equal(t, presented(m.last(t)), "k1 Bearer t1")
	equal(t, presented(other.last(t)), "")
}

func TestSharedPartsCannotMultiply(t *testing.T) {
	repeat := func(format string) string {
		var b strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&b, format, i)
		}
		return strings.TrimSuffix(b.String(), ",")
	}
	_, err := openapi.Parse(t.Context(), fmt.Appendf(nil, `{"openapi":"3.0.0","paths":{%s},"item":{"get":{"description":%q}}}`,
		repeat(`"/%d":{"$ref":"#/item"},`), strings.Repeat("x", 1<<20)), openapi.Config{})
	wantError(t, err, "references expand")

	_, err = first(t, fmt.Sprintf(`{"openapi":"3.0.0","paths":{"/a":{"get":{"parameters":[%s]}}},"wide":{"required":[%s]}}`,
		repeat(`{"name":"p%d","in":"query","schema":{"allOf":[{"$ref":"#/wide"}]}},`), repeat(`"f%d",`)), openapi.Config{}).Schema()
	wantError(t, err, "references expand")
}

func FuzzParse(f *testing.F) {
	f.Add(read+schemes, `{}`)
	f.Add(withBody(v30, "@A", "  A: {nullable: true, enum: [1], allOf: [@A, @B], discriminator: {propertyName: a}}\n  B: {oneOf: [@A], required: [a], properties: {a: {readOnly: true}}}"), `{"body":1}`)
	f.Add(withContent("multipart/form-data: {schema: {properties: {f: {type: file}}}, encoding: {a: {style: deepObject}}}"), `{"body":{"f":"upload","a":{"b":[1]}}}`)
	f.Add(withContent("application/xml: {schema: {type: array, enum: [a], items: {xml: {name: a}}}}"), `{"body":["a"]}`)
	f.Add(`{"swagger":"2.0","paths":{"/a/{p}.{q+}":{"put":{"parameters":[{"name":"p","in":"path","type":"array"},{"name":"f","in":"formData"}]}}}}`, `{"p":[1],"q":"a/b"}`)
	f.Fuzz(func(t *testing.T, document, arguments string) {
		// No reference can be followed out of bytes, and a preview sends nothing.
		api, err := openapi.Parse(t.Context(), []byte(document), openapi.Config{BaseURL: "http://127.0.0.1"})
		if err != nil {
			return
		}
		api.Problems()
		for _, tl := range checkTools(t, api, 1) {
			if shown, err := tl.Preview(t.Context(), callOf(tl, arguments)); err == nil {
				contains(t, shown, " http://127.0.0.1")
			}
		}
	})
}
