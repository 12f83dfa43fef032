// Package ollama talks to Ollama through its own API. Unlike Ollama's copy of
// OpenAI's, that lets errand set the context's size and the sampling, and have a
// prompt that is too long refused instead of cut.
package ollama

import (
	"cmp"
	"context"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
	"github.com/errand/errand/model/openai"
)

const defaultPort = "11434"

// Model is a model that Ollama serves. It is safe for concurrent use.
type Model struct {
	client *wire.Client
	// known is nil until the server has described the model.
	known atomic.Pointer[traits]
}

// New returns the named model, as in "qwen3:8b". The server is the config's
// BaseURL, or else the one in OLLAMA_HOST, or else the one on this machine.
func New(name string, config ...model.Config) *Model {
	c := wire.NewClient(wire.Provider{Name: "ollama", URL: usualURL(), Headers: headers}, name, config)
	for _, endpoint := range []string{"/api/chat", "/api", "/v1"} {
		c.TrimPath(endpoint)
	}
	return &Model{client: c}
}

// NewEmbedder returns the named embedding model, on the server that [New] would use.
func NewEmbedder(name string, config ...model.Config) *openai.Embedder {
	var c model.Config
	if len(config) > 0 {
		c = config[len(config)-1]
	}
	c.BaseURL = cmp.Or(c.BaseURL, usualURL())
	if base := New(name, c).client.Base; base.Host != "" { // or else the embedder reports the fault
		c.BaseURL = base.JoinPath("v1").String()
	}
	return openai.NewEmbedder(name, c)
}

// usualURL reads OLLAMA_HOST, which may lack a scheme, a host or a port.
func usualURL() string {
	address := strings.TrimSpace(os.Getenv("OLLAMA_HOST"))
	if strings.Contains(address, "://") {
		return address
	}
	address, path, _ := strings.Cut(address, "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), defaultPort
	}
	if host == "" || net.ParseIP(host).IsUnspecified() { // the server listens everywhere
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port) + "/" + path
}

func headers(_ *url.URL, key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

// Stream implements [model.Model].
func (m *Model) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		known, err := m.traits(ctx)
		if err != nil {
			yield(model.Chunk{}, err)
			return
		}
		m.client.Stream(ctx, &protocol{m.client, known}, req)(yield)
	}
}

// Check reports a malformed URL without sending a request.
func (m *Model) Check() error { return m.client.Check() }

// Info returns the model's name and limits. Until the first request, the window
// is the one that errand asks for by default, and the model's size is unknown.
func (m *Model) Info() model.Info {
	info := model.Info{Name: m.client.Name, ContextWindow: cmp.Or(m.client.Config.ContextWindow, defaultWindow)}
	if known := m.known.Load(); known != nil {
		info.ContextWindow, info.Small = known.window, known.small
	}
	return info
}
