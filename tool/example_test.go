package tool_test

import (
	"context"
	"fmt"
	"log"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
)

func ExampleNew() {
	type claim struct {
		Cents   int       `json:"cents" jsonschema:"the amount to pay back"`
		Note    string    `json:"note,omitempty"`
		Receipt tool.File `json:"receipt"`
	}
	file := tool.New("file_claim", "File an expense claim.", func(_ context.Context, c claim) (string, error) {
		return fmt.Sprintf("filed %d cents with %s", c.Cents, c.Receipt.Name), nil
	})

	result, err := file.Run(context.Background(), tool.Call{
		Arguments: jsontext.Value(`{"cents":1250,"receipt":"taxi"}`),
		Files:     map[string]event.Attachment{"taxi": {Name: "taxi.pdf"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Value)
	// Output: "filed 1250 cents with taxi.pdf"
}

func ExamplePolicy() {
	catalogue := tool.Set{
		{Name: "listOrders", Operation: "PATCH /orders"},
		{Name: "placeOrder", Operation: "POST /orders"},
		{Name: "dropUser", Operation: "DELETE /admin/users/{id}"},
	}
	policy := tool.Policy{
		Exclude: []tool.Selector{{Path: tool.Patterns{"/admin/*"}}},
		Rules:   []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"list*"}}, ReadOnly: new(true)}},
	}
	tools, err := policy.Apply(catalogue).Tools(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range tools {
		fmt.Println(t.Name, tool.Decide(t, "").Permission())
	}
	// Output:
	// listOrders allow
	// placeOrder ask
}
