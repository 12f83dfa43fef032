package knowledge

import (
	"regexp"
	"strings"

	"github.com/errand/errand/internal/clip"
)

// A passage is a few paragraphs under one heading.
type passage struct {
	Source  string `json:"source"`
	Section string `json:"section,omitzero"`
	Line    int    `json:"line"`
	Text    string `json:"text"`
}

// A passage ends at the first blank line past usualSize, and anywhere at longestSize.
const (
	usualSize   = 700
	longestSize = 1400
)

var heading = regexp.MustCompile(`^(#{1,6})[ \t]+(.*?)[ \t#]*$`)

func split(source, text string) (passages []passage) {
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
	number, inCode := 0, false
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(line, " \t\r\n")
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			inCode = !inCode
		}
		if !inCode && strings.HasPrefix(line, "#") {
			if m := heading.FindStringSubmatch(line); m != nil {
				flush()
				level := len(m[1]) - 1
				clear(headings[level:])
				headings[level] = m[2][:cut(m[2], 200)] + " > "
				current.Section = strings.TrimSuffix(strings.Join(headings[:], ""), " > ")
				continue
			}
		}
		if line == "" && body.Len() > 0 && !strings.HasSuffix(body.String(), "\n\n") {
			body.WriteByte('\n')
			if body.Len() >= usualSize && !inCode {
				flush()
			}
		}
		for line != "" {
			n := cut(line, longestSize)
			if body.Len()+n > longestSize {
				flush()
			}
			if body.Len() == 0 {
				current.Line = number
			}
			body.WriteString(line[:n] + "\n")
			line = line[n:]
		}
	}
	flush()
	return passages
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
