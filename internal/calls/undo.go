package calls

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/changes"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
)

// An undo is a call that makes calls: the inverse of each write of a set, last
// first. They are proposed, approved and sent like any other writes.

// AwaitUndo is the [Await] of the tool undo. Its argument "set" picks a set other than the latest.
func (r *Runner) AwaitUndo(ctx context.Context, c *fold.Call) (wait Wait, ready bool, err error) {
	if c.Inner != nil {
		open := c.Inner.Made.Open()
		if len(open) > 0 {
			wait, err = r.advance(ctx, open)
		}
		return wait, len(open) == 0, err
	}
	past, err := r.Session.Past(ctx)
	if err != nil {
		return wait, false, err
	}
	id, _ := jsonptr.Get(c.Arguments, "/set")
	set, err := past.Pick(jsonptr.Text(id))
	if err != nil {
		r.end(ctx, c, event.CallFailed, err.Error())
		return wait, false, nil
	}
	for _, write := range slices.Backward(set.Writes) {
		row := write.Row
		call := event.CallRequested{Action: event.Action{CallID: ids.New("call_"), Tool: row.Tool, Parent: c.ID}}
		call.Undoes = &event.Undone{
			SetID: set.Proposed.SetID, CallID: row.CallID, Agent: set.Proposed.Agent, Address: row.Target.Address, Summary: row.Summary, Subject: row.Subject,
		}
		if why := past.Obstacle(write); why != "" {
			r.Emit(call, event.CallEnded{Action: call.Action, Status: event.CallCancelled, Error: why})
			continue
		}
		call.Tool, call.Arguments, call.Undoes.Expect = write.Undo.Tool, write.Undo.Arguments, write.Undo.Expect
		r.Emit(call)
	}
	return wait, false, nil
}

// UndoResult is the result of the tool undo.
func (r *Runner) UndoResult(_ context.Context, call tool.Call) (tool.Result, error) {
	c := r.State.Call(call.ID)
	lines := []string{cmp.Or(summary(c), "Nothing was undone.")}
	for i, s := range skipped(c) {
		if i == 10 {
			lines = append(lines, fmt.Sprintf("In all, %d were left alone.", len(skipped(c))))
			break
		}
		lines = append(lines, fmt.Sprintf("Left alone: %s %s (%s)", s.Summary, s.Subject, s.Reason))
	}
	failed := len(c.Inner.Sets) == 0
	for _, set := range c.Inner.Sets {
		failed = failed || len(set.Outcome.Failed)+len(set.Outcome.Unknown) > 0
	}
	return tool.Result{Note: strings.Join(lines, "\n"), Failed: failed}, nil
}

// skipped lists the writes that an undo has left alone.
func skipped(undo *fold.Call) (list []event.Skipped) {
	for _, c := range undo.Inner.Made.All() {
		if c.Ended() && (c.Set == nil || c.Result.Status == event.CallCancelled && c.Set.FailedBefore(c) == 0) {
			write := c.Requested.Undoes
			list = append(list, event.Skipped{Summary: write.Summary, Subject: write.Subject, Reason: c.Result.Error})
		}
	}
	return list
}

// leftAlone says why an undo must not reverse a write after all, if the job is one's inverse.
func (r *Runner) leftAlone(sheet *changes.Sheet, j *job) string {
	c := j.state
	switch {
	case c.Requested == nil || c.Requested.Undoes == nil:
		return ""
	case c.Requested.Undoes.Address != j.shown.Target.Address:
		return "it was made at another address, " + c.Requested.Undoes.Address
	case r.NoPreview || c.MayHaveHappened() && j.moved == "": // the difference may be its own
		return ""
	}
	return sheet.Differs(j.change, expected(c))
}

// expected returns the digests that an undo's write expects to find.
func expected(c *fold.Call) map[string]string {
	if c.Requested == nil || c.Requested.Undoes == nil {
		return nil
	}
	return c.Requested.Undoes.Expect
}
