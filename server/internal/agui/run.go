package agui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Event is any AG-UI event that errand sends.
type Event struct {
	Type            string         `json:"type"`
	ThreadID        string         `json:"threadId,omitzero"`
	RunID           string         `json:"runId,omitzero"`
	ProtocolVersion string         `json:"protocolVersion,omitzero"`
	Snapshot        jsontext.Value `json:"snapshot,omitzero"`
	MessageID       string         `json:"messageId,omitzero"`
	Role            string         `json:"role,omitzero"`
	Delta           string         `json:"delta,omitzero"`
	ToolCallID      string         `json:"toolCallId,omitzero"`
	ToolCallName    string         `json:"toolCallName,omitzero"`
	ParentMessageID string         `json:"parentMessageId,omitzero"`
	Content         *string        `json:"content,omitzero"`
	Name            string         `json:"name,omitzero"`
	Value           jsontext.Value `json:"value,omitzero"`
	Message         string         `json:"message,omitzero"`
	Result          jsontext.Value `json:"result,omitzero"`
	Outcome         outcome        `json:"outcome,omitzero"`
}

type outcome struct {
	Type       string      `json:"type"`
	Interrupts []interrupt `json:"interrupts,omitzero"`
	// Pending lists the calls that the client is to run.
	Pending []string `json:"pendingToolCallIds,omitzero"`
}

// An interrupt is a request that waits. Its ID is the request's or the set's, never the call's.
type interrupt struct {
	ID             string         `json:"id"`
	Reason         string         `json:"reason"`
	Message        string         `json:"message,omitzero"`
	ToolCallID     string         `json:"toolCallId,omitzero"`
	ResponseSchema jsontext.Value `json:"responseSchema,omitzero"`
	ExpiresAt      time.Time      `json:"expiresAt,omitzero"`
	Metadata       struct {
		Tool      string          `json:"tool,omitzero"`
		Arguments jsontext.Value  `json:"arguments,omitzero"`
		Preview   string          `json:"preview,omitzero"`
		Agent     string          `json:"agent,omitzero"`
		Target    event.Target    `json:"target,omitzero"`
		Reason    string          `json:"reason,omitzero"`
		Problems  []event.Problem `json:"problems,omitempty"`

		Rows    []event.Row               `json:"rows,omitempty"`
		Schemas map[string]jsontext.Value `json:"schemas,omitempty"`
		Undoes  string                    `json:"undoes,omitzero"`
		Skipped []event.Skipped           `json:"skipped,omitempty"`
	} `json:"metadata,omitzero"`
}

func interruptOf(request event.Event) (i interrupt) {
	switch e := request.(type) {
	case errand.ChangeSet:
		i = setInterrupt(e)
	case event.ApprovalRequested:
		i = interrupt{
			ID: e.RequestID, Reason: "tool_call", Message: "Allow " + e.Tool + "?", ToolCallID: e.CallID,
			ResponseSchema: approvalSchema(editedArgs, e.OffersAlways), ExpiresAt: e.ExpiresAt,
		}
		i.Metadata.Tool, i.Metadata.Arguments, i.Metadata.Preview = e.Tool, e.Arguments, e.Preview
		i.Metadata.Target, i.Metadata.Reason, i.Metadata.Problems = e.Target, e.Reason, e.Problems
	case event.InputRequested:
		i = interrupt{ID: e.RequestID, Reason: "input_required", Message: e.Message, ToolCallID: e.CallID, ResponseSchema: e.Schema}
		i.Metadata.Tool, i.Metadata.Arguments = e.Tool, e.Arguments
	}
	i.Metadata.Agent = request.Head().Path
	return i
}

// Run writes one AG-UI run. It ends with one call of Finish or Fail.
type Run struct {
	input Input
	send  func(Event)
	open  []stream
	calls
	// had is how much the client has of each message's text, by id.
	had map[string]int
	// inner counts the calls of programs and undos that have ended, by parent, and
	// counted is when the client last heard that.
	inner   map[string]int
	counted time.Time
}

// A stream is a message, or its reasoning, that has begun and not ended.
type stream struct {
	id      string
	thought bool
}

const reasoningSuffix = "-reasoning"

// Start begins a run under the client's ids. What its history shows it to have is not sent again.
func Start(input Input, send func(Event)) *Run {
	send(Event{Type: "RUN_STARTED", ThreadID: input.ThreadID, RunID: input.RunID, ProtocolVersion: Version})
	r := &Run{input: input, send: send, inner: map[string]int{}, had: map[string]int{}, calls: callsOf(input)}
	for _, m := range input.Messages {
		if m.Content.Kind() == '"' {
			r.had[m.ID] = len(jsonptr.Text(m.Content))
		}
	}
	return r
}

// Warn tells the client's developer of input that did not count.
func (r *Run) Warn(message string) {
	r.send(Event{Type: "CUSTOM", Name: "warning", Value: fmt.Appendf(nil, `{"message":%s}`, jsonptr.Quote(message))})
}

// Forked tells the client which session now holds its thread.
func (r *Run) Forked(session string) {
	r.send(Event{Type: "CUSTOM", Name: branchComponent, Value: BranchMark(session).(event.Component).Props})
}

// Add sends what stands for e. Whatever a person may want to see and AG-UI has
// no word for goes as a CUSTOM event under errand's name.
func (r *Run) Add(e event.Event) {
	r.release(e)
	if r.fold(e) {
		return
	}
	if e.Head().Path != "" { // a sub-agent's words are not the answer
		if !event.IsLive(e) {
			r.custom(e)
		}
		return
	}
	switch e := e.(type) {
	case event.ThoughtDelta:
		r.write(e.MessageID, true, e.Offset, e.Text)
	case event.TextDelta:
		r.write(e.MessageID, false, e.Offset, e.Text)
	case event.Message:
		r.write(e.MessageID, true, 0, e.Thought)
		r.write(e.MessageID, false, 0, e.Text)
		r.close(e.MessageID)
		for _, c := range r.hold(e) {
			r.call(c, e.MessageID)
		}
	case event.CallRequested:
		r.call(event.Call{ID: e.CallID, Tool: e.Tool, Arguments: e.Arguments}, "")
	case event.Withdrawn:
		r.close(e.MessageID)
		r.custom(e)
	case event.CallEnded:
		if e.Tool == event.UpdateState && e.Status == event.CallOK {
			r.send(Event{Type: "STATE_SNAPSHOT", Snapshot: e.Result})
		}
		r.result(e.CallID, cmp.Or(string(e.Result), e.Error, e.Shown))
	case event.CallRejected:
		r.result(e.CallID, e.Reason)
	case event.Status, event.Plan, event.Artifact, event.Component, event.Hierarchy, event.SkillActivated, event.StateChanged, event.CallDelayed:
		r.custom(e)
	case event.ChangesEnded:
		if e.Undoable > 0 || len(slices.Concat(e.Done, e.Failed, e.Unknown, e.Denied, e.NotTried)) > 1 { // else the call's result says it all
			r.custom(e)
		}
	}
}

// fold reports whether e is kept from the client, since there may be thousands.
// Rows are told of in their set's interrupt, and the calls that a program or an
// undo makes are only counted.
func (r *Run) fold(e event.Event) bool {
	switch e := e.(type) {
	case event.ChangesProposed, event.CallPreviewed, event.ResultsShown:
		return true
	case event.ApprovalRequested:
		return e.SetID != ""
	case event.Answered:
		return e.SetID != "" || e.RunID != "" // the second is an automatic one
	case event.CallRequested:
		return e.Parent != ""
	case event.CallStarted:
		return e.Parent != ""
	case event.CallRejected:
		return e.Parent != ""
	case event.CallEnded:
		if e.Parent != "" {
			r.count(e)
		}
		return e.Parent != ""
	}
	return false
}

func (r *Run) count(e event.CallEnded) {
	r.inner[e.Parent]++
	if e.Time.Sub(r.counted) >= time.Second {
		r.counted = e.Time
		r.send(Event{Type: "CUSTOM", Name: "calls.counted", Value: fmt.Appendf(nil, `{"parent":%s,"calls":%d}`, jsonptr.Quote(e.Parent), r.inner[e.Parent])})
	}
}

func (r *Run) custom(e event.Event) {
	if value, err := event.Marshal(e); err == nil {
		r.send(Event{Type: "CUSTOM", Name: e.Name(), Value: value})
	}
}

// write sends the part of text that the client has not had.
func (r *Run) write(id string, thought bool, offset int, text string) {
	if text == "" {
		return
	}
	if thought {
		id += reasoningSuffix
	}
	had := r.had[id] - offset
	if had < 0 || had >= len(text) {
		return
	}
	if s := (stream{id, thought}); !slices.Contains(r.open, s) {
		r.open = append(r.open, s)
		r.tell(s, "START", "")
	}
	r.tell(stream{id, thought}, "CONTENT", strings.ToValidUTF8(text[had:], ""))
	r.had[id] = offset + len(text)
}

// close ends a message's streams or, given no id, all of them.
func (r *Run) close(id string) {
	r.open = slices.DeleteFunc(r.open, func(s stream) bool {
		over := id == "" || s.id == id || s.id == id+reasoningSuffix
		if over {
			r.tell(s, "END", "")
		}
		return over
	})
}

func (r *Run) tell(s stream, phase, delta string) {
	e, role := Event{Type: "TEXT_MESSAGE_" + phase, MessageID: s.id, Delta: delta}, "assistant"
	if s.thought {
		e.Type, role = "REASONING_MESSAGE_"+phase, "reasoning"
	}
	if phase == "START" {
		e.Role = role
		if s.thought {
			r.send(Event{Type: "REASONING_START", MessageID: e.MessageID})
		}
	}
	r.send(e)
	if phase == "END" && s.thought {
		r.send(Event{Type: "REASONING_END", MessageID: e.MessageID})
	}
}

// Finish ends the run as errand's ended, with an interrupt for each pending request.
func (r *Run) Finish(end event.RunEnded, pending []event.Event) {
	if end.Receipt != nil && end.Status != event.Waiting {
		r.close("")
		value, _ := json.Marshal(end.Receipt, jsontext.AllowInvalidUTF8(true)) // it holds only text and numbers
		r.send(Event{Type: "CUSTOM", Name: "receipt", Value: value})
	}
	if end.Status == event.Failed {
		r.Fail(cmp.Or(end.Error, "the run failed"))
		return
	}
	r.close("")
	finished := Event{Type: "RUN_FINISHED", ThreadID: r.input.ThreadID, RunID: r.input.RunID, Outcome: outcome{Type: "success"}}
	if end.Output.Kind() != 'n' {
		finished.Result = end.Output
	}
	if end.Status == event.Stopped {
		finished.Outcome.Type = "cancelled"
	}
	var interrupts []interrupt
	for _, request := range pending {
		if asked, _ := request.(event.InputRequested); asked.ForPage {
			r.release(asked) // a client that has just connected has not heard of it
			finished.Outcome.Pending = append(finished.Outcome.Pending, asked.CallID)
		} else {
			i := interruptOf(request)
			if _, held := r.held[i.ToolCallID]; held { // the client would run it if it knew of it
				i.Reason, i.ToolCallID = "confirmation", ""
			}
			interrupts = append(interrupts, i)
		}
	}
	if interrupts != nil {
		finished.Outcome = outcome{Type: "interrupt", Interrupts: interrupts}
	}
	r.send(finished)
}

// Fail ends the run with an error.
func (r *Run) Fail(message string) {
	r.close("")
	r.send(Event{Type: "RUN_ERROR", Message: message})
}
