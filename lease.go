package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// This file is a lease's whole life, in order: it is claimed, a run uses it, it is
// renewed meanwhile, and the commit that ends the run releases it.

// Causes with which a run's context ends.
var (
	// ErrStopped says that somebody stopped the run.
	ErrStopped = live.ErrStopped
	// ErrClosing says that the runtime closes, and the session stays due.
	ErrClosing = fault.ErrClosing
)

// A lease is the right to run a session, which the store gives to one process at a time.
type lease struct {
	store.Info
	// skew is how far the store's clock is ahead of ours. Handlers go by ours and
	// wake times by the store's, so it is added to each wake time.
	skew time.Duration
}

// newLease reads the store's clock from the end of a lease that was just claimed,
// if any. The request's own delay can only make a timer late, never early.
func (rt *Runtime) newLease(claimed *store.Info, asked time.Time) *lease {
	if claimed == nil {
		return nil
	}
	skew := claimed.WakeAt.Add(-rt.config.Lease).Sub(asked)
	if skew > -time.Millisecond && skew <= time.Since(asked) { // the clocks agree as far as can be told
		skew = 0
	}
	return &lease{*claimed, skew}
}

// Work runs the sessions of [Config.Queue] that fall due, until ctx ends or the runtime closes:
// timers, expiring approvals, and runs whose process died. A long-lived program
// calls it once in a goroutine. Without it a session runs only when a call on
// this runtime names it.
func (rt *Runtime) Work(ctx context.Context) {
	defer rt.hubs.Use()()
	const batch = 64
	for !rt.closed() {
		var due []store.Info
		var err error
		asked := time.Now()
		if free := min(batch, cap(rt.slots)-len(rt.slots)); free > 0 && rt.keepingUp() {
			due, err = rt.store.ClaimDue(ctx, rt.config.Queue, free, rt.config.Lease)
		}
		if err != nil && ctx.Err() == nil {
			rt.config.Logger.Warn("cannot look for due sessions", "error", err)
		}
		for _, info := range due {
			if l := rt.newLease(&info, asked); strings.HasPrefix(info.ID, timerPrefix) {
				rt.ringInBackground(l)
			} else {
				rt.startInBackground(info.ID, l)
			}
		}
		if len(due) < batch && !pause.For(ctx, rt.config.Poll) {
			return
		}
	}
}

// startWoken runs the sessions that a broadcast has woken, if they are in this runtime's queue.
func (rt *Runtime) startWoken(ids []string) {
	for _, id := range ids {
		if queue := rt.config.Queue; queue != "" {
			if info, _ := live.Describe(rt.life, rt.store, id); info.Queue != queue { // after an error it stays due, for Work
				continue
			}
		}
		rt.startInBackground(id, nil)
	}
}

// startInBackground waits for a slot, so that a backlog cannot start all at once.
func (rt *Runtime) startInBackground(id string, claimed *lease) {
	rt.slots <- struct{}{}
	rt.start(id, claimed, func() { <-rt.slots })
}

// A runner is the one goroutine of this process that runs a session, one run after
// another. It belongs to the session's hub, so a deleted session's last run never
// holds up its successor's first. Runtime.mu guards its fields.
type runner struct {
	hub *live.Hub
	// again says that the session may be due once the present run is over.
	again bool
	// next is a lease that has already been claimed for that run.
	next *lease
	turn *Turn
}

// start makes this process run the session if it is due. Claimed is a lease that
// is already held, if any, and done is called when nothing is left to do.
func (rt *Runtime) start(id string, claimed *lease, done func()) {
	hub, current := rt.hubs.Enter(rt.life, id), true
	if claimed != nil {
		hub, current = hub.For(rt.life, live.IdentityOf(claimed.Info), claimed.Seq)
	}
	finish := func() {
		hub.Leave()
		if done != nil {
			done()
		}
	}
	if !current {
		finish()
		return
	}
	// A runner looks at again under the same lock before it ends, so no start is lost.
	rt.mu.Lock()
	r, running := rt.runners[hub]
	if !running {
		r = &runner{hub: hub}
		rt.runners[hub] = r
	}
	r.again, r.next = true, cmp.Or(claimed, r.next)
	rt.mu.Unlock()
	if running {
		finish()
		return
	}
	task := func() {
		defer finish()
		rt.runWhileDue(r)
	}
	if !rt.spawn(task) {
		task() // which only hands the lease back
	}
}

// runWhileDue is a runner's life.
func (rt *Runtime) runWhileDue(r *runner) {
	for {
		rt.mu.Lock()
		again, l := r.again, r.next
		r.again, r.next = false, nil
		if !again {
			delete(rt.runners, r.hub)
		}
		rt.mu.Unlock()
		if !again {
			return
		}
		var err error
		if l == nil && !rt.closed() {
			l, err = rt.claim(r.hub.ID())
		}
		switch {
		case l == nil:
		case r.hub.Serves(live.IdentityOf(l.Info)):
			err = rt.run(r, l)
		default: // the id has passed to another session
			rt.start(l.ID, l, nil)
		}
		if errors.Is(err, ErrClosed) {
			err = rt.handBack(l)
		}
		if err != nil && !errors.Is(err, store.ErrLeaseLost) && !r.hub.Broken(err) {
			rt.config.Logger.Error("a run was cut short and will be taken up again", "session", r.hub.ID(), "error", err)
		}
	}
}

// claim takes a session's lease, or returns nil if it is not due.
func (rt *Runtime) claim(id string) (*lease, error) {
	asked := time.Now()
	info, due, err := rt.store.Claim(rt.life, id, rt.config.Lease)
	if !due {
		return nil, err
	}
	return rt.newLease(&info, asked), err
}

// maxSetbacks is how many runs in a row may end without the store having their
// end, although it gave them a lease. By then the fault is the session's own.
const maxSetbacks = 3

// run is one run, from a claimed lease to its release. After an error the lease
// is left to run out, and the session is taken up again as after a crash.
func (rt *Runtime) run(r *runner, l *lease) error {
	ctx, cancel := context.WithCancelCause(rt.life)
	defer cancel(nil)
	t := &Turn{rt: rt, hub: r.hub, runner: r, info: l.Info, skew: l.skew, runID: NewID("run_"), began: time.Now(), cancel: cancel, mu: make(lock, 1), seq: l.Base}
	r.setTurn(rt, t)
	defer r.setTurn(rt, nil)
	r.hub.SetRun(l.Seq, cancel)
	defer r.hub.SetRun(0, nil)
	if rt.closed() { // checked only now, so that Close either finds the turn or is found
		return ErrClosed
	}
	key := keyFor(l.Info)
	err := t.handle(context.WithValue(ctx, headerKey{}, t))
	t.recheckLapsed()
	setbacks := rt.setbacks.take(key) + 1
	switch {
	case err == nil || errors.Is(err, store.ErrLeaseLost) || rt.closed():
		return err
	case setbacks >= maxSetbacks || errors.Is(err, ErrInvalid):
		if t.giveUp(err) == nil {
			return nil
		}
	}
	rt.setbacks.put(key, setbacks)
	return err
}

// setTurn shows the run to renew and to Close.
func (r *runner) setTurn(rt *Runtime, t *Turn) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	r.turn = t
}

// handle reads the log, and calls the handler until it has seen all that has arrived.
func (t *Turn) handle(ctx context.Context) error {
	handler := t.rt.handler
	if t.info.Parent != "" {
		handler = childHandler{}
	}
	if err := t.readLog(); err != nil {
		return fmt.Errorf("read session %q: %w", t.info.ID, err)
	}
	if t.lastStop() > 0 {
		t.cancel(ErrStopped)
	}
	t.Emit(event.RunStarted{})
	for {
		var rest Rest
		toldToStop := ctx.Err() != nil
		t.mu.Lock()
		t.seen = len(t.log) // even a handler that fails before it reads has had its chance
		t.mu.Unlock()
		failure := t.rt.guard("the handler", func() (err error) {
			rest, err = t.handleAsOwner(ctx, handler)
			return err
		})
		over, err := t.end(ctx, rest, failure, toldToStop)
		if over || err != nil {
			return err
		}
	}
}

// setBusy runs the goroutines that keep in touch with the store for as long as
// any session is in use or Work is running.
func (rt *Runtime) setBusy(busy bool) {
	if !busy {
		rt.stopBackground()
		return
	}
	ctx, cancel := context.WithCancel(rt.life)
	rt.renewed.Store(new(time.Now()))
	delay := min(rt.config.Poll, rt.config.Lease/8) // a quick run is over by then
	timer := time.AfterFunc(delay, func() {
		go rt.keepRenewing(ctx)
		rt.keepPolling(ctx, rt.config.Poll-delay)
	})
	rt.stopBackground = func() { timer.Stop(); cancel() }
	if relay := rt.hubs.Relay; relay != nil {
		go relay.Notices(ctx, func(n store.Notice) { rt.hubs.Notice(ctx, n) })
	}
}

// keepPolling finds what other processes have done, and takes over the runs that
// somebody here waits for if their process has died.
func (rt *Runtime) keepPolling(ctx context.Context, gap time.Duration) {
	for pause.For(ctx, gap) {
		began := time.Now()
		polled, awaited := rt.hubs.Poll(ctx, "")
		for _, id := range awaited {
			rt.start(id, nil, nil)
		}
		// With thousands of sessions, polling yields to work.
		underLoad := max(rt.config.Poll*time.Duration(1+polled/500), 20*time.Since(began))
		gap = max(rt.config.Poll, min(underLoad, rt.config.Lease/8))
	}
}

// keepRenewing has a goroutine of its own, so that a slow poll cannot let leases lapse.
func (rt *Runtime) keepRenewing(ctx context.Context) {
	for gap := rt.config.Lease/4 - time.Since(*rt.renewed.Load()); pause.For(ctx, gap); gap = rt.config.Lease / 4 {
		began := time.Now()
		err := rt.renew(ctx)
		if err == nil {
			rt.renewed.Store(&began)
		} else if ctx.Err() == nil {
			rt.config.Logger.Warn("cannot renew leases", "error", err)
		}
	}
}

// keepingUp reports whether this process's own leases are safe. If they are not,
// it is overloaded or was frozen, and the due sessions may well be its own.
func (rt *Runtime) keepingUp() bool { return time.Since(*rt.renewed.Load()) < rt.config.Lease/2 }

// renew extends all of this process's leases in one request, and ends the runs that have lost theirs.
func (rt *Runtime) renew(ctx context.Context) error {
	// A deleted session's run may share its id with a run that still has a lease.
	turns := slices.DeleteFunc(rt.turns(), func(t *Turn) bool { return t.hub.Ended() })
	if len(turns) == 0 {
		return nil
	}
	epochs, byID := make(map[string]int64, len(turns)), make(map[string]*Turn, len(turns))
	for _, t := range turns {
		epochs[t.info.ID], byID[t.info.ID] = t.info.Epoch, t
		t.hub.Repeat()
	}
	lost, err := rt.store.Renew(ctx, epochs, rt.config.Lease)
	for _, id := range lost {
		byID[id].cancel(store.ErrLeaseLost)
	}
	return err
}

// turns lists the runs in this process.
func (rt *Runtime) turns() (turns []*Turn) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	for _, r := range rt.runners {
		if r.turn != nil {
			turns = append(turns, r.turn)
		}
	}
	return turns
}

// Confirm checks that the run still has its lease, in case the process has been
// frozen since a time at which it did. It asks the store only if that was a while
// ago. Call it between the commit that announces an action and the action.
func (t *Turn) Confirm(since time.Time) error {
	ttl := t.rt.config.Lease
	if time.Since(since) < ttl/4 {
		return nil
	}
	lost, err := t.rt.store.Renew(t.rt.life, map[string]int64{t.info.ID: t.info.Epoch}, ttl)
	if err == nil && len(lost) > 0 {
		err = store.ErrLeaseLost
	}
	if err != nil {
		return t.Abandon(err)
	}
	return nil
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
	// The runtime closes or the lease is lost, which is no failure of the session.
	if cause != nil && !stopped && failure != nil {
		return true, t.passOn()
	}
	if stopped && !toldToStop {
		return false, nil // the stop may have come too late for the handler to settle what is open
	}
	// A failure is logged once, however often the release must be tried.
	var through int64
	if failure != nil && !stopped {
		through = rest.Through
		t.emit(event.Error{Message: failure.Error(), Code: fault.Code(failure)})
		t.hub.Failed(t.runID, failure)
	}
	for {
		unseen := t.firstUnseen(stopped, through)
		if unseen > 0 && failure == nil && !stopped {
			return false, nil
		}
		ended, release := t.conclude(rest, failure, stopped)
		// Input that a failed or stopped run has not taken gets a run of its own.
		if unseen > 0 {
			ended.Through, release.WakeAt = unseen-1, atOnce
			t.rt.mu.Lock()
			t.runner.again = true
			t.rt.mu.Unlock()
		}
		t.emit(ended)
		at := len(t.log) - 1
		err := t.append(&release)
		if err == nil {
			t.keepLog()
		}
		if !errors.Is(err, store.ErrConflict) {
			return true, err
		}
		// The log has grown, so this end is taken back and decided anew.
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

// conclude says how the run ended, once for the log and once for the store.
func (t *Turn) conclude(rest Rest, failure error, stopped bool) (event.RunEnded, store.Release) {
	ended := event.RunEnded{Status: event.Done, WakeAt: rest.WakeAt, Through: t.seq + int64(len(t.pending)) + 1}
	release := store.Release{Status: store.Idle, Topics: rest.Topics}
	if !rest.WakeAt.IsZero() {
		release.WakeAt = rest.WakeAt.Add(t.skew)
	}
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
	for _, e := range slices.Backward(t.log) { // a sub-agent's report comes before the run that it starts
		if _, over := e.(event.RunEnded); over {
			break
		}
		spent.Add(e)
	}
	ended.Usage, ended.Stages, ended.Since = spent.Usage, spent.Stages, fold.DelegatedSince(t.log)
	if writes := fold.RequestWrites(t.log); writes.Any() || t.couldWrite.Load() && ended.Status != event.Waiting {
		ended.Receipt = writes.Receipt()
	}
	return ended, release
}

// atOnce is a wake time that is past by any store's clock.
var atOnce = time.Unix(1, 0)

// passOn leaves an unfinished run due, for whichever process looks next.
func (t *Turn) passOn() error {
	for {
		err := t.append(&store.Release{Status: store.Running, WakeAt: atOnce, Topics: t.info.Topics})
		if !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// handBack gives up a lease that a closing runtime cannot use, and leaves the session due.
func (rt *Runtime) handBack(l *lease) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	release := &store.Release{Status: store.Running, WakeAt: atOnce, Topics: l.Topics}
	_, err := rt.store.Append(ctx, store.Commit{Session: l.ID, Epoch: l.Epoch, Release: release})
	return err
}

// giveUp ends a run that would only be cut short again. It drops what could not
// be stored, and logs why as the run's failure.
func (t *Turn) giveUp(why error) error {
	t.rt.config.Logger.Error("a run cannot go on", "session", t.info.ID, "error", why)
	message := strings.ToValidUTF8(why.Error(), "\uFFFD")
	if err := t.rt.endChild(t.rt.life, t.info, event.Failed, message); err != nil {
		t.rt.config.Logger.Error("cannot tell a parent that its sub-agent has failed", "session", t.info.ID, "error", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log = slices.DeleteFunc(t.log, func(e event.Event) bool { return e.Head().Seq == 0 })
	t.pending, t.blobs, t.base, t.err = nil, nil, 0, nil
	t.book.Stored()
	info, err := t.Session().Info(t.rt.life)
	if err != nil {
		return err
	}
	stopped := t.lastStop() > 0
	if !slices.ContainsFunc(t.log, func(e event.Event) bool { return e.Head().RunID == t.runID }) {
		t.emit(event.RunStarted{})
	}
	t.seq = info.Seq // the log may be what cannot be read
	t.emit(event.Error{Message: message, Code: fault.Code(why)})
	t.hub.Failed(t.runID, why)
	ended, release := t.conclude(Rest{}, errors.New(message), stopped)
	t.emit(ended)
	return t.append(&release)
}
