package schema

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/brief"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
)

// Compact returns a schema as a model sees it: every argument and constraint in
// few tokens. It drops annotations and patterns that Go cannot compile, folds
// unions of constants and of null, writes a repeated part once in $defs where
// that is cheaper, and shortens descriptions more the more of them there are.
// The result is self-contained, and the same for the same input.
func Compact(raw jsontext.Value) jsontext.Value {
	c := compactor{refs: newResolver(raw), read: map[string]*described{}, forms: map[string]*form{}}
	if !c.refs.root.Is('{') {
		return raw
	}
	return c.write(c.reference("#"))
}

// maxCompactDepth bounds the nesting that is read without passing a reference.
// What lies deeper is left to validation.
const maxCompactDepth = 100

// form is a schema without its own description. Equal forms are one value,
// whether their source shared or repeated them.
type form struct {
	id      int
	clauses []clause
	never   bool   // the schema false
	cycle   string // stands for this reference, which leads back to itself
	name    string // under which its source defined it
	size    int    // in bytes, roughly, if nothing in it were shared
	height  int    // levels down to the nearest forms that must be shared
}

// clause is a keyword with either a plain value or subschemas.
type clause struct {
	keyword string
	value   jsontext.Value
	parts   []described
}

// described is a form in one place, where it may have a name and a description.
type described struct {
	*form
	key       string
	sentences []string
}

func (f *form) clause(keyword string) *clause {
	if i := slices.IndexFunc(f.clauses, func(c clause) bool { return c.keyword == keyword }); i >= 0 {
		return &f.clauses[i]
	}
	return nil
}

// has reports whether f has any of these keywords.
func (f *form) has(keywords ...string) bool {
	return slices.ContainsFunc(f.clauses, func(c clause) bool { return slices.Contains(keywords, c.keyword) })
}

// only reports whether f has none but these keywords.
func (f *form) only(keywords ...string) bool {
	return !f.never && f.cycle == "" &&
		!slices.ContainsFunc(f.clauses, func(c clause) bool { return !slices.Contains(keywords, c.keyword) })
}

// values returns the items of a keyword's array, or its one value.
func (f *form) values(keyword string) (values []string) {
	c := f.clause(keyword)
	if c == nil {
		return nil
	}
	if c.value.Kind() != '[' {
		return []string{string(c.value)}
	}
	for _, v := range jsonptr.Children(c.value) {
		values = append(values, string(v))
	}
	return values
}

// with returns a copy of f in which c replaces the clause of the same keyword.
func (f *form) with(c clause) *form {
	out := &form{clauses: slices.Clone(f.clauses), name: f.name}
	if old := out.clause(c.keyword); old != nil {
		*old = c
	} else {
		out.clauses = append(out.clauses, c)
	}
	return out
}

func (f *form) without(keyword string) *form {
	return &form{clauses: slices.DeleteFunc(slices.Clone(f.clauses), func(c clause) bool { return c.keyword == keyword })}
}

type compactor struct {
	refs  resolver
	read  map[string]*described // by reference; nil while its target is being read
	forms map[string]*form      // by their content
}

// intern returns the one form that equals f.
func (c *compactor) intern(f *form) *form {
	if f.height > 0 {
		return f // it has been here before
	}
	key := strconv.AppendBool([]byte(f.cycle), f.never)
	size, height := 2, 0
	for _, cl := range f.clauses {
		key = append(append(append(key, 0), cl.keyword...), cl.value...)
		size += len(cl.keyword) + len(cl.value) + 4
		for _, part := range cl.parts {
			text := strings.Join(part.sentences, " ")
			key = strconv.AppendInt(append(strconv.AppendQuote(key, part.key), 0), int64(part.id), 10)
			key = append(append(key, 0), text...)
			size = min(size+len(part.key)+part.size+min(len(text), 60), 1<<20)
			height = max(height, part.height%maxInlineHeight)
		}
	}
	if known := c.forms[string(key)]; known != nil {
		return known
	}
	f.id, f.size, f.height = len(c.forms), size, height+1
	c.forms[string(key)] = f
	return f
}

// reference reads the target of ref once. A target that is missing allows anything.
func (c *compactor) reference(ref string) described {
	if known, seen := c.read[ref]; known != nil {
		return *known
	} else if seen {
		return described{form: c.intern(&form{cycle: ref})}
	}
	c.read[ref] = nil
	d := c.schema(c.refs.target(ref), 0)
	if d.name == "" {
		d.name = ref[strings.LastIndexByte(ref, '/')+1:]
	}
	c.read[ref] = &d
	return d
}

func (c *compactor) schema(s *jsontree.Node, depth int) described {
	f := &form{never: s.Is('f')}
	if !s.Is('{') || depth > maxCompactDepth {
		return described{form: c.intern(f)}
	}
	var description, title string
	var also []described // schemas that the value must fit as well
	nullable, lostPattern := false, false
	for _, v := range s.Members() {
		switch keyword := v.Key; {
		case keyword == "description":
			description = v.Text()
		case keyword == "title":
			title = v.Text()
		case keyword == "nullable" || keyword == "x-nullable":
			nullable = v.Is('t')
		case keyword == "$ref":
			also = append(also, c.reference(v.Text()))
		case keyword == "allOf":
			also = append(also, c.parts(keyword, v, depth)...)
		case holds(keyword, v) != plainValue:
			parts := c.parts(keyword, v, depth)
			if all := len(parts); keyword == "patternProperties" {
				parts = slices.DeleteFunc(parts, func(p described) bool { return !goPattern(p.key) })
				lostPattern = len(parts) < all
			}
			if len(parts) > 0 && (keyword != "additionalProperties" || !parts[0].only() || len(parts[0].sentences) > 0) {
				f.clauses = append(f.clauses, clause{keyword: keyword, value: bracket(keyword, v), parts: parts})
			}
		default:
			if constrains(keyword, v) {
				f.clauses = append(f.clauses, clause{keyword: keyword, value: compactValue(v.Raw)})
			}
		}
	}
	if lostPattern {
		f = f.without("additionalProperties") // it would refuse that pattern's keys
	}
	if items := f.clause("items"); items != nil && description != "" && items.parts[0].has("properties") {
		items.parts[0].sentences = nil // the array's description covers its objects
	}
	// A title is the name of a type, except where it has spaces or names a constant.
	if description == "" && (strings.Contains(title, " ") || f.has("const")) {
		description = title
	}
	d := c.combine(described{form: f, sentences: brief.Sentences(description)}, also)
	if nullable {
		d.form = c.orNull(d.form)
	}
	return d
}

// parts reads the subschemas of a keyword.
func (c *compactor) parts(keyword string, v *jsontree.Node, depth int) (parts []described) {
	if holds(keyword, v) == oneSchema {
		return []described{c.schema(v, depth+1)}
	}
	for _, child := range v.Children {
		part := c.schema(child, depth+1)
		part.key = child.Key
		if keyword == "properties" && len(part.sentences) > 0 && brief.Restates(part.sentences[0], part.key) {
			part.sentences = part.sentences[1:]
		}
		parts = append(parts, part)
	}
	return parts
}

// holding is the kind of value that a keyword has.
type holding int

const (
	plainValue holding = iota
	oneSchema
	schemaList
	namedSchemas
)

func holds(keyword string, v *jsontree.Node) holding {
	switch kind := v.Raw.Kind(); keyword {
	case "items", "additionalItems", "additionalProperties", "unevaluatedProperties", "unevaluatedItems",
		"contains", "propertyNames", "not", "if", "then", "else":
		if kind == '[' {
			return schemaList // a tuple, as older drafts write it
		}
		return oneSchema
	case "allOf", "anyOf", "oneOf", "prefixItems":
		if kind == '[' {
			return schemaList
		}
	case "properties", "patternProperties", "dependentSchemas":
		if kind == '{' {
			return namedSchemas
		}
	}
	return plainValue
}

// bracket returns the brackets that go around a keyword's subschemas, if any.
func bracket(keyword string, v *jsontree.Node) jsontext.Value {
	switch holds(keyword, v) {
	case schemaList:
		return jsontext.Value("[]")
	case namedSchemas:
		return jsontext.Value("{}")
	}
	return nil
}

// constrains reports whether a keyword's plain value tells a model something.
func constrains(keyword string, v *jsontree.Node) bool {
	const longestDefault = 200
	switch keyword {
	case "type", "const", "enum", "minimum", "maximum", "multipleOf", "maxLength", "maxItems", "maxProperties",
		"minContains", "maxContains", "dependentRequired", "contentEncoding", "contentMediaType":
		return true
	case "exclusiveMinimum", "exclusiveMaximum", "uniqueItems", "deprecated", "readOnly":
		return !v.Is('f')
	case "minLength", "minItems", "minProperties":
		return string(v.Raw) != "0"
	case "required":
		return len(v.Items()) > 0
	case "dependencies":
		return !bytes.Contains(v.Raw, []byte(`"$ref"`))
	case "default":
		value := compactValue(v.Raw)
		return len(value) <= longestDefault && !slices.Contains([]string{"null", `""`, "[]", "{}"}, string(value))
	case "format":
		return !slices.Contains([]string{"", "int32", "int64", "float", "double", "string"}, v.Text())
	case "pattern":
		return v.Is('"') && goPattern(v.Text())
	}
	return false
}

func compactValue(v jsontext.Value) jsontext.Value {
	out, _ := jsontext.AppendFormat(nil, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // Compact has checked v
	return out
}
