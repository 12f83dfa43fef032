package document

import (
	"context"
	"strings"
)

func readMarkdown(_ context.Context, d *Document, data []byte) error {
	text, err := d.decode(data, "")
	inCode := false
	for line := range strings.Lines(text) {
		l := Line{Text: strings.TrimRight(line, " \t\n"), Number: len(d.Lines) + 1}
		if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
			inCode = !inCode
		}
		title := strings.TrimLeft(l.Text, "#")
		if level := len(l.Text) - len(title); !inCode && level >= 1 && level <= 6 && strings.IndexAny(title, " \t") == 0 {
			l.Text, l.Heading = strings.TrimSpace(title), level
		}
		if err := d.add(l); err != nil {
			return err
		}
	}
	return err
}
