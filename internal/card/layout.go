package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rivo/uniseg"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
)

// A writer lays out one card.
type writer struct {
	Options
	lines []Line
	// digits is the width of the longest row number.
	digits    int
	shortened bool
}

// add wraps escaped text. Lines after the first are indented as far as its prefix.
func (w *writer) add(kind Kind, prefix, text string) {
	for _, part := range Wrap(text, w.room(prefix)) {
		w.lines = append(w.lines, Line{Kind: kind, Text: prefix + part})
		prefix = strings.Repeat(" ", len(prefix))
	}
}

func (w *writer) room(prefix string) int {
	if w.Width <= 0 {
		return 0
	}
	return max(w.Width-len(prefix), 8)
}

func (w *writer) fits(text string) bool { return w.Width <= 0 || uniseg.StringWidth(text) <= w.Width }

func (w *writer) margin() string { return strings.Repeat(" ", w.digits+4) }

// pad fills text up to a column, on a screen whose columns line up.
func (w *writer) pad(text string, column int) string {
	if w.Width <= 0 {
		return text
	}
	return text + strings.Repeat(" ", max(0, column-uniseg.StringWidth(text)))
}

func (w *writer) group(g *group, withTarget bool) {
	w.groupHeading(g)
	if g.approvers != "" {
		w.add(Warning, "  ", "needs the approval of "+g.approvers)
	}
	if target := Target(g.target); withTarget && target != "" {
		w.add(Plain, "  ", target)
	}
	onePlace := !slices.ContainsFunc(g.rows, func(row event.Row) bool { return row.Place != g.rows[0].Place })
	if onePlace && g.rows[0].Place != "" {
		w.add(Plain, "  ", "in "+Escape(g.rows[0].Place))
	}
	if !g.undoable && g.noUndo != "" {
		w.add(Note, "  ", "("+Escape(g.noUndo)+")")
	}
	shown, hidden := g.rows[:g.shown], g.rows[g.shown:]
	for i, row := range shown {
		if !onePlace && row.Place != "" {
			shown[i].Subject = strings.TrimSpace(row.Subject + " (in " + row.Place + ")")
		}
	}
	column := w.fieldColumn(shown)
	for _, row := range shown {
		w.row(row, column)
	}
	if len(hidden) > 0 {
		w.shortened = true
		w.add(Warning, "  ", describeHidden(hidden, onePlace))
	}
}

func (w *writer) groupHeading(g *group) {
	summary, note := Escape(g.summary), "cannot be undone"
	if g.undoable {
		note = "can be undone"
	}
	if g.free {
		note = "needs no approval, " + note
	}
	const noteColumn = 53
	lined := w.pad(summary, min(noteColumn, w.Width-len(note)-2)) + "  " + note
	if w.Width <= 0 || !w.fits(lined) {
		lined = summary + " (" + note + ")"
	}
	w.add(Group, "", lined)
}

// describeHidden names the rows that there is no room for, the fields that they
// write, and their places unless the group has said that.
func describeHidden(rows []event.Row, onePlace bool) string {
	var numbers []int
	var fields, places []string
	for _, row := range rows {
		numbers, places = append(numbers, row.Number), mention(places, Escape(row.Place))
		for _, f := range row.Fields {
			fields = mention(fields, fieldName(f))
		}
	}
	text := fmt.Sprintf("… %s not shown (%s)", thousands(len(rows)), nameRows(numbers))
	if fields != nil {
		text += ", writing " + strings.Join(fields, ", ")
	}
	if places != nil && !onePlace {
		text += ", in " + strings.Join(places, ", ")
	}
	return text
}

// mention adds a name to a short list, once.
func mention(names []string, name string) []string {
	const most = 8
	switch {
	case name == "" || len(names) > most || slices.Contains(names, name):
		return names
	case len(names) == most:
		name = "and more"
	}
	return append(names, name)
}

// fieldColumn returns where fields begin beside their subjects. It is 0 if they
// go on lines of their own, as they do when most would not fit.
func (w *writer) fieldColumn(rows []event.Row) (column int) {
	fitting := 0
	for _, row := range rows {
		if width := uniseg.StringWidth(w.margin() + subject(row)); w.fits(strings.Repeat(" ", width+2) + firstField(row)) {
			column = max(column, width)
			fitting++
		}
	}
	if 2*fitting < len(rows) {
		return 0
	}
	return column
}

func firstField(row event.Row) string {
	if len(row.Fields) == 0 {
		return ""
	}
	return describeField(row.Fields[0])
}

func subject(row event.Row) string {
	if row.Subject == "" && len(row.Fields) == 0 {
		return Escape(cmp.Or(row.Operation, row.Tool))
	}
	return Escape(row.Subject)
}

func (w *writer) row(row event.Row, column int) {
	start, number := len(w.lines), fmt.Sprintf("  %*d  ", w.digits, row.Number)
	fields, name := row.Fields, subject(row)
	lined, tight := w.pad(number+name, column)+"  "+firstField(row), number+name+"  "+firstField(row)
	beside := column > 0 && len(fields) == 1 && fields[0].Diff == ""
	switch {
	case name == "":
		w.field(number, fields[0])
		fields = fields[1:]
	case beside && w.fits(lined):
		w.lines, fields = append(w.lines, Line{Text: lined}), nil
	case beside && w.fits(tight):
		w.lines, fields = append(w.lines, Line{Text: tight}), nil
	default:
		w.add(Plain, number, name)
	}
	margin := w.margin()
	if name != "" {
		margin += "  "
	}
	if w.Answered[row.Number] {
		w.add(Note, margin, "(already answered)")
	}
	if row.Reason != "" {
		w.add(Warning, margin+"! ", Escape(row.Reason))
	}
	for _, f := range fields {
		w.field(margin, f)
	}
	if over := len(w.lines) - start - w.RowLines; w.RowLines > 0 && over > 1 {
		w.lines, w.shortened = w.lines[:start+w.RowLines], true
		w.add(Warning, margin, "… "+thousands(over)+" more lines not shown")
	}
	for i := start; i < len(w.lines); i++ {
		w.lines[i].Row = row.Number
	}
}

func (w *writer) field(prefix string, f event.FieldChange) {
	w.add(Plain, prefix, describeField(f))
	margin := strings.Repeat(" ", len(prefix)+2)
	for line := range strings.Lines(f.Diff) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
		kind, sign := Note, ""
		if line != "" && strings.Contains("+- ", line[:1]) {
			kind, sign = map[byte]Kind{'+': Added, '-': Removed, ' ': Plain}[line[0]], line[:1]
		}
		// Each piece of a long line keeps the sign, so that none reads as the opposite.
		for _, part := range Wrap(Escape(line[len(sign):]), w.room(margin+sign)) {
			w.lines = append(w.lines, Line{Kind: kind, Text: margin + sign + part})
		}
	}
}

func fieldName(f event.FieldChange) string { return Escape(cmp.Or(f.Title, f.Name)) }

// describeField gives a field's name with its old and new values.
func describeField(f event.FieldChange) string {
	before, after := describeValue(f.Old, f.OldLabel), cmp.Or(describeValue(f.New, f.NewLabel), "(left out)")
	switch {
	case f.Diff != "" && f.Unknown:
		return fieldName(f) + "  (old text unknown)"
	case f.Diff != "":
		return fieldName(f)
	case f.Unknown:
		before = "(unknown)"
	case before == "":
		return fieldName(f) + "  " + after
	case f.New != nil && jsonptr.Equal(f.Old, f.New):
		return fieldName(f) + "  " + after + " (unchanged)"
	case before == after: // two things with one name
		before, after = before+" ("+describeValue(f.Old, "")+")", after+" ("+describeValue(f.New, "")+")"
	}
	return fieldName(f) + "  " + before + " → " + after
}

// describeValue quotes a string only where it could be taken for something else.
func describeValue(value jsontext.Value, label string) string {
	switch {
	case label != "":
		return Escape(label)
	case value == nil:
		return ""
	case value.Kind() == 'n':
		return "(none)"
	case value.Kind() != '"':
		return Escape(string(value))
	}
	text := jsonptr.Text(value)
	if text == "" || text != strings.TrimSpace(text) || text[0] == '(' || strings.Contains(text, "→") || jsontext.Value(text).IsValid() {
		text = string(jsonptr.Quote(text))
	}
	return Escape(text)
}

func (w *writer) skipped(list []event.Skipped) {
	if len(list) == 0 {
		return
	}
	w.lines = append(w.lines, Line{})
	w.add(Group, "", "Left alone: "+Count(len(list), "change"))
	shown := min(cmp.Or(w.Rows, len(list)), len(list))
	for _, s := range list[:shown] {
		w.add(Warning, "  - ", Escape(strings.TrimSuffix(s.Summary+": "+s.Subject, ": ")+" ("+s.Reason+")"))
	}
	if shown < len(list) {
		w.shortened = true
		w.add(Warning, "  ", "… "+thousands(len(list)-shown)+" not shown")
	}
}
