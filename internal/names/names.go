// Package names makes the names of tools and parameters fit for providers, and
// finds what a misspelt one may have meant.
package names

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// What providers accept in the name of a tool and in the key of a parameter,
// besides ASCII letters and digits.
const (
	namePunctuation = "_-"
	keyPunctuation  = "_-."
	maxNameLength   = 64
)

func legalRune(r rune, punctuation string) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(punctuation, r)
}

func isLegal(name, punctuation string) bool {
	return name != "" && len(name) <= maxNameLength &&
		!strings.ContainsFunc(name, func(r rune) bool { return !legalRune(r, punctuation) })
}

// sanitize joins the legal runs of name, and leaves room for a suffix.
func sanitize(name, punctuation string) string {
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !legalRune(r, punctuation) }), "_")
	return cmp.Or(name[:min(len(name), maxNameLength-9)], "x")
}

// Unused returns name, numbered from n if it is taken, and takes it.
func Unused(name string, n int, taken map[string]bool) string {
	for base := name; taken[name]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

// IsLegalKey reports whether every provider accepts key as the name of a parameter.
func IsLegalKey(key string) bool { return isLegal(key, keyPunctuation) }

// LegalKey returns a name for a parameter that is legal and not yet taken, and takes it.
func LegalKey(key string, taken map[string]bool) string {
	return Unused(sanitize(key, keyPunctuation), 2, taken)
}

// Legal returns a name that every provider accepts: 1 to 64 ASCII letters,
// digits, hyphens and underscores, of which the first is a letter or an
// underscore. A legal name is unchanged. Any other ends in a hash of the
// original, so it stays distinct and is the same in every process.
func Legal(name string) string {
	const notFirst = "0123456789-"
	if isLegal(name, namePunctuation) && !strings.Contains(notFirst, name[:1]) {
		return name
	}
	base := sanitize(name, namePunctuation)
	if strings.Contains(notFirst, base[:1]) {
		base = sanitize("_"+base, namePunctuation)
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", base, sum[:4])
}

// Nearest returns up to n of names that resemble name, closest first. Letter
// case, punctuation and the order of words count for little.
func Nearest(name string, names []string, n int) []string {
	type match struct {
		name  string
		score float64
	}
	want := letterPairs(name)
	var matches []match
	for _, candidate := range names {
		pairs, shared := letterPairs(candidate), 0
		for _, pair := range pairs {
			if _, ok := slices.BinarySearch(want, pair); ok {
				shared++
			}
		}
		if score := 2 * float64(shared) / float64(len(want)+len(pairs)); score >= 0.25 { // Dice's coefficient
			matches = append(matches, match{candidate, score})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	var nearest []string
	for _, m := range matches[:max(0, min(n, len(matches)))] {
		nearest = append(nearest, m.name)
	}
	return nearest
}

// letterPairs returns the sorted set of adjacent letters in name, counting its
// start and its end.
func letterPairs(name string) []uint64 {
	pairs := make([]uint64, 0, len(name)+1)
	var last uint64
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			letter := uint64(unicode.ToLower(r))
			pairs, last = append(pairs, last<<32|letter), letter
		}
	}
	pairs = append(pairs, last<<32)
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

// Loose is the same for names that differ only in letter case and punctuation.
func Loose(name string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune("_-./ ", c) {
			return -1
		}
		return c
	}, strings.ToLower(name))
}
