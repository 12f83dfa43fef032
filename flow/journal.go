package flow

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// The kinds of things that a body does.
const (
	didReply = "reply"
	didCall  = "call"
	didAsk   = "question"
	didStep  = "step"
	didAgent = "hand-over"
)

// byFlow marks the denial with which the flow takes back its own question.
const byFlow = "flow"

// A deed is one thing that a body did, with its outcome once it has one.
type deed struct {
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
}

// A journal is a fold over the events since a body began.
type journal []*deed

// open returns the deed that has no outcome yet. Only the last can be one.
func (j journal) open() *deed {
	if len(j) == 0 || j[len(j)-1].Done {
		return nil
	}
	return j[len(j)-1]
}

// handOver returns the last deed, if it is one.
func (j journal) handOver() *deed {
	if len(j) == 0 || j[len(j)-1].Kind != didAgent {
		return nil
	}
	return j[len(j)-1]
}

func (j *journal) apply(e event.Event) {
	head, open := e.Head(), j.open()
	if open == nil {
		open = &deed{}
	}
	own := head.RunID != "" && head.Path == ""
	switch e := e.(type) {
	case event.StateChanged:
		*j = nil
	case event.Message:
		switch {
		case e.Stage != event.StageFlow:
			if open.Kind == didAgent && len(e.Calls) == 0 {
				open.Done, open.Status, open.Value = true, event.CallOK, encode(e.Text)
			}
		case len(e.Calls) == 0:
			*j = append(*j, &deed{Kind: didReply, Done: true})
		default:
			*j = append(*j, &deed{Kind: didCall, Name: e.Calls[0].Tool, Detail: e.Calls[0].Arguments, ID: e.Calls[0].ID})
		}
	case event.Error:
		if last := j.handOver(); last != nil && own && e.Note != "" { // the model is told to try again
			last.Done = false
		}
	case event.Component:
		if own && e.CallID == "" {
			*j = append(*j, &deed{Kind: didReply, Done: true})
		}
	case event.CallEnded:
		if e.CallID == open.ID {
			open.Done, open.Status, open.Value, open.Blob, open.Error = true, e.Status, e.Result, e.Blob, e.Error
		}
	case event.CallRejected:
		if e.CallID == open.ID {
			open.Done, open.Status, open.Error = true, event.CallFailed, rejection(e)
		}
	case event.InputRequested:
		if own && e.CallID == "" {
			j.put(&deed{Kind: didAsk, Name: e.Message, Detail: e.Schema, ID: e.RequestID})
		}
	case event.Answered:
		if e.RequestID == open.ID && (!own || e.By != byFlow || e.Decision != event.Deny) {
			open.Done, open.Status, open.Value = true, event.CallOK, e.Value
			if e.Decision == event.Deny {
				open.Status = event.CallDenied
			}
		}
	case event.Signal:
		if d := new(deed); own && e.Topic == topicStep && json.Unmarshal(e.Data, d, lenient) == nil {
			j.put(d)
		}
	}
}

// put adds a deed, or replaces the open one: a step that has ended, or a
// question that is asked again. A hand-over's outcome overrules the model's last message.
func (j *journal) put(d *deed) {
	if open := j.open(); open != nil {
		*open = *d
	} else if last := j.handOver(); last != nil && d.Kind == didAgent && d.Done {
		*last = *d
	} else {
		*j = append(*j, d)
	}
}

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
