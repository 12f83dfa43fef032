package main

import (
	"cmp"
	"github.com/spf13/cobra"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/wiring"
)

func (a *app) init() *cobra.Command {
	c := &cobra.Command{
		Use:     "init [FILE|URL]",
		Short:   "Write a starter errand.yaml for an API",
		Example: `  errand init openapi.yaml --api-url http://localhost:8080 --model anthropic:claude-haiku-5-5`,
		Args:    cobra.MaximumNArgs(1),
	}
	flags := addSettings(c, agentFlags)
	c.RunE = func(c *cobra.Command, args []string) error {
		given := map[string][]string{"api": args}
		for _, s := range flags {
			given[s.name] = append(given[s.name], s.values...)
		}
		file, err := config.WriteStarter(given, func(s *config.Settings) (string, error) { return wiring.FirstScheme(c.Context(), s) })
		if err != nil {
			return terminal.BadInput(err)
		}
		a.console.Notef("Wrote %s, and its schema for editors.", file.Path)
		if len(given["api"]) > 0 && len(given["api-url"]) == 0 {
			a.console.Notef("Calls go to the server that the document names. If it names none, or you want another, set api-url.")
		}
		if len(given["model"]) == 0 {
			a.console.Notef("Until you set a model, you pick the operations yourself.")
		}
		a.console.Notef("Next: errand tools list, or errand chat. After changing the file, run errand trust.")
		return terminal.BadInput(file.Trust())
	}
	return c
}

func (a *app) trust() *cobra.Command {
	return &cobra.Command{
		Use:   "trust [FILE]",
		Short: "Let this folder's errand.yaml be used, until it changes",
		Long: `Let this folder's errand.yaml be used, until it changes.

The file can start programs and spend your keys, so read it first. One that is given with
--config needs no trust.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			found, err := config.Find()
			if err != nil && len(args) == 0 {
				return terminal.BadInput(err)
			}
			file, err := config.ReadFile(cmp.Or(append(args, found, config.FileName)...))
			if err == nil {
				_, err = file.Settings()
			}
			if err == nil {
				err = file.Trust()
			}
			if err == nil {
				a.console.Notef("Trusted %s.", file.Path)
			}
			return terminal.BadInput(err)
		},
	}
}
