package oidc_test

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/oidctest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/oidc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A site is a server with its provider, both in memory.
type site struct {
	*testing.T
	issuer   *oidctest.Provider
	provider *oidc.Provider
	server   *server.Server
}

func serve(t *testing.T, config oidc.Config) site {
	s := site{T: t, issuer: oidctest.New()}
	config.Transport = s.issuer
	if config.Issuer == "" {
		config.Issuer = s.issuer.URL
	}
	if config.ClientID == "" {
		config.Audience = []string{oidctest.Audience}
	}
	var err error
	s.provider, err = oidc.New(config)
	s.must(err)
	rt := errand.New(&errand.Agent{Model: modeltest.Always(modeltest.Say("Hello."))}, errand.Config{})
	t.Cleanup(func() { s.must(rt.Close(context.Background())) })
	s.server = server.New(rt, server.Config{Provider: s.provider, Logger: slog.New(slog.DiscardHandler)})
	return s
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) want(status int, token, route, body string) string {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	s.server.ServeHTTP(w, r)
	if w.Code != status {
		s.Errorf("%s: got %d %s, want %d", route, w.Code, w.Body, status)
	}
	return w.Body.String()
}

func (s site) me(status int, token string) string {
	s.Helper()
	return s.want(status, token, "GET /v1/me", "")
}

func TestOnlyAGoodTokenCounts(t *testing.T) {
	s := serve(t, oidc.Config{})
	good := s.issuer.Token("ada", nil)
	s.me(200, good)
	s.me(200, s.issuer.Token("ada", oidctest.Claims{"aud": []string{"other", oidctest.Audience}}))
	s.me(200, s.server.Token())

	parts, bobs := strings.Split(good, "."), strings.Split(s.issuer.Token("bob", nil), ".")
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	s.must(err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}, nil)
	s.must(err)
	signed, err := signer.Sign(payload)
	s.must(err)
	symmetric, err := signed.CompactSerialize()
	s.must(err)
	for name, token := range map[string]string{
		"none":               "",
		"no JWT":             "abc",
		"expired":            s.issuer.Token("ada", oidctest.Claims{"exp": time.Now().Add(-time.Second).Unix()}),
		"endless":            s.issuer.Token("ada", oidctest.Claims{"exp": nil}),
		"early":              s.issuer.Token("ada", oidctest.Claims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"misaddressed":       s.issuer.Token("ada", oidctest.Claims{"aud": "billing"}),
		"unaddressed":        s.issuer.Token("ada", oidctest.Claims{"aud": nil}),
		"of another issuer":  s.issuer.Token("ada", oidctest.Claims{"iss": "https://other.example.com"}),
		"of another key":     oidctest.New().Token("ada", nil),
		"altered":            parts[0] + "." + bobs[1] + "." + parts[2],
		"unsigned":           base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		"without signature":  parts[0] + "." + parts[1] + ".",
		"symmetric":          symmetric,
		"nobody's":           s.issuer.Token("", oidctest.Claims{"name": "ada"}),
		"the operator's sub": s.issuer.Token("operator", nil),
		"a platform's sub":   s.issuer.Token("telegram:42", nil),
	} {
		t.Run(name, func(t *testing.T) { site{T: t, server: s.server}.me(401, token) })
	}
}

func TestSessionsGoByTheSubjectAndNotByTheName(t *testing.T) {
	s := serve(t, oidc.Config{})
	s.want(200, s.issuer.Token("u1", oidctest.Claims{"name": "Ada"}), "POST /v1/sessions/a/messages?wait=true", `{"text":"Hi"}`)
	s.want(200, s.issuer.Token("u1", oidctest.Claims{"name": "Ada Byron"}), "GET /v1/sessions/a", "")
	for _, name := range []string{"Ada", "u1", "operator"} {
		s.want(404, s.issuer.Token("u2", oidctest.Claims{"name": name, "operator": true}), "GET /v1/sessions/a", "")
	}
}

func TestRolesAreReadAsProvidersWriteThem(t *testing.T) {
	for _, c := range []struct {
		path, claims string
		want         []string
	}{
		{"", `{"roles":["a",7,"b"]}`, []string{"a", "b"}},
		{"", `{"roles":"store manager"}`, []string{"store manager"}},
		{"", `{"groups":["a"]}`, nil},
		{"scope", `{"scope":"a b"}`, []string{"a", "b"}},
		{"realm_access.roles", `{"realm_access":{"roles":["a"]},"roles":["b"]}`, []string{"a"}},
		{"realm_access.roles", `{"realm_access":"a"}`, nil},
		{"resource_access.errand.roles", `{"resource_access":{"errand":{"roles":["a"]}}}`, []string{"a"}},
		{"https://example.com/roles", `{"https://example.com/roles":["a"]}`, []string{"a"}},
		{"roles", `{"roles":{"a":{"1":"org"},"b":false}}`, []string{"a"}},
	} {
		s := serve(t, oidc.Config{Roles: c.path})
		caller, err := s.provider.Verify(t.Context(), s.issuer.Token("ada", parse[oidctest.Claims](s, c.claims)))
		if err != nil || !slices.Equal(caller.Roles, c.want) {
			t.Errorf("%q in %s: got %q (%v), want %q", c.path, c.claims, caller.Roles, err, c.want)
		}
	}
}

func TestANewKeyCountsAtOnceAndAWithdrawnOneLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, oidc.Config{})
		first := s.issuer.Token("ada", nil)
		s.me(200, first)
		s.issuer.Rotate(1)
		second := s.issuer.Token("ada", nil)
		synctest.Wait()
		s.me(200, second)
		s.me(200, first)
		if s.issuer.Fetches() != 2 {
			t.Errorf("the keys were fetched %d times for two keys", s.issuer.Fetches())
		}
		s.issuer.Rotate(0)
		time.Sleep(6 * time.Minute)
		s.me(401, second)
		s.me(401, first)
	})
}

func TestTheServerOutlastsItsProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, oidc.Config{})
		token := s.issuer.Token("ada", nil)
		s.issuer.SetDown(true)
		s.me(503, token)
		s.me(401, "abc")
		s.me(200, s.server.Token())
		s.issuer.SetDown(false)
		s.me(200, token)
		s.issuer.SetDown(true)
		time.Sleep(30 * time.Minute)
		s.me(200, token)
		s.issuer.Rotate(1)
		s.me(503, s.issuer.Token("ada", nil))
	})
}

func TestMadeUpTokensDoNotFloodTheProvider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, oidc.Config{})
		forged := oidctest.New().Token("ada", nil)
		var all sync.WaitGroup
		for range 500 {
			all.Go(func() { s.me(401, forged) })
			time.Sleep(10 * time.Millisecond)
		}
		all.Wait()
		if s.issuer.Fetches() > 35 {
			t.Errorf("the keys were fetched %d times in five seconds", s.issuer.Fetches())
		}
	})
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, oidc.Config{})
		token, began := s.issuer.Token("ada", nil), time.Now()
		s.want(200, token, "POST /v1/sessions/a/messages?wait=true", `{"text":"Hi"}`)
		stream := s.want(200, token, "GET /v1/sessions/a/events", "")
		if !strings.Contains(stream, "Hello.") || !strings.Contains(stream, "expired") || time.Since(began) != time.Hour {
			t.Errorf("after %v: %.300s…", time.Since(began), stream[max(0, len(stream)-300):])
		}
	})
}

func TestBadSettingsAreExplained(t *testing.T) {
	for want, config := range map[string]oidc.Config{
		"not a URL": {Issuer: "login.example.com", Audience: []string{"a"}},
		"audience":  {Issuer: "https://login.example.com"},
		"client id": {Issuer: "https://login.example.com", Audience: []string{"a"}, ClientSecret: "s"},
	} {
		if _, err := oidc.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	err := serve(t, oidc.Config{Issuer: "https://login.example.com/"}).provider.Check(t.Context())
	if !errors.Is(err, server.ErrProviderDown) || !strings.Contains(err.Error(), `calls itself "https://login.example.com"`) {
		t.Errorf("a slash too many: %v", err)
	}
}

func parse[T any](s site, text string) (value T) {
	s.Helper()
	s.must(json.Unmarshal([]byte(text), &value))
	return value
}

// grant goes to the provider as a browser would, and returns what redeems the code.
func (s site) grant() string {
	departure := parse[server.Departure](s, s.want(200, "", "POST /v1/login/start", `{"redirect_uri":"http://localhost/"}`))
	resp, err := s.issuer.RoundTrip(httptest.NewRequest(http.MethodGet, departure.URL, nil))
	s.must(err)
	defer resp.Body.Close()
	back, err := resp.Location()
	s.must(err)
	if back.Query().Get("state") != departure.State || !strings.Contains(departure.URL, "scope=openid+profile+email+offline_access&") {
		s.Errorf("from %s to %s", departure.URL, back)
	}
	return `{"code":"` + back.Query().Get("code") + `","verifier":"` + departure.Verifier + `","redirect_uri":"http://localhost/"}`
}

func TestTheConsoleSignsInRefreshesAndSignsOut(t *testing.T) {
	for _, audience := range [][]string{{oidctest.Audience}, nil} { // the access token, then the ID token
		s := serve(t, oidc.Config{ClientID: oidctest.ClientID, Audience: audience})
		grant := s.grant()
		held := parse[server.Tokens](s, s.want(200, "", "POST /v1/login/token", grant))
		s.me(200, held.Token)
		s.want(400, "", "POST /v1/login/token", grant)
		s.want(400, "", "POST /v1/login/token", strings.Replace(s.grant(), `"verifier":"`, `"verifier":"x`, 1))

		refresh := `{"refresh_token":"` + held.RefreshToken + `"}`
		s.issuer.SetDown(true)
		s.want(503, "", "POST /v1/login/token", refresh) // which does not sign the person out
		s.issuer.SetDown(false)
		held = parse[server.Tokens](s, s.want(200, "", "POST /v1/login/token", refresh))
		s.me(200, held.Token)

		refresh = `{"refresh_token":"` + held.RefreshToken + `"`
		page := s.want(200, "", "POST /v1/login/end", refresh+`,"redirect_uri":"http://localhost/"}`)
		if !strings.Contains(page, "post_logout_redirect_uri="+url.QueryEscape("http://localhost/")) {
			t.Errorf("signing out leads to %s", page)
		}
		s.want(400, "", "POST /v1/login/token", refresh+"}")
	}
}

func TestASignInThatCannotWorkSaysWhy(t *testing.T) {
	s := serve(t, oidc.Config{ClientID: oidctest.ClientID, Audience: []string{"billing"}})
	if cause := s.want(400, "", "POST /v1/login/token", s.grant()); !strings.Contains(cause, "check the audience") {
		t.Error(cause)
	}
	s.want(400, "", "POST /v1/login/start", `{"redirect_uri":"javascript:1"}`)
	s.want(400, "", "POST /v1/login/token", `{"code":"without a verifier"}`)
	serve(t, oidc.Config{}).want(404, "", "POST /v1/login/start", `{"redirect_uri":"http://localhost/"}`)
}

func TestAClientsSecretGoesOnlyToTheProvider(t *testing.T) {
	s := serve(t, oidc.Config{ClientID: oidctest.ClientID, ClientSecret: "open-sesame"})
	s.issuer.Secret = "open-sesame"
	seen := s.want(200, "", "POST /v1/login/token", s.grant())
	for _, route := range []string{"POST /v1/login/start", "POST /v1/login/end"} {
		seen += s.want(200, "", route, `{"redirect_uri":"http://localhost/"}`)
	}
	if strings.Contains(seen, "open-sesame") {
		t.Errorf("the browser got %s", seen)
	}
}

// padded is a provider whose replies all have one size.
type padded struct {
	*oidctest.Provider
	size int
}

func (p padded) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := p.Provider.RoundTrip(r)
	if err == nil {
		resp.Body = io.NopCloser(io.LimitReader(io.MultiReader(resp.Body, strings.NewReader(strings.Repeat(" ", p.size))), int64(p.size)))
	}
	return resp, err
}

func TestAProvidersDocumentHasALimit(t *testing.T) {
	issuer := oidctest.New()
	check := func(size int) error {
		provider, err := oidc.New(oidc.Config{Issuer: issuer.URL, ClientID: "errand", Transport: padded{issuer, size}})
		if err != nil {
			t.Fatal(err)
		}
		return provider.Check(t.Context())
	}
	if err := check(1 << 20); err != nil {
		t.Error(err)
	}
	if err := check(1<<20 + 1); !errors.Is(err, server.ErrProviderDown) || !strings.Contains(err.Error(), "the limit is 1 MiB") {
		t.Error(err)
	}
}
