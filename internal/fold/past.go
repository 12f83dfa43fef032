package fold

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
)

// A PastSet is a change set with what has come of its rows.
type PastSet struct {
	Proposed event.ChangesProposed
	// Writes are the rows that happened or may have, in order.
	Writes []PastWrite
}

// A PastWrite is a row that happened or may have.
type PastWrite struct {
	Row event.Row
	// Undo is nil if it has no sure inverse.
	Undo    *event.Inverse
	Unknown bool
}

// Past is a fold that finds a session's change sets. It reads the logs of the
// sub-agents too, one after another. Its zero value is ready.
type Past struct {
	Sets []*PastSet
	// Undone holds the ids of the writes that have been reversed.
	Undone map[string]bool
	// Children lists the sub-agents' sessions whose logs are yet to be read.
	Children []string

	rows    map[string]pastRow
	undoing map[string]string // from the id of an inverse's call to that of the write
}

type pastRow struct {
	set *PastSet
	row event.Row
}

// Apply takes in the next event.
func (p *Past) Apply(e event.Event) {
	if p.rows == nil {
		p.rows, p.undoing, p.Undone = map[string]pastRow{}, map[string]string{}, map[string]bool{}
	}
	switch e := e.(type) {
	case event.Forked: // what came before is another session's to undo
		*p = Past{}
	case event.Hierarchy:
		if e.Phase == event.ChildBegan && e.Child != "" {
			p.Children = append(p.Children, e.Child)
		}
	case event.ChangesProposed:
		if e.Path == "" {
			p.applyProposal(e)
		}
	case event.CallRequested:
		if e.Undoes != nil {
			p.undoing[e.CallID] = e.Undoes.CallID
		}
	case event.CallEnded:
		of, isRow := p.rows[e.CallID]
		if isRow && (e.Status == event.CallOK || e.Status == event.CallUnknown) {
			of.set.Writes = append(of.set.Writes, PastWrite{Row: of.row, Undo: e.Undo, Unknown: e.Status == event.CallUnknown})
			p.Undone[p.undoing[e.CallID]] = true
		}
	}
}

func (p *Past) applyProposal(e event.ChangesProposed) {
	set := &PastSet{Proposed: e}
	if e.Continues == "" {
		p.Sets = append(p.Sets, set)
	}
	for _, row := range e.Rows {
		p.rows[row.CallID] = pastRow{cmp.Or(p.rows[row.CallID].set, set), row}
	}
}

// Pick returns the set with an id or, for no id, the latest in which anything
// was written. It fails unless some write of that set can be reversed.
func (p *Past) Pick(id string) (*PastSet, error) {
	var picked *PastSet
	for _, set := range p.Sets {
		later := picked == nil || !set.Proposed.Time.Before(picked.Proposed.Time)
		if set.Proposed.SetID == id || id == "" && len(set.Writes) > 0 && later {
			picked = set
		}
	}
	switch {
	case picked == nil && id != "":
		return nil, fault.Invalid("the session has no change set %.80q", id)
	case picked == nil || len(picked.Writes) == 0:
		return nil, fault.Invalid("there is nothing to undo: no change was made")
	case slices.ContainsFunc(picked.Writes, func(w PastWrite) bool { return p.Obstacle(w) == "" }):
		return picked, nil
	}
	last := picked.Writes[len(picked.Writes)-1]
	what := strings.TrimSpace(last.Row.Summary + " " + last.Row.Subject)
	return nil, fault.Invalid("there is nothing to undo: no change of the set %s can be reversed (%s: %s)", picked.Proposed.SetID, what, p.Obstacle(last))
}

// Obstacle says why a write cannot be reversed, or nothing if it can.
func (p *Past) Obstacle(w PastWrite) string {
	switch {
	case w.Unknown:
		return "it is not known whether it happened"
	case p.Undone[w.Row.CallID]:
		return "it has been undone already"
	case w.Undo == nil:
		return cmp.Or(w.Row.NoUndo, "it has no sure inverse")
	}
	return ""
}
