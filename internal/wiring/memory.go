package wiring

import (
	"github.com/errand/errand/internal/person"
	"github.com/errand/errand/internal/reserved"
	"github.com/errand/errand/memory"
	"github.com/errand/errand/store"
)

// Notes returns the people's notes, which are in the store once [Setup.Runtime] has
// opened it. Until then it knows no session, so a benchmark touches nobody's notes.
func (s *Setup) Notes() *memory.Book {
	if s.notes == nil {
		s.notes = &memory.Book{Store: new(store.Memory), Name: s.Queue, Owner: notesOwner}
	}
	return s.notes
}

// ServedNotes is [Setup.Notes] if any agent remembers, and otherwise nil.
func (s *Setup) ServedNotes() *memory.Book {
	if !s.remembers {
		return nil
	}
	return s.Notes()
}

// Operator is the owner of what the server's token makes.
const Operator = person.Operator

// notesOwner makes the command line's user and the holder of the server's token one
// person. The command line's sessions have no owner, and unlike a schedule's no reserved id.
func notesOwner(session store.Info) string {
	if session.Owner == "" && reserved.Check(session.ID) == nil {
		return Operator
	}
	return memory.OwnerOf(session)
}
