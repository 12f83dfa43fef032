package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
	"github.com/errand/errand/tool/lint"
	"github.com/errand/errand/tool/mcp"
)

func (a *app) tools() *cobra.Command {
	c := &cobra.Command{
		Use:   "tools",
		Short: "List, search and lint the catalogue of tools",
		Example: `  errand tools list --api openapi.json
  errand tools search --api openapi.json "cancel my order"
  errand tools search --api openapi.json --top 5 --json < queries.txt
  errand tools lint --mcp servers.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("say list, search or lint") },
	}
	list := a.toolCommand(&cobra.Command{Use: "list", Short: "List every tool; with --json, with its whole schema"},
		func(_ context.Context, tools []*tool.Tool, _ []string) error {
			return a.console.PrintTools(tools, a.setup.Approval.Autonomy)
		})
	check := a.toolCommand(&cobra.Command{Use: "lint", Short: "Show what will confuse a model, and what each tool costs in tokens"},
		func(_ context.Context, tools []*tool.Tool, _ []string) error {
			return a.console.PrintLint(lint.Check(tools))
		})
	c.AddCommand(list, a.searchTools(), check)
	return c
}

// toolCommand is command for one that needs the tools that a model could be offered.
func (a *app) toolCommand(c *cobra.Command, run func(context.Context, []*tool.Tool, []string) error) *cobra.Command {
	return a.command(c, append(slices.Clip(toolFlags), "json"), func(ctx context.Context, args []string) error {
		a.setup.Thorough = c.Name() != "search"
		source, err := a.setup.Catalogue(ctx)
		if err != nil {
			return terminal.BadInput(err)
		}
		tools, err := source.Tools(tool.WithCaller(ctx, tool.Caller{})) // with those that errand login has opened
		if err != nil {
			return err
		}
		return run(ctx, slices.DeleteFunc(slices.Clone(tools), func(t *tool.Tool) bool { return t.Permission == tool.Deny }), args)
	})
}

func (a *app) searchTools() *cobra.Command {
	c := &cobra.Command{Use: "search [QUERY]", Short: "Find the best tools for a request, or for each line of standard input", Args: cobra.ArbitraryArgs}
	top := c.Flags().Int("top", 10, "show the best `N`")
	return a.toolCommand(c, func(ctx context.Context, tools []*tool.Tool, args []string) error {
		settings, err := a.setup.ToolIndex(ctx)
		if *top < 1 {
			err = errors.New("--top must be 1 or more")
		}
		if err != nil {
			return terminal.BadInput(err)
		}
		catalogue := index.New(tools, settings)
		return a.eachLine(ctx, args, func(query string) error {
			matches, err := catalogue.Search(ctx, index.Query{Text: query, Top: *top})
			if err != nil {
				return err
			}
			if len(args) == 0 && !a.setup.JSON {
				a.console.Printf("\n%s", query)
			}
			return a.console.PrintMatches(query, matches)
		})
	})
}

// eachLine calls f with the arguments as one text or, if there are none, with
// each line of standard input that is not blank.
func (a *app) eachLine(ctx context.Context, args []string, f func(string) error) error {
	if len(args) > 0 {
		return f(strings.Join(args, " "))
	}
	for {
		text, err := a.console.ReadLine(ctx)
		if err == nil && strings.TrimSpace(text) != "" {
			err = f(text)
		}
		if errors.Is(err, io.EOF) && text == "" {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (a *app) mcp() *cobra.Command {
	c := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the tools to another agent, as an MCP server on stdio",
		Long: `Serve the tools to another agent, as an MCP server on standard input and output.

The client sees search_tools, call_tool, read_result, run_program and undo. A set of changes
needs the confirmation of the client's user, an allow rule in the policy, or --yes.
A call can send only the files given with --attach.`,
		Example: `  errand mcp --api openapi.json --api-auth bearer=API_TOKEN`,
	}
	return a.command(c, append(slices.Clip(toolFlags), "yes", "attach FILE"), func(ctx context.Context, _ []string) error {
		source, err := a.setup.Catalogue(ctx)
		if err != nil {
			return terminal.BadInput(err)
		}
		settings, err := a.setup.ToolIndex(ctx)
		if err != nil {
			return terminal.BadInput(err)
		}
		files, err := terminal.ReadFiles(a.setup.Attachments()...)
		if err != nil {
			return terminal.BadInput(fmt.Errorf("--attach: %w", err))
		}
		if err := a.setup.CheckServers(); err != nil {
			a.setup.Logger.Warn(err.Error())
		}
		callers, err := a.setup.Callers()
		if err != nil {
			return terminal.BadInput(err)
		}
		serving := mcp.ServerConfig{
			Autonomy: a.setup.Approval.Autonomy, NoPreview: !a.setup.Approval.Previews(), Personal: a.setup.PersonalFields(),
			Limits: errand.Limits{Time: time.Duration(a.setup.Timeout), CallTime: time.Duration(a.setup.CallTimeout)},
			Index:  settings, Files: files, Caller: callers[""], Audit: a.setup.Auditor(), Logger: a.setup.Logger,
		}
		if a.setup.HasPrograms() {
			serving.Program = program.Tool()
		}
		if a.setup.Yes {
			source = tool.Policy{Rules: []tool.Rule{{Permission: tool.Allow}}}.Apply(source)
			serving.Autonomy = tool.Full
		}
		if err := mcp.NewServer(source, serving).Serve(ctx, os.Stdin, os.Stdout); ctx.Err() == nil {
			return err
		}
		return nil
	})
}
