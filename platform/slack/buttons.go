package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

// A ref is an event's place in a log. Buttons and forms carry one, so they need no
// memory, and answer only what they were shown with.
type ref struct {
	Session string `json:"session"`
	Seq     int64  `json:"seq"`
	Stamp   string `json:"stamp"`
	// Channel is set if only the part for that channel's approvers was shown.
	Channel string `json:"channel,omitzero"`
}

func refTo(session string, e event.Event) ref {
	return ref{Session: session, Seq: e.Head().Seq, Stamp: reply.Stamp(e)}
}

func (r ref) String() string {
	data, _ := json.Marshal(r) // it has only strings and a number
	return string(data)
}

// formAction opens a form. Every other button's action is the index of its choice.
const formAction = "form"

func button(text, action string, at ref) *api.ButtonBlockElement {
	return api.NewButtonBlockElement(action, at.String(), label(text, maxLabel))
}

func choiceButtons(at ref, r reply.Reply) (buttons []api.BlockElement) {
	choices := r.Choices
	if len(choices) > maxButtons {
		return []api.BlockElement{choiceMenu(at, choices)}
	}
	for i, choice := range choices {
		b := button(choice, strconv.Itoa(i), at)
		b.Style = map[string]api.Style{"Approve": api.StylePrimary, "Deny": api.StyleDanger}[choice]
		buttons = append(buttons, b)
	}
	if r.HasRows && choices[0] == "Approve" { // a refused edit can only be denied
		buttons = append(buttons, button("Approve a part", formAction, at))
	}
	return buttons
}

// choiceMenu carries its ref as its action, since a menu has no value of its own.
func choiceMenu(at ref, choices []string) *api.SelectBlockElement {
	options := numbered(choices)
	for _, o := range options { // together they must fit a message
		o.Text.Text = shortened(o.Text.Text, maxBlocks/2/len(options))
	}
	return api.NewOptionsSelectBlockElement(api.OptTypeStatic, label("Choose one", maxLabel), at.String(), options...)
}

func numbered(labels []string) (options []*api.OptionBlockObject) {
	for i, text := range labels[:min(len(labels), maxChoices)] {
		options = append(options, api.NewOptionBlockObject(strconv.Itoa(i), label(text, maxLabel), nil))
	}
	return options
}

// A press is somebody's use of a button or a form.
type press struct {
	*app
	ref
	// shown is the event, as far as the person saw it, and owner whose session has it.
	shown event.Event
	owner seat
	by    errand.Caller
}

func (a *app) takeInteraction(ctx context.Context, d *delivery) error {
	var in api.InteractionCallback
	if err := json.Unmarshal(d.payload, &in); err != nil {
		return fmt.Errorf("read an interaction: %w", err)
	}
	if in.Type == api.InteractionTypeViewSubmission {
		return a.takeForm(ctx, d, &in)
	}
	d.ack(nil)
	if in.Type != api.InteractionTypeBlockActions || len(in.ActionCallback.BlockActions) == 0 {
		return nil
	}
	pressed := in.ActionCallback.BlockActions[0]
	value, action := pressed.Value, pressed.ActionID
	if pressed.Type == api.ActionType(api.OptTypeStatic) {
		value, action = pressed.ActionID, pressed.SelectedOption.Value
	}
	where := seat{place{in.Container.ChannelID, cmp.Or(in.Container.ThreadTs, in.Message.ThreadTimestamp)}, in.User.ID}
	p, err := a.pressOn(ctx, value, in.User.ID)
	switch {
	case err != nil:
	case action == formAction:
		err = p.openForm(ctx, in.TriggerID)
	default:
		err = p.choose(ctx, action, where.place)
	}
	if err != nil {
		a.whisper(ctx, where, a.explain(err))
	}
	return nil
}

// explain words an error for a person, with no cause that they should not know.
func (b *Bot) explain(err error) string {
	refused, isRefusal := errors.AsType[refusal](err)
	switch {
	case isRefusal:
		if refused.cause != nil {
			b.log.Warn("a press in Slack was refused", "error", refused.cause)
		}
		return refused.text
	case reply.Forbidden(err) != "":
		return reply.Forbidden(err)
	case errors.Is(err, errand.ErrNotPending), errors.Is(err, store.ErrNotFound):
		return reply.Stale
	case errors.Is(err, errand.ErrInvalid):
		return err.Error()
	}
	b.log.Error("a press in Slack was not taken", "error", err)
	return tryAgain
}

// pressOn finds what a button stands for. It refuses anybody but the session's owner and
// the request's approvers. Which of them may do what is for the session to say.
func (a *app) pressOn(ctx context.Context, value, user string) (p press, err error) {
	p.app = a
	if p.by, err = a.callerFor(ctx, user); err != nil {
		return p, err
	}
	var ours bool
	if json.Unmarshal([]byte(value), &p.ref) == nil {
		p.owner, ours = a.seatOf(p.Session)
	}
	if ours {
		p.shown, err = reply.ShownAt(ctx, a.rt.Session(p.Session), p.Seq, p.Stamp)
	}
	if p.shown != nil && p.Channel != "" {
		p.shown = a.partFor(p.Channel, p.shown)
	}
	if p.shown == nil {
		return p, cmp.Or[error](err, refusal{text: reply.Stale})
	}
	roles := reply.Approvers(p.shown)
	if p.Channel != "" {
		roles = a.askedIn(p.Channel, roles)
	}
	switch {
	case p.isOwner() && p.Channel != "": // their own rows, which an answer would include, are not shown there
		return p, refusal{text: "You asked for this, so somebody else has to approve it. You can withdraw it where you asked."}
	case p.isOwner() || p.by.Holds(roles...):
		return p, nil
	case len(roles) > 0:
		return p, refusal{text: reply.NotTheirs + " It waits for: " + strings.Join(roles, ", ") + "."}
	}
	return p, refusal{text: "Only " + a.nameOf(ctx, p.owner.User) + " can answer this, so nothing was done. Mention me to begin a conversation of your own."}
}

func (p press) isOwner() bool { return p.by.ID == prefix+p.owner.User }

func (p press) session() *errand.Session { return p.rt.Session(p.Session).As(p.by) }

// choose does what the choice with an index stands for.
func (p press) choose(ctx context.Context, action string, in place) error {
	defer p.box.Nudge(p.Session)
	if outcome, ok := p.shown.(event.ChangesEnded); ok {
		return reply.Undo(ctx, p.session(), outcome.SetID, p.by.Name)
	}
	component, _ := p.shown.(event.Component)
	options, answers := builtin.Choices(component), reply.Choices(p.shown)
	var r reply.Response
	switch i, err := strconv.Atoi(action); {
	case err != nil || i < 0 || i >= max(len(options), len(answers)):
		return refusal{text: reply.Stale}
	case i < len(options):
		r, err = reply.Choose(ctx, p.session(), p.shown, options[i], p.by.ID, p.log)
		return cmp.Or(err, refusalOf(r))
	case answers[i].ShowsRequests:
		return p.upload(ctx, in, *reply.ExactRequests(p.shown.(errand.ChangeSet)))
	default:
		if answers[i].Caller, err = p.answerer(ctx, answers[i].Decision); err != nil {
			return err
		}
		r, err = reply.Give(ctx, p.rt.Session(p.Session), p.shown, answers[i])
		return cmp.Or(err, refusalOf(r))
	}
}

// answerer returns who answers. In an approvers' channel they have only the roles that
// were asked there, and so answer no row that is shown elsewhere.
func (p press) answerer(ctx context.Context, decision event.Decision) (*errand.Caller, error) {
	by := p.by
	if p.Channel != "" {
		by.Roles = p.askedIn(p.Channel, by.Roles)
	}
	// The run goes on as whoever asked, who may have lost a role or left since.
	err := p.admit(ctx, p.owner.User)
	if _, gone := errors.AsType[refusal](err); gone && decision == event.Deny {
		err = nil
	} else if gone {
		err = refusal{text: "Whoever asked may no longer use this app, so this can only be denied."}
	}
	return &by, err
}

func refusalOf(r reply.Response) error {
	if r.Refused {
		return refusal{text: r.Text}
	}
	return nil
}
