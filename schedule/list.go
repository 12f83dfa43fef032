package schedule

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/store"
)

// Entry is a stored schedule, with how it stands.
type Entry struct {
	ID string `json:"id"`
	Schedule
	// Owner is the person who made it. A declared one has none.
	Owner    string `json:"owner,omitzero"`
	Declared bool   `json:"declared"`
	// When is its times in plain words.
	When   string `json:"when"`
	Paused bool   `json:"paused"`
	// Next is the next tick, in the schedule's zone. It is zero while it is paused.
	Next time.Time `json:"next,omitzero"`
	// Runs are the last ten, newest first.
	Runs []Run `json:"runs"`
}

// Run is what came of a tick.
type Run struct {
	// Due is the tick's time. After downtime it is that of the first missed tick.
	Due time.Time `json:"due"`
	// Session is empty if none was started.
	Session string `json:"session,omitzero"`
	Status  Status `json:"status,omitzero"`
	// Skipped counts the ticks in a row that were skipped, of which Due is the last.
	Skipped int `json:"skipped,omitzero"`
	// Reason says why it was skipped, or why it failed.
	Reason string `json:"reason,omitzero"`
}

// Status is how a [Run] stands.
type Status string

// The statuses of a run.
const (
	Running Status = "running"
	Waiting Status = "waiting" // for a person
	Done    Status = "done"
	Failed  Status = "failed"
	Stopped Status = "stopped"
	Skipped Status = "skipped"
	Erased  Status = "erased" // its session has been deleted
)

const maxReason = 300

// Query selects schedules. Its zero value selects all.
type Query struct {
	// Owner, if set, leaves only the schedules of that person.
	Owner string
	// After is the id of the schedule after which to go on.
	After string
}

// List yields the declared schedules and then the personal ones, each newest first.
func (s *Scheduler) List(ctx context.Context, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		kinds, after := []*errand.Timers{s.declared, s.personal}, q.After
		if q.Owner != "" || after != "" && s.timersOf(after) == s.personal {
			kinds = kinds[1:]
		}
		for _, timers := range kinds {
			for entry, err := range s.entries(ctx, timers, q.Owner, after) {
				err = cmp.Or(err, s.addOutcomes(ctx, entry))
				if !yield(entry, err) || err != nil {
					return
				}
			}
			after = ""
		}
	}
}

// Get returns a schedule, or [store.ErrNotFound].
func (s *Scheduler) Get(ctx context.Context, id string) (Entry, error) {
	timer, err := s.timersOf(id).Get(ctx, id)
	if err != nil {
		return Entry{}, named(id, err)
	}
	entry, err := s.entry(timer)
	return entry, cmp.Or(err, s.addOutcomes(ctx, entry))
}

func (s *Scheduler) entries(ctx context.Context, timers *errand.Timers, owner, after string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for timer, err := range timers.List(ctx, owner, after) {
			entry, undecoded := s.entry(timer)
			if !yield(entry, cmp.Or(err, undecoded)) {
				return
			}
		}
	}
}

func (s *Scheduler) entry(t errand.Timer) (Entry, error) {
	st, err := decode(t)
	entry := Entry{ID: t.ID, Schedule: st.Schedule, Owner: t.Owner, Declared: s.timersOf(t.ID) == s.declared, When: st.Cron, Paused: st.Paused, Next: st.Next, Runs: st.Runs}
	if times, err := st.timetable(); err == nil { // this node may lack the zone
		entry.When = times.String()
	}
	return entry, err
}

// addOutcomes reads how each run stands from its session, where alone that is kept.
func (s *Scheduler) addOutcomes(ctx context.Context, entry Entry) error {
	for i, run := range entry.Runs {
		if run.Session == "" {
			continue
		}
		session := s.rt.Session(run.Session)
		info, err := session.Info(ctx)
		run.Status = statusOf(info)
		if run.Status == Done || run.Status == Failed {
			run.Reason, err = failureOf(ctx, session, info)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if run.Reason != "" {
			run.Status, run.Reason = Failed, clip.Text(run.Reason, maxReason)
		}
		entry.Runs[i] = run
	}
	return nil
}

func statusOf(session store.Info) Status {
	switch {
	case session.ID == "":
		return Erased
	case session.Status == store.Waiting:
		return Waiting
	case session.Status == store.Running || session.Status == store.Sleeping || session.Due:
		return Running
	case session.Status == store.Stopped:
		return Stopped
	case session.Status == store.Failed:
		return Failed
	}
	return Done
}

// failureOf says why a session that has ended did not succeed. A recipe's failure is
// only its call's result, after which the session itself ends well.
func failureOf(ctx context.Context, session *errand.Session, info store.Info) (string, error) {
	var recipe string
	for e, err := range session.Log(ctx, 0) {
		if err != nil {
			return "", err
		}
		call, _ := e.(event.CallRequested)
		recipe = call.CallID
		break
	}
	const ending = 8 // events, among which is that result
	var reasons []string
	for e, err := range session.Log(ctx, info.Seq-ending) {
		if err != nil {
			return "", err
		}
		switch e := e.(type) {
		case event.CallEnded:
			if e.CallID == recipe && e.Status != event.CallOK {
				reasons = append(reasons, cmp.Or(e.Error, e.Note, "the call ended as "+string(e.Status)))
			}
		case event.CallRejected:
			if e.CallID == recipe {
				reasons = append(reasons, e.Reason)
			}
		case event.RunEnded:
			if e.Seq == info.Seq && e.Error != "" { // its words are for the operator
				reasons = append(reasons, "the run failed: see its session")
			}
		}
	}
	return cmp.Or(reasons...), nil
}
