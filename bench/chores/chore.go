package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/scenario"
)

// chore is a request, the two ways in which the scripted model does it, and how to
// tell that it was done.
type chore struct {
	name, on, request string
	// collections are those of Kinto that it needs.
	collections []string

	// uses lists the operations of both ways.
	uses []*operation
	// code is the program. It names an operation as @id.
	code string
	// reads holds the fields of results that the code uses. The model must have seen
	// their names, or else it makes these calls first.
	reads []read
	// byCalls does the chore without a program, and returns the answer.
	byCalls func(m *caller) string

	// answer lists what the model's last words must contain, and wrong what they must not.
	answer, wrong []string
	// check looks at the server afterwards.
	check func(s *server) error
}

// operation is one of an API's.
type operation struct {
	scenario.Operation
	// id is its operationId.
	id string
	// sample has every argument that the scripts give it.
	sample string
}

func newOperation(id, name, phrase, sample string) *operation {
	return &operation{scenario.Operation{Name: name, Phrase: phrase}, id, sample}
}

func (op *operation) path() string {
	_, path, _ := strings.Cut(op.Name, " ")
	return path
}

// with returns a call whose arguments have these members.
func (op *operation) with(format string, args ...any) call {
	return call{op, jsontext.Value("{" + fmt.Sprintf(format, args...) + "}")}
}

// call has its arguments as errand takes them.
type call struct {
	op        *operation
	arguments jsontext.Value
}

// read is a call, and the fields that are needed of its result or of each item, as pointers.
type read struct {
	call
	fields []string
}

func (c call) needing(fields ...string) read { return read{c, fields} }

// each returns a call for each item.
func each(items []jsontext.Value, do func(item jsontext.Value) call) (calls []call) {
	for _, item := range items {
		calls = append(calls, do(item))
	}
	return calls
}

// sameSet reports how two lists differ, whatever their order.
func sameSet(what string, got, want []string) error {
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("%s: there are %d and should be %d: %.200v", what, len(got), len(want), fmt.Sprint(got))
	}
	return nil
}

// numbers returns text for each number from first to last.
func numbers(format string, first, last int) (texts []string) {
	for n := first; n <= last; n++ {
		texts = append(texts, fmt.Sprintf(format, n))
	}
	return texts
}

func number(item jsontext.Value, pointer string) int {
	n, _ := strconv.Atoi(field(item, pointer)) // a wrong field gives a wrong answer
	return n
}

// largest returns the key with the largest total.
func largest(totals map[string]int) (key string) {
	for k, total := range totals {
		if total > totals[key] {
			key = k
		}
	}
	return key
}
