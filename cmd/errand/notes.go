package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/memory"
)

func (a *app) notes() *cobra.Command {
	var owner string
	command := func(use, short string, args cobra.PositionalArgs, run func(context.Context, *memory.Book, []string) error) *cobra.Command {
		c := &cobra.Command{Use: use, Short: short, Args: args}
		c.Flags().StringVar(&owner, "owner", wiring.Operator, "whose notes, by `NAME`")
		return a.storeCommand(c, c.Name() == "add", func(ctx context.Context, _ *errand.Runtime, args []string) error {
			return run(ctx, a.setup.Notes(), args)
		})
	}
	list := func(ctx context.Context, book *memory.Book, _ []string) error {
		notes, err := book.List(ctx, owner)
		if err != nil {
			return err
		}
		return a.console.PrintNotes(notes...)
	}
	show := func(note memory.Note, err error) error {
		if err != nil {
			return err
		}
		return a.console.PrintNotes(note)
	}
	c := command("notes", "List, add, correct and delete what --builtins memory remembers", nil, list)
	c.Aliases = []string{"memory"}
	c.Example = `  errand notes
  errand notes edit note_3fa29c01be "Deliveries go to the back door"
  errand notes --owner telegram:12345`
	c.AddCommand(
		command("list", "List notes, oldest first", nil, list),
		command("add TEXT", "Keep a note", cobra.MinimumNArgs(1), func(ctx context.Context, book *memory.Book, args []string) error {
			return show(book.Add(ctx, owner, strings.Join(args, " ")))
		}),
		command("edit ID TEXT", "Replace a note's text", cobra.MinimumNArgs(2), func(ctx context.Context, book *memory.Book, args []string) error {
			return show(book.Correct(ctx, owner, args[0], strings.Join(args[1:], " ")))
		}),
		command("delete ID...", "Delete notes", cobra.MinimumNArgs(1), func(ctx context.Context, book *memory.Book, ids []string) error {
			err := book.Delete(ctx, owner, ids...)
			if err == nil {
				a.console.Notef("Deleted %s.", strings.Join(ids, ", "))
			}
			return err
		}),
	)
	return c
}

func (a *app) eraseOwner() *cobra.Command {
	c := &cobra.Command{
		Use: "erase OWNER", Short: "Erase all that one person has: sessions, notes, audit records and other stored values", Args: cobra.ExactArgs(1),
		Long: `Erase all that one person has in the store, with every agent: sessions, notes, audit records
and other stored values.

OWNER is a caller's id, telegram:USER_ID, or "operator", which includes the command line's sessions
that were begun without --owner.`,
	}
	return a.wholeStoreCommand(c, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		n, err := a.setup.Notes().Erase(ctx, rt, args[0])
		if err == nil {
			a.console.Notef("Erased the notes and other values of %q. Sessions erased: %d.", args[0], n)
		}
		return cmp.Or(err, compact(ctx, rt.Store()))
	})
}
