package errand_test

import (
	"context"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/tool"
)

// losesFirstReply gives the desk a refund whose first outcome is unknown.
func (d *desk) losesFirstReply(rules ...tool.Rule) (locked *bool) {
	locked = new(bool)
	refund := d.write("refund", amountSchema, func(context.Context, tool.Call) (tool.Result, error) {
		if len(d.ran) == 1 {
			return tool.Result{}, tool.ErrUnknownOutcome
		}
		return tool.Result{}, nil
	})
	refund.SignIn = func(context.Context, tool.Call, jsontext.Value) error {
		if *locked {
			return &tool.SignIn{Service: "billing", Message: "Sign in"}
		}
		return nil
	}
	d.agent.Tools = tool.Policy{Rules: rules}.Apply(tool.Set{refund})
	return locked
}

func (d *desk) approve(approvers ...errand.Caller) {
	d.Helper()
	for _, c := range approvers {
		d.answer(c, errand.Answer{RequestID: d.waits(c).Request.RequestID}, nil)
	}
}

func TestASecondAttemptNeedsItsApproversOnceEach(t *testing.T) {
	t.Run("though a sign-in comes before them", func(t *testing.T) {
		atDesk(t, nil, func(t *testing.T, d *desk) {
			locked := d.losesFirstReply(largeRefund)
			d.ask()
			d.approve(manager)
			*locked = true
			d.answer(asker, supply(`{"outcome":"retry"}`), nil)
			*locked = false
			d.answer(asker, yes, nil)
			equal(t, len(d.ran), 1)
			d.approve(manager)
			equal(t, len(d.ran), 2)
		})
	})
	t.Run("or after them", func(t *testing.T) {
		atDesk(t, nil, func(t *testing.T, d *desk) {
			locked := d.losesFirstReply(largeRefund)
			d.ask()
			d.approve(manager)
			d.answer(asker, supply(`{"outcome":"retry"}`), nil)
			*locked = true
			d.approve(manager)
			*locked = false
			d.answer(asker, yes, nil)
			equal(t, len(d.ran), 2)
		})
	})
	t.Run("of two rules", func(t *testing.T) {
		atDesk(t, nil, func(t *testing.T, d *desk) {
			d.losesFirstReply(largeRefund, tool.Rule{Match: refunds, Approvers: []string{"finance"}})
			d.ask()
			d.approve(manager, auditor)
			d.answer(asker, supply(`{"outcome":"retry"}`), nil)
			d.approve(manager)
			contains(t, d.waits(auditor).Request.Reason, "may be done twice")
			d.approve(auditor)
			equal(t, len(d.ran), 2)
		})
	})
}
