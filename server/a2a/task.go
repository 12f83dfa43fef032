package a2a

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
)

// This file folds a session's events into tasks.

// A task is a message and all that follows from it, until the agent has finished.
type task struct {
	sdk.TaskInfo
	// first is the seq of its first message, and last that of the latest thing that a run must take in.
	first, last int64
	state       sdk.TaskState
	// changed is the time of the event that gave it its state, and changedAt that event's seq.
	changed   time.Time
	changedAt int64
	// said are the messages of both sides.
	said []event.Event
	// made are its artifacts, of which answers counts the texts that are final.
	made    []made
	answers int
	// end is how the last run ended, and requests what waits for a person.
	end      event.RunEnded
	requests fold.Requests
}

// made is the event that an artifact is shown from.
type made struct {
	id   sdk.ArtifactID
	from event.Event
}

// rests reports whether nothing more happens unless somebody acts.
func (t *task) rests() bool { return t.state != sdk.TaskStateWorking }

// answerID names the text that is being written. What the model says on its way to
// an answer has the answer's id, and so gives way to it.
func (t *task) answerID() sdk.ArtifactID { return sdk.ArtifactID(fmt.Sprint("answer-", t.answers+1)) }

func (t *task) has(messageID string) bool {
	return slices.ContainsFunc(t.said, func(e event.Event) bool { return fold.OriginOf(e).ID == messageID })
}

func (t *task) become(state sdk.TaskState, e event.Event) {
	if state != t.state {
		t.state, t.changed, t.changedAt = state, e.Head().Time, e.Head().Seq
	}
}

// tasks are those of one context, oldest first. Only the last can be open.
type tasks struct {
	context string
	list    []*task
}

// apply takes in one of the session's stored events, and returns the artifact that it makes, if any.
func (ts *tasks) apply(e event.Event) *made {
	var t *task
	if n := len(ts.list); n > 0 && !ts.list[n-1].state.Terminal() {
		t = ts.list[n-1]
	}
	if isMessage(e) {
		// A message that names no task is a new request, and withdraws what the old one asked.
		if t != nil && t.rests() && fold.OriginOf(e).Request != string(t.TaskID) {
			t.become(sdk.TaskStateCanceled, e)
		}
		if t == nil || t.state.Terminal() {
			t = &task{TaskInfo: sdk.TaskInfo{TaskID: taskID(ts.context, e.Head().Seq), ContextID: ts.context}, first: e.Head().Seq}
			ts.list = append(ts.list, t)
		}
		t.said = append(t.said, e)
	}
	if t == nil {
		return nil
	}
	t.requests.Apply(e)
	if e.Head().Path != "" { // a sub-agent's request
		return nil
	}
	return t.apply(e)
}

func isMessage(e event.Event) bool {
	switch e.(type) {
	case event.Text, event.JSON, event.File:
		return true
	default:
		return false
	}
}

// isWork reports whether a run must take an event in before its task can end.
func isWork(e event.Event) bool {
	switch e.(type) {
	case event.Answered, event.StopRequested:
		return true
	default:
		return isMessage(e)
	}
}

func (t *task) apply(e event.Event) *made {
	if isWork(e) {
		t.last = e.Head().Seq
		t.become(sdk.TaskStateWorking, e)
	}
	switch e := e.(type) {
	case event.RunStarted:
		t.become(sdk.TaskStateWorking, e)
	case event.RunEnded:
		if e.Through >= t.last { // otherwise another run follows
			t.end = e
			t.become(t.stateAfter(e), e)
		}
		if e.Output != nil {
			return t.make("output", e)
		}
	case event.Message:
		if e.Text == "" {
			return nil
		}
		t.said = append(t.said, e)
		text := t.make(t.answerID(), e)
		if len(e.Calls) == 0 {
			t.answers++
		}
		return text
	case event.Artifact:
		return t.make(sdk.ArtifactID("file-"+e.File.Name), e)
	case event.Component:
		return t.make(sdk.ArtifactID("component-"+cmp.Or(e.ID, fmt.Sprint(e.Seq))), e)
	default:
	}
	return nil
}

func (t *task) stateAfter(end event.RunEnded) sdk.TaskState {
	switch {
	case end.Status == event.Done:
		return sdk.TaskStateCompleted
	case end.Status == event.Stopped:
		return sdk.TaskStateCanceled
	case end.Status == event.Failed && end.WakeAt.IsZero():
		return sdk.TaskStateFailed
	case end.WaitingFor != event.ForPerson:
		return sdk.TaskStateWorking
	case slices.ContainsFunc(t.requests.Open(), asksSignIn):
		return sdk.TaskStateAuthRequired
	}
	return sdk.TaskStateInputRequired
}

func asksSignIn(r fold.Request) bool {
	asked, _ := r.Event.(event.InputRequested)
	return asked.Kind == event.AskSignIn
}

// make adds an artifact, in the place of any with the same id.
func (t *task) make(id sdk.ArtifactID, from event.Event) *made {
	t.made = append(slices.DeleteFunc(t.made, func(m made) bool { return m.id == id }), made{id, from})
	return &made{id, from}
}
