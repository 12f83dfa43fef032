// Package outbox takes what sessions say to a chat platform: in order, from one
// process at a time, and on from where it was after a restart.
//
// It reads the sessions' logs, and is no subscriber of package notify. That would add
// a write to the commits of every session, a chat's or not, and it has no live text.
package outbox

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
)

// Config is what an outbox must know of a bot and its platform.
type Config struct {
	Runtime *errand.Runtime
	// Platform is the platform's name, for people.
	Platform string
	// Name is the id of the session whose lease puts a process in charge. With a
	// colon, it begins the ids of the bot's other sessions.
	Name string
	// Owner, if they all have the same, spares looking through other sessions.
	Owner string
	// Public says that strangers use the bot.
	Public bool
	// Pace is the time between drafts, and between looks for what other processes
	// have stored. Lease is how long a silent process stays in charge.
	Pace, Lease time.Duration
	Log         *slog.Logger

	// Deliver calls [Send] with the session's chat. After an error it is called again.
	Deliver func(context.Context, *errand.Session) error
	// RetryAfter returns how long an error asks to wait, or zero.
	RetryAfter func(error) time.Duration
	// Final reports whether the same request would always be refused.
	Final func(error) bool
	// Migrate, if set, may supply a record that is missing.
	Migrate func(context.Context, store.Key) error
}

// An Outbox serves one bot.
type Outbox struct {
	Config
	// nudges spare a session that was just written to the wait for the next sweep.
	nudges chan string
}

// New returns an outbox. It starts nothing.
func New(config Config) *Outbox { return &Outbox{Config: config, nudges: make(chan string, 256)} }

// Run sends replies, and calls receive, whenever this process is in charge. It
// returns when ctx ends or receive fails.
func (o *Outbox) Run(ctx context.Context, receive func(context.Context) error) error {
	return o.whenInCharge(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		var replying sync.WaitGroup
		defer replying.Wait()
		defer cancel()
		replying.Go(func() { o.sendReplies(ctx) })
		return receive(ctx)
	})
}

// BackOff waits after a number of failures in a row: as long as the platform has
// asked, or else twice as long each time. It returns false once ctx has ended.
func (c Config) BackOff(ctx context.Context, failures int, what string, err error) bool {
	if ctx.Err() != nil {
		return false
	}
	wait := cmp.Or(c.RetryAfter(err), c.Pace<<min(failures, 6))
	c.Log.Warn(what, "error", err, "next_try_in", wait)
	return pause.For(ctx, wait)
}
