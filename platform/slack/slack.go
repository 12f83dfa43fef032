// Package slack makes a runtime a Slack app. A mention or a direct message begins
// a session, in which the person who wrote is the caller. Replies come out as they
// are written, change sets and questions have buttons and forms, and approvers can
// be asked in a channel of their own.
//
// It is tested against a mock of Slack's API, and has not met Slack itself.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	api "github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"github.com/errand/errand"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/throttle"
)

// Config is an app's settings. It needs Token, and AppToken or SigningSecret.
type Config struct {
	// Token is the bot's, which begins with "xoxb-".
	Token string
	// AppToken, which begins with "xapp-", turns on Socket Mode.
	AppToken string
	// SigningSecret lets the bot take Slack's requests as an [http.Handler].
	SigningSecret string

	// Allow lists who may write, by the ids of users (U…) and of user groups (S…).
	// Whoever has a role may too. Everyone adds all full members of the workspace,
	// but not its guests, or people from other workspaces in a shared channel.
	Allow    []string
	Everyone bool
	// Roles lists the users and user groups that hold each role.
	Roles map[string][]string
	// Approvals gives, by role, the id of the channel in which its holders are asked.
	Approvals map[string]string

	// Pace is the time between edits of a reply that is being written, and between
	// looks for what other processes have stored. Zero means a second.
	Pace time.Duration
	// Lease is how long a silent process stays in charge. Zero means ten seconds.
	Lease time.Duration

	// BaseURL defaults to https://slack.com/api.
	BaseURL string
	// Client defaults to [http.DefaultClient].
	Client *http.Client
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

func (c Config) filled() Config {
	c.Token, c.AppToken, c.SigningSecret = strings.TrimSpace(c.Token), strings.TrimSpace(c.AppToken), strings.TrimSpace(c.SigningSecret)
	c.Pace = cmp.Or(c.Pace, time.Second)
	c.Lease = cmp.Or(c.Lease, 10*time.Second)
	c.BaseURL = strings.TrimSuffix(cmp.Or(c.BaseURL, "https://slack.com/api"), "/")
	c.Client = cmp.Or(c.Client, http.DefaultClient)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

// listed returns every user and user group that the settings name.
func (c Config) listed() []string {
	return slices.Concat(append(slices.Collect(maps.Values(c.Roles)), c.Allow)...)
}

func (c Config) check() error {
	switch {
	case !strings.HasPrefix(c.Token, "xoxb-"):
		return errors.New("the Slack token does not begin with xoxb-: copy the Bot User OAuth Token from the app's OAuth & Permissions page")
	case c.AppToken == "" && c.SigningSecret == "":
		return errors.New("no message can reach the Slack bot: give an app-level token for Socket Mode, or the app's signing secret")
	case c.AppToken != "" && !strings.HasPrefix(c.AppToken, "xapp-"):
		return errors.New("the Slack app-level token does not begin with xapp-: make one with the scope connections:write on the app's Basic Information page")
	}
	// Names can be changed, and taken by somebody else.
	member, channel := regexp.MustCompile(`^[UWS][A-Z0-9]+$`), regexp.MustCompile(`^[CG][A-Z0-9]+$`)
	for _, id := range c.listed() {
		if !member.MatchString(id) {
			return fmt.Errorf("%q is not the id of a Slack user (U…) or user group (S…): copy it from the profile", id)
		}
	}
	for role, id := range c.Approvals {
		if !channel.MatchString(id) {
			return fmt.Errorf("%q is not the id of a Slack channel (C…): copy it from the channel's details", id)
		}
		if len(c.Roles[role]) == 0 {
			return fmt.Errorf("approvals for the role %q go to a Slack channel, but nobody holds it: list its users or user groups under roles", role)
		}
	}
	return nil
}

// Bot connects a runtime to one Slack workspace.
type Bot struct {
	rt     *errand.Runtime
	config Config
	log    *slog.Logger
	api    *api.Client
	// installed is set once Slack has said whose the token is.
	installed atomic.Pointer[app]
	people    directory
	turns     turns

	// posts keeps to Slack's one message a second in a channel. Drafts leaves a fifth
	// of the workspace's 50 edits a minute for whole replies and cards.
	posts, drafts throttle.Limit
	// notices keeps a message that Slack delivers again from being refused again.
	notices throttle.Limit
}

// An app is a bot that knows who it is.
type app struct {
	*Bot
	user, team string
	box        *outbox.Outbox
}

// New returns a bot. It starts nothing: see [Bot.Run].
func New(rt *errand.Runtime, config Config) (*Bot, error) {
	config = config.filled()
	if err := config.check(); err != nil {
		return nil, err
	}
	return &Bot{
		rt: rt, config: config, log: config.Logger.With("bot", "slack"), api: newClient(config),
		posts:   throttle.Limit{Rate: rate.Every(config.Pace), Burst: 3},
		drafts:  throttle.Limit{Rate: rate.Every(config.Pace * 3 / 2), Burst: 2},
		notices: throttle.Limit{Rate: rate.Every(time.Hour), Burst: 1},
	}, nil
}

// Run sends replies, and with an AppToken receives, until ctx ends. Every process
// that shares the store may call it: one is in charge at a time, and another takes
// over if it dies. It fails only if Slack refuses a token. Call [errand.Runtime.Work]
// too, for timers and for runs that a crash cut short.
func (b *Bot) Run(ctx context.Context) error {
	for failures := 0; ; failures++ {
		a, err := b.identify(ctx)
		switch {
		case err == nil:
			return a.box.Run(ctx, a.receive)
		case badToken(err):
			return fmt.Errorf("the Slack token was refused: %w", err)
		case !b.delivery().BackOff(ctx, failures, "cannot reach Slack", err):
			return nil
		}
	}
}

func (b *Bot) identify(ctx context.Context) (*app, error) {
	if a := b.installed.Load(); a != nil {
		return a, nil
	}
	self, err := b.api.AuthTestContext(ctx)
	if err != nil {
		return nil, err
	}
	a := &app{Bot: b, user: self.UserID, team: self.TeamID}
	delivery := b.delivery()
	delivery.Name, delivery.Deliver = prefix+a.user, a.deliver
	a.box = outbox.New(delivery)
	b.installed.CompareAndSwap(nil, a)
	return b.installed.Load(), nil
}

func (b *Bot) delivery() outbox.Config {
	return outbox.Config{Runtime: b.rt, Platform: "Slack", Pace: b.config.Pace, Lease: b.config.Lease, Log: b.log, RetryAfter: retryAfter, Final: final}
}

// prefix begins the ids of sessions, callers and messages.
const prefix = "slack:"

// A place is a thread, or with no Thread the channel itself.
type place struct{ Channel, Thread string }

func (p place) direct() bool { return strings.HasPrefix(p.Channel, "D") }

// A seat is one person in one place. Each has a session of their own there, so
// nobody's words ever run with somebody else's rights.
type seat struct {
	place
	User string
}

// sessionID ends in the thread or, for direct messages outside any, in a key that a reset changes.
func (a *app) sessionID(s seat, key string) string {
	return strings.Join([]string{a.box.Name, s.Channel, s.User, s.Thread, key}, ":")
}

// seatOf is the reverse of sessionID.
func (a *app) seatOf(session string) (s seat, ok bool) {
	rest, ours := strings.CutPrefix(session, a.box.Name+":")
	parts := strings.Split(rest, ":")
	if !ours || len(parts) != 4 {
		return s, false
	}
	return seat{place{parts[0], parts[2]}, parts[1]}, true
}
