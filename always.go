package errand

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Allowed is a tool that a person has allowed for the rest of a session. It
// covers only the operation and the target that they were shown.
type Allowed struct {
	// Tool is "agent/tool" for a sub-agent's.
	Tool      string       `json:"tool"`
	Operation string       `json:"operation,omitzero"`
	Target    event.Target `json:"target,omitzero"`
	By        string       `json:"by"`
	Since     time.Time    `json:"since"`

	binding string
	// callID is the call with which it was given.
	callID string
}

// allowedTools is a fold over a root session's log, where all answers are stored.
type allowedTools struct {
	list []Allowed
	// asked holds the latest request of each call that has no result yet.
	asked map[string]event.ApprovalRequested
}

// allowedName is what "always" calls the tool of a request.
func allowedName(request event.ApprovalRequested) string {
	if request.Path == "" {
		return request.Tool
	}
	return path.Base(request.Path) + "/" + request.Tool
}

func (a *allowedTools) apply(e event.Event) {
	switch e := e.(type) {
	case event.ApprovalRequested:
		// A call that is asked about again did not run on the answer that said "always".
		a.drop(func(old Allowed) bool { return old.callID == e.CallID })
		if a.asked == nil {
			a.asked = map[string]event.ApprovalRequested{}
		}
		a.asked[e.CallID] = e
	case event.Answered:
		a.applyAnswer(e)
	case event.CallRejected:
		a.drop(func(old Allowed) bool { return old.callID == e.CallID })
	case event.CallEnded:
		delete(a.asked, e.CallID)
	case event.ApprovalRevoked:
		a.drop(func(old Allowed) bool { return old.Tool == e.Tool })
	default:
	}
}

func (a *allowedTools) applyAnswer(e event.Answered) {
	request := a.asked[e.CallID]
	if request.RequestID != e.RequestID {
		return
	}
	delete(a.asked, e.CallID)
	name := allowedName(request)
	switch {
	case e.Decision == event.Deny:
		a.drop(func(old Allowed) bool { return old.Tool == name })
	case e.AllowTool != "" && request.OffersAlways && !a.covers(name, request.Binding):
		a.list = append(a.list, Allowed{
			Tool: name, Operation: request.Operation, Target: request.Target, By: e.By, Since: e.Time,
			binding: request.Binding, callID: e.CallID,
		})
	}
}

func (a *allowedTools) drop(over func(Allowed) bool) { a.list = slices.DeleteFunc(a.list, over) }

func (a *allowedTools) covers(name, binding string) bool {
	return slices.ContainsFunc(a.list, func(given Allowed) bool { return given.Tool == name && given.binding == binding })
}

// Allowed lists the tools that a person has allowed for the rest of the session.
func (s *Session) Allowed(ctx context.Context) ([]Allowed, error) {
	if _, err := s.Info(ctx); err != nil {
		return nil, err
	}
	var allowed allowedTools
	for e, err := range s.Log(ctx, 0) {
		if err != nil {
			return nil, err
		}
		allowed.apply(e)
	}
	return allowed.list, nil
}

// Revoke makes one of the [Session.Allowed] tools ask again, and records who said so.
func (s *Session) Revoke(ctx context.Context, toolName, by string) error {
	allowed, err := s.Allowed(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(allowed, func(a Allowed) bool { return a.Tool == toolName }) {
		return invalid("the tool %q is not allowed for session %q, so there is nothing to revoke", toolName, s.id)
	}
	revoked := event.ApprovalRevoked{Tool: toolName, By: cmp.Or(by, "user")}
	_, err = s.commit(ctx, store.Commit{Events: []event.Event{revoked}})
	return err
}
