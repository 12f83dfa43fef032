package driver

import (
	"slices"
	"time"

	"github.com/errand/errand/event"
)

// Entries returns what one commit adds to a subscriber's outbox, given the events
// of its receipt. A thing that is stored several times gets one entry: a sub-agent's
// request counts in the root session, and the rows of a change set count together.
// A store calls it for a broadcast in session "", and not for the sessions that hear it.
func (s Subscription) Entries(info Info, events []event.Event, now time.Time) (entries []Entry) {
	if s.Queue != "" && s.Queue != info.Queue && info.ID != "" {
		return nil
	}
	var asked *commitRequests
	place := map[[2]string]int{} // in entries, by name and set
	for _, e := range events {
		name := e.Name()
		if !slices.ContainsFunc(s.Events, func(pattern string) bool { return event.Match(pattern, name) }) {
			continue
		}
		if asked == nil {
			asked = requestsIn(events)
		}
		if info.Parent != "" && asked.alsoInParent(e) {
			continue
		}
		entry := Entry{Session: info.ID, Seq: e.Head().Seq, Name: name, Created: info.Created, Added: now, Waits: asked.waits(e)}
		set, rows := asked.setOf(e)
		if set == "" || s.EveryRow {
			entries = append(entries, entry)
			continue
		}
		i, begun := place[[2]string{name, set}]
		if !begun {
			i, entries = len(entries), append(entries, entry)
			place[[2]string{name, set}] = i
		}
		entry.Rows = entries[i].Rows + rows
		entries[i].Rows = entry.Rows
		// The set's own answer stands for it best, and so does a row that still waits.
		if rows == 0 || entry.Waits && !entries[i].Waits {
			entries[i] = entry
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return int(a.Seq - b.Seq) })
	return entries
}

// commitRequests is what one commit asks and answers.
type commitRequests struct {
	sets     map[string]string // of its requests, by id
	answered map[string]bool
	openSets map[string]bool
}

func requestsIn(events []event.Event) *commitRequests {
	c := &commitRequests{map[string]string{}, map[string]bool{}, map[string]bool{}}
	for _, e := range events {
		switch e := e.(type) {
		case event.ApprovalRequested:
			c.sets[e.RequestID] = e.SetID
		case event.Answered:
			c.answered[e.RequestID] = true
		}
	}
	for request, set := range c.sets {
		if !c.answered[request] {
			c.openSets[set] = true
		}
	}
	return c
}

func (c *commitRequests) waits(e event.Event) bool {
	switch e := e.(type) {
	case event.ApprovalRequested:
		return !c.answered[e.RequestID]
	case event.InputRequested:
		return !c.answered[e.RequestID] && !e.ForPage // a page answers by itself
	case event.ChangesProposed:
		return c.openSets[e.SetID]
	}
	return false
}

// setOf returns the change set that a request or an answer belongs to, and 1 if
// it is about one row.
func (c *commitRequests) setOf(e event.Event) (set string, rows int64) {
	switch e := e.(type) {
	case event.ApprovalRequested:
		return e.SetID, 1
	case event.Answered:
		if e.SetID == "" {
			return c.sets[e.RequestID], 1
		}
		if e.SetID != e.RequestID {
			rows = 1
		}
		return e.SetID, rows
	}
	return "", 0
}

// alsoInParent reports whether an event of a sub-agent is in its parent's log too.
func (c *commitRequests) alsoInParent(e event.Event) bool {
	switch e := e.(type) {
	case event.Answered: // a person answers in the root, and the answer is passed down
		_, askedHere := c.sets[e.RequestID]
		return !askedHere
	case event.Hierarchy:
		return e.Child == "" && e.Phase != event.Handover
	}
	return c.waits(e)
}
