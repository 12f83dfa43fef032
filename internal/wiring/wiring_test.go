package wiring

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/errand/errand/internal/config"
	"github.com/errand/errand/tool"
)

func parse(t *testing.T, text string) *config.Settings {
	t.Helper()
	s, err := config.File{Path: "/project/errand.yaml", Text: []byte(text)}.Settings()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheTopPolicyBindsEveryAgent(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "tools.json")
	if err := os.WriteFile(saved, []byte(`[{"name":"erase","inputSchema":{"type":"object"}}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	s := parse(t, "policy: {rules: {permission: deny}}\nagents: {worker: {tools: "+saved+", policy: {rules: {permission: allow}}}}")
	agent, err := (&Setup{Settings: s, Logger: slog.New(slog.DiscardHandler)}).NewAgent(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if tools, err := agent.Team[0].Tools.Tools(t.Context()); err != nil || tools[0].Permission != tool.Deny {
		t.Errorf("got %+v, %v", tools, err)
	}
}

func TestASecretGivenForItsNameIsNotRepeated(t *testing.T) {
	if _, err := secret("--model-key", "sk-abc123"); err == nil || strings.Contains(err.Error(), "abc123") {
		t.Errorf("got %v", err)
	}
}
