package calls_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/tool"
)

// unusedLog stands for the methods that no effect calls.
type unusedLog = calls.Log

// effectLog is as much of a log as an effect needs. It notes what it is asked to do.
type effectLog struct {
	unusedLog
	steps                 []string
	commitErr, confirmErr error
	aborted               chan struct{}
}

func (l *effectLog) Emit(...event.Event)      { l.steps = append(l.steps, "emit") }
func (l *effectLog) Aborted() <-chan struct{} { return l.aborted }

func (l *effectLog) Commit() error {
	time.Sleep(time.Minute) // long enough to lose a lease
	l.steps = append(l.steps, "commit")
	return l.commitErr
}

func (l *effectLog) Confirm(since time.Time) error {
	l.steps = append(l.steps, fmt.Sprint("confirm the last ", time.Since(since)))
	return l.confirmErr
}

func TestAnEffectBeginsOnlyOnceItsStartIsStoredAndTheLeaseHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(effectLog)
		err := calls.Begin(log, event.CallStarted{})
		if err != nil || !slices.Equal(log.steps, []string{"emit", "commit", "confirm the last 1m0s"}) {
			t.Errorf("got %v after %q", err, log.steps)
		}
		for _, failing := range []*effectLog{{commitErr: io.EOF}, {confirmErr: io.EOF}} {
			if err := calls.Begin(failing, event.CallStarted{}); !errors.Is(err, io.EOF) {
				t.Errorf("got %v after %q", err, failing.steps)
			}
		}
	})
}

func TestAnEffectThatIsCutShortHasAnUnknownOutcome(t *testing.T) {
	const limit, interruptedAt = time.Minute, time.Second
	stop := errors.New("stopped")
	for name, c := range map[string]struct {
		cause   error         // ends the run, at interruptedAt
		abortAt time.Duration // is when the runtime gives up waiting
		needs   time.Duration
		took    time.Duration
		unknown string // is part of the error, if there is one
	}{
		"in time":                  {needs: limit / 2, took: limit / 2},
		"past its limit":           {needs: time.Hour, took: limit, unknown: "timed out after 1m0s"},
		"soon after a stop":        {cause: stop, needs: calls.StopGrace, took: calls.StopGrace},
		"long after a stop":        {cause: stop, needs: limit / 2, took: interruptedAt + calls.StopGrace, unknown: "stopped"},
		"while the runtime closes": {cause: fault.ErrClosing, needs: limit / 2, took: limit / 2},
		"once it no longer waits":  {cause: fault.ErrClosing, abortAt: limit / 4, needs: limit / 2, took: limit / 4, unknown: "closing"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run, end := context.WithCancelCause(t.Context())
				defer end(nil)
				log := &effectLog{aborted: make(chan struct{})}
				if c.cause != nil {
					time.AfterFunc(interruptedAt, func() { end(c.cause) })
				}
				if c.abortAt > 0 {
					time.AfterFunc(c.abortAt, func() { close(log.aborted) })
				}
				began := time.Now()
				err := calls.Effect(run, log, limit, func(ctx context.Context) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-time.After(c.needs):
						return nil
					}
				})
				if took := time.Since(began); took != c.took {
					t.Errorf("it took %v, want %v", took, c.took)
				}
				if c.unknown == "" && err != nil {
					t.Errorf("got %v", err)
				}
				if c.unknown != "" && (!errors.Is(err, tool.ErrUnknownOutcome) || !strings.Contains(err.Error(), c.unknown)) {
					t.Errorf("got %v, want an unknown outcome and %q", err, c.unknown)
				}
			})
		})
	}
}

func TestAnEffectsOwnErrorSaysWhetherItMayHaveHappened(t *testing.T) {
	panicked := fault.Guard(slog.New(slog.DiscardHandler), "it", func() error { panic("boom") })
	for _, c := range []struct {
		err     error
		unknown bool
		ends    string
	}{
		{errors.New("sold out"), false, "sold out"},
		{fmt.Errorf("its own client: %w", context.DeadlineExceeded), true, ""},
		{fmt.Errorf("the reply was lost: %w", tool.ErrUnknownOutcome), true, ""},
		{panicked, false, "may have happened"},
	} {
		err := calls.Effect(t.Context(), new(effectLog), time.Minute, func(context.Context) error { return c.err })
		if !errors.Is(err, c.err) || errors.Is(err, tool.ErrUnknownOutcome) != c.unknown || !strings.HasSuffix(err.Error(), c.ends) {
			t.Errorf("%v became %v", c.err, err)
		}
	}
}

func TestALateSuccessIsASuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := calls.Effect(t.Context(), new(effectLog), time.Second, func(context.Context) error {
			time.Sleep(time.Minute)
			return nil
		})
		if err != nil {
			t.Errorf("got %v", err)
		}
	})
}
