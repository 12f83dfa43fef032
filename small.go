package errand

import (
	"cmp"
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
	var check *guide.Check
	var reply *model.Reply
	if r.guided() {
		check = guide.AfterResults(req, r.state.Kept().Request)
	}
	if check == nil {
		var err error
		// A model may learn its size from its server only with this request.
		if reply, err = ask(req); err != nil || !r.guided() {
			return reply, err
		}
		if asked := r.state.Kept().Request; len(reply.Calls) == 0 {
			check = cmp.Or(guide.AfterResults(req, asked), guide.AfterAnswer(req, asked, reply.Text))
		}
	}
	undone, err := r.alarms(ctx, check)
	if undone {
		reply, err = r.nudge(ctx, check, ask, out)
	}
	if reply == nil && err == nil {
		out.withdraw(errors.New("the model's call was a repeat, held a made-up value, or was not asked for"))
		reply, err = ask(req)
	}
	if err == nil {
		reply.Calls = guide.WithoutGuesses(reply.Calls, req)
	}
	return reply, err
}

func (r *run) guided() bool { return model.InfoOf(r.model).Small && !r.state.Halted() }

// alarms reports whether there is a check, and it finds something wrong.
func (r *run) alarms(ctx context.Context, check *guide.Check) (bool, error) {
	if check == nil {
		return false, nil
	}
	reply, err := r.consult(ctx, r.model, check.Request)
	if model.KindOf(err) == model.KindInvalid { // it needed more than a word
		return false, nil
	}
	return err == nil && check.Alarms(reply), err
}

// nudge asks for the next call, and returns nil if the model has no good one.
func (r *run) nudge(ctx context.Context, check *guide.Check, ask func(*model.Request) (*model.Reply, error), out *messageWriter) (*model.Reply, error) {
	// Programs, undo and waiting are for the model to think of by itself.
	choices := slices.DeleteFunc(slices.Clone(check.Request.Tools), func(t model.Tool) bool {
		entry := r.find(t.Name)
		own := func(name string) bool { return entry.Own && strings.HasSuffix(t.Name, name) }
		return entry == nil || entry.Builtin && entry.Tool.Script != nil || own(undoName) || own(calls.WaitName)
	})
	nudge := check.Nudge(choices, func(name string) bool {
		entry := r.find(name)
		return entry != nil && entry.Tool.ReadOnly
	})
	for nudge.Request != nil {
		out.withdraw(errors.New("the model left work undone"))
		reply, err := ask(nudge.Request)
		if err != nil {
			return nil, err
		}
		if nudge.Accept(reply) {
			if unwanted, err := r.alarms(ctx, nudge.Doubt(reply)); unwanted || err != nil {
				return nil, err
			}
			return reply, nil
		}
	}
	return nil, nil
}
