package condition_test

import (
	"fmt"
	"testing"

	"github.com/errand/errand/internal/condition"
	"github.com/errand/errand/tool"
)

// amounts is a set whose rows have the amounts 1 to n.
func amounts(n int) *tool.Changes {
	set := new(tool.Changes)
	for i := range n {
		set.Arguments = append(set.Arguments, fmt.Appendf(nil, `{"amount":%d}`, i+1))
	}
	return set
}

// judge gives a condition's answer for each row of a set: y, n, or ! for an error.
func judge(c *condition.Condition, set *tool.Changes) string {
	var rule tool.Rule
	c.Restrict(&rule)
	var answers []byte
	for _, row := range set.Arguments {
		switch holds, err := rule.When(tool.Attempt{Arguments: row, Changes: set}); {
		case err != nil:
			answers = append(answers, '!')
		case holds:
			answers = append(answers, 'y')
		default:
			answers = append(answers, 'n')
		}
	}
	return string(answers)
}

func compile(t *testing.T, text string) *condition.Condition {
	t.Helper()
	c, err := condition.Compile(text)
	if err != nil {
		t.Fatal(text, err)
	}
	return c
}

func TestEachRowAndEachSetGetsItsOwnAnswer(t *testing.T) {
	for text, want := range map[string]string{
		`double(args.amount) > changes.map(c, c.amount).sum() / 4.0`:               "nyy nnyy",
		`changes.filter(c, c.amount > args.amount).size() == 1`:                    "nyn nnyn",
		`changes.map(c, c.amount).exists(a, a == args.amount + 2)`:                 "ynn yynn",
		`[1, 2].exists(n, size(changes) - n == args.amount)`:                       "yyn nyyn",
		`changes.filter(c, c.amount > 1)[size(changes) - 3].amount == args.amount`: "nyn nnyn",
		`(size(changes) > 3 ? changes[0] : changes[1]).amount == args.amount`:      "nyn ynnn",
		`args.amount == 1 || changes.all(c, c.missing > 0)`:                        "y!! y!!!",
		`[1].exists(args, .args.amount + args == size(changes))`:                   "nyn nnyn",
	} {
		c := compile(t, text)
		if got := judge(c, amounts(3)) + " " + judge(c, amounts(4)); got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestJudgingASetGrowsWithItsRows(t *testing.T) {
	c := compile(t, `args.amount > 5 && changes.map(c, c.amount * 2).sum() > 100`)
	cost := func(rows int) float64 { return testing.AllocsPerRun(1, func() { judge(c, amounts(rows)) }) }
	if small, large := cost(100), cost(1000); large > 15*small {
		t.Errorf("100 rows take %v allocations, and 1,000 take %v", small, large)
	}
}

func FuzzCondition(f *testing.F) {
	f.Add(`double(args.amount) > changes.map(c, c.amount).sum() / 4.0`)
	f.Add(`args.?note.orValue("").matches("^a") || changes[0].amount in [1, 2]`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := condition.Compile("(" + text + ") && has(args.amount)")
		var rule tool.Rule
		if err == nil {
			c.Restrict(&rule)
		}
		if rule.When == nil {
			return
		}
		// A row's answer does not depend on the rows that were judged before it.
		last := amounts(3)
		holds, err := rule.When(tool.Attempt{Arguments: last.Arguments[2], Changes: last})
		if got := judge(c, amounts(3)); (got[2] == 'y') != holds || (got[2] == '!') != (err != nil) {
			t.Errorf("the last row alone gives %v, %v, but the set %s", holds, err, got)
		}
	})
}
