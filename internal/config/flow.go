package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/tool"
)

// Flow is [flow.Config], with bodies as lists of actions.
type Flow struct {
	States   []FlowState          `json:"states" doc:"the states; the first is the initial one"`
	On       List[FlowTransition] `json:"on" doc:"transitions that every state has after its own"`
	Fallback List[FlowAction]     `json:"fallback" doc:"what to do with a person's words that no transition takes (default: apologise)"`

	Intents        map[string]FlowIntent      `json:"intents" doc:"what a person may mean, by name"`
	Train          List[Path]                 `json:"train" doc:"a file of more examples, with {\"text\", \"intent\"} on each line"`
	Entities       map[string]List[FlowValue] `json:"entities" doc:"the values that a parameter can have, by the entity's name"`
	Threshold      *float64                   `json:"threshold" doc:"the lowest score of an intent that counts, from 0 to 1 (default 0.3)"`
	Model          Model                      `json:"model" doc:"a model that classifies, in place of the local classifier"`
	EmbeddingModel Model                      `json:"embedding-model" doc:"an openai: model with which the classifier also compares meanings"`
}

// FlowState is [flow.State].
type FlowState struct {
	Name      string               `json:"name"`
	Do        List[FlowAction]     `json:"do" doc:"what to do on entering the state"`
	On        List[FlowTransition] `json:"on" doc:"the transitions; the first that fits is taken"`
	Fallback  List[FlowAction]     `json:"fallback" doc:"what to do with a person's words that no transition takes"`
	Global    string               `json:"global" doc:"an intent that enters this state from any other, and returns afterwards"`
	Defer     List[string]         `json:"defer" doc:"the names of the events to keep for a later state"`
	Threshold float64              `json:"threshold" doc:"a higher threshold for this state's intents"`
}

// FlowTransition is [flow.Transition].
type FlowTransition struct {
	To       string              `json:"to" doc:"the next state; with no other key, it follows once the actions are done"`
	Intent   string              `json:"intent" doc:"take a message with this intent"`
	NoIntent bool                `json:"no-intent" doc:"take a message with none of the state's intents"`
	Event    string              `json:"event" doc:"take an event by name, such as github.issues, signal.paid, message or *"`
	Action   string              `json:"action" doc:"only a webhook with this action"`
	File     List[string]        `json:"file" doc:"take a file of these types, such as image/*, .csv or *"`
	After    Duration            `json:"after" doc:"leave after this long in the state"`
	Error    bool                `json:"error" doc:"leave when an action fails"`
	From     flow.Sender         `json:"from" doc:"only a message from a human, or from an agent"`
	If       List[FlowCondition] `json:"if" doc:"comparisons that must all hold, such as: count >= 3"`
}

// FlowIntent is [intent.Intent].
type FlowIntent struct {
	Description string            `json:"description"`
	Examples    List[string]      `json:"examples" doc:"ways to say it; {name} marks a parameter"`
	Parameters  map[string]string `json:"parameters" doc:"each parameter's entity: number, date-time, text or one of your own (default: the entity with its name, or text)"`
}

// FlowValue is [intent.Value]. Text alone is the value.
type FlowValue struct {
	Value    string       `json:"value"`
	Synonyms List[string] `json:"synonyms"`
}

// UnmarshalJSONFrom reads a value, or an object.
func (v *FlowValue) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	type fields FlowValue
	return shortOrLong(d, &v.Value, (*fields)(v))
}

// Check refuses two classifiers.
func (f Flow) Check() error {
	if f.Model.Name != "" && f.EmbeddingModel.Name != "" {
		return errors.New("has both model and embedding-model: choose one classifier")
	}
	return nil
}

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
	flowVariable = lazy.Regexp(`^[\pL\pN_-]+$`)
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
		if name != "" && (!flowVariable().MatchString(name) || slices.Contains(pathRoots, name)) {
			return fmt.Errorf("a variable cannot be named %q: use letters, digits, - and _, and none of %q", name, pathRoots)
		}
	}
	return nil
}

// Actions returns all that the flow may do.
func (f *Flow) Actions() []FlowAction {
	actions := slices.Clone(f.Fallback)
	for _, s := range f.States {
		actions = append(append(actions, s.Do...), s.Fallback...)
	}
	return actions
}

// FlowCondition compares a path with a value, as in "size == large".
type FlowCondition string

var comparison = lazy.Regexp(`^\s*([\pL\pN_.-]+)\s*(==|!=|<=|>=|<|>|\scontains\s)\s*([^\s=<>].*?)\s*$`)

// Check refuses what is not one comparison.
func (c FlowCondition) Check() error {
	parts := comparison().FindStringSubmatch(string(c))
	if parts == nil || !jsontext.Value(parts[3]).IsValid() && strings.ContainsAny(parts[3], " \t\"'{}&|") {
		return errors.New(`must be a path, one of == != < <= > >= contains, and a value, as in: count >= 3, or: size == "very large". Give several as a list`)
	}
	return nil
}

// Parts splits a condition that has passed [FlowCondition.Check].
func (c FlowCondition) Parts() (path, operator, value string) {
	parts := comparison().FindStringSubmatch(string(c))
	return parts[1], strings.TrimSpace(parts[2]), parts[3]
}
