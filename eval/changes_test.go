package eval_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/eval/replay"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

func programming(k *trackertest.Tracker, m model.Model) *errand.Agent {
	return &errand.Agent{Model: m, Tools: k.Tools(), Builtins: tool.Set{program.Tool()}}
}

func TestAScenarioAnswersASet(t *testing.T) {
	for deny, closed := range map[string]string{"[]": "[1 2 3]", "{call: edit, arguments: {id: 2}}": "[1 3]", "edit": "[]"} {
		for _, step := range []modeltest.Step{trackertest.Closing(3), modeltest.Call("run_program", trackertest.Program(3))} {
			k := new(trackertest.Tracker)
			scenario := "text: Close\nexpect: {call: edit, arguments: {id: 2}, status: any}\ndeny: " + deny
			_, trial := call(t, programming(k, modeltest.New(step, modeltest.Say("Done."))), scenario, eval.Config{AllowWrites: true})
			if got := fmt.Sprint(k.Closed()); got != closed || verdict(trial) != "success" {
				t.Errorf("denying %s closed %s: %s", deny, got, verdict(trial))
			}
		}
	}
}

func TestAProgramsCallsCountOnceAndInTheirOrder(t *testing.T) {
	for checks, want := range map[string]string{
		"expect: [run_program, get, edit, get, edit]": "success",
		"expect: [get, get, get]":                     "missing call", // there are two, besides a rehearsal's and the previews
		"forbid: [{ordered: [get, get, get]}]":        "success",
		"forbid: {call: edit, arguments: {id: 2}}":    "forbidden",
		// A rehearsal's read has happened, even if the program ends there.
		"forbid: {call: get, arguments: {id: 2}}\ndeny: edit": "forbidden",
	} {
		agent := programming(new(trackertest.Tracker), script("run_program "+trackertest.Program(2)))
		if _, trial := call(t, agent, "text: Close\n"+checks, eval.Config{AllowWrites: true}); !strings.HasPrefix(verdict(trial), want) {
			t.Errorf("%s: %s, want %s", checks, verdict(trial), want)
		}
	}
}

func TestAProgramsWritesAreBlockedToo(t *testing.T) {
	k := new(trackertest.Tracker)
	_, trial := call(t, programming(k, script("run_program "+trackertest.Program(2))), "text: Look\nexpect: get", eval.Config{})
	if len(trial.Faults) != 1 || trial.Faults[0].Kind != eval.BlockedWrite || k.Closed() != nil {
		t.Errorf("%s, and closed %v", verdict(trial), k.Closed())
	}
}

func TestAProgramAndItsUndoAreReplayed(t *testing.T) {
	dir := t.TempDir()
	const scenario = "text: Close\nexpect: [edit, edit, undo, {call: edit, arguments: {id: 1, state: open}}]"
	for _, record := range []bool{true, false} {
		agent := programming(new(trackertest.Tracker), script("run_program "+trackertest.Program(2), "undo {}"))
		if !record {
			agent.Model = modeltest.New()
			for _, each := range agent.Tools.(tool.Set) {
				each.Run = func(context.Context, tool.Call) (tool.Result, error) { panic("a replay ran a tool") }
			}
		}
		if _, trial := call(t, agent, scenario, eval.Config{AllowWrites: record, Recording: &replay.Folder{Path: dir, Record: record}}); verdict(trial) != "success" {
			t.Errorf("recording is %v: %s", record, verdict(trial))
		}
	}
}

func TestASessionWithAProgramBecomesAScenarioOfItsCalls(t *testing.T) {
	agent := programming(new(trackertest.Tracker), script("run_program "+trackertest.Program(2)))
	agent.Approval.Auto = "test"
	rt := errand.New(agent, errand.Config{})
	defer rt.Close(t.Context())
	must(rt.Session("a").Ask(t.Context(), "Close"))
	got := must(eval.FromSession(t.Context(), rt, "a")).Expect.String()
	if want := `get {"id":1}, then edit {"id":1,"state":"closed"}, then get {"id":2}, then edit {"id":2,"state":"closed"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestARateLimitAndAStatusAreReplayed(t *testing.T) {
	dir := t.TempDir()
	replies := []tool.Result{{Failed: true, Status: 429, Again: true, RetryAfter: time.Millisecond}, {Failed: true, Status: 404}}
	for _, record := range []bool{true, false} {
		agent := programming(new(trackertest.Tracker), script(`run_program {"code":"try { await tools.get({id: 1}) } catch (e) { return e.status }"}`))
		agent.Tools.(tool.Set)[0].Run = func(context.Context, tool.Call) (next tool.Result, _ error) {
			next, replies = replies[0], replies[1:]
			return next, nil
		}
		_, trial := call(t, agent, "text: Look\nexpect: run_program", eval.Config{Recording: &replay.Folder{Path: dir, Record: record}})
		if verdict(trial) != "success" || !slices.ContainsFunc(trial.Timeline, func(s eval.Step) bool { return s.Result == "404" }) {
			t.Errorf("recording is %v: %s after %+v", record, verdict(trial), trial.Timeline)
		}
	}
}
