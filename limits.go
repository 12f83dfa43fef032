package errand

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/internal/clip"
)

// Limits bound the work on one request. Steps, tokens and cost go on counting
// after a wait. Tokens and cost include what sub-agents spend, and no limit of a
// sub-agent is above its parent's. Resuming a session that reached a limit gives
// it the same allowance again.
type Limits struct {
	// Steps is the number of times that the model is asked. Zero means 40.
	Steps int
	// Tokens counts input and output. Zero means two million.
	Tokens int
	// Cost needs [Agent.Prices]. Zero means no limit.
	Cost float64
	// Time bounds one run. Zero means 30 minutes.
	Time time.Duration
	// CallTime bounds one call of a tool. Zero means five minutes.
	CallTime time.Duration
	// Depth bounds the nesting of sub-agents, and Children how many one request
	// may start. Zero means 4 and 16.
	Depth    int
	Children int
}

func (l Limits) filled() Limits {
	return Limits{
		Steps: cmp.Or(l.Steps, 40), Tokens: cmp.Or(l.Tokens, 2_000_000), Cost: l.Cost,
		Time: cmp.Or(l.Time, 30*time.Minute), CallTime: cmp.Or(l.CallTime, 5*time.Minute),
		Depth: cmp.Or(l.Depth, 4), Children: cmp.Or(l.Children, 16),
	}
}

// ErrLimit marks the failure of a run that reached one of its [Limits], or that
// kept repeating a failing call.
var ErrLimit = errors.New("limit reached")

type limitError struct{ code, message string }

func (e *limitError) Error() string        { return e.message }
func (e *limitError) Code() string         { return e.code }
func (e *limitError) Is(target error) bool { return target == ErrLimit }

func overLimit(name string, limit any) error {
	return &limitError{
		code:    name + "_limit",
		message: fmt.Sprintf("the %s limit (%v) was reached: resume the session to go on, or raise the limit", name, limit),
	}
}

// within returns the tighter of each pair of limits.
func (l Limits) within(outer Limits) Limits {
	return Limits{
		Steps: min(l.Steps, outer.Steps), Tokens: min(l.Tokens, outer.Tokens), Cost: leastCost(l.Cost, outer.Cost),
		Time: min(l.Time, outer.Time), CallTime: min(l.CallTime, outer.CallTime),
		Depth: min(l.Depth, outer.Depth), Children: min(l.Children, outer.Children),
	}
}

// leastCost is min for costs, where zero means no limit.
func leastCost(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// limitsFor is an agent's limits, within those of the agents above it.
func (r *run) limitsFor(a *Agent) Limits {
	limits := a.Limits.filled().within(r.first.Limits.filled())
	for _, above := range r.above {
		limits = limits.within(above.Limits.filled())
	}
	if r.task != nil {
		limits.Tokens, limits.Cost = min(limits.Tokens, r.task.Mandate.Tokens), leastCost(limits.Cost, r.task.Mandate.Cost)
	}
	return limits
}

// A repeated failure is pointed out to the model, and then ends the run.
const (
	warnAfterRepeats = 3
	failAfterRepeats = 5
)

// checkLimits fails a run that is over a limit or going round in circles.
func (r *run) checkLimits() error {
	if r.calls.Overtaken && r.scope != nil {
		return ErrOvertaken
	}
	if r.state.NewRequest() { // which gets limits of its own
		return nil
	}
	used, worst := r.state.Kept(), r.state.Repeated()
	switch {
	case used.Steps >= r.limits.Steps:
		return overLimit("step", r.limits.Steps)
	case used.Spent.Total() >= r.limits.Tokens:
		return overLimit("token", r.limits.Tokens)
	case r.limits.Cost > 0 && used.Spent.Cost >= r.limits.Cost:
		return overLimit("cost", r.limits.Cost)
	case worst.Times >= failAfterRepeats:
		return &limitError{code: "repeating", message: fmt.Sprintf(
			"the model repeated the same failing call to %s %d times (%s): rephrase the request, or use a stronger model",
			worst.Tool, worst.Times, clip.Text(worst.Result, 200))}
	case worst.Times >= warnAfterRepeats:
		r.warn("repeating", fmt.Sprintf("the same call to %s has failed %d times", worst.Tool, worst.Times), r.prompts.Repeating)
	}
	return nil
}
