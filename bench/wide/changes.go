package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// creation is a program's write, and ruleOnSet looks at both a row and its whole set.
var creation = toolName(1) + "({body: {id: i}})"

const ruleOnSet = `policy: {rules: [{match: {name: "create_*"}, when: "double(args.body.id) > changes.map(c, c.body.id).sum()", permission: deny}]}`

// withAPI gives the job a small API, and more settings.
func (j job) withAPI(settings string) error {
	data, err := json.Marshal(document(10))
	return cmp.Or(err, j.write("api.json", data), j.configure("api: api.json\napi-url: %s/api/1\n%s", j.mock, settings))
}

// changeSet has a model make many writes in one step.
func changeSet() feature {
	return feature{
		name: "Change set", unit: "rows", size: 200,
		prepare: func(j job) error {
			return j.withAPI(fmt.Sprintf("model: {name: openai:m, url: %s/create/%d/v1/chat/completions, context-window: %d}", j.mock, j.n, window))
		},
		command: func(job) command { return command{args: []string{"run", "--yes", request(1)}, want: lastWord} },
	}
}

// program repeats a call, which may use the number i.
func program(name, call, settings string) feature {
	return feature{
		name: name, unit: "calls", size: 200,
		prepare: func(j job) error { return j.withAPI(settings) },
		command: func(j job) command {
			code := fmt.Sprintf("for (let i = 0; i < %d; i++) await tools.%s; return %q", j.n, call, lastWord)
			return command{args: []string{"run", "--yes", "--program", "-"}, input: code, want: lastWord}
		},
	}
}

// audit exports the record of many writes.
func audit() feature {
	type note struct {
		Text string `json:"text"`
	}
	last := func(j job) string { return fmt.Sprintf("Note %d.", j.n) }
	return feature{
		name: "Audit export", unit: "writes", size: 500,
		prepare: func(j job) error {
			calls := make([]model.Call, j.n)
			for i := range calls {
				calls[i] = model.Call{ID: fmt.Sprint("c", i), Name: "note", Arguments: fmt.Sprintf(`{"text":"Note %d."}`, i+1)}
			}
			write := tool.New("note", "Write a note", func(context.Context, note) (bool, error) { return true, nil })
			agent := &errand.Agent{Model: modeltest.New(modeltest.Calls(calls...), modeltest.Say(lastWord)), Tools: tool.Set{write}}
			agent.Approval.Auto = "the benchmark"
			ctx, rt := context.Background(), errand.New(agent, errand.Config{})
			_, err := rt.Session(sessionID).Ask(ctx, "Take these notes")
			return cmp.Or(err, j.keep(ctx, rt))
		},
		command: func(j job) command { return command{args: []string{"audit", "--format", "csv"}, want: last(j)} },
		http:    func(j job, c client) error { return c.expect("/v1/audit", "", last(j)) },
	}
}
