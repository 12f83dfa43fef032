package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/tool"
)

func (a *app) run() *cobra.Command {
	c := &cobra.Command{
		Use:   "run TEXT",
		Short: "Carry out one request",
		Long: `Carry out one request. The answer goes to standard output and progress to standard error.

Changes need approval. On a terminal you are asked. Elsewhere errand prints them and the
command that approves them, and exits with status 3.
With no TEXT, or with -, the request is read from standard input.
With --program, a JavaScript program runs with no model, and what it returns is printed as JSON.`,
		Example: `  errand run --api openapi.json --api-url http://localhost:8080 --model openai:gpt-6-luna "Order the dearest laptop"
  errand run --model openai:qwen3 --model-url http://localhost:11434/v1 --mcp servers.json "What is in notes.txt?"
  errand run --schema total.json --attach receipt.png "What did this cost?" | jq .total
  errand run --api openapi.json --program close-stale.js --input '{"days":90}'`,
		Args: cobra.ArbitraryArgs,
	}
	c.Flags().String("program", "", "run the program in `FILE`, or - for standard input, in place of a request")
	c.Flags().String("input", "", "the program's input: `JSON`, @FILE or -")
	return a.command(c, runFlags, func(ctx context.Context, args []string) (err error) {
		if c.Flags().Changed("program") || c.Flags().Changed("input") {
			return a.runProgram(c, args)
		}
		text := strings.Join(args, " ")
		if text == "-" || len(args) == 0 && a.console.Piped() {
			if text, err = a.console.ReadAll(ctx); err != nil {
				return err
			}
		}
		if strings.TrimSpace(text) == "" {
			return terminal.BadInput(errors.New(`say what you want done, as in: errand run "List my orders"`))
		}
		talk, files, err := a.begin(c)
		if err != nil {
			return err
		}
		return talk.Send(ctx, text, files)
	})
}

func (a *app) runProgram(c *cobra.Command, args []string) error {
	code, err := a.readProgram(c, args)
	if err == nil && strings.TrimSpace(code) == "" {
		err = errors.New("--program: the program is empty")
	}
	if err != nil {
		return terminal.BadInput(err)
	}
	input, err := a.readJSON(c, "input", c.Flag("input").Value.String())
	if err != nil {
		return terminal.BadInput(err)
	}
	files, err := terminal.ReadFiles(a.setup.Attachments()...)
	if err != nil {
		return terminal.BadInput(fmt.Errorf("--attach: %w", err))
	}
	a.setup.ForProgram = true
	talk, err := a.conversation(c, cmp.Or(a.setup.Session, errand.NewID("s_")), true)
	if err == nil {
		_, err = talk.Open(c.Context())
	}
	if err != nil {
		return err
	}
	return talk.RunProgram(c.Context(), code, input, files)
}

func (a *app) readProgram(c *cobra.Command, args []string) (code string, err error) {
	switch path := c.Flag("program").Value.String(); {
	case path == "":
		return "", errors.New("--program needs a file, and --input is only for a program")
	case len(args) > 0:
		return "", errors.New("give a request or --program, not both")
	case c.Flags().Changed("schema"):
		return "", errors.New("--schema is for a model's answer, not for a program")
	case !a.setup.HasPrograms():
		return "", errors.New("--program: the settings say programs: false")
	case path == "-":
		return a.console.ReadAll(c.Context())
	default:
		text, err := textfile.Read(path, errand.MaxText)
		if err != nil {
			return "", fmt.Errorf("--program: %w", err)
		}
		return string(text), nil
	}
}

func (a *app) chat() *cobra.Command {
	c := &cobra.Command{
		Use:   "chat",
		Short: "Have a conversation",
		Long: `Have a conversation. Ctrl-C stops a request and keeps the session; Ctrl-D leaves.

Standard input may be a pipe: each line is then a message, or the answer to what was just asked.`,
		Example: `  errand chat --api openapi.yaml --model anthropic:claude-haiku-5-5
  errand chat --session groceries`,
	}
	return a.command(c, runFlags, func(ctx context.Context, _ []string) error {
		talk, files, err := a.begin(c)
		if err != nil {
			return err
		}
		return a.converse(ctx, talk, files)
	})
}

func (a *app) converse(ctx context.Context, talk *terminal.Conversation, files []event.Attachment) error {
	a.console.Notef("Session %s. /help lists commands, and Ctrl-D leaves.", talk.Session.ID())
	talk.Ask = true
	return talk.Chat(ctx, files)
}

// begin prepares for new messages, in a new session unless the settings name one.
func (a *app) begin(c *cobra.Command) (*terminal.Conversation, []event.Attachment, error) {
	files, err := terminal.ReadFiles(a.setup.Attachments()...)
	if err != nil {
		return nil, nil, terminal.BadInput(fmt.Errorf("--attach: %w", err))
	}
	talk, err := a.conversation(c, cmp.Or(a.setup.Session, errand.NewID("s_")), true)
	if err == nil {
		_, err = talk.Open(c.Context())
	}
	if err == nil && a.setup.Model.Name == "" && a.setup.Flow == nil {
		a.console.Notef("No model is set, so errand is in offline mode: you pick operations and fill them in. --model PROVIDER:NAME chooses one.")
	}
	return talk, files, err
}

// reopen returns a session that exists, with what has happened in it.
func (a *app) reopen(c *cobra.Command, id string) (talk *terminal.Conversation, past terminal.Past, err error) {
	talk, err = a.conversation(c, id, false)
	if err != nil {
		return nil, past, err
	}
	if _, err := talk.Session.Info(c.Context()); err != nil {
		return nil, past, unknownSession(err)
	}
	past, err = talk.Open(c.Context())
	return talk, past, err
}

// rejoin prepares to go on with a session's work.
func (a *app) rejoin(c *cobra.Command, id string) (*terminal.Conversation, error) {
	a.setup.ForProgram = a.setup.Model.Name == ""
	talk, past, err := a.reopen(c, id)
	if err == nil && past.NeedsModel() {
		err = terminal.BadInput(a.setup.CheckModel(id, past.Model))
	}
	return talk, err
}

// conversation checks all input before it opens the store.
func (a *app) conversation(c *cobra.Command, id string, create bool) (*terminal.Conversation, error) {
	ctx := c.Context()
	schema, err := a.setup.AnswerSchema()
	if err = cmp.Or(err, a.setup.CheckOut()); err != nil {
		return nil, terminal.BadInput(err)
	}
	agent, err := a.setup.NewAgent(ctx)
	if err != nil {
		return nil, terminal.BadInput(err)
	}
	handler, err := a.setup.NewHandler(ctx, agent)
	if err != nil {
		return nil, terminal.BadInput(err)
	}
	rt, err := a.setup.Runtime(ctx, handler, create)
	if err == nil {
		err = a.setup.StartNotices(ctx, "")
	}
	if err != nil {
		return nil, terminal.BadInput(err)
	}
	session := rt.Session(id)
	if a.setup.Owner != "" {
		session = session.OwnedBy(a.setup.Owner)
	}
	talk := &terminal.Conversation{
		Console: a.console, Runtime: rt, Session: session, Signals: &a.signals, Began: a.began, By: userName(),
		Ask: a.console.Interactive() && !a.setup.JSON, Yes: a.setup.Yes, Schema: schema, Out: string(a.setup.Out),
		Keyring: a.setup.Keyring(),
		Check: func(ctx context.Context, call event.Action) error {
			info, _ := rt.Session(id).Info(ctx) // it has been read before
			caller, err := rt.Caller(ctx, info.Owner)
			if err != nil {
				return err
			}
			return terminal.BadInput(wiring.CheckTool(tool.WithCaller(ctx, caller), agent, call))
		},
		Command: func(verb string, args ...string) string {
			return commandLine(c, append([]string{verb, id}, args...)...)
		},
	}
	return talk, nil
}
