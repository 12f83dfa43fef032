package calls

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/tool"
)

// This file has the waits that need no person: a service's, and the model's own.

const (
	// A call is sent again at most mostDelays times, and after at most longestDelay.
	mostDelays   = 10
	longestDelay = time.Hour
	// shortWait is spent in the run, since resting and reading the log again would cost more.
	shortWait = 5 * time.Second
)

// delayFor returns how long to wait after a reply that asks for it, given the earlier delays.
func delayFor(res tool.Result, delays int) time.Duration {
	if res.RetryAfter > 0 {
		return res.RetryAfter
	}
	return min(time.Second/2<<delays, time.Minute)
}

// delay logs that a job is to be sent again, and reports whether its result asks for that.
func (r *Runner) delay(j *job, res tool.Result) bool {
	wait := delayFor(res, j.delays)
	if res.Status == http.StatusPreconditionFailed && j.call.Version != "" {
		// The thing changed after it was read. Reading it again shows whether that matters.
		res.Again, wait = true, 0
	}
	if !res.Again || j.delays >= mostDelays || wait > longestDelay {
		return false
	}
	r.Log.Emit(event.CallDelayed{Action: j.action(), Until: time.Now().Add(wait).UTC(), Reason: j.masker.String(res.Note), Uncertain: j.repeated})
	return true
}

// waitUntil keeps a call resting until a time, unless a person writes meanwhile.
func (r *Runner) waitUntil(ctx context.Context, c *fold.Call, until time.Time) Wait {
	if r.State.Interrupts(c, c.Seq) {
		r.Withdraw(ctx, c, "the user wrote a new message while it waited")
		return Wait{}
	}
	return Wait{For: event.ForTimer, Until: until}
}

// AwaitTime is the [Await] of the tool wait.
func (r *Runner) AwaitTime(ctx context.Context, c *fold.Call) (wait Wait, ready bool, err error) {
	var in struct {
		Seconds float64 `json:"seconds"`
	}
	err = json.Unmarshal(c.Final, &in)
	until := c.Started.Add(time.Duration(in.Seconds * float64(time.Second)))
	if err != nil || !time.Now().Before(until) {
		return wait, err == nil, err
	}
	return r.waitUntil(ctx, c, until), false, nil
}

// spend sits out a short wait, and returns a longer one for the session to rest in.
func (r *Runner) spend(ctx context.Context, wait Wait) (Wait, error) {
	if wait.For != event.ForTimer || time.Until(wait.Until) > shortWait {
		return wait, nil
	}
	err := r.Log.Commit()
	if err == nil {
		pause.For(ctx, time.Until(wait.Until))
	}
	return Wait{}, err
}
