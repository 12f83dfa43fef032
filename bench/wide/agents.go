package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/anthropic"
	"github.com/errand/errand/model/gemini"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/openapi"
)

const sessionID = "wide"

// window holds every result, since the scripted model cannot summarise.
const window = 2_000_000

func features() []feature {
	return []feature{
		startUp(),
		adapter("chat", "openai", "/chat/completions", openai.Chat),
		adapter("responses", "openai", "/responses", openai.Responses),
		adapter("anthropic", "anthropic", "", anthropic.New),
		adapter("gemini", "gemini", "", gemini.New),
		api("JSON document", "operations", 1000, func(n int) task { return task{"api.json", n, 1, 1} }),
		api("YAML document", "operations", 1000, func(n int) task { return task{"api.yaml", n, 1, 1} }),
		api("Large result", "kB", 2000, func(n int) task { return task{"api.json", 10, 1, n} }),
		api("Calls in one step", "calls", 50, func(n int) task { return task{"api.json", 10, n, 1} }),
		mcpClient(), mcpServer(), search(), lint(), sessionLog(), sessionResume(), sessionExport(), sessionImport(), flows(), webhooks(), intents(), reports(),
		changeSet(), waitingSet(), undo(), inbox(), audit(),
		reads(), writes(), writesUnderRule(), pages(), recipes(), schedules(),
		fork(), requestBody(), notes(), notices(),
		documents("CSV", "rows", 5000, "prices.csv", csvOf), documents("PDF", "pages", 50, "prices.pdf", pdfOf),
		streamed("AG-UI", client.askAGUI), streamed("A2A", client.askA2A),
		manyTurns("AG-UI", client.askAGUI), manyTurns("A2A", client.askA2A),
		slack.crowd(), slack.changeSet(), telegram.crowd(), telegram.conversation(), telegram.changeSet(),
		signedIn("Signed in, reads", http.MethodGet, listing), signedIn("Signed in, writes", http.MethodPost, creation),
	}
}

// asked completes a feature whose job is to answer one request.
func asked(f feature, agent func(context.Context, job) (*errand.Agent, error)) feature {
	f.library = func(ctx context.Context, j job) error {
		a, err := agent(ctx, j)
		if err != nil {
			return err
		}
		answer, err := errand.New(a, errand.Config{}).Session(sessionID).Ask(ctx, request(0))
		return cmp.Or(err, holds(answer, lastWord))
	}
	f.command = func(job) command { return command{args: []string{"run", request(0)}, want: lastWord} }
	f.http = func(_ job, c client) error { return c.ask(request(0), lastWord) }
	f.console = chatting("", request(0))
	return f
}

// startUp does as little as it can, so its rows are the floor of all others.
func startUp() feature {
	return feature{
		name: "Start-up", unit: "(no input)",
		prepare: func(j job) error { return j.configure("model: offline") },
		library: func(context.Context, job) error { return nil },
		command: func(job) command { return command{args: []string{"version"}, want: "errand version"} },
		http:    func(_ job, c client) error { return c.expect("/v1/sessions", "", "sessions") },
		console: &visit{label: "Message"},
	}
}

func adapter[M model.Model](protocol, provider, suffix string, open func(string, ...model.Config) M) feature {
	url := func(j job) string { return fmt.Sprintf("%s/say/%s/%d/v1%s", j.mock, protocol, j.n, suffix) }
	return asked(feature{
		name: "Adapter, " + protocol, unit: "deltas", size: 5000,
		prepare: func(j job) error { return j.configure("model: %s:m\nmodel-url: %s", provider, url(j)) },
	}, func(_ context.Context, j job) (*errand.Agent, error) {
		return &errand.Agent{Model: open("m", model.Config{BaseURL: url(j)})}, nil
	})
}

// A task is a request that is answered by calling an API.
type task struct {
	file                         string
	operations, calls, kilobytes int
}

func (j job) callingModel(calls int) string {
	return fmt.Sprintf("%s/call/%d/v1/chat/completions", j.mock, calls)
}

func (t task) url(j job) string { return fmt.Sprintf("%s/api/%d", j.mock, t.kilobytes) }

func (t task) prepare(j job) error {
	data, err := json.Marshal(document(t.operations), json.Deterministic(true))
	if t.file == "api.yaml" {
		data, err = yaml.Marshal(document(t.operations))
	}
	return cmp.Or(err, j.write(t.file, data),
		j.configure("model: {name: openai:m, url: %q, context-window: %d}\napi: %s\napi-url: %s", j.callingModel(t.calls), window, t.file, t.url(j)))
}

func (t task) agent(ctx context.Context, j job) (*errand.Agent, error) {
	tools, err := openapi.Load(ctx, j.path(t.file), openapi.Config{BaseURL: t.url(j)})
	return &errand.Agent{Model: openai.Chat("m", model.Config{BaseURL: j.callingModel(t.calls), ContextWindow: window}), Tools: tools}, err
}

func api(name, unit string, size int, sized func(n int) task) feature {
	return asked(feature{name: name, unit: unit, size: size, prepare: func(j job) error { return sized(j.n).prepare(j) }},
		func(ctx context.Context, j job) (*errand.Agent, error) { return sized(j.n).agent(ctx, j) })
}

func mcpClient() feature {
	url := func(j job) string { return fmt.Sprintf("%s/mcp/%d", j.mock, j.n) }
	return asked(feature{
		name: "MCP client", unit: "tools", size: 1000,
		prepare: func(j job) error {
			return j.configure("model: openai:m\nmodel-url: %s\nmcpServers: {things: {url: %q, trust_hints: true}}", j.callingModel(1), url(j))
		},
	}, func(ctx context.Context, j job) (*errand.Agent, error) {
		tools, err := mcp.Connect(ctx, mcp.Servers{"things": {URL: url(j), TrustHints: true}}, mcp.ClientConfig{})
		return &errand.Agent{Model: openai.Chat("m", model.Config{BaseURL: j.callingModel(1)}), Tools: tools}, err
	})
}
