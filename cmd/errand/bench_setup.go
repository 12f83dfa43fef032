package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/internal/wiring"
	"github.com/errand/errand/model"
)

// selector returns an agent that can only select, and so needs no key and no server.
func (b *benchmark) selector(ctx context.Context) (agent *errand.Agent, err error) {
	s := b.setup
	if s.Demo {
		if _, err := s.UseShop(""); err != nil {
			return nil, err
		}
	}
	agent = &errand.Agent{Prompts: s.Prompts, Prices: s.Prices, Selection: errand.Selection{Group: s.Selection.Group}}
	if agent.Tools, err = s.Catalogue(ctx); err != nil {
		return nil, err
	}
	if agent.Selection.Index, err = s.ToolIndex(ctx); err == nil {
		agent.Selection.Model, err = b.helperModel(ctx, s.Selection.Model)
	}
	return agent, err
}

// caller returns the agent or flow and, for the demo shop, has it made anew for each trial.
func (b *benchmark) caller(ctx context.Context) (errand.Handler, error) {
	if !b.setup.Demo {
		return b.setup.Handler(ctx)
	}
	// The shop is for testing. Other tools need the person's word, as ever.
	others := len(b.setup.MCP)+len(b.setup.MCPServers) > 0 || len(b.setup.Agents) > 0
	b.config.AllowWrites = b.config.AllowWrites || !others
	settings := *b.setup.Settings
	b.config.Fresh = func(ctx context.Context) (errand.Handler, func(), error) {
		own := &wiring.Setup{Settings: new(settings), Logger: b.setup.Logger}
		release := func() { _ = own.Close(ctx) } // the trial has been judged
		if _, err := own.UseShop(""); err != nil {
			return nil, nil, err
		}
		handler, err := own.Handler(ctx)
		if err != nil {
			release()
		}
		return handler, release, err
	}
	if _, err := b.setup.UseShop(""); err != nil {
		return nil, err
	}
	return b.setup.Handler(ctx)
}

// helperModel opens m as any second model of the agent is opened: on the main
// model's server, if it is of the same provider. Without a name it is nil.
func (b *benchmark) helperModel(ctx context.Context, m config.Model) (model.Model, error) {
	if m.Name == "" {
		return nil, nil
	}
	main := config.Agent{Model: b.setup.Model, ModelURL: b.setup.ModelURL, ModelKey: b.setup.ModelKey, IdleTimeout: b.setup.IdleTimeout, DescribeModel: m}
	if main.Model.Name == "" {
		main.Model = m
	}
	agent, err := (&wiring.Setup{Settings: &config.Settings{Agent: main}, Logger: b.setup.Logger}).NewAgent(ctx)
	if err != nil {
		return nil, err
	}
	return agent.Describe, nil
}

// openRecording tells a recording the keys to mask. A replay sends nothing, so
// it makes do with stand-ins for the keys that are not set.
func (b *benchmark) openRecording() error {
	if b.record+b.replay == "" {
		return nil
	}
	folder := &replay.Folder{Path: cmp.Or(b.record, b.replay), Record: b.record != ""}
	b.config.Recording = folder
	variables := []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", b.setup.ModelKey, b.setup.Model.Key}
	variables = slices.AppendSeq(variables, maps.Values(b.setup.APIAuth))
	for _, api := range b.setup.API {
		variables = slices.AppendSeq(variables, maps.Values(api.Auth))
	}
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			folder.Secrets = append(folder.Secrets, value)
		} else if !folder.Record {
			_ = os.Setenv(name, "replay:replay") // an empty name fails, and needs no value
		}
	}
	if folder.Record {
		return os.MkdirAll(folder.Path, 0o750)
	}
	if _, err := os.ReadDir(folder.Path); err != nil {
		return fmt.Errorf("--replay: %w; make a recording with --record", err)
	}
	return nil
}
