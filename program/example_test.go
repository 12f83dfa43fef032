package program_test

import (
	"context"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

func ExampleTool() {
	ctx := context.Background()
	prices := tool.Read("prices", "List the prices", func(context.Context, struct{}) ([]int, error) {
		return []int{12, 30, 58}, nil
	})
	scripted := modeltest.New(
		modeltest.Call(program.Name, `{"code":"return (await tools.prices({})).reduce((a, b) => a + b)"}`),
		modeltest.Say("They add up to 100."),
	)
	rt := errand.New(&errand.Agent{Model: scripted, Tools: tool.Set{prices}, Builtins: tool.Set{program.Tool()}}, errand.Config{})
	defer rt.Close(ctx)

	for e, err := range rt.Session("sum").Run(ctx, errand.Text("Add up the prices")) {
		if err != nil {
			fmt.Println(err)
		}
		if ended, ok := e.(event.CallEnded); ok {
			fmt.Println(ended.Tool, "gave", ended.Result)
		}
	}
	// Output:
	// prices gave [12,30,58]
	// run_program gave 100
}
