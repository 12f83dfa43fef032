package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/bench/internal/peer"
	"github.com/errand/errand/internal/scenario"
)

// agentica is a Node process that has loaded one document.
type agentica struct{ *peer.Driver }

func startAgentica(ctx context.Context, document string) (agentica, error) {
	driver, err := peer.Start(ctx, agenticaDir, document)
	return agentica{driver}, err
}

// play says "continue" for as long as Agentica ends its turn with work to do.
func (a agentica) play(_ context.Context, s *scenario.Scenario, run *scenario.Run) (turns int, err error) {
	for say := s.User; err == nil && turns <= len(s.Steps) && errors.Is(run.Err(), scenario.ErrUnfinished); say = "continue" {
		turns++
		_, err = a.Play(peer.Turn{Model: run.ModelURL, API: run.APIURL, Text: say})
	}
	return turns, err
}

// agenticaScript follows the rules of [scenario.Plain] through Agentica's stages,
// which it tells apart by their tools.
func agenticaScript(s *scenario.Scenario) scenario.Script {
	names := map[string]string{} // of the selected operations
	return func(req *scenario.Request, pending []scenario.Step) (scenario.Reply, error) {
		lacks := func(need scenario.Need) bool { return req.Lacks(need) != nil }
		switch {
		case len(pending) == 0 && !slices.ContainsFunc(s.AnswerNeeds, lacks):
			return scenario.Reply{Text: s.Answer}, nil
		case len(pending) == 0, len(req.Tools) == 0, req.Tool("cancelFunctions") != nil:
			return scenario.Reply{Text: "That step is done."}, nil
		case req.Tool("selectFunctions") != nil:
			// No result is shown until the next turn, so only the steps that can be
			// taken now are selected, and each operation once.
			clear(names)
			var selected []map[string]string
			for i, step := range pending {
				if i > 0 && (names[step.Operation()] != "" || slices.ContainsFunc(step.Needs, lacks)) {
					break
				}
				names[step.Operation()] = peer.AgenticaName(req, step.Operation())
				if names[step.Operation()] == "" {
					return scenario.Reply{}, fmt.Errorf("it drops %s", step.Operation())
				}
				selected = append(selected, map[string]string{"name": names[step.Operation()], "reason": step.Phrase})
			}
			arguments, err := json.Marshal(map[string]any{"functions": selected}, json.Deterministic(true))
			return scenario.Reply{Tool: "selectFunctions", Arguments: arguments}, err
		}
		step := pending[0]
		definition := req.Tool(names[step.Operation()])
		if definition == nil || slices.ContainsFunc(step.Needs, lacks) {
			return scenario.Reply{}, fmt.Errorf("it does not show what step %q needs", step.ID)
		}
		arguments := peer.AgenticaArguments(step.Path, step.Arguments, definition)
		if path := definition.Unnamed(arguments); path != "" {
			return scenario.Reply{}, fmt.Errorf("it drops the argument %s of %s", path, step.Operation())
		}
		return scenario.Reply{Tool: definition.Name, Arguments: arguments}, nil
	}
}
