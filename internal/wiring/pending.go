package wiring

import (
	"context"
	"fmt"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// This file catches forgotten flags before an answer is spent on a run that would
// fail. Whether the call is still what was shown is the session's own check.

// CheckModel refuses to go on offline, unasked, after a real model.
func (s *Setup) CheckModel(session, used string) error {
	if s.Model.Name == "" && used != "" && used != config.Offline {
		return fmt.Errorf("session %s used the model %s, and no model is given now: add --model and the other flags that it began with", session, used)
	}
	return nil
}

// CheckTool makes sure that the agent or one of its team has the tool of a call.
func CheckTool(ctx context.Context, agent *errand.Agent, call event.Action) error {
	if call.Tool == "" || call.Tool == model.AskPerson {
		return nil
	}
	fits := func(t *tool.Tool) bool {
		// A tool that has a built-in's name is offered with a suffix.
		named := t.Name == call.Tool || t.Name+"_api" == call.Tool
		return named && t.Operation == call.Operation && t.Permission != tool.Deny
	}
	for _, member := range agent.Members() {
		tools, err := toolsOf(ctx, member)
		if err != nil || slices.ContainsFunc(tools, fits) {
			return err
		}
	}
	return fmt.Errorf("this needs %s, but no such tool is given now, so nothing was answered or sent: add the --api, --mcp, --demo or --config that the session began with", call.Tool)
}

func toolsOf(ctx context.Context, agent *errand.Agent) ([]*tool.Tool, error) {
	if agent.Tools == nil {
		return agent.Builtins, nil
	}
	tools, err := agent.Tools.Tools(ctx)
	return slices.Concat(tools, agent.Builtins), err
}
