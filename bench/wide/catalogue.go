package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
)

const searches = 100

func catalogue(j job) task { return task{"api.json", j.n, 1, 1} }

func each(n int, do func(i int) error) error {
	for i := range n {
		if err := do(i); err != nil {
			return err
		}
	}
	return nil
}

func search() feature {
	return feature{
		name: fmt.Sprint(searches, " searches"), unit: "tools", size: 1000,
		prepare: func(j job) error { return catalogue(j).prepare(j) },
		library: func(ctx context.Context, j job) error {
			agent, err := catalogue(j).agent(ctx, j)
			if err != nil {
				return err
			}
			return each(searches, func(i int) error {
				_, err := agent.Select(ctx, request(i), 10)
				return err
			})
		},
		command: func(job) command {
			return command{[]string{"tools", "search", "--json"}, lines(searches, request), toolName(searches - 1)}
		},
		http: func(_ job, c client) error {
			return each(searches, func(i int) error { return c.expect("/v1/tools?q="+url.QueryEscape(request(i)), "", toolName(i)) })
		},
		console: &visit{page: "tools", label: "Request", text: request(0), want: toolName(0)},
	}
}

func lint() feature {
	return feature{
		name: "Lint", unit: "tools", size: 1000,
		prepare: func(j job) error { return catalogue(j).prepare(j) },
		command: func(j job) command {
			return command{args: []string{"tools", "lint", "--json"}, want: toolName(j.n - 1)}
		},
	}
}

func reports() feature {
	return feature{
		name: "Benchmark with report", unit: "scenarios", size: 50,
		prepare: func(j job) error {
			scenarios := lines(j.n, func(i int) string { return fmt.Sprintf("- {text: %s %d, expect: [%s]}", request(0), i, toolName(0)) })
			return cmp.Or(task{"api.json", 100, 1, 1}.prepare(j), j.write("scenarios.yaml", []byte(scenarios)))
		},
		command: func(j job) command {
			return command{args: []string{"bench", "call", "--json", "--out", "report", "scenarios.yaml"}, want: fmt.Sprintf(`"passed":%d`, j.n)}
		},
	}
}

func mcpServer() feature {
	const opening = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"wide","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	requests := opening + lines(searches, func(i int) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"search_tools","arguments":{"query":%q}}}`, i+1, request(i))
	})
	return feature{
		name: fmt.Sprintf("MCP server, %d searches", searches), unit: "tools", size: 1000,
		prepare: func(j job) error { return catalogue(j).prepare(j) },
		command: func(job) command { return command{[]string{"mcp"}, requests, toolName(searches - 1)} },
	}
}
