// People serves a billing assistant to all who can sign in. A large refund needs a manager.
package main

import (
	"cmp"
	"context"
	"log"
	"net"
	"os"
	"os/signal"

	"github.com/errand/errand"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/oidc"
	"github.com/errand/errand/tool"
)

type refund struct {
	Amount int `json:"amount"`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	pay := tool.New("refund", "Refund an amount", func(ctx context.Context, r refund) (string, error) {
		log.Printf("refunded %d to %s", r.Amount, errand.CallerOf(ctx).ID)
		return "refunded", nil
	})
	policy := tool.Policy{Rules: []tool.Rule{{
		Approvers: []string{"manager"},
		When: func(call tool.Attempt) (bool, error) {
			amount, err := call.Number("amount")
			return amount > 100, err
		},
	}}}
	agent := &errand.Agent{Model: openai.New("gpt-6-luna"), Instructions: "You help ${caller.name}.", Tools: policy.Apply(tool.Set{pay})}

	provider, err := oidc.New(oidc.Config{Issuer: os.Getenv("ISSUER"), Audience: []string{"errand"}, ClientID: "errand-console"})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("ADDR"), "127.0.0.1:8420"))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("the console is at http://%s", listener.Addr())
	s := server.New(errand.New(agent, errand.Config{}), server.Config{Provider: provider})
	if err := s.Serve(ctx, listener); err != nil {
		log.Print(err)
	}
}
