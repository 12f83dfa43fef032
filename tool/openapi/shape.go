package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// shape is a schema seen flat: what it and the schemas that it is made of say
// about one value. It serves hints and encodings, never validation.
type shape struct {
	fields   []field
	index    map[string]int
	required map[string]bool // whichever alternative is taken
	items    node
	others   node // additionalProperties
	types    []string
	names    []string // of the referenced schemas
	// The first of each that was found.
	description, enum, xml node
	readOnly, nullable     bool
	file, notFile          bool // whether an alternative is a file, and whether one is not
}

// field is one property of a [shape].
type field struct {
	name   string
	schema node
	// optional marks a field that only some alternatives have.
	optional bool
	// about is the description, where that is not in the schema.
	about node
}

// maxShapeParts bounds the schemas that are read for one shape.
const maxShapeParts = 2000

func (d *document) shape(schema node) *shape {
	return d.shapes.get(schema, func() *shape {
		s := &shape{}
		if ref := schema.get("$ref"); schema.isBareRef() {
			// A bare reference shares the work on its target.
			if target, _ := d.follow(ref); !target.has("$ref") {
				*s = *d.shape(target)
				s.names = append([]string{refName(ref)}, s.names...)
				return s
			}
		}
		s.add(d, schema, true, map[node]bool{})
		d.spend(fieldCost * (len(s.fields) + len(s.required)))
		return s
	})
}

// refName returns the last word of a reference: a schema's name or its file's.
func refName(ref node) string {
	text := strings.TrimRight(ref.text(), "#/")
	name := text[strings.LastIndexAny(text, "/#")+1:]
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && !strings.Contains(text, "#") {
		name = name[:dot]
	}
	return name
}

// add takes in one schema. Unless certain, it is only one of the alternatives.
func (s *shape) add(d *document, n node, certain bool, seen map[node]bool) {
	if n.kind() != '{' || seen[n] || len(seen) > maxShapeParts || !d.spend(fieldCost) {
		return
	}
	seen[n] = true
	s.nullable = s.nullable || isNullable(n)
	if isFile(n) {
		s.file = true
	} else if n.get("type").is("string") {
		s.notFile = true
	}
	s.description, s.xml = cmp.Or(s.description, n.get("description")), cmp.Or(s.xml, n.get("xml"))
	for keyword, v := range n.members() {
		switch keyword {
		case "$ref":
			if target, err := d.follow(v); err == nil {
				s.names = append(s.names, refName(v))
				s.add(d, target, certain, seen)
			}
		case "allOf", "oneOf", "anyOf":
			for part := range v.items() {
				s.add(d, part, certain && keyword == "allOf", seen)
			}
		case "properties":
			s.addFields(v, certain)
		case "required":
			for name := range v.items() {
				s.require(name.text(), certain)
			}
		case "type":
			if !d.typeIsGuess(n) {
				s.types = append(s.types, v.texts()...)
			}
		case "items":
			if !d.itemsAreGuess(n) {
				s.items = cmp.Or(s.items, v)
			}
		case "additionalProperties":
			if isBareObject(v) && !d.strict { // as Java's Map<String, Object> is written
				v = nodeOf(jsontext.Value("true"))
			}
			s.others = cmp.Or(s.others, v)
		case "enum", "const":
			s.enum = cmp.Or(s.enum, v)
		case "readOnly":
			s.readOnly = s.readOnly || certain && v.isTrue()
		}
	}
}

func (s *shape) require(name string, certain bool) {
	if s.required == nil {
		s.required = map[string]bool{}
	}
	s.required[name] = s.required[name] || certain
}

func (s *shape) addFields(properties node, certain bool) {
	if s.index == nil {
		s.index = map[string]int{}
	}
	for name, schema := range properties.members() {
		if i, ok := s.index[name]; !ok {
			s.index[name], s.fields = len(s.fields), append(s.fields, field{name: name, schema: schema, optional: !certain})
		} else if certain && s.fields[i].optional || s.fields[i].schema.empty() {
			s.fields[i] = field{name: name, schema: schema, optional: !certain}
		}
	}
}

// field returns the schema of a property, declared by name or not.
func (s *shape) field(name string) node {
	if i, ok := s.index[name]; ok {
		return s.fields[i].schema
	}
	return s.others
}

func (s *shape) isArray() bool { return s.items.exists() || slices.Contains(s.types, "array") }

func (s *shape) structured() bool {
	return s.isArray() || len(s.fields) > 0 || s.others.exists() || slices.Contains(s.types, "object")
}

// element returns the shape of a list's items, or else of the value itself.
func (d *document) element(schema node) *shape {
	s := d.shape(schema)
	for range 3 {
		if !s.items.exists() || len(s.fields) > 0 {
			break
		}
		s = d.shape(s.items)
	}
	return s
}

// isFile reports whether a schema describes raw bytes, in any version's words.
func isFile(n node) bool {
	if n.get("type").is("file") || n.get("format").is("binary") || n.get("format").is("file") || n.get("contentEncoding").is("binary") {
		return !n.get("type").is("array")
	}
	media := n.get("contentMediaType")
	return media.exists() && !n.has("contentEncoding") && !isJSON(mediaType(media.text()))
}

// isFilePart is isFile for a part of a form, where 3.1 lets an empty schema mean bytes.
func (d *document) isFilePart(n node) bool {
	return isFile(n) || d.modern && n.kind() == '{' && n.empty()
}

// takesFile says whether a part of a form may be a file, and whether it must.
func (d *document) takesFile(schema node) (may, must bool) {
	for _, n := range []node{schema, d.shape(schema).items} {
		if s := d.shape(n); s.file || d.isFilePart(d.deref(n)) {
			return true, !s.notFile
		}
	}
	return false, false
}

func (d *document) hasFileField(schema node) bool {
	return slices.ContainsFunc(d.shape(schema).fields, func(f field) bool {
		return d.shape(f.schema).file || d.element(f.schema).file
	})
}
