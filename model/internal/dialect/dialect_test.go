package dialect_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model/internal/dialect"
)

// with returns the schema of an object with one property.
func with(property string) string { return `{"type":"object","properties":{"x":` + property + `}}` }

var cases = []struct {
	name           string
	dialect        dialect.Dialect
	schema, wanted string
}{
	{"order and digits stay", dialect.Common, with(`{"maximum":9007199254740993,"default":{"type":"array"},"pattern":"^(?:a)\\(?b$"}`), ""},
	{"properties are not keywords", dialect.Gemini, `{"type":"object","properties":{"pattern":{},"const":{},"$schema":{},"title":{}}}`, ""},
	{"no schema", dialect.Common, ``, `{"type":"object","properties":{}}`},
	{"alternatives", dialect.Common,
		`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]},{"properties":{"k":{}},"required":["k"]}]}`,
		`{"properties":{"k":{"anyOf":[{"const":1},{"const":2},{}]},"a":{}},"required":["k"],"type":"object"}`},
	{"references at the root", dialect.Common,
		`{"allOf":[{"$ref":"#/$defs/A"},{"$ref":"#"}],"$defs":{"A":{"properties":{"a":{}},"required":["a"]}}}`,
		`{"$defs":{"A":{"properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"],"type":"object"}`},
	{"lookahead", dialect.Common, with(`{"items":{"pattern":"^(?!tmp)[a-z]+$"}}`), with(`{"items":{}}`)},
	{"back reference", dialect.Common, with(`{"anyOf":[{"pattern":"(a)\\1"},true]}`), with(`{"anyOf":[{},{}]}`)},
	{"old drafts", dialect.Common, with(`{"type":"array","items":[{}],"required":true,"exclusiveMinimum":true}`), with(`{"type":"array","prefixItems":[{}],"items":{}}`)},
	{"lists of types", dialect.Gemini, with(`{"type":["array","null"],"description":"d"}`), with(`{"description":"d","anyOf":[{"type":"array","items":{}},{"type":"null"}]}`)},
	{"unknown keywords", dialect.Gemini, with(`{"const":"a","examples":["a"],"oneOf":[{"enum":[true]}]}`), with(`{"enum":["a"],"anyOf":[{}]}`)},
	{"a described reference", dialect.Gemini, with(`{"$ref":"#","description":"d"}`), with(`{"description":"d","anyOf":[{"$ref":"#"}]}`)},
	{"a repeated name", dialect.Common, with(`{"type":"string","type":"integer"}`), with(`{"type":"integer"}`)},
	{"allOf", dialect.Gemini, with(`{"allOf":[{"type":"object","properties":{"a":{}}},{"required":["a","b"]}]}`), with(`{"properties":{"a":{}},"type":"object","required":["a"]}`)},
}

func TestASchemaIsRewrittenToFitEachProvidersDialect(t *testing.T) {
	for _, c := range cases {
		if c.wanted == "" {
			c.wanted = c.schema
		}
		if got := c.dialect.Bend(jsontext.Value(c.schema)); string(got) != c.wanted {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.wanted)
		}
	}
}

func TestCyclesOfReferencesEndQuickly(t *testing.T) {
	schema := `{"$ref":"#/$defs/A","$defs":{"A":{"properties":{"a":{}},"oneOf":[` + strings.Repeat(`{"$ref":"#/$defs/A"},`, 200) + `{}]}}}`
	if got := dialect.Common.Bend(jsontext.Value(schema)); len(got) > 2*len(schema) {
		t.Errorf("%d bytes became %d", len(schema), len(got))
	}
}

func FuzzBendGivesAnObject(f *testing.F) {
	for _, c := range cases {
		f.Add(c.schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		for _, d := range []dialect.Dialect{dialect.Common, dialect.Gemini} {
			var root struct {
				Type string `json:"type"`
			}
			bent := d.Bend(jsontext.Value(schema))
			if err := json.Unmarshal(bent, &root, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil || root.Type != "object" {
				t.Errorf("%s became %s: %v", schema, bent, err)
			}
		}
	})
}
