package redact

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"
)

// A form is one way to write a secret. Whoever repeats it may escape any of its
// characters but letters and digits, each in a way of its own.
type form struct {
	text   string
	rarity rarity
	// anchor is its longest run of letters and digits.
	anchor  string
	pattern func() *regexp.Regexp
}

func isPlain(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func newForm(text string) form {
	f := form{text: text, rarity: rarityOf(text)}
	for run := range strings.FieldsFuncSeq(text, func(c rune) bool { return !isPlain(c) }) {
		if len(run) > len(f.anchor) {
			f.anchor = run
		}
	}
	f.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(anySpelling(text)) })
	return f
}

// next returns the bounds of the form's first occurrence in text, or nil.
func (f form) next(text string) []int {
	if f.anchor != f.text {
		return f.pattern().FindStringIndex(text)
	}
	if i := strings.Index(text, f.text); i >= 0 {
		return []int{i, i + len(f.text)}
	}
	return nil
}

// mask hides the occurrences of the form that are not part of something else.
func (f form) mask(text string) string {
	if !strings.Contains(text, f.anchor) {
		return text
	}
	var out strings.Builder
	copied := 0
	for from := 0; from < len(text); {
		found := f.next(text[from:])
		if found == nil {
			break
		}
		start, end := from+found[0], from+found[1]
		if !f.rarity.standsAlone(text[:start], text[start:end], text[end:]) {
			from = end
			continue
		}
		out.WriteString(text[copied:start])
		out.WriteString(Mask)
		copied, from = end, end
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// anySpelling returns a pattern for text, however its characters are escaped.
func anySpelling(text string) string {
	var pattern strings.Builder
	for _, c := range text {
		pattern.WriteString(spellings(c))
	}
	return pattern.String()
}

// More ways in which some characters are written. A form's decoder turns a plus into a space.
var aliases = map[rune]string{
	' ': `|\+`, '+': `| `, '"': `|&quot;`, '\'': `|&apos;`, '\n': `|\\+n`, '\r': `|\\+r`, '\t': `|\\+t`,
}

// spellings returns a pattern for a character as it is, or escaped once or more.
func spellings(c rune) string {
	if isPlain(c) {
		return string(c)
	}
	var inURL, inJSON string
	for _, b := range []byte(string(c)) {
		inURL += fmt.Sprintf("%%(?:25)*%02x", b)
	}
	for _, unit := range utf16.Encode([]rune{c}) {
		inJSON += fmt.Sprintf(`\\+u%04x`, unit)
	}
	entity := regexp.QuoteMeta(html.EscapeString(string(c)))
	return fmt.Sprintf(`(?:(?i:%s|%s|&#x0*%x;)|&#0*%d;|%s|\\*%s%s)`, inURL, inJSON, c, c, entity, regexp.QuoteMeta(string(c)), aliases[c])
}
