package mcp_test

import (
	"bufio"
	"cmp"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

// rawReply answers like an older server. Its one tool prints its argument, a Go
// string in which ID stands for the request's id.
func rawReply(request []byte, tools string) string {
	var m struct {
		ID     stdjson.RawMessage
		Method string
		Params struct{ Arguments struct{ Print string } }
	}
	_ = stdjson.Unmarshal(request, &m)
	reply := `"error":{"code":-32601,"message":"unknown"}`
	switch m.Method {
	case "tools/call":
		text, _ := strconv.Unquote(m.Params.Arguments.Print)
		return strings.ReplaceAll(text, "ID", string(m.ID))
	case "initialize":
		reply = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}`
	case "tools/list":
		reply = `"result":{"nextCursor":null,"tools":[{"name":"print"}` + tools + `]}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", cmp.Or(string(m.ID), "null"), reply) // even to a notification
}

func rawServer() {
	fmt.Print("Listening on stdio... ")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Print(rawReply(lines.Bytes(), ""))
	}
}

func rawHandler(tools string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Mcp-Session-Id", "1")
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, rawReply(body, tools))
	}
}

// printed returns a call's value or its error, and whether that leaves the outcome open.
func printed(t *testing.T, c *mcp.Client, text string) string {
	t.Helper()
	arguments, _ := stdjson.Marshal(map[string]string{"print": strconv.Quote(text)})
	result, err := try(t, c, "print", string(arguments), nil)
	if errors.Is(err, tool.ErrUnknownOutcome) {
		return "unknown: " + err.Error()
	}
	return fmt.Sprint(string(result.Value), " ", len(result.Files), " ", err)
}

const (
	fine      = `"result":{"content":[{"type":"text","text":"fine"}]}`
	fineReply = `{"jsonrpc":"2.0","id":ID,` + fine + `}`
)

func withContent(content string) string {
	return `{"jsonrpc":"2.0","id":ID,"result":{"content":` + content + `}}`
}

// faultyReplies go wrong in the same way on any transport.
var faultyReplies = map[string]string{
	`{"jsonrpc":"2.0","id":"ID",` + fine + `}`: `"fine"`,
	`{"id":ID,` + fine + `}`:                   `"fine"`,
	`[` + fineReply + `]`:                      `"fine"`,
	"\ufeff" + fineReply:                       `"fine"`,
	"{\n  \"jsonrpc\": \"2.0\",\n  \"id\": ID,\n  \"result\": {\n\"content\": [{\"type\": \"text\", \"text\": \"}fine\\\\\"}]\n}\n}": `"}fine\\"`,
	`{"jsonrpc":"2.0","id":ID,"error":null,` + fine + `}`:                                                                            `"fine"`,
	`{"jsonrpc":"2.0","id":ID,"result":{"structuredContent":{"a":NaN,"NaN":-Infinity}}}`:                                             `{"NaN":null,"a":null}`,
	`{"jsonrpc":"2.0","id":ID,"error":"no such city"}`:                                                                               "no such city",
	`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`:                                                    "Parse error",
	`{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"cut`:                                                       "unknown: ",
	withContent("[{\"type\":\"text\",\"text\":\"caf\xe9\"}]"):                                                                        "caf\ufffd",
	withContent(`[{"type":"text","text":"half \ud83d"}]`):                                                                            "half \ufffd",
	withContent(`"plain"`):                          `"plain"`,
	withContent(`[{"type":"text","text":{"a":1}}]`): `{"a":1}`,
	withContent(`[{"type":"json","json":{"a":1}}]`): `{"a":1}`,
	withContent(`[{"type":"image","mimeType":"image/png","data":"data:image/png;base64,AAAA"}]`): " 1 <nil>",
	withContent(`[{"type":"image","mimeType":"image/png","data":"/tmp/a.png"}]`):                 "not base64: /tmp/a.png",
}

func TestFaultyOutputGivesAResultOrAnError(t *testing.T) {
	t.Parallel()
	overHTTP, onStdio := connect(t, mcp.Endpoint{URL: listen(t, rawHandler("")).URL}), connect(t, playing("raw"))
	for reply, want := range faultyReplies {
		contains(t, printed(t, overHTTP, reply), want)
		contains(t, printed(t, onStdio, reply+"\n"), want)
	}
	for reply, want := range map[string]string{
		`{"jsonrpc":"2.0","id":999,` + fine + `}`:             `"fine"`,
		`{"jsonrpc":"2.0","method":"notifications/progress"}`: "no JSON-RPC reply",
		"": "unknown: ",
	} {
		contains(t, printed(t, overHTTP, reply), want)
	}
	for reply, want := range map[string]string{
		fineReply: `"fine"`, // with no newline
		"\x1b[32mworking...\x1b[0m" + fineReply + "\n":                                  `"fine"`,
		"Content-Length: 70\r\n\r\n" + fineReply:                                        `"fine"`,
		`{"level":"info","id":ID,"msg":"called"}` + fineReply + "\n":                    `"fine"`,
		"{\n  city: 'Oslo\n" + fineReply + "\n":                                         `"fine"`,
		"{\n  open: 1,\n" + fineReply + "\n":                                            `"fine"`,
		"a stray { " + fineReply + "\n":                                                 `"fine"`,
		`Got {"jsonrpc":"2.0","id":ID,"method":"tools/call"}` + "\n" + fineReply + "\n": `"fine"`,
		`Sending {"jsonrpc":"2.0","id":ID,"result":{"con...` + "\n" + fineReply + "\n":  `"fine"`,
		`{'jsonrpc': '2.0', 'id': ID, 'result': {}}` + "\n":                             "not valid JSON",
		`{"jsonrpc":"2.0","id":999,` + fine + "}\n":                                     "names no request",
		`{"jsonrpc":"1.0","id":ID,` + fine + "}\n":                                      "not JSON-RPC 2.0",
	} {
		contains(t, printed(t, onStdio, reply), want)
	}
}

func TestOneFaultyToolSparesTheList(t *testing.T) {
	c := connect(t, mcp.Endpoint{URL: listen(t, rawHandler(`,
		{"name":"union","inputSchema":{"anyOf":[{"type":"object"}]},"outputSchema":{"type":"array"}},
		{"name":"php","description":null,"inputSchema":[],"annotations":[],"_meta":[]},
		{"name":"hinted","description":{"en":"A"},"annotations":{"readOnlyHint":"yes"},"icons":"a.png"},
		{"name":"text","inputSchema":{"type":"string"}},{"name":"twice","inputSchema":"{\"required\":[\"a\"]}"},{"name":7},null`)).URL})
	equal(t, namesOf(t.Context(), t, c), "print union php hinted text twice")
	ask(t, modeltest.Always(modeltest.Say("Hello.")), c, "Hi") // which refuses a request that a provider would
	for _, each := range toolsOf(t, c) {
		_, err := each.Parameters()
		equal(t, err, nil)
	}
	schema, _ := named(t, c, "twice").Parameters()
	equal(t, string(schema), `{"required":["a"]}`)
}

func namesOf(ctx context.Context, t *testing.T, s tool.Source) string {
	t.Helper()
	tools, err := s.Tools(ctx)
	equal(t, err, nil)
	var names []string
	for _, each := range tools {
		names = append(names, each.Name)
	}
	return strings.Join(names, " ")
}

func TestAForgottenSessionIsOpenedAgainHoweverTheServerSaysSo(t *testing.T) {
	for message, status := range map[string]int{"Bad Request: No valid session ID provided": 400, "Bad Request: Server not initialized": 400, "Not Found": 404, "Session not found": 200} {
		var forgot atomic.Bool
		c := connect(t, mcp.Endpoint{URL: listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Session-Id") == "" {
				forgot.Store(false)
			}
			if forgot.Load() && status == http.StatusOK {
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprintf(w, "event: message\ndata: {\"error\":%q}\n\n", message)
				return
			}
			if forgot.Load() {
				w.WriteHeader(status)
				fmt.Fprintf(w, `{"jsonrpc":"2.0","error":{"code":-32000,"message":%q},"id":null}`, message)
				return
			}
			rawHandler("")(w, r)
		})).URL})
		forgot.Store(true)
		if status == http.StatusOK { // the server has taken the call, so it is not sent again
			contains(t, printed(t, c, fineReply), message)
		}
		equal(t, printed(t, c, fineReply), `"fine" 0 <nil>`)
	}
}

func TestTheOlderTransportIsFoundOut(t *testing.T) {
	s := sdkServer(done, "a")
	older := sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return s }, nil)
	for _, status := range []int{400, 404, 405, 500} {
		server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodGet:
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, ": hello\n\nretry: 100\n\n")
			case r.URL.RawQuery == "":
				w.WriteHeader(status)
				return
			}
			older.ServeHTTP(w, r)
		}))
		equal(t, string(call(t, connect(t, mcp.Endpoint{URL: server.URL}), "a", "{}").Value), `"done"`)
	}
	_, err := mcp.Connect(t.Context(), mcp.Servers{"s": {URL: listen(t, http.NotFoundHandler()).URL}}, mcp.ClientConfig{})
	contains(t, err, "HTTP 404", "check its address")
}

// warnings returns a configuration whose warnings can be read once Connect has returned.
func warnings() (mcp.ClientConfig, *strings.Builder) {
	text := new(strings.Builder)
	return mcp.ClientConfig{Logger: slog.New(slog.NewTextHandler(text, nil))}, text
}

func TestBrokenServersAreWarnings(t *testing.T) {
	t.Parallel()
	config, warned := warnings()
	c, err := mcp.Connect(t.Context(), mcp.Servers{
		"good": playing("raw"), "exits": playing("broken"), "absent": {Command: "no-such-program"},
		"unset": {Command: "${NO_SUCH_NAME}"}, "elsewhere": {URL: listen(t, http.NotFoundHandler()).URL},
	}, config)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	equal(t, printed(t, c, fineReply), `"fine" 0 <nil>`)
	equal(t, len(c.Problems()), 4)
	contains(t, warned.String(), "exits: its process ended", "absent: cannot start it", "unset: the environment variable", "elsewhere: HTTP 404")
}

func FuzzOutput(f *testing.F) {
	for reply := range faultyReplies {
		f.Add([]byte(strings.ReplaceAll(reply, "ID", "1")))
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		for _, message := range mcp.MendedMessages(output) {
			if !jsontext.Value(message).IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Errorf("%q gave %q", output, message)
			}
		}
	})
}
