package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/wiring"
)

func (a *app) demo() *cobra.Command {
	c := &cobra.Command{
		Use:   "demo",
		Short: "Try errand on a small shop; no key or network is needed",
		Long: `Start a small shop on this machine, with an agent that can use it, and print a link to
the console. With --terminal or --session, chat here instead.

The model is the one that --model names, else an everyday one of a provider whose key is in
the environment, else the offline stand-in, with which you pick the operations yourself.`,
		Example: `  errand demo
  errand demo --terminal
  errand demo --model openai:qwen3 --model-url http://localhost:11434/v1`,
	}
	reset := c.Flags().Bool("reset", false, "start from a fresh shop, with an empty cart, no orders and its first wishlist")
	inTerminal := c.Flags().Bool("terminal", false, "chat here, and start no console")
	addr := c.Flags().String("addr", anyLocalPort, "serve the console on `HOST:PORT`; by default where the last demo was, or on a free port")
	return a.command(c, slices.Concat(modelFlags, storeFlags, []string{"session ID", "yes"}), func(ctx context.Context, _ []string) error {
		shop, err := a.setup.UseKeptShop(*reset)
		if err != nil {
			return terminal.BadInput(err)
		}
		which := "The model is " + a.setup.Model.Name + "."
		if name, variable := wiring.ModelFromKey(); a.setup.Model.Name+a.setup.ModelURL+a.setup.ModelKey == "" {
			a.setup.Model.Name, which = cmp.Or(name, config.Offline), "The model is "+name+", because "+variable+" is set."
		}
		if !*inTerminal && a.setup.Session == "" {
			a.introduce(shop, which, "in the console, at the link below")
			return a.demoConsole(ctx, *addr)
		}
		talk, files, err := a.begin(c)
		if err != nil {
			return err
		}
		// Other commands would not pick the model that the demo has picked.
		talk.Command = func(string, ...string) string { return commandLine(c, "demo", "--session", talk.Session.ID()) }
		a.introduce(shop, which, "here")
		return a.converse(ctx, talk, files)
	})
}

func (a *app) introduce(shop *demo.Shop, whichModel, where string) {
	a.console.Notef("A demo shop's API is running. Its OpenAPI document is %s%s", shop.URL, demo.DocumentPath)
	switch {
	case a.setup.Flow != nil: // it has words of its own, and the tour's would miss
		a.console.Notef("A flow leads the conversation. Write to it %s.", where)
	case a.setup.Model.Name == config.Offline:
		a.console.Notef(offlineTour, where)
	default:
		a.console.Notef("%s Try this %s: Order the most expensive laptop\nOr a chore that you can undo: Archive the phones on my wishlist", whichModel, where)
	}
}

func (a *app) demoConsole(ctx context.Context, addr string) error {
	// A server takes up every session in its store that falls due, and the shop's
	// agent must not take up those of real work.
	if a.setup.Settings.Store == "" {
		path, err := config.MakeDataPath("demo.db")
		if err != nil {
			return terminal.BadInput(err)
		}
		a.setup.Settings.Store = config.Location("sqlite:" + path)
	}
	if a.setup.Builtins == nil && a.setup.Model.Name != config.Offline {
		a.setup.Builtins = []string{"plan", "artifacts", "ui"}
	}
	if addr == anyLocalPort {
		return a.listen(ctx, serving{addr: addr, place: demoPlace})
	}
	return a.listen(ctx, serving{addr: addr})
}

const offlineTour = `The model is offline, a stand-in: you pick each operation and fill it in. For a real one, give
--model or set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY.

Type these one after another %s. The first is a chore that you can undo:
  set price alerts
  show products
  add to cart
  place order
  pay order
`
