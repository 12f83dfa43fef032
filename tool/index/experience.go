package index

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/words"
)

// This file sums up past requests. learnt.go ranks by them.

// Example is a request, and the tools that served it.
type Example struct {
	Query string `json:"query"`
	// Tools are named as in the catalogue, or as "METHOD /path".
	Tools []string `json:"gold"`
}

// Experience is what examples teach about one index's tools. It does not change,
// and is safe for concurrent use.
type Experience struct {
	index    *Index
	examples []example
	words    map[string]*usage // by stem
	tools    map[docID]*record
	// usualLength averages the tools' lengths.
	usualLength float32
	// trust, from 0 to 1, is low while most requests need tools that none has needed
	// before. Having served then speaks little for a tool.
	trust float32
}

// example is an [Example] in the index's terms.
type example struct {
	stems []string // sorted
	docs  []docID
	// size is the length of its vector of rarities.
	size float32
}

// usage is how people have used a word.
type usage struct {
	// examples are the positions of those that have it.
	examples []int32
	rarity   float32
	// apt counts those in which a tool that served has the word too.
	apt float32
	// tools says how often it has led to each, and users counts them.
	tools map[docID]float32
	users float32
}

// record is how a tool has been used.
type record struct {
	// examples are the positions of those that it served.
	examples []int32
	// length is how many words have led to it.
	length float32
}

const (
	// maxExampleText is how much of a request is learnt from, in bytes.
	maxExampleText = 2000
	// unseen is added to the number of examples, so that a word is not taken for
	// a common one because the first few have it.
	unseen = 20
)

// Learn sums up examples, for a [Query]. It passes over the tools that the index
// lacks, and returns nil if that leaves nothing.
func (x *Index) Learn(examples []Example) *Experience {
	e := &Experience{index: x, words: map[string]*usage{}, tools: map[docID]*record{}}
	stems := stemmer{}
	for _, given := range examples {
		var docs []docID
		for _, name := range given.Tools {
			if doc, known := x.lookUp(strings.TrimSpace(name)); known && !slices.Contains(docs, doc) {
				docs = append(docs, doc)
			}
		}
		if docs != nil {
			e.add(example{stems: stems.of(clip.Text(given.Query, maxExampleText)), docs: docs})
		}
	}
	if len(e.examples) == 0 {
		return nil
	}
	e.weigh()
	return e
}

// weigh works out what depends on all the examples.
func (e *Experience) weigh() {
	for _, u := range e.words {
		u.rarity = rarity(float32(len(u.examples)), len(e.examples)+unseen)
	}
	for i, ex := range e.examples {
		var squares float32
		for _, stem := range ex.stems {
			squares += e.words[stem].rarity * e.words[stem].rarity
		}
		e.examples[i].size = float32(math.Sqrt(float64(squares)))
	}
	var uses, repeats float64
	for _, used := range e.tools {
		uses += float64(len(used.examples))
		if len(used.examples) > 1 {
			repeats += float64(len(used.examples))
		}
	}
	e.usualLength /= float32(len(e.tools))
	// The share of uses that are no tool's only one is the chance that the next
	// request needs a tool that has served before (Good and Turing's estimate).
	e.trust = float32(math.Pow(repeats/uses, 4))
}

func (e *Experience) add(ex example) {
	// A tool has a word in full from clearImpact on, and lacks it below slightImpact.
	const clearImpact, slightImpact = 0.3, 0.1
	if len(ex.stems) == 0 {
		return
	}
	position := int32(len(e.examples))
	e.examples = append(e.examples, ex)
	for _, doc := range ex.docs {
		if e.tools[doc] == nil {
			e.tools[doc] = new(record)
		}
		e.tools[doc].examples = append(e.tools[doc].examples, position)
	}
	impacts := make([]float32, len(ex.docs))
	for _, stem := range ex.stems {
		u := e.words[stem]
		if u == nil {
			u = &usage{tools: map[docID]float32{}}
			e.words[stem] = u
		}
		u.examples = append(u.examples, position)
		for i, doc := range ex.docs {
			impacts[i] = e.index.impact(e.index.vocab.ids[stem], doc)
		}
		most := slices.Max(impacts)
		u.apt += min(most/clearImpact, 1)
		// A word that one of the tools accounts for says little about the others.
		for i, doc := range ex.docs {
			share := (slightImpact + impacts[i]) / (slightImpact + most)
			u.users += min(u.tools[doc]+share, 1) - min(u.tools[doc], 1)
			u.tools[doc] += share
			e.tools[doc].length += share
			e.usualLength += share
		}
	}
}

// A stemmer remembers the stem of each word, which is "" for one that teaches nothing.
type stemmer map[string]string

// of returns the distinct stems of a text, sorted.
func (known stemmer) of(text string) (stems []string) {
	for bytes := range words.Split(text) {
		stem, seen := known[string(bytes)]
		if !seen {
			word := string(bytes)
			if first, _ := utf8.DecodeRuneInString(word); !words.IsStop(word) && !isCourtesy(word) && !unicode.IsDigit(first) {
				stem = words.Stem(word)
			}
			known[word] = stem
		}
		if stem != "" {
			stems = append(stems, stem)
		}
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}
