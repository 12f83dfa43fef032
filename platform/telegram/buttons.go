package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// choicePrefix begins the id of a message that is a press on an option.
const choicePrefix = "telegram:choice:"

const (
	stale       = "This is no longer open."
	notApprover = "You are not allowed to approve, deny or undo."
)

// stamp tells an event from one with the same seq, after the session was erased
// and begun again.
func stamp(e event.Event) string { return strconv.FormatInt(e.Head().Time.UnixNano(), 36) }

func keyboardOf(key string, e event.Event, choices []string) *keyboard {
	if len(choices) == 0 {
		return nil
	}
	k := &keyboard{}
	for i, label := range choices[:min(len(choices), maxButtons)] {
		k.Rows = append(k.Rows, []button{{Text: label, Data: fmt.Sprintf(buttonFormat, key, e.Head().Seq, i, stamp(e))}})
	}
	return k
}

// shownWith returns the event that a button was shown with, and the index of its
// choice. The event is nil unless the chat's present session has it.
func (c *chat) shownWith(ctx context.Context, data string) (shown event.Event, choice uint, err error) {
	var key, stamped string
	var seq int64
	fields, _ := fmt.Sscanf(data, buttonFormat, &key, &seq, &choice, &stamped)
	if fields < 3 || key != c.value.Key || seq < 1 {
		return nil, 0, nil
	}
	events, err := c.bot.rt.Store().Read(ctx, c.session().ID(), seq-1, 1)
	if err != nil || len(events) == 0 {
		return nil, 0, err
	}
	// The buttons of release 0.1.0 have no stamp, and its approvals no binding.
	approval, ok := events[0].(event.ApprovalRequested)
	if stamped == stamp(events[0]) || stamped == "" && ok && approval.Binding == "" {
		shown, err = reply.AsAsked(ctx, c.session(), events[0])
		return shown, choice, err
	}
	return nil, 0, nil
}

// A response is what comes of a press.
type response struct {
	// Text is for whoever pressed. Alert has them dismiss it, since the press did nothing.
	Text  string `json:"text"`
	Alert bool   `json:"show_alert"`
	Press string `json:"callback_query_id"`
	// keepButtons says that somebody else may still use them.
	keepButtons bool
}

func (b *Bot) takePress(ctx context.Context, p *press) error {
	r, err := b.obey(ctx, p)
	if err != nil {
		return err
	}
	r.Press, r.Text = p.ID, fmt.Sprintf("%.100s", r.Text)
	b.try(ctx, "answerCallbackQuery", r)
	if !r.keepButtons {
		b.removeButtons(ctx, &p.Message)
	}
	return nil
}

func (b *Bot) removeButtons(ctx context.Context, m *message) {
	b.try(ctx, "editMessageReplyMarkup", map[string]int64{"chat_id": m.Chat.ID, "message_id": m.ID})
}

// obey does what a button stands for.
func (b *Bot) obey(ctx context.Context, p *press) (response, error) {
	if !b.mayWrite(p.From.ID) {
		return response{Text: "You are not allowed to use this bot.", Alert: true, keepButtons: true}, nil
	}
	c, err := b.openChat(ctx, p.Message.address())
	if err != nil {
		return response{}, err
	}
	shown, i, err := c.shownWith(ctx, p.Data)
	if shown == nil {
		return response{Text: stale, Alert: true}, err
	}
	session := c.session()
	defer b.nudge(session.ID())
	if outcome, ok := shown.(event.ChangesEnded); ok {
		return b.pressUndo(ctx, session, outcome.SetID, p.From)
	}
	component, _ := shown.(event.Component)
	switch options, answers := builtin.Choices(component), reply.Choices(shown); {
	case i < uint(len(options)):
		return b.choose(ctx, session, shown, options[i], p.From)
	case i >= uint(len(answers)):
		return response{Text: stale, Alert: true, keepButtons: true}, nil
	case answers[i].ShowsRequests:
		return b.sendRequests(ctx, c.at, shown.(errand.ChangeSet)), nil
	case reply.NeedsApprover(shown) && !b.mayApprove(p.From.ID):
		return response{Text: notApprover, Alert: true, keepButtons: true}, nil
	default:
		return answer(ctx, session, shown, answers[i], p.From)
	}
}

// choose sends an option as the person's message. Only one of a set counts.
func (b *Bot) choose(ctx context.Context, session *errand.Session, shown event.Event, option string, by user) (response, error) {
	id := fmt.Sprint(choicePrefix, shown.Head().Seq)
	first, chosen, err := findAfter(ctx, session, shown, func(t event.Text) bool { return t.ID == id })
	if chosen || err != nil {
		return response{Text: "Already chosen: " + first.Text, Alert: first.Text != option}, err
	}
	_, err = session.Send(ctx, event.Text{Origin: event.Origin{ID: id, Human: true, Sender: by.String()}, Text: option})
	if err != nil { // the buttons stay, so this press need not hold up other updates
		b.log.Warn("a choice was not stored", "session", session.ID(), "error", err)
		return response{Text: "That was not taken. Please try again.", Alert: true, keepButtons: true}, nil
	}
	return response{Text: option}, nil
}

func isChoice(e event.Event) bool {
	text, _ := e.(event.Text)
	return strings.HasPrefix(text.ID, choicePrefix)
}

// answer answers a request. A press that lost to another must not look as if it counted.
func answer(ctx context.Context, session *errand.Session, shown event.Event, choice reply.Choice, by user) (response, error) {
	choice.By = by.String()
	_, err := session.Answer(ctx, choice.Answer)
	if !errors.Is(err, errand.ErrNotPending) && !errors.Is(err, errand.ErrInvalid) {
		return response{Text: choice.Label}, err
	}
	settling := []string{choice.RequestID}
	if set, ok := shown.(errand.ChangeSet); ok && len(set.Rows) == 1 { // its one row may have been answered by itself
		settling = append(settling, set.Rows[0].RequestID)
	}
	first, answered, err := findAfter(ctx, session, shown, func(a event.Answered) bool { return slices.Contains(settling, a.RequestID) })
	switch {
	case !answered:
		return response{Text: stale, Alert: true}, err
	case first.Decision == event.Deny:
		return response{Text: "Too late: this was already denied.", Alert: true}, nil
	case first.Except != nil:
		return response{Text: "Too late: a part of this was already approved.", Alert: true}, nil
	case first.Value != nil:
		return response{Text: "Too late: this was already answered.", Alert: true}, nil
	default:
		return response{Text: "Too late: this was already approved.", Alert: true}, nil
	}
}

// findAfter returns the first event after another that has a type and fits.
func findAfter[E event.Event](ctx context.Context, session *errand.Session, after event.Event, fits func(E) bool) (none E, found bool, err error) {
	for e, err := range session.Log(ctx, after.Head().Seq) {
		if err != nil {
			return none, false, err
		}
		if e, ok := e.(E); ok && fits(e) {
			return e, true, nil
		}
	}
	return none, false, nil
}
