package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/words"
)

// This file finds the rules of a document that are probably not its server's.
// They are left out of the tool's schema, so that the server judges.

var nestOperation = lazy.Regexp(`^\w+Controller_\w+$`)

// writtenByNest knows NestJS by the names that it gives to operations. It sees only
// the types that TypeScript keeps at run time, and guesses the rest.
func (a *API) writtenByNest() bool {
	named := 0
	for _, op := range a.operations {
		if id := op.node.get("operationId").text(); strings.Contains(id, "Controller_") && nestOperation().MatchString(id) {
			named++
		}
	}
	return 2*named > len(a.operations)
}

// isBareObject reports whether a schema says "object" and nothing of what is in it.
func isBareObject(n node) bool {
	if !n.get("type").is("object") {
		return false
	}
	for keyword := range n.members() {
		if !isAnnotation(keyword) && !strings.HasPrefix(keyword, "x-") && !oneOf(keyword, "type", "nullable", "format", "enum", "readonly", "writeonly") {
			return false
		}
	}
	return true
}

// typeIsGuess reports whether a schema's type is what its generator writes for a
// type that it cannot express, such as "string | null" or a column of JSON.
func (d *document) typeIsGuess(n node) bool {
	if d.strict {
		return false
	}
	if format := n.get("format").text(); format == "jsonb" || strings.HasSuffix(format, "[]") {
		return n.get("type").is("string")
	}
	if !isBareObject(n) {
		return false
	}
	sample := cmp.Or(n.get("example"), n.get("default"))
	for value := range n.get("enum").items() {
		sample = cmp.Or(sample, value)
	}
	if sample.exists() && sample.kind() != 'n' {
		return sample.kind() != '{' && jsontext.Value(sample.text()).Kind() != '{'
	}
	return d.nest || isNullable(n)
}

// itemsAreGuess reports whether a list has the items that NestJS gives to any list.
func (d *document) itemsAreGuess(list node) bool {
	items := list.get("items")
	return d.nest && items.get("type").is("string") && items.after().index == items.index+3
}

// guessedItems replaces such items. Text comes first, since it is the likeliest.
const guessedItems = `{"type":["string","number","boolean","object"]}`

// hasDefault reports whether the document says what holds if a value is left out.
func (d *document) hasDefault(schema node) bool {
	value := cmp.Or(schema.get("default"), d.deref(schema).get("default"))
	return !d.strict && value.exists() && value.kind() != 'n' && !value.is("") // Exports from API clients give these to every field.
}

// relax makes a required parameter optional where the server can do without a value
// from the caller. A default is sent, since the server may not know it.
func (op *operation) relax(p *parameter) {
	d := op.api.doc
	if !p.required || p.in == inPath || d.strict {
		return
	}
	switch s := d.shape(p.schema); {
	case d.hasDefault(p.schema):
		p.fallback = coerce(cmp.Or(p.schema.get("default"), d.deref(p.schema).get("default")), s.types)
		p.required = p.fallback == nil
	case !op.safe() || p.in != inQuery:
	case d.nest && !p.node.has("description"): // NestJS cannot see the ? in "limit?: number".
		p.required = false
	case s.structured() && !s.isArray() && len(s.required) == 0 && p.media == "": // as Spring's "pageable"
		p.required = false
	}
}

// loosenParameter takes the doubtful rules out of a parameter's schema.
func (d *document) loosenParameter(p *parameter, schema *object) {
	if p.folded() == (place{inHeader, "prefer"}) && !d.strict { // It is a list, of which documents name a few items (RFC 7240).
		schema.set("examples", schema.take("enum"))
	}
	if d.nest && refName(p.schema.get("$ref")) == "Object" {
		schema.take("type")
		schema.take("$ref")
	}
}

// allLevels is [view.partial] for a merge patch, in which every object is partial.
const allLevels = -1

// bodyView says which of a body's rules do not hold for this operation.
func (op *operation) bodyView(b *body) (v view) {
	d := op.api.doc
	if d.strict {
		return v
	}
	s := d.shape(b.schema)
	for _, f := range s.fields {
		switch {
		case op.repeatsCredential(place{inBody, f.name}, d.shape(f.schema).description):
			v.hidden += marked(f.name)
		case s.required[f.name] && op.method == http.MethodPost && op.serverMakes(f, b):
			v.optional += marked(f.name)
		}
	}
	switch {
	case strings.HasSuffix(mediaType(b.mediaType), "merge-patch+json"):
		v.partial = allLevels
	case op.method != http.MethodPatch || s.isArray() || !op.borrowsRequired(b):
	case len(s.fields) == 1 && !d.shape(s.fields[0].schema).isArray():
		v.partial = 2 // The thing is in an envelope.
	default:
		v.partial = 1
	}
	v.nullable = op.writesRow(b)
	return v
}

// borrowsRequired reports whether a PATCH probably has the required fields of the whole
// thing. One that is an action, or whose schema was written for it, means its own.
func (op *operation) borrowsRequired(b *body) bool {
	d := op.api.doc
	sendsWhole := func(other *operation) bool {
		return other != nil && other.inputs().body != nil && d.deref(other.inputs().body.schema) == d.deref(b.schema)
	}
	if op.readsBack(b) || sendsWhole(op.sibling(http.MethodPut)) || sendsWhole(op.sibling(http.MethodPost)) {
		return true
	}
	isOwn := false
	for word := range words.Split(refName(b.schema.get("$ref"))) {
		isOwn = isOwn || oneOf(string(word), "update", "patch", "patched", "partial", "edit", "modify")
	}
	hasFilter := slices.ContainsFunc(op.inputs().parameters, func(p *parameter) bool { return p.in == inQuery })
	return !isOwn && (op.onOneThing() || hasFilter || op.sibling(http.MethodGet) != nil && op.member(http.MethodGet) == nil)
}

// serverMakes reports whether a creation's field is one that servers fill in. A
// document requires it because it has one schema for what is sent and what is read.
func (op *operation) serverMakes(f field, b *body) bool {
	about := strings.ToLower(op.api.doc.shape(f.schema).description.text())
	return strings.Contains(about, "primary key") ||
		oneOf(f.name, "id", "uuid", "createdat", "updatedat", "created", "updated") && !op.edits() && op.readsBack(b)
}

// readsBack reports whether a body has the very schema in which its thing is read.
func (op *operation) readsBack(b *body) bool {
	d := op.api.doc
	return slices.ContainsFunc([]*operation{op, op.sibling(http.MethodGet), op.member(http.MethodGet)}, func(reader *operation) bool {
		return reader != nil && slices.ContainsFunc(reader.replies(), func(reply offer) bool {
			read := d.deref(cmp.Or(d.deref(reply.schema).get("items"), reply.schema))
			return read.exists() && read == d.deref(b.schema)
		})
	})
}

// writesRow reports whether a body is a table's row. Swagger 2.0 has no word for
// null, so the columns that may be null are those that are not required.
func (op *operation) writesRow(b *body) bool {
	d := op.api.doc
	return d.swagger && !d.strict && b != nil && b.encoding == asJSON && !op.onOneThing() && op.sibling(http.MethodPatch) != nil &&
		len(d.shape(b.schema).required) > 0 && op.readsBack(b)
}

// orNull lets a schema that has a type take null too.
func orNull(schema jsontext.Value) jsontext.Value {
	return jsonptr.Map(schema, func(keyword string, v jsontext.Value) (string, jsontext.Value) {
		switch {
		case keyword == "type" && v.Kind() == '"':
			v = array(v, jsonptr.Quote("null"))
		case keyword == "enum":
			v = array(v[1:len(v)-1], null)
		}
		return keyword, v
	})
}

// undeclaredBody returns a body of any JSON for a write whose document probably forgot its own.
func (op *operation) undeclaredBody(in *inputs) *body {
	onlyPath := !slices.ContainsFunc(in.parameters, func(p *parameter) bool { return p.in == inQuery })
	mayTakeOne := op.method == http.MethodPatch || op.api.doc.nest && (op.method == http.MethodPost || op.method == http.MethodPut)
	if !onlyPath || !mayTakeOne || op.api.config.Strict {
		return nil
	}
	return &body{mediaType: jsonType, undeclared: true, schema: nodeOf(jsontext.Value(`{"type":"object","additionalProperties":true}`))}
}

// nodeOf makes valid JSON of errand's own look like a part of a document.
func nodeOf(text jsontext.Value) node {
	spans, _ := scan(text)
	return (&file{name: "errand", json: text, spans: spans}).root()
}
