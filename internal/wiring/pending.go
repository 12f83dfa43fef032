package wiring

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// This file checks that a later command has the settings that a session needs,
// before an answer is spent on it.

// CheckModel refuses to go on offline, unasked, after a real model.
func (s *Setup) CheckModel(session, used string) error {
	if s.Model.Name == "" && used != "" && used != config.Offline {
		return fmt.Errorf("session %s used the model %s, and no model is given now: add --model and the other flags that it began with", session, used)
	}
	return nil
}

var origin = regexp.MustCompile(`^[A-Z]+ (https?://[^/\s]+)`)

// CheckTool makes sure that the team has the tool that a request is about, that
// any edited arguments fit it and, unless it was told another address, that it
// would be called where the person was shown.
func (s *Setup) CheckTool(ctx context.Context, agent *errand.Agent, request event.Event, edited jsontext.Value) error {
	var action event.Action
	approval, _ := request.(event.ApprovalRequested)
	if action = approval.Action; action.Tool == "" {
		input, _ := request.(event.InputRequested)
		action = input.Action
	}
	if action.Tool == "" || action.Tool == model.AskPerson {
		return nil
	}
	candidates, err := findTools(ctx, agent, action)
	if err != nil {
		return err
	}
	if len(candidates) == 0 {
		return fmt.Errorf("the call to %s waits, but no such tool is given now, so nothing was answered: add the --api, --mcp or --config that the session began with", action.Tool)
	}
	if form, err := tool.NewForm(candidates[0], agent.Personal); err == nil && edited != nil {
		if problems := form.Check(edited); problems != nil {
			return fmt.Errorf("the edited arguments do not fit %s, so nothing was answered: %s", action.Tool, strings.TrimSpace(problems[0].Path+" "+problems[0].Message))
		}
	}
	shown := origin.FindStringSubmatch(approval.Preview)
	if shown == nil || s.APIURL != "" || slices.ContainsFunc(s.API, func(api config.API) bool { return api.URL != "" }) {
		return nil
	}
	var now []string
	for _, t := range candidates {
		if t.Preview == nil {
			return nil
		}
		// Arguments with files have no preview here, and are taken on trust.
		preview, _ := t.Preview(ctx, tool.Call{ID: action.CallID, Tool: t, Arguments: approval.Arguments})
		if now = origin.FindStringSubmatch(preview); now == nil || now[1] == shown[1] {
			return nil
		}
	}
	return fmt.Errorf("the request was shown for %s but would now go to %s, so nothing was answered: add the --api-url that the session began with", shown[1], now[1])
}

func findTools(ctx context.Context, main *errand.Agent, action event.Action) (found []*tool.Tool, err error) {
	for team, i := []*errand.Agent{main}, 0; i < len(team); i++ {
		var tools []*tool.Tool
		if team[i].Tools != nil {
			if tools, err = team[i].Tools.Tools(ctx); err != nil {
				return nil, err
			}
		}
		for _, t := range slices.Concat(tools, team[i].Builtins) {
			// A tool that has a built-in's name is offered with a suffix.
			if (t.Name == action.Tool || t.Name == strings.TrimSuffix(action.Tool, "_api")) && t.Operation == action.Operation && t.Permission != tool.Deny {
				found = append(found, t)
			}
		}
		for _, other := range slices.Concat(team[i].Team, team[i].Handovers) {
			if !slices.Contains(team, other) {
				team = append(team, other)
			}
		}
	}
	return found, nil
}
