package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The places of a parameter, as documents spell them.
const (
	inPath        = "path"
	inQuery       = "query"
	inHeader      = "header"
	inCookie      = "cookie"
	inQueryString = "querystring"
	inBody        = "body"
	inForm        = "formData"
)

// place is where a value goes in a request.
type place struct{ in, name string }

// folded makes equal places compare equal: headers ignore letter case.
func (p place) folded() place {
	if p.in == inHeader {
		p.name = strings.ToLower(p.name)
	}
	return p
}

// parameter is an argument other than the body, or a field of a Swagger form.
type parameter struct {
	place
	argument string // its name for the model
	node     node   // absent for a path variable that nobody declared
	schema   node
	media    string // set if the value is written as a media type, not in a style
	required bool
	fallback jsontext.Value // is sent if the caller gives nothing
}

// inputs is what an operation takes, whichever version describes it.
type inputs struct {
	parameters     []*parameter
	body           *body
	repeated       []*parameter // left out, since they ask for the credential again
	idempotencyKey string       // the header that the call's id fills
	err            error        // why the operation cannot be called
}

// ownHeaders are set by errand or by HTTP itself, never by a model.
var ownHeaders = []string{
	"accept", "accept-encoding", "authorization", "connection", "content-length", "content-type", "host",
	"proxy-authorization", "transfer-encoding", "upgrade", "x-http-method", "x-http-method-override",
}

func isIdempotencyKey(header string) bool {
	return strings.EqualFold(header, "Idempotency-Key") || strings.EqualFold(header, "X-Idempotency-Key")
}

func (op *operation) readInputs() *inputs {
	in := &inputs{}
	_, in.err = op.api.doc.resolve(op.node)
	if op.node.kind() != '{' {
		in.err = faultAt(op.node, "the operation is not an object")
	}
	var form []*parameter
	var accept *parameter
	for _, p := range op.withPathVariables(op.declaredParameters(in)) {
		switch {
		case p.in == inHeader && isIdempotencyKey(p.name):
			in.idempotencyKey = p.name
		case p.folded() == place{inHeader, "accept"}:
			accept = p
		case p.in == inHeader && slices.Contains(ownHeaders, p.folded().name), op.api.auth.fills(p.place):
		case p.in == inBody:
			in.body = op.swaggerBody(p)
		case op.repeatsCredential(p.place, p.node.get("description")):
			in.repeated = append(in.repeated, p)
		case p.in == inForm:
			p.required = p.required && !op.api.doc.hasDefault(p.schema)
			form = append(form, p)
		default:
			op.relax(p)
			in.parameters = append(in.parameters, p)
		}
	}
	if len(form) > 0 && in.body == nil {
		in.body = op.swaggerForm(form)
	}
	if declared := op.node.get("requestBody"); declared.kind() == '{' {
		n, err := op.api.doc.resolve(declared)
		in.err = cmp.Or(in.err, err)
		in.body = op.api.doc.chooseBody(op.api.doc.offers(n.get("content")))
		if in.body != nil {
			in.body.required, in.body.description = n.get("required").isTrue(), n.get("description")
		}
	}
	if in.body == nil {
		in.body = op.undeclaredBody(in)
	}
	if p := op.formatParameter(accept); p != nil {
		in.parameters = append(in.parameters, p)
	}
	in.nameArguments()
	return in
}

// declaredParameters merges the path's parameters with the operation's, which win.
func (op *operation) declaredParameters(in *inputs) (list []*parameter) {
	d := op.api.doc
	index := map[place]int{}
	for _, owner := range slices.Backward(op.owners()) {
		declared, err := d.resolve(owner.get("parameters"))
		if declared.kind() == '{' && !declared.empty() {
			err = faultAt(declared, "the parameters are not a list")
		}
		in.err = cmp.Or(in.err, err)
		for n := range declared.items() {
			if n.get("name").is("") && !n.get("in").is(inBody) {
				continue // Exports from API clients keep the blank rows of their tables.
			}
			p, err := d.parameter(n)
			if err != nil {
				in.err = cmp.Or(in.err, err)
			} else if i, ok := index[p.folded()]; ok {
				list[i] = p
			} else {
				index[p.folded()], list = len(list), append(list, p)
			}
		}
	}
	return list
}

func (d *document) parameter(declared node) (*parameter, error) {
	n, err := d.resolve(declared)
	if err != nil {
		return nil, err
	}
	places := []string{inPath, inQuery, inHeader, inCookie, inQueryString, inBody, inForm}
	in := n.get("in").text()
	i := slices.IndexFunc(places, func(known string) bool { return strings.EqualFold(known, in) })
	name := n.get("name").text()
	if i < 0 || name == "" && places[i] != inBody {
		return nil, faultAt(n, `a parameter needs a "name" and an "in" of path, query, header or cookie`)
	}
	// Swagger writes a parameter's schema on the parameter itself.
	p := &parameter{place: place{places[i], name}, node: n, schema: cmp.Or(n.get("schema"), n)}
	p.required = p.in == inPath || n.get("required").isTrue()
	if offers := d.offers(n.get("content")); len(offers) > 0 {
		p.media, p.schema = mediaType(offers[0].mediaType), offers[0].schema
	}
	return p, nil
}

// withPathVariables makes the path parameters agree with the path itself.
func (op *operation) withPathVariables(list []*parameter) []*parameter {
	used := map[*parameter]bool{}
	for part := range templateParts(op.route()) {
		if part.variable == "" {
			continue
		}
		i := slices.IndexFunc(list, func(p *parameter) bool { return p.place == place{inPath, part.variable} })
		if i < 0 {
			i = slices.IndexFunc(list, func(p *parameter) bool {
				return p.in == inPath && !used[p] && (strings.EqualFold(p.name, part.variable) || p.name == part.text)
			})
		}
		if i < 0 {
			i, list = len(list), append(list, &parameter{required: true})
		}
		list[i].place, used[list[i]] = place{inPath, part.variable}, true
	}
	return slices.DeleteFunc(list, func(p *parameter) bool { return p.in == inPath && !used[p] })
}

// nameArguments keeps every name that it can. Where names collide the path's
// parameter keeps its own, and the others add their place: id and id_query.
func (in *inputs) nameArguments() {
	taken := map[string]int{}
	if in.body != nil {
		taken[inBody] = 1
	}
	for _, where := range []string{inPath, inQuery, inHeader, inCookie} {
		for _, p := range in.parameters {
			if p.in == where && taken[p.name] == 0 && len(p.name) <= maxName && legal(p.name, "_.-") == p.name {
				p.argument = uniqueName(taken, p.name)
			}
		}
	}
	for _, p := range in.parameters {
		if p.argument != "" {
			continue
		}
		name := p.name
		if strings.ContainsAny(name, "<>") { // DateSent< and DateSent> must not read alike.
			name = strings.NewReplacer("<=", " lte", ">=", " gte", "<", " lt", ">", " gt").Replace(name)
		}
		name = cmp.Or(legal(name, "_.-"), p.in)
		if taken[name] > 0 {
			name += "_" + p.in
		}
		p.argument = uniqueName(taken, name)
	}
}
