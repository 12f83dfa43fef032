package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
)

func (a *app) undo() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:   "undo ID",
		Short: "Reverse a session's latest changes",
		Long: `Propose the reverse of a session's latest change set, which is approved like any other.

Give the API flags that the session began with. No model is needed. What has no sure inverse,
or has been changed since, is listed and left alone. With nothing to reverse the status is 2.`,
		Example: `  errand undo s_4kq7 --api openapi.json
  errand undo s_4kq7 --set set_9ab3 --yes`,
	})
	set := c.Flags().String("set", "", "reverse the set with this `ID`; errand changes lists them")
	by := c.Flags().String("by", "", "the `NAME` to record (default: your user name)")
	return a.command(c, runFlags, func(ctx context.Context, args []string) error {
		talk, _, err := a.reopen(c, args[0])
		if err != nil {
			return err
		}
		talk.By = cmp.Or(*by, talk.By)
		return talk.Undo(ctx, *set)
	})
}

func (a *app) changes() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:   "changes ID",
		Short: "List a session's change sets, or print one with its exact requests",
		Example: `  errand changes s_4kq7
  errand changes s_4kq7 --set set_9ab3
  errand changes s_4kq7 --rows 1,3-5`,
	})
	set := c.Flags().String("set", "", "print the card of the set with this `ID`")
	var rows rowList
	c.Flags().Var(&rows, "rows", "print the exact requests of these rows, of that set or the latest")
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		if *set == "" && rows == nil {
			return a.console.PrintChanges(ctx, rt.Session(args[0]))
		}
		return a.console.PrintSet(ctx, rt, rt.Session(args[0]), *set, rows)
	})
}
