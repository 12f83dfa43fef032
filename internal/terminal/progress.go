package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/program"
)

// This file folds the many calls of a change set or a program into a running count.

const (
	// listedRows is the most rows of a set that get a line each as they end.
	listedRows = 10
	// listedCode is the most lines of a program that are shown.
	listedCode = 40
	// countEvery is how often a count is printed where it cannot be redrawn.
	countEvery = 5 * time.Second
)

// A tally counts the calls of the sets and programs that are under way. It can
// be fed from the log, so that a later process counts on. The zero value is ready.
type tally struct {
	// sets holds each row's set, by the row's call.
	sets map[string]*setTally
	// inner counts the calls that a call has made, by its id and then their labels.
	inner map[string]map[string]int
}

type setTally struct {
	event.ChangesProposed
	// done and denied count rows.
	done, denied int
	// seen says that the card has been shown.
	seen bool
}

func (s *setTally) answered(row event.Answered) {
	s.seen = s.seen || row.SetID != ""
	if row.Decision == event.Deny {
		s.denied++
	}
}

func (t *tally) add(e event.Event) {
	if t.sets == nil {
		t.sets, t.inner = map[string]*setTally{}, map[string]map[string]int{}
	}
	switch e := e.(type) {
	case event.ChangesProposed:
		set := &setTally{ChangesProposed: e}
		for _, row := range e.Rows {
			if t.sets[row.CallID] == nil { // a row that is asked about again counts where it began
				t.sets[row.CallID] = set
			}
		}
	case event.Answered:
		if set := t.sets[e.CallID]; set != nil {
			set.answered(e)
		}
	case event.CallEnded:
		if set := t.sets[e.CallID]; set != nil && e.Status == event.CallOK {
			set.done++
		}
		t.count(e)
	case event.ChangesEnded:
		maps.DeleteFunc(t.sets, func(_ string, set *setTally) bool { return set.SetID == e.SetID })
	}
}

func (t *tally) count(e event.CallEnded) {
	if e.Parent == "" || e.Status == event.CallDenied || e.Status == event.CallCancelled {
		return
	}
	if t.inner[e.Parent] == nil {
		t.inner[e.Parent] = map[string]int{}
	}
	label := callLabel(e.Action)
	if e.Status != event.CallOK {
		label += " (" + string(e.Status) + ")"
	}
	t.inner[e.Parent][label]++
	for label, n := range t.inner[e.CallID] { // of a program that a program has called
		t.inner[e.Parent][label] += n
	}
}

func (t *tally) calls(parent string) (total int) {
	for _, n := range t.inner[parent] {
		total += n
	}
	return total
}

// folded reports whether a call is counted in place of having lines of its own.
func (t *tally) folded(call event.Action) bool {
	set := t.sets[call.CallID]
	return call.Parent != "" || set != nil && len(set.Rows) > listedRows
}

func (v *view) callStarted(e event.CallStarted) {
	// A person who was not asked still sees what a batch is about to do.
	if set := v.tally.sets[e.CallID]; set != nil && !set.seen && v.tally.folded(e.Action) {
		set.seen = true
		text, _ := v.err.card(set.ChangesProposed, card.Options{Rows: listedRows / 2, RowLines: listedRows})
		v.say("\n" + text + "\n")
	}
	switch {
	case v.tally.folded(e.Action):
		v.showCounts(e.Action, e.Path)
	case e.CallID == v.ownCall:
	case e.Tool == program.Name:
		v.showCode(e)
		v.showCount(e.CallID, e.Path, "Running the program")
	default:
		v.busy = append(v.busy, &activity{id: e.CallID, path: e.Path, label: callLabel(e.Action) + arguments(e.Arguments), began: time.Now()})
	}
}

func (v *view) showCode(e event.CallStarted) {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(word(e.Arguments, "code"), "\r\n", "\n")), "\n")
	if len(lines) > listedCode {
		lines = append(lines[:listedCode], fmt.Sprintf("… and %d more lines, which errand log shows", len(lines)-listedCode))
	}
	v.step(e.Path, cyan, "ƒ", "Program")
	for _, text := range lines {
		v.say(margin(e.Path) + v.err.paint(dim, "  │ "+exact(text)))
	}
}

// showCounts brings the count of a folded call's set, or else of its program, up to date.
func (v *view) showCounts(call event.Action, path string) {
	if set := v.tally.sets[call.CallID]; set != nil {
		v.showCount(set.SetID, path, fmt.Sprintf("%d of %s made", set.done, card.Count(len(set.Rows)-set.denied, "change")))
	}
	if call.Parent != "" {
		v.showCount(call.Parent, path, card.Count(v.tally.calls(call.Parent), "call")+" so far")
	}
}

// showCount keeps one line up to date. In a pipe it prints the line now and then.
func (v *view) showCount(id, path, text string) {
	i := slices.IndexFunc(v.busy, func(a *activity) bool { return a.id == id })
	if i < 0 {
		i, v.busy = len(v.busy), append(v.busy, &activity{id: id, path: path, began: time.Now()})
	}
	v.busy[i].label = text
	if !v.err.terminal && time.Since(v.busy[i].began) > countEvery {
		v.busy[i].began = time.Now()
		v.step(path, dim, "·", text)
	}
}

// showCalls sums up the calls that a call has made.
func (v *view) showCalls(e event.CallEnded) {
	counts := v.tally.inner[e.CallID]
	labels := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, label := range labels {
		if i == listedRows {
			v.say(margin(e.Path) + v.err.paint(dim, fmt.Sprintf("  … and %d more kinds", len(labels)-i)))
			break
		}
		v.say(margin(e.Path) + v.err.paint(dim, "  "+line(fmt.Sprintf("%d × %s", counts[label], label), 200)))
	}
	delete(v.tally.inner, e.CallID)
}

// foldedEnded says nothing of a folded call, unless it is a row that went wrong.
func (v *view) foldedEnded(e event.CallEnded) {
	v.end(e.CallID)
	v.showCounts(e.Action, e.Path)
	set := v.tally.sets[e.CallID]
	if set == nil || e.Status != event.CallFailed && e.Status != event.CallUnknown {
		return
	}
	row := set.Rows[slices.IndexFunc(set.Rows, func(row event.Row) bool { return row.CallID == e.CallID })]
	v.step(e.Path, red, "✗", fmt.Sprintf("Row %d, %s %s: %s", row.Number, row.Summary, row.Subject, e.Error))
}

func (v *view) changesEnded(e event.ChangesEnded) {
	v.end(e.SetID)
	switch {
	case len(e.Failed)+len(e.Unknown) > 0:
		v.step(e.Path, red, "✗", card.Outcome(e))
	case len(e.Done) == 0:
		v.step(e.Path, yellow, "–", card.Outcome(e))
	default:
		v.step(e.Path, green, "✓", card.Outcome(e))
	}
}

// showWait says until when nothing will happen, unless that has just been said.
func (v *view) showWait(path, why string, until time.Time) {
	if until.Sub(v.waitsUntil) < time.Second {
		return
	}
	v.waitsUntil = until
	layout := time.TimeOnly
	if time.Until(until) > 12*time.Hour {
		layout = time.DateTime
	}
	v.step(path, yellow, "…", strings.TrimSpace("Waiting until "+until.Local().Format(layout)+". "+why))
}
