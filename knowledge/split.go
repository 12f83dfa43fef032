package knowledge

import (
	"slices"
	"strings"

	"github.com/errand/errand/document"
	"github.com/errand/errand/internal/clip"
)

// A passage is a few paragraphs of one page, under one heading.
type passage struct {
	Source  string `json:"source"`
	Section string `json:"section,omitzero"`
	Page    int    `json:"page,omitzero"`
	Line    int    `json:"line,omitzero"`
	Text    string `json:"text"`
}

// A passage ends at the first blank line past usualSize, and anywhere at longestSize.
const (
	usualSize    = 700
	longestSize  = 1400
	longestTitle = 200
)

func split(source string, lines []document.Line) (passages []passage) {
	var headings [6]string
	var body strings.Builder
	current := passage{Source: source}
	flush := func() {
		current.Text = strings.TrimSpace(body.String())
		if current.Text != "" {
			passages = append(passages, current)
		}
		body.Reset()
	}
	for i, line := range lines {
		if line.Heading > 0 || line.Page != current.Page {
			flush()
		}
		current.Page = line.Page
		text := line.Text
		if line.Heading > 0 {
			clear(headings[line.Heading-1:])
			headings[line.Heading-1] = text[:cut(text, longestTitle)] + " > "
			current.Section = strings.TrimSuffix(strings.Join(headings[:], ""), " > ")
			if len(text) <= longestTitle && headsText(line, lines[i+1:]) { // it is found as that text's section
				continue
			}
		}
		if text == "" && body.Len() > 0 && !strings.HasSuffix(body.String(), "\n\n") {
			body.WriteByte('\n')
			if body.Len() >= usualSize {
				flush()
			}
		}
		for text != "" {
			n := cut(text, longestSize)
			if body.Len()+n > longestSize {
				flush()
			}
			if body.Len() == 0 {
				current.Line = line.Number
			}
			body.WriteString(text[:n] + "\n")
			text = text[n:]
		}
	}
	flush()
	return passages
}

// headsText reports whether anything stands under a heading.
func headsText(heading document.Line, rest []document.Line) bool {
	i := slices.IndexFunc(rest, func(l document.Line) bool { return strings.TrimSpace(l.Text) != "" })
	return i >= 0 && (rest[i].Heading == 0 || rest[i].Heading > heading.Heading)
}

// cut returns where to end text within limit bytes: after a word if possible.
func cut(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:limit], ' '); i > limit/2 {
		return i + 1
	}
	return max(len(clip.Head(text, limit)), 1)
}
