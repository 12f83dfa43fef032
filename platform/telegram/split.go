package telegram

import (
	"slices"
	"strings"
	"unicode/utf16"
)

// maxText is the most UTF-16 units in a message. Telegram counts them without
// the markup; a part fits even with it.
const maxText = 4096

// A part is one message, as MarkdownV2 that is valid on its own and as plain text.
type part struct{ markup, plain string }

// split divides text into parts: between lines where it can, or else words.
func split(spans []span) (parts []part) {
	for spans = joined(spans); len(spans) > 0; {
		var head []span
		head, spans = cut(spans)
		if text := plainWithLinks(head); strings.TrimSpace(text) != "" {
			parts = append(parts, part{markup: markup(head), plain: text})
		}
	}
	return parts
}

// joined merges neighbours of one style, and drops empty spans.
func joined(spans []span) (merged []span) {
	for len(spans) > 0 {
		n := 1
		for n < len(spans) && (spans[n].style == spans[0].style || spans[n].text == "") {
			n++
		}
		if text := plain(spans[:n]); text != "" {
			merged = append(merged, span{text, spans[0].style})
		}
		spans = spans[n:]
	}
	return merged
}

// cut returns the spans of the first part, and the rest. It changes spans.
func cut(spans []span) (head, rest []span) {
	type place struct{ span, offset, used int }
	var line, word, anywhere place
	used := 0
	for i, s := range spans {
		for _, m := range s.marks() {
			used += len(m.open) + len(m.close) + 1
		}
		for offset, c := range s.text {
			anywhere = place{i, offset, used}
			used += utf16.RuneLen(c)
			if s.escapes(c) {
				used++
			}
			if used > maxText {
				at := anywhere
				if line.used > maxText/2 {
					at = line
				} else if word.used > maxText/2 {
					at = word
				}
				last := spans[at.span]
				spans[at.span].text, last.text = last.text[at.offset:], last.text[:at.offset]
				return joined(append(slices.Clone(spans[:at.span]), last)), spans[at.span:]
			}
			switch c {
			case '\n':
				line = place{i, offset + 1, used}
			case ' ':
				word = place{i, offset + 1, used}
			}
		}
	}
	return joined(spans), nil
}

// A mark is what opens and closes one style in MarkdownV2.
type mark struct{ open, close string }

// marks lists a style's, outermost first. With italics outermost, two of their
// marks never meet, which would read as an underline.
func (s style) marks() (marks []mark) {
	switch {
	case s.pre:
		return []mark{{"```" + s.language + "\n", "```"}}
	case s.code:
		return []mark{{"`", "`"}}
	}
	for i, on := range []bool{s.italic, s.bold, s.strike} {
		if sign := "_*~"[i : i+1]; on {
			marks = append(marks, mark{sign, sign})
		}
	}
	if s.link != "" {
		marks = append(marks, mark{"[", "](" + strings.NewReplacer(`\`, `\\`, ")", `\)`).Replace(s.link) + ")"})
	}
	return marks
}

func (s style) escapes(c rune) bool {
	return c == '`' || c == '\\' || !s.code && !s.pre && strings.ContainsRune("_*[]()~>#+-=|{}.!", c)
}

func markup(spans []span) string {
	var out strings.Builder
	var open []mark
	for _, s := range append(slices.Clip(spans), span{}) {
		marks, shared := s.marks(), 0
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
		for _, c := range s.text {
			if s.escapes(c) {
				out.WriteByte('\\')
			}
			out.WriteRune(c)
		}
	}
	return out.String()
}

// plainWithLinks is text without markup, in which a link keeps its address.
func plainWithLinks(spans []span) string {
	var out strings.Builder
	for i, s := range spans {
		out.WriteString(s.text)
		if s.link != "" && (i+1 == len(spans) || spans[i+1].link != s.link) {
			out.WriteString(" (" + s.link + ")")
		}
	}
	return out.String()
}
