package fold

import (
	"iter"
	"path"
	"slices"
	"time"

	"github.com/errand/errand/event"
)

// A Grant is a person's "always": a request, and the answer that allowed its like.
type Grant struct {
	Request event.ApprovalRequested
	Answer  event.Answered
}

// Allowed is a fold that finds the tools that are allowed for the rest of a
// session. It reads the root session's log, where all answers are stored.
// Its zero value is ready.
type Allowed struct {
	Grants []Grant
	// Through is the seq of the last event that was read.
	Through int64
	// asked holds the open requests, by call.
	asked map[string]event.ApprovalRequested
	// spoke is when a person last wrote.
	spoke time.Time
}

// AllowedName is what "always" calls a request's tool: "agent/tool" for a sub-agent's.
func AllowedName(request event.ApprovalRequested) string {
	if request.Path == "" {
		return request.Tool
	}
	return path.Base(request.Path) + "/" + request.Tool
}

// Covers reports whether the grant is for the request's very tool and target.
func (g Grant) Covers(request event.ApprovalRequested) bool {
	return g.Request.Binding == request.Binding
}

// Covers reports whether any grant does.
func (a *Allowed) Covers(request event.ApprovalRequested) bool {
	return slices.ContainsFunc(a.Grants, func(g Grant) bool { return g.Covers(request) })
}

// Read takes in the events after Through.
func (a *Allowed) Read(events iter.Seq2[event.Event, error]) error {
	for e, err := range events {
		if err != nil {
			return err
		}
		a.apply(e)
		a.Through = max(a.Through, e.Head().Seq)
	}
	return nil
}

// ReadRevocations takes in only the revocations among some events, which Read will come to again.
func (a *Allowed) ReadRevocations(events iter.Seq2[event.Event, error]) error {
	for e, err := range events {
		if err != nil {
			return err
		}
		if _, revokes := e.(event.ApprovalRevoked); revokes {
			a.apply(e)
		}
	}
	return nil
}

// SpokeSince reports whether a person has written since they were asked at that time.
func (a *Allowed) SpokeSince(asked time.Time) bool { return a.spoke.After(asked) }

func (a *Allowed) apply(e event.Event) {
	if Withdraws(e) {
		a.spoke = e.Head().Time
	}
	switch e := e.(type) {
	case event.ApprovalRequested:
		// A call that is asked about again did not run on the answer that said "always".
		a.drop(func(g Grant) bool { return g.Request.CallID == e.CallID })
		if a.asked == nil {
			a.asked = map[string]event.ApprovalRequested{}
		}
		a.asked[e.CallID] = e
	case event.Answered:
		a.applyAnswer(e)
	case event.CallRejected:
		a.drop(func(g Grant) bool { return g.Request.CallID == e.CallID })
	case event.CallEnded:
		delete(a.asked, e.CallID)
	case event.Forked:
		a.Grants, a.asked = nil, nil
	case event.ApprovalRevoked:
		a.drop(func(g Grant) bool { return g.Answer.AllowTool == e.Tool })
	}
}

func (a *Allowed) applyAnswer(e event.Answered) {
	request := a.asked[e.CallID]
	if request.RequestID != e.RequestID {
		return
	}
	delete(a.asked, e.CallID)
	switch {
	case e.Decision == event.Deny:
		a.drop(func(g Grant) bool { return g.Answer.AllowTool == AllowedName(request) })
	case e.AllowTool != "" && request.OffersAlways && !a.Covers(request):
		a.Grants = append(a.Grants, Grant{request, e})
	}
}

func (a *Allowed) drop(over func(Grant) bool) { a.Grants = slices.DeleteFunc(a.Grants, over) }
