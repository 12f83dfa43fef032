package openapi

import (
	"strings"

	resultshape "github.com/errand/errand/internal/shape"
)

// returns implements [tool.Tool.Returns].
func (op *operation) returns() string {
	for _, reply := range op.replies() {
		if reply.schema.exists() && op.api.doc.promisesJSON(reply) {
			return resultshape.Of(op.api.doc.resultType(reply.schema))
		}
	}
	return ""
}

func (d *document) resultType(schema node) resultshape.Type {
	s, own := d.shape(schema), d.deref(schema)
	later := func(inner node) func() resultshape.Type {
		if inner.kind() != '{' {
			return nil
		}
		return func() resultshape.Type { return d.resultType(inner) }
	}
	t := resultshape.Type{
		Kinds:       s.types,
		Nullable:    s.nullable,
		Format:      strings.ToLower(own.get("format").text() + own.get("contentEncoding").text()),
		Description: s.description.text(),
		Enum:        s.enum.texts(),
		Items:       later(s.items),
		Values:      later(s.others),
	}
	for _, f := range s.fields {
		if read := later(f.schema); read != nil && !f.schema.get("writeOnly").isTrue() {
			t.Fields = append(t.Fields, resultshape.Field{Name: f.name, Required: s.required[f.name], Type: read})
		}
	}
	return t
}
