package errand_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

const paySchema = `{"type":"object","properties":{"amount":{"type":"integer"},"iban":{"type":"string"}}}`

var always = errand.Answer{Decision: event.Approve, By: "owner", Always: true}

func edited(arguments string) errand.Answer {
	return errand.Answer{Decision: event.Approve, Arguments: jsontext.Value(arguments)}
}

// A bank is one session whose tool can be set up differently in each process.
type bank struct {
	ledger
	t      *testing.T
	config errand.Config
	model  *modeltest.Model
}

func newBank(t *testing.T, steps ...modeltest.Step) *bank {
	return &bank{t: t, config: errand.Config{Store: new(store.Memory)}, model: modeltest.New(steps...)}
}

type setup func(*errand.Agent, *tool.Tool)

func (b *bank) process(setups ...setup) *errand.Session {
	pay := b.write("pay", paySchema, nil)
	agent := &errand.Agent{Model: b.model, Tools: tool.Set{pay}}
	for _, change := range slices.Concat([]setup{at("http://127.0.0.1:1", "ada", "key")}, setups) {
		change(agent, pay)
	}
	return start(b.t, agent, b.config)
}

func at(address, identity, fingerprint string) setup {
	return func(_ *errand.Agent, pay *tool.Tool) {
		pay.Target = func(context.Context, tool.Call) (tool.Target, error) {
			return tool.Target{Target: event.Target{Address: address, Identity: identity}, Fingerprint: fingerprint}, nil
		}
	}
}

var otherWorlds = map[string]setup{
	"port":      at("http://127.0.0.1:2", "ada", "key"),
	"identity":  at("http://127.0.0.1:1", "bob", "key"),
	"key":       at("http://127.0.0.1:1", "ada", "other-key"),
	"no target": func(_ *errand.Agent, pay *tool.Tool) { pay.Target = nil },
	"operation": func(_ *errand.Agent, pay *tool.Tool) { pay.Operation = "DELETE /account" },
}

func TestAnApprovalIsVoidInAnotherWorld(t *testing.T) {
	for name, world := range otherWorlds {
		for _, a := range []errand.Answer{yes, always, edited(`{"amount":2}`)} {
			t.Run(name, func(t *testing.T) {
				b := newBank(t, call("pay", `{"amount":1}`), say("Paid."))
				run(t, b.process(), "Pay", event.Waiting)
				s := b.process(world)
				contains(t, last[event.ApprovalRequested](t, answer(t, s, a, event.Waiting)).Reason, "has changed")
				b.expect(t)
				allowed, _ := s.Allowed(t.Context())
				equal(t, len(allowed), 0)
				answer(t, s, yes, event.Done)
				equal(t, len(b.ran), 1)
				lacks(t, logOf(t, s).String(), "other-key")
			})
		}
	}
}

func TestAlwaysCoversOnlyWhatWasShown(t *testing.T) {
	worlds := map[string]setup{
		"ask":      func(_ *errand.Agent, pay *tool.Tool) { pay.Permission = tool.Ask },
		"critical": func(_ *errand.Agent, pay *tool.Tool) { pay.Risk = event.RiskCritical },
		"manual":   func(a *errand.Agent, _ *tool.Tool) { a.Approval.Autonomy = errand.Manual },
	}
	for name, world := range otherWorlds {
		worlds[name] = world
	}
	for name, world := range worlds {
		t.Run(name, func(t *testing.T) {
			pay := call("pay", "{}")
			b := newBank(t, pay, say("Paid."), pay, say("Paid."), pay)
			run(t, b.process(), "Pay", event.Waiting)
			answer(t, b.process(), always, event.Done)
			run(t, b.process(), "Again", event.Done)
			run(t, b.process(world), "Again", event.Waiting)
			equal(t, len(b.ran), 2)
		})
	}
}

func TestAlwaysIsNotOfferedForAToolThatMustAsk(t *testing.T) {
	b := newBank(t, call("pay", "{}"), call("pay", "{}"))
	s := b.process(func(_ *errand.Agent, pay *tool.Tool) { pay.Permission = tool.Ask })
	equal(t, last[event.ApprovalRequested](t, run(t, s, "Pay", event.Waiting)).OffersAlways, false)
	equal(t, last[event.Answered](t, answer(t, s, always, event.Waiting)).AllowTool, "")
	equal(t, len(b.ran), 1)
}

func TestAlwaysDoesNotOutliveARefusedEdit(t *testing.T) {
	b := newBank(t, call("pay", "{}"), call("pay", "{}"))
	s := b.process()
	run(t, s, "Pay", event.Waiting)
	answer(t, s, errand.Answer{Decision: event.Approve, Always: true, Arguments: []byte(`{"amount":"all"}`)}, event.Waiting)
	answer(t, s, errand.Answer{Decision: event.Deny}, event.Waiting)
	b.expect(t)
}

func TestAlwaysCanBeSeenAndRevoked(t *testing.T) {
	for _, name := range []string{"pay", "clerk/pay"} {
		pay, done := call("pay", "{}"), say("Paid.")
		b := newBank(t, pay, done, pay, done, pay)
		s := b.process(func(a *errand.Agent, _ *tool.Tool) {
			if name != "pay" {
				task := call("delegate", `{"agent":"clerk","task":"Pay"}`)
				a.Team = []*errand.Agent{{Name: "clerk", Model: a.Model, Tools: a.Tools}}
				a.Model, a.Tools = modeltest.New(task, done, task, done, task), nil
			}
		})
		run(t, s, "Pay", event.Waiting)
		answer(t, s, always, event.Done)
		run(t, s, "Again", event.Done)
		allowed, _ := s.Allowed(t.Context())
		equal(t, fmt.Sprint(len(allowed), " ", allowed[0].Tool, " ", allowed[0].By, " ", allowed[0].Target.Identity), "1 "+name+" owner ada")
		equal(t, s.Revoke(t.Context(), name, "owner"), nil)
		equal(t, errors.Is(s.Revoke(t.Context(), name, "owner"), errand.ErrInvalid), true)
		run(t, s, "Again", event.Waiting)
		equal(t, len(b.ran), 2)
	}
}

func TestARevocationCountsBeforeTheRunHasReadIt(t *testing.T) {
	pay := call("pay", "{}")
	b := newBank(t, pay, say("Paid."), pay)
	var s *errand.Session
	s = b.process(func(_ *errand.Agent, pay *tool.Tool) {
		pay.Target = func(ctx context.Context, _ tool.Call) (tool.Target, error) {
			if len(b.ran) == 1 { // the run commits nothing between here and the second payment
				_ = s.Revoke(ctx, "pay", "owner") // only the first of these finds anything
			}
			return tool.Target{}, nil
		}
	})
	run(t, s, "Pay", event.Waiting)
	answer(t, s, always, event.Done)
	run(t, s, "Again", event.Waiting)
	equal(t, len(b.ran), 1)
}

func TestARevocationCountsWhileOldValuesAreRead(t *testing.T) {
	pay := call("pay", "{}")
	b := newBank(t, pay, say("Paid."), pay)
	var s *errand.Session
	reads := 0
	s = b.process(func(_ *errand.Agent, pay *tool.Tool) {
		pay.Change = func(ctx context.Context, _ tool.Call, _ tool.Look) (tool.Change, error) {
			reads += len(b.ran)
			if reads == 2 { // the second payment's row has been logged, and this is its last check
				return tool.Change{}, s.Revoke(ctx, "pay", "owner")
			}
			return tool.Change{}, nil
		}
	})
	run(t, s, "Pay", event.Waiting)
	answer(t, s, always, event.Done)
	run(t, s, "Again", event.Waiting)
	equal(t, len(b.ran), 1)
}

func TestAnEditPassesTheArgumentsInterceptor(t *testing.T) {
	b := newBank(t, call("pay", `{"amount":1}`), say("Paid."))
	b.config.Interceptors = []errand.Interceptor{{Arguments: func(_ context.Context, c tool.Call) (jsontext.Value, error) {
		var in struct {
			Amount int `json:"amount"`
		}
		if err := json.Unmarshal(c.Arguments, &in); err != nil || in.Amount < 0 {
			return nil, errand.Refuse("the amount must be positive")
		}
		in.Amount = min(in.Amount, 100)
		return json.Marshal(in)
	}}}
	s := b.process()
	run(t, s, "Pay", event.Waiting)
	refused := last[event.ApprovalRequested](t, answer(t, s, edited(`{"amount":-5}`), event.Waiting))
	equal(t, refused.Problems[0].Message, "the amount must be positive")
	answer(t, s, edited(`{"amount":-5}`), event.Waiting)
	capped := last[event.ApprovalRequested](t, answer(t, s, edited(`{"amount":5000}`), event.Waiting))
	equal(t, string(capped.Arguments), `{"amount":100}`)
	b.expect(t)
	answer(t, s, yes, event.Done)
	b.expect(t, `pay{"amount":100}`)
	contains(t, shown(b.model), `changed the arguments to {"amount":100}`)
}

func TestTheModelHearsOfAnEditHoweverTheCallEnds(t *testing.T) {
	for _, failure := range []error{nil, errors.New("no funds"), tool.ErrUnknownOutcome} {
		b := newBank(t, call("pay", `{"amount":1}`), say("Done."))
		s := b.process(func(a *errand.Agent, pay *tool.Tool) {
			a.Personal = func(_ *tool.Tool, f tool.Field) bool { return f.Name == "iban" }
			pay.Run = func(_ context.Context, c tool.Call) (tool.Result, error) {
				return tool.Result{Value: c.Arguments}, failure
			}
		})
		run(t, s, "Pay", event.Waiting)
		answer(t, s, supply(`{"iban":"NO9386011117947"}`), event.Waiting)
		edit := edited(`{"amount":2,"iban":"NO9386011117947"}`)
		if errors.Is(failure, tool.ErrUnknownOutcome) {
			answer(t, s, edit, event.Waiting)
			edit = supply(`{"outcome":"happened"}`)
		}
		answer(t, s, edit, event.Done)
		contains(t, shown(b.model), `changed the arguments to {"amount":2}`)
		lacks(t, shown(b.model), "NO938")
	}
}

type brokenSource struct{}

func (brokenSource) Tools(context.Context) ([]*tool.Tool, error) { return nil, errors.New("down") }

func TestNewWordsWithdrawAWriteThatCouldNotStart(t *testing.T) {
	for _, source := range []tool.Source{nil, brokenSource{}} {
		b := newBank(t, calls("pay", `{"amount":1}`, "pay", `{"amount":2}`), say("Not paid."))
		set := last[event.ChangesProposed](t, run(t, b.process(), "Pay", event.Waiting))
		without := b.process(func(a *errand.Agent, _ *tool.Tool) { a.Tools = source })
		after, _ := without.Answer(t.Context(), errand.Answer{RequestID: set.SetID, Decision: event.Approve})
		if _, err := drain(without.Follow(t.Context(), after)); err == nil {
			t.Fatal("the run went on without its tool")
		}
		equal(t, run(t, b.process(), "Never mind, do not pay", event.Done).statuses(), "cancelled cancelled")
		b.expect(t)
	}
}

func TestAToolThatWasDeniedMeanwhileDoesNotRun(t *testing.T) {
	b := newBank(t, call("pay", "{}"), say("Not paid."))
	run(t, b.process(), "Pay", event.Waiting)
	answer(t, b.process(func(_ *errand.Agent, pay *tool.Tool) { pay.Permission = tool.Deny }), yes, event.Done)
	b.expect(t)
}

func TestACallsIDAnswersNoRequest(t *testing.T) {
	s := newBank(t, call("pay", "{}")).process()
	asked := last[event.ApprovalRequested](t, run(t, s, "Pay", event.Waiting))
	_, err := s.Answer(t.Context(), errand.Answer{RequestID: asked.CallID, Decision: event.Approve})
	equal(t, errors.Is(err, errand.ErrNotPending), true)
}

func TestBuiltinsAskLikeAnyTool(t *testing.T) {
	for _, risk := range []event.Risk{"", event.RiskCritical} {
		var l ledger
		look := l.read("look", "", nil)
		agent := &errand.Agent{Model: modeltest.New(call("look", "{}")), Builtins: tool.Set{look}}
		look.Risk = risk
		if risk == "" {
			agent.Approval.Autonomy = errand.Manual
		}
		run(t, start(t, agent, errand.Config{}), "Go", event.Waiting)
		l.expect(t)
	}
}

func TestDisplayCallsTakeEffectInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		show := tool.Read("show", "", func(ctx context.Context, in struct{ Wait time.Month }) (string, error) {
			time.Sleep(time.Duration(in.Wait) * time.Second)
			return "", tool.Report(ctx, event.Status{Text: in.Wait.String()})
		})
		show.Display = true
		agent := &errand.Agent{Model: modeltest.New(calls("show", `{"Wait":2}`, "show", `{"Wait":1}`), say("Done.")), Builtins: tool.Set{show}}
		statuses := only[event.Status](run(t, start(t, agent, errand.Config{}), "Go", event.Done))
		equal(t, statuses[0].Text+statuses[1].Text, "FebruaryJanuary")
	})
}

type failingModel struct{ err error }

func (m failingModel) Stream(context.Context, *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) { yield(model.Chunk{}, m.err) }
}

func TestAnInterceptorsFailureStaysWithTheOperator(t *testing.T) {
	private := errors.New("dial vault.internal: refused")
	for name, interceptor := range map[string]errand.Interceptor{
		"arguments": {Arguments: func(context.Context, tool.Call) (jsontext.Value, error) { return nil, private }},
		"panic":     {Arguments: func(context.Context, tool.Call) (jsontext.Value, error) { panic(private) }},
		"model":     {Model: func(model.Model) model.Model { return failingModel{private} }},
		"call": {Call: func(tool.Func) tool.Func {
			return func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, private }
		}},
	} {
		agent := &errand.Agent{Model: modeltest.New(call("look", "{}"), say("Sorry.")), Tools: tool.Set{new(ledger).read("look", "", nil)}}
		s := start(t, agent, errand.Config{Interceptors: []errand.Interceptor{interceptor}})
		_, err := s.Ask(t.Context(), "Go")
		equal(t, errors.Is(err, private), name == "model")
		if log := logOf(t, s).String(); strings.Contains(log, "vault") || !strings.Contains(log, "an interceptor failed") {
			t.Errorf("%s:\n%s", name, log)
		}
	}
}
