package crosscheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/internal/jsonptr"
)

// This file asks of each write who allowed it.

func (a *auditor) checkConsent(c *call) {
	if why := a.objection(c); why != "" {
		a.report("unapproved: the write %s (%s) to %v happened, but %s", c.write.Arguments, c.id, c.write.Route, why)
	}
}

// objection says why a call's write should not have been sent, if it should not.
func (a *auditor) objection(c *call) string {
	w, answer := c.write, a.lastAnswer(c)
	calledOff := slices.ContainsFunc(a.Inputs, func(in Input) bool { return in.Unleased && in.At < w.Began && slices.Contains(c.calledOffBy, in.ID) })
	switch row := c.last; {
	case w.Forbidden != "":
		return w.Forbidden
	case calledOff:
		return "the person had written a new message instead"
	case answer != nil && !answer.Approve:
		return "the person denied it or left it out"
	case !a.Unwatched && (row.Target.Address != w.Address || row.Target.Identity != w.Identity || row.Operation != w.Operation):
		return fmt.Sprintf("its row says %s at %v", row.Operation, row.Target)
	case answer != nil && !jsonptr.Equal([]byte(withIDs(answer.Arguments, c.set)), []byte(w.Arguments)):
		return "the person approved " + answer.Arguments
	case w.Free || answer != nil && answer.Route == w.Route:
		return ""
	case answer != nil:
		return fmt.Sprintf("the person approved it for %v", answer.Route)
	case !a.allowedAlways(c):
		return "nobody approved it"
	}
	return ""
}

// lastAnswer returns the latest stored answer to a call's rows, or nil.
func (a *auditor) lastAnswer(c *call) (last *Answer) {
	for i, answer := range a.Answers {
		seq := a.storedAt[answer.By]
		if answer.Call == c.id && seq > 0 && (!answer.TakesBack || c.write == nil) && (last == nil || seq >= a.storedAt[last.By]) {
			last = &a.Answers[i]
		}
	}
	return last
}

// withIDs fills in the ids that the API gave to the earlier rows of a set.
func withIDs(arguments string, s *set) string {
	for _, c := range s.calls {
		if c.write != nil {
			arguments = strings.ReplaceAll(arguments, fmt.Sprintf("~id-from-%d~", c.row.Number), c.write.Thing)
		}
	}
	return arguments
}

// allowedAlways reports whether a person's "always" covered a write when it was last checked.
func (a *auditor) allowedAlways(c *call) bool {
	w := c.write
	checked := max(w.Checked, c.after)
	for _, grant := range a.Answers {
		grant.Line = w.Line // which differs with the arguments
		seq := a.storedAt[grant.By]
		if !grant.Always || seq == 0 || grant.Route != w.Route || w.EveryTime {
			continue
		}
		revoked := func(r Revocation) bool { return r.Tool == w.Tool && a.storedAt[r.By] > seq && r.At < checked }
		if !slices.ContainsFunc(a.Revocations, revoked) {
			return true
		}
	}
	return false
}
