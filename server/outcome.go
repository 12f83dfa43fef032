package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
)

// timerPatience is how far ahead a timer may be for a waiting request to sit it out.
const timerPatience = 2 * time.Minute

// An outcome is the reply to a client that would rather wait for the work to end.
type outcome struct {
	receipt
	Status     event.Outcome  `json:"status"`
	WaitingFor event.Wait     `json:"waiting_for,omitzero"`
	WakeAt     time.Time      `json:"wake_at,omitzero"`
	Text       string         `json:"text"`
	Output     jsontext.Value `json:"output,omitzero"`
	Error      string         `json:"error,omitzero"`
	// Ended holds the outcome of each change set that ended meanwhile.
	Ended []shown `json:"ended,omitempty"`
	waiting

	// lastCall is the latest call's end, if no words have followed it.
	lastCall *event.CallEnded
}

// await follows the work on what was stored after a cursor, until it ends or needs a person.
func (o opened) await(ctx context.Context, caller Caller, after int64) (outcome, error) {
	result := outcome{receipt: receipt{o.ID(), after}}
	events, err := o.watch(ctx, after)
	if err != nil {
		return result, err
	}
	v, latest := view{caller: caller}, time.Now().Add(timerPatience)
	for e, err := range events {
		if err != nil {
			return result, err
		}
		e = v.of(e)
		result.add(e)
		end, over := endOfWork(e, after)
		if over && (end.WaitingFor != event.ForTimer || end.WakeAt.After(latest)) {
			result.Status, result.WaitingFor, result.WakeAt = end.Status, end.WaitingFor, end.WakeAt
			result.Output, result.Error = end.Output, end.Error
			break
		}
	}
	if result.Status == event.Done && result.lastCall != nil {
		if err := o.addOwnCall(ctx, &result, *result.lastCall); err != nil {
			return result, err
		}
	}
	result.waiting, err = o.waiting(ctx, caller)
	return result, err
}

// addOwnCall says what came of a call that a person made, such as a recipe. No model
// follows to say so, and its run is done whatever became of it.
func (o opened) addOwnCall(ctx context.Context, result *outcome, ended event.CallEnded) error {
	own, err := o.isOwnCall(ctx, ended)
	switch {
	case err != nil || !own:
	case ended.Status == event.CallOK:
		result.Output, err = o.ReadFile(ctx, event.Attachment{Blob: ended.Blob, Data: ended.Result})
	case ended.Status == event.CallDenied || ended.Status == event.CallCancelled:
		result.Text = ended.Error
	default:
		result.Status, result.Error = event.Failed, ended.Error
	}
	return err
}

// isOwnCall looks back for where a call began, which may be before an approval.
func (o opened) isOwnCall(ctx context.Context, ended event.CallEnded) (bool, error) {
	for after := range fold.Tails(0, ended.Seq) {
		for e, err := range o.Log(ctx, after) {
			if err != nil {
				return false, err
			}
			if requested, ok := e.(event.CallRequested); ok && requested.CallID == ended.CallID {
				return true, nil
			}
			if m, ok := e.(event.Message); ok && slices.ContainsFunc(m.Calls, func(c event.Call) bool { return c.ID == ended.CallID }) {
				return false, nil
			}
		}
	}
	return false, nil
}

func (o *outcome) add(e event.Event) {
	switch e := e.(type) {
	case event.Message:
		if e.Path == "" {
			o.Text, o.lastCall = cmp.Or(e.Text, o.Text), nil
		}
	case event.ChangesEnded:
		o.Ended = append(o.Ended, shown{e})
	case event.CallEnded:
		if (e.Tool == "undo" || e.Tool == "errand_undo") && e.Path == "" { // no model follows, to say what came of it
			o.Text = cmp.Or(e.Note, e.Error, e.Shown)
		} else if e.Path == "" && e.Parent == "" {
			o.lastCall = &e
		}
	case event.CallRejected:
		if e.Path == "" && e.Parent == "" {
			o.lastCall = &event.CallEnded{Header: e.Header, Action: e.Action, Status: event.CallFailed, Error: e.Reason}
		}
	}
}

// endOfWork reports whether e ends the work on what was stored after a cursor.
func endOfWork(e event.Event, after int64) (event.RunEnded, bool) {
	end, ok := e.(event.RunEnded)
	return end, ok && end.Path == "" && end.Through > after && end.WaitingFor != event.ForChild
}

// waiting is what waits for a person in a session.
type waiting struct {
	// Pending holds every open request, a row's too. Changes holds the sets that those rows are in.
	Pending []shown `json:"pending"`
	Changes []shown `json:"changes,omitempty"`
}

func (o opened) waiting(ctx context.Context, caller Caller) (waiting, error) {
	requests, err := o.pending(ctx)
	if err != nil || !slices.ContainsFunc(requests, isRow) {
		return waiting{Pending: showAll(caller, requests)}, err
	}
	sets, err := o.PendingChanges(ctx)
	var proposals []event.Event
	for _, set := range sets {
		proposals = append(proposals, set.ChangesProposed)
	}
	return waiting{showAll(caller, requests), showAll(caller, proposals)}, cmp.Or(o.confirm(ctx), err)
}

func isRow(request event.Event) bool {
	approval, ok := request.(event.ApprovalRequested)
	return ok && approval.SetID != ""
}
