package fold

import (
	"cmp"
	"time"

	"github.com/errand/errand/event"
)

// Request is what requests for approval and for input have in common.
type Request struct {
	ID, CallID string
	// SetID names the change set of which it is a row, if any.
	SetID string
	// Expires is zero for a request that never does.
	Expires time.Time
	Event   event.Event
}

// Expired reports whether the time for an answer is past.
func (r Request) Expired(now time.Time) bool { return !r.Expires.IsZero() && !now.Before(r.Expires) }

// Requests is a fold that finds what waits for a person. Its zero value is ready.
type Requests struct {
	// Sets holds the change sets that requests may belong to, by id.
	Sets map[string]event.ChangesProposed
	// asked is oldest first. A request is open while latest has its id under its call.
	asked  []Request
	latest map[string]string
	// reports holds the latest word of each child, which lists all that it waits for.
	reports map[string]event.Hierarchy
}

// Open returns the requests that have no answer, oldest first.
func (q *Requests) Open() (open []Request) {
	for _, r := range q.asked {
		if q.latest[cmp.Or(r.CallID, r.ID)] == r.ID {
			open = append(open, r)
		}
	}
	return open
}

// Together returns the events of the open requests, in groups that must be shown
// together: a set with its requests, or a request that is in none.
func (q *Requests) Together() (groups [][]event.Event) {
	at := map[string]int{}
	for _, r := range q.Open() {
		i, begun := at[r.SetID]
		switch {
		case r.SetID == "":
			groups = append(groups, []event.Event{r.Event})
		case !begun:
			at[r.SetID], groups = len(groups), append(groups, []event.Event{q.Sets[r.SetID], r.Event})
		default:
			groups[i] = append(groups[i], r.Event)
		}
	}
	return groups
}

// Apply takes in the next event.
func (q *Requests) Apply(e event.Event) {
	switch e := e.(type) {
	case event.ChangesProposed:
		put(&q.Sets, e.SetID, e)
	case event.ApprovalRequested:
		q.add(Request{ID: e.RequestID, CallID: e.CallID, SetID: e.SetID, Expires: e.ExpiresAt, Event: e})
	case event.InputRequested:
		q.add(Request{ID: e.RequestID, CallID: e.CallID, Event: e})
	case event.Answered:
		q.drop(Request{ID: e.RequestID, CallID: e.CallID})
	case event.CallEnded:
		delete(q.latest, e.CallID)
	case event.Hierarchy:
		q.applyReport(e)
	case event.StopRequested, event.StateChanged, event.Forked:
		q.clear()
	case event.ModelRequested: // every call has had its result, children's too
		q.clear()
	default:
		if Withdraws(e) {
			q.clear()
		}
	}
}

func (q *Requests) add(r Request) {
	q.asked = append(q.asked, r)
	put(&q.latest, cmp.Or(r.CallID, r.ID), r.ID)
}

func (q *Requests) drop(r Request) {
	if key := cmp.Or(r.CallID, r.ID); q.latest[key] == r.ID {
		delete(q.latest, key)
	}
}

func (q *Requests) clear() { q.Sets, q.asked, q.latest = nil, nil, nil }

// applyReport drops what a child no longer waits for.
func (q *Requests) applyReport(e event.Hierarchy) {
	last := q.reports[e.Child]
	if e.Phase != event.ChildEnded && (e.Phase != event.ChildWaiting || e.After < last.After) { // a frozen node may report late
		return
	}
	over := map[string]bool{}
	for _, id := range last.Requests {
		over[id] = true
	}
	for _, id := range e.Requests {
		delete(over, id)
	}
	for _, r := range q.asked {
		if over[r.ID] {
			q.drop(r)
		}
	}
	put(&q.reports, e.Child, e)
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// EndsAllRequests reports whether [Requests] needs no event before e, not even a child's report.
func EndsAllRequests(e event.Event) bool {
	switch e := e.(type) {
	case event.RunEnded:
		return e.Status == event.Done
	case event.ModelRequested, event.StateChanged:
		return true
	}
	return false
}
