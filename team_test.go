package errand_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// relay is a model that takes one step and then repeats the results.
func relay(first modeltest.Step) *modeltest.Model {
	return modeltest.Always(func(req *model.Request) (model.Reply, error) {
		var results []string
		for i := len(req.Messages) - 1; req.Messages[i].Role == model.RoleTool; i-- {
			results = append([]string{req.Messages[i].Text}, results...)
		}
		if results == nil {
			return first(req)
		}
		return say("<" + strings.Join(results, "+") + ">")(req)
	})
}

func to(agent string) string { return `{"agent":"` + agent + `","task":"Do it"}` }

func TestChildrenRunInParallelAndStreamToTheParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		worker := func(name string) *errand.Agent {
			return &errand.Agent{Name: name, Model: streams(model.Chunk{Text: name}, model.Chunk{Reply: &model.Reply{Text: name, Usage: event.Usage{Input: 1000}}})}
		}
		broken := &errand.Agent{Name: "c", Model: modeltest.New(modeltest.Fail(errors.New("no model")))}
		lead := &errand.Agent{Model: relay(calls("delegate", to("a"), "delegate", to("b"), "delegate", to("c"))), Team: []*errand.Agent{worker("a"), worker("b"), broken}}
		s := start(t, lead, errand.Config{})
		began := time.Now()
		all := run(t, s, "Go", event.Done)
		equal(t, time.Since(began), 2*time.Second)
		equal(t, last[event.Message](t, all).Text, "<a+b+the agent c failed: the operator can read the cause in that agent's log. Part of the task may have been done>")
		texts := map[string]string{}
		for _, d := range only[event.TextDelta](all) {
			texts[d.Path] += d.Text
		}
		equal(t, texts["a"]+texts["b"], "ab")
		spent, _ := s.Spending(t.Context())
		equal(t, spent.Stages[event.StageDelegate].Input, 2000)
	})
}

func tree(l *ledger) *errand.Agent {
	clerk := &errand.Agent{Name: "clerk", Model: relay(call("pay", "{}")), Tools: tool.Set{l.write("pay", "", nil)}, Approval: errand.Approval{Autonomy: errand.Full, Auto: "itself"}}
	manager := &errand.Agent{Name: "manager", Model: relay(call("delegate", to("clerk"))), Team: []*errand.Agent{clerk}}
	return &errand.Agent{Name: "lead", Model: relay(call("delegate", to("manager"))), Team: []*errand.Agent{manager}}
}

func TestAGrandchildsApprovalParksTheTreeAndSurvivesARestart(t *testing.T) {
	var l ledger
	open := sqliteFile(t)
	first := errand.New(tree(&l), open())
	asked := only[event.ApprovalRequested](run(t, first.Session("s"), "Go", event.Waiting))
	equal(t, fmt.Sprint(len(asked), asked[0].Path), "1manager/clerk") // the lead's policy binds the clerk
	equal(t, first.Close(t.Context()), nil)

	rt := newRuntime(t, tree(&l), open())
	all := answer(t, rt.Session("s"), yes, event.Done)
	equal(t, last[event.Message](t, all).Text, `<<<{"ok":true}>>>`)
	equal(t, only[event.CallEnded](all)[0].Path, "manager/clerk")
	l.expect(t, "pay{}")

	child := only[event.Hierarchy](logOf(t, rt.Session("s")))[0].Child
	equal(t, rt.Session("s").Delete(t.Context()), nil)
	if _, err := rt.Session(child).Info(t.Context()); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the child gave %v", err)
	}
}

func TestNewTextWithdrawsAGrandchildsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		lead := tree(&l)
		lead.Model = modeltest.New(call("delegate", to("manager")), say("Dropped."))
		s := start(t, lead, errand.Config{})
		run(t, s, "Go", event.Waiting)
		equal(t, last[event.Message](t, run(t, s, "Forget it", event.Done)).Text, "Dropped.")
		if _, err := s.Answer(t.Context(), yes); !errors.Is(err, errand.ErrNotPending) {
			t.Errorf("got %v", err)
		}
		l.expect(t)
	})
}

func TestAStopFlowsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lead := tree(new(ledger))
		lead.Team[0].Team[0].Tools = tool.Set{new(ledger).read("pay", "", hangs)}
		rt := newRuntime(t, lead, errand.Config{})
		s := rt.Session("s")
		send(t, s, "Go")
		synctest.Wait()
		equal(t, s.Stop(t.Context()), nil)
		time.Sleep(time.Second)
		for id, depth := "s", 0; depth < 3; depth++ {
			all := logOf(t, rt.Session(id))
			equal(t, last[event.RunEnded](t, all).Status, event.Stopped)
			equal(t, all.statuses(), "cancelled")
			for _, h := range only[event.Hierarchy](all) {
				id = cmp.Or(h.Child, id)
			}
		}
	})
}

func TestDepthFanOutAndBudgetAreLimited(t *testing.T) {
	loop := &errand.Agent{Name: "loop", Model: relay(call("delegate", to("loop"))), Limits: errand.Limits{Depth: 2}}
	loop.Team = []*errand.Agent{loop}
	text, _ := start(t, loop, errand.Config{}).Ask(t.Context(), "Go")
	contains(t, text, "<<<sub-agents may nest only 2 deep")

	spender := &errand.Agent{Name: "a", Model: modeltest.Always(call("r", "{}")), Tools: tool.Set{new(ledger).read("r", "", nil)}}
	lead := &errand.Agent{Model: relay(calls("delegate", to("a"), "delegate", to("a"))), Team: []*errand.Agent{spender}, Limits: errand.Limits{Children: 1, Tokens: 4000}}
	text, _ = start(t, lead, errand.Config{}).Ask(t.Context(), "Go")
	contains(t, text, "token limit", "only 1 sub-agents")
}

func TestAToolThatTheParentDeniesIsDeniedToItsChild(t *testing.T) {
	var l ledger
	lead := tree(&l)
	denied := l.write("pay", "", nil)
	denied.Permission = tool.Deny
	lead.Tools, lead.Approval = tool.Set{denied}, auto
	text, _ := start(t, lead, errand.Config{}).Ask(t.Context(), "Go")
	contains(t, text, "may not use pay")
	l.expect(t)
}

func TestAHandoverLasts(t *testing.T) {
	var l ledger
	m := modeltest.New(call("refund", "{}"), say("Refunded."), say("Still me."))
	billing := &errand.Agent{Name: "billing", Instructions: "You do billing.", Model: m, Tools: tool.Set{l.write("refund", "", nil)}, Approval: auto}
	desk := &errand.Agent{Model: modeltest.New(call("hand_over", `{"agent":"billing"}`)), Handovers: []*errand.Agent{billing}}
	open := sqliteFile(t)
	equal(t, last[event.Hierarchy](t, run(t, start(t, desk, open()), "A refund", event.Waiting)).Phase, event.Handover)
	answer(t, start(t, desk, open()), yes, event.Done)
	equal(t, last[event.Message](t, run(t, start(t, desk, open()), "Thanks", event.Done)).Text, "Still me.")
	contains(t, m.Requests()[0].System+shown(m), "You do billing.", "user: A refund")
}

func TestAParentsPersonalFieldsBindItsChild(t *testing.T) {
	var l ledger
	tools := tool.Set{l.write("pay", `{"type":"object","properties":{"iban":{"type":"string"}},"required":["iban"]}`, nil)}
	w := &errand.Agent{Name: "w", Tools: tools, Model: modeltest.New(call("pay", `{"iban":"made-up"}`), say("x"))}
	s := start(t, &errand.Agent{Approval: auto, Model: modeltest.New(call("delegate", to("w")), say("ok")), Tools: tools, Team: []*errand.Agent{w},
		Personal: func(_ *tool.Tool, f tool.Field) bool { return f.Name == "iban" }}, errand.Config{})
	_, _ = drain(s.Run(t.Context(), errand.Text("go")))
	l.expect(t)
}

func TestAParentsLimitsAndPricesBindItsChild(t *testing.T) {
	var l ledger
	n := 0
	cm := modeltest.Always(func(*model.Request) (model.Reply, error) {
		n++
		if n == 20 {
			return model.Reply{Text: "x"}, nil
		}
		return model.Reply{Calls: []model.Call{{Name: "a", Arguments: "{}"}}, Usage: event.Usage{Input: 50000, Output: 10}}, nil
	})
	w := &errand.Agent{Name: "w", Tools: tool.Set{l.read("a", "", nil)}, Model: cm}
	m := modeltest.New(call("delegate", to("w")), say("ok"))
	s := start(t, &errand.Agent{Model: m, Team: []*errand.Agent{w}, Limits: errand.Limits{Cost: 0.10, Steps: 3}, Prices: errand.Prices{m.Info().Name: {Input: 10, Output: 10}}}, errand.Config{})
	_, err := drain(s.Run(t.Context(), errand.Text("go")))
	u, _ := s.Spending(t.Context())
	if n > 3 {
		t.Errorf("child made %d requests, usage %+v err %v", n, u.Usage, err)
	}
}

func TestAllowingAChildsToolCoversThatAgentOnly(t *testing.T) {
	var l, mine ledger
	w := &errand.Agent{Name: "w", Tools: tool.Set{l.write("send", "", nil)}, Model: modeltest.New(call("send", "{}"), say("x"), call("send", "{}"), say("x"))}
	s := start(t, &errand.Agent{Tools: tool.Set{mine.write("send", "", nil)}, Model: modeltest.New(call("delegate", to("w")), call("send", "{}"), call("delegate", to("w")), say("ok")), Team: []*errand.Agent{w}}, errand.Config{})
	run(t, s, "go", event.Waiting)
	all := answer(t, s, errand.Answer{Decision: event.Approve, Always: true}, event.Waiting)
	equal(t, last[event.ApprovalRequested](t, all).Path, "")
	mine.expect(t)
	answer(t, s, yes, event.Done)
	l.expect(t, "send{}", "send{}")
}

func TestAChildsExpiredApprovalEndsOnResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		w := &errand.Agent{Name: "w", Tools: tool.Set{l.write("pay", "", nil)}, Model: modeltest.New(call("pay", "{}"), say("x"))}
		s := start(t, &errand.Agent{Approval: errand.Approval{Expiry: time.Minute}, Model: modeltest.New(call("delegate", to("w")), say("ok")), Team: []*errand.Agent{w}}, errand.Config{})
		run(t, s, "go", event.Waiting)
		time.Sleep(time.Hour)
		for range 3 {
			after, _ := s.Resume(t.Context())
			all, _ := drain(s.Follow(t.Context(), after))
			p, _ := s.Pending(t.Context())
			if st := last[event.RunEnded](t, all).Status; st == event.Waiting {
				t.Errorf("%s with %d pending", st, len(p))
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestResumeTakesOverADeadChild(t *testing.T) {
	for _, far := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			agent := func(f tool.Func, steps ...modeltest.Step) *errand.Agent {
				var l ledger
				w := &errand.Agent{Name: "w", Tools: tool.Set{l.read("a", "", f)}, Model: modeltest.New(steps[1])}
				return &errand.Agent{Model: modeltest.New(steps[0]), Team: []*errand.Agent{w}}
			}
			var mem store.Store = new(store.Memory)
			db := &mortal{Store: mem}
			one := errand.New(agent(hangs, call("delegate", to("w")), call("a", "{}")), errand.Config{Store: db})
			send(t, one.Session("s"), "go")
			synctest.Wait()
			db.dead.Store(true)
			_ = one.Close(t.Context())
			if far {
				mem = distant{mem}
			}
			s := start(t, agent(nil, say("ok"), say("x")), errand.Config{Store: mem})
			after, _ := s.Resume(t.Context())
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			if _, err := drain(s.Follow(ctx, after)); err != nil {
				t.Error("far", far, err)
			}
		})
	}
}

func TestChildrensArtifactsReachTheParent(t *testing.T) {
	mk := call("create_artifact", `{"name":"r.md","content":"x"}`)
	w := &errand.Agent{Name: "w", Builtins: tool.Set{builtin.Artifacts()}, Model: modeltest.New(mk, say("x"), mk, say("x"))}
	m := modeltest.New(call("delegate", to("w")), call("delegate", to("w")), say("ok"))
	s := start(t, &errand.Agent{Model: m, Team: []*errand.Agent{w}}, errand.Config{})
	run(t, s, "go", event.Done)
	contains(t, shown(m), "r.md")
	equal(t, last[event.Artifact](t, logOf(t, s)).Version, 2)
}

func TestAChildTakesNoMessages(t *testing.T) {
	w := &errand.Agent{Name: "w", Model: modeltest.New(say("x"), say("y"))}
	rt := newRuntime(t, &errand.Agent{Model: modeltest.New(call("delegate", to("w")), say("ok")), Team: []*errand.Agent{w}}, errand.Config{})
	id := only[event.Hierarchy](run(t, rt.Session("s"), "go", event.Done))[0].Child
	_, err := rt.Session(id).Ask(t.Context(), "more")
	contains(t, fmt.Sprint(err), `write to session "s"`)
}

// distant is a store a few milliseconds away.
type distant struct{ store.Store }

func (f distant) Infos(ctx context.Context, ids ...string) ([]store.Info, error) {
	time.Sleep(2 * time.Millisecond)
	return f.Store.Infos(ctx, ids...)
}

func (f distant) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	time.Sleep(3 * time.Millisecond)
	return f.Store.Append(ctx, c)
}

func TestAChildWhoseParentIsGoneEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := newRuntime(t, tree(new(ledger)), errand.Config{})
		task := event.Hierarchy{Phase: event.ChildBegan, Agent: "clerk", Mandate: &event.Mandate{Above: []string{"lead"}, Tokens: 1000}}
		_, err := rt.Store().Append(t.Context(), store.Commit{Session: "gone~1", Meta: store.Meta{Parent: "gone"}, Events: []event.Event{task, errand.Text("Pay")}, Wake: true})
		equal(t, err, nil)
		go rt.Work(t.Context())
		time.Sleep(time.Minute)
		ends := only[event.RunEnded](logOf(t, rt.Session("gone~1")))
		equal(t, len(ends), 1)
		contains(t, ends[0].Error, "parent is gone")
	})
}
