package terminal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

// A browser shows a whole set on the full screen, to search it and to untick
// rows. No key in it approves anything: that is left to the prompt.
type browser struct {
	*review
	list pager
	// columns is the width that the list was laid out for. Zero asks for a new layout.
	columns int
	// texts holds what a search reads of each row, by number.
	texts map[int]string

	query     string
	searching bool
	// request pages through a row's exact request, while that is open.
	request *pager
	// editing is the row for which the browser was left.
	editing *event.Row
}

// gutter is the room for the cursor and the tick.
const gutter = len("> [x]")

func (r *review) browse(ctx context.Context) error {
	b := &browser{review: r, texts: map[int]string{}}
	for _, row := range r.rows.Rows {
		b.texts[row.Number] = searchText(row)
	}
	defer r.sumUp()
	for {
		err := r.fullScreen(ctx, b.draw, b.press)
		r.unseen = true // keys that were meant for the list must not answer
		if err != nil || b.editing == nil {
			return err
		}
		r.unseen = false
		if err := r.editRow(ctx, *b.editing); err != nil {
			return err
		}
		b.editing = nil
	}
}

// searchText is a row as its card shows it, in lower case and with single spaces.
func searchText(row event.Row) string {
	lines, _ := card.Lines(event.ChangesProposed{Rows: []event.Row{row}}, card.Options{})
	words := strings.Fields(row.Summary)
	for _, l := range lines {
		if l.Row != 0 {
			words = append(words, strings.Fields(l.Text)...)
		}
	}
	return strings.ToLower(strings.Join(words, " "))
}

func (b *browser) matches(number int) bool {
	return strings.Contains(b.texts[number], strings.ToLower(b.query))
}

// found returns the numbers of the rows that the search has left.
func (b *browser) found() (numbers []int) {
	for _, row := range b.rows.Rows {
		if b.matches(row.Number) {
			numbers = append(numbers, row.Number)
		}
	}
	return numbers
}

func (b *browser) layOut(columns int) {
	at := b.list.row()
	lines, _ := card.Lines(b.rows.ChangesProposed, card.Options{Width: columns - gutter - 1, Answered: answeredRows(b.rows)})
	b.list.lines = slices.DeleteFunc(lines, func(l card.Line) bool { return l.Row != 0 && !b.matches(l.Row) })
	b.list.toRow(at)
	b.columns = columns
}

func (b *browser) draw(columns, rows int) (screen []string) {
	if columns != b.columns {
		b.layOut(columns)
	}
	p, status, help := &b.list, b.status(), "↑↓ PgUp PgDn move · Space tick · a tick all · / search · v request · e edit · Enter back"
	if b.request != nil {
		p, status, help = b.request, fmt.Sprintf("The exact request of row %d", b.list.row()), "↑↓ PgUp PgDn move · Enter back"
	} else if b.searching {
		help = "Type words to find · Enter keep · Esc clear"
	}
	foot := strings.Split(wrap(help, columns-1), "\n")
	from, to := p.window(rows - len(foot) - 1)
	for i := from; i < to; i++ {
		screen = append(screen, b.drawLine(p, i))
	}
	screen = append(screen, make([]string, p.height-len(screen))...)
	screen = append(screen, b.err.paint(inverse, " "+line(status, columns-3)+" "))
	for _, text := range foot {
		screen = append(screen, b.err.paint(dim, text))
	}
	return screen
}

func (b *browser) drawLine(p *pager, i int) string {
	l := p.lines[i]
	if l.Row == 0 {
		return b.err.paintLine(l)
	}
	cursor, tick := "  ", "[x]"
	if l.Row == p.row() {
		cursor = b.err.paint(cyan, "> ")
	}
	switch {
	case i > 0 && p.lines[i-1].Row == l.Row:
		tick = "   "
	case b.unticked[l.Row]:
		tick = "[ ]"
	case b.edits[l.Row] != nil:
		tick = b.err.paint(yellow, "[e]")
	}
	if b.unticked[l.Row] {
		l.Kind = card.Note
	}
	return cursor + tick + b.err.paintLine(l)
}

func (b *browser) status() string {
	text := fmt.Sprintf("%d of %d ticked", len(b.rows.Rows)-len(b.unticked), len(b.rows.Rows))
	if b.searching || b.query != "" {
		text += fmt.Sprintf(" · %d found · /%s", len(b.found()), b.query)
	}
	return text
}

// press obeys a key, and reports whether the browser stays open.
func (b *browser) press(key string) (stay bool) {
	back := key == keyEnter || key == keyEscape || key == "q"
	at := slices.IndexFunc(b.rows.Rows, func(row event.Row) bool { return row.Number == b.list.row() })
	switch {
	case b.request != nil && (back || key == "v"):
		b.request = nil
	case b.request != nil:
		b.request.move(key)
	case b.searching || key == keyEscape && b.query != "":
		b.search(key)
	case back:
		return false
	case key == "/":
		b.searching, b.query, b.columns = true, "", 0
	case key == "a":
		b.tickFound()
	case key == " " && at >= 0:
		b.setTicked(b.list.row(), b.unticked[b.list.row()])
	case key == "v" && at >= 0:
		b.openRequest(b.rows.Rows[at])
	case key == "e" && at >= 0:
		b.editing = &b.rows.Rows[at]
		return false
	default:
		b.list.move(key)
	}
	return true
}

func (b *browser) search(key string) {
	switch {
	case key == keyEnter:
		b.searching = false
	case key == keyEscape:
		b.searching, b.query = false, ""
	case key == keyBackspace:
		_, size := utf8.DecodeLastRuneInString(b.query)
		b.query = b.query[:len(b.query)-size]
	case !strings.ContainsFunc(key, acts):
		b.query += key
	}
	b.columns = 0
}

// tickFound unticks the rows that are listed, or ticks them all if one is not.
func (b *browser) tickFound() {
	found := b.found()
	tick := slices.ContainsFunc(found, func(number int) bool { return b.unticked[number] })
	for _, number := range found {
		b.setTicked(number, tick)
	}
}

func (b *browser) openRequest(row event.Row) {
	b.request = new(pager)
	for text := range strings.SplitSeq(b.requestOf(row), "\n") {
		for _, piece := range card.Wrap(card.Escape(text), b.columns-1) {
			b.request.lines = append(b.request.lines, card.Line{Text: piece})
		}
	}
}
