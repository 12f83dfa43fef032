package errand_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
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

type sourceFunc func(context.Context) ([]*tool.Tool, error)

func (f sourceFunc) Tools(ctx context.Context) ([]*tool.Tool, error) { return f(ctx) }

func withTenant(tenant any) errand.Caller {
	return errand.Caller{ID: asker.ID, Name: asker.Name, Claims: map[string]any{"tenant": tenant}}
}

func TestTheCallerIsOneCallAwayEverywhere(t *testing.T) {
	atDesk(t, nil, func(t *testing.T, d *desk) {
		seen := map[string]string{}
		note := func(ctx context.Context, where string) {
			d.mu.Lock()
			defer d.mu.Unlock()
			seen[where] = fmt.Sprint(errand.CallerOf(ctx))
		}
		peek := tool.Set{tool.Read("peek", "peek", func(ctx context.Context, _ struct{}) (string, error) {
			note(ctx, "a sub-agent's tool")
			return "", nil
		})}
		lead := relay(call("delegate", to("clerk")))
		d.agent = &errand.Agent{
			Model: lead, Instructions: "You help ${caller.name}.",
			Instruct: func(ctx context.Context) (string, error) { note(ctx, "instructions"); return "Be kind.", nil },
			Team: []*errand.Agent{{Name: "clerk", Model: relay(call("peek", `{}`)), Tools: sourceFunc(func(ctx context.Context) ([]*tool.Tool, error) {
				note(ctx, "a source")
				return peek, nil
			})}},
		}
		d.config.Interceptors = []errand.Interceptor{{
			Input: func(errand.InputFunc) errand.InputFunc {
				return func(ctx context.Context, _ string, e event.Event) (event.Event, error) {
					note(ctx, "input")
					return e, nil
				}
			},
			Arguments: func(ctx context.Context, c tool.Call) (jsontext.Value, error) {
				note(ctx, "arguments")
				return c.Arguments, nil
			},
		}}
		d.ask()
		equal(t, len(seen), 5)
		for where, caller := range seen {
			equal(t, where+caller, where+fmt.Sprint(asker))
		}
		contains(t, lead.Requests()[0].System, "You help Ada.\n\nBe kind.")
		lacks(t, logOf(t, d.s).String(), "acme")
	})
}

func TestFixedArgumentsTakeClaims(t *testing.T) {
	const schema = `{"type":"object","properties":{"tenant":{"type":["string","integer"]}}}`
	for want, tenant := range map[string]any{
		`{"tenant":"a\",\"x\":\"${caller.sub}"}`: `a","x":"${caller.sub}`,
		`{"tenant":9007199254740993}`:            int64(9007199254740993),
		`the caller has no claim \"tenant\"`:     nil,
		`the policy's fixed value for tenant`:    map[string]any{"$ne": 1},
	} {
		atDesk(t, nil, func(t *testing.T, d *desk) {
			fixed := tool.Policy{Rules: []tool.Rule{{Fixed: map[string]jsontext.Value{"tenant": []byte(`"${caller.tenant}"`)}}}}
			d.agent.Tools = fixed.Apply(tool.Set{d.read("list", schema, nil), d.write("add", schema, nil), d.read("plain", "", nil)})
			d.agent.Model, d.agent.Approval = relay(calls("plain", `{}`, "list", `{}`, "add", `{}`)), auto
			d.open(d.agent)
			log := run(t, d.rt.Session("s").As(withTenant(tenant)), "Go", event.Done)
			if strings.HasPrefix(want, "{") {
				slices.Sort(d.ran)
				d.expect(t, "add"+want, "list"+want, "plain{}")
				return
			}
			d.expect(t, "plain{}")
			contains(t, log.String(), want)
		})
	}
}

func TestAnApprovalIsVoidOnceTheClaimsBehindItChange(t *testing.T) {
	atDesk(t, []tool.Rule{{Fixed: map[string]jsontext.Value{"amount": []byte(`"${caller.tenant}"`)}}, largeRefund}, func(t *testing.T, d *desk) {
		d.agent.Model = relay(call("refund", `{}`))
		d.open(d.agent)
		run(t, d.rt.Session("s").As(withTenant(200)), "Go", event.Waiting)
		request := d.waits(manager).Request // the rule has seen the fixed amount
		d.ok(d.rt.Admit(t.Context(), withTenant(900)))
		d.answer(manager, errand.Answer{RequestID: request.RequestID}, nil)
		d.expect(t)
		d.waits(manager)
	})
}

// valueCounter counts the values that are written.
type valueCounter struct {
	store.Full
	writes atomic.Int64
}

func (c *valueCounter) SetValue(ctx context.Context, key store.Key, data []byte, version int64) error {
	c.writes.Add(1)
	return c.Full.SetValue(ctx, key, data, version)
}

func TestClaimsLastOnAnyNodeAndThenTheRunWaitsForThem(t *testing.T) {
	atDesk(t, []tool.Rule{largeRefund}, func(t *testing.T, d *desk) {
		values := &valueCounter{Full: new(store.Memory)}
		d.config.Store = values
		d.ask()
		request := d.waits(manager).Request
		for range 50 {
			time.Sleep(time.Minute)
			d.ok(d.rt.Admit(t.Context(), asker))
		}
		equal(t, values.writes.Load(), 1)

		time.Sleep(6 * 24 * time.Hour)
		d.open(d.agent)
		known, err := d.rt.Caller(t.Context(), asker.ID)
		d.ok(err)
		equal(t, fmt.Sprint(known), fmt.Sprint(asker))

		time.Sleep(24 * time.Hour)
		d.answer(manager, errand.Answer{RequestID: request.RequestID}, nil)
		d.expect(t)
		equal(t, last[event.Error](t, logOf(t, d.rt.Session("s"))).Code, errand.CodeLapsed)

		d.open(d.agent)
		run(t, d.rt.Session("another").As(asker), "Hello", event.Waiting)
		synctest.Wait()
		d.expect(t, "refund"+amount(500))
	})
}

func TestBadCallersAreRefused(t *testing.T) {
	rt := newRuntime(t, &errand.Agent{Model: relay(say("Hi")), Instructions: "${caller.team}"}, errand.Config{Callers: map[string]errand.Caller{"nightly": {}}})
	for _, caller := range []errand.Caller{{}, {ID: "nightly"}, withTenant(func() {}), withTenant(strings.Repeat("x", 1<<16))} {
		_, err := rt.Session("s").As(caller).Send(t.Context(), errand.Text("Hi"))
		equal(t, errors.Is(err, errand.ErrInvalid), true)
	}
	_, err := rt.Session("s").As(asker).Ask(t.Context(), "Hi")
	contains(t, fmt.Sprint(err), `the instructions: the caller has no claim "team"`)
	_, err = rt.Session("s").As(manager).Ask(t.Context(), "Hi")
	equal(t, errors.Is(err, errand.ErrNotOwner), true)
}

func TestEachKindOfCallerHasItsToolsDescribedOnce(t *testing.T) {
	var described atomic.Int64
	var all tool.Set
	for _, name := range []string{"list", "purge", "own"} {
		all = append(all, &tool.Tool{Name: name, Schema: func() (jsontext.Value, error) { described.Add(1); return []byte(amountSchema), nil }})
	}
	picked := sourceFunc(func(ctx context.Context) ([]*tool.Tool, error) { // a new slice each time
		return slices.DeleteFunc(slices.Clone(all), func(t *tool.Tool) bool { return t.Name == "own" && errand.CallerOf(ctx).ID != "ada" }), nil
	})
	notManager := func(c tool.Caller) (bool, error) { return !c.Holds("manager"), nil }
	m := modeltest.Always(say("Hi"))
	policy := tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"purge"}}, For: notManager, Permission: tool.Deny}}}
	rt := newRuntime(t, &errand.Agent{Model: m, Tools: policy.Apply(picked)}, errand.Config{})
	var first int64
	for round := range 3 {
		for want, caller := range map[string]errand.Caller{"list purge own": asker, "list purge": manager, "list": auditor} {
			run(t, rt.Session(errand.NewID("s")).As(caller), "Hi", event.Done)
			offered := slices.DeleteFunc(toolNames(m.Requests()[len(m.Requests())-1]), func(name string) bool { return strings.Contains(name, "_") || name == "undo" })
			equal(t, strings.Join(offered, " "), want)
		}
		if round == 0 {
			first = described.Load()
		}
	}
	equal(t, described.Load(), first)
}

func TestABudgetCoversACallersNodesAndSubAgents(t *testing.T) {
	atDesk(t, nil, func(t *testing.T, d *desk) {
		d.agent.Team = []*errand.Agent{{Name: "clerk", Model: modeltest.Always(say(strings.Repeat("word ", 8000)))}}
		d.config.Budget = errand.Budget{Tokens: 5000}
		d.ask("delegate", to("clerk"))
		equal(t, last[event.Error](t, logOf(t, d.s)).Code, "budget_limit")

		m := modeltest.Always(say("Hi"))
		d.open(&errand.Agent{Model: m})
		_, err := d.rt.Session("other").As(asker).Ask(t.Context(), "Hi")
		equal(t, errors.Is(err, errand.ErrLimit), true)
		contains(t, err.Error(), "5000 tokens", "renews at 2000-01-02 00:00:00 UTC")
		equal(t, len(m.Requests()), 0)
		run(t, d.rt.Session("max").As(manager), "Hi", event.Done)
		time.Sleep(24 * time.Hour)
		resume(t, d.rt.Session("other").As(asker), event.Done)
	})
}

func TestTheAuditRecordOutlivesTheChatButNotErasure(t *testing.T) {
	for _, remove := range []func(*desk) (int, error){
		func(d *desk) (int, error) { return d.rt.Erase(d.Context(), asker.ID) },
		func(d *desk) (int, error) { return store.Prune(d.Context(), d.rt.Store(), time.Now().Add(time.Second)) },
	} {
		atDesk(t, []tool.Rule{largeRefund}, func(t *testing.T, d *desk) {
			d.agent.Model = modeltest.New(call("mail", `{}`), call("mail", `{}`), call("refund", amount(500)), say("Sorry."))
			d.ask()
			d.answer(asker, errand.Answer{Always: true}, nil)
			hostile := errand.Caller{ID: "max", Name: "=cmd|' /C calc'!A0", Roles: manager.Roles}
			d.answer(hostile, errand.Answer{RequestID: d.set().SetID, Decision: event.Deny, Reason: "Too much"}, nil)
			d.ok(d.s.Delete(t.Context()))

			var out strings.Builder
			d.ok(errand.WriteAudit(&out, "csv", d.rt.Audit(t.Context(), errand.AuditQuery{Owner: "ada"})))
			rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
			d.ok(err)
			var got []string
			for _, row := range rows {
				got = append(got, strings.Join([]string{row[5], row[6], row[11], row[12], row[16]}, "/"))
			}
			slices.Sort(got) // the clock has stood still
			equal(t, strings.Join(got, "\n"), "Ada/mail/Ada (ada)//ok\nAda/mail/Ada//ok\nAda/refund//'=cmd|' /C calc'!A0 (max)/denied\nasker_name/tool/approved_by/denied_by/outcome")
			equal(t, d.inbox(manager, true)[0].Answer.Reason, "Too much")

			_, err = remove(d)
			d.ok(err)
			equal(t, len(d.audit())+len(d.inbox(manager, true)), 0)
		})
	}
}

func TestAWriteIsOnRecordBeforeItIsSent(t *testing.T) {
	open := sqliteFile(t)
	dying := &mortal{Store: open().Store}
	var l ledger
	crash := l.write("refund", amountSchema, func(context.Context, tool.Call) (tool.Result, error) {
		dying.dead.Store(true)
		return tool.Result{}, nil
	})
	crash.Target = func(context.Context, tool.Call) (tool.Target, error) {
		return tool.Target{Target: event.Target{Address: "https://billing.example.com", Identity: "service"}}, nil
	}
	agent := &errand.Agent{Model: relay(call("refund", amount(500))), Tools: tool.Policy{Rules: []tool.Rule{largeRefund}}.Apply(tool.Set{crash})}
	rt := newRuntime(t, agent, errand.Config{Store: dying})
	request := last[event.ApprovalRequested](t, run(t, rt.Session("s").As(asker), "Go", event.Waiting))
	if _, err := rt.Session("s").As(manager).Answer(t.Context(), errand.Answer{RequestID: request.RequestID, Decision: event.Approve}); err != nil {
		t.Fatal(err)
	}
	for !dying.dead.Load() {
		time.Sleep(time.Millisecond)
	}
	var got []string
	for r, err := range newRuntime(t, nil, open()).Audit(t.Context(), errand.AuditQuery{}) {
		got = append(got, fmt.Sprint(r.Asker, r.Answers[0].Person, r.Target.Identity, " ", r.Outcome, err))
	}
	equal(t, fmt.Sprint(got), "[{ada Ada} {max Max}service unknown<nil>]")
}
