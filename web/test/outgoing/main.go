// Command outgoing serves the console with a subscription whose receiver is gone at
// first, for its browser tests. It prints its URL and ends when its input does.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"sync/atomic"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/notify"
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
	pay := tool.New("pay", "Pay the bill.", func(context.Context, struct{}) (string, error) { return "paid", nil })
	rt := errand.New(&errand.Agent{Tools: tool.Set{pay}, Model: modeltest.Always(modeltest.Call("pay", "{}"))}, errand.Config{})
	var back atomic.Bool
	_, err := notify.Start(ctx, rt.Store(), notify.Subscriber{
		Name: "<b>a/b</b>", Events: []string{"approval.requested"}, Receiver: "https://hooks.example.com", Logger: slog.New(slog.DiscardHandler),
		Receive: func(context.Context, notify.Notice) error {
			if back.Swap(true) {
				return nil
			}
			return notify.ErrGone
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
	return server.New(rt, server.Config{Token: "test-token"}).Serve(ctx, listener)
}
