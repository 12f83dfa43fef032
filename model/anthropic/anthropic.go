// Package anthropic talks to Claude, and to other servers that speak Anthropic's
// Messages API.
package anthropic

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// Model is a model behind the Messages API. It is safe for concurrent use.
type Model struct{ protocol protocol }

// New returns the named model. The key is in ANTHROPIC_API_KEY, unless the
// config has a key or another BaseURL. That URL may end in /v1 or not.
func New(name string, config ...model.Config) *Model {
	c := wire.NewClient(wire.Provider{
		Name: "anthropic", URL: "https://api.anthropic.com", KeyVars: []string{"ANTHROPIC_API_KEY"}, Headers: headers,
	}, name, config)
	c.TrimPath("/messages")
	c.TrimPath("/v1")
	return &Model{protocol{Client: c, version: wire.Version(name, "claude")}}
}

func headers(_ *url.URL, key string) http.Header {
	h := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if key != "" {
		h.Set("X-Api-Key", key)
	}
	return h
}

// Stream implements [model.Model].
func (m *Model) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return m.protocol.Stream(ctx, &m.protocol, req)
}

// Check reports a missing key or a malformed URL without sending a request.
func (m *Model) Check() error { return m.protocol.Check() }

// Info returns the model's name and limits.
func (m *Model) Info() model.Info {
	p := &m.protocol
	return model.Info{Name: p.Name, ContextWindow: cmp.Or(p.Config.ContextWindow, p.contextWindow()), DefersTools: p.loadsToolsFromSearch()}
}

// protocol is the Messages API as a [wire.Protocol].
type protocol struct {
	*wire.Client
	version int // of Claude, or zero for another model
}

func (p *protocol) contextWindow() int {
	switch {
	case p.version >= 406:
		return 1_000_000
	case p.version > 0:
		return 200_000
	}
	return 0
}

// defaultMaxTokens is needed because the API demands a bound, and refuses one
// above the model's own.
func (p *protocol) defaultMaxTokens() int {
	switch {
	case p.version >= 400:
		return 32_000
	case p.version == 300:
		return 4096
	}
	return 8192
}

func (p *protocol) thinksByDefault() bool  { return p.version >= 500 }
func (p *protocol) thinksAdaptively() bool { return p.version >= 406 }

// loadsToolsFromSearch says whether a tool's result can bring in a deferred tool.
func (p *protocol) loadsToolsFromSearch() bool { return p.version >= 405 }

// loadsToolsAnywhere says whether a system message can.
func (p *protocol) loadsToolsAnywhere() bool {
	return p.version >= 408 && (p.version != 500 || !strings.Contains(p.Model, "sonnet"))
}
