package slack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

// A conversation is a seat with its record.
type conversation struct {
	*app
	seat
	caller errand.Caller
	state  *outbox.Record[conversationState]
}

type conversationState struct {
	// Key ends the session's id, after a reset.
	Key string `json:"key,omitzero"`
	// Taken has the latest messages, by timestamp. Commands and answers leave no id in
	// the log, and Slack's retries keep no order, so this is what makes each count once.
	Taken map[string]taken `json:"taken"`
}

// taken is what became of a message.
type taken struct {
	// Request is the one that it answers, or was about to when its process died.
	Request string `json:"request,omitzero"`
	// Attempt is random, so that of two processes that note one message only one succeeds.
	Attempt string `json:"attempt"`
}

// remembered is more messages than anybody writes in the minutes for which Slack retries.
const remembered = 100

func (a *app) open(ctx context.Context, s seat, caller errand.Caller) (*conversation, error) {
	key := store.Key{Session: a.sessionID(s, ""), Owner: caller.ID, Name: "taken"}
	if s.Thread == "" { // it must outlast a reset
		key.Session, key.Name = "", key.Session
	}
	state, err := outbox.Read[conversationState](ctx, a.box, key)
	return &conversation{app: a, seat: s, caller: caller, state: state}, err
}

func (c *conversation) session() *errand.Session {
	return c.rt.Session(c.sessionID(c.seat, c.state.Value.Key)).As(c.caller)
}

// note fails if another process has noted anything meanwhile. Slack then sends the message again.
func (c *conversation) note(ctx context.Context, m *message, request string) error {
	all := map[string]taken{m.TS: {Request: request, Attempt: errand.NewID("")}}
	stamps := slices.Sorted(maps.Keys(c.state.Value.Taken))
	for _, ts := range stamps[max(0, len(stamps)-remembered):] {
		if ts != m.TS {
			all[ts] = c.state.Value.Taken[ts]
		}
	}
	c.state.Value.Taken = all
	return c.state.Save(ctx)
}

// take reports whether the session has got a new message.
func (c *conversation) take(ctx context.Context, m *message) (sent bool, err error) {
	if before, again := c.state.Value.Taken[m.TS]; again && before.Request == "" {
		return false, nil
	}
	info, err := c.session().Info(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	words := c.wordsOf(ctx, m.Text, map[string]string{})
	if command := commandIn(words); command != "" && len(m.Files) == 0 {
		return false, c.obey(ctx, m, command, info)
	}
	files, err := c.download(ctx, m.Files)
	if err != nil {
		return false, err
	}
	var inputs []event.Event
	for _, f := range files {
		inputs = append(inputs, event.File{Origin: m.origin(), File: f})
	}
	if words != "" {
		inputs = append(inputs, event.Text{Origin: m.origin(), Text: words})
	}
	if len(inputs) == 0 {
		return false, refusal{text: "What can I do for you? Mention me again, with your request in the same message."}
	}
	if answered, err := c.answer(ctx, m, inputs[0], info); answered || err != nil {
		return false, err
	}
	if info.ID == "" && m.Thread != "" && reply.IsAgent(c.rt) {
		inputs = append(inputs, c.earlier(ctx, m)...)
	}
	// A name may have changed since a try that was stored but not noted.
	if _, err := c.session().Send(ctx, inputs...); err != nil && !errors.Is(err, errand.ErrIDReused) {
		return false, err
	}
	return true, c.note(ctx, m, "")
}

// commandIn finds a command, which is one word: Slack's slash commands do not work in threads.
func commandIn(words string) string {
	word := strings.ToLower(strings.TrimRight(words, ".!"))
	if slices.Contains([]string{"stop", "undo", "reset"}, word) {
		return word
	}
	return ""
}

// obey notes the message first: taken twice, it would undo the undo.
func (c *conversation) obey(ctx context.Context, m *message, command string, info store.Info) error {
	session, agent := c.session(), reply.IsAgent(c.rt)
	switch {
	case info.ID == "":
		return refusal{text: "There is nothing to " + command + " here. Say it in the thread that you mean."}
	case command == "reset" && agent && c.Thread != "":
		return refusal{text: "A thread is one conversation. Begin a new thread to start over."}
	case command == "reset" && agent:
		c.state.Value.Key = errand.NewID("")
	}
	err := c.note(ctx, m, "")
	switch {
	case err != nil:
		return err
	case command == "undo":
		err = reply.Undo(ctx, session, "", c.caller.Name)
	case command == "reset" && !agent:
		_, err = session.Send(ctx, event.Signal{Topic: flow.ResetSignal})
	default:
		if err = session.Stop(ctx); err == nil {
			c.whisper(ctx, c.seat, map[string]string{"stop": "Stopped.", "reset": "This is a new conversation."}[command])
		}
	}
	if err != nil && !errors.Is(err, errand.ErrInvalid) { // Slack's retry would be passed over
		return refusal{tryAgain, err}
	}
	return err
}

const tryAgain = "Sorry, I could not take that. Please try again."

// answer gives a message to the question that waits for one, if any does. It never
// approves, since typed words do not say which request was read.
func (c *conversation) answer(ctx context.Context, m *message, input event.Event, info store.Info) (answered bool, err error) {
	before, again := c.state.Value.Taken[m.TS]
	if info.ID == "" || info.Status == store.Idle || info.Status == store.Stopped {
		return again, nil
	}
	pending, err := c.session().Pending(ctx)
	if err != nil {
		return false, err
	}
	if !again && !c.isAddressed(m) && slices.ContainsFunc(pending, reply.NeedsApprover) { // it may be for a colleague, and would withdraw the request
		if err := c.note(ctx, m, ""); err != nil {
			return false, err
		}
		return true, refusal{text: "A request still waits here, so I have not read that. Use its buttons, or mention me to withdraw it and go on."}
	}
	for _, request := range slices.DeleteFunc(pending, reply.NeedsApprover) {
		answer, ok := reply.Answer(request, input)
		if again && answer.RequestID != before.Request {
			continue
		}
		if stored, err := c.isStored(ctx, m, info); stored || err != nil { // it has caused the question
			return true, err
		}
		if reply.AsksSecret(request) && answer.Decision != event.Deny {
			return true, refusal{text: "I am waiting for a secret, which I take only in the form behind the button. If you have written it here, delete your message and change the secret. To go on without it, say stop."}
		}
		if !ok {
			continue
		}
		if err := c.note(ctx, m, answer.RequestID); err != nil {
			return false, err
		}
		_, err = c.session().Answer(ctx, answer)
		if errors.Is(err, errand.ErrNotPending) {
			err = refusal{text: reply.Stale}
		}
		return true, err
	}
	return again, nil
}

// isStored finds a message that was stored but not noted.
func (c *conversation) isStored(ctx context.Context, m *message, info store.Info) (bool, error) {
	for e, err := range c.session().Log(ctx, info.Base) {
		text, _ := e.(event.Text)
		file, _ := e.(event.File)
		if id := m.origin().ID; err != nil || text.ID == id || file.ID == id {
			return err == nil, err
		}
	}
	return false, nil
}
