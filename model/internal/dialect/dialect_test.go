package dialect_test

import (
	"fmt"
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
	{"lists of types", dialect.Gemini, with(`{"type":["array","null"],"description":"d"}`), with(`{"anyOf":[{"type":"array","items":{},"description":"d"},{"type":"null"}]}`)},
	{"unknown keywords", dialect.Gemini, with(`{"const":"a","examples":["a"],"oneOf":[{"enum":[true]}]}`), with(`{"anyOf":[{"enum":["a"]}]}`)},
	{"a described reference", dialect.Gemini, with(`{"$ref":"#","description":"d","type":"object"}`), with(`{"$ref":"#","description":"d"}`)},
	{"bounds past int64", dialect.Common, with(`{"minimum":-9223372036854775808,"maximum":9223372036854775807,"maxLength":1e999,"minLength":1}`), with(`{"minLength":1}`)},
	{"alternatives beside properties", dialect.Gemini,
		with(`{"properties":{"a":{}},"oneOf":[{"properties":{"b":{}}},{"required":["a"]}]}`), with(`{"properties":{"a":{},"b":{}}}`)},
	{"alternatives within alternatives", dialect.Gemini,
		with(`{"description":"d","anyOf":[{"type":["string","null"]},{"type":"integer"}]}`),
		with(`{"anyOf":[{"anyOf":[{"type":"string","description":"d"},{"type":"null"}]},{"type":"integer"}]}`)},
	{"a loop of required fields", dialect.Gemini,
		`{"type":"object","properties":{},"$defs":{"A":{"required":["l","n"],"properties":{"l":{"anyOf":[{"$ref":"#/$defs/A"},{}]},"n":{"$ref":"#/$defs/N"},"all":{"minItems":1,"items":{"$ref":"#/$defs/A"}}}},"N":{}}}`,
		`{"type":"object","properties":{},"$defs":{"A":{"required":["n"],"properties":{"l":{"anyOf":[{"$ref":"#/$defs/A"},{}]},"n":{"$ref":"#/$defs/N"},"all":{"items":{"$ref":"#/$defs/A"}}}},"N":{}}}`},
	{"references are written out until they loop", dialect.Plain,
		`{"type":"object","properties":{"x":{"allOf":[{"$ref":"#/$defs/A"}],"description":"d"}},"$defs":{"A":{"type":"object","properties":{"next":{"$ref":"#/$defs/A"}}}}}`,
		with(`{"description":"d","properties":{"next":{"type":"object"}},"type":"object"}`)},
	{"what Ollama would erase", dialect.Plain,
		with(`{"oneOf":[{"const":"a"},{"type":"string","format":"date","description":"Day"}],"properties":{"never":false}}`),
		with(`{"properties":{},"anyOf":[{"enum":["a"]},{"type":"string","description":"Day (format \"date\")"}]}`)},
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

func TestReferencesThatDoubleAtEachLevelStayBounded(t *testing.T) {
	var defs strings.Builder
	for i := range 60 {
		fmt.Fprintf(&defs, `"D%d":{"properties":{"a":{"$ref":"#/$defs/D%d"},"b":{"$ref":"#/$defs/D%[2]d"}}},`, i, i+1)
	}
	schema := `{"$ref":"#/$defs/D0","$defs":{` + defs.String() + `"D60":{}}}`
	if got := dialect.Plain.Bend(jsontext.Value(schema)); len(got) > 64<<10 {
		t.Errorf("%d bytes became %d", len(schema), len(got))
	}
}

func FuzzBendGivesAnObject(f *testing.F) {
	for _, c := range cases {
		f.Add(c.schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		for _, d := range []dialect.Dialect{dialect.Common, dialect.Gemini, dialect.Plain} {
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
