package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// recipe says how a response differs from any that its schema allows.
type recipe struct {
	// List points at the array that has Count items.
	List  string `json:"list"`
	Count int    `json:"count"`
	// Set plants values, by pointer.
	Set map[string]jsontext.Value `json:"set"`
}

// generator invents responses from a document's schemas, the same on every run.
type generator struct {
	document jsontext.Value
	parts    map[string]jsontext.Value // by pointer
	random   *rand.Rand
	recipe   recipe
}

func newGenerator(document jsontext.Value) *generator {
	return &generator{document: document, parts: map[string]jsontext.Value{"": document}, random: rand.New(rand.NewPCG(1, 2))}
}

// part returns what is at a pointer in the document.
func (g *generator) part(pointer string) jsontext.Value {
	if _, known := g.parts[pointer]; !known {
		parent := string(jsontext.Pointer(pointer).Parent())
		for key, v := range jsonptr.Children(g.part(parent)) {
			g.parts[jsonptr.Append(parent, key)] = v
		}
	}
	return g.parts[pointer]
}

func member(v jsontext.Value, pointer string) jsontext.Value {
	found, _ := jsonptr.Get(v, pointer)
	return found
}

func text(v jsontext.Value) string { return strings.Trim(string(v), `"`) }

func (g *generator) resolve(v jsontext.Value) jsontext.Value {
	if ref := member(v, "/$ref"); ref != nil {
		return g.resolve(g.part(strings.TrimPrefix(text(ref), "#")))
	}
	return v
}

func (g *generator) response(method, path string, status int, r recipe) (jsontext.Value, error) {
	response := g.resolve(g.part(fmt.Sprintf("%s/%s/responses/%d", jsonptr.Append("/paths", path), method, status)))
	schema := member(response, "/schema") // where Swagger 2 keeps it
	for _, media := range jsonptr.Children(member(response, "/content")) {
		schema = member(media, "/schema")
		break
	}
	if schema == nil {
		return nil, fmt.Errorf("the document has no schema for status %d", status)
	}
	g.recipe = r
	value := jsontext.Value(g.value(schema, "", ""))
	for _, pointer := range slices.Sorted(maps.Keys(r.Set)) {
		var err error
		value, err = jsonptr.Set(value, pointer, r.Set[pointer])
		if err != nil {
			return nil, err
		}
	}
	return value, nil
}

// maxDepth ends recursive schemas.
const maxDepth = 5

// value invents JSON for the named field, which lies at a pointer.
func (g *generator) value(schema jsontext.Value, name, at string) string {
	schema = g.resolve(schema)
	if constant := member(schema, "/const"); constant != nil {
		return string(constant)
	}
	if first := member(schema, "/enum/0"); first != nil {
		return string(first)
	}
	for _, keyword := range []string{"/oneOf", "/anyOf"} {
		for _, branch := range jsonptr.Children(member(schema, keyword)) {
			if text(member(branch, "/type")) != "null" {
				return g.value(branch, name, at)
			}
		}
	}
	kind, deep := string(member(schema, "/type")), strings.Count(at, "/") >= maxDepth
	switch {
	case strings.Contains(kind, "array"):
		count := g.random.IntN(3)
		if at == g.recipe.List && g.recipe.Count > 0 {
			count = g.recipe.Count
		} else if deep {
			count = 0
		}
		items := make([]string, count)
		for i := range items {
			items[i] = g.value(member(schema, "/items"), name, at+"/"+strconv.Itoa(i))
		}
		return "[" + strings.Join(items, ",") + "]"
	case strings.Contains(kind, "string"):
		quoted, _ := json.Marshal(g.text(strings.ToLower(name), text(member(schema, "/format"))))
		return string(quoted)
	case strings.Contains(kind, "integer"), strings.Contains(kind, "number"):
		// Six digits keep a value from showing up elsewhere by chance.
		return strconv.Itoa(100_000 + g.random.IntN(900_000))
	case strings.Contains(kind, "boolean"):
		return strconv.FormatBool(g.random.IntN(8) == 0)
	case deep:
		return "null"
	case member(schema, "/allOf/0") != nil && member(schema, "/allOf/1") == nil:
		return g.value(member(schema, "/allOf/0"), name, at)
	}
	var members []string
	fields := map[string]bool{}
	g.properties(schema, func(key string, property jsontext.Value) {
		if !fields[key] {
			fields[key], members = true, append(members, strconv.Quote(key)+":"+g.value(property, key, jsonptr.Append(at, key)))
		}
	})
	return "{" + strings.Join(members, ",") + "}"
}

func (g *generator) properties(schema jsontext.Value, visit func(key string, property jsontext.Value)) {
	for _, part := range jsonptr.Children(member(schema, "/allOf")) {
		g.properties(g.resolve(part), visit)
	}
	for key, property := range jsonptr.Children(member(schema, "/properties")) {
		visit(key, property)
	}
}

var vocabulary = strings.Fields(`amber bridge cache draft engine filter garden handle index jacket kernel layout marker
	native option packet queue render socket timer update vector window yellow zone slow missing after when with the for`)

func (g *generator) words(n int, separator string) string {
	words := make([]string, n)
	for i := range words {
		words[i] = vocabulary[g.random.IntN(len(vocabulary))]
	}
	return strings.Join(words, separator)
}

// text invents a string of the kind that a field's name or format suggests.
func (g *generator) text(name, format string) string {
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(name, s) })
	}
	switch {
	case format == "date-time" || ends("_at", "date"):
		return time.Unix(1_700_000_000+g.random.Int64N(70_000_000), 0).UTC().Format(time.RFC3339)
	case strings.HasPrefix(format, "uri") || ends("url", "href"):
		return "https://api.example.com/" + g.words(4, "/")
	case format == "snowflake":
		return strconv.FormatInt(1e17+g.random.Int64N(8e17), 10)
	case ends("id", "sha", "hash"):
		return fmt.Sprintf("%016x", g.random.Uint64())
	case ends("body", "description", "summary", "patch", "text", "html", "content"):
		return g.words(15+g.random.IntN(90), " ") + "."
	case ends("title", "message"):
		return g.words(6, " ")
	case ends("state", "status", "type", "conclusion"):
		return vocabulary[g.random.IntN(3)]
	}
	return g.words(2, "-") + strconv.Itoa(g.random.IntN(100))
}
