package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	api "github.com/slack-go/slack"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/platform/internal/styled"
	"github.com/errand/errand/store"
)

// A sender is the [outbox.Chat] of one session.
type sender struct {
	*app
	to      seat
	session *errand.Session
	cards   *outbox.Record[[]card]
}

func (a *app) deliver(ctx context.Context, session *errand.Session) error {
	to, ok := a.seatOf(session.ID())
	if !ok {
		return nil
	}
	// A session of that name that somebody else has made gets no voice in Slack.
	session = session.OwnedBy(prefix + to.User)
	cards, err := outbox.Read[[]card](ctx, a.box, store.Key{Session: session.ID(), Owner: a.box.Name, Name: "cards"})
	if err != nil {
		return err
	}
	return outbox.Send(ctx, a.box, session, &sender{app: a, to: to, session: session, cards: cards})
}

func (s *sender) Draft(ctx context.Context, text []styled.Span, replaces string) (string, error) {
	parts := split(unlinked(text))
	if len(parts) == 0 || !s.drafts.Allow("") {
		return replaces, nil
	}
	if replaces == "" {
		return s.post(ctx, s.to.place, content{Spans: parts[0]})
	}
	return replaces, s.edit(ctx, s.to.Channel, replaces, content{Spans: parts[0]})
}

func (s *sender) Delete(ctx context.Context, ts string) {
	if _, _, err := s.api.DeleteMessageContext(ctx, s.to.Channel, ts); err != nil {
		s.log.Debug("cannot delete a draft", "error", err)
	}
}

// Typing does nothing: Slack has no such sign for bots.
func (s *sender) Typing(context.Context) {}

func (s *sender) Notify(ctx context.Context, text string) {
	if _, err := s.post(ctx, s.to.place, content{Spans: []styled.Span{{Text: text}}}); err != nil {
		s.log.Debug("cannot send a notice", "error", err)
	}
}

func (s *sender) Steps(ctx context.Context, e event.Event, r reply.Reply, sent *outbox.Progress[string]) ([]outbox.Step, error) {
	if lapse, ok := e.(event.Error); ok && lapse.Code == errand.CodeLapsed { // Slack knows who they are, so they need not write again
		err := s.admit(ctx, s.to.User)
		if _, gone := errors.AsType[refusal](err); !gone && !final(err) {
			return nil, err
		}
	}
	r, buttons := inThread(refTo(s.session.ID(), e), e, r)
	steps := s.show(s.to.place, r, &sent.Draft, content{buttons: buttons, Footer: cmp.Or(waitsFor(e), escape(clip.Text(r.Receipt, 500)))}, cardOf(e))
	steps = append(steps, s.askApprovers(e)...)
	// These come last, since they are left out once they are done.
	updates, err := s.updateCards(ctx, e)
	return append(steps, updates...), err
}

// inThread returns a reply as the session's own thread shows it, with its buttons.
func inThread(at ref, e event.Event, r reply.Reply) (reply.Reply, []api.BlockElement) {
	buttons := choiceButtons(at, r)
	if asked, ok := e.(event.InputRequested); ok && needsForm(asked) {
		open := "Answer"
		if r.Text = asked.Message; asked.Kind == event.AskSignIn { // whose message has a link for one person
			r.Text, open = "You need to sign in before I can go on.", "Sign in"
		}
		buttons = append([]api.BlockElement{button(open, formAction, at)}, buttons...)
	}
	if len(r.Choices) > maxChoices {
		r.Text += fmt.Sprintf("\nThe menu has only the first %d of %d choices. Write any other, such as “%s”, as a message.", maxChoices, len(r.Choices), r.Choices[len(r.Choices)-1])
	}
	if at := r.Location; at != nil {
		r.Text += fmt.Sprintf(" (%g, %g)", at.Latitude, at.Longitude)
	}
	if reply.IsChoice(e) { // a press leaves no message of the person's
		r.Text = "Chosen: " + e.(event.Text).Text
	}
	return r, buttons
}

// show returns the steps that put a reply in a place. The last message gets the footer
// and the buttons of end and, if it waits for answers, is remembered as a card.
func (s *sender) show(in place, r reply.Reply, draft *string, end content, c card) (steps []outbox.Step) {
	if r.File != nil {
		steps = append(steps, func(ctx context.Context) error { return s.upload(ctx, in, *r.File) })
	}
	spans := r.Spans()
	if len(c.Calls) == 0 { // a card is edited later
		spans = linked(spans)
	}
	parts := split(spans)
	if len(r.Choices) > fewButtons && len(r.Text+r.Fixed) > maxLabel || len(parts) == 0 && len(end.buttons) > 0 {
		parts = append(parts, []styled.Span{{Text: "Choose one:"}})
	}
	for i, spans := range parts {
		m, last := content{}, i == len(parts)-1
		if last {
			m = end
		}
		m.Spans = spans
		steps = append(steps, func(ctx context.Context) error {
			ts, err := s.send(ctx, in, m, *draft)
			if err != nil {
				return err
			}
			*draft = ""
			if last && len(c.Calls) > 0 {
				c.Channel, c.TS, c.Spans = in.Channel, ts, spans
				s.saveCards(ctx, append(s.cards.Value, c))
			}
			return nil
		})
	}
	return steps
}

// send puts a whole message in the place of a draft, if there is one. Links need a new
// message, which can forbid previews, and so do buttons, since an edit notifies nobody.
func (s *sender) send(ctx context.Context, in place, m content, draft string) (ts string, err error) {
	if draft != "" && !hasLinks(m.Spans) && len(m.buttons) == 0 {
		if err := s.edit(ctx, in.Channel, draft, m); !final(err) { // as when somebody has deleted it
			return draft, err
		}
	}
	ts, err = s.post(ctx, in, m)
	if err == nil && draft != "" {
		s.Delete(ctx, draft)
	}
	return ts, err
}
