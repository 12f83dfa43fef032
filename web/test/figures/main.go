// Command figures serves the console on a flow whose agents do as they are told and
// spend known amounts, for the browser tests of its figures. Like the fixture beside
// it, it prints its URL and ends when its input does.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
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
	handler, err := newFlow()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	quiet := slog.New(slog.DiscardHandler)
	return server.New(errand.New(handler, errand.Config{Logger: quiet}), server.Config{Token: "test-token", Logger: quiet}).Serve(ctx, listener)
}

func newFlow() (*flow.Flow, error) {
	state := func(name, next string, task flow.Task) flow.State {
		return flow.State{Name: name, Tasks: []flow.Task{task}, On: []flow.Transition{{Event: "signal.next", To: next}}, Fallback: func(c *flow.Context) error {
			_, err := c.Agent(task)
			return err
		}}
	}
	researcher := &errand.Agent{Name: "researcher", Tools: tools(), Model: obedient(event.Usage{Input: 50_000, Output: 5_000})}
	lead := &errand.Agent{
		Name: "lead", Tools: tools(), Builtins: tool.Set{builtin.UI()}, Team: []*errand.Agent{researcher},
		Model: obedient(event.Usage{Input: 1000, Cached: 400, Output: 100}), Approval: errand.Approval{Autonomy: tool.Supervised},
		Prices: errand.Prices{"m": {Input: 10, Output: 50}},
	}
	return flow.New(flow.Config{Agent: lead, States: []flow.State{
		state("open", "quoting", flow.Task{}), state("quoting", "open", flow.Task{Tools: tool.Patterns{"price"}}),
	}})
}

func tools() tool.Set {
	nothing := func(context.Context, struct{}) (string, error) { return "ok", nil }
	buy, label := tool.New("buy", "Buy an item", nothing), tool.New("label", "Label an item", nothing)
	buy.Risk, label.Risk = event.RiskHigh, event.RiskMedium
	stock := tool.Read("stock", "Count an item's stock", nothing)
	stock.Run = func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{Value: []byte(`"Try later"`), Failed: true, Status: 503}, nil
	}
	slow := tool.Read("price", "Find an item's price", func(context.Context, struct{}) (string, error) {
		time.Sleep(time.Second)
		return "12", nil
	})
	return tool.Set{buy, label, stock, slow}
}

// obedient takes "TOOL ARGUMENTS" for a call to make, "break" for a failure, and anything else for a greeting.
func obedient(usage event.Usage) model.Model {
	return modeltest.Always(func(req *model.Request) (model.Reply, error) {
		last, reply := req.Messages[len(req.Messages)-1], model.Reply{Model: "scripted:m", Usage: usage}
		called, arguments, _ := strings.Cut(last.Text, " ")
		switch {
		case last.Text == "break":
			return model.Reply{}, errors.New("the model is broken")
		case last.Role == model.RoleUser && strings.HasPrefix(arguments, "{"):
			reply.Calls = []model.Call{{Name: called, Arguments: arguments}}
		default:
			reply.Text = "Done."
		}
		return reply, nil
	})
}
