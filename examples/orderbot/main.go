// Orderbot takes orders for the demo shop with a flow, and hands other questions
// to an agent. Without -model, a script stands in for the model and needs no key.
//
//	go run ./examples/orderbot
//	go run ./examples/orderbot -model qwen3 -model-url http://localhost:11434/v1
//
// The errand.yaml beside it is much the same bot without Go.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool/openapi"
)

func main() {
	name := flag.String("model", "", "a model that speaks OpenAI's protocol")
	url := flag.String("model-url", "", "its server, if not OpenAI's")
	flag.Parse()
	var m model.Model = modeltest.Always(script)
	if *name != "" {
		m = openai.New(*name, model.Config{BaseURL: *url})
	}
	if err := run(context.Background(), m, os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, m model.Model, in io.Reader, out io.Writer) error {
	shop, err := demo.Start(demo.Config{})
	if err != nil {
		return err
	}
	defer shop.Close()
	api, err := openapi.Load(ctx, shop.URL+demo.DocumentPath, openapi.Config{BaseURL: shop.URL})
	if err != nil {
		return err
	}
	bot, err := newBot(api, m)
	if err != nil {
		return err
	}
	rt := errand.New(bot, errand.Config{})
	defer rt.Close(ctx)
	go rt.Work(ctx) // for the timer

	session := rt.Session("customer")
	after, err := session.Send(ctx, event.Signal{Topic: flow.StartSignal})
	for lines := bufio.NewScanner(in); err == nil; {
		approving := false
		for e, err := range session.Follow(ctx, after) {
			if err != nil {
				return err
			}
			approving = show(out, e) || approving
		}
		line := ""
		for line == "" {
			if !lines.Scan() {
				return lines.Err()
			}
			line = strings.TrimSpace(lines.Text())
		}
		if decision, ok := decisions[strings.ToLower(line)]; ok && approving {
			after, err = session.Answer(ctx, errand.Answer{Decision: decision})
		} else {
			after, err = session.Send(ctx, errand.Text(line))
		}
	}
	return err
}

var decisions = map[string]event.Decision{"yes": event.Approve, "y": event.Approve, "no": event.Deny, "n": event.Deny}

// show prints what the customer should see, and reports whether it asks for approval.
func show(out io.Writer, e event.Event) bool {
	switch e := e.(type) {
	case event.Message:
		if e.Text != "" {
			fmt.Fprintln(out, e.Text)
		}
	case event.InputRequested:
		var schema struct {
			Properties struct{ Answer struct{ Enum []string } }
		}
		_ = json.Unmarshal(e.Schema, &schema, json.MatchCaseInsensitiveNames(true)) // a question need not have options
		fmt.Fprintln(out, e.Message)
		for i, option := range schema.Properties.Answer.Enum {
			fmt.Fprintf(out, "  %d. %s\n", i+1, option)
		}
	case event.ApprovalRequested:
		fmt.Fprintf(out, "Go ahead with %s? (yes or no)\n", e.Operation)
		return true
	case event.Error:
		fmt.Fprintln(out, "That did not work:", e.Message)
	}
	return false
}

// script names the cheapest product, whatever it is asked.
func script(req *model.Request) (model.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	if last.Role != model.RoleTool {
		return modeltest.Call("listProducts", `{"sort":"cheapest"}`)(req)
	}
	var found struct{ Products []item }
	if err := json.Unmarshal([]byte(last.Text), &found, json.MatchCaseInsensitiveNames(true)); err != nil || len(found.Products) == 0 {
		return model.Reply{}, fmt.Errorf("the shop listed no products: %.200s", last.Text)
	}
	return model.Reply{Text: "(scripted) Our cheapest product is the " + found.Products[0].Name + "."}, nil
}
