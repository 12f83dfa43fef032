package knowledge

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostLiteral is how many of a search's passages may be there for holding the query word for word.
const mostLiteral = 2

// withLiteral adds passages that hold the query to a ranking that has none of them. The
// index passes over common words, such as "IT" or "to be", and takes "2.14.3" apart.
func withLiteral(ranked []int, passages []passage, query string) []int {
	query = strings.Trim(query, " \t\n\"")
	lower := strings.ToLower(query)
	holds := func(i int) bool { return holdsWhole(strings.ToLower(passages[i].Section+"\n"+passages[i].Text), lower) }
	if query == "" || slices.ContainsFunc(ranked, holds) {
		return ranked
	}
	// Those in the query's own letter case come first, since "IT" is not "it".
	var exact, others []int
	for i := 0; i < len(passages) && len(exact) < mostLiteral; i++ {
		switch {
		case !holds(i):
		case holdsWhole(passages[i].Section+"\n"+passages[i].Text, query):
			exact = append(exact, i)
		default:
			others = append(others, i)
		}
	}
	literal := append(exact, others...)
	all := append(literal[:min(len(literal), mostLiteral)], ranked...)
	return all[:min(len(all), found)]
}

// holdsWhole reports whether text has a phrase that is no part of a longer word or number.
func holdsWhole(text, phrase string) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; ; from++ {
		at := strings.Index(text[from:], phrase)
		if at < 0 {
			return false
		}
		from += at
		if !inWord(utf8.DecodeLastRuneInString(text[:from])) && !inWord(utf8.DecodeRuneInString(text[from+len(phrase):])) {
			return true
		}
	}
}
