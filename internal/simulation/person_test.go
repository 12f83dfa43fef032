package simulation

import (
	"context"
	"fmt"
	"slices"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/store"
)

const session = "s"

// send gives a new job, and tries again with the same id until it is acknowledged.
func (w *world) send(runtime func() *errand.Runtime) {
	w.mu.Lock()
	w.jobs++
	text := errand.Text(fmt.Sprint("job ", w.jobs))
	w.mu.Unlock()
	text.ID = text.Text
	for {
		if _, err := runtime().Session(session).Send(w.ctx, text); err == nil {
			break
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acked = append(w.acked, audit.Input{Session: session, ID: text.ID})
}

// meddle acts through a process of its own, which dies before it can run anything.
func (w *world) meddle() {
	rt := errand.New(nil, errand.Config{Store: unclaiming{w.store}})
	switch w.roll(4) {
	case 0:
		_ = rt.Session(session).Stop(w.ctx)
	case 1:
		w.answer(rt)
	default:
		w.send(func() *errand.Runtime { return rt })
	}
}

type unclaiming struct{ store.Store }

func (u unclaiming) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	c.Claim = 0
	return u.Store.Append(ctx, c)
}

func (unclaiming) Claim(context.Context, string, time.Duration) (store.Info, bool, error) {
	return store.Info{}, false, nil
}

// answer replies to the first request that waits. The person finds out what the
// API did, once no request is on its way there.
func (w *world) answer(rt *errand.Runtime) {
	pending, _ := rt.Session(session).Pending(w.ctx)
	if len(pending) == 0 {
		return
	}
	a := errand.Answer{Decision: event.Approve}
	switch asked := pending[w.roll(len(pending))].(type) {
	case event.ApprovalRequested:
		a.RequestID = asked.RequestID
		if w.roll(8) == 0 {
			a.Decision = event.Deny
		}
	case event.InputRequested:
		outcome := []string{event.OutcomeRetry, event.OutcomeNotHappened}[w.roll(2)]
		w.mu.Lock()
		busy := w.inFlight > 0
		if slices.Contains(w.effects, audit.Effect{Arguments: string(asked.Arguments)}) {
			outcome = event.OutcomeHappened
		}
		w.mu.Unlock()
		if busy {
			return
		}
		a.RequestID, a.Value = asked.RequestID, fmt.Appendf(nil, `{"outcome":%q}`, outcome)
	}
	_, _ = rt.Session(session).Answer(w.ctx, a) // a lost answer is given again
}

// attend answers until the session has rested for longer than any freeze.
func (w *world) attend() {
	for quiet, rounds := 0, 0; quiet < 2 && rounds < 200; rounds++ {
		synctest.Wait()
		infos, _ := w.store.Infos(w.ctx, session)
		switch info := infos[0]; {
		case info.Status == store.Waiting && !info.Due:
			go w.answer(w.anyRuntime())
			quiet = 0
			time.Sleep(time.Second)
		case (info.Status == store.Idle || info.Status == store.Stopped) && !info.Due:
			quiet++
			time.Sleep(2 * lease)
		default:
			quiet = 0
			time.Sleep(lease / 2)
		}
	}
}
