// Package condition compiles a rule's "when", which is written in CEL. Only the
// binary links it: in the library a condition is a Go function.
package condition

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"sync"
	"weak"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/tool"
)

// A Condition is a checked expression. It is safe for concurrent use.
type Condition struct {
	text    string
	program cel.Program
	// reads holds the variables that the expression names.
	reads map[string]bool

	mu sync.Mutex
	// sets keeps what the rows of a change set share, for as long as the set lives.
	sets map[weak.Pointer[tool.Changes]]*set
}

// A set is a change set as CEL reads it. If the expression names no argument of
// the row itself, holds is its answer for them all.
type set struct {
	rows  func() ([]any, error)
	holds func() (bool, error)
	// parts holds the value of each [sharedPart] that has been evaluated, by its id.
	parts sync.Map
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	object := cel.MapType(cel.StringType, cel.DynType)
	return cel.NewEnv(append(sumOptions(),
		cel.Variable("args", object), cel.Variable("caller", object), cel.Variable("changes", cel.ListType(object)),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Math(),
	)...)
})

// Compile checks an expression.
func Compile(text string) (*Condition, error) {
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("is empty: write a condition, such as args.body.amount > 100, or leave the key out")
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("is not valid CEL over args, caller and changes: at column %d, %s", first.Location.Column()+1, strings.TrimSuffix(first.Message, " (in container '')"))
	}
	if gives := checked.OutputType(); !gives.IsExactType(cel.BoolType) && !gives.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must be true or false, but gives a value of type %s", gives)
	}
	c := &Condition{text: text, reads: map[string]bool{}, sets: map[weak.Pointer[tool.Changes]]*set{}}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		c.reads[reference.Name] = true
	}
	c.program, err = env.Program(checked, cel.EvalOptions(cel.OptOptimize), shareParts(checked.NativeRep()),
		cel.CostTracking(prices{}), cel.CostLimit(maxCost))
	if err != nil {
		return nil, fmt.Errorf("is not valid CEL: %w", err)
	}
	return c, nil
}

// Restrict makes a rule depend on the condition. One that looks only at the caller
// is settled before any call, so a tool that it denies is never offered.
func (c *Condition) Restrict(rule *tool.Rule) {
	if c.reads["args"] || c.reads["changes"] {
		rule.When = c.holdsOf
		return
	}
	rule.For = func(caller tool.Caller) (bool, error) {
		return c.evaluate(map[string]any{"caller": callerValue(caller)})
	}
}

func (c *Condition) holdsOf(attempt tool.Attempt) (bool, error) {
	values := map[string]any{"caller": callerValue(attempt.Caller)}
	var shared *set
	if c.reads["changes"] {
		shared = c.setOf(attempt.Changes, values)
		if !c.reads["args"] {
			return shared.holds()
		}
		rows, err := shared.rows()
		if err != nil {
			return false, err
		}
		values = map[string]any{"caller": values["caller"], "changes": rows, partsName: &shared.parts}
	}
	var arguments any
	if err := claims.Unmarshal(attempt.Arguments, &arguments); err != nil {
		return false, err
	}
	values["args"] = arguments
	return c.evaluate(values)
}

// setOf reads a change set once. Without that, judging each of its rows would read them all.
func (c *Condition) setOf(changes *tool.Changes, values map[string]any) *set {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := weak.Make(changes)
	if known := c.sets[key]; known != nil {
		return known
	}
	arguments, s := changes.Arguments, new(set)
	s.rows = sync.OnceValues(func() ([]any, error) {
		rows := make([]any, len(arguments))
		for i := range rows {
			if err := claims.Unmarshal(arguments[i], &rows[i]); err != nil {
				return nil, err
			}
		}
		return rows, nil
	})
	s.holds = sync.OnceValues(func() (bool, error) {
		rows, err := s.rows()
		if err != nil {
			return false, err
		}
		return c.evaluate(map[string]any{"caller": values["caller"], "changes": rows})
	})
	c.sets[key] = s
	runtime.AddCleanup(changes, c.forget, key)
	return s
}

func (c *Condition) forget(key weak.Pointer[tool.Changes]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.sets, key)
}

func (c *Condition) evaluate(values map[string]any) (bool, error) {
	result, _, err := c.program.Eval(values)
	if err != nil {
		return false, fmt.Errorf("%s: %w", c.text, explain(err))
	}
	holds, ok := result.Value().(bool)
	if !ok {
		return false, fmt.Errorf("%s gives a %s, not true or false", c.text, result.Type().TypeName())
	}
	return holds, nil
}

// callerValue has the claims as ${caller.CLAIM} names them. Roles is a list even if there are none.
func callerValue(caller tool.Caller) map[string]any {
	value := make(map[string]any, len(caller.Claims)+3)
	maps.Copy(value, caller.Claims)
	for _, name := range []string{"sub", "name"} {
		if claim, ok := caller.Claim(name); ok {
			value[name] = claim
		}
	}
	value["roles"] = caller.Roles
	return value
}
