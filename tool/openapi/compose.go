package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// This file holds what schemas need from one another when allOf, oneOf and anyOf
// join them. OpenAPI's authors mean inheritance by these, and JSON Schema does not.

// widen adds to a view what a schema's parts say about the whole value.
func (w *schemaWriter) widen(n node, v view) view {
	s := w.doc.shape(n)
	var hidden strings.Builder
	for _, f := range s.fields {
		own := n.get("properties")
		readOnly := w.doc.shape(f.schema).readOnly || n.has("allOf") && w.doc.shape(w.doc.child(own, f.name)).readOnly
		if readOnly && !f.optional && !v.hides(f.name) {
			hidden.WriteString(marked(f.name))
		}
	}
	v.hidden += hidden.String()
	if (n.has("allOf") || n.has("discriminator")) && w.closesEarly(n, s) {
		v.open = true
	}
	return v
}

// closesEarly reports whether n or one of its parts refuses fields that another part has.
func (w *schemaWriter) closesEarly(n node, whole *shape) bool {
	for _, part := range append(slices.Collect(n.get("allOf").items()), n) {
		part = w.doc.deref(part)
		if part.get("additionalProperties").kind() == 'f' && slices.ContainsFunc(whole.fields, func(f field) bool {
			return (!f.optional || part == n) && !w.doc.child(part.get("properties"), f.name).exists()
		}) {
			return true
		}
	}
	return false
}

// narrow keeps only what changes a referenced schema, so that it is shared if it can be.
func (w *schemaWriter) narrow(holder node, v view) view {
	if v == (view{}) {
		return v
	}
	s := w.doc.shape(w.followOnce(holder))
	var hidden []string
	for name := range strings.SplitSeq(v.hidden, "\x00") {
		_, named := s.index[name]
		_, demanded := s.required[name]
		if (named || demanded) && !w.doc.shape(s.field(name)).readOnly {
			hidden = append(hidden, marked(name))
		}
	}
	// Many views of every schema would multiply the work; real documents have few.
	if len(w.defs) > maxWeight {
		hidden = nil
	}
	slices.Sort(hidden)
	v.hidden = strings.Join(hidden, "")
	if len(s.fields)+len(s.required) == 0 || v.partial == 1 && len(s.required) == 0 {
		v.partial, v.optional = 0, ""
	}
	if v.role == formPart && !s.file && !s.isArray() {
		v.role = plainValue
	}
	return v
}

func (w *schemaWriter) composition(o *object, n node, keyword string, parts node, v view) {
	var list []jsontext.Value
	discriminator := n.get("discriminator")
	overlap := discriminator.exists() || v.open || v.partial != 0 || keyword == "oneOf" && w.objectsOverlap(parts)
	for part := range parts.items() {
		if !isSchema(part) {
			continue
		}
		v.parent = keyword == "allOf" && w.listsSubtype(w.doc.deref(part), n)
		written := w.value(part, v)
		if tag := w.tag(discriminator, part); tag != nil && keyword != "allOf" {
			written = object{{"allOf", array(written, tag)}}.json()
		}
		overlap = overlap || string(written) == "{}"
		list = append(list, written)
	}
	// Here a good value may fit several alternatives, and "exactly one" would refuse it.
	if keyword == "oneOf" && overlap && !n.has("anyOf") {
		keyword = "anyOf"
	}
	o.set(keyword, array(list...))
}

// objectsOverlap reports whether two alternatives are objects that require and
// refuse nothing and have no tag, so that a value for one fits the other too.
func (w *schemaWriter) objectsOverlap(alternatives node) bool {
	isTag := func(f field) bool {
		values := w.doc.shape(f.schema).enum
		return values.exists() && len(values.texts()) == 1
	}
	loose := 0
	for alternative := range alternatives.items() {
		s := w.doc.shape(alternative)
		if len(s.fields) > 0 && len(s.required) == 0 && s.others.kind() != 'f' && !slices.ContainsFunc(s.fields, isTag) {
			loose++
		}
	}
	return loose > 1
}

func (w *schemaWriter) listsSubtype(parent, child node) bool {
	for subtype := range cmp.Or(parent.get("oneOf"), parent.get("anyOf")).items() {
		if w.doc.deref(subtype) == child {
			return true
		}
	}
	return false
}

// tag returns a schema for the discriminating field's values in one alternative,
// or nil if the alternative states them itself.
func (w *schemaWriter) tag(discriminator, alternative node) jsontext.Value {
	name, ref := discriminator.get("propertyName").text(), alternative.get("$ref")
	if name == "" || ref.kind() != '"' {
		return nil
	}
	f := w.doc.shape(w.doc.shape(alternative).field(name))
	if f.enum.exists() || f.readOnly || len(f.types) > 0 && !slices.Contains(f.types, "string") {
		return nil
	}
	var values []string
	own := refName(ref)
	for value, target := range discriminator.get("mapping").members() {
		if target.text() == own || refName(target) == own {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		// The schema's name is implied, but APIs often mean another, so it is only suggested.
		return object{{"properties", object{{name, object{{"examples", quoteAll([]string{own})}}.json()}}.json()}}.json()
	}
	return object{
		{"properties", object{{name, object{{"enum", quoteAll(values)}}.json()}}.json()},
		{"required", quoteAll([]string{name})},
	}.json()
}
