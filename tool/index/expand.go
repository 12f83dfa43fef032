package index

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// cohere prefers operations in the part of an API where the best matches and the
// earlier calls are.
func (x *Index) cohere(found candidates, r *request) {
	const (
		bonus      = 0.3
		callWeight = 3
		partDepth  = 2 // the segments that name a part
	)
	voters := found.leaders(defaultTop)
	for _, doc := range r.called {
		voters = append(voters, hit{doc, callWeight})
	}
	for _, c := range found {
		var near, all float32
		for _, v := range voters {
			near += v.score * float32(min(sharedPath(&x.docs[c.doc], &x.docs[v.doc]), partDepth)) / partDepth
			all += v.score
		}
		c.score *= 1 + bonus*near/all
	}
}

// addLookups raises an API's few searches when the request names something,
// since no description has that name. Those whose ids most tools need come first.
func (x *Index) addLookups(found candidates, r *request) {
	const weight, few = 0.4, 8
	if len(x.searches) > few || r.whole().subjects == 0 || !hasName(r.whole().text) {
		return
	}
	demand := func(doc docID) float64 { return float64(1 + len(x.consumers[x.docs[doc].entity])) }
	most := 0.0
	for _, doc := range x.searches {
		most = max(most, demand(doc))
	}
	for _, doc := range x.searches {
		found.raise(doc, weight*float32(math.Sqrt(demand(doc)/most)), why{link: looksUp})
	}
}

// addFollowers raises what is likely to come after the best matches and the
// latest call. A request seldom has a word for each of its steps.
func (x *Index) addFollowers(found candidates, r *request) {
	const weight, leading = 0.35, 4
	leads := found.leaders(leading)
	if len(r.called) > 0 && len(leads) > 0 {
		leads = append(leads, hit{r.called[0], leads.score()})
	}
	raises := candidates{}
	for _, lead := range leads {
		for _, f := range x.followers(lead.doc) {
			if score := weight * lead.score * f.score; score > raises.score(f.doc) {
				*raises.get(f.doc) = candidate{score: score, why: f.why}
			}
		}
	}
	for doc, c := range raises {
		found.raise(doc, c.score, c.why)
	}
}

// addOriginals places the read of a thing just below the operation that replaces it
// whole, which needs what is there now.
func (x *Index) addOriginals(found candidates) {
	const justBelow, leading = 0.85, 3
	for _, lead := range found.leaders(leading) {
		d := &x.docs[lead.doc]
		if !d.replaces {
			continue
		}
		if doc, known := x.lookUp("GET" + strings.TrimPrefix(d.tool.Operation, "PUT")); known {
			found.lift(doc, justBelow*lead.score, why{link: replaced, other: d})
		}
	}
}

// addProducers places the producers of the ids that the best matches need just
// below those matches, and then the producers' own.
func (x *Index) addProducers(found candidates, r *request) {
	const placed, namedShare = 3, 0.45
	queue := found.sorted()
	relevance, strong := make(map[docID]float32, len(queue)), slices.Clone(r.called)
	for _, c := range queue {
		relevance[c.doc] = c.score
		if c.strong {
			strong = append(strong, c.doc)
		}
	}
	queue = queue[:min(len(queue), defaultTop)]
	for i := 0; i < min(len(queue), 2*defaultTop); i++ {
		c, d := queue[i], &x.docs[queue[i].doc]
		for j, producers := range x.producers(c.doc) {
			weight, pressing := x.urgency(c, d.needs[j], strong, r.given)
			// Of several ways to an id, the request may hint at one.
			producers = slices.Clone(producers)
			slices.SortStableFunc(producers, func(a, b hit) int {
				return cmp.Compare(b.score*(1+relevance[b.doc]), a.score*(1+relevance[a.doc]))
			})
			put := func(doc docID, share float32, needed bool) {
				producer := found.get(doc)
				producer.strong = producer.strong || needed && c.strong && pressing
				if score := c.score * weight * share; score > producer.score {
					producer.score, producer.why = score, why{produces, d.needs[j].argument, d}
					if !slices.Contains(queue, producer) {
						queue = append(queue, producer)
					}
				}
			}
			// A thing that the request names without an id is looked up, however weak the match that needs it.
			if n := d.needs[j]; d.isOperation() && r.whole().cue(n.entity).weight == 1 && !r.given.has(n) && len(producers) > 0 {
				if best := slices.MinFunc(producers, byScore).doc; x.docs[best].action != creates {
					found.lift(best, namedShare*queue[0].score, why{produces, n.argument, d})
				}
			}
			for place, p := range producers[:min(len(producers), placed)] {
				put(p.doc, min(p.score/probably, 1)/(1+float32(place)/2), place == 0 && p.score >= probably)
			}
			if maker, ok := x.maker(c, d.needs[j], producers); ok && c.strong && pressing {
				put(maker, 1, true)
				found[maker].makesPart = true
				queue = append(queue, found[maker]) // it may have had its turn while it was weak
			}
		}
	}
}

// maker returns the operation that makes a part of what c makes, if that part may
// not exist yet: "order a lamp" needs an item in the cart, and so the lamp's id.
func (x *Index) maker(c *candidate, part need, producers ranking) (docID, bool) {
	if d := &x.docs[c.doc]; d.action != creates || !d.isOperation() || part.inPath() || c.clause == nil || !c.clause.foreign || !c.clause.has(creates) {
		return 0, false
	}
	for _, p := range producers {
		if d := &x.docs[p.doc]; d.action == creates && d.entity == part.entity && len(d.needs) > 0 {
			return p.doc, true
		}
	}
	return 0, false
}

// urgency returns the share of a match's score that a producer for one of its
// needs gets, and whether there is no other way to that id. The steps are the
// tools that were called or asked for.
func (x *Index) urgency(c *candidate, n need, steps []docID, g given) (weight float32, pressing bool) {
	const justBelow, known, supplied, guessed, needless = 0.9, 0.7, 0.55, 0.5, 0.15
	d := &x.docs[c.doc]
	weight, pressing = justBelow, true
	if c.makesPart {
		return weight, pressing
	}
	if !d.isOperation() { // only names link the two
		weight *= guessed
	}
	if d.isOperation() && g.has(n) {
		return needless, false
	}
	perhapsGiven := c.clause != nil && c.clause.hasID
	if d.isOperation() {
		perhapsGiven = g.mayHave(n, d)
	}
	if slices.ContainsFunc(steps, func(step docID) bool { return x.impact(n.entity, step) > 0 && yields(&x.docs[step], n, d) >= probably }) {
		weight, pressing = weight*supplied, false
	} else if perhapsGiven {
		weight, pressing = weight*known, false
	}
	if x.isCommon(n.entity) {
		weight, pressing = weight*known, false
	}
	return weight, pressing
}

// demoteCopies lets only the best stand of the copies of one operation, such as
// an API has for different roles.
func (x *Index) demoteCopies(found candidates) {
	const left = 0.6
	type original struct {
		method, text string
		depth        int
		entity       termID
	}
	seen := map[original]bool{}
	for _, c := range found.sorted() {
		if d := &x.docs[c.doc]; d.isOperation() && d.text != "" {
			method, _, _ := strings.Cut(d.tool.Operation, " ")
			key := original{method, d.text, len(d.path), d.entity}
			if seen[key] {
				c.score, c.strong = c.score*left, false
			}
			seen[key] = true
		}
	}
}
