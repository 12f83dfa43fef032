package terminal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
)

// This file prints change sets: their cards, their exact requests, and lists of them.

var cardStyles = map[card.Kind]style{card.Title: bold, card.Group: cyan, card.Warning: yellow, card.Note: dim, card.Added: green, card.Removed: red}

func (p palette) paintLine(l card.Line) string {
	if s, styled := cardStyles[l.Kind]; styled {
		return p.paint(s, l.Text)
	}
	return l.Text
}

// card lays a set out for the screen. In a pipe no line is broken.
func (s screen) card(set event.ChangesProposed, o card.Options) (text string, whole bool) {
	o.Width = 10_000
	if s.terminal {
		o.Width = s.columns() - 1
	}
	lines, whole := card.Lines(set, o)
	painted := make([]string, len(lines))
	for i, l := range lines {
		painted[i] = s.paintLine(l)
	}
	return strings.Join(painted, "\n"), whole
}

// answeredRows returns the rows of a waiting set that have had an answer of their own.
func answeredRows(set *errand.ChangeSet) map[int]bool {
	answered := map[int]bool{}
	for _, row := range set.Rows {
		_, waits := set.Requests[row.Number]
		answered[row.Number] = row.RequestID != "" && !waits
	}
	return answered
}

// showSet shows a waiting set. With oneScreen it may leave rows out, and then reports that.
func (c *Console) showSet(set *errand.ChangeSet, oneScreen bool) (whole bool) {
	o := card.Options{Answered: answeredRows(set)}
	text, whole := c.err.card(set.ChangesProposed, o)
	_, height := c.err.size()
	room := max(height-5, 8)
	o.Rows, o.RowLines = min(room, len(set.Rows)), room
	for oneScreen && strings.Count(text, "\n") > room && o.RowLines > 3 {
		o.RowLines = max(3, min(o.RowLines-1, 2*room/o.Rows+3))
		text, whole = c.err.card(set.ChangesProposed, o)
		if o.Rows > 3 {
			o.Rows, o.RowLines = o.Rows-1, room
		}
	}
	c.say("\n" + text)
	if !oneScreen && len(set.Rows) == 1 {
		c.say("")
		c.showExact(set, set.Rows[0])
	}
	for _, row := range set.Rows {
		c.showProblems(fmt.Sprintf("row %d: ", row.Number), set.Requests[row.Number].Problems)
	}
	if !set.ExpiresAt.IsZero() {
		c.Notef("It expires at %s.", set.ExpiresAt.Local().Format(time.DateTime))
	}
	c.say("")
	c.unseen = true
	return whole
}

// exactRequest is what a row sends. One that needs no approval has only its arguments.
func exactRequest(row event.Row, request event.ApprovalRequested) string {
	if request.RequestID == "" {
		request = event.ApprovalRequested{Action: row.Action, Arguments: row.Arguments, Target: row.Target}
	}
	return describeCall(request)
}

func (c *Console) showExact(set *errand.ChangeSet, row event.Row) {
	c.quote(exactRequest(row, set.Requests[row.Number]))
}

// findRows returns the rows with some numbers, in the set's order.
func findRows(set event.ChangesProposed, numbers []int) (rows []event.Row, err error) {
	missing := map[int]bool{}
	for _, number := range numbers {
		missing[number] = true
	}
	for _, row := range set.Rows {
		if missing[row.Number] {
			rows = append(rows, row)
		}
		delete(missing, row.Number)
	}
	if i := slices.IndexFunc(numbers, func(n int) bool { return missing[n] }); i >= 0 {
		return nil, BadInput(fmt.Errorf("the set has no row %d: its rows are %d to %d", numbers[i], set.Rows[0].Number, set.Rows[len(set.Rows)-1].Number))
	}
	return rows, nil
}

// PrintChanges lists a session's change sets.
func (c *Console) PrintChanges(ctx context.Context, session *errand.Session) error {
	sets, err := session.Changes(ctx)
	if err != nil {
		return err
	}
	type listed struct {
		SetID    string    `json:"set_id"`
		Time     time.Time `json:"time"`
		Rows     int       `json:"rows"`
		Done     int       `json:"done"`
		Undoable int       `json:"undoable"`
		Undoes   string    `json:"undoes,omitzero"`
	}
	var items []listed
	rows := [][]string{{"SET", "TIME", "ROWS", "DONE", "UNDOABLE", "FIRST ROW"}}
	for _, set := range sets {
		first := set.Rows[0].Summary + " " + set.Rows[0].Subject
		if set.Undoes != "" {
			first = "Undo: " + first
		}
		items = append(items, listed{set.SetID, set.Time, len(set.Rows), set.Done, set.Undoable, set.Undoes})
		rows = append(rows, []string{
			set.SetID, set.Time.Local().Format(time.DateTime), strconv.Itoa(len(set.Rows)), strconv.Itoa(set.Done), strconv.Itoa(set.Undoable), first,
		})
	}
	return printList(c, items, rows, "The session has no change sets.")
}

// PrintSet prints a set's whole card, or else the exact requests of some rows.
// An empty setID means the latest set.
func (c *Console) PrintSet(ctx context.Context, rt *errand.Runtime, session *errand.Session, setID string, numbers []int) error {
	sets, err := session.Changes(ctx)
	if err != nil {
		return err
	}
	sets = slices.DeleteFunc(sets, func(set errand.PastChanges) bool { return setID != "" && set.SetID != setID })
	if len(sets) == 0 {
		return BadInput(fmt.Errorf("there is no such change set: errand changes %s lists them", session.ID()))
	}
	set := sets[len(sets)-1].ChangesProposed
	switch {
	case numbers != nil:
		return c.printRequests(ctx, rt.Session(set.SessionID), set, numbers) // which may be a sub-agent's
	case c.JSON:
		return c.printEvent(set)
	}
	text, _ := c.out.card(set, card.Options{})
	c.print(text)
	return nil
}

func (c *Console) printRequests(ctx context.Context, session *errand.Session, set event.ChangesProposed, numbers []int) error {
	rows, err := findRows(set, numbers)
	if err != nil {
		return err
	}
	requests := map[string]event.ApprovalRequested{}
	for e, err := range session.Log(ctx, set.Seq) {
		if err != nil {
			return err
		}
		if request, ok := e.(event.ApprovalRequested); ok && request.SetID == set.SetID {
			requests[request.RequestID] = request
		}
	}
	for _, row := range rows {
		request, asked := requests[row.RequestID]
		switch {
		case c.JSON && asked:
			err = c.printEvent(request)
		case c.JSON:
			err = c.PrintJSON(row)
		default:
			c.print(c.out.paint(bold, strings.TrimSpace(fmt.Sprintf("Row %d %s", row.Number, row.RequestID))))
			c.print(indent(exact(strings.TrimRight(exactRequest(row, request), "\n")), "  ", "  "))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
