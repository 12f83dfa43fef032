// Package brief shortens the descriptions of tools and arguments for a model.
package brief

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/errand/errand/internal/words"
)

// longest bounds, in bytes, how much of a description is read.
const longest = 3000

// markup matches what only a browser needs. Its groups hold the words to keep.
var markup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`!?\[([^\]\[]*)\]\([^)\s]*\)|\{@link\s+[^}\s]+\s+([^}]+)\}|\{@link\s+([^}\s]+)\s*\}|` +
		`(?i:</?(?:a\s[^>]*|a|b|i|p|em|strong|code|br ?/?|ul|ol|li|div|span)>)|\[![A-Z]+\]|\*\*`)
})

// Sentences returns the sentences of a description as plain text, without
// repeats and without those that only point to a web page.
func Sentences(text string) []string {
	text = strings.ToValidUTF8(text[:min(len(text), longest)], "")
	if strings.ContainsAny(text, "[{<*") {
		text = markup().ReplaceAllString(text, "$1$2$3")
	}
	var out []string
	for sentence := range split(text) {
		// A description often begins by saying its summary again.
		repeats := len(out) == 1 && (strings.TrimSuffix(sentence, ".") == strings.TrimSuffix(out[0], ".") || Restates(sentence, out[0]))
		if !repeats && !pointsAway(sentence) {
			out = append(out, sentence)
		}
	}
	return out
}

// split yields sentences on one line each. A paragraph's end also ends one.
func split(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var sentence []string
		flush := func() bool {
			joined := strings.Join(sentence, " ")
			sentence = sentence[:0]
			return joined == "" || yield(joined)
		}
		for line := range strings.Lines(text) {
			fields := strings.Fields(strings.TrimLeft(line, "># \t"))
			if len(fields) == 0 && len(sentence) > 0 && !strings.HasSuffix(sentence[len(sentence)-1], ":") && !flush() {
				return
			}
			for _, word := range fields {
				sentence = append(sentence, word)
				if endsSentence(word) && !flush() {
					return
				}
			}
		}
		flush()
	}
}

func endsSentence(word string) bool {
	word = strings.ToLower(strings.Trim(word, `()"`))
	last, _ := utf8.DecodeLastRuneInString(word)
	abbreviated := slices.Contains([]string{"e.g.", "i.e.", "eg.", "ex.", "vs.", "a.i."}, word)
	return strings.ContainsRune(".!?。", last) && !abbreviated
}

func pointsAway(sentence string) bool {
	lower := strings.ToLower(sentence)
	return slices.ContainsFunc([]string{"for more information", "for more details", "more info:", "learn more", "read more", "see http"},
		func(start string) bool { return strings.HasPrefix(lower, start) })
}

// Join returns as many leading sentences as fit in limit bytes. If not even the
// first does, it is cut between words and ends in "…".
func Join(sentences []string, limit int) string {
	if len(sentences) == 0 || limit <= 0 {
		return ""
	}
	text := sentences[0]
	if len(text) > limit+limit/4 {
		head := strings.ToValidUTF8(text[:limit], "")
		if space := strings.LastIndexByte(head, ' '); space > limit/2 {
			head = head[:space]
		}
		return strings.TrimRight(head, ",;:") + "…"
	}
	for _, next := range sentences[1:] {
		if len(text)+len(next) >= limit {
			break
		}
		if last, _ := utf8.DecodeLastRuneInString(text); !unicode.IsPunct(last) {
			text += "."
		}
		text += " " + next
	}
	if strings.HasSuffix(text, "..") {
		return text
	}
	return strings.TrimSuffix(text, ".")
}

// Restates reports whether a sentence says no more than name does, as "The
// unique identifier of the user" says of user_id.
func Restates(sentence, name string) bool {
	if strings.Count(sentence, " ") > 10 {
		return false
	}
	if strings.ContainsAny(sentence, "0123456789`\"") && sentence != name {
		return false // it gives a value
	}
	known := words.Terms(name)
	for word := range words.Split(sentence) {
		switch word := string(word); word {
		case "not", "no", "only", "before", "after", "all":
			return false
		case "unique", "target", "given", "specified", "value", "list", "parameter", "field", "information", "info", "object":
		case "identifier":
			if !slices.Contains(known, "id") {
				return false
			}
		default:
			if !words.IsStop(word) && !slices.Contains(known, words.Stem(word)) {
				return false
			}
		}
	}
	return true
}
