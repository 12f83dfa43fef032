package wiring

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAGuardThatFitsNoToolIsRefused(t *testing.T) {
	saved := func(name string) string {
		path := filepath.Join(t.TempDir(), "tools.json")
		list := fmt.Appendf(nil, `[{"name":%q,"inputSchema":{"type":"object","properties":{"tenant":{}}}}]`, name)
		if err := os.WriteFile(path, list, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	team := "tools: " + saved("erase") + "\npolicy: {%s}\nagents: {payer: {tools: " + saved("refund") + "}, helper: {policy: {%s}}}"
	for _, c := range []struct{ top, helper, want string }{
		{top: "exclude: {name: eraze}", want: `did you mean "erase"`},
		{top: "exclude: {path: /admin/*}", want: "matches no tool"},
		{top: "rules: {match: {name: [erase, refnud]}, permission: deny}", want: `"refnud" matches no tool`},
		{top: "rules: {match: {tag: money}, permission: ask}", want: "matches no tool"},
		{top: "rules: {match: {name: eraze}, risk: critical}", want: "matches no tool"},
		{top: "rules: {match: {name: eraze}, read_only: false}", want: "matches no tool"},
		{top: "rules: {match: {name: eraze}, redact: ssn}", want: "matches no tool"},
		{top: "rules: {fixed: {tennant: 1}}", want: `the argument "tennant"`},
		{helper: "exclude: {name: eraze}", want: "agents.helper"},
		{top: "exclude: {name: refund}"},
		{top: "exclude: {name: erase}", helper: "exclude: {name: erase}"},
		{top: "exclude: {method: DELETE}"},
		{top: "exclude: {name: later, optional: true}"},
		{top: "rules: {match: {name: later, optional: true}, fixed: {shop: 1}}"},
		{top: "rules: {match: {name: eraze}, permission: allow}"},
	} {
		s := &Setup{Settings: parse(t, fmt.Sprintf(team, c.top, c.helper)), Logger: slog.New(slog.DiscardHandler)}
		_, err := s.NewAgent(t.Context())
		if !strings.Contains(fmt.Sprint(err), cmp.Or(c.want, "<nil>")) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAPersonalFieldThatNoToolHasIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.json")
	if err := os.WriteFile(path, []byte(`[{"name":"pay","inputSchema":{"type":"object","properties":{"iban":{}}}}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	s := &Setup{Settings: parse(t, "personal: [IBAN, ibn]\ntools: "+path), Logger: slog.New(slog.NewTextHandler(&log, nil))}
	if _, err := s.NewAgent(t.Context()); err != nil || !strings.Contains(log.String(), "ibn") || strings.Contains(log.String(), "IBAN") {
		t.Errorf("got %v and %s", err, &log)
	}
}
