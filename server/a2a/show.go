package a2a

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
)

// This file puts a task into the protocol's forms.

const (
	answerName = "answer"
	// A file over largestInline is a link, since clients bound the size of an event.
	largestInline = 1 << 20
)

func checkHistoryLength(length *int) error {
	if length != nil && *length < 0 {
		return invalid("historyLength cannot be negative")
	}
	return nil
}

// show returns a task with its last messages: all of them if history is nil.
func (log *contextLog) show(ctx context.Context, t *task, history *int, withArtifacts bool) (*sdk.Task, error) {
	if err := checkHistoryLength(history); err != nil {
		return nil, err
	}
	shown := &sdk.Task{ID: t.TaskID, ContextID: t.ContextID, Status: t.status(), History: log.history(t)}
	if history != nil {
		shown.History = shown.History[max(0, len(shown.History)-*history):]
	}
	for i := 0; withArtifacts && i < len(t.made); i++ {
		artifact, err := log.artifact(ctx, t.made[i])
		if err != nil {
			return nil, err
		}
		shown.Artifacts = append(shown.Artifacts, artifact)
	}
	return shown, nil
}

func (log *contextLog) history(t *task) (messages []*sdk.Message) {
	for _, e := range t.said {
		m := t.message(e.Head().Seq, log.part(e))
		if isMessage(e) {
			m.Role = sdk.MessageRoleUser
		}
		if id := fold.OriginOf(e).ID; id != "" {
			m.ID = id
		}
		if n := len(messages); n > 0 && messages[n-1].ID == m.ID {
			messages[n-1].Parts = append(messages[n-1].Parts, m.Parts...)
		} else {
			messages = append(messages, m)
		}
	}
	return messages
}

// message returns one of the agent's, which is named after the event that it comes from.
func (t *task) message(seq int64, parts ...*sdk.Part) *sdk.Message {
	return &sdk.Message{ID: fmt.Sprint(t.TaskID, "-", seq), TaskID: t.TaskID, ContextID: t.ContextID, Role: sdk.MessageRoleAgent, Parts: parts}
}

// part returns what an event holds, with a link in the place of a file.
func (log *contextLog) part(e event.Event) *sdk.Part {
	link := func(f event.Attachment) *sdk.Part {
		if f.URL == "" {
			f.URL = fmt.Sprintf("%s/v1/sessions/%s/files/%d", log.base, url.PathEscape(log.session.ID()), e.Head().Seq)
		}
		return &sdk.Part{Content: sdk.URL(f.URL), Filename: f.Name, MediaType: f.MediaType}
	}
	switch e := e.(type) {
	case event.Text:
		return sdk.NewTextPart(e.Text)
	case event.Message:
		return sdk.NewTextPart(e.Text)
	case event.JSON:
		return sdk.NewDataPart(json.RawMessage(e.Value))
	case event.RunEnded:
		return sdk.NewDataPart(json.RawMessage(e.Output))
	case event.File:
		return link(e.File)
	case event.Artifact:
		return link(e.File)
	default:
		return sdk.NewDataPart(encode(e))
	}
}

func encode(e event.Event) json.RawMessage {
	encoded, _ := event.Marshal(e) // it came from a store
	return encoded
}

func (log *contextLog) artifact(ctx context.Context, m made) (*sdk.Artifact, error) {
	artifact := &sdk.Artifact{ID: m.id, Name: answerName, Parts: sdk.ContentParts{log.part(m.from)}}
	switch e := m.from.(type) {
	case event.Component:
		artifact.Name = e.Component
	case event.Artifact:
		artifact.Name = e.File.Name
		if e.File.URL == "" && e.File.ProviderID == "" && e.File.Size <= largestInline {
			data, err := log.session.ReadFile(ctx, e.File)
			artifact.Parts[0].Content = sdk.Raw(append([]byte{}, data...)) // an empty file must not become null
			return artifact, err
		}
	default:
	}
	return artifact, nil
}

// status says what the task waits for, or how it ended and what it changed.
func (t *task) status() sdk.TaskStatus {
	var parts []*sdk.Part
	switch {
	case t.state.Terminal():
		if t.end.Error != "" {
			parts = append(parts, sdk.NewTextPart(t.end.Error))
		}
		if t.end.Receipt != nil {
			parts = append(parts, sdk.NewTextPart(t.end.Receipt.Text))
		}
	case t.rests():
		parts = t.questions()
	}
	status := sdk.TaskStatus{State: t.state, Timestamp: new(t.changed)}
	if parts != nil {
		status.Message = t.message(t.changedAt, parts...)
	}
	return status
}
