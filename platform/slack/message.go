package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	api "github.com/slack-go/slack"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

// This file decides which of Slack's messages are for the bot, and reads them.

// A message is a "message" or an "app_mention" event. A mention can arrive as both,
// with different event ids, so a message is known by its timestamp.
type message struct {
	Type    string          `json:"type"`
	Subtype string          `json:"subtype"`
	Channel string          `json:"channel"`
	User    string          `json:"user"`
	Bot     string          `json:"bot_id"`
	TS      string          `json:"ts"`
	Thread  string          `json:"thread_ts"`
	Text    string          `json:"text"`
	Files   []api.File      `json:"files"`
	Edited  json.RawMessage `json:"edited"`
}

// written reports whether a person has just written the message.
func (m *message) written() bool {
	return (m.Type == "message" || m.Type == "app_mention") && slices.Contains([]string{"", "file_share", "thread_broadcast"}, m.Subtype) &&
		m.User != "" && m.TS != "" && m.Bot == "" && m.Edited == nil
}

// seat puts the reply to a message in a channel into its thread.
func (m *message) seat() seat {
	s := seat{place{m.Channel, m.Thread}, m.User}
	if !s.direct() {
		s.Thread = cmp.Or(m.Thread, m.TS)
	}
	return s
}

func (m *message) origin() event.Origin {
	return event.Origin{ID: prefix + m.TS, Human: true, Sender: prefix + m.User}
}

func (a *app) takeEvent(ctx context.Context, d *delivery) error {
	var callback struct {
		Event message `json:"event"`
	}
	m := &callback.Event
	// Other kinds of event have other types in the same members.
	if json.Unmarshal(d.payload, &callback) != nil || !m.written() || m.User == a.user {
		d.ack(nil)
		return nil
	}
	sent, err := a.takeMessage(ctx, m)
	writer := seat{place{m.Channel, m.Thread}, m.User}
	refused, isRefusal := errors.AsType[refusal](err)
	if err != nil && !isRefusal && !errors.Is(err, errand.ErrInvalid) && !errors.Is(err, errand.ErrForbidden) {
		d.giveUp()
		if !errors.Is(err, store.ErrConflict) && a.isAddressed(m) && a.notices.Allow("later"+m.Channel+m.TS) { // in a conflict another process has it
			a.whisper(ctx, writer, "I could not take that message yet, and will try again for a few minutes.")
		}
		return err
	}
	d.ack(nil)
	if err != nil && a.notices.Allow(m.Channel+m.TS) {
		a.log.Info("a message could not be used", "channel", m.Channel, "error", cmp.Or(refused.cause, err))
		a.whisper(ctx, writer, err.Error())
	}
	if sent { // Slack has no "typing" for bots
		if err := a.api.AddReactionContext(ctx, "eyes", api.NewRefToMessage(m.Channel, m.TS)); err != nil {
			a.log.Debug("cannot mark a message as seen", "error", err)
		}
	}
	return nil
}

// takeMessage reports whether the session has got a new message.
func (a *app) takeMessage(ctx context.Context, m *message) (sent bool, err error) {
	defer a.turns.take(m.seat())()
	if ours, err := a.isForUs(ctx, m); !ours {
		return false, err
	}
	caller, err := a.callerFor(ctx, m.User)
	if err != nil {
		return false, err
	}
	c, err := a.open(ctx, m.seat(), caller)
	if err != nil {
		return false, err
	}
	defer a.box.Nudge(c.session().ID())
	return c.take(ctx, m)
}

func (a *app) isAddressed(m *message) bool {
	return m.seat().direct() || strings.Contains(m.Text, "<@"+a.user+">") || strings.Contains(m.Text, "<@"+a.user+"|")
}

// isForUs accepts a direct message, a mention, and what somebody who has a session
// in a thread goes on to write there, unless that is addressed to somebody else.
func (a *app) isForUs(ctx context.Context, m *message) (bool, error) {
	if a.isAddressed(m) {
		return true, nil
	}
	if m.Thread == "" || strings.Contains(m.Text, "<@") || strings.Contains(m.Text, "<!") {
		return false, nil
	}
	infos, err := a.rt.Store().Infos(ctx, a.sessionID(m.seat(), ""))
	return len(infos) > 0, err
}

// maxNames bounds the people whose names are looked up for one text.
const maxNames = 20

// wordsOf turns Slack's markup into what the person saw, less any mention of the bot.
func (a *app) wordsOf(ctx context.Context, text string, names map[string]string) string {
	text = regexp.MustCompile(`<[^<>]+>`).ReplaceAllStringFunc(text, func(markup string) string {
		target, label, _ := strings.Cut(markup[1:len(markup)-1], "|")
		switch user, isUser := strings.CutPrefix(target, "@"); {
		case isUser && user == a.user:
			return ""
		case isUser:
			return "@" + a.nameAmong(ctx, names, user)
		case strings.HasPrefix(target, "#"):
			return "#" + cmp.Or(label, target[1:])
		case strings.HasPrefix(target, "!"):
			return cmp.Or(label, "@"+target[1:])
		case label == "" || strings.HasSuffix(target, label): // Slack has made a link of what was typed
			return cmp.Or(label, target)
		}
		return label + " (" + target + ")"
	})
	return strings.TrimSpace(strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(text))
}

func (a *app) nameAmong(ctx context.Context, names map[string]string, user string) string {
	if names[user] == "" && len(names) < maxNames {
		names[user] = a.nameOf(ctx, user)
	}
	return cmp.Or(names[user], user)
}

// The most that an agent is given of a thread that it is called into.
const (
	maxEarlier     = 200
	maxEarlierText = 16 << 10
)

// earlier returns what was said in a thread before a message: its first message, and as
// many of the last as fit. It is nothing if Slack will not tell, since the message can do without.
func (a *app) earlier(ctx context.Context, m *message) []event.Event {
	before, more, _, err := a.api.GetConversationRepliesContext(ctx, &api.GetConversationRepliesParameters{
		ChannelID: m.Channel, Timestamp: m.Thread, Latest: m.TS, Limit: maxEarlier,
	})
	if err != nil {
		a.log.Warn("cannot read the thread that the bot was called into", "channel", m.Channel, "error", err)
	}
	var lines []string
	names, size := map[string]string{}, 0
	for _, said := range before {
		if said.Timestamp == m.TS {
			continue
		}
		text := said.Text
		for _, attached := range said.Attachments { // where alerts have theirs
			text += "\n" + cmp.Or(attached.Text, attached.Fallback)
		}
		author := cmp.Or(said.Username, "an app")
		if said.User != "" {
			author = a.nameAmong(ctx, names, said.User)
		}
		line := clip.Text(fmt.Sprintf("%s: %s", author, a.wordsOf(ctx, text, names)), maxEarlierText/4)
		lines, size = append(lines, line), size+len(line)+len("\n")
		for size > maxEarlierText {
			size -= len(lines[1]) + len("\n")
			lines, more = slices.Delete(lines, 1, 2), true
		}
	}
	if len(lines) == 0 {
		return nil
	}
	where := "Earlier in this Slack thread"
	if more {
		where = "A part of what is earlier in this Slack thread"
	}
	return []event.Event{reply.Quoted(where, strings.Join(lines, "\n"))}
}
