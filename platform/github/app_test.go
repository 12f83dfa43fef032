package github_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/errand/errand/platform/github"
	"github.com/errand/errand/tool"
)

// A hub has the app installed for acme alone, and takes each token for an hour.
type hub struct {
	key      *rsa.PublicKey
	issued   map[string]time.Time
	made     int
	comments int
	down     bool
}

func (h *hub) signedByApp(bearer string) bool {
	var claims jwt.Claims
	token, err := jwt.ParseSigned(bearer, []jose.SignatureAlgorithm{jose.RS256})
	return err == nil && token.Claims(h.key, &claims) == nil && claims.Validate(jwt.Expected{Issuer: "Iv1"}) == nil && time.Until(claims.Expiry.Time()) <= 10*time.Minute
}

func (h *hub) RoundTrip(r *http.Request) (*http.Response, error) {
	w, bearer := httptest.NewRecorder(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch call := r.Method + " " + r.URL.Path; {
	case call == "POST /repos/acme/shop/issues/7/comments" && time.Since(h.issued[bearer]) < time.Hour:
		h.comments++
		_, _ = w.WriteString(`{"id":1}`)
	case !h.signedByApp(bearer):
		w.WriteHeader(http.StatusUnauthorized)
	case call == "GET /repos/acme/shop/installation":
		_, _ = w.WriteString(`{"id":42}`)
	case h.down:
		w.WriteHeader(http.StatusBadGateway)
	case call == "POST /app/installations/42/access_tokens":
		h.made++
		h.issued[fmt.Sprint("ghs_", h.made)] = time.Now()
		_, _ = fmt.Fprintf(w, `{"token":"ghs_%d"}`, h.made)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	return w.Result(), nil
}

func TestAnAppsTokenIsRenewed(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	file := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	var app *github.App
	for _, text := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), strings.ReplaceAll(file, "\n", `\n`)} {
		if app, err = github.NewApp("Iv1", []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := github.NewApp("Iv1", []byte("app.pem")); err == nil || !strings.Contains(err.Error(), "whole content") {
		t.Errorf("a file's name for a key gives %v", err)
	}
	synctest.Test(t, func(t *testing.T) {
		h := &hub{key: &key.PublicKey, issued: map[string]time.Time{}}
		var comment *tool.Tool
		for _, made := range github.Tools(github.API{App: app, Client: &http.Client{Transport: h}}) {
			if made.Name == "github_comment_issue" {
				comment = made
			}
		}
		send := func(repository string) error {
			_, err := comment.Run(t.Context(), tool.Call{Arguments: fmt.Appendf(nil, `{"repository":%q,"number":7,"body":"Hi"}`, repository)})
			return err
		}
		expect := func(comments, tokens int) {
			t.Helper()
			if err := send("acme/shop"); err != nil || h.comments != comments || h.made != tokens {
				t.Fatalf("%d comments with %d tokens, want %d with %d: %v", h.comments, h.made, comments, tokens, err)
			}
		}
		expect(1, 1)
		time.Sleep(30 * time.Minute)
		expect(2, 1)
		time.Sleep(25 * time.Minute)
		expect(3, 2)
		clear(h.issued) // revoked
		expect(4, 3)

		if err := send("other/shop"); err == nil || !strings.Contains(err.Error(), "must be installed") {
			t.Errorf("without an installation: %v", err)
		}
		time.Sleep(time.Hour)
		h.down = true
		if err := send("acme/shop"); err == nil || errors.Is(err, tool.ErrUnknownOutcome) {
			t.Errorf("a comment that was never sent must simply fail: %v", err)
		}
	})
}
