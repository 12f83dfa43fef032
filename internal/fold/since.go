package fold

import (
	"slices"
	"time"

	"github.com/errand/errand/event"
)

// DelegatedSince returns when the work that a log ends with began, if its last run
// ended to wait for a sub-agent. Otherwise it returns zero.
func DelegatedSince(log []event.Event) (since time.Time) {
	waited := false
	for _, e := range slices.Backward(log) {
		switch e := e.(type) {
		case event.RunEnded:
			if waited || e.WaitingFor != event.ForChild {
				return since
			}
			if !e.Since.IsZero() {
				return e.Since
			}
			since, waited = e.Time, true
		case event.RunStarted:
			if waited {
				since = e.Time
			}
		}
	}
	return since
}
