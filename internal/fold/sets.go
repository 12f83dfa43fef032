package fold

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// A Set is a change set as it was shown once. Rows that are asked about again
// move to a new Set, which shares its Progress with the first.
//
// The methods that count accept a nil Set, which is that of a read.
type Set struct {
	*event.ChangesProposed
	*Progress
	// Answer is the one that named the whole set, if any did.
	Answer *event.Answered
}

// Progress is how far the rows of a set have come.
type Progress struct {
	// Calls are the rows, in order.
	Calls []*Call
	// Waiting counts the rows whose request for approval is open.
	Waiting int
	// Outcome lists the rows that have ended.
	Outcome event.ChangesEnded

	byID                  map[string]*Call
	open, asked, approved int
	// showings are the sets that have shown the rows, and leftOut has the answer that refused a call.
	showings []*Set
	leftOut  map[string]*event.Answered
	// failedAt is the number of the first row that failed, or zero.
	failedAt int
	// written holds the digests that rows have left in fields.
	written map[writtenField]bool
}

type writtenField struct{ thing, name, digest string }

// Denied reports whether a set that no longer waits was refused as a whole: by
// name, or by each of its requests being denied or left to expire.
func (set *Set) Denied() bool {
	if set.Answer != nil {
		return set.Answer.Decision == event.Deny
	}
	return set.Waiting == 0 && set.asked > 0 && set.approved == 0
}

// LeavesOut reports whether an answer to any set that has shown a row left it out.
func (set *Set) LeavesOut(row *event.Row) bool {
	return set.leftOut[row.CallID] != nil
}

// WhyLeftOut returns the reason of the answer that left a row out.
func (set *Set) WhyLeftOut(row *event.Row) string { return set.leftOut[row.CallID].Reason }

// FailedBefore returns the number of an earlier row that failed, or zero.
func (p *Progress) FailedBefore(c *Call) int {
	if p.failedAt < c.Number {
		return p.failedAt
	}
	return 0
}

// Version changes whenever a row is answered, asked about again or ended unsent.
func (p *Progress) Version() int {
	return 2*p.asked - p.Waiting + len(p.Outcome.Denied) + len(p.Outcome.NotTried) + len(p.Outcome.Failed)
}

// Counts reports whether a row has been sent, or still may be.
func (c *Call) Counts() bool {
	if c.Ended() {
		return !c.Started.IsZero()
	}
	refused := c.Answer != nil && c.Asked == nil && c.Answer.Decision == event.Deny
	return !refused && !c.Set.LeavesOut(c.Row)
}

// Latest returns a row's arguments, with any edit that is yet to be checked.
func (c *Call) Latest() jsontext.Value {
	if c.Edit != nil {
		return c.Edit
	}
	return c.Final
}

// Find returns the row with a call id, or nil.
func (p *Progress) Find(callID string) *Call { return p.byID[callID] }

// Wrote reports whether a row of the set has left a field with that digest.
func (p *Progress) Wrote(thing, field, digest string) bool {
	return p.written[writtenField{thing, field, digest}]
}

// FinishedSet returns the outcome of a set whose rows have all ended, unless that is logged.
func (s *State) FinishedSet() (event.ChangesEnded, bool) {
	for _, set := range s.sets {
		if set.open == 0 {
			return set.Outcome, true
		}
	}
	return event.ChangesEnded{}, false
}

func (s *State) applyProposal(e event.ChangesProposed) {
	if len(e.Rows) == 0 || s.open[e.Rows[0].CallID] == nil { // a copy of a sub-agent's
		return
	}
	first := s.open[e.Rows[0].CallID]
	set := &Set{ChangesProposed: &e}
	if first.Set != nil {
		set.Progress = first.Set.Progress
	} else {
		set.Progress = &Progress{Outcome: event.ChangesEnded{SetID: e.SetID}, byID: map[string]*Call{}, leftOut: map[string]*event.Answered{}, written: map[writtenField]bool{}}
		s.sets = append(s.sets, set)
		for parent := first.Parent; parent != nil; parent = parent.Parent {
			parent.Inner.Sets = append(parent.Inner.Sets, set)
		}
	}
	set.showings = append(set.showings, set)
	for i := range e.Rows {
		row := &e.Rows[i]
		c := s.open[row.CallID]
		if c == nil {
			continue
		}
		if c.Set == nil {
			c.Number, set.Calls, set.byID[c.ID] = row.Number, append(set.Calls, c), c
			set.open++
		}
		c.Set, c.Row, c.Undo = set, row, nil // an earlier attempt's inverse was for the thing as it was then
		if row.RequestID == "" {
			c.moveOn(row.Arguments)
		}
	}
}

func (s *State) applySetAnswer(e event.Answered) {
	if e.SetID != e.RequestID {
		return
	}
	for _, first := range s.sets {
		if i := slices.IndexFunc(first.showings, func(set *Set) bool { return set.SetID == e.SetID }); i >= 0 {
			first.showings[i].take(&e)
		}
	}
}

// take notes the answer to a set. It also binds the rows that have moved to a later set.
func (set *Set) take(answer *event.Answered) {
	set.Answer = answer
	for _, row := range set.Rows {
		_, excepted := slices.BinarySearch(answer.Except, row.Number)
		c := set.byID[row.CallID]
		if excepted || answer.Decision == event.Deny && c != nil && c.Set != set {
			set.leftOut[row.CallID] = answer
		}
	}
}

func (set *Set) asks() {
	if set != nil {
		set.Waiting++
		set.asked++
	}
}

func (set *Set) answered(decision event.Decision) {
	if set == nil {
		return
	}
	set.Waiting--
	if decision == event.Approve {
		set.approved++
	}
}

// settle counts a row that has just got its result.
func (set *Set) settle(c *Call) {
	if set == nil {
		return
	}
	set.open--
	if c.Waiting && c.Asked == nil {
		set.Waiting--
	}
	out := &set.Outcome
	list := map[event.CallStatus]*[]int{
		event.CallOK: &out.Done, event.CallFailed: &out.Failed, event.CallUnknown: &out.Unknown,
		event.CallDenied: &out.Denied, event.CallCancelled: &out.NotTried,
	}[c.Result.Status]
	if list != nil {
		*list = append(*list, c.Number)
	}
	switch c.Result.Status {
	case event.CallFailed, event.CallUnknown:
		set.failedAt = min(cmp.Or(set.failedAt, c.Number), c.Number)
	case event.CallOK:
		set.noteWritten(c.Row.Thing, c.Row.After)
		if c.Result.Undo != nil { // it has the values as the API keeps them
			set.noteWritten(c.Row.Thing, c.Result.Undo.Expect)
			out.Undoable++
		}
	}
}

func (p *Progress) noteWritten(thing string, digests map[string]string) {
	for name, digest := range digests {
		p.written[writtenField{thing, name, digest}] = true
	}
}
