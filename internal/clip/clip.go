// Package clip cuts text short without splitting a character.
package clip

import (
	"strings"
	"unicode/utf8"
)

// Head returns the longest start of text that has at most limit bytes.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Text is [Head] with "…" after it, if anything was left out.
func Text(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit) + "…"
}

// Title returns the first words of a message on one line, to name its session.
func Title(message string) string {
	return Text(strings.Join(strings.Fields(Text(message, 400)), " "), 80)
}
