package tool_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/tool"
)

func withRules(t *testing.T, rules string) (p tool.Policy) {
	t.Helper()
	if err := json.Unmarshal([]byte(rules), &p.Rules); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestARuleGivesAnyToolOldValuesAndAnUndo(t *testing.T) {
	policy := withRules(t, `[{"match":{"name":"set"},
		"before":{"tool":"get","arguments":{"id":"$arguments.id"}},
		"undo":{"tool":"set","arguments":{"id":"$arguments.id","cents":"$before.cents"}}}]`)
	tools, err := policy.Apply(tool.Set{{Name: "set", Description: "Set a price.\nIn cents."}, {Name: "get"}}).Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	change, err := tools[0].Change(t.Context(), tool.Call{Arguments: jsontext.Value(`{"id":7,"cents":300}`)},
		func(_ context.Context, name string, arguments jsontext.Value) (tool.Result, error) {
			if name+string(arguments) != `get{"id":7}` {
				t.Errorf("read %s with %s", name, arguments)
			}
			return tool.Result{Value: jsontext.Value(`{"id":7,"cents":250}`)}, nil
		})
	if err != nil {
		t.Fatal(err)
	}
	undo := change.Undo(nil)
	got := fmt.Sprintln(change.Summary, change.Fields[1].Old, undo.Arguments, undo.Expect["cents"])
	if want := `Set a price 250 {"cents":250,"id":7} 300` + "\n"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWrongRulesAboutUndoAreRefused(t *testing.T) {
	for rules, want := range map[string]string{
		`[{"before":{}}]`: "needs a tool",
		`[{"before":{"tool":"get","arguments":{"id":"$result.id"}}}]`:   "cannot use $result",
		`[{"undo":{"tool":"set","arguments":{"a":{"b":"$before.b"}}}}]`: "cannot use $before",
		`[{"undo":{"tool":"set"},"no_undo":"never"}]`:                   "both",
	} {
		if err := withRules(t, rules).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rules, err, want)
		}
	}
	if notes := withRules(t, `[{"undo":{"tool":"typo"}}]`).Unmatched([]*tool.Tool{{Name: "set"}}); len(notes) != 1 {
		t.Errorf("got %q, want a note about the unknown tool", notes)
	}
}
