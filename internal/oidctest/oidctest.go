// Package oidctest is an OpenID provider for tests, whose tokens and faults a test
// chooses. The console's browser test uses a real one.
package oidctest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

// Audience is whom access tokens are addressed to, and ClientID whom ID tokens are.
const (
	Audience = "errand"
	ClientID = "errand-console"
)

// Claims are a token's. A nil value removes a default.
type Claims = map[string]any

// A Provider signs in "ada" without asking. It is a handler, and also a transport
// that needs no network.
type Provider struct {
	URL string
	// Secret, if set, is the client's, and must come by basic authentication.
	Secret string

	mu      sync.Mutex
	keys    []jose.JSONWebKey // the last one signs
	down    bool
	fetches int
	// grants holds the challenge of each unused code, and "" for each live refresh token.
	grants map[string]string
}

// New returns a provider that is reached as a transport.
func New() *Provider {
	p := &Provider{URL: "https://login.example.com", grants: map[string]string{}}
	p.Rotate(0)
	return p
}

// Start returns a provider that listens on loopback until the test ends.
func Start(t testing.TB) *Provider {
	p := New()
	web := httptest.NewServer(p)
	t.Cleanup(web.Close)
	p.URL = web.URL
	return p
}

// Rotate signs with a new key from now on, and goes on publishing so many old ones.
func (p *Provider) Rotate(keep int) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		panic(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.keys = append(p.keys[len(p.keys)-keep:], jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "ES256"})
}

// SetDown has every request answered with 502, or no longer.
func (p *Provider) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = down
}

// Fetches counts the requests for the keys.
func (p *Provider) Fetches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fetches
}

// Token returns an access token that lasts an hour, unless claims say otherwise.
func (p *Provider) Token(subject string, claims Claims) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sign(subject, claims)
}

func (p *Provider) sign(subject string, claims Claims) string {
	all := Claims{"iss": p.URL, "aud": Audience, "sub": subject, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(all)
	if err != nil {
		panic(err)
	}
	key := p.keys[len(p.keys)-1]
	return oidctest.SignIDToken(key.Key, key.KeyID, key.Algorithm, string(payload))
}

// RoundTrip answers a request in memory.
func (p *Provider) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r.Clone(r.Context()))
	return w.Result(), nil
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		reply(w, http.StatusOK, Claims{
			"issuer": p.URL, "jwks_uri": p.URL + "/keys", "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"revocation_endpoint": p.URL + "/revoke", "end_session_endpoint": p.URL + "/leave", "scopes_supported": []string{"openid", "offline_access"},
		})
	case "/keys":
		p.fetches++
		var set jose.JSONWebKeySet
		for _, key := range p.keys {
			set.Keys = append(set.Keys, key.Public())
		}
		reply(w, http.StatusOK, set)
	case "/authorize":
		code := rand.Text()
		p.grants[code] = r.FormValue("code_challenge")
		back := url.Values{"code": {code}, "state": {r.FormValue("state")}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	case "/token":
		p.issue(w, r)
	case "/revoke":
		delete(p.grants, r.FormValue("token"))
	default:
		http.NotFound(w, r)
	}
}

// issue takes each code and refresh token once.
func (p *Provider) issue(w http.ResponseWriter, r *http.Request) {
	grant, proof := r.FormValue("refresh_token"), ""
	if grant == "" {
		grant, proof = r.FormValue("code"), oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))
	}
	challenge, known := p.grants[grant]
	delete(p.grants, grant)
	client, secret, _ := r.BasicAuth()
	if !known || challenge != proof || cmp.Or(client, r.FormValue("client_id")) != ClientID || secret != p.Secret {
		reply(w, http.StatusBadRequest, Claims{"error": "invalid_grant"})
		return
	}
	refresh := rand.Text()
	p.grants[refresh] = ""
	reply(w, http.StatusOK, Claims{
		"token_type": "Bearer", "access_token": p.sign("ada", nil), "id_token": p.sign("ada", Claims{"aud": ClientID}), "refresh_token": refresh,
	})
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value) // the client's test fails on a short reply
}
