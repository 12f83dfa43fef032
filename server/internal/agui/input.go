// Package agui translates between errand's events and AG-UI 1.0.
package agui

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// Input is the part of a RunAgentInput that counts. The client's tools, context
// and state do not.
type Input struct {
	ThreadID string        `json:"threadId"`
	RunID    string        `json:"runId"`
	Messages []message     `json:"messages"`
	Resume   []resumeEntry `json:"resume"`
	// ForwardedProps may be anything. See [Input.Undo].
	ForwardedProps jsontext.Value `json:"forwardedProps"`
}

type message struct {
	ID      string         `json:"id"`
	Role    string         `json:"role"`
	Content jsontext.Value `json:"content"`
}

type part struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Source struct {
		Type     string `json:"type"`
		Value    string `json:"value"`
		MimeType string `json:"mimeType"`
	} `json:"source"`
	Metadata jsontext.Value `json:"metadata"`
}

type resumeEntry struct {
	InterruptID string         `json:"interruptId"`
	Status      string         `json:"status"`
	Payload     jsontext.Value `json:"payload"`
}

// NewMessages returns the inputs of each user message at the end of the client's
// history. The rest of that history is never read: the session has its own.
func (in Input) NewMessages(sender string) ([][]event.Event, error) {
	if in.ThreadID == "" || in.RunID == "" {
		return nil, errors.New(`an AG-UI run needs "threadId" and "runId"`)
	}
	var messages [][]event.Event
	for _, m := range slices.Backward(in.Messages) {
		if m.Role == "system" || m.Role == "developer" {
			continue
		}
		if m.Role != "user" {
			break
		}
		inputs, err := m.inputs(event.Origin{ID: m.ID, Human: true, Sender: sender})
		if err != nil {
			return nil, fmt.Errorf("message %.60q: %w", m.ID, err)
		}
		messages = append(messages, inputs)
	}
	slices.Reverse(messages)
	return messages, nil
}

func (m message) inputs(origin event.Origin) ([]event.Event, error) {
	parts := []part{{Type: "text"}}
	var content any = &parts
	if m.Content.Kind() == '"' {
		content = &parts[0].Text
	}
	if kind := m.Content.Kind(); kind != '"' && kind != '[' || json.Unmarshal(m.Content, content) != nil {
		return nil, errors.New("content must be text or a list of parts")
	}
	var inputs []event.Event
	var texts []string
	for _, p := range parts {
		if p.Type == "text" {
			texts = append(texts, p.Text)
			continue
		}
		file, err := p.file()
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, event.File{Origin: origin, File: file})
	}
	if text := strings.Join(texts, "\n"); strings.TrimSpace(text) != "" {
		inputs = append(inputs, event.Text{Origin: origin, Text: text})
	}
	if inputs == nil {
		return nil, errors.New("it is empty")
	}
	return inputs, nil
}

func (p part) file() (f event.Attachment, err error) {
	var named struct {
		Filename string `json:"filename"`
	}
	_ = json.Unmarshal(p.Metadata, &named) // metadata may be anything
	f = event.Attachment{Name: named.Filename, MediaType: p.Source.MimeType}
	switch p.Source.Type {
	case "data":
		f.Data, err = base64.StdEncoding.DecodeString(p.Source.Value)
		if err != nil {
			return f, errors.New("a part's data is not base64")
		}
	case "url":
		f.URL = p.Source.Value
	default: // a provider's file id could name somebody else's upload
		return f, errors.New(`a part's source must be "data" or "url"`)
	}
	return f, nil
}

// Answers turns the resume entries into answers. It gives none unless every
// entry names a request that is pending.
func (in Input) Answers(pending []event.Event, by string) ([]errand.Answer, error) {
	open := map[string]event.Event{}
	for _, e := range pending {
		open[interruptOf(e).ID] = e
	}
	var answers []errand.Answer
	for _, entry := range in.Resume {
		request := open[entry.InterruptID]
		if request == nil {
			return nil, fmt.Errorf("the interrupt %.60q is unknown, has expired or was already answered", entry.InterruptID)
		}
		delete(open, entry.InterruptID)
		a := errand.Answer{RequestID: entry.InterruptID, Decision: event.Deny, By: by}
		switch _, question := request.(event.InputRequested); {
		case entry.Status == "cancelled":
		case entry.Status != "resolved":
			return nil, errors.New(`a resume entry's status is "resolved" or "cancelled"`)
		case question:
			a.Decision, a.Value = event.Approve, entry.Payload
		default:
			if err := readApproval(entry.Payload, &a); err != nil {
				return nil, err
			}
		}
		answers = append(answers, a)
	}
	return answers, nil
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
