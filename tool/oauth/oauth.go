// Package oauth lets each person call an API or an MCP server as themselves. A
// [Keyring] keeps their tokens, encrypted and outside any log, and renews them. A
// call that finds none waits until its owner has signed in.
//
// Give one keyring to packages openapi, mcp and server. A tool of your own uses
// it through an [Account].
package oauth

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
)

// Flow is a way to get a person's token.
type Flow string

// The flows.
const (
	// Code has the person sign in on the provider's page: authorization code with PKCE.
	Code Flow = "code"
	// Password asks for a user name and a password, and trades them for a token.
	Password Flow = "password"
	// Forward sends the token with which the person last called errand's server.
	Forward Flow = "forward"
)

// Config says how people sign in to one service. What it leaves out comes from
// the OpenAPI document, or from the MCP server's metadata.
type Config struct {
	Flow Flow `json:"flow,omitzero" doc:"code (the default), password, or forward to send the caller's own token"`
	// ClientID may be left out where the provider lets clients register themselves.
	ClientID     string `json:"client-id,omitzero,case:ignore" doc:"the application that is registered at the provider"`
	ClientSecret string `json:"client-secret,omitzero,case:ignore" doc:"its secret, if it has one; ${NAME} reads the environment"`
	// ClientMetadataURL is the address of a client ID metadata document. It serves
	// as the id at a provider that takes those.
	ClientMetadataURL string   `json:"client-metadata-url,omitzero,case:ignore" doc:"the address of a client ID metadata document"`
	AuthorizationURL  string   `json:"authorization-url,omitzero,case:ignore" doc:"the provider's page for signing in"`
	TokenURL          string   `json:"token-url,omitzero,case:ignore" doc:"the provider's token endpoint"`
	Scopes            []string `json:"scopes,omitzero" doc:"the scopes to ask for"`
	// RedirectURI is where [Account.Login] listens, if the provider allows only one address.
	RedirectURI string `json:"redirect-uri,omitzero,case:ignore" doc:"where errand login is sent back to, on this machine (default: any port of 127.0.0.1)"`
}

// Check reports a setting that cannot work.
func (c Config) Check() error {
	if !slices.Contains([]Flow{"", Code, Password, Forward}, c.Flow) {
		return fmt.Errorf("the OAuth flow %q is not code, password or forward", c.Flow)
	}
	for _, address := range []string{c.AuthorizationURL, c.TokenURL, c.ClientMetadataURL, c.RedirectURI} {
		u, err := url.Parse(address)
		if address != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "") {
			return fmt.Errorf("the OAuth address %.200q is not an http or https URL", address)
		}
	}
	return nil
}

// Provider is a [Config] with all that was found out about the authorization server.
type Provider struct {
	Config
	// Issuer, if set, is checked against the one that a callback names (RFC 9207).
	// NamesIssuer adds that a callback must name one.
	Issuer      string
	NamesIssuer bool
	// RegistrationURL is where errand can register itself (RFC 7591).
	RegistrationURL string
	// AuthMethods are the ways in which the token endpoint takes a client's secret.
	AuthMethods []string
	// Resource names the service for which a token is meant (RFC 8707).
	Resource string
}

// Check reports why nobody could sign in at p.
func (p Provider) Check() error {
	switch {
	case p.Flow == Forward:
	case p.TokenURL == "":
		return fmt.Errorf("its token endpoint is not known: %s token-url", underOAuth)
	case p.Flow == Password:
	case p.AuthorizationURL == "":
		return fmt.Errorf("its page for signing in is not known: %s authorization-url", underOAuth)
	case cmp.Or(p.ClientID, p.ClientMetadataURL, p.RegistrationURL) == "":
		return fmt.Errorf("errand cannot register itself there: register an application that redirects to %s, and %s client-id (for an API, --api-client-id)", callbackPath, underOAuth)
	}
	return p.Config.Check()
}

const underOAuth = `under "oauth" give`

// Service is something that people sign in to.
type Service struct {
	// Name is what a person knows it by.
	Name string
	// Address says where its tokens are sent. A token is never used for another.
	Address string
	// Config has the operator's settings as they are now.
	Config Config
	// Provider, if set, has everybody sign in before their first call. Otherwise
	// calls go out without a token until [Account.Ask] says that one is needed.
	Provider *Provider
}
