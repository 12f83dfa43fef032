package errand

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
)

// verdict is the strictest that this agent, any above it, or an active skill gives a tool.
func (r *run) verdict(ctx context.Context, it *item) tool.Verdict {
	if it.builtin != nil {
		return tool.Runs
	}
	if !r.skillsAllow(it) {
		return tool.Refused
	}
	verdict := tool.Decide(it.tool, r.agent.Approval.Autonomy)
	for _, above := range r.overseers() {
		c, err := above.loadCatalog(ctx)
		if err != nil || c.denied[it.tool.Name] {
			return tool.Refused
		}
		verdict = max(verdict, tool.Decide(it.tool, above.Approval.Autonomy))
		if own := c.byName[it.tool.Name]; own != nil {
			verdict = max(verdict, tool.Decide(own.tool, above.Approval.Autonomy))
		}
	}
	return verdict
}

// allowedForSession reports whether a person has said "always" to this very tool and target.
func (r *run) allowedForSession(ctx context.Context, request event.ApprovalRequested) (bool, error) {
	events := r.turn.Log(ctx, r.allowedThrough)
	if r.task != nil {
		request.Path, events = r.task.Agent, r.rt.Session(r.rootSession()).Log(ctx, r.allowedThrough)
	}
	for e, err := range events {
		if err != nil {
			return false, err
		}
		r.allowed.apply(e)
		r.allowedThrough = max(r.allowedThrough, e.Head().Seq)
	}
	return r.allowed.covers(allowedName(request), request.Binding), nil
}

// describe returns the request that a person would be shown for a call now.
func (r *run) describe(ctx context.Context, j *job) (event.ApprovalRequested, error) {
	t := j.item.tool
	request := event.ApprovalRequested{Action: j.action(), Arguments: j.call.Arguments, Risk: t.RiskClass(), Secrets: secretFields(j.item)}
	var target tool.Target
	err := r.rt.guard("the tool", func() (err error) {
		if t.Target != nil {
			target, err = t.Target(ctx, j.call)
		}
		return err
	})
	bound := fmt.Sprintf("%q", []string{r.rootSession(), r.agent.Name, t.Name, t.Operation, target.Address, target.Identity, target.Fingerprint})
	request.Target, request.Binding = target.Target, contentID([]byte(bound))[:32]
	if err == nil {
		request.Preview, err = r.preview(ctx, j.call)
	}
	return request, err
}

// changeSince says how a request differs from the one that was approved, if it does.
func (r *run) changeSince(ctx context.Context, c *call, j *job, now event.ApprovalRequested) string {
	shown := c.shown
	if shown.Operation != now.Operation || shown.Binding != "" && shown.Binding != now.Binding {
		return "The address, the identity or the operation has changed since this was approved."
	}
	if !bytes.Equal(c.approved, now.Arguments) {
		return "The arguments are no longer those that were approved."
	}
	if !bytes.Equal(shown.Arguments, now.Arguments) {
		asShown := j.call
		asShown.Arguments = shown.Arguments
		preview, err := r.preview(ctx, asShown)
		if err != nil || shown.Problems != nil { // an edit may have replaced a file, which a preview needs
			return ""
		}
		now.Preview = preview
	}
	if shown.Preview != now.Preview {
		return "The request has changed since it was approved."
	}
	return ""
}

func (r *run) preview(ctx context.Context, call tool.Call) (preview string, err error) {
	if call.Tool.Preview != nil {
		err = r.rt.guard("the tool", func() (err error) {
			preview, err = call.Tool.Preview(ctx, call)
			return err
		})
	}
	return preview, err
}

// approve reports whether the job may run without waiting. Otherwise it has
// logged the request, or why the call cannot be made.
func (r *run) approve(ctx context.Context, c *call, j *job) (bool, error) {
	verdict := r.verdict(ctx, j.item)
	if verdict == tool.Refused {
		r.reject(c, "this agent may not use "+c.Tool+" now.")
		return false, nil
	}
	if c.shown == nil && verdict == tool.Runs {
		return true, nil
	}
	request, err := r.describe(ctx, j)
	request.OffersAlways = verdict == tool.Asks
	switch {
	case err != nil && c.edit != nil && j.problems == nil:
		request.Problems = []event.Problem{{Message: err.Error()}}
	case j.problems != nil:
		request.Problems = j.problems
	case err != nil:
		r.reject(c, err.Error())
		return false, nil
	case c.shown != nil:
		request.Reason = r.changeSince(ctx, c, j, request)
		if request.Reason == "" {
			return true, nil
		}
	case request.OffersAlways:
		allowed, err := r.allowedForSession(ctx, request)
		if allowed || err != nil {
			return allowed, err
		}
	}
	if request.Problems != nil {
		request.Reason = "The edit was refused. Mend it, or deny the call."
	}
	request.RequestID = NewID("req_")
	top := append(r.overseers(), r.agent)[0].Approval
	if expiry := cmp.Or(top.Expiry, r.agent.Approval.Expiry); expiry > 0 {
		request.ExpiresAt = time.Now().Add(expiry).UTC()
	}
	switch {
	case top.Auto != "" && !c.edited: // what a person has changed is theirs to approve
		r.emit(request, event.Answered{RequestID: request.RequestID, CallID: c.ID, Decision: event.Approve, By: top.Auto})
		return true, nil
	case r.interrupted():
		r.withdraw(c, "the user wrote a new message before it could be approved")
	default:
		r.emit(request)
	}
	return false, nil
}

func secretFields(it *item) (names []string) {
	if len(it.form.Personal()) == 0 {
		return nil
	}
	raw, _ := it.tool.Schema() // the form was made from it
	for _, field := range schema.Split(raw, nil).Person {
		if field.Kind == tool.SecretField && !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}
