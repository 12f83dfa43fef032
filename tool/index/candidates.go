package index

import (
	"slices"
	"strings"
)

// candidate is a tool that a search may return.
type candidate struct {
	doc    docID
	score  float32
	strong bool
	// makesPart marks the maker of something that the request names in words of
	// its own, so the person knows none of its ids.
	makesPart bool
	// clause is the one that the tool matched best, if it matched any.
	clause *clause
	why    why
}

// why is the link that brought a tool in, if its words did not.
type why struct {
	link     link
	argument string
	other    *document
}

// link says how a candidate is tied to another tool.
type link uint8

const (
	byWords link = iota
	named
	looksUp
	produces
	follows
	sharesID
	served
	replaced
)

// candidates holds each tool that a search is weighing, once.
type candidates map[docID]*candidate

// get adds the tool if it is not there yet.
func (found candidates) get(doc docID) *candidate {
	c := found[doc]
	if c == nil {
		c = &candidate{doc: doc}
		found[doc] = c
	}
	return c
}

func (found candidates) score(doc docID) float32 {
	if c := found[doc]; c != nil {
		return c.score
	}
	return 0
}

// raise moves a tool's score a share of the way to 1.
func (found candidates) raise(doc docID, share float32, why why) {
	found.add(doc, share*max(1-found.score(doc), 0), why)
}

// add adds to a tool's score.
func (found candidates) add(doc docID, score float32, why why) {
	c := found.get(doc)
	if c.score == 0 {
		c.why = why
	}
	c.score += score
}

// lift gives a tool a score, unless it has a higher one.
func (found candidates) lift(doc docID, score float32, why why) {
	if c := found.get(doc); c.score < score {
		c.score, c.why = score, why
	}
}

// pin puts a tool before all others.
func (found candidates) pin(doc docID, strong bool) {
	score := found.leaders(1).score() + 1
	*found.get(doc) = candidate{doc: doc, score: score, strong: strong, why: why{link: named}}
}

// sorted returns the best first, and equals in the catalogue's order.
func (found candidates) sorted() []*candidate {
	all := make([]*candidate, 0, len(found))
	for _, c := range found {
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b *candidate) int { return byScore(hit{a.doc, a.score}, hit{b.doc, b.score}) })
	return all
}

// leaders returns the n best.
func (found candidates) leaders(n int) ranking {
	best := make(ranking, 0, n+1)
	for _, c := range found {
		if h := (hit{c.doc, c.score}); len(best) < n || byScore(h, best[n-1]) < 0 {
			i, _ := slices.BinarySearchFunc(best, h, byScore)
			best = slices.Insert(best, i, h)[:min(len(best)+1, n)]
		}
	}
	return best
}

// servedReason quotes no word, since another person may have said it.
const servedReason = "has served requests like this one"

func (x *Index) reason(c *candidate) string {
	switch w := c.why; w.link {
	case named:
		return "named in the request"
	case looksUp:
		return "looks up what the request names"
	case produces:
		return "produces the " + w.argument + " that " + w.other.tool.Name + " needs"
	case follows:
		return "needs the " + w.argument + " that " + w.other.tool.Name + " produces"
	case sharesID:
		return "works on the same " + w.argument + " as " + w.other.tool.Name
	case replaced:
		return "reads what " + w.other.tool.Name + " replaces"
	case served:
		return servedReason
	case byWords:
	}
	const maxWords = 6
	var matched []string
	for _, cue := range c.clause.cues {
		if cue.word != "" && len(matched) < maxWords && !slices.Contains(matched, cue.word) && x.impact(cue.term, c.doc) > 0 {
			matched = append(matched, cue.word)
		}
	}
	switch {
	case len(matched) > 0:
		return "matches " + strings.Join(matched, ", ")
	case c.clause.stems != nil && c.clause.meaning == nil && !c.clause.has(x.docs[c.doc].action):
		return servedReason
	case c.clause.meaning != nil:
		return "close in meaning"
	}
	if c.clause.has(x.docs[c.doc].action) {
		return "does the kind of thing that is asked"
	}
	return "works on the person's own things"
}
