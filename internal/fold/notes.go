package fold

import (
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// StartsAfresh reports whether the next request extends no earlier one.
func (s *State) StartsAfresh() bool { return !s.sent }

// HasUnreadNote reports whether a source's note still waits for a request.
func (s *State) HasUnreadNote(from string) bool {
	return slices.ContainsFunc(s.unread, func(e event.Status) bool { return e.From == from })
}

func (s *State) applyStatus(e event.Status) {
	switch {
	case !e.Note || e.RunID == "":
	case e.From == "": // release 0.1.0 named no source, and put the note before the input
		s.noteInput(e.Text)
	default:
		s.unread = append(s.unread, e)
	}
}

// readNotes ends the history with the unread notes. They join its last message
// only if that is new: one among the first sent may be in a provider's cache.
func (s *State) readNotes(sent int) {
	for _, e := range s.unread {
		if len(s.history) > sent {
			s.history[len(s.history)-1].Text += "\n\n[" + e.Text + "]"
		} else {
			s.add(e.Seq, model.Message{Role: model.RoleUser, Text: "[" + e.Text + "]"})
		}
	}
	s.unread = nil
}
