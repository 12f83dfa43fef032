package flow

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// This file is how a run ends: with a failure, or with a typed answer.

// report logs a failure that the run survives.
func (m *machine) report(code, message string) {
	m.turn.Emit(event.Error{Code: code, Message: message, Recoverable: true})
}

// fail makes the run end as failed, once it has taken the rest of the input.
func (m *machine) fail(code, message string) {
	m.failed, m.untold = errors.New(message), &event.Error{Code: code, Message: message}
}

// tell logs a failure in its place, since the run does not end with it after all.
func (m *machine) tell() {
	if m.untold != nil {
		m.report(m.untold.Code, m.untold.Message)
		m.untold = nil
	}
}

// expect notes whether an input asks for an answer that fits a schema.
func (m *machine) expect(e event.Event) {
	if text, ok := e.(event.Text); ok && (text.Human || text.Schema != nil) {
		m.Typed, m.Output = text.Schema != nil, nil
	}
}

// answer returns the typed answer of a run that waits for nothing.
func (m *machine) answer() jsontext.Value {
	if !m.Typed {
		return nil
	}
	output := m.Output
	m.Typed, m.Output, m.unsaved = false, nil, true
	if output == nil && m.failed == nil {
		m.failed = errors.New("the flow dealt with the message without its agent, so there is no answer that fits the schema: leave the schema out, or hand over to the agent")
	}
	return output
}
