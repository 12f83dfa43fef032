// Package openapi turns every operation of a Swagger 2.0 or OpenAPI 3.0, 3.1 or
// 3.2 document into a tool that sends the request the document describes.
package openapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/oauth"
)

// Config says where and as whom to call an API. The zero value uses the
// document's servers and sends no credential.
type Config struct {
	// BaseURL replaces every server in the document, with its path.
	BaseURL string
	// ServerVariables overrides the defaults of the servers' variables.
	ServerVariables map[string]string
	// Prefix goes before every tool's name, to tell several APIs apart.
	Prefix string
	// Overlays are files or URLs of OpenAPI Overlays, which mend the document in order.
	Overlays []string
	// Strict takes the document at its word. Otherwise the rules that are probably
	// not the server's are left out, and a read may have filters that are not declared.
	Strict bool

	// Auth maps the name of a security scheme to its secret: a key, a token,
	// "user:password" for basic or an OAuth2 password flow, or "id:secret" for OAuth2
	// client credentials. Any document also takes "bearer", "basic", "header:NAME",
	// "query:NAME", "cookie:NAME" and "path:NAME".
	// A parameter that one of these fills is not offered.
	Auth map[string]string
	// SharedAuth says that Auth serves several documents, so a name that this one
	// does not know is passed over. See [API.HasScheme].
	SharedAuth bool
	// Credentials, if set, returns the secrets for one call, by its Owner or
	// Session, in place of Auth. An empty map sends no credential. A nil map or an
	// error refuses the call, and the error's text goes only to [slog.Default].
	// It is also asked, more than once, before a call is approved.
	Credentials func(ctx context.Context, call tool.Call) (map[string]string, error)
	// Identity, if set, names the account that a call acts as. An approval then
	// holds while the name does, however the tokens change.
	Identity func(ctx context.Context, call tool.Call) (string, error)
	// Keyring, if set, keeps people's own tokens, and each session's cookies and
	// login token. Where the document has an OAuth flow for people and no other
	// credential is given, a 401 then asks the call's owner to sign in.
	Keyring *oauth.Keyring
	// OAuth, if set, has every call made with its owner's own token, and no other
	// Authorization header. It needs a Keyring.
	OAuth *oauth.Config
	// TokenURL replaces the document's OAuth2 token endpoint.
	TokenURL string
	// Scopes replaces the OAuth2 scopes that each operation asks for.
	Scopes []string
	// Header is added to every call. A parameter that it fills is not offered. A
	// value may name claims, as in "${caller.sub}", and a missing one refuses the call.
	Header http.Header

	// AllowRefs lists folders and URL prefixes that a $ref may name, besides the
	// document's own origin or the parent of its folder.
	AllowRefs []string
	// Client defaults to [http.DefaultClient]. Its CheckRedirect is not used.
	Client *http.Client
	// Timeout bounds one call or download, to its last byte. 0 means a minute, of
	// which a read listens to server-sent events for ten seconds.
	Timeout time.Duration
	// MaxReplyBytes bounds a reply. 0 means 64 MiB.
	MaxReplyBytes int64
	// MaxDocumentBytes bounds a document's files together. 0 means 256 MiB, and
	// more than 400 MiB means 400.
	MaxDocumentBytes int64

	listening time.Duration // to server-sent events
}

func (c Config) filled() Config {
	c.Client = cmp.Or(c.Client, http.DefaultClient)
	c.listening = cmp.Or(c.Timeout, defaultListening)
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.MaxReplyBytes = cmp.Or(c.MaxReplyBytes, 64<<20)
	// A span's offsets have 32 bits, and YAML may grow eightfold.
	c.MaxDocumentBytes = min(cmp.Or(c.MaxDocumentBytes, 256<<20), 400<<20)
	return c
}

func (c Config) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	cause := fmt.Errorf("no whole reply came within %v, which --call-timeout (Config.Timeout) can raise: %w", c.Timeout, context.DeadlineExceeded)
	return context.WithTimeoutCause(ctx, c.Timeout, cause)
}

// API is the tools of one document. It is a [tool.Source], and safe for
// concurrent use.
type API struct {
	config     Config
	doc        *document
	auth       *authorizer
	people     *people // nil unless people sign in
	operations []*operation
	lostPaths  []lostPath
	tools      []*tool.Tool
	id         string // begins each tool's ID
	patterns   func() map[string]*operation
	// idleActions are the overlays' actions that matched nothing.
	idleActions  []error
	commonTokens func() map[string]bool
	// reached is set once a call has succeeded, which shows that the address is right.
	reached atomic.Bool

	validators  memo[*operation, *schema.Schema]
	bodyHints   memo[node, []tool.Parameter]
	resultHints memo[node, resultHints]
}

// Load reads a document, as JSON or YAML, from a file or an http(s) URL.
func Load(ctx context.Context, fileOrURL string, config Config) (*API, error) {
	l := newLoader(config)
	entry, err := l.entry(ctx, fileOrURL)
	if err != nil {
		return nil, err
	}
	return newAPI(ctx, l, entry)
}

// Parse reads a document from memory. The caller must not change data afterwards.
func Parse(ctx context.Context, data []byte, config Config) (*API, error) {
	l := newLoader(config)
	entry, err := l.parse("the document", nil, data, nil)
	if err != nil {
		return nil, err
	}
	return newAPI(ctx, l, entry)
}

func newLoader(config Config) *loader {
	config = config.filled()
	return &loader{config: config, left: config.MaxDocumentBytes}
}

func newAPI(ctx context.Context, l *loader, entry *file) (*API, error) {
	entry, idle, err := l.overlaid(ctx, entry)
	if err != nil {
		return nil, err
	}
	doc, err := l.document(ctx, entry)
	if err != nil {
		return nil, err
	}
	a := &API{config: l.config, doc: doc, idleActions: idle}
	if a.config.BaseURL != "" {
		if _, err := parseServer(a.config.BaseURL); err != nil {
			return nil, fmt.Errorf("--api-url (Config.BaseURL) %w", err)
		}
	}
	a.auth, err = newAuthorizer(doc, a.config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.name, err)
	}
	a.findOperations()
	switch {
	case doc.exhausted() != nil:
		return nil, doc.exhausted()
	case len(a.operations) > maxOperations:
		return nil, fmt.Errorf("%s has more than %d operations", entry.name, maxOperations)
	case len(a.operations) == 0 && len(a.lostPaths) > 0:
		return nil, a.lostPaths[0].err
	case len(a.operations) == 0:
		return nil, fmt.Errorf(`%s has no operations under "paths"`, entry.name)
	}
	doc.strict = a.config.Strict
	doc.nest, a.commonTokens = !doc.strict && a.writtenByNest(), sync.OnceValue(a.findCommonTokens)
	a.people, err = newPeople(a)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.name, err)
	}
	nameOperations(a.operations, a.config.Prefix)
	a.id, a.patterns = a.identity(), sync.OnceValue(a.indexPatterns)
	a.tools = make([]*tool.Tool, len(a.operations))
	about := &tool.API{Title: a.Title(), Description: doc.root.get("info").get("description").text()}
	for i, op := range a.operations {
		a.tools[i] = op.tool()
		a.tools[i].API = about
	}
	return a, nil
}

// Tools returns a tool for each operation, in the document's order.
func (a *API) Tools(context.Context) ([]*tool.Tool, error) { return a.tools, nil }

// Title returns the API's name in its document.
func (a *API) Title() string { return a.doc.root.get("info").get("title").text() }

// Schemes lists the document's own security schemes that [Config.Auth] can serve.
func (a *API) Schemes() (names []string) {
	for _, s := range a.auth.declared {
		if s.unsupported == "" {
			names = append(names, s.id)
		}
	}
	return names
}

// HasScheme reports whether name means something as a key of [Config.Auth].
func (a *API) HasScheme(name string) bool {
	_, err := a.auth.scheme(name)
	return err == nil
}

// CheckServers returns an error that wraps [ErrNoServer] if some operation has
// nowhere to be sent. Such a document still loads, so its tools can be listed.
func (a *API) CheckServers() error {
	checked := map[node]bool{}
	for _, op := range a.operations {
		if servers := op.servers(); !checked[servers] {
			checked[servers] = true
			if _, err := op.server(a.auth.placeholders()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Origins lists each scheme and host that some operation is sent to.
func (a *API) Origins() (origins []*url.URL) {
	checked := map[node]bool{}
	for _, op := range a.operations {
		if checked[op.servers()] {
			continue
		}
		checked[op.servers()] = true
		server, err := op.server(a.auth.placeholders())
		if err == nil && !slices.ContainsFunc(origins, func(u *url.URL) bool { return redact.SameOrigin(u, server) }) {
			origins = append(origins, &url.URL{Scheme: server.Scheme, Host: server.Host})
		}
	}
	return origins
}
