package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// playFloor is a plain loop that is handed only the tools that the task needs. It
// has no system prompt, and shortens neither definitions nor results.
func playFloor(ctx context.Context, s *scenario.Scenario, run *scenario.Run) (turns int, err error) {
	api, err := openapi.Load(ctx, s.API, openapi.Config{BaseURL: run.APIURL})
	if err != nil {
		return 0, err
	}
	all, err := api.Tools(ctx)
	if err != nil {
		return 0, err
	}
	req := &model.Request{Messages: []model.Message{{Role: model.RoleUser, Text: s.User}}}
	tools := map[string]*tool.Tool{}
	for _, t := range all {
		if !slices.ContainsFunc(s.Steps, func(step scenario.Step) bool { return step.Operation() == t.Operation }) {
			continue
		}
		parameters := jsontext.Value(`{"type":"object","properties":{}}`)
		if t.Schema != nil {
			parameters, err = t.Schema()
			if err != nil {
				return 0, err
			}
		}
		tools[t.Name] = t
		req.Tools = append(req.Tools, model.Tool{Name: t.Name, Description: t.Description, Parameters: parameters})
	}

	llm := openai.New("scripted", model.Config{BaseURL: run.ModelURL})
	for {
		reply, err := model.Complete(ctx, llm, req)
		if err != nil || len(reply.Calls) == 0 {
			return 1, err
		}
		call := reply.Calls[0]
		t := tools[call.Name]
		result, err := t.Run(ctx, tool.Call{ID: call.ID, Tool: t, Arguments: jsontext.Value(call.Arguments)})
		if err != nil {
			return 1, fmt.Errorf("%s: %w", call.Name, err)
		}
		_ = result.Value.Compact() // what is not JSON is sent as it is
		req.Messages = append(req.Messages,
			model.Message{Role: model.RoleAssistant, Calls: reply.Calls},
			model.Message{Role: model.RoleTool, CallID: call.ID, Tool: call.Name, Text: string(result.Value)})
	}
}
