package telegram

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/platform/internal/styled"
)

// A sender is the [outbox.Chat] of one session.
type sender struct {
	*Bot
	to      address
	key     string
	session *errand.Session
}

func (b *Bot) deliver(ctx context.Context, session *errand.Session) error {
	to, key, ok := b.place(session.ID())
	if !ok {
		return nil
	}
	return outbox.Send(ctx, b.box, session, &sender{Bot: b, to: to, key: key, session: session})
}

func (s *sender) Draft(ctx context.Context, text []styled.Span, replaces int64) (int64, error) {
	parts := split(text)
	if len(parts) == 0 || s.to.isGroup() && !s.groupDrafts.Allow(fmt.Sprint(s.to.Chat)) {
		return replaces, nil
	}
	return s.sendText(ctx, parts[0], replaces, nil)
}

func (s *sender) Delete(ctx context.Context, message int64) {
	s.try(ctx, "deleteMessage", map[string]int64{"chat_id": s.to.Chat, "message_id": message})
}

func (s *sender) Typing(ctx context.Context) {
	s.try(ctx, "sendChatAction", struct {
		address
		Action string `json:"action"`
	}{s.to, "typing"})
}

func (s *sender) Notify(ctx context.Context, text string) { s.notify(ctx, s.to, text) }

func (s *sender) Steps(run context.Context, e event.Event, r reply.Reply, sent *outbox.Progress[int64]) (steps []outbox.Step, _ error) {
	if asked, ok := e.(event.InputRequested); ok && asked.Kind == event.AskSignIn && s.to.isGroup() {
		r.Text = signInText
		steps = append(steps, func(ctx context.Context) error { return s.tellOwner(ctx, asked.Message) })
	}
	if roles := reply.Approvers(e); len(roles) > 0 {
		r.Text += "\nWaits for: " + strings.Join(roles, ", ")
	}
	if r.HasRows {
		r.Text += pickHint
	}
	if r.File != nil {
		steps = append(steps, func(ctx context.Context) error {
			if len(r.File.Data) > maxUpload && outbox.AsksApproval(e) { // a notice in its place would let the buttons follow
				return &Error{Code: http.StatusRequestEntityTooLarge, Description: "the change set is too large for a file"}
			}
			return s.sendFile(ctx, *r.File)
		})
	}
	spans := r.Spans()
	shown := spans
	if r.Receipt != "" { // which is not spoken
		shown = append(slices.Clip(spans), styled.Span{Text: "\n\n"}, styled.Span{Text: r.Receipt, Style: styled.Style{Italic: true}})
	}
	parts := split(shown)
	for i, p := range parts {
		var buttons *keyboard
		if i == len(parts)-1 {
			buttons = keyboardOf(s.key, e, r.Choices)
		}
		steps = append(steps, func(ctx context.Context) error {
			_, err := s.sendText(ctx, p, sent.Draft, buttons)
			if err == nil {
				sent.Draft = 0
			}
			return err
		})
	}
	if r.Location != nil {
		steps = append(steps, func(ctx context.Context) error {
			return s.Call(ctx, "sendLocation", struct {
				address
				reply.Location
			}{s.to, *r.Location}, nil)
		})
	}
	if _, said := e.(event.Message); said && len(parts) > 0 && sent.Spoken && s.config.Speaker != nil {
		steps = append(steps, func(ctx context.Context) error {
			audio, err := s.config.Speaker.Speak(run, styled.Plain(spans))
			if err != nil {
				s.log.Warn("cannot speak a reply", "session", s.session.ID(), "error", err)
				return run.Err()
			}
			return s.sendFile(ctx, audio)
		})
	}
	return steps, nil
}

type textMessage struct {
	address
	// Replaces is the message to edit.
	Replaces  int64     `json:"message_id,omitzero"`
	Text      string    `json:"text"`
	ParseMode string    `json:"parse_mode,omitzero"`
	Buttons   *keyboard `json:"reply_markup,omitzero"`
	Previews  previews  `json:"link_preview_options"`
}

// previews are always off: Telegram would fetch any URL that a model was led to
// write, with whatever the model had put in it.
type previews struct{}

func (previews) MarshalJSON() ([]byte, error) { return []byte(`{"is_disabled":true}`), nil }

// sendText sends a part, or edits the message that it replaces, and returns the
// id of the message that then shows it.
func (s *sender) sendText(ctx context.Context, p part, replaces int64, buttons *keyboard) (int64, error) {
	m := textMessage{address: s.to, Replaces: replaces, Text: p.markup, ParseMode: "MarkdownV2", Buttons: buttons}
	for {
		var sent struct {
			ID int64 `json:"message_id"`
		}
		method := "sendMessage"
		if m.Replaces != 0 {
			method = "editMessageText"
		}
		err := s.Call(ctx, method, m, &sent)
		switch refusal := refusalIn(err); {
		case refusal.says("not modified"):
			return m.Replaces, nil
		case refusal.final() && m.ParseMode != "" && refusal.says("entit"): // as in "can't parse entities"
			m.Text, m.ParseMode = p.plain, ""
		case refusal.final() && m.Replaces != 0: // the person has deleted the draft
			m.Replaces = 0
		default:
			return cmp.Or(m.Replaces, sent.ID), err
		}
	}
}

func (s *sender) sendFile(ctx context.Context, f event.Attachment) error {
	if len(f.Data) > maxUpload {
		text := fmt.Sprintf("The file %.200s is over the %d MB that a bot can send.", f.Name, maxUpload>>20)
		return s.Call(ctx, "sendMessage", textMessage{address: s.to, Text: text}, nil)
	}
	var method, field string
	switch mediaType, _, _ := strings.Cut(f.MediaType, ";"); mediaType {
	case "image/jpeg", "image/png", "image/webp":
		if len(f.Data) <= maxPhoto {
			method, field = "sendPhoto", "photo"
		}
	case "audio/ogg", "audio/opus", "audio/mpeg", "audio/mp4":
		method, field = "sendVoice", "voice"
	}
	if method != "" {
		// Telegram refuses some shapes of photo, and some people refuse voice.
		if err := s.upload(ctx, method, s.to, field, f); !refusalIn(err).final() {
			return err
		}
	}
	return s.upload(ctx, "sendDocument", s.to, "document", f)
}
