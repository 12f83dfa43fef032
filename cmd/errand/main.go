// Command errand gets work done on any API by asking for it. See docs/cli.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/store"
)

// The exit statuses.
const (
	exitDone = iota
	exitFailed
	exitBadInput
	exitWaiting
)

// app is what the commands share.
type app struct {
	console *terminal.Console
	signals terminal.Signals
	began   time.Time
	// setup is nil until the command line has been understood.
	setup *wiring.Setup
	// flags holds those of the command's flags that are also settings.
	flags []*setting
}

func main() {
	a := &app{console: terminal.New(os.Stdin, os.Stdout, os.Stderr), began: time.Now()}
	os.Exit(a.execute(a.signals.Listen(context.Background())))
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "errand",
		Short: "Get work done on any API by asking for it",
		Long: `errand finds the operations that a request needs, has a language model call them,
and asks you before anything is changed.

Exit status: 0 done, 1 failed, 2 wrong usage or input, 3 waiting for a person.`,
		Example: `  errand demo
  errand run --api openapi.yaml --model anthropic:claude-haiku-5-5 "List my open orders"
  errand init --api openapi.yaml && errand chat`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().String("config", "", "read settings from `FILE` (default: ./errand.yaml, once trusted)")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	cobra.EnableCommandSorting = false
	group("Ask:", a.demo(), a.run(), a.chat(), a.serve())
	group("Sessions:", a.approve(), a.deny(), a.undo(), a.changes(), a.resume(), a.allowed(), a.revoke(), a.log(), a.fork(), a.sessions(), a.audit(), a.notes(), a.schedules(), a.notify())
	group("Tools:", a.tools(), a.recipes(), a.mcp(), a.intents(), a.bench())
	group("Set up:", a.init(), a.doctor(), a.login(), a.logout(), a.flow(), a.trust(), a.version())
	return root
}

func (a *app) execute(ctx context.Context) int {
	for _, arg := range os.Args[1:] {
		if !utf8.ValidString(arg) {
			a.console.Error(fmt.Errorf("the argument %.60q is not UTF-8: set the terminal to UTF-8, or save the script as UTF-8", arg))
			return exitBadInput
		}
	}
	cmd, err := a.root().ExecuteContextC(ctx)
	if a.setup != nil {
		grace, cancel := terminal.Grace(ctx)
		defer cancel()
		if unclosed := a.setup.Close(grace); err == nil && ctx.Err() == nil {
			err = unclosed
		}
	}
	if unwritten := a.console.Flush(); err == nil {
		err = unwritten
	}
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, errand.ErrWaiting):
		return exitWaiting
	case errors.Is(err, terminal.ErrReported) || errors.Is(err, syscall.EPIPE):
		return exitFailed
	case a.setup == nil && !errors.Is(err, errand.ErrInvalid):
		a.console.Error(err)
		a.console.Notef("See %s --help.", cmd.CommandPath())
		return exitBadInput
	}
	a.console.Error(err)
	if ctx.Err() == nil && (errors.Is(err, errand.ErrInvalid) || errors.Is(err, errand.ErrNotPending) || errors.Is(err, errand.ErrForbidden) || errors.Is(err, store.ErrNotFound)) {
		return exitBadInput
	}
	return exitFailed
}

// command gives c the flags of the named settings, and has it run with a.setup ready.
func (a *app) command(c *cobra.Command, settings []string, run func(ctx context.Context, args []string) error) *cobra.Command {
	flags := addSettings(c, settings)
	if c.Args == nil {
		c.Args = cobra.NoArgs
	}
	c.RunE = func(c *cobra.Command, args []string) error {
		a.flags = flags
		if err := a.configure(c, a.console.Interactive()); err != nil {
			return terminal.BadInput(err)
		}
		return run(c.Context(), args)
	}
	return c
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print errand's version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { a.console.Printf("errand version %s", version()) },
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
