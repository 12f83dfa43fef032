package remote_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/remote"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/a2a"
)

func ExampleAgent() {
	ctx := context.Background()
	// Another errand stands in for the agent elsewhere.
	theirs := errand.New(&errand.Agent{Model: modeltest.New(modeltest.Say("Invoice 7 is paid."))}, errand.Config{})
	defer theirs.Close(ctx)
	elsewhere := server.New(theirs, server.Config{})
	a2a.Mount(elsewhere, a2a.Config{})
	web := httptest.NewServer(elsewhere)
	defer web.Close()

	billing, err := remote.Agent(remote.Config{Name: "billing", Description: "Knows invoices", URL: web.URL, Token: elsewhere.Token()})
	if err != nil {
		log.Fatal(err)
	}
	lead := &errand.Agent{
		Team: []*errand.Agent{billing}, Approval: errand.Approval{Auto: "the example"},
		Model: modeltest.New(modeltest.Call("delegate", `{"agent":"billing","task":"Is invoice 7 paid?"}`), modeltest.Say("It is.")),
	}
	rt := errand.New(lead, errand.Config{})
	defer rt.Close(ctx)
	_, err = rt.Session("ada").Ask(ctx, "Is invoice 7 paid?", errand.On(func(e event.CallEnded) {
		if e.Tool == "delegate" {
			fmt.Println(e.Result)
		}
	}))
	if err != nil {
		log.Fatal(err)
	}
	// Output: "Invoice 7 is paid."
}
