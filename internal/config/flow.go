package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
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

// NewHandler returns what runs the sessions: the flow if the settings have one,
// and otherwise the agent.
func (s *Setup) NewHandler(ctx context.Context, agent *errand.Agent) (errand.Handler, error) {
	if s.Flow == nil {
		return agent, nil
	}
	if s.Schema != "" && !slices.ContainsFunc(s.Flow.actions(), func(a FlowAction) bool { return a.Agent != nil }) {
		return nil, errors.New("--schema shapes an agent's answer, and this flow never hands over to one: leave it out, or add an agent action")
	}
	config, err := s.Flow.config()
	if config.Agent = agent; err == nil {
		config.Classifier, err = s.classifier(ctx, config)
	}
	if err == nil {
		err = s.Flow.checkTools(ctx, agent)
	}
	if err != nil {
		return nil, fmt.Errorf("flow: %w", err)
	}
	return newFlow(config)
}

// Diagram checks the flow and returns its shape. It loads no tools and asks no model.
func (s *Settings) Diagram() (flow.Diagram, error) {
	if s.Flow == nil {
		return flow.Diagram{}, fmt.Errorf("there is no flow: add one to %s under the key flow, or give --config", FileName)
	}
	config, err := s.Flow.config()
	if err != nil {
		return flow.Diagram{}, fmt.Errorf("flow: %w", err)
	}
	f, err := newFlow(config)
	if err != nil {
		return flow.Diagram{}, err
	}
	return f.Diagram(), nil
}

func newFlow(config flow.Config) (*flow.Flow, error) {
	f, err := flow.New(config)
	if err != nil {
		return nil, fmt.Errorf("flow: %w", err)
	}
	return f, nil
}

// classifier returns nil for the local one.
func (s *Setup) classifier(ctx context.Context, config flow.Config) (intent.Classifier, error) {
	lessons := intent.Config{Intents: config.Intents, Entities: config.Entities, Threshold: config.Threshold}
	if s.Flow.Model.Name != "" {
		m, err := s.Flow.Model.beside(s.mainModel()).open()
		if err != nil {
			return nil, err
		}
		return intent.NewModel(m, lessons)
	}
	meaning, err := Selection{EmbeddingModel: s.Flow.EmbeddingModel}.index(s.mainModel())
	if err != nil || meaning.Embedder == nil {
		return nil, err
	}
	lessons.CacheDir = meaning.CacheDir
	return intent.NewEmbedding(ctx, meaning.Embedder, lessons)
}

// Check refuses two classifiers.
func (f Flow) Check() error {
	if f.Model.Name != "" && f.EmbeddingModel.Name != "" {
		return errors.New("has both model and embedding-model: choose one classifier")
	}
	return nil
}

func (f *Flow) config() (config flow.Config, err error) {
	config = flow.Config{On: transitions(f.On), Fallback: body(f.Fallback), Threshold: f.Threshold}
	for _, s := range f.States {
		config.States = append(config.States, flow.State{
			Name: s.Name, Body: body(s.Do), Fallback: body(s.Fallback), On: transitions(s.On),
			Global: s.Global, Defer: s.Defer, Threshold: s.Threshold,
		})
	}
	for _, name := range slices.Sorted(maps.Keys(f.Entities)) {
		entity := intent.Entity{Name: name}
		for _, v := range f.Entities[name] {
			entity.Values = append(entity.Values, intent.Value{Value: v.Value, Synonyms: v.Synonyms})
		}
		config.Entities = append(config.Entities, entity)
	}
	config.Intents, err = f.intents()
	return config, err
}

var parameterMark = regexp.MustCompile(`\{(\w+)\}`)

func (f *Flow) intents() (intents []intent.Intent, err error) {
	all := map[string]FlowIntent{}
	maps.Copy(all, f.Intents)
	for _, path := range f.Train {
		more, err := intent.Load(string(path))
		if err != nil {
			return nil, err
		}
		for _, in := range more {
			merged := all[in.Name]
			merged.Examples = slices.Concat(merged.Examples, in.Examples)
			all[in.Name] = merged
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		given := all[name]
		parameters := slices.Collect(maps.Keys(given.Parameters))
		for _, example := range given.Examples {
			for _, mark := range parameterMark.FindAllStringSubmatch(example, -1) {
				parameters = append(parameters, mark[1])
			}
		}
		slices.Sort(parameters)
		in := intent.Intent{Name: name, Description: given.Description, Examples: given.Examples}
		for _, p := range slices.Compact(parameters) {
			in.Parameters = append(in.Parameters, intent.Parameter{Name: p, Entity: given.Parameters[p]})
		}
		intents = append(intents, in)
	}
	return intents, nil
}

func transitions(given []FlowTransition) (all []flow.Transition) {
	for _, t := range given {
		condition, label := conjunction(t.If)
		all = append(all, flow.Transition{
			To: t.To, Intent: t.Intent, NoIntent: t.NoIntent, Event: t.Event, Action: t.Action, File: t.File,
			After: time.Duration(t.After), Error: t.Error, From: t.From, If: condition, Label: label,
		})
	}
	return all
}
