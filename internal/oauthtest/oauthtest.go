// Package oauthtest is a strict authorization server for tests. It checks PKCE and
// redirect addresses, and each of its codes and refresh tokens works once.
package oauthtest

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

// Password is everybody's.
const Password = "correct horse battery"

// Provider signs in whomever a [Browser] stands for.
type Provider struct {
	URL string

	mu       sync.Mutex
	lifetime int
	down     bool
	codes    map[string]url.Values
	access   map[string]Holder
	refresh  map[string]Holder
	issued   []string
	grants   []string
}

// Holder is what a token stands for.
type Holder struct{ User, Scope, Resource string }

// New starts a provider whose tokens last an hour. It ends with t, which is usually a test.
func New(t interface{ Cleanup(func()) }) *Provider {
	p := &Provider{lifetime: 3600, codes: map[string]url.Values{}, access: map[string]Holder{}, refresh: map[string]Holder{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /authorize", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	mux.HandleFunc("POST /register", p.register)
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, map[string]any{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"registration_endpoint": p.URL + "/register", "code_challenge_methods_supported": []string{"S256"},
		})
	})
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	p.URL = web.URL
	return p
}

func write(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, v)
}

func (p *Provider) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

// register allows a client only the scopes that it names, and refuses it the scope "late" until it is used.
func (p *Provider) register(w http.ResponseWriter, r *http.Request) {
	var client struct {
		Scope string `json:"scope"`
	}
	if json.UnmarshalRead(r.Body, &client) != nil || client.Scope == "late" {
		write(w, http.StatusBadRequest, map[string]any{"error": "invalid_client_metadata"})
		return
	}
	write(w, http.StatusCreated, map[string]any{"client_id": "registered for " + client.Scope})
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	query, code := r.URL.Query(), rand.Text()
	if query.Get("code_challenge_method") != "S256" || query.Get("client_id") == "" {
		http.Error(w, "PKCE and a client are required", http.StatusBadRequest)
		return
	}
	if allowed, ok := strings.CutPrefix(query.Get("client_id"), "registered for "); ok && query.Get("scope") != allowed && query.Get("scope") != "late" {
		http.Error(w, "invalid_scope", http.StatusBadRequest)
		return
	}
	query.Set("user", r.UserAgent())
	p.locked(func() { p.codes[code] = query })
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": query["state"], "iss": {p.URL}}.Encode(), http.StatusFound)
}

func (p *Provider) token(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		write(w, http.StatusServiceUnavailable, map[string]any{"error": "server_error", "error_description": r.FormValue("refresh_token")})
		return
	}
	var h Holder
	p.grants = append(p.grants, r.FormValue("grant_type"))
	switch asked := p.codes[r.FormValue("code")]; r.FormValue("grant_type") {
	case "authorization_code":
		delete(p.codes, r.FormValue("code"))
		if asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) && asked.Get("redirect_uri") == r.FormValue("redirect_uri") {
			h = Holder{asked.Get("user"), asked.Get("scope"), asked.Get("resource")}
		}
	case "refresh_token":
		h = p.refresh[r.FormValue("refresh_token")]
		delete(p.refresh, r.FormValue("refresh_token"))
	case "password":
		if r.FormValue("password") == Password {
			h = Holder{User: r.FormValue("username"), Scope: r.FormValue("scope")}
		}
	}
	if h.User == "" || h.Resource != r.FormValue("resource") {
		write(w, http.StatusBadRequest, map[string]any{"error": "invalid_grant"})
		return
	}
	access, refresh := rand.Text(), rand.Text()
	p.access[access], p.refresh[refresh], p.issued = h, h, append(p.issued, access, refresh)
	write(w, http.StatusOK, map[string]any{"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": p.lifetime})
}

// Holder says whose a request's token is. The user is "" if it is not valid.
func (p *Provider) Holder(header http.Header) (h Holder) {
	p.locked(func() { h = p.access[strings.TrimPrefix(header.Get("Authorization"), "Bearer ")] })
	return h
}

// SetLifetime says how many seconds later tokens are said to last.
func (p *Provider) SetLifetime(seconds int) { p.locked(func() { p.lifetime = seconds }) }

// SetDown has the token endpoint fail, and repeat the refresh token as it does.
func (p *Provider) SetDown(down bool) { p.locked(func() { p.down = down }) }

// Expire voids every access token.
func (p *Provider) Expire() { p.locked(func() { clear(p.access) }) }

// Revoke voids every token.
func (p *Provider) Revoke() { p.locked(func() { clear(p.access); clear(p.refresh) }) }

// Grants lists the types of the grants that were asked for.
func (p *Provider) Grants() (all string) {
	p.locked(func() { all = strings.Join(p.grants, " ") })
	return all
}

// Leaked reports whether a text holds the password, or any token that was issued.
func (p *Provider) Leaked(text string) (found bool) {
	p.locked(func() {
		found = slices.ContainsFunc(p.issued, func(token string) bool { return strings.Contains(text, token) })
	})
	return found || strings.Contains(text, Password)
}

// Browser has cookies of its own, and is signed in at every provider as one user.
type Browser struct {
	User   string
	Client *http.Client
}

// NewBrowser returns a user's browser.
func NewBrowser(user string) *Browser {
	jar, _ := cookiejar.New(nil) // it never fails
	return &Browser{user, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

// Visit follows redirects, and returns the last page and its address.
func (b *Browser) Visit(address string) (page, at string, err error) {
	req, err := http.NewRequest(http.MethodGet, address, nil) //nolint:noctx // all is on loopback
	if err != nil {
		return "", "", err
	}
	req.Header.Set("User-Agent", b.User)
	resp, err := b.Client.Do(req)
	if err != nil {
		return "", "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return fmt.Sprint(resp.StatusCode, " ", string(body)), resp.Request.URL.String(), err
}
