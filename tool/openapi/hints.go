package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/tool"
)

// Hints are read for every operation at start-up, so they are bounded. Fields
// are visited level by level, and the deepest are the ones left out.
const (
	bodyHintDepth   = 4
	resultHintDepth = 3
	maxHintFields   = 200
	maxHintEnum     = 50
)

// resultHints holds [tool.Hints.Returns] and [tool.Hints.Entities] for one schema.
type resultHints struct{ fields, entities []string }

func (op *operation) hints() tool.Hints {
	d, in := op.api.doc, op.inputs()
	h := tool.Hints{Summary: op.summary(), Parameters: make([]tool.Parameter, 0, len(in.parameters))}
	for _, p := range in.parameters {
		h.Parameters = append(h.Parameters, d.hint(p.argument, p.schema, p.node.get("description"), p.required))
	}
	if b := in.body; b != nil {
		for _, p := range b.form {
			h.Parameters = append(h.Parameters, d.hint(inBody+"."+p.name, p.schema, p.node.get("description"), p.required))
		}
		fields := op.api.bodyHints.get(d.deref(b.schema), func() []tool.Parameter { return d.bodyHints(b.schema) })
		if len(fields) == 0 && len(b.form) == 0 {
			fields = []tool.Parameter{d.hint(inBody, b.schema, b.description, b.required)}
		}
		h.Parameters = append(h.Parameters, fields[:min(len(fields), maxHintFields)]...)
	}
	for _, reply := range op.replies() {
		if !reply.schema.exists() {
			continue
		}
		// Operations share the hints of a component, and of lists of it.
		schema := cmp.Or(reply.schema.get("items"), reply.schema)
		r := op.api.resultHints.get(d.deref(schema), func() resultHints { return d.resultHints(schema) })
		h.Returns, h.Entities = r.fields, r.entities
		break
	}
	return h
}

func (d *document) hint(name string, schema, description node, required bool) tool.Parameter {
	description = cmp.Or(description, d.shape(schema).description)
	p := tool.Parameter{Name: name, Description: d.texts.get(description, description.text), Required: required}
	for value := range d.element(schema).enum.items() {
		if len(p.Enum) == maxHintEnum {
			break
		}
		if value.kind() == '"' && len(value.raw()) <= maxName {
			p.Enum = append(p.Enum, value.text())
		}
	}
	return p
}

// level is an object whose fields are still to be visited.
type level struct {
	prefix   string
	shape    *shape
	depth    int
	required bool
}

// bodyHints lists a body's fields, and below them those that are required or ids.
func (d *document) bodyHints(schema node) (list []tool.Parameter) {
	visited := 0
	for queue := []level{{inBody + ".", d.element(schema), 1, true}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for _, f := range at.shape.fields {
			visited++
			if visited > 5*maxHintFields {
				return list
			}
			if d.shape(f.schema).readOnly {
				continue
			}
			required := at.required && at.shape.required[f.name]
			if at.depth == 1 || required || isID(f.name) {
				list = append(list, d.hint(at.prefix+f.name, f.schema, node{}, required))
			}
			if inner := d.element(f.schema); at.depth < bodyHintDepth && len(inner.fields) > 0 {
				queue = append(queue, level{at.prefix + f.name + ".", inner, at.depth + 1, required})
			}
		}
	}
	return list
}

func isID(name string) bool {
	name = strings.TrimSuffix(name, "s")
	return name == "id" || strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "-id") ||
		strings.HasSuffix(name, "Id") || strings.HasSuffix(name, "ID")
}

func (d *document) resultHints(schema node) (r resultHints) {
	enter := func(s *shape) {
		for _, name := range s.names {
			if len(r.entities) < maxHintFields && !slices.Contains(r.entities, name) {
				r.entities = append(r.entities, name)
			}
		}
	}
	enter(d.shape(schema))
	for queue := []level{{shape: d.element(schema), depth: 1}}; len(queue) > 0 && len(r.fields) < maxHintFields; queue = queue[1:] {
		at := queue[0]
		enter(at.shape)
		for _, f := range at.shape.fields[:min(len(at.shape.fields), maxHintFields)] {
			r.fields = append(r.fields, at.prefix+f.name)
			// Most fields are plain, and need no shape.
			if kind := f.schema.get("type"); at.depth == resultHintDepth || kind.is("string") || kind.is("integer") || kind.is("boolean") {
				continue
			}
			if inner := d.element(f.schema); len(inner.fields) > 0 {
				queue = append(queue, level{prefix: at.prefix + f.name + ".", shape: inner, depth: at.depth + 1})
			}
		}
	}
	return resultHints{slices.Clip(r.fields), slices.Clip(r.entities)}
}
