package wiring

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

// checkPolicy refuses a guard that fits no tool, and warns of other parts that do nothing.
func (s *Setup) checkPolicy(written config.Policy, tools []*tool.Tool) error {
	policy := written.Compiled()
	notes := policy.Unmatched(tools)
	if len(notes) == 0 {
		return nil
	}
	// A guard may be for a tool that its server has not listed yet.
	if err := policy.CheckGuards(tools); err != nil && !slices.ContainsFunc(s.MCPClients, (*mcp.Client).Partial) {
		return err
	}
	for _, note := range notes {
		s.Logger.Warn(note)
	}
	return nil
}

// checkTopPolicy looks among every agent's tools, since that policy binds them all.
// Those of other agents are loaded only if the main agent's leave a part unmatched.
func (s *Setup) checkTopPolicy(ctx context.Context) (err error) {
	var tools []*tool.Tool
	if s.ungoverned != nil {
		tools, err = s.ungoverned.Tools(ctx)
	}
	if err != nil || len(s.Policy.Compiled().Unmatched(tools)) == 0 {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		source, err := s.ownTools(ctx, name)
		if err != nil {
			return fmt.Errorf("agents.%s: %w", name, err)
		}
		more, err := source.Tools(ctx)
		if err != nil {
			return fmt.Errorf("agents.%s: %w", name, err)
		}
		tools = slices.Concat(tools, more)
	}
	if len(tools) == 0 {
		return nil // nothing can run unguarded
	}
	return s.checkPolicy(s.Policy, tools)
}

// ownTools loads, once, the sources that an agent under "agents" names.
func (s *Setup) ownTools(ctx context.Context, name string) (tool.Source, error) {
	if source, loaded := s.own[name]; loaded {
		return source, nil
	}
	if a := s.Agents[name]; a.Remote != nil {
		agent, err := newRemote(name, a)
		if err != nil {
			return nil, err
		}
		return agent.Tools, nil
	}
	sources, err := s.load(ctx, s.Agents[name])
	if err != nil {
		return nil, err
	}
	if s.own == nil {
		s.own = map[string]tool.Source{}
	}
	s.own[name] = tool.Join(sources...)
	return s.own[name], nil
}

// warnOfIdlePersonal names each personal field that no agent's tool has. It only
// warns, since people list such fields in case an API has them.
func (s *Setup) warnOfIdlePersonal(ctx context.Context) {
	sources := slices.Collect(maps.Values(s.own))
	if s.ungoverned != nil {
		sources = append(sources, s.ungoverned)
	}
	rules := s.Personal
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		rules = slices.Concat(rules, s.Agents[name].Personal)
	}
	for _, rule := range rules {
		for _, field := range rule.Fields {
			single := config.Personal{Match: rule.Match, Fields: []string{field}}
			if !rule.Match.Optional && !slices.ContainsFunc(sources, func(source tool.Source) bool { return fills(ctx, single, source) }) {
				s.Logger.Warn(fmt.Sprintf("personal: no tool has the field %q, so nobody is asked for it: check the spelling", field))
			}
		}
	}
}

// fills reports whether a rule leaves any field of a source's tools to a person.
func fills(ctx context.Context, rule config.Personal, source tool.Source) bool {
	tools, _ := source.Tools(ctx) // the first run reports a failure
	personal := personalFields([]config.Personal{rule})
	return slices.ContainsFunc(tools, func(t *tool.Tool) bool {
		if !rule.Match.Matches(t) {
			return false
		}
		raw, err := t.Parameters()
		return err == nil && len(schema.Split(raw, func(f tool.Field) bool { return personal(t, f) }).Person) > 0
	})
}
