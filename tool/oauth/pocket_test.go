package oauth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
	"github.com/errand/errand/tool/openapi"
)

const loginDocument = `openapi: 3.1.0
info: {title: Shop, version: "1"}
components: {securitySchemes: {%s}}
paths:
  /auth/login: {post: {operationId: login}}
  /auth/logout: {post: {operationId: logout}}
  /keys/tokens: {post: {operationId: makeKey}}
  /enter: {get: {operationId: enter}}
  /leave: {get: {operationId: leave}}
  /me: {get: {operationId: whoAmI}}
`

func withLogin(t *testing.T, schemes, reply, header, want string) *world {
	w := newWorld(t, "", nil)
	mux := http.NewServeMux()
	mux.HandleFunc("/auth/login", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprint(out, reply)
	})
	mux.HandleFunc("/auth/logout", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/keys/tokens", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, `{"token":"for-the-person"}`) })
	mux.HandleFunc("/enter", func(out http.ResponseWriter, r *http.Request) {
		http.SetCookie(out, &http.Cookie{Name: "sid", Value: "hidden-cookie", HttpOnly: true, MaxAge: 60})
		http.SetCookie(out, &http.Cookie{Name: "elsewhere", Value: "1", Path: "/other"})
		http.Redirect(out, r, "/me", http.StatusFound)
	})
	mux.HandleFunc("/leave", func(out http.ResponseWriter, _ *http.Request) {
		http.SetCookie(out, &http.Cookie{Name: "sid", MaxAge: -1})
	})
	mux.HandleFunc("/me", func(out http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(out, "known: %t, as %s", r.Header.Get(header) == want, r.Header.Get(header))
	})
	api := httptest.NewServer(mux)
	t.Cleanup(api.Close)
	w.tools = func(keys *oauth.Keyring) tool.Source {
		source, err := openapi.Parse(t.Context(), fmt.Appendf(nil, loginDocument, schemes), openapi.Config{BaseURL: api.URL, Keyring: keys})
		w.must(err)
		return source
	}
	return w
}

func TestASessionsCookiesCarryOn(t *testing.T) {
	w := withLogin(t, "", "", "Cookie", "sid=hidden-cookie")
	n := w.node("key")
	w.has(n.chat("ada", "one").say("enter"), "known: true")
	w.has(n.chat("ada", "other").say("whoAmI"), "known: false")
	c := w.node("key").chat("ada", "one")
	w.has(c.say("whoAmI"), "known: true")
	c.say("leave")
	w.has(c.say("whoAmI"), "known: false")
}

func TestALoginsTokenCarriesOn(t *testing.T) {
	for _, test := range []struct{ schemes, reply, header, want string }{
		{"", `{"access_token":"hidden-1","refresh_token":"hidden-2"}`, "Authorization", "Bearer hidden-1"},
		{"k: {type: apiKey, in: header, name: X-Session}", `{"data":{"authToken":"hidden-1"}}`, "X-Session", "hidden-1"},
		{`k: {type: apiKey, in: header, name: Authorization, description: "As in Token abc"}`, `{"user":{"token":"hidden-1"}}`, "Authorization", "Token hidden-1"},
	} {
		t.Run(test.want, func(t *testing.T) {
			w := withLogin(t, test.schemes, test.reply, test.header, test.want)
			n := w.node("key")
			c := n.chat("ada", "one")
			write := func(name string) string {
				c.say(name)
				return c.answer("")
			}
			w.has(write("login"), "the token is kept")
			w.has(write("makeKey"), "for-the-person")
			w.has(c.say("whoAmI"), "known: true")
			w.has(n.chat("ada", "other").say("whoAmI"), "known: false")
			write("logout")
			w.has(c.say("whoAmI"), "known: false")
		})
	}
}

func TestADeletedCookieTakesNoRoom(t *testing.T) {
	w := newWorld(t, "", nil)
	api := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/enter":
			for i := range 51 {
				http.SetCookie(out, &http.Cookie{Name: fmt.Sprint("c", i), Value: "1"})
			}
		case "/leave":
			http.SetCookie(out, &http.Cookie{Name: "deleted", MaxAge: -1})
			http.SetCookie(out, &http.Cookie{Name: "expired", Expires: time.Unix(1, 0)})
		default:
			fmt.Fprintf(out, "%d cookies: %s", len(r.Cookies()), r.Header.Get("Cookie"))
		}
	}))
	t.Cleanup(api.Close)
	w.tools = func(keys *oauth.Keyring) tool.Source {
		source, err := openapi.Parse(t.Context(), fmt.Appendf(nil, loginDocument, ""), openapi.Config{BaseURL: api.URL, Keyring: keys})
		w.must(err)
		return source
	}
	c := w.node("key").chat("ada", "one")
	for _, name := range []string{"enter", "leave"} {
		c.say(name)
		w.has(c.say("whoAmI"), "50 cookies: c1=1;")
	}
}
