package document

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/internal/textfile"
)

// headRows is how far down a table's header is looked for, since exports put titles above it.
const headRows = 20

// A row is its cells, without the spaces around them, and the line on which it begins.
type row struct {
	cells []string
	line  int
}

// readCSV gives each row with the names of its cells, so that it can be read alone.
func readCSV(_ context.Context, d *Document, data []byte) error {
	text, err := d.decode(data, "")
	if err != nil {
		return err
	}
	reader := textfile.NewCSV(text)
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator(text), -1, true
	rows, err := readRows(reader)
	if err != nil || len(rows) == 0 {
		return err
	}
	at := findHeader(rows)
	header := rows[at]
	for _, r := range rows[:at+1] {
		if err := d.add(Line{Text: r.describe(nil), Number: r.line}); err != nil {
			return err
		}
	}
	unused := slices.Clone(header.cells)
	for rows = rows[at+1:]; ; {
		for _, r := range rows {
			if err := d.add(Line{Text: r.describe(header.cells), Number: r.line}); err != nil {
				return err
			}
			r.strike(unused)
		}
		if rows, err = readRows(reader); len(rows) == 0 {
			break
		}
	}
	if strings.Join(unused, "") == "" { // the rows say all that the header does
		d.Lines = slices.Delete(d.Lines, at, at+1)
	}
	return err
}

// separator goes by the first line that has as many of one as the next, which a title has not.
func separator(text string) rune {
	lines := strings.SplitN(strings.TrimLeft(text, "\n"), "\n", headRows+1)
	for i := 1; i < min(len(lines), headRows) && !strings.HasPrefix(lines[0], "sep="); i++ {
		comma := textfile.NewCSV(lines[i-1]).Comma
		count := strings.Count(lines[i-1], string(comma))
		if count > 0 && count <= strings.Count(lines[i], string(comma)) {
			return comma
		}
	}
	return textfile.NewCSV(text).Comma
}

// readRows returns the next few rows that are not empty, so that no table is held twice.
func readRows(reader *csv.Reader) (rows []row, _ error) {
	for len(rows) < headRows {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("read it as CSV: %w", err)
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		line, _ := reader.FieldPos(0)
		if r := (row{cells, line}); r.filled() > 0 {
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// findHeader returns the first row that fills most of the table's width. If that
// has a number it is data, and the header is a first row that leaves names out.
func findHeader(rows []row) int {
	widest := slices.MaxFunc(rows, func(a, b row) int { return a.filled() - b.filled() }).filled()
	at := slices.IndexFunc(rows, func(r row) bool {
		hasEmptyCorner := r.cells[0] == "" && r.filled() == widest-1
		return 2*r.filled() > widest || hasEmptyCorner
	})
	if rows[0].filled() > 1 && slices.ContainsFunc(rows[at].cells, isNumber) {
		return 0
	}
	return at
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.ReplaceAll(cell, ",", "."), 64)
	return err == nil
}

// strike blanks the names of the columns that the row fills.
func (r row) strike(names []string) {
	for i, cell := range r.cells[:min(len(r.cells), len(names))] {
		if cell != "" {
			names[i] = ""
		}
	}
}

func (r row) filled() (n int) {
	for _, cell := range r.cells {
		if cell != "" {
			n++
		}
	}
	return n
}

func (r row) describe(names []string) string {
	var parts []string
	for i, cell := range r.cells {
		if cell != "" && i < len(names) && names[i] != "" {
			cell = names[i] + ": " + cell
		}
		if cell != "" {
			parts = append(parts, cell)
		}
	}
	return strings.Join(parts, "; ")
}
