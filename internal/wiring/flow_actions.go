package wiring

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/fill"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/tool"
)

func body(actions []config.FlowAction) flow.Body {
	if actions == nil {
		return nil
	}
	return func(c *flow.Context) error {
		for _, a := range actions {
			result, err := doAction(c, a)
			if err != nil {
				return err
			}
			if a.Save != "" {
				c.Set(a.Save, result)
			}
		}
		return nil
	}
}

// tasks lists what a state, or the flow's fallback in that state, hands to the agent.
func tasks(s config.FlowState, fallback []config.FlowAction) (list []flow.Task) {
	if len(s.Fallback) > 0 {
		fallback = s.Fallback
	}
	for _, a := range slices.Concat(s.Do, fallback) {
		if a.Agent != nil {
			list = append(list, flow.Task{Instructions: *a.Agent, Tools: a.Tools})
		}
	}
	return list
}

func doAction(c *flow.Context, a config.FlowAction) (result any, err error) {
	t := fill.Template{Find: c.Value}
	options := make([]string, len(a.Options))
	for i, option := range a.Options {
		options[i] = t.Text(option)
	}
	switch {
	case a.Say != "" && a.Options != nil:
		c.Options(t.Text(a.Say), options...)
	case a.Say != "":
		c.Reply(t.Text(a.Say))
	case a.Show != "":
		c.Show(a.Show, t.Object(a.With))
	case a.Set != nil:
		values := t.Object(a.Set)
		for name := range a.Set {
			c.Set(name, values[name])
		}
	case a.Count != "":
		var n int64
		c.Get(a.Count, &n)
		c.Set(a.Count, n+1)
	case a.Options != nil:
		return c.Choose(t.Text(a.Ask), options...)
	case a.Type == "number":
		return flow.AskFor[number](c, t.Text(a.Ask))
	case a.Type == "integer":
		return flow.AskFor[int64](c, t.Text(a.Ask))
	case a.Type == "boolean":
		return flow.AskFor[bool](c, t.Text(a.Ask))
	case a.Ask != "":
		return c.Ask(t.Text(a.Ask))
	case a.Agent != nil:
		return c.Agent(flow.Task{Instructions: t.Text(*a.Agent), Tools: a.Tools})
	default:
		arguments := t.Object(a.With)
		if t.Gap != "" {
			return nil, fmt.Errorf("%s was not called, because {{%s}} has no value (write {{%[2]s?}} if it may be left out)", a.Call, t.Gap)
		}
		var value jsontext.Value
		err = c.Call(a.Call, arguments, &value)
		return value, err
	}
	return nil, nil
}

// number is an answer that keeps its digits.
type number struct{ jsontext.Value }

func (number) JSONSchema() jsontext.Value { return jsontext.Value(`{"type":"number"}`) }

// checkFlowTools finds the misspelt tool before a session does.
func checkFlowTools(ctx context.Context, f *config.Flow, agent *errand.Agent) error {
	tools, err := toolsOf(ctx, agent)
	if err != nil {
		return err
	}
	for _, a := range f.Actions() {
		for _, name := range append(slices.Clip(a.Tools), a.Call) {
			if name == "" || slices.ContainsFunc(tools, tool.Selector{Name: tool.Patterns{name}}.Matches) {
				continue
			}
			var known []string
			for _, t := range tools {
				known = append(known, t.Name)
			}
			if nearest := names.Nearest(name, known, 1); len(nearest) > 0 {
				return fmt.Errorf("there is no tool %q: did you mean %q?", name, nearest[0])
			}
			return fmt.Errorf("there is no tool %q: errand tools list shows those that there are", name)
		}
	}
	return nil
}
