package schema_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/schema"
)

func TestAStrictSchemaNamesWhatItCannotCheck(t *testing.T) {
	for raw, want := range map[string]string{
		`{"type":"int"}`: `"type" must be string, number, integer, boolean, array, object or null, not "int"`,
		`{"properties":{"n":{"type":["string","float"]}}}`:          `"properties.n.type" must be`,
		`{"type":"object","reqired":["a"]}`:                         `"reqired" is not a keyword`,
		`{"anyOf":[{},{"min_length":1}]}`:                           `"anyOf.1.min_length" is not a keyword`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"type":"str"}}}`:         `"$defs.a.type" must be`,
		`{"name":"Ada","age":36}`:                                   `"age" is not a keyword`,
		`{"title":"Dune","description":"A novel","id":7}`:           `it has no rule`,
		`{"properties":{"name":"string"}}`:                          `"properties.name" must be a schema`,
		`{"properties":["name"]}`:                                   `"properties" must be an object`,
		`{"items":"string"}`:                                        `"items" must be a schema`,
		`{"items":["a"]}`:                                           `must be a schema`,
		`{"properties":{"a":{"required":true}}}`:                    `"properties.a.required" must be a list`,
		`{"minimum":"1"}`:                                           `"minimum" must be a number`,
		`{"enum":"a"}`:                                              `"enum" must be a list`,
		`{"pattern":"^(?!a)"}`:                                      `look-around`,
		`{"patternProperties":{"^(?!a)":{}}}`:                       `look-around`,
		`{"$dynamicRef":"#a"}`:                                      `"$dynamicRef" is not a keyword`,
		`{"name":"n","schema":{"type":"int"}}`:                      `"type" must be`,
		`{"type":"json_object"}`:                                    `not "json_object"`,
		`{"name":"n","parameters":{"type":"object"},"strict":true}`: `is not a keyword`,
	} {
		if _, err := schema.CompileStrict(jsontext.Value(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", raw, err, want)
		}
		mustCompile(t, raw) // a third party's schema stays usable
	}
}

func TestAStrictSchemaChecksAllThatItSays(t *testing.T) {
	const inner = `{"type":"object","required":["n"]}`
	for _, c := range []struct{ schema, value, want string }{
		{`{"name":"count","strict":true,"schema":` + inner + `}`, `{}`, `/n is required`},
		{`{"type":"json_schema","json_schema":{"name":"count","schema":` + inner + `}}`, `{}`, `/n is required`},
		{`{"format":{"type":"json_schema","schema":` + inner + `}}`, `{}`, `/n is required`},
		{`{"properties":{"schema":{"type":"string"}}}`, `{"schema":1}`, `/schema must be string, not number`},
		{`{"type":"string","format":"date"}`, `"May 3"`, `must have the format date`},
		{`{"oneOf":[{"type":"number"},{"type":"integer"}]}`, `3`, `gives more than one of the alternatives; give exactly one`},
		{`{"$schema":"x","title":"T","x-order":1,"items":[{"minimum":1,"exclusiveMinimum":true,"nullable":false}],"uniqueItems":false}`, `[1,2]`, `/0 must be more than 1`},
		{`{}`, `1`, ``},
	} {
		s, err := schema.CompileStrict(jsontext.Value(c.schema))
		if err != nil {
			t.Errorf("%s: %v", c.schema, err)
		} else if got := problemsOf(s, c.value); got != c.want {
			t.Errorf("%s: got %q, want %q", c.schema, got, c.want)
		}
	}
}

func TestARepairThatCouldChangeTheMeaningIsNotMade(t *testing.T) {
	for raw, value := range map[string]string{
		`{"properties":{"due":{"type":"string"}},"additionalProperties":false}`: `{"dueDate":null}`,
		`{"additionalProperties":{"type":"string"}}`:                            `{"colour":null}`,
		`{"type":["integer","null"]}`:                                           `"null"`,
		`{"anyOf":[{"type":"string","minLength":3},{"type":"integer"}]}`:        `"42"`,
		`{"anyOf":[{"enum":["me"]},{"type":"integer"}]}`:                        `"42"`,
		`{"type":"integer"}`:                                                    `1.2345678901234568e18`,
		`{"type":"string"}`:                                                     `1.2345678901234568e18`,
		`{"enum":["open"]}`:                                                     `"OPEN"`,
		`{"type":"array"}`:                                                      `"a"`,
	} {
		if got := mustCompile(t, raw).Repair(jsontext.Value(value)); string(got) != value {
			t.Errorf("%s: %s became %s", raw, value, got)
		}
	}
}
