package recipe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	jsparse "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// This file finds a recipe's calls in its syntax tree.

// A use is a place where the code names a tool.
type use struct {
	line int
	// tool is empty if the name is worked out as the code runs.
	tool string
	// called says that the tool is called here, with arguments, which may be nil.
	called    bool
	arguments js.IExpr
}

// A reader gathers what a function does with its tools and constants.
type reader struct {
	uses []use
	// constants holds their values, and changed the variables whose content may change.
	constants map[*js.Var]js.IExpr
	changed   map[*js.Var]bool
	// hidden is the line at which a variable of the code's own is named tools.
	hidden int
}

// lineMark joins a line's number to the words tools and all, since the tree has no positions.
const lineMark = "$line"

func readCalls(function string) (*reader, error) {
	words := regexp.MustCompile(`[\w$]*(tools|all)[\w$]*`)
	lines := strings.Split(function, "\n")
	for i, line := range lines {
		lines[i] = words.ReplaceAllStringFunc(line, func(word string) string {
			if word != "tools" && word != "all" {
				return word
			}
			return word + lineMark + strconv.Itoa(i+1)
		})
	}
	tree, err := js.Parse(jsparse.NewInputString(strings.Join(lines, "\n")), js.Options{Inline: true})
	if err != nil {
		return nil, err
	}
	r := &reader{constants: map[*js.Var]js.IExpr{}, changed: map[*js.Var]bool{}}
	js.Walk(r, tree)
	slices.SortStableFunc(r.uses, func(a, b use) int { return a.line - b.line })
	return r, nil
}

// lineOf returns the line of a global's name, or 0 if e is something else.
func lineOf(e js.INode, global string) int {
	v, isVar := e.(*js.Var)
	if !isVar {
		return 0
	}
	digits, _ := strings.CutPrefix(string(v.Name()), global+lineMark)
	line, _ := strconv.Atoi(digits)
	return line
}

// plainText returns the text of a name, or of a string without escapes.
func plainText(data []byte) (text string, plain bool) {
	text = string(data)
	if strings.Contains(text, lineMark) {
		text = regexp.MustCompile(regexp.QuoteMeta(lineMark)+`\d+`).ReplaceAllString(text, "")
	}
	if strings.ContainsAny(text[:1], "'\"`") {
		text = text[1 : len(text)-1]
	}
	return text, !strings.Contains(text, `\`)
}

func literalOf(e js.INode) (js.LiteralExpr, bool) {
	switch e := e.(type) {
	case js.LiteralExpr:
		return e, true
	case *js.LiteralExpr:
		return *e, true
	case *js.TemplateExpr:
		return js.LiteralExpr{TokenType: js.StringToken, Data: e.Tail}, e.Tag == nil && len(e.List) == 0
	}
	return js.LiteralExpr{}, false
}

// nameIn returns the name that e spells out, or "".
func nameIn(e js.IExpr) string {
	if literal, ok := literalOf(e); ok {
		if text, plain := plainText(literal.Data); plain {
			return text
		}
	}
	return ""
}

// toolIn reads tools.NAME and tools["NAME"].
func toolIn(e js.INode) (found use, ok bool) {
	switch e := e.(type) {
	case *js.DotExpr:
		found = use{line: lineOf(e.X, "tools"), tool: nameIn(e.Y)}
	case *js.IndexExpr:
		found = use{line: lineOf(e.X, "tools"), tool: nameIn(e.Y)}
	}
	return found, found.line > 0
}

// Enter implements [js.IVisitor].
func (r *reader) Enter(node js.INode) js.IVisitor {
	if found, ok := toolIn(node); ok {
		r.uses = append(r.uses, found)
		return nil
	}
	switch n := node.(type) {
	case *js.CallExpr:
		return r.enterCall(n)
	case *js.Var:
		r.enterVar(n)
	case *js.VarDecl:
		for _, declared := range n.List {
			if v, named := declared.Binding.(*js.Var); named && n.TokenType == js.ConstToken && declared.Default != nil {
				r.constants[declaration(v)] = declared.Default
			}
			r.mayChange(declared.Default) // through its new name
		}
	case *js.BinaryExpr:
		if assigns(n.Op) {
			r.mayChange(n.X)
			r.mayChange(n.Y)
		}
	case *js.UnaryExpr:
		if slices.Contains([]js.TokenType{js.DeleteToken, js.PreIncrToken, js.PostIncrToken, js.PreDecrToken, js.PostDecrToken}, n.Op) {
			r.mayChange(n.X)
		}
	}
	return r
}

// Exit implements [js.IVisitor].
func (*reader) Exit(js.INode) {}

func assigns(op js.TokenType) bool {
	text := op.String()
	return strings.HasSuffix(text, "=") && !slices.Contains([]string{"==", "===", "!=", "!==", "<=", ">="}, text)
}

// enterVar notes a use of all the tools at once, as in const {a, b} = tools.
func (r *reader) enterVar(v *js.Var) {
	line := lineOf(v, "tools")
	switch how := declaration(v).Decl; {
	case line == 0 || how == js.ArgumentDecl: // a whole function is given them
	case how == js.NoDecl:
		r.uses = append(r.uses, use{line: line})
	default:
		r.hidden = line
	}
}

func (r *reader) enterCall(call *js.CallExpr) js.IVisitor {
	arguments := call.Args.List
	found, isTool := toolIn(call.X)
	if line := lineOf(call.X, "all"); line > 0 && len(arguments) > 0 {
		found, isTool = toolIn(arguments[0].Value)
		if !isTool {
			found, isTool = use{line: line, tool: nameIn(arguments[0].Value)}, true
		}
		arguments = arguments[1:]
	}
	if !isTool {
		r.mayChange(call.X)
		for _, argument := range arguments {
			r.mayChange(argument.Value)
		}
		return r
	}
	found.called = len(arguments) == 0 || !arguments[0].Rest
	if len(arguments) > 0 {
		found.arguments = arguments[0].Value
	}
	r.uses = append(r.uses, found)
	for _, argument := range arguments {
		js.Walk(r, argument.Value)
	}
	return nil
}

// mayChange notes the variable of which e is a part.
func (r *reader) mayChange(e js.IExpr) {
	switch e := e.(type) {
	case *js.Var:
		r.changed[declaration(e)] = true
	case *js.DotExpr:
		r.mayChange(e.X)
	case *js.IndexExpr:
		r.mayChange(e.X)
	case *js.GroupExpr:
		r.mayChange(e.X)
	}
}

func declaration(v *js.Var) *js.Var {
	for v.Link != nil {
		v = v.Link
	}
	return v
}
