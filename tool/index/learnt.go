package index

import (
	"maps"
	"math"
	"slices"
)

// This file ranks by an [Experience]. It changes what a request's words count
// for, adds to the tools that those words have led to, and raises the tools of
// the requests that are most like it.

// learnFrom reads the request as past ones have taught.
func (r *request) learnFrom(e *Experience) {
	r.experience = append(r.experience, e)
	stems := stemmer{}
	for _, c := range r.clauses {
		c.stems = stems.of(c.text)
		e.doubt(c)
		for _, stem := range c.stems {
			e.translate(c, stem)
		}
		c.cues = distinct(c.cues)
	}
}

// doubt discounts the words that people say without meaning the tools that have them.
func (e *Experience) doubt(c *clause) {
	const benefit = 4 // every word starts with this many examples in its favour
	for i, cue := range c.cues {
		if u := e.words[e.index.vocab.stems[cue.term]]; u != nil {
			c.cues[i].doubt = 1 - (u.apt+benefit)/(float32(len(u.examples))+benefit)
		}
	}
}

// translate adds the catalogue's terms that a word has stood for, as "ticket" may
// for "issue". So a word that was learnt with one tool finds its siblings too.
func (e *Experience) translate(c *clause, stem string) {
	const weight, leastShare, sureShare = 0.7, 0.4, 0.6
	u := e.words[stem]
	if u == nil {
		return
	}
	own, sample := e.index.vocab.ids[stem], latest(u.examples)
	counts := map[termID]float32{}
	for _, i := range sample {
		for _, term := range e.unsaid(e.examples[i], own) {
			counts[term]++
		}
	}
	for _, term := range slices.Sorted(maps.Keys(counts)) {
		switch share := counts[term] / float32(len(sample)+1); {
		case share < leastShare:
		case c.action != 0 && e.index.vocab.actions[term] != 0 && e.index.vocab.actions[own] == 0:
			// The request says itself what is to be done with the thing.
		case share >= sureShare || own == 0:
			c.add("", learnt, weight*share, term)
			c.head = append(slices.Clip(c.head), e.index.things(c.cues[len(c.cues)-1:])...)
		default:
			c.add("", similar, weight*share, term)
		}
	}
}

// latest bounds the work for a word or a tool that very many examples have.
func latest(examples []int32) []int32 {
	const most = 30
	return examples[max(len(examples)-most, 0):]
}

// unsaid returns the terms of the titles of an example's tools that its request
// lacks. There are none for a word that such a title has, since that meant itself.
func (e *Experience) unsaid(ex example, word termID) (terms []termID) {
	v := e.index.vocab
	for _, doc := range ex.docs {
		for _, term := range e.index.docs[doc].title {
			if term == word {
				return nil
			}
			if _, said := slices.BinarySearch(ex.stems, v.stems[term]); !said && !v.filler[term] && !slices.Contains(terms, term) {
				terms = append(terms, term)
			}
		}
	}
	return terms
}

// score adds each tool's BM25 score over the requests that it has served.
func (e *Experience) score(s sheet, c *clause) {
	const weight = 0.2
	for _, stem := range c.stems {
		u := e.words[stem]
		if u == nil {
			continue
		}
		worth := weight * e.trust * rarity(u.users, len(e.tools)+unseen)
		for doc, n := range u.tools {
			s[doc] += worth * n / (n + saturation*(1-lengthEffect+lengthEffect*e.tools[doc].length/e.usualLength))
		}
	}
}

// raise adds to the tools of the requests that are most like this one, and to
// those that have been used together with the best matches.
func (e *Experience) raise(found candidates, r *request) {
	const likeWeight, companyWeight, leading = 0.6, 0.3, 4
	// From this likeness on, a request's tools are worth their tokens unasked.
	const alike = 0.5
	if r.whole().subjects == 0 {
		return
	}
	company := candidates{}
	for _, lead := range found.leaders(leading) {
		for doc, share := range e.companions(lead.doc) {
			company.get(doc).score = max(company.score(doc), lead.score*share)
		}
	}
	for doc, c := range company {
		found.add(doc, companyWeight*c.score, why{link: served})
	}
	raised := map[docID]bool{}
	for _, like := range e.nearest(r.whole()) {
		for _, doc := range e.examples[like.doc].docs {
			if !raised[doc] {
				raised[doc] = true
				found.add(doc, likeWeight*like.score, why{link: served})
				found[doc].strong = found[doc].strong || like.score >= alike
			}
		}
	}
}

// companions returns the tools that have served together with one, each with its
// share of those requests.
func (e *Experience) companions(doc docID) map[docID]float32 {
	const caution = 2 // examples without any, so that one alone proves little
	used := e.tools[doc]
	if used == nil {
		return nil
	}
	shares, sample := map[docID]float32{}, latest(used.examples)
	for _, i := range sample {
		for _, other := range e.examples[i].docs {
			shares[other] += 1 / float32(len(sample)+caution)
		}
	}
	delete(shares, doc)
	return shares
}

// nearest returns the positions of the examples that are most like a clause, each
// with the cosine between their words.
func (e *Experience) nearest(c *clause) ranking {
	const most = 10
	products := make(sheet, len(e.examples))
	var squares float32
	for _, stem := range c.stems {
		u := e.words[stem]
		if u == nil {
			u = &usage{rarity: rarity(1, len(e.examples)+unseen)}
		}
		squares += u.rarity * u.rarity
		for _, i := range u.examples {
			products[i] += u.rarity * u.rarity / e.examples[i].size
		}
	}
	best := products.best(most)
	for i := range best {
		best[i].score /= float32(math.Sqrt(float64(squares)))
	}
	return best
}
