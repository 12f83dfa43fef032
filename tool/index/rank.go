package index

import (
	"cmp"
	"math"
	"slices"
)

const (
	// shortlist is how many tools for each clause get a closer look, at least.
	shortlist = 30
	// The most by which the conversation, and the rest of the request, raise a
	// clause's scores. The conversation counts less the more the clause says itself.
	topicLean, requestLean = 2, 0.3
	// placeCost lowers each further match of a clause, so that the second best for
	// one step does not crowd out the best for another.
	placeCost = 0.13
	// A clause counts by this power of its best score's share of the best clause's.
	clausePower = 0.35
	// partWeight puts the best for a part before the best for the whole, and
	// wholeWeight lets the whole decide between tools that serve parts equally.
	partWeight, wholeWeight = 1.1, 0.1

	tiny = 1e-9
)

// hit is a tool and a score.
type hit struct {
	doc   docID
	score float32
}

func byScore(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.doc, b.doc)) }

// rank gives each tool the score of the clause that it serves best, as a share
// of that clause's best score, so that every step of a request has its tools
// near the top.
func (x *Index) rank(r *request, top int) candidates {
	rankings, strengths := x.rankClauses(r, max(shortlist, top))
	strongest := slices.Max(append(strengths[1:], tiny))
	found := candidates{}
	for i, hits := range rankings {
		c, weight := r.clauses[i], float32(1)
		if i > 0 {
			weight = partWeight * float32(math.Pow(float64(max(strengths[i]/strongest, 0.05)), clausePower))
		}
		for place, h := range hits {
			share := h.score / hits[0].score
			score := weight * share / (1 + placeCost*float32(place))
			match := found.get(h.doc)
			if score > match.score {
				match.score, match.clause = score, c
			}
			if place < strongPlaces && share >= strongShare && score >= strongScore && x.convincing(h.doc, c, r) {
				match.strong = true
			}
		}
	}
	for place, h := range rankings[0] {
		found[h.doc].score += wholeWeight * h.score / rankings[0][0].score / (1 + placeCost*float32(place))
	}
	return found
}

// sheet has a score for every tool.
type sheet []float32

// rankClauses returns each clause's best tools, and its best score by words.
func (x *Index) rankClauses(r *request, size int) (rankings [][]hit, strengths []float32) {
	sheets, _ := x.scratch.Get().(*[3]sheet)
	if sheets == nil {
		sheets = &[3]sheet{make(sheet, len(x.docs)), make(sheet, len(x.docs)), make(sheet, len(x.docs))}
	}
	defer x.scratch.Put(sheets)
	topic, whole, part := sheets[0], sheets[1], sheets[2]

	var topicBest float32
	if len(r.topic.cues) > 0 {
		x.score(topic, r.topic)
		topicBest = topic.best(1).score()
	}
	for i, c := range r.clauses {
		own := part
		if i == 0 {
			own = whole
		}
		x.score(own, c)
		for _, e := range r.experience {
			e.score(own, c)
		}
		own.lean(topic, topicBest, topicLean/float32(max(c.subjects, 1)))
		if i > 0 {
			own.lean(whole, strengths[0], requestLean)
		}
		hits := own.best(size)
		strengths = append(strengths, hits.score())
		x.refine(hits, c, r.given)
		if c.meaning != nil {
			hits = x.fuse(hits, own, c.meaning).best(size)
		}
		rankings = append(rankings, hits)
	}
	return rankings, strengths
}

// score fills s with each tool's BM25 score for a clause.
func (x *Index) score(s sheet, c *clause) {
	clear(s)
	for _, cue := range c.cues {
		weight := cue.weight * (1 - cue.doubt) * x.rarity[cue.term]
		for _, p := range x.postings[cue.term] {
			s[p.doc] += weight * p.impact
		}
	}
}

// lean raises the tools that also fit a context, whose best score is given, by a
// factor of up to 1+weight. So a context alone finds nothing.
func (s sheet) lean(context sheet, best, weight float32) {
	if best > 0 {
		weight /= best
		for i, score := range context[:len(s)] {
			s[i] *= 1 + weight*score
		}
	}
}

// ranking holds hits, the best first.
type ranking []hit

// score is the best one, or 0.
func (r ranking) score() float32 {
	if len(r) == 0 {
		return 0
	}
	return r[0].score
}

// best returns the n highest scores above 0.
func (s sheet) best(n int) ranking {
	n = min(n, len(s))
	hits := make(ranking, 0, n)
	var floor float32
	for doc, score := range s {
		if score <= floor {
			continue
		}
		if len(hits) < n {
			hits = append(hits, hit{})
		}
		i := len(hits) - 1
		for ; i > 0 && hits[i-1].score < score; i-- {
			hits[i] = hits[i-1]
		}
		hits[i] = (hit{docID(doc), score})
		if len(hits) == n {
			floor = hits[n-1].score
		}
	}
	return hits
}
