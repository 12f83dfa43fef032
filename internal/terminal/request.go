package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

// showRequest says what a request is about, leaving nothing out of what would be sent.
func (c *Console) showRequest(request event.Event) {
	who := ""
	if path := request.Head().Path; path != "" {
		who = line(path, 80) + ": "
	}
	switch e := request.(type) {
	case event.ApprovalRequested:
		about := fmt.Sprintf("%s%s needs your approval (%s risk)", who, e.Tool, cmp.Or(e.Risk, event.RiskMedium))
		if e.Approvers != nil {
			about = fmt.Sprintf("%s%s needs the approval of %s", who, e.Tool, card.Roles(e.Approvers))
		}
		if !e.ExpiresAt.IsZero() {
			about += " by " + e.ExpiresAt.Local().Format(time.DateTime)
		}
		c.say(c.err.paint(bold, line(about, 400)))
		if e.Reason != "" {
			c.say(c.err.paint(yellow, exact(e.Reason)))
		}
		c.quote(describeCall(e))
		c.showProblems("", e.Problems)
	case event.InputRequested:
		c.say(c.err.paint(bold, who+Clean(e.Message)))
		if e.Kind == event.AskOutcome {
			c.quote(e.Tool + " " + string(e.Arguments))
		}
	}
	c.unseen = true
}

// quote shows text in which nothing may hide, set off from errand's own words.
func (c *Console) quote(text string) {
	bar := c.err.paint(yellow, "│ ")
	c.say(indent(exact(strings.TrimRight(text, "\n")), bar, bar))
}

func (c *Console) showProblems(where string, list []event.Problem) {
	for _, problem := range list {
		c.say(c.err.paint(red, "✗ ") + line(where+problems([]event.Problem{problem}), 600))
	}
}

// describeCall says where a call goes, as whom, and what it sends.
func describeCall(request event.ApprovalRequested) string {
	sent := cmp.Or(request.Preview, request.Tool+" "+string(request.Arguments))
	if target := describeTarget(request.Target); target != "" {
		return "To " + target + "\n" + sent
	}
	return sent
}

// describeTarget gives one line, so that a document's title cannot pose as the request.
func describeTarget(t event.Target) string {
	text := line(t.Name, 80)
	if text != "" && t.Address != "" {
		text += " at "
	}
	text += line(t.Address, 2000)
	if t.Identity != "" {
		text += " as " + line(t.Identity, 200)
	}
	return strings.TrimSpace(text)
}

// listWaiting shows each question with the commands that answer it.
func (c *Conversation) listWaiting(pending []question) {
	for _, q := range pending {
		if q.set != nil {
			c.Console.showSet(q.set, false)
		} else {
			c.Console.showRequest(q.requests[0])
		}
		approve := func(args ...string) string {
			return c.Command("approve", append([]string{"--request", q.id}, args...)...)
		}
		deny := c.Command("deny", "--request", q.id)
		switch input, wanted := q.input(); {
		case !c.kept():
			c.Console.Notef("The store is in memory, so no later command can answer. Use a terminal, --yes or another --store.")
		case q.approvers() != "":
			c.Console.Notef("It waits for somebody with the role %s, who finds it in their inbox. --yes does not answer it.", q.approvers())
			c.Console.Notef("To approve it as the operator:\n  %s\nTo deny:\n  %s", approve(), deny)
		case input.Kind == event.AskOutcome:
			c.Console.Notef("Check, and then say which it is:\n  %s --outcome happened|not-happened|retry", approve())
		case input.Kind == event.AskSignIn:
			c.Console.Notef("Sign in with errand login, giving it the same API or MCP server, and then:\n  %s", approve())
		case wanted:
			c.Console.Notef("The answer must fit %s\nTo answer:\n  %s", input.Schema, approve(inputFlags(input.Schema)...))
		case slices.ContainsFunc(q.requests, wasRefused):
			c.Console.Notef("To approve, mend the arguments in:\n  %s\nTo deny:\n  %s", approve(editFlags(q)...), deny)
		case q.set != nil && len(q.set.Rows) > 1:
			c.Console.Notef("To approve (add --only 1,3-5 or --except 2 for a part):\n  %s\nTo deny:\n  %s", approve(), deny)
			c.Console.Notef("To see a row's exact request:\n  %s", c.Command("changes", "--set", q.id, "--rows", strconv.Itoa(q.set.Rows[0].Number)))
		default:
			c.Console.Notef("To approve:\n  %s\nTo deny:\n  %s", approve(), deny)
		}
	}
}

// editFlags returns the flags that hold a question's refused edits.
func editFlags(q question) (flags []string) {
	if q.set == nil || len(q.set.Rows) == 1 {
		return []string{"--arguments", exact(string(q.requests[0].(event.ApprovalRequested).Arguments))}
	}
	for _, row := range q.set.Rows {
		if request := q.set.Requests[row.Number]; wasRefused(request) {
			flags = append(flags, "--edit", fmt.Sprintf("%d=%s", row.Number, exact(string(request.Arguments))))
		}
	}
	return flags
}

// inputFlags is the shape of the flags that fill a schema.
func inputFlags(schema jsontext.Value) (flags []string) {
	files := fileFields(schema)
	for _, name := range files {
		flags = append(flags, "--attach", name+"=FILE")
	}
	if len(children(member(schema, "properties"))) > len(files) {
		flags = append(flags, "--input", "JSON")
	}
	return flags
}

// ask puts a question to the person, and hands the session their answer.
func (c *Conversation) ask(ctx context.Context, q question) (after int64, err error) {
	var a errand.Answer
	if q.forApprovers() {
		return c.awaitApprovers(ctx, q)
	}
	input, wanted := q.input()
	if wanted {
		c.Console.showRequest(input)
	}
	if input.Kind == event.AskSignIn && c.Keyring != nil {
		return c.signIn(ctx, q, input)
	}
	if wanted && flowReadsWords(input) {
		var words string
		for err == nil && strings.TrimSpace(words) == "" {
			words, err = c.Console.prompt(ctx, "> ", false)
		}
		err = cmp.Or(err, error(newMessage(words)))
	} else if wanted {
		a, err = c.Console.fill(ctx, input)
	} else {
		a, err = c.askApproval(ctx, q)
	}
	if words, ok := errors.AsType[newMessage](err); ok {
		message := errand.Text(string(words))
		message.Schema = c.Schema
		return c.Session.Send(ctx, message)
	}
	if err != nil {
		return 0, err
	}
	return c.submit(ctx, q, a)
}

// isFlowQuestion reports whether a flow asks for one value. It can then read the
// words itself, which lets an intent interrupt its question.
func isFlowQuestion(input event.InputRequested) bool {
	return input.CallID == "" && len(children(member(input.Schema, "properties"))) == 1
}

// flowReadsWords reports whether a flow's question is so open that a form adds nothing.
func flowReadsWords(input event.InputRequested) bool {
	fields := children(member(input.Schema, "properties"))
	return isFlowQuestion(input) && choicesOf(fields[0].value) == nil && slices.Contains([]string{"string", "integer", "number"}, word(fields[0].value, "type"))
}

// newMessage is what a person wrote instead of an answer. It withdraws the request.
type newMessage string

func (newMessage) Error() string { return "a new message" }

// AskTrust shows a settings file that was found, and asks whether it may be used.
func (c *Console) AskTrust(ctx context.Context, path string, text []byte) (bool, error) {
	c.Notef("This folder's %s, or a file that it names, is new or has changed. It can start programs and spend your keys.", path)
	c.say(indent(exact(strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n"))), "│ ", "│ "))
	c.unseen = true
	trusted, err := c.Confirm(ctx, "Trust it?")
	if errors.Is(err, io.EOF) {
		return false, errInterrupted
	}
	return trusted, err
}
