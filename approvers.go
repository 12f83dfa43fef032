package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
)

// This file says who may answer which request.

// ErrForbidden refuses an answer that the person may not give: the approval of their
// own request where a rule names approvers, or an edit of such a request. It stays open.
var ErrForbidden = errors.New("forbidden")

// answerer returns the handle through which an answer is stored, and fills in who gives it.
func (s *Session) answerer(ctx context.Context, a *Answer) (*Session, error) {
	if s.visitor == nil && a.Caller == nil {
		return s, nil
	}
	if s.visitor != nil {
		a.Caller = cmp.Or(a.Caller, &s.visitor.Caller)
	}
	if a.Caller.ID == "" && !a.Caller.Operator {
		return nil, invalid("whoever answers needs an ID")
	}
	a.By = cmp.Or(a.By, a.Caller.Name, a.Caller.ID, "operator")
	// An approver is no owner, so it is each request that says whether they may answer.
	reaching := *s
	reaching.owned = s.owned && s.visitor == nil
	return &reaching, s.admitCaller(ctx)
}

// byOutsider reports whether the answer comes from neither the session's owner nor the operator.
func (a Answer) byOutsider(info store.Info) bool {
	return a.Caller != nil && !a.Caller.Operator && a.Caller.ID != info.Owner
}

// mayApprove reports whether a request is this person's to approve.
func (a Answer) mayApprove(info store.Info, approvers []string) bool {
	if a.byOutsider(info) {
		return a.Caller.Holds(approvers...)
	}
	return len(approvers) == 0 || a.Caller != nil && a.Caller.Operator
}

// checkRight refuses an answer to a request that the person may not give. Whoever
// asked may always deny, which withdraws the call.
func (a Answer) checkRight(info store.Info, asked fold.Request) error {
	request, _ := asked.Event.(event.ApprovalRequested)
	switch may := a.mayApprove(info, request.Approvers); {
	case !may && a.byOutsider(info):
		return notTheirs(info.ID)
	case a.Decision == event.Deny || len(request.Approvers) == 0:
		return nil
	case !may:
		return needsApprovers(request.Approvers)
	case a.Arguments != nil && !jsonptr.Equal(a.Arguments, request.Arguments):
		return fmt.Errorf("%w: a request for approvers cannot be edited: approve it as it is, or deny it and say why", ErrForbidden)
	}
	return nil
}

func needsApprovers(roles []string) error {
	return fmt.Errorf("%w: this needs the approval of somebody else with the role %s: wait for them, or withdraw it", ErrForbidden, strings.Join(roles, " or "))
}

func notTheirs(session string) error { return fmt.Errorf("session %q: %w", session, ErrNotOwner) }

// checkInvited tells an outsider nothing of a session, unless the request or the set
// that they name was once for one of their roles.
func (s *Session) checkInvited(ctx context.Context, now waiting, a Answer) error {
	if !a.byOutsider(now.info) {
		return nil
	}
	invites := func(e event.Event) bool {
		request, ok := e.(event.ApprovalRequested)
		return ok && a.RequestID != "" && (request.RequestID == a.RequestID || request.SetID == a.RequestID) && a.Caller.Holds(request.Approvers...)
	}
	for _, open := range now.open {
		if invites(open.Event) {
			return nil
		}
	}
	for e, err := range s.Log(ctx, 0) {
		if err != nil {
			return err
		}
		if invites(e) {
			return fmt.Errorf("%w: it has been answered or withdrawn, or has expired", ErrNotPending)
		}
	}
	return notTheirs(s.id)
}

// signed returns an answer's event with who gives it.
func (a Answer) signed(answered event.Answered) event.Answered {
	answered.Decision, answered.By, answered.Reason = a.Decision, cmp.Or(a.By, "user"), a.Reason
	if a.Caller != nil {
		answered.Caller, answered.Operator = a.Caller.ID, a.Caller.Operator
	}
	return answered
}
