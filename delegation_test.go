package errand_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A handleFunc is the plainest wrapper: it shows nothing of what it calls.
type handleFunc func(context.Context, *errand.Turn) (errand.Rest, error)

func (f handleFunc) Handle(ctx context.Context, t *errand.Turn) (errand.Rest, error) {
	return f(ctx, t)
}

type unwrapping struct{ errand.Handler }

func (u unwrapping) Unwrap() errand.Handler { return u.Handler }

func firstChild(t *testing.T, s *errand.Session) string {
	t.Helper()
	return last[event.Hierarchy](t, logOf(t, s)).Child
}

func TestDeletingAWaitingChildLetsItsParentGoOn(t *testing.T) {
	for _, depth := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			var l ledger
			rt := newRuntime(t, tree(&l), errand.Config{})
			s := rt.Session("s")
			run(t, s, "Go", event.Waiting)
			child := s
			for range depth {
				child = rt.Session(firstChild(t, child))
			}
			equal(t, child.Delete(t.Context()), nil)
			synctest.Wait()
			all := logOf(t, s)
			equal(t, last[event.RunEnded](t, all).Status, event.Done)
			contains(t, last[event.Message](t, all).Text, "its session was deleted")
			pending, _ := s.Pending(t.Context())
			equal(t, len(pending), 0)
			l.expect(t)
		})
	}
}

func TestDeletingAWorkingChildEndsOnlyItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		lead := tree(&l)
		lead.Team[0].Team[0].Tools = tool.Set{l.read("pay", "", hangs)}
		rt := newRuntime(t, lead, errand.Config{})
		s := rt.Session("s")
		time.AfterFunc(time.Second, func() { _ = rt.Session(firstChild(t, s)).Delete(t.Context()) })
		contains(t, last[event.Message](t, run(t, s, "Go", event.Done)).Text, "its session was deleted")
		l.expect(t, "pay{}")
	})
}

func TestAnAnswerDoesNotBringBackAChildThatTheStoreHasLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		rt := newRuntime(t, tree(&l), errand.Config{})
		s := rt.Session("s")
		run(t, s, "Go", event.Waiting)
		equal(t, rt.Store().Delete(t.Context(), firstChild(t, s)), nil)
		contains(t, last[event.Message](t, answer(t, s, yes, event.Done)).Text, "its session was deleted")
		l.expect(t)
	})
}

func TestTheLongestSessionIDCanDelegate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		rt := newRuntime(t, tree(&l), errand.Config{})
		s := rt.Session(strings.Repeat("s", 256))
		run(t, s, "Go", event.Waiting)
		answer(t, s, yes, event.Done)
		l.expect(t, "pay{}")
		equal(t, last[event.RunEnded](t, logOf(t, rt.Session(firstChild(t, s)))).Status, event.Done)
	})
}

func TestAWrappedAgentDelegatesAcrossARestart(t *testing.T) {
	for name, wrap := range map[string]func(*errand.Agent) errand.Handler{
		"plain":  func(a *errand.Agent) errand.Handler { return handleFunc(a.Handle) },
		"unwrap": func(a *errand.Agent) errand.Handler { return unwrapping{unwrapping{a}} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var l ledger
				config := errand.Config{Store: new(store.Memory)}
				run(t, start(t, wrap(tree(&l)), config), "Go", event.Waiting)
				all := answer(t, start(t, wrap(tree(&l)), config), yes, event.Done)
				equal(t, last[event.Message](t, all).Text, `<<<{"ok":true}>>>`)
				l.expect(t, "pay{}")
			})
		})
	}
}

func TestAPlainWrappersGrandchildGoesOnAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int32
		lead := tree(new(ledger))
		lead.Team[0].Team[0].Tools = tool.Set{new(ledger).read("pay", "", func(ctx context.Context, c tool.Call) (tool.Result, error) {
			if attempts.Add(1) == 1 {
				return hangs(ctx, c)
			}
			return returns("7")(ctx, c)
		})}
		db := new(store.Memory)
		first := &mortal{Store: db}
		send(t, start(t, handleFunc(lead.Handle), errand.Config{Store: first}), "Go")
		synctest.Wait()
		first.dead.Store(true)

		second := newRuntime(t, handleFunc(lead.Handle), errand.Config{Store: db})
		go second.Work(t.Context())
		time.Sleep(10 * time.Second)
		equal(t, last[event.Message](t, logOf(t, second.Session("s"))).Text, "<<<7>>>")
	})
}

func TestAWrapperKeepsWhatItsAgentHeeds(t *testing.T) {
	s := start(t, unwrapping{&errand.Agent{Model: relay(say("Hi"))}}, errand.Config{})
	_, err := drain(s.Run(t.Context(), event.Signal{Topic: "noise"}))
	equal(t, err, nil)
	equal(t, logOf(t, s).names(), "signal.noise")
}

func TestAParentsModelIsNotToldWhatAChildsProviderSaid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lead := tree(new(ledger))
		lead.Team[0].Model = modeltest.Always(modeltest.Fail(errors.New("no route to billing.internal")))
		rt := newRuntime(t, lead, errand.Config{})
		s := rt.Session("s")
		told := last[event.Message](t, run(t, s, "Go", event.Done)).Text
		contains(t, told, "the agent manager failed")
		equal(t, strings.Contains(told, "billing.internal"), false)
		contains(t, last[event.RunEnded](t, logOf(t, rt.Session(firstChild(t, s)))).Error, "billing.internal")
	})
}
