package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// Config is a benchmark's settings. Its zero value runs each scenario once and
// sends no writes.
type Config struct {
	// Repeat is the number of trials of each scenario. Zero means 1.
	Repeat int
	// Simultaneous is how many trials run at once. Zero means 10, or 1 if they
	// write to one target or ask no model.
	Simultaneous int
	// Timeout bounds one trial, and again its estimate. Zero means ten minutes.
	Timeout time.Duration
	// OnTrial is called as each trial ends, never concurrently.
	OnTrial func(t Trial, done, total int)
	// Recording, if set, records each trial's traffic or replays it.
	Recording *replay.Folder

	// Top is how much of the index's ranking [Select] judges. Zero means 10.
	Top int

	// The rest is for [Call].

	// AllowWrites says that the target is for testing. Without it, no call that
	// may change anything is sent, whoever approves it.
	AllowWrites bool
	// Fresh, if set, makes each trial's handler, so that each can have a target of
	// its own. It must have the same tools as the handler given to [Call].
	Fresh func(ctx context.Context) (handler errand.Handler, release func(), err error)
	// Interceptors apply to every trial.
	Interceptors []errand.Interceptor
	// Consent is how often in a turn the person says yes to an agent that stops to
	// ask. Zero means 3, and a negative number never.
	Consent int
	// Person plays the person in scenarios with a goal. It defaults to the agent's model.
	Person model.Model
	// Estimator, if set, scores each conversation against Rubric, which has a default.
	Estimator model.Model
	Rubric    string
}

const maxTrials = 1_000_000

func (c Config) filled(scenarios int) (Config, error) {
	if min(c.Repeat, c.Simultaneous, c.Top) < 0 || c.Timeout < 0 {
		return c, invalid("repeat, simultaneous, top and the time-out cannot be negative")
	}
	if c.AllowWrites && c.Fresh == nil && !c.Recording.Replaying() {
		c.Simultaneous = cmp.Or(c.Simultaneous, 1)
	}
	c.Repeat, c.Simultaneous, c.Timeout = cmp.Or(c.Repeat, 1), cmp.Or(c.Simultaneous, 10), cmp.Or(c.Timeout, 10*time.Minute)
	c.Top, c.Consent = cmp.Or(c.Top, 10), cmp.Or(c.Consent, 3)
	switch {
	case scenarios == 0:
		return c, invalid("there is no scenario to run")
	case c.Repeat > maxTrials/scenarios:
		return c, invalid("a benchmark runs at most %d trials: lower repeat", maxTrials)
	}
	return c, nil
}

// A trialFunc fills in a trial, all but its outcome. The tape may be nil.
type trialFunc func(ctx context.Context, s *Scenario, t *Trial, tape *replay.Tape) error

// run carries out every trial. If ctx ends it returns what has finished. Each
// scenario has its first trial before any has its second, so that part is fair.
func (c Config) run(ctx context.Context, scenarios []Scenario, try trialFunc) *Result {
	result := &Result{Started: time.Now()}
	groups := make([]Group, len(scenarios))
	total, done := len(scenarios)*c.Repeat, 0
	var abandoned Trial
	var mu sync.Mutex
	var work errgroup.Group
	work.SetLimit(c.Simultaneous)
	for n := 0; n < total && ctx.Err() == nil; n++ {
		work.Go(func() error {
			i := n % len(scenarios)
			t := c.trial(ctx, &scenarios[i], n/len(scenarios)+1, try)
			mu.Lock()
			defer mu.Unlock()
			if t.Outcome == "" {
				abandoned.Usage, abandoned.Overhead = abandoned.Usage.Add(t.Usage), abandoned.Overhead.Add(t.Overhead)
				return nil
			}
			done++
			if c.OnTrial != nil {
				c.OnTrial(t, done, total)
			}
			t.Log = nil
			groups[i].Trials = append(groups[i].Trials, t)
			return nil
		})
	}
	_ = work.Wait() // a trial keeps its own error
	for i, g := range groups {
		if s := &scenarios[i]; len(g.Trials) > 0 {
			slices.SortFunc(g.Trials, func(a, b Trial) int { return a.Number - b.Number })
			g.Name, g.Prompt, g.Expected, g.Summary = s.Name, s.Prompt(), s.Expected(), summarise(g)
			result.Scenarios = append(result.Scenarios, g)
		}
	}
	sum := summarise(result.Scenarios...)
	sum.Unfinished, sum.Usage, sum.Overhead = total-done, sum.Usage.Add(abandoned.Usage), sum.Overhead.Add(abandoned.Overhead)
	result.Summary, result.Duration = sum, event.Duration(time.Since(result.Started))
	return result
}

// trial leaves the outcome empty if the end of ctx cut the trial short.
func (c Config) trial(ctx context.Context, s *Scenario, number int, try trialFunc) Trial {
	t := Trial{Scenario: s.Name, Number: number, Prompt: s.Prompt()}
	if ctx.Err() != nil {
		return t
	}
	tape, err := c.Recording.Tape(fmt.Sprint(s.tapeName, " ", number))
	if err == nil {
		err = try(ctx, s, &t, tape)
		if err != nil && ctx.Err() != nil {
			return t
		}
		if !c.Recording.Replaying() {
			err = cmp.Or(err, tape.Close())
		}
	}
	switch {
	case err != nil:
		t.Outcome, t.Error = Error, err.Error()
	case len(t.Faults) > 0:
		t.Outcome = Failure
	default:
		t.Outcome = Success
	}
	return t
}

// timed runs the part of a trial that is measured.
func (c Config) timed(ctx context.Context, t *Trial, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	began := time.Now()
	err := f(ctx)
	t.Duration = event.Duration(time.Since(began))
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the trial ran out of time after %v", c.Timeout)
	}
	return err
}

// interruption returns why a result is partial, if it is.
func interruption(ctx context.Context, r *Result) error {
	if r.Summary.Unfinished == 0 {
		return nil
	}
	return fmt.Errorf("stopped with %d of %d trials done: %w", r.Summary.Trials, r.Summary.Trials+r.Summary.Unfinished, context.Cause(ctx))
}
