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

// askForStep sends a step's request. A small model is also asked whether work is
// undone: after results, and when it answers a request without any call.
func (r *run) askForStep(ctx context.Context, req *model.Request, requested event.ModelRequested, out *messageWriter) (*model.Reply, error) {
	ask := func(req *model.Request) (*model.Reply, error) {
		reply, err := r.exchange(ctx, r.model, req, requested, out)
		requested.Reset = "" // it is logged once
		return reply, err
	}
	if !model.InfoOf(r.model).Small || r.state.Halted() {
		return ask(req)
	}
	check := guide.AfterResults(req, r.state.Kept().Request)
	var first *model.Reply
	if check == nil {
		var err error
		if first, err = ask(req); err != nil {
			return nil, err
		}
		check = guide.AfterAnswer(req, r.state.Kept().Request, first)
	}
	nudge, err := r.nudgeFor(ctx, check)
	if err != nil {
		return nil, err
	}
	for nudge != nil && nudge.Request != nil {
		out.withdraw(errors.New("the model left work undone, repeated a call, or made up a value"))
		if reply, err := ask(nudge.Request); err != nil || nudge.Accept(reply) {
			return reply, err
		}
	}
	if first == nil || nudge != nil {
		out.withdraw(errors.New("the model repeated a call, or made up a value"))
		if first, err = ask(req); err != nil {
			return nil, err
		}
	}
	first.Calls = guide.WithoutGuesses(first.Calls, req)
	return first, nil
}

// nudgeFor returns nil unless there is a check, and it finds work undone.
func (r *run) nudgeFor(ctx context.Context, check *guide.Check) (*guide.Nudge, error) {
	if check == nil {
		return nil, nil
	}
	reply, err := r.consult(ctx, r.model, check.Request)
	switch {
	case model.KindOf(err) == model.KindInvalid: // it needed more than a word
		return nil, nil
	case err != nil || !check.Undone(reply):
		return nil, err
	}
	// Programs, undo and waiting are for the model to think of by itself.
	choices := slices.DeleteFunc(slices.Clone(check.Request.Tools), func(t model.Tool) bool {
		entry := r.find(t.Name)
		own := func(name string) bool { return entry.Own && strings.HasSuffix(t.Name, name) }
		return entry == nil || entry.Builtin && entry.Tool.Script != nil || own(undoName) || own(calls.WaitName)
	})
	return check.Nudge(choices, func(name string) bool {
		entry := r.find(name)
		return entry != nil && entry.Tool.ReadOnly
	}), nil
}
