// Command schedules serves an agent with schedules, for the console's tests.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/schedule"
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
	var schedules schedule.Scheduler
	rt := errand.New(&errand.Agent{
		Model: modeltest.New(
			modeltest.Call("create_schedule", `{"name":"digest","cron":"0 9 * * MON","zone":"Europe/Berlin","text":"Summarise the <b>new</b> issues."}`),
			modeltest.Say("It is set up."),
		),
		Builtins: schedules.Tools(),
		Tools: tool.Set{
			tool.New("pay", "Pay the rent.", func(context.Context, map[string]int) (string, error) { return "paid", nil }),
			tool.Read("count", "Count the labels.", func(context.Context, struct{}) (int, error) { return 0, errors.New("line 3: no such label") }),
		},
	}, errand.Config{})
	schedules.Attach(rt)
	if err := schedules.Declare(ctx,
		schedule.Schedule{Name: "rent", Cron: "@every 1s", Recipe: "pay", Input: []byte(`{"euros":900}`)},
		schedule.Schedule{Name: "labels", Cron: "@every 1s", Recipe: "count"},
	); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return server.New(rt, server.Config{Token: "test-token", Schedules: &schedules}).Serve(ctx, listener)
}
