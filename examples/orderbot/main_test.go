package main

import (
	"strings"
	"testing"

	"github.com/errand/errand/model/modeltest"
)

func TestTheFlowOrdersAndTheAgentOnlyReads(t *testing.T) {
	m := modeltest.Always(script)
	in := strings.NewReader(strings.Join([]string{
		"what is cheap here?",
		"buy a notebook", "help", "1", "1", "a few", "2", "y",
		"place an order", "phones", "1", "1", "1", "no",
		"place an order", "never mind",
	}, "\n"))
	var out strings.Builder
	if err := run(t.Context(), m, in, &out); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, want := range []string{
		"Welcome", "Our cheapest product is",
		"Which one?", "I take orders", "Which one?", "Which kind?", "How many?", "How many?", "POST /orders", " is placed.",
		"What are you looking for?", "POST /orders", "Nothing was ordered.",
		"I have dropped that order.",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("no %q in its place in\n%s", want, &out)
		}
	}
	if requests := m.Requests(); len(requests) != 2 {
		t.Errorf("the model was asked %d times", len(requests))
	}
	for _, offered := range m.Requests()[0].Tools {
		if offered.Name == "placeOrder" {
			t.Error("the model could have placed an order")
		}
	}
}
