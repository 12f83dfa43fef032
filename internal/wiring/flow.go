package wiring

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/internal/config"
)

// Handler is [Setup.NewHandler] with the agent that the settings describe.
func (s *Setup) Handler(ctx context.Context) (errand.Handler, error) {
	agent, err := s.NewAgent(ctx)
	if err != nil {
		return nil, err
	}
	return s.NewHandler(ctx, agent)
}

// NewHandler returns what runs the sessions: the flow if the settings have one,
// and otherwise the agent.
func (s *Setup) NewHandler(ctx context.Context, agent *errand.Agent) (errand.Handler, error) {
	if s.Flow == nil {
		return agent, nil
	}
	if s.Schema != "" && !slices.ContainsFunc(s.Flow.Actions(), func(a config.FlowAction) bool { return a.Agent != nil }) {
		return nil, errors.New("--schema shapes an agent's answer, and this flow never hands over to one: leave it out, or add an agent action")
	}
	options, err := flowConfig(s.Flow)
	options.Agent = agent
	if err == nil {
		options.Classifier, err = s.classifier(ctx, options)
	}
	if err == nil {
		err = checkFlowTools(ctx, s.Flow, agent)
	}
	if err != nil {
		return nil, fmt.Errorf("flow: %w", err)
	}
	return newFlow(options)
}

// Diagram checks the flow and returns its shape. It loads no tools and asks no model.
func (s *Setup) Diagram() (flow.Diagram, error) {
	if s.Flow == nil {
		return flow.Diagram{}, fmt.Errorf("there is no flow: add one to %s under the key flow, or give --config", config.FileName)
	}
	options, err := flowConfig(s.Flow)
	if err != nil {
		return flow.Diagram{}, fmt.Errorf("flow: %w", err)
	}
	f, err := newFlow(options)
	if err != nil {
		return flow.Diagram{}, err
	}
	return f.Diagram(), nil
}

func newFlow(options flow.Config) (*flow.Flow, error) {
	f, err := flow.New(options)
	if err != nil {
		return nil, fmt.Errorf("flow: %w", err)
	}
	return f, nil
}

// classifier returns nil for the local one.
func (s *Setup) classifier(ctx context.Context, options flow.Config) (intent.Classifier, error) {
	training := intent.Config{Intents: options.Intents, Entities: options.Entities, Threshold: options.Threshold}
	if s.Flow.Model.Name != "" {
		m, err := openModel(s.Flow.Model.Beside(s.MainModel()))
		if err != nil {
			return nil, err
		}
		return intent.NewModel(m, training)
	}
	meaning, err := indexConfig(s.Flow.EmbeddingModel, s.MainModel())
	if err != nil || meaning.Embedder == nil {
		return nil, err
	}
	training.CacheDir = meaning.CacheDir
	return intent.NewEmbedding(ctx, meaning.Embedder, training)
}

func flowConfig(f *config.Flow) (options flow.Config, err error) {
	options = flow.Config{On: transitions(f.On), Fallback: body(f.Fallback), Threshold: f.Threshold}
	for _, s := range f.States {
		options.States = append(options.States, flow.State{
			Name: s.Name, Body: body(s.Do), Fallback: body(s.Fallback), On: transitions(s.On),
			Global: s.Global, Defer: s.Defer, Threshold: s.Threshold, Tasks: tasks(s, f.Fallback),
		})
	}
	for _, name := range slices.Sorted(maps.Keys(f.Entities)) {
		entity := intent.Entity{Name: name}
		for _, v := range f.Entities[name] {
			entity.Values = append(entity.Values, intent.Value{Value: v.Value, Synonyms: v.Synonyms})
		}
		options.Entities = append(options.Entities, entity)
	}
	options.Intents, err = flowIntents(f)
	return options, err
}

var parameterMark = regexp.MustCompile(`\{(\w+)\}`)

func flowIntents(f *config.Flow) (intents []intent.Intent, err error) {
	all := map[string]config.FlowIntent{}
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

func transitions(given []config.FlowTransition) (all []flow.Transition) {
	for _, t := range given {
		condition, label := conjunction(t.If)
		all = append(all, flow.Transition{
			To: t.To, Intent: t.Intent, NoIntent: t.NoIntent, Event: t.Event, Action: t.Action, File: t.File,
			After: time.Duration(t.After), Error: t.Error, From: t.From, If: condition, Label: label,
		})
	}
	return all
}
