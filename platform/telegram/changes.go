package telegram

import (
	"context"
	"errors"

	"github.com/errand/errand"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

// This file is what a change set needs beyond a request's buttons: picking rows and undo.

const pickHint = "\nTo approve a part, reply to this message with “only 1,3-5” or “except 2”."

// pickRows takes a message such as "only 1,3-5", if it is meant for a set. It must be
// a reply to the set's card, whose buttons say which set was read and that all of it was shown.
func (c *chat) pickRows(ctx context.Context, m *message) (taken bool, err error) {
	if m.From.Bot || !reply.PicksRows(m.Text) {
		return false, nil
	}
	shown, _, err := c.shownWith(ctx, m.RepliesTo.firstButton())
	if err != nil {
		return false, err
	}
	set, isCard := shown.(errand.ChangeSet)
	if !isCard {
		return false, c.refuseStrayPick(ctx)
	}
	if !c.mayAnswer(set) {
		return true, unusableError{text: notApprover}
	}
	answer, err := reply.Pick(set.SetID, m.Text)
	if err != nil {
		return true, unusableError{text: err.Error()}
	}
	answer.By = m.From.String()
	defer c.bot.box.Nudge(set.SessionID)
	_, err = c.sessionOf(set).Answer(ctx, answer)
	if why := reply.Forbidden(err); why != "" {
		return true, unusableError{text: why}
	}
	if errors.Is(err, errand.ErrNotPending) {
		return true, unusableError{text: reply.Stale}
	}
	if err == nil && !c.bot.stillWaits(ctx, set) {
		c.bot.removeButtons(ctx, m.RepliesTo)
	}
	return true, err
}

// refuseStrayPick fails while a set waits, which the words would withdraw as a new message.
func (c *chat) refuseStrayPick(ctx context.Context) error {
	sets, err := c.session().PendingChanges(ctx)
	if len(sets) > 0 {
		return unusableError{text: "Send that as a reply to the message that lists the changes, so that I know which are meant."}
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (m *message) firstButton() (data string) {
	if m == nil || len(m.Buttons.Rows) == 0 || len(m.Buttons.Rows[0]) == 0 {
		return ""
	}
	return m.Buttons.Rows[0][0].Data
}

// undo obeys /undo. The message is noted first: taken twice, it would undo the undo.
func (c *chat) undo(ctx context.Context, m *message) error {
	if !c.bot.mayApprove(m.From.ID) {
		return unusableError{text: notApprover}
	}
	c.Value.Message, c.Value.Request = m.ID, ""
	if err := c.Save(ctx); err != nil {
		return err
	}
	err := reply.Undo(ctx, c.session(), "", m.From.String())
	if err != nil && !errors.Is(err, errand.ErrInvalid) {
		return unusableError{"Sorry, I could not take that message. Please try again.", err}
	}
	return err
}

// pressUndo obeys the button under a set's outcome.
func (b *Bot) pressUndo(ctx context.Context, session *errand.Session, setID string, by user) (reply.Response, error) {
	if !b.mayApprove(by.ID) {
		return reply.Response{Text: notApprover, Refused: true, KeepButtons: true}, nil
	}
	err := reply.Undo(ctx, session, setID, by.String())
	if errors.Is(err, errand.ErrInvalid) {
		return reply.Response{Text: err.Error(), Refused: true, KeepButtons: true}, nil
	}
	return reply.Response{Text: "Undo", KeepButtons: true}, err // the undo may yet be denied
}

func (b *Bot) sendRequests(ctx context.Context, to address, set errand.ChangeSet) reply.Response {
	if err := b.upload(ctx, "sendDocument", to, "document", *reply.ExactRequests(set)); err != nil {
		b.log.Warn("cannot send a change set's requests", "error", err)
		return reply.Response{Text: "I could not send them. Please try again.", Refused: true, KeepButtons: true}
	}
	return reply.Response{KeepButtons: true}
}
