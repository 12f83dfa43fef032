package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/terminal"
	"github.com/errand/errand/internal/textfile"
	"github.com/errand/errand/internal/wiring"
)

func (a *app) approve() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:   "approve ID",
		Short: "Approve what a session waits for, or give it input, and go on",
		Long: `Approve what a session waits for, or give it the input that it asks for, and go on.

Writes wait together as a change set, which is approved whole, or in part with --only or --except.
Give the flags that the session began with. With --request, as in the command that run prints,
a repeat sends nothing and exits with status 2. Without it, what waits now is approved.
If the call has changed since it was shown, or an edit is refused, it is shown again and the
status is 3.

This command speaks as the operator, who may also answer in place of a rule's approvers, but not edit.`,
		Example: `  errand approve s_4kq7 --request set_9ab3 --api openapi.json --model openai:gpt-6-luna
  errand approve s_4kq7 --request set_9ab3 --only 1,3-5 --edit 3=@row.json
  errand approve s_4kq7 --request req_7fj2 --arguments '{"body":{"quantity":1}}'
  errand approve s_4kq7 --request req_7fj2 --input @card.json --attach photo=front.jpg
  errand approve s_4kq7 --request req_7fj2 --outcome happened`,
	})
	answer := errand.Answer{Decision: event.Approve, Caller: operator()}
	addAnswerFlags(c, &answer)
	c.Flags().Var((*rowList)(&answer.Only), "only", "approve only these rows of the set, as in 1,3-5")
	c.Flags().Var((*rowList)(&answer.Except), "except", "approve all the rows of the set but these")
	edits := c.Flags().StringArray("edit", nil, "approve a row with other arguments: `ROW=JSON` or ROW=@FILE; repeat it for more")
	arguments := c.Flags().String("arguments", "", "approve the call with these arguments instead: `JSON`, @FILE or -")
	input := c.Flags().String("input", "", "the values that are asked for: `JSON`, @FILE or - for standard input")
	c.Flags().BoolVar(&answer.Always, "always", false, "also allow this tool for the rest of the session, if the request offers that")
	outcome := addOutcomeFlag(c)
	return a.command(c, runFlags, func(ctx context.Context, args []string) (err error) {
		if answer.Arguments, err = a.readJSON(c, "arguments", *arguments); err != nil {
			return terminal.BadInput(err)
		}
		if answer.Value, err = a.readJSON(c, "input", *input); err != nil {
			return terminal.BadInput(err)
		}
		if answer.Edits, err = a.readEdits(c, *edits); err != nil {
			return terminal.BadInput(err)
		}
		talk, err := a.rejoin(c, args[0])
		if err != nil {
			return err
		}
		talk.Outcome, talk.By = string(*outcome), cmp.Or(answer.By, talk.By)
		// Only the flag counts: the files of errand.yaml went with the message.
		return talk.Answer(ctx, answer, c.Flag("attach").Value.(*setting).values)
	})
}

func (a *app) deny() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:     "deny ID",
		Short:   "Refuse what a session waits for, and go on",
		Example: `  errand deny s_4kq7 --request req_7fj2 --reason "Too expensive" --api openapi.json --model openai:gpt-6-luna`,
	})
	answer := errand.Answer{Decision: event.Deny, Caller: operator()}
	addAnswerFlags(c, &answer)
	c.Flags().StringVar(&answer.Reason, "reason", "", "`TEXT` that tells the model why")
	return a.command(c, runFlags, func(ctx context.Context, args []string) error {
		talk, err := a.rejoin(c, args[0])
		if err != nil {
			return err
		}
		return talk.Answer(ctx, answer, nil)
	})
}

func (a *app) resume() *cobra.Command {
	c := a.onSession(&cobra.Command{
		Use:   "resume ID",
		Short: "Go on with a session that failed, was stopped or lost its process",
		Long: `Go on with a session that failed, was stopped or lost its process. No action is repeated.

If the session waits for a person, resume says for what. --yes approves waiting changes, unless
somebody has changed the same thing meanwhile. It never settles an action whose outcome is
unknown: that needs --outcome.`,
		Example: `  errand resume s_4kq7 --api openapi.json --model openai:gpt-6-luna
  errand resume s_4kq7 --outcome not-happened`,
	})
	outcome := addOutcomeFlag(c)
	return a.command(c, runFlags, func(ctx context.Context, args []string) error {
		talk, err := a.rejoin(c, args[0])
		if err != nil {
			return err
		}
		talk.Outcome = string(*outcome)
		return talk.Resume(ctx)
	})
}

func (a *app) allowed() *cobra.Command {
	c := a.onSession(&cobra.Command{Use: "allowed ID", Short: `List the tools that were approved "always" in a session`})
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		return a.console.PrintAllowed(ctx, rt.Session(args[0]))
	})
}

func (a *app) revoke() *cobra.Command {
	c := &cobra.Command{
		Use:     "revoke ID TOOL",
		Short:   `Make a tool that was approved "always" ask again`,
		Example: `  errand revoke s_4kq7 placeOrder`,
		Args:    cobra.ExactArgs(2), ValidArgsFunction: a.completeSessions,
	}
	by := c.Flags().String("by", "", "the `NAME` to record (default: your user name)")
	return a.storeCommand(c, false, func(ctx context.Context, rt *errand.Runtime, args []string) error {
		return a.console.Revoke(ctx, rt.Session(args[0]), args[1], cmp.Or(*by, userName()))
	})
}

// operator is who gives approve and deny. They can open the store, so no rule could keep them out.
func operator() *errand.Caller { return &errand.Caller{ID: wiring.Operator, Operator: true} }

func userName() string {
	person, err := user.Current()
	if err != nil {
		return ""
	}
	return person.Username
}

func addAnswerFlags(c *cobra.Command, answer *errand.Answer) {
	c.Flags().StringVar(&answer.RequestID, "request", "", "the `ID` of the change set, or of one request, which makes sure that no other is answered")
	c.Flags().StringVar(&answer.By, "by", "", "the `NAME` to record with the answer (default: your user name)")
}

// outcome is the value of --outcome, as the log spells it.
type outcome string

func addOutcomeFlag(c *cobra.Command) *outcome {
	value := new(outcome)
	c.Flags().Var(value, "outcome", "what became of an action that was cut short: happened, not-happened or retry")
	_ = c.RegisterFlagCompletionFunc("outcome", cobra.FixedCompletions([]string{"happened", "not-happened", "retry"}, cobra.ShellCompDirectiveNoFileComp))
	return value
}

func (o *outcome) String() string { return string(*o) }
func (*outcome) Type() string     { return "OUTCOME" }

func (o *outcome) Set(text string) error {
	*o = outcome(strings.ReplaceAll(text, "-", "_"))
	if *o != event.OutcomeHappened && *o != event.OutcomeNotHappened && *o != event.OutcomeRetry {
		return errors.New("it is happened, not-happened or retry")
	}
	return nil
}

// rowList is the value of a flag that names rows. A repeated flag adds to it.
type rowList []int

func (l *rowList) String() string { return card.FormatRows(*l) }
func (*rowList) Type() string     { return "ROWS" }

func (l *rowList) Set(text string) error {
	numbers, err := card.ParseRows(text)
	*l = append(*l, numbers...)
	return err
}

// readEdits reads the values of --edit.
func (a *app) readEdits(c *cobra.Command, values []string) (edits map[int]jsontext.Value, err error) {
	if len(values) == 0 {
		return nil, nil
	}
	edits = map[int]jsontext.Value{}
	for _, value := range values {
		row, text, _ := strings.Cut(value, "=")
		number, err := strconv.Atoi(row)
		if err != nil || edits[number] != nil {
			return nil, errors.New(`--edit takes each row once, with its whole arguments, as in --edit '2={"id":7}'`)
		}
		edits[number], err = a.readJSON(c, "edit", text)
		if err != nil {
			return nil, err
		}
	}
	return edits, nil
}

// readJSON reads a flag whose value is JSON, @FILE or -.
func (a *app) readJSON(c *cobra.Command, flag, text string) (value jsontext.Value, err error) {
	switch path, inFile := strings.CutPrefix(text, "@"); {
	case !c.Flags().Changed(flag):
		return nil, nil
	case inFile:
		value, err = textfile.Read(path, errand.MaxText)
	case text == "-":
		text, err = a.console.ReadAll(c.Context())
		fallthrough
	default:
		value = jsontext.Value(text)
	}
	if err = cmp.Or(err, value.Compact()); err != nil {
		return nil, fmt.Errorf("--%s takes JSON, @FILE or -: %w", flag, err)
	}
	return value, nil
}
