package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

// slot is one place in a write's arguments that holds a value of the thing.
type slot struct {
	field
	pointer string // in the arguments
	// path leads to the value in the thing, for a part of a patch. Other slots go by name.
	path     []string
	old, new jsontext.Value
	read     jsontext.Value // the old value as the reply has it
}

// slotRole says what a slot is to the thing.
type slotRole int

const (
	stateRole   slotRole = iota
	versionRole          // it proves that the writer has seen the latest version
	asideRole            // it is about the write, as a commit message is
)

const bodyPointer = "/" + inBody

// bodyStyle is the way in which a body says what to change.
type bodyStyle int

const (
	byFields bodyStyle = iota
	byMergePatch
	byJSONPatch
)

func (w *write) style() bodyStyle {
	b, first := w.op.inputs().body, memberOf(w.args[inBody], "0")
	switch {
	case b == nil || w.op.method != http.MethodPatch && !strings.Contains(b.mediaType, "json-patch"):
		return byFields
	case w.args[inBody].Kind() == '[' && memberOf(first, "op") != nil && memberOf(first, "path") != nil:
		return byJSONPatch
	case strings.HasSuffix(mediaType(b.mediaType), "/merge-patch+json"):
		return byMergePatch
	}
	return byFields
}

// bodyFields lists what a body may hold at its top level.
func (d *document) bodyFields(b *body) (fields []field) {
	if b == nil {
		return nil
	}
	for _, p := range b.form {
		fields = append(fields, field{name: p.name, schema: p.schema})
	}
	return append(fields, d.shape(b.schema).fields...)
}

// section is an object in the arguments whose members are fields of the thing.
type section struct {
	pointer string
	fields  []field
}

// sections finds the body's fields: at its top, in an envelope, or where JSON:API has them.
func (w *write) sections() []section {
	d, body := w.op.api.doc, w.args[inBody]
	fields := d.bodyFields(w.op.inputs().body)
	within := func(fields []field, name string) []field { return d.shape(fieldNamed(fields, name).schema).fields }
	if isResource(memberOf(body, "data")) {
		data := within(fields, "data")
		return []section{
			{bodyPointer + "/data/attributes", within(data, "attributes")},
			{bodyPointer + "/data/relationships", within(data, "relationships")},
		}
	}
	name := w.envelope()
	if name == "" {
		return []section{{bodyPointer, fields}}
	}
	inside := section{jsonptr.Append(bodyPointer, name), within(fields, name)}
	if beside := fieldNamed(fields, besideData); beside.schema.exists() || memberOf(body, besideData) != nil {
		return []section{inside, {bodyPointer, []field{beside}}}
	}
	return []section{inside}
}

// envelope returns the body's key that holds the thing's fields, or "".
func (w *write) envelope() string {
	body := w.args[inBody]
	names := keysOf(body)
	for _, f := range w.op.api.doc.bodyFields(w.op.inputs().body) {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == besideData && len(names) == 2 })
	if len(names) != 1 || w.notWrapped || body.Kind() != '{' {
		return ""
	}
	given := memberOf(body, names[0])
	if (given == nil && len(keysOf(body)) > 0 || given.Kind() == '{') && (oneOf(names[0], "data") || isPluralOf(w.op.noun(), names[0])) {
		return names[0]
	}
	return ""
}

// inFreeEnvelope reports whether a slot is in an envelope whose fields are not declared.
func (w *write) inFreeEnvelope(s slot) bool {
	return w.envelope() != "" && !s.schema.exists() && strings.HasPrefix(s.pointer, w.sections()[0].pointer+"/") && !isResource(memberOf(w.args[inBody], "data"))
}

func fieldNamed(fields []field, name string) field {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.name == name }); i >= 0 {
		return fields[i]
	}
	return field{name: name}
}

// isPluralOf also holds for the word itself.
func isPluralOf(plural, word string) bool {
	word = fold(word)
	return oneOf(plural, word, word+"s", word+"es", strings.TrimSuffix(word, "y")+"ies")
}

// declared returns the body's field of this name in any spelling, with its pointer.
func (w *write) declared(name string) (field, string, bool) {
	for _, s := range w.sections() {
		for _, f := range s.fields {
			if fold(f.name) == fold(name) {
				return f, jsonptr.Append(s.pointer, f.name), true
			}
		}
	}
	return field{}, "", false
}

func (w *write) isField(name string) bool {
	_, _, declared := w.declared(name)
	return declared || w.sections()[0].pointer == bodyPointer && memberOf(w.args[inBody], name) != nil
}

// clearWords begin the name of a flag that empties a field, as in unset_due_date.
var clearWords = []string{"unset", "clear", "remove"}

// findSlots lists what the write sets, in the order of its arguments.
func (w *write) findSlots() (slots []slot) {
	for _, p := range w.op.inputs().parameters {
		shared := w.reader != nil && w.reader.parameterAt(p.place) != nil
		if v := w.args[p.argument]; v != nil && p.in == inQuery && !shared {
			f := field{name: p.name, schema: p.schema, about: p.node.get("description")}
			slots = append(slots, slot{field: f, pointer: jsonptr.Append("", p.argument), new: v})
		}
	}
	body := w.args[inBody]
	switch {
	case body == nil:
		return slots
	case w.style() == byJSONPatch:
		return append(slots, patchSlots(body)...)
	case body.Kind() != '{':
		return append(slots, slot{field: field{name: inBody, schema: w.op.inputs().body.schema}, pointer: bodyPointer, new: body})
	}
	for _, s := range w.sections() {
		given, _ := jsonptr.Get(w.call.Arguments, s.pointer)
		for name, v := range jsonptr.Children(given) {
			if s.pointer == bodyPointer && name == w.envelope() {
				continue
			}
			next := slot{field: fieldNamed(s.fields, name), pointer: jsonptr.Append(s.pointer, name), new: v}
			if w.style() == byMergePatch {
				next.path = []string{name}
				slots = append(slots, w.leaves(next)...)
			} else {
				slots = append(slots, w.cleared(next))
			}
		}
		if w.op.method == http.MethodPut {
			slots = append(slots, w.leftOut(s, given)...)
		}
	}
	return slots
}

// cleared turns a flag such as unset_due_date into the field that it empties.
func (w *write) cleared(s slot) slot {
	for _, word := range clearWords {
		name, isFlag := strings.CutPrefix(fold(s.name), word)
		if !isFlag || s.new.Kind() != 't' {
			continue
		}
		if f, pointer, ok := w.declared(name); ok {
			return slot{field: f, pointer: pointer, new: null}
		}
	}
	return s
}

// leftOut lists the thing's writable fields that a PUT does not give, and so may wipe.
func (w *write) leftOut(s section, given jsontext.Value) (slots []slot) {
	d, fields := w.op.api.doc, s.fields
	if len(fields) == 0 {
		for _, name := range keysOf(w.thing) {
			fields = append(fields, field{name: name})
		}
	}
	for _, f := range fields {
		hidden := w.thing != nil && d.deref(f.schema).get("writeOnly").isTrue()
		if memberOf(given, f.name) == nil && (f.name != besideData || s.pointer == bodyPointer || w.envelope() == "") && !d.shape(f.schema).readOnly && (hidden || w.valueIn(w.thing, slot{field: f}) != nil) {
			slots = append(slots, slot{field: f, pointer: jsonptr.Append(s.pointer, f.name)})
		}
	}
	return slots
}

// leaves follows a merge patch into the objects that the thing has too.
func (w *write) leaves(s slot) (slots []slot) {
	if s.new.Kind() != '{' || w.valueIn(w.thing, s).Kind() != '{' {
		return []slot{s}
	}
	for key, v := range jsonptr.Children(s.new) {
		slots = append(slots, w.leaves(slot{
			field:   field{name: s.name + "." + key, schema: w.op.api.doc.shape(s.schema).field(key)},
			pointer: jsonptr.Append(s.pointer, key), path: append(slices.Clone(s.path), key), new: v,
		})...)
	}
	return slots
}

// patchSlots reads a JSON Patch (RFC 6902). A move or a copy shows as its step.
func patchSlots(patch jsontext.Value) (slots []slot) {
	for _, step := range jsonptr.Children(patch) {
		pointer := jsonptr.Text(memberOf(step, "path"))
		s := slot{field: field{name: cmp.Or(jsonptr.Dotted(pointer), inBody)}, pointer: pointer, new: step}
		s.path = slices.Collect(jsontext.Pointer(pointer).Tokens())
		switch jsonptr.Text(memberOf(step, "op")) {
		case "test":
			continue
		case "add", "replace":
			s.new = memberOf(step, "value")
		case "remove":
			s.new = null
		}
		slots = append(slots, s)
	}
	return slots
}

// valueIn returns what a thing holds for a slot, as the reply has it, or nil.
func (w *write) valueIn(thing jsontext.Value, s slot) jsontext.Value {
	switch {
	case s.path != nil:
		for _, key := range s.path {
			thing, _ = jsonptr.Get(thing, jsonptr.Append("", key))
		}
		return thing
	case s.pointer == bodyPointer:
		if thing.Kind() == '[' && s.new.Kind() == '[' && w.op.method == http.MethodPut {
			return thing
		}
		return nil
	case thing.Kind() == '[': // The reply is the list that the body's only field sets.
		if fields := w.sections()[0].fields; len(fields) == 1 && fields[0].name == s.name {
			return thing
		}
		return nil
	case s.name == "content" && memberOf(thing, "encoding") != nil && w.writesFile():
		_, _, chooses := w.declared("encoding")
		return fileContent(thing, chooses && jsonptr.Text(memberOf(w.args[inBody], "encoding")) != "base64")
	}
	v := memberOf(thing, s.name)
	if v == nil && isID(s.name) {
		v = memberOf(thing, referent(s.name))
	}
	return v
}

// referent returns "milestone" for milestone_id, and "labels" for label_ids.
func referent(name string) string {
	if !isID(name) {
		return fold(name)
	}
	if base, many := strings.CutSuffix(fold(name), "ids"); many {
		return base + "s"
	}
	return strings.TrimSuffix(fold(name), "id")
}

// writtenIn is valueIn in the form of a write. like is a value of that form.
func (w *write) writtenIn(thing jsontext.Value, s slot, like jsontext.Value) jsontext.Value {
	v := w.valueIn(thing, s)
	switch {
	case v == nil && s.path != nil && thing.Kind() == '{' && !w.mayBeUnread(s):
		return null // A patch applies to the very document that was read.
	case v == nil && thing.Kind() == '{' && w.op.method == http.MethodPatch && w.inFreeEnvelope(s) && !redact.SoundsSecret(s.name):
		return null // Such a thing holds whatever was written, so it has no such key.
	case v == nil, v.Kind() == '"' && w.takesBytesOnly(s):
		return nil
	case s.path != nil && !s.schema.exists():
		return v
	case strings.HasPrefix(s.pointer, bodyPointer+"/data/relationships/"):
		if data := memberOf(v, "data"); data != nil {
			return object{{"data", data}}.json()
		}
		return nil
	}
	if w.op.api.doc.shape(s.schema).isArray() && memberOf(like, "0") == nil && scalarOf(memberOf(v, "0"), "id") != nil &&
		w.op.api.doc.shape(s.schema).items.empty() {
		return stable(v) // Nothing says what the items are, and an id is the surest.
	}
	return w.op.api.doc.writable(v, like, s.field)
}

// mayBeUnread reports whether the thing may have a value that a read leaves out.
func (w *write) mayBeUnread(s slot) bool {
	undeclared := len(w.stored.fields) > 0 && len(s.path) > 0 && !w.stored.has(s.path[0]) && !w.stored.others.exists()
	return undeclared || redact.SoundsSecret(s.name) || w.op.api.doc.deref(s.schema).get("writeOnly").isTrue()
}

// takesBytesOnly reports whether a field is written as bytes but read as something
// else, as an icon is read as its address.
func (w *write) takesBytesOnly(s slot) bool {
	isBytes := func(schema node) bool {
		n := w.op.api.doc.deref(schema)
		return n.has("contentEncoding") || n.get("format").is("byte")
	}
	return w.op.api.doc.shape(s.schema).file || isBytes(s.schema) && !isBytes(w.stored.named(s.name)) && !w.writesFile()
}

// writesFile reports whether the operation commits a file, or a page of a wiki.
func (w *write) writesFile() bool {
	has := func(names ...string) bool {
		return slices.ContainsFunc(w.sections()[0].fields, func(f field) bool { return oneOf(f.name, names...) })
	}
	return has("content", "contentbase64", "sha") && has("message", "commitmessage", "branch", "sha")
}

func isVersion(name string) bool {
	return oneOf(name, "sha", "etag", "rev", "lockversion", "resourceversion", "rowversion", "lastcommitid")
}

func (w *write) roleOf(s slot) slotRole {
	name := s.name[strings.LastIndexByte(s.name, '.')+1:]
	held := w.valueIn(w.thing, s)
	switch {
	case isVersion(name) && (w.writesFile() || jsonptr.Equal(held, s.new) && held != nil),
		oneOf(name, "version", "revision") && held != nil && jsonptr.Equal(held, s.new):
		return versionRole
	case w.writesFile() && oneOf(name, "encoding"):
		return asideRole
	case held != nil || w.stored.has(s.name) || w.creates && !w.writesFile():
		return stateRole
	case oneOf(name, "commitmessage", "updatemask", "fieldmask", "fieldmanager", "fieldvalidation"),
		w.writesFile() && oneOf(name, "message", "branch", "author", "authorname", "authoremail", "committer", "dates", "signoff"):
		return asideRole
	}
	return stateRole
}

// has reports whether the shape declares a field, in any spelling.
func (s *shape) has(name string) bool { return s.named(name).exists() }

func (s *shape) named(name string) node {
	for _, f := range s.fields {
		if fold(f.name) == fold(name) {
			return f.schema
		}
	}
	return node{}
}

// refersByNumber reports whether a slot takes the numeric id of a thing that is read as an object.
func (w *write) refersByNumber(s slot) bool {
	d := w.op.api.doc
	return slices.Contains(d.shape(s.schema).types, "integer") &&
		(d.shape(w.stored.named(referent(s.name))).has("id") || s.read.Kind() == '{')
}
