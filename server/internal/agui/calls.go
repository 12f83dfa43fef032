package agui

import (
	"cmp"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/names"
)

// calls is what a client has been told of each call, by id.
//
// A client runs any call to a tool of its own that a run leaves without a result.
// So it hears of such a call only when its turn has come and its arguments have
// passed, and of the calls after it only when something happens to them.
type calls struct {
	held map[string]heldCall
	// told holds the calls that the client knows of, and answered those for which it must get no result.
	told, answered map[string]bool
	// ran holds those for which it has a result of its own.
	ran map[string]bool
}

type heldCall struct {
	event.Call
	messageID string
}

func callsOf(input Input) calls {
	c := calls{held: map[string]heldCall{}, told: map[string]bool{}, answered: map[string]bool{}, ran: map[string]bool{}}
	for _, m := range input.Messages {
		for _, call := range m.ToolCalls {
			c.told[call.ID] = true
		}
		if m.Role == "tool" {
			fromServer := m.ID == resultID(m.ToolCallID)
			c.answered[m.ToolCallID], c.ran[m.ToolCallID] = fromServer, !fromServer
		}
	}
	return c
}

func resultID(callID string) string { return callID + "-result" }

// Recall takes in an event that an earlier run has told of.
func (r *Run) Recall(e event.Event) {
	send := r.send
	r.send = func(Event) {}
	r.Add(e)
	r.send = send
}

func (r *Run) isPages(c event.Call) bool {
	return slices.ContainsFunc(r.input.Tools, func(t event.PageTool) bool { return names.Legal(t.Name) == names.Legal(c.Tool) })
}

// hold keeps back a message's calls from the first that is the page's, and returns those before it.
func (r *Run) hold(e event.Message) []event.Call {
	first := slices.IndexFunc(e.Calls, func(c event.Call) bool { return r.isPages(c) || r.ran[c.ID] })
	if first < 0 {
		return e.Calls
	}
	for _, c := range e.Calls[first:] {
		r.held[c.ID] = heldCall{c, e.MessageID}
	}
	return e.Calls[:first]
}

// release tells of a call that was held back, if e is about one.
func (r *Run) release(e event.Event) {
	var id string
	switch e := e.(type) {
	case event.InputRequested:
		id = e.CallID
		if e.ForPage {
			r.answered[id] = true // its result is the client's to give
			r.call(event.Call{ID: id, Tool: e.Tool, Arguments: e.Arguments}, r.held[id].messageID)
		}
	case event.ApprovalRequested:
		id = e.CallID
	case event.CallStarted:
		id = e.CallID
	case event.CallEnded:
		id = e.CallID
	case event.CallRejected:
		id = e.CallID
	}
	if c, held := r.held[id]; held && !r.isPages(c.Call) {
		r.call(c.Call, c.messageID)
	}
}

func (r *Run) call(c event.Call, messageID string) {
	delete(r.held, c.ID)
	if r.told[c.ID] {
		return
	}
	r.told[c.ID] = true
	r.send(Event{Type: "TOOL_CALL_START", ToolCallID: c.ID, ToolCallName: c.Tool, ParentMessageID: messageID})
	r.send(Event{Type: "TOOL_CALL_ARGS", ToolCallID: c.ID, Delta: cmp.Or(string(c.Arguments), "{}")})
	r.send(Event{Type: "TOOL_CALL_END", ToolCallID: c.ID})
}

func (r *Run) result(callID, content string) {
	if _, held := r.held[callID]; !held && !r.answered[callID] {
		r.send(Event{Type: "TOOL_CALL_RESULT", MessageID: resultID(callID), ToolCallID: callID, Role: "tool", Content: &content})
	}
}
