package index_test

import (
	"context"
	"fmt"
	"log"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

func Example() {
	x := index.New([]*tool.Tool{
		{Name: "listOrders", Operation: "GET /orders"},
		{Name: "refund", Operation: "POST /orders/{id}/refund"},
		{Name: "listProducts", Operation: "GET /products"},
	}, index.Config{})

	matches, err := x.Search(context.Background(), index.Query{Text: "I would like a refund"})
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range matches {
		fmt.Println(m.Tool.Name+":", m.Reason)
	}
	// Output:
	// refund: matches refund
	// listOrders: produces the id that refund needs
}

func Example_learning() {
	x := index.New([]*tool.Tool{
		{Name: "listIssues", Operation: "GET /issues"},
		{Name: "deleteIssue", Operation: "DELETE /issues/{id}"},
		{Name: "deleteUser", Operation: "DELETE /users/{id}"},
	}, index.Config{Examples: []index.Example{{Query: "Any new tickets?", Tools: []string{"GET /issues"}}}})

	matches, err := x.Search(context.Background(), index.Query{Text: "Remove ticket 7", Top: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(matches[0].Tool.Name)
	// Output: deleteIssue
}
