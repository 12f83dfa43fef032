package server

import (
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
)

// running is the outcome of a request that is being worked on.
const running event.Outcome = "running"

// A requestRecord is the work that one input began, over all the runs that it took.
type requestRecord struct {
	at      time.Time
	outcome event.Outcome
	runs    int
	// took includes sub-agents, and leaves out the waits for a person or a timer.
	took time.Duration
}

// A requestTally cuts a session's runs into requests.
type requestTally struct {
	list []requestRecord
	// since is when the work in progress began, and zero at rest.
	since time.Time
	// input is the seq of the last input, and taken that of the last one that an ended run saw.
	input, taken int64
	// asked says that the latest question to a person was a call's, and blocked that the work waits for its answer.
	asked, blocked bool
}

func (t *requestTally) add(e event.Event) {
	switch e := e.(type) {
	case event.RunStarted:
		t.start(e.Time)
	case event.RunEnded:
		t.end(e)
	case event.ApprovalRequested:
		t.asked = true
	case event.InputRequested:
		t.asked = e.CallID != "" // a flow's question has none, and a message is its answer
	case event.CallRequested:
		if e.Parent == "" {
			t.input = e.Seq
		}
	default:
		if event.IsInput(e) && e.Head().RunID == "" {
			t.take(e)
		}
	}
}

// take notes an input. A person's words in place of an answer stop the request that waits.
func (t *requestTally) take(input event.Event) {
	t.input = input.Head().Seq
	if t.blocked && fold.Withdraws(input) {
		t.last().outcome = event.Stopped
	}
}

func (t *requestTally) last() *requestRecord {
	if len(t.list) == 0 {
		return nil
	}
	return &t.list[len(t.list)-1]
}

// start begins a request, unless the run goes on with the last: after a wait, a crash or a resume.
func (t *requestTally) start(at time.Time) {
	last := t.last()
	if last == nil || t.input > t.taken && last.outcome != running && last.outcome != event.Waiting {
		t.list = append(t.list, requestRecord{at: at})
		last = t.last()
	}
	last.outcome, t.blocked = running, false
	last.runs++
	if t.since.IsZero() {
		t.since = at
	}
}

func (t *requestTally) end(e event.RunEnded) {
	last := t.last()
	if last == nil || e.WaitingFor == event.ForChild {
		return
	}
	if !t.since.IsZero() {
		last.took += max(e.Time.Sub(t.since), 0) // the clocks of two nodes may differ
	}
	last.outcome, t.since, t.taken = e.Status, time.Time{}, e.Through
	t.blocked = t.asked && e.WaitingFor == event.ForPerson
}
