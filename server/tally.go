package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// tallies keeps what the overview needs of each recent session, so that an event
// is read once however often the overview is asked for.
type tallies struct {
	mu       sync.Mutex
	sessions map[string]*tally
}

// A tally that nobody has asked for in this long is dropped.
const tallyLife = 15 * time.Minute

// A tally sums up one session's events through seq.
type tally struct {
	created time.Time // tells a session from an earlier one with its id
	used    time.Time
	seq     int64
	began   time.Time // of the run in progress
	runs    []runRecord
	calls   []callRecord
	flow    flowTally
	// outer holds the open calls that make calls, whose time is counted under those.
	outer map[string]bool
}

type runRecord struct {
	at     time.Time
	took   time.Duration
	failed bool
	usage  event.Usage
}

type callRecord struct {
	at     time.Time
	took   time.Duration
	failed bool
	tool   string
}

// visitTallies brings the sessions' tallies up to date and shows each to f.
func (s *Server) visitTallies(ctx context.Context, infos []store.Info, f func(*tally)) error {
	ts := &s.tallies
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.sessions == nil {
		ts.sessions = map[string]*tally{}
	}
	now := time.Now()
	for _, info := range infos {
		t := ts.sessions[info.ID]
		if t == nil || !t.created.Equal(info.Created) {
			t = &tally{created: info.Created}
		}
		t.used = now
		if t.seq < info.Seq {
			delete(ts.sessions, info.ID) // until what is read is known to be this session's
			err := cmp.Or(t.catchUp(ctx, s.rt, info.ID), s.admitted(info).confirm(ctx))
			if errors.Is(err, errNoSession) {
				continue
			}
			if err != nil {
				return err
			}
		}
		ts.sessions[info.ID] = t
		f(t)
	}
	maps.DeleteFunc(ts.sessions, func(_ string, t *tally) bool { return now.Sub(t.used) > tallyLife })
	return nil
}

func (t *tally) addCall(e event.CallEnded) {
	if t.outer == nil {
		t.outer = map[string]bool{}
	}
	if e.Parent != "" {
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

func (t *tally) catchUp(ctx context.Context, rt *errand.Runtime, id string) error {
	for e, err := range rt.Session(id).Log(ctx, t.seq) {
		if err != nil {
			return err
		}
		t.seq = e.Head().Seq
		switch e := e.(type) {
		case event.RunStarted:
			t.began = e.Time
		case event.RunEnded:
			t.runs = append(t.runs, runRecord{e.Time, e.Time.Sub(t.began), e.Status == event.Failed, e.Usage})
		case event.CallEnded:
			t.addCall(e)
		case event.StateChanged:
			t.flow.add(e)
		case event.Hierarchy:
			if e.Phase == event.ChildEnded && e.Child != "" { // its usage is in the parent's run already
				var child tally
				if err := child.catchUp(ctx, rt, e.Child); err != nil {
					return err
				}
				t.calls = append(t.calls, child.calls...)
			}
		}
	}
	oldest := time.Now().Add(-maxHours * time.Hour)
	t.runs = slices.DeleteFunc(t.runs, func(r runRecord) bool { return r.at.Before(oldest) })
	t.calls = slices.DeleteFunc(t.calls, func(c callRecord) bool { return c.at.Before(oldest) })
	return nil
}
