package chat

import (
	"context"
	"net/http"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/platform/internal/reply"
)

// oldestRequest returns what has waited longest, or nil. A change set is one request.
func (c *conversation) oldestRequest(ctx context.Context) (event.Event, error) {
	pending, err := c.session.Pending(ctx)
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	row, _ := pending[0].(event.ApprovalRequested)
	if row.SetID == "" {
		return pending[0], nil
	}
	sets, err := c.session.PendingChanges(ctx)
	if err != nil || len(sets) == 0 { // it has just been answered
		return nil, err
	}
	return sets[0], nil
}

// sendOutcome shows what came of changes. Its option names the set, since a widget sends back only the label.
func (c *conversation) sendOutcome(ctx context.Context, envelope frame, e event.Event) error {
	if c.guest() { // who was not shown them either
		return nil
	}
	shown := reply.Outcome(e)
	if ended, ok := e.(event.ChangesEnded); ok && shown.Choices != nil {
		shown.Choices[0] += " [" + ended.SetID + "]"
	}
	return c.send(ctx, envelope, framesOf(shown)...)
}

var undoPattern = lazy.Regexp(`^(?:/undo|Undo \[(set_\w+)\])$`)

// readUndo reports whether a message is /undo, or an outcome's option with its set.
func readUndo(input event.Event) (setID string, ok bool) {
	text, _ := input.(event.Text)
	parts := undoPattern().FindStringSubmatch(strings.TrimSpace(text.Text))
	if parts == nil || !text.Human {
		return "", false
	}
	return parts[1], true
}

func (c *conversation) undo(ctx context.Context, setID string) error {
	if c.guest() {
		return refuse(http.StatusForbidden, "a guest cannot undo")
	}
	if err := c.confirm(ctx); err != nil {
		return err
	}
	return reply.Undo(ctx, c.session, setID, c.name())
}
