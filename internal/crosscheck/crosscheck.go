// Package crosscheck checks errand's guarantees from the outside. It holds what an API
// saw against what people were shown and answered, and the logs against both.
//
// It shares no code with the runtime's own reading of a log. Each finding begins
// with its kind: repeated, unapproved, overwritten, misordered, lost, untrue or stuck.
package crosscheck

import (
	"context"
	"fmt"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Check returns each broken promise, for a store in which nothing runs any more.
func Check(ctx context.Context, s store.Store, record Record) ([]string, error) {
	a := auditor{Record: record, calls: map[string]*call{}, inputs: map[Input]int{}, storedAt: map[string]int64{}}
	if err := a.readSessions(ctx, s, ""); err != nil {
		return nil, err
	}
	a.checkInputs()
	a.checkWrites()
	a.checkResults()
	for _, set := range a.sets {
		a.checkSet(set)
	}
	return a.findings, nil
}

type auditor struct {
	Record
	calls map[string]*call
	sets  []*set
	// inputs counts how often each message is stored.
	inputs map[Input]int
	// storedAt has the seq of each answer and revocation in its root session, by who gave it.
	storedAt map[string]int64
	findings []string
}

func (a *auditor) report(format string, args ...any) {
	a.findings = append(a.findings, fmt.Sprintf(format, args...))
}

func (a *auditor) checkInputs() {
	for _, in := range a.Inputs {
		switch times := a.inputs[Input{Session: in.Session, ID: in.ID}]; {
		case times == 0:
			a.report("lost: the input %v was acknowledged but is not stored", in)
		case times > 1:
			a.report("repeated: the input %v is stored %d times", in, times)
		}
	}
	for _, answer := range a.Answers {
		if answer.Acknowledged && a.storedAt[answer.By] == 0 {
			a.report("lost: %s was acknowledged but is not stored", answer.By)
		}
	}
}

// checkWrites gives each call its write, and judges that.
func (a *auditor) checkWrites() {
	byArguments := map[string]*call{}
	for _, c := range a.calls {
		byArguments[c.started] = c
	}
	seen := map[string]bool{}
	for i := range a.Writes {
		w := &a.Writes[i]
		c := a.calls[w.Call]
		if w.Call == "" {
			c = byArguments[w.Arguments]
		}
		isUndo := c != nil && c.undoes != ""
		if seen[w.Arguments] && !isUndo || c != nil && c.write != nil {
			a.report("repeated: the write %s happened more than once", w.Arguments)
		}
		seen[w.Arguments] = true
		switch {
		case w.Step:
		case c == nil || c.started == "" || c.set == nil:
			a.report("unapproved: the write %s happened, but no log has its row and its start", w.Arguments)
		default:
			c.write, c.after = w, c.set.sentAt
			a.checkConsent(c)
			a.checkOrder(c)
			a.checkOverwritten(c)
			a.checkUndo(c)
		}
	}
}

// checkResults holds each write's result against the API.
func (a *auditor) checkResults() {
	for _, c := range a.calls {
		if c.set != nil && c.status != "" && c.status != event.CallUnknown && (c.write != nil) != (c.status == event.CallOK) {
			a.report("untrue: the call %s of %s ended %s, and whether the API saw it is %v", c.id, c.session, c.status, c.write != nil)
		}
	}
}
