package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/tool/oauth"
)

func (a *app) login() *cobra.Command {
	return a.onAccounts(&cobra.Command{
		Use:   "login",
		Short: "Sign in to an API or an MCP server as yourself",
		Long: `Sign in to an API or an MCP server as yourself, with OAuth.

The provider's page opens in $BROWSER. The tokens are kept in the store, encrypted
with $ERRAND_KEY or else a key in errand's data folder, and later commands use them.`,
		Example: `  errand login --mcp https://mcp.example.com/mcp
  errand login --api openapi.yaml --api-client-id errand`,
	}, func(ctx context.Context, account *oauth.Account) error {
		if err := account.Login(ctx, terminal.Visitor{Console: a.console}); err != nil {
			return fmt.Errorf("signing in to %s: %w", account.Service(), err)
		}
		a.console.Notef("You are signed in to %s.", account.Service())
		return nil
	})
}

func (a *app) logout() *cobra.Command {
	return a.onAccounts(&cobra.Command{
		Use: "logout", Short: "Erase your tokens for an API or an MCP server",
	}, func(ctx context.Context, account *oauth.Account) error {
		had, err := account.Forget(ctx)
		switch {
		case err == nil && had:
			a.console.Notef("Your tokens for %s are erased.", account.Service())
		case err == nil:
			a.console.Notef("You were not signed in to %s.", account.Service())
		}
		return err
	})
}

// onAccounts has c act on each service that the settings name.
func (a *app) onAccounts(c *cobra.Command, act func(context.Context, *oauth.Account) error) *cobra.Command {
	flags := []string{"api FILE|URL", "api-url URL", "api-client-id ID", "mcp SERVER", "store STORE"}
	owner := c.Flags().String("owner", "", "act for the sessions of the owner `NAME` (default: those of the command line)")
	return a.command(c, flags, func(ctx context.Context, _ []string) error {
		if a.setup.Settings.Store == config.Memory {
			return terminal.BadInput(errors.New("the store is in memory, so it keeps no tokens for a later command: use another --store"))
		}
		accounts, err := a.setup.Accounts(ctx, *owner)
		if err != nil {
			return terminal.BadInput(err)
		}
		for _, account := range accounts {
			err = errors.Join(err, act(ctx, account))
		}
		return err
	})
}
