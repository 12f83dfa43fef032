package index

import "slices"

// The most by which a score rises when a clause has all of a tool's title, and
// all of its subject.
const titleBonus, subjectBonus = 0.65, 0.5

// What is left of an operation's score for each thing that speaks against it.
const (
	missingID     = 0.9
	noList        = 0.85
	otherAction   = 0.75
	otherScope    = 0.7
	unaskedWrite  = 0.6
	administrates = 0.55
)

// actedOn raises an operation on the thing that a clause names first.
const actedOn = 1.4

// refine takes a closer look at the best tools for a clause, and sorts them again.
func (x *Index) refine(hits ranking, c *clause, g given) {
	for i, h := range hits {
		d := &x.docs[h.doc]
		// "List issues" means /issues before /issues/comments: a title should say
		// little beyond the clause, and a path should end in something that it says.
		hits[i].score *= 1 + titleBonus*x.covered(d.title, c) + subjectBonus*x.covered(d.subject, c)
		if d.isOperation() {
			hits[i].score *= x.suits(d, c, g)
		}
	}
	slices.SortFunc(hits, byScore)
}

// covered is the share of terms that a clause has, by rarity.
func (x *Index) covered(terms []termID, c *clause) float32 {
	var has, all float32
	for _, term := range terms {
		if x.vocab.filler[term] {
			continue
		}
		cue := c.cue(term)
		if cue.kind == shortened {
			cue.weight = 1
		}
		has, all = has+cue.weight*x.rarity[term], all+x.rarity[term]
	}
	return has / max(all, tiny)
}

// suits weighs whether an operation that has a clause's words is what it asks for.
func (x *Index) suits(d *document, c *clause, g given) float32 {
	fit := float32(1)
	if asked := c.has(d.action) || c.cue(d.verb).weight == 1; !asked {
		switch differs := c.action != 0 && changes(c.action) != changes(d.action); {
		case differs && changes(d.action):
			fit *= unaskedWrite
		case differs || d.action == deletes:
			fit *= otherAction
		}
	}
	if c.survey && c.action == reads && d.action != lists && d.action != searches {
		fit *= noList
	}
	for _, n := range d.needs {
		if n.inPath() && !g.has(n) && (!c.hasID || !c.has(n.entity)) {
			fit *= missingID
		}
	}
	if x.paired != 0 && g.has(need{entity: x.paired}) && !d.needsID(x.paired) {
		fit *= otherScope
	}
	// "Order a lamp" asks for a new order, and says nothing for the reading of others.
	namedByVerb := c.verb != 0 && c.verb == d.entity && (changes(d.action) || !changes(c.action))
	if d.admin != 0 && !c.has(d.admin) {
		fit *= administrates
	} else if slices.Contains(c.head, d.entity) || namedByVerb {
		fit *= actedOn
	}
	return fit
}

// A strong match is among the first of its clause, close to that clause's best,
// and of a clause that is no mere aside.
const (
	strongPlaces = 3
	strongShare  = 0.75
	strongScore  = 0.55
)

// convincing reports whether a tool has more to do with a clause than chance
// would give. The longer the clause, the more that takes.
func (x *Index) convincing(doc docID, c *clause, r *request) bool {
	const much, some = 1.2, 0.4
	if c.subjects == 0 {
		return false
	}
	if c.meaning != nil && c.meaning[doc] >= closeMeaning {
		return true
	}
	d := &x.docs[doc]
	// Verbs and numbers count only once the subject is known, be it from the
	// conversation ("now cancel it") or from another clause.
	onTopic := c.cue(d.entity).weight == 1 ||
		slices.ContainsFunc(d.title, func(term termID) bool { return r.topic.has(term) || x.isTelling(r.whole().cue(term)) })
	var evidence, support float32
	for _, cue := range c.cues {
		switch impact := x.impact(cue.term, doc); {
		case impact == 0 || cue.kind == courtesy:
		case x.isTelling(cue) && d.hasTitle(cue.term):
			evidence += much
		case x.isTelling(cue):
			evidence += min(some/2+1.5*impact, 2*some)
		case cue.term == d.action:
			support += 1.5 * some
		case cue.kind == respelt:
			evidence += impact
		default:
			support += min(impact, some)
		}
	}
	if !onTopic {
		support = min(support/3, evidence)
	}
	return evidence+support >= min(0.22+0.14*float32(c.subjects), much+some)
}

// isTelling reports whether a cue is the person's own word, and one that most
// tools lack. A few tools cannot show the latter.
func (x *Index) isTelling(c cue) bool {
	const few, rarityOfHalf = 8, 0.69
	return c.weight > 0 && c.kind <= shortened && (len(x.docs) <= few || x.rarity[c.term] >= rarityOfHalf)
}
