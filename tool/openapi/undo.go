package openapi

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// reversal is a sure way to undo a write.
type reversal struct {
	op      *operation
	inverse func(*tool.Result) *tool.Inverse
}

// actions are words for effects that outlast their record: deleting a message does not unsend it.
var actions = []string{
	"send", "resend", "invite", "notify", "outgoing", "dial", "trigger", "dispatch", "execute", "launch", "start", "deploy",
	"pay", "payment", "payout", "charge", "purchase", "buy", "refund", "transfer", "restore",
}

// acts reports whether the operation has such an effect. In an edit, most of those
// words only name the thing, as in "Update a payment".
func (op *operation) acts() bool {
	return op.says("rotate", "regenerate", "regenerating") || op.says(actions...) && !op.says(editWords...)
}

// undo returns the write's reversal, or why there is none. It returns both if only the reply can tell.
func (w *write) undo() (reversal, string) {
	switch {
	case w.op.method == http.MethodDelete:
		return reversal{}, "what is deleted cannot be brought back"
	case w.op.acts():
		return reversal{}, "it does more than change data"
	case w.creates:
		return w.undoCreation(w.op.member(http.MethodDelete))
	case w.missing && w.op.method != http.MethodPatch && w.call.Before == nil:
		return w.undoCreation(w.op.sibling(http.MethodDelete))
	case !w.op.edits():
		return reversal{}, "the API names no way to reverse it"
	case w.thing == nil:
		return reversal{}, "the old values could not be read"
	}
	return w.undoEdit()
}

// after returns the thing in a write's reply, or nil. names are some of its fields.
func (w *write) after(result *tool.Result, names []string) jsontext.Value {
	if result == nil || result.Status == http.StatusAccepted { // A 202 describes a job.
		return nil
	}
	return partLike(unwrap(result.Value, w.isField), names)
}

// accepts reports whether arguments fit the operation's schema.
func (op *operation) accepts(arguments jsontext.Value) bool {
	validator := op.api.validators.get(op, func() *schema.Schema {
		raw, _ := op.schema() // Compile refuses a schema that is missing.
		compiled, _ := schema.Compile(raw)
		return compiled
	})
	return validator != nil && validator.Validate(arguments) == nil
}

func (w *write) undoEdit() (reversal, string) {
	if len(w.state) == 0 {
		return reversal{}, "it sets no field that could be set back"
	}
	for _, s := range w.state {
		if why := w.doubt(s); why != "" {
			return reversal{}, why
		}
	}
	for _, s := range w.versions {
		if s.new != nil && !jsonptr.Equal(s.read, s.new) || !w.op.replyShape().structured() {
			return reversal{}, "the " + s.name + " that an undo needs is not known"
		}
	}
	restored := w.restored()
	switch {
	case restored == nil:
		return reversal{}, "the patch moves items or sets a field twice"
	case w.style() == byFields && !w.op.accepts(restored):
		return reversal{}, "the API would not take the old values"
	}
	return reversal{w.op, func(result *tool.Result) *tool.Inverse {
		after := w.after(result, keysOf(w.thing))
		arguments := w.atNewPath(w.withVersions(restored, after), after)
		if arguments == nil || isMasked(arguments) {
			return nil
		}
		return &tool.Inverse{Tool: w.op.id(), Arguments: arguments, Expect: w.left(after)}
	}}, ""
}

// doubt says why a slot's old value cannot surely be written back, or returns "".
func (w *write) doubt(s slot) string {
	pointer, _ := w.writeBack(s)
	switch {
	case s.old == nil:
		return "the old value of " + s.name + " is unknown"
	case isMasked(s.old), w.op.api.doc.isSecret(s.schema):
		return "the old value of " + s.name + " is masked"
	case s.new == nil:
		return ""
	case w.picksRows() && slices.ContainsFunc(w.filters(), func(p *parameter) bool { return spells(p.name, s.name) }):
		return "the filter on " + s.name + " would no longer find it"
	case pointer == "" && !jsonptr.Equal(s.old, s.new):
		return "the API names no way to empty " + s.name + " again"
	case isVersion(s.name) || oneOf(s.name, "version", "revision") && s.new.Kind() != '"':
		return s.name + " may only go forward"
	case w.op.method != http.MethodPut && s.path == nil && addsKeys(s.old, s.new):
		return "the API may keep what is added to " + s.name
	case isReference(s.read, s.old) && len(keysOf(memberOf(w.thing, referent(s.name)+"s"))) > 1:
		return s.name + " is one of several, and setting it may replace them all"
	}
	return ""
}

// addsKeys reports whether after has a member that before lacks. A server that
// merges objects would keep it when before is written back.
func addsKeys(before, after jsontext.Value) bool {
	if before.Kind() != '{' || after.Kind() != '{' {
		return false
	}
	for key, v := range jsonptr.Children(after) {
		if old := memberOf(before, key); old == nil || addsKeys(old, v) {
			return true
		}
	}
	return false
}

// writeBack returns where and how a slot's old value is written. The pointer is
// empty if the thing had no value and the API has no known way to say so.
func (w *write) writeBack(s slot) (pointer string, value jsontext.Value) {
	d := w.op.api.doc
	inJSON := strings.HasPrefix(s.pointer, bodyPointer) && w.op.inputs().body.encoding == asJSON
	switch {
	case s.path != nil:
		return s.pointer, s.old
	case string(s.old) == "[]" && !inJSON: // A form cannot hold an empty list.
		return "", nil
	case s.old.Kind() != 'n', inJSON && (d.shape(s.schema).allows('n') || w.inFreeEnvelope(s) || w.op.writesRow(w.op.inputs().body)):
		return s.pointer, s.old
	case s.new == nil:
		return "", nil
	}
	for _, word := range clearWords {
		if f, pointer, ok := w.declared(word + s.name); ok && slices.Contains(d.shape(f.schema).types, "boolean") {
			return pointer, jsontext.Value("true")
		}
	}
	// Ids count from 1, so where null is not allowed, 0 is what stands for none.
	if w.refersByNumber(s) {
		return s.pointer, jsontext.Value("0")
	}
	return "", nil
}

// restored returns the write's own arguments with the old values, or nil.
func (w *write) restored() jsontext.Value {
	arguments := w.call.Arguments
	for _, p := range w.op.inputs().parameters {
		if p.isCondition() {
			arguments = jsonptr.Delete(arguments, jsonptr.Append("", p.argument))
		}
	}
	if w.style() == byJSONPatch {
		return with(arguments, bodyPointer, w.reversePatch())
	}
	for _, s := range w.state {
		arguments = jsonptr.Delete(arguments, s.pointer)
		for _, word := range clearWords {
			if _, flag, ok := w.declared(word + s.name); ok && s.new.Kind() == 'n' {
				arguments = jsonptr.Delete(arguments, flag)
			}
		}
		if pointer, old := w.writeBack(s); pointer != "" {
			arguments = with(arguments, pointer, old)
		}
	}
	for _, s := range w.asides {
		arguments = jsonptr.Delete(arguments, s.pointer)
		if v := asideForUndo(s); v != nil {
			arguments = with(arguments, s.pointer, v)
		}
	}
	return arguments
}

// with is [jsonptr.Set] that gives nil if anything is missing or wrong.
func with(doc jsontext.Value, pointer string, v jsontext.Value) jsontext.Value {
	if doc == nil || v == nil {
		return nil
	}
	doc, _ = jsonptr.Set(doc, pointer, v)
	return doc
}

// asideForUndo returns what an undo says in place of a commit's message, author or date.
func asideForUndo(s slot) jsontext.Value {
	switch {
	case oneOf(s.name, "dates"):
		return nil
	case oneOf(s.name, "message", "commitmessage"):
		return jsonptr.Quote("Undo: " + jsonptr.Text(s.new))
	}
	return s.new
}

// reversePatch returns the JSON Patch that undoes the write's, or nil if its steps
// depend on each other or shift the items of a list.
func (w *write) reversePatch() jsontext.Value {
	var steps []jsontext.Value
	var seen []jsontext.Pointer
	for _, step := range jsonptr.Children(w.args[inBody]) {
		verb, pointer := jsonptr.Text(memberOf(step, "op")), jsontext.Pointer(jsonptr.Text(memberOf(step, "path")))
		if verb == "test" {
			continue
		}
		old, had := jsonptr.Get(w.thing, string(pointer))
		parent, _ := jsonptr.Get(w.thing, string(pointer.Parent()))
		overlaps := func(other jsontext.Pointer) bool { return other.Contains(pointer) || pointer.Contains(other) }
		if !oneOf(verb, "add", "replace", "remove") || verb != "replace" && parent.Kind() != '{' ||
			verb != "add" && !had || slices.ContainsFunc(seen, overlaps) {
			return nil
		}
		seen = append(seen, pointer)
		switch {
		case !had:
			verb = "remove"
		case verb == "remove":
			verb = "add"
		default:
			verb = "replace"
		}
		reverse := object{{"op", jsonptr.Quote(verb)}, {"path", jsonptr.Quote(string(pointer))}}
		reverse.set("value", old)
		steps = append(steps, reverse.json())
	}
	return array(steps...)
}

// withVersions puts in the version that the write left. It gives nil if that is unknown.
func (w *write) withVersions(arguments, after jsontext.Value) jsontext.Value {
	for _, s := range w.versions {
		if s.new != nil && w.style() != byJSONPatch {
			arguments = with(arguments, s.pointer, w.valueIn(after, s))
		}
	}
	for _, s := range w.state {
		for _, key := range keysOf(s.old) {
			if isVersion(key) && w.style() != byJSONPatch { // as in metadata.resourceVersion
				arguments = with(arguments, jsonptr.Append(s.pointer, key), memberOf(w.valueIn(after, s), key))
			}
		}
	}
	return arguments
}

// atNewPath follows a thing whose name is part of its path. It gives nil if the
// thing may have moved and nothing says where to.
func (w *write) atNewPath(arguments, after jsontext.Value) jsontext.Value {
	p := w.op.lastInPath()
	if p == nil || !w.op.onOneThing() {
		return arguments
	}
	isAddress := func(v jsontext.Value) bool {
		return v != nil && strings.EqualFold(jsonptr.Text(v), jsonptr.Text(w.args[p.argument]))
	}
	keys := []string{p.name, "id", "number", "iid", "slug", "key", "code", "login", "username", "email", "name", "title"}
	for _, s := range w.state {
		if s.old.Kind() == '"' && strings.HasSuffix(fold(s.name), "name") {
			keys = append(keys, s.name)
		}
	}
	i := slices.IndexFunc(keys, func(key string) bool { return isAddress(memberOf(w.thing, key)) })
	if i < 0 {
		return arguments
	}
	address := scalarOf(after, keys[i])
	for _, s := range w.state {
		changed := s.new != nil && !jsonptr.Equal(s.old, s.new)
		switch {
		case address != nil || !changed:
		case fold(s.name) == fold(keys[i]):
			address = s.new
		case oneOf(keys[i], "slug") && oneOf(s.name, "name", "title"): // The server may make a new slug.
			return nil
		}
	}
	if address == nil || isAddress(address) {
		return arguments
	}
	return with(arguments, jsonptr.Append("", p.argument), w.op.api.doc.asArgument(address, p))
}

// left returns the values that an edit left, as the undo's own read will give them.
func (w *write) left(after jsontext.Value) map[string]jsontext.Value {
	expect := map[string]jsontext.Value{}
	for _, s := range w.state {
		v := s.new
		if w.valueIn(after, s) != nil {
			v = w.writtenIn(after, s, s.old)
		} else if string(v) == "0" && w.refersByNumber(s) {
			v = null
		}
		if v != nil && !isMasked(v) {
			expect[s.name] = v
		}
	}
	return expect
}

// findsExisting matches the ways in which documents say that a POST may create nothing.
var findsExisting = lazy.Regexp(`(?i)upsert|(get|find|update|replace)s?[ _-]?or[ _-]?create|creates?[ _-]?or[ _-]?(get|update|replace|return)|` +
	`if (it|one|the \w+) (does ?n.?t|does not) (already )?exist|already exists?[^.]*(return|updat|overwrit|replac)|` +
	`(return|updat|overwrit|replac)\w* (the|an|any) existing|existing \w+ (is|will be) (return|updat|overwrit|replac)`)

// readMayFind is asked once, since that pattern is slow and a set may have thousands of rows.
func (op *operation) readMayFind() bool {
	return findsExisting().MatchString(op.node.get("operationId").text() + "\n" + op.description())
}

func (w *write) undoCreation(remover *operation) (reversal, string) {
	op := w.op
	declaresBoth := op.declares(http.StatusCreated) && op.declares(http.StatusOK)
	const unsure = "the API does not say whether it made something new"
	switch {
	case remover == nil:
		return reversal{}, "the API has no matching DELETE"
	case w.creates && !declaresBoth && op.mayFind():
		return reversal{}, unsure
	case w.creates && !w.promisesID(remover):
		return reversal{}, "the reply does not say which thing to delete"
	}
	// A stand-in for the reply shows whether the DELETE needs anything that it cannot be given.
	if w.removal(remover, nil, func(string) jsontext.Value { return jsonptr.Quote("1") }) == nil {
		return reversal{}, "the DELETE needs arguments that are not known"
	}
	reader := remover.sibling(http.MethodGet)
	var names []string
	for _, f := range cmp.Or(reader, op).replyShape().fields {
		names = append(names, f.name)
	}
	var why string
	if !op.declares(http.StatusCreated) { // It may answer 201 all the same.
		why = unsure
	}
	return reversal{remover, func(result *tool.Result) *tool.Inverse {
		if result == nil || result.Status != http.StatusCreated {
			return nil
		}
		after := w.after(result, names)
		id := w.createdID(remover, result, after)
		if w.creates && id == nil {
			return nil
		}
		arguments := w.removal(remover, id, func(name string) jsontext.Value { return scalarOf(after, name) })
		if arguments == nil || isMasked(arguments) || !remover.accepts(arguments) {
			return nil
		}
		inverse := &tool.Inverse{Tool: remover.id(), Arguments: arguments}
		if reader != nil {
			inverse.Expect = w.made(after, names)
		}
		return inverse
	}}, why
}

// removal returns the arguments of a DELETE, or nil if one is missing. id is the
// path's last value, and version gives a field of the new thing.
func (w *write) removal(remover *operation, id jsontext.Value, version func(name string) jsontext.Value) jsontext.Value {
	d := w.op.api.doc
	args := w.op.argumentsFor(remover, w.args)
	if p := remover.lastInPath(); w.creates {
		if id == nil {
			id = version(p.name)
		}
		args.set(p.argument, d.asArgument(id, p))
	}
	var body object
	b := remover.inputs().body
	for _, f := range d.bodyFields(b) {
		if i := slices.IndexFunc(w.asides, func(s slot) bool { return s.name == f.name }); i >= 0 {
			body.set(f.name, asideForUndo(w.asides[i]))
		} else if isVersion(f.name) {
			body.set(f.name, version(f.name))
		}
		if d.shape(b.schema).required[f.name] && body.get(f.name) == nil {
			return nil
		}
	}
	if len(body) > 0 || b != nil && b.required {
		args.set(inBody, body.json())
	}
	if remover.lacks(args) || w.branch() != nil && body.get("branch") == nil {
		return nil
	}
	return args.json()
}

// idKey returns the field of a new thing that fills the last variable of remover's
// path, or "". has reports whether the thing has a field.
func idKey(remover *operation, has func(string) bool) string {
	name, noun := remover.lastInPath().name, remover.noun()
	if has(name) {
		return name
	}
	if oneOf(name, "index") && has("number") {
		return "number"
	}
	keys := []string{"uuid", "iid", "sid", "id", "number", "name", "slug", "key"}
	for _, key := range keys {
		// The id of a new membership is not the {user_id} in /members/{user_id}.
		kind, ok := strings.CutSuffix(fold(name), key)
		if ok && kind != "" && has(key) && (isPluralOf(noun, kind) || strings.HasSuffix(noun, kind+"s")) {
			return key
		}
	}
	if keys = slices.DeleteFunc(keys, func(key string) bool { return !has(key) }); len(keys) == 1 && isPluralOf(noun, name) {
		return keys[0]
	}
	return ""
}

// promisesID reports whether the document gives reason to expect the new thing's id.
func (w *write) promisesID(remover *operation) bool {
	if remover.lastInPath() == nil {
		return false
	}
	reply := w.op.replyShape()
	metadata := w.op.api.doc.shape(reply.named("metadata"))
	return w.op.promises("Location") || len(reply.fields) == 0 && !reply.isArray() ||
		idKey(remover, reply.has) != "" || metadata.has(remover.lastInPath().name)
}

// createdID returns a new member's id, from the Location or else from the reply.
func (w *write) createdID(remover *operation, result *tool.Result, after jsontext.Value) jsontext.Value {
	if !w.creates {
		return nil
	}
	if location, err := url.Parse(result.Header["location"]); err == nil {
		format := path.Ext(remover.pattern())
		parent, last := path.Split(strings.TrimSuffix(strings.TrimRight(location.EscapedPath(), "/"), format))
		parent, _ = url.PathUnescape(parent) // Parse has checked the escapes.
		last, _ = url.PathUnescape(last)
		if last != "" && strings.HasSuffix(parent, strings.TrimSuffix(w.op.pathText(w.args), format)+"/") {
			return jsonptr.Quote(last)
		}
	}
	if key := idKey(remover, func(name string) bool { return scalarOf(after, name) != nil }); key != "" {
		return scalarOf(after, key)
	}
	return scalarOf(memberOf(after, "metadata"), remover.lastInPath().name)
}

// made returns what a creation set, as [tool.Change.Current] of the DELETE will give
// it. readable lists the fields that a read has, if the document says.
func (w *write) made(after jsontext.Value, readable []string) map[string]jsontext.Value {
	expect := map[string]jsontext.Value{}
	for name, v := range jsonptr.Children(after) {
		isSet := func(s slot) bool { return fold(s.name) == fold(name) || referent(s.name) == fold(name) }
		wanted := slices.ContainsFunc(w.state, isSet)
		if w.writesFile() { // A file's sha stands for its content, which a reply may leave out.
			wanted = wanted && name != "content" || isVersion(name)
		}
		if wanted && !isMasked(v) && (readable == nil || slices.Contains(readable, name)) {
			expect[name] = stable(v)
		}
	}
	return expect
}
