package oauth_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// picky is a token endpoint that renews a token only once it has expired.
type picky struct {
	issued  int
	expires time.Time
}

func (p *picky) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	if r.FormValue("grant_type") == "refresh_token" && time.Now().Before(p.expires) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error":"invalid_grant"}`)
		return w.Result(), nil
	}
	p.issued, p.expires = p.issued+1, time.Now().Add(time.Hour)
	fmt.Fprintf(w, `{"access_token":"token %d","refresh_token":"again","expires_in":3600}`, p.issued)
	return w.Result(), nil
}

func onFakeClock(t *testing.T, flow oauth.Flow, test func(*testing.T, *oauth.Keyring, *oauth.Account)) {
	synctest.Test(t, func(t *testing.T) {
		keys := &oauth.Keyring{Store: new(store.Memory), URL: "https://errand.test", Client: &http.Client{Transport: new(picky)}}
		config := oauth.Config{Flow: flow, ClientID: "app", AuthorizationURL: "https://id.test/authorize", TokenURL: "https://id.test/token"}
		account := keys.Account(t.Context(), oauth.Service{Provider: &oauth.Provider{Config: config}}, tool.Call{Owner: "ada"})
		if _, asks := errors.AsType[*tool.SignIn](account.SignIn(t.Context(), nil)); !asks {
			t.Fatal("nobody was asked to sign in")
		}
		test(t, keys, account)
	})
}

func TestATokenServesOutItsTimeIfAnEarlyRenewalIsRefused(t *testing.T) {
	onFakeClock(t, oauth.Password, func(t *testing.T, _ *oauth.Keyring, account *oauth.Account) {
		if err := account.SignIn(t.Context(), jsontext.Value(`{"username":"ada","password":"sesame"}`)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(58*time.Minute + 30*time.Second)
		for _, want := range []string{"token 1", "token 2"} {
			time.Sleep(time.Minute)
			if got, err := account.Token(t.Context()); got != want {
				t.Errorf("got %q and %v, want %q", got, err, want)
			}
		}
	})
}

func TestASignInLapses(t *testing.T) {
	onFakeClock(t, oauth.Code, func(t *testing.T, keys *oauth.Keyring, account *oauth.Account) {
		for wait, want := range map[time.Duration]string{14 * time.Minute: "One more step", 16 * time.Minute: "has expired"} {
			page, err := account.Begin(t.Context(), httptest.NewRecorder())
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(wait)
			provider, _ := url.Parse(page)
			w := httptest.NewRecorder()
			back := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/oauth/callback?code=1&"+provider.RawQuery, nil)
			keys.Handler(func(context.Context, string, string) {}).ServeHTTP(w, back)
			if !strings.Contains(w.Body.String(), want) {
				t.Errorf("after %v: %s", wait, w.Body)
			}
		}
	})
}
