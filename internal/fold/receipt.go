package fold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
)

// Writes is a fold that sums up what has come of the rows of change sets. Its zero
// value is ready.
type Writes struct {
	sum  event.Receipt
	rows map[string]*event.Row // those without a result, by call
	sent map[string]bool
}

// Propose notes the rows of a set, whose results may follow.
func (w *Writes) Propose(e event.ChangesProposed) {
	for i := 0; i < len(e.Rows) && e.Path == ""; i++ { // a sub-agent reports its own
		put(&w.rows, e.Rows[i].CallID, &e.Rows[i])
	}
}

// Apply takes in the next event.
func (w *Writes) Apply(e event.Event) {
	switch e := e.(type) {
	case event.ChangesProposed:
		w.Propose(e)
	case event.CallStarted:
		if w.rows[e.CallID] != nil {
			put(&w.sent, e.CallID, true)
		}
	case event.CallEnded:
		w.end(e.CallID, e.Status)
	case event.CallRejected:
		w.end(e.CallID, event.CallCancelled)
	}
}

func (w *Writes) end(call string, status event.CallStatus) {
	row := w.rows[call]
	delete(w.rows, call)
	delete(w.sent, call)
	switch {
	case row == nil:
	case status == event.CallOK || status == event.CallUnknown:
		change := event.Changed{Summary: row.Summary, Count: 1, Unknown: status == event.CallUnknown}
		if row.Subject != "" {
			change.Subjects = []string{clip.Text(row.Subject, 60)}
		}
		w.add(change)
	case status == event.CallFailed:
		w.sum.Failed++
	default:
		w.sum.NotSent++
	}
}

// EndOpen counts the writes that are on their way as unknown.
func (w *Writes) EndOpen() {
	for call := range w.sent {
		w.end(call, event.CallUnknown)
	}
}

// Add counts what another receipt does, if there is one.
func (w *Writes) Add(other *event.Receipt) {
	if other == nil {
		return
	}
	for _, change := range other.Changes {
		w.add(change)
	}
	w.sum.Failed += other.Failed
	w.sum.NotSent += other.NotSent
}

// A receipt names so many things of a kind, and its text so many kinds.
const namedThings, namedKinds = 3, 8

func (w *Writes) add(change event.Changed) {
	i := slices.IndexFunc(w.sum.Changes, func(c event.Changed) bool { return c.Summary == change.Summary && c.Unknown == change.Unknown })
	if i < 0 {
		i, w.sum.Changes = len(w.sum.Changes), append(w.sum.Changes, event.Changed{Summary: change.Summary, Unknown: change.Unknown})
	}
	kind := &w.sum.Changes[i]
	kind.Count += change.Count
	kind.Subjects = append(kind.Subjects, change.Subjects[:min(len(change.Subjects), namedThings-len(kind.Subjects))]...)
}

// Any reports whether any write has had a result.
func (w *Writes) Any() bool { return len(w.sum.Changes)+w.sum.Failed+w.sum.NotSent > 0 }

// Receipt returns the sum so far.
func (w *Writes) Receipt() *event.Receipt {
	r := w.sum
	var sentences []string
	if made := listChanges(r.Changes, false); made != "" {
		sentences = append(sentences, "Changed: "+made+".")
	}
	if unknown := listChanges(r.Changes, true); unknown != "" {
		sentences = append(sentences, "May or may not have happened: "+unknown+".")
	}
	if len(r.Changes) == 0 {
		sentences = append(sentences, "Nothing was changed.")
	}
	if r.Failed > 0 {
		sentences = append(sentences, fmt.Sprintf("Failed: %d.", r.Failed))
	}
	if r.NotSent > 0 {
		sentences = append(sentences, fmt.Sprintf("Not sent: %d.", r.NotSent))
	}
	r.Text = strings.Join(sentences, " ")
	return &r
}

func listChanges(changes []event.Changed, unknown bool) string {
	var kinds []string
	others := 0
	for _, c := range changes {
		switch {
		case c.Unknown != unknown:
		case len(kinds) == namedKinds:
			others += c.Count
		default:
			kinds = append(kinds, describeChange(c))
		}
	}
	if others > 0 {
		kinds = append(kinds, fmt.Sprintf("and %d more", others))
	}
	return strings.Join(kinds, "; ")
}

func describeChange(c event.Changed) string {
	text := cmp.Or(strings.TrimSuffix(clip.Text(c.Summary, 80), "."), "A write")
	if c.Count > 1 {
		text = fmt.Sprintf("%d × %s", c.Count, text)
	}
	subjects := c.Subjects
	if c.Count > len(subjects) && len(subjects) > 0 {
		subjects = append(slices.Clip(subjects), "…")
	}
	if len(subjects) > 0 {
		text += " (" + strings.Join(subjects, ", ") + ")"
	}
	return text
}

// RequestWrites sums up the writes of the request that a log ends with. A run that
// waits hands its receipt on to the next, so older events may be gone.
func RequestWrites(log []event.Event) *Writes {
	w := new(Writes)
	began, resumed := 0, 0
	for i, e := range slices.Backward(log) {
		if ended, ok := e.(event.RunEnded); ok {
			if ended.Status != event.Waiting {
				began = i + 1
				break
			}
			if resumed == 0 {
				resumed = i + 1
				w.Add(ended.Receipt)
			}
		}
	}
	for i := began; i < len(log); i++ {
		switch e := log[i].(type) {
		case event.ChangesProposed:
			w.Propose(e)
		case event.Hierarchy:
			if i >= resumed {
				w.Add(e.Receipt)
			}
		default:
			if i >= resumed {
				w.Apply(log[i])
			}
		}
	}
	return w
}
