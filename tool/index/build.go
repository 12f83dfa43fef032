package index

import (
	"math"
	"slices"
	"strings"

	"github.com/errand/errand/tool"
)

// The k1 and b of BM25.
const saturation, lengthEffect = 1.8, 0.4

// posting says how much a term has to do with a tool, from 0 to 1.
type posting struct {
	doc    docID
	impact float32
}

// New indexes tools, which must not change afterwards.
func New(tools []*tool.Tool, config Config) *Index {
	x := &Index{
		docs:      make([]document, len(tools)),
		vocab:     newVocabulary(),
		named:     make(map[string][]docID, len(tools)),
		consumers: map[termID][]docID{},
	}
	// The terms of all tools lie end to end, field by field.
	var terms [fields][]termID
	ends := make([][fields]int, len(tools)+1)
	for i, t := range tools {
		x.docs[i].read(t, hintsOf(t), x.vocab, &terms)
		for f := range fields {
			ends[i+1][f] = len(terms[f])
		}
		for _, name := range []string{t.Name, t.Operation} {
			if key := strings.ToLower(name); key != "" {
				x.named[key] = append(x.named[key], docID(i))
			}
		}
		for _, n := range x.docs[i].needs {
			x.consumers[n.entity] = append(x.consumers[n.entity], docID(i))
		}
		if x.docs[i].action == searches && x.docs[i].isOperation() {
			x.searches = append(x.searches, docID(i))
		}
	}
	x.vocab.texts, x.paired = nil, pairedEntity(x.docs)
	x.invert(terms, ends)
	x.given = x.Learn(config.Examples)
	if config.Embedder != nil {
		x.meanings = newMeanings(config)
	}
	return x
}

// invert makes the postings, by BM25F.
func (x *Index) invert(terms [fields][]termID, ends [][fields]int) {
	weights := [fields]float32{inTitle: 4, inLead: 1.5, inText: 0.5, inArguments: 0.5, inArgumentText: 0.6, inValues: 1, inResult: 0.3}
	usual := usualLengths(ends)
	x.postings = make([][]posting, len(x.vocab.stems))
	// A tool that only mentions a term counts as part of a tool that has it, or
	// an API's main nouns, which every result mentions, would be worth nothing.
	users := make([]float32, len(x.vocab.stems))
	frequency := make([]float32, len(x.vocab.stems))
	var seen []termID
	count := func(term termID, weight float32) {
		if frequency[term] == 0 {
			seen = append(seen, term)
		}
		frequency[term] += weight
	}
	for i := range x.docs {
		d := &x.docs[i]
		for f := range fields {
			own := terms[f][ends[i][f]:ends[i+1][f]]
			weight := weights[f] / (1 - lengthEffect + lengthEffect*float32(len(own))/usual[f])
			for _, term := range own {
				count(term, weight)
			}
		}
		for _, term := range d.title {
			// "Configmaps" is two words run together, unless the prose has it too.
			if !slices.Contains(terms[inLead][ends[i][inLead]:ends[i+1][inLead]], term) {
				for _, part := range x.vocab.parts(x.vocab.stems[term]) {
					count(part, 1)
				}
			}
		}
		if d.action != 0 {
			count(d.action, weights[inTitle])
		}
		if d.personal {
			count(personal, weights[inTitle])
		}
		for _, term := range seen {
			x.postings[term] = append(x.postings[term], posting{docID(i), frequency[term] / (frequency[term] + saturation)})
			users[term] += min(frequency[term], 1)
			frequency[term] = 0
		}
		seen = seen[:0]
	}
	x.rarity = users
	for term, n := range users {
		x.rarity[term] = rarity(n, len(x.docs))
	}
}

// rarity is the inverse document frequency of what n out of all have.
func rarity(n float32, all int) float32 {
	n = max(n, 1)
	return float32(math.Log(1 + float64((float32(all)-n+0.5)/(n+0.5))))
}

// usualLengths averages each field over the tools that have it.
func usualLengths(ends [][fields]int) (usual [fields]float32) {
	for f := range fields {
		filled := 0
		for i := range ends[1:] {
			if ends[i+1][f] > ends[i][f] {
				filled++
			}
		}
		usual[f] = float32(max(ends[len(ends)-1][f], 1)) / float32(max(filled, 1))
	}
	return usual
}

// impact is 0 for a tool that lacks the term.
func (x *Index) impact(term termID, doc docID) float32 {
	list := x.postings[term]
	if i, found := slices.BinarySearchFunc(list, doc, func(p posting, doc docID) int { return int(p.doc - doc) }); found {
		return list[i].impact
	}
	return 0
}

// lookUp finds a tool by its name or operation. Letter case counts only where it
// tells tools apart.
func (x *Index) lookUp(name string) (docID, bool) {
	docs := x.named[strings.ToLower(name)]
	if len(docs) == 0 {
		return 0, false
	}
	exact := slices.IndexFunc(docs, func(doc docID) bool { return x.docs[doc].tool.Name == name || x.docs[doc].tool.Operation == name })
	return docs[max(exact, 0)], true
}
