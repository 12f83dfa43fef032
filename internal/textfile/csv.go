package textfile

import (
	"encoding/csv"
	"slices"
	"strings"
)

// NewCSV returns a reader for cells that are separated as in the first line: by
// commas, or by the semicolons or tabs that spreadsheets also write.
func NewCSV(text string) *csv.Reader {
	header, _, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	r := csv.NewReader(strings.NewReader(text))
	r.Comma = slices.MaxFunc([]rune(",;\t"), func(a, b rune) int {
		return strings.Count(header, string(a)) - strings.Count(header, string(b))
	})
	if named, ok := strings.CutPrefix(strings.TrimRight(header, "\r"), "sep="); ok && len(named) == 1 { // as Excel marks it
		r.Comma, r.FieldsPerRecord = rune(named[0]), -1
		_, _ = r.Read() // that line
		r.FieldsPerRecord = 0
	}
	return r
}
