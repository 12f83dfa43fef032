package schema

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/jsontree"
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
	s := splitter{resolver: newResolver(raw), pick: pick, defs: map[string]*jsontree.Node{}, uses: map[string]*uses{}}
	open := s.value(s.root, Field{})
	if len(s.fields) == 0 {
		return whole
	}
	if len(s.defs) > 0 {
		defs := jsontree.Object()
		for _, name := range slices.Sorted(maps.Keys(s.defs)) {
			defs.Set(name, s.defs[name])
		}
		open.Set("$defs", defs)
	}
	return &Parts{Model: withoutMarks(open).JSON(), Open: open.JSON(), Person: s.fields}
}

func withoutMarks(v *jsontree.Node) *jsontree.Node {
	if strings.HasPrefix(v.Get("$comment").Text(), markPrefix) {
		return nil
	}
	return v.Map(withoutMarks)
}

// splitter writes Parts.Open. It rebuilds the definitions, because one may be
// divided differently at each place that uses it.
type splitter struct {
	resolver
	pick   func(Field) bool
	fields []Field
	defs   map[string]*jsontree.Node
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
	marks map[*jsontree.Node]*jsontree.Node
	taken map[string]bool // the names of those properties
}

func (f Field) child(key string) Field {
	return Field{Pointer: jsonptr.Append(f.Pointer, key), Name: strings.TrimPrefix(f.Name+"."+key, ".")}
}

// value rewrites the schema of one value. It first decides whose each property
// is, since one facet may require what another declares.
func (s *splitter) value(schema *jsontree.Node, at Field) *jsontree.Node {
	p := place{at, map[string]bool{}, map[*jsontree.Node]*jsontree.Node{}, map[string]bool{}}
	s.facets(schema, func(facet *jsontree.Node, certain bool) {
		for _, name := range facet.Get("required").Items() {
			p.required[name.Text()] = p.required[name.Text()] || certain
		}
	})
	s.facets(schema, func(facet *jsontree.Node, _ bool) {
		for _, property := range facet.Get("properties").Members() {
			f := at.child(property.Key)
			f.Kind = s.kind(property, true)
			if f.Kind == PlainField && s.pick == nil {
				continue
			}
			f.Required = p.required[property.Key] || facet.Get("required").Contains(jsontree.String(property.Key))
			f.Schema = s.inline(property, 2).JSON()
			if s.pick == nil || s.pick(f) {
				p.marks[property] = jsontree.Object().Set("$comment", jsontree.String(markPrefix+strconv.Itoa(len(s.fields))))
				p.taken[property.Key] = true
				s.fields = append(s.fields, f)
			}
		}
	})
	return s.facet(schema, &p)
}

func (s *splitter) kind(schema *jsontree.Node, throughArray bool) FieldKind {
	kind, object := PlainField, false
	s.facets(schema, func(facet *jsontree.Node, _ bool) {
		object = object || facet.Get("properties") != nil
		switch format := facet.Get("format").Text(); {
		case format == "binary":
			kind = FileField
		case format == "password":
			kind = SecretField
		case throughArray && kind == PlainField:
			kind = s.kind(facet.Get("items"), false)
		}
	})
	if object && kind == FileField { // such as a body that may also be sent as JSON
		return PlainField
	}
	return kind
}

// facet rewrites one of the schemas that describe the value at p.
func (s *splitter) facet(schema *jsontree.Node, p *place) *jsontree.Node {
	facet := func(v *jsontree.Node) *jsontree.Node { return s.facet(v, p) }
	item := func(v *jsontree.Node) *jsontree.Node {
		return s.value(v, Field{Pointer: p.Pointer + "/*", Name: p.Name})
	}
	return schema.Map(func(v *jsontree.Node) *jsontree.Node {
		switch v.Key {
		case "$defs", "definitions":
			return nil
		case "$ref":
			return s.reference(v, p)
		case "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies":
			return v.Map(facet)
		case "not", "if", "then", "else":
			return facet(v)
		case "items", "prefixItems", "contains", "additionalItems", "additionalProperties", "unevaluatedItems", "unevaluatedProperties", "propertyNames":
			if v.Is('[') {
				return v.Map(item)
			}
			return item(v)
		case "patternProperties":
			return v.Map(item)
		case "properties":
			return v.Map(func(property *jsontree.Node) *jsontree.Node {
				if mark, ok := p.marks[property]; ok {
					return mark
				}
				return s.value(property, p.child(property.Key))
			})
		case "required":
			return v.Map(func(name *jsontree.Node) *jsontree.Node {
				if p.isPersons(schema, name.Text()) {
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
func (p *place) isPersons(facet *jsontree.Node, name string) bool {
	own := facet.Get("properties").Get(name)
	return p.taken[name] && (own == nil || p.marks[own] != nil)
}

// reference rewrites a definition for use at p and returns a reference to it.
func (s *splitter) reference(node *jsontree.Node, p *place) *jsontree.Node {
	ref := node.Text()
	target := s.target(ref)
	if target == nil {
		return node
	}
	u := s.uses[ref]
	if u == nil {
		u = &uses{names: []string{s.reserve(ref)}}
		s.uses[ref] = u
	}
	version := 0
	if count := &u.byDepth[min(strings.Count(p.Pointer, "/"), len(u.byDepth)-1)]; !u.active && *count < 32 {
		*count++
		u.active = true
		def := s.facet(target, p)
		u.active = false
		version = slices.IndexFunc(u.names, func(name string) bool { return s.defs[name] == nil || s.defs[name].Equal(def) })
		if version < 0 {
			version, u.names = len(u.names), append(u.names, s.reserve(ref))
		}
		s.defs[u.names[version]] = def
	}
	return jsontree.String("#/$defs/" + u.names[version])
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
