package errand_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/tool"
)

var (
	// The asker holds the role too, which must not help.
	asker    = errand.Caller{ID: "ada", Name: "Ada", Roles: []string{"manager"}, Claims: map[string]any{"tenant": "acme"}}
	manager  = errand.Caller{ID: "max", Name: "Max", Roles: []string{"manager"}}
	auditor  = errand.Caller{ID: "fay", Name: "Fay", Roles: []string{"finance"}}
	operator = errand.Caller{ID: "operator", Operator: true}
)

func above(limit float64) func(tool.Attempt) (bool, error) {
	return func(a tool.Attempt) (bool, error) {
		amount, err := a.Number("amount")
		return amount > limit, err
	}
}

func totalAbove(limit float64) func(tool.Attempt) (bool, error) {
	return func(a tool.Attempt) (bool, error) {
		total, err := a.Changes.Total("amount")
		return total > limit, err
	}
}

var (
	refunds     = tool.Selector{Name: tool.Patterns{"refund"}}
	largeRefund = tool.Rule{Match: refunds, When: above(100), Approvers: []string{"manager"}}
	largeTotal  = tool.Rule{Match: refunds, When: totalAbove(100), Approvers: []string{"manager"}}
)

const amountSchema = `{"type":"object","properties":{"amount":{"type":"number"}}}`

func amount(n int) string { return fmt.Sprintf(`{"amount":%d}`, n) }

// A desk is an agent that gives refunds under some rules. A charge is undone by a refund.
type desk struct {
	*testing.T
	ledger
	agent  *errand.Agent
	config errand.Config
	rt     *errand.Runtime
	s      *errand.Session
}

func atDesk(t *testing.T, rules []tool.Rule, test func(*testing.T, *desk)) {
	synctest.Test(t, func(t *testing.T) {
		d := &desk{T: t}
		charge := d.write("charge", amountSchema, nil)
		charge.Change = func(_ context.Context, c tool.Call, _ tool.Look) (tool.Change, error) {
			return tool.Change{Undo: func(*tool.Result) *tool.Inverse { return &tool.Inverse{Tool: "refund", Arguments: c.Arguments} }}, nil
		}
		recipe := program.New("large", "large", nil, `await tools.refund({amount: 500})`)
		tools := tool.Set{d.write("refund", amountSchema, nil), d.write("mail", "", nil), d.read("peek", amountSchema, nil), charge, recipe}
		d.agent = &errand.Agent{Name: "desk", Model: relay(call("refund", amount(500))), Tools: tool.Policy{Rules: rules}.Apply(tools), Builtins: tool.Set{program.Tool()}}
		test(t, d)
	})
}

func (d *desk) open(h errand.Handler) {
	d.rt = newRuntime(d.T, h, d.config)
	d.config.Store, d.s = d.rt.Store(), d.rt.Session("s").As(asker)
}

// ask has the model make some calls in one step.
func (d *desk) ask(pairs ...string) {
	if pairs != nil {
		d.agent.Model = relay(calls(pairs...))
	}
	d.open(d.agent)
	send(d.T, d.s, "A secret wish")
	synctest.Wait()
}

func (d *desk) ok(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
	synctest.Wait()
}

func (d *desk) inbox(c errand.Caller, answered bool) []errand.InboxItem {
	page, err := d.rt.Inbox(d.Context(), c, errand.InboxQuery{Answered: answered})
	d.ok(err)
	return page.Items
}

// waits returns the one request in a caller's inbox.
func (d *desk) waits(c errand.Caller) errand.InboxItem {
	d.Helper()
	items := d.inbox(c, false)
	if len(items) != 1 {
		d.Fatalf("%d requests wait for %s:\n%s", len(items), c.ID, logOf(d.T, d.s))
	}
	return items[0]
}

func (d *desk) set() errand.ChangeSet {
	d.Helper()
	sets, err := d.s.PendingChanges(d.Context())
	d.ok(err)
	equal(d.T, len(sets), 1)
	return sets[0]
}

func (d *desk) answer(c errand.Caller, a errand.Answer, want error) {
	d.Helper()
	if a.Decision == "" {
		a.Decision = event.Approve
	}
	if _, err := d.rt.Session(d.s.ID()).As(c).Answer(d.Context(), a); !errors.Is(err, want) {
		d.Fatalf("the answer of %s gave %v, want %v", c.ID, err, want)
	}
	synctest.Wait()
}

func (d *desk) audit() (records []errand.AuditRecord) {
	for record, err := range d.rt.Audit(d.Context(), errand.AuditQuery{}) {
		d.ok(err)
		records = append(records, record)
	}
	return records
}

func TestNoWayInGetsRoundARule(t *testing.T) {
	ways := map[string]func(d *desk){
		"the model": func(d *desk) { d.ask() },
		"approving all": func(d *desk) {
			d.agent.Approval = auto
			d.ask()
		},
		"full autonomy": func(d *desk) {
			d.agent.Approval.Autonomy = errand.Full
			d.ask()
		},
		"a later policy that allows all": func(d *desk) {
			d.agent.Tools = tool.Policy{Rules: []tool.Rule{{Permission: tool.Allow}}}.Apply(d.agent.Tools)
			d.ask()
		},
		"an edit": func(d *desk) {
			d.ask("refund", amount(5))
			d.answer(asker, errand.Answer{Arguments: jsontext.Value(amount(500))}, nil)
		},
		"an interceptor's rewriting": func(d *desk) {
			d.config.Interceptors = []errand.Interceptor{{Arguments: func(context.Context, tool.Call) (jsontext.Value, error) { return []byte(amount(500)), nil }}}
			d.ask("refund", amount(5))
		},
		"always": func(d *desk) {
			d.agent.Model = modeltest.New(call("refund", amount(5)), call("refund", amount(500)), say("Done."))
			d.ask()
			d.answer(asker, errand.Answer{Always: true}, nil)
		},
		"a person's own call": func(d *desk) {
			d.open(d.agent)
			_, _, err := d.s.Call(d.Context(), "refund", []byte(amount(500)), "ada")
			d.ok(err)
		},
		"a program": func(d *desk) { d.ask(program.Name, `{"code":"await tools.refund({amount: 5 * 100})"}`) },
		"a recipe":  func(d *desk) { d.ask("large", `{}`) },
		"an undo": func(d *desk) {
			d.agent.Approval = auto
			d.ask("charge", amount(500))
			_, _, err := d.s.Undo(d.Context(), "", "ada")
			d.ok(err)
		},
		"a sub-agent with no rules of its own": func(d *desk) {
			d.agent.Team = []*errand.Agent{{Name: "clerk", Model: d.agent.Model, Tools: tool.Set{d.write("refund", amountSchema, nil)}, Approval: auto}}
			d.ask("delegate", to("clerk"))
		},
		"a handover": func(d *desk) {
			d.agent.Handovers = []*errand.Agent{{Name: "clerk", Model: modeltest.New(call("refund", amount(500)), say("Done.")), Tools: tool.Set{d.write("refund", amountSchema, nil)}}}
			d.ask("hand_over", `{"agent":"clerk"}`)
		},
		"a flow": func(d *desk) {
			refund := func(c *flow.Context) error { return c.Call("refund", map[string]int{"amount": 500}, nil) }
			f, err := flow.New(flow.Config{Agent: d.agent, States: []flow.State{{Name: "start", Body: refund}}})
			d.ok(err)
			d.open(f)
			send(d.T, d.s, "Go")
		},
		"a schedule": func(d *desk) {
			d.open(d.agent)
			scheduler := new(schedule.Scheduler)
			scheduler.Attach(d.rt)
			_, err := scheduler.Add(d.Context(), asker.ID, schedule.Schedule{Name: "daily", Cron: "@daily", Recipe: "refund", Input: []byte(amount(500))})
			d.ok(err)
			go d.rt.Work(d.Context())
			time.Sleep(24*time.Hour + time.Second)
			d.s = d.rt.Session(d.audit()[0].Session)
		},
	}
	large := func(call string) bool { return call == "refund"+amount(500) }
	for name, begin := range ways {
		t.Run(name+" waits for approvers", func(t *testing.T) {
			atDesk(t, []tool.Rule{largeRefund}, func(t *testing.T, d *desk) {
				d.config.Poll = time.Hour
				begin(d)
				synctest.Wait()
				request := d.waits(manager).Request
				equal(t, len(d.inbox(asker, false))+len(d.inbox(auditor, false)), 0)
				for _, id := range []string{request.RequestID, request.SetID} {
					d.answer(asker, errand.Answer{RequestID: id, Always: true}, errand.ErrForbidden)
					d.answer(auditor, errand.Answer{RequestID: id}, errand.ErrNotOwner)
					d.answer(manager, errand.Answer{RequestID: id, Arguments: []byte(amount(900))}, errand.ErrForbidden)
				}
				_, err := d.rt.Session(d.s.ID()).Answer(t.Context(), yes)
				equal(t, errors.Is(err, errand.ErrForbidden), true)
				equal(t, slices.ContainsFunc(d.ran, large), false)

				d.answer(manager, errand.Answer{RequestID: request.SetID}, nil)
				d.answer(manager, errand.Answer{RequestID: request.RequestID}, errand.ErrNotPending)
				equal(t, slices.IndexFunc(d.ran, large), len(d.ran)-1)
				equal(t, len(d.inbox(manager, false)), 0)
				equal(t, d.inbox(manager, true)[0].Outcome, event.CallOK)
				all := d.audit()
				record := all[slices.IndexFunc(all, func(r errand.AuditRecord) bool { return r.CallID == request.CallID })]
				signed := record.Answers[len(record.Answers)-1]
				equal(t, fmt.Sprint(record.Asker.ID, signed.Person, record.Outcome, string(record.Arguments)), `ada{max Max}ok{"amount":500}`)
			})
		})
		t.Run(name+" is denied", func(t *testing.T) {
			if name == "a schedule" {
				return // its session is found by an audit record, and a denied call has none
			}
			atDesk(t, []tool.Rule{{Match: refunds, When: above(100), Permission: tool.Deny}}, func(t *testing.T, d *desk) {
				begin(d)
				synctest.Wait()
				equal(t, slices.ContainsFunc(d.ran, large), false)
				if !strings.Contains(name, "sub-agent") {
					contains(t, logOf(t, d.s).String(), "the policy does not allow this call of refund")
				}
			})
		})
	}
}

func TestARuleSeesTheTotalOfASet(t *testing.T) {
	t.Run("of the rows that it matches", func(t *testing.T) {
		atDesk(t, []tool.Rule{largeTotal}, func(t *testing.T, d *desk) {
			d.agent.Approval = auto
			d.ask("refund", amount(50), "charge", amount(900), "refund", amount(50))
			equal(t, len(d.ran), 3)
		})
	})
	t.Run("in a program, and an approver takes a part", func(t *testing.T) {
		atDesk(t, []tool.Rule{largeTotal}, func(t *testing.T, d *desk) {
			d.agent.Approval = auto
			d.ask(program.Name, `{"code":"for (const amount of [40, 41, 42, 43]) await tools.refund({amount})"}`)
			equal(t, len(d.inbox(manager, false)), 4)
			d.answer(manager, errand.Answer{RequestID: d.set().SetID, Except: []int{2}}, nil)
			d.expect(t, "refund"+amount(40), "refund"+amount(42), "refund"+amount(43))
		})
	})
	t.Run("which a row of the other sign cannot hide", func(t *testing.T) {
		atDesk(t, []tool.Rule{{Match: refunds, When: totalAbove(100), Permission: tool.Deny}}, func(t *testing.T, d *desk) {
			d.agent.Approval = auto
			d.ask("refund", amount(1_000_000), "refund", amount(-999_999))
			d.expect(t)
			contains(t, fmt.Sprintf("%+v", []event.Event(logOf(t, d.s))), "positive and negative")
		})
	})
	t.Run("whose failure is not blamed for another rule's refusal", func(t *testing.T) {
		never := tool.Rule{Match: refunds, When: func(tool.Attempt) (bool, error) { return true, nil }, Permission: tool.Deny}
		atDesk(t, []tool.Rule{largeTotal, never}, func(t *testing.T, d *desk) {
			d.ask("refund", amount(5), "refund", amount(-4))
			log := fmt.Sprintf("%+v", []event.Event(logOf(t, d.s)))
			contains(t, log, "does not allow")
			if strings.Contains(log, "positive and negative") {
				t.Error(log)
			}
		})
	})
	t.Run("after an edit of another row", func(t *testing.T) {
		atDesk(t, []tool.Rule{largeTotal}, func(t *testing.T, d *desk) {
			d.ask("refund", amount(60), "refund", amount(1))
			d.answer(asker, errand.Answer{RequestID: d.set().SetID, Edits: map[int]jsontext.Value{2: []byte(amount(60))}}, nil)
			d.expect(t)
			equal(t, len(d.inbox(manager, false)), 2)
		})
	})
	t.Run("with the rows that were sent already", func(t *testing.T) {
		atDesk(t, []tool.Rule{largeTotal}, func(t *testing.T, d *desk) {
			d.ask("refund", amount(60), "refund", amount(1))
			rows := d.set().Rows
			d.answer(asker, errand.Answer{RequestID: rows[0].RequestID}, nil)
			d.answer(asker, errand.Answer{RequestID: rows[1].RequestID, Arguments: []byte(amount(60))}, nil)
			d.expect(t, "refund"+amount(60))
			d.waits(manager)
		})
	})
}

func TestEachAnswersTheirOwnRowsOfAMixedSet(t *testing.T) {
	for _, order := range [][]errand.Caller{{asker, manager}, {manager, asker}} {
		for _, delegated := range []bool{false, true} {
			atDesk(t, []tool.Rule{largeRefund}, func(t *testing.T, d *desk) {
				step := []string{"refund", amount(500), "mail", `{}`}
				if delegated {
					d.agent.Team = []*errand.Agent{{Name: "clerk", Model: relay(calls(step...)), Tools: d.agent.Tools}}
					step = []string{"delegate", to("clerk")}
				}
				d.ask(step...)
				set := d.set()
				equal(t, fmt.Sprint(set.Approvers, set.Rows[0].Approvers, set.Rows[1].Approvers), "[manager] [manager] []")
				d.answer(manager, errand.Answer{RequestID: set.Rows[1].RequestID}, errand.ErrNotOwner)
				d.answer(order[0], errand.Answer{RequestID: set.SetID}, nil)
				equal(t, len(d.set().Requests), 1)
				d.answer(order[1], errand.Answer{RequestID: set.SetID}, nil)
				d.expect(t, "refund"+amount(500), "mail{}")
			})
		}
	}
}

func TestEveryRuleWithApproversIsSatisfied(t *testing.T) {
	anyone := tool.Rule{Match: refunds, Approvers: []string{"manager", "clerk"}}
	atDesk(t, []tool.Rule{anyone, largeRefund, {When: above(400), Approvers: []string{"finance"}}}, func(t *testing.T, d *desk) {
		d.ask()
		equal(t, fmt.Sprint(d.waits(manager).Request.Approvers), "[manager]")
		d.answer(manager, errand.Answer{RequestID: d.set().SetID}, nil)
		d.expect(t)
		d.answer(manager, errand.Answer{RequestID: d.set().SetID}, errand.ErrNotOwner)
		d.answer(auditor, errand.Answer{RequestID: d.waits(auditor).Request.RequestID}, nil)
		d.expect(t, "refund"+amount(500))
		equal(t, len(d.audit()[0].Answers), 2)
	})
}

func TestTheAskerWithdraws(t *testing.T) {
	for name, withdraw := range map[string]func(*desk){
		"by denying":  func(d *desk) { d.answer(asker, errand.Answer{Decision: event.Deny}, nil) },
		"by stopping": func(d *desk) { d.ok(d.s.Stop(d.Context())) },
		"by writing":  func(d *desk) { send(d.T, d.s, "Never mind") },
		"by deleting": func(d *desk) { d.ok(d.s.Delete(d.Context())) },
	} {
		t.Run(name, func(t *testing.T) {
			atDesk(t, []tool.Rule{largeRefund}, func(t *testing.T, d *desk) {
				d.agent.Model = modeltest.New(call("refund", amount(500)), say("Well."))
				d.ask()
				d.waits(operator)
				withdraw(d)
				synctest.Wait()
				equal(t, len(d.inbox(manager, false))+len(d.inbox(operator, false))+len(d.inbox(asker, true)), 0)
				contains(t, "denied cancelled", string(d.audit()[0].Outcome))
				d.expect(t)
			})
		})
	}
}

func TestARuleThatFailsAppliesInItsStricterSense(t *testing.T) {
	broken := func(tool.Attempt) (bool, error) { panic("broken") }
	unknown := func(tool.Caller) (bool, error) { return false, errors.New("no such claim") }
	for want, rules := range map[string][]tool.Rule{
		"asks":      {{When: broken, Permission: tool.Allow}, {For: unknown, Permission: tool.Allow}, {For: unknown, ReadOnly: new(true)}},
		"approvers": {{When: broken, Approvers: []string{"manager"}}, {For: unknown, Approvers: []string{"manager"}}},
		"denied":    {{When: broken, Permission: tool.Deny}, {For: unknown, Permission: tool.Deny}},
	} {
		for _, rule := range rules {
			atDesk(t, []tool.Rule{rule}, func(t *testing.T, d *desk) {
				d.ask()
				d.expect(t)
				pending, err := d.s.Pending(t.Context())
				d.ok(err)
				equal(t, []string{"denied", "asks", "approvers"}[len(pending)+len(d.inbox(manager, false))], want)
			})
		}
	}
}

func TestAConditionCanAllowAndAReadCanNeedApprovers(t *testing.T) {
	small := func(a tool.Attempt) (bool, error) {
		large, err := above(10)(a)
		return !large && a.Caller.Claims["tenant"] == "acme", err
	}
	rules := []tool.Rule{{Match: refunds, When: small, Permission: tool.Allow}, {Match: tool.Selector{Name: tool.Patterns{"peek"}}, When: above(100), Approvers: []string{"manager"}}}
	atDesk(t, rules, func(t *testing.T, d *desk) {
		d.ask("refund", amount(5), "peek", amount(1), "peek", amount(500))
		d.expect(t, "refund"+amount(5), "peek"+amount(1))
		d.answer(operator, errand.Answer{RequestID: d.waits(manager).Request.RequestID}, nil)
		equal(t, len(d.ran), 3)
		equal(t, len(d.audit()), 1)
		equal(t, d.inbox(operator, true)[0].Outcome, event.CallOK)
	})
}

func TestTheAskerCannotRepeatWhatWasApprovedOnce(t *testing.T) {
	atDesk(t, nil, func(t *testing.T, d *desk) {
		lost := func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, tool.ErrUnknownOutcome }
		d.agent.Tools = tool.Policy{Rules: []tool.Rule{largeRefund}}.Apply(tool.Set{d.write("refund", amountSchema, lost)})
		d.ask()
		d.answer(manager, errand.Answer{RequestID: d.set().SetID}, nil)
		equal(t, d.audit()[0].Outcome, event.CallUnknown)
		d.answer(asker, supply(`{"outcome":"retry"}`), nil)
		equal(t, len(d.ran), 1)
		contains(t, d.waits(manager).Request.Reason, "twice")
		d.answer(manager, errand.Answer{RequestID: d.set().SetID}, nil)
		equal(t, len(d.ran), 2)
	})
}

func TestAnInboxIsPagedAndHoldsNothingOfTheChat(t *testing.T) {
	atDesk(t, []tool.Rule{{Match: refunds, Approvers: []string{"manager", "finance"}}}, func(t *testing.T, d *desk) {
		d.agent.Approval.Expiry = time.Hour
		d.ask(program.Name, `{"code":"for (let amount = 1; amount <= 7; amount++) await tools.refund({amount})"}`)
		both := errand.Caller{ID: "bo", Roles: []string{"finance", "manager"}}
		var numbers []int
		for q := (errand.InboxQuery{Limit: 3}); ; {
			page, err := d.rt.Inbox(t.Context(), both, q)
			d.ok(err)
			for _, item := range page.Items {
				numbers = append(numbers, item.Row.Number)
				lacks(t, fmt.Sprintf("%+v %+v", item, item.Row), "secret wish", "acme", "for (let")
			}
			if q.Cursor = page.Next; q.Cursor == "" {
				break
			}
		}
		equal(t, fmt.Sprint(numbers), "[1 2 3 4 5 6 7]")
		_, err := d.rt.Inbox(t.Context(), both, errand.InboxQuery{Cursor: "nonsense"})
		equal(t, errors.Is(err, errand.ErrInvalid), true)
		time.Sleep(time.Hour)
		equal(t, len(d.inbox(both, false)), 0)
	})
}
