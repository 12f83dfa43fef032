package eval

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/internal/secrets"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/result"
	"github.com/errand/errand/model"
)

// FromSession turns a stored session into a scenario that expects the same
// successful calls, with their arguments, and denies what the person denied.
// Files are left out, and so are secrets: those that the person supplied, and values
// that a call or its result names like one.
func FromSession(ctx context.Context, rt *errand.Runtime, id string) (Scenario, error) {
	s := Scenario{Name: id}
	if _, err := rt.Session(id).Info(ctx); err != nil {
		return s, err
	}
	log := newTranscript(rt, id)
	if err := log.catchUp(ctx); err != nil {
		return s, err
	}
	hidden := secretsOf(log.events)
	// Reads that run side by side end in any order, so a call counts where it begins.
	learn := func(callID string) {
		s.learn(log.byID[callID], hidden)
		delete(log.byID, callID)
	}
	for _, e := range log.events {
		switch e := e.(type) {
		case event.Text:
			if e.Path == "" {
				s.Turns = append(s.Turns, Turn{Text: hidden.String(e.Text)})
			}
		case event.Answered:
			for name, value := range jsonptr.Children(portable(e.Value, hidden)) {
				if s.Inputs == nil {
					s.Inputs = map[string]jsontext.Value{}
				}
				s.Inputs[name] = value
			}
		case event.CallStarted:
			learn(e.CallID)
		case event.CallEnded:
			learn(e.CallID)
		}
	}
	if len(s.Turns) == 0 {
		return s, fault.Invalid("session %q holds no text message to make a scenario of", id)
	}
	for i := range s.Turns {
		if s.Turns[i].Expect.IsZero() && len(log.calls) == 0 {
			s.Turns[i].Forbid = []Expect{Op("*")}
		}
	}
	if !slices.ContainsFunc(s.Turns, func(t Turn) bool { return !t.empty() }) { // no call succeeded, and a scenario must check something
		s.Turns[len(s.Turns)-1].MaxSteps = max(log.requests, 1)
	}
	if len(s.Turns) == 1 {
		s.Text, s.Checks, s.Turns = s.Turns[0].Text, s.Turns[0].Checks, nil
	}
	return s, nil
}

// means are the tools of errand's that do none of the work themselves.
var means = []string{model.SearchTools, model.AskPerson, result.ReadName, "delegate", "run_program", "wait", "errand_wait"}

// learn adds a call to the latest turn, unless it was only a means to others. Of a
// program it is the calls that count, since no model writes the same code twice.
func (s *Scenario) learn(a *attempt, hidden redact.Secrets) {
	if a == nil || len(s.Turns) == 0 || a.makesCalls || a.rehearsal || a.byPerson || slices.Contains(means, a.Tool) {
		return
	}
	e := Op(cmp.Or(a.Operation, a.Tool))
	if arguments := portable(a.arguments, hidden); length(arguments) > 0 {
		e.Arguments = arguments
	}
	switch a.status {
	case event.CallDenied:
		s.Deny, e.Status = append(s.Deny, e), event.CallDenied
	case event.CallOK:
	default:
		return
	}
	turn := &s.Turns[len(s.Turns)-1]
	turn.Expect.Ordered = append(turn.Expect.Ordered, e)
}

// secretsOf finds the values that a log's calls and answers name like secrets.
func secretsOf(log []event.Event) redact.Secrets {
	var found []string
	for _, e := range log {
		switch e := e.(type) {
		case event.Message:
			for _, call := range e.Calls {
				found = append(found, secrets.In(call.Arguments)...)
			}
		case event.CallStarted:
			found = append(found, secrets.In(e.Arguments)...)
		case event.CallRequested:
			found = append(found, secrets.In(e.Arguments)...)
		case event.CallEnded:
			found = append(found, secrets.In(e.Result)...)
		case event.Answered:
			found = append(found, secrets.In(e.Value)...)
		}
	}
	return redact.New(found...)
}

// portable drops secrets, and what stands for a secret or a file in one session only.
func portable(value jsontext.Value, hidden redact.Secrets) jsontext.Value {
	return jsonptr.Map(value, func(key string, v jsontext.Value) (string, jsontext.Value) {
		if text := string(v); strings.HasPrefix(text, `"secret:`) || strings.HasPrefix(text, `"file:`) {
			return key, nil
		}
		if v.Kind() == '"' && !bytes.Equal(hidden.JSON(v), v) {
			return key, nil
		}
		return key, portable(v, hidden)
	})
}

// YAML writes scenarios as a list that [Load] reads, without their files.
func YAML(scenarios ...Scenario) ([]byte, error) {
	data, err := json.Marshal(scenarios, json.Deterministic(true), lenient)
	if err != nil {
		return nil, err
	}
	return yaml.Dump(yamlNode(data), yaml.WithIndent(2))
}

// yamlNode keeps the order of keys and the digits of numbers.
func yamlNode(value jsontext.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: jsonptr.Text(value)}
	switch value.Kind() {
	case '"':
		node.Tag = "!!str"
	case '[':
		node = &yaml.Node{Kind: yaml.SequenceNode}
	case '{':
		node = &yaml.Node{Kind: yaml.MappingNode}
	}
	for key, child := range jsonptr.Children(value) {
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key})
		}
		node.Content = append(node.Content, yamlNode(child))
	}
	return node
}
