package errand

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// Spending sums up usage, in all and by stage.
type Spending struct {
	event.Usage
	// Requests counts model calls, not those of sub-agents.
	Requests int                         `json:"requests"`
	Stages   map[event.Stage]event.Usage `json:"stages,omitempty"`
}

// Add counts what an event says was spent, if anything.
func (s *Spending) Add(e event.Event) {
	var stage event.Stage
	var usage event.Usage
	switch e := e.(type) {
	case event.ModelResponded:
		stage, usage = e.Stage, e.Usage
	case event.Hierarchy:
		stage, usage = event.StageDelegate, e.Usage
	case event.Forked: // the session that was copied has paid for all before
		*s = Spending{}
		return
	default:
		return
	}
	if e.Head().Path != "" { // it is counted when the child reports
		return
	}
	if stage != event.StageDelegate {
		s.Requests++
	} else if usage == (event.Usage{}) {
		return
	}
	if s.Stages == nil {
		s.Stages = map[event.Stage]event.Usage{}
	}
	s.Usage, s.Stages[stage] = s.Usage.Add(usage), s.Stages[stage].Add(usage)
}

// Spending returns what the session has spent in all its runs.
func (s *Session) Spending(ctx context.Context) (Spending, error) {
	var spent Spending
	for e, err := range s.Log(ctx, 0) {
		if err != nil {
			return Spending{}, err
		}
		spent.Add(e)
	}
	return spent, nil
}

// Price is what a million tokens cost. Cached and CacheWrite default to Input.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	Cached     float64 `json:"cached,omitzero"`
	CacheWrite float64 `json:"cache_write,omitzero"`
	// Tiers are the rates for long prompts, in any order.
	Tiers []PriceTier `json:"tiers,omitempty" doc:"the rates for long prompts"`
}

// PriceTier is the price of a request whose prompt, cached tokens included, is
// longer than Above. As providers do, it covers all tokens of that request,
// not only those past the mark. Input and Output default to the base rates, and
// the rates for the cache rise in step with Input.
type PriceTier struct {
	Above      int     `json:"above" doc:"the prompt's size in tokens, past which the whole request costs these rates"`
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	Cached     float64 `json:"cached,omitzero"`
	CacheWrite float64 `json:"cache_write,omitzero"`
}

// forPrompt returns every rate that applies to a prompt of so many tokens.
func (p Price) forPrompt(tokens int) PriceTier {
	var tier PriceTier
	for _, t := range p.Tiers {
		if tokens > t.Above && t.Above >= tier.Above {
			tier = t
		}
	}
	tier.Input, tier.Output = cmp.Or(tier.Input, p.Input), cmp.Or(tier.Output, p.Output)
	rise := 1.0
	if p.Input > 0 {
		rise = tier.Input / p.Input
	}
	tier.Cached = cmp.Or(tier.Cached, p.Cached*rise, tier.Input)
	tier.CacheWrite = cmp.Or(tier.CacheWrite, p.CacheWrite*rise, tier.Input)
	return tier
}

// valid says whether every rate is a number that a limit can add up.
func (p Price) valid() bool {
	rates := []float64{p.Input, p.Output, p.Cached, p.CacheWrite}
	for _, t := range p.Tiers {
		if t.Above <= 0 {
			return false
		}
		rates = append(rates, t.Input, t.Output, t.Cached, t.CacheWrite)
	}
	return slices.Min(rates) >= 0 && !math.IsInf(slices.Max(rates), 1) // Min passes on a NaN
}

// Prices are keyed by "provider:model", or by the model's name alone.
type Prices map[string]Price

func (p Prices) find(name string) (Price, bool) {
	if price, ok := p[name]; ok {
		return price, true
	}
	_, bare, _ := strings.Cut(name, ":")
	price, ok := p[bare]
	return price, ok
}

// Cost returns the usage of one request with its cost, if the model has a price.
func (p Prices) Cost(name string, u event.Usage) event.Usage {
	if price, ok := p.find(name); ok {
		rates := price.forPrompt(u.Input)
		fresh := max(u.Input-u.Cached-u.CacheWrite, 0)
		u.Cost = (float64(fresh)*rates.Input + float64(u.Cached)*rates.Cached +
			float64(u.CacheWrite)*rates.CacheWrite + float64(u.Output)*rates.Output) / 1e6
	}
	return u
}

// Spent returns the usage and cost of a call to m that ended in reply or err.
// Each attempt is priced by itself, at the rates of the model that made it.
func (p Prices) Spent(m model.Model, reply *model.Reply, err error) event.Usage {
	var sum event.Usage
	for _, attempt := range model.Attempts(m, reply, err) {
		sum = sum.Add(p.Cost(attempt.Model, attempt.Usage))
	}
	return sum
}

// checkPrices refuses a cost limit if any of the models, or any that stands in
// for one, has no price in the lists.
func checkPrices(limit float64, models []model.Model, lists ...Prices) error {
	for _, m := range models {
		if limit == 0 || m == nil {
			continue
		}
		info := model.InfoOf(m)
		for _, name := range append([]string{info.Name}, info.Others...) {
			if _, err := requirePrice(name, lists...); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkReply refuses a reply that a cost limit cannot count: it came from a
// model without a price, or its server reported no tokens. A reply that names
// no model and used no tokens is an interceptor's own, and free.
func (p Prices) checkReply(limit float64, m model.Model, reply *model.Reply) error {
	if limit == 0 {
		return nil
	}
	attempts := model.Attempts(m, reply, nil)
	for i, attempt := range attempts {
		price, err := requirePrice(attempt.Model, p)
		if err != nil {
			return err
		}
		answered, free := i == len(attempts)-1, price.Input+price.Output == 0
		if answered && reply.Model != "" && attempt.Usage.Total() == 0 && !free {
			return invalid("the cost limit cannot be kept, since the model %q reported no tokens: turn on usage in its server, or remove the limit", attempt.Model)
		}
	}
	return nil
}

func requirePrice(name string, lists ...Prices) (Price, error) {
	for _, list := range lists {
		price, ok := list.find(name)
		if ok && !price.valid() {
			return price, invalid("the price of the model %q is wrong: no rate may be negative, and each tier needs the prompt size above which it applies", name)
		}
		if ok {
			return price, nil
		}
	}
	return Price{}, invalid("a cost limit needs the price of the model %q: add it to the prices", name)
}
