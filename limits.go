package errand

import (
	"cmp"
	"errors"
	"fmt"
	"time"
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
