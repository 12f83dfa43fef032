package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/store"
)

const (
	// keptRuns is how many of its runs a schedule remembers.
	keptRuns = 10
	// recipePatience is how long a node that lacks a recipe leaves its tick to the others.
	recipePatience = time.Minute
)

// state is a schedule as its timer stores it.
type state struct {
	Schedule
	Paused bool `json:"paused,omitzero"`
	// Next is the first tick that is not decided yet.
	Next time.Time `json:"next,omitzero"`
	// Starting is a tick that is to run. That is stored before its session is begun,
	// so nodes never disagree on whether a tick runs or is skipped.
	Starting time.Time `json:"starting,omitzero"`
	// Runs are the latest, newest first.
	Runs []Run `json:"runs,omitempty"`
}

func decode(t errand.Timer) (st state, err error) {
	if t.Data != nil {
		err = json.Unmarshal(t.Data, &st)
	}
	return st, named(t.ID, err)
}

func (st *state) save(t *errand.Timer) (err error) {
	t.WakeAt = st.Next
	if !st.Starting.IsZero() {
		t.WakeAt = time.Now()
	}
	t.Data, err = json.Marshal(st, jsontext.AllowInvalidUTF8(true))
	return err
}

// advance sets the first tick after now, so of many missed ticks only one runs.
func (st *state) advance(earlier time.Time) error {
	times, err := st.timetable()
	if err == nil {
		st.Next = times.next(earlier, time.Now())
	}
	return err
}

// record adds a run. Skipped ticks in a row share one entry, so the run that they wait for stays.
func (st *state) record(run Run) {
	if len(st.Runs) > 0 && run.Skipped > 0 && st.Runs[0].Skipped > 0 {
		run.Skipped += st.Runs[0].Skipped
		st.Runs = st.Runs[1:]
	}
	st.Runs = slices.Insert(st.Runs[:min(len(st.Runs), keptRuns-1)], 0, run)
}

// ring takes one step, which the runtime stores before the next.
func (s *Scheduler) ring(ctx context.Context, t *errand.Timer) error {
	st, err := decode(*t)
	switch {
	case err != nil:
	case !st.Starting.IsZero():
		err = s.start(ctx, t, &st)
	case st.Next.IsZero() || st.Next.After(time.Now()):
	case time.Since(st.Next) < recipePatience && s.checkRecipes(ctx, t.Owner, st.Schedule) != nil:
		// While nodes are being upgraded, another may have the recipe.
		t.WakeAt = time.Now().Add(time.Second)
		return nil
	default:
		err = s.decide(ctx, &st)
	}
	return cmp.Or(err, st.save(t))
}

// decide settles whether the tick that is due runs, and moves on to the next.
func (s *Scheduler) decide(ctx context.Context, st *state) error {
	var last store.Info
	if i := slices.IndexFunc(st.Runs, func(r Run) bool { return r.Session != "" }); i >= 0 {
		var err error
		last, err = s.rt.Session(st.Runs[i].Session).Info(ctx)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	switch statusOf(last) {
	case Waiting:
		st.record(Run{Due: st.Next, Status: Skipped, Skipped: 1, Reason: "the last run was waiting for a person"})
	case Running:
		st.record(Run{Due: st.Next, Status: Skipped, Skipped: 1, Reason: "the last run was still at work"})
	default:
		st.Starting = st.Next
	}
	return st.advance(st.Next)
}

// start begins the session of a tick. After a crash it finds that session, by the tick's time.
func (s *Scheduler) start(ctx context.Context, t *errand.Timer, st *state) error {
	sender := "schedule " + st.Name
	var first event.Event = event.Text{Origin: event.Origin{Sender: sender}, Text: st.Text}
	if st.Recipe != "" {
		first = event.CallRequested{Action: event.Action{Tool: st.Recipe}, Arguments: st.arguments(), By: sender}
	}
	key := st.Starting.UTC().Format("20060102T150405Z")
	run := Run{Due: st.Starting, Session: t.SessionID(key)}
	zone, _ := loadZone(st.Zone) // it only words the title
	title := fmt.Sprintf("%s, %s", st.Name, st.Starting.In(cmp.Or(zone, time.UTC)).Format("2 Jan 2006 15:04 MST"))
	owned := *t
	owned.Owner = cmp.Or(st.As, t.Owner)
	if err := owned.Start(ctx, key, title, first); errors.Is(err, errand.ErrInvalid) {
		run = Run{Due: st.Starting, Status: Failed, Reason: clip.Text(err.Error(), maxReason)}
	} else if err != nil {
		return err
	}
	st.record(run)
	st.Starting = time.Time{}
	return nil
}
