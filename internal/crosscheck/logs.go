package crosscheck

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// This file reads the logs, and checks what each must keep by itself.

// A call is what the logs say of one call, and its write if the API saw one.
type call struct {
	id, session string
	// asked and started are the arguments of its latest request and start.
	asked, started string
	status         event.CallStatus
	results        int
	// set and row are where a write was first shown. Last is its latest row.
	set       *set
	row, last event.Row
	// undoes is the call that it reverses, and usesIDs says that it needs another's result.
	undoes  string
	usesIDs bool
	// derailed marks a program with a call that was refused outright, as when its tool is gone.
	derailed bool
	// calledOffBy lists the messages that came while it was open and nothing ran.
	calledOffBy []string

	// after is when the row before it was sent.
	write *Write
	after Tick
}

// A set is a change set as it was first proposed.
type set struct {
	event.ChangesProposed
	calls []*call
	ended []event.ChangesEnded
	// interrupted says that a message, a call of the person or a stop came before it ended.
	interrupted bool
	// sent is the number of the last row that the API saw, and sentAt when.
	sent   int
	sentAt Tick
}

// readSessions reads a parent's children, each after its own.
func (a *auditor) readSessions(ctx context.Context, s store.Store, parent string) error {
	infos, err := s.List(ctx, store.Query{Parent: parent, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	for _, info := range infos {
		if err := a.readSessions(ctx, s, info.ID); err != nil {
			return err
		}
		r := reader{auditor: a, info: info, once: map[string]bool{}}
		for r.seq < info.Seq {
			page, err := s.Read(ctx, info.ID, r.seq, 1000)
			if err != nil || len(page) == 0 {
				return fmt.Errorf("read %s after event %d of %d: %w", info.ID, r.seq, info.Seq, err)
			}
			for _, e := range page {
				r.read(e)
			}
		}
		r.finish()
	}
	return nil
}

// A reader takes in one session's log.
type reader struct {
	*auditor
	info store.Info
	own  []*call
	// shown holds the rows that the log has, with the copies of sub-agents' rows.
	shown []*call
	once  map[string]bool
	// shownBefore counts those of them that a flow showed in its earlier states.
	shownBefore int

	seq, lastInput, dealtWith int64
	// resting says that neither the session nor any sub-agent runs.
	resting bool
	// refused says that the last run failed for a reason that its caller can mend.
	refused bool
}

func (r *reader) read(e event.Event) {
	r.seq++
	if e.Head().Seq != r.seq {
		r.report("lost: event %d of %s has seq %d", r.seq, r.info.ID, e.Head().Seq)
	}
	switch e := e.(type) {
	case event.Text:
		r.readInput(e)
	case event.RunStarted:
		r.onlyOnce("the start of run " + e.RunID)
		r.resting, r.refused = false, false
	case event.RunEnded:
		r.resting = e.WaitingFor != event.ForChild
	case event.Error:
		r.refused = e.Code == "refused"
	case event.ModelRequested:
		r.dealtWith = max(r.dealtWith, e.Through)
	case event.StateChanged:
		r.dealtWith = max(r.dealtWith, e.Cause)
		for _, c := range r.shown[r.shownBefore:] { // a flow's body fails when a tool is gone
			c.set.interrupted = c.set.interrupted || e.Reason == "error"
		}
		r.shownBefore = len(r.shown)
	case event.Hierarchy:
		if e.Child == "" && e.Status == event.Failed && strings.Contains(e.Answer, "no longer has that tool") { // a sub-agent gives up, and tells its parent
			for _, c := range r.own {
				if c.set != nil {
					c.set.interrupted = true
				}
			}
		}
	case event.StopRequested:
		r.dealtWith = e.Seq
		r.interrupt()
	case event.CallRequested:
		if e.RunID == "" { // a person's own call, such as an undo, withdraws what a failed run has left
			r.interrupt()
		}
		r.readCall(e)
	case event.Answered:
		r.readAnswer(e)
	case event.ApprovalRevoked:
		r.storedAt[e.By] = e.Seq
	case event.ChangesProposed:
		r.readProposal(e)
	case event.ChangesEnded:
		for _, s := range r.sets {
			if s.SetID == e.SetID && e.Path == "" { // a parent has a copy
				s.ended = append(s.ended, e)
			}
		}
	default:
		r.readCall(e)
	}
}

func (r *reader) onlyOnce(what string) {
	if r.once[what] {
		r.report("repeated: %s of %s is stored twice", what, r.info.ID)
	}
	r.once[what] = true
}

func (r *reader) readInput(e event.Text) {
	r.inputs[Input{Session: r.info.ID, ID: e.ID}]++
	r.lastInput = e.Seq
	r.interrupt()
	if r.resting {
		for _, c := range r.shown {
			c.calledOffBy = append(c.calledOffBy, e.ID)
		}
	}
}

// interrupt marks the sets that have been shown and, as far as this log tells, are not over.
func (r *reader) interrupt() {
	for _, c := range r.shown {
		c.set.interrupted = c.set.interrupted || c.session != r.info.ID || c.set.ended == nil
	}
}

func (r *reader) readAnswer(e event.Answered) {
	r.onlyOnce("the answer to " + e.RequestID)
	if r.info.Parent != "" {
		return
	}
	r.storedAt[e.By] = e.Seq
	if c := r.calls[e.CallID]; r.Unwatched && c != nil && c.last.RequestID == e.RequestID {
		r.Answers = append(r.Answers, Answer{By: e.By, Call: c.id, Approve: e.Decision == event.Approve, Arguments: c.asked})
	}
}

func (r *reader) readProposal(e event.ChangesProposed) {
	r.onlyOnce("the set " + e.SetID)
	first := &set{ChangesProposed: e}
	if e.Path == "" && e.Continues == "" {
		r.sets = append(r.sets, first)
	}
	for _, row := range e.Rows {
		c := r.calls[row.CallID]
		if c == nil {
			r.report("untrue: row %d of the set %s is no call", row.Number, e.SetID)
			continue
		}
		if c.set == nil {
			c.set, c.row, first.calls = first, row, append(first.calls, c)
		}
		if e.Path == "" {
			c.last = row
		}
		// Words that have not been read yet withdraw a set as well as later ones do.
		c.set.interrupted = c.set.interrupted || r.lastInput > r.dealtWith
		r.shown = append(r.shown, c)
	}
}

func (r *reader) readCall(e event.Event) {
	switch e := e.(type) {
	case event.Message:
		for _, c := range e.Calls {
			r.open(c.ID)
		}
	case event.CallRequested:
		if r.calls[e.CallID] != nil { // a program has reached a write that was held
			r.onlyOnce("the release of " + e.CallID)
			return
		}
		c := r.open(e.CallID)
		c.usesIDs = e.Uses != nil
		if e.Undoes != nil {
			c.undoes = e.Undoes.CallID
		}
	case event.ApprovalRequested:
		r.of(e.CallID).asked = string(e.Arguments)
	case event.CallStarted:
		r.of(e.CallID).started = string(e.Arguments)
	case event.CallRejected:
		r.of(e.CallID).end(event.CallFailed)
		if r.of(e.CallID).set == nil {
			r.of(e.Parent).derailed = true
		}
	case event.CallEnded:
		r.of(e.CallID).end(e.Status)
	}
}

func (c *call) end(status event.CallStatus) {
	c.status = status
	c.results++
}

func (r *reader) open(id string) *call {
	r.onlyOnce("the call " + id)
	r.calls[id] = &call{id: id, session: r.info.ID}
	r.own = append(r.own, r.calls[id])
	return r.calls[id]
}

// of returns one of the session's own calls. A sub-agent's log accounts for its own.
func (r *reader) of(id string) *call {
	if c := r.calls[id]; c != nil && c.session == r.info.ID {
		return c
	}
	return new(call)
}

func (r *reader) finish() {
	info := r.info
	waiting := info.Status == store.Waiting
	gaveUp := info.Status == store.Failed && info.Parent != "" && r.refused // which its parent has been told
	if info.Due || info.Status == store.Running || info.Status == store.Sleeping || info.Status == store.Failed && !gaveUp {
		r.report("stuck: %s is %s, due %v", info.ID, info.Status, info.Due)
	}
	if r.dealtWith < r.lastInput && !waiting {
		r.report("lost: nothing took up event %d of %s", r.lastInput, info.ID)
	}
	for _, c := range r.own {
		if c.results > 1 || c.results == 0 && !waiting {
			r.report("stuck: the call %s of %s has %d results", c.id, info.ID, c.results)
		}
	}
}
