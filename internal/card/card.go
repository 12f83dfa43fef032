// Package card writes a change set as plain text that a person can judge.
//
// A card hides nothing silently: long lines are wrapped, what a limit leaves out
// is counted, and characters that would act on a screen are spelt out. All text
// from tools is indented or on one line, so it cannot pose as another row.
package card

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/event"
)

// Options shape a card. The zero value shows everything, and wraps nothing.
type Options struct {
	// Width is the number of columns. Zero is for a screen that wraps text itself:
	// nothing is then lined up either.
	Width int
	// Rows is the most rows to show. They are shared among the kinds of change, so
	// that one deletion after a thousand edits is still seen.
	Rows int
	// RowLines is the most lines of one row, such as one with a long diff.
	RowLines int
	// Bytes is the most that [Text] returns. It should be a few hundred at least.
	Bytes int
	// Answered holds the numbers of the rows that no longer wait.
	Answered map[int]bool
}

// Kind says what a line is, for a screen that has colours.
type Kind int

// The kinds of line. Added and Removed are lines of a diff.
const (
	Plain Kind = iota
	Title
	Group
	Warning
	Note
	Added
	Removed
)

// Line is one line of a card.
type Line struct {
	Kind Kind
	Text string
	// Row is the number of the row that the line belongs to, or 0. A row's lines
	// begin with two spaces.
	Row int
}

// Text returns a set's card, with no line end after it. Whole is false if the
// limits have left something out, which the card then says.
func Text(set event.ChangesProposed, o Options) (text string, whole bool) {
	for {
		lines, whole := Lines(set, o)
		text = join(lines)
		rows, rowLines := min(cmp.Or(o.Rows, len(set.Rows)), len(set.Rows)), cmp.Or(o.RowLines, o.Bytes)
		switch {
		case o.Bytes <= 0 || len(text) <= o.Bytes:
			return text, whole
		case rows > 1 && (rows > o.Bytes/20 || rowLines <= 12):
			o.Rows = min(rows*7/8, max(o.Bytes/20, 1))
		case rowLines > 2:
			o.RowLines = rowLines * 2 / 3
		default:
			return cut(text, o.Bytes, len(set.Rows)), false
		}
	}
}

// Lines is [Text] line by line. It ignores [Options.Bytes].
func Lines(set event.ChangesProposed, o Options) (lines []Line, whole bool) {
	w := &writer{Options: o}
	w.add(Title, "", Heading(set))
	if set.Reason != "" {
		w.add(Warning, "", Escape(set.Reason))
	}
	w.lines = append(w.lines, Line{})
	groups := groupRows(set.Rows)
	share(groups, o.Rows)
	for _, row := range set.Rows {
		w.digits = max(w.digits, len(strconv.Itoa(row.Number)))
	}
	mixed := !oneTarget(set.Rows)
	for _, g := range groups {
		w.group(g, mixed)
	}
	w.skipped(set.Skipped)
	return w.lines, !w.shortened
}

// Heading says how many changes there are, where they go and as whom.
func Heading(set event.ChangesProposed) string {
	text := Count(len(set.Rows), "change")
	if len(set.Rows) > 0 && oneTarget(set.Rows) {
		text = strings.TrimSpace(text + " " + Target(set.Rows[0].Target))
	}
	if set.Undoes != "" {
		text = "Undo: " + text
	}
	if set.Path != "" {
		text = Escape(set.Path) + ": " + text
	}
	return text
}

// Target says where a write goes and as whom, as in "to Gitea at git.example.com,
// as release-bot". It is empty if nothing is known.
func Target(t event.Target) string {
	name, address := Escape(t.Name), Escape(strings.TrimPrefix(t.Address, "https://"))
	var parts []string
	if name != "" && address != "" {
		parts = append(parts, "to "+name+" at "+address)
	} else if name+address != "" {
		parts = append(parts, "to "+name+address)
	}
	if t.Identity != "" {
		parts = append(parts, "as "+Escape(t.Identity))
	}
	return strings.Join(parts, ", ")
}

// Roles names approvers, any of whom will do.
func Roles(roles []string) string { return Escape(strings.Join(roles, " or ")) }

func oneTarget(rows []event.Row) bool {
	return !slices.ContainsFunc(rows, func(row event.Row) bool { return row.Target != rows[0].Target })
}

// Outcome says in one line what came of a set.
func Outcome(e event.ChangesEnded) string {
	parts := []string{Count(len(e.Done), "change") + " made"}
	if len(e.Done) == 0 {
		parts[0] = "No change made"
	}
	if len(e.Done) == 0 && len(e.Unknown) > 0 {
		parts[0] = "No change confirmed"
	}
	for _, part := range []struct {
		rows []int
		what string
	}{{e.Failed, "failed"}, {e.Unknown, "may or may not have happened"}, {e.Denied, "not approved"}, {e.NotTried, "not tried"}} {
		if len(part.rows) > 0 {
			parts = append(parts, fmt.Sprintf("%s %s (%s)", thousands(len(part.rows)), part.what, nameRows(part.rows)))
		}
	}
	text := strings.Join(parts, ", ") + "."
	if e.Undoable > 0 {
		text += " " + thousands(e.Undoable) + " can be undone."
	}
	return text
}

// A group is the rows that one heading is true of.
type group struct {
	groupKey
	rows []event.Row
	// shown is how many of them there is room for.
	shown int
}

type groupKey struct {
	summary, noUndo string
	approvers       string
	target          event.Target
	undoable, free  bool
}

// groupRows returns groups in the order of their first rows.
func groupRows(rows []event.Row) (groups []*group) {
	byKey := map[groupKey]*group{}
	for _, row := range rows {
		key := groupKey{cmp.Or(row.Summary, row.Tool), row.NoUndo, Roles(row.Approvers), row.Target, row.Undoable, row.RequestID == ""}
		if byKey[key] == nil {
			byKey[key] = &group{groupKey: key}
			groups = append(groups, byKey[key])
		}
		byKey[key].rows = append(byKey[key].rows, row)
	}
	return groups
}

// share deals out room for some rows to the groups in turn. Zero is room for all.
func share(groups []*group, room int) {
	open := slices.Clone(groups)
	for dealt := 0; len(open) > 0; {
		for _, g := range open {
			if room > 0 && dealt == room {
				return
			}
			g.shown++
			dealt++
		}
		open = slices.DeleteFunc(open, func(g *group) bool { return g.shown == len(g.rows) })
	}
}

func join(lines []Line) string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = line.Text
	}
	return strings.Join(texts, "\n")
}
