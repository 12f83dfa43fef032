package result

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/tokens"
)

// passageSize is the length in bytes of an excerpt from a long text.
const passageSize = 400

// fit returns the longest start of text that is within budget, ending between
// words where it can, so that no number is cut in two.
func fit(text string, budget int) string {
	head := clip.Head(text, budget*10)
	for cost := tokens.Estimate(head); cost > budget; cost = tokens.Estimate(head) {
		head = clip.Head(head, len(head)*budget/(cost+1))
	}
	return text[:wordEnd(text, len(head))]
}

// wordEnd moves the offset i back to a nearby end of a line, a sentence or a word.
func wordEnd(text string, i int) int {
	const reach = 64
	i = len(clip.Head(text, i))
	if i == len(text) {
		return i
	}
	from := max(i-reach, i/2)
	for _, end := range []string{"\n", ". ", " "} {
		if at := strings.LastIndex(text[from:i], end); at >= 0 {
			return from + at + len(end)
		}
	}
	return i
}

// passage is a part of a text. Its offset counts characters.
type passage struct {
	offset int
	text   string
}

func (p passage) String() string { return fmt.Sprintf("\n[at offset %d] …%s…", p.offset, p.text) }

// text shows how a long text begins, the passages that the request is about,
// and how it ends, since logs and reports conclude there.
func (s shortener) text(text string, about *topic) string {
	head := fit(text, s.usual/2)
	shown := utf8.RuneCountInString(head)
	r := ranking[passage]{sought: about.sought}
	offset, last := shown, passage{}
	var piece []byte // reused, or the garbage would be as large as the text
	for rest := text[len(head):]; rest != ""; rest = rest[len(last.text):] {
		size := len(rest)
		if size > passageSize*3/2 {
			size = wordEnd(rest, passageSize)
		}
		last = passage{offset, rest[:size]}
		offset += utf8.RuneCountInString(last.text)
		if size < len(rest) {
			piece = append(piece[:0], last.text...)
			r.add(last, piece)
		}
	}
	var excerpts string
	for _, p := range append(r.best(0, 4), last) {
		if longer := excerpts + p.String(); tokens.Estimate(longer) <= s.usual/2-70 {
			excerpts = longer
		}
	}
	return fmt.Sprintf("[Shortened: the first %d of %d characters, then any excerpts. %s and offset or match returns any part.]\n%s…%s",
		shown, offset, reader(s.call), head, excerpts)
}

// readText returns a page of text, or the passages around a match.
func readText(text string, q Query, budget int) (string, error) {
	if q.Sort != "" || len(q.Fields) > 0 {
		return "", errors.New("this is text, not JSON, JSON lines or CSV with a header, so it cannot be sorted and has no fields: use match or offset")
	}
	total := utf8.RuneCountInString(text)
	if q.Offset > 0 && q.Offset >= total {
		return "", fmt.Errorf("offset %d is past the end: the text has %d characters", q.Offset, total)
	}
	text = text[byteOffset(text, q.Offset):]
	budget -= headingSize
	if q.Match != "" {
		return findText(text, q, budget), nil
	}
	page := fit(text[:byteOffset(text, cmp.Or(q.Limit, total))], budget)
	switch end := q.Offset + utf8.RuneCountInString(page); {
	case end < total:
		return fmt.Sprintf("[Characters %d to %d of %d. For more, use offset %d.]\n%s", q.Offset, end, total, end, page), nil
	case q.Offset > 0:
		return fmt.Sprintf("[Characters %d to the end.]\n%s", q.Offset, page), nil
	}
	return page, nil
}

// byteOffset returns where the first n characters of text end.
func byteOffset(text string, n int) int {
	for i := range text {
		n--
		if n < 0 {
			return i
		}
	}
	return len(text)
}

// findText returns the passages around q.Match in text, which begins at q.Offset.
func findText(text string, q Query, budget int) string {
	match := regexp.MustCompile("(?i)" + regexp.QuoteMeta(q.Match))
	var out strings.Builder
	offset := q.Offset
	for found := 0; ; found++ {
		at := match.FindStringIndex(text)
		if at == nil {
			return fmt.Sprintf("[%d passages contain %q.]%s", found, q.Match, &out)
		}
		start := wordEnd(text, max(at[0]-passageSize/2, 0))
		end := max(wordEnd(text, at[1]+passageSize/2), at[1])
		p := passage{offset + utf8.RuneCountInString(text[:start]), text[start:end]}
		budget -= tokens.Estimate(p.String())
		if found > 0 && (budget < 0 || found == q.Limit) {
			return fmt.Sprintf("[The first %d passages that contain %q. For more, use offset %d.]%s", found, q.Match, offset, &out)
		}
		out.WriteString(p.String())
		offset, text = p.offset+utf8.RuneCountInString(p.text), text[end:]
	}
}
