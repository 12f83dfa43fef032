// Command conformance is the client that MCP's conformance suite starts. It uses a
// server as a run would: it lists the tools, calls each, signs in when it is asked
// to and agrees to every question. ".ci/run conformance" runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
	"github.com/errand/errand/tool/oauth"
)

// given is what the suite says of a scenario.
type given struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	ToolCalls    []call `json:"toolCalls"`
}

type call struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

func main() {
	if err := run(tool.WithCaller(context.Background(), tool.Caller{}), os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address string) error {
	var g given
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &g) // most scenarios have none
	keys := &oauth.Keyring{Store: new(store.Memory)}
	config := &oauth.Config{ClientID: g.ClientID, ClientSecret: g.ClientSecret, ClientMetadataURL: "https://conformance-test.local/client-metadata.json"}
	client, err := mcp.Connect(ctx, mcp.Servers{"suite": {URL: address, OAuth: config}}, mcp.ClientConfig{Keyring: keys})
	if err != nil {
		return err
	}
	defer client.Close()
	tools, err := client.Tools(ctx)
	if err == nil && client.Partial() { // the only tool is the one that signs in
		if err = use(ctx, keys, tools[0], jsontext.Value("{}")); err == nil {
			tools, err = client.Tools(ctx)
		}
	}
	if err != nil {
		return err
	}
	if g.ToolCalls == nil {
		for _, t := range tools {
			g.ToolCalls = append(g.ToolCalls, call{t.Name, arguments(t, tools)})
		}
	}
	for _, c := range g.ToolCalls {
		i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == c.Name })
		if i < 0 {
			return fmt.Errorf("there is no tool %s", c.Name)
		}
		err = errors.Join(err, use(ctx, keys, tools[i], c.Arguments))
	}
	return err
}

// use makes a call as often as it takes.
func use(ctx context.Context, keys *oauth.Keyring, t *tool.Tool, arguments jsontext.Value) error {
	c := tool.Call{Tool: t, Arguments: arguments}
	for {
		_, err := t.Run(ctx, c)
		if question, asks := errors.AsType[*tool.Question](err); asks {
			c.Reply = &tool.Reply{State: question.State, Value: example(question.Schema)}
			continue
		}
		need, asks := errors.AsType[*tool.SignIn](err)
		if !asks {
			return err
		}
		if err := keys.AccountFor(store.Info{}, event.InputRequested{State: need.Service}).Login(ctx, browser{}); err != nil {
			return err
		}
	}
}

// arguments hands back another tool's schema where the suite asks to see it.
func arguments(t *tool.Tool, all []*tool.Tool) jsontext.Value {
	if t.Name == "json_schema_echo" {
		schema, _ := all[0].Parameters()
		return fmt.Appendf(nil, `{"schema":%s}`, schema)
	}
	schema, _ := t.Parameters()
	return example(schema)
}

// example fills in the required fields that have no default.
func example(schema jsontext.Value) jsontext.Value {
	value := jsontext.Value("{}")
	required, _ := jsonptr.Get(schema, "/required")
	for _, name := range jsonptr.Children(required) {
		field := jsonptr.Append("", jsonptr.Text(name))
		kind, _ := jsonptr.Get(schema, "/properties"+field+"/type")
		sample := map[string]string{"string": `"a"`, "number": "1", "integer": "1", "boolean": "true"}[jsonptr.Text(kind)]
		if _, has := jsonptr.Get(schema, "/properties"+field+"/default"); !has && sample != "" {
			value, _ = jsonptr.Set(value, field, jsontext.Value(sample))
		}
	}
	return value
}

// browser is a person whom the provider knows already.
type browser struct{}

func (browser) Open(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (browser) Password(context.Context, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}
