package mcp_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

func ask(t *testing.T, m model.Model, tools tool.Source, texts ...string) {
	t.Helper()
	rt := errand.New(&errand.Agent{Model: m, Tools: tools, Approval: errand.Approval{Auto: "test"}}, errand.Config{})
	defer rt.Close(context.Background())
	for _, text := range texts {
		if _, err := rt.Session("s").Ask(t.Context(), text); err != nil {
			t.Fatal(err)
		}
	}
}

func TestInstructionsReachTheModelOnce(t *testing.T) {
	for _, stateless := range []bool{true, false} {
		// A server of its own, since closing one waits for every client that still listens to it.
		s := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{Instructions: "Dates are in UTC. The key is sk-123456."})
		addTool(s, "a", done)
		addTool(s, "b", done)
		m := modeltest.Always(modeltest.Say("Hello."))
		ask(t, m, connect(t, mcp.Endpoint{URL: listen(t, streamable(t, s, stateless)).URL, Headers: map[string]string{"X-Key": "sk-123456"}}), "Hi")
		equal(t, strings.Count(m.Requests()[0].System, "Dates are in UTC. The key is [redacted]."), 1)
	}
}

func TestImagesReachAModelThatCanSee(t *testing.T) {
	picture := append([]byte("\x89PNG\r\n\x1a\n"), make([]byte, 100<<10)...) // it is stored as a blob
	c := connect(t, mcp.Endpoint{URL: listen(t, streamable(t, sdkServer(func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: picture}}}, nil
	}, "shoot"), true)).URL})
	for _, sees := range []bool{true, false} {
		var bodies []string
		provider := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if !sees && strings.Contains(string(body), "image_url") {
				http.Error(w, `{"error":{"message":"unknown variant image_url, expected text"}}`, http.StatusBadRequest)
				return
			}
			delta := `{"content":"Done."}`
			if bodies = append(bodies, string(body)); len(bodies) == 1 {
				delta = `{"tool_calls":[{"index":0,"id":"a","function":{"name":"shoot","arguments":"{}"}},{"index":1,"id":"b","function":{"name":"shoot","arguments":"{}"}}]}`
			}
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
		}))
		ask(t, openai.New("m", model.Config{BaseURL: provider.URL}), c, "Shoot twice", "What did you see?")
		want := map[bool]string{true: "data:image/png;base64,iVBORw0KGgo", false: "which you cannot open"}[sees]
		for _, body := range bodies[1:] {
			equal(t, strings.Count(body, want), 2)
			equal(t, strings.Index(body, want) > strings.LastIndex(body, `"role":"tool"`), true)
		}
		equal(t, len(bodies), 3)
	}
}

func TestToolsOfOneNameAreToldApartAndStayUnderTheirRules(t *testing.T) {
	serve := func(name string, tools ...string) mcp.Endpoint {
		s := sdk.NewServer(&sdk.Implementation{Name: name}, nil)
		for _, each := range tools {
			addTool(s, each, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return saying(name), nil })
		}
		return mcp.Endpoint{URL: listen(t, streamable(t, s, true)).URL}
	}
	unnamed := serve("wiki", "search")
	c, err := mcp.Connect(t.Context(), mcp.Servers{
		"prod": serve("one", "drop", "search"), "test": serve("two", "drop", "seed"), strings.TrimPrefix(unnamed.URL, "http://"): unnamed,
	}, mcp.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	equal(t, namesOf(t.Context(), t, c), "wiki_search prod_drop prod_search test_drop seed")
	equal(t, string(call(t, c, "test_drop", "{}").Value), `"two"`)
	guarded := tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"drop"}}, Permission: tool.Ask, Risk: event.RiskCritical}}}.Apply(c)
	equal(t, named(t, guarded, "prod_drop").Risk, event.RiskCritical)
	equal(t, named(t, guarded, "test_drop").Risk, event.RiskCritical)
}

func TestAListLastsAsLongAsItsServerSays(t *testing.T) {
	for ttl, want := range map[int]string{0: "a b", 1: "a b", 3_600_000: "a"} {
		s := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
		s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				result, err := next(ctx, method, req)
				if page, ok := result.(*sdk.ListToolsResult); ok {
					page.TTLMs = ttl
				}
				return result, err
			}
		})
		addTool(s, "a", done)
		c := connect(t, mcp.Endpoint{URL: listen(t, streamable(t, s, true)).URL})
		addTool(s, "b", done) // and it tells nobody
		eventually(t, "the list is "+want, func() bool {
			ask(t, modeltest.Always(modeltest.Say("Hello.")), c, "Hi")
			return namesOf(t.Context(), t, c) == want
		})
	}
}

func TestAToolIsDestructiveUnlessItSaysOtherwise(t *testing.T) {
	c := connect(t, mcp.Endpoint{TrustHints: true, URL: listen(t, rawHandler(`,{"name":"empty","annotations":{}},
		{"name":"adds","annotations":{"destructiveHint":false}},{"name":"reads","annotations":{"readOnlyHint":true}}`)).URL})
	for name, want := range map[string]event.Risk{"print": event.RiskHigh, "empty": event.RiskHigh, "adds": event.RiskMedium, "reads": event.RiskLow} {
		equal(t, named(t, c, name).RiskClass(), want)
	}
}
