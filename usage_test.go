package errand_test

import (
	"context"
	"fmt"
	"iter"
	"math"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// billed is a model with a name that always answers, or fails, in the same way.
type billed struct {
	name  string
	reply *model.Reply
	err   error
}

func (b billed) Info() model.Info { return model.Info{Name: b.name} }

func (b billed) Stream(context.Context, *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) { yield(model.Chunk{Reply: b.reply}, b.err) }
}

func answering(name string, input int) billed {
	return billed{name: name, reply: &model.Reply{Text: "Done.", Usage: event.Usage{Input: input}}}
}

func failing(name string, input int) billed {
	return billed{name: name, err: &model.Error{Kind: model.KindUnavailable, Usage: event.Usage{Input: input}}}
}

func TestACostLimitRefusesWhatItCannotCount(t *testing.T) {
	prices := errand.Prices{"a": {Input: 1}, "b": {Input: 1}, "minus": {Input: -1}, "nan": {Output: math.NaN()}, "unmarked": {Tiers: []errand.PriceTier{{Input: 2}}}}
	a, b, spare := answering("p:a", 1), answering("p:b", 1), answering("p:spare", 1)
	for name, c := range map[string]struct {
		model model.Model
		want  string
	}{
		"a fallback":        {model.Fallback(a, spare), "p:spare"},
		"a nested fallback": {model.Limit(model.Fallback(a, model.Limit(model.Fallback(b, spare), 1)), 1), "p:spare"},
		"a nameless spare":  {model.Fallback(a, model.Func(spare.Stream)), "needs the price"},
		"a router's choice": {billed{name: "p:a", reply: &model.Reply{Text: "Hi", Model: "p:routed", Usage: event.Usage{Input: 1}}}, "p:routed"},
		"no usage":          {billed{name: "p:a", reply: &model.Reply{Text: "Hi", Model: "p:a"}}, "reported no tokens"},
		"a negative rate":   {answering("minus", 1), "is wrong"},
		"a rate of NaN":     {answering("nan", 1), "is wrong"},
		"a tier of no size": {answering("unmarked", 1), "is wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := start(t, &errand.Agent{Model: c.model, Prices: prices, Limits: errand.Limits{Cost: 1}}, errand.Config{}).Ask(t.Context(), "Go")
			contains(t, fmt.Sprint(err), c.want)
			run(t, start(t, &errand.Agent{Model: c.model}, errand.Config{}), "Without a limit", event.Done)
		})
	}
}

func TestEachAttemptCostsWhatItsOwnModelAsks(t *testing.T) {
	prices := errand.Prices{"dear": {Input: 100e6}, "mid": {Input: 10e6}, "cheap": {Input: 1e6, Tiers: []errand.PriceTier{{Above: 3, Input: 1000e6}}}}
	for want, m := range map[float64]model.Model{
		123: model.Fallback(model.Fallback(failing("dear", 1), failing("mid", 2)), answering("cheap", 3)),
		203: model.Fallback(failing("cheap", 3), failing("dear", 2)),
		6:   model.Fallback(failing("cheap", 3), answering("cheap", 3)), // two short prompts are not one long one
	} {
		s := start(t, &errand.Agent{Model: m, Prices: prices, Limits: errand.Limits{Cost: 1e6}}, errand.Config{})
		all, _ := drain(s.Run(t.Context(), errand.Text("Go")))
		equal(t, last[event.ModelResponded](t, all).Usage.Cost, want)
	}
}

func TestALongPromptPutsTheWholeRequestInItsTier(t *testing.T) {
	prices := errand.Prices{"m": {Input: 2e6, Cached: 1e6, Output: 10e6, Tiers: []errand.PriceTier{
		{Above: 500, Input: 8e6, Cached: 3e6}, {Above: 200, Input: 4e6, Output: 15e6},
	}}}
	for usage, want := range map[event.Usage]float64{
		{Input: 200, Output: 1}:                      200*2 + 10,
		{Input: 201, Output: 1}:                      201*4 + 15,
		{Input: 201, Cached: 200}:                    4 + 200*2,
		{Input: 201, CacheWrite: 200}:                201 * 4,
		{Input: 501, Cached: 1, Output: 1}:           500*8 + 3 + 10,
		{Input: 100, Output: 1000, Reasoning: 1_000}: 100*2 + 1000*10,
	} {
		equal(t, prices.Cost("p:m", usage).Cost, want)
	}
}
