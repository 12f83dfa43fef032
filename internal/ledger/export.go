package ledger

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
)

// WriteJSON writes a record a line.
func WriteJSON(w io.Writer, writes iter.Seq2[Write, error]) error {
	buffer := bufio.NewWriter(w)
	lines := jsontext.NewEncoder(buffer, lenient)
	for write, err := range writes {
		if err == nil {
			err = json.MarshalEncode(lines, write)
		}
		if err != nil {
			return err
		}
	}
	return buffer.Flush()
}

// A cell is one column of a row.
type cell struct{ column, text string }

func (w Write) cells() []cell {
	status := ""
	if w.HTTPStatus != 0 {
		status = strconv.Itoa(w.HTTPStatus)
	}
	return []cell{
		{"time", moment(w.Time)}, {"session", w.Session}, {"set_id", w.SetID}, {"call_id", w.CallID},
		{"asker_id", w.Asker.ID}, {"asker_name", w.Asker.Name},
		{"tool", w.Tool}, {"operation", w.Operation}, {"summary", w.Summary}, {"subject", w.Subject}, {"arguments", cmp.Or(w.Digest, string(w.Arguments))},
		{"approved_by", w.signers(event.Approve)}, {"denied_by", w.signers(event.Deny)},
		{"address", w.Target.Address}, {"sent_as", w.Target.Identity}, {"sent", moment(w.Sent)},
		{"outcome", string(w.Outcome)}, {"http_status", status}, {"error", w.Error},
	}
}

func moment(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func (w Write) signers(decision event.Decision) string {
	var names []string
	for _, s := range w.Answers {
		name := s.Name
		if s.ID != "" && s.ID != s.Name {
			name = fmt.Sprintf("%s (%s)", s.Name, s.ID)
		}
		if s.Decision == decision {
			names = append(names, name)
		}
	}
	return strings.Join(names, "; ")
}

// WriteCSV writes a header, and a record a row.
func WriteCSV(w io.Writer, writes iter.Seq2[Write, error]) error {
	table := csv.NewWriter(w)
	var row []string
	for _, c := range (Write{}).cells() {
		row = append(row, c.column)
	}
	_ = table.Write(row) // Error reports it
	for write, err := range writes {
		if err != nil {
			return err
		}
		for i, c := range write.cells() {
			row[i] = asText(c.text)
		}
		if err := table.Write(row); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// asText puts an apostrophe before whatever a spreadsheet could take for a formula:
// at the start, and after a semicolon, at which some locales begin a new cell.
// Control characters become spaces, so that the file is also safe to print.
func asText(text string) string {
	var out strings.Builder
	starts := true
	for _, c := range text {
		if unicode.IsControl(c) {
			c = ' '
		}
		if starts && strings.ContainsRune("=+-@＝＋－＠", c) {
			out.WriteByte('\'')
		}
		out.WriteRune(c)
		starts = c == ';' || starts && (unicode.IsSpace(c) || c == '"')
	}
	return out.String()
}
