package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/errand/errand/internal/slacktest"
	"github.com/errand/errand/internal/telegramtest"
)

// A platform is where errand serve is a bot.
type platform struct {
	name string
	env  []string
	// open starts a mock of it, which lasts until the program ends, and returns the settings that lead there.
	open func() (chat, string)
}

// A chat is a platform as its people use it, each in private with the bot.
type chat interface {
	say(person int, text string)
	shown() []shown
}

// shown is one of the bot's messages.
type shown struct {
	text string
	// press uses one of its buttons, as the first person. It is nil if there are none.
	press func(label string)
}

func listen(mock http.Handler) string { return httptest.NewServer(mock).URL }

var slack = platform{"Slack", []string{"ERRAND_SLACK_TOKEN=" + slacktest.Token, "ERRAND_SLACK_APP_TOKEN=" + slacktest.AppToken}, func() (chat, string) {
	mock := slacktest.New()
	return slackChat{mock}, fmt.Sprintf("slack: {url: %q, everyone: true}", listen(mock)+"/api")
}}

type slackChat struct{ *slacktest.Workspace }

func (c slackChat) say(person int, text string) {
	c.Say(fmt.Sprint("U", person), fmt.Sprint("D", person), "", text)
}

func (c slackChat) shown() (all []shown) {
	for _, m := range c.Messages() {
		s := shown{text: m.Text}
		if len(m.Buttons) > 0 {
			s.press = func(label string) { c.Press("U0", m, label) }
		}
		all = append(all, s)
	}
	return all
}

var telegram = platform{"Telegram", []string{"ERRAND_TELEGRAM_TOKEN=" + telegramtest.Token}, func() (chat, string) {
	mock := telegramtest.New()
	return telegramChat{mock}, fmt.Sprintf("telegram: {url: %q, everyone: true, approvers: %d}", listen(mock), firstUser)
}}

const firstUser = 1

type telegramChat struct{ *telegramtest.API }

func (c telegramChat) say(person int, text string) { c.Say(int64(firstUser+person), text) }

func (c telegramChat) shown() (all []shown) {
	for _, m := range c.Messages() {
		s := shown{text: m.Text}
		if len(m.Buttons) > 0 {
			s.press = func(label string) { c.Press(firstUser, m, label) }
		}
		all = append(all, s)
	}
	return all
}

// answered returns once the bot has given n whole answers.
func answered(ctx context.Context, c chat, n int) error {
	return until(ctx, func() bool {
		count := 0
		for _, m := range c.shown() {
			if strings.Contains(m.text, lastWord) {
				count++
			}
		}
		return count >= n
	})
}

// served completes a feature whose job is done in a chat. Its prepare is given the platform's settings.
func (p platform) served(f feature, prepare func(j job, settings string) error, talk func(context.Context, job, chat) error) feature {
	chats := map[job]chat{}
	f.name, f.env = p.name+", "+f.name, p.env
	f.prepare = func(j job) error {
		var settings string
		chats[j], settings = p.open()
		return prepare(j, settings)
	}
	f.http = func(j job, c client) error { return talk(c.ctx, j, chats[j]) }
	return f
}

// crowd has many people write once each, one after another.
func (p platform) crowd() feature {
	prepare := func(j job, settings string) error {
		return j.configure("model: openai:m\nmodel-url: %s\n%s", j.talkingModel(), settings)
	}
	return p.served(feature{name: "many people", unit: "people", size: 100}, prepare, func(ctx context.Context, j job, c chat) error {
		return each(j.n, func(i int) error {
			c.say(i, prose(i, 10))
			return answered(ctx, c, i+1)
		})
	})
}

// conversation has one person write many times to a flow, which unlike a model is not sent the history each time.
// Slack has no such row, since it takes one message a second in a channel.
func (p platform) conversation() feature {
	f := flows()
	prepare := func(j job, settings string) error { return cmp.Or(f.prepare(j), j.configureMore(settings)) }
	return p.served(feature{name: "a conversation", unit: f.unit, size: f.size}, prepare, func(ctx context.Context, j job, c chat) error {
		return each(j.n, func(i int) error {
			c.say(0, "hello")
			return answered(ctx, c, i+1)
		})
	})
}

// changeSet shows many writes as a card, which is approved with its button.
func (p platform) changeSet() feature {
	prepare := func(j job, settings string) error { return j.withCreator("/api/1", settings) }
	return p.served(feature{name: "change set", unit: "rows", size: 200, sends: http.MethodPost}, prepare, func(ctx context.Context, _ job, c chat) error {
		c.say(0, request(1))
		approve := func() bool {
			for _, m := range c.shown() {
				if m.press != nil {
					m.press("Approve")
					return true
				}
			}
			return false
		}
		return cmp.Or(until(ctx, approve), answered(ctx, c, 1))
	})
}
