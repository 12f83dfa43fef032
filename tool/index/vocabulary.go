package index

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/errand/errand/internal/words"
)

// termID numbers a stem, or an action. Zero stands for none.
type termID int32

// vocabulary numbers the terms of a catalogue, from firstStem on.
type vocabulary struct {
	stems []string
	// filler marks the terms that a title has only to be a phrase: "get", "details".
	filler []bool
	// actions holds what each term does, if it is a common verb.
	actions []action
	ids     map[string]termID // by stem
	words   map[string]termID // by word, so that each is stemmed once
	// texts holds the terms of argument and field texts, which an API repeats often.
	texts map[string][]termID
	// sorted holds the stems in alphabetical order.
	sorted func() []string
}

func newVocabulary() *vocabulary {
	v := &vocabulary{
		stems:   make([]string, firstStem),
		filler:  make([]bool, firstStem),
		actions: make([]action, firstStem),
		ids:     map[string]termID{},
		words:   map[string]termID{},
		texts:   map[string][]termID{},
	}
	v.sorted = sync.OnceValue(func() []string { return slices.Sorted(slices.Values(v.stems[firstStem:])) })
	return v
}

// add appends the terms of text to dst, numbering those that are new.
func (v *vocabulary) add(dst []termID, text string) []termID {
	for word := range words.Split(text) {
		id, known := v.words[string(word)]
		if !known {
			id = v.learn(string(word))
		}
		if id != 0 {
			dst = append(dst, id)
		}
	}
	return dst
}

// addRepeated is add for a text that has probably been seen before.
func (v *vocabulary) addRepeated(dst []termID, text string) []termID {
	if terms, known := v.texts[text]; known {
		return append(dst, terms...)
	}
	all := v.add(dst, text)
	v.texts[text] = all[len(dst):]
	return all
}

func (v *vocabulary) learn(word string) (id termID) {
	if !words.IsStop(word) {
		stem := words.Stem(word)
		id = v.ids[stem]
		if id == 0 {
			id = termID(len(v.stems))
			v.ids[stem], v.stems = id, append(v.stems, stem)
			v.filler = append(v.filler, false)
			v.actions = append(v.actions, 0)
		}
		v.filler[id] = v.filler[id] || actionOf(word) == reads
		v.actions[id] = cmp.Or(v.actions[id], actionOf(word))
	}
	v.words[word] = id
	return id
}

// find returns a word's stem, and its number if the catalogue has it.
func (v *vocabulary) find(word string) (string, termID) {
	if id := v.words[word]; id != 0 {
		return v.stems[id], id
	}
	stem := words.Stem(word)
	return stem, v.ids[stem]
}

const (
	shortestRoot = 4
	maxRelatives = 6
)

// relatives returns the terms that begin with stem or that it begins with, as
// "repo" and "repositori" do. A stemmer misses abbreviations and derivations.
func (v *vocabulary) relatives(stem string) (found []termID) {
	if len(stem) < shortestRoot {
		return nil
	}
	for n := min(len(stem)-1, longestPart); n >= shortestRoot; n-- {
		if id := v.ids[stem[:n]]; id != 0 {
			found = append(found, id)
		}
	}
	sorted := v.sorted()
	i, _ := slices.BinarySearch(sorted, stem)
	for ; i < len(sorted) && len(found) < maxRelatives && strings.HasPrefix(sorted[i], stem); i++ {
		if sorted[i] != stem {
			found = append(found, v.ids[sorted[i]])
		}
	}
	return found
}

const (
	shortestPart = 3
	longestPart  = 24
)

// tails returns the terms with which stem ends, as "webhook" does with "hook".
func (v *vocabulary) tails(stem string) (found []termID) {
	for n := min(len(stem)-2, longestPart); n >= shortestRoot; n-- {
		if id := v.ids[stem[len(stem)-n:]]; id != 0 {
			found = append(found, id)
		}
	}
	return found
}

// parts splits a run-together term, such as "pullrequest", into two of the
// catalogue's words. It returns nil if it cannot.
func (v *vocabulary) parts(stem string) []termID {
	for n := min(len(stem)-shortestPart, longestPart); n >= shortestPart; n-- {
		if first := v.words[stem[:n]]; first != 0 {
			if second := v.ids[stem[n:]]; second != 0 {
				return []termID{first, second}
			}
		}
	}
	return nil
}

// respelt returns a term that one slip of the fingers would have turned into stem.
func (v *vocabulary) respelt(stem string) termID {
	if len(stem) <= shortestRoot {
		return 0
	}
	sorted := v.sorted()
	i, _ := slices.BinarySearch(sorted, stem[:2])
	for ; i < len(sorted) && strings.HasPrefix(sorted[i], stem[:2]); i++ {
		if oneSlip(stem, sorted[i]) {
			return v.ids[sorted[i]]
		}
	}
	return 0
}

// oneSlip reports whether a and b differ by a letter left out or by two swapped.
func oneSlip(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for a != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) != len(b) {
		return a == b[1:]
	}
	return len(a) >= 2 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
}
