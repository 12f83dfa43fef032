package main

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/internal/oauthtest"
)

// playsBrowser makes the test's own binary Ada's browser, when errand starts it as $BROWSER.
func playsBrowser() bool {
	if len(os.Args) != 3 || os.Args[1] != "browse" {
		return false
	}
	_, _, _ = oauthtest.NewBrowser("ada").Visit(os.Args[2]) // errand reports what came of it
	return true
}

// guard returns the address of a handler that only a provider's users may reach.
func (w *world) guard(p *oauthtest.Provider, next http.Handler) string {
	web := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/.well-known/oauth-protected-resource":
			fmt.Fprintf(out, `{"resource":"http://%s","authorization_servers":[%q]}`, r.Host, p.URL)
		case p.Holder(r.Header).User != "ada":
			out.WriteHeader(http.StatusUnauthorized)
		default:
			next.ServeHTTP(out, r)
		}
	}))
	w.Cleanup(web.Close)
	return web.URL
}

func (w *world) guardAPI(flow string) *oauthtest.Provider {
	p := oauthtest.New(w)
	w.apiURL = w.guard(p, http.HandlerFunc(w.serveAPI))
	w.write("api.yaml", fmt.Sprintf(document+"components: {securitySchemes: {own: {type: oauth2, flows: {%s: {authorizationUrl: %q, tokenUrl: %q}}}}}\n",
		w.apiURL, flow, p.URL+"/authorize", p.URL+"/token"))
	return p
}

func TestLoginLetsAWaitingRunGoOn(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Emma"}}`), says("Ordered."))
	p := w.guardAPI("authorizationCode")
	w.errand("login", "--api", "api.yaml").exits(exitBadInput, "--api-client-id")
	waiting := w.errand(w.with("run", "Order Emma", "--yes", "--api-client-id", "app")...).exits(exitWaiting, "Sign in to Books", "errand login")
	w.errand("login", "--api", "api.yaml", "--api-client-id", "app").exits(exitDone, "You are signed in to Books")
	p.Expire()
	w.errand(waiting.suggests("approve")...).exits(exitDone).prints("Ordered.\n")
	w.errand(w.with("run", "Order Emma", "--yes")...).exits(exitDone).prints("Ordered.\n") // the client is remembered
	w.wantWrites(`{"title":"Emma"}`, `{"title":"Emma"}`)

	files, _ := filepath.Glob(filepath.Join(w.home, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); p.Leaked(string(data)) {
			t.Errorf("%s holds a token", file)
		}
	}
	w.errand("logout", "--api", "api.yaml").exits(exitDone, "erased")
	w.errand(w.with("run", "Order Emma", "--yes", "--api-client-id", "app")...).exits(exitWaiting)
}

func TestLoginTakesAPassword(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{}}`), says("Ordered."))
	w.guardAPI("password")
	w.start("ada\nwrong\n", "login", "--api", "api.yaml").exits(exitFailed, "invalid_grant")
	w.start("ada\n"+oauthtest.Password+"\n", "login", "--api", "api.yaml").exits(exitDone)
	w.errand(w.with("run", "Order", "--yes")...).exits(exitDone).prints("Ordered.\n")
	w.wantWrites(`{}`)
}

func (w *world) guardedMCP() string {
	s := sdk.NewServer(&sdk.Implementation{Name: "tickets"}, nil)
	s.AddTool(&sdk.Tool{Name: "list_tickets", InputSchema: stdjson.RawMessage(`{"type":"object"}`)}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "two are open"}}}, nil
	})
	return w.guard(oauthtest.New(w), sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{Stateless: true}))
}

func TestLoginOpensAnMCPServerUntilTheKeyIsLost(t *testing.T) {
	w := newWorld(t)
	address := w.guardedMCP()
	lists := func(want, other string) {
		t.Helper()
		if got := w.errand("tools", "list", "--mcp", address).exits(exitDone).stdout.String(); !strings.Contains(got, want) || strings.Contains(got, other) {
			t.Fatalf("want %s alone in %s", want, got)
		}
	}
	lists("sign_in_", "list_tickets")
	w.errand("login", "--mcp", address).exits(exitDone, "You are signed in")
	lists("list_tickets", "sign_in_")
	if err := os.Remove(filepath.Join(w.home, "key")); err != nil {
		t.Fatal(err)
	}
	lists("sign_in_", "list_tickets")
}
