package errand

import (
	"cmp"
	"math"
	"slices"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/words"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool/index"
)

// This file says how many tools are worth their tokens.

// Sizes in tokens, and counts of tools.
const (
	defaultToolBudget = 6000
	matchesPerMessage = 24
	matchesPerSearch  = 5
	nextPerSearch     = 4
	// A weak match needs this share of the best one's score.
	leastShare = 0.35
	defaultTop = 10
	// Old tools are withdrawn once all together cost this many budgets.
	budgetsKept     = 2
	defaultMaxTools = 128
	// descriptionBytes is how much of an operation's description is kept.
	descriptionBytes = 220
)

func (a *Agent) toolBudget() int {
	if a.Selection.All {
		return math.MaxInt / (2 * budgetsKept)
	}
	return min(cmp.Or(a.Selection.Budget, defaultToolBudget), a.window()/3)
}

// room is how many tools of the catalogue one request can hold.
func (c *catalog) room(a *Agent) int {
	limit := model.InfoOf(a.Model).MaxTools
	if limit == 0 && a.Selection.All {
		return math.MaxInt
	}
	// ask_person is never offered, and search_tools only beside a part of the catalogue.
	return max(1, cmp.Or(limit, defaultMaxTools)-len(c.builtins)+1)
}

func (c *catalog) fitsWhole(a *Agent) bool {
	if len(c.items) > c.room(a) || a.Selection.Model != nil && len(c.items) > 0 {
		return false
	}
	left := a.toolBudget()
	for _, it := range c.items {
		if left -= it.prepare(a).tokens; left < 0 {
			return false
		}
	}
	return true
}

// worthOffering keeps the matches for a message that are worth their tokens
// before the model has asked for any.
func (a *Agent) worthOffering(c *catalog, text string, matches []index.Match, first bool) []index.Match {
	eager := first && (a.Selection.Eager || a.Selection.All)
	if eager {
		for _, it := range c.items[:min(len(c.items), c.room(a))] {
			if !slices.ContainsFunc(matches, func(m index.Match) bool { return m.Tool == it.tool }) {
				matches = append(matches, index.Match{Tool: it.tool, Reason: "offered from the start"})
			}
		}
	}
	switch {
	case a.Selection.Model != nil:
		return matches[:min(len(matches), c.room(a))]
	case eager:
		return a.withinBudget(c, matches)
	case !slices.ContainsFunc(matches, func(m index.Match) bool { return !m.Weak }):
		return nil // small talk, or words that the catalogue does not know
	}
	// A weak match costs its definition, and a missing tool a whole round trip. So
	// weak ones are offered too, as far as a request of this size warrants.
	spent, allowed, least := 0, c.allowance(text), matches[0].Score*leastShare/c.crowding()
	return slices.DeleteFunc(a.withinBudget(c, matches), func(m index.Match) bool {
		spent += c.byName[m.Tool.Name].tokens
		return m.Weak && (spent > allowed || m.Score < least)
	})
}

// crowding is 1 for a catalogue of usual size, and more for a larger one, where
// look-alikes push the right tool down the ranking.
func (c *catalog) crowding() float64 {
	const usual = 250
	return math.Sqrt(max(float64(len(c.items))/usual, 1))
}

// allowance is the tokens of tools that a request warrants: the more words it
// has, the more things it asks for.
func (c *catalog) allowance(text string) int {
	const base, perWord, most = 450, 250, 3500
	return min(int(c.crowding()*float64(base+perWord*len(words.Terms(clip.Text(text, 1000))))), most)
}

// withinBudget keeps the best matches that fit, and always the very best.
func (a *Agent) withinBudget(c *catalog, matches []index.Match) []index.Match {
	var kept []index.Match
	left := a.toolBudget()
	for _, m := range matches {
		it := c.byName[m.Tool.Name].prepare(a)
		if it.err == nil && len(kept) < c.room(a) && (it.tokens <= left || len(kept) == 0) {
			kept, left = append(kept, m), left-it.tokens
		}
	}
	return kept
}
