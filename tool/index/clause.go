package index

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/words"
)

// clause is a stretch of a request that may ask for a tool of its own.
type clause struct {
	text string
	cues []cue
	// stems are its words as an [Experience] knows them, if there is one.
	stems []string
	// subjects counts its distinct words beyond small talk, known or not.
	subjects int
	// action is what it seems to ask for, or 0.
	action action
	// head holds the terms for the first thing that it names, which is mostly what is acted on.
	head []termID
	// verb is the term of its first word, if that is no common verb: "pin", "merge".
	verb termID
	// hasID says that it holds what looks like an id.
	hasID bool
	// survey says that it cannot be answered without a list.
	survey bool
	// foreign says that it speaks of something for which the catalogue has no word.
	foreign bool
	// meaning holds each tool's cosine with the text, if there is an embedder.
	meaning []float32
}

// cue is a term to look for.
type cue struct {
	term   termID
	weight float32
	kind   cueKind
	// word is what the person wrote, if anything.
	word string
	// doubt is the share of its weight that experience takes from it.
	doubt float32
}

// cueKind is how a cue's term comes from its word.
type cueKind uint8

const (
	verbatim  cueKind = iota // it is the word, which says what the request is about
	learnt                   // it is what people have meant by the word
	shortened                // it is the catalogue's short form: "repo" for "repository"
	respelt                  // it is the word, with a slip or a space put right
	similar                  // it is related, or the word says little
	courtesy                 // the word is small talk
)

// What cues count, beside a verbatim one's 1.
const (
	numberWeight    = 0.8
	respeltWeight   = 0.6
	verbWeight      = 0.6
	qualifierWeight = 0.4
	pairedWeight    = 0.5
	actionWeight    = 0.5
	personalWeight  = 0.4
	relativeWeight  = 0.3
	courtesyWeight  = 0.3
)

// cue returns a zero cue for a term that c lacks.
func (c *clause) cue(term termID) cue {
	for i := range c.cues {
		if c.cues[i].term == term {
			return c.cues[i]
		}
	}
	return cue{}
}

func (c *clause) has(term termID) bool { return c.cue(term).weight > 0 }

func (c *clause) add(word string, kind cueKind, weight float32, terms ...termID) {
	for _, term := range terms {
		if term != 0 {
			c.cues = append(c.cues, cue{term: term, weight: weight, kind: kind, word: word})
		}
	}
}

func (x *Index) clause(text string) *clause {
	c := &clause{text: text, hasID: strings.ContainsAny(text, "0123456789/#@_")}
	var all []string
	for word := range words.Split(text) {
		all = append(all, string(word))
	}
	pleasantry := isPleasantry(text, all)
	seen, headAt := map[string]bool{}, 0
	for i, word := range all {
		if seen[word] || words.IsStop(word) {
			continue
		}
		seen[word] = true
		stem, term := x.vocab.find(word)
		first, size := utf8.DecodeRuneInString(word)
		if pleasantry || isCourtesy(word) {
			c.add(word, courtesy, courtesyWeight, term)
			continue
		}
		if size == len(word) && unicode.Is(unicode.Han, first) && len(all) > 1 {
			c.add(word, similar, relativeWeight, term) // its pairs say more
			continue
		}
		c.subjects++
		switch a := actionAt(all[i:]); {
		case changes(a) && isInquiry(all): // "what did they add?" adds nothing
			c.add(word, similar, verbWeight, term)
		case a != 0:
			c.action = cmp.Or(c.action, a)
			c.add(word, similar, verbWeight, term)
			c.add(word, similar, actionWeight, a)
			if a == reads {
				c.add(word, similar, actionWeight, lists)
			}
		case unicode.IsDigit(first):
			c.add(word, similar, numberWeight, term)
		case c.head != nil && i == headAt+1 && strings.HasSuffix(word, "ed"): // "issues labelled bug" asks for no label
			c.add(word, similar, qualifierWeight, term)
		default:
			c.foreign = c.foreign || term == 0
			before := len(c.cues)
			c.add(word, verbatim, 1, term)
			x.addVariants(c, word, stem, term)
			if i == 0 {
				c.verb = term
			}
			if c.head == nil && i > 0 {
				c.head, headAt = x.things(c.cues[before:]), i
			}
		}
		// "Log in" may be "login", and "web hooks" "webhooks".
		if i+1 < len(all) {
			joined, kind := word+all[i+1], respelt
			term := cmp.Or(x.vocab.words[joined], x.vocab.ids[joined])
			if len(x.consumers[term]) > 0 {
				kind = shortened // it is the API's own name for a thing
			}
			c.add(word+" "+all[i+1], kind, respeltWeight, term)
		}
	}
	if c.subjects > 0 {
		if x.paired != 0 && strings.Contains(text, pairedMark) {
			c.add("", similar, pairedWeight, x.paired)
			if c.head == nil {
				c.head = []termID{x.paired}
			}
		}
		if c.action == 0 {
			c.action = impliedAction(all, c.hasID)
			// A thing's name as the verb makes one: "order a lamp", "comment on it".
			if _, verb := x.vocab.find(all[0]); c.action == updates && len(x.consumers[verb]) > 0 {
				c.add("", similar, actionWeight, creates)
			}
		}
		c.survey = isSurvey(all)
		if c.survey && len(c.cues) > 0 {
			c.add("", similar, actionWeight, lists)
		}
		if isFirstPerson(all) {
			c.add("", similar, personalWeight, personal)
		}
	}
	c.cues = distinct(c.cues)
	return c
}

// things returns the terms of the cues that surely name something whose id operations take.
func (x *Index) things(cues []cue) (terms []termID) {
	for _, c := range cues {
		if c.kind <= shortened && len(x.consumers[c.term]) > 0 && x.docs[x.consumers[c.term][0]].isOperation() {
			terms = append(terms, c.term)
		}
	}
	return terms
}

// addVariants adds the other ways in which the catalogue may write a word.
func (x *Index) addVariants(c *clause, word, stem string, term termID) {
	if term == 0 {
		c.add(word, similar, relativeWeight, x.vocab.relatives(stem)...)
		c.add(word, respelt, relativeWeight, x.vocab.parts(stem)...)
		c.add(word, respelt, respeltWeight, x.vocab.respelt(stem))
		return
	}
	for _, relative := range x.vocab.relatives(stem) {
		const ending = 3 // more makes another word: "play" is no "playground"
		switch extra := len(x.vocab.stems[relative]) - len(stem); {
		case extra < 0 && x.together(term, relative):
			c.add(word, shortened, relativeWeight, relative)
		case extra <= ending || x.together(relative, term):
			c.add(word, similar, relativeWeight, relative)
		}
	}
	for _, tail := range x.vocab.tails(stem) {
		if x.together(term, tail) {
			c.add(word, shortened, relativeWeight, tail)
		}
	}
}

// together reports whether the tools that have a mostly have b too, by a sample.
func (x *Index) together(a, b termID) bool {
	const sample, enough = 16, 3
	list, both, tried := x.postings[a], 0, 0
	for i := 0; i < len(list); i += len(list)/sample + 1 {
		tried++
		if x.impact(b, list[i].doc) > 0 {
			both++
		}
	}
	return both >= enough && 2*both > tried
}

// distinct keeps each term once, at its greatest weight.
func distinct(cues []cue) []cue {
	positions := make(map[termID]int, len(cues))
	kept := cues[:0]
	for _, c := range cues {
		if i, seen := positions[c.term]; !seen {
			positions[c.term], kept = len(kept), append(kept, c)
		} else if c.weight > kept[i].weight {
			kept[i] = c
		}
	}
	return kept
}
