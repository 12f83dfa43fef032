package errand_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
)

// tickets gives each message a number.
type tickets struct{}

func (tickets) Handle(_ context.Context, t *errand.Turn) (errand.Rest, error) {
	var asked []string
	answered := 0
	for _, e := range t.Events(0) {
		switch e := e.(type) {
		case event.Text:
			asked = append(asked, e.Text)
		case event.Message:
			answered++
		}
	}
	for i := answered; i < len(asked); i++ {
		t.Emit(event.Message{MessageID: errand.NewID("msg_"), Text: fmt.Sprintf("Ticket %d: %s", i+1, asked[i])})
	}
	return errand.Rest{}, nil
}

func ExampleHandler() {
	session := errand.New(tickets{}, errand.Config{}).Session("desk")
	fmt.Println(session.Ask(context.Background(), "The lamp flickers"))
	fmt.Println(session.Ask(context.Background(), "The door sticks"))
	// Output:
	// Ticket 1: The lamp flickers <nil>
	// Ticket 2: The door sticks <nil>
}

// refundDesk takes each message for the number of an order, and refunds that order.
type refundDesk struct{ agent *errand.Agent }

func (h refundDesk) Agents() []*errand.Agent { return []*errand.Agent{h.agent} }

func (h refundDesk) Handle(ctx context.Context, t *errand.Turn) (errand.Rest, error) {
	for {
		orders, callID, outcome := openRefunds(t)
		switch {
		case len(orders) == 0:
			return errand.Rest{}, nil
		case callID == "":
			arguments, err := json.Marshal(map[string]string{"order": orders[0].Text})
			if err != nil {
				return errand.Rest{}, err
			}
			t.Call("refund", arguments)
		case outcome == "":
			rest, err := h.agent.Perform(ctx, t, errand.Scope{Through: orders[0].Seq})
			if err != nil || rest.For != "" {
				return rest, err
			}
		default:
			t.Emit(event.Message{MessageID: errand.NewID("msg_"), Text: "Refund of " + orders[0].Text + ": " + outcome})
		}
	}
}

// openRefunds returns the messages that have no reply, and how far the first has come.
func openRefunds(t *errand.Turn) (orders []event.Text, callID, outcome string) {
	for _, e := range t.Events(0) {
		switch e := e.(type) {
		case event.Text:
			orders = append(orders, e)
		case event.Message:
			if len(e.Calls) > 0 {
				callID = e.Calls[0].ID
			} else {
				orders, callID, outcome = orders[1:], "", ""
			}
		case event.CallEnded:
			if e.CallID == callID {
				outcome = string(e.Status)
			}
		case event.CallRejected:
			if e.CallID == callID {
				outcome = "rejected"
			}
		}
	}
	return orders, callID, outcome
}

func ExampleAgent_Perform() {
	ctx := context.Background()
	type order struct {
		Order string `json:"order"`
	}
	refund := tool.New("refund", "Refund an order", func(_ context.Context, o order) (string, error) {
		fmt.Println("paid back", o.Order)
		return "done", nil
	})
	session := errand.New(refundDesk{&errand.Agent{Tools: tool.Set{refund}}}, errand.Config{}).Session("desk")

	// The second message comes in place of an answer, and so withdraws the first refund.
	for _, text := range []string{"A-16", "A-17"} {
		reply, err := session.Ask(ctx, text)
		fmt.Printf("%q, waiting: %t\n", reply, errors.Is(err, errand.ErrWaiting))
	}
	after, err := session.Answer(ctx, errand.Answer{Decision: event.Approve, By: "owner"})
	if err != nil {
		log.Fatal(err)
	}
	for e, err := range session.Follow(ctx, after) {
		if err != nil {
			log.Fatal(err)
		}
		if reply, ok := e.(event.Message); ok {
			fmt.Println(reply.Text)
		}
	}
	// Output:
	// "", waiting: true
	// "Refund of A-16: cancelled", waiting: true
	// paid back A-17
	// Refund of A-17: ok
}
