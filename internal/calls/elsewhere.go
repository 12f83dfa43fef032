package calls

import (
	"context"
	"errors"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/tool"
)

// This file follows a write whose work goes on elsewhere: see [tool.Result.Job].
// Once the job is logged the write is never sent again, and only looked at.

const (
	// The pause between two looks is half the time that the job has taken, within these bounds.
	soonestLook = 200 * time.Millisecond
	latestLook  = 5 * time.Minute
	// cancelTime leaves a stopped sub-agent the time to report before its parent gives up on it.
	cancelTime = StopGrace
)

// nextLook returns when to look again at a job that was last given something to do at began.
func nextLook(began time.Time) time.Time {
	return time.Now().Add(min(max(time.Since(began)/2, soonestLook), latestLook)).UTC()
}

// logJob logs that a job's work goes on elsewhere.
func (r *Runner) logJob(j *job, res tool.Result) {
	r.Log.Emit(event.CallDelayed{Action: j.action(), Until: nextLook(j.began), Reason: j.masker.String(res.Note), Job: res.Job})
}

// onlyLooks reports whether a call has a job, and no answer from a person to pass on to it.
func onlyLooks(c *fold.Call, t Tool) bool {
	answered := c.Asked != nil && c.Asked.Kind == event.AskQuestion
	return c.Job != nil && t.Tool != nil && !answered
}

// checkJob asks a tool how its job stands. That is a read, so it needs no approval and no
// logged start. Nothing is logged while nothing changes.
func (r *Runner) checkJob(ctx context.Context, c *fold.Call, t Tool) (Wait, error) {
	if time.Now().Before(c.Until) {
		return Wait{For: event.ForTimer, Until: c.Until}, nil
	}
	t.Tool = new(*t.Tool)
	t.ReadOnly = true
	j := r.newJob(c, t)
	j.began = c.Started
	var err error
	j.masker, err = r.Secrets.Masker(context.WithoutCancel(ctx), r.Root)
	if err != nil {
		return Wait{}, err
	}
	res, err := r.intercepted(ctx, j)
	_, asks := errors.AsType[*tool.Question](err)
	switch {
	case ctx.Err() != nil:
		return Wait{}, context.Cause(ctx)
	case err != nil && !asks:
		r.end(ctx, c, event.CallUnknown, j.masker.String(err.Error())+". "+outcomeUnknown)
	case res.Job == "":
		r.logOutcome(ctx, j, res, err)
	case res.Job != c.Job.Job || j.masker.String(res.Note) != c.Job.Reason:
		r.logJob(j, res)
	default:
		return Wait{For: event.ForTimer, Until: nextLook(j.began)}, nil
	}
	r.State.Sync(r.Log)
	r.EndSets()
	return Wait{}, nil
}

// cancelJob calls off the job of a call that ends before it, and says how that went.
func (r *Runner) cancelJob(ctx context.Context, c *fold.Call, t Tool) string {
	const goesOn = "The work that it began may still be going on."
	if t.Tool == nil || t.Cancel == nil {
		return goesOn
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTime)
	defer cancel()
	if err := fault.Guard(r.Logger, "the tool", func() error { return t.Cancel(ctx, r.newJob(c, t).call) }); err != nil {
		r.Logger.WarnContext(ctx, "a job was not cancelled", "session", r.Root, "tool", t.Name, "error", err)
		return goesOn
	}
	return "The work that it began was cancelled."
}
