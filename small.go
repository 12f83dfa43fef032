package errand

import (
	"context"
	"errors"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/guide"
	"github.com/errand/errand/model"
)

// This file guides a model whose [model.Info] says that it is small.

// askForStep sends a step's request. After results, a small model is first asked
// whether the work is done, and if not, for the next call.
func (r *run) askForStep(ctx context.Context, req *model.Request, requested event.ModelRequested, out *messageWriter) (*model.Reply, error) {
	nudge, err := r.nudgeFor(ctx, req)
	if err != nil {
		return nil, err
	}
	if nudge != nil {
		reply, err := r.exchange(ctx, r.model, nudge, requested, out)
		if err != nil || !guide.Repeats(reply, req.Messages) {
			return reply, err
		}
		out.withdraw(errRepeated)
		requested.Reset = "" // it is logged already
	}
	reply, err := r.exchange(ctx, r.model, req, requested, out)
	if err == nil && model.InfoOf(r.model).Small {
		reply.Calls = guide.WithoutGuesses(reply.Calls, req)
	}
	return reply, err
}

var errRepeated = errors.New("the model repeated a call when it was asked for the next")

// nudgeFor returns the request that asks for the next call, or nil if none is due.
func (r *run) nudgeFor(ctx context.Context, req *model.Request) (*model.Request, error) {
	afterResults := req.Messages[len(req.Messages)-1].Role == model.RoleTool
	if !afterResults || !model.InfoOf(r.model).Small || r.state.Halted() {
		return nil, nil
	}
	check := guide.Check(req, r.state.Kept().Request)
	reply, err := r.consult(ctx, r.model, check)
	switch {
	case model.KindOf(err) == model.KindInvalid: // it needed more than a word
		return nil, nil
	case err != nil || !guide.Undone(reply):
		return nil, err
	}
	return guide.Nudge(req, check), nil
}
