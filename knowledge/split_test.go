package knowledge

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/errand/errand/document"
)

func FuzzEveryLineIsInAPassageOfBoundedSize(f *testing.F) {
	f.Add("# a\n## b\n\nc\n```\n# d\n```\n### e\n# f", "語 ", uint16(900))
	f.Add("# ", "long", uint16(400))
	f.Fuzz(func(t *testing.T, start, repeated string, times uint16) {
		doc, err := document.Read(t.Context(), "a.md", []byte(start+strings.Repeat(repeated, int(times)%(1+8000/(len(repeated)+1)))))
		if err != nil {
			return
		}
		var texts, sections strings.Builder
		for _, p := range split("a.md", doc.Lines) {
			if p.Text == "" || len(p.Text) > longestSize || !utf8.ValidString(p.Text) || !utf8.ValidString(p.Section) || p.Line < 1 || p.Line > len(doc.Lines) {
				t.Fatalf("got %+v", p)
			}
			texts.WriteString(p.Text)
			sections.WriteString(p.Section)
		}
		squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
		inTexts, inSections := squeeze(texts.String()), squeeze(sections.String())
		for _, line := range doc.Lines {
			if text := squeeze(line.Text); !strings.Contains(inTexts, text) && (line.Heading == 0 || !strings.Contains(inSections, text)) {
				t.Fatalf("no passage has %+v", line)
			}
		}
	})
}
