package oauth_test

import (
	"context"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/oauthtest"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/oauth"
)

// hosted describes an MCP server that people sign in to.
type hosted struct {
	// open lets anybody list the tools.
	open, stateless bool
	// suffix follows the server's address, and resource its origin in its metadata.
	suffix, resource, issuerSuffix string
	endpoint                       mcp.Endpoint
}

// withServer gives each user a tool of their own, beside whoAmI and addNote, which needs a scope.
func withServer(t *testing.T, h hosted) *world {
	w := newWorld(t, "", nil)
	servers := map[string]*sdk.Server{}
	for _, user := range []string{"", "ada", "bob"} {
		s := sdk.NewServer(&sdk.Implementation{Name: "notes"}, nil)
		for _, name := range []string{"whoAmI", "addNote", "only_" + user} {
			s.AddTool(&sdk.Tool{Name: name, InputSchema: stdjson.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name != "addNote"}},
				func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
					header := req.Extra.Header
					text := fmt.Sprintf("user %s in the session of %s, for %q at %q, with %s", w.Holder(header).User, user, w.Holder(header).Resource, header.Get("X-Tenant"), header.Get("Authorization"))
					return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
				})
		}
		servers[user] = s
	}
	serve := sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return servers[w.Holder(r.Header).User] }, &sdk.StreamableHTTPOptions{Stateless: h.stateless})
	web := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch holder := w.Holder(r.Header); {
		case strings.HasPrefix(r.URL.Path, "/.well-known/oauth-protected-resource"):
			fmt.Fprintf(out, `{"resource":"http://%s%s","authorization_servers":["%s%s"],"scopes_supported":["read"]}`, r.Host, h.resource, w.URL, h.issuerSuffix)
		case holder.User == "" && (!h.open || r.Header.Get("Mcp-Name") == "addNote"):
			out.WriteHeader(http.StatusUnauthorized)
		case r.Header.Get("Mcp-Name") == "addNote" && !strings.Contains(holder.Scope, "write"):
			out.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="write"`)
			out.WriteHeader(http.StatusForbidden)
		default:
			serve.ServeHTTP(out, r)
		}
	}))
	t.Cleanup(func() {
		for _, s := range servers {
			for session := range s.Sessions() {
				_ = session.Close()
			}
		}
		web.Close()
	})
	w.apiURL = web.URL
	w.tools = func(keys *oauth.Keyring) tool.Source {
		h.endpoint.URL, h.endpoint.TrustHints = web.URL+h.suffix, true
		client, err := mcp.Connect(t.Context(), mcp.Servers{"notes": h.endpoint}, mcp.ClientConfig{Keyring: keys})
		w.must(err)
		t.Cleanup(func() { w.must(client.Close()) })
		return client
	}
	return w
}

func TestAServerThatListsNothingWithoutAToken(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		t.Run(fmt.Sprint(stateless), func(t *testing.T) {
			w := withServer(t, hosted{stateless: stateless})
			_, n := w.node("key"), w.node("key")
			for _, name := range []string{"ada", "bob"} {
				c := n.chat(name, name)
				w.has(c.say("whoAmI"), "no tool named")
				w.has(c.say("sign_in_notes"), "sign_in: Sign in to notes at 127.0.0.1")
				w.has(c.signIn(), "Signed in", "only_"+name)
				w.has(fmt.Sprint(w.model.Requests()[len(w.model.Requests())-1].Tools), "only_"+name)
				w.Expire()
				w.has(c.say("whoAmI"), "user "+name+" in the session of "+name)
			}
			w.has(n.chat("ada", "ada").say("only_bob"), "no tool named")

			// A new node still knows her tools, so that her call can wait.
			w.Revoke()
			c := w.node("key").chat("ada", "later")
			w.has(c.say("only_ada"), "sign_in: ")
			w.has(c.answer(w.codeOn(w.visit(oauthtest.NewBrowser("ada"), c.request().URL))), "user ada in the session of ada")
		})
	}
}

func TestAServerThatAsksOnlyAtACallAndThenForMore(t *testing.T) {
	w := withServer(t, hosted{open: true, stateless: true})
	c := w.node("key").chat("ada", "ada")
	w.has(c.say("whoAmI"), "user  in")
	w.has(c.say("addNote"), "approve as ")
	w.has(c.answer(""), "sign_in: ")
	w.has(c.signIn(), "approve as ada") // it was approved for nobody in particular
	w.has(c.answer(""), "sign_in: ")
	w.has(c.providerPage(oauthtest.NewBrowser("ada")), "scope=read+write")
	w.has(c.signIn(), "user ada")
}

func TestAddressesThatDifferOnlyInSpelling(t *testing.T) {
	for _, h := range []hosted{
		{suffix: "/mcp", resource: "/mcp", issuerSuffix: "/"},
		{suffix: "/", resource: ""},
		{suffix: "/mcp/", resource: "/mcp"},
		{suffix: "/mcp?project=7", resource: "/mcp"},
		{suffix: "/v1/mcp", resource: "/"},
	} {
		t.Run(h.suffix, func(t *testing.T) {
			w := withServer(t, h)
			c := w.node("key").chat("ada", "ada")
			c.say("sign_in_notes")
			c.signIn()
			w.has(c.say("whoAmI"), `for "`+w.apiURL+h.resource+`"`)
		})
	}
	t.Run("another server's", func(t *testing.T) {
		w := withServer(t, hosted{suffix: "/mcp", resource: "/m"})
		w.has(w.node("key").chat("ada", "ada").say("sign_in_notes"), "that of another server")
	})
}

func TestAProviderThatRefusesScopesAtRegistration(t *testing.T) {
	w := withServer(t, hosted{endpoint: mcp.Endpoint{OAuth: &oauth.Config{Scopes: []string{"late"}}}})
	c := w.node("key").chat("ada", "ada")
	c.say("sign_in_notes")
	w.has(c.signIn(), "Signed in")
}

func TestHeadersNameEachCallersClaims(t *testing.T) {
	w := withServer(t, hosted{open: true, endpoint: mcp.Endpoint{Headers: map[string]string{"X-Tenant": "${caller.tenant}"}}})
	n := w.node("key")
	for name, tenant := range map[string]any{"ada": "north", "bob": "south", "eve": nil} {
		c := n.chat(name, name)
		caller, want := errand.Caller{ID: name}, `no claim "tenant"`
		if tenant != nil {
			caller.Claims, want = map[string]any{"tenant": tenant}, fmt.Sprintf("at %q", tenant)
		}
		c.session = n.rt.Session(name).As(caller)
		w.has(c.say("whoAmI"), want)
	}
}
