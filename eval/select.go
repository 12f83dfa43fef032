package eval

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/model"
)

// Select measures which tools an agent finds for each scenario's first message.
// It executes nothing, and with the index it needs no model. A trial passes if
// the top of the ranking, or all that a selecting model chose, holds the expected
// operations. Order, arguments and other checks need [Call].
//
// Bad scenarios are refused with [ErrInvalid] before any trial. If ctx ends, the
// error comes with the trials that had finished.
func Select(ctx context.Context, agent *errand.Agent, scenarios []Scenario, config Config) (*Result, error) {
	if agent.Selection.Model == nil && agent.Selection.Index.Embedder == nil {
		config.Simultaneous = cmp.Or(config.Simultaneous, 1) // nothing waits, and trials end in the given order
	}
	config, err := config.filled(len(scenarios))
	if err != nil {
		return nil, err
	}
	tools, err := newCatalogue(ctx, agent)
	if err != nil {
		return nil, err
	}
	r := resolver{catalogue: tools}
	all := r.scenarios(scenarios)
	if err := r.err(); err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s Scenario) bool { return s.firstExpected().IsZero() })
	if len(all) == 0 {
		return nil, invalid("no scenario expects an operation of its first message, so there is nothing to select")
	}
	chooser := agent.Selection.Model
	if chooser == nil {
		config.Recording = nil
	} else if config.Recording != nil {
		agent = agent.Copy()
		agent.Selection.Model = model.Func(func(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
			tape, _ := ctx.Value(tapeKey{}).(*replay.Tape)
			return tape.Model(chooser).Stream(ctx, req)
		})
	}
	result := config.run(ctx, all, func(ctx context.Context, s *Scenario, t *Trial, tape *replay.Tape) error {
		return config.timed(context.WithValue(ctx, tapeKey{}, tape), t, func(ctx context.Context) error {
			offer, err := agent.Select(ctx, s.Prompt(), config.Top)
			t.Usage = offer.Usage
			if err == nil {
				judgeRanking(t, s.firstExpected(), offer, tools.alwaysOffered())
			}
			return err
		})
	})
	result.Benchmark, result.Model, result.Summary.Skipped = "select", model.InfoOf(chooser).Name, len(scenarios)-len(all)
	if chooser == nil {
		result.Top = config.Top
	}
	return result, interruption(ctx, result)
}

// tapeKey finds a trial's tape in its context, since all trials share one agent.
type tapeKey struct{}

// firstExpected is what the first message alone should lead to.
func (s *Scenario) firstExpected() Expect {
	switch script := s.script(); {
	case len(script) == 1 && s.Goal == "":
		return s.Expected()
	case len(script) > 0:
		return script[0].Expect
	}
	return Expect{}
}

// alwaysOffered returns a ranking of the tools that need no selecting.
func (c *catalogue) alwaysOffered() map[string]int {
	ranks := map[string]int{}
	for name := range c.builtIn {
		if c.exact[name] == nil {
			ranks[name] = 0
		}
	}
	return ranks
}

func judgeRanking(t *Trial, expected Expect, offer errand.Offer, ranks map[string]int) {
	for i, m := range offer.Matches {
		ranks[m.Tool.Name] = i + 1
		t.Ranking = append(t.Ranking, Choice{Tool: m.Tool.Name, Operation: m.Tool.Operation, Reason: m.Reason, Expected: expected.mentions(m.Tool.Name)})
	}
	if missing := t.judgeOffer(expected, ranks); t.Selected {
		t.Rank = expected.depth(ranks)
	} else {
		t.Faults = []Fault{{Kind: NotSelected, Message: "the selection lacks " + strings.Join(missing, ", ")}}
	}
}

// judgeOffer sets Selected and Recall, and returns the operations not on offer.
func (t *Trial) judgeOffer(expected Expect, ranks map[string]int) []string {
	found, missing := expected.coverage(ranks)
	t.Selected, t.Recall = len(missing) == 0, 1
	if !t.Selected {
		t.Recall = float64(found) / float64(found+len(missing))
	}
	return missing
}

func (e Expect) mentions(tool string) bool {
	return e.tools[tool] || slices.ContainsFunc(e.members(), func(member Expect) bool { return member.mentions(tool) })
}
