package errand

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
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
	for nudge != nil && nudge.Request != nil {
		reply, err := r.exchange(ctx, r.model, nudge.Request, requested, out)
		if err != nil || nudge.Accept(reply) {
			return reply, err
		}
		out.withdraw(errors.New("the model's call repeated an earlier one, or held values that it made up"))
		requested.Reset = "" // it is logged already
	}
	reply, err := r.exchange(ctx, r.model, req, requested, out)
	if err == nil && model.InfoOf(r.model).Small {
		reply.Calls = guide.WithoutGuesses(reply.Calls, req)
	}
	return reply, err
}

// nudgeFor returns nil unless a small model says that work is undone.
func (r *run) nudgeFor(ctx context.Context, req *model.Request) (*guide.Nudge, error) {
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
	// Programs, undo and waiting are for the model to think of by itself.
	choices := slices.DeleteFunc(slices.Clone(req.Tools), func(t model.Tool) bool {
		entry := r.find(t.Name)
		own := func(name string) bool { return entry.Own && strings.HasSuffix(t.Name, name) }
		return entry == nil || entry.Builtin && entry.Tool.Script != nil || own(undoName) || own(calls.WaitName)
	})
	reads := func(name string) bool {
		entry := r.find(name)
		return entry != nil && entry.Tool.ReadOnly
	}
	return guide.NewNudge(req, check, choices, reads), nil
}
