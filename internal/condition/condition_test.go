package condition_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/condition"
	"github.com/errand/errand/tool"
)

func outcome(text string) string {
	c, err := condition.Compile(text)
	if err != nil {
		return "refused: " + err.Error()
	}
	rows := []jsontext.Value{[]byte(`{"amount":60,"id":9007199254740993,"note":"70"}`), []byte(`{"amount":40.5}`)}
	attempt := tool.Attempt{Caller: tool.Caller{ID: "ada", Claims: map[string]any{"tenant": "acme"}}, Arguments: rows[0], Changes: &tool.Changes{Arguments: rows}}
	var rule tool.Rule
	c.Restrict(&rule)
	if rule.For != nil {
		return "caller " + fmt.Sprint(rule.For(attempt.Caller))
	}
	return fmt.Sprint(rule.When(attempt))
}

func TestConditions(t *testing.T) {
	for text, want := range map[string]string{
		`args.amount > 59.5 && args.amount == 60.0`:        "true <nil>",
		`args.id == 9007199254740992`:                      "false <nil>",
		`changes.map(c, c.amount).sum() == 100.5`:          "true <nil>",
		`sum(changes.map(c, c.amount)) > 2 * args.amount`:  "false <nil>",
		`args.?limit.orValue(0) == 0 && size(changes) > 1`: "true <nil>",
		`args.limit > 1`:                   "no such key: limit",
		`args.note > 100`:                  "no such overload",
		`changes.map(c, c.note).sum() > 1`: "no such key: note",
		`[args.note].sum() > 1`:            "sum takes numbers",
		`args.note`:                        "not true or false",
		`!("admin" in caller.roles) && caller.sub == "ada"`: "caller true <nil>",
		`caller.team == "x"`: "caller false caller.team",
		`arg.amount > 1`:     "refused: is not valid CEL over args, caller and changes: at column 1, undeclared reference to 'arg'",
		`args.amount >`:      "refused: is not valid CEL",
		`1 + 1`:              "refused: must be true or false",
		` `:                  "refused: is empty",
	} {
		if got := outcome(text); !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
}

func TestRowsCannotOffsetEachOther(t *testing.T) {
	mixed := &tool.Changes{Arguments: []jsontext.Value{[]byte(`{"amount":1000000}`), []byte(`{"amount":-999999}`)}}
	for text, want := range map[string]string{
		`changes.map(c, c.amount).sum() > 100`:                        "!!",
		`sum(changes.map(c, c.amount)) > args.amount`:                 "!!",
		`changes.map(c, math.abs(c.amount)).sum() == 1999999`:         "yy",
		`changes.map(c, c.amount < 0, c.amount).sum() == -999999`:     "yy",
		`[args.amount, -1].sum() == 999999`:                           "yn", // one call is accepted or refused whole
		`changes.map(c, [math.abs(c.amount), -1].sum()).sum() > 1000`: "yy",
	} {
		if got := judge(compile(t, text), mixed); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}
