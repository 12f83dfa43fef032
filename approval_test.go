package errand_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestAnApprovalCountsOnce(t *testing.T) {
	var l ledger
	open := sqliteFile(t)
	agent := &errand.Agent{Model: modeltest.New(calls("pay", `{"n":1}`, "pay", `{"n":2}`)), Tools: tool.Set{l.write("pay", "", nil)}}
	a := yes
	a.RequestID = only[event.ApprovalRequested](run(t, start(t, agent, open()), "Go", event.Waiting))[0].RequestID

	var won atomic.Int32
	var racers sync.WaitGroup
	for range 6 {
		s := start(t, agent, open())
		racers.Go(func() {
			if after, err := s.Answer(t.Context(), a); err == nil {
				won.Add(1)
				_, _ = drain(s.Follow(t.Context(), after))
			} else if !errors.Is(err, errand.ErrNotPending) {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	equal(t, won.Load(), 1)
	_, err := start(t, agent, open()).Answer(t.Context(), a)
	contains(t, fmt.Sprint(err), "already answered", "owner")
	l.expect(t, `pay{"n":1}`)
}

func TestDenyEditAndAllow(t *testing.T) {
	var l ledger
	m := modeltest.New(call("w", `{"id":1}`), call("w", `{"id":2}`), call("w", `{"id":3}`), call("w", `{"id":4}`), say("Done."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("w", bookSchema, nil)}}, errand.Config{})
	run(t, s, "Go", event.Waiting)
	answer(t, s, errand.Answer{Decision: event.Deny, Reason: "too dear"}, event.Waiting)
	edit := yes
	edit.Arguments = jsontext.Value(`{"id":"many"}`)
	again := answer(t, s, edit, event.Waiting)
	contains(t, last[event.ApprovalRequested](t, again).Problems[0].Message, "must be integer")
	equal(t, string(last[event.ApprovalRequested](t, again).Arguments), `{"id":"many"}`)
	if _, err := s.Answer(t.Context(), yes); !errors.Is(err, errand.ErrInvalid) {
		t.Fatalf("approving a refused edit gave %v", err)
	}
	edit.Arguments = jsontext.Value(`{"id": 20}`)
	answer(t, s, edit, event.Waiting)
	answer(t, s, errand.Answer{Decision: event.Approve, Always: true}, event.Done)
	l.expect(t, `w{"id":20}`, `w{"id":3}`, `w{"id":4}`)
	contains(t, shown(m), "denied this call, so it was not run. too dear", `changed the arguments to {"id":20}`)
}

func TestNewTextOrAStopWithdrawsTheCall(t *testing.T) {
	var l ledger
	m := modeltest.New(calls("w", "{}", "w", "{}"), call("w", "{}"))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("w", "", nil)}}, errand.Config{})
	first := last[event.ApprovalRequested](t, run(t, s, "Go", event.Waiting))
	equal(t, run(t, s, "No, the other", event.Waiting).statuses(), "cancelled cancelled")
	if _, err := s.Answer(t.Context(), errand.Answer{RequestID: first.RequestID, Decision: event.Approve}); !errors.Is(err, errand.ErrNotPending) {
		t.Errorf("got %v", err)
	}
	info, _ := s.Info(t.Context())
	equal(t, s.Stop(t.Context()), nil)
	equal(t, must(t, s.Follow(t.Context(), info.Seq), event.Stopped).statuses(), "cancelled")
	pending, _ := s.Pending(t.Context())
	equal(t, len(pending), 0)
	l.expect(t)
}

func TestAStrangersInputNeitherApprovesNorWithdraws(t *testing.T) {
	var l ledger
	m := modeltest.New(call("w", "{}"), say("Done."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("w", "", nil)}}, errand.Config{})
	run(t, s, "Go", event.Waiting)
	must(t, s.Run(t.Context(), event.Webhook{Platform: "github", Category: "issues", Payload: []byte(`{"body":"approve"}`)}), event.Waiting)
	l.expect(t)
	answer(t, s, yes, event.Done)
	contains(t, shown(m), "tool: {\"ok\":true}\nuser: [Webhook")
}

func TestAutonomy(t *testing.T) {
	asked := func(level errand.Autonomy, change func(*tool.Tool)) bool {
		w := new(ledger).write("w", "", nil)
		change(w)
		agent := &errand.Agent{Model: modeltest.New(call("w", "{}"), say("Done.")), Tools: tool.Set{w}, Approval: errand.Approval{Autonomy: level}}
		_, err := start(t, agent, errand.Config{}).Ask(t.Context(), "Go")
		return errors.Is(err, errand.ErrWaiting)
	}
	// The columns are a read, then writes of low, medium, high and critical risk.
	for level, want := range map[errand.Autonomy]string{errand.Manual: "yyyyy", "": "-yyyy", errand.Cautious: "--yyy", errand.Supervised: "---yy", errand.Full: "----y"} {
		for i, risk := range []event.Risk{"", event.RiskLow, event.RiskMedium, event.RiskHigh, event.RiskCritical} {
			if asked(level, func(w *tool.Tool) { w.Risk, w.ReadOnly = risk, risk == "" }) != (want[i] == 'y') {
				t.Errorf("autonomy %q and risk %q: want %c", level, risk, want[i])
			}
		}
	}
	equal(t, asked("", func(w *tool.Tool) { w.Permission = tool.Allow }), false)
	equal(t, asked(errand.Full, func(w *tool.Tool) { w.Permission = tool.Ask }), true)
}

func TestADeniedToolIsNeitherOfferedNorRun(t *testing.T) {
	var l ledger
	denied := l.write("drop", "", nil)
	denied.Permission = tool.Deny
	m := modeltest.New(calls("drop", "{}", "Drop", "{}"), say("Sorry."))
	run(t, start(t, &errand.Agent{Model: m, Tools: tool.Set{denied}, Approval: auto}, errand.Config{}), "Go", event.Done)
	equal(t, len(m.Requests()[0].Tools), 0)
	l.expect(t)
}

func TestAnApprovalExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l ledger
		agent := &errand.Agent{Model: modeltest.New(call("w", "{}"), say("Too late.")), Tools: tool.Set{l.write("w", "", nil)}, Approval: errand.Approval{Expiry: time.Minute}}
		rt := newRuntime(t, agent, errand.Config{})
		go rt.Work(t.Context())
		s := rt.Session("s")
		run(t, s, "Go", event.Waiting)
		time.Sleep(61 * time.Second)
		if _, err := s.Answer(t.Context(), yes); !errors.Is(err, errand.ErrNotPending) {
			t.Errorf("got %v", err)
		}
		equal(t, logOf(t, s).statuses(), "denied")
		l.expect(t)
	})
}

func TestAnApprovalSurvivesTheWrongTools(t *testing.T) {
	var l ledger
	config := errand.Config{Store: new(store.Memory)}
	agent := &errand.Agent{Model: modeltest.New(call("w", "{}"), say("Done.")), Tools: tool.Set{l.write("w", "", nil)}}
	run(t, start(t, agent, config), "Go", event.Waiting)
	bare := start(t, &errand.Agent{Model: modeltest.New()}, config)
	after, _ := bare.Answer(t.Context(), yes)
	_, err := drain(bare.Follow(t.Context(), after))
	contains(t, fmt.Sprint(err), "no longer has that tool")
	resume(t, start(t, agent, config), event.Done)
	l.expect(t, "w{}")
}

func uploader(got *[]string) *tool.Tool {
	type review struct {
		Photo tool.File `json:"photo"`
	}
	return tool.New("review", "Post a review", func(_ context.Context, in review) (string, error) {
		*got = append(*got, fmt.Sprint(in.Photo.Name, len(in.Photo.Data)))
		return "posted", nil
	})
}

func TestAFileComesFromThePersonAndNeverFromAPath(t *testing.T) {
	var got []string
	post := call("review", `{"photo":"go.mod"}`)
	m := modeltest.New(post, say("One."), post, say("Two."), say("Nice."), post, say("Three."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{uploader(&got)}, Approval: auto}, sqliteFile(t)())

	must(t, s.Run(t.Context(), errand.File("a.png", []byte("png")), errand.Text("Post this")), event.Done)
	run(t, s, "Post another", event.Waiting)
	answer(t, s, errand.Answer{Decision: event.Approve, Files: map[string][]event.Attachment{"photo": {{Name: "b.png", Data: make([]byte, 100_000)}}}}, event.Done)

	// A file from an earlier request is not sent unasked, but can be named.
	must(t, s.Run(t.Context(), errand.File("c.png", []byte("c")), errand.Text("Look at this")), event.Done)
	run(t, s, "Post a third", event.Waiting)
	answer(t, s, supply(`{"photo":"missing.png"}`), event.Waiting)
	answer(t, s, supply(`{"photo":"c.png"}`), event.Done)
	equal(t, fmt.Sprint(got), "[a.png3 b.png100000 c.png1]")
}

func TestAPredicatePicksAField(t *testing.T) {
	var l ledger
	agent := &errand.Agent{
		Model: modeltest.New(call("r", `{"title":"Dune"}`), say("Done.")), Tools: tool.Set{l.read("r", bookSchema, nil)},
		Personal: func(_ *tool.Tool, f tool.Field) bool { return f.Name == "id" },
	}
	s := start(t, agent, errand.Config{})
	run(t, s, "Go", event.Waiting)
	answer(t, s, supply(`{"id":7}`), event.Done)
	l.expect(t, `r{"title":"Dune","id":7}`)
}

func TestAToolCanAskAQuestion(t *testing.T) {
	var l ledger
	ask := func(_ context.Context, c tool.Call) (tool.Result, error) {
		if c.Reply == nil {
			return tool.Result{}, &tool.Question{Message: "Which?", Schema: jsontext.Value(bookSchema), State: "step-1"}
		}
		return tool.Result{Value: c.Reply.Value, Note: c.Reply.State}, nil
	}
	m := modeltest.New(call("w", "{}"), say("Done."))
	s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("w", "", ask)}}, errand.Config{})
	run(t, s, "Go", event.Waiting)
	answer(t, s, yes, event.Waiting)
	answer(t, s, supply(`{"id":"7"}`), event.Done)
	contains(t, shown(m), "step-1\n{\"id\":7}")
}

func TestABuiltinsOwnPermissionHolds(t *testing.T) {
	for _, p := range []tool.Permission{tool.Deny, tool.Ask} {
		var l ledger
		x := l.read("x", "", nil)
		x.Permission = p
		s := start(t, &errand.Agent{Model: modeltest.New(call("x", "{}"), say("ok")), Builtins: tool.Set{x}}, errand.Config{})
		_, _ = drain(s.Run(t.Context(), errand.Text("go")))
		if len(l.ran) > 0 {
			t.Errorf("%s ran", p)
		}
	}
}

func TestAnApprovalCoversOnlyTheRequestThatWasShown(t *testing.T) {
	var l ledger
	db := new(store.Memory)
	mk := func(op string, steps ...modeltest.Step) *errand.Session {
		x := l.write("x", "", nil)
		x.Operation = op
		x.Preview = func(context.Context, tool.Call) (string, error) { return op, nil }
		return start(t, &errand.Agent{Model: modeltest.New(steps...), Tools: tool.Set{x}}, errand.Config{Store: db})
	}
	run(t, mk("POST /staging", call("x", "{}")), "go", event.Waiting)
	s := mk("DELETE /production", say("ok"))
	after, _ := s.Answer(t.Context(), yes)
	_, _ = drain(s.Follow(t.Context(), after))
	l.expect(t)
}
