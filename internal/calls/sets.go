package calls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/changes"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
)

// This file makes writes into change sets, and sends their rows in order.
//
// Every write is first proposed, with the others of its step. Just before it is
// sent it is checked once more, and if anything differs from what was shown, all
// the rows that no longer hold are proposed again, as a set of their own.

// advanceWrite takes the first open call, a write, one stage further.
func (r *Runner) advanceWrite(ctx context.Context, c *fold.Call, siblings []*fold.Call) (Wait, error) {
	// Only a call from release 0.1.0 can have been shown or started without a set.
	if c.Set == nil && c.Shown == nil && c.Started.IsZero() {
		return r.propose(ctx, siblings, nil)
	}
	if wait, free := r.checkTurn(ctx, c); !free {
		return wait, nil
	}
	j, wait, err := r.clear(ctx, c)
	if j == nil || err != nil {
		return wait, err
	}
	if err := r.plan(ctx, j); err != nil {
		return Wait{}, err
	}
	if revoked, err := r.revokedMeanwhile(ctx, j); revoked || err != nil {
		return Wait{}, err // the next step asks
	}
	changed := j.moved != "" || j.ask != nil && j.ask.Cleared == nil // the next approvers' turn is no change
	switch why := r.leftAlone(new(changes.Sheet), j); {
	case j.repeated && changed: // whoever approves it again must know that it may be done
		r.Emit(askOutcome(j, "something changed before it could be sent again"))
		return Wait{}, nil
	case why != "": // the row that was to restore the thing first may have been left out
		r.endUnsent(ctx, c, event.CallCancelled, why)
		return Wait{}, nil
	case j.ask == nil && j.moved == "":
		return Wait{}, r.run(ctx, []*job{j})
	case c.Set == nil:
		return r.propose(ctx, []*fold.Call{c}, j)
	}
	return r.propose(ctx, c.Set.Calls, j)
}

// checkTurn reports whether a row's set lets it go on. Otherwise the row has
// ended, or waits with the set.
func (r *Runner) checkTurn(ctx context.Context, c *fold.Call) (wait Wait, free bool) {
	if c.Set == nil || !c.Started.IsZero() {
		return wait, true
	}
	switch failed := c.Set.FailedBefore(c); {
	case c.Shown == nil && c.Set.Waiting > 0:
		return r.awaitSet(ctx, c.Set), false
	case c.Set.LeavesOut(c.Row):
		r.endUnsent(ctx, c, event.CallDenied, strings.TrimSpace("The user left this change out, so it was not made. "+c.Set.WhyLeftOut(c.Row)))
	case c.Set.Answer != nil && c.Set.Denied():
		r.endUnsent(ctx, c, event.CallDenied, strings.TrimSpace(denial(c, c.Set.Answer)+" "+reasonOnce(c.Set)))
	case c.Shown == nil && c.Set.Denied():
		r.endUnsent(ctx, c, event.CallDenied, "The call was not run, since the changes that it came with were not approved.")
	case failed > 0:
		r.endUnsent(ctx, c, event.CallCancelled, fmt.Sprintf("Not tried, since change %d failed.", failed))
	default:
		return wait, true
	}
	return wait, false
}

// reasonOnce returns the reason in a set's answer, unless an earlier row's result has it.
func reasonOnce(set *fold.Set) string {
	if set.Answer.Reason == "" {
		return ""
	}
	for _, c := range set.Calls {
		if c.Set == set && c.Ended() && c.Result.Status == event.CallDenied && strings.HasSuffix(c.Result.Error, set.Answer.Reason) {
			return ""
		}
	}
	return set.Answer.Reason
}

// awaitSet keeps a set's rows waiting for their answers, unless the time for that is past.
func (r *Runner) awaitSet(ctx context.Context, set *fold.Set) (wait Wait) {
	for _, c := range set.Calls {
		if c.Waiting {
			wait = wait.and(r.keepWaiting(ctx, c))
		}
	}
	return wait
}

// propose logs a change set of the writes among some calls: all of them if they
// are new, and otherwise those that must be asked about again. Checked is the
// job of the one that was found to need that.
func (r *Runner) propose(ctx context.Context, list []*fold.Call, checked *job) (Wait, error) {
	r.files = new(sharedFiles)
	defer func() { r.files = nil }()
	var jobs []*job
	for i, c := range list {
		if checked != nil && c == checked.state {
			jobs = append(jobs, checked)
			continue
		}
		// A write whose tool was withheld at first may come among rows that have a set already.
		if c.Ended() || checked == nil && c.Set != nil || checked != nil && !worthChecking(c) || !r.Agent.Tool(ctx, c).writes() {
			continue
		}
		j, wait, err := r.finalize(ctx, c)
		if err != nil || c.Waiting { // for a person's fields, without which there is no request to show
			return wait, err
		}
		if j != nil {
			jobs = append(jobs, j)
		} else if c.Held { // the program will be told of the failure, and may then do anything
			r.void(ctx, list[i+1:], "an earlier change was refused")
			break
		}
	}
	jobs, err := r.permitAll(ctx, jobs, checked, list)
	if err != nil {
		return Wait{}, err
	}
	if err := r.plan(ctx, jobs...); err != nil {
		return Wait{}, err
	}
	r.logSet(ctx, jobs, list)
	return Wait{}, nil
}

// permitAll returns the jobs that are possible. Rules see them all together.
func (r *Runner) permitAll(ctx context.Context, jobs []*job, checked *job, list []*fold.Call) (permitted []*job, err error) {
	together := r.batchOf(ctx, jobs...)
	for _, j := range jobs {
		possible := j == checked
		if !possible {
			possible, err = r.permit(ctx, j, together)
		}
		switch {
		case err != nil:
			return nil, err
		case possible:
			permitted = append(permitted, j)
		case j.state.Held:
			r.void(ctx, list[slices.Index(list, j.state)+1:], "an earlier change was refused")
			return permitted, nil
		}
	}
	return permitted, nil
}

// worthChecking reports whether a row is cleared to be sent later, with arguments that are known.
func worthChecking(c *fold.Call) bool {
	approved := c.Shown == nil || c.Answer != nil && c.Answer.Decision == event.Approve
	return approved && !c.Waiting && !c.Set.LeavesOut(c.Row) && !waitsForIDs(c)
}

// logSet logs the jobs that need it as one set, with their requests.
func (r *Runner) logSet(ctx context.Context, jobs []*job, siblings []*fold.Call) {
	set := event.ChangesProposed{SetID: ids.New("set_"), Agent: r.AgentName, ExpiresAt: r.expiry()}
	var sheet changes.Sheet
	var rows []*job
	for _, j := range jobs {
		c := j.state
		needed := c.Set == nil || j.ask != nil || j.moved != ""
		if why := r.leftAlone(&sheet, j); why != "" && needed {
			r.endUnsent(ctx, c, event.CallCancelled, why)
			continue
		}
		row := sheet.Row(j.change, expected(c))
		if needed {
			set.Rows, rows = append(set.Rows, r.completeRow(&set, row, j)), append(rows, j)
		}
	}
	if len(rows) == 0 {
		return
	}
	requests, asksPerson := r.rowRequests(&set, rows)
	if asksPerson && r.State.Interrupts(rows[0].state, 0) {
		for _, j := range jobs {
			r.Withdraw(ctx, j.state, "the user wrote a new message before it could be approved")
		}
		return
	}
	explain(&set, rows[0].state, siblings, len(jobs)-len(rows))
	r.Emit(append([]event.Event{set}, requests...)...)
}

// completeRow adds what the call and its request say to a row.
func (r *Runner) completeRow(set *event.ChangesProposed, row event.Row, j *job) event.Row {
	c := j.state
	row.Number, row.Action, row.Target = len(set.Rows)+1, j.action(), j.shown.Target
	if c.Held && c.Set == nil {
		row.Number = c.Requested.Number // which its placeholders are named by
	}
	if waitsForIDs(c) {
		nameIDs(&row)
	}
	if j.problems != nil && c.Row != nil { // nothing was read for a refused edit, and the mended one must be checked
		row.Thing, row.Before = c.Row.Thing, c.Row.Before
	}
	if j.moved != "" {
		row.Held, j.ask = true, &j.shown
		askApprovers(j, false)
		j.ask.Reason = strings.TrimSpace(j.ask.Reason + " " + j.moved)
	}
	if j.ask == nil {
		row.Arguments, row.AllowedBy = j.call.Arguments, j.allowedBy
		return row
	}
	j.ask.RequestID, j.ask.SetID, j.ask.ExpiresAt = ids.New("req_"), set.SetID, set.ExpiresAt
	row.RequestID, row.Reason = j.ask.RequestID, j.ask.Reason
	row.Approvers = j.ask.Approvers
	for _, role := range row.Approvers {
		if !slices.Contains(set.Approvers, role) {
			set.Approvers = append(set.Approvers, role)
		}
	}
	return row
}

// rowRequests returns the requests of a set's rows, with the answers that need no person.
func (r *Runner) rowRequests(set *event.ChangesProposed, rows []*job) (events []event.Event, asksPerson bool) {
	for _, j := range rows {
		if j.ask == nil {
			continue
		}
		events = append(events, *j.ask)
		if answer, given := r.autoAnswer(j); given {
			events = append(events, answer)
			continue
		}
		if !asksPerson {
			asksPerson, set.Schemas = true, map[string]jsontext.Value{}
		}
		if j.ask.Approvers == nil {
			set.Schemas[j.tool.Name] = j.tool.Form.Editable()
		}
	}
	return events, asksPerson
}

// explain says where a set comes from. Behind counts the approved rows that it holds up.
func explain(set *event.ChangesProposed, first *fold.Call, siblings []*fold.Call, behind int) {
	set.Parent = first.Action().Parent
	if first.Requested != nil && first.Requested.Undoes != nil {
		set.Undoes = first.Requested.Undoes.SetID
	}
	switch {
	case first.Set != nil:
		set.Continues, set.Reason = first.Set.Outcome.SetID, "Asked again, since something differs from what was approved."
		if behind > 0 {
			set.Reason += fmt.Sprintf(" The set's other changes (%d) are still approved, and go on once this is answered.", behind)
		}
	case set.Undoes != "":
		set.Skipped = skipped(first.Parent)
	case first.Held:
		set.Reason = siblings[len(siblings)-1].Requested.Warning
	}
}

// void ends writes that will never be reached.
func (r *Runner) void(ctx context.Context, list []*fold.Call, why string) {
	for _, c := range slices.Clone(list) {
		if !c.Ended() {
			r.endUnsent(ctx, c, event.CallCancelled, "Not tried, since "+why+".")
		}
	}
}

// EndSets logs the outcome of each set whose rows all have their results.
func (r *Runner) EndSets() {
	for outcome, ok := r.State.FinishedSet(); ok; outcome, ok = r.State.FinishedSet() {
		r.Emit(outcome)
	}
}

// summary tells the model what came of the writes that a call has made.
func summary(c *fold.Call) string {
	if c.Inner == nil {
		return ""
	}
	byStatus := map[event.CallStatus][]*fold.Call{}
	for _, set := range c.Inner.Sets {
		for _, row := range set.Calls {
			if row.Ended() {
				byStatus[row.Result.Status] = append(byStatus[row.Result.Status], row)
			}
		}
	}
	var lines []string
	for _, part := range []struct {
		status event.CallStatus
		title  string
	}{
		{event.CallOK, "Changes done"}, {event.CallFailed, "Failed"}, {event.CallUnknown, "May or may not have happened"},
		{event.CallDenied, "Not approved by the user"}, {event.CallCancelled, "Not tried"},
	} {
		if rows := byStatus[part.status]; len(rows) > 0 {
			lines = append(lines, fmt.Sprintf("%s: %d (%s)", part.title, len(rows), listRows(rows)))
		}
	}
	return strings.Join(lines, "\n")
}

// listRows names the first rows and the last.
func listRows(rows []*fold.Call) string {
	const first = 2
	var names []string
	for i, c := range rows {
		name := strings.TrimSpace(c.Tool + " " + clip.Text(c.Row.Subject, 60))
		if c.Result.Status == event.CallFailed {
			name += ": " + clip.Text(c.Result.Error, 200)
		}
		if c.Edited {
			name += ", as the user edited it"
		}
		if i < first || i == len(rows)-1 || c.Edited {
			names = append(names, name)
		} else if i == first {
			names = append(names, "…")
		}
	}
	return strings.Join(names, "; ")
}
