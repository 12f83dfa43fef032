package condition

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/errand/errand/internal/total"
)

// This file adds sum(), since CEL itself has no way to add up a list.

// sumOfRows is what a sum over changes is compiled to. No expression can name it.
const sumOfRows = "@total"

func sumOptions() []cel.EnvOption {
	list := []*cel.Type{cel.ListType(cel.DynType)}
	return []cel.EnvOption{
		cel.Function("sum",
			cel.MemberOverload("list_sum", list, cel.DynType, adding(plainly)),
			cel.Overload("sum_list", list, cel.DynType, adding(plainly))),
		cel.Function(sumOfRows, cel.Overload("total_list", list, cel.DynType, adding(total.Of))),
		cel.Macros(cel.ReceiverMacro("sum", 0, markSumOfRows), cel.GlobalMacro("sum", 1, markSumOfRows)),
	}
}

// markSumOfRows leaves any other sum as it is: an order's lines may well have a discount among them.
func markSumOfRows(factory cel.MacroExprFactory, list ast.Expr, operands []ast.Expr) (ast.Expr, *cel.Error) {
	if len(operands) > 0 { // sum(list), and not list.sum()
		list = operands[0]
	}
	if !names(ast.NavigateExpr(nil, list), "changes") {
		return nil, nil
	}
	return factory.NewCall(sumOfRows, list), nil
}

func plainly(numbers []float64) (sum float64, _ error) {
	for _, n := range numbers {
		sum += n
	}
	return sum, nil
}

// adding makes a CEL function over a list of numbers, whole or not.
func adding(add func([]float64) (float64, error)) cel.OverloadOpt {
	return cel.UnaryBinding(func(list ref.Val) ref.Val {
		var numbers []float64
		for items := list.(traits.Lister).Iterator(); items.HasNext() == types.True; {
			switch item := items.Next().(type) {
			case types.Int, types.Uint, types.Double:
				numbers = append(numbers, float64(item.ConvertToType(types.DoubleType).(types.Double)))
			default:
				return types.NewErr("sum takes numbers, not a %s", item.Type().TypeName())
			}
		}
		sum, err := add(numbers)
		if err != nil {
			return types.WrapErr(err)
		}
		return types.Double(sum)
	})
}
