// Errand is errand as users get it: validation, events and retries are all on.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/errand/errand"
	"github.com/errand/errand/bench/peers/workload"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

func main() {
	workload.Main(func(url, variant string, w workload.Workload, ran func(workload.Arguments)) func() workload.Turn {
		config := errand.Config{Store: new(store.Memory)}
		if variant == "sqlite" {
			db, err := sqlite.Open(context.Background(), fmt.Sprint(os.Getpid(), ".db"))
			workload.Must(err)
			config.Store = db
		}
		var tools tool.Set
		for i := range w.Tools {
			tools = append(tools, tool.Read(workload.ToolName(i), workload.ToolDescription, func(_ context.Context, a workload.Arguments) (string, error) {
				ran(a)
				return workload.Result, nil
			}))
		}
		rt := errand.New(&errand.Agent{Model: openai.New(w.Name, model.Config{BaseURL: url}), Tools: tools, Instructions: workload.System}, config)
		return func() workload.Turn {
			session := rt.Session(errand.NewID(""))
			// The history is a real log, of turns with a scripted model.
			for i := 0; i < w.History; i += 2 {
				earlier := errand.New(&errand.Agent{Model: modeltest.New(modeltest.Say(workload.Earlier(i + 1)))}, config)
				_, err := earlier.Session(session.ID()).Ask(context.Background(), workload.Earlier(i))
				workload.Must(err)
			}
			return func(ctx context.Context, show func(string)) error {
				for e, err := range session.Run(ctx, errand.Text(workload.Prompt)) {
					if err != nil {
						return err
					}
					if d, ok := e.(event.TextDelta); ok {
						show(d.Text)
					}
				}
				return nil
			}
		}
	})
}
