package recipe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tdewolff/parse/v2/js"

	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/recipeinfo"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

// Finding is a call that no longer fits, or that cannot be checked.
type Finding = recipeinfo.Finding

// Check compares the recipe's calls with some tools, as far as its code shows them. It runs nothing.
func (r *Recipe) Check(tools []*tool.Tool) ([]Finding, error) {
	c, err := catalog.New(tools, catalog.Settings{})
	if err != nil {
		return nil, err
	}
	return r.check(c), nil
}

func (r *Recipe) check(tools *catalog.Catalog) (findings []Finding) {
	code, err := r.calls()
	switch {
	case err != nil:
		return []Finding{{Line: 1, Message: "its calls cannot be checked, since the checker does not know some of its syntax"}}
	case code.hidden > 0:
		return []Finding{{Line: code.hidden, Message: "its calls cannot be checked, since a variable is named tools"}}
	}
	input, work := closed(r.Input), 0
	for _, u := range code.uses {
		c := callCheck{use: u, code: code, input: input, unknown: map[string]bool{}, open: map[string]bool{}, work: work}
		spentBefore := c.spent()
		c.run(tools)
		if work = c.work; c.spent() && !spentBefore {
			c.findings = nil // they may come of a check that was cut short
			c.doubt("the arguments from here on cannot be checked, since they are too many or too large")
		}
		findings = append(findings, c.findings...)
	}
	return slices.Compact(findings)
}

// calls reads the code. Compiling it takes a new engine, so that is done only if parsing has not.
func (r *Recipe) calls() (*reader, error) {
	if r.function != "" {
		return readCalls(r.function)
	}
	function, err := program.Check(r.Text)
	if err != nil {
		return nil, err
	}
	return readCalls(function)
}

// The work on one recipe is bounded, since a short one can use a large constant again
// and again. It is counted in bytes of JSON, and other work as the bytes that take as long.
const (
	mostWork = 64 << 20
	stepWork = 2 << 10
	hintWork = 256 // for each name that is compared
)

// A callCheck compares one call with its tool.
type callCheck struct {
	use
	code  *reader
	input jsontext.Value
	// unknown holds the pointers of the values that the code does not show, and open
	// those of the objects that may have more fields than it shows.
	unknown, open map[string]bool
	// steps bounds the work, since constants can refer to each other.
	steps int
	// work includes that of the recipe's earlier calls.
	work     int
	failed   []string // the pointers that have a finding
	findings []Finding
}

func (c *callCheck) spent() bool { return c.work > mostWork }

func (c *callCheck) fail(format string, args ...any) {
	c.findings = append(c.findings, Finding{Line: c.line, Message: fmt.Sprintf(format, args...), Fails: true})
}

func (c *callCheck) doubt(format string, args ...any) {
	c.findings = append(c.findings, Finding{Line: c.line, Message: fmt.Sprintf(format, args...)})
}

func (c *callCheck) run(tools *catalog.Catalog) {
	if c.tool == "" {
		c.doubt("a call cannot be checked, since the code does not name its tool here")
		return
	}
	switch entry := tools.Find(c.tool); {
	case entry == nil && (c.tool == "wait" || c.tool == program.Name): // the session adds them
	case entry == nil && tools.Denies(c.tool):
		c.fail("the policy denies %s", c.tool)
	case entry == nil:
		c.fail("there is no tool %s%s", c.tool, c.hint(c.tool, tools.Names()))
	case entry.Err != nil:
		c.fail("%s cannot be used: %v", c.tool, entry.Err)
	case c.spent(): // that is said once
	case !c.called:
		c.doubt("%s: its arguments cannot be checked, since the code does not show them here", c.tool)
	default:
		c.checkArguments(entry)
	}
}

func (c *callCheck) hint(name string, known []string) string {
	if c.work += hintWork * len(known); c.spent() {
		return ""
	}
	return hint(name, known)
}

func hint(name string, known []string) string {
	if nearest := names.Nearest(name, known, 1); len(nearest) > 0 {
		return "; the closest is " + nearest[0]
	}
	return ""
}

func (c *callCheck) checkArguments(entry *catalog.Entry) {
	arguments := jsontext.Value("{}")
	if c.arguments != nil {
		arguments = c.value(c.arguments, "")
	}
	if c.unknown[""] || c.spent() {
		c.doubt("%s: its arguments cannot be checked, since the code does not show them here", c.tool)
		return
	}
	arguments = entry.Form.FromModel(arguments)
	root, _ := entry.Tool.Parameters() // the form has read them
	definitions, _ := jsonptr.Get(root, "/$defs")
	c.checkNames(arguments, root, definitions, "")
	for _, problem := range entry.Form.Check(arguments) {
		if !slices.Contains(c.failed, problem.Path) && !c.inDoubt(arguments, problem.Path) {
			c.fail("%s: %s", c.tool, strings.TrimPrefix(jsonptr.Dotted(problem.Path)+": "+problem.Message, ": "))
		}
	}
}

// inDoubt reports whether a problem may come only of what the code does not show.
func (c *callCheck) inDoubt(arguments jsontext.Value, path string) bool {
	within := func(inner, outer string) bool { return strings.HasPrefix(inner+"/", outer+"/") }
	for pointer := range c.unknown {
		if within(path, pointer) || within(pointer, path) {
			return true
		}
	}
	_, given := jsonptr.Get(arguments, path)
	for pointer := range c.open {
		if within(pointer, path) || within(path, pointer) && !given {
			return true
		}
	}
	return false
}

// checkNames finds the fields that a schema does not list. Most APIs pass over such a
// field without a word, so validation would not.
func (c *callCheck) checkNames(value, described, definitions jsontext.Value, at string) {
	if c.work += len(described) + len(definitions); c.spent() {
		return
	}
	if definitions != nil && described.Kind() == '{' {
		described, _ = jsonptr.Set(described, "/$defs", definitions)
	}
	if items, isList := jsonptr.Get(described, "/items"); isList && value.Kind() == '[' {
		for i, item := range jsonptr.Children(value) {
			c.checkNames(item, items, definitions, at+"/"+i)
		}
		return
	}
	if described.Kind() != '{' {
		return
	}
	flat := schema.Flatten(described)
	fields, _ := jsonptr.Get(flat, "/properties")
	var known []string
	for name := range jsonptr.Children(fields) {
		known = append(known, name)
	}
	if known != nil && (c.unknown[at] || c.open[at]) {
		c.doubt("%s: %s cannot be checked in full, since the code does not show every field", c.tool, describePart(at))
	}
	more, _ := jsonptr.Get(flat, "/additionalProperties")
	_, patterned := jsonptr.Get(flat, "/patternProperties")
	listsAll := !patterned && (more.Kind() == 'f' || more == nil && (known != nil || at == ""))
	if value.Kind() != '{' {
		return
	}
	for name, child := range jsonptr.Children(value) {
		pointer := jsonptr.Append(at, name)
		if field, listed := jsonptr.Get(fields, jsonptr.Append("", name)); listed {
			c.checkNames(child, field, definitions, pointer)
		} else if listsAll {
			c.failed = append(c.failed, pointer)
			c.fail("%s has no argument %s%s", c.tool, jsonptr.Dotted(pointer), c.hint(name, known))
		}
	}
}

func describePart(pointer string) string {
	if pointer == "" {
		return "its arguments"
	}
	return jsonptr.Dotted(pointer)
}

// value returns an expression as JSON, with a stand-in for each part that is unknown.
func (c *callCheck) value(e js.IExpr, at string) (value jsontext.Value) {
	const mostSteps = 2000
	c.steps++
	if c.steps > mostSteps || c.spent() {
		e = nil
	}
	defer func() { c.work += stepWork + len(at) + len(value) }()
	delete(c.unknown, at) // a later field replaces an earlier
	switch e := e.(type) {
	case *js.GroupExpr:
		return c.value(e.X, at)
	case *js.ObjectExpr:
		return c.object(e, at)
	case *js.ArrayExpr:
		if !slices.ContainsFunc(e.List, func(item js.Element) bool { return item.Spread }) {
			items := make([]string, len(e.List))
			for i, item := range e.List {
				items[i] = string(c.value(item.Value, at+"/"+strconv.Itoa(i)))
			}
			return jsontext.Value("[" + strings.Join(items, ",") + "]")
		}
	case *js.Var:
		if value := c.variable(declaration(e), at); value != nil {
			return value
		}
	}
	if literal, ok := literalOf(e); ok {
		text, plain := plainText(literal.Data)
		if literal.TokenType == js.StringToken && plain {
			return jsonptr.Quote(text)
		}
		if value := jsontext.Value(text); literal.TokenType != js.StringToken && value.IsValid() {
			return value
		}
	}
	c.unknown[at] = true
	return jsonptr.Quote("?")
}

// variable returns the value of a constant or of the input, or nil.
func (c *callCheck) variable(v *js.Var, at string) jsontext.Value {
	value, constant := c.code.constants[v]
	_, scalar := literalOf(value)
	if constant && (scalar || !c.code.changed[v]) {
		return c.value(value, at)
	}
	more, _ := jsonptr.Get(c.input, "/additionalProperties")
	if string(v.Data) != "input" || v.Decl != js.NoDecl || c.code.changed[v] || more.Kind() != 'f' {
		return nil
	}
	fields, _ := jsonptr.Get(c.input, "/properties")
	return jsonptr.Map(fields, func(name string, _ jsontext.Value) (string, jsontext.Value) {
		return name, c.value(nil, jsonptr.Append(at, name))
	})
}

func (c *callCheck) object(e *js.ObjectExpr, at string) jsontext.Value {
	object := jsontext.Value("{}")
	set := func(name string, value jsontext.Value) {
		if c.work += len(object); !c.spent() {
			object, _ = jsonptr.Set(object, jsonptr.Append("", name), value) // it is an object
		}
	}
	for _, property := range e.List {
		name := ""
		if property.Name != nil && !property.Name.IsComputed() {
			name = nameIn(property.Name.Literal)
		}
		if name != "" {
			set(name, c.value(property.Value, jsonptr.Append(at, name)))
			continue
		}
		var spread jsontext.Value
		if property.Spread {
			spread = c.value(property.Value, at)
			delete(c.unknown, at)
		}
		if spread.Kind() != '{' {
			c.open[at] = true
			continue
		}
		for name, value := range jsonptr.Children(spread) {
			set(name, value)
		}
	}
	return object
}
