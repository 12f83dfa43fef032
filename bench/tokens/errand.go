package main

import (
	"context"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// playErrand uses the default settings of the binary, which has programs on, except that every call is approved.
func playErrand(ctx context.Context, s *scenario.Scenario, run *scenario.Run) (turns int, err error) {
	api, err := openapi.Load(ctx, s.API, openapi.Config{BaseURL: run.APIURL})
	if err != nil {
		return 0, err
	}
	rt := errand.New(&errand.Agent{
		Model:    openai.New("scripted", model.Config{BaseURL: run.ModelURL}),
		Tools:    api,
		Builtins: tool.Set{program.Tool()},
		Approval: errand.Approval{Auto: "benchmark"},
	}, errand.Config{})
	defer rt.Close(ctx)
	_, err = rt.Session("benchmark").Ask(ctx, s.User)
	return 1, err
}
