package oauth

import (
	"context"
	"reflect"
	"slices"

	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// Pocket keeps what a service has handed to one session, for that session's later
// calls. It is encrypted like any token, and erased with the session.
type Pocket struct {
	keyring *Keyring
	key     store.Key
}

// Contents is what a [Pocket] holds.
type Contents struct {
	// As tells apart the credentials under which the rest was received.
	As string
	// Cookies are Set-Cookie lines.
	Cookies []string
	// Token is what a login operation returned.
	Token string
}

// Pocket returns that of a call's session for an address. Sub-agents share their root's.
func (k *Keyring) Pocket(ctx context.Context, address string, call tool.Call) *Pocket {
	return &Pocket{k, store.Key{Session: rootOf(ctx, call), Owner: call.Owner, Name: "pocket:" + account.Digest(address)[:20]}}
}

// Read returns the contents.
func (p *Pocket) Read(ctx context.Context) (Contents, error) {
	c, _, err := read[Contents](ctx, p.keyring, p.key)
	return c, err
}

// Change edits the contents, again if another call did so meanwhile.
func (p *Pocket) Change(ctx context.Context, edit func(*Contents)) error {
	_, err := update(ctx, p.keyring, p.key, func(c *Contents) error {
		before := *c
		c.Cookies = slices.Clone(c.Cookies)
		edit(c)
		if reflect.DeepEqual(*c, before) {
			return errUnchanged
		}
		return nil
	})
	return err
}
