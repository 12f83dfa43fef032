package flow

import (
	"cmp"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Condition narrows a transition.
type Condition func(v *View) bool

// Is returns a condition that holds if the event has the type E and, unless
// test is nil, passes it.
func Is[E event.Event](test func(E) bool) Condition {
	return func(v *View) bool {
		e, ok := v.Event().(E)
		return ok && (test == nil || test(e))
	}
}

// All returns a condition that holds if each of conditions does.
func All(conditions ...Condition) Condition {
	return func(v *View) bool {
		for _, holds := range conditions {
			if !holds(v) {
				return false
			}
		}
		return true
	}
}

// Compare returns a condition on a variable or any other path of [View.Value].
// The operator is ==, !=, <, <=, >, >= or, for a text or a list, contains. Numbers
// compare by value even if they are written as text, and what is missing is nil.
func Compare(path, operator string, value any) Condition {
	wanted, err := json.Marshal(value, lenient)
	return func(v *View) bool {
		if err != nil {
			v.fail("compare %s: %v", path, err)
		}
		got := v.Value(path)
		order, ordered := compare(got, wanted)
		switch operator {
		case "==":
			return ordered && order == 0
		case "!=":
			return !ordered || order != 0
		case "<", "<=", ">", ">=":
			return ordered && (order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>' || order == 0 && len(operator) == 2)
		case "contains":
			return contains(got, wanted)
		default:
			v.fail("%q is not one of ==, !=, <, <=, >, >= and contains", operator)
			return false
		}
	}
}

func contains(whole, part jsontext.Value) bool {
	if whole.Kind() == '"' {
		return strings.Contains(strings.ToLower(jsonptr.Text(whole)), strings.ToLower(jsonptr.Text(part)))
	}
	for _, item := range jsonptr.Children(whole) {
		if order, ordered := compare(item, part); ordered && order == 0 {
			return true
		}
	}
	return false
}

// compare orders two numbers or two texts. Other values are equal or have no order.
func compare(a, b jsontext.Value) (order int, ordered bool) {
	x, y := number(a), number(b)
	switch texts := a.Kind() == '"' && b.Kind() == '"'; {
	case x != nil && y != nil:
		return x.Cmp(y), true
	case texts:
		return strings.Compare(jsonptr.Text(a), jsonptr.Text(b)), true
	default:
		return 0, jsonptr.Equal(jsontext.Value(cmp.Or(string(a), "null")), b)
	}
}

// number reads a number, even one that is written as text, or returns nil.
func number(value jsontext.Value) *big.Float {
	return jsonptr.Number(jsontext.Value(jsonptr.Text(value)))
}
