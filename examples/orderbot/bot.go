package main

import (
	"errors"
	"slices"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

type object = map[string]any

// item is a product or one of its variants.
type item struct {
	ProductID, VariantID, Name string
	Variants                   []item
}

// newBot fixes the steps of an order, and leaves all other questions to a model
// that can only read.
func newBot(shop tool.Source, m model.Model) (*flow.Flow, error) {
	// The cart needs no approval. Placing the order does, like any other change.
	policy := tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"addToCart", "clearCart"}}, Permission: tool.Allow}}}
	return flow.New(flow.Config{
		Agent: &errand.Agent{Model: m, Tools: policy.Apply(shop)},
		Entities: []intent.Entity{{Name: "category", Values: []intent.Value{
			{Value: "laptops", Synonyms: []string{"laptop", "notebook"}},
			{Value: "phones", Synonyms: []string{"phone", "mobile"}},
			{Value: "headphones"},
		}}},
		Intents: []intent.Intent{
			{Name: "order", Examples: []string{"I want to order a {category}", "buy {category}", "place an order"}, Parameters: []intent.Parameter{{Name: "category"}}},
			{Name: "cancel", Examples: []string{"cancel", "never mind"}},
			{Name: "help", Examples: []string{"help", "what can you do"}},
		},
		Fallback: advise,
		States: []flow.State{
			{Name: "welcome", Body: flow.Say("Welcome to the shop. Ask me anything, or place an order."), On: []flow.Transition{{To: "idle"}}},
			{Name: "idle", Tasks: []flow.Task{advice}, On: []flow.Transition{{Intent: "order", To: "choose"}}},
			{Name: "choose", Body: choose, On: []flow.Transition{
				{Intent: "cancel", To: "dropped"},
				{After: 10 * time.Minute, To: "dropped"},
				{To: "checkout"},
			}},
			{Name: "checkout", Body: checkout, On: []flow.Transition{{To: "idle"}}},
			{Name: "dropped", Body: flow.Say("I have dropped that order."), On: []flow.Transition{{To: "idle"}}},
			{Name: "help", Global: "help", Body: flow.Say("I take orders, and answer questions about the products.")},
		},
	})
}

var advice = flow.Task{
	Instructions: `Answer questions about the products. To order, the customer says "place an order".`,
	Tools:        tool.Patterns{"listProducts", "getProduct", "listReviews"},
}

func advise(c *flow.Context) error {
	_, err := c.Agent(advice)
	return err
}

// choose reads as if it waited at each question. In fact it ends there, and is
// replayed from the log when the answer comes.
func choose(c *flow.Context) (err error) {
	category := c.Param("category")
	if category == "" {
		if category, err = c.Choose("What are you looking for?", "laptops", "phones", "headphones"); err != nil {
			return err
		}
	}
	var found struct{ Products []item }
	if err := c.Call("listProducts", object{"category": category, "sort": "cheapest"}, &found); err != nil {
		return err
	}
	product, err := pick(c, "Which one?", found.Products)
	if err != nil {
		return err
	}
	if err := c.Call("getProduct", object{"product_id": product.ProductID}, &product); err != nil {
		return err
	}
	variant, err := pick(c, "Which kind?", product.Variants)
	if err != nil {
		return err
	}
	quantity, err := flow.AskFor[uint](c, "How many?")
	c.Set("line", object{"variant_id": variant.VariantID, "quantity": quantity})
	return err
}

func pick(c *flow.Context, question string, items []item) (item, error) {
	var names []string
	for _, it := range items {
		names = append(names, it.Name)
	}
	name, err := c.Choose(question, names...)
	if err != nil {
		return item{}, err
	}
	return items[slices.Index(names, name)], nil
}

func checkout(c *flow.Context) error {
	if err := c.Call("clearCart", nil, nil); err != nil {
		return err
	}
	if err := c.Call("addToCart", object{"body": c.Value("line")}, nil); err != nil {
		return err
	}
	var order struct{ OrderID string }
	switch err := c.Call("placeOrder", nil, &order); {
	case errors.Is(err, flow.ErrDenied):
		c.Reply("Nothing was ordered.")
	case err != nil:
		return err
	default:
		c.Replyf("Order %s is placed.", order.OrderID)
	}
	return nil
}
