package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/tool"
)

// FlowAction is one thing that a state does. Text alone is said.
type FlowAction struct {
	Say   string                    `json:"say" doc:"a reply; {{path}} stands for a variable, text, param.NAME, event.FIELD, error or session"`
	Show  string                    `json:"show" doc:"a rich reply, such as table, card, markdown or location, with its props under with"`
	Set   map[string]jsontext.Value `json:"set" doc:"variables to set; null removes one"`
	Count string                    `json:"count" doc:"a variable to add one to"`
	Ask   string                    `json:"ask" doc:"a question to wait for the answer to"`
	Call  string                    `json:"call" doc:"a tool to call, with its arguments under with"`
	Agent *string                   `json:"agent" doc:"hand over to the agent until it has answered, with these instructions"`

	Options List[string]              `json:"options" doc:"choices for say or ask"`
	Type    AnswerType                `json:"type" doc:"what ask wants (default: text)"`
	With    map[string]jsontext.Value `json:"with" doc:"the arguments of call, or the props of show"`
	Tools   tool.Patterns             `json:"tools" doc:"the only tools that agent may use"`
	Save    string                    `json:"save" doc:"the variable for the result of ask, call or agent"`
}

// AnswerType is what a question wants.
type AnswerType string

// UnmarshalJSONFrom reads a reply, or an object.
func (a *FlowAction) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields FlowAction
	return shortOrLong(d, &a.Say, (*fields)(a))
}

var (
	flowVariable = regexp.MustCompile(`^[\pL\pN_-]+$`)
	// pathRoots would hide a variable: see [flow.View.Value].
	pathRoots = []string{"text", "intent", "param", "event", "error", "session"}
)

// Check refuses keys that do not go together.
func (a FlowAction) Check() error {
	verbs := []bool{a.Say != "", a.Show != "", a.Set != nil, a.Count != "", a.Ask != "", a.Call != "", a.Agent != nil}
	switch {
	case len(slices.DeleteFunc(verbs, func(set bool) bool { return !set })) != 1:
		return errors.New(`needs just one of say, show, set, count, ask, call and agent (write agent: "" for no instructions)`)
	case a.Options != nil && (a.Say+a.Ask == "" || len(a.Options) == 0):
		return errors.New("options goes with say or ask, and cannot be empty")
	case a.Type != "" && (a.Ask == "" || a.Options != nil):
		return errors.New("type goes with an ask that has no options")
	case a.With != nil && a.Call+a.Show == "":
		return errors.New("with goes with call or show")
	case a.Tools != nil && a.Agent == nil:
		return errors.New("tools goes with agent")
	case a.Save != "" && a.Ask+a.Call == "" && a.Agent == nil:
		return errors.New("save goes with ask, call or agent")
	}
	for _, name := range append(slices.Collect(maps.Keys(a.Set)), a.Save, a.Count) {
		if name != "" && (!flowVariable.MatchString(name) || slices.Contains(pathRoots, name)) {
			return fmt.Errorf("a variable cannot be named %q: use letters, digits, - and _, and none of %q", name, pathRoots)
		}
	}
	return nil
}

func body(actions []FlowAction) flow.Body {
	if actions == nil {
		return nil
	}
	return func(c *flow.Context) error {
		for _, a := range actions {
			result, err := a.do(c)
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

func (a FlowAction) do(c *flow.Context) (result any, err error) {
	t := template{view: &c.View}
	options := make([]string, len(a.Options))
	for i, option := range a.Options {
		options[i] = t.text(option)
	}
	switch {
	case a.Say != "" && a.Options != nil:
		c.Options(t.text(a.Say), options...)
	case a.Say != "":
		c.Reply(t.text(a.Say))
	case a.Show != "":
		c.Show(a.Show, t.object(a.With))
	case a.Set != nil:
		values := t.object(a.Set)
		for name := range a.Set {
			c.Set(name, values[name])
		}
	case a.Count != "":
		var n int64
		c.Get(a.Count, &n)
		c.Set(a.Count, n+1)
	case a.Options != nil:
		return c.Choose(t.text(a.Ask), options...)
	case a.Type == "number":
		return flow.AskFor[number](c, t.text(a.Ask))
	case a.Type == "integer":
		return flow.AskFor[int64](c, t.text(a.Ask))
	case a.Type == "boolean":
		return flow.AskFor[bool](c, t.text(a.Ask))
	case a.Ask != "":
		return c.Ask(t.text(a.Ask))
	case a.Agent != nil:
		return c.Agent(flow.Task{Instructions: t.text(*a.Agent), Tools: a.Tools})
	default:
		arguments := t.object(a.With)
		if t.gap != "" {
			return nil, fmt.Errorf("%s was not called, because {{%s}} has no value (write {{%[2]s?}} if it may be left out)", a.Call, t.gap)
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

// actions returns all that the flow may do.
func (f *Flow) actions() []FlowAction {
	actions := slices.Clone(f.Fallback)
	for _, s := range f.States {
		actions = append(append(actions, s.Do...), s.Fallback...)
	}
	return actions
}

// checkTools finds the misspelt tool before a session does.
func (f *Flow) checkTools(ctx context.Context, agent *errand.Agent) (err error) {
	var tools []*tool.Tool
	if agent.Tools != nil {
		if tools, err = agent.Tools.Tools(ctx); err != nil {
			return err
		}
	}
	tools = slices.Concat(tools, agent.Builtins)
	for _, a := range f.actions() {
		for _, name := range append(slices.Clip(a.Tools), a.Call) {
			if name == "" || slices.ContainsFunc(tools, tool.Selector{Name: tool.Patterns{name}}.Matches) {
				continue
			}
			var names []string
			for _, t := range tools {
				names = append(names, t.Name)
			}
			if nearest := tool.Nearest(name, names, 1); len(nearest) > 0 {
				return fmt.Errorf("there is no tool %q: did you mean %q?", name, nearest[0])
			}
			return fmt.Errorf("there is no tool %q: errand tools list shows those that there are", name)
		}
	}
	return nil
}
