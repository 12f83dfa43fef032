package terminal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/program"
)

// This file has the calls that a person makes with no model: a program, and an undo.

// RunProgram runs code with an input and files, which may be nil, and prints what it returns.
func (c *Conversation) RunProgram(ctx context.Context, code string, input jsontext.Value, files []event.Attachment) (err error) {
	args := jsontext.Value(`{"code":` + string(jsonptr.Quote(code)) + `}`)
	if input != nil {
		args, err = jsonptr.Set(args, "/input", input)
	}
	if err != nil {
		return err
	}
	return c.Call(ctx, program.Name, args, files...)
}

// Call runs a tool, such as a recipe, with no model, and prints its result.
func (c *Conversation) Call(ctx context.Context, toolName string, args jsontext.Value, files ...event.Attachment) error {
	var given []event.File
	for _, f := range files {
		given = append(given, errand.File(f.Name, f.Data))
	}
	_, after, err := c.Session.Call(ctx, toolName, args, c.By, given...)
	if err != nil {
		return err
	}
	return c.drive(ctx, after)
}

// Undo proposes the reverse of a change set, or of the latest, and follows it to the end.
func (c *Conversation) Undo(ctx context.Context, setID string) error {
	sets, err := c.Session.Changes(ctx)
	if err != nil {
		return err
	}
	sets = slices.DeleteFunc(sets, func(set errand.PastChanges) bool { return set.Done == 0 || setID != "" && set.SetID != setID })
	var actions []event.Action
	if len(sets) > 0 {
		for _, row := range sets[len(sets)-1].Rows {
			if row.Undoable {
				actions = append(actions, row.Action)
			}
		}
	}
	if err := c.checkTools(ctx, actions); err != nil {
		return err
	}
	_, after, err := c.Session.Undo(ctx, setID, c.By)
	if err != nil {
		return err
	}
	return c.drive(ctx, after)
}

// An ownCall is a person's call, with what has come of it.
type ownCall struct {
	event.Action
	// ended is nil until it has a result.
	ended *event.CallEnded
	// proposed says that it has led to a change set.
	proposed bool
}

// track follows the person's call, until a message comes after it.
func (call *ownCall) track(e event.Event) {
	if e.Head().Path != "" {
		return
	}
	switch e := e.(type) {
	case event.Text, event.JSON, event.ModelRequested:
		*call = ownCall{}
	case event.CallRequested:
		if e.Parent == "" {
			*call = ownCall{Action: e.Action}
		}
	case event.ChangesProposed:
		call.proposed = true
	case event.CallEnded:
		if e.CallID == call.CallID {
			call.ended = &e
		}
	case event.CallRejected:
		if e.CallID == call.CallID {
			call.ended = &event.CallEnded{Status: event.CallFailed, Error: strings.TrimSpace(e.Reason + " " + problems(e.Problems))}
		}
	}
}

// errDenied ends a command whose program was not allowed to finish.
var errDenied = errors.New("the changes were not approved, so the program ended there")

// finishCall prints the value of a person's program, or returns why their call failed.
func (c *Conversation) finishCall(ctx context.Context) (err error) {
	call := c.past.call
	undo := call.Tool == catalog.OwnName("undo")
	switch ended := call.ended; {
	case ended == nil:
		return nil
	case ended.Status == event.CallDenied:
		return errDenied
	case ended.Status != event.CallOK && undo && !call.proposed: // an undo found nothing left to reverse
		return BadInput(errors.New(ended.Error))
	case ended.Status != event.CallOK:
		return errors.New(ended.Error)
	case undo || c.Console.JSON:
		return nil
	}
	if _, printed, found := strings.Cut(call.ended.Note, "Printed:\n"); found {
		c.Console.Notef("%s", strings.TrimRight(printed, "\n"))
	}
	value, err := c.Session.ReadFile(ctx, event.Attachment{Data: call.ended.Result, Blob: call.ended.Blob})
	if err == nil {
		c.Console.print(exact(cmp.Or(string(value), "null")))
	}
	return err
}
