package mcp_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/report"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/mcp"
)

// official starts one of the reference servers, and checks that each of its
// tools can be offered and validated.
func official(t *testing.T, name string, args ...string) *mcp.Client {
	t.Helper()
	script := testenv.NodeModule(t, "@modelcontextprotocol", name, "dist", "index.js")
	c := connect(t, mcp.Endpoint{Command: testenv.Program(t, "node"), Args: append([]string{script}, args...), TrustHints: true})
	for _, each := range toolsOf(t, c) {
		raw, _ := each.Schema()
		if _, err := schema.Compile(raw); err != nil {
			t.Errorf("%s: %v", each.Name, err)
		}
	}
	return c
}

func TestOfficialEverythingServer(t *testing.T) {
	c := official(t, "server-everything", "stdio")
	contains(t, call(t, c, "get-sum", `{"a":2,"b":40}`).Value, "42")
	contains(t, call(t, c, "get-structured-content", `{"location":"Chicago"}`).Value, `{"temperature":`)
	contains(t, string(call(t, c, "get-tiny-image", "{}").Files[0].Data), "PNG")
	equal(t, call(t, c, "get-sum", `{"a":"x"}`).Failed, true)

	var reports atomic.Int32
	ctx := report.To(context.Background(), func(event.Event) error { reports.Add(1); return nil })
	_, err := named(t, c, "trigger-long-running-operation").Run(ctx, tool.Call{Arguments: jsontext.Value(`{"duration":0.4,"steps":4}`)})
	equal(t, err == nil && reports.Load() > 0, true)

	const asks = "trigger-elicitation-request" // announced after the handshake
	eventually(t, asks+" is listed", func() bool {
		return slices.ContainsFunc(toolsOf(t, c), func(each *tool.Tool) bool { return each.Name == asks })
	})
	result, err := try(t, c, asks, "{}", &tool.Reply{State: question(t, c, asks, nil).State, Value: jsontext.Value(`{"name":"Ada","integer":7}`)})
	equal(t, err, nil)
	contains(t, result.Value, "Name: Ada", "Integer: 7")
}

func TestOfficialFilesystemServer(t *testing.T) {
	dir := t.TempDir()
	c := official(t, "server-filesystem", dir)
	path := filepath.Join(dir, "note.txt")
	equal(t, named(t, c, "write_file").RiskClass(), event.RiskHigh)
	equal(t, tool.Decide(named(t, c, "read_text_file"), "").Permission(), tool.Allow)
	equal(t, call(t, c, "read_text_file", `{"path":`+strconv.Quote(path)+`}`).Failed, true)
	call(t, c, "write_file", `{"path":`+strconv.Quote(path)+`,"content":"héllo"}`)
	onDisk, _ := os.ReadFile(path)
	equal(t, string(onDisk), "héllo")
	equal(t, string(call(t, c, "read_text_file", `{"path":`+strconv.Quote(path)+`}`).Value), `"héllo"`)
}

func TestOfficialTypeScriptClients(t *testing.T) {
	testenv.NodeModule(t, "@modelcontextprotocol", "client")
	shop := mcp.NewServer(tool.Join(newShop().source(), newFence().tools()), withPrograms())
	defer shop.Close()
	server := listen(t, shop.Handler("sesame"))
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "node"), filepath.Join(testenv.Root(), "interop", "mcp-client.mjs"), os.Args[0], server.URL, "sesame")
	out, err := cmd.CombinedOutput()
	equal(t, err, nil)
	equal(t, strings.TrimSpace(string(out)), "v1 stdio ok\nv1 http ok\nv2 stdio ok\nv2 http ok")
}
