package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// A job is a call that is cleared to run.
type job struct {
	item *item
	call tool.Call
	// ref is the id that the model sees.
	ref string
	// editNote tells the model of a person's edit, and problems are that edit's faults.
	editNote string
	problems []event.Problem
	// repeated says that an earlier attempt may have happened.
	repeated bool
	// request is what the person asked, which guides shortening.
	request string
	// began is set if the work started before the job.
	began time.Time
}

func (j *job) action() event.Action { return actionOf(j.call.ID, j.item.tool) }

func actionOf(callID string, t *tool.Tool) event.Action {
	return event.Action{CallID: callID, Tool: t.Name, Operation: t.Operation}
}

const parallelCalls = 16

// perform takes the next calls as far as they can go: several reads together,
// or one write. It returns a Rest only when all of them can do nothing but wait.
func (r *run) perform(ctx context.Context) (Rest, error) {
	var jobs []*job
	var rest Rest
	read := r.read
	for _, c := range r.nextCalls() {
		j, waits, err := r.vet(ctx, c)
		if err != nil {
			return Rest{}, err
		}
		if j != nil {
			jobs = append(jobs, j)
		}
		rest = rest.and(waits)
	}
	if len(jobs) == 0 {
		if r.read > read {
			return Rest{}, nil
		}
		return rest, nil
	}

	// A tool runs only once the log says so. After a crash, that is how the next
	// run knows that it must not simply run it again.
	for _, j := range jobs {
		r.emit(event.CallStarted{Action: j.action(), Arguments: j.call.Arguments})
	}
	committing := time.Now()
	if err := r.commit(); err != nil {
		return Rest{}, err
	}
	if err := r.turn.Confirm(committing); err != nil {
		return Rest{}, err
	}
	if len(jobs) > 1 {
		r.executeTogether(ctx, jobs)
	} else if !r.beginChild(jobs[0]) {
		r.execute(ctx, jobs[0])
	}
	return Rest{}, r.commit()
}

func (r *run) executeTogether(ctx context.Context, jobs []*job) {
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelCalls)
	for _, j := range jobs {
		switch {
		case r.beginChild(j):
		case j.item.builtin != nil || j.item.tool.Display:
			r.execute(ctx, j)
		default:
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				r.execute(ctx, j)
			})
		}
	}
	running.Wait()
}

// nextCalls returns the first open call and, if it changes nothing, those like
// it that follow. A write therefore waits for all before it, and all after it wait.
func (r *run) nextCalls() []*call {
	var batch []*call
	for _, c := range r.calls {
		if c.result != nil {
			continue
		}
		if it := r.lookup(c.Tool); it != nil && !it.tool.ReadOnly {
			if len(batch) == 0 {
				batch = append(batch, c)
			}
			break
		}
		batch = append(batch, c)
	}
	return batch
}

// and combines what two calls wait for. A child at work outranks a person, since
// the session will move again by itself.
func (r Rest) and(other Rest) Rest {
	if r.For == "" || other.For == event.ForChild {
		r.For = other.For
	}
	r.WakeAt = earlier(r.WakeAt, other.WakeAt)
	return r
}

// earlier returns the earlier of two times, where zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// end gives a call a result that no tool produced.
func (r *run) end(c *call, status event.CallStatus, why string) {
	ended := event.CallEnded{Action: r.actionFor(c), Status: status, Error: why}
	if status == event.CallOK {
		ended.Error, ended.Shown = "", why
	}
	if status != event.CallDenied && status != event.CallCancelled {
		ended = withEditNote(ended, r.editNote(c, c.args))
	}
	r.emit(ended)
}

// withEditNote makes sure that the model does not take the outcome for that of its own arguments.
func withEditNote(ended event.CallEnded, note string) event.CallEnded {
	if note != "" {
		ended.Shown = note + "\n" + resultText(ended)
	}
	return ended
}

func (r *run) actionFor(c *call) event.Action {
	if r.catalog != nil && r.catalog.byName[c.Tool] != nil {
		return actionOf(c.ID, r.catalog.byName[c.Tool].tool)
	}
	return event.Action{CallID: c.ID, Tool: c.Tool}
}

const outcomeUnknown = "It is not known whether this action happened. Check before doing it again."

// withdraw ends a call that will not go on.
func (r *run) withdraw(c *call, why string) {
	if r.overtaken = r.overtaken || r.interrupted(); c.child != nil {
		why += ". " + partlyDone
	}
	r.refuse(c, event.CallCancelled, "The call was cancelled: "+why+".")
}

// refuse ends a call as one that did not run, unless it may have.
func (r *run) refuse(c *call, status event.CallStatus, why string) {
	if c.running && c.child == nil || c.uncertain || c.retried {
		status, why = event.CallUnknown, outcomeUnknown
	}
	r.end(c, status, why)
}

// abandonCalls gives every open call a result, so that the session can go on.
func (r *run) abandonCalls(ctx context.Context, cause error) {
	r.sync()
	open := slices.DeleteFunc(slices.Clone(r.calls), func(c *call) bool { return c.result != nil })
	r.stopChildren(ctx, open...)
	for _, c := range open {
		r.withdraw(c, cause.Error())
	}
}

// idempotentAttempts bounds how often an idempotent write with an unknown
// outcome is sent before a person is asked.
const idempotentAttempts = 3

// attempt runs a job, again if that is harmless and its outcome unknown. Once an
// attempt may have happened, only a success settles that it did.
func (r *run) attempt(ctx context.Context, j *job) (tool.Result, error) {
	t := j.item.tool
	for n := 1; ; n++ {
		res, err := r.invoke(ctx, j)
		if _, asks := errors.AsType[*tool.Question](err); t.ReadOnly || asks || err == nil && !res.Failed {
			return res, err
		}
		if j.repeated && !errors.Is(err, tool.ErrUnknownOutcome) {
			err = fmt.Errorf("%w, and trying again failed: %w", tool.ErrUnknownOutcome, cmp.Or(err, errors.New(res.Note)))
		}
		if !t.Idempotent || !errors.Is(err, tool.ErrUnknownOutcome) || n == idempotentAttempts || !pause.For(ctx, time.Duration(n)*200*time.Millisecond) {
			return res, err
		}
		j.repeated = true
	}
}

// execute runs a job and logs what came of it. Unless the tool is built in, it
// reads no state, so that jobs can run side by side.
func (r *run) execute(ctx context.Context, j *job) {
	t := j.item.tool
	began := cmp.Or(j.began, time.Now())
	res, err := r.attempt(ctx, j)
	scrub := r.rt.secrets.scrubber(r.rootSession())
	ended := event.CallEnded{Action: j.action(), Status: event.CallFailed, Duration: event.Duration(time.Since(began))}
	unknown := errors.Is(err, tool.ErrUnknownOutcome) && !t.ReadOnly
	question, asks := errors.AsType[*tool.Question](err)
	switch cause := context.Cause(ctx); {
	case err == nil:
		r.record(ctx, j, ended, res, scrub)
		return
	case asks && (question.Schema == nil || schema.Verify(question.Schema) == nil):
		r.turn.Emit(event.InputRequested{
			RequestID: NewID("req_"), Action: j.action(), Kind: event.AskQuestion, Arguments: j.call.Arguments,
			Message: scrub.String(question.Message), Schema: scrub.JSON(asJSON(question.Schema)), State: question.State,
		})
	case errors.Is(cause, ErrClosing) && (t.ReadOnly || t.Idempotent):
		return // the next owner repeats it
	case unknown && (cause == nil || errors.Is(cause, ErrClosing)):
		r.turn.Emit(askOutcome(j.action(), j.call.Arguments, scrub.String(err.Error())))
	case unknown:
		ended.Status, ended.Error = event.CallUnknown, fmt.Sprintf("The call was interrupted: %v. %s", cause, outcomeUnknown)
		r.turn.Emit(withEditNote(ended, j.editNote))
	case cause != nil && errors.Is(err, cause):
		ended.Status, ended.Error = event.CallCancelled, fmt.Sprintf("The call was cancelled: %v.", cause)
		r.turn.Emit(withEditNote(ended, j.editNote))
	default:
		ended.Error = clip.Text(scrub.String(err.Error()), 4000)
		r.turn.Emit(withEditNote(ended, j.editNote))
	}
	_ = r.turn.Commit() // perform's own commit reports the error
}
