package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// A tally sums up one session's events, and its sub-agents'. Each model call and
// tool call is counted from the log in which it was made, and so exactly once.
type tally struct {
	seq      int64
	requests requestTally
	spends   []spendRecord
	calls    []callRecord
	flow     flowTally
	// outer holds the open calls that make calls, whose time is counted under those.
	outer    map[string]bool
	children map[string]*childTally
}

type childTally struct {
	tally
	// working says that the sub-agent's log can grow while its parent's does not,
	// and reported that it has grown since it was read.
	working, reported bool
}

type spendRecord struct {
	at    time.Time
	usage event.Usage
}

type callRecord struct {
	at     time.Time
	took   time.Duration
	failed bool
	tool   string
}

func (t *tally) behind(info store.Info) bool {
	for _, child := range t.children {
		if child.working {
			return true
		}
	}
	return t.seq < info.Seq
}

func (t *tally) catchUp(ctx context.Context, rt *errand.Runtime, session opened) error {
	return t.read(ctx, rt, session.ID())
}

func (t *tally) read(ctx context.Context, rt *errand.Runtime, id string) error {
	for e, err := range rt.Session(id).Log(ctx, t.seq) {
		if err != nil {
			return err
		}
		t.add(e)
		t.seq = e.Head().Seq
	}
	for id, child := range t.children {
		if !child.working && !child.reported {
			continue
		}
		if err := child.read(ctx, rt, id); err != nil && !errors.Is(err, store.ErrNotFound) { // it may be yet to begin
			return err
		}
		child.reported = false
	}
	return nil
}

func (t *tally) add(e event.Event) {
	t.requests.add(e)
	switch e := e.(type) {
	case event.Forked: // all before it was done and paid for in another session
		*t = tally{flow: flowTally{state: t.flow.state}}
	case event.ModelResponded:
		t.spends = append(t.spends, spendRecord{e.Time, e.Usage})
	case event.CallEnded:
		t.addCall(e)
	case event.StateChanged:
		t.flow.add(e)
	case event.Hierarchy:
		if e.Child != "" {
			t.addChild(e)
		}
	}
}

func (t *tally) addChild(e event.Hierarchy) {
	if t.children == nil {
		t.children = map[string]*childTally{}
	}
	if t.children[e.Child] == nil {
		t.children[e.Child] = new(childTally)
	}
	child := t.children[e.Child]
	child.working, child.reported = e.Phase == event.ChildBegan || e.Phase == event.ChildResumed, true
}

func (t *tally) addCall(e event.CallEnded) {
	if e.Parent != "" {
		if t.outer == nil {
			t.outer = map[string]bool{}
		}
		t.outer[e.Parent] = true
	}
	if t.outer[e.CallID] {
		e.Duration = 0
		delete(t.outer, e.CallID)
	}
	if e.Status != event.CallDenied && e.Status != event.CallCancelled {
		t.calls = append(t.calls, callRecord{e.Time, time.Duration(e.Duration), e.Status != event.CallOK, e.Tool})
	}
}

// each shows f the tally, and those of its sub-agents at any depth.
func (t *tally) each(f func(*tally)) {
	f(t)
	for _, child := range t.children {
		child.each(f)
	}
}

// sessionFigures counts what one session has done, with its sub-agents.
func (s *Server) sessionFigures(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	var sum struct {
		ModelCalls int         `json:"model_calls"`
		ToolCalls  int         `json:"tool_calls"`
		Usage      event.Usage `json:"usage"`
	}
	_, err = s.tallies.visit(r.Context(), s, []store.Info{session.info}, 0, func(_ store.Info, root *tally) {
		root.each(func(t *tally) {
			sum.ModelCalls += len(t.spends)
			sum.ToolCalls += len(t.calls)
			for _, spend := range t.spends {
				sum.Usage = sum.Usage.Add(spend.usage)
			}
		})
	})
	if err != nil {
		return err
	}
	return session.reply(w, r, sum)
}
