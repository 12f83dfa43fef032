package condition_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/doubt"
	"github.com/errand/errand/tool"
)

// zeros is arguments with a list of n zeros.
// A search of it is charged for every item but ends at the first, so tests reach the limit quickly.
func zeros(n int) jsontext.Value {
	return fmt.Appendf(nil, `{"ids":[0%s]}`, strings.Repeat(",0", n-1))
}

func when(t *testing.T, text string) func(tool.Attempt) (bool, error) {
	var rule tool.Rule
	compile(t, text).Restrict(&rule)
	return rule.When
}

func TestAConditionStopsAtItsLimitOnCost(t *testing.T) {
	holdsOf := when(t, `args.ids.all(id, id in args.ids)`)
	const most = 2232 // costs n² + 7n + 3
	if holds, err := holdsOf(tool.Attempt{Arguments: zeros(most)}); !holds || err != nil {
		t.Errorf("just below the limit: %v, %v", holds, err)
	}
	if holds, err := holdsOf(tool.Attempt{Arguments: zeros(most + 1)}); holds || !errors.Is(err, doubt.TooCostly) {
		t.Errorf("just past the limit: %v, %v", holds, err)
	}
}

func TestALongTextCountsTowardsTheLimit(t *testing.T) {
	arguments := fmt.Appendf(nil, `{"note":%q,"ids":[0%s]}`, strings.Repeat("a", 100_000), strings.Repeat(",0", 500))
	if _, err := when(t, `args.ids.all(id, args.note <= args.note)`)(tool.Attempt{Arguments: arguments}); !errors.Is(err, doubt.TooCostly) {
		t.Error(err)
	}
}

func TestWhatIsNestedCountsTowardsTheLimit(t *testing.T) {
	arguments := fmt.Appendf(nil, `{"a":{"notes":[%q]},"ids":[0%s]}`, strings.Repeat("a", 100_000), strings.Repeat(",0", 500))
	for _, comparison := range []string{`args.a == args.a`, `!(args.a != args.a)`, `args.a in [args.a]`} {
		if _, err := when(t, `args.ids.all(id, `+comparison+`)`)(tool.Attempt{Arguments: arguments}); !errors.Is(err, doubt.TooCostly) {
			t.Error(comparison, err)
		}
	}
	if holds, err := when(t, `args.ids.all(id, args.a != null)`)(tool.Attempt{Arguments: arguments}); !holds || err != nil {
		t.Error("a comparison with null:", holds, err)
	}
}

func TestASetReachesTheLimitOnlyOnce(t *testing.T) {
	holdsOf := when(t, `has(args.ids) && changes.all(c, c.ids.all(id, id in c.ids))`)
	attempt := tool.Attempt{Arguments: zeros(1), Changes: &tool.Changes{Arguments: []jsontext.Value{zeros(1), zeros(3000)}}}
	later := testing.AllocsPerRun(1, func() { // which does not count its first run
		if _, err := holdsOf(attempt); !errors.Is(err, doubt.TooCostly) {
			t.Error(err)
		}
	})
	if later > 200 {
		t.Errorf("a later row takes %v allocations", later)
	}
}

func TestTheLargestSetCanBeAddedUp(t *testing.T) {
	holdsOf := when(t, `changes.filter(c, c.amount != 0).map(c, math.abs(c.amount)).sum() > 100`)
	if holds, err := holdsOf(tool.Attempt{Changes: amounts(20_000)}); !holds || err != nil {
		t.Error(holds, err)
	}
}
