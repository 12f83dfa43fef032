package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/errand/errand/internal/textfile"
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

// readCSV gives each row with the names of its cells, so that it can be read alone.
func readCSV(_ context.Context, d *Document, data []byte) error {
	text, err := d.decode(data, "")
	if err != nil {
		return err
	}
	rows := textfile.NewCSV(text)
	rows.FieldsPerRecord, rows.LazyQuotes = -1, true
	names, err := rows.Read()
	for err == nil {
		var cells []string
		if cells, err = rows.Read(); err == nil {
			number, _ := rows.FieldPos(0)
			err = d.add(Line{Text: describeRow(names, cells), Number: number})
		}
	}
	if !errors.Is(err, io.EOF) {
		return fmt.Errorf("read it as CSV: %w", err)
	}
	if len(d.Lines) == 0 {
		return d.add(Line{Text: strings.Join(names, "; "), Number: 1})
	}
	return nil
}

func describeRow(names, cells []string) string {
	var parts []string
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if cell != "" && i < len(names) && strings.TrimSpace(names[i]) != "" {
			cell = strings.TrimSpace(names[i]) + ": " + cell
		}
		if cell != "" {
			parts = append(parts, cell)
		}
	}
	return strings.Join(parts, "; ")
}
