// Command notes serves the console on an agent with memory, for its browser tests.
// Like the fixture beside it, it prints its URL and ends when its input does.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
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
	agent, book := &errand.Agent{Model: modeltest.Always(answer)}, &memory.Book{Store: new(store.Memory)}
	book.AddTo(agent)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	rt := errand.New(agent, errand.Config{Store: book.Store})
	return server.New(rt, server.Config{Token: "test-token", Notes: book}).Serve(ctx, listener)
}

// answer remembers what follows "Remember: ", and otherwise repeats what it has read.
func answer(req *model.Request) (model.Reply, error) {
	last := req.Messages[len(req.Messages)-1].Text
	if note, ok := strings.CutPrefix(last, "Remember: "); ok {
		return modeltest.Call("remember", fmt.Sprintf(`{"text":%q}`, note))(req)
	}
	return modeltest.Say("I read: " + last)(req)
}
