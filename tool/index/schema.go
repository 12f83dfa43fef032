package index

import (
	"bytes"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/tool"
)

// property is the part of a JSON Schema that an index reads.
type property struct {
	name, description string
	enum, required    []string
	properties        []property
	items             *property
}

// schemaReader reads schemas in one pass, which is twice as fast as unmarshalling.
// It skips what has an unexpected kind, such as the "required": true of old drafts.
type schemaReader struct{ jsontext.Decoder }

// hints falls back on the schema. A tool whose schema cannot be read is still
// found by its name and description.
func (r *schemaReader) hints(t *tool.Tool) (hints tool.Hints) {
	if t.Hints != nil {
		return t.Hints()
	}
	if t.Schema == nil {
		return hints
	}
	if schema, err := t.Schema(); err == nil {
		r.Reset(bytes.NewBuffer(schema), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		hints.Parameters = r.property("").parameters(nil, true)
	}
	return hints
}

func (r *schemaReader) property(name string) property {
	p := property{name: name}
	for range r.inside('{', '}') {
		switch keyword, _ := r.ReadValue(); string(keyword) {
		case `"description"`:
			p.description = r.text()
		case `"enum"`:
			p.enum = r.texts()
		case `"required"`:
			p.required = r.texts()
			slices.Sort(p.required)
		case `"items"`:
			p.items = new(r.property(name))
		case `"properties"`:
			for range r.inside('{', '}') {
				p.properties = append(p.properties, r.property(r.text()))
			}
		default:
			_, _ = r.ReadValue()
		}
	}
	return p
}

// inside yields before each member or item of the next value. It stops at an
// error, or at a member or item that the loop could not read.
func (r *schemaReader) inside(open, end jsontext.Kind) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		if r.PeekKind() != open {
			_, _ = r.ReadValue()
			return
		}
		_, err := r.ReadToken()
		for at := int64(-1); err == nil && r.PeekKind() != end; {
			if at == r.InputOffset() {
				return
			}
			at = r.InputOffset()
			if !yield(struct{}{}) {
				return
			}
		}
		_, _ = r.ReadToken()
	}
}

func (r *schemaReader) text() string {
	if r.PeekKind() != '"' {
		_, _ = r.ReadValue()
		return ""
	}
	token, err := r.ReadToken()
	if err != nil {
		return ""
	}
	return token.String()
}

func (r *schemaReader) texts() (list []string) {
	for range r.inside('[', ']') {
		if text := r.text(); text != "" {
			list = append(list, text)
		}
	}
	return list
}

func (p property) parameters(list []tool.Parameter, required bool) []tool.Parameter {
	list = slices.Grow(list, len(p.properties))
	for _, inner := range p.properties {
		_, needed := slices.BinarySearch(p.required, inner.name)
		parameter := tool.Parameter{Name: inner.name, Description: inner.description, Required: required && needed}
		if inner.items != nil {
			inner = *inner.items
		}
		parameter.Enum = inner.enum
		list = inner.parameters(append(list, parameter), parameter.Required)
	}
	return list
}
