package crosscheck

import (
	"maps"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// This file has the promises of change sets and of undo.

func (a *auditor) checkOrder(c *call) {
	if c.row.Number < c.set.sent {
		a.report("misordered: row %d of the set %s was sent after row %d", c.row.Number, c.set.SetID, c.set.sent)
	}
	if failed := c.set.failedBefore(c); failed != nil {
		a.report("misordered: row %d of the set %s was sent, though row %d ended %s", c.row.Number, c.set.SetID, failed.row.Number, failed.status)
	}
	c.set.sent, c.set.sentAt = c.row.Number, c.write.Began
}

func (s *set) failedBefore(c *call) *call {
	for _, earlier := range s.calls[:slices.Index(s.calls, c)] {
		if earlier.status == event.CallFailed || earlier.status == event.CallUnknown {
			return earlier
		}
	}
	return nil
}

// tooLate reports whether somebody gave a field its value after a write's last
// read, where no check can see it. A read from before the approval, or from before
// the previous row, is no last read.
func (a *auditor) tooLate(c *call, value string) bool {
	read := max(c.write.ReadAt, c.after)
	if answer := a.lastAnswer(c); answer != nil {
		read = max(read, answer.At)
	}
	return slices.ContainsFunc(a.Changes, func(change Change) bool { return change.Value == value && change.At > read })
}

// checkOverwritten finds the changes by others that a write replaced unseen.
func (a *auditor) checkOverwritten(c *call) {
	saw, blind := OldValues(c.set.Rows), Blind(c.row)
	for _, answer := range a.Answers {
		if answer.Call == c.id && a.storedAt[answer.By] > 0 {
			saw, blind = append(saw, answer.Saw...), blind || answer.Blind
		}
	}
	for field, old := range c.write.Old {
		theirs := slices.ContainsFunc(a.Changes, func(change Change) bool { return change.Value == old })
		if theirs && !blind && !slices.Contains(saw, old) && !a.tooLate(c, old) {
			a.report("overwritten: the write %s (%s) replaced the %s %q, which nobody was shown", c.write.Arguments, c.id, field, old)
		}
	}
}

// OldValues lists the old values that rows show.
func OldValues(rows []event.Row) (values []string) {
	for _, row := range rows {
		for _, f := range row.Fields {
			values = append(values, jsonptr.Text(f.Old))
		}
	}
	return values
}

// Blind reports whether a row says that an old value is unknown.
func Blind(row event.Row) bool {
	return slices.ContainsFunc(row.Fields, func(f event.FieldChange) bool { return f.Unknown })
}

// checkUndo holds an undo's write against the one that it reverses.
func (a *auditor) checkUndo(c *call) {
	if c.undoes == "" {
		return
	}
	w, first := c.write, a.calls[c.undoes].write
	if first == nil || first.Thing != w.Thing || first.Address != w.Address {
		a.report("overwritten: the undo %s (%s) at %s reverses nothing that was written there", w.Arguments, c.id, w.Address)
		return
	}
	restores := maps.Clone(first.Old)
	for field, old := range restores {
		if w.New[field] != old && a.tooLate(a.calls[c.undoes], old) {
			restores[field] = first.Read[field]
		}
	}
	if !maps.Equal(w.New, restores) {
		a.report("untrue: the undo %s (%s) does not restore %v", w.Arguments, c.id, restores)
	}
	for field, left := range first.New {
		if found := w.Old[field]; found != left && !a.tooLate(c, found) {
			a.report("overwritten: the undo %s (%s) replaced the %s %q, where the write had left %q", w.Arguments, c.id, field, found, left)
		}
	}
}

// checkSet holds a set's outcome against its rows, and asks why each row that was not sent was not.
func (a *auditor) checkSet(s *set) {
	if len(s.ended) != 1 {
		if len(s.ended) > 1 || !slices.ContainsFunc(s.calls, func(c *call) bool { return c.status == "" }) {
			a.report("untrue: the set %s has %d outcomes", s.SetID, len(s.ended))
		}
		return
	}
	out := s.ended[0]
	lists := map[event.CallStatus][]int{
		event.CallOK: out.Done, event.CallFailed: out.Failed, event.CallUnknown: out.Unknown,
		event.CallDenied: out.Denied, event.CallCancelled: out.NotTried,
	}
	if listed := slices.Concat(slices.Collect(maps.Values(lists))...); len(listed) != len(s.calls) {
		a.report("untrue: the outcome of the set %s lists the rows %v of %d", s.SetID, listed, len(s.calls))
	}
	for _, c := range s.calls {
		if !slices.Contains(lists[c.status], c.row.Number) {
			a.report("untrue: row %d of the set %s ended %s, which its outcome does not say", c.row.Number, s.SetID, c.status)
		}
		if answer := a.lastAnswer(c); answer != nil && answer.Approve && !a.excused(c) {
			a.report("lost: row %d of the set %s was approved, and ended %s for no reason", c.row.Number, s.SetID, c.status)
		}
	}
}

// excused reports whether an approved row was tried, or there was a reason not to.
func (a *auditor) excused(c *call) bool {
	if c.status != event.CallCancelled && c.status != event.CallDenied || c.set.interrupted || c.set.failedBefore(c) != nil {
		return true
	}
	if slices.ContainsFunc(a.Answers, func(answer Answer) bool { return answer.Call == c.id && !answer.Approve && a.storedAt[answer.By] > 0 }) {
		return true // a refusal outlasts a later approval
	}
	if c.undoes != "" { // what has changed, or cannot be read, is left alone
		return c.status == event.CallCancelled
	}
	parent := a.calls[c.set.Parent]
	return c.usesIDs || (a.Strays || parent != nil && (parent.derailed || parent.status == event.CallFailed)) && c.status == event.CallCancelled
}
