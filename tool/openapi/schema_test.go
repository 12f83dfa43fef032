package openapi_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// withBody returns a document whose one operation takes a schema, given the components.
func withBody(version, schema, components string) string {
	document := version + "paths: {/a: {post: {requestBody: {content: {application/json: {schema: " + schema + "}}}}}}\n" +
		"components:\n schemas:\n" + components
	return expandRefs(document)
}

// expandRefs lets a test write @Name for a reference to a component.
func expandRefs(document string) string {
	return regexp.MustCompile(`@(\w+)`).ReplaceAllString(document, "{$$ref: '#/components/schemas/$1'}")
}

func checkBodies(t *testing.T, tl *tool.Tool, good, bad []string) {
	t.Helper()
	for _, body := range good {
		if err := validate(t, tl, `{"body":`+body+`}`); err != nil {
			t.Errorf("%s is refused by %s: %v", body, schemaAt(tl, ""), err)
		}
	}
	for _, body := range bad {
		if validate(t, tl, `{"body":`+body+`}`) == nil {
			t.Errorf("%s is accepted by %s", body, schemaAt(tl, ""))
		}
	}
}

func TestRecursiveSchemas(t *testing.T) {
	tl := first(t, withBody(v30, "@Shelf", `
  Shelf: {type: object, properties: {children: {type: array, items: @Shelf}, book: @Book}}
  Book: {type: object, properties: {title: {type: string}, author: @Author}}
  Author: {type: object, properties: {books: {type: array, items: @Book}}}`), openapi.Config{})
	deep := strings.Repeat(`{"children":[`, 5) + `{"book":{"author":{"books":[{"title":%s}]}}}` + strings.Repeat("]}", 5)
	checkBodies(t, tl, []string{fmt.Sprintf(deep, `"Emma"`)}, []string{fmt.Sprintf(deep, "1")})
	if size := len(schemaAt(tl, "")); size > 700 {
		t.Errorf("the schema has %d bytes", size)
	}
}

func TestReadOnlyAndNullable(t *testing.T) {
	const book = `
  Id: {type: string, readOnly: true}
  Stored: {properties: {id: @Id}}
  Needs: {required: [id, title]}
  Book: {type: object, required: [id, title], properties: {id: {type: string, readOnly: true}, title: {type: string, nullable: true}}}`
	equal(t, schemaAt(first(t, withBody(v30, "@Book", book), openapi.Config{}), "/properties/body"),
		`{"type":"object","required":["title"],"properties":{"title":{"type":["string","null"]}}}`)
	for _, schema := range []string{"{allOf: [@Stored, @Needs]}", "{required: [id, title], allOf: [@Stored]}", "{allOf: [@Book, {required: [id]}]}"} {
		tl := first(t, withBody(v30, schema, book), openapi.Config{})
		checkBodies(t, tl, []string{`{"title":null}`}, []string{`{}`})
		if strings.Contains(schemaAt(tl, ""), `"id"`) {
			t.Errorf("%s offers id: %s", schema, schemaAt(tl, ""))
		}
	}
}

func TestPatternThatGoCannotCompile(t *testing.T) {
	m := serve(t, nil)
	tl := first(t, withBody(v30, `{type: string, pattern: "^(?!tmp)[a-z]+$"}`, ""), m.config())
	equal(t, schemaAt(tl, "/properties/body/pattern"), `"^(?!tmp)[a-z]+$"`)
	run(t, tl, `{"body":"abc"}`)
	equal(t, m.last(t).body, `"abc"`)
}

func TestKeywordsAreNormalised(t *testing.T) {
	for schema, want := range map[string]string{
		"{type: number, minimum: 0, exclusiveMinimum: true, maximum: '9', exclusiveMaximum: false}": `{"type":"number","exclusiveMinimum":0,"maximum":9}`,
		"{type: integer, maximum: 9223372036854775807, multipleOf: 0, maxLength: -1}":               `{"type":"integer","maximum":9223372036854775807}`,
		"{type: string, enum: [a, 1, true, a], x-nullable: true}":                                   `{"type":["string","null"],"enum":["a","1","true",null]}`,
		"{type: Int, enum: ['1'], default: '1', x-thing: 1, xml: {name: a}}":                        `{"type":"integer","enum":[1],"default":1}`,
		"{type: any, enum: [], required: true, description: 5}":                                     `{"description":"5"}`,
		"{type: array, enum: [a], items: {type: string}}":                                           `{"type":"array","items":{"type":"string","enum":["a"]}}`,
		"{items: [{type: string}, {type: 'null'}]}":                                                 `{"items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`,
		"{properties: {a: {required: true}, b: null, type: {format: binary}}}":                      `{"properties":{"a":{},"b":{},"type":{}},"required":["a"]}`,
		"{type: string, format: password, pattern: '/^a$/', example: a}":                            `{"type":"string","format":"password","pattern":"^a$","examples":["a"]}`,
		"{type: string, format: int-or-string}":                                                     `{"type":["string","integer"],"format":"int-or-string"}`,
		"{nullable: true, description: d, allOf: [@S]}":                                             `{"anyOf":[{"allOf":[{"$ref":"#/$defs/S"}]},{"type":"null"}],"description":"d"}`,
		"{$ref: '#/components/schemas/S', maxLength: 1, description: d}":                            `{"$ref":"#/$defs/S","description":"d"}`,
	} {
		tl := first(t, withBody(v30, schema, "  S: {type: string}"), openapi.Config{})
		equal(t, schemaAt(tl, "/properties/body"), want)
		compile(t, tl)
	}
	modern := first(t, withBody(v31, "{$ref: '#s', maxLength: 1}", "  S: {$anchor: s, type: [string, null]}"), openapi.Config{})
	checkBodies(t, modern, []string{`"a"`, `null`}, []string{`"ab"`, `1`})
	wantError(t, validate(t, modern, `{"other":1}`), "other")
}

func TestInheritance(t *testing.T) {
	const pets = `
  Pet:
    required: [kind, name]
    properties: {kind: {type: string}, name: {type: string}}
    additionalProperties: false
    oneOf: [@Cat, @Dog]
    discriminator: {propertyName: kind, mapping: {cat: '#/components/schemas/Cat', dog: Dog}}
  Cat: {allOf: [@Pet, {properties: {lives: {type: integer}}}]}
  Dog: {allOf: [@Pet, {properties: {tricks: {type: array}}}]}
  Either: {oneOf: [{properties: {a: {type: string}}}, {properties: {b: {type: string}}}]}
  Only: {oneOf: [{required: [a]}, {required: [b]}]}
  Loop: {anyOf: [@Loop, {type: string}]}`
	good := []string{`{"kind":"cat","name":"Tom","lives":9}`}
	bad := []string{`{"kind":"cat","name":"Tom","lives":"x"}`, `{"kind":"cat"}`}
	checkBodies(t, first(t, withBody(v30, "@Cat", pets), openapi.Config{}), good, bad)
	checkBodies(t, first(t, withBody(v30, "@Pet", pets), openapi.Config{}), good, append(bad, `{"kind":"fish","name":"Tom"}`))
	checkBodies(t, first(t, withBody(v30, "@Loop", pets), openapi.Config{}), []string{`"a"`}, nil)
	checkBodies(t, first(t, withBody(v30, "@Either", pets), openapi.Config{}), []string{`{"a":"x"}`}, []string{`{"a":1,"b":1}`})
	checkBodies(t, first(t, withBody(v30, "@Only", pets), openapi.Config{}), []string{`{"a":1}`}, []string{`{"a":1,"b":1}`})
}

func TestReferenceBombs(t *testing.T) {
	for level, problem := range map[string]string{
		"{properties: {a: @S%[2]d, b: @S%[2]d}}": "",
		"{allOf: [@S%[2]d]}":                     "expands to more than 100 levels",
		"@S%[2]d":                                "leads only to other references",
	} {
		var components strings.Builder
		for i := range 150 {
			fmt.Fprintf(&components, "  S%d: "+level+"\n", i, i+1)
		}
		api := parse(t, withBody(v30, "@S0", components.String()+"  S150: {type: object}"), openapi.Config{})
		tl := checkTools(t, api, 1)[0]
		checkBodies(t, tl, []string{`{"a":{}}`}, nil)
		if size := len(schemaAt(tl, "")); size > 2*components.Len()+10_000 {
			t.Errorf("%s: the schema has %d bytes", level, size)
		}
		equal(t, len(api.Problems()) > 0, problem != "")
		contains(t, fmt.Sprint(api.Problems()), problem)
	}
}

func TestEverySchemaOfAValueCounts(t *testing.T) {
	allOf := func(part string, n int) string { return "{allOf: [" + strings.Repeat(part+",", n) + "]}" }
	components := "  Wide: " + allOf("{}", 1000) + "\n  Many: " + allOf("@Wide", 20) + "\n  S70: {}\n"
	for i := range 70 {
		components += fmt.Sprintf("  S%d: %s\n", i, allOf(fmt.Sprint("@S", i+1), 2))
	}
	for schema, refused := range map[string]bool{
		allOf("{}", 19_999):                   false,
		allOf("{}", 20_000):                   true,
		allOf("@Wide", 19):                    false,
		allOf("@Wide", 20):                    true,
		"@S0":                                 true,
		"{items: @Many}":                      true,
		"{items: " + allOf("@Wide", 20) + "}": true,
		"{prefixItems: [" + strings.Repeat("@Wide,", 30) + "]}": false,
	} {
		api := parse(t, withBody(v31, schema, components), openapi.Config{})
		_, err := find(t, api, "POST /a").Schema()
		equal(t, err != nil, refused)
		if problems := api.Problems(); refused {
			wantError(t, err, "more than 20000 schemas for one value")
			equal(t, len(problems) == 1 && problems[0].Broken, true)
		}
	}
}

// Whatever a vendor writes under whichever keyword, the tool's schema is valid.
func TestAnySchemaBecomesValid(t *testing.T) {
	keywords := strings.Fields(`type enum const default example examples format pattern nullable readOnly required
		minimum exclusiveMinimum maxLength multipleOf uniqueItems description properties patternProperties items prefixItems
		additionalProperties allOf oneOf anyOf not if discriminator propertyName dependentRequired dependentSchemas $ref a`)
	leaves := strings.Fields(`null true false 0 -1 1.5 0e1 1e2 "" "a" "7" "array" "string" "file" "binary" [] {} @A @B "#/components/schemas/A"`)
	var value func(t *rapid.T, depth int) string
	value = func(t *rapid.T, depth int) string {
		kind := rapid.IntRange(0, 3).Draw(t, "kind")
		if depth == 3 || depth > 0 && kind < 2 {
			return rapid.SampledFrom(leaves).Draw(t, "leaf")
		}
		parts := make([]string, rapid.IntRange(1, 4).Draw(t, "size"))
		for i := range parts {
			parts[i] = value(t, depth+1)
		}
		if depth > 0 && kind == 2 {
			return "[" + strings.Join(parts, ", ") + "]"
		}
		for i := range parts {
			parts[i] = rapid.SampledFrom(keywords).Draw(t, "keyword") + ": " + parts[i]
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	rapid.Check(t, func(r *rapid.T) {
		document := withBody(rapid.SampledFrom([]string{v30, v31}).Draw(r, "version"), value(r, 0), "  A: "+value(r, 0)+"\n  B: "+value(r, 0))
		checkTools(t, parse(t, document, openapi.Config{}), 1)
	})
}

func TestHints(t *testing.T) {
	h := first(t, expandRefs(v31+`
paths:
  /orders/{shop}:
    post:
      summary: Place an order
      parameters: [{name: mode, in: query, description: How, schema: {enum: [fast, slow]}}]
      requestBody: {content: {application/json: {schema: @New}}}
      responses: {201: {content: {application/json: {schema: {type: array, items: @Order}}}}}
components:
  schemas:
    New:
      required: [goods]
      properties:
        id: {readOnly: true}
        goods: {type: array, items: {required: [volume], properties: {volume: {}, note: {}, stock_id: {}}}}
    Order: {properties: {id: {}, goods: {items: @Good}}}
    Good: {allOf: [{properties: {id: {}, order: @Order}}]}`), openapi.Config{}).Hints()
	equal(t, h.Summary, "Place an order")
	equal(t, fmt.Sprint(h.Parameters), "[{mode How [fast slow] false} {shop  [] true} {body.goods  [] true} {body.goods.volume  [] true} {body.goods.stock_id  [] false}]")
	equal(t, fmt.Sprint(h.Returns), "[id goods goods.id goods.order goods.order.id goods.order.goods]")
	equal(t, fmt.Sprint(h.Entities), "[Order Good]")
}

func TestARepeatedKeyWithNoValueLeavesTheSchemaValid(t *testing.T) {
	checkTools(t, parse(t, withBody(v31, `{dependentRequired: {a: [b], a: []}}`, "  A: {}"), openapi.Config{}), 1)
}
