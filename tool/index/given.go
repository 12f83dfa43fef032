package index

import (
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/internal/words"
)

// This file finds the ids that a request gives, so that no tool is offered to look them up.

// given is what a request says of ids.
type given struct {
	// entities are those whose ids it gives, as "issue 812" does.
	entities []termID
	// stray says that it has what may be an id, of nothing that the catalogue names.
	stray bool
}

const (
	punctuation = "`\"'.,;:?!()"
	// pairedMark takes the place of a paired name, and is no word.
	pairedMark = "\uFFFC"
)

// readGiven returns the ids that a text gives, and the text without its paired names,
// whose words are no part of what is asked for.
func (x *Index) readGiven(text string) (g given, rest string) {
	var before []termID // the terms of the last two words
	var names []string
	for token := range strings.FieldsSeq(text) {
		token = strings.Trim(token, punctuation)
		switch {
		case x.paired != 0 && isPairedName(token):
			g.entities, names = append(g.entities, x.paired), append(names, token, pairedMark)
		case isID(token) && slices.ContainsFunc(before, func(term termID) bool { return len(x.consumers[term]) > 0 }):
			g.entities = append(g.entities, before...)
		case strings.ContainsAny(token, "0123456789/#@_"):
			g.stray = true
		}
		var term termID
		for word := range words.Split(token) {
			_, term = x.vocab.find(string(word))
		}
		before = append(before[max(len(before)-1, 0):], term)
	}
	if names != nil {
		text = strings.NewReplacer(names...).Replace(text)
	}
	return g, text
}

// isPairedName reports whether a token may be a name in two parts, as in "acme/widgets".
func isPairedName(token string) bool {
	first, second, paired := strings.Cut(token, "/")
	isPart := func(part string) bool {
		return strings.ContainsFunc(part, unicode.IsLetter) && !strings.ContainsAny(part, "/.:{") && !words.IsStop(part)
	}
	return paired && isPart(first) && isPart(second)
}

// isID reports whether a token is a number, or a code too long to be a name.
func isID(token string) bool {
	const longestName = 11
	digits := strings.ContainsFunc(token, unicode.IsDigit)
	return digits && (strings.Trim(token, "#0123456789") == "" || len(token) > longestName)
}

// pairedEntity returns what most paths name by two parameters in a row, as in
// /repos/{owner}/{repo}, or 0 if few do.
func pairedEntity(docs []document) (most termID) {
	const few = 10
	counts := map[termID]int{0: few}
	for i := range docs {
		for _, n := range docs[i].needs {
			if path := docs[i].path; n.inPath() && n.depth+1 < len(path) && path[n.depth+1] == "" {
				counts[n.entity]++
				if counts[n.entity] > counts[most] {
					most = n.entity
				}
			}
		}
	}
	return most
}

// has reports whether the request surely gives an id.
func (g given) has(n need) bool { return slices.Contains(g.entities, n.entity) }

// mayHave reports whether a stray id may be this one of a tool's needs: the first
// that the request does not give otherwise.
func (g given) mayHave(n need, d *document) bool {
	first := slices.IndexFunc(d.needs, func(other need) bool { return !g.has(other) })
	return g.stray && first >= 0 && d.needs[first] == n
}
