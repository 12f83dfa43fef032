// Eino is CloudWeGo's framework, streaming, through its ADK or its ReAct agent.
package main

import (
	"context"
	"errors"
	"io"

	"github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"

	"github.com/errand/errand/bench/peers/workload"
)

type runFunc func(ctx context.Context, messages []*schema.Message, show func(string)) error

func main() {
	workload.Main(func(url, variant string, w workload.Workload, ran func(workload.Arguments)) func() workload.Turn {
		model, err := openai.NewChatModel(context.Background(), &openai.ChatModelConfig{BaseURL: url, APIKey: "none", Model: w.Name})
		workload.Must(err)
		var tools compose.ToolsNodeConfig
		for i := range w.Tools {
			t, err := utils.InferTool(workload.ToolName(i), workload.ToolDescription, func(_ context.Context, a workload.Arguments) (string, error) {
				ran(a)
				return workload.Result, nil
			})
			workload.Must(err)
			tools.Tools = append(tools.Tools, t)
		}
		run := map[string]func(*openai.ChatModel, compose.ToolsNodeConfig) runFunc{"adk": withADK, "react": withReact}[variant](model, tools)
		return func() workload.Turn {
			messages := []*schema.Message{schema.SystemMessage(workload.System)}
			for i := 0; i < w.History; i += 2 {
				messages = append(messages, schema.UserMessage(workload.Earlier(i)), schema.AssistantMessage(workload.Earlier(i+1), nil))
			}
			return func(ctx context.Context, show func(string)) error {
				return run(ctx, append(messages, schema.UserMessage(workload.Prompt)), show)
			}
		}
	})
}

func withReact(model *openai.ChatModel, tools compose.ToolsNodeConfig) runFunc {
	agent, err := react.NewAgent(context.Background(), &react.AgentConfig{ToolCallingModel: model, ToolsConfig: tools, MaxStep: 20})
	workload.Must(err)
	return func(ctx context.Context, messages []*schema.Message, show func(string)) error {
		stream, err := agent.Stream(ctx, messages)
		if err != nil {
			return err
		}
		return read(stream, show)
	}
}

func withADK(model *openai.ChatModel, tools compose.ToolsNodeConfig) runFunc {
	agent, err := adk.NewChatModelAgent(context.Background(), &adk.ChatModelAgentConfig{
		Name: "shop", Description: workload.System, Model: model, ToolsConfig: adk.ToolsConfig{ToolsNodeConfig: tools},
	})
	workload.Must(err)
	runner := adk.NewRunner(context.Background(), adk.RunnerConfig{Agent: agent, EnableStreaming: true})
	return func(ctx context.Context, messages []*schema.Message, show func(string)) (err error) {
		for events := runner.Run(ctx, messages); err == nil; {
			e, ok := events.Next()
			if !ok {
				break
			}
			err = e.Err
			if err == nil && e.Output != nil && e.Output.MessageOutput.IsStreaming {
				err = read(e.Output.MessageOutput.MessageStream, show)
			}
		}
		return err
	}
}

func read(stream *schema.StreamReader[*schema.Message], show func(string)) error {
	defer stream.Close()
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if chunk.Role != schema.Tool {
			show(chunk.Content)
		}
	}
}
