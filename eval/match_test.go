package eval

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

func randomExpect(r *rand.Rand, depth int) Expect {
	if depth == 0 || r.IntN(4) == 0 {
		name := string(rune('A' + r.IntN(4)))
		return Expect{Call: name, tools: map[string]bool{name: true}}
	}
	members := make([]Expect, 1+r.IntN(3))
	for i := range members {
		members[i] = randomExpect(r, depth-1)
	}
	return []func(...Expect) Expect{Ordered, Any, All}[r.IntN(3)](members...)
}

// spans tries every way to assign calls to e, and returns each one's first and last call.
func spans(e Expect, calls []*attempt) map[[2]int]bool {
	found := map[[2]int]bool{}
	for i, a := range calls {
		if a.Tool == e.Call && a.status == event.CallOK {
			found[[2]int{i, i}] = true
		}
	}
	for i, member := range e.members() {
		before := found
		if i > 0 && e.Any == nil {
			found = map[[2]int]bool{}
		}
		for next := range spans(member, calls) {
			if i == 0 || e.Any != nil {
				found[next] = true
				continue
			}
			for so := range before {
				if e.All != nil || so[1] < next[0] {
					found[[2]int{min(so[0], next[0]), max(so[1], next[1])}] = true
				}
			}
		}
	}
	return found
}

func TestMatcherAgreesWithBruteForce(t *testing.T) {
	r, held := rand.New(rand.NewPCG(1, 2)), 0
	const runs = 5000
	for range runs {
		e, calls := randomExpect(r, 3), make([]*attempt, r.IntN(10))
		ranks := map[string]int{}
		for i := range calls {
			calls[i] = &attempt{Action: event.Action{Tool: string(rune('A' + r.IntN(5)))}, status: event.CallOK}
			ranks[calls[i].Tool] = i
			if r.IntN(8) == 0 {
				calls[i].status = event.CallFailed
			}
		}
		want := never
		for span := range spans(e, calls) {
			want = min(want, span[1]+1)
		}
		m := matcher{calls: calls}
		if got := m.end(e, 0); got != want {
			t.Fatalf("%v on %v ends at %d, want %d", e, calls, got, want)
		}
		if _, missing := e.coverage(ranks); (len(missing) == 0) != (e.depth(ranks) != never) {
			t.Fatalf("%v on %v: coverage and depth disagree", e, ranks)
		}
		if want != never {
			held++
		} else if m.explain(e, 0).Message == "" {
			t.Fatalf("%v on %v fails for no reason", e, calls)
		}
	}
	if held < runs/4 || held > 3*runs/4 {
		t.Errorf("%d of %d held: the cases are lopsided", held, runs)
	}
}

func TestArguments(t *testing.T) {
	const got = `{"id":9007199254740993,"n":1.0,"body":{"name":"Ada","tags":["a","b"],"items":[{"id":1,"x":2}]}}`
	for want, why := range map[string]string{
		`{"id":9007199254740993,"n":1}`:                     "",
		`{"id":9007199254740992}`:                           "id is 9007199254740993, expected 9007199254740992",
		`{"n":"1"}`:                                         `n is 1.0, expected "1"`,
		`{"body":{"name":"\u0041da","items":[{"id":1}]}}`:   "",
		`{"body":{"tags":["a"]}}`:                           `body.tags is ["a","b"], expected ["a"]`,
		`{"body":{"tags":["b","a"]}}`:                       `body.tags.0 is "a", expected "b"`,
		`{"body":{"age":3}}`:                                "body.age is absent, expected 3",
		`{"body":{"name":{"$matches":"^A"}}}`:               "",
		`{"x":{"$matches":".*"}}`:                           `x is absent, expected {"$matches":".*"}`,
		`{"x":{"y":{"$in":[1,{"$absent":true}]}}}`:          "",
		`{"n":{"$absent":true}}`:                            `n is 1.0, expected {"$absent":true}`,
		`{"n":{"$in":[2,3]},"body":{"x":{"$absent":true}}}`: `n is 1.0, expected {"$in":[2,3]}`,
	} {
		if said := mismatch("", jsontext.Value(want), jsontext.Value(got)); said != why {
			t.Errorf("%s: got %q, want %q", want, said, why)
		}
	}
}

func TestConfidenceIntervals(t *testing.T) {
	interval := func(scenarios, passing, repeat int) string {
		groups := make([]Group, scenarios)
		for i := range groups {
			trial := Trial{Outcome: Error}
			if i < passing {
				trial.Outcome = Success
			}
			groups[i].Trials = slices.Repeat([]Trial{trial}, repeat)
			groups[i].Summary = summarise(groups[i])
		}
		s := summarise(groups...)
		return fmt.Sprintf("%.3f %.3f", s.Low, s.High)
	}
	// Wilson's interval for 8 of 10. Repeats that all agree add no evidence.
	for _, repeat := range []int{1, 50} {
		if got := interval(10, 8, repeat); got != "0.490 0.943" {
			t.Errorf("8 of 10, repeated %d times: %s", repeat, got)
		}
	}
	if got := interval(10, 10, 3); got != "0.722 1.000" {
		t.Errorf("10 of 10: %s", got)
	}
}
