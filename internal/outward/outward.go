// Package outward prepares events for readers outside errand.
package outward

import (
	"slices"

	"github.com/errand/errand/event"
)

// Event returns e without what only a provider, a tool or the agent may read.
func Event(e event.Event) event.Event {
	switch e := e.(type) {
	case event.Message:
		e.Opaque = event.Opaque{}
		return e
	case event.Compacted:
		e.State = nil
		return e
	case event.InputRequested:
		e.State = ""
		return e
	case event.ChangesProposed:
		e.Rows = slices.Clone(e.Rows)
		for i := range e.Rows { // the digests by which the runtime notices somebody else's change
			e.Rows[i].Before, e.Rows[i].After = nil, nil
		}
		return e
	}
	return e
}
