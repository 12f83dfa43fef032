package errand_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

// A server that ignores letter case reads each of these as a refund of 500.
func TestAnotherLetterCaseDoesNotGetRoundARule(t *testing.T) {
	const twice = `{"amount":5,"Amount":500}`
	ifGiven := tool.Rule{Match: refunds, Approvers: []string{"manager"}, When: func(a tool.Attempt) (bool, error) {
		amount, _ := a.Number("amount")
		return amount > 100, nil
	}}
	for name, pair := range map[string][]string{
		"beside the field": {"refund", twice},
		"in its place":     {"refund", `{"AMOUNT":500}`},
		"in a program":     {program.Name, `{"code":"await tools.refund({amount: 5, Amount: 500})"}`},
	} {
		t.Run(name, func(t *testing.T) {
			atDesk(t, []tool.Rule{ifGiven}, func(t *testing.T, d *desk) {
				d.agent.Approval = auto
				d.ask(pair...)
				equal(t, len(d.ran), 0)
			})
		})
	}
	t.Run("in an edit", func(t *testing.T) {
		atDesk(t, []tool.Rule{ifGiven}, func(t *testing.T, d *desk) {
			d.ask("refund", amount(5))
			d.answer(asker, errand.Answer{Arguments: jsontext.Value(twice)}, nil)
			equal(t, len(d.ran), 0)
			contains(t, d.set().Requests[1].Problems[0].Message, "only in letter case")
		})
	})
	t.Run("unless no rule looks at the tool", func(t *testing.T) {
		atDesk(t, []tool.Rule{ifGiven}, func(t *testing.T, d *desk) {
			d.ask("peek", twice)
			equal(t, len(d.ran), 1)
		})
	})
}
