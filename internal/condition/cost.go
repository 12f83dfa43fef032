package condition

import (
	"errors"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"github.com/errand/errand/internal/doubt"
)

// This file bounds the work of one evaluation, since a model chooses how large the arguments are.

// maxCost is in CEL's units, of about one operation each.
// Adding up the 20,000 rows of the largest program takes 320,000.
const maxCost = 5_000_000

// bytesPerUnit is CEL's own price for going through a string.
const bytesPerUnit = 10

// walksList holds the functions that go through a list.
var walksList = map[string]bool{operators.In: true, "sum": true, sumOfRows: true, "math.@max": true, "math.@min": true}

// comparesValues holds the operators that go through all that is nested in their operands.
var comparesValues = map[string]bool{operators.Equals: true, operators.NotEquals: true, operators.In: true}

// prices charges by size for the calls that CEL would count as one unit:
// ours, and those whose types it learns only when it runs, as with any argument.
type prices struct{}

func (prices) CallCost(function, overload string, operands []ref.Val, _ ref.Val) *uint64 {
	if comparesValues[function] && isContainer(operands[0]) && isContainer(operands[1]) {
		return new(deepSize(operands[0]) + deepSize(operands[1]))
	}
	if overload != "" && !walksList[function] {
		return nil
	}
	cost := uint64(1)
	for _, operand := range operands {
		switch operand := operand.(type) {
		case types.String:
			cost += uint64(len(operand) / bytesPerUnit)
		case traits.Lister:
			if walksList[function] {
				cost += uint64(operand.Size().(types.Int)) //nolint:gosec // a size is never negative
			}
		}
	}
	return &cost
}

func isContainer(value ref.Val) bool {
	_, ok := value.(traits.Iterable)
	return ok
}

// deepSize prices a value with all that it holds.
func deepSize(value ref.Val) uint64 {
	size := uint64(1)
	switch value := value.(type) {
	case types.String:
		size += uint64(len(value) / bytesPerUnit)
	case traits.Mapper:
		for keys := value.Iterator(); keys.HasNext() == types.True; {
			size += deepSize(value.Get(keys.Next()))
		}
	case traits.Lister:
		for items := value.Iterator(); items.HasNext() == types.True; {
			size += deepSize(items.Next())
		}
	}
	return size
}

// explain puts the error of an evaluation that passed the limit in plain words.
func explain(err error) error {
	if stop, ok := errors.AsType[interpreter.EvalCancelledError](err); ok && stop.Cause == interpreter.CostLimitExceeded {
		return doubt.TooCostly
	}
	return err
}
