// Package agui translates between errand's events and AG-UI 1.0.
package agui

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// Version is that of the protocol which errand speaks.
const Version = "1.0"

const (
	// maxRunID bounds what is stored with each part of each message.
	maxRunID = 256
	maxParts = 10_000
)

// Input is the part of a RunAgentInput that counts.
type Input struct {
	ThreadID        string              `json:"threadId"`
	RunID           string              `json:"runId"`
	ProtocolVersion string              `json:"protocolVersion"`
	Messages        []message           `json:"messages"`
	Resume          []resumeEntry       `json:"resume"`
	Tools           []event.PageTool    `json:"tools"`
	Context         []event.PageContext `json:"context"`
	State           jsontext.Value      `json:"state"`
	// ForwardedProps may be anything. See [Input.Undo].
	ForwardedProps jsontext.Value `json:"forwardedProps"`
}

type message struct {
	ID        string         `json:"id"`
	Role      string         `json:"role"`
	Content   jsontext.Value `json:"content"`
	ToolCalls []struct {
		ID string `json:"id"`
	} `json:"toolCalls"`
	ToolCallID string `json:"toolCallId"`
	Error      string `json:"error"`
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

// Check refuses an input that names no run, or is of another major version.
func (in Input) Check() error {
	if in.ThreadID == "" || in.RunID == "" {
		return errors.New(`an AG-UI run needs "threadId" and "runId"`)
	}
	if len(in.RunID) > maxRunID {
		return fmt.Errorf(`"runId" may have up to %d bytes`, maxRunID)
	}
	major, _, _ := strings.Cut(in.ProtocolVersion, ".")
	if n, err := strconv.Atoi(major); err == nil && n > 1 {
		return fmt.Errorf("this server speaks AG-UI %s, not %.20s", Version, in.ProtocolVersion)
	}
	return nil
}

// latestMessages returns the user messages at the end of the client's history. Of the
// rest only ids count, and the results of the page's own tools: the session has its own.
func (in Input) latestMessages() (latest []message) {
	for _, m := range slices.Backward(in.Messages) {
		if m.Role == "user" {
			latest = append(latest, m)
		} else if m.Role != "system" && m.Role != "developer" {
			break
		}
	}
	slices.Reverse(latest)
	return latest
}

// A Message is what a person sent at once.
type Message struct {
	ID     string
	Inputs []event.Event
}

// NewMessages returns the user messages at the end of the client's history.
func (in Input) NewMessages(sender string) (messages []Message, err error) {
	for _, m := range in.latestMessages() {
		inputs, err := m.inputs(event.Origin{ID: m.ID, Human: true, Sender: sender, Request: in.RunID})
		if err != nil {
			return nil, fmt.Errorf("message %.60q: %w", m.ID, err)
		}
		messages = append(messages, Message{m.ID, inputs})
	}
	return messages, nil
}

func (m message) parts() ([]part, error) {
	if _, over := jsonptr.Get(m.Content, "/"+strconv.Itoa(maxParts)); over {
		return nil, fmt.Errorf("it has over %d parts: send several messages", maxParts)
	}
	parts := []part{{Type: "text"}}
	var content any = &parts
	if m.Content.Kind() == '"' {
		content = &parts[0].Text
	}
	if kind := m.Content.Kind(); kind != '"' && kind != '[' || json.Unmarshal(m.Content, content) != nil {
		return nil, errors.New("content must be text or a list of parts")
	}
	return parts, nil
}

func (m message) inputs(origin event.Origin) ([]event.Event, error) {
	parts, err := m.parts()
	if err != nil {
		return nil, err
	}
	var inputs []event.Event
	var texts []string
	for _, p := range parts {
		if p.Type == "text" {
			texts = append(texts, p.Text)
			continue
		}
		if p.Source.Type == "file" { // a provider's file id could name somebody else's upload
			texts = append(texts, "[A file was left out: this server takes files as data or by URL.]")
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
	default:
		return f, errors.New(`a part's source must be "data" or "url"`)
	}
	return f, nil
}

// Page returns what the client says of itself. An empty object is no state, since
// clients send one whether or not they share any.
func (in Input) Page() *event.Page {
	page := event.Page{Context: in.Context, Tools: slices.Clone(in.Tools)}
	if state, _ := jsonptr.Check(in.State); state.Kind() != 'n' && string(state) != "{}" { // it was read as JSON
		page.State = in.State
	}
	for i, t := range page.Tools {
		if t.Parameters.Kind() == 'n' {
			page.Tools[i].Parameters = nil
		}
	}
	return &page
}
