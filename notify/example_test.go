package notify_test

import (
	"context"
	"fmt"
	"log"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/notify"
)

func Example() {
	ctx := context.Background()
	rt := errand.New(&errand.Agent{Model: modeltest.New(modeltest.Say("Hello."))}, errand.Config{})
	defer rt.Close(ctx)

	worker, err := notify.Start(ctx, rt.Store(), notify.Subscriber{
		Name:   "audit",
		Events: []string{"agent.*"},
		Receive: func(_ context.Context, n notify.Notice) error {
			fmt.Println(n.Event.Head().SessionID, n.Event.Name())
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer worker.Close(ctx)

	if _, err := rt.Session("ada").Ask(ctx, "Hi"); err != nil {
		fmt.Println(err)
	}
	// Output:
	// ada agent.started
	// ada agent.stopped
}
