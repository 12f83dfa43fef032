package index

import "slices"

// How likely a tool is to yield an id, by how it relates to the id's entity.
const (
	surely   = 1.0
	probably = 0.8
	perhaps  = 0.5
	// detour is what is left of that for each further step, or risk, on the way.
	detour = 0.6
)

const (
	maxProducers = 8
	maxFollowers = 16
	// An id that more tools than this need, such as an account's, says little
	// about which of them comes next.
	crowd = 40
)

// isCommon reports whether much of the API needs an entity's id. People know such
// an id, as they do their account's.
func (x *Index) isCommon(entity termID) bool {
	return len(x.consumers[entity]) > max(crowd, len(x.docs)/8)
}

// yields says how likely p's result is to hold the id that consumer needs.
func yields(p *document, n need, consumer *document) float32 {
	switch {
	case p == consumer || p.action == deletes || p.action == updates || p.needsID(n.entity):
		return 0
	case n.inPath() && slices.Equal(p.path, consumer.path[:n.depth]): // /orders for /orders/{id}
		return surely
	case p.action == searches && (p.hasTitle(n.entity) || p.searchesAll()):
		return surely
	case p.entity == n.entity || len(p.path) == 1 && p.hasTitle(n.entity):
		return probably
	case p.hasTitle(n.entity):
		return perhaps
	}
	return 0
}

// detours is what is left after the ids that d needs beyond those that other
// needs, and beyond that of an entity.
func detours(d, other *document, entity termID) float32 {
	left := float32(1)
	for _, n := range d.needs {
		if n.entity != entity && !other.needsID(n.entity) {
			left *= detour
		}
	}
	return left
}

// nearness breaks ties in favour of a plain tool in the same part of an API.
func nearness(d, other *document) float32 {
	return (1 + 0.02*float32(sharedPath(d, other))) * (1 + 0.1/float32(len(d.title)+1))
}

// sharedPath counts the segments with which both paths begin.
func sharedPath(a, b *document) (n int) {
	for n < min(len(a.path), len(b.path)) && a.path[n] == b.path[n] {
		n++
	}
	return n
}

// producers returns the tools to call for each id that a tool needs. Links are
// worked out on first use, since few tools of a large catalogue ever match.
func (x *Index) producers(doc docID) []ranking {
	d := &x.docs[doc]
	d.producersOnce.Do(func() {
		for _, n := range d.needs {
			var found ranking
			for _, posting := range x.postings[n.entity] {
				p := &x.docs[posting.doc]
				fit := yields(p, n, d)
				if fit == 0 {
					continue
				}
				if p.action == creates || p.action == 0 {
					fit *= detour // nobody makes a thing only to learn its id
				}
				found = append(found, hit{posting.doc, fit * detours(p, d, 0) * nearness(p, d)})
			}
			slices.SortFunc(found, byScore)
			d.producers = append(d.producers, slices.Clone(found[:min(len(found), maxProducers)]))
		}
	})
	return d.producers
}

// followers returns the tools that need an id which a tool produces, or that work
// on the same thing as it does, the likeliest first. They are shared: copy them.
func (x *Index) followers(doc docID) []*candidate {
	d := &x.docs[doc]
	d.followersOnce.Do(func() {
		if d.action == deletes {
			return
		}
		found := candidates{}
		for _, entity := range d.title {
			// An operation's summary also names things that it does not return.
			if x.isCommon(entity) || d.isOperation() && !d.searchesAll() && !slices.Contains(d.pathTerms, entity) {
				continue
			}
			for _, other := range x.consumers[entity] {
				if c := x.follower(d, other, entity); other != doc && c.score > found.score(other) {
					*found.get(other) = c
				}
			}
		}
		all := found.sorted()
		d.followers = slices.Clone(all[:min(len(all), maxFollowers)])
	})
	return d.followers
}

// follower scores a tool that needs an entity's id as the step after d.
func (x *Index) follower(d *document, doc docID, entity termID) candidate {
	next := &x.docs[doc]
	n := next.needs[slices.IndexFunc(next.needs, func(n need) bool { return n.entity == entity })]
	c := candidate{doc: doc, score: yields(d, n, next), why: why{follows, n.argument, d}}
	if n.inPath() && sharedPath(d, next) > n.depth && !slices.Contains(d.path[n.depth+1:], "") && len(x.consumers[entity]) < crowd {
		c.score, c.why.link = probably, sharesID
	}
	if next.action == deletes {
		c.score *= detour
	}
	if sharedPath(d, next) < min(n.depth, len(d.path)-1) && d.action != searches {
		c.score *= probably // the same thing in another part of the API
	}
	beyond := max(len(next.path)-n.depth-1, 0)
	c.score *= detours(next, d, entity) * nearness(next, d) / (1 + 0.1*float32(beyond))
	c.strong = c.score >= probably
	return c
}
