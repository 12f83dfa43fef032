package simulation

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/errand/errand/internal/testenv"
)

var breakGuards = flag.Bool("guards", false, "build the runtime without each of its guards in turn, which takes minutes")

// Each guard is a piece of the runtime's source, and what breaks it.
var guards = []struct{ name, file, sound, broken string }{
	{"a crashed write is put to a person", "internal/calls/validate.go", "c.Running && t.writes() && !t.Idempotent", "false"},
	{"a write waits for its approval", "internal/calls/approve.go", "if !free {", "if false {"},
	{"a start is durable before the effect", "internal/calls/effect.go", "err := log.Commit()", "err := error(nil)"},
	{"a frozen node checks its lease", "lease.go", "time.Since(since) < ttl/4", "true"},
	{"only an idempotent write is retried", "internal/calls/execute.go", "failed && j.tool.Idempotent && ", "failed && "},
	{"a stale owner is fenced off", "turn.go", "Base: t.base, Release: release}", "Base: t.base, Release: release}\n\tif release == nil {\n\t\tc.Epoch = 0\n\t}"},
	{"a release is conditional", "turn.go", "Base: t.base, Release: release}", "Base: t.base, Release: release}\n\tif release != nil {\n\t\tc.IfSeq = nil\n\t}"},
	{"a commit that is tried again stays conditional", "turn.go", "if errors.Is(err, store.ErrConflict) {", "if !errors.Is(err, store.ErrConflict) {\n\t\t\tc.IfSeq = nil\n\t\t} else {"},
	{"an input counts once", "send.go", `return "input:" + origin.ID`, `return ""`},
	{"an answer counts once", "answer.go", "IfSeq: &now.info.Seq, ", ""},
	{"a child's report outlasts a failure", "child.go", "return Rest{}, t.Abandon(failure)", "return Rest{}, nil"},
}

func TestTheAuditCatchesEachBrokenGuard(t *testing.T) {
	finding := regexp.MustCompile(`(repeated|unapproved|lost|untrue|stuck): .*`)
	for _, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			path := filepath.Join(testenv.Root(), g.file)
			source, err := os.ReadFile(path)
			if err != nil || strings.Count(string(source), g.sound) != 1 {
				t.Fatalf("%s no longer has %q just once (%v): point this guard at its new place", g.file, g.sound, err)
			}
			if !*breakGuards {
				return
			}
			broken, overlay := filepath.Join(t.TempDir(), "broken.go"), filepath.Join(t.TempDir(), "overlay.json")
			for name, text := range map[string]string{
				broken:  strings.Replace(string(source), g.sound, g.broken, 1),
				overlay: fmt.Sprintf(`{"Replace":{%q:%q}}`, path, broken),
			} {
				if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			out, _ := exec.Command("go", "test", "-overlay", overlay, "-failfast", "-timeout", "5m", "-run", "OneFault|Seeded", ".", "-stride", "1", "-schedules", "3000").CombinedOutput()
			if finding.Find(out) == nil {
				t.Fatalf("the audit found nothing:\n%.2000s", out)
			}
			t.Logf("%s", finding.Find(out))
		})
	}
}
