package calls

import (
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/tool"
)

// clear takes a call through validation, a person's fields and approval. It
// returns a job if the call may run now or lacks only an approval, and otherwise
// what it waits for, or neither if it has logged something that moves the call on.
func (r *Runner) clear(ctx context.Context, c *fold.Call) (*job, Wait, error) {
	j, wait, err := r.finalize(ctx, c)
	if j == nil || !j.began.IsZero() {
		return j, wait, err
	}
	if possible, err := r.permit(ctx, j, r.batchOf(ctx, j)); !possible {
		return nil, wait, err
	}
	return j, wait, nil
}

// finalize is the first half of clear. The job that it returns has its final arguments.
func (r *Runner) finalize(ctx context.Context, c *fold.Call) (*job, Wait, error) {
	if c.Waiting {
		return nil, r.keepWaiting(ctx, c), nil
	}
	if c.Answer != nil && r.endedByAnswer(ctx, c) {
		return nil, Wait{}, nil
	}
	t := r.Agent.Tool(ctx, c)
	calledOff, err := r.calledOff(ctx, c, t)
	switch {
	case err != nil:
		return nil, Wait{}, err
	case t.Await != nil && c.Running:
		return r.await(ctx, c, t)
	case onlyLooks(c, t):
		wait, err := r.checkJob(ctx, c, t)
		return nil, wait, err
	case calledOff:
		r.Withdraw(ctx, c, "the user wrote a new message before it was sent")
	case time.Now().Before(c.Until):
		return nil, r.waitUntil(ctx, c, c.Until), nil
	case t.Missing && c.Final != nil:
		// The call stays open, since a person may only have forgotten a flag.
		return nil, Wait{}, fault.Invalid("the call to %s cannot go on, because the agent no longer has that tool: resume with the tools that the session began with", c.Tool)
	case c.Running && t.writes() && !t.Idempotent:
		r.Emit(askOutcome(r.newJob(c, t), "errand stopped while it was running"))
	case t.Refusal != "":
		r.reject(ctx, c, t.Refusal)
	case c.Malformed != "":
		r.reject(ctx, c, strings.TrimSpace(c.Malformed+" "+r.MalformedPrompt))
	default:
		j, err := r.prepare(ctx, c, t)
		return j, Wait{}, err
	}
	return nil, Wait{}, nil
}

// prepare returns the call's job, or nil if a stage has logged why it cannot run now.
func (r *Runner) prepare(ctx context.Context, c *fold.Call, t Tool) (*job, error) {
	j := r.newJob(c, t)
	if !r.validate(ctx, c, j) {
		return nil, nil
	}
	if complete, err := r.fillFields(ctx, c, j); !complete {
		return nil, err
	}
	if j.problems == nil && !r.signedIn(ctx, c, j) {
		return nil, nil
	}
	return j, nil
}

// permit is the second half of clear, for a job that is sent with a batch.
func (r *Runner) permit(ctx context.Context, j *job, b *batch) (possible bool, err error) {
	if possible, err := r.checkConsent(ctx, j.state, j, r.judge(ctx, j, b)); !possible {
		return false, err
	}
	j.editNote = editNote(j.state, j.tool, j.call.Arguments)
	err = r.loadFiles(ctx, j)
	return err == nil, err
}

// await keeps a tool that rests moving, and returns its job once it has a result to give.
func (r *Runner) await(ctx context.Context, c *fold.Call, t Tool) (*job, Wait, error) {
	wait, ready, err := t.Await(ctx, c)
	if !ready {
		return nil, wait, err
	}
	j := r.newJob(c, t)
	j.began = c.Started
	return j, Wait{}, nil
}

// calledOff reports whether a person's new words withdraw a call that has been
// held up. They may well be "never mind", so the model must read them first.
func (r *Runner) calledOff(ctx context.Context, c *fold.Call, t Tool) (bool, error) {
	switch {
	case c.Answer == nil || c.Answer.RunID != "": // no person has answered
		return r.State.HeldUp(c) && (t.Tool == nil || !t.ReadOnly || t.Alone) && r.State.Interrupts(c, c.Seq), nil
	case c.Shown == nil || r.Log.Info().Parent == "":
		return r.State.Interrupts(c, 0), nil
	}
	// A person writes to the root session, never to a sub-agent's.
	err := r.readAllowed(ctx)
	return r.Allowed.SpokeSince(c.Shown.Time), err
}

// validate puts the call's final arguments in the job, or rejects the call.
// Interceptors rewrite arguments when they are new; after that the log has them.
func (r *Runner) validate(ctx context.Context, c *fold.Call, j *job) bool {
	var err error
	switch {
	case c.Asked != nil && c.Asked.Kind == event.AskQuestion:
		if r.Secrets.Lost(r.Root, c.ID, c.Answer.Value) {
			again := *c.Asked
			again.RequestID = ids.New("req_")
			r.Emit(again)
			return false
		}
		j.call.Reply = &tool.Reply{Value: c.Answer.Value, Declined: c.Answer.Decision == event.Deny, State: c.Asked.State}
	case c.Edit != nil:
		r.validateEdit(ctx, c.Edit, j)
		if j.problems != nil && !c.Edited { // the arguments are a held write's, with its ids filled in
			r.reject(ctx, c, r.InvalidPrompt, j.problems...)
		}
		return !c.Ended()
	case c.Final == nil:
		if c.Requested == nil {
			r.Agent.Using(j.tool)
		}
		j.call.Arguments = j.tool.Form.FromModel(c.Arguments)
		j.call.Arguments, err = r.rewrite(ctx, j.call)
	}
	if err != nil {
		r.reject(ctx, c, err.Error())
		return false
	}
	// Logged arguments are checked again, since the schema may have changed meanwhile.
	problems := j.check()
	if problems != nil {
		r.reject(ctx, c, r.InvalidPrompt, problems...)
	}
	return problems == nil
}

// validateEdit puts a person's arguments in the job with their faults, which go
// back to that person and not to the model.
func (r *Runner) validateEdit(ctx context.Context, edit jsontext.Value, j *job) {
	j.call.Arguments = edit
	rewritten, err := r.rewrite(ctx, j.call)
	if err != nil {
		j.problems = []event.Problem{{Message: err.Error()}}
		return
	}
	if !jsonptr.Equal(rewritten, edit) { // a mere reordering needs no second approval
		j.call.Arguments = rewritten
	}
	j.problems = j.check()
}

// check returns the faults of a job's arguments.
func (j *job) check() []event.Problem {
	problems := j.tool.Form.Check(j.call.Arguments)
	if waitsForIDs(j.state) {
		problems = withoutTokenProblems(problems, j.call.Arguments)
	}
	if problems == nil && j.tool.conditional() { // a rule on "amount" does not see "Amount"
		problems = j.tool.Form.Lookalikes(j.call.Arguments)
	}
	if j.tool.writes() && holdsMask(j.call.Arguments) {
		problems = append(problems, event.Problem{Message: redact.Mask + " stands for a hidden value, which it would overwrite: leave that field out"})
	}
	return problems
}

// rewrite passes arguments through the interceptors.
func (r *Runner) rewrite(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	for _, hook := range r.Rewrite {
		var rewritten jsontext.Value
		call.Arguments = call.Arguments.Clone()
		err := fault.Guard(r.Logger, "an interceptor", func() (err error) {
			rewritten, err = hook(ctx, call)
			return err
		})
		if err != nil {
			return nil, fault.Conceal(r.Logger, call.Session, err)
		}
		call.Arguments, err = jsonptr.Check(rewritten)
		if err != nil || call.Arguments.Kind() != '{' {
			return nil, fault.Invalid("an interceptor gave %s arguments that are not a JSON object", call.Tool.Name)
		}
	}
	return call.Arguments, nil
}
