package oauth_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/oauthtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
	"github.com/errand/errand/tool/openapi"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const document = `openapi: 3.1.0
info: {title: Notes, version: "1"}
security: [{own: [notes]}]
components:
  securitySchemes:
    own: %s
paths:
  /me: {get: {operationId: whoAmI}}
  /notes: {post: {operationId: addNote, security: [{own: [write]}]}}
  /health: {get: {operationId: health, security: []}}
`

const (
	codeScheme     = `{type: oauth2, flows: {authorizationCode: {authorizationUrl: "PROVIDER/authorize", tokenUrl: "PROVIDER/token"}}}`
	passwordScheme = `{type: oauth2, flows: {password: {tokenUrl: "PROVIDER/token"}}}`
	openIDScheme   = `{type: openIdConnect, openIdConnectUrl: "PROVIDER/.well-known/openid-configuration"}`
)

// A world is a provider, an API that keeps a ledger, and a store for any number of nodes.
type world struct {
	*testing.T
	*oauthtest.Provider
	store  store.Store
	apiURL string
	model  *modeltest.Model
	// tools makes each node's own source.
	tools func(*oauth.Keyring) tool.Source
	// public is the address of the first node, which stands for a balancer's.
	public string

	mu     sync.Mutex
	ledger []string
}

func newWorld(t *testing.T, scheme string, config *oauth.Config) *world {
	t.Parallel()
	w := &world{T: t, Provider: oauthtest.New(t), model: modeltest.Always(callsWhatIsNamed)}
	opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	w.must(err)
	t.Cleanup(func() { w.must(opened.Close()) })
	api := httptest.NewServer(http.HandlerFunc(w.serveAPI))
	t.Cleanup(api.Close)
	w.store, w.apiURL = opened, api.URL
	w.tools = func(keys *oauth.Keyring) tool.Source {
		text := fmt.Sprintf(document, strings.ReplaceAll(scheme, "PROVIDER", w.URL))
		source, err := openapi.Parse(t.Context(), []byte(text), openapi.Config{BaseURL: w.apiURL, Keyring: keys, OAuth: config})
		w.must(err)
		return source
	}
	return w
}

// callsWhatIsNamed calls the tools that a message lists, and then repeats the last result.
func callsWhatIsNamed(req *model.Request) (model.Reply, error) {
	last := req.Messages[len(req.Messages)-1]
	if last.Role == model.RoleTool {
		return modeltest.Say(last.Text)(req)
	}
	if strings.Contains(last.Text, " the ") { // errand's own remark on the results
		return modeltest.Say(req.Messages[len(req.Messages)-2].Text)(req)
	}
	var calls []model.Call
	for name := range strings.FieldsSeq(last.Text) {
		calls = append(calls, model.Call{Name: name, Arguments: `{}`})
	}
	return modeltest.Calls(calls...)(req)
}

// serveAPI repeats the token in its reply, as a careless API does.
func (w *world) serveAPI(out http.ResponseWriter, r *http.Request) {
	holder, token := w.Holder(r.Header), r.Header.Get("Authorization")
	if name, forwarded := strings.CutPrefix(token, "Bearer pass-of-"); forwarded && !strings.HasSuffix(name, ".old") {
		holder.User = name
	}
	if holder.User == "" && r.URL.Path != "/health" {
		out.WriteHeader(http.StatusUnauthorized)
		return
	}
	if r.Method == http.MethodPost {
		w.mu.Lock()
		w.ledger = append(w.ledger, holder.User)
		w.mu.Unlock()
	}
	out.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(out, `{"user":%q,"scope":%q,"token":%q}`, holder.User, holder.Scope, token)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("want %q in %q", part, text)
		}
	}
}

func (w *world) writers() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.ledger, " ")
}

// A node is one process, with a keyring and a server of its own.
type node struct {
	*world
	rt   *errand.Runtime
	keys *oauth.Keyring
	url  string
}

func (w *world) node(key string) *node {
	n := &node{world: w, keys: &oauth.Keyring{Store: w.store, Key: key}}
	n.rt = errand.New(&errand.Agent{Model: w.model, Tools: w.tools(n.keys)}, errand.Config{Store: w.store})
	web := httptest.NewServer(server.New(n.rt, server.Config{Keyring: n.keys, Authenticate: func(r *http.Request) (server.Caller, error) {
		name := strings.TrimSuffix(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer pass-of-"), ".old")
		return server.Caller{Name: name, Operator: name == "root"}, nil
	}}))
	if w.public == "" {
		w.public = web.URL
	}
	n.url, n.keys.URL = web.URL, w.public
	w.Cleanup(func() {
		web.Close()
		w.must(n.rt.Close(context.Background()))
	})
	return n
}

// post sends a request as a caller, from their browser.
func (n *node) post(b *oauthtest.Browser, caller, path, body string) string {
	req, err := http.NewRequestWithContext(n.Context(), http.MethodPost, n.url+"/v1/sessions/"+path, strings.NewReader(body))
	n.must(err)
	req.Header.Set("Authorization", "Bearer pass-of-"+caller)
	req.Header.Set("Content-Type", "application/json")
	resp, err := b.Client.Do(req)
	n.must(err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	n.must(err)
	return fmt.Sprint(resp.StatusCode, " ", string(text))
}

// A chat is a session, and how far it has been followed.
type chat struct {
	*node
	session *errand.Session
	owner   string
	after   int64
}

func (n *node) chat(owner, id string) *chat {
	c := &chat{node: n, session: n.rt.Session(id).OwnedBy(owner), owner: owner}
	n.Cleanup(c.checkNothingLeaked)
	return c
}

// say returns what comes of a message: see settle.
func (c *chat) say(text string) string {
	c.Helper()
	var err error
	c.after, err = c.session.Send(c.Context(), errand.Text(text))
	c.must(err)
	return c.settle()
}

// settle follows a run, and returns the model's last words or what is asked.
func (c *chat) settle() (said string) {
	c.Helper()
	for e, err := range c.session.Watch(c.Context(), c.after) {
		c.must(err)
		c.after = max(c.after, e.Head().Seq)
		switch e := e.(type) {
		case event.Message:
			said = e.Text
		case event.InputRequested:
			said += string(e.Kind) + ": " + e.Message
		case event.ApprovalRequested:
			said += "approve as " + e.Target.Identity
		case event.Error:
			said += "error: " + e.Message
		case event.RunEnded:
			return said
		}
	}
	return said
}

func (c *chat) request() event.InputRequested {
	c.Helper()
	pending, err := c.session.Pending(c.Context())
	c.must(err)
	if len(pending) != 1 {
		c.Fatalf("%d requests wait, want 1", len(pending))
	}
	return pending[0].(event.InputRequested)
}

func (c *chat) answer(value string) string {
	c.Helper()
	a := errand.Answer{Decision: event.Approve}
	if value != "" {
		a.Value = jsontext.Value(value)
	}
	_, err := c.session.Answer(c.Context(), a)
	c.must(err)
	return c.settle()
}

// providerPage presses the console's button in a browser.
func (c *chat) providerPage(b *oauthtest.Browser) string {
	c.Helper()
	reply := c.post(b, c.owner, c.session.ID()+"/sign-in", fmt.Sprintf(`{"request_id":%q}`, c.request().RequestID))
	var body struct {
		URL string `json:"url"`
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(reply, "200 ")), &body); err != nil {
		c.Fatal(reply)
	}
	return body.URL
}

// signIn does it as the console does, and follows the run that goes on.
func (c *chat) signIn() string {
	c.Helper()
	b := oauthtest.NewBrowser(c.owner)
	page := c.visit(b, c.providerPage(b))
	c.has(page, "You are signed in")
	c.has(page, "/#/s/") // the console's address of a chat
	return c.settle()
}

func (w *world) visit(b *oauthtest.Browser, address string) string {
	w.Helper()
	page, _, err := b.Visit(address)
	w.must(err)
	return page
}

func (w *world) codeOn(page string) string {
	w.Helper()
	w.has(page, `id="code"`)
	return fmt.Sprintf(`{"code":%q}`, regexp.MustCompile(`id="code">(\w+)`).FindStringSubmatch(page)[1])
}

func (c *chat) checkNothingLeaked() {
	var all []any
	for e, err := range c.session.Log(context.Background(), 0) {
		if !errors.Is(err, store.ErrNotFound) {
			c.must(err)
		}
		all = append(all, e)
	}
	for _, req := range c.model.Requests() {
		all = append(all, req.Messages)
	}
	if text := fmt.Sprintf("%s", all); c.Leaked(text) || strings.Contains(text, "pass-of-") || strings.Contains(text, "hidden-") {
		c.Errorf("a secret is in the log or in a model's request: %s", text)
	}
}
