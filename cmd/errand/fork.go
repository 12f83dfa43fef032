package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/store"
)

func (a *app) fork() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:   "fork ID --at SEQ",
		Short: "Copy a session up to an event, to try again from there",
		Example: `  errand fork s_4kq7 --at 9 --session retry
  errand resume retry --model openai:gpt-6-luna`,
	})
	at := c.Flags().Int64("at", 0, "copy the events up to this `SEQ`, as errand log numbers them")
	return a.command(c, append([]string{"session ID"}, storeFlags...), func(ctx context.Context, args []string) error {
		if !c.Flags().Changed("at") {
			return terminal.BadInput(errors.New("say with --at up to which event to copy: errand log numbers them"))
		}
		rt, err := a.setup.Runtime(ctx, nil, false)
		if err != nil {
			return terminal.BadInput(err)
		}
		fork, err := rt.Session(args[0]).Fork(ctx, cmp.Or(a.setup.Session, errand.NewID("s_")), *at)
		if errors.Is(err, store.ErrExists) {
			return terminal.BadInput(err)
		} else if err != nil {
			return unknownSession(err)
		}
		return a.console.PrintFork(ctx, fork, *at)
	})
}
