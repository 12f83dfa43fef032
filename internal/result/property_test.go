package result_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/internal/tokens"
)

// jumble returns JSON of any shape. Its numbers have seven digits.
func jumble(r *rand.Rand, depth int) string {
	switch kind := r.IntN(4 + min(max(depth, 0), 1)*5); kind {
	case 0:
		return []string{"null", "[]", "{}", `""`, "true"}[r.IntN(5)]
	case 1:
		return quoted(strings.Repeat("é \"lamp\"\n", r.IntN(40)))
	case 2, 3:
		return fmt.Sprint(1_000_000 + r.IntN(9_000_000))
	case 4, 5:
		return "[" + repeat(r.IntN(6), func(int) string { return jumble(r, depth-1) }) + "]"
	case 6:
		seed := r.Uint64() // of the items' shape
		return "[" + repeat(r.IntN(30), func(i int) string {
			return fmt.Sprintf(`{"id":%d,"x":%s}`, 1_000_000+i, jumble(rand.New(rand.NewPCG(seed, uint64(i%2))), depth-2))
		}) + "]"
	default:
		keys := []string{"id", "name", "a.b", "*", "", "data", "url", "k1", "k2", "k3", "k4", "k5"}[r.IntN(12):]
		return "{" + repeat(len(keys), func(i int) string { return quoted(keys[i]) + ":" + jumble(r, depth-1) }) + "}"
	}
}

func TestAnyValueIsShownWholeOrSaidToBeShortened(t *testing.T) {
	numbers := regexp.MustCompile(`\d{7}`)
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		value, budget := `[`+jumble(r, 3)+`,`+jumble(r, 3)+`]`, 200+r.IntN(2000)
		view := result.Shorten(jsontext.Value(value), result.View{Call: "c", Request: "name the lamp", Budget: budget})
		page, err := result.Read(jsontext.Value(value), result.Query{}, budget)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		like := calls(3, func(int) result.StepResult { return write(jumble(r, 2), jumble(r, 3)) })
		if spent := cost(result.ShortenStep(like, result.View{Budget: budget})); spent > budget {
			t.Fatalf("seed %d: a step of %d tokens for a budget of %d", seed, spent, budget)
		}
		for _, text := range []string{view, page} {
			if cost := tokens.Estimate(text); cost > budget+budget/10 {
				t.Fatalf("seed %d: %d tokens for a budget of %d", seed, cost, budget)
			}
			if !strings.Contains(text, "[Shortened") && !strings.Contains(text, "For more") {
				wantAll(t, text, numbers.FindAllString(value, -1)...)
			}
			wantAll(t, value, numbers.FindAllString(text, -1)...)
		}
	}
}
