package mcp_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/errand/errand/tool/mcp"
)

// The file is only read: no server is started.
func FuzzServersFile(f *testing.F) {
	f.Add(uint8(0), `{/* ours */ "mcpServers": {"a": {"command": "a", "args": ["${env:A:-b}"], "disabled": false},}}`)
	f.Add(uint8(1), "mcpServers:\n  a: {url: 'https://example.com/mcp', headers: {A: b}}")
	f.Add(uint8(2), "[mcp_servers.a]\ncommand = \"a\"\nenabled_tools = [\"b\"]")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, format uint8, text string) {
		path := filepath.Join(folder, []string{"servers.json", "servers.yaml", "servers.toml"}[format%3])
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		first, err := mcp.ParseServers(path)
		if second, again := mcp.ParseServers(path); (err == nil) != (again == nil) || len(first) != len(second) {
			t.Errorf("one file gave %d servers (%v), and then %d (%v)", len(first), err, len(second), again)
		}
	})
}
