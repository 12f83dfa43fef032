package server

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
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
	result.waiting, err = o.waiting(ctx, caller)
	return result, err
}

func (o *outcome) add(e event.Event) {
	switch e := e.(type) {
	case event.Message:
		if e.Path == "" {
			o.Text = cmp.Or(e.Text, o.Text)
		}
	case event.ChangesEnded:
		o.Ended = append(o.Ended, shown{e})
	case event.CallEnded:
		if (e.Tool == "undo" || e.Tool == "errand_undo") && e.Path == "" { // no model follows, to say what came of it
			o.Text = cmp.Or(e.Note, e.Error, e.Shown)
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
