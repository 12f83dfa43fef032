package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/jsonptr"
)

// showRequest says what a request is about, leaving nothing out of what would be sent.
func (c *Console) showRequest(request event.Event) {
	who := ""
	if path := request.Head().Path; path != "" {
		who = line(path, 80) + ": "
	}
	indent := func(text string) {
		bar := c.err.paint(yellow, "│ ")
		c.say(indent(exact(strings.TrimRight(text, "\n")), bar, bar))
	}
	switch e := request.(type) {
	case event.ApprovalRequested:
		about := fmt.Sprintf("%s%s needs your approval (%s risk)", who, e.Tool, cmp.Or(e.Risk, event.RiskMedium))
		if !e.ExpiresAt.IsZero() {
			about += " by " + e.ExpiresAt.Local().Format(time.DateTime)
		}
		c.say(c.err.paint(bold, line(about, 400)))
		if e.Reason != "" {
			c.say(c.err.paint(yellow, exact(e.Reason)))
		}
		indent(describeCall(e))
		for _, problem := range e.Problems {
			c.say(c.err.paint(red, "✗ ") + line(problems([]event.Problem{problem}), 600))
		}
	case event.InputRequested:
		c.say(c.err.paint(bold, who+Clean(e.Message)))
		if e.Kind == event.AskOutcome {
			indent(e.Tool + " " + string(e.Arguments))
		}
	}
	c.unseen = true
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

// listWaiting shows each request with the commands that answer it.
func (c *Conversation) listWaiting(pending []event.Event) {
	for _, request := range pending {
		c.Console.showRequest(request)
		id, _ := identify(request)
		approve := func(args ...string) string {
			return c.Command("approve", append([]string{"--request", id}, args...)...)
		}
		switch input, wanted := request.(event.InputRequested); {
		case !c.kept():
			c.Console.Notef("The store is in memory, so no later command can answer. Use a terminal, --yes or another --store.")
		case input.Kind == event.AskOutcome:
			c.Console.Notef("Check, and then say which it is:\n  %s --outcome happened|not-happened|retry", approve())
		case wanted:
			c.Console.Notef("The answer must fit %s\nTo answer:\n  %s", input.Schema, approve(inputFlags(input.Schema)...))
		case wasRefused(request):
			edit := approve("--arguments", exact(string(request.(event.ApprovalRequested).Arguments)))
			c.Console.Notef("To approve, mend the arguments in:\n  %s\nTo deny:\n  %s", edit, c.Command("deny", "--request", id))
		default:
			c.Console.Notef("To approve:\n  %s\nTo deny:\n  %s", approve(), c.Command("deny", "--request", id))
		}
	}
}

// wasRefused reports whether a request holds an edit that cannot be approved as it is.
func wasRefused(request event.Event) bool {
	approval, _ := request.(event.ApprovalRequested)
	return len(approval.Problems) > 0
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

// ask puts a request to the person, and hands the session their answer.
func (c *Conversation) ask(ctx context.Context, request event.Event) (after int64, err error) {
	c.Console.showRequest(request)
	var a errand.Answer
	if input, ok := request.(event.InputRequested); ok && flowReadsWords(input) {
		var words string
		for err == nil && strings.TrimSpace(words) == "" {
			words, err = c.Console.prompt(ctx, "> ", false)
		}
		err = cmp.Or(err, error(newMessage(words)))
	} else if ok {
		a, err = c.Console.fill(ctx, input)
	} else {
		a, err = c.askApproval(ctx, request.(event.ApprovalRequested))
	}
	if words, ok := errors.AsType[newMessage](err); ok {
		message := errand.Text(string(words))
		message.Schema = c.Schema
		return c.Session.Send(ctx, message)
	}
	if err != nil {
		return 0, err
	}
	return c.submit(ctx, request, a)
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

func (c *Conversation) askApproval(ctx context.Context, request event.ApprovalRequested) (errand.Answer, error) {
	refused := wasRefused(request)
	question := "Approve? [y]es, [n]o, [e]dit: "
	if refused {
		question = "It cannot be approved as it is. [e]dit, [n]o: "
	} else if request.OffersAlways {
		question = "Approve? [y]es, [n]o, [e]dit, [a]lways: "
	}
	editing := refused // the person goes on with their own text
	for {
		if editing {
			editing = false
			edited, err := c.Console.editArguments(ctx, request)
			if err != nil || edited != nil {
				return errand.Answer{Decision: event.Approve, Arguments: edited}, err
			}
		}
		text, err := c.Console.prompt(ctx, question, false)
		if err != nil {
			return errand.Answer{}, err
		}
		word, rest, _ := strings.Cut(strings.TrimSpace(text), " ")
		switch {
		case isOneOf(text, "y", "yes", "approve") && !refused:
			return errand.Answer{Decision: event.Approve}, nil
		case isOneOf(text, "a", "always") && !refused && request.OffersAlways:
			return errand.Answer{Decision: event.Approve, Always: true}, nil
		case c.alwaysCommand(ctx, text):
		case isOneOf(strings.TrimRight(word, ",.:"), "n", "no", "deny", "/cancel"):
			return errand.Answer{Decision: event.Deny, Reason: rest}, nil
		case isOneOf(text, "e", "edit"):
			editing = true
		case rest != "":
			return errand.Answer{}, newMessage(text)
		default:
			c.Console.Notef("Type one of the letters in brackets. After n you may give a reason. Other words go to the agent instead of an answer.")
		}
	}
}

// editArguments returns the arguments that the person has changed and approved, or nil.
func (c *Console) editArguments(ctx context.Context, request event.ApprovalRequested) (jsontext.Value, error) {
	c.Notef("Type NAME=VALUE (as in body.quantity=2) or a whole JSON object. Enter ends.")
	args, secret := request.Arguments, len(request.Secrets) > 0
	if secret {
		c.Notef("This call takes a secret, so a line is shown only once you have entered it.")
	}
	for changed := false; ; {
		shown, _ := calls.ReadEdit(request, args, func(string, jsontext.Value) jsontext.Value { return jsonptr.Quote("[redacted]") })
		c.say(exact(string(shown)))
		text, err := c.prompt(ctx, "edit: ", secret)
		name, value, assigns := strings.Cut(text, "=")
		switch whole := jsontext.Value(strings.TrimSpace(text)); {
		case err != nil || len(whole) == 0 && !changed:
			return nil, err
		case len(whole) == 0:
			if sure, err := c.Confirm(ctx, "Approve the call with these arguments?"); !sure {
				return nil, err
			}
			return args, nil
		case whole.Kind() == '{' && whole.IsValid():
			args, changed = whole, true
		case assigns:
			pointer := ""
			for key := range strings.SplitSeq(strings.TrimSpace(name), ".") {
				pointer = jsonptr.Append(pointer, key)
			}
			given := jsontext.Value(strings.TrimSpace(value))
			if old, _ := jsonptr.Get(args, pointer); !given.IsValid() || old.Kind() == '"' && given.Kind() != '"' {
				given = jsonptr.Quote(string(given))
			}
			if edited, err := jsonptr.Set(args, pointer, given); err != nil {
				c.warn(err.Error())
			} else {
				args, changed = edited, true
			}
		default:
			c.warn("that is neither NAME=VALUE nor a JSON object")
		}
	}
}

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
