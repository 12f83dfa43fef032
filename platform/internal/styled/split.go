package styled

import (
	"slices"
	"strings"
)

// A Measure is how a platform counts the size of a message.
type Measure struct {
	// Limit is the largest size, which must have room for any one span's markup.
	Limit int
	// Span is the size of a span's markup, and Rune that of one of its characters.
	Span func(Style) int
	Rune func(Style, rune) int
}

// Split divides text into messages: between lines where it can, or else words.
func (m Measure) Split(spans []Span) (parts [][]Span) {
	for spans = joined(spans); len(spans) > 0; {
		var head []Span
		head, spans = m.cut(spans)
		if strings.TrimSpace(PlainWithLinks(head)) != "" {
			parts = append(parts, head)
		}
	}
	return parts
}

// joined merges neighbours of one style, and drops empty spans.
func joined(spans []Span) (merged []Span) {
	for len(spans) > 0 {
		n := 1
		for n < len(spans) && (spans[n].Style == spans[0].Style || spans[n].Text == "") {
			n++
		}
		if text := Plain(spans[:n]); text != "" {
			merged = append(merged, Span{text, spans[0].Style})
		}
		spans = spans[n:]
	}
	return merged
}

// cut returns the spans of the first part, and the rest. It changes spans.
func (m Measure) cut(spans []Span) (head, rest []Span) {
	type place struct{ span, offset, used int }
	var line, word, anywhere place
	used := 0
	for i, s := range spans {
		used += m.Span(s.Style)
		for offset, c := range s.Text {
			anywhere = place{i, offset, used}
			used += m.Rune(s.Style, c)
			if used > m.Limit {
				at := anywhere
				if line.used > m.Limit/2 {
					at = line
				} else if word.used > m.Limit/2 {
					at = word
				}
				last := spans[at.span]
				spans[at.span].Text, last.Text = last.Text[at.offset:], last.Text[:at.offset]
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

// PlainWithLinks is text without markup, in which a link keeps its address.
func PlainWithLinks(spans []Span) string {
	var out strings.Builder
	for i, s := range spans {
		out.WriteString(s.Text)
		if s.Link != "" && (i+1 == len(spans) || spans[i+1].Link != s.Link) {
			out.WriteString(" (" + s.Link + ")")
		}
	}
	return out.String()
}
