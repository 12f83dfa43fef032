package mcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/errand/errand/tool/mcp"
)

func saved(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestParseServers(t *testing.T) {
	files := mcp.Servers{"é": {Command: "serve", Args: []string{"--port", "8080"}, Env: map[string]string{"DEBUG": "true"}}}
	for value, want := range map[string]mcp.Servers{
		"https://mcp.example/v1?key=k":       {"mcp.example": {URL: "https://mcp.example/v1?key=k"}},
		`bin/serve "My Files" --with a.json`: {"serve": {Command: "bin/serve", Args: []string{"My Files", "--with", "a.json"}}},
		saved(t, "my servers.JSON", "\ufeff{\r\n"+`"theme":1,"mcpServers":{"é":{"command":"serve","args":["--port","8080"],"env":{"DEBUG":"true"},"autoApprove":[]}}}`): files,
		saved(t, "s.yaml", "servers:\r\n  é: {command: serve, args: [--port, 8080], env: {DEBUG: true}}\r\n"):                                                           files,
	} {
		if got, err := mcp.ParseServers(value); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", value, got, err)
		}
	}
	for value, want := range map[string]string{
		" ":           "a URL, a command line",
		`serve "open`: "Unterminated",
		saved(t, "c.json", "{ // a\n\"servers\": {} {}}"):                 "line 2, column 15",
		saved(t, "c.toml", "a = 1\nb"):                                    "c.toml:2",
		"missing.json":                                                    "missing.json",
		saved(t, "a.json", `{}`):                                          "names no server",
		saved(t, "b.json", "{\"mcpServers\":{\"a\":{\n\"args\":\"x\"}}}"): `b.json:2: the value at "/mcpServers/a/args"`,
	} {
		_, err := mcp.ParseServers(value)
		contains(t, err, want)
	}
}

func TestBadEndpoints(t *testing.T) {
	for want, e := range map[string]mcp.Endpoint{
		`either "command" or "url"`: {},
		"not an http or https URL":  {URL: "mcp.example/path"},
		`the type "ws"`:             {Type: "ws", Command: "x"},
		"NO_SUCH_NAME is not set":   {Command: "x", Env: map[string]string{"K": "${NO_SUCH_NAME}"}},
	} {
		_, err := mcp.Connect(t.Context(), mcp.Servers{"s": e}, mcp.ClientConfig{})
		contains(t, err, "MCP server s", want)
	}
}

func TestLoadFile(t *testing.T) {
	const list = `[{"name":"books/list.v2","description":"Bücher","inputSchema":{"properties":{"z":{},"a":{"maximum":9007199254740993}}},"annotations":{"readOnlyHint":true}},{"name":"bare"}]`
	for _, text := range []string{list, "\ufeff{\r\n\"tools\":" + list + "}\r\n", `{"jsonrpc":"2.0","id":1,"result":{"tools":` + list + `}}`} {
		tools, err := mcp.LoadFile(saved(t, "tools.json", text))
		if err != nil {
			t.Fatal(err)
		}
		schema, _ := tools[0].Schema()
		equal(t, fmt.Sprintln(len(tools), tools[0].Name, tools[0].Description, tools[0].ReadOnly, schema), `2 books/list.v2 Bücher false {"properties":{"z":{},"a":{"maximum":9007199254740993}}}`+"\n")
		_, err = try(t, tools, "bare", "{}", nil)
		contains(t, err, "saved list")
	}
	for text, want := range map[string]string{
		"":                            "not valid JSON",
		"{\"tools\":[\n{\"name\":}]}": "tools.json:2:9",
		`{"openapi":"3.1.0"}`:         `no "tools" array`,
		`[{"name":7}]`:                `"/0/name"`,
		`[{}]`:                        "tool 1 has no name",
		`[{"name":"a"},{"name":"a"}]`: `two tools are named "a"`,
	} {
		_, err := mcp.LoadFile(saved(t, "tools.json", text))
		contains(t, err, want)
	}
}

func BenchmarkLoadFile10000(b *testing.B) {
	entries := make([]string, 10000)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name":"get%d","description":"Get one record from the store.","inputSchema":{"type":"object","properties":{%s"id":{}}}}`,
			i, strings.Repeat(`"a":{"type":"string","description":"One of the fields of the record."},`, 5))
	}
	path := saved(b, "tools.json", "["+strings.Join(entries, ",")+"]")
	b.ReportAllocs()
	for b.Loop() {
		if _, err := mcp.LoadFile(path); err != nil {
			b.Fatal(err)
		}
	}
}
