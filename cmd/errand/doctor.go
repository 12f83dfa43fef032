package main

import (
	"slices"

	"github.com/spf13/cobra"
)

func (a *app) doctor() *cobra.Command {
	c := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, documents, credentials, MCP servers, model and store",
		Long: `Check the settings, documents, credentials, MCP servers, model and store, and say how to mend each fault.

It writes nothing. It makes one harmless read of each API, starts each MCP server to list its
tools, and sends each model one short request. The exit status is 1 if there is a fault.`,
		Example: `  errand doctor
  errand doctor --api openapi.yaml --api-auth bearer=API_TOKEN --json`,
		Args: cobra.NoArgs,
	}
	flags := addSettings(c, slices.Concat(toolFlags, modelFlags, storeFlags))
	c.RunE = func(c *cobra.Command, _ []string) error {
		a.flags = flags
		unread := a.configure(c, false) // To ask about trust would be to write the answer.
		a.console.JSON = a.console.JSON || c.Flags().Changed("json") && unread != nil
		return a.console.PrintFindings(a.setup.Examine(c.Context(), unread))
	}
	return c
}
