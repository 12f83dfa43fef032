package condition

import (
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/errand/errand/internal/doubt"
)

// This file evaluates once for a change set the parts of a condition that are the same
// for all its rows, such as the sum in args.amount > changes.map(c, c.amount).sum() / 2.

// partsName is the variable that holds a set's evaluated parts. No expression can name it.
const partsName = "@parts"

// shareParts makes a program keep the values of those parts.
func shareParts(checked *ast.AST) cel.ProgramOption {
	shared := map[int64]bool{}
	findShared(ast.NavigateAST(checked), shared)
	return cel.CustomDecorator(func(part interpreter.Interpretable) (interpreter.Interpretable, error) {
		if _, extended := part.(interpreter.InterpretableAttribute); extended || !shared[part.ID()] {
			return part, nil // the planner goes on to add to an attribute, which must stay one
		}
		return sharedPart{part}, nil
	})
}

// findShared marks the calls and loops that read changes but not args.
func findShared(e ast.NavigableExpr, shared map[int64]bool) {
	loop := e.Kind() == ast.ComprehensionKind
	if loop || e.Kind() == ast.CallKind {
		shared[e.ID()] = names(e, "changes") && !names(e, "args")
	}
	for _, child := range e.Children() {
		if !loop || child.ID() == e.AsComprehension().IterRange().ID() { // the rest of a loop differs by item
			findShared(child, shared)
		}
	}
}

func names(e ast.NavigableExpr, variable string) bool {
	return len(ast.MatchDescendants(e, func(e ast.NavigableExpr) bool {
		return e.Kind() == ast.IdentKind && (e.AsIdent() == variable || e.AsIdent() == "."+variable)
	})) > 0
}

// A sharedPart has one value for all the rows of a set.
type sharedPart struct{ interpreter.Interpretable }

func (p sharedPart) Eval(variables interpreter.Activation) ref.Val {
	found, _ := variables.ResolveName(partsName)
	parts, ok := found.(*sync.Map)
	if !ok { // the whole condition is evaluated only once
		return p.Interpretable.Eval(variables)
	}
	if known, ok := parts.Load(p.ID()); ok {
		return known.(ref.Val)
	}
	// The limit on cost ends an evaluation with a panic. The other rows need not reach it again.
	value := types.WrapErr(doubt.TooCostly)
	defer func() { parts.Store(p.ID(), value) }()
	value = p.Interpretable.Eval(variables)
	return value
}
