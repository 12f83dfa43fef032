// Package remote makes an agent that runs elsewhere a member of a team. It speaks
// version 1.0 of the A2A protocol.
//
// Giving such an agent a task is a write that errand cannot see into. So it is a
// call to a tool, named "ask_" and the agent's name, under the same policy, approval
// and audit as any other.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// Config says where an agent is. Name and URL are required.
type Config struct {
	// Name and Description are what the team's model reads. The agent's own card is
	// never shown to a model.
	Name        string
	Description string
	// URL is the agent's address, or that of its card if it ends in ".json". No request
	// goes to any other origin, whatever the card or a redirect says.
	URL string
	// Token is sent as a bearer token. Header is sent too, and may hold another credential.
	Token  string
	Header http.Header
	// Patience is how long a task may work before it is cancelled. The time starts
	// again with each answer from a person. Zero means a day.
	Patience time.Duration
	// Transport defaults to [http.DefaultTransport].
	Transport http.RoundTripper
}

// Agent returns a member for [errand.Agent.Team]. It sends nothing until it has a task.
// To put rules on it, wrap its Tools in a [tool.Policy].
func Agent(config Config) (*errand.Agent, error) {
	address, err := url.Parse(config.URL)
	switch {
	case config.Name == "":
		return nil, fault.Invalid("a remote agent needs a name")
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, fault.Invalid("the remote agent %q needs a URL that begins with http:// or https://", config.Name)
	case address.User != nil:
		return nil, fault.Invalid("the URL of the remote agent %q holds a password: give it as a token or a header", config.Name)
	case config.Patience < 0:
		return nil, fault.Invalid("the patience with the remote agent %q cannot be negative", config.Name)
	}
	config.Patience = cmp.Or(config.Patience, 24*time.Hour)
	ask := newPeer(config, address).tool()
	return &errand.Agent{
		Name: config.Name, Description: config.Description,
		Model: relay{names.Legal(ask.Name)}, Prices: errand.Prices{relayName: {}},
		Tools: tool.Set{ask}, Selection: errand.Selection{All: true, NoLearning: true},
	}, nil
}

type arguments struct {
	Task string `json:"task"`
}

func (p *peer) tool() *tool.Tool {
	return &tool.Tool{
		Name: "ask_" + p.Name, Description: "Give a task to the agent " + p.Name + ".",
		Schema: func() (jsontext.Value, error) {
			return jsontext.Value(`{"type":"object","properties":{"task":{"type":"string","minLength":1}},"required":["task"]}`), nil
		},
		Target: func(context.Context, tool.Call) (tool.Target, error) {
			return tool.Target{Target: event.Target{Name: p.Name, Address: redact.URL(p.URL)}, Fingerprint: fmt.Sprint(p.Header)}, nil
		},
		Run: p.run, Cancel: p.cancel,
	}
}

// A relay stands in the place of a model. It has the task sent as it is, and
// answers with what comes back. So the member is a sub-agent like any other.
type relay struct{ tool string }

const relayName = "a2a"

// Info gives a window in which the longest text fits whole.
func (relay) Info() model.Info { return model.Info{Name: relayName, ContextWindow: 8 * longestText} }

func (r relay) Stream(_ context.Context, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		last := req.Messages[len(req.Messages)-1]
		if last.Role == model.RoleTool {
			_ = yield(model.Chunk{Text: last.Text}, nil) && yield(model.Chunk{Reply: &model.Reply{Text: last.Text, Finish: model.FinishStop}}, nil)
			return
		}
		task, err := json.Marshal(arguments{last.Text})
		yield(model.Chunk{Reply: &model.Reply{Calls: []model.Call{{Name: r.tool, Arguments: string(task)}}, Finish: model.FinishCalls}}, err)
	}
}
