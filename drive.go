package errand

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/store"
)

// ErrStopped is the cause with which a stopped run's context ends.
var ErrStopped = errors.New("the run was stopped")

// ErrClosing is the cause with which a run's context ends when its runtime closes.
var ErrClosing = errors.New("the runtime is closing, and the run goes on elsewhere")

// kick makes this process run the session if it is due. Claimed is a lease that
// is already held, if any, and done is called when nothing is left to do.
func (rt *Runtime) kick(id string, claimed *store.Info, done func()) {
	h := rt.enter(rt.life, id)
	finish := func() {
		rt.leave(h)
		if done != nil {
			done()
		}
	}
	h.mu.Lock()
	driving := h.driving
	h.driving, h.again = true, true
	if claimed != nil {
		h.claimed = claimed
	}
	h.mu.Unlock()
	if driving {
		finish()
	} else if !rt.spawn(func() { defer finish(); rt.drive(h) }) {
		rt.drive(h) // which only hands the lease back
		finish()
	}
}

// drive runs the session until no kick is outstanding.
func (rt *Runtime) drive(h *hub) {
	for {
		h.mu.Lock()
		again, info := h.again, h.claimed
		h.driving, h.again, h.claimed = again, false, nil
		h.mu.Unlock()
		if !again {
			return
		}
		var err error
		if info == nil && !rt.closed() {
			info, err = rt.claim(h.id)
		}
		if info != nil {
			if err = rt.run(h, info); errors.Is(err, ErrClosed) {
				err = rt.handBack(info)
			}
		}
		if err != nil && !errors.Is(err, store.ErrLeaseLost) {
			rt.reportBroken(h, err)
		}
	}
}

// handBack gives up a lease that a closing runtime cannot use, and leaves the session due.
func (rt *Runtime) handBack(info *store.Info) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	release := &store.Release{Status: store.Running, WakeAt: atOnce, Topics: info.Topics}
	_, err := rt.store.Append(ctx, store.Commit{Session: info.ID, Epoch: info.Epoch, Release: release})
	return err
}

// claim takes a session's lease, or returns nil if it is not due.
func (rt *Runtime) claim(id string) (*store.Info, error) {
	info, due, err := rt.store.Claim(rt.life, id, rt.config.Lease)
	if !due {
		return nil, err
	}
	return new(info), err
}

// reportBroken tells those who wait for a run of a failure that the log cannot hold.
func (rt *Runtime) reportBroken(h *hub, err error) {
	told := false
	h.change(func() {
		for _, f := range h.follows {
			if f.drives {
				f.broken, told = err, true
			}
		}
	})
	if !told {
		rt.config.Logger.Error("a run was cut short and will be taken up again", "session", h.id, "error", err)
	}
}

// run is one run, from a claimed lease to its release.
func (rt *Runtime) run(h *hub, info *store.Info) error {
	if rt.closed() {
		return ErrClosed
	}
	ctx, cancel := context.WithCancelCause(rt.life)
	defer cancel(nil)
	t := &Turn{rt: rt, hub: h, handler: rt.handler, info: *info, runID: NewID("run_"), began: time.Now(), cancel: cancel, mu: make(lock, 1), seq: info.Base}
	if info.Parent != "" {
		t.handler = childHandler{}
	}
	ctx = context.WithValue(ctx, headerKey{}, t)
	h.change(func() { h.turn, h.checked = t, info.Seq })
	defer h.change(func() { h.turn = nil })
	if rt.closed() {
		cancel(ErrClosing)
	}
	t.startWarm()
	t.log = slices.Grow(t.log, int(max(0, info.Seq-t.seq))+8)
	if err := t.readTail(info.Seq); err != nil {
		return fmt.Errorf("read session %q: %w", h.id, err)
	}
	if t.lastStop() > 0 {
		cancel(ErrStopped)
	}
	t.Emit(event.RunStarted{})
	for {
		var rest Rest
		toldToStop := ctx.Err() != nil
		t.mu.Lock()
		t.seen = len(t.log) // even a handler that fails before it reads has had its chance
		t.mu.Unlock()
		failure := rt.guard("the handler", func() (err error) {
			rest, err = t.handler.Handle(ctx, t)
			return err
		})
		if over, err := t.end(ctx, rest, failure, toldToStop); over || err != nil {
			return err
		}
	}
}

// lastStop returns the seq of the latest stop that no run has obeyed, or zero.
func (t *Turn) lastStop() int64 {
	var stop int64
	for _, e := range t.log {
		switch e := e.(type) {
		case event.StopRequested:
			stop = e.Seq
		case event.RunEnded:
			if e.Through >= stop {
				stop = 0
			}
		default:
		}
	}
	return stop
}

// end stores how the run ended and gives up the lease. It returns false instead
// if something has arrived that the handler should see first.
func (t *Turn) end(ctx context.Context, rest Rest, failure error, toldToStop bool) (over bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cause := context.Cause(ctx)
	stopped := errors.Is(cause, ErrStopped)
	if cause != nil && !stopped && failure != nil {
		return true, t.passOn()
	}
	if stopped && !toldToStop {
		return false, nil // the stop may have come too late for the handler to settle what is open
	}
	var through int64
	if failure != nil && !stopped {
		through = rest.Through
		t.emit(event.Error{Message: failure.Error(), Code: codeOf(failure)})
		t.hub.change(func() { t.hub.failure, t.hub.failureRun = failure, t.runID })
	}
	for {
		unseen := t.firstUnseen(stopped, through)
		if unseen > 0 && failure == nil && !stopped {
			return false, nil
		}
		ended, release := t.conclude(rest, failure, stopped)
		if unseen > 0 {
			ended.Through, release.WakeAt = unseen-1, atOnce
			t.hub.change(func() { t.hub.again = true })
		}
		t.emit(ended)
		at := len(t.log) - 1
		if err := t.append(&release); !errors.Is(err, store.ErrConflict) {
			if err == nil {
				t.keepWarm()
			}
			return true, err
		}
		t.log, t.pending = slices.Delete(t.log, at, at+1), t.pending[:len(t.pending)-1]
	}
}

// firstUnseen returns the seq of the first event that calls for more work. If
// through is set, the handler has seen the inputs after it but not taken them.
func (t *Turn) firstUnseen(stopped bool, through int64) int64 {
	seen := t.seen
	if stopped {
		seen, through = len(t.log), t.lastStop()
	}
	for i, e := range t.log {
		if i < seen && !stopped && through == 0 {
			continue
		}
		if head := e.Head(); head.RunID == "" && t.rt.wakes(e) && (i >= seen || event.IsInput(e) && head.Seq > through) {
			return head.Seq
		}
	}
	return 0
}

func (t *Turn) conclude(rest Rest, failure error, stopped bool) (event.RunEnded, store.Release) {
	ended := event.RunEnded{Status: event.Done, WakeAt: rest.WakeAt, Through: t.seq + int64(len(t.pending)) + 1}
	release := store.Release{Status: store.Idle, WakeAt: rest.WakeAt, Topics: rest.Topics}
	if failure != nil && rest.Topics == nil {
		release.Topics = t.info.Topics
	}
	switch {
	case stopped:
		ended.Status, release.Status = event.Stopped, store.Stopped
	case failure != nil:
		ended.Status, ended.Error, release.Status = event.Failed, failure.Error(), store.Failed
	case rest.For == event.ForPerson:
		ended.Status, ended.WaitingFor, release.Status = event.Waiting, rest.For, store.Waiting
	case rest.For != "":
		ended.Status, ended.WaitingFor, release.Status = event.Waiting, rest.For, store.Sleeping
	default:
		ended.Output = rest.Output
	}
	var spent Spending
	for _, e := range slices.Backward(t.log) {
		if _, began := e.(event.RunStarted); began {
			break
		}
		spent.Add(e)
	}
	ended.Usage, ended.Stages = spent.Usage, spent.Stages
	return ended, release
}

// atOnce is a wake time that is past by any store's clock.
var atOnce = time.Unix(1, 0)

// passOn leaves an unfinished run due, for whichever process looks next.
func (t *Turn) passOn() error {
	for {
		if err := t.append(&store.Release{Status: store.Running, WakeAt: atOnce, Topics: t.info.Topics}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// wakes reports whether an event from outside gives the handler work.
func (rt *Runtime) wakes(e event.Event) bool {
	if picky, ok := HandlerAs[Heeder](rt.handler); ok && !picky.Heeds(e) {
		return false
	}
	return !event.IsDisplay(e)
}

// guard turns a panic in code that errand does not own into an error.
func (rt *Runtime) guard(what string, f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			rt.config.Logger.Error(what+" panicked", "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("%s %w: %v", what, errPanicked, p)
		}
	}()
	return f()
}

var errPanicked = errors.New("panicked")

type codedError interface {
	error
	Code() string
}

func codeOf(err error) string {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.Code()
	}
	if errors.Is(err, ErrInvalid) {
		return "refused"
	}
	return string(model.KindOf(err))
}
