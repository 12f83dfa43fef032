package openapi

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/redact"
)

// follow implements [tool.Tool.Follow]. A value that no parameter takes keeps
// its name from the link.
func (op *operation) follow(link string) (url.Values, error) {
	server, err := op.server(op.api.auth.placeholders())
	if err != nil {
		return nil, err
	}
	u, err := url.Parse(link)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	if !redact.SameOrigin(server.ResolveReference(u), server) {
		return nil, fmt.Errorf("it leads to another origin, %s://%s", u.Scheme, u.Host)
	}
	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, errors.New("its query cannot be read")
	}
	inLink, ok := op.pathValues(u)
	if !ok {
		return nil, fmt.Errorf("its path is not %s", op.route())
	}
	// Some documents write a query into the path, and every request has that.
	_, written, _ := strings.Cut(op.route(), "?")
	constant, _ := url.ParseQuery(written)
	for name, values := range query {
		if !constant.Has(name) {
			inLink[place{inQuery, name}] = values
		}
	}
	arguments := url.Values{}
	for where, values := range inLink {
		if !op.api.auth.fills(where) {
			arguments[op.inputs().argumentAt(where)] = values
		}
	}
	return arguments, nil
}

// linkQuery writes the values from a link that the document does not declare. It
// leaves out those that the operator sets.
func (op *operation) linkQuery(values url.Values, server *url.URL) string {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(name string, _ []string) bool {
		return server.Query().Has(name) || op.parameterAt(place{inQuery, name}) != nil
	})
	return values.Encode()
}

// pathValues returns the path variables of a link, and whether it has the operation's path.
func (op *operation) pathValues(link *url.URL) (map[place][]string, bool) {
	route, _, _ := strings.Cut(op.route(), "?")
	route, path := strings.TrimRight(route, "/"), strings.TrimRight(link.EscapedPath(), "/")
	var pattern strings.Builder
	var variables []string
	for part := range templateParts(route) {
		if part.variable == "" {
			pattern.WriteString(regexp.QuoteMeta(strings.ToValidUTF8(part.text, "")))
		} else {
			pattern.WriteString("([^/]+)")
			variables = append(variables, part.variable)
		}
	}
	values := map[place][]string{}
	match := regexp.MustCompile(pattern.String() + "$").FindStringSubmatch(path)
	if match == nil {
		// A server may spell the same list another way, as /repositories/7/issues.
		last := func(path string) string { return path[strings.LastIndex(path, "/")+1:] }
		return values, path == "" || last(path) == last(route) || strings.HasSuffix(route, "}")
	}
	for i, name := range variables {
		text, _ := url.PathUnescape(match[i+1]) // EscapedPath is valid.
		values[place{inPath, name}] = []string{text}
	}
	return values, true
}

// argumentAt returns the name of the argument that goes to a place. A member of
// an object, as in page[size], is "page.size".
func (in *inputs) argumentAt(where place) string {
	outer, inner, _ := strings.Cut(strings.TrimSuffix(where.name, "]"), "[")
	if i := slices.IndexFunc(in.parameters, func(p *parameter) bool { return p.place == where }); i >= 0 {
		return in.parameters[i].argument
	}
	if i := slices.IndexFunc(in.parameters, func(p *parameter) bool { return p.place == place{where.in, outer} }); i >= 0 {
		return joinSome(".", in.parameters[i].argument, inner)
	}
	return where.name
}
