package oidc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/server"
)

// Login returns the console's sign-in, or nil without a [Config.ClientID].
func (p *Provider) Login() server.Login {
	if p.config.ClientID == "" {
		return nil
	}
	return login{p}
}

type login struct{ *Provider }

// oauthClient describes the console to package oauth2.
func (l login) oauthClient(found *discovery, redirect string) *oauth2.Config {
	// Left to find out, the library would send a refused code a second time.
	style := oauth2.AuthStyleInParams
	if l.config.ClientSecret != "" && (found.AuthMethods == nil || slices.Contains(found.AuthMethods, "client_secret_basic")) {
		style = oauth2.AuthStyleInHeader
	}
	return &oauth2.Config{
		ClientID: l.config.ClientID, ClientSecret: l.config.ClientSecret, RedirectURL: redirect, Scopes: l.scopes(found),
		Endpoint: oauth2.Endpoint{AuthURL: found.Authorization, TokenURL: found.Token, AuthStyle: style},
	}
}

func (l login) scopes(found *discovery) []string {
	scopes := l.config.Scopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
		for _, optional := range []string{oidc.ScopeOfflineAccess, l.config.Roles} {
			if slices.Contains(found.Scopes, optional) {
				scopes = append(scopes, optional)
			}
		}
	}
	if slices.Contains(scopes, oidc.ScopeOpenID) {
		return scopes
	}
	return append([]string{oidc.ScopeOpenID}, scopes...)
}

func (l login) Start(ctx context.Context, redirect string) (server.Departure, error) {
	found, err := l.discover(ctx)
	if err != nil {
		return server.Departure{}, err
	}
	if !isWebAddress(found.Authorization) { // the console is about to go there
		return server.Departure{}, fmt.Errorf("the provider's authorization_endpoint %.100q is no web address", found.Authorization)
	}
	departure := server.Departure{State: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(departure.Verifier)}
	if audience := l.config.Audience[0]; audience != l.config.ClientID {
		options = append(options, oauth2.SetAuthURLParam("audience", audience)) // providers that do not need it ignore it
	}
	departure.URL = l.oauthClient(found, redirect).AuthCodeURL(departure.State, options...)
	return departure, nil
}

func (l login) Exchange(ctx context.Context, grant server.Grant) (server.Tokens, error) {
	found, err := l.discover(ctx)
	if err != nil {
		return server.Tokens{}, err
	}
	client := l.oauthClient(found, grant.RedirectURI)
	ctx = oidc.ClientContext(ctx, l.client)
	var issued *oauth2.Token
	if grant.RefreshToken != "" {
		issued, err = client.TokenSource(ctx, &oauth2.Token{RefreshToken: grant.RefreshToken}).Token()
	} else {
		issued, err = client.Exchange(ctx, grant.Code, oauth2.VerifierOption(grant.Verifier))
	}
	refused, _ := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return l.choose(ctx, issued)
	case refused != nil && refused.ErrorCode != "" && refused.Response.StatusCode < http.StatusTooManyRequests:
		return server.Tokens{}, fault.Invalid("the provider refused (%.200s): sign in again", cmp.Or(refused.ErrorDescription, refused.ErrorCode))
	default:
		return server.Tokens{}, fmt.Errorf("%w: %.300s", server.ErrProviderDown, err.Error())
	}
}

// choose picks the token that this server takes. Many providers' access tokens are
// opaque or meant for their own API, which leaves the ID token.
func (l login) choose(ctx context.Context, issued *oauth2.Token) (server.Tokens, error) {
	idToken, _ := issued.Extra("id_token").(string)
	var causes []string
	for _, token := range []string{issued.AccessToken, idToken} {
		_, expiry, err := l.verify(ctx, token)
		if errors.Is(err, server.ErrProviderDown) {
			return server.Tokens{}, err
		}
		if err == nil {
			return server.Tokens{Token: token, ExpiresIn: int64(time.Until(expiry).Seconds()), RefreshToken: issued.RefreshToken, IDToken: idToken}, nil
		}
		causes = append(causes, err.Error())
	}
	return server.Tokens{}, fault.Invalid("the provider gave no token that this server takes, so the operator must check the audience "+
		"(access token: %.200s; ID token: %.200s)", causes[0], causes[1])
}

func (l login) End(ctx context.Context, held server.Tokens, redirect string) (string, error) {
	found, err := l.discover(ctx)
	if err != nil {
		return "", err
	}
	if held.RefreshToken != "" && found.Revocation != "" {
		l.revoke(ctx, found, held.RefreshToken)
	}
	if !isWebAddress(found.EndSession) {
		return "", nil
	}
	page, _ := url.Parse(found.EndSession) // it has just been parsed
	query := page.Query()
	query.Set("client_id", l.config.ClientID)
	query.Set("post_logout_redirect_uri", redirect)
	if held.IDToken != "" {
		query.Set("id_token_hint", held.IDToken)
	}
	page.RawQuery = query.Encode()
	return page.String(), nil
}

// revoke follows RFC 7009. A failure must not keep a person from signing out, and
// the browser has dropped the token already.
func (l login) revoke(ctx context.Context, found *discovery, refreshToken string) {
	inHeader := l.oauthClient(found, "").Endpoint.AuthStyle == oauth2.AuthStyleInHeader
	form := url.Values{"token": {refreshToken}, "token_type_hint": {"refresh_token"}, "client_id": {l.config.ClientID}}
	if l.config.ClientSecret != "" && !inHeader {
		form.Set("client_secret", l.config.ClientSecret)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, found.Revocation, strings.NewReader(form.Encode()))
	if err != nil {
		return
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if inHeader {
		r.SetBasicAuth(url.QueryEscape(l.config.ClientID), url.QueryEscape(l.config.ClientSecret))
	}
	if resp, err := l.client.Do(r); err == nil {
		_ = resp.Body.Close() // it holds nothing
	}
}
