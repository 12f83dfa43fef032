package errand_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A skewed store takes and gives wake times by a clock that is ahead of ours.
type skewed struct {
	store.Store
	ahead time.Duration
}

func (s skewed) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if c.Release != nil && !c.Release.WakeAt.IsZero() {
		c.Release = &store.Release{Status: c.Release.Status, Topics: c.Release.Topics, WakeAt: c.Release.WakeAt.Add(-s.ahead)}
	}
	receipt, err := s.Store.Append(ctx, c)
	if receipt.Claimed != nil {
		receipt.Claimed.WakeAt = receipt.Claimed.WakeAt.Add(s.ahead)
	}
	return receipt, err
}

func (s skewed) Claim(ctx context.Context, id string, ttl time.Duration) (store.Info, bool, error) {
	info, due, err := s.Store.Claim(ctx, id, ttl)
	info.WakeAt = info.WakeAt.Add(s.ahead)
	return info, due, err
}

func (s skewed) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]store.Info, error) {
	infos, err := s.Store.ClaimDue(ctx, queue, limit, ttl)
	for i := range infos {
		infos[i].WakeAt = infos[i].WakeAt.Add(s.ahead)
	}
	return infos, err
}

func TestAnApprovalExpiresOnTimeWhateverTheStoresClockSays(t *testing.T) {
	for _, ahead := range []time.Duration{-10 * time.Minute, 0, 10 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			agent := &errand.Agent{Model: relay(call("pay", "{}")), Tools: tool.Set{new(ledger).write("pay", "", nil)}, Approval: errand.Approval{Expiry: time.Minute}}
			rt := newRuntime(t, agent, errand.Config{Store: skewed{new(store.Memory), ahead}})
			go rt.Work(t.Context())
			s := rt.Session("s")
			run(t, s, "Pay", event.Waiting)
			time.Sleep(59 * time.Second)
			equal(t, len(only[event.RunStarted](logOf(t, s))), 1)
			time.Sleep(2 * time.Second)
			equal(t, len(only[event.RunStarted](logOf(t, s))), 2)
			equal(t, last[event.RunEnded](t, logOf(t, s)).Status, event.Done)
		})
	}
}

func TestATimerKeepsItsPaceWhateverTheStoresClockSays(t *testing.T) {
	for _, ahead := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			var runs atomic.Int32
			rt := newRuntime(t, handleFunc(func(context.Context, *errand.Turn) (errand.Rest, error) {
				runs.Add(1)
				return errand.Rest{For: event.ForTimer, WakeAt: time.Now().Add(10 * time.Second)}, nil
			}), errand.Config{Store: skewed{new(store.Memory), ahead}})
			go rt.Work(t.Context())
			send(t, rt.Session("s"), "Tick")
			time.Sleep(35 * time.Second)
			equal(t, runs.Load(), 4)
		})
	}
}

// A picky store refuses some commits for ever, and counts how often it is polled.
type picky struct {
	store.Store
	refuses func(store.Commit) bool
	polls   atomic.Int32
}

func (p *picky) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if p.refuses != nil && p.refuses(c) {
		return store.Receipt{}, errors.New("the row is too large")
	}
	return p.Store.Append(ctx, c)
}

func (p *picky) Infos(ctx context.Context, ids ...string) ([]store.Info, error) {
	p.polls.Add(1)
	return p.Store.Infos(ctx, ids...)
}

func holdsMessage(c store.Commit) bool {
	return slices.ContainsFunc(c.Events, func(e event.Event) bool { return e.Name() == "llm.message" })
}

func TestARunThatCanNeverBeStoredComesToRest(t *testing.T) {
	badTopic := handleFunc(func(context.Context, *errand.Turn) (errand.Rest, error) {
		return errand.Rest{Topics: []string{strings.Repeat("t", 2000)}}, nil
	})
	for name, c := range map[string]struct {
		handler errand.Handler
		refuses func(store.Commit) bool
		stop    bool
		status  store.Status
		says    string
	}{
		"an invalid commit":     {handler: badTopic, status: store.Failed, says: "the limit is 1024"},
		"a refused event":       {handler: polite(), refuses: holdsMessage, status: store.Failed, says: "too large"},
		"a refused child":       {handler: tree(new(ledger)), refuses: func(c store.Commit) bool { return c.Meta.Parent != "" }, status: store.Failed, says: "too large"},
		"and a stop":            {handler: tree(new(ledger)), refuses: func(c store.Commit) bool { return c.Meta.Parent != "" }, stop: true, status: store.Stopped, says: "too large"},
		"a child's own failure": {handler: tree(new(ledger)), refuses: func(c store.Commit) bool { return c.Session != "s" && holdsMessage(c) }, status: store.Idle, says: "the agent manager failed"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rt := newRuntime(t, c.handler, errand.Config{Store: &picky{Store: new(store.Memory), refuses: c.refuses}})
				go rt.Work(t.Context())
				s := rt.Session("s")
				send(t, s, "Go")
				time.Sleep(time.Second)
				if c.stop {
					equal(t, s.Stop(t.Context()), nil)
				}
				time.Sleep(time.Minute)
				info, _ := s.Info(t.Context())
				equal(t, info.Status, c.status)
				equal(t, info.WakeAt.IsZero(), true)
				contains(t, logOf(t, s).String(), c.says)
			})
		})
	}
}

func TestStopEndsAFailedRunsRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := newRuntime(t, handleFunc(func(ctx context.Context, _ *errand.Turn) (errand.Rest, error) {
			if ctx.Err() != nil {
				return errand.Rest{}, nil
			}
			return errand.Rest{WakeAt: time.Now().Add(time.Minute)}, errors.New("try later")
		}), errand.Config{})
		go rt.Work(t.Context())
		s := rt.Session("s")
		send(t, s, "Go")
		synctest.Wait()
		equal(t, s.Stop(t.Context()), nil)
		time.Sleep(2 * time.Minute)
		equal(t, last[event.RunEnded](t, logOf(t, s)).Status, event.Stopped)
	})
}

func TestALongPollIsKeptToAndLeasesAreStillRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := &picky{Store: new(store.Memory)}
		s := start(t, handleFunc(func(context.Context, *errand.Turn) (errand.Rest, error) {
			time.Sleep(40 * time.Second)
			return errand.Rest{}, nil
		}), errand.Config{Store: db, Poll: 10 * time.Second})
		send(t, s, "Go")
		synctest.Wait()
		db.polls.Store(0)
		time.Sleep(35 * time.Second)
		equal(t, db.polls.Load(), 3)
		info, _ := s.Info(t.Context())
		equal(t, info.Due, false)
		time.Sleep(10 * time.Second)
	})
}

func TestAPanicsStackIsLoggedAtTheDefaultLevel(t *testing.T) {
	var log strings.Builder
	s := start(t, handleFunc(func(context.Context, *errand.Turn) (errand.Rest, error) { panic("oops") }), errand.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	contains(t, errOf(s.Ask(t.Context(), "Go")).Error(), "the handler panicked")
	contains(t, log.String(), "level=ERROR", "lease_test.go")
}
