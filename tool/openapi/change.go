package openapi

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/words"
	"github.com/errand/errand/tool"
)

// write is one call that changes something, and what is known of its thing.
type write struct {
	op   *operation
	call tool.Call
	args map[string]jsontext.Value

	creates bool       // it adds a member to a collection
	reader  *operation // the GET of the thing, if there is one
	stored  *shape     // the thing as the document describes it
	// thing is nil unless it was read.
	thing   jsontext.Value
	missing bool
	etag    string
	// notWrapped says that what looks like the body's envelope is a field of the thing.
	notWrapped bool

	state, versions, asides []slot
}

func (op *operation) change(ctx context.Context, call tool.Call, look tool.Look) (tool.Change, error) {
	args, err := op.arguments(call)
	if err != nil {
		return tool.Change{}, err
	}
	w := &write{op: op, call: call, args: args, stored: &shape{}}
	w.findReader()
	w.read(ctx, look)
	w.sortSlots()

	change := tool.Change{
		Summary: op.kindOfWrite(), Current: w.current(), Missing: w.missing, Version: w.etag,
	}
	change.Subject, change.Place = w.subject(ctx, look)
	if !w.creates {
		change.Thing = joinSome(" ", op.api.id, op.pathText(args), w.scope())
	}
	for _, s := range w.state {
		if f := w.describe(ctx, s, look); s.old == nil && !w.overwrites() {
			change.Details = append(change.Details, f)
		} else {
			change.Fields = append(change.Fields, f)
		}
	}
	for _, s := range w.details() {
		change.Details = append(change.Details, w.describe(ctx, slot{field: s.field, new: s.new}, nil))
	}
	undo, why := w.undo()
	change.NoUndo = why
	if undo.op != nil {
		change.Undo, change.UndoTool = undo.inverse, undo.op.id()
	}
	return change, nil
}

// headline is the summary, or else the description's first sentence, or else the operation's name.
func (op *operation) headline() string {
	line, _, _ := strings.Cut(cmp.Or(op.summary(), strings.TrimSpace(op.inherited("description").text())), "\n")
	line, _, _ = strings.Cut(line, ". ")
	if line == "" {
		for word := range words.Split(op.node.get("operationId").text()) {
			line = joinSome(" ", line, string(word))
		}
	}
	return cmp.Or(clip.Text(strings.TrimRight(line, ". \r"), maxSubject), op.title())
}

// kindOfWrite is the headline for a person. A name that a framework took from the
// code, as "create" or "TasksController_create", becomes "create tasks".
func (op *operation) kindOfWrite() string {
	line := op.headline()
	if op.summary() != "" || op.inherited("description").text() != "" {
		return line
	}
	if noun, verb, isNest := strings.Cut(line, " controller "); isNest {
		return verb + " " + noun
	}
	if !strings.Contains(line, " ") && !isPluralOf(op.noun(), line) {
		return joinSome(" ", line, op.noun())
	}
	return line
}

// says reports whether the operation's name or headline has one of these words.
func (op *operation) says(verbs ...string) bool {
	for word := range words.Split(op.node.get("operationId").text() + " " + op.headline()) {
		if text := strings.ToLower(string(word)); slices.Contains(verbs, text) || slices.Contains(verbs, strings.TrimSuffix(text, "s")) {
			return true
		}
	}
	return false
}

var editWords = []string{"update", "edit", "modify", "set", "replace", "change", "patch", "rename"}

// edits reports whether the operation sets fields to the values that it is given.
func (op *operation) edits() bool {
	sets := op.says(editWords...)
	if op.method == http.MethodPut || op.method == http.MethodPatch {
		return sets || !op.says("add", "append", "increment", "decrement", "remove", "merge", "move")
	}
	return op.method == http.MethodPost && sets && !op.says("add", "append", "increment", "decrement")
}

// overwrites reports whether the write's values may take the place of old ones.
func (w *write) overwrites() bool {
	return w.op.method != http.MethodDelete && (w.op.edits() || w.reader != nil || w.call.Before != nil)
}

func (w *write) findReader() {
	op := w.op
	if op.method == http.MethodPost && !op.onOneThing() && w.call.Before == nil {
		isCollection := cmp.Or(op.member(http.MethodGet), op.member(http.MethodDelete)) != nil
		w.creates = isCollection && !op.edits() || op.declares(http.StatusCreated) && (isCollection || !op.edits())
		if w.creates || isCollection || !op.edits() {
			return // A GET of this path would give a list, or something else again.
		}
	}
	if get := op.sibling(http.MethodGet); get != nil && get != op {
		w.reader, w.stored = get, get.replyShape()
	}
}

// branch returns the branch that a file is written to, if the call names one.
func (w *write) branch() jsontext.Value {
	if !w.writesFile() {
		return nil
	}
	return scalarOf(w.args[inBody], "branch")
}

// scope is what, besides the path, says which thing is meant.
func (w *write) scope() string {
	parts := []string{jsonptr.Text(w.branch())}
	for _, p := range w.op.inputs().parameters {
		if v := w.args[p.argument]; v != nil && p.in == inQuery && w.reader != nil && w.reader.parameterAt(p.place) != nil {
			parts = append(parts, p.name+"="+jsonptr.Text(v))
		}
	}
	return joinSome(" ", parts...)
}

// fetch returns the reply that holds the thing, or nil.
func (w *write) fetch(ctx context.Context, look tool.Look) *tool.Result {
	if w.call.Before != nil || w.reader == nil || look == nil {
		return w.call.Before
	}
	args := w.op.argumentsFor(w.reader, w.args)
	if branch := w.branch(); branch != nil {
		p := cmp.Or(w.reader.parameterAt(place{inQuery, "branch"}), w.reader.parameterAt(place{inQuery, "ref"}))
		if p == nil {
			return nil // It would read the file on another branch.
		}
		args.set(p.argument, branch)
	}
	if w.reader.lacks(args) {
		return nil
	}
	result, err := look(ctx, w.reader.id(), args.json())
	if err != nil && !result.Missing() {
		return nil
	}
	return &result
}

func (w *write) read(ctx context.Context, look tool.Look) {
	result := w.fetch(ctx, look)
	if result == nil {
		return
	}
	w.missing = result.Missing()
	thing := unwrap(result.Value, w.isField)
	if result.Failed || w.missing || result.Status == http.StatusAccepted || !isContainer(thing) || isPartial(result, thing) {
		return
	}
	w.thing, w.notWrapped = thing, w.holdsEnvelope(thing, len(thing) < len(result.Value))
	if rows := keysOf(thing); thing.Kind() == '[' && len(rows) == 1 && w.picksRows() {
		w.thing, w.stored = memberOf(thing, rows[0]), w.op.api.doc.shape(w.stored.items)
		return // The tag is the list's.
	}
	// The tag of another address, which a policy may name, would fail every write.
	if etag := result.Header["etag"]; strings.HasPrefix(etag, `"`) && w.call.Before == nil && !strings.Contains(etag, redact.Mask) {
		w.etag = etag
	}
}

// holdsEnvelope reports whether a thing has a field by the name of the body's envelope,
// which the write then means. A thing that came wrapped may also have the written keys itself.
func (w *write) holdsEnvelope(thing jsontext.Value, cameWrapped bool) bool {
	name := w.envelope()
	isOwn := func(key string) bool { return memberOf(thing, key) != nil }
	return name != "" && isOwn(name) && (!cameWrapped || !slices.ContainsFunc(keysOf(memberOf(w.args[inBody], name)), isOwn))
}

// picksRows reports whether the write goes to the members of a list that its filters
// pick, as PATCH /todos?id=eq.7 does, and the read had the same filters.
func (w *write) picksRows() bool {
	filters := w.filters()
	isUnread := func(p *parameter) bool { return w.reader.parameterAt(p.place) == nil }
	return (w.op.method == http.MethodPatch || w.op.method == http.MethodDelete) && !w.op.onOneThing() && w.reader != nil &&
		w.args[inBody].Kind() != '[' && len(filters) > 0 && !slices.ContainsFunc(filters, isUnread)
}

// filters lists the query parameters that the write is given.
func (w *write) filters() []*parameter {
	return slices.DeleteFunc(slices.Clone(w.op.inputs().parameters), func(p *parameter) bool { return p.in != inQuery || w.args[p.argument] == nil })
}

// sortSlots fills in the old values, and sets apart what is not the thing's state.
func (w *write) sortSlots() {
	for _, s := range w.findSlots() {
		s.read, s.old = w.valueIn(w.thing, s), w.writtenIn(w.thing, s, s.new)
		if w.creates || w.missing && w.op.method != http.MethodPatch && w.op.method != http.MethodDelete {
			s.old = null
		}
		switch w.roleOf(s) {
		case versionRole:
			w.versions = append(w.versions, s)
		case asideRole:
			w.asides = append(w.asides, s)
		case stateRole:
			w.state = append(w.state, s)
		}
	}
}

// subject names the thing, and says where it is unless the name is its path.
func (w *write) subject(ctx context.Context, look tool.Look) (name, place string) {
	name = subjectOf(w.thing)
	if w.creates {
		given, _ := jsonptr.Get(w.call.Arguments, w.sections()[0].pointer)
		name = nameOf(given)
	}
	if name != "" {
		place = w.op.placeText(w.args)
	} else if w.call.Asks && look != nil {
		name, place = w.parentSubject(ctx, look)
	}
	if name == "" && len(w.op.pathParameters()) > 0 {
		before, _, _ := strings.Cut(w.op.route(), "{")
		name = strings.TrimPrefix(w.op.pathText(w.args), before[:strings.LastIndexByte(before, '/')+1])
	}
	if branch := w.branch(); branch != nil {
		name += " on " + jsonptr.Text(branch)
	}
	return name, place
}

// parentSubject names a write below a thing after that thing, as in "#172 Slow search"
// for a comment. The rest of the path follows if it has values. The name may be "".
func (w *write) parentSubject(ctx context.Context, look tool.Look) (name, place string) {
	parent := w.op.parent()
	if parent == nil {
		return "", ""
	}
	args := w.op.argumentsFor(parent, w.args)
	if parent.lacks(args) {
		return "", ""
	}
	result, err := look(ctx, parent.id(), args.json())
	name = subjectOf(unwrap(result.Value, func(string) bool { return false }))
	segments := strings.Split(strings.TrimRight(w.op.route(), "/"), "/")
	depth := strings.Count(parent.pattern(), "/") + 1
	above, below := strings.Join(segments[:depth], "/"), strings.Join(segments[min(depth, len(segments)):], "/")
	if err != nil || result.Failed || name == "" || strings.HasSuffix(w.op.templateText(above, w.args), "/"+name) {
		return "", "" // The path says as much.
	}
	if strings.Contains(below, "{") {
		name += ": " + w.op.templateText(below, w.args)
	}
	return name, w.op.placeAbove(path.Dir(above), w.args)
}

// details lists the arguments that set nothing in the thing, yet decide what the
// write does. The path and the branch are in the subject and its place.
func (w *write) details() (slots []slot) {
	for _, p := range w.op.inputs().parameters {
		pointer := jsonptr.Append("", p.argument)
		isSlot := slices.ContainsFunc(slices.Concat(w.state, w.versions, w.asides), func(s slot) bool { return s.pointer == pointer })
		if v := w.args[p.argument]; v != nil && p.in != inPath && !isSlot {
			slots = append(slots, slot{field: field{name: p.name, schema: p.schema}, new: v})
		}
	}
	for _, s := range w.asides {
		if s.new != nil && (!oneOf(s.name, "branch") || w.branch() == nil) {
			slots = append(slots, s)
		}
	}
	if sections := w.sections(); sections[len(sections)-1].pointer != bodyPointer {
		envelope := sections[0].pointer
		fields := w.op.api.doc.bodyFields(w.op.inputs().body)
		for name, v := range jsonptr.Children(w.args[inBody]) {
			if !jsontext.Pointer(jsonptr.Append(bodyPointer, name)).Contains(jsontext.Pointer(envelope)) {
				slots = append(slots, slot{field: fieldNamed(fields, name), new: v})
			}
		}
	}
	return slots
}

// current returns the fields of the thing that the write does not set.
func (w *write) current() map[string]jsontext.Value {
	if w.thing.Kind() != '{' {
		return nil
	}
	current := map[string]jsontext.Value{}
	for name, v := range jsonptr.Children(w.thing) {
		current[name] = stable(v)
	}
	for _, s := range w.state {
		delete(current, s.name)
	}
	return current
}

func (w *write) describe(ctx context.Context, s slot, look tool.Look) tool.FieldChange {
	d := w.op.api.doc
	f := tool.FieldChange{Name: s.name, Title: s.schema.get("title").text(), Old: s.old, New: s.new}
	if d.isSecret(s.schema) {
		f.Old = nil
		if s.new != nil {
			f.New = jsonptr.Quote(redact.Mask)
		}
		return f
	}
	if string(s.new) == "0" && w.refersByNumber(s) {
		f.New = null
	}
	if isReference(s.read, s.old) {
		f.OldLabel = labelOf(s.read)
	}
	if w.thing != nil && look != nil {
		f.NewLabel = w.newLabel(ctx, s, f.New, look)
	}
	return f
}

// isReference reports whether things that are read whole are written as ids or names.
func isReference(read, written jsontext.Value) bool {
	if read.Kind() == '[' {
		read, written = memberOf(read, "0"), memberOf(written, "0")
	}
	return read.Kind() == '{' && written != nil && !isContainer(written)
}

// maxLabelReads bounds the reads that name the ids in one field.
const maxLabelReads = 5

// newLabel names the things whose numeric ids are written, if the API can read them.
func (w *write) newLabel(ctx context.Context, s slot, value jsontext.Value, look tool.Look) string {
	ids := []jsontext.Value{value}
	if value.Kind() == '[' {
		ids = nil
		for _, id := range jsonptr.Children(value) {
			ids = append(ids, id)
		}
	}
	finder := w.op.finder(referent(s.name))
	if finder == nil || finder.lastInPath() == nil || len(ids) > maxLabelReads {
		return ""
	}
	var names []string
	for _, id := range ids {
		args := w.op.argumentsFor(finder, w.args)
		args.set(finder.lastInPath().argument, w.op.api.doc.asArgument(id, finder.lastInPath()))
		if id.Kind() != '0' || finder.lacks(args) {
			return ""
		}
		result, err := look(ctx, finder.id(), args.json())
		thing := unwrap(result.Value, func(string) bool { return false })
		if err != nil || result.Failed || nameOf(thing) == "" || !jsonptr.Equal(w.op.api.doc.keyOf(thing, '0', s.field), id) {
			return ""
		}
		names = append(names, nameOf(thing))
	}
	return strings.Join(names, ", ")
}

// starred matches the stars that an API shows in place of a secret.
var starred = lazy.Regexp(`"[^"\s]{0,12}(\*{4,}|•{4,})[^"\s]{0,12}"`)

func isMasked(v jsontext.Value) bool {
	return strings.Contains(string(v), redact.Mask) || starred().Match(v)
}
