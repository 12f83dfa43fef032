// Command changes serves the console for the browser tests of change sets and
// programs: an issue tracker, and a model that makes the calls that were posted
// to /test/calls. It prints its URL, and ends when its input does.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

func main() {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	listener, err := net.Listen("tcp", os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	k := &tracker{gate: make(chan struct{})}
	s := newServer(k.tools())
	s.Mount("POST /test/continue", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { k.gate <- struct{}{} }))
	s.Mount("POST /test/issue", http.HandlerFunc(k.serveEdit))
	s.Mount("POST /test/sent", http.HandlerFunc(k.serveSent))
	fmt.Printf("http://%s\n", listener.Addr())
	if err := s.Serve(ctx, listener); err != nil {
		log.Fatal(err)
	}
}

func newServer(tools tool.Source) *server.Server {
	// The calls of each agent's next step, as [tool, arguments].
	var steps atomic.Pointer[map[string][][2]jsontext.Value]
	agent := func(name string) *errand.Agent {
		step := func(req *model.Request) (reply model.Reply, err error) {
			if req.Messages[len(req.Messages)-1].Role != model.RoleUser {
				return model.Reply{Text: "That is settled."}, nil
			}
			for _, c := range (*steps.Load())[name] {
				reply.Calls = append(reply.Calls, model.Call{Name: string(c[0][1 : len(c[0])-1]), Arguments: string(c[1])})
			}
			return reply, nil
		}
		return &errand.Agent{Name: name, Model: modeltest.Always(step), Tools: tools, Builtins: tool.Set{program.Tool()}}
	}
	lead := agent("lead")
	lead.Team = []*errand.Agent{agent("helper")}
	s := server.New(errand.New(lead, errand.Config{}), server.Config{Token: "test-token"})
	s.Mount("POST /test/calls", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var next map[string][][2]jsontext.Value
		if err := json.UnmarshalRead(r.Body, &next); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
		steps.Store(&next)
	}))
	return s
}
