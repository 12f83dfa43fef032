package schema

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// Field is a property of an object, at any depth of a schema.
type Field struct {
	// Pointer locates the value. Where no value is at hand, "*" stands for any
	// item of an array or key of a map.
	Pointer string
	// Name is dotted and passes through arrays, as in "body.photos.caption".
	Name     string
	Kind     FieldKind
	Required bool
	// Schema describes the value and holds no references.
	Schema jsontext.Value
}

// FieldKind says what a [Field] holds.
type FieldKind string

// The kinds of field.
const (
	// PlainField holds ordinary JSON.
	PlainField FieldKind = "plain"
	// FileField has the format "binary", or is an array of such values.
	FileField FieldKind = "file"
	// SecretField has the format "password", or is an array of such values.
	SecretField FieldKind = "secret"
)

// Parts is a schema divided between a model and a person.
type Parts struct {
	// Model is the schema without the person's fields.
	Model jsontext.Value
	// Open is the schema in which the person's fields are optional and take any
	// value. Once it is compiled, [Parts.Locate] finds them in a value.
	Open jsontext.Value
	// Person lists the person's fields.
	Person []Field
}

// markPrefix begins the comment that stands for one of a person's fields in
// Parts.Open. The field's index follows.
const markPrefix = "errand:person:"

// Split takes out of a schema the fields that pick chooses. If pick is nil,
// those are the files and the secrets.
//
// A definition is offered to pick at each place that uses it. Below a recursion,
// and past 32 uses at one depth, it is treated as it was at its first use.
func Split(raw jsontext.Value, pick func(Field) bool) *Parts {
	whole := &Parts{Model: raw, Open: raw}
	if pick == nil && !bytes.Contains(raw, []byte(`"binary"`)) && !bytes.Contains(raw, []byte(`"password"`)) {
		return whole
	}
	s := splitter{resolver: resolver{root: raw}, pick: pick, defs: map[string]jsontext.Value{}, uses: map[string]*uses{}}
	open := s.value(raw, Field{})
	if len(s.fields) == 0 {
		return whole
	}
	if len(s.defs) > 0 {
		open = withMember(open, "$defs", encodeRaw(s.defs))
	}
	return &Parts{Model: withoutMarks(open), Open: open, Person: s.fields}
}

func withoutMarks(v jsontext.Value) jsontext.Value {
	if bytes.HasPrefix(v, []byte(`{"$comment":"`+markPrefix)) {
		return nil
	}
	if !bytes.Contains(v, []byte(markPrefix)) {
		return v
	}
	return jsonptr.Map(v, func(key string, v jsontext.Value) (string, jsontext.Value) { return key, withoutMarks(v) })
}

// splitter writes Parts.Open. It rebuilds the definitions, because one may be
// divided differently at each place that uses it.
type splitter struct {
	resolver
	pick   func(Field) bool
	fields []Field
	defs   map[string]jsontext.Value
	uses   map[string]*uses // by reference
}

// uses records how one definition has been rewritten.
type uses struct {
	names   []string // of its versions in defs
	active  bool
	byDepth [8]int
}

// place is what all the schemas that describe one value share.
type place struct {
	Field
	required map[string]bool
	// marks holds the mark for each declaration of a property that is the person's.
	marks map[[2]string]jsontext.Value
	taken map[string]bool // the names of those properties
}

func (f Field) child(key string) Field {
	return Field{Pointer: jsonptr.Append(f.Pointer, key), Name: strings.TrimPrefix(f.Name+"."+key, ".")}
}

// value rewrites the schema of one value. It first decides whose each property
// is, since one facet may require what another declares.
func (s *splitter) value(raw jsontext.Value, at Field) jsontext.Value {
	p := place{at, map[string]bool{}, map[[2]string]jsontext.Value{}, map[string]bool{}}
	s.facets(raw, func(facet jsontext.Value, certain bool) {
		for _, name := range jsonptr.Children(keywordOf(facet, "required")) {
			p.required[textOf(name)] = p.required[textOf(name)] || certain
		}
	})
	s.facets(raw, func(facet jsontext.Value, _ bool) {
		required := keywordOf(facet, "required")
		for name, property := range jsonptr.Children(keywordOf(facet, "properties")) {
			f := at.child(name)
			f.Kind = s.kind(property, true)
			if f.Kind == PlainField && s.pick == nil {
				continue
			}
			f.Required, f.Schema = p.required[name] || bytes.Contains(required, encodeRaw(name)), s.inline(property, 2)
			if s.pick == nil || s.pick(f) {
				p.marks[[2]string{name, string(property)}] = fmt.Appendf(nil, `{"$comment":"%s%d"}`, markPrefix, len(s.fields))
				p.taken[name] = true
				s.fields = append(s.fields, f)
			}
		}
	})
	return s.facet(raw, &p)
}

func (s *splitter) kind(raw jsontext.Value, throughArray bool) FieldKind {
	kind, object := PlainField, false
	s.facets(raw, func(facet jsontext.Value, _ bool) {
		for keyword, v := range jsonptr.Children(facet) {
			switch {
			case keyword == "format" && textOf(v) == "binary":
				kind = FileField
			case keyword == "format" && textOf(v) == "password":
				kind = SecretField
			case keyword == "items" && throughArray && kind == PlainField:
				kind = s.kind(v, false)
			case keyword == "properties":
				object = true
			}
		}
	})
	if object && kind == FileField { // such as a body that may also be sent as JSON
		return PlainField
	}
	return kind
}

// facet rewrites one of the schemas that describe the value at p.
func (s *splitter) facet(raw jsontext.Value, p *place) jsontext.Value {
	each := func(v jsontext.Value, edit func(string, jsontext.Value) jsontext.Value) jsontext.Value {
		return jsonptr.Map(v, func(key string, v jsontext.Value) (string, jsontext.Value) { return key, edit(key, v) })
	}
	facet := func(_ string, v jsontext.Value) jsontext.Value { return s.facet(v, p) }
	item := func(_ string, v jsontext.Value) jsontext.Value {
		return s.value(v, Field{Pointer: p.Pointer + "/*", Name: p.Name})
	}
	return each(raw, func(keyword string, v jsontext.Value) jsontext.Value {
		switch keyword {
		case "$defs", "definitions":
			return nil
		case "$ref":
			return s.reference(v, p)
		case "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies":
			return each(v, facet)
		case "not", "if", "then", "else":
			return s.facet(v, p)
		case "items", "prefixItems", "contains", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties", "propertyNames":
			if v.Kind() == '[' {
				return each(v, item)
			}
			return item("", v)
		case "patternProperties":
			return each(v, item)
		case "properties":
			return each(v, func(name string, property jsontext.Value) jsontext.Value {
				if mark, ok := p.marks[[2]string{name, string(property)}]; ok {
					return mark
				}
				return s.value(property, p.child(name))
			})
		case "required":
			return each(v, func(_ string, name jsontext.Value) jsontext.Value {
				if p.isPersons(raw, textOf(name)) {
					return nil
				}
				return name
			})
		}
		return v
	})
}

// isPersons reports whether name, as facet means it, is one of the person's
// fields. Another branch of a union may use the same name for the model's.
func (p *place) isPersons(facet jsontext.Value, name string) bool {
	if !p.taken[name] {
		return false
	}
	own, declared := jsonptr.Get(facet, jsonptr.Append("/properties", name))
	return !declared || p.marks[[2]string{name, string(own)}] != nil
}

// reference rewrites a definition for use at p and returns a reference to it.
func (s *splitter) reference(ref jsontext.Value, p *place) jsontext.Value {
	target := s.target(textOf(ref))
	if target == nil {
		return ref
	}
	u := s.uses[string(ref)]
	if u == nil {
		u = &uses{names: []string{s.reserve(textOf(ref))}}
		s.uses[string(ref)] = u
	}
	version := 0
	if count := &u.byDepth[min(strings.Count(p.Pointer, "/"), len(u.byDepth)-1)]; !u.active && *count < 32 {
		*count++
		u.active = true
		def := s.facet(target, p)
		u.active = false
		version = slices.IndexFunc(u.names, func(name string) bool { return s.defs[name] == nil || bytes.Equal(s.defs[name], def) })
		if version < 0 {
			version, u.names = len(u.names), append(u.names, s.reserve(textOf(ref)))
		}
		s.defs[u.names[version]] = def
	}
	return encodeRaw("#/$defs/" + u.names[version])
}

// reserve returns an unused name for a definition.
func (s *splitter) reserve(ref string) string {
	base := strings.NewReplacer("~", "_", "%", "_", "#", "root").Replace(ref[strings.LastIndex(ref, "/")+1:])
	for n, name := 2, base; ; n, name = n+1, base+"_"+strconv.Itoa(n) {
		if _, used := s.defs[name]; !used {
			s.defs[name] = nil
			return name
		}
	}
}
