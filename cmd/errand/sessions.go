package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/store"
)

// onSession makes c take one session's id.
func (a *app) onSession(c *cobra.Command) *cobra.Command {
	c.ValidArgsFunction = a.completeSessions
	c.Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give one session's id; errand sessions lists them")
		}
		return nil
	}
	return c
}

func (a *app) completeSessions(c *cobra.Command, _ []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	a.flags = []*setting{c.Flag("store").Value.(*setting)}
	if a.configure(c, false) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	sessions, err := a.setup.Store(c.Context(), false)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	infos, _ := sessions.List(c.Context(), store.Query{Limit: 500})
	for _, info := range infos {
		if strings.HasPrefix(info.ID, prefix) {
			ids = append(ids, cobra.CompletionWithDesc(info.ID, terminal.Clean(string(info.Status)+": "+info.Title)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func unknownSession(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w: errand sessions lists the sessions, and --store says where they are", err)
	}
	return err
}

// storeCommand is command for one that needs the store and no agent.
func (a *app) storeCommand(c *cobra.Command, create bool, run func(context.Context, *errand.Runtime, []string) error) *cobra.Command {
	return a.command(c, storeFlags, func(ctx context.Context, args []string) error {
		rt, err := a.setup.Runtime(ctx, nil, create)
		if err != nil {
			return terminal.BadInput(err)
		}
		return unknownSession(run(ctx, rt, args))
	})
}

// wholeStoreCommand is storeCommand for one that answers for all that a store holds.
// On a mistyped path it would report a backup or an erasure that did not happen.
func (a *app) wholeStoreCommand(c *cobra.Command, run func(context.Context, *errand.Runtime, []string) error) *cobra.Command {
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		if path := a.setup.MissingStore(); path != "" && a.setup.Settings.Store != "" { // the default one is only made with the first session
			return terminal.BadInput(fmt.Errorf("there is no store at %s: check --store", path))
		}
		return run(ctx, rt, args)
	})
}

func (a *app) log() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:   "log ID",
		Short: "Print a session's events",
		Example: `  errand log s_4kq7 --follow
  errand log s_4kq7 --request 12 | jq
  errand log s_4kq7 --json | jq 'select(.name == "action.completed")'`,
	})
	follow := c.Flags().BoolP("follow", "f", false, "go on printing events as they are stored")
	out := c.Flags().String("out", "", "also save the session's artifacts in `DIR`")
	request := c.Flags().Int64("request", 0, "print only the body that the model was sent at the llm.requested with this `SEQ`")
	c.MarkFlagsMutuallyExclusive("request", "follow")
	c.MarkFlagsMutuallyExclusive("request", "out")
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		session := rt.Session(args[0])
		if _, err := session.Info(ctx); err != nil {
			return err
		}
		if c.Flags().Changed("request") {
			return a.console.PrintRequest(ctx, session, *request)
		}
		events := session.Log(ctx, 0)
		if *follow {
			events = session.Watch(ctx, 0)
		}
		err := a.console.PrintLog(func(yield func(event.Event, error) bool) {
			for e, err := range events {
				if artifact, ok := e.(event.Artifact); ok && *out != "" && artifact.SessionID == session.ID() {
					err = a.console.SaveArtifact(ctx, session, artifact, *out)
				}
				if !yield(e, err) {
					return
				}
			}
		}, *follow)
		if *follow && ctx.Err() != nil {
			return nil
		}
		return err
	})
}

func (a *app) sessions() *cobra.Command {
	c := a.listSessions("sessions", "List, delete, export, import and prune sessions")
	c.Example = `  errand sessions --status waiting
  errand sessions export | errand sessions import --store postgres://localhost/errand
  errand sessions prune --older-than 30d`
	c.AddCommand(a.listSessions("list", "List sessions, newest first"), a.deleteSessions(), a.eraseOwner(), a.exportSessions(), a.importSessions(), a.pruneSessions(), a.compactSessions())
	return c
}

func (a *app) listSessions(use, short string) *cobra.Command {
	c := &cobra.Command{Use: use, Short: short}
	status := c.Flags().String("status", "", fmt.Sprintf("list only sessions with a `STATUS`: %v", store.Statuses()))
	limit := c.Flags().Uint("limit", 0, "list at most `N` (default: all)")
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, _ []string) error {
		query := store.Query{Status: store.Status(*status)}
		if *status != "" && !slices.Contains(store.Statuses(), query.Status) {
			return terminal.BadInput(fmt.Errorf("--status: %q is not one of %v", *status, store.Statuses()))
		}
		return a.console.PrintSessions(ctx, rt.Store(), query, int(*limit))
	})
}

func (a *app) deleteSessions() *cobra.Command {
	c := &cobra.Command{Use: "delete ID...", Short: "Erase sessions, with their files and sub-agents", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeSessions}
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, ids []string) error {
		ids = slices.Compact(slices.Sorted(slices.Values(ids)))
		for _, id := range ids {
			if _, err := rt.Session(id).Info(ctx); err != nil {
				return err
			}
		}
		for _, id := range ids {
			if err := rt.Session(id).Delete(ctx); err != nil {
				return err
			}
			a.console.Notef("Deleted %s.", id)
		}
		return compact(ctx, rt.Store())
	})
}

// compact leaves no trace of what was erased, in a store that can.
func compact(ctx context.Context, s store.Store) error {
	if file, ok := s.(interface{ Compact(context.Context) error }); ok {
		return file.Compact(ctx)
	}
	return nil
}

func (a *app) exportSessions() *cobra.Command {
	c := &cobra.Command{Use: "export [ID...]", Short: "Write sessions, or all, to standard output as JSON Lines", Args: cobra.ArbitraryArgs, ValidArgsFunction: a.completeSessions}
	return a.wholeStoreCommand(c, func(ctx context.Context, rt *errand.Runtime, ids []string) error {
		return store.Export(ctx, rt.Store(), os.Stdout, ids...)
	})
}

func (a *app) importSessions() *cobra.Command {
	c := &cobra.Command{Use: "import [FILE]", Short: "Add exported sessions from a file or standard input: all or none", Args: cobra.MaximumNArgs(1)}
	return a.storeCommand(c, true, func(ctx context.Context, rt *errand.Runtime, args []string) (err error) {
		from := os.Stdin
		if len(args) == 1 && args[0] != "-" {
			if from, err = os.Open(args[0]); err != nil {
				return terminal.BadInput(err)
			}
			defer from.Close()
		}
		n, adopted, err := a.setup.Import(ctx, rt.Store(), from)
		if err != nil {
			return terminal.BadInput(err)
		}
		a.console.Notef("Sessions imported: %d.", n)
		if adopted {
			a.console.Notef("A server with these settings will run their timers.")
		} else if n > 0 && a.setup.Settings.Store == "" {
			a.console.Notef("Each stays with the agent that began it. To move one agent's sessions to another folder, import only those, with its --config.")
		}
		return nil
	})
}

func (a *app) pruneSessions() *cobra.Command {
	c := &cobra.Command{Use: "prune --older-than TIME", Short: "Erase old sessions that neither run nor wait"}
	age := c.Flags().String("older-than", "", "erase those untouched for this `TIME`, such as 30d or 12h")
	return a.wholeStoreCommand(c, func(ctx context.Context, rt *errand.Runtime, _ []string) error {
		keep, err := config.ParseDuration(*age)
		if err != nil || strings.Trim(*age, "0123456789.") == "" && keep > 0 { // a bare 30 would be seconds
			return terminal.BadInput(errors.New("--older-than needs a time with its unit, such as 30d or 12h"))
		}
		before := time.Now().Add(-keep)
		lapsed, failure := wiring.PruneLapsed(ctx, rt, before)
		n, err := store.Prune(ctx, rt.Store(), before)
		a.console.Notef("Sessions erased: %d.", lapsed+n)
		return cmp.Or(failure, err)
	})
}

func (a *app) compactSessions() *cobra.Command {
	c := &cobra.Command{Use: "compact", Short: "Shrink a SQLite store, and clear the traces of pruned sessions; writers wait meanwhile"}
	return a.wholeStoreCommand(c, func(ctx context.Context, rt *errand.Runtime, _ []string) error { return compact(ctx, rt.Store()) })
}
