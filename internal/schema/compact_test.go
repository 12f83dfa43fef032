package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/errand/errand/internal/schema"
)

func compact(raw string) string { return string(schema.Compact(jsontext.Value(raw))) }

func TestCompact(t *testing.T) {
	const address = `{"type":"object","properties":{"street":{"type":"string"},"city":{"type":"string"},"zip":{"type":"string"},"country":{"type":"string"},"region":{"type":"string"}},"required":["street","city"]}`
	for name, c := range map[string]struct{ raw, want string }{
		"annotations": {
			`{"$schema":"x","title":"Pet","type":"integer","format":"int64","example":3,"x-go":1,"minimum":9007199254740993,"required":[]}`,
			`{"type":"integer","minimum":9007199254740993}`,
		},
		"properties named like keywords": {
			`{"properties":{"title":{"type":"string"},"example":{},"$ref":false}}`,
			`{"properties":{"title":{"type":"string"},"example":{},"$ref":false}}`,
		},
		"constants and null": {
			`{"oneOf":[{"type":"null"},{"const":"a"},{"const":"b"}]}`,
			`{"type":["string","null"],"enum":["a","b",null]}`,
		},
		"constants with meanings": {
			`{"oneOf":[{"const":1,"title":"TEXT"},{"const":2,"title":"VOICE"}]}`,
			`{"type":"integer","enum":[1,2],"description":"1=TEXT, 2=VOICE"}`,
		},
		"allOf": {
			`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
			`{"properties":{"a":{},"b":{}},"required":["a","b"]}`,
		},
		"a definition used once": {
			`{"properties":{"to":{"$ref":"#/$defs/A"}},"$defs":{"A":` + address + `,"Unused":{}}}`,
			`{"properties":{"to":` + address + `}}`,
		},
		"a repeated part": {
			`{"properties":{"to":` + address + `,"from":` + address + `}}`,
			`{"properties":{"to":{"$ref":"#/$defs/_0"},"from":{"$ref":"#/$defs/_0"}},"$defs":{"_0":` + address + `}}`,
		},
		"descriptions": {
			`{"properties":{"user_id":{"description":"The unique identifier of the user."},"at":{"description":"A [time](https://example.com/t)\nin **UTC**. For more information, see the guide."}}}`,
			`{"properties":{"user_id":{},"at":{"description":"A time in UTC"}}}`,
		},
		"a missing definition": {`{"items":{"$ref":"other.json#/A"}}`, `{"items":{}}`},
		"a loop of references": {`{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"$ref":"#/$defs/a"}}}`, `{"items":{"$ref":"#/$defs/_0"},"$defs":{"_0":{}}}`},
	} {
		if got := compact(c.raw); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestCompactKeepsRecursionFinite(t *testing.T) {
	const raw = `{"properties":{"shelf":{"$ref":"#/$defs/Shelf"}},"$defs":{"Shelf":{"type":"object","properties":{"name":{"type":"string"},"children":{"type":"array","items":{"$ref":"#/$defs/Shelf"}}}}}}`
	if got := compact(raw); got != raw {
		t.Errorf("got %s", got)
	}
}

func TestCompactDropsOnlyThePatternThatGoCannotCompile(t *testing.T) {
	got := compact(`{"properties":{"a":{"pattern":"^(?!tmp)[a-z]+$","maxLength":9},"b":{"pattern":"^b"}}}`)
	if want := `{"properties":{"a":{"maxLength":9},"b":{"pattern":"^b"}}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCompactShortensDescriptionsAsTheSchemaGrows(t *testing.T) {
	withFields := func(n int) string {
		fields := make([]string, n)
		for i := range fields {
			fields[i] = fmt.Sprintf(`"f%d":{"type":"string","description":"Where parcel %d goes when nobody is at home to take it. The courier decides this on the day of the delivery."}`, i, i)
		}
		return compact(`{"properties":{` + strings.Join(fields, ",") + `}}`)
	}
	if small := withFields(2); !strings.Contains(small, "courier") {
		t.Errorf("a small schema lost a sentence: %s", small)
	}
	if large := withFields(40); strings.Contains(large, "courier") || !strings.Contains(large, "parcel 39") {
		t.Errorf("a large schema should keep only first sentences: %s", large)
	}
}

func TestCompactGrowsNoFasterThanItsInput(t *testing.T) {
	// Written out, each of these definitions would be twice the next.
	var defs []string
	for i := range 3000 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"properties":{"l":{"$ref":"#/$defs/d%d"},"r":{"$ref":"#/$defs/d%[2]d"}}}`, i, i+1))
	}
	raw := `{"$ref":"#/$defs/d0","$defs":{` + strings.Join(defs, ",") + `,"d3000":{"maximum":77}}}`
	if got := compact(raw); len(got) > 2*len(raw) || !jsontext.Value(got).IsValid() || !strings.Contains(got, "77") {
		t.Errorf("%d bytes became %d", len(raw), len(got))
	}
}

func drawSchema(t *rapid.T, depth int, refs bool) string {
	plain := []string{
		`"type":"string"`, `"type":"null"`, `"type":"object"`, `"type":["integer","string"]`, `"type":"array"`, `"const":"a"`, `"const":1`,
		`"enum":["a","b"]`, `"enum":[1,null]`, `"minimum":1`, `"maxLength":1`, `"required":["a"]`, `"required":["b"]`, `"additionalProperties":false`,
	}
	if refs {
		plain = append(plain, `"$ref":"#/$defs/x"`)
	}
	clauses := map[string]bool{}
	var members []string
	for range rapid.IntRange(0, 3).Draw(t, "clauses") {
		member := rapid.SampledFrom(plain).Draw(t, "plain")
		if depth > 0 && rapid.Bool().Draw(t, "nests") {
			member = rapid.SampledFrom([]string{`"anyOf":[@,@]`, `"anyOf":[@,{"type":"null"}]`, `"allOf":[@,@]`, `"properties":{"a":@}`, `"properties":{"b":@}`, `"items":@`, `"not":@`}).Draw(t, "nested")
			for strings.Contains(member, "@") {
				member = strings.Replace(member, "@", drawSchema(t, depth-1, refs), 1)
			}
		}
		if keyword, _, _ := strings.Cut(member, ":"); !clauses[keyword] {
			clauses[keyword], members = true, append(members, member)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestCompactTakesExactlyWhatItsSourceTakes(t *testing.T) {
	values := []string{`null`, `0`, `1`, `"a"`, `"bb"`, `[]`, `[1]`, `["a"]`, `{}`, `{"a":1}`, `{"a":"a","b":null}`, `{"b":{"a":0}}`, `{"c":1}`}
	rapid.Check(t, func(rt *rapid.T) {
		raw := `{"allOf":[` + drawSchema(rt, 3, true) + `],"$defs":{"x":` + drawSchema(rt, 2, false) + `}}`
		before, after := mustCompile(t, raw), mustCompile(t, compact(raw))
		for _, v := range values {
			if (before.Validate(jsontext.Value(v)) == nil) != (after.Validate(jsontext.Value(v)) == nil) {
				rt.Fatalf("%s is judged differently by\n%s\n%s", v, raw, compact(raw))
			}
		}
	})
}

func FuzzCompact(f *testing.F) {
	f.Add(`{"$ref":"#","anyOf":[{"const":1},{"$ref":"#/anyOf/0"}],"properties":{"a":{"nullable":true,"$ref":"#"}}}`)
	f.Add(`{"type":[],"enum":3,"items":[],"allOf":[false,{"required":["a"]}],"patternProperties":{"(?!":{}}}`)
	f.Fuzz(func(t *testing.T, raw string) {
		if !jsontext.Value(raw).IsValid() {
			return
		}
		if got := compact(raw); !jsontext.Value(got).IsValid() || got != compact(raw) {
			t.Fatalf("got %s", got)
		}
	})
}

func TestCompactMergesThousandsOfPartsInOrder(t *testing.T) {
	var parts, properties, required []string
	for i := range 3000 {
		parts = append(parts, fmt.Sprintf(`{"properties":{"p%d":{}},"required":["p%[1]d"]}`, i))
		properties, required = append(properties, fmt.Sprintf(`"p%d":{}`, i)), append(required, fmt.Sprintf(`"p%d"`, i))
	}
	want := `{"properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required, ",") + `]}`
	if got := compact(`{"allOf":[` + strings.Join(parts, ",") + `]}`); got != want {
		t.Errorf("got %.200s, want %.200s", got, want)
	}
}
