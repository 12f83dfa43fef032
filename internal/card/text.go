package card

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/rivo/uniseg"

	"github.com/errand/errand/internal/clip"
)

// Escape returns text as one line, and spells out the characters that a screen
// would act on, reorder text by, or hide.
func Escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		joins := r == '\u200c' || r == '\u200d' // which emoji and some scripts are written with
		if unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !joins {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Wrap breaks one line into pieces of at most some columns, after a space where
// there is one. It drops nothing. Zero columns are no limit.
func Wrap(text string, columns int) (pieces []string) {
	if columns <= 0 || len(text) <= columns {
		return []string{text}
	}
	start, used := 0, 0
	space, usedAtSpace := 0, 0
	for chars := uniseg.NewGraphemes(text); chars.Next(); {
		from, to := chars.Positions()
		for used > 0 && used+chars.Width() > columns {
			if space <= start {
				space, usedAtSpace = from, used
			}
			pieces = append(pieces, text[start:space])
			start, used = space, used-usedAtSpace
		}
		used += chars.Width()
		if chars.Str() == " " {
			space, usedAtSpace = to, used
		}
	}
	return append(pieces, text[start:])
}

// Count gives a number with its noun, as in "1 change" and "1,000 changes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func thousands(n int) string { return humanize.Comma(int64(n)) }

// cut is the last resort for a card that does not fit even with one row.
func cut(text string, limit, rows int) string {
	note := "…\nThe rest does not fit here. In all: " + Count(rows, "change") + "."
	return clip.Head(clip.Head(text, max(0, limit-len(note)))+note, limit)
}
