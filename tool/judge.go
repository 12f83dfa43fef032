package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/doubt"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/total"
)

// Attempt is what [Rule.When] is asked about. All of it is read-only.
type Attempt struct {
	Caller Caller
	// Arguments are those that would be sent, with any that the policy fixes.
	Arguments jsontext.Value
	// Changes are the rows of the call's change set that the rule matches, the call
	// among them. A read is alone in its set.
	Changes *Changes
}

// Number returns the argument at a dotted path, such as "body.amount". It is an
// error if that is missing or no number.
func (a Attempt) Number(path string) (float64, error) { return numberAt(a.Arguments, path) }

// Changes is the part of a change set that one rule matches. Its rows share one value.
type Changes struct {
	// Arguments holds those of each row.
	Arguments []jsontext.Value

	totals sync.Map // by path
}

// Total adds up [Attempt.Number] over the rows, once however many of them ask.
// It is an error if some are positive and some negative, since one could then hide another.
func (c *Changes) Total(path string) (float64, error) {
	once, _ := c.totals.LoadOrStore(path, sync.OnceValues(func() (float64, error) { return c.addUp(path) }))
	return once.(func() (float64, error))()
}

func (c *Changes) addUp(path string) (_ float64, err error) {
	numbers := make([]float64, len(c.Arguments))
	for i, arguments := range c.Arguments {
		if numbers[i], err = numberAt(arguments, path); err != nil {
			return 0, err
		}
	}
	return total.Of(numbers)
}

func numberAt(arguments jsontext.Value, path string) (float64, error) {
	var pointer string
	for name := range strings.SplitSeq(path, ".") {
		pointer = jsonptr.Append(pointer, name)
	}
	value, _ := jsonptr.Get(arguments, pointer)
	if value.Kind() != '0' {
		return 0, fmt.Errorf("the argument %s is missing or no number", path)
	}
	return strconv.ParseFloat(string(value), 64)
}

// A condition is the part of a rule that is settled for each call. All the tools
// that the rule matches share it.
type condition struct {
	when       func(Attempt) (bool, error) // nil is always
	permission Permission
	approvers  []string
}

// Conditional reports whether [Batch.Judge] may say more of the tool than [Decide].
func (t *Tool) Conditional() bool { return len(t.conditions) > 0 }

// Ruling is what one call needs before it runs.
type Ruling struct {
	Verdict Verdict
	// Approvers holds lists of roles. Each list needs the approval of somebody who
	// holds one of its roles.
	Approvers [][]string
	// Doubt is why rules could not be evaluated. They have applied in their stricter sense.
	Doubt error
}

// And returns what satisfies both rulings.
func (r Ruling) And(other Ruling) Ruling {
	r.Verdict, r.Doubt = max(r.Verdict, other.Verdict), errors.Join(r.Doubt, other.Doubt)
	for _, roles := range other.Approvers {
		if !Satisfies(r.Approvers, roles) {
			needless := func(wider []string) bool { return Satisfies([][]string{roles}, wider) }
			r.Approvers = append(slices.DeleteFunc(slices.Clone(r.Approvers), needless), roles)
		}
	}
	return r
}

// Satisfies reports whether the approval of one of the given lists is also that of
// the wanted one, whichever of its roles the approver holds.
func Satisfies(given [][]string, wanted []string) bool {
	unwanted := func(role string) bool { return !slices.Contains(wanted, role) }
	return slices.ContainsFunc(given, func(roles []string) bool { return len(roles) > 0 && !slices.ContainsFunc(roles, unwanted) })
}

// A Batch is calls that rules see together: the rows of one change set. Its zero
// value is empty.
type Batch struct {
	changes map[*condition]*Changes
}

// Add adds a row, with its tool as each policy over it has it. All rows are added
// before any is judged.
func (b *Batch) Add(ctx context.Context, arguments jsontext.Value, views ...*Tool) {
	if b.changes == nil {
		b.changes = map[*condition]*Changes{}
	}
	var added []*condition
	for _, t := range views {
		for _, c := range t.conditions {
			if !slices.Contains(added, c) { // or a total would count the row twice
				rows := cmp.Or(b.changes[c], new(Changes))
				rows.Arguments, b.changes[c], added = append(rows.Arguments, t.asSent(ctx, arguments)), rows, append(added, c)
			}
		}
	}
}

// Judge is the one rule for what a call needs, whoever makes it: a model, a person,
// a program, a flow, a sub-agent or an MCP client. It is [Decide], with the rules
// that look at the call itself.
func (b *Batch) Judge(ctx context.Context, t *Tool, arguments jsontext.Value, autonomy Autonomy) (ruling Ruling) {
	permission := t.Permission
	attempt := Attempt{Caller: CallerOf(ctx), Arguments: t.asSent(ctx, arguments)}
	for _, c := range t.conditions {
		attempt.Changes = cmp.Or(b.changes[c], &Changes{Arguments: []jsontext.Value{attempt.Arguments}})
		applies, err := evaluate(c.when, attempt)
		if err != nil && c.permission == Deny {
			err = doubt.Denial{Err: err}
		}
		ruling.Doubt = errors.Join(ruling.Doubt, err)
		if !applies && err == nil {
			continue
		}
		if permission != Deny && (err == nil || c.permission != Allow) {
			permission = cmp.Or(c.permission, permission)
		}
		if len(c.approvers) > 0 {
			ruling = ruling.And(Ruling{Verdict: AsksEveryTime, Approvers: [][]string{c.approvers}})
		}
	}
	ruling.Verdict = max(ruling.Verdict, decide(t, permission, autonomy))
	return ruling
}

// asSent adds the fixed arguments. If that fails, so does the call.
func (t *Tool) asSent(ctx context.Context, arguments jsontext.Value) jsontext.Value {
	if t.complete == nil {
		return arguments
	}
	return t.complete(ctx, arguments)
}

// evaluate calls a rule's function, if it has one. A panic counts as an error.
func evaluate[T any](holds func(T) (bool, error), subject T) (applies bool, err error) {
	if holds == nil {
		return true, nil
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a rule panicked: %v", p)
		}
	}()
	return holds(subject)
}
