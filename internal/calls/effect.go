package calls

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/tool"
)

// This file is why no action happens twice. Tools and a flow's steps both go
// through it: Begin, then Effect, and then they log the outcome. A later run that
// finds the start without an outcome knows not to run the effect again.

// StopGrace is how long an action in flight may go on after a stop. Cutting it
// short leaves its outcome unknown.
const StopGrace = 2 * time.Second

// Begin makes the events that announce an effect durable, and checks that no
// other node has taken the session meanwhile. After an error nothing may run.
func Begin(log Log, started ...event.Event) error {
	log.Emit(started...)
	committing := time.Now()
	if err := log.Commit(); err != nil {
		return err
	}
	return log.Confirm(committing)
}

// quickRead is about as long as a disk takes to sync, and too short for a watcher to notice.
const quickRead = 10 * time.Millisecond

// beginRead announces a call that changes nothing, and so need not wait for a commit.
// A quick one shares the commit of its result, and a slow one has its own meanwhile.
// Done must follow the call.
func beginRead(log Log, started event.Event) (done func()) {
	log.Emit(started)
	var committing sync.WaitGroup
	committing.Add(1)
	timer := time.AfterFunc(quickRead, func() {
		defer committing.Done()
		_ = log.Commit() // the next commit reports the error
	})
	return func() {
		if !timer.Stop() {
			committing.Wait()
		}
	}
}

// Effect runs something that changes the world, for at most limit. It outlives
// a stop for a moment, and a closing runtime for as long as that waits. If it is
// cut short all the same, the error matches [tool.ErrUnknownOutcome].
func Effect(run context.Context, log Log, limit time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(run))
	defer cancel(nil)
	unhook := context.AfterFunc(run, func() {
		grace := StopGrace
		if errors.Is(context.Cause(run), fault.ErrClosing) {
			grace = limit
		}
		select {
		case <-ctx.Done():
		case <-log.Aborted():
		case <-time.After(grace):
		}
		cancel(context.Cause(run))
	})
	defer unhook()

	cutShort, err := Within(ctx, limit, f)
	switch {
	case errors.Is(err, tool.ErrUnknownOutcome):
		return err
	case cutShort:
		return fmt.Errorf("%w: %w", err, tool.ErrUnknownOutcome)
	case errors.Is(err, fault.ErrPanicked):
		return fmt.Errorf("%w. Part of the action may have happened", err)
	}
	return err
}

// Within runs f for at most limit. If f fails because its context ended, the
// error is the cause of that.
func Within(ctx context.Context, limit time.Duration, f func(context.Context) error) (cutShort bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timeoutError(limit))
	defer cancel()
	err = f(ctx)
	if err != nil && ctx.Err() != nil {
		return true, context.Cause(ctx)
	}
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled), err
}

type timeoutError time.Duration

func (e timeoutError) Error() string {
	return "the call timed out after " + time.Duration(e).String() + ", which --call-timeout (Limits.CallTime) can raise"
}
