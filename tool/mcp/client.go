// Package mcp speaks the Model Context Protocol both ways. [Connect] turns MCP
// servers into tools, and [NewServer] serves any catalogue to other agents.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	derived "github.com/errand/errand/internal/recent"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// maxMessageSize bounds one message in either direction.
const maxMessageSize = 64 << 20

// ClientConfig adjusts a [Client]. Its zero value works.
type ClientConfig struct {
	// Logger gets what servers print besides their messages, at the debug level,
	// and warnings. Nil discards them.
	Logger *slog.Logger
	// StartTimeout bounds starting a server and listing its tools. 0 means two
	// minutes, since a launcher may first have to install it.
	StartTimeout time.Duration
	// Patience is how long a call is kept open while its server waits for a
	// person's answer. 0 means 15 minutes.
	Patience time.Duration
	// Keyring, if set, lets people sign in to the remote servers that ask for it.
	Keyring *oauth.Keyring
	// Optional has [Connect] succeed even if no server can be used.
	Optional bool

	// Tests shorten these.
	stragglerTime, retryTime time.Duration
}

// Client is a [tool.Source] of the tools of MCP servers. Each tool is tagged with
// its server's name. A server that has died is started again by the next call.
type Client struct {
	upstreams []*upstream
	// unusable has the faults of the servers whose settings are wrong.
	unusable []error
	joined   derived.Cache[[]view, []*tool.Tool]
}

// stragglerTime is how long [Connect] waits for the rest, once one server is ready.
const stragglerTime = 30 * time.Second

// Connect starts or reaches the servers and lists their tools. The context bounds
// only that; the servers run until [Client.Close]. It fails only if none can be used.
// Otherwise each that fails is a warning, and is tried again while the client is in use.
func Connect(ctx context.Context, servers Servers, config ClientConfig) (*Client, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.StartTimeout = cmp.Or(config.StartTimeout, 2*time.Minute)
	config.Patience = cmp.Or(config.Patience, 15*time.Minute)
	config.stragglerTime, config.retryTime = cmp.Or(config.stragglerTime, stragglerTime), cmp.Or(config.retryTime, retryTime)
	c := new(Client)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if servers[name].Disabled {
			continue
		}
		for _, key := range servers[name].unread {
			config.Logger.Warn(fmt.Sprintf("MCP server %s: errand does not know the key %q, and goes on without it", name, key))
		}
		u, err := newUpstream(name, servers[name], config)
		if err != nil {
			c.unusable = append(c.unusable, fmt.Errorf("MCP server %s: %w", name, err))
			continue
		}
		c.upstreams = append(c.upstreams, u)
	}
	c.start(ctx, config.stragglerTime)
	problems := c.Problems()
	if none := len(problems) > 0 && len(problems) == len(c.unusable)+len(c.upstreams); ctx.Err() != nil || none && !config.Optional {
		return nil, errors.Join(errors.Join(problems...), context.Cause(ctx), c.Close())
	}
	for _, problem := range problems {
		config.Logger.Warn(fmt.Sprintf("%v; going on without its tools", problem))
	}
	return c, nil
}

func (c *Client) start(ctx context.Context, patience time.Duration) {
	started := make(chan *upstream, len(c.upstreams))
	for _, u := range c.upstreams {
		u.work.Go(func() {
			u.start()
			started <- u
		})
	}
	var late <-chan time.Time
	for range c.upstreams {
		select {
		case u := <-started:
			if late == nil && u.failure() == nil {
				late = time.After(patience)
			}
		case <-late:
			return
		case <-ctx.Done():
			return
		}
	}
}

// Problems says why each server that cannot be used now has no tools.
func (c *Client) Problems() []error {
	problems := slices.Clone(c.unusable)
	for _, u := range c.upstreams {
		if err := u.failure(); err != nil && !u.locked() {
			problems = append(problems, u.explain(err))
		}
	}
	return problems
}

// Partial reports whether some tools are not known yet, since their server has
// failed or lists them only to a person who has signed in.
func (c *Client) Partial() bool {
	return len(c.unusable) > 0 || slices.ContainsFunc(c.upstreams, func(u *upstream) bool { return u.failure() != nil })
}

// Tools returns the servers' tools for the caller. A list is read anew if its server
// has announced a change, or once the time that it gave for it is past.
func (c *Client) Tools(ctx context.Context) (_ []*tool.Tool, err error) {
	views := make([]view, len(c.upstreams))
	for i, u := range c.upstreams {
		if views[i], err = u.view(ctx); err != nil {
			return nil, err
		}
	}
	same := func(a, b []view) bool { return slices.EqualFunc(a, b, view.equal) }
	return c.joined.Get(views, same, func() ([]*tool.Tool, error) { return c.join(views), nil })
}

// Close ends open calls and stops the servers that the client started, with any
// processes that they started in turn.
func (c *Client) Close() error {
	var all sync.WaitGroup
	for _, u := range c.upstreams {
		all.Go(u.close)
	}
	all.Wait()
	return nil
}

func implementation() *sdk.Implementation {
	version := "devel"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(info.Main.Version, version)
	}
	return &sdk.Implementation{Name: "errand", Version: version}
}
