package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

// schemaWriter turns a document's schemas into JSON Schema 2020-12 for requests.
// Each referenced schema is written once, under $defs, so the result is finite
// and no larger than the document.
type schemaWriter struct {
	doc     *document
	defs    []*definition
	byUse   map[use]*definition
	names   map[string]int
	inlined map[node]bool
	written int // how many of defs are known to be done
	faults  []error

	// A validator applies allOf, oneOf and the like to one value, so a loop
	// through them never ends, and a tree of them may be exponential. active is
	// the chain of definitions being written that apply to one value.
	active []*definition
	// tally counts the schemas of the value being written. Those that are done
	// wait in tallies for the definitions that they refer to.
	tally   tally
	tallies []tally
}

// definition is a shared schema, written once under $defs.
type definition struct {
	use
	name   string
	json   jsontext.Value
	weight int // how many schemas a validator applies for it
}

// tally is the weight of one value: its own, and that of definitions not yet written.
type tally struct {
	at      node
	weight  int
	pending []*definition
}

const maxWeight = 20_000

// use is a schema and the way in which it is used.
type use struct {
	node node
	view
}

// view is what a schema's surroundings change about it.
type view struct {
	role role
	// hidden names, each between zero bytes, the fields that a sibling in an
	// allOf marks read-only.
	hidden string
	// optional names in the same way the fields that are not required after all.
	optional string
	// partial is how many levels of objects require no field, as in a PATCH.
	partial int
	// nullable lets the fields that are not required be null.
	nullable bool
	// open drops "additionalProperties: false", which would refuse a sibling's fields.
	open bool
	// parent drops the list of subtypes from a schema that one of them extends.
	parent bool
}

// role says where files may be: only in the parts of a multipart form.
type role uint8

const (
	plainValue role = iota
	wholeForm
	formPart
)

func newSchemaWriter(d *document) *schemaWriter {
	return &schemaWriter{doc: d, byUse: map[use]*definition{}, names: map[string]int{}, inlined: map[node]bool{}}
}

// arguments returns an operation's schema without its $defs, which are in w.defs.
func (w *schemaWriter) arguments(op *operation) (object, error) {
	in := op.inputs()
	var properties object
	var required []string
	add := func(name string, schema object, needed bool) {
		properties = append(properties, member{name, schema.json()})
		if needed {
			required = append(required, name)
		}
	}
	for _, p := range in.parameters {
		add(p.argument, w.parameter(p, plainValue), p.required)
	}
	if in.body != nil {
		add(inBody, described(w.body(in.body, op.bodyView(in.body)), in.body.description), in.body.required)
	}
	for ; w.written < len(w.defs); w.written++ {
		w.write(w.defs[w.written])
	}
	schema := closedObject(properties, required)
	if op.takesUndeclared() {
		schema.take("additionalProperties")
	}
	return schema, w.checkWeights()
}

// weigh runs write, and returns how many schemas it applied to one value.
func (w *schemaWriter) weigh(at node, write func()) int {
	outer := w.tally
	w.tally = tally{at: at}
	write()
	own := w.tally
	w.tally = outer
	if own.weight > 1 {
		w.tallies = append(w.tallies, own)
	}
	return min(own.weight, maxWeight+1) // A tree of references would overflow.
}

// checkWeights judges the values that were written since it was last called.
func (w *schemaWriter) checkWeights() error {
	tallies := w.tallies
	w.tallies = nil
	for _, t := range tallies {
		for _, def := range t.pending {
			t.weight += def.weight
		}
		if t.weight > maxWeight {
			return faultAt(t.at, "this schema expands to more than %d schemas for one value", maxWeight)
		}
	}
	return nil
}

func closedObject(properties object, required []string) object {
	o := object{{"type", jsonptr.Quote("object")}, {"properties", properties.json()}}
	o.set("required", quoteAll(required))
	return append(o, member{"additionalProperties", jsontext.Value("false")})
}

func described(schema object, description node) object {
	if text := description.text(); text != "" {
		schema.set("description", jsonptr.Quote(text))
	}
	return schema
}

func fileSchema() object {
	return object{{"type", jsonptr.Quote("string")}, {"format", jsonptr.Quote("binary")}}
}

func (w *schemaWriter) parameter(p *parameter, r role) object {
	schema := w.inline(p.schema, view{role: r})
	if !p.node.exists() {
		schema.set("type", jsonptr.Quote("string"))
	}
	w.doc.loosenParameter(p, &schema)
	if p.node.get("deprecated").isTrue() {
		schema.set("deprecated", jsontext.Value("true"))
	}
	if example := exampleList(p.node.get("example")); schema.get("examples") == nil {
		schema.set("examples", example)
	}
	return described(schema, p.node.get("description"))
}

func (w *schemaWriter) body(b *body, v view) object {
	r := plainValue
	switch s := w.doc.shape(b.schema); {
	case b.encoding == asFile:
		return described(fileSchema(), s.description)
	case b.encoding == asText && (s.structured() || len(s.types) == 0):
		return described(object{{"type", jsonptr.Quote("string")}, {"contentMediaType", jsonptr.Quote(b.mediaType)}}, s.description)
	case b.encoding == asMultipart && b.loneFile:
		return closedObject(object{{loneFilePart, fileSchema().json()}}, []string{loneFilePart})
	case b.encoding == asMultipart && b.form != nil:
		r = formPart
	case b.encoding == asMultipart:
		r = wholeForm
	}
	if b.form == nil {
		v.role = r
		schema := w.inline(b.schema, v)
		if len(schema) == 0 && (b.encoding == asForm || b.encoding == asMultipart) || isBareObject(w.doc.deref(b.schema)) && schema.get("type") == nil {
			schema.set("type", jsonptr.Quote("object"))
		}
		if name := mediaType(b.mediaType); strings.HasSuffix(name, "merge-patch+json") {
			schema.set("contentMediaType", jsonptr.Quote(name)) // which lets a field be null
		}
		return schema
	}
	var properties object
	var required []string
	for _, p := range b.form {
		properties = append(properties, member{p.name, w.parameter(p, r).json()})
		if p.required {
			required = append(required, p.name)
		}
	}
	return closedObject(properties, required)
}

// inline writes an argument's own schema in place, even if it is a reference,
// unless that would repeat it.
func (w *schemaWriter) inline(n node, v view) (schema object) {
	if target := w.followOnce(n); n.isBareRef() && target.kind() == '{' && !w.inlined[target] {
		n, w.inlined[target] = target, true
	}
	w.weigh(n, func() { schema = w.schema(n, v) })
	return schema
}

func (w *schemaWriter) followOnce(n node) (target node) {
	if ref := n.get("$ref"); ref.kind() == '"' {
		target, _ = w.doc.follow(ref)
	}
	return target
}

// nested writes the schema of another value, such as a property or an item.
func (w *schemaWriter) nested(n node, v view) (schema jsontext.Value) {
	active := w.active
	w.active = nil
	w.weigh(n, func() { schema = w.value(n, v) })
	w.active = active
	return schema
}

func (w *schemaWriter) value(n node, v view) jsontext.Value {
	if kind := n.kind(); kind == 't' || kind == 'f' {
		return n.raw()
	}
	return w.schema(n, v).json()
}

func (w *schemaWriter) write(def *definition) {
	if def.json == nil {
		w.active = append(w.active, def)
		def.weight = w.weigh(def.node, func() { def.json = w.value(def.node, def.view) })
		w.active = w.active[:len(w.active)-1]
	}
}

// reference returns the value of a $ref into $defs, or nil to accept any value.
func (w *schemaWriter) reference(holder node, v view) jsontext.Value {
	if _, err := w.doc.resolve(holder); err != nil {
		w.faults = append(w.faults, err)
		return nil
	}
	ref, u := holder.get("$ref"), use{w.followOnce(holder), v}
	def := w.byUse[u]
	if def == nil {
		def = &definition{use: u, name: uniqueName(w.names, cmp.Or(legal(refName(ref), "_.-"), "schema"))}
		w.byUse[u], w.defs = def, append(w.defs, def)
	}
	switch {
	case len(w.active) == 0:
		w.tally.pending = append(w.tally.pending, def)
	case slices.Contains(w.active, def):
		return nil
	case def.json == nil && len(w.active) >= maxHops:
		w.faults = append(w.faults, faultAt(ref, "$ref %q expands to more than %d levels for one value", ref.text(), maxHops))
		return nil
	default:
		w.write(def)
		w.tally.weight += def.weight
	}
	return jsonptr.Quote("#/$defs/" + def.name)
}

func (w *schemaWriter) schema(n node, v view) object {
	if v.role == formPart && w.doc.isFilePart(w.doc.deref(n)) {
		return described(fileSchema(), w.doc.shape(n).description)
	}
	w.tally.weight++
	var o object
	isRef := n.get("$ref").kind() == '"'
	if n.has("allOf") || n.has("oneOf") || n.has("anyOf") || n.has("properties") || isRef && n.has("required") {
		v = w.widen(n, v)
	}
	for keyword, value := range n.members() {
		switch {
		case keyword == "$ref" && isRef:
			o.set(keyword, w.reference(n, w.narrow(n, v)))
		case isRef && !w.doc.modern && !isAnnotation(keyword): // Before 3.1 a reference stands alone.
		default:
			w.keyword(&o, n, keyword, value, v)
		}
	}
	repair(&o, n)
	return o
}

// keyword writes a keyword that holds schemas, and leaves the rest to plainKeyword.
func (w *schemaWriter) keyword(o *object, n node, keyword string, value node, v view) {
	var inner view
	if v.role == wholeForm || v.role == formPart && keyword == "items" {
		inner.role = formPart
	}
	switch keyword {
	case "properties", "patternProperties":
		inner.partial = max(v.partial-1, min(v.partial, 0))
		o.set(keyword, eachSchema(value, func(name string, schema node) jsontext.Value {
			if keyword == "properties" && v.hides(name) {
				return nil
			}
			if v.nullable && !w.doc.shape(n).required[name] && !isNullable(schema) {
				return orNull(w.nested(schema, inner))
			}
			return w.nested(schema, inner)
		}))
		if keyword == "properties" {
			o.set("required", w.requiredNames(n, v))
		}
	case "required":
		o.set(keyword, w.requiredNames(n, v))
	case "dependentSchemas":
		o.set(keyword, eachSchema(value, func(_ string, schema node) jsontext.Value { return w.value(schema, view{}) }))
	case "additionalProperties", "unevaluatedProperties":
		if value.empty() && value.kind() == '{' {
			inner.role = plainValue
		}
		if isBareObject(value) && !w.doc.strict { // as Java's Map<String, Object> is written
			o.set(keyword, jsontext.Value("true"))
		} else if isSchema(value) && (value.kind() != 'f' || !v.open) {
			o.set(keyword, w.nested(value, inner))
		}
	case "items", "contains", "propertyNames", "unevaluatedItems":
		if keyword == "items" && w.doc.itemsAreGuess(n) {
			o.set(keyword, jsontext.Value(guessedItems))
		} else if isSchema(value) {
			o.set(keyword, w.nested(value, inner))
		} else if keyword == "items" && value.kind() == '[' && !value.empty() {
			// Vendors write a list here for "any of these" as often as for a tuple.
			o.set(keyword, object{{"anyOf", w.nestedList(value)}}.json())
		}
	case "prefixItems":
		o.set(keyword, w.nestedList(value))
	case "not", "if", "then", "else":
		if isSchema(value) {
			o.set(keyword, w.value(value, view{}))
		}
	case "allOf", "anyOf", "oneOf":
		if keyword == "allOf" || !v.parent {
			w.composition(o, n, keyword, value, v)
		}
	case "type":
		if !w.doc.typeIsGuess(n) {
			plainKeyword(o, n, keyword, value)
		}
	default:
		plainKeyword(o, n, keyword, value)
	}
}

func isSchema(n node) bool { return n.kind() == '{' || n.kind() == 't' || n.kind() == 'f' }

func (w *schemaWriter) nestedList(list node) jsontext.Value {
	var items []jsontext.Value
	for item := range list.items() {
		items = append(items, w.nested(item, view{}))
	}
	return array(items...)
}

// eachSchema rewrites an object of schemas. A nil result leaves one out.
func eachSchema(n node, write func(name string, schema node) jsontext.Value) jsontext.Value {
	if n.kind() != '{' {
		return nil
	}
	var o object
	index := map[string]int{}
	for name, schema := range n.members() {
		value := write(name, schema)
		if i, repeated := index[name]; repeated && value != nil {
			o[i].value = value
		} else if value != nil {
			index[name], o = len(o), append(o, member{name, value})
		}
	}
	return o.json()
}

// marked writes a name for one of a view's lists.
func marked(name string) string { return "\x00" + name + "\x00" }

func (v view) hides(name string) bool {
	return v.hidden != "" && strings.Contains(v.hidden, marked(name))
}

// requiredNames also honours the old habit of "required: true" on a property.
// A field that has a default is not required.
func (w *schemaWriter) requiredNames(n node, v view) jsontext.Value {
	if v.partial != 0 {
		return nil
	}
	var names []string
	if list := n.get("required"); list.kind() == '[' {
		names = list.texts()
	}
	for name, schema := range n.get("properties").members() {
		if schema.get("required").kind() == 't' {
			names = append(names, name)
		}
	}
	seen := make(map[string]bool, len(names))
	return quoteAll(slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated || v.hides(name) || strings.Contains(v.optional, marked(name)) || w.doc.hasDefault(w.doc.shape(n).field(name))
	}))
}
