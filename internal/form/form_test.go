package form_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

func withSchema(raw string) *tool.Tool {
	return &tool.Tool{Name: "t", Schema: func() (jsontext.Value, error) { return jsontext.Value(raw), nil }}
}

func formOf(t testing.TB, raw string, picked ...string) *form.Form {
	t.Helper()
	var personal func(*tool.Tool, tool.Field) bool
	if picked != nil {
		personal = func(_ *tool.Tool, f tool.Field) bool { return slices.Contains(picked, f.Name) }
	}
	f, err := form.New(withSchema(raw), personal)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func keysAt(doc jsontext.Value, pointer string) string {
	v, _ := jsonptr.Get(doc, pointer)
	var keys []string
	for key := range jsonptr.Children(v) {
		keys = append(keys, key)
	}
	return strings.Join(keys, " ")
}

func fieldsOf(f *form.Form, args string) string {
	var out []string
	for _, field := range f.Fields(jsontext.Value(args)) {
		out = append(out, fmt.Sprint(field.Pointer, " ", field.Kind, " ", field.Required))
	}
	return strings.Join(out, "; ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func TestKeysAreLegalForTheModelAndRealForTheAPI(t *testing.T) {
	f := formOf(t, `{"type":"object","required":["$top"],"properties":{"page[size]":{"type":"integer"},"page_size":{"type":"string"},"$top":{"type":"integer"},"名":{},"前":{}}}`)
	equal(t, keysAt(f.Parameters(), "/properties"), "page_size_2 page_size top x x_2")
	required, _ := jsonptr.Get(f.Parameters(), "/required")
	equal(t, string(required), `["top"]`)
	args := f.FromModel(jsontext.Value(`{"page_size_2":"5","page_size":"a","top":1,"x_2":0}`))
	equal(t, string(args), `{"page[size]":5,"page_size":"a","$top":1,"前":0}`)
	equal(t, len(f.Check(args)), 0)
	equal(t, fmt.Sprint(f.Check(jsontext.Value(`{}`))), "[{/$top is required (in the parameter top)}]")
}

func TestParametersAreAPlainObject(t *testing.T) {
	f := formOf(t, `{"$ref":"#/$defs/in","$defs":{"in":{"required":["id"],"properties":{"id":{"type":"integer"}},"oneOf":[
		{"properties":{"a":{"type":"string"}},"required":["a"]},{"properties":{"b":{"type":"string"}},"required":["b"]}]}}}`)
	equal(t, keysAt(f.Parameters(), "/properties"), "id a b")
	if p := string(f.Parameters()); strings.Contains(keysAt(f.Parameters(), ""), "oneOf") || !strings.Contains(p, `"type":"object"`) || !strings.Contains(p, `"required":["id"]`) {
		t.Error(p)
	}
	equal(t, fmt.Sprint(f.Check(jsontext.Value(`{"id":1}`))), "[{/a is required}]")

	bare, err := form.New(&tool.Tool{Name: "bare"}, nil)
	if err != nil || !strings.Contains(string(bare.Parameters()), `"type":"object"`) || bare.Check(jsontext.Value("{}")) != nil {
		t.Errorf("a tool without a schema: %v", err)
	}
}

const signUp = `{"type":"object","properties":{"body":{"type":"object","required":["name","password"],
	"allOf":[{"$ref":"#/$defs/account"}],
	"properties":{"name":{"type":"string"},
		"scans":{"type":"array","items":{"$ref":"#/$defs/file"}},
		"pets":{"type":"array","items":{"required":["photo"],"properties":{"photo":{"anyOf":[{"$ref":"#/$defs/file"},{"type":"null"}]}}}},
		"login":{"oneOf":[{"properties":{"by":{"const":"pin"},"pin":{"format":"password"}},"required":["by","pin"]},{"properties":{"by":{"const":"mail"},"pin":{"type":"integer"}},"required":["by","pin"]}]}}}},
	"$defs":{"file":{"type":"string","format":"binary"},"account":{"properties":{"password":{"type":"string","format":"password","minLength":8},"parent":{"$ref":"#/$defs/account"}}}}}`

func TestPersonsFields(t *testing.T) {
	f := formOf(t, signUp)
	equal(t, fmt.Sprint(f.Personal()), "[body.scans body.password body.parent.password body.pets.photo body.login.pin]")
	for _, word := range []string{"password", "binary", "scans", "photo", "errand"} {
		if strings.Contains(string(f.Parameters()), word) {
			t.Errorf("the model sees %q in %s", word, f.Parameters())
		}
	}
	const top = "/body/scans file false; /body/password secret true"
	equal(t, fieldsOf(f, `{}`), top)
	equal(t, fieldsOf(f, `{"body":{"pets":[{},{}],"login":{"by":"pin"}}}`), top+"; /body/pets/0/photo file true; /body/pets/1/photo file true; /body/login/pin secret true")
	equal(t, fieldsOf(f, `{"body":{"login":{"by":"mail","pin":1},"parent":{"parent":{}}}}`), top+"; /body/parent/password secret true; /body/parent/parent/password secret true")
	equal(t, string(f.Fields(jsontext.Value(`{}`))[0].Schema), `{"type":"array","items":{"type":"string","format":"binary"}}`)

	equal(t, fmt.Sprint(f.Check(jsontext.Value(`{"body":{"name":"a","password":1,"pets":[{}],"login":{"by":"pin"}}}`))), "[]")
	equal(t, fmt.Sprint(f.Check(jsontext.Value(`{"body":{"login":{"by":"mail"}}}`))), "[{/body/login/pin is required} {/body/name is required}]")
	equal(t, string(f.FromModel(jsontext.Value(`{"body":{"name":"a","scans":["notes.txt"],"password":"guess"}}`))), `{"body":{"name":"a"}}`)
}

func TestPickedFieldIsTakenOnlyWhereItIsPicked(t *testing.T) {
	f := formOf(t, `{"properties":{"bill":{"$ref":"#/$defs/a"},"ship":{"$ref":"#/$defs/a"}},"$defs":{"a":{"required":["zip"],"properties":{"zip":{"type":"string"}}}}}`, "ship.zip")
	equal(t, fieldsOf(f, `{"bill":{},"ship":{}}`), "/ship/zip plain true")
	equal(t, fmt.Sprint(f.Check(jsontext.Value(`{"bill":{},"ship":{}}`))), "[{/bill/zip is required}]")
}

func TestDenselyLinkedDefinitionsAreNotEnumerated(t *testing.T) {
	const n = 40 // so there are 2^40 paths
	var defs []string
	for i := range n {
		defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"l":{"$ref":"#/$defs/d%d"},"r":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1))
	}
	f := formOf(t, fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s,"d%d":{"properties":{"pin":{"format":"password"}}}}}`, strings.Join(defs, ","), n))
	equal(t, fieldsOf(f, strings.Repeat(`{"r":`, n)+"{}"+strings.Repeat("}", n)), strings.Repeat("/r", n)+"/pin secret false")
}

func TestBrokenSchemaRefusesCalls(t *testing.T) {
	if _, err := form.New(withSchema(`{"type":`), nil); err == nil {
		t.Error("invalid JSON was accepted")
	}
	problems := formOf(t, `{"properties":{"a":{"$ref":"other.json"}}}`).Check(jsontext.Value("{}"))
	if !strings.Contains(fmt.Sprint(problems), "other.json") {
		t.Error(problems)
	}
}

const search = `{"type":"object","required":["query"],"properties":{"query":{"type":"string"},"limit":{"type":"integer","minimum":1},
	"order":{"type":"string","enum":["new","old"]},"tags":{"type":"array","items":{"type":"string"}}},"additionalProperties":false}`

const searchArguments = `{"query":"laptop","limit":10,"order":"new","tags":["a","b"]}`

func BenchmarkCheck(b *testing.B) {
	f := formOf(b, search)
	b.ReportAllocs()
	for b.Loop() {
		args, err := form.Parse(searchArguments)
		if err != nil || f.Check(f.FromModel(args)) != nil {
			b.Fatal("refused")
		}
	}
}

func BenchmarkFirstCheck(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		formOf(b, search).Check(jsontext.Value(searchArguments))
	}
}

func BenchmarkParameters(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		formOf(b, search).Parameters()
	}
}

func TestAFixedArgumentCannotBeGivenInAnotherLetterCase(t *testing.T) {
	pay := withSchema(`{"type":"object","properties":{"ID":{"type":"string"}}}`)
	pay.Fixed = func() [][]string { return [][]string{{"currency"}, {"id"}} }
	f, err := form.New(pay, nil)
	if err != nil {
		t.Fatal(err)
	}
	args := jsontext.Value(`{"ID":"a","Currency":"JPY"}`)
	if problems := f.Check(args); len(problems) != 1 || problems[0].Path != "/Currency" {
		t.Errorf("an edit has the problems %v", problems)
	}
	if got := string(f.FromModel(args)); got != `{"ID":"a"}` {
		t.Errorf("a model's arguments became %s", got)
	}
}
