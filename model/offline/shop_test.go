package offline_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/model/offline"
	"github.com/errand/errand/tool/openapi"
)

// use says words, picks the operation, fills in each form in turn and approves.
// It returns the last message.
func use(t *testing.T, session *errand.Session, words, operation string, forms ...string) (said string) {
	t.Helper()
	values := append([]string{fmt.Sprintf(`{"operation":%q}`, operation)}, forms...)
	events := session.Run(t.Context(), errand.Text(words))
	for {
		var answer *errand.Answer
		for e, err := range events {
			if err != nil {
				t.Fatalf("%s: %v", words, err)
			}
			switch e := e.(type) {
			case event.Message:
				said = cmp.Or(e.Text, said)
			case event.ApprovalRequested:
				answer = &errand.Answer{Decision: event.Approve}
			case event.InputRequested:
				if len(values) == 0 {
					t.Fatalf("%s: one question too many: %s", words, e.Message)
				}
				answer, values = &errand.Answer{Decision: event.Approve, Value: []byte(values[0])}, values[1:]
			}
		}
		if answer == nil {
			return said
		}
		after, err := session.Answer(t.Context(), *answer)
		if err != nil {
			t.Fatalf("%s: %v", words, err)
		}
		events = session.Follow(t.Context(), after)
	}
}

func TestNewcomerOrdersALaptop(t *testing.T) {
	shop, err := demo.Start(demo.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	api, err := openapi.Parse(t.Context(), shop.Document, openapi.Config{})
	if err != nil {
		t.Fatal(err)
	}
	session := errand.New(&errand.Agent{Model: offline.New(), Tools: api}, errand.Config{}).Session("newcomer")
	for _, step := range []struct {
		words, operation string
		forms            []string
		want             string
	}{
		{"zzzz", "", nil, "No operation matches"},
		{"show laptops", "listProducts", []string{`{"category":"laptops"}`}, "| heron | Orvelle Heron 16 |"},
		{"add to cart", "addToCart", []string{`{"body":{"variant_id":"heron-64"}}`}, "**total**: 2899"},
		{"show the cart", "getCart", nil, "| heron-64 |"},
		{"add an address", "addAddress", []string{`{"body":{"street":" ","city":"B"}}`, `{"body":{"street":"A","city":"B"}}`}, "**address_id**: a2"},
		{"place the order", "placeOrder", []string{`{}`}, "**order_id**: o1"},
		{"pay", "payOrder", []string{`{"order_id":"o9"}`}, "Choose from: o1"},
		{"pay", "payOrder", []string{`{"order_id":"o1"}`}, "**status**: paid"},
	} {
		got := use(t, session, step.words, step.operation, step.forms...)
		t.Log(got)
		if !strings.Contains(got, step.want) {
			t.Fatalf("%s: the answer lacks %q", step.words, step.want)
		}
	}
}
