package openapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/tokenhttp"
)

// maxTokens bounds the cache, which grows with the users of Config.Credentials.
const maxTokens = 10_000

// token is an OAuth2 access token.
type token struct {
	*oauth2.Token
	refused atomic.Bool // by the API, before it was due to expire
}

// tokenSlot holds the token of one client and set of scopes.
type tokenSlot struct {
	turn    chan struct{} // a lock for which waiting can be cancelled
	fetch   func(context.Context) (*oauth2.Token, error)
	current *token
}

// tokenCache lets calls share tokens. The zero value is ready to use.
type tokenCache struct {
	mu    sync.Mutex
	slots map[[4]string]*tokenSlot
}

func (c *tokenCache) slot(address string, g grant) *tokenSlot {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [4]string{address, g.flow, g.secret, strings.Join(g.scopes, " ")}
	if c.slots[key] == nil {
		if c.slots == nil || len(c.slots) >= maxTokens {
			c.slots = map[[4]string]*tokenSlot{}
		}
		c.slots[key] = &tokenSlot{turn: make(chan struct{}, 1), fetch: g.fetcher(address)}
	}
	return c.slots[key]
}

// fetcher returns the function that trades the grant's secret for a token.
func (g grant) fetcher(address string) func(context.Context) (*oauth2.Token, error) {
	name, secret, _ := strings.Cut(g.secret, ":")
	if g.flow != passwordFlow {
		return (&clientcredentials.Config{ClientID: name, ClientSecret: secret, TokenURL: address, Scopes: g.scopes}).Token
	}
	// With this style the library adds no client of its own, so net/http presents
	// the one in the address, if there is one.
	client := oauth2.Config{Endpoint: oauth2.Endpoint{TokenURL: address, AuthStyle: oauth2.AuthStyleInParams}, Scopes: g.scopes}
	return func(ctx context.Context) (*oauth2.Token, error) {
		return client.PasswordCredentialsToken(ctx, name, secret)
	}
}

// tokenURL returns where a grant's secret is traded for a token.
func (op *operation) tokenURL(g grant) (*url.URL, error) {
	written := cmp.Or(op.api.config.TokenURL, g.tokenURL)
	address, err := op.oauthURL(written)
	if written == "" || errors.Is(err, errBadOAuthURL) {
		return nil, fmt.Errorf("the scheme %s has no valid token URL; set token-url (Config.TokenURL)", g.id)
	}
	return address, err
}

var errBadOAuthURL = errors.New("the document's OAuth address is not valid")

// oauthURL returns the whole address of one of the provider's endpoints.
func (op *operation) oauthURL(written string) (*url.URL, error) {
	config := op.api.config
	server, err := op.server(op.api.auth.placeholders())
	if err != nil {
		return nil, err
	}
	address, err := server.Parse(written)
	if err != nil {
		return nil, errBadOAuthURL
	}
	if config.BaseURL == "" || written == config.TokenURL || !isURL(written) {
		return address, nil
	}
	// An endpoint on the document's own server moves with that server. Otherwise a
	// secret for staging would be sent to production.
	for _, candidate := range op.documentServers(nil) {
		old, err := parseServer(candidate)
		if err != nil || !redact.SameOrigin(old, address) {
			continue
		}
		address.Scheme, address.Host = server.Scheme, server.Host
		if rest, under := strings.CutPrefix(address.Path, strings.TrimRight(old.Path, "/")+"/"); under {
			address.Path = strings.TrimRight(server.Path, "/") + "/" + rest
		}
		break
	}
	return address, nil
}

// token returns a valid token for a grant, asking for one if it must.
func (op *operation) token(ctx context.Context, g grant) (*token, error) {
	config := op.api.config
	address, err := op.tokenURL(g)
	if err != nil {
		return nil, err
	}
	if config.Scopes != nil {
		g.scopes = config.Scopes
	}
	slot := op.api.auth.tokens.slot(address.String(), g)
	select {
	case slot.turn <- struct{}{}:
		defer func() { <-slot.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if t := slot.current; t != nil && t.Valid() && !t.refused.Load() {
		return t, nil
	}
	fresh, err := slot.fetch(tokenhttp.Context(ctx, config.Client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		err = fmt.Errorf("%s; check --api-auth %s", joinSome(": ", statusLine(refusal.Response), refusal.ErrorCode, refusal.ErrorDescription), g.id)
	}
	if err != nil {
		return nil, fmt.Errorf("getting an OAuth2 token from %s: %w", address.Host, withoutURL(err))
	}
	slot.current = &token{Token: fresh}
	return slot.current, nil
}
