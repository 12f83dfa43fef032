package calls

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/doubt"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/tool"
)

// This file applies the rules that look at a call's arguments, its caller and its
// change set. They are applied when it is proposed, and again just before it is sent.

// A View is a tool as one agent's policy has it.
type View struct {
	Tool     *tool.Tool
	Autonomy tool.Autonomy
}

func (t Tool) conditional() bool {
	return slices.ContainsFunc(t.Views, func(v View) bool { return v.Tool.Conditional() })
}

// A batch is a change set as rules see it.
type batch struct {
	tool.Batch
	arguments map[*fold.Call]jsontext.Value
	// set and version say what it was made of, if that was logged.
	set     *fold.Progress
	version int
}

// batchOf returns the calls that will be sent together with some jobs, or have been.
// It is nil if no rule would look at it.
func (r *Runner) batchOf(ctx context.Context, jobs ...*job) *batch {
	if !slices.ContainsFunc(jobs, func(j *job) bool { return j.tool.conditional() }) {
		return nil
	}
	b, set := &batch{arguments: map[*fold.Call]jsontext.Value{}}, jobs[0].state.Set
	if set != nil {
		b.set, b.version = set.Progress, set.Version()
	}
	// Each row of a set is judged before it is sent, and need not read all the others again.
	if last := r.lastBatch; last != nil && set != nil && last.set == b.set && last.version == b.version && last.holds(jobs) {
		return last
	}
	for _, j := range jobs {
		b.add(ctx, j.state, j.tool, j.call.Arguments)
	}
	if set != nil {
		for _, c := range set.Calls {
			if b.arguments[c] == nil && c.Counts() {
				b.add(ctx, c, r.Agent.Tool(ctx, c), c.Latest())
			}
		}
		r.lastBatch = b
	}
	return b
}

func (b *batch) holds(jobs []*job) bool {
	return !slices.ContainsFunc(jobs, func(j *job) bool { return !bytes.Equal(b.arguments[j.state], j.call.Arguments) })
}

func (b *batch) add(ctx context.Context, c *fold.Call, t Tool, arguments jsontext.Value) {
	b.arguments[c] = arguments
	views := make([]*tool.Tool, len(t.Views))
	for i, v := range t.Views {
		views[i] = v.Tool
	}
	b.Add(ctx, arguments, views...)
}

// judge returns the strictest ruling that any policy gives a job. With no batch it stands alone.
func (r *Runner) judge(ctx context.Context, j *job, b *batch) (ruling tool.Ruling) {
	if !j.tool.conditional() {
		return tool.Ruling{Verdict: j.tool.Verdict}
	}
	if b == nil {
		b = new(batch)
	}
	for _, v := range j.tool.Views {
		ruling = ruling.And(b.Judge(ctx, v.Tool, j.call.Arguments, v.Autonomy))
	}
	if ruling.Doubt != nil {
		r.Logger.Warn("a rule could not be evaluated, and applies in its stricter sense", "session", j.call.Session, "tool", j.tool.Name, "error", ruling.Doubt)
	}
	return ruling
}

// refusal tells the model that the policy refuses a call, with any cause that it can mend.
func refusal(name string, ruling tool.Ruling) error {
	err := fmt.Errorf("the policy does not allow this call of %s", name)
	denial, _ := errors.AsType[doubt.Denial](ruling.Doubt)
	if cause, ok := errors.AsType[doubt.Cause](denial.Err); ok {
		return fmt.Errorf("%w; a rule could not be evaluated: %w", err, cause)
	}
	return err
}

// nextApprovers returns the roles that have yet to approve a job, and the lists
// that have. Unchanged says that the job is as it was last approved.
func nextApprovers(j *job, unchanged bool) (next []string, cleared [][]string) {
	c := j.state
	// The asker says to try again, but it may then happen twice, which nobody has approved.
	// A sign-in may come between, and only a new request for approval makes it Uncertain.
	retried := c.OutcomeAsked && !c.Uncertain
	if unchanged && !retried && c.Shown.Approvers != nil {
		cleared = append(slices.Clip(c.Shown.Cleared), c.Shown.Approvers)
	}
	for _, roles := range j.approvers {
		if !tool.Satisfies(cleared, roles) {
			return roles, cleared
		}
	}
	return nil, nil
}

// askApprovers makes a job's request one for the approvers who have yet to give
// their word, and reports whether there are any.
func askApprovers(j *job, unchanged bool) bool {
	j.shown.Approvers, j.shown.Cleared = nextApprovers(j, unchanged)
	if j.shown.Approvers == nil {
		return false
	}
	if unchanged {
		j.shown.Reason = "A rule needs the approval of " + strings.Join(j.shown.Approvers, " or ") + "."
	}
	if j.mayHaveHappened {
		j.shown.Reason = "An earlier attempt may have happened, so this may be done twice."
	}
	return true
}
