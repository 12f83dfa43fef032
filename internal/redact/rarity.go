package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/lazy"
)

// rarity says how unlikely a secret is to occur in data by chance, and so how
// much of its surroundings must agree before it is masked.
type rarity int

const (
	// common is a word or a short number. It must be a whole token: 1234 is not
	// in 41234 or 1234.50, and admin is not in is_admin or the key "admin".
	common rarity = iota
	// unusual is like hunter22. It must not run on into letters or digits.
	unusual
	// unique is long or random, and is masked anywhere.
	unique
)

func rarityOf(secret string) rarity {
	changes := 0 // between small letters, capitals, digits and the rest
	var last [3]bool
	for i, c := range secret {
		class := [3]bool{unicode.IsLower(c), unicode.IsUpper(c), unicode.IsDigit(c)}
		if i > 0 && class != last {
			changes++
		}
		last = class
	}
	letters := strings.ContainsFunc(secret, unicode.IsLetter)
	mixed := letters && strings.ContainsFunc(secret, unicode.IsDigit)
	symbols := strings.ContainsAny(secret, `!"#$%&'()*+,/:;<=>?@[\]^{|}~`)
	switch n := len(secret); {
	case n < 8:
		return common
	case n >= 20, n >= 16 && !letters, changes >= 5, mixed && (symbols || n >= 12):
		return unique
	case mixed || symbols || changes >= 2:
		return unusual
	default:
		return common
	}
}

var (
	// endsInEscape matches an escape whose last character only looks like part of a word.
	endsInEscape = lazy.Regexp(`(?i)(?:%(?:25)*[0-9a-f]{2}|\\[nrtbf]|\\u[0-9a-f]{4}|\x1b\[[0-9;]*m)$`)
	endOfKey     = lazy.Regexp(`^\\*["'] ?:`)
)

// standsAlone reports whether found, between these neighbours, is the secret itself.
func (r rarity) standsAlone(before, found, after string) bool {
	if r == unique {
		return true
	}
	first, _ := utf8.DecodeRuneInString(found)
	last, _ := utf8.DecodeLastRuneInString(found)
	left, leftSize := utf8.DecodeLastRuneInString(before)
	right, rightSize := utf8.DecodeRuneInString(after)
	farLeft, _ := utf8.DecodeLastRuneInString(before[:len(before)-leftSize])
	farRight, _ := utf8.DecodeRuneInString(after[rightSize:])
	if r.runsOn(last, right, farRight) || r.runsOn(first, left, farLeft) && !afterEscape(before) {
		return false
	}
	isKey := (left == '"' || left == '\'') && endOfKey().MatchString(after) && startsMember(before)
	return r != common || !isKey
}

// startsMember reports whether before ends with the opening quote of an object's key.
func startsMember(before string) bool {
	before = strings.TrimRight(before, "\"'\\ \t\r\n")
	return strings.HasSuffix(before, "{") || strings.HasSuffix(before, ",")
}

// runsOn reports whether a token goes on past its edge, into near and then far.
func (r rarity) runsOn(edge, near, far rune) bool {
	switch {
	case !inWord(edge):
		return false
	case inWord(near):
		return true
	case r != common:
		return false
	case near == '/': // a date
		return unicode.IsDigit(edge) && unicode.IsDigit(far)
	default:
		return strings.ContainsRune("_-.", near) && inWord(far)
	}
}

func afterEscape(before string) bool {
	return endsInEscape().MatchString(before[max(0, len(before)-12):])
}

// inWord leaves out scripts without case, most of which put no space between words.
func inWord(c rune) bool { return unicode.IsLower(c) || unicode.IsUpper(c) || unicode.IsDigit(c) }
