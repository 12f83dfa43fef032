package schema_test

import (
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/schema"
)

func mustCompile(t testing.TB, raw string) *schema.Schema {
	t.Helper()
	s, err := schema.Compile(jsontext.Value(raw))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func problemsOf(s *schema.Schema, v string) string {
	var lines []string
	for _, p := range s.Validate(jsontext.Value(v)) {
		lines = append(lines, strings.TrimSpace(p.Path+" "+p.Message))
	}
	return strings.Join(lines, "; ")
}

const petUnion = `{"oneOf":[{"$ref":"#/$defs/cat"},{"$ref":"#/$defs/dog"},{"type":"null"}],"$defs":{
	"cat":{"type":"object","required":["kind"],"properties":{"kind":{"const":"cat"},"lives":{"type":"integer"}}},
	"dog":{"type":"object","required":["kind","bark","size"],"properties":{"kind":{"enum":["dog"]},"bark":{"type":"boolean"},"size":{"type":"integer"}}}}}`

func TestValidate(t *testing.T) {
	for _, c := range []struct{ name, schema, value, want string }{
		{"every error", `{"required":["a/b"],"additionalProperties":false,"properties":{"n":{"type":"integer"},"l":{"items":{"enum":["x",1]}}}}`,
			`{"n":"z","l":["x","y"],"o":1}`, `/a~1b is required; /l/1 must be "x" or 1; /n must be integer, not string; /o is not a known field`},
		{"bounds", `{"properties":{"a":{"minimum":0.5},"b":{"maxLength":1},"c":{"pattern":"^x"}}}`, `{"a":0,"b":"éé","c":"y"}`,
			`/a must be at least 0.5; /b must have 1 or fewer characters; /c must match ^x`},
		{"exact numbers", `{"maximum":9007199254740992}`, `9007199254740993`, `must be at most 9007199254740992`},
		{"branch by tag", petUnion, `{"kind":"dog"}`, `/bark is required; /size is required`},
		{"unknown tag", petUnion, `{"kind":"eel"}`, `/kind must be "cat" or "dog"`},
		{"no branch of the type", petUnion, `3`, `must be object or null, not number`},
		{"overlapping variants", `{"oneOf":[{"type":"number"},{"type":"integer"}]}`, `3`, ``},
		{"exclusive fields", `{"oneOf":[{"required":["a"]},{"required":["b"]}]}`, `{"a":1,"b":1}`, `gives more than one of the alternatives; give exactly one`},
		{"nullable", `{"items":{"type":"string","enum":["a"],"nullable":true}}`, `[null,"a","b"]`, `/2 must be "a" or null`},
		{"draft 4", `{"$schema":"http://json-schema.org/draft-04/schema#","id":"x","items":[{"minimum":1,"exclusiveMinimum":true}],"additionalItems":false}`,
			`[1,2]`, `/0 must be more than 1; /1 is not allowed`},
		{"dependencies", `{"dependencies":{"a":["b"]}}`, `{"a":1}`, `/b is required with a`},
		{"malformed keywords", `{"type":"file","required":true,"minLength":"1","enum":[],"examples":{},"properties":{"a":{"type":["String",null]},"b":7}}`, `{"a":1}`, `/a must be null or string, not number`},
		{"reference to a property", `{"properties":{"a":{"oneOf":[{"type":"integer"}]},"b":{"$ref":"#/properties/a/oneOf/0"},"c":{"$ref":"#"}}}`, `{"c":{"b":"x"}}`, `/c/b must be integer, not string`},
		{"key given twice", `{}`, `{"a":1,"a":2}`, `/a is given twice`},
		{"huge exponent", `{"items":{"minimum":1}}`, `[1e999999999]`, `/0 is a number out of range`},
		{"cut off", `{}`, `{"a":`, `is not valid JSON`},
	} {
		if got := problemsOf(mustCompile(t, c.schema), c.value); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestPatternThatGoCannotCompileIsLeftToTheAPI(t *testing.T) {
	s := mustCompile(t, `{"properties":{"a":{"pattern":"^(?!tmp)[a-z]+$","maxLength":3}},"patternProperties":{"^(?!a)":{}},"additionalProperties":false}`)
	if got := problemsOf(s, `{"a":"tmpx","z":1}`); got != "/a must have 3 or fewer characters" {
		t.Error(got)
	}
}

func TestProblemsAreFewAndQuoteNoValue(t *testing.T) {
	s := mustCompile(t, `{"items":{"allOf":[{"format":"password","pattern":"^x"},{"enum":["a"]},{"const":"b"}]}}`)
	v := `[` + strings.Repeat(`"hunter2",`, 999) + `"hunter2"]`
	if got := problemsOf(s, v); strings.Contains(got, "hunter2") || strings.Count(got, ";") != 20 || !strings.HasSuffix(got, "and 2980 more problems") {
		t.Error(got)
	}
}

func TestCompileLoadsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "s.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, ref := range []string{server.URL, "file://" + filepath.ToSlash(file), "#/$defs/missing"} {
		if _, err := schema.Compile(fmt.Appendf(nil, `{"$ref":%q}`, ref)); err == nil || !strings.Contains(err.Error(), ref) {
			t.Errorf("%s: %v", ref, err)
		}
	}
	mustCompile(t, fmt.Sprintf(`{"$schema":%q}`, server.URL))
}

func TestRepairMendsSlips(t *testing.T) {
	const flat = `{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"count":{"type":"integer"},"tags":{"type":"array","items":{"type":"string"}},
		"zip":{"type":"string"},"note":{"type":["string","null"]},"level":{"enum":[1,2]},"price":{"type":"number"},"next":{"$ref":"#"}}}`
	for _, c := range []struct{ schema, value, want string }{
		{flat, `{"count":"3","tags":"[\"a\"]","zip":"01234","note":"[1]"}`, `{"count":3,"tags":["a"],"zip":"01234","note":"[1]"}`},
		{flat, `{"next":"{\"next\":{\"id\":\"9007199254740993\"}}"}`, `{"next":{"next":{"id":9007199254740993}}}`},
		{flat, `{"zip":null,"id":null,"note":null,"level":null}`, `{"id":null,"note":null}`},
		{flat, `{"id":3.1e+07,"count":1.5,"price":1.50,"zip":12345,"level":"2"}`, `{"id":31000000,"count":1.5,"price":1.50,"zip":"12345","level":2}`},
		{flat, `{"id":"007","tags":"[\"a"}`, ``},
		{petUnion, `{"kind":"dog","bark":"true","size":"2","lives":"9"}`, `{"kind":"dog","bark":true,"size":2,"lives":"9"}`},
		{petUnion, `"{\"kind\":\"cat\",\"lives\":null}"`, `{"kind":"cat"}`},
		{`{"anyOf":[{"type":"integer"},{"type":"string"}]}`, `"3"`, ``},
		{`{"additionalProperties":{"allOf":[{"type":"boolean"}]}}`, `{"a":"false"}`, `{"a":false}`},
		{`{"$ref":"#"}`, `{"a":1}`, ``},
	} {
		v := jsontext.Value(c.value)
		got := mustCompile(t, c.schema).Repair(v)
		if c.want == "" && &got[0] != &v[0] || c.want != "" && string(got) != c.want {
			t.Errorf("Repair(%s) = %s, want %s", c.value, got, c.want)
		}
	}
}

type colour string

func (colour) JSONSchema() jsontext.Value {
	return jsontext.Value(`{"type":"string","enum":["red","blue"]}`)
}

func TestFor(t *testing.T) {
	type input struct {
		Name   string              `json:"name" jsonschema:"who it is for"`
		Colour *colour             `json:"colour,omitempty"`
		Tags   []string            `json:"tags"`
		When   time.Time           `json:"when,omitzero"`
		Data   []byte              `json:"data,omitempty"`
		Raw    *stdjson.RawMessage `json:"raw,omitempty"`
		Addr   netip.Addr          `json:"addr,omitzero"`
	}
	got, err := schema.For[*input]()
	want := `{"type":"object","properties":{"name":{"type":"string","description":"who it is for"},"colour":{"type":"string","enum":["red","blue"]},` +
		`"tags":{"type":"array","items":{"type":"string"}},"when":{"type":"string","format":"date-time"},"data":{"type":"string","contentEncoding":"base64"},` +
		`"raw":true,"addr":{"type":"string"}},"required":["name","tags"],"additionalProperties":false}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := schema.For[struct{ C chan int }](); err == nil {
		t.Error("a channel was accepted")
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(petUnion, `{"kind":"dog","size":"2"}`)
	f.Add(`{"allOf":[{"$ref":"#"}],"properties":{"p":{"format":"password"},"l":{"items":[{"$ref":"#"}],"nullable":true}},"required":["p"]}`, `{"l":[{"p":null}]}`)
	f.Fuzz(func(t *testing.T, raw, value string) {
		s, err := schema.Compile(jsontext.Value(raw))
		if (err == nil) != (schema.Verify(jsontext.Value(raw)) == nil) {
			t.Fatalf("Verify disagrees with Compile: %v", err)
		}
		if err != nil {
			return
		}
		v := jsontext.Value(value)
		valid := s.Validate(v) == nil
		if mended := s.Repair(v); v.IsValid() && !mended.IsValid() || valid && s.Validate(mended) != nil {
			t.Fatalf("Repair spoilt the value: %s", mended)
		}
		if !jsontext.Value(raw).IsValid() {
			return
		}
		parts := schema.Split(jsontext.Value(raw), nil)
		if !schema.Flatten(parts.Model).IsValid() {
			t.Fatalf("the model's part is %s", parts.Model)
		}
		open, err := schema.Compile(parts.Open)
		if err != nil {
			t.Fatalf("%s: %v", parts.Open, err)
		}
		parts.Locate(open, v)
	})
}
