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

func ExampleWithChange() {
	type price struct {
		Product string `json:"product"`
		Cents   int    `json:"cents"`
	}
	prices := map[string]int{"tea": 250}
	set := tool.New("set_price", "Set a product's price.", func(_ context.Context, p price) (price, error) {
		prices[p.Product] = p.Cents
		return p, nil
	})
	tool.WithChange(set, func(_ context.Context, p price, _ tool.Look) (tool.Change, error) {
		old := prices[p.Product]
		return tool.Change{
			Summary: "Set a price", Subject: p.Product, Thing: "price of " + p.Product,
			Fields: []tool.FieldChange{tool.Edit("cents", old, p.Cents)},
			Undo:   tool.UndoBy("set_price", price{p.Product, old}),
		}, nil
	})

	change, err := set.Change(context.Background(), tool.Call{Arguments: jsontext.Value(`{"product":"tea","cents":300}`)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(change.Summary, "of", change.Subject, change.Fields[0].Old, "→", change.Fields[0].New)
	undo := change.Undo(nil)
	fmt.Println("undo:", undo.Tool, undo.Arguments, "if it still is", undo.Expect["cents"])
	// Output:
	// Set a price of tea 250 → 300
	// undo: set_price {"product":"tea","cents":250} if it still is 300
}

func ExampleUndoFrom() {
	type booking struct {
		ID int `json:"id"`
	}
	undo := tool.UndoFrom("cancel_booking", func(made booking) booking { return made })
	fmt.Println(undo(nil) == nil, undo(&tool.Result{Value: jsontext.Value(`{"id":7,"room":"A"}`)}).Arguments)
	// Output: true {"id":7}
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
