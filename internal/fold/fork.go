package fold

import (
	"cmp"
	"maps"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// Events is a [Log] that is all in memory.
type Events []event.Event

// Each gives take every event but the first skip.
func (log Events) Each(skip int, take func(event.Event)) {
	for _, e := range log[skip:] {
		take(e)
	}
}

const droppedByFork = "The call was dropped, since the conversation was forked before it had ended."

// Settle returns the events that end all that is open at the end of a log: calls,
// sub-agents and change sets. They touch nothing outside the log.
func Settle(log Events) []event.Event {
	s, length := New(log, Options{Heeds: func(event.Event) bool { return true }}), len(log)
	log = slices.Clip(log)
	emit := func(e event.Event) {
		log = append(log, e)
		s.Sync(log)
	}
	// An inner call ends before the call that made it, and a person's call after its turn has come.
	open := slices.SortedFunc(maps.Values(s.open), func(a, b *Call) int {
		return cmp.Or(cmp.Compare(b.depth(), a.depth()), cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.ID, b.ID))
	})
	for _, c := range open {
		if c.Child != nil && !c.Child.Ended() {
			emit(event.Hierarchy{Phase: event.ChildEnded, Status: event.Stopped, Agent: c.Child.Began.Agent, Child: c.Child.Began.Child, CallID: c.ID})
		}
		emit(event.CallEnded{Action: c.Action(), Status: event.CallCancelled, Error: droppedByFork})
	}
	for outcome, found := s.FinishedSet(); found; outcome, found = s.FinishedSet() {
		emit(outcome)
	}
	return log[length:]
}

func (c *Call) depth() int {
	if c.Parent == nil {
		return 0
	}
	return 1 + c.Parent.depth()
}

// applyFork tells the model, before its next step, what it cannot know from its history.
func (s *State) applyFork(e event.Forked) {
	s.kept.Model = e.Model
	if e.Later == nil {
		return
	}
	text := "This conversation was taken back to an earlier point, but what was done after that point stands, so do not do it again unasked. " + e.Later.Text
	switch {
	case len(s.inbox) > 0:
		s.noteInput(text)
	case s.OwesReply():
		s.add(e.Seq, model.Message{Role: model.RoleUser, Text: "[" + text + "]"})
	default:
		s.notes = append(s.notes, note{e.Seq, text})
	}
}
