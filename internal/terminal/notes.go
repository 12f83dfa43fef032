package terminal

import (
	"time"

	"github.com/errand/errand/memory"
)

// PrintNotes lists a person's notes, each whole.
func (c *Console) PrintNotes(notes ...memory.Note) error {
	if c.JSON || len(notes) == 0 {
		return printList(c, notes, nil, "There are no notes.")
	}
	for _, n := range notes {
		c.Printf("%s  %s  %s", n.ID, n.Updated.Local().Format(time.DateOnly), n.Text)
	}
	return nil
}
