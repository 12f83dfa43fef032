package terminal

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/errand/errand/internal/clip"
)

// sequences matches whole escape sequences, so that their letters go with them.
var sequences = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|(\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\n]*(\x07|\x1b\\|\x9c)`)
})

// acts reports whether a terminal would act on r, or reorder the text around it.
func acts(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// Clean returns text without control characters and escape sequences. No byte
// that begins a sequence is left, so pieces may be cleaned one by one.
func Clean(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, acts) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if acts(r) {
			return -1
		}
		return r
	}, sequences().ReplaceAllString(text, ""))
}

// exact spells out what Clean would drop, for text in which nothing may hide. It
// does so as JSON would, so valid JSON keeps its meaning.
func exact(text string) string {
	// Some readers of JSON Lines end a line at Unicode's own separators.
	spelt := func(r rune) bool { return acts(r) || r == '\u2028' || r == '\u2029' }
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, spelt) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if spelt(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// line returns text as one clean line of at most limit columns.
func line(text string, limit int) string {
	limit = max(limit, 1)
	text = strings.Join(strings.Fields(Clean(clip.Text(text, 64*limit))), " ")
	if uniseg.StringWidth(text) <= limit {
		return text
	}
	used := 0
	for chars := uniseg.NewGraphemes(text); chars.Next(); {
		used += chars.Width()
		if used >= limit {
			end, _ := chars.Positions()
			return text[:end] + "…"
		}
	}
	return text
}

// width is the number of columns that styled text takes.
func width(styled string) int { return uniseg.StringWidth(Clean(styled)) }

func indent(text, first, rest string) string {
	return first + strings.ReplaceAll(text, "\n", "\n"+rest)
}

// wrap breaks styled text between words.
func wrap(styled string, limit int) string {
	var b strings.Builder
	for paragraph := range strings.Lines(styled) {
		used := 0
		for word := range strings.FieldsFuncSeq(paragraph, func(r rune) bool { return r == ' ' || r == '\n' }) {
			w := width(word)
			if used > 0 && used+1+w > limit {
				b.WriteByte('\n')
				used = 0
			} else if used > 0 {
				b.WriteByte(' ')
				used++
			}
			b.WriteString(word)
			used += w
		}
		b.WriteByte('\n')
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// A style is the codes that switch one attribute on and off.
type style struct{ on, off string }

var (
	bold    = style{"1", "22"}
	dim     = style{"2", "22"}
	italic  = style{"3", "23"}
	inverse = style{"7", "27"}
	struck  = style{"9", "29"}
	red     = style{"31", "39"}
	green   = style{"32", "39"}
	yellow  = style{"33", "39"}
	cyan    = style{"36", "39"}
)

// A palette applies styles if it is true.
type palette bool

func (p palette) paint(s style, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + s.on + "m" + text + "\x1b[" + s.off + "m"
}
