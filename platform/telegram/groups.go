package telegram

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/reply"
)

// This file is what matters where several people and bots share a chat.

// commandIn reads a text such as "/reset@OtherBot now". The bot is empty if none is named.
func commandIn(text string) (command, bot string) {
	if !strings.HasPrefix(text, "/") {
		return "", ""
	}
	command, bot, _ = strings.Cut(strings.Fields(text)[0], "@")
	return command, bot
}

// isForAnotherBot finds a command that names one. A bot that is an administrator is sent those too.
func (b *Bot) isForAnotherBot(ctx context.Context, m *message) (bool, error) {
	_, named := commandIn(cmp.Or(m.Text, m.Caption))
	if named == "" {
		return false, nil
	}
	if b.username.Load() == nil {
		var self user
		if err := b.Call(ctx, "getMe", struct{}{}, &self); err != nil {
			return false, err
		}
		b.username.Store(&self.Username)
	}
	return !strings.EqualFold(named, *b.username.Load()), nil
}

// repliedTo returns the words and the file of the message that m answers. In a group that
// is often all that a request is about. A flow gets none, since it takes each input as a message.
func (c *chat) repliedTo(ctx context.Context, m *message) (inputs []event.Event, err error) {
	earlier := m.RepliesTo
	if earlier == nil || !reply.IsAgent(c.bot.rt) {
		return nil, nil
	}
	if f, ok := earlier.file(); ok && earlier.From.String() != c.bot.name { // the session has its own
		data, err := c.bot.downloadPatiently(ctx, f)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		inputs = append(inputs, event.File{File: event.Attachment{Name: f.Name, MediaType: f.MediaType, Data: data}})
	}
	if text := cmp.Or(m.Quote.Text, earlier.Text, earlier.Caption); text != "" {
		inputs = append(inputs, reply.Quoted("The message that this one replies to", cmp.Or(earlier.From.name(), "Somebody")+": "+text))
	}
	return inputs, nil
}

// signInText stands in a group for a request to sign in, whose link is for one person.
const signInText = "You need to sign in first. I send the link only in a private chat, so if none comes, write to me there, and then ask again here."

// tellOwner sends a text to the private chat of the session's owner, if that is a user.
func (s *sender) tellOwner(ctx context.Context, text string) error {
	info, err := s.session.Info(ctx)
	var private address
	if read, _ := fmt.Sscanf(info.Owner, "telegram:%d", &private.Chat); read == 0 || info.Owner == s.name {
		return err
	}
	return s.Call(ctx, "sendMessage", textMessage{address: private, Text: text}, nil)
}
