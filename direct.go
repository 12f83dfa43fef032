package errand

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// Call logs a call that a handler of your own makes, with no model, and returns
// its id. [Agent.Perform] carries it out.
func (t *Turn) Call(toolName string, arguments jsontext.Value) (callID string) {
	id := NewID("call_")
	c := event.Call{ID: id, Ref: id, Tool: toolName, Arguments: asJSON(arguments)}
	if c.Arguments == nil {
		c.Arguments = jsontext.Value("{}")
	} else if c.Arguments.Kind() != '{' {
		c.Arguments, c.Malformed = nil, "the arguments are not a JSON object."
	}
	t.Emit(event.Message{MessageID: NewID("msg_"), Stage: event.StageFlow, Calls: []event.Call{c}})
	return id
}

// Attach logs a file as an [event.Artifact], under the next version of its name.
func (t *Turn) Attach(ctx context.Context, file event.Attachment) error {
	_, err := t.addArtifact(ctx, "", file)
	return err
}

// Scope is what a handler of your own tells an agent that works for it.
type Scope struct {
	// Through is the seq of the last input that the handler has taken. A model
	// reads none after it, but a person's later words withdraw what waits for them.
	Through int64
	// History is the seq after which a model's history begins. It may lie before
	// the turn's base.
	History int64
	// Instructions follow the agent's own.
	Instructions string
}

// ErrOvertaken is returned by [Agent.Respond] when a person wrote instead of answering.
var ErrOvertaken = errors.New("the person wrote a new message instead of answering")

// Perform carries out the session's open calls with the agent's tools, under the
// same validation, policy and approvals as a model's, and never asks a model.
// Unless the Rest waits for something, each has its [event.CallEnded] or
// [event.CallRejected] among the turn's events.
func (a *Agent) Perform(ctx context.Context, t *Turn, scope Scope) (Rest, error) {
	scope.History = 0 // no model reads it
	r := &run{rt: t.rt, turn: t, first: a, within: &scope}
	r.sync()
	r.Agent, r.Narrowed = "", nil // whatever a model did with them, the handler calls this agent's tools
	return r.work(ctx, func(r *run, ctx context.Context) (Rest, error) {
		for {
			if err := r.refresh(ctx); err != nil || len(r.calls) == 0 {
				return Rest{}, err
			}
			if rest, err := r.perform(ctx); err != nil || rest.For != "" {
				return rest, err
			}
		}
	})
}

// Respond runs the loop from where the log ends, until the model writes an
// answer or the Rest waits for something.
func (a *Agent) Respond(ctx context.Context, t *Turn, scope Scope) (Rest, error) {
	if err := a.Check(); err != nil {
		return Rest{}, err
	}
	forget, err := t.Recall(ctx, scope.History)
	if err != nil {
		return Rest{}, err
	}
	defer forget()
	r := &run{rt: t.rt, turn: t, first: a, within: &scope}
	r.sync()
	if _, err := r.inCharge(); err != nil {
		r.Agent = "" // an agent with another team handed the conversation over
	}
	return r.work(ctx, (*run).loop)
}
