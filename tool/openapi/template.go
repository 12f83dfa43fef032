package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/internal/lazy"
)

// foreignVariable matches a path variable as routers and API clients write it:
// {{id}}, ${id}, <int:id>, [id], (?P<id>…), and :id or *id with any pattern or question mark.
// A variable in OpenAPI's own braces is matched so that it is passed over.
var foreignVariable = lazy.Regexp(`\{\{(\w+)\}\}|\$\{(\w+)\}|\{[^}]*\}|\(\?P?<(\w+)>(?:[^()]|\([^()]*\))*\)|<(?:\w+:)?(\w+)>|\[(?:\.\.\.)?(\w+)\]|[:*]([A-Za-z_]\w*)(?:\([^)]*\))?(?:\?$)?`)

// readRoute returns the path in OpenAPI's own syntax, without the #suffix by which
// documents tell apart operations that share one. It may end in a fixed query.
func (op *operation) readRoute() string {
	route, _, _ := strings.Cut(op.path, "#")
	if !strings.HasPrefix(route, "/") && route != "" {
		route = "/" + route
	}
	if !strings.ContainsAny(route, ":*<[$") && !strings.Contains(route, "{{") {
		return route
	}
	declared := op.declaredParameters(&inputs{})
	declares := func(in, name string) bool {
		return slices.ContainsFunc(declared, func(p *parameter) bool { return p.in == in && strings.EqualFold(p.name, name) })
	}
	for _, p := range declared { // A hyphen or a dot ends a name, unless the whole is declared.
		if p.in == inPath && strings.ContainsAny(p.name, "-.") {
			route = strings.TrimSuffix(strings.ReplaceAll(route+"/", "/:"+p.name+"/", "/{"+p.name+"}/"), "/")
		}
	}
	var b strings.Builder
	done := 0
	for _, at := range foreignVariable().FindAllStringIndex(route, -1) {
		text, before, after := route[at[0]:at[1]], route[:at[0]], route[at[1]:]
		name := cmp.Or(foreignVariable().FindStringSubmatch(text)[1:]...)
		// A colon also begins a verb, as in /jobs/{id}:cancel. A segment that names a query
		// parameter is meant as it stands, as in /datasets/:persistentId?persistentId=….
		isSegment := strings.HasSuffix(before, "/") && (after == "" || after[0] == '/')
		isVariable := declares(inPath, name) || isSegment && !declares(inQuery, name)
		if name == "" || !isVariable || strings.Contains(route, "{"+name+"}") && text[0] == ':' {
			continue
		}
		if text[0] == '*' || strings.HasPrefix(text, "<path:") || strings.HasPrefix(text, "[...") {
			name = "+" + name
		}
		b.WriteString(route[done:at[0]] + "{" + name + "}")
		done = at[1]
	}
	return b.String() + route[done:]
}
