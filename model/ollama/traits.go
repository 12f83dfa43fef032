package ollama

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// defaultWindow holds the tools for a request and a fair history. Ollama's own
// default is 4,096 on most machines, and each token of it costs memory.
const defaultWindow = 16_384

// smallBelow is in parameters.
const smallBelow = 5e9

// traits are what the server says of a model, and what follows from that.
type traits struct {
	// window is the context that each request asks for.
	window              int
	thinks, sees, small bool
	// own holds the parameters that the model's makers have set.
	own map[string]string
}

// shown is the part of /api/show's reply that matters here.
type shown struct {
	Parameters   string         `json:"parameters"`
	Capabilities []string       `json:"capabilities"`
	RemoteHost   string         `json:"remote_host"`
	Info         map[string]any `json:"model_info"`
}

// traits asks the server once. Requests that race for it may each ask.
func (m *Model) traits(ctx context.Context) (*traits, error) {
	if known := m.known.Load(); known != nil {
		return known, nil
	}
	c := m.client
	body, _ := wire.Marshal(wire.Object{"model": c.Model}) // a string
	var s shown
	err := c.Post(ctx, &wire.Payload{Path: "/api/show", Body: [][]byte{body}}, func(_ http.Header, body []byte) *wire.Failure {
		if !wire.Unmarshal(body, &s) {
			return wire.Fail(model.KindNotFound, "the server does not answer as Ollama does")
		}
		return nil
	})
	if e, ok := errors.AsType[*model.Error](err); ok && e.Kind == model.KindNotFound && strings.Contains(e.Message, "model") {
		e.Hint = "get it with: ollama pull " + c.Model
	}
	if err != nil {
		return nil, err
	}
	known := s.traits(c)
	m.known.Store(known)
	return known, nil
}

func (s *shown) traits(c *wire.Client) *traits {
	t := &traits{own: map[string]string{}}
	t.thinks, t.sees = slices.Contains(s.Capabilities, "thinking"), slices.Contains(s.Capabilities, "vision")
	for line := range strings.Lines(s.Parameters) {
		if words := strings.Fields(line); len(words) == 2 {
			t.own[words[0]] = words[1]
		}
	}
	size, _ := s.Info["general.parameter_count"].(float64)
	t.small = size > 0 && size < smallBelow && (!t.thinks || c.Config.Effort == "none")
	if c.Config.Small != nil {
		t.small = *c.Config.Small
	}
	architecture, _ := s.Info["general.architecture"].(string)
	trained, _ := s.Info[architecture+".context_length"].(float64)
	chosen, _ := strconv.Atoi(t.own["num_ctx"])
	if s.RemoteHost != "" || c.Base.Hostname() == "ollama.com" { // its memory is not this machine's
		chosen = int(trained)
	}
	t.window = cmp.Or(c.Config.ContextWindow, max(chosen, defaultWindow))
	if trained > 0 {
		t.window = min(t.window, int(trained))
	}
	return t
}
