package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/account"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// This file gives each person a connection of their own, where they sign in to a
// server or its headers name their claims. A server may tie a session to its user,
// and list other tools for each.

// idleTime is how long a person's connection outlives its last use.
const idleTime = 30 * time.Minute

// signsIn reports whether people may have tokens of their own for the server.
func (u *upstream) signsIn() bool {
	isAuthorization := func(name string) bool { return strings.EqualFold(name, "Authorization") }
	address, _ := url.Parse(u.endpoint.URL) // checked with the endpoint
	return u.config.Keyring != nil && u.endpoint.URL != "" && address.User == nil &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(u.endpoint.Headers)), isAuthorization)
}

func (u *upstream) account(ctx context.Context, call tool.Call) *oauth.Account {
	address, _ := url.Parse(u.endpoint.URL)
	service := oauth.Service{Name: u.name, Address: strings.TrimSuffix(u.endpoint.URL, "/"), Config: *cmp.Or(u.endpoint.OAuth, new(oauth.Config))}
	if u.name != address.Host {
		service.Name += " at " + address.Host
	}
	if service.Config.Flow == oauth.Forward {
		service.Provider = &oauth.Provider{Config: service.Config}
	}
	return u.config.Keyring.Account(ctx, service, call)
}

// callerHeaders fills in the headers that name a caller's claims.
func (u *upstream) callerHeaders(ctx context.Context) (headers map[string]string, err error) {
	headers = map[string]string{}
	for name, template := range u.claimHeaders {
		headers[name], err = claims.Header(template, tool.CallerOf(ctx))
		if err != nil {
			return nil, fmt.Errorf("the header %s: %w", name, err)
		}
	}
	return headers, nil
}

// remoteFor returns the connection of a caller, with a token if they have one.
func (u *upstream) remoteFor(ctx context.Context, own *oauth.Account, token string) (*remote, error) {
	headers, err := u.callerHeaders(ctx)
	if err != nil || token == "" && len(headers) == 0 {
		return u.shared, err
	}
	key := fmt.Sprintf("%q", headers)
	if token != "" {
		key += " as " + own.Holder()
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.life.Err() != nil {
		return nil, errClosed
	}
	r := u.personal[key]
	if r == nil {
		r = u.newRemote(headers)
		u.personal[key] = r
		r.idle = time.AfterFunc(idleTime, func() { u.retire(key, r) })
	}
	r.idle.Reset(idleTime + u.config.Patience)
	r.present(token)
	return r, nil
}

// retire closes an idle connection, unless a call is still open on it.
func (u *upstream) retire(key string, r *remote) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.life.Err() != nil || u.personal[key] != r:
	case r.running.Load() > 0:
		r.idle.Reset(idleTime)
	default:
		delete(u.personal, key)
		u.work.Go(r.close)
	}
}

// as does something on the connection of a call's owner. After a refusal, which
// says that nothing was done, it tries again with a new token or has them sign in.
func (u *upstream) as(ctx context.Context, call tool.Call, do func(*remote) error) (err error) {
	var own *oauth.Account
	var token string
	if u.signsIn() {
		own = u.account(ctx, call)
		token, err = own.Token(ctx)
	}
	for renewed := false; err == nil; renewed = true {
		var r *remote
		if r, err = u.remoteFor(ctx, own, token); err != nil {
			break
		}
		err = do(r)
		refusal, refused := errors.AsType[*challenge](err)
		switch {
		case !refused || own == nil || errors.Is(err, tool.ErrUnknownOutcome):
			return err
		case token != "" && !refusal.wantsScope && !renewed:
			token, err = own.Renew(ctx, token)
			if !isSignIn(err) || u.endpoint.OAuth != nil && u.endpoint.OAuth.Flow == oauth.Forward {
				continue
			}
		}
		r.stale.Store(true) // they may come back as another account
		return u.ask(ctx, own, refusal)
	}
	return err
}

// ask has a person sign in. The provider is looked up each time, since it may have changed.
func (u *upstream) ask(ctx context.Context, own *oauth.Account, refusal *challenge) error {
	config := *cmp.Or(u.endpoint.OAuth, new(oauth.Config))
	if config.Flow == oauth.Forward {
		return cmp.Or[error](own.Ask(ctx, oauth.Provider{Config: config}), refusal)
	}
	provider, err := discover(ctx, u.endpoint.URL, config, refusal)
	if errors.Is(err, errNoSignIn) {
		return err
	}
	if err != nil {
		return fmt.Errorf(`it wants a token, but %w: under "oauth" give authorization-url and token-url, or give a token under "headers"`, err)
	}
	if refusal != nil && refusal.wantsScope {
		if has, err := own.Has(ctx, provider.Scopes); has || err != nil {
			return cmp.Or(err, fmt.Errorf("%w, which signing in does not give", refusal))
		}
	}
	return own.Ask(ctx, provider)
}

func isSignIn(err error) bool {
	_, is := errors.AsType[*tool.SignIn](err)
	return is
}

// ownListing returns what the server lists for a person, or nil if that is what
// it lists for all. It asks nobody to sign in.
func (u *upstream) ownListing(ctx context.Context, v *visit.Visit) (*listing, error) {
	call := tool.Call{Owner: v.Caller.ID, Session: v.Session}
	if !u.signsIn() {
		r, err := u.remoteFor(ctx, nil, "")
		if err != nil || r == u.shared { // a caller who lacks a claim is told when they call
			return nil, nil //nolint:nilerr // see above
		}
		return r.list(ctx)
	}
	own := u.account(ctx, call)
	token, err := own.Held(ctx)
	if err != nil {
		return nil, err
	}
	if token == "" && len(u.claimHeaders) == 0 {
		return u.recall(ctx, own), nil
	}
	var list *listing
	err = u.as(ctx, call, func(r *remote) (err error) {
		list, err = r.list(ctx)
		if err == nil && token != "" && r.remembered.Swap(list) != list {
			u.remember(ctx, own, list)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		list = u.recall(ctx, own)
	}
	if list != nil || isSignIn(err) {
		return list, nil
	}
	return nil, err
}

// remember keeps a person's tools, so that their calls can wait for a new sign-in on any node.
func (u *upstream) remember(ctx context.Context, own *oauth.Account, list *listing) {
	data, err := json.Marshal(list, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil {
		err = own.Remember(ctx, data)
	}
	if err != nil {
		u.config.Logger.Debug("a person's list of tools was not kept", "error", err)
	}
}

func (u *upstream) recall(ctx context.Context, own *oauth.Account) *listing {
	if !u.locked() {
		return nil
	}
	list := new(listing)
	data, err := own.Recall(ctx)
	if err != nil || json.Unmarshal(data, list, jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	list.Tools = slices.DeleteFunc(list.Tools, func(l listed) bool { return !u.endpoint.uses(u.name, l.Name) })
	return list
}

// signInTool stands for the tools of a server that lists none without a token.
func (u *upstream) signInTool() *tool.Tool {
	return &tool.Tool{
		Name: names.Legal("sign_in_" + u.name), Tags: []string{u.name}, ReadOnly: true, SignIn: u.signIn,
		Description: fmt.Sprintf("Sign in to the MCP server %s (%s), whose tools are listed only after that. Call it if a request needs them and they are missing.", u.name, u.target.Address),
		Run: func(ctx context.Context, call tool.Call) (tool.Result, error) {
			var list *listing
			err := u.as(ctx, call, func(r *remote) (err error) {
				list, err = r.list(ctx)
				return err
			})
			if err != nil {
				return tool.Result{}, u.explain(err)
			}
			const few = 50
			var some []string
			for _, l := range list.Tools[:min(few, len(list.Tools))] {
				some = append(some, l.Name)
			}
			return tool.Result{Value: jsonptr.Quote(fmt.Sprintf("Signed in. Its %d tools can now be used, among them: %s", len(list.Tools), strings.Join(some, ", ")))}, nil
		},
	}
}

// signIn is the SignIn of the server's tools.
func (u *upstream) signIn(ctx context.Context, call tool.Call, answer jsontext.Value) error {
	return u.account(ctx, call).SignIn(ctx, answer)
}

// targetFor counts a person's token as that person, so that an approval outlives it.
func (u *upstream) targetFor(ctx context.Context, call tool.Call) (tool.Target, error) {
	target := u.target
	headers, err := u.callerHeaders(ctx)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		as := account.OfHeader(name, headers[name])
		target.Identity, target.Fingerprint = strings.Trim(target.Identity+", "+as.Name, ", "), account.Digest(target.Fingerprint, as.Key)
	}
	if err != nil || !u.signsIn() {
		return target, err
	}
	own := u.account(ctx, call)
	inUse, err := own.InUse(ctx)
	if inUse {
		target.Identity = own.Identity()
	}
	return target, err
}

// Accounts returns an owner's account at each server that people sign in to, ready
// for [oauth.Account.Login]. The error says why any other has none.
func (c *Client) Accounts(ctx context.Context, owner string) (accounts []*oauth.Account, err error) {
	for _, u := range c.upstreams {
		why := errors.New("it is a program, or has credentials in its settings, so nobody signs in to it")
		refusal, refused := errors.AsType[*challenge](u.failure())
		if u.signsIn() {
			why = u.failure()
		}
		if u.signsIn() && (why == nil || refused) {
			own := u.account(ctx, tool.Call{Owner: owner})
			if why = u.ask(ctx, own, refusal); isSignIn(why) {
				accounts = append(accounts, own)
				continue
			}
		}
		err = errors.Join(err, u.explain(why))
	}
	return accounts, err
}
