// Package oidc lets a server know people by the tokens of an OpenID Connect
// provider, and lets its console sign them in there.
package oidc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"

	"github.com/errand/errand/server"
)

// Config describes a provider. It needs Issuer, and Audience or ClientID.
type Config struct {
	// Issuer is the provider's URL, exactly as its tokens give it in "iss".
	Issuer string
	// Audience lists this server's names. A token counts if its "aud" has one of them.
	// Empty means ClientID.
	Audience []string
	// Roles is the claim that holds a person's roles, or a path such as
	// "realm_access.roles". Empty means "roles".
	Roles string

	// ClientID, if set, lets the console sign people in. The client's redirect URI is
	// the console's address. A public client has no ClientSecret.
	ClientID, ClientSecret string
	// Scopes are what the console asks for besides "openid". Empty means "profile" and
	// "email", with "offline_access" and the name in Roles if the provider lists them.
	Scopes []string

	// Transport makes the requests to the provider. Nil means [http.DefaultTransport].
	Transport http.RoundTripper
}

// patience is how long the provider may take to answer.
const patience = 10 * time.Second

// Provider is a [server.Provider].
type Provider struct {
	config Config
	// public fetches the provider's documents, and client makes all other requests.
	public, client *http.Client

	discovering singleflight.Group
	discovered  atomic.Pointer[discovery]
}

// New checks config, and makes no request. A server thus starts while its
// provider is down, and takes tokens as soon as it is up.
func New(config Config) (*Provider, error) {
	if !isWebAddress(config.Issuer) {
		return nil, fmt.Errorf("the issuer %q is not a URL such as https://login.example.com", config.Issuer)
	}
	if len(config.Audience) == 0 {
		config.Audience = []string{config.ClientID}
	}
	if slices.Contains(config.Audience, "") {
		return nil, errors.New("name the audience: without one, a token that was meant for any other service would count here")
	}
	if config.ClientSecret != "" && config.ClientID == "" {
		return nil, errors.New("a client secret needs a client id")
	}
	config.Roles = cmp.Or(config.Roles, "roles")
	transport := cmp.Or(config.Transport, http.DefaultTransport)
	return &Provider{
		config: config,
		public: &http.Client{Transport: paced(transport), Timeout: patience},
		client: &http.Client{Transport: transport, Timeout: patience},
	}, nil
}

func isWebAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

// A discovery is what the provider says of itself.
type discovery struct {
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint"`
	Revocation    string   `json:"revocation_endpoint"`
	EndSession    string   `json:"end_session_endpoint"`
	Keys          string   `json:"jwks_uri"`
	Scopes        []string `json:"scopes_supported"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`

	keys *keyring
}

// Check reads the provider's description, if that is still to be done, and says what is wrong.
func (p *Provider) Check(ctx context.Context) error {
	_, err := p.discover(ctx)
	return err
}

func (p *Provider) discover(ctx context.Context) (*discovery, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	// Others may be waiting for the same reply, so it does not end with this request.
	shared := oidc.ClientContext(context.WithoutCancel(ctx), p.public)
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: %w", server.ErrProviderDown, ctx.Err())
	case result := <-p.discovering.DoChan("", func() (any, error) { return nil, p.readDiscovery(shared) }):
		return p.discovered.Load(), result.Err
	}
}

func (p *Provider) readDiscovery(ctx context.Context) error {
	var found discovery
	provider, err := oidc.NewProvider(ctx, p.config.Issuer)
	if err == nil {
		err = provider.Claims(&found)
	}
	if other, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return fmt.Errorf("%w as %q: it calls itself %.200q, so give exactly that as the issuer", server.ErrProviderDown, other.Provided, other.Discovered)
	}
	if err != nil && !errors.Is(err, server.ErrProviderDown) {
		return fmt.Errorf("%w: %.300s", server.ErrProviderDown, err.Error())
	}
	if err != nil {
		return err
	}
	found.keys = newKeyring(p.public, found.Keys)
	p.discovered.Store(&found)
	return nil
}
