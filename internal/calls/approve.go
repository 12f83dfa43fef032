package calls

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/tool"
)

// checkConsent sets the job's ask unless it is approved or needs no approval. It
// reports whether the call is possible, and has otherwise logged why not.
//
// An approval covers only what was shown. So before each attempt the request is
// made afresh, and if it differs in any way the person is asked again.
func (r *Runner) checkConsent(ctx context.Context, c *fold.Call, j *job, ruling tool.Ruling) (possible bool, err error) {
	free := c.Shown == nil && ruling.Verdict == tool.Runs
	if free && !j.tool.writes() {
		return true, nil
	}
	j.shown, err = r.describe(ctx, j)
	j.shown.OffersAlways, j.approvers = ruling.Verdict == tool.Asks, ruling.Approvers
	if ruling.Verdict == tool.Refused {
		err = refusal(j.tool.Name, ruling)
	}
	if err != nil && c.Edit != nil && c.Edited && j.problems == nil {
		j.problems = []event.Problem{{Message: err.Error()}}
	}
	switch {
	case j.problems != nil:
		j.shown.Problems, j.shown.Reason = j.problems, "The edit was refused. Mend it, or deny the call."
	case err != nil:
		r.reject(ctx, c, err.Error())
		return false, nil
	case c.Shown != nil:
		j.shown.Reason = r.changeSince(ctx, c, j, j.shown)
		free = j.shown.Reason == ""
	case c.Row != nil && goesElsewhere(c.Row, j.shown): // it needed no approval, but its row must stay true
		j.shown.Reason, free = "The address, the identity or the operation has changed since this was shown.", false
	case j.shown.OffersAlways:
		if err := r.readAllowed(ctx); err != nil {
			return false, err
		}
		if i := slices.IndexFunc(r.Allowed.Grants, func(g fold.Grant) bool { return g.Covers(j.shown) }); i >= 0 {
			free, j.allowedBy = true, r.Allowed.Grants[i].Answer.By
		}
	}
	if j.problems == nil && askApprovers(j, free && c.Shown != nil) {
		free = false
	}
	if !free {
		j.ask = &j.shown
	}
	return true, nil
}

// readAllowed brings Allowed up to date: once for all the rows of a set, since
// nothing is logged between them.
func (r *Runner) readAllowed(ctx context.Context) error {
	if r.allowedAt == r.State.Applied() {
		return nil
	}
	r.allowedAt = r.State.Applied()
	err := r.Allowed.Read(r.Session.RootLog(ctx, r.Allowed.Through))
	if err != nil || len(r.Allowed.Grants) == 0 {
		return err
	}
	return r.readRevocations(ctx)
}

// readRevocations asks the store, since a run learns what others have stored only at
// its next commit, which may be the write's own.
func (r *Runner) readRevocations(ctx context.Context) error {
	return r.Allowed.ReadRevocations(r.Session.StoredRootLog(ctx, r.Allowed.Through))
}

// revokedMeanwhile reports whether the "always" that covered a write was taken back
// while its old values were read, which lasts as long as the API likes.
func (r *Runner) revokedMeanwhile(ctx context.Context, j *job) (bool, error) {
	if j.allowedBy == "" || j.tool.Change == nil {
		return false, nil
	}
	err := r.readRevocations(ctx)
	return !r.Allowed.Covers(j.shown), err
}

// goesElsewhere reports whether a request is no longer for the place that its row names.
func goesElsewhere(row *event.Row, now event.ApprovalRequested) bool {
	return row.Operation != now.Operation || row.Target.Address != now.Target.Address || row.Target.Identity != now.Target.Identity
}

// askAlone logs the request of a read, which is in no change set, and reports
// whether it was approved at once.
func (r *Runner) askAlone(ctx context.Context, j *job) bool {
	j.ask.RequestID, j.ask.ExpiresAt = ids.New("req_"), r.expiry()
	answer, given := r.autoAnswer(j)
	switch {
	case given:
		r.Emit(*j.ask, answer)
	case r.State.Interrupts(j.state, 0):
		r.Withdraw(ctx, j.state, "the user wrote a new message before it could be approved")
	default:
		r.Emit(*j.ask)
	}
	return given
}

// autoAnswer returns the answer to a job's request if it needs no person. What a
// person has edited, somebody else has changed, or a rule keeps for approvers always needs one.
func (r *Runner) autoAnswer(j *job) (answer event.Answered, given bool) {
	answer = event.Answered{RequestID: j.ask.RequestID, CallID: j.call.ID, Decision: event.Approve, By: r.AutoApprover}
	return answer, r.AutoApprover != "" && !j.state.Edited && j.moved == "" && j.ask.Approvers == nil
}

// expiry is when a request that is made now expires, if it does.
func (r *Runner) expiry() time.Time {
	if r.Expiry == 0 {
		return time.Time{}
	}
	return time.Now().Add(r.Expiry).UTC()
}

// describe returns the request that a person would be shown for a job now.
func (r *Runner) describe(ctx context.Context, j *job) (event.ApprovalRequested, error) {
	t := j.tool
	target, err := askTool(ctx, r, t.Target, j.call)
	// The session's id salts the digest, so that logs cannot be compared for keys.
	bound := fmt.Appendf(nil, "%q", []string{r.Root, r.AgentName, t.Name, t.Operation, target.Address, target.Identity, target.Fingerprint})
	request := event.ApprovalRequested{
		Action: j.action(), Arguments: j.call.Arguments, Risk: t.RiskClass(), Secrets: t.Form.Secrets(),
		Target: target.Target, Binding: ids.Of(bound)[:32],
	}
	if err == nil {
		request.Preview, err = askTool(ctx, r, t.Preview, j.call)
	}
	return request, err
}

// askTool calls one of a tool's optional functions, if it has it.
func askTool[T any](ctx context.Context, r *Runner, f func(context.Context, tool.Call) (T, error), call tool.Call) (value T, err error) {
	if f == nil {
		return value, nil
	}
	err = fault.Guard(r.Logger, "the tool", func() (err error) {
		value, err = f(ctx, call)
		return err
	})
	return value, err
}

// changeSince says how a request differs from the one that was approved, if it does.
func (r *Runner) changeSince(ctx context.Context, c *fold.Call, j *job, now event.ApprovalRequested) string {
	shown := c.Shown
	// A request that release 0.1.0 stored has no binding, and its preview must do.
	if shown.Operation != now.Operation || shown.Binding != "" && shown.Binding != now.Binding {
		return "The address, the identity or the operation has changed since this was approved."
	}
	if !bytes.Equal(c.Approved, now.Arguments) {
		return "The arguments are no longer those that were approved."
	}
	if !bytes.Equal(shown.Arguments, now.Arguments) { // they were edited, so compare what the old ones would send
		asShown := j.call
		asShown.Arguments = shown.Arguments
		preview, err := askTool(ctx, r, j.tool.Preview, asShown)
		if err != nil || shown.Problems != nil && shown.Preview == "" { // the edit may have replaced a file, which a preview needs
			return ""
		}
		now.Preview = preview
	}
	if shown.Preview != now.Preview {
		return "The request has changed since it was approved."
	}
	return ""
}
