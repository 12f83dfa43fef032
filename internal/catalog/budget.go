package catalog

import (
	"cmp"
	"math"
	"slices"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/words"
	"github.com/errand/errand/tool/index"
)

// This file says how many tools are worth their tokens.

const (
	defaultBudget   = 3500 // tokens
	defaultMaxTools = 128

	matchesPerMessage = 24
	matchesPerSearch  = 5
	nextPerSearch     = 4
	// A weak match of the usual size needs leastShare of the best one's score, and
	// one of twice that size needs more by dearness.
	leastShare, dearness = 0.35, 0.4
	usualTokens          = 200
	// A search may cost budgetsSought, since the model has asked. Old tools are
	// withdrawn once all together cost budgetsKept.
	budgetsSought, budgetsKept = 2, 4
)

// budget is the tokens that the tools for one message may cost.
func (c *Catalog) budget() int {
	if c.settings.All {
		return math.MaxInt / (2 * budgetsKept)
	}
	return min(cmp.Or(c.settings.Budget, defaultBudget), c.settings.Window/3)
}

// room is how many tools of the catalogue one request can hold.
func (c *Catalog) room() int {
	if c.settings.MaxTools == 0 && c.settings.All {
		return math.MaxInt
	}
	// ask_person is never offered, and search_tools only beside a part of the catalogue.
	return max(1, cmp.Or(c.settings.MaxTools, defaultMaxTools)-len(c.builtins)+1)
}

func (c *Catalog) fitsWhole() bool {
	if len(c.entries) > c.room() || c.settings.Chooser != nil && len(c.entries) > 0 {
		return false
	}
	left := c.budget()
	for _, e := range c.entries {
		left -= c.Get(e.Tool.Name).tokens
		if left < 0 {
			return false
		}
	}
	return true
}

// worthOffering keeps the matches for a message that are worth their tokens
// before the model has asked for any.
func (c *Catalog) worthOffering(text string, matches []index.Match, first bool) []index.Match {
	eager := first && (c.settings.Eager || c.settings.All)
	if eager {
		for _, e := range c.entries[:min(len(c.entries), c.room())] {
			if !includes(matches, e) {
				matches = append(matches, index.Match{Tool: e.Tool, Reason: "offered from the start"})
			}
		}
	}
	switch {
	case c.settings.Chooser != nil:
		return matches[:min(len(matches), c.room())]
	case eager:
		return c.withinBudget(matches, 1)
	case !slices.ContainsFunc(matches, func(m index.Match) bool { return !m.Weak }):
		return nil // small talk, or words that the catalogue does not know
	}
	// A weak match costs its definition, and a missing tool a whole round trip. So
	// weak ones are offered too, as far as a request of this size warrants.
	spent, allowed, least := 0, c.allowance(text), matches[0].Score*leastShare/c.crowding()
	matches = slices.DeleteFunc(matches, func(m index.Match) bool {
		if m.Weak && spent > allowed { // its cost cannot matter, and reading its schema is dear
			return true
		}
		cost := c.Get(m.Tool.Name).tokens
		spent += cost
		return m.Weak && (spent > allowed || m.Score < least*(1+dearness*float64(cost-usualTokens)/usualTokens))
	})
	return c.withinBudget(matches, 1)
}

func includes(matches []index.Match, e *Entry) bool {
	return slices.ContainsFunc(matches, func(m index.Match) bool { return m.Tool == e.Tool })
}

// crowding is 1 for a catalogue of usual size, and more for a larger one, where
// look-alikes push the right tool down the ranking.
func (c *Catalog) crowding() float64 {
	const usual = 250
	return math.Sqrt(max(float64(len(c.entries))/usual, 1))
}

// allowance is the tokens of tools that a request warrants: the more words it
// has, the more things it asks for.
func (c *Catalog) allowance(text string) int {
	const base, perWord, most = 450, 250, 2500
	return min(int(c.crowding()*float64(base+perWord*len(words.Terms(clip.Text(text, 1000))))), most)
}

// withinBudget keeps the best matches that fit so many budgets, and always the very best.
func (c *Catalog) withinBudget(matches []index.Match, budgets int) []index.Match {
	var kept []index.Match
	left := max(c.budget(), min(budgets*c.budget(), c.settings.Window/3))
	for _, m := range matches {
		e := c.Get(m.Tool.Name)
		if e.Err == nil && len(kept) < c.room() && (e.tokens <= left || len(kept) == 0) {
			kept, left = append(kept, m), left-e.tokens
		}
	}
	return kept
}
