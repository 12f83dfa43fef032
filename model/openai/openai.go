// Package openai talks to OpenAI and to the many servers that copy its API, such
// as Ollama, llama.cpp, vLLM, OpenRouter, DeepSeek and Azure.
package openai

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

const (
	chatPath      = "/chat/completions"
	responsesPath = "/responses"
)

// The ways around what some server refuses.
const (
	withV1 = wire.FirstWorkaround << iota
	withoutStreamOptions
	withMaxCompletionTokens
	withoutMaxTokens
	withReasoningAlways
	withoutReasoning
	withPlaceholderSignatures
	withoutSummary
	withoutInclude
	withAlternatingRoles
	withShortCallIDs
	withoutToolChoice
	withoutCacheMarks
	withEffortNone
)

var addV1 = wire.Remedy{Use: withV1, Kind: model.KindNotFound, Unless: "model"}

// Model is a model behind OpenAI's API. It is safe for concurrent use.
type Model struct {
	client   *wire.Client
	protocol wire.Protocol
	window   atomic.Int64 // as the server told it
}

func newModel(c *wire.Client, protocol wire.Protocol) *Model {
	m := &Model{client: c, protocol: protocol}
	if c.Config.ContextWindow == 0 {
		c.Meet = m.learnWindow
	}
	return m
}

// New returns the named model. It speaks the Responses API to OpenAI itself,
// with the key in OPENAI_API_KEY, and chat completions to any other BaseURL.
// A BaseURL that ends in /responses or /chat/completions chooses that protocol.
func New(name string, config ...model.Config) *Model {
	c, endpoint := newClient(name, config)
	if endpoint == responsesPath || endpoint == "" && c.Own {
		return newModel(c, responses{c})
	}
	return newModel(c, &chat{Client: c})
}

// Responses is like [New], but always speaks the Responses API.
func Responses(name string, config ...model.Config) *Model {
	c, _ := newClient(name, config)
	return newModel(c, responses{c})
}

// Chat is like [New], but always speaks chat completions.
func Chat(name string, config ...model.Config) *Model {
	c, _ := newClient(name, config)
	return newModel(c, &chat{Client: c})
}

// newClient also returns the endpoint that the base URL named, if any.
func newClient(name string, config []model.Config) (*wire.Client, string) {
	c := wire.NewClient(wire.Provider{
		Name: "openai", URL: "https://api.openai.com/v1", KeyVars: []string{"OPENAI_API_KEY"}, Headers: headers,
	}, name, config)
	for _, endpoint := range []string{chatPath, responsesPath} {
		if c.TrimPath(endpoint) {
			return c, endpoint
		}
	}
	return c, ""
}

func headers(base *url.URL, key string) http.Header {
	h := http.Header{}
	if key == "" {
		return h
	}
	h.Set("Authorization", "Bearer "+key)
	if strings.HasSuffix(base.Hostname(), ".azure.com") || base.Query().Has("api-version") {
		h.Set("Api-Key", key)
	}
	return h
}

// path adds the /v1 that people leave out of a server's address.
func path(c *wire.Client, d *wire.Draft, endpoint string) string {
	if d.Uses(withV1) && c.Base.Path == "" {
		return "/v1" + endpoint
	}
	return endpoint
}

// Stream implements [model.Model].
func (m *Model) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return m.client.Stream(ctx, m.protocol, req)
}

// Check reports a missing key or a malformed URL without sending a request.
func (m *Model) Check() error { return m.client.Check() }

// Info returns the model's name and limits.
func (m *Model) Info() model.Info {
	c := m.client
	window := cmp.Or(c.Config.ContextWindow, int(m.window.Load()), contextWindow(c.Model))
	r, isResponses := m.protocol.(responses)
	small := c.Config.Small != nil && *c.Config.Small
	return model.Info{Name: c.Name, ContextWindow: window, MaxTools: 128, Small: small, DefersTools: isResponses && r.defersTools()}
}

// contextWindow is the most input that all of a family takes. The large models
// from GPT 5.4 on take more, but at twice the price. An open model's window
// depends on how its server was started, so only that can tell.
func contextWindow(name string) int {
	switch version := wire.Version(name, "gpt"); {
	case version >= 500 && strings.Contains(name, "-chat"), strings.Contains(name, "gpt-4o"), strings.Contains(name, "gpt-4-turbo"):
		return 128_000
	case version >= 500:
		return 272_000
	case version == 305:
		return 16_385
	case version == 401:
		return 1_047_576
	case isOSeries(name):
		return 200_000
	}
	return 0
}

func isOSeries(name string) bool {
	name = name[strings.LastIndexByte(name, '/')+1:]
	family, _, _ := strings.Cut(name, "-")
	return family == "o1" || family == "o3" || family == "o4"
}
