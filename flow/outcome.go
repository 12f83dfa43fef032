package flow

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// This file is how a run ends: with a failure, or with a typed answer.

// report logs a failure that the run survives.
func (m *machine) report(code, message string) {
	m.turn.Emit(event.Error{Code: code, Message: message, Recoverable: true})
}

// A runError is a failure that no transition took.
type runError struct{ code, message string }

func (e *runError) Error() string { return e.message }
func (e *runError) Code() string  { return e.code }

// fail makes the run end as failed, and leave later input to the next run.
func (m *machine) fail(code, message string) { m.failed = &runError{code, message} }

// reportFailure logs a failure in its place, since the run does not end with it after all.
func (m *machine) reportFailure() {
	if m.failed != nil {
		m.report(m.failed.code, m.failed.message)
		m.failed = nil
	}
}

// noteSchema notes whether an input asks for an answer that fits a schema.
func (m *machine) noteSchema(e event.Event) {
	if text, ok := e.(event.Text); ok && (text.Human || text.Schema != nil) {
		m.Typed, m.Output = text.Schema != nil, nil
	}
}

// answer returns the typed answer of a run that waits for nothing.
func (m *machine) answer() jsontext.Value {
	if !m.Typed {
		return nil
	}
	if m.Output == nil && m.failed == nil {
		m.fail("answer_misfit", "the flow dealt with the message without its agent, so there is no answer that fits the schema: leave the schema out, or hand over to the agent")
	}
	return m.Output
}
