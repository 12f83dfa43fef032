// Package gemini talks to Google's Gemini API.
package gemini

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

const ownURL = "https://generativelanguage.googleapis.com"

// Model is a model behind the Gemini API. It is safe for concurrent use.
type Model struct{ protocol protocol }

// protocol is the Gemini API as a [wire.Protocol].
type protocol struct {
	*wire.Client
	path    string
	version int // of Gemini
}

// New returns the named model. The key is in GEMINI_API_KEY or GOOGLE_API_KEY,
// unless the config has a key or another BaseURL. That URL gets /v1beta unless
// it names a version of the API.
func New(name string, config ...model.Config) *Model {
	c := wire.NewClient(wire.Provider{
		Name: "gemini", URL: ownURL,
		KeyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, Headers: headers,
	}, strings.TrimPrefix(name, "models/"), config)
	c.TrimPath("/models")
	p := protocol{Client: c, path: "/models/" + c.Model + ":streamGenerateContent", version: wire.Version(name, "gemini")}
	if !strings.Contains(c.Base.Path, "/v1beta") && !strings.Contains(c.Base.Path, "/v1alpha") &&
		!strings.HasSuffix(c.Base.Path, "/v1") && !strings.Contains(c.Base.Path, "/publishers/") {
		p.path = "/v1beta" + p.path
	}
	if p.version < 200 { // an alias, such as gemini-flash-latest or a gateway's own, means a recent model
		p.version = 300
	}
	return &Model{p}
}

func headers(_ *url.URL, key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"X-Goog-Api-Key": {key}}
}

// Stream implements [model.Model].
func (m *Model) Stream(ctx context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return m.protocol.Stream(ctx, &m.protocol, req)
}

// Check reports a missing key or a malformed URL without sending a request.
func (m *Model) Check() error { return m.protocol.Check() }

// Info returns the model's name and limits.
func (m *Model) Info() model.Info {
	info := model.Info{Name: m.protocol.Name, MaxTools: 128}
	if strings.Contains(m.protocol.Model, "gemini") {
		info.ContextWindow = 1 << 20
	}
	info.ContextWindow = cmp.Or(m.protocol.Config.ContextWindow, info.ContextWindow)
	return info
}
