package mcp_test

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

func sdkServer(handler sdk.ToolHandler, names ...string) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{PageSize: 2})
	for _, name := range names {
		addTool(s, name, handler)
	}
	return s
}

func addTool(s *sdk.Server, name string, handler sdk.ToolHandler) {
	s.AddTool(&sdk.Tool{Name: name, InputSchema: stdjson.RawMessage(`{"type":"object"}`)}, handler)
}

func saying(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func done(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	return saying("done"), nil
}

// streamable serves the protocol of 2026-07-28 if stateless, else an older one.
func streamable(t *testing.T, s *sdk.Server, stateless bool) http.Handler {
	t.Cleanup(func() {
		for session := range s.Sessions() {
			_ = session.Close()
		}
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{Stateless: stateless})
}

func listen(t *testing.T, h http.Handler) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server
}

func TestOneToolTooMany(t *testing.T) {
	s := sdkServer(done, "a")
	s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, req)
			if page, ok := result.(*sdk.ListToolsResult); ok {
				for i := range 100_000 {
					page.Tools = append(page.Tools, &sdk.Tool{Name: strconv.Itoa(i)})
				}
			}
			return result, err
		}
	})
	_, err := mcp.Connect(t.Context(), mcp.Servers{"many": {URL: listen(t, streamable(t, s, true)).URL}}, mcp.ClientConfig{})
	contains(t, err, "more than 100000 tools")
}

func TestNewerServerPagesAndChanges(t *testing.T) {
	s := sdkServer(done, "a", "b", "c", "d", "e")
	c := connect(t, mcp.Endpoint{URL: listen(t, streamable(t, s, true)).URL})
	equal(t, len(toolsOf(t, c)), 5)
	polls := 0
	eventually(t, "the new tool is listed", func() bool {
		polls++
		if polls%20 == 1 { // the subscription begins in the background
			addTool(s, "f", done)
		}
		return len(toolsOf(t, c)) == 6
	})
}

func TestNewerServerAsksAndAnyProcessAnswers(t *testing.T) {
	const state = "opaque \"state\" <é>"
	endpoint := mcp.Endpoint{URL: listen(t, streamable(t, sdkServer(func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if req.Params.RequestState == state {
			answers, err := stdjson.Marshal(req.Params.InputResponses)
			return saying(string(answers)), err
		}
		form := stdjson.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)
		return &sdk.CallToolResult{RequestState: state, InputRequests: sdk.InputRequestMap{
			"a": &sdk.ElicitParams{Message: "How many?", RequestedSchema: form},
			"b": &sdk.ElicitParams{Message: "Gift wrap?", RequestedSchema: form},
		}}, nil
	}, "order"), true)).URL}

	q := question(t, connect(t, endpoint), "order", nil)
	equal(t, q.Message, "How many?")
	q = question(t, connect(t, endpoint), "order", &tool.Reply{Value: jsontext.Value(`{"n":2}`), State: q.State})
	equal(t, q.Message, "Gift wrap?")
	result, err := try(t, connect(t, endpoint), "order", "{}", &tool.Reply{Declined: true, State: q.State})
	equal(t, fmt.Sprint(result.Value, err), `{"a":{"action":"accept","content":{"n":2}},"b":{"action":"decline"}} <nil>`)
}

func TestHTTPOutcomes(t *testing.T) {
	var calls atomic.Int32
	var handler atomic.Value
	serve := func(h http.HandlerFunc) { handler.Store(h) }
	fresh := func() {
		serve(streamable(t, sdkServer(func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return saying(fmt.Sprint(calls.Add(1))), nil
		}, "pay"), false).ServeHTTP)
	}
	fresh()
	server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.HandlerFunc)(w, r) }))
	c := connect(t, mcp.Endpoint{URL: server.URL})
	equal(t, string(call(t, c, "pay", "{}").Value), `"1"`)

	fresh() // the server has restarted, and has forgotten the session
	equal(t, string(call(t, c, "pay", "{}").Value), `"2"`)

	pay := named(t, c, "pay")
	unknown := func() bool {
		_, err := pay.Run(t.Context(), tool.Call{})
		if err == nil {
			t.Error("the call succeeded")
		}
		return errors.Is(err, tool.ErrUnknownOutcome)
	}
	serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	equal(t, unknown(), false)
	serve(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	equal(t, unknown(), true)
	serve(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	equal(t, unknown(), true)
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	other := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	server := listen(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	_, err := mcp.Connect(t.Context(), mcp.Servers{"s": {URL: server.URL, Headers: map[string]string{"X-Key": "sesame"}}}, mcp.ClientConfig{})
	contains(t, err, "origin")

	guarded := listen(t, mcp.NewServer(tool.Set{}, mcp.ServerConfig{}).Handler("right"))
	_, err = mcp.Connect(t.Context(), mcp.Servers{"s": {URL: guarded.URL + "/?sig=sesame"}}, mcp.ClientConfig{})
	contains(t, err, "401", "headers")
	equal(t, strings.Contains(err.Error(), "sesame"), false)
	equal(t, len(toolsOf(t, connect(t, mcp.Endpoint{URL: guarded.URL, Headers: map[string]string{"Authorization": "Bearer right"}}))), 4)
}

func TestOlderSSETransport(t *testing.T) {
	s := sdkServer(done, "a")
	server := listen(t, sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return s }, nil))
	equal(t, string(call(t, connect(t, mcp.Endpoint{Type: "sse", URL: server.URL}), "a", "{}").Value), `"done"`)
}
