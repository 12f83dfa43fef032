// Package wire is what all provider adapters share: credentials, HTTP, retries,
// time-outs, error classes, the encoding of history and the assembly of replies.
// An adapter adds only a [Protocol].
package wire

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
)

// Provider says where a provider is and how it takes its key.
type Provider struct {
	Name string
	URL  string
	// KeyVars are the usual environment variables, the preferred one first.
	// A provider that needs no key has none.
	KeyVars []string
	// Headers returns those of every request. The key may be empty.
	Headers func(base *url.URL, key string) http.Header
}

// Client talks to one model on one server. It is safe for concurrent use.
type Client struct {
	// Config has its defaults filled in.
	Config model.Config
	// Model is the provider's name for the model, and Name is "provider:model".
	Model, Name string
	// Base has no slash at its end.
	Base url.URL
	// Own is true if the server is the provider's own.
	Own bool
	// Meet, if set, is shown the header of the server's first response, even a refusal.
	Meet func(ctx context.Context, header http.Header)

	met     atomic.Bool
	http    http.Client
	header  http.Header
	secrets redact.Secrets
	keyHint string
	broken  *model.Error
	learned atomic.Uint32 // the workarounds that this server has turned out to need

	latestTools  atomic.Pointer[toolset]
	refusedTools atomic.Pointer[map[toolKey]looseness]
}

// NewClient uses the last of configs, if any. A fault in it is reported by
// [Client.Check] and by every request.
func NewClient(p Provider, name string, configs []model.Config) *Client {
	c := &Client{Model: name, Name: p.Name + ":" + name}
	if len(configs) > 0 {
		c.Config = configs[len(configs)-1]
	}
	cfg := &c.Config
	cfg.Retries = max(cmp.Or(cfg.Retries, 3), 0)
	cfg.IdleTimeout = cmp.Or(min(max(cfg.IdleTimeout, 0), math.MaxInt64/keepAliveFactor), 5*time.Minute)
	if cfg.Client != nil {
		c.http = *cfg.Client
	} else {
		c.http.Transport = sharedTransport()
	}
	c.http.CheckRedirect = stayAtOrigin

	base, err := url.Parse(cmp.Or(strings.TrimSpace(cfg.BaseURL), p.URL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		c.broken = &model.Error{Kind: model.KindInvalid, Message: "the model's URL is not an http or https address", Hint: "write it like " + p.URL}
		return c
	}
	own, err := url.Parse(p.URL)
	c.Own = err == nil && redact.SameOrigin(base, own)
	if c.Own && strings.Trim(base.Path, "/") == "" {
		base.Path = own.Path
	}
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/"), strings.TrimRight(base.RawPath, "/")
	c.Base = *base
	c.authorize(p)
	if strings.TrimSpace(name) == "" {
		c.broken = &model.Error{Kind: model.KindNotFound, Message: "no model is named", Hint: "write " + p.Name + ":NAME"}
	}
	return c
}

// authorize chooses the key, builds the headers and learns what must stay secret.
func (c *Client) authorize(p Provider) {
	key := strings.TrimSpace(c.Config.APIKey)
	c.keyHint = "check the key given with --model-key or Config.APIKey"
	switch {
	case key != "", p.KeyVars == nil:
	case c.Own:
		c.keyHint = "set " + p.KeyVars[0] + " to a valid key"
		for _, name := range p.KeyVars {
			key = cmp.Or(key, strings.TrimSpace(os.Getenv(name)))
		}
	default:
		c.keyHint = "give this server's key with --model-key or Config.APIKey; " + p.KeyVars[0] + " goes only to " + p.URL
	}

	c.header = p.Headers(&c.Base, key)
	c.header.Set("Content-Type", "application/json")
	c.header.Set("User-Agent", "errand")
	// This is not sent. It lets net/http send a request again at once when a kept
	// connection turns out to be closed, as llama.cpp's often are.
	c.header["Idempotency-Key"] = nil
	secrets := append(credentials(c.Config.Header), credentials(c.Base.Query())...)
	for name, values := range c.Config.Header {
		c.header[http.CanonicalHeaderKey(name)] = slices.Clone(values)
	}
	switch {
	case strings.ContainsFunc(key, unicode.IsControl):
		c.broken = &model.Error{Kind: model.KindAuth, Message: "the API key holds a line break or a control character", Hint: c.keyHint}
	case c.Own && p.KeyVars != nil && key == "" && len(secrets) == 0 && c.Config.Client == nil: // a client may sign requests itself
		c.broken = &model.Error{Kind: model.KindAuth, Message: "no API key", Hint: c.keyHint}
	}
	if user := c.Base.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, cmp.Or(password, user.Username()), user.Username()+":"+password)
	}
	c.secrets = redact.New(append(secrets, key)...)
}

// credentials returns the values of those headers or query parameters that look
// like credentials, with and without a scheme such as Bearer.
func credentials(fields map[string][]string) (secrets []string) {
	for name, values := range fields {
		if !redact.SoundsSecret(name) {
			continue
		}
		for _, value := range values {
			_, bare, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, bare)
		}
	}
	return secrets
}

// stayAtOrigin keeps keys and the conversation from reaching a host that nobody
// configured. It also stops a redirect that would turn the POST into a GET.
func stayAtOrigin(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 || next.Method != via[0].Method || !redact.SameOrigin(next.URL, via[0].URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

// Check reports a fault in the configuration that would fail every request.
func (c *Client) Check() error {
	if c.broken == nil {
		return nil
	}
	return c.explain(&Failure{Error: *c.broken})
}

// TrimPath removes an endpoint that the user included in the base URL, and says
// whether it was there.
func (c *Client) TrimPath(endpoint string) bool {
	path, found := strings.CutSuffix(c.Base.Path, endpoint)
	c.Base.Path, c.Base.RawPath = path, strings.TrimSuffix(c.Base.RawPath, endpoint)
	return found
}

// Payload is a POST request.
type Payload struct {
	// Path and Query are added to those of the base URL.
	Path, Query string
	// Header adds to the client's headers, except that Content-Type replaces.
	Header http.Header
	// Body is in pieces, so that a long history is not copied for each request.
	Body [][]byte
}

func (c *Client) newRequest(ctx context.Context, p *Payload) *http.Request {
	address := c.Base
	address.Path += p.Path
	if address.RawPath != "" {
		address.RawPath += p.Path
	}
	address.RawQuery = strings.Trim(address.RawQuery+"&"+p.Query, "&")
	body := &pieces{slices.Clone(p.Body)} // reading uses them up
	req := http.Request{
		Method: http.MethodPost, URL: &address, Host: address.Host, Header: maps.Clone(c.header), Body: body, ContentLength: body.size(),
		GetBody: func() (io.ReadCloser, error) { return &pieces{slices.Clone(p.Body)}, nil },
	}
	for name, values := range p.Header {
		if name != "Content-Type" {
			values = slices.Concat(c.header[name], values)
		}
		req.Header.Set(name, strings.Join(values, ","))
	}
	return req.WithContext(ctx)
}

func hasAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
