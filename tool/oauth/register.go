package oauth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// registrationTime is how long new sign-ins share a registration. It is short,
// since a provider that has dropped a client tells only the person's browser.
const registrationTime = 10 * time.Minute

type registration struct {
	client client
	until  time.Time
}

// clientFor returns the operator's client, or else registers one (RFC 7591).
func (k *Keyring) clientFor(ctx context.Context, p Provider, redirect string) (client, error) {
	if c := p.client(); c.ID != "" {
		return c, nil
	}
	key := [2]string{fmt.Sprint(p.RegistrationURL, " ", p.Resource, p.Scopes), redirect}
	k.registering.Lock()
	known := k.registered[key]
	k.registering.Unlock()
	if time.Now().Before(known.until) {
		return known.client, nil
	}

	ctx, cancel := context.WithTimeout(ctx, providerTime)
	defer cancel()
	// Some providers allow a client only the scopes that it has named, and others let it name none.
	description := describeClient(p, redirect)
	reply, err := oauthex.RegisterClient(ctx, p.RegistrationURL, description, k.client())
	if _, refused := errors.AsType[*oauthex.ClientRegistrationError](err); refused && description.Scope != "" {
		description.Scope = ""
		reply, err = oauthex.RegisterClient(ctx, p.RegistrationURL, description, k.client())
	}
	if err != nil {
		return client{}, fmt.Errorf("errand could not register at the provider (%.300w): register an application that redirects to %s, and %s client-id", explain(err), redirect, underOAuth)
	}
	p.ClientID, p.ClientSecret = reply.ClientID, reply.ClientSecret
	if method := reply.TokenEndpointAuthMethod; method == "none" {
		p.ClientSecret = ""
	} else if method != "" {
		p.AuthMethods = []string{method}
	}

	k.registering.Lock()
	defer k.registering.Unlock()
	maps.DeleteFunc(k.registered, func(_ [2]string, r registration) bool { return time.Now().After(r.until) })
	if k.registered == nil {
		k.registered = map[[2]string]registration{}
	}
	k.registered[key] = registration{p.client(), time.Now().Add(registrationTime)}
	return p.client(), nil
}

func describeClient(p Provider, redirect string) *oauthex.ClientRegistrationMetadata {
	m := &oauthex.ClientRegistrationMetadata{
		ClientName: "errand", RedirectURIs: []string{redirect}, ApplicationType: "web", Scope: strings.Join(p.Scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
	if u, err := url.Parse(redirect); err == nil && isLoopback(u) {
		m.ApplicationType = "native"
	}
	for _, method := range []string{"client_secret_post", "client_secret_basic", "none"} { // the last is the best
		if slices.Contains(p.AuthMethods, method) {
			m.TokenEndpointAuthMethod = method
		}
	}
	return m
}
