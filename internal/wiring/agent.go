package wiring

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/offline"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

// NewAgent returns the main agent with its team. With no model named, it has the
// offline one. Nothing is sent to a model or an API.
func (s *Setup) NewAgent(ctx context.Context) (*errand.Agent, error) {
	mainName := cmp.Or(s.Name, "main")
	if _, taken := s.Agents[mainName]; taken {
		return nil, fmt.Errorf("agents.%s: that is the main agent's name: choose another", mainName)
	}
	s.savesRecipes = s.Recipes != "" && s.HasPrograms()
	settings := map[string]config.Agent{mainName: s.Agent}
	maps.Copy(settings, s.Agents)
	names := append([]string{mainName}, slices.Sorted(maps.Keys(s.Agents))...)
	agents := map[string]*errand.Agent{}
	for _, name := range names {
		agents[name] = &errand.Agent{Name: name}
	}
	main := agents[mainName]
	listed := map[string]bool{mainName: true}
	for _, name := range names {
		a, agent := settings[name], agents[name]
		for _, other := range slices.Concat(a.Team, a.Handovers) {
			listed[other] = true
			if agents[other] == nil {
				return nil, fmt.Errorf("there is no agent %q for the team or handovers of %s: the agents are %s", other, name, strings.Join(names, ", "))
			}
		}
		for _, other := range a.Team {
			agent.Team = append(agent.Team, agents[other])
		}
		for _, other := range a.Handovers {
			agent.Handovers = append(agent.Handovers, agents[other])
		}
		if err := s.configure(ctx, agent, a, main); err != nil && agent != main {
			return nil, fmt.Errorf("agents.%s: %w", name, err)
		} else if err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if !listed[name] {
			main.Team = append(main.Team, agents[name])
		}
	}
	s.warnOfIdlePersonal(ctx)
	return main, cmp.Or(main.Check(), s.CheckServers(), s.checkRoutes(ctx))
}

// configure gives an agent all but its team. The main agent comes first, and lends
// its model and tools to those that name none.
func (s *Setup) configure(ctx context.Context, agent *errand.Agent, a config.Agent, main *errand.Agent) error {
	agent.Description, agent.Instructions, agent.Prompts, agent.Prices = a.Description, a.Instructions, a.Prompts, s.Prices
	agent.Personal = personalFields(slices.Concat(s.Personal, a.Personal))
	agent.Selection = errand.Selection{All: a.Selection.All, Eager: a.Selection.Eager, Budget: a.Selection.Budget, Group: a.Selection.Group}
	agent.Selection.NoLearning = !s.Selection.Learns() || !a.Selection.Learns()
	agent.Compaction.Window = a.Compaction.Window
	agent.Approval = errand.Approval{Autonomy: cmp.Or(a.Approval.Autonomy, s.Approval.Autonomy), Expiry: time.Duration(a.Approval.Expiry)}
	agent.Approval.NoPreview = !s.Approval.Previews() || !a.Approval.Previews()
	if s.Yes {
		agent.Approval.Auto = "--yes"
	}
	agent.Limits = errand.Limits{
		Steps: a.MaxSteps, Tokens: a.MaxTokens, Cost: a.MaxCost, Depth: a.MaxDepth, Children: a.MaxChildren,
		Time: time.Duration(a.Timeout), CallTime: time.Duration(a.CallTimeout),
	}
	if a.Remote != nil {
		return s.configureRemote(ctx, agent, a, main)
	}
	if err := s.addModels(agent, a, main); err != nil {
		return err
	}
	if err := s.addExtras(agent, a); err != nil {
		return err
	}
	if err := s.addTools(ctx, agent, a, main); err != nil {
		return err
	}
	if err := s.addExamples(ctx, agent, a, main); err != nil {
		return err
	}
	// The offline model never picks it, but a person's program goes on under that model.
	if s.HasPrograms() && a.HasPrograms() && (agent.Tools != nil || s.ForProgram) {
		agent.Builtins = append(agent.Builtins, program.Tool())
	}
	return nil
}

func namesModel(a config.Agent) bool {
	own := a.MainModel()
	return own.Name+own.URL+own.Key != ""
}

// modelOf returns the model that an agent asks. What it leaves out is the main agent's.
func (s *Setup) modelOf(a config.Agent) config.Model {
	if !namesModel(a) {
		return s.MainModel()
	}
	own := a.MainModel()
	own.Name = cmp.Or(own.Name, s.Model.Name)
	return own.Beside(s.MainModel())
}

func (s *Setup) addModels(agent *errand.Agent, a config.Agent, main *errand.Agent) (err error) {
	own := s.modelOf(a)
	open := func(m config.Model) model.Model {
		opened, failure := openModel(m)
		err = cmp.Or(err, failure)
		return opened
	}
	if agent == main || namesModel(a) {
		agent.Model = open(own)
	} else {
		agent.Model = main.Model
	}
	if agent.Model == nil {
		agent.Model = offline.New()
	}
	for _, m := range a.FallbackModel {
		if next := open(m.Beside(own)); next != nil {
			agent.Model = model.Fallback(agent.Model, next)
			agent.OtherModels = append(agent.OtherModels, next)
		}
	}
	for _, m := range a.OtherModels {
		if other := open(m.Beside(own)); other != nil {
			agent.OtherModels = append(agent.OtherModels, other)
		}
	}
	helper := func(m config.Model) model.Model {
		if m.Name == "" {
			return nil
		}
		return open(m.Beside(own))
	}
	agent.Describe, agent.Compaction.Model = helper(a.DescribeModel), helper(a.Compaction.Model)
	agent.Selection.Model, agent.Selection.Cancel = helper(a.Selection.Model), helper(a.Selection.CancelModel)
	if err == nil {
		agent.Selection.Index, err = indexConfig(a.Selection.EmbeddingModel, own)
	}
	return err
}

func (s *Setup) addTools(ctx context.Context, agent *errand.Agent, a config.Agent, main *errand.Agent) (err error) {
	source, ungoverned := main.Tools, s.ungoverned
	switch {
	case agent == main && s.hasCatalogue():
		agent.Tools, err = s.Catalogue(ctx)
		return err
	case agent == main:
		return s.checkTopPolicy(ctx)
	case hasTools(a) || a.Remote != nil:
		ungoverned, err = s.ownTools(ctx, agent.Name)
		if err != nil {
			return err
		}
		source = s.Policy.Apply(ungoverned)
	case source == nil:
		return nil
	}
	if s.savesRecipes && !a.HasPrograms() {
		source = withoutSaving(source)
	}
	agent.Tools = a.Policy.Apply(source)
	tools, err := ungoverned.Tools(ctx)
	if err != nil {
		return err
	}
	return s.checkPolicy(a.Policy, tools)
}

// PersonalFields picks the fields that the settings leave to a person. It may be nil.
func (s *Setup) PersonalFields() func(*tool.Tool, tool.Field) bool { return personalFields(s.Personal) }

func personalFields(rules []config.Personal) func(*tool.Tool, tool.Field) bool {
	if len(rules) == 0 {
		return nil
	}
	return func(t *tool.Tool, field tool.Field) bool {
		named := func(name string) bool {
			return strings.HasSuffix("."+strings.ToLower(field.Name), "."+strings.ToLower(name))
		}
		return slices.ContainsFunc(rules, func(p config.Personal) bool { return p.Match.Matches(t) && slices.ContainsFunc(p.Fields, named) })
	}
}
