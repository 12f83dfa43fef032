package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/tokenhttp"
)

const (
	// providerTime bounds one request to a provider.
	providerTime = 20 * time.Second
	// renewalTime is how long the others wait for a process that renews a token.
	renewalTime = providerTime + 10*time.Second
)

// A client is errand as one provider knows it.
type client struct {
	ID, Secret string
	Style      oauth2.AuthStyle
	TokenURL   string
	Resource   string
}

func (p *Provider) client() client {
	c := client{ID: cmp.Or(p.ClientID, p.ClientMetadataURL), Secret: p.ClientSecret, TokenURL: p.TokenURL, Resource: p.Resource}
	switch {
	case c.Secret == "":
		c.Style = oauth2.AuthStyleInParams
	case slices.Contains(p.AuthMethods, "client_secret_basic"):
		c.Style = oauth2.AuthStyleInHeader
	case slices.Contains(p.AuthMethods, "client_secret_post"):
		c.Style = oauth2.AuthStyleInParams
	}
	return c
}

// A grant is a person's tokens, and what it takes to renew them.
type grant struct {
	Access, Refresh string
	// RenewAt is a little before the access token expires. Both are zero if that is not known.
	RenewAt, Expires time.Time
	Client           client
	// Scopes are those that were asked for.
	Scopes []string
}

func (g *grant) fresh() bool { return g.RenewAt.IsZero() || time.Now().Before(g.RenewAt) }

func (a *Account) token(ctx context.Context, refused string) (string, error) {
	for {
		var mine bool
		r, err := update(ctx, a.keyring, a.key, func(r *record) error {
			g := r.Grant
			mine = g != nil && g.Refresh != "" && (g.Access == refused || !g.fresh()) && time.Now().After(r.RenewingUntil)
			if !mine {
				return errUnchanged
			}
			r.RenewingUntil = time.Now().Add(renewalTime)
			return nil
		})
		switch g := r.Grant; {
		case err != nil:
			return "", err
		case g != nil && g.Access != refused && g.fresh() && !a.shared:
			return g.Access, nil
		case g == nil || g.Refresh == "" || a.shared:
			return "", a.askAgain(ctx, r)
		case mine:
			if token, err := a.renew(ctx, g, g.Access != refused && time.Now().Before(g.Expires)); token != "" || err != nil {
				return token, err
			}
		case !pause.For(ctx, 50*time.Millisecond):
			return "", context.Cause(ctx)
		}
	}
}

// askAgain returns nil if the service has never asked the person for a token.
func (a *Account) askAgain(ctx context.Context, r record) error {
	p := cmp.Or(a.service.Provider, r.Provider)
	if p == nil {
		return nil
	}
	return a.Ask(ctx, *p)
}

// renew trades a grant's refresh token. It returns "" if the grant is gone. If it
// is early, a failure costs nothing: the old token serves out its time.
func (a *Account) renew(ctx context.Context, old *grant, early bool) (string, error) {
	ctx = context.WithoutCancel(ctx) // the new refresh token must not be lost
	c := old.Client
	if now := a.service.Config; now.ClientID == c.ID && now.ClientSecret != "" {
		c.Secret = now.ClientSecret
	}
	renewed, failure := a.keyring.trade(ctx, c, old.Scopes, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}})
	if failure != nil && early {
		renewed, failure = new(*old), nil
		renewed.RenewAt = old.Expires
	}
	if errors.Is(failure, errRefused) {
		failure = nil
	}
	r, err := update(ctx, a.keyring, a.key, func(r *record) error {
		if r.Grant == nil || r.Grant.Access != old.Access { // the person was erased, or has signed in again
			return errUnchanged
		}
		r.RenewingUntil = time.Time{}
		if failure == nil {
			r.Grant = renewed
		}
		return nil
	})
	switch {
	case err != nil || failure != nil:
		return "", fmt.Errorf("renewing the token for %s: %w", a.service.Name, cmp.Or(err, failure))
	case r.Grant == nil:
		return "", nil
	}
	return r.Grant.Access, nil
}

// errRefused marks a provider's verdict, as opposed to a failure that may pass.
var errRefused = errors.New("the provider refused")

// trade asks a token endpoint for a grant of any type.
func (k *Keyring) trade(ctx context.Context, c client, scopes []string, values url.Values) (*grant, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTime)
	defer cancel()
	if c.Resource != "" {
		values.Set("resource", c.Resource)
	}
	// This type lets the grant be replaced, and alone sends a resource with a refresh token.
	endpoint := clientcredentials.Config{ClientID: c.ID, ClientSecret: c.Secret, TokenURL: c.TokenURL, AuthStyle: c.Style, EndpointParams: values}
	t, err := endpoint.Token(tokenhttp.Context(ctx, k.client()))
	if err != nil {
		secrets := redact.New(c.Secret, values.Get("password"), values.Get("refresh_token"), values.Get("code"), values.Get("code_verifier"))
		return nil, secrets.Error(explain(err))
	}
	g := &grant{Access: t.AccessToken, Refresh: t.RefreshToken, Expires: t.Expiry, Client: c, Scopes: scopes}
	if !t.Expiry.IsZero() {
		g.RenewAt = t.Expiry.Add(-min(time.Until(t.Expiry)/10, time.Minute))
	}
	return g, nil
}

// explain leaves out a reply's body and a request's address, which may hold secrets.
func explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	reply, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	status := reply.Response.StatusCode
	said := clip.Text(strings.TrimSpace(fmt.Sprintf("HTTP %d %s %s", status, reply.ErrorCode, reply.ErrorDescription)), 1000)
	if status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || reply.ErrorCode == "temporarily_unavailable" {
		return fmt.Errorf("the provider failed (%s)", said)
	}
	return fmt.Errorf("%w (%s)", errRefused, said)
}
