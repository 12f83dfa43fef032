package mcp_test

import (
	"context"
	"encoding/base64"
	stdjson "encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

func targetOf(t *testing.T, e mcp.Endpoint) tool.Target {
	t.Helper()
	target, err := toolsOf(t, connect(t, e))[0].Target(t.Context(), tool.Call{})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func token(subject string, expiry int) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, subject, expiry)) + ".c2ln"
}

func TestTheTargetChangesWithAnySettingButNotWithARenewal(t *testing.T) {
	staging := func(change func(*mcp.Endpoint)) tool.Target {
		e := playing("old")
		e.Args = []string{"postgres://ada:hunter22@staging/shop", "--token", token("ada", 1), "Zk3v9Qw2Lp8Xr5Tn7Bm4Yc"}
		e.Env["DATABASE"] = "staging"
		change(&e)
		return targetOf(t, e)
	}
	first := staging(func(*mcp.Endpoint) {})
	equal(t, first.Name+" "+first.Identity, "test ada")
	equal(t, first.Address, playing("").Command+" postgres://staging/shop --token [redacted] [redacted]")
	equal(t, staging(func(e *mcp.Endpoint) { e.Args[2] = token("ada", 2) }), first)
	for name, change := range map[string]func(*mcp.Endpoint){
		"argument":    func(e *mcp.Endpoint) { e.Args[0] = "postgres://ada:hunter22@production/shop" },
		"holder":      func(e *mcp.Endpoint) { e.Args[2] = token("bob", 1) },
		"environment": func(e *mcp.Endpoint) { e.Env["DATABASE"] = "production" },
		"folder":      func(e *mcp.Endpoint) { e.Dir = t.TempDir() },
	} {
		if staging(change).Fingerprint == first.Fingerprint {
			t.Errorf("another %s has the same fingerprint", name)
		}
	}

	address := listen(t, streamable(t, sdkServer(done, "a"), true)).URL
	remote := func(query, credential string) tool.Target {
		return targetOf(t, mcp.Endpoint{URL: address + query, Headers: map[string]string{"Authorization": "Bearer " + credential}})
	}
	first = remote("?db=a", token("ada", 1))
	equal(t, first.Address+" "+first.Identity, address+" ada")
	equal(t, remote("?db=a", token("ada", 2)), first)
	equal(t, remote("?db=b", token("ada", 1)) == first, false)
	equal(t, remote("?db=a", "key-one") == remote("?db=a", "key-two"), false)
}

func TestCredentialsInsideSettingsAreMasked(t *testing.T) {
	e := playing("old")
	e.Env["DATABASE_URL"] = "postgres://ada:first%40pw@db/shop?sslpassword=second&app=errand"
	e.Env["MYSQL"] = "root:third@tcp(db)/shop"
	e.Env["LIBPQ"] = "host=db password=fourth sslmode=require"
	e.Env["ADO"] = "Server=db;Pwd=fif th;Database=shop"
	e.Env["HEADERS"] = `{"Authorization": "Bearer sixth", "Accept": "json"}`
	e.Env["USE_TOKEN"], e.Env["TOKEN_LIMIT"], e.Env["PROJECT"] = "true", "4096", "a1b2c3d4e5f6a7b8c9d0e1"
	e.Args = []string{"redis://:seventh@cache", "node:latest@sha256:00", "--password", "eighth", "--api-key=ninth", "--header", "Authorization: Basic YWRhOnRlbnRo"}
	c := connect(t, e)
	const secrets, others = "first@pw,first%40pw,second,third,fourth,fif th,sixth,seventh,eighth,ninth,tenth", "latest shop errand require json true 4096 Bearer a1b2c3d4e5f6a7b8c9d0e1"
	got := call(t, c, "echo", fmt.Sprintf(`{"content":[{"type":"text","text":"%s,%s"},{"type":"resource","resource":{"uri":"a","blob":"dGhpcmQ="}}]}`, secrets, others))
	equal(t, string(got.Value), `"`+strings.Repeat("[redacted],", 11)+others+`"`)
	equal(t, string(got.Files[0].Data), "[redacted]")
}

func TestOtherClientsSwitchesAreHonoured(t *testing.T) {
	address := listen(t, streamable(t, sdkServer(done, "drop", "read", "write"), true)).URL
	for keys, want := range map[string]string{
		`"enabled":true}}`:                                         "drop read write",
		`"disabledAutoApproveTools":["drop"]}}`:                    "drop read write",
		`"disabledTools":[" Drop.","ｒｅａｄ"]}}`:                      "write",
		`"enabled":false}}`:                                        "",
		`"isActive":false}}`:                                       "",
		`"disabled":true,"enabled":true}}`:                         "",
		`"disabledTools":["drop"]}}`:                               "read write",
		`"disabled_tools":["db_drop","wr*"]}}`:                     "read",
		`"includeTools":["read","drop"],"excludeTools":["drop"]}}`: "read",
		`"enabled_tools":[]}}`:                                     "",
		`"allowedTools":["read"]}}`:                                "read",
		`"tools":["*"]}}`:                                          "drop read write",
		`"tools":["read"]}}`:                                       "read",
		`"tools":{"exclude":"drop","write":false}}}`:               "read",
		`"type":"http"}},"mcp":{"excluded":["db"]}`:                "",
		`"type":"http"}},"mcp":{"allowed":["other"]}`:              "",
		`"type":"http"}},"disabledMcpjsonServers":["db"]`:          "",
	} {
		servers, err := mcp.ParseServers(saved(t, "s.json", fmt.Sprintf(`{"mcpServers":{"db":{"url":%q,%s}`, address, keys)))
		if err != nil {
			t.Fatal(keys, err)
		}
		c, err := mcp.Connect(t.Context(), servers, mcp.ClientConfig{})
		if err != nil {
			t.Fatal(keys, err)
		}
		var names []string
		for _, each := range toolsOf(t, c) {
			names = append(names, each.Name)
		}
		equal(t, keys+strings.Join(names, " "), keys+want)
		equal(t, c.Close(), nil)
	}
	for _, key := range []string{"disableTools", "dsabled_tools", "blockedTools", "disable"} {
		_, err := mcp.ParseServers(saved(t, "s.json", `{"mcpServers":{"db":{"command":"x","`+key+`":["drop"]}}}`))
		contains(t, err, `"`+key+`" is not understood`)
	}
}

func TestNumbersKeepTheirDigitsOverEveryTransport(t *testing.T) {
	const (
		schema = `{"type":"object","properties":{"z":{"enum":[9007199254740993]},"region":{"type":"string","x-mcp-header":"Region"}}}`
		args   = `{"region":"eu","z":9007199254740993}`
	)
	s := sdkServer(nil)
	s.AddTool(&sdk.Tool{Name: "a", InputSchema: stdjson.RawMessage(schema)}, func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{StructuredContent: req.Params.Arguments}, nil
	})
	server := func(*http.Request) *sdk.Server { return s }
	for _, e := range []mcp.Endpoint{
		{URL: listen(t, streamable(t, s, true)).URL}, // which refuses a call without its header
		{URL: listen(t, streamable(t, s, false)).URL},
		{URL: listen(t, sdk.NewStreamableHTTPHandler(server, &sdk.StreamableHTTPOptions{JSONResponse: true})).URL},
		{URL: listen(t, sdk.NewSSEHandler(server, nil)).URL, Type: "sse"},
	} {
		c := connect(t, e)
		got, _ := named(t, c, "a").Schema()
		equal(t, string(got), schema)
		equal(t, string(call(t, c, "a", args).Value), args)
	}

	c := connect(t, playing("old"))
	got, _ := named(t, c, "echo").Schema()
	contains(t, string(got), "9007199254740993")
	_, err := try(t, c, "ask", `{}`, nil)
	contains(t, string(err.(*tool.Question).Schema), `"maximum":9007199254740993}}}`) //nolint:errorlint // it is returned bare
}

func TestACallIsNotRedirectedToAnotherPath(t *testing.T) {
	var calls atomic.Int32
	mux := http.NewServeMux()
	mux.Handle("/old", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", streamable(t, sdkServer(func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return saying(fmt.Sprint(calls.Add(1))), nil
	}, "a"), true))
	address := listen(t, mux).URL
	_, err := try(t, connect(t, mcp.Endpoint{URL: address + "/old"}), "a", `{}`, nil)
	contains(t, err, "redirects the call to "+address+"/mcp/")
	equal(t, string(call(t, connect(t, mcp.Endpoint{URL: address + "/mcp"}), "a", `{}`).Value), `"1"`)
}

// serving joins the SDK's client to a server. With a user, the client can ask.
func serving(t *testing.T, tools tool.Source, config mcp.ServerConfig, version string, user func(*sdk.ElicitParams) map[string]any) agent {
	t.Helper()
	options := new(sdk.ClientOptions)
	if user != nil {
		options.ElicitationHandler = func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: user(req.Params)}, nil
		}
	}
	return joined(t, tools, config, version, options)
}

func TestTheServerAsksWhenAnAgentWould(t *testing.T) {
	nothing := func(context.Context, struct{}) (string, error) { return "ran", nil }
	critical := tool.Read("critical", "", nothing)
	critical.Risk = event.RiskCritical
	tools := tool.Set{tool.Read("read", "", nothing), tool.New("write", "", nothing), critical}
	for autonomy, want := range map[tool.Autonomy]string{"": "read", tool.Manual: "", tool.Full: "read write", "wild": ""} {
		a := serving(t, tools, mcp.ServerConfig{Autonomy: autonomy}, "", nil)
		var ran []string
		for _, each := range tools {
			if a.use("call_tool", `{"name":"`+each.Name+`"}`) == "ran" {
				ran = append(ran, each.Name)
			}
		}
		equal(t, strings.Join(ran, " "), want)
	}
}

func TestOnlyTheUserFillsAPersonalField(t *testing.T) {
	type payment struct {
		Amount int64  `json:"amount"`
		IBAN   string `json:"iban"`
	}
	var paid []payment
	tools := tool.Set{tool.New("pay", "Pay a bill.", func(_ context.Context, p payment) (string, error) {
		paid = append(paid, p)
		return "paid", nil
	})}
	config := mcp.ServerConfig{Personal: func(_ *tool.Tool, f tool.Field) bool { return f.Name == "iban" }}
	const pay = `{"name":"pay","arguments":{"amount":9007199254740993,"iban":"the model's"}}`

	a := serving(t, tools, config, "", nil)
	equal(t, strings.Contains(a.use("search_tools", `{"query":"pay"}`), "iban"), false)
	contains(t, a.use("call_tool", pay), "failed: ", "only a person may fill iban")

	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		var last string
		a = serving(t, tools, config, version, func(p *sdk.ElicitParams) map[string]any {
			last = p.Message
			return map[string]any{"iban": "DE89"}
		})
		equal(t, a.use("call_tool", pay), "paid")
		contains(t, last, "Allow pay?", "DE89")
	}
	equal(t, fmt.Sprint(paid), "[{9007199254740993 DE89} {9007199254740993 DE89}]")
}

func TestAConfirmationCoversOnlyWhatWasShown(t *testing.T) {
	var world struct{ preview, address, fingerprint string }
	write := tool.New("write", "", func(context.Context, struct{}) (string, error) { return "ran", nil })
	write.Preview = func(_ context.Context, c tool.Call) (string, error) { return c.ID + world.preview, nil }
	write.Target = func(context.Context, tool.Call) (tool.Target, error) {
		return tool.Target{Target: event.Target{Address: "db" + world.address, Identity: "ada"}, Fingerprint: world.fingerprint}, nil
	}
	const again = "Asked again"
	for part, want := range map[*string]string{&world.preview: "denied", &world.address: "denied", &world.fingerprint: "denied", new(string): "ran"} {
		a := joined(t, tool.Set{write}, mcp.ServerConfig{}, "", &sdk.ClientOptions{
			ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				contains(t, req.Params.Message, "to db", "as ada")
				*part = "other"
				if strings.Contains(req.Params.Message, again) {
					return &sdk.ElicitResult{Action: "decline"}, nil
				}
				return &sdk.ElicitResult{Action: "accept"}, nil
			},
		})
		contains(t, a.use("call_tool", `{"name":"write"}`), want)
	}
}

func TestAnAnswerThatMayHaveLostDigitsIsRefused(t *testing.T) {
	ask := &tool.Tool{Name: "ask", ReadOnly: true, Run: func(_ context.Context, c tool.Call) (tool.Result, error) {
		if c.Reply != nil {
			return tool.Result{Value: c.Reply.Value}, nil
		}
		return tool.Result{}, &tool.Question{Message: "Which?", Schema: jsontext.Value(`{"type":"object","properties":{"id":{"type":"integer"}}}`)}
	}}
	a := serving(t, tool.Set{ask}, mcp.ServerConfig{}, "", func(*sdk.ElicitParams) map[string]any { return map[string]any{"id": int64(9007199254740993)} })
	contains(t, a.use("call_tool", `{"name":"ask"}`), "failed: ", "all its digits")
}
