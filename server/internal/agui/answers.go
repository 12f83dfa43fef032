package agui

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Answers is what a run's resume entries and tool messages come to.
type Answers struct {
	// New holds the answers to requests that wait.
	New []errand.Answer
	// Settled holds, for each answer that came too late or twice, the cursor from which the log tells what happened.
	Settled []int64
	// Warnings tell of the entries that did not count.
	Warnings []string
}

// Answers reads the client's answers. It gives none if one of them is malformed.
func (t *Thread) Answers(in Input, pending []event.Event) (found Answers, err error) {
	open := map[string]event.Event{}
	for _, e := range pending {
		open[interruptOf(e).ID] = e
	}
	for _, entry := range in.Resume {
		waiting, known := open[entry.InterruptID], t.requests[entry.InterruptID]
		delete(open, entry.InterruptID)
		_, question := waiting.(event.InputRequested)
		a, err := entry.answer(question)
		switch {
		case waiting != nil && err != nil:
			return Answers{}, err
		case waiting != nil:
			found.New = append(found.New, a)
			continue
		case known != nil && known.closed != 0:
			found.Settled = append(found.Settled, known.closed-1)
		}
		if known == nil || known.decision == "" || err == nil && known.decision != a.Decision {
			found.Warnings = append(found.Warnings, fmt.Sprintf(
				"the answer to the interrupt %.60q did not count: it is unknown, has expired, was withdrawn or was answered otherwise", entry.InterruptID))
		}
	}
	for i, m := range in.Messages {
		asked := t.byCall[m.ToolCallID]
		switch {
		case m.Role != "tool" || asked == nil || !asked.forPage: // a client cannot give the result of a server's tool
		case open[asked.id] != nil:
			delete(open, asked.id)
			found.New = append(found.New, errand.Answer{RequestID: asked.id, Decision: event.Approve, Value: m.result()})
		case i == len(in.Messages)-1 && asked.closed != 0:
			found.Settled = append(found.Settled, asked.closed-1)
		}
	}
	return found, nil
}

func (entry resumeEntry) answer(question bool) (a errand.Answer, err error) {
	a = errand.Answer{RequestID: entry.InterruptID, Decision: event.Deny}
	switch {
	case entry.Status == "cancelled":
	case entry.Status != "resolved":
		err = errors.New(`a resume entry's status is "resolved" or "cancelled"`)
	case question:
		a.Decision, a.Value = event.Approve, entry.Payload
	default:
		err = readApproval(entry.Payload, &a)
	}
	return a, err
}

// result returns a tool message as the answer of a page. AG-UI carries JSON as text,
// which is unpacked so that a long result can be shortened and read in parts.
func (m message) result() jsontext.Value {
	parts, _ := m.parts() // a call is answered even if nothing of its result can be used
	var texts []string
	for _, p := range slices.DeleteFunc(parts, func(p part) bool { return p.Type != "text" }) {
		texts = append(texts, p.Text)
	}
	text := strings.Join(texts, "")
	value, err := jsonptr.Check([]byte(text))
	if kind := value.Kind(); err != nil || kind != '{' && kind != '[' {
		value = jsonptr.Quote(text)
	}
	answer, _ := json.Marshal(struct {
		Result jsontext.Value `json:"result,omitempty"`
		Error  string         `json:"error,omitzero"`
	}{value, m.Error}, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return answer
}

const editedArgs = `"editedArgs":{"type":"object","description":"Replaces the call's arguments"}`

// approvalSchema describes the payload that approves or denies, with more properties.
func approvalSchema(more string, offersAlways bool) jsontext.Value {
	properties := `"approved":{"type":"boolean"},` + more + `,"reason":{"type":"string"}`
	if offersAlways {
		properties += `,"always":{"type":"boolean","description":"Allows the tool for the rest of the thread"}`
	}
	return jsontext.Value(`{"type":"object","required":["approved"],"properties":{` + properties + `}}`)
}

func readApproval(payload jsontext.Value, a *errand.Answer) error {
	var reply struct {
		Approved   *bool                  `json:"approved"`
		EditedArgs jsontext.Value         `json:"editedArgs"`
		Reason     string                 `json:"reason"`
		Always     bool                   `json:"always"`
		Only       []int                  `json:"only"`
		Except     []int                  `json:"except"`
		Edits      map[int]jsontext.Value `json:"edits"`
	}
	// A misspelt edit must not approve the call as it was.
	if err := json.Unmarshal(payload, &reply, json.RejectUnknownMembers(true)); err != nil || reply.Approved == nil {
		return errors.New(`an approval's payload is {"approved": true or false}, perhaps with more of what its responseSchema lists`)
	}
	a.Reason = reply.Reason
	if *reply.Approved {
		a.Decision, a.Always = event.Approve, reply.Always
		a.Only, a.Except, a.Edits = reply.Only, reply.Except, reply.Edits
		if reply.EditedArgs.Kind() != 'n' {
			a.Arguments = reply.EditedArgs
		}
	}
	return nil
}
