package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

// request is a call worked out in full, except for the credentials that go in
// headers, cookies and the query. Both the preview and the real thing come from it.
type request struct {
	method string
	server *url.URL
	url    *url.URL
	header http.Header
	body   payload
	// undeclared names the arguments in the query that the document lacks.
	undeclared []string
}

func (op *operation) request(call tool.Call, secrets map[place]string) (*request, error) {
	in := op.inputs()
	if in.err != nil {
		return nil, fmt.Errorf("the document is broken for %s: %w", op.title(), in.err)
	}
	args, err := op.arguments(call)
	if err != nil {
		return nil, err
	}
	r := &request{method: op.method, header: http.Header{"Accept": {op.accept()}, "User-Agent": {"errand"}}}
	r.server, err = op.server(secrets)
	if err != nil {
		return nil, err
	}
	path, fixedQuery, err := op.fillPath(args, secrets)
	if err != nil {
		return nil, err
	}
	query, err := op.placeParameters(args, r.header)
	if err != nil {
		return nil, err
	}
	r.url = &url.URL{Scheme: r.server.Scheme, User: r.server.User, Host: r.server.Host}
	r.url.RawPath = strings.TrimRight(r.server.EscapedPath(), "/") + path
	r.url.RawQuery = joinSome("&", r.server.RawQuery, fixedQuery, query, op.linkQuery(call.Query, r.server))
	more, err := op.undeclaredQuery(call, args, r.url.RawQuery)
	if err != nil {
		return nil, err
	}
	r.url.RawQuery, r.undeclared = joinSome("&", r.url.RawQuery, more), op.undeclaredNames(args)
	if in.body != nil && in.body.undeclared {
		if err := op.checkUndeclaredBody(call.Tool, args[inBody]); err != nil {
			return nil, err
		}
	}
	r.url.Path, err = url.PathUnescape(r.url.RawPath)
	if err != nil {
		return nil, err
	}
	if value, given := args[inBody]; given && in.body != nil {
		r.body, err = op.api.doc.encode(in.body, value, call)
		if err != nil {
			return nil, err
		}
		r.header.Set("Content-Type", r.body.contentType)
	}
	for name, values := range op.api.config.Header {
		name = http.CanonicalHeaderKey(name)
		if name != "Content-Type" || r.body.contentType == "" {
			r.header[name] = slices.Clone(values)
		}
	}
	if in.idempotencyKey != "" && call.ID != "" {
		r.header.Set(in.idempotencyKey, call.ID)
	}
	return r, cmp.Or(op.api.doc.exhausted(), checkHeader(r.header))
}

func joinSome(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

// arguments splits a call's arguments, and adds the defaults that must be sent. Null
// counts as absent, except as a required JSON body.
func (op *operation) arguments(call tool.Call) (map[string]jsontext.Value, error) {
	in, raw := op.inputs(), call.Arguments
	if len(raw) == 0 {
		raw = jsontext.Value("{}")
	}
	compact, err := jsontext.AppendFormat(nil, raw)
	if err != nil || jsontext.Value(compact).Kind() != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	args := map[string]jsontext.Value{}
	for name, value := range jsonptr.Children(compact) {
		isBody := name == inBody && in.body != nil
		if !in.declares(name) && !op.takesUndeclared() {
			return nil, fmt.Errorf("there is no argument %q", name)
		}
		if value.Kind() != 'n' || isBody && in.body.required && in.body.encoding == asJSON {
			args[name] = value
		}
	}
	for _, p := range in.parameters {
		if p.fallback != nil && args[p.argument] == nil {
			if call.Tool != nil && call.Tool.Conditional() {
				return nil, fmt.Errorf("%s is required, since the operator's rules must see its value; its default is %s", p.argument, p.fallback)
			}
			args[p.argument] = p.fallback
		}
		if p.required && args[p.argument] == nil {
			return nil, fmt.Errorf("%s is required and cannot be null", p.argument)
		}
	}
	if in.body != nil && in.body.required && args[inBody] == nil {
		return nil, errors.New("body is required and cannot be null")
	}
	return args, nil
}

// serialized turns the value of a parameter that has a media type into one string.
func (p *parameter) serialized(v jsontext.Value) jsontext.Value {
	if isJSON(p.media) || p.media != "" && isContainer(v) {
		return jsonptr.Quote(string(v))
	}
	return v
}

// placeParameters sets the headers and cookies, and returns the query.
func (op *operation) placeParameters(args map[string]jsontext.Value, header http.Header) (string, error) {
	d := op.api.doc
	var query []string
	for _, p := range op.inputs().parameters {
		value, given := args[p.argument]
		if !given || p.in == inPath {
			continue
		}
		s := d.styleOf(p.node, p.in)
		if p.in == inHeader {
			header.Set(p.name, s.text(p.name, p.serialized(value)))
			continue
		}
		pairs := s.pairs(p.name, p.serialized(value))
		if p.in == inQueryString {
			if p.media != formType || value.Kind() != '{' {
				query = append(query, escapeAll(plainText(p.serialized(value))))
				continue
			}
			pairs, _ = d.formPairs(&body{parts: d.offers(p.node.get("content"))[0].encoding}, value) // in a parameter, null means absent
		}
		for _, pair := range pairs {
			// The keys of an exploded object are the model's to choose.
			name, _ := url.QueryUnescape(pair.name)
			where := place{strings.TrimSuffix(p.in, "string"), name}
			if op.api.auth.fills(where) {
				return "", fmt.Errorf("%s cannot set %q, which holds a credential", p.argument, name)
			}
			// A server keeps only one of two values, and the other may be one that the policy fixed.
			isGiven := func(other *parameter) bool { return other != p && other.place == where && args[other.argument] != nil }
			if name != p.name && slices.ContainsFunc(op.inputs().parameters, isGiven) {
				return "", fmt.Errorf("%s cannot set %q, which another parameter sets", p.argument, name)
			}
			if p.in == inCookie && strings.Contains(pair.name+pair.value, ";") {
				return "", fmt.Errorf("%s is a cookie, so it cannot hold a semicolon", p.argument)
			}
		}
		if p.in == inCookie {
			addCookies(header, pairs...)
		} else {
			query = append(query, joinPairs(pairs, "&"))
		}
	}
	return joinSome("&", query...), nil
}

func addCookies(header http.Header, pairs ...pair) {
	if len(pairs) > 0 {
		header.Set("Cookie", joinSome("; ", header.Get("Cookie"), joinPairs(pairs, "; ")))
	}
}

// checkHeader refuses what the transport would, before anyone is asked to approve it.
func checkHeader(header http.Header) error {
	for name, values := range header {
		if name == "" || escape(name, "!#$&'*+^`|") != name {
			return fmt.Errorf("%q cannot be the name of a header", name)
		}
		if strings.ContainsFunc(strings.Join(values, ""), func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
			return fmt.Errorf("the header %s cannot hold a line break or another control character", name)
		}
	}
	return nil
}

func (op *operation) preview(ctx context.Context, call tool.Call) (string, error) {
	r, err := op.requestFor(ctx, call, op.api.auth.placeholders())
	if err != nil {
		return "", err
	}
	shown := *r.url
	shown.User = nil
	var b strings.Builder
	b.WriteString(r.method + " " + op.api.auth.suspects.String(shown.String()))
	for _, name := range slices.Sorted(maps.Keys(r.header)) {
		value := strings.Join(r.header[name], ", ")
		if op.api.auth.fills(place{inHeader, name}) && redact.SoundsSecret(name) {
			value = redact.Mask
		}
		b.WriteString("\n" + name + ": " + value)
	}
	if text := cmp.Or(r.body.preview, string(r.body.data)); text != "" {
		b.WriteString("\n\n" + text)
	}
	return b.String(), nil
}
