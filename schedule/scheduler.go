package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/store"
)

// Scheduler keeps the schedules of one runtime's queue: those that the operator
// declares, and those that people make for themselves. Its zero value works once
// [Scheduler.Attach] has been called, and it is then safe for concurrent use.
type Scheduler struct {
	// PerOwner is the most schedules that one person may have. Zero means 20.
	PerOwner int
	// MinInterval is the least time between the ticks of a person's schedule. Zero
	// means 15 minutes.
	MinInterval time.Duration

	rt                 *errand.Runtime
	declared, personal *errand.Timers
}

// Attach has the schedules in rt's store tick for as long as [errand.Runtime.Work]
// runs. Call it before rt is used.
func (s *Scheduler) Attach(rt *errand.Runtime) {
	s.rt = rt
	s.declared, s.personal = rt.Timers("declared", s.ring), rt.Timers("personal", s.ring)
}

// An id is a schedule's name, a hyphen, a letter for its kind, and a digest. So all
// nodes that make a schedule make the same one, and no two owners or agents do.
const (
	declaredMark = "-d"
	personalMark = "-p"
)

// maxNameInID is in bytes. It keeps the id of a run's session within its limit, in any script.
const maxNameInID = 192

func (s *Scheduler) newID(mark, owner, name string) string {
	name = strings.ToLower(name)
	return clip.Head(name, maxNameInID) + mark + ids.Of(fmt.Appendf(nil, "%q %q %q", s.rt.Queue(), owner, name))[:16]
}

// timersOf returns the timers among which an id belongs.
func (s *Scheduler) timersOf(id string) *errand.Timers {
	if strings.HasPrefix(id[max(0, strings.LastIndex(id, "-")):], declaredMark) {
		return s.declared
	}
	return s.personal
}

// Declare makes these the operator's schedules, on every node: it adds the new,
// changes the changed and deletes those that an earlier call had and this one lacks.
// A schedule stays paused, and keeps its next tick unless its times have changed.
// If any is wrong, the error is an [*Error] and nothing is stored.
func (s *Scheduler) Declare(ctx context.Context, schedules ...Schedule) error {
	if err := Check(schedules...); err != nil {
		return err
	}
	if err := s.checkRecipes(ctx, "", schedules...); err != nil {
		return err
	}
	wanted := map[string]Schedule{}
	for _, schedule := range schedules {
		wanted[strings.ToLower(schedule.Name)] = schedule
	}
	// Stored ones are matched by name, since an import may have brought them from another queue.
	changed := map[string]*Schedule{}
	for timer, err := range s.declared.List(ctx, "", "") {
		if err != nil {
			return err
		}
		stored, err := decode(timer)
		if err != nil {
			return err
		}
		schedule, kept := wanted[strings.ToLower(stored.Name)]
		delete(wanted, strings.ToLower(stored.Name))
		if !kept {
			changed[timer.ID] = nil
		} else if !stored.Equal(schedule) {
			changed[timer.ID] = &schedule
		}
	}
	for _, schedule := range wanted {
		changed[s.newID(declaredMark, "", schedule.Name)] = &schedule
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(16) // a store shares one commit between writes that come together
	for id, schedule := range changed {
		writes.Go(func() error {
			return s.declared.Update(ctx, id, func(t *errand.Timer) error { return define(t, schedule) })
		})
	}
	return writes.Wait()
}

// define gives a timer a schedule, or deletes it if that is nil.
func define(t *errand.Timer, schedule *Schedule) error {
	if schedule == nil {
		t.Data = nil
		return nil
	}
	st, err := decode(*t)
	if err != nil {
		return err
	}
	retimed := st.Cron != schedule.Cron || st.Zone != schedule.Zone
	st.Schedule = *schedule
	if retimed && !st.Paused {
		err = st.advance(time.Now())
	}
	return cmp.Or(err, st.save(t))
}

// Add gives a person a schedule, whose sessions are theirs, and returns its id. Adding
// the same one again changes nothing. An error that matches [errand.ErrInvalid] says
// that the schedule is wrong or too frequent, its name is taken, or they have too many.
func (s *Scheduler) Add(ctx context.Context, owner string, schedule Schedule) (id string, err error) {
	if schedule.As != "" {
		return "", fault.Invalid("a person's schedule runs as that person, and as nobody else")
	}
	id, err = s.checkNew(ctx, owner, schedule)
	if id != "" || err != nil {
		return id, err
	}
	id = s.newID(personalMark, owner, schedule.Name)
	err = s.personal.Update(ctx, id, func(t *errand.Timer) error {
		if stored, _ := decode(*t); t.Data != nil && !stored.Equal(schedule) {
			return errNameTaken(schedule)
		}
		t.Owner = owner
		return define(t, &schedule)
	})
	if err != nil {
		return "", err
	}
	// Others may have been added at the same moment.
	own, err := s.own(ctx, owner)
	if err == nil && len(own) > s.perOwner() {
		return "", cmp.Or(s.Delete(ctx, id), s.errTooMany())
	}
	return id, err
}

// checkNew says why a person cannot have a schedule, or gives its id if they have it already.
func (s *Scheduler) checkNew(ctx context.Context, owner string, schedule Schedule) (id string, err error) {
	if err := Check(schedule); err != nil {
		return "", err
	}
	least := cmp.Or(s.MinInterval, 15*time.Minute)
	if times, _ := schedule.timetable(); times.closerThan(least) {
		return "", &Error{Name: schedule.Name, Field: "cron", Err: fmt.Errorf("its runs must be at least %s apart", durationInWords(least))}
	}
	own, err := s.own(ctx, owner)
	if err != nil {
		return "", err
	}
	same, taken := own[strings.ToLower(schedule.Name)]
	switch {
	case taken && same.Equal(schedule):
		return same.ID, nil
	case taken:
		return "", errNameTaken(schedule)
	case len(own) >= s.perOwner():
		return "", s.errTooMany()
	}
	return "", s.checkRecipes(ctx, owner, schedule)
}

// own returns the schedules that a person has made, by their names in lower case.
func (s *Scheduler) own(ctx context.Context, owner string) (map[string]Entry, error) {
	own := map[string]Entry{}
	for entry, err := range s.entries(ctx, s.personal, owner, "") {
		if err != nil {
			return nil, err
		}
		if entry.Owner == owner { // the list of no owner has everybody's
			own[strings.ToLower(entry.Name)] = entry
		}
	}
	return own, nil
}

func (s *Scheduler) perOwner() int { return cmp.Or(s.PerOwner, 20) }

func (s *Scheduler) errTooMany() error {
	return fault.Invalid("one person may have %d schedules: delete one first", s.perOwner())
}

func errNameTaken(schedule Schedule) error {
	return &Error{Name: schedule.Name, Field: "name", Err: errors.New("another schedule has it: choose a new name, or delete that one first")}
}

// SetPaused pauses or resumes a schedule. It resumes with the next tick after now,
// and a run that has begun goes on either way.
func (s *Scheduler) SetPaused(ctx context.Context, id string, paused bool) error {
	return named(id, s.timersOf(id).Update(ctx, id, func(t *errand.Timer) error {
		if t.Data == nil {
			return store.ErrNotFound
		}
		st, err := decode(*t)
		if err != nil || st.Paused == paused {
			return err
		}
		st.Paused, st.Next = paused, time.Time{}
		if !paused {
			err = st.advance(time.Now())
		}
		return cmp.Or(err, st.save(t))
	}))
}

// Delete erases a person's schedule, if it exists, and keeps the sessions of its
// runs. A declared one is deleted by leaving it out of [Scheduler.Declare].
func (s *Scheduler) Delete(ctx context.Context, id string) error {
	if s.timersOf(id) == s.declared {
		return fault.Invalid("schedule %.100q would come back at the next start: pause it, or remove it from the settings", nameIn(id))
	}
	return named(id, s.personal.Update(ctx, id, func(t *errand.Timer) error { return define(t, nil) }))
}

// nameIn returns the part of an id by which people know the schedule.
func nameIn(id string) string {
	if i := strings.LastIndex(id, "-"); i > 0 {
		return id[:i]
	}
	return id
}

func named(id string, err error) error {
	if err != nil {
		return fmt.Errorf("schedule %.100q: %w", id, err)
	}
	return nil
}
