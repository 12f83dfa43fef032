package fold

import (
	"slices"
	"time"

	"github.com/errand/errand/event"
)

// Request is what requests for approval and for input have in common.
type Request struct {
	ID, CallID string
	// Expires is zero for a request that never does.
	Expires time.Time
	Event   event.Event
}

// Expired reports whether the time for an answer is past.
func (r Request) Expired(now time.Time) bool { return !r.Expires.IsZero() && !now.Before(r.Expires) }

// Requests is a fold that finds what waits for a person. Its zero value is ready.
type Requests struct {
	// Open is oldest first.
	Open []Request
	// reports holds the latest word of each child, which lists all that it waits for.
	reports map[string]event.Hierarchy
}

// Apply takes in the next event.
func (q *Requests) Apply(e event.Event) {
	switch e := e.(type) {
	case event.ApprovalRequested:
		q.Open = append(q.Open, Request{ID: e.RequestID, CallID: e.CallID, Expires: e.ExpiresAt, Event: e})
	case event.InputRequested:
		q.Open = append(q.Open, Request{ID: e.RequestID, CallID: e.CallID, Event: e})
	case event.Answered:
		q.drop(func(r Request) bool { return r.ID == e.RequestID })
	case event.CallEnded:
		q.drop(func(r Request) bool { return r.CallID == e.CallID })
	case event.Hierarchy:
		q.applyReport(e)
	case event.StopRequested, event.StateChanged:
		q.Open = nil
	case event.ModelRequested: // every call has had its result, children's too
		q.Open = nil
	default:
		if Withdraws(e) {
			q.Open = nil
		}
	}
}

// applyReport drops what a child no longer waits for.
func (q *Requests) applyReport(e event.Hierarchy) {
	last := q.reports[e.Child]
	if e.Phase != event.ChildEnded && (e.Phase != event.ChildWaiting || e.After < last.After) { // a frozen node may report late
		return
	}
	q.drop(func(r Request) bool {
		return slices.Contains(last.Requests, r.ID) && !slices.Contains(e.Requests, r.ID)
	})
	if q.reports == nil {
		q.reports = map[string]event.Hierarchy{}
	}
	q.reports[e.Child] = e
}

func (q *Requests) drop(over func(Request) bool) { q.Open = slices.DeleteFunc(q.Open, over) }
