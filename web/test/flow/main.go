// Command flow serves the console on a small flow, for its browser tests. Like
// the fixture beside it, it prints its URL and ends when its input does.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/server"
)

func main() {
	if err := run(os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	bot, err := flow.New(flow.Config{
		Intents: []intent.Intent{
			{Name: "order", Examples: []string{"order"}}, {Name: "help", Examples: []string{"help"}},
			{Name: "refund", Examples: []string{"refund"}},
		},
		States: []flow.State{
			{Name: "idle", On: []flow.Transition{
				{Intent: "order", To: "choose"}, {Event: "signal.tick", To: "idle"}, {Intent: "refund", To: "refunding"},
				{Event: "signal.kitchen.closed_for_the_night", To: "closed"},
			}},
			{Name: "refunding", Body: func(*flow.Context) error { return errors.New("the bank is closed") }, On: []flow.Transition{{To: "idle"}}},
			{Name: "closed", On: []flow.Transition{{Event: "signal.kitchen.opened_in_the_morning", To: "idle"}, {Intent: "refund", To: "refunding"}}},
			{Name: "choose", Body: choose, On: []flow.Transition{{After: time.Hour, To: "idle"}, {To: "baking"}}},
			{Name: "baking", On: []flow.Transition{{Event: "signal.ready", To: "idle"}}},
			{Name: "<b>help</b>", Global: "help", Body: flow.Say("I take orders.")},
		},
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return server.New(errand.New(bot, errand.Config{}), server.Config{Token: "test-token"}).Serve(ctx, listener)
}

func choose(c *flow.Context) error {
	size, err := c.Choose("Which size?", "small", "large")
	if err == nil {
		c.Replyf("One %s pizza is in the oven.", size)
	}
	return err
}
