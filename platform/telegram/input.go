package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/platform/internal/styled"
	"github.com/errand/errand/store"
)

// A chat is an address with its record, which names the session that it has now.
type chat struct {
	*outbox.Record[chatState]
	bot *Bot
	at  address
	// user is whose message or press is being taken.
	user user
}

type chatState struct {
	// Key ends the session's id. It is random, so nobody can make the session first.
	Key string `json:"key"`
	// Message is the last that was a reset, or the answer to Request. These leave
	// no id in the log, so this is what makes them, and all before, count once.
	Message int64  `json:"message,omitzero"`
	Request string `json:"request,omitzero"`
}

func (b *Bot) openChat(ctx context.Context, at address, u user) (*chat, error) {
	key := store.Key{Owner: b.name, Name: at.id()}
	if b.config.Callers {
		key = store.Key{Owner: u.String(), Name: b.name + ":" + at.id()}
	}
	for {
		r, err := outbox.Read[chatState](ctx, b.box, key)
		if err == nil && r.Value.Key == "" {
			r.Value.Key = errand.NewID("")
			err = r.Save(ctx)
		}
		if !errors.Is(err, store.ErrConflict) {
			return &chat{Record: r, bot: b, at: at, user: u}, err
		}
	}
}

func (c *chat) session() *errand.Session {
	session := c.bot.rt.Session(c.bot.sessionID(c.at, c.Value.Key))
	if c.bot.config.Callers {
		return session.As(c.bot.callerFor(c.user))
	}
	return session.OwnedBy(c.bot.name)
}

// take stores an update. After an error, Telegram must send it again.
func (b *Bot) take(ctx context.Context, u update) error {
	if u.Press != nil {
		return b.takePress(ctx, u.Press)
	}
	m := u.Message
	if m == nil {
		return nil
	}
	if !b.mayWrite(m.From.ID) || b.config.Callers && m.From.Bot { // all anonymous administrators are one bot
		b.log.Warn("ignored a Telegram user who is not in the allow-list", "user", m.From.ID)
		return nil
	}
	if other, err := b.isForAnotherBot(ctx, m); other || err != nil {
		return err
	}
	c, err := b.openChat(ctx, m.address(), m.From)
	if err != nil {
		return err
	}
	err = c.take(ctx, m)
	_, refused := errors.AsType[unusableError](err)
	if err != nil && !refused && !errors.Is(err, errand.ErrInvalid) && m.overdue() && b.canSave(ctx, m) {
		// The store takes writes, so it is this message that fails, perhaps in an interceptor.
		err = unusableError{"Sorry, I could not take that message. Please try again.", err}
	}
	if unusable, ok := errors.AsType[unusableError](err); ok || errors.Is(err, errand.ErrInvalid) {
		b.log.Info("a message could not be used", "session", c.session().ID(), "error", cmp.Or(unusable.cause, err))
		b.notify(ctx, c.at, err.Error())
		return nil
	}
	b.box.Nudge(c.session().ID())
	return err
}

// overdue reports whether a message has had time to be tried several times.
func (m *message) overdue() bool {
	return m.Date != 0 && time.Since(time.Unix(m.Date, 0)) > time.Minute
}

func (b *Bot) canSave(ctx context.Context, m *message) bool {
	c, err := b.openChat(ctx, m.address(), m.From)
	return err == nil && c.Save(ctx) == nil
}

// An unusableError is about a message that must not hold up the others. The
// person is told, and can send it again.
type unusableError struct {
	text  string
	cause error
}

func (e unusableError) Error() string { return e.text }

func (c *chat) take(ctx context.Context, m *message) error {
	if m.ID <= c.Value.Message && (m.ID < c.Value.Message || c.Value.Request == "") {
		return nil
	}
	switch command, _ := commandIn(m.Text); command {
	case "/start":
		return c.signal(ctx, m, flow.StartSignal, "Hello! What can I do for you?")
	case "/reset":
		return c.signal(ctx, m, flow.ResetSignal, "This is a new conversation.")
	case "/stop":
		return c.stop(ctx)
	case "/undo":
		return c.undo(ctx, m)
	}
	if taken, err := c.pickRows(ctx, m); taken || err != nil {
		return err
	}
	inputs, err := c.bot.inputsOf(ctx, m)
	if err != nil || len(inputs) == 0 {
		return err
	}
	if answered, err := c.answer(ctx, m, inputs[0]); answered || err != nil {
		return err
	}
	quoted, err := c.repliedTo(ctx, m)
	if err != nil {
		return err
	}
	_, err = c.session().Send(ctx, append(inputs, quoted...)...)
	return err
}

// signal gives a flow one of its signals. An agent has none, and the bot replies for it.
func (c *chat) signal(ctx context.Context, m *message, topic, forAgent string) (err error) {
	switch {
	case !reply.IsAgent(c.bot.rt):
		_, err = c.session().Send(ctx, event.Signal{Topic: topic})
	case topic == flow.ResetSignal:
		err = c.stop(ctx)
		c.Value.Key = errand.NewID("")
	}
	if err != nil {
		return err
	}
	c.Value.Message, c.Value.Request = m.ID, ""
	err = c.Save(ctx)
	if err == nil && reply.IsAgent(c.bot.rt) {
		c.bot.notify(ctx, c.at, forAgent)
	}
	return err
}

func (c *chat) stop(ctx context.Context) error {
	if err := c.session().Stop(ctx); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

// answer gives a message to the question that waits for one, if any does. It never
// approves, since typed words do not say which request was read.
func (c *chat) answer(ctx context.Context, m *message, input event.Event) (answered bool, err error) {
	again := m.ID == c.Value.Message
	info, err := c.session().Info(ctx)
	if errors.Is(err, store.ErrNotFound) || err == nil && (info.Status == store.Idle || info.Status == store.Stopped) {
		return again, nil
	}
	pending, err := c.session().Pending(ctx)
	if err != nil {
		return false, err
	}
	for _, request := range slices.DeleteFunc(pending, reply.NeedsApprover) {
		answer, ok := reply.Answer(request, input)
		if !ok || again && answer.RequestID != c.Value.Request {
			continue
		}
		c.Value.Message, c.Value.Request, answer.By = m.ID, answer.RequestID, m.From.String()
		if err := c.Save(ctx); err != nil {
			return false, err
		}
		if reply.AsksSecret(request) { // it must not stay in the chat's history either
			c.bot.try(ctx, "deleteMessage", map[string]int64{"chat_id": c.at.Chat, "message_id": m.ID})
		}
		_, err = c.session().Answer(ctx, answer)
		if errors.Is(err, errand.ErrNotPending) {
			err = unusableError{text: "That question is no longer open."}
		}
		return true, err
	}
	return again, nil
}

// inputsOf returns a message's file and words. There are none in a sticker, say.
func (b *Bot) inputsOf(ctx context.Context, m *message) (inputs []event.Event, err error) {
	origin := event.Origin{ID: fmt.Sprintf("telegram:%d", m.ID), Human: !m.From.Bot, Sender: m.From.String()}
	if m.Voice != nil {
		origin.ID += reply.VoiceSuffix
	}
	if f, ok := m.file(); ok {
		attached := event.Attachment{Name: f.Name, MediaType: f.MediaType}
		if attached.Data, err = b.downloadPatiently(ctx, f); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		inputs = append(inputs, event.File{Origin: origin, File: attached})
		if m.Voice != nil && b.config.Transcriber != nil {
			heard, err := b.config.Transcriber.Transcribe(ctx, attached)
			if err != nil || strings.TrimSpace(heard) == "" {
				return nil, cmp.Or[error](ctx.Err(), unusableError{"I could not make out that voice message. Please try again, or type it.", err})
			}
			inputs[0] = event.Text{Origin: origin, Text: heard}
		}
	}
	if m.Location.Kind() == '{' {
		inputs = append(inputs, event.JSON{Origin: origin, Value: m.Location})
	}
	if text := cmp.Or(m.Text, m.Caption); strings.TrimSpace(text) != "" {
		inputs = append(inputs, event.Text{Origin: origin, Text: text})
	}
	return inputs, nil
}

func (m *message) file() (f file, ok bool) {
	switch attached := cmp.Or(m.Document, m.Audio, m.Video); {
	case attached != nil:
		return *attached, true
	case m.Voice != nil:
		f = *m.Voice
		f.Name, f.MediaType = fmt.Sprintf("voice-%d.ogg", m.ID), cmp.Or(f.MediaType, "audio/ogg")
	case len(m.Photo) > 0:
		f = slices.MaxFunc(m.Photo, func(a, b file) int { return a.Width - b.Width })
		f.Name, f.MediaType = fmt.Sprintf("photo-%d.jpg", m.ID), "image/jpeg"
	}
	return f, f.ID != ""
}

func (b *Bot) downloadPatiently(ctx context.Context, f file) ([]byte, error) {
	const attempts = 3
	for failures := 0; ; failures++ {
		data, err := b.download(ctx, f)
		switch refusal := refusalIn(err); {
		case err == nil:
			return data, nil
		case errors.Is(err, errTooLarge) || refusal.says("too big"):
			return nil, unusableError{text: fmt.Sprintf("That file is too large: %v.", errTooLarge)}
		case refusal.final() || failures+1 == attempts || !b.box.BackOff(ctx, failures, "cannot fetch a file", err):
			return nil, unusableError{"I could not fetch that file. Please send it again.", err}
		}
	}
}

// notify says something that is in no log, and tries only once.
func (b *Bot) notify(ctx context.Context, to address, text string) {
	for _, p := range split([]styled.Span{{Text: text}}) {
		b.try(ctx, "sendMessage", textMessage{address: to, Text: p.plain})
	}
}

// try makes a call that nothing depends on.
func (b *Bot) try(ctx context.Context, method string, params any) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := b.Call(ctx, method, params, nil); err != nil {
		b.log.Debug("a call to Telegram failed", "error", err)
	}
}
