package errand_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

func TestSkillsLoadOnDemandAndOnlyNarrow(t *testing.T) {
	var l ledger
	skills := []errand.Skill{
		{Name: "audit", Description: "Audit the books", Instructions: "Count twice.", AllowedTools: []string{"w"}, Files: fstest.MapFS{"notes/rules.md": {Data: []byte("Rule one.")}}},
		{Name: "toast", Description: "Give a toast", Instructions: "Toast $ARGUMENTS.", PersonOnly: true},
	}
	m := modeltest.New(call("use_skill", `{"name":"audit"}`),
		calls("use_skill", `{"name":"audit","file":"notes/rules.md"}`, "use_skill", `{"name":"audit","file":"../go.mod"}`, "use_skill", `{"name":"toast"}`, "r", "{}", "w", "{}"),
		say("Audited."), call("r", "{}"), say("Cheers."))
	s := start(t, &errand.Agent{Model: m, Skills: skills, Tools: tool.Set{l.read("r", "", nil), l.write("w", "", nil)}}, errand.Config{})

	equal(t, last[event.SkillActivated](t, run(t, s, "Audit", event.Waiting)).By, "model")
	first := m.Requests()[0].Tools[2].Description
	contains(t, first, "Audit the books")
	lacks(t, first, "Count twice", "toast")
	equal(t, fmt.Sprint(toolNames(m.Requests()[1])), "[w use_skill read_result]")
	answer(t, s, yes, event.Done)
	contains(t, shown(m), "Count twice.", "Rule one.", `no file "../go.mod"`, `no skill named "toast"`, "may not use r")

	equal(t, last[event.SkillActivated](t, run(t, s, "/toast the team", event.Done)).By, "person")
	contains(t, shown(m), "Toast the team.")
	l.expect(t, "w{}", "r{}")
}

func TestASkillsFileIsShownWholeOnlyIfItFits(t *testing.T) {
	const line = "A rule that must be kept.\n"
	files := fstest.MapFS{"short.md": {Data: []byte(strings.Repeat(line, 400))}, "long.md": {Data: []byte(strings.Repeat(line, 9000))}}
	read := func(file string) string {
		m := modeltest.New(call("use_skill", `{"name":"audit","file":"`+file+`"}`), say("Read."))
		agent := &errand.Agent{Model: m, Skills: []errand.Skill{{Name: "audit", Description: "d", Files: files}}, Compaction: errand.Compaction{Window: 32_000}}
		equal(t, len(only[event.Compacted](run(t, start(t, agent, errand.Config{}), "Audit", event.Done))), 0)
		return shown(m) + fmt.Sprint(toolNames(m.Requests()[1]))
	}
	equal(t, strings.Count(read("short.md"), line), 400)
	contains(t, read("long.md"), "Shortened", "[use_skill read_result]")
}

func TestAmongManySkillsOnlyTheMatchingAreNamed(t *testing.T) {
	var skills []errand.Skill
	for _, t := range catalogue(new(ledger)) {
		skills = append(skills, errand.Skill{Name: t.Name, Description: t.Description})
	}
	m := modeltest.New(say("Fine."))
	run(t, start(t, &errand.Agent{Model: m, Skills: skills}, errand.Config{}), "Print my recipe", event.Done)
	contains(t, shown(m), "print_recipe")
	lacks(t, shown(m)+m.Requests()[0].Tools[0].Description, "count_zebra")
}

func TestASkillNarrowsChildrenToo(t *testing.T) {
	var l ledger
	tools := tool.Set{l.read("a", "", nil), l.read("b", "", nil)}
	w := &errand.Agent{Name: "w", Tools: tools, Model: modeltest.New(call("b", "{}"), say("x"))}
	s := start(t, &errand.Agent{Model: modeltest.New(call("b", "{}"), call("delegate", to("w")), say("ok")), Tools: tools, Team: []*errand.Agent{w},
		Skills: []errand.Skill{{Name: "only", Description: "d", AllowedTools: []string{"a"}}}}, errand.Config{})
	run(t, s, "/only go", event.Done)
	l.expect(t)
}

func TestANewRequestEndsASkillsNarrowing(t *testing.T) {
	var l ledger
	s := start(t, &errand.Agent{Model: modeltest.New(modeltest.Fail(errors.New("down")), call("b", "{}"), say("ok")), Tools: tool.Set{l.read("a", "", nil), l.read("b", "", nil)},
		Skills: []errand.Skill{{Name: "only", Description: "d", AllowedTools: []string{"a"}}}}, errand.Config{})
	_, _ = drain(s.Run(t.Context(), errand.Text("/only go")))
	run(t, s, "forget that; use b", event.Done)
	l.expect(t, "b{}")
}

func TestEachSlashCommandOfABatchLoads(t *testing.T) {
	s := start(t, &errand.Agent{Model: modeltest.Always(say("ok")), Skills: []errand.Skill{{Name: "a", Description: "d"}, {Name: "b", Description: "d"}}}, errand.Config{})
	all, _ := drain(s.Run(t.Context(), errand.Text("/a"), errand.Text("/b")))
	equal(t, len(only[event.SkillActivated](all)), 2)
}

func TestAnotherProductsToolsNarrowNothingAndAreNotApproved(t *testing.T) {
	for want, allowed := range map[string][]string{"[a b]": {"Bash(git:*)", "Read"}, "[a]": {"Bash(git:*)", "a"}} {
		var l ledger
		m := modeltest.New(call("a", "{}"))
		s := start(t, &errand.Agent{Model: m, Tools: tool.Set{l.write("a", "", nil), l.write("b", "", nil)},
			Skills: []errand.Skill{{Name: "git", Description: "d", AllowedTools: allowed}}}, errand.Config{})
		run(t, s, "/git now", event.Waiting)
		equal(t, fmt.Sprint(slices.DeleteFunc(toolNames(m.Requests()[0]), func(name string) bool { return len(name) > 1 })), want)
		l.expect(t)
	}
}
