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

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/testenv"
)

var breakGuards = flag.Bool("guards", false, "run the simulation without each of the runtime's guards in turn, which takes minutes")

// A guard is a piece of the runtime's source, and a scenario that needs it. In the
// text that replaces it, SOUND is that piece, and OFF is true while it is to be broken.
type guard struct{ name, scenario, file, sound, switched string }

const (
	never  = "(!OFF && SOUND)"
	always = "(OFF || SOUND)"
)

var guards = []guard{
	{"a crashed write is put to a person", "unattended", "internal/calls/validate.go", "c.Running && t.writes() && !t.Idempotent", never},
	{"a write waits for its approval", "agent", "internal/calls/approve.go", "if !free {", "if !free && !OFF {"},
	{"a start is durable before the effect", "unattended", "internal/calls/effect.go", "committing := time.Now()", "if OFF {\nreturn nil\n}\nSOUND"},
	{"a frozen node checks its lease", "unattended", "lease.go", "time.Since(since) < ttl/4", always},
	{"only an idempotent write is retried", "unattended", "internal/calls/execute.go", "failed && j.tool.Idempotent && ", "failed && (OFF || j.tool.Idempotent) && "},
	{"a stale owner is fenced off", "unattended", "turn.go", "Release: release}", "SOUND\nif OFF && release == nil {\nc.Epoch = 0\n}"},
	{"a release is conditional", "agent", "turn.go", "Base: t.base, Release: release}", "SOUND\nif OFF && release != nil {\nc.IfSeq = nil\n}"},
	{"a commit that is tried again stays conditional", "unattended", "turn.go", "if errors.Is(err, store.ErrConflict) {", "if OFF && !errors.Is(err, store.ErrConflict) {\nc.IfSeq = nil\n}\nSOUND"},
	{"an input counts once", "agent", "send.go", `return "input:" + origin.ID`, "if OFF {\nreturn \"\"\n}\nSOUND"},
	{"an answer counts once", "agent", "answer.go", "IfSeq: &now.info.Seq, ", "IfSeq: map[bool]*int64{false: &now.info.Seq}[OFF], "},
	{"a child's report outlasts a failure", "team", "child.go", "return Rest{}, t.Abandon(failure)", "if OFF {\nreturn Rest{}, nil\n}\nSOUND"},

	{"an approval is bound to its target", "agent", "internal/calls/approve.go", "shown.Binding != now.Binding", never},
	{"a hidden key is part of the binding", "agent", "internal/calls/approve.go", "target.Fingerprint", "map[bool]string{false: SOUND}[OFF]"},
	{"an approval is bound to its preview", "agent", "internal/calls/approve.go", "shown.Preview != now.Preview", never},
	{"a mended edit is bound to its preview", "agent", "internal/calls/approve.go", `shown.Preview == ""`, always},
	{"a rewritten edit is asked about", "agent", "internal/calls/approve.go", "!bytes.Equal(c.Approved, now.Arguments)", never},
	{"a free row goes where it says", "trusting", "internal/calls/approve.go", "goesElsewhere(c.Row, j.shown)", never},
	{"an edit passes the interceptors", "agent", "internal/calls/validate.go", "!jsonptr.Equal(rewritten, edit)", never},
	{"always is bound to its target", "agent", "internal/fold/allowed.go", "g.Request.Binding == request.Binding", "SOUND || OFF && g.Request.Tool == request.Tool"},
	{"always can be revoked", "agent", "internal/fold/allowed.go", "g.Answer.AllowTool == e.Tool", never},
	{"new words call a write off", "agent", "internal/calls/validate.go", "case calledOff:", "case calledOff && !OFF:"},

	{"a thing is checked before it is written", "agent", "internal/calls/plan.go", "j.call.Reply == nil", never},
	{"a second attempt is checked too", "agent", "internal/calls/plan.go", "!j.change.Missing", never},
	{"a mended edit is checked too", "agent", "internal/calls/sets.go", "j.problems != nil && c.Row != nil", never},
	{"a held row needs a person", "unattended", "internal/calls/approve.go", `j.moved == ""`, always},
	{"a write that may be done is not simply approved again", "unattended", "internal/calls/sets.go", "case j.repeated && ", "SOUND !OFF && "},
	{"the first failure holds the rest", "agent", "internal/calls/sets.go", "failed > 0", never},
	{"a row that is left out stays out", "trusting", "internal/calls/sets.go", "case c.Set.LeavesOut(c.Row)", "SOUND && !OFF"},
	{"a row is in one first set", "agent", "internal/calls/sets.go", "checked == nil && c.Set != nil", never},
	{"a set ends with its last result", "flow", "internal/calls/calls.go", "r.EndSets()\n\tif r.endsInRead", "if !OFF {\nr.EndSets()\n}\nif r.endsInRead"},
	{"a later row is checked by what an earlier one showed", "agent", "internal/changes/changes.go", "row.Before[name] = s.found[key]", "SOUND\nif OFF {\nrow.Before[name] = digest\n}"},
	{"an outcome lists each row", "agent", "internal/fold/sets.go", "if list != nil", "SOUND && !(OFF && list == &out.NotTried)"},
	{"an undo leaves alone what has changed", "agent", "internal/calls/undo.go", "return sheet.Differs(j.change, expected(c))", "if OFF {\nreturn \"\"\n}\nSOUND"},
	{"an undo is checked as it is sent", "agent", "internal/calls/sets.go", `case why != ""`, "SOUND && !OFF"},

	{"approving all does not stand for approvers", "approvers", "internal/calls/approve.go", "j.ask.Approvers == nil", always},
	{"the approvers of each rule are asked", "approvers", "internal/calls/rules.go", "!tool.Satisfies(cleared, roles)", "SOUND && !(OFF && cleared != nil)"},

	{"a program's write matches the next held row", "wrong_guess", "internal/calls/rehearsal.go", "jsonptr.Equal(written, want.Arguments)", always},
	{"a program goes on past a row that was refused", "bulk_edit", "internal/calls/script.go", "!held[0].Ended() && held[0].Set.FailedBefore", "(OFF || !held[0].Ended()) && held[0].Set.FailedBefore"},
	{"a program's ids are those that the API gave", "create_then_use", "internal/calls/rehearsal.go", "approved = bytes.ReplaceAll(approved, token, id)", "if OFF {\nid = []byte(`\"other\"`)\n}\nSOUND"},
}

func TestTheAuditCatchesEachBrokenGuard(t *testing.T) {
	sources := switchedSources(t)
	if !*breakGuards {
		return
	}
	binary := build(t, sources)
	finding := regexp.MustCompile(`(repeated|unapproved|overwritten|misordered|lost|untrue|stuck): .*`)
	for i, g := range guards {
		t.Run(g.name, func(t *testing.T) {
			run := exec.Command(binary, "-test.failfast", "-test.timeout", "10m", "-test.run", "(Seeded|OneFault)/^"+g.scenario+"$", "-stride", "1", "-schedules", "10000")
			run.Env = append(os.Environ(), fmt.Sprint("BROKEN_GUARD=", i))
			out, _ := run.CombinedOutput()
			if finding.Find(out) == nil {
				t.Fatalf("the audit found nothing:\n%.2000s", out)
			}
			t.Logf("%s", finding.Find(out))
		})
	}
}

// switchedSources returns the files that have guards, by path, with a switch in each guard.
func switchedSources(t *testing.T) map[string]string {
	sources := map[string]string{}
	for i, g := range guards {
		path := filepath.Join(testenv.Root(), g.file)
		source, err := os.ReadFile(path)
		if err != nil || strings.Count(string(source), g.sound) != 1 {
			t.Fatalf("%s no longer has %q just once (%v): point the guard %q at its new place", g.file, g.sound, err, g.name)
		}
		if sources[path] == "" {
			sources[path] = string(source)
		}
		switched := strings.NewReplacer("SOUND", g.sound, "OFF", fmt.Sprintf(`(brokenGuard == "%d")`, i)).Replace(g.switched)
		sources[path] = strings.Replace(sources[path], g.sound, switched, 1)
		clause := regexp.MustCompile(`(?m)^package \w+`).Find(source)
		sources[filepath.Join(filepath.Dir(path), "broken_guard.go")] = fmt.Sprintf("%s\nimport \"os\"\nvar brokenGuard = os.Getenv(\"BROKEN_GUARD\")\n", clause)
	}
	return sources
}

// build compiles these tests with some files replaced, and returns the binary.
func build(t *testing.T, sources map[string]string) string {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, source := range sources {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(source))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	binary := filepath.Join(dir, "simulation.test")
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}
