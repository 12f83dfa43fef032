package server

import (
	"cmp"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/outward"
)

// concealed stands for the words of a provider, a store or a panic, which may
// tell of the operator's systems.
const concealed = "something failed: the operator can read the cause in the session's log"

// A view turns events, in order, into what one caller may read. Every event
// passes through one on its way to a client.
type view struct {
	caller Caller
	// failure is what the caller was told of the error that is ending a run.
	failure string
}

// of returns e without what only a provider, a tool, the agent or the operator may read.
func (v *view) of(e event.Event) event.Event {
	e = outward.Event(e)
	if v.caller.Operator {
		return e
	}
	return v.withoutCause(e)
}

func (v *view) withoutCause(e event.Event) event.Event {
	switch e := e.(type) {
	case event.Error:
		if !fault.WordedForCallers(e.Code) {
			e.Message = concealed
		}
		if !e.Recoverable {
			v.failure = e.Message
		}
		return e
	case event.RunEnded:
		if e.Error != "" {
			e.Error = cmp.Or(v.failure, concealed)
		}
		v.failure = ""
		return e
	case event.Withdrawn:
		e.Reason = concealed
		return e
	case event.Hierarchy:
		if e.Status == event.Failed {
			e.Answer = concealed
		}
		return e
	case event.CallEnded:
		if e.Tool == "delegate" && e.Status == event.CallFailed { // it quotes the sub-agent's failure
			e.Error, e.Shown = concealed, ""
		}
		return e
	case event.CallPreviewed:
		if e.Error != "" { // it may be an interceptor's, which no model or result repeats
			e.Error = concealed
		}
		return e
	case event.ResultsShown:
		e.Texts = nil // they may quote a failure that its own event conceals
		return e
	case event.StateChanged:
		e.Position = nil // a flow's own notes, like its signals, hold the errors of its steps
		return e
	case event.Signal:
		if e.RunID != "" && strings.HasPrefix(e.Topic, "flow.") {
			e.Data = nil
		}
		return e
	}
	return e
}

// shown is an event in a JSON reply.
type shown struct{ event.Event }

func (e shown) MarshalJSON() ([]byte, error) { return event.Marshal(e.Event) }

func showAll(caller Caller, events []event.Event) []shown {
	v := view{caller: caller}
	all := make([]shown, len(events))
	for i, e := range events {
		all[i] = shown{v.of(e)}
	}
	return all
}
