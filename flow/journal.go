package flow

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// The kinds of things that a body does.
const (
	kindReply = "reply"
	kindCall  = "call"
	kindCalls = "set of calls"
	kindAsk   = "question"
	kindStep  = "step"
	kindAgent = "hand-over"
)

// byFlow marks the denial with which the flow takes back its own question.
const byFlow = "flow"

// An entry is one thing that a body did, with its outcome once it has one. A body
// that runs again is given the outcome, and does not do the thing twice.
// Its JSON is a stored format: keys are never renamed.
type entry struct {
	Kind string `json:"kind"`
	// Name and Detail must be the same when the body does it again.
	Name   string         `json:"name,omitzero"`
	Detail jsontext.Value `json:"detail,omitzero"`
	// ID is that of the call or the request.
	ID string `json:"id,omitzero"`

	Done   bool             `json:"done,omitzero"`
	Value  jsontext.Value   `json:"value,omitzero"`
	Blob   string           `json:"blob,omitzero"`
	Status event.CallStatus `json:"status,omitzero"`
	Error  string           `json:"error,omitzero"`
	// Output is a hand-over's answer, if it had a schema to fit.
	Output jsontext.Value `json:"output,omitzero"`
	// Calls are those of a set, which is done when all of them are.
	Calls []*entry `json:"calls,omitempty"`

	// unfinished holds a call, or those of a set, by id until each has its outcome.
	unfinished map[string]*entry
}

// entryOf returns the entry for the calls of one step.
func entryOf(step []event.Call) *entry {
	set := &entry{Kind: kindCalls, unfinished: map[string]*entry{}}
	var detail []any
	for _, c := range step {
		call := &entry{Kind: kindCall, Name: c.Tool, Detail: c.Arguments, ID: c.ID}
		set.Calls, set.unfinished[c.ID], detail = append(set.Calls, call), call, append(detail, c.Tool, c.Arguments)
	}
	if len(step) == 1 {
		set.Calls[0].unfinished = set.unfinished
		return set.Calls[0]
	}
	set.Detail = encode(detail)
	return set
}

// calls returns the calls of a set, or else the entry itself.
func (item *entry) calls() []*entry {
	if item.Kind == kindCalls {
		return item.Calls
	}
	return []*entry{item}
}

// settle gives one of the entry's calls its outcome, and passes over any other call.
func (item *entry) settle(e event.CallEnded) {
	if call := item.unfinished[e.CallID]; call != nil {
		delete(item.unfinished, e.CallID)
		call.Done, call.Status, call.Value, call.Blob, call.Error = true, e.Status, e.Result, e.Blob, e.Error
		item.Done = len(item.unfinished) == 0
	}
}

// A journal lists, in order, what a body has done. It is rebuilt from the events
// since the last move, and only its last entry can lack an outcome.
type journal []*entry

// open returns the entry that has no outcome yet.
func (j journal) open() *entry {
	if len(j) == 0 || j[len(j)-1].Done {
		return nil
	}
	return j[len(j)-1]
}

// handOver returns the last entry, if it is one.
func (j journal) handOver() *entry {
	if len(j) == 0 || j[len(j)-1].Kind != kindAgent {
		return nil
	}
	return j[len(j)-1]
}

// apply adds an entry for an event that the body caused, or gives the open one its outcome.
func (j *journal) apply(e event.Event) {
	head, open := e.Head(), j.open()
	if open == nil {
		open = &entry{}
	}
	// Nobody outside the run, and no sub-agent, can write an entry.
	own := head.RunID != "" && head.Path == ""
	switch e := e.(type) {
	case event.StateChanged:
		*j = nil
	case event.Message:
		switch {
		case e.Stage != event.StageFlow:
			if open.Kind == kindAgent && len(e.Calls) == 0 {
				open.Done, open.Status, open.Value = true, event.CallOK, encode(e.Text)
			}
		case len(e.Calls) == 0:
			*j = append(*j, &entry{Kind: kindReply, Done: true})
		default:
			*j = append(*j, entryOf(e.Calls))
		}
	case event.Error:
		if last := j.handOver(); last != nil && own && e.Note != "" { // the model is told to try again
			last.Done = false
		}
	case event.Component:
		if own && e.CallID == "" {
			*j = append(*j, &entry{Kind: kindReply, Done: true})
		}
	case event.CallEnded:
		open.settle(e)
	case event.CallRejected:
		open.settle(event.CallEnded{Action: e.Action, Status: event.CallFailed, Error: rejection(e)})
	case event.InputRequested:
		if own && e.CallID == "" {
			j.put(&entry{Kind: kindAsk, Name: e.Message, Detail: e.Schema, ID: e.RequestID})
		}
	case event.Answered:
		if e.RequestID == open.ID && (!own || e.By != byFlow || e.Decision != event.Deny) {
			open.Done, open.Status, open.Value = true, event.CallOK, e.Value
			if e.Decision == event.Deny {
				open.Status = event.CallDenied
			}
		}
	case event.Signal:
		if item := new(entry); own && e.Topic == topicStep && json.Unmarshal(e.Data, item, lenient) == nil {
			j.put(item)
		}
	}
}

// put adds an entry, or replaces the open one: a step that has ended, or a
// question that is asked again. A hand-over's outcome overrules the model's last message.
func (j *journal) put(item *entry) {
	if open := j.open(); open != nil {
		*open = *item
	} else if last := j.handOver(); last != nil && item.Kind == kindAgent && item.Done {
		*last = *item
	} else {
		*j = append(*j, item)
	}
}

// rejection words a refused call for the body.
func rejection(e event.CallRejected) string {
	if len(e.Problems) == 0 {
		return e.Reason
	}
	text := "the arguments are not valid" // the reason is worded for a model
	for _, p := range e.Problems {
		text += "; " + p.Path + ": " + p.Message
	}
	return text
}

// A suspension is a body that was asking a question when a global state was
// entered: what it had done, and the variables that it had seen.
type suspension struct {
	Journal   journal          `json:"journal"`
	Variables variables        `json:"variables,omitempty"`
	Large     map[string]int64 `json:"large,omitempty"`
}
