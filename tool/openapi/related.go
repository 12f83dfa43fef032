package openapi

import (
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
)

// identity tells this API from another that has the same operations.
func (a *API) identity() string {
	var address string
	if server, err := a.operations[0].server(a.auth.placeholders()); err == nil {
		address = a.auth.suspects.String(redact.URL(server.String()))
	}
	return account.Digest(a.Title(), a.config.Prefix, strings.TrimRight(address, "/"))[:12]
}

func (op *operation) id() string { return op.api.id + " " + op.title() }

// pattern is the route without its variables' names, which differ between
// operations on one thing.
func (op *operation) pattern() string {
	var b strings.Builder
	for part := range templateParts(op.route()) {
		if part.variable != "" {
			part.text = "{}"
		}
		b.WriteString(part.text)
	}
	return strings.TrimRight(b.String(), "/")
}

// indexPatterns maps "METHOD pattern" to the first operation that has it.
func (a *API) indexPatterns() map[string]*operation {
	index := make(map[string]*operation, len(a.operations))
	for _, op := range slices.Backward(a.operations) {
		if !strings.Contains(op.path, "#") { // It shares its path with operations that do other things.
			index[op.method+" "+op.pattern()] = op
		}
	}
	return index
}

// sibling returns the operation with another method on the same path, or nil.
func (op *operation) sibling(method string) *operation {
	return op.api.patterns()[method+" "+op.pattern()]
}

// member returns an operation on one member of the collection that op is on, or nil.
func (op *operation) member(method string) *operation {
	pattern := op.pattern()
	if op.onOneThing() {
		return nil
	}
	format := path.Ext(pattern) // as in /calls.json and /calls/{id}.json
	index := op.api.patterns()
	return cmp.Or(index[method+" "+pattern+"/{}"], index[method+" "+strings.TrimSuffix(pattern, format)+"/{}"+format])
}

// parent returns the GET of the nearest thing that op's path is below, or nil.
func (op *operation) parent() *operation {
	for above := path.Dir(op.pattern()); len(above) > 1; above = path.Dir(above) {
		if get := op.api.patterns()[http.MethodGet+" "+above]; get != nil && get.onOneThing() {
			return get
		}
	}
	return nil
}

// onOneThing reports whether the path ends in a variable.
func (op *operation) onOneThing() bool { return strings.HasPrefix(path.Base(op.pattern()), "{}") }

// noun is the path's last fixed word, folded: "issues" for /issues/{id}.
func (op *operation) noun() string {
	for _, segment := range slices.Backward(strings.Split(op.pattern(), "/")) {
		if !strings.Contains(segment, "{}") {
			return fold(strings.TrimSuffix(segment, path.Ext(segment)))
		}
	}
	return ""
}

// pathParameters lists the path's variables in order. One that a credential fills is nil.
func (op *operation) pathParameters() (list []*parameter) {
	for part := range templateParts(op.route()) {
		if part.variable != "" {
			list = append(list, op.parameterAt(place{inPath, part.variable}))
		}
	}
	return list
}

// lastInPath returns the path's last variable, or nil.
func (op *operation) lastInPath() *parameter {
	if list := op.pathParameters(); len(list) > 0 {
		return list[len(list)-1]
	}
	return nil
}

func (op *operation) parameterAt(where place) *parameter {
	for _, p := range op.inputs().parameters {
		if p.folded() == where.folded() {
			return p
		}
	}
	return nil
}

// isCondition reports whether p is a header such as If-Match, which holds for one request only.
func (p *parameter) isCondition() bool {
	return p.in == inHeader && strings.HasPrefix(p.folded().name, "if-")
}

// argumentsFor gives another operation the arguments that say which thing is
// meant: the path's by position, and the others by name.
func (op *operation) argumentsFor(other *operation, args map[string]jsontext.Value) object {
	d := op.api.doc
	var out object
	own := op.pathParameters()
	for i, p := range other.pathParameters() {
		if p != nil && i < len(own) && own[i] != nil {
			out.set(p.argument, d.asArgument(args[own[i].argument], p))
		}
	}
	for _, p := range other.inputs().parameters {
		if same := op.parameterAt(p.place); same != nil && p.in != inPath && !p.isCondition() {
			out.set(p.argument, d.asArgument(args[same.argument], p))
		}
	}
	return out
}

// lacks reports whether args leave out a required parameter.
func (op *operation) lacks(args object) bool {
	return slices.ContainsFunc(op.inputs().parameters, func(p *parameter) bool { return p.required && args.get(p.argument) == nil })
}

// pathText writes the path with its values, for a person and for telling things apart.
func (op *operation) pathText(args map[string]jsontext.Value) string {
	return op.templateText(op.route(), args)
}

// placeText writes the part of the path that says where a thing is: "repos/acme/shop"
// for /v1/repos/{owner}/{repo}/issues/{number}.
func (op *operation) placeText(args map[string]jsontext.Value) string {
	route := strings.TrimRight(op.route(), "/")
	if op.onOneThing() {
		route = path.Dir(route)
	}
	return op.placeAbove(route, args)
}

// placeAbove is placeText for a route that does not end in the thing's own id.
func (op *operation) placeAbove(route string, args map[string]jsontext.Value) string {
	first, last := strings.IndexByte(route, '{'), strings.LastIndexByte(route, '}')
	if first < 0 || last < first {
		return ""
	}
	noun := strings.LastIndexByte(strings.TrimSuffix(route[:first], "/"), '/') + 1
	return strings.TrimPrefix(op.templateText(route[noun:last+1], args), "/")
}

func (op *operation) templateText(template string, args map[string]jsontext.Value) string {
	var b strings.Builder
	for part := range templateParts(template) {
		p := op.parameterAt(place{inPath, part.variable})
		switch {
		case p == nil:
			b.WriteString(part.text)
		case op.api.doc.isSecret(p.schema):
			b.WriteString(redact.Mask)
		default:
			b.WriteString(jsonptr.Text(args[p.argument]))
		}
	}
	return strings.TrimRight(b.String(), "/")
}

// finder returns the GET of one thing of a kind, under the longest part of op's
// path that has one: /repos/{}/milestones/{} for "milestone" on /repos/{}/issues/{}.
func (op *operation) finder(kind string) *operation {
	kind = strings.TrimSuffix(kind, "s")
	for parent := op.pattern(); ; parent = parent[:max(strings.LastIndexByte(parent, '/'), 0)] {
		for _, plural := range []string{kind + "s", kind + "es", strings.TrimSuffix(kind, "y") + "ies"} {
			if found := op.api.patterns()[http.MethodGet+" "+parent+"/"+plural+"/{}"]; found != nil {
				return found
			}
		}
		if parent == "" {
			return nil
		}
	}
}

// replyShape describes the thing in a successful reply, inside any envelope.
func (op *operation) replyShape() *shape {
	d := op.api.doc
	var schema node
	for _, reply := range op.replies() {
		schema = cmp.Or(schema, reply.schema)
	}
	s := d.shape(schema)
	for range maxEnvelopes {
		var names []string
		for _, f := range s.fields {
			names = append(names, f.name)
		}
		inner := d.shape(s.field(envelopeKey(names)))
		isFree := envelopeKey(names) == "data" && inner.structured() && !inner.isArray()
		if envelopeKey(names) == "" || len(inner.fields) == 0 && !isFree {
			break
		}
		s = inner
	}
	return s
}
