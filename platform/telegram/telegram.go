// Package telegram makes a runtime a Telegram bot. Each chat has a session.
// Text, files, photos and voice go in; replies come out as they are written,
// with buttons for options and approvals.
package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/throttle"
)

// Config is a bot's settings. Only Token is required, but then nobody is answered.
type Config struct {
	// Token is the one that @BotFather gave.
	Token string
	// Allow lists the ids of the users who may write. Others are ignored, and
	// their ids are logged. Everyone lets anybody write.
	Allow    []int64
	Everyone bool
	// Approvers lists the users who may approve a call. Nil means those in Allow.
	Approvers []int64

	// Callers makes each user the caller "telegram:" and their id, with a session of
	// their own in each chat. Otherwise the bot owns one session for each chat, which
	// a group shares. Roles lists the users who hold each role, and turns Callers on.
	// They may write, and answer what a rule gives to their role.
	Callers bool
	Roles   map[string][]int64

	// Webhook is the public URL at which the bot is served as an [http.Handler].
	// Without one it polls.
	Webhook string

	// Transcriber turns voice messages into text. Without one they are files.
	Transcriber model.Transcriber
	// Speaker, if set, also speaks the replies to a voice message.
	Speaker model.Speaker

	// Pace is the time between edits of a reply that is being written, and between
	// looks for what other processes have stored. Zero means a second.
	Pace time.Duration
	// Lease is how long a silent process stays in charge. Zero means ten seconds.
	Lease time.Duration

	// BaseURL defaults to https://api.telegram.org.
	BaseURL string
	// Client defaults to [http.DefaultClient].
	Client *http.Client
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Bot connects a runtime to Telegram.
type Bot struct {
	rt      *errand.Runtime
	config  Config
	log     *slog.Logger
	secrets redact.Secrets
	// name is "telegram:" and the bot's id. It owns the chats' sessions, unless callers do.
	name string
	box  *outbox.Outbox
	// username is set once Telegram has told it.
	username atomic.Pointer[string]
	// groupDrafts leaves a quarter of a group's 20 messages a minute for whole replies.
	groupDrafts throttle.Limit
}

// New returns a bot. It starts nothing: see [Bot.Run].
func New(rt *errand.Runtime, config Config) (*Bot, error) {
	config.Token = strings.TrimSpace(config.Token)
	if ok, _ := regexp.MatchString(`^\d+:[\w-]+$`, config.Token); !ok {
		return nil, errors.New("the Telegram token is not of the form 123456:SECRET: copy all of it from @BotFather")
	}
	if config.Approvers == nil {
		config.Approvers = config.Allow
	}
	config.Callers = config.Callers || len(config.Roles) > 0
	config.Pace = cmp.Or(config.Pace, time.Second)
	config.Lease = cmp.Or(config.Lease, 10*time.Second)
	config.BaseURL = strings.TrimSuffix(cmp.Or(config.BaseURL, "https://api.telegram.org"), "/")
	config.Client = cmp.Or(config.Client, http.DefaultClient)
	id, secret, _ := strings.Cut(config.Token, ":")
	b := &Bot{rt: rt, config: config, name: "telegram:" + id, secrets: redact.New(config.Token, secret)}
	b.log = cmp.Or(config.Logger, slog.Default()).With("bot", b.name)
	b.groupDrafts = throttle.Limit{Rate: rate.Every(4 * config.Pace), Burst: 1}
	b.box = outbox.New(outbox.Config{
		Runtime: rt, Platform: "Telegram", Name: b.name, Owner: b.sharedOwner(), Public: config.Everyone, Pace: config.Pace, Lease: config.Lease, Log: b.log,
		Deliver: b.deliver, Migrate: b.migrate,
		RetryAfter: func(err error) time.Duration { return refusalIn(err).retryAfter() },
		Final:      func(err error) bool { return refusalIn(err).final() },
	})
	return b, nil
}

// Run receives and replies until ctx ends. Every process that shares the store
// may call it: one is in charge at a time, and another takes over if it dies. It
// fails only if Telegram refuses the token or the webhook. Call
// [errand.Runtime.Work] too, for timers and for runs that a crash cut short.
func (b *Bot) Run(ctx context.Context) error {
	return b.box.Run(ctx, func(ctx context.Context) error {
		if b.config.Webhook == "" {
			return b.poll(ctx)
		}
		return b.register(ctx)
	})
}

// Session returns the session that a chat has now, to send it a signal or
// publish to it. What it then says reaches the chat. With [Config.Callers], only a
// private chat has one such session.
func (b *Bot) Session(ctx context.Context, chatID int64) (*errand.Session, error) {
	if b.config.Callers && (address{Chat: chatID}).isGroup() {
		return nil, errors.New("each person in a group has a session of their own: give the id of a private chat")
	}
	c, err := b.openChat(ctx, address{Chat: chatID}, user{ID: chatID})
	if err != nil {
		return nil, err
	}
	return b.rt.Session(c.session().ID()).OwnedBy(cmp.Or(b.sharedOwner(), c.user.String())), nil
}

func (b *Bot) mayWrite(user int64) bool {
	return b.config.Everyone || slices.Contains(b.config.Allow, user) || b.mayApprove(user) || b.rolesOf(user) != nil
}

func (b *Bot) mayApprove(user int64) bool { return slices.Contains(b.config.Approvers, user) }

// An address is a chat, or one topic of a forum.
type address struct {
	Chat  int64 `json:"chat_id"`
	Topic int64 `json:"message_thread_id,omitzero"`
}

func (a address) isGroup() bool { return a.Chat < 0 }

// id names a chat's record, and is part of the ids of its sessions.
func (a address) id() string { return fmt.Sprintf("%d:%d", a.Chat, a.Topic) }

func (b *Bot) sessionID(a address, key string) string { return b.name + ":" + a.id() + ":" + key }

// place is the reverse of sessionID.
func (b *Bot) place(session string) (a address, key string, ok bool) {
	_, err := fmt.Sscanf(session, b.name+":%d:%d:%s", &a.Chat, &a.Topic, &key)
	return a, key, err == nil
}
