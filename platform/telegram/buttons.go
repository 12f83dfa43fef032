package telegram

import (
	"context"
	"fmt"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/reply"
)

// A button carries a choice's place in the log: the session's key, the event's
// seq, the choice's index and the event's stamp. That fits Telegram's 64 bytes
// and needs no memory.
const buttonFormat = "%s %d %d %s"

const maxButtons = 100

const notApprover = "You are not allowed to approve, deny or undo."

func keyboardOf(key string, e event.Event, choices []string) *keyboard {
	if len(choices) == 0 {
		return nil
	}
	k := &keyboard{}
	for i, label := range choices[:min(len(choices), maxButtons)] {
		k.Rows = append(k.Rows, []button{{Text: label, Data: fmt.Sprintf(buttonFormat, key, e.Head().Seq, i, reply.Stamp(e))}})
	}
	return k
}

// shownWith returns the event that a button was shown with, and the index of its choice.
// The event is nil unless the user's present session has it or, among callers, any in the chat.
func (c *chat) shownWith(ctx context.Context, data string) (shown event.Event, choice uint, err error) {
	var key, stamp string
	var seq int64
	fields, _ := fmt.Sscanf(data, buttonFormat, &key, &seq, &choice, &stamp)
	if fields < 3 || key != c.Value.Key && (!c.bot.config.Callers || !c.at.isGroup()) {
		return nil, 0, nil
	}
	shown, err = reply.ShownAt(ctx, c.bot.rt.Session(c.bot.sessionID(c.at, key)), seq, stamp)
	return shown, choice, err
}

func (b *Bot) takePress(ctx context.Context, p *press) error {
	r, err := b.obey(ctx, p)
	if err != nil {
		return err
	}
	b.try(ctx, "answerCallbackQuery", map[string]any{"callback_query_id": p.ID, "text": fmt.Sprintf("%.100s", r.Text), "show_alert": r.Refused})
	if !r.KeepButtons {
		b.removeButtons(ctx, &p.Message)
	}
	return nil
}

func (b *Bot) removeButtons(ctx context.Context, m *message) {
	b.try(ctx, "editMessageReplyMarkup", map[string]int64{"chat_id": m.Chat.ID, "message_id": m.ID})
}

// obey does what a button stands for.
func (b *Bot) obey(ctx context.Context, p *press) (reply.Response, error) {
	if !b.mayWrite(p.From.ID) {
		return reply.Response{Text: "You are not allowed to use this bot.", Refused: true, KeepButtons: true}, nil
	}
	c, err := b.openChat(ctx, p.Message.address(), p.From)
	if err != nil {
		return reply.Response{}, err
	}
	shown, i, err := c.shownWith(ctx, p.Data)
	if shown == nil {
		return reply.Response{Text: reply.Stale, Refused: true}, err
	}
	if !c.owns(shown) && !b.callerFor(p.From).Holds(reply.Approvers(shown)...) {
		return reply.Response{Text: reply.NotTheirs, Refused: true, KeepButtons: true}, nil
	}
	session := c.sessionOf(shown)
	defer b.box.Nudge(session.ID())
	if outcome, ok := shown.(event.ChangesEnded); ok {
		return b.pressUndo(ctx, session, outcome.SetID, p.From)
	}
	component, _ := shown.(event.Component)
	switch options, answers := builtin.Choices(component), reply.Choices(shown); {
	case i < uint(len(options)):
		return reply.Choose(ctx, session, shown, options[i], p.From.String(), b.log)
	case i >= uint(len(answers)):
		return reply.Response{Text: reply.Stale, Refused: true, KeepButtons: true}, nil
	case answers[i].ShowsRequests:
		return b.sendRequests(ctx, c.at, shown.(errand.ChangeSet)), nil
	case reply.NeedsApprover(shown) && !c.mayAnswer(shown):
		return reply.Response{Text: notApprover, Refused: true, KeepButtons: true}, nil
	default:
		answers[i].By = p.From.String()
		r, err := reply.Give(ctx, session, shown, answers[i])
		r.KeepButtons = r.KeepButtons || b.stillWaits(ctx, shown)
		return r, err
	}
}
