package mcp_test

import (
	"bufio"
	"context"
	stdjson "encoding/json"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

type shop struct{ orders atomic.Int32 }

func newShop() *shop { return new(shop) }

func (s *shop) source() tool.Source {
	type order struct {
		Item  int64  `json:"item"`
		Store string `json:"store"`
	}
	place := tool.New("placeOrder", "Place an order for an item.", func(_ context.Context, o order) (string, error) {
		return fmt.Sprintf("order %d: item %d from %s", s.orders.Add(1), o.Item, o.Store), nil
	})
	place.Preview = func(_ context.Context, c tool.Call) (string, error) {
		return "POST /orders " + string(c.Arguments), nil
	}
	return tool.Policy{Rules: []tool.Rule{
		{Fixed: map[string]jsontext.Value{"store": jsontext.Value(`"north"`)}, Redact: tool.Patterns{"cost"}},
		{Match: tool.Selector{Name: tool.Patterns{"wipe*"}}, Permission: tool.Deny},
		{Match: tool.Selector{Name: tool.Patterns{"wrap*"}}, Permission: tool.Allow},
	}}.Apply(tool.Set{
		place,
		tool.Read("listItems", "List the items for sale.", func(ctx context.Context, _ struct{}) (items []map[string]any, _ error) {
			for i := range 3000 {
				items = append(items, map[string]any{"id": i, "name": fmt.Sprint("widget-", i), "cost": 5})
			}
			return items, tool.Report(ctx, event.Status{Text: "counted"})
		}),
		tool.New("wipeOrders", "Delete every order.", func(context.Context, struct{}) (int32, error) { return s.orders.Swap(0), nil }),
		tool.Read("crash", "Go wrong.", func(context.Context, struct{}) (int, error) { panic("oops") }),
		tool.Read("signIn", "Sign in.", func(context.Context, struct{ PIN tool.Secret }) (bool, error) { return true, nil }),
		tool.Read("scan", "Read a label.", func(_ context.Context, in struct{ Label tool.File }) (string, error) {
			return string(in.Label.Data), nil
		}),
		tool.New("wrapGift", "Wrap a gift.", func(ctx context.Context, _ struct{}) (jsontext.Value, error) {
			if c, _ := tool.CallFrom(ctx); c.Reply != nil {
				return c.Reply.Value, nil
			}
			return nil, &tool.Question{Message: "Which paper?", Schema: jsontext.Value(`{"type":"object","properties":{"paper":{"type":"string"}}}`)}
		}),
	})
}

// agent is the official SDK's client, joined to a server by pipes.
type agent struct {
	*sdk.ClientSession
	t *testing.T
}

func newAgent(t *testing.T, s *shop, config mcp.ServerConfig, version string, options *sdk.ClientOptions) agent {
	t.Helper()
	return joined(t, s.source(), config, version, options)
}

func joined(t *testing.T, tools tool.Source, config mcp.ServerConfig, version string, options *sdk.ClientOptions) agent {
	t.Helper()
	return clientOf(t, mcp.NewServer(tools, config), version, options)
}

func clientOf(t *testing.T, server *mcp.Server, version string, options *sdk.ClientOptions) agent {
	t.Helper()
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ended := make(chan error)
	go func() { ended <- server.Serve(context.Background(), serverIn, serverOut) }()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "agent", Version: "1"}, options).
		Connect(t.Context(), &sdk.IOTransport{Reader: clientIn, Writer: clientOut}, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = session.Close()
		equal(t, <-ended, nil)
	})
	return agent{session, t}
}

func (a agent) send(params sdk.CallToolParams) (*sdk.CallToolResult, string) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &params)
	if err != nil {
		a.t.Fatal(err)
	}
	if result.NeedsInput() {
		return result, ""
	}
	return result, map[bool]string{true: "failed: "}[result.IsError] + result.Content[0].(*sdk.TextContent).Text
}

func (a agent) use(name, args string) string {
	a.t.Helper()
	_, text := a.send(sdk.CallToolParams{Name: name, Arguments: stdjson.RawMessage(args)})
	return text
}

func TestServerSearchesChecksAndReads(t *testing.T) {
	s := newShop()
	a := newAgent(t, s, mcp.ServerConfig{MaxStoredBytes: 200_000, Logger: slog.New(slog.DiscardHandler)}, "", nil)
	found := a.use("search_tools", `{"query":"order","limit":"3"}`)
	contains(t, found, `"name":"placeOrder"`, `"item":{"type":"integer"}`, `"needs_confirmation":true`, `"returns":"string"`)
	equal(t, strings.Contains(found, "wipe") || strings.Contains(found, "store"), false)

	for args, want := range map[string]string{
		`{"name":"placeOrder","arguments":{"item":1}}`:   "needs confirmation",
		`{"name":"placeOrder","arguments":{"item":"x"}}`: "item: must be integer",
		`{"name":"placeOrder","item":1}`:                 "item: is not a known field",
		`{"name":"wipeOrders"}`:                          "does not allow wipeOrders",
		`{"name":"orderPlace"}`:                          "closest are placeOrder",
		`{"name":"crash"}`:                               "panicked",
		`{"name":"signIn","arguments":{"PIN":"1234"}}`:   "needs a secret in PIN",
		`{"name":"wrapGift"}`:                            "Which paper?",
		`{"name":"undo"}`:                                "call it directly",
	} {
		contains(t, a.use("call_tool", args), "failed: ", want)
	}
	equal(t, s.orders.Load(), 0)

	short := a.use("call_tool", `{"name":"ListItems"}`)
	id := regexp.MustCompile(`call_[a-z2-7]{16}`).FindString(short)
	equal(t, len(short) < 20_000 && id != "", true)
	read := fmt.Sprintf(`{"call":%q,"match":"widget-2999"}`, id)
	contains(t, a.use("read_result", read), "widget-2999", "[redacted]")
	a.use("call_tool", `{"name":"listItems"}`)
	contains(t, a.use("read_result", read), "failed: no result is kept")
}

func TestServerSendsOnlyTheOperatorsFiles(t *testing.T) {
	contains(t, newAgent(t, newShop(), mcp.ServerConfig{}, "", nil).use("call_tool", `{"name":"scan"}`), "failed: ", "--attach")
	a := newAgent(t, newShop(), mcp.ServerConfig{Files: []event.Attachment{{Name: "a.txt", Data: []byte("fragile")}}}, "", nil)
	for args, want := range map[string]string{`{}`: `one of ["a.txt"]`, `{"Label":"server.go"}`: `one of ["a.txt"]`, `{"Label":"a.txt"}`: "fragile"} {
		contains(t, a.use("call_tool", `{"name":"scan","arguments":`+args+`}`), want)
	}
}

func TestServerAsksTheUser(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		s, asked, answer := newShop(), make(chan string, 1), make(chan *sdk.ElicitResult, 1)
		progress := make(chan string, 1)
		a := newAgent(t, s, mcp.ServerConfig{}, version, &sdk.ClientOptions{
			ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				asked <- req.Params.Message
				return <-answer, nil
			},
			ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) { progress <- req.Params.Message },
		})
		for action, want := range map[string]string{"decline": "denied", "cancel": "denied", "accept": "order 1: item 9007199254740993 from north"} {
			answer <- &sdk.ElicitResult{Action: action}
			contains(t, a.use("call_tool", `{"name":"placeOrder","arguments":"{\"item\":\"9007199254740993\"}"}`), want)
			contains(t, <-asked, `POST /orders {"item":9007199254740993,"store":"north"}`)
		}
		equal(t, s.orders.Load(), 1)

		answer <- &sdk.ElicitResult{Action: "accept", Content: map[string]any{"paper": "gold"}}
		contains(t, a.use("call_tool", `{"name":"wrapGift"}`), "gold")
		equal(t, <-asked, "Which paper?")

		a.send(sdk.CallToolParams{Meta: sdk.Meta{"progressToken": "p"}, Name: "call_tool", Arguments: map[string]any{"name": "listItems"}})
		equal(t, <-progress, "counted")
	}
}

func TestConfirmationIsSingleUseBoundAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop()
		a := newAgent(t, s, mcp.ServerConfig{}, "", &sdk.ClientOptions{
			Capabilities:   &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{}},
			MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
		})
		order := func(item int, state string) (string, string) {
			result, text := a.send(sdk.CallToolParams{
				Name: "call_tool", Arguments: map[string]any{"name": "placeOrder", "arguments": map[string]int{"item": item}},
				RequestState: state, InputResponses: sdk.InputResponseMap{"answer": &sdk.ElicitResult{Action: "accept"}},
			})
			return result.RequestState, text
		}
		outcome := func(item int, state string) string { _, text := order(item, state); return text }
		state, _ := order(1, "")
		contains(t, outcome(2, state), "another call")
		state, _ = order(1, "")
		time.Sleep(16 * time.Minute)
		contains(t, outcome(1, state), "expired")
		state, _ = order(1, "")
		contains(t, outcome(1, state), "order 1")
		contains(t, outcome(1, state), "used already")
		equal(t, s.orders.Load(), 1)
	})
}

func TestPipedRequestsGetTheirReplies(t *testing.T) {
	in := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"call_tool","arguments":{"name":"listItems"}}}
`
	var out strings.Builder
	equal(t, mcp.NewServer(newShop().source(), mcp.ServerConfig{}).Serve(t.Context(), strings.NewReader(in), &out), nil)
	contains(t, out.String(), `"id":1`, `"id":2`, "widget-0")
}

func TestCloseDoesNotWaitForTheUser(t *testing.T) {
	server := mcp.NewServer(newShop().source(), mcp.ServerConfig{})
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		defer clientOut.Close()
		fmt.Fprintln(clientOut, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}},"clientInfo":{"name":"a","version":"1"}}}`)
		fmt.Fprintln(clientOut, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		fmt.Fprintln(clientOut, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"call_tool","arguments":{"name":"placeOrder","arguments":{"item":1}}}}`)
		for lines := bufio.NewScanner(clientIn); lines.Scan(); {
			if strings.Contains(lines.Text(), "elicitation/create") {
				interrupt()
			}
		}
	}()
	equal(t, server.Serve(ctx, serverIn, serverOut), context.Canceled)
	equal(t, serverOut.Close(), nil)
}
