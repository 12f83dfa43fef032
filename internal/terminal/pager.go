package terminal

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/errand/errand/internal/card"
)

// A pager is a place in more lines than the screen has.
type pager struct {
	lines []card.Line
	// top is the first line on the screen, and height the number that fit.
	cursor, top, height int
}

// shortRow is the most lines that one key steps over.
const shortRow = 5

// row returns the number of the row at the cursor, or 0.
func (p *pager) row() int {
	if len(p.lines) == 0 {
		return 0
	}
	return p.lines[p.cursor].Row
}

// move obeys the keys that move the cursor.
func (p *pager) move(key string) {
	switch key {
	case keyDown, "j":
		p.step(1)
	case keyUp, "k":
		p.step(-1)
	case keyPageDown, "f":
		p.cursor, p.top = p.cursor+p.height, p.top+p.height
	case keyPageUp, "b":
		p.cursor, p.top = p.cursor-p.height, p.top-p.height
	case keyHome, "g":
		p.cursor = 0
	case keyEnd, "G":
		p.cursor = len(p.lines)
	}
}

// step goes to the next row, or a few lines on within a long one.
func (p *pager) step(by int) {
	from := p.row()
	for range shortRow {
		p.cursor = max(0, min(p.cursor+by, len(p.lines)-1))
		if p.row() != 0 && p.row() != from {
			return
		}
	}
}

// toRow puts the cursor on a row, or else on the first.
func (p *pager) toRow(number int) {
	p.cursor = slices.IndexFunc(p.lines, func(l card.Line) bool { return l.Row == number && number != 0 })
	if p.cursor < 0 {
		p.cursor = max(0, slices.IndexFunc(p.lines, func(l card.Line) bool { return l.Row != 0 }))
	}
}

// window returns the lines to draw, so that the cursor has some on either side.
func (p *pager) window(height int) (from, to int) {
	p.height = max(height, 1)
	around := min(shortRow, (p.height-1)/2)
	p.cursor = max(0, min(p.cursor, len(p.lines)-1))
	p.top = min(max(p.top, p.cursor+around+1-p.height), p.cursor-around)
	p.top = max(0, min(p.top, len(p.lines)-p.height))
	return p.top, min(p.top+p.height, len(p.lines))
}

// fullScreen gives draw the whole terminal, and press each key until that returns
// false. What was on the screen then comes back.
func (c *Console) fullScreen(ctx context.Context, draw func(columns, rows int) []string, press func(key string) bool) error {
	before, err := term.MakeRaw(c.fd)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(c.fd, before) }()
	fmt.Fprint(c.err, "\x1b[?1049h\x1b[?25l")
	defer fmt.Fprint(c.err, "\x1b[?25h\x1b[?1049l")
	for {
		fmt.Fprint(c.err, "\x1b[H"+strings.Join(draw(c.err.size()), "\x1b[K\r\n")+"\x1b[J")
		key, err := unless(ctx, c.keyboard.readKey)
		if err != nil || !press(key) {
			return err
		}
	}
}
