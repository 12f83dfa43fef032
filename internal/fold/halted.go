package fold

import (
	"slices"

	"github.com/errand/errand/event"
)

// Halted reports whether the step that the model has yet to read holds a call
// that a person denied, or whose outcome is unknown. Neither invites another try.
func (s *State) Halted() bool {
	return slices.ContainsFunc(s.last, func(c *Call) bool {
		return c.Result.Status == event.CallDenied || c.Result.Status == event.CallUnknown
	})
}
