// Package index finds the tools that a request needs, with no language model.
//
// It ranks tools by the words of each clause of the request, and adds the
// operations that produce the ids which the best of them need. With an
// embedding model it also ranks them by meaning.
package index

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

const defaultTop = 10

// Config adjusts an index. Its zero value ranks by words alone.
type Config struct {
	// Embedder, if set, adds a ranking by meaning to the ranking by words. The
	// first search embeds every tool.
	Embedder model.Embedder
	// CacheDir is where the tools' vectors are kept between runs. Processes and
	// models may share it. If it is empty, they are kept only in memory.
	CacheDir string
	// Examples teach every search which tools serve which requests.
	Examples []Example
}

// Query is what to look for.
type Query struct {
	Text string
	// Earlier holds the person's previous messages, oldest first.
	Earlier []string
	// Called names the tools that were called already, oldest first.
	Called []string
	// Experience, from this index's [Index.Learn], teaches this search alone.
	Experience *Experience
	// Top is the most matches to return. 0 means 10.
	Top int
}

// Match is a tool that may serve a query.
type Match struct {
	Tool *tool.Tool
	// Score orders the matches of one search, and means nothing beyond it.
	Score float64
	// Reason tells a person why the tool was chosen.
	Reason string
	// Weak marks a match with too little evidence to spend tokens on unasked.
	Weak bool
}

// Index ranks a fixed list of tools. It is safe for concurrent use.
type Index struct {
	docs  []document
	vocab *vocabulary
	// postings lists, for each term, the tools that have it, in their order.
	postings [][]posting
	// rarity is each term's inverse document frequency.
	rarity []float32
	// named finds a tool by its name or operation, in lower case.
	named map[string][]docID
	// searches lists the operations that look things up by text.
	searches []docID
	// consumers lists, for each entity, the tools that need its id.
	consumers map[termID][]docID
	// paired is the entity that people name as in "acme/widgets", if there is one.
	paired   termID
	meanings *meanings   // nil without an embedder
	given    *Experience // nil without examples
	scratch  sync.Pool
}

// Search returns the best matches first. The same query always gives the same
// matches. If the embedding model fails, Search returns its error together with
// the matches by words alone.
func (x *Index) Search(ctx context.Context, q Query) ([]Match, error) {
	top := cmp.Or(max(q.Top, 0), defaultTop)
	r := x.parse(q)
	var err error
	if x.meanings != nil {
		err = x.meanings.compare(ctx, x.docs, r)
	}
	found := x.rank(r, top)
	x.cohere(found, r)
	x.addLookups(found, r)
	x.addFollowers(found, r)
	x.addOriginals(found)
	for _, e := range r.experience {
		e.raise(found, r)
	}
	x.addProducers(found, r)
	x.demoteCopies(found)
	for _, doc := range slices.Backward(x.mentioned(q.Text)) {
		found.pin(doc, r.whole().subjects > 0) // "hello" is small talk, even if a tool has that name
	}
	return x.matches(found.sorted(), top), err
}

// Next returns up to top tools that are likely to be needed after a call of the
// named one, best first: those that need an id which it produces, or that work
// on the same thing. A top of 0 means 10.
func (x *Index) Next(called string, top int) []Match {
	doc, known := x.lookUp(called)
	if !known {
		return nil
	}
	return x.matches(x.followers(doc), cmp.Or(max(top, 0), defaultTop))
}

func (x *Index) matches(found []*candidate, top int) []Match {
	matches := make([]Match, min(len(found), top))
	for i := range matches {
		c := found[i]
		matches[i] = Match{Tool: x.docs[c.doc].tool, Score: float64(c.score), Reason: x.reason(c), Weak: !c.strong}
	}
	return matches
}
