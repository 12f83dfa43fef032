package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/tool"
)

// stepTime bounds a step unless the agent's limits do.
const stepTime = 5 * time.Minute

// Step runs an effect at most once, and logs its result as JSON. When the body
// is replayed, it gets that result instead. The error is a [*CallError] with the
// text of f's, and matches [tool.ErrUnknownOutcome] if f was cut short.
func Step[T any](c *Context, name string, f func(ctx context.Context) (T, error)) (result T, err error) {
	begun := entry{Kind: kindStep, Name: name}
	item := c.do(begun, func() {
		c.must(calls.Begin(c.m.turn, begun.signal()))
		c.log(attempt(c, name, f, func(limit time.Duration, run func(context.Context) error) error {
			return calls.Effect(c.m.ctx, c.m.turn, limit, run)
		}))
		c.must(c.m.turn.Commit())
	})
	if !item.Done {
		c.log(entry{Kind: kindStep, Name: name, Done: true, Status: event.CallUnknown, Error: "errand stopped while it was running, so " + tool.ErrUnknownOutcome.Error()})
	}
	err = outcome(item, item.Value, &result)
	return result, err
}

// Read is [Step] for a value that may differ but has no effect, such as the time,
// a random number or a look-up. It is cheaper, and runs again if a crash lost it.
func Read[T any](c *Context, name string, f func(ctx context.Context) (T, error)) (result T, err error) {
	item := c.do(entry{Kind: kindStep, Name: name}, func() {
		item := attempt(c, name, f, func(limit time.Duration, run func(context.Context) error) error {
			_, err := calls.Within(c.m.ctx, limit, run)
			return err
		})
		if item.Status != event.CallOK {
			c.leaveIfStopped()
			item.Status = event.CallFailed
		}
		c.log(item)
	})
	err = outcome(item, item.Value, &result)
	return result, err
}

// attempt runs f through within, which bounds it, and returns the outcome for the journal.
func attempt[T any](c *Context, name string, f func(context.Context) (T, error), within func(time.Duration, func(context.Context) error) error) entry {
	item := entry{Kind: kindStep, Name: name, Done: true, Status: event.CallOK}
	c.inStep = true
	defer func() { c.inStep = false }()
	var value T
	err := within(cmp.Or(c.m.flow.agent.Limits.CallTime, stepTime), func(ctx context.Context) (err error) {
		value, err = f(ctx)
		return err
	})
	if err == nil {
		item.Value, err = json.Marshal(value, lenient)
		if err != nil {
			item.Value, err = nil, fmt.Errorf("it succeeded, but its result has no JSON form: %w", err)
		}
	}
	if err != nil {
		item.Status, item.Error = event.CallFailed, err.Error()
	}
	if errors.Is(err, tool.ErrUnknownOutcome) {
		item.Status = event.CallUnknown
	}
	return item
}
