package errand

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// invoke runs a job through the interceptors, once.
func (r *run) invoke(ctx context.Context, j *job) (res tool.Result, err error) {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, ErrClosing) {
		return res, cause
	}
	// For a write: attempted is set from the moment that it may have happened.
	var write struct{ attempted, happened atomic.Bool }
	var inner atomic.Pointer[error]
	innermost := func(ctx context.Context, call tool.Call) (res tool.Result, err error) {
		t := j.item.tool
		if !bytes.Equal(call.Arguments, j.call.Arguments) {
			return res, invalid("an interceptor changed the arguments after they were stored: rewrite them in Interceptor.Arguments")
		}
		again := !t.ReadOnly && write.attempted.Swap(true)
		if again && !t.Idempotent {
			return res, invalid("an interceptor tried to repeat an action that is not idempotent")
		}
		call.Arguments = r.rt.secrets.reveal(r.rootSession(), call.ID, call.Arguments)
		if call.Reply != nil && j.item.builtin == nil {
			reply := *call.Reply
			reply.Value = r.rt.secrets.reveal(r.rootSession(), call.ID, reply.Value)
			call.Reply = &reply
		}
		if j.item.builtin != nil {
			return j.item.builtin(r, ctx, call)
		}
		res, err = r.runTool(ctx, t, call)
		if err == nil && !res.Failed {
			write.happened.Store(!t.ReadOnly)
		} else if !again && !errors.Is(err, tool.ErrUnknownOutcome) {
			write.attempted.Store(false)
		}
		return res, err
	}
	err = r.rt.guard("an interceptor", func() (err error) {
		call := j.call
		call.Arguments = call.Arguments.Clone()
		res, err = r.rt.interceptCall(func(ctx context.Context, call tool.Call) (tool.Result, error) {
			res, err := innermost(ctx, call)
			inner.Store(&err)
			return res, err
		})(ctx, call)
		return err
	})
	if last := inner.Load(); err != nil && (last == nil || !sameError(err, *last)) {
		err = r.rt.conceal(ctx, err)
	}
	// No interceptor can make a write that may have happened look as if it had not.
	switch {
	case err == nil && !res.Failed || !write.attempted.Load():
	case write.happened.Load():
		err = fmt.Errorf("the action succeeded and must not be repeated, but its result was withheld: %s", cmp.Or(err, errors.New(res.Note)).Error())
	case !errors.Is(err, tool.ErrUnknownOutcome):
		err = fmt.Errorf("%w: %w", tool.ErrUnknownOutcome, cmp.Or(err, errors.New(res.Note)))
	}
	return res, err
}

var errToolExited = errors.New("the tool ended its goroutine")

// runTool calls the tool itself, and gives up on it if it outlasts its context.
func (r *run) runTool(ctx context.Context, t *tool.Tool, call tool.Call) (tool.Result, error) {
	if t.Run == nil {
		return tool.Result{}, fmt.Errorf("the tool %s has nothing to run", t.Name)
	}
	ctx, cancel := r.callContext(ctx, t)
	defer cancel()
	ctx = tool.WithReporter(ctx, func(e event.Event) error { return r.report(ctx, call.ID, e) })
	call.Stored = r.turn.storedResult

	type outcome struct {
		res tool.Result
		err error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errToolExited}
		defer func() { done <- o }()
		o.err = r.rt.guard("the tool", func() (err error) {
			o.res, err = t.Run(ctx, call)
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
	interrupted := errors.Is(o.err, context.DeadlineExceeded) || errors.Is(o.err, context.Canceled)
	if o.err != nil && ctx.Err() != nil {
		o.err, interrupted = context.Cause(ctx), true
	}
	switch {
	case t.ReadOnly || errors.Is(o.err, tool.ErrUnknownOutcome):
	case interrupted:
		o.err = fmt.Errorf("%w: %w", o.err, tool.ErrUnknownOutcome)
	case errors.Is(o.err, errPanicked):
		o.err = fmt.Errorf("%w. Part of the action may have happened", o.err)
	}
	return o.res, o.err
}

// callContext bounds one call. A write outlives a stop for a moment, and a
// closing runtime for as long as it waits, since cutting it short loses its outcome.
func (r *run) callContext(run context.Context, t *tool.Tool) (context.Context, context.CancelFunc) {
	timedOut := error(callTimeoutError(r.limits.CallTime))
	if t.ReadOnly {
		return context.WithTimeoutCause(run, r.limits.CallTime, timedOut)
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(run))
	unhook := context.AfterFunc(run, func() {
		grace := stopGrace
		if errors.Is(context.Cause(run), ErrClosing) {
			grace = r.limits.CallTime
		}
		select {
		case <-ctx.Done():
		case <-r.turn.Aborted():
		case <-time.After(grace):
		}
		cancel(context.Cause(run))
	})
	limited, release := context.WithTimeoutCause(ctx, r.limits.CallTime, timedOut)
	return limited, func() { unhook(); release(); cancel(nil) }
}

type callTimeoutError time.Duration

func (e callTimeoutError) Error() string {
	return "the call timed out after " + time.Duration(e).String()
}

// report stores an event that a running tool publishes.
func (r *run) report(ctx context.Context, callID string, e event.Event) error {
	e, err := checkPublished(e)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if e, err = scrubEvent(r.rt.secrets.scrubber(r.rootSession()), e); err != nil {
		return err
	}
	switch v := e.(type) {
	case event.Status:
		v.CallID, v.Note = callID, false
		e = v
	case event.Component:
		v.CallID, v.ID = callID, cmp.Or(v.ID, NewID("ui_"))
		e = v
	case event.Artifact:
		if _, err := r.turn.addArtifact(ctx, callID, v.File); err != nil {
			return err
		}
		return r.turn.Commit()
	case event.Signal, event.Plan:
	case event.TextDelta, event.ThoughtDelta:
		return r.turn.Session().Publish(ctx, e)
	default:
		return invalid("a tool can report display events and signals, not %s", e.Name())
	}
	r.turn.Emit(event.Stamp(e, event.Header{}))
	return r.turn.Commit()
}

// record logs a tool's result with the text that the model will read of it, so
// that later requests repeat that text whatever becomes of the shortener.
func (r *run) record(ctx context.Context, j *job, ended event.CallEnded, res tool.Result, scrub redact.Secrets) {
	ended.Result = scrub.JSON(asJSON(res.Value))
	for _, source := range res.Sources {
		ended.Sources = append(ended.Sources, scrub.String(source))
	}
	var lines []string
	if j.editNote != "" {
		lines = append(lines, j.editNote)
	}
	if res.Note != "" {
		lines = append(lines, scrub.String(res.Note))
	}
	for _, file := range res.Files {
		saved, err := r.turn.addArtifact(ctx, j.call.ID, scrubFile(scrub, file))
		if err != nil {
			saved = "A file was lost: " + err.Error()
		}
		lines = append(lines, saved)
	}
	switch {
	case ended.Result == nil || len(lines) > 0 && ended.Result.Kind() == 'n':
	case j.item.builtin != nil && !r.outgrows(j, ended.Result):
		lines = append(lines, jsonptr.Text(ended.Result))
	default:
		lines = append(lines, result.Shorten(ended.Result, result.View{Call: j.ref, Request: j.request, Budget: r.resultBudget(), Plain: model.InfoOf(r.agent.Model).AsksPerson}))
	}
	if ended.Status = event.CallOK; res.Failed {
		ended.Status, ended.Error = event.CallFailed, cmp.Or(scrub.String(res.Note), "the tool reported a failure")
		if res.Note == "" {
			lines = append([]string{"Failed:"}, lines...)
		}
	}
	if shown := strings.Join(lines, "\n"); shown != string(ended.Result) || res.Failed || len(shown) > event.InlineLimit {
		ended.Shown = strings.ToValidUTF8(shown, "\uFFFD")
	}
	r.turn.Emit(ended)
	_ = r.turn.Commit() // perform's own commit reports the error
}

// outgrows reports whether a built-in's result has to be shortened. All bound
// their own but use_skill, whose files are meant to be read whole where they fit.
func (r *run) outgrows(j *job, value jsontext.Value) bool {
	if j.item.tool.Name != useSkillName || tokens.Estimate(value) <= r.window()/3 {
		return false
	}
	r.initialize() // which offers read_result
	return true
}

// resultBudget is the shortener's default unless the window is small.
func (r *run) resultBudget() int {
	if window := r.agent.window(); window < 48_000 {
		return window / 8
	}
	return 0
}
