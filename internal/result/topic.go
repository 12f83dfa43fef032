package result

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/internal/words"
)

const (
	// maxSought bounds the words that are looked for in each item of a long list.
	maxSought = 24
	// maxRequest bounds, in bytes, how much of a request is considered.
	maxRequest = 4000
)

// implied gives the names that fields have when a request uses everyday words.
var implied = [][2]string{
	{"expensive cheap cheaper cheapest priciest costly spent spend pay", "price cost amount total"},
	{"largest biggest smallest longest shortest heaviest", "size length duration count"},
	{"who whose whom", "user author owner"},
	{"popular best worst", "rating score popularity"},
	{"failed failing pending finished running active", "status state result"},
}

// timeWords matches a word by which a request speaks of time.
var timeWords = lazy.Regexp(`^((minute|hour|day|week|month|quarter|year|date)s?|(old|new|late|earli)(er|est)|old|ago|since|until|when|` +
	`recent(ly)?|stale|overdue|today|yesterday|tomorrow|(19|20)\d\d|(mon|tues|wednes|thurs|fri|satur|sun)day|` +
	`january|february|march|april|june|july|august|(septem|octo|novem|decem)ber)$`)

// topic is what a request is about. The zero value is about nothing.
type topic struct {
	terms  map[string]bool // stems, for the names of fields
	words  map[string]bool // as typed, for values
	sought []string        // the longest of words
	time   bool            // it speaks of time
}

func newTopic(request string) *topic {
	t := &topic{terms: map[string]bool{}, words: map[string]bool{}}
	for w := range words.Split(request[:min(len(request), maxRequest)]) {
		word := string(w)
		t.time = t.time || timeWords().MatchString(word)
		for _, pair := range implied {
			if strings.Contains(pair[0], word) && slices.Contains(strings.Fields(pair[0]), word) {
				for _, term := range words.Terms(pair[1]) {
					t.terms[term] = true
				}
			}
		}
		if words.IsStop(word) {
			continue
		}
		t.terms[words.Stem(word)] = true
		if len(word) >= 3 && !t.words[word] {
			t.words[word] = true
			t.sought = append(t.sought, word)
		}
	}
	slices.SortStableFunc(t.sought, func(a, b string) int { return len(b) - len(a) })
	t.sought = t.sought[:min(len(t.sought), maxSought)]
	return t
}

// share returns the part of a field's name, from 0 to 1, that the request uses.
func (t *topic) share(name []string) float64 {
	found := 0
	for _, term := range name {
		// The first letters let "stars" find "stargazers".
		if t.terms[term] || len(term) > 4 && t.terms[term[:4]] {
			found++
		}
	}
	return float64(found) / float64(max(len(name), 1))
}

// mentions reports whether text holds a word of the request.
func (t *topic) mentions(text []byte) bool {
	if len(t.words) == 0 {
		return false
	}
	for word := range words.Split(string(text)) {
		if t.words[string(word)] {
			return true
		}
	}
	return false
}

// ranking finds the pieces of a long list or text that hold the request's
// rarest words, in memory that does not grow with their number.
type ranking[T any] struct {
	sought  []string
	holders [maxSought]int // how many pieces hold each word
	seen    int
	found   []finding[T]
	lower   []byte
}

type finding[T any] struct {
	piece T
	words uint32 // a bit for each sought word
	order int
}

func (r *ranking[T]) add(piece T, text []byte) {
	const early = 20      // a word held by more pieces than this singles out none
	r.lower = r.lower[:0] // reused, since the pieces add up to the whole of a large result
	for len(text) > 0 {
		c, size := utf8.DecodeRune(text)
		r.lower, text = utf8.AppendRune(r.lower, unicode.ToLower(c)), text[size:]
	}
	text = r.lower
	f, keep := finding[T]{piece: piece, order: r.seen}, false
	r.seen++
	for i, word := range r.sought {
		if bytes.Contains(text, []byte(word)) {
			f.words |= 1 << i
			r.holders[i]++
			keep = keep || r.holders[i] <= early
		}
	}
	if keep {
		r.found = append(r.found, f)
	}
}

// best returns up to n pieces, in their own order, from position first on.
func (r *ranking[T]) best(first, n int) []T {
	score := func(f finding[T]) (sum int) {
		for i := range r.sought {
			if f.words&(1<<i) != 0 && r.holders[i] <= max(r.seen/10, 1) {
				sum += r.seen / r.holders[i]
			}
		}
		return sum
	}
	found := slices.DeleteFunc(r.found, func(f finding[T]) bool { return f.order < first || score(f) == 0 })
	slices.SortStableFunc(found, func(a, b finding[T]) int { return score(b) - score(a) })
	found = found[:min(len(found), n)]
	slices.SortFunc(found, func(a, b finding[T]) int { return a.order - b.order })
	pieces := make([]T, len(found))
	for i, f := range found {
		pieces[i] = f.piece
	}
	return pieces
}

// itemRanking ranks the items of list, or its members by both name and value.
type itemRanking struct {
	ranking[node]
	list jsontext.Value
}

func (r *itemRanking) addItems(items ...*node) {
	if len(r.sought) == 0 {
		return
	}
	for _, item := range items {
		text := item.Raw
		if r.list[0] == '{' {
			text = append([]byte(item.Key), text...)
		}
		r.add(*item, text)
	}
}

// items returns up to n items of an opened list that the request singles out.
func (t *topic) items(list *node, n int) []node {
	r := itemRanking{ranking[node]{sought: t.sought}, list.Raw}
	r.addItems(list.Children...)
	return r.best(0, n)
}
