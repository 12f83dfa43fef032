package wiring

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/remote"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/a2a"
)

func (s *Setup) mountA2A(on *server.Server) {
	card := a2a.Config{Name: s.A2A.Name, Description: s.A2A.Description, Version: s.A2A.Version, Public: s.A2A.Public, URL: string(s.PublicURL)}
	if s.Auth != nil {
		card.Issuer = s.Auth.Issuer
	}
	a2a.Mount(on, card)
}

// newRemote returns the agent that settings with a remote describe.
func newRemote(name string, a config.Agent) (_ *errand.Agent, err error) {
	if hasTools(a) || namesModel(a) || a.Instructions != "" || len(a.Team)+len(a.Handovers)+len(a.Skills)+len(a.Knowledge)+len(a.Builtins) > 0 {
		return nil, errors.New("a remote agent has its own model, instructions, tools and team: keep only description, policy and approval beside remote")
	}
	options := remote.Config{Name: name, Description: a.Description, URL: a.Remote.URL, Patience: time.Duration(a.Remote.Patience)}
	if a.Remote.Token != "" {
		options.Token, err = secret("remote.token", a.Remote.Token)
	}
	header, unset := expandHeaders(a.Remote.Headers)
	if err := cmp.Or(err, unset); err != nil {
		return nil, err
	}
	options.Header = header
	return remote.Agent(options)
}

// configureRemote makes an agent a remote one, whose one tool is under the policies like any other.
func (s *Setup) configureRemote(ctx context.Context, agent *errand.Agent, a config.Agent, main *errand.Agent) error {
	if agent == main {
		return errors.New("remote: the main agent runs here: put the remote one under agents")
	}
	made, err := newRemote(agent.Name, a)
	if err != nil {
		return err
	}
	agent.Model, agent.Prices, agent.Selection, agent.Prompts = made.Model, made.Prices, made.Selection, made.Prompts
	return s.addTools(ctx, agent, a, main)
}
