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

	{"an approval is bound to its target", "internal/calls/approve.go", `shown.Binding != "" && shown.Binding != now.Binding`, "false"},
	{"a hidden key is part of the binding", "internal/calls/approve.go", ", target.Fingerprint}", "}"},
	{"an approval is bound to its preview", "internal/calls/approve.go", "shown.Preview != now.Preview", "false"},
	{"a mended edit is bound to its preview", "internal/calls/approve.go", ` && shown.Preview == ""`, ""},
	{"a rewritten edit is asked about", "internal/calls/approve.go", "!bytes.Equal(c.Approved, now.Arguments)", "false"},
	{"a free row goes where it says", "internal/calls/approve.go", "c.Row != nil && goesElsewhere(c.Row, j.shown)", "false"},
	{"an edit passes the interceptors", "internal/calls/validate.go", "!jsonptr.Equal(rewritten, edit)", "rewritten == nil && !jsonptr.Equal(rewritten, edit)"},
	{"always is bound to its target", "internal/fold/allowed.go", "g.Request.Binding == request.Binding", "g.Request.Tool == request.Tool"},
	{"always can be revoked", "internal/fold/allowed.go", "g.Answer.AllowTool == e.Tool", "false"},
	{"new words call a write off", "internal/calls/validate.go", "case calledOff:", "case calledOff && false:"},

	{"a thing is checked before it is written", "internal/calls/sets.go", `case j.ask == nil && j.moved == "":`, "case j.ask == nil:"},
	{"a second attempt is checked too", "internal/calls/plan.go", "!(tried && j.change.Missing)", "!tried"},
	{"a mended edit is checked too", "internal/calls/sets.go", "j.problems != nil && c.Row != nil", "false"},
	{"a held row needs a person", "internal/calls/approve.go", ` && j.moved == ""`, ""},
	{"a write that may be done is not simply approved again", "internal/calls/sets.go", "case j.repeated && (", "case false && ("},
	{"the first failure holds the rest", "internal/calls/sets.go", "case failed > 0:", "case false:"},
	{"a row that is left out stays out", "internal/calls/sets.go", "case c.Set.LeavesOut(c.Row):", "case false:"},
	{"a row is in one first set", "internal/calls/sets.go", "checked == nil && c.Set != nil || ", ""},
	{"an outcome counts a failure", "internal/fold/sets.go", "event.CallFailed: &out.Failed", "event.CallFailed: &out.Done"},
	{"an undo leaves alone what has changed", "internal/calls/undo.go", "return sheet.Differs(j.change, expected(c))", `return ""`},
	{"an undo is checked as it is sent", "internal/calls/sets.go", `case why != "": //`, "case false: //"},
	{"an undo stays at its address", "internal/calls/undo.go", "c.Requested.Undoes.Address != j.shown.Target.Address", "false"},

	{"a program's write matches the next held row", "internal/calls/rehearsal.go", "case !same || next", "case !same && written == nil || next"},
	{"a program's ids are filled in", "internal/calls/rehearsal.go", "bytes.ReplaceAll(approved, token, id)", `bytes.ReplaceAll(approved, token, []byte("\"other\""))`},
}

func TestTheAuditCatchesEachBrokenGuard(t *testing.T) {
	finding := regexp.MustCompile(`(repeated|unapproved|overwritten|misordered|lost|untrue|stuck): .*`)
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
			out, _ := exec.Command("go", "test", "-overlay", overlay, "-failfast", "-vet=off", "-timeout", "30m", "-run", "Seeded|OneFault", ".", "-stride", "1", "-schedules", "3000").CombinedOutput()
			if finding.Find(out) == nil {
				t.Fatalf("the audit found nothing:\n%.2000s", out)
			}
			t.Logf("%s", finding.Find(out))
		})
	}
}
