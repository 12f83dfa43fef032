package calls

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/internal/report"
	"github.com/errand/errand/tool"
)

// idempotentAttempts bounds how often an idempotent write with an unknown
// outcome is sent before a person is asked.
const idempotentAttempts = 3

// execute runs a job and logs what came of it. It tries again where the outcome
// is unknown and that is harmless.
func (r *Runner) execute(ctx context.Context, j *job) {
	j.began = cmp.Or(j.began, time.Now())
	for n := 1; ; n++ {
		res, err := r.intercepted(ctx, j)
		if err == nil && res.Job != "" {
			r.logJob(j, res)
			return
		}
		if err == nil && r.delay(j, res) {
			return
		}
		_, asks := errors.AsType[*tool.Question](err)
		failed := j.tool.writes() && !asks && (err != nil || res.Failed)
		// Once an attempt may have happened, only a success settles that it did.
		if failed && j.repeated && !errors.Is(err, tool.ErrUnknownOutcome) {
			err = fmt.Errorf("%w, and trying again failed: %w", tool.ErrUnknownOutcome, cmp.Or(err, errors.New(res.Note)))
		}
		again := failed && j.tool.Idempotent && errors.Is(err, tool.ErrUnknownOutcome) && n < idempotentAttempts
		if !again || !pause.For(ctx, time.Duration(n)*200*time.Millisecond) {
			r.logOutcome(ctx, j, res, err)
			return
		}
		j.repeated = true
	}
}

// An attempt is what the tool did beneath the interceptors. They may call it
// from any goroutine, and cannot hide a write or make a second one.
type attempt struct {
	// mayHaveHappened is set from the moment that a write is sent, and happened once it succeeds.
	mayHaveHappened, happened atomic.Bool
	// failure is the tool's own last error.
	failure atomic.Pointer[error]
}

// intercepted runs a job once, inside the interceptors.
func (r *Runner) intercepted(ctx context.Context, j *job) (res tool.Result, err error) {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, fault.ErrClosing) {
		return res, cause
	}
	var a attempt
	run := tool.Func(func(ctx context.Context, call tool.Call) (tool.Result, error) {
		if !bytes.Equal(call.Arguments, j.call.Arguments) {
			return tool.Result{}, fault.Invalid("an interceptor changed the arguments after they were stored: rewrite them in Interceptor.Arguments")
		}
		again := j.tool.writes() && a.mayHaveHappened.Swap(true)
		if again && !j.tool.Idempotent {
			return tool.Result{}, fault.Invalid("an interceptor tried to repeat an action that is not idempotent")
		}
		call.Version, call.Preview = j.call.Version, j.call.Preview
		res, err := r.callTool(ctx, j, call)
		if err == nil && !res.Failed {
			a.happened.Store(j.tool.writes())
		} else if !again && !errors.Is(err, tool.ErrUnknownOutcome) {
			a.mayHaveHappened.Store(false)
		}
		if call.Preview {
			j.given.Store(new(res.Value.Clone()))
		}
		if err != nil {
			a.failure.Store(new(err))
		}
		return res, err
	})
	err = fault.Guard(r.Logger, "an interceptor", func() (err error) {
		for _, wrap := range slices.Backward(r.Wrap) {
			run = wrap(run)
		}
		call := j.call
		call.Arguments = call.Arguments.Clone()
		res, err = run(ctx, call)
		return err
	})
	if err == nil && !res.Failed {
		return res, nil
	}
	err = fault.Conceal(r.Logger, j.call.Session, err, *cmp.Or(a.failure.Load(), new(error)))
	why := cmp.Or(err, errors.New(res.Note))
	switch {
	case a.happened.Load():
		err = errors.New("the action succeeded and must not be repeated, but its result was withheld: " + why.Error())
	case a.mayHaveHappened.Load() && !errors.Is(err, tool.ErrUnknownOutcome):
		err = fmt.Errorf("%w: %w", tool.ErrUnknownOutcome, why)
	}
	return res, err
}

// callTool calls the tool itself, with the secrets in place of their references.
func (r *Runner) callTool(ctx context.Context, j *job, call tool.Call) (res tool.Result, err error) {
	if j.tool.Own != nil {
		return j.tool.Own(ctx, call)
	}
	if j.tool.Run == nil {
		return res, fmt.Errorf("the tool %s has nothing to run", j.tool.Name)
	}
	call.Arguments, call.Stored = r.Secrets.Reveal(r.Root, call.ID, call.Arguments), r.Session.Result
	if call.Reply != nil {
		reply := *call.Reply
		reply.Value = r.Secrets.Reveal(r.Root, call.ID, reply.Value)
		call.Reply = &reply
	}
	run := func(ctx context.Context) (err error) {
		publish := func(e event.Event) error { return r.Session.Publish(ctx, j.call.ID, e, j.masker) }
		res, err = r.apart(report.To(ctx, publish), j.tool.Run, call)
		return err
	}
	if j.tool.ReadOnly {
		_, err = Within(ctx, r.CallTime, run)
	} else {
		err = Effect(ctx, r.Log, r.CallTime, run)
	}
	return res, err
}

var errToolExited = errors.New("the tool ended its goroutine")

// apart runs a tool in a goroutine of its own, and gives up on it if it outlasts its context.
func (r *Runner) apart(ctx context.Context, run tool.Func, call tool.Call) (tool.Result, error) {
	type outcome struct {
		res tool.Result
		err error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errToolExited}
		defer func() { done <- o }()
		o.err = fault.Guard(r.Logger, "the tool", func() (err error) {
			o.res, err = run(ctx, call)
			return err
		})
	}()
	var o outcome
	select {
	case o = <-done:
	case <-ctx.Done():
		select { // a tool that heeds its context knows best what happened
		case o = <-done:
		case <-time.After(500 * time.Millisecond):
			o.err = ctx.Err()
		}
	}
	return o.res, o.err
}
