package telegram

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/errand/errand/platform/internal/styled"
)

// maxText is the most UTF-16 units in a message. Telegram counts them without
// the markup; a part fits even with it.
const maxText = 4096

// A part is one message, as MarkdownV2 that is valid on its own and as plain text.
type part struct{ markup, plain string }

func split(spans []styled.Span) (parts []part) {
	measure := styled.Measure{Limit: maxText, Span: markupSize, Rune: runeSize}
	for _, spans := range measure.Split(spans) {
		parts = append(parts, part{markup: markup(spans), plain: styled.PlainWithLinks(spans)})
	}
	return parts
}

func markupSize(s styled.Style) (size int) {
	for _, m := range marksOf(s) {
		size += len(m.open) + len(m.close) + 1
	}
	return size
}

func runeSize(s styled.Style, c rune) int {
	if escapes(s, c) {
		return 2
	}
	return utf16.RuneLen(c)
}

// A mark is what opens and closes one style in MarkdownV2.
type mark struct{ open, close string }

// marksOf lists a style's, outermost first. With italics outermost, two of their
// marks never meet, which would read as an underline.
func marksOf(s styled.Style) (marks []mark) {
	switch {
	case s.Pre:
		return []mark{{"```" + s.Language + "\n", "```"}}
	case s.Code:
		return []mark{{"`", "`"}}
	}
	for i, on := range []bool{s.Italic, s.Bold, s.Strike} {
		if sign := "_*~"[i : i+1]; on {
			marks = append(marks, mark{sign, sign})
		}
	}
	if s.Link != "" {
		marks = append(marks, mark{"[", "](" + strings.NewReplacer(`\`, `\\`, ")", `\)`).Replace(s.Link) + ")"})
	}
	return marks
}

func escapes(s styled.Style, c rune) bool {
	return c == '`' || c == '\\' || !s.Code && !s.Pre && strings.ContainsRune("_*[]()~>#+-=|{}.!", c)
}

func markup(spans []styled.Span) string {
	var out strings.Builder
	var open []mark
	for _, s := range append(slices.Clip(spans), styled.Span{}) {
		marks, shared := marksOf(s.Style), 0
		for shared < min(len(open), len(marks)) && open[shared] == marks[shared] {
			shared++
		}
		for _, m := range slices.Backward(open[shared:]) {
			out.WriteString(m.close)
		}
		for _, m := range marks[shared:] {
			out.WriteString(m.open)
		}
		open = marks
		for _, c := range s.Text {
			if escapes(s.Style, c) {
				out.WriteByte('\\')
			}
			out.WriteRune(c)
		}
	}
	return out.String()
}
