// Package audit checks errand's guarantees from the outside: it compares what
// the logs say with what an API saw and what senders were promised.
package audit

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Effect is a write that an API carried out. No two that were meant to happen
// have the same arguments.
type Effect struct {
	// Arguments is compact JSON, as the call's events have it.
	Arguments string
	// Free marks a write that needs no approval.
	Free bool
}

// Input is a message whose sender was told that it was stored.
type Input struct{ Session, ID string }

// Check returns each broken promise, for a store in which nothing runs any more.
// Writes names the tools whose every success must be among the effects.
func Check(ctx context.Context, s store.Store, effects []Effect, inputs []Input, writes ...string) ([]string, error) {
	a := auditor{done: map[string]int{}, approved: map[string]bool{}, stored: map[Input]int{}, writes: map[string]bool{}}
	for _, name := range writes {
		a.writes[name] = true
	}
	for _, e := range effects {
		a.done[e.Arguments]++
		if a.done[e.Arguments] == 2 {
			a.report("repeated: the write %s happened more than once", e.Arguments)
		}
	}
	if err := a.sessions(ctx, s, ""); err != nil {
		return nil, err
	}
	for _, e := range effects {
		if !e.Free && !a.approved[e.Arguments] {
			a.report("unapproved: the write %s happened, but no log has its approval and its start", e.Arguments)
		}
	}
	for _, in := range inputs {
		if n := a.stored[in]; n == 0 {
			a.report("lost: the input %v was acknowledged but is not stored", in)
		} else if n > 1 {
			a.report("repeated: the input %v is stored %d times", in, n)
		}
	}
	return a.findings, nil
}

type auditor struct {
	writes   map[string]bool
	done     map[string]int
	approved map[string]bool
	stored   map[Input]int
	findings []string
}

func (a *auditor) report(format string, args ...any) {
	a.findings = append(a.findings, fmt.Sprintf(format, args...))
}

func (a *auditor) sessions(ctx context.Context, s store.Store, parent string) error {
	infos, err := s.List(ctx, store.Query{Parent: parent, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, info := range infos {
		var log []event.Event
		for int64(len(log)) < info.Seq {
			page, err := s.Read(ctx, info.ID, int64(len(log)), 1000)
			if err != nil || len(page) == 0 {
				return fmt.Errorf("read %s after event %d of %d: %w", info.ID, len(log), info.Seq, err)
			}
			log = append(log, page...)
		}
		a.session(info, log)
		if err := a.sessions(ctx, s, info.ID); err != nil {
			return err
		}
	}
	return nil
}

// A call is what a log says of one call.
type call struct {
	asked, allowed, started []byte
	request                 string
	results                 int
}

func (a *auditor) session(info store.Info, log []event.Event) {
	calls := map[string]*call{}
	of := func(id string) *call {
		if calls[id] == nil {
			return &call{} // a child's, which its own log accounts for
		}
		return calls[id]
	}
	answered, runs := map[string]bool{}, map[string]bool{}
	var lastInput, dealtWith int64
	for i, e := range log {
		if e.Head().Seq != int64(i+1) {
			a.report("lost: event %d of %s has seq %d", i+1, info.ID, e.Head().Seq)
		}
		switch e := e.(type) {
		case event.Text:
			a.stored[Input{info.ID, e.ID}]++
			lastInput = e.Seq
		case event.RunStarted:
			if runs[e.RunID] {
				a.report("repeated: the start of run %s of %s is stored twice", e.RunID, info.ID)
			}
			runs[e.RunID] = true
		case event.ModelRequested:
			dealtWith = max(dealtWith, e.Through)
		case event.StateChanged:
			dealtWith = max(dealtWith, e.Cause)
		case event.StopRequested:
			dealtWith = e.Seq
		case event.Message:
			for _, c := range e.Calls {
				if calls[c.ID] != nil {
					a.report("repeated: the call %s of %s is stored twice", c.ID, info.ID)
				}
				calls[c.ID] = &call{}
			}
		case event.ApprovalRequested:
			of(e.CallID).asked, of(e.CallID).request = e.Arguments, e.RequestID
		case event.Answered:
			if answered[e.RequestID] {
				a.report("repeated: the request %s of %s was answered twice", e.RequestID, info.ID)
			}
			answered[e.RequestID] = true
			if c := of(e.CallID); c.request == e.RequestID && e.Decision == event.Approve {
				c.allowed = c.asked
			}
		case event.CallStarted:
			c := of(e.CallID)
			c.started = e.Arguments
			if bytes.Equal(c.allowed, e.Arguments) {
				a.approved[string(e.Arguments)] = true
			}
		case event.CallRejected:
			of(e.CallID).results++
		case event.CallEnded:
			c := of(e.CallID)
			happened := a.done[string(c.started)] > 0
			c.results++
			if a.writes[e.Tool] && e.Status != event.CallUnknown && happened != (e.Status == event.CallOK) {
				a.report("untrue: the write %s of %s ended %s, and the API saw it %d times", c.started, info.ID, e.Status, a.done[string(c.started)])
			}
		}
	}

	waiting := info.Status == store.Waiting
	if info.Due || info.Status == store.Running || info.Status == store.Sleeping || info.Status == store.Failed {
		a.report("stuck: %s is %s, due %v", info.ID, info.Status, info.Due)
	}
	if dealtWith < lastInput && !waiting {
		a.report("lost: nothing took up event %d of %s", lastInput, info.ID)
	}
	for id, c := range calls {
		if c.results > 1 || c.results == 0 && !waiting {
			a.report("stuck: the call %s of %s has %d results", id, info.ID, c.results)
		}
	}
}
