package offline_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/model/offline"
)

func Example() {
	req := &model.Request{Messages: []model.Message{{Role: model.RoleUser, Text: "show laptops"}}}
	reply, err := model.Complete(context.Background(), offline.New(), req)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(reply.Calls[0].Name, reply.Calls[0].Arguments)
	// Output: search_tools {"query":"show laptops"}
}

// converse answers each call with the next result, a failure if it begins with
// "!", and returns the last reply's text and calls.
func converse(t *testing.T, stage event.Stage, results ...string) string {
	t.Helper()
	req := &model.Request{
		Messages: []model.Message{{Role: model.RoleUser, Text: "pets"}},
		Tools: []model.Tool{
			{Name: "list", Description: "GET /pets\nList pets. Oldest first.", Parameters: []byte(`{"type":"object"}`)},
			{Name: "add", Description: "POST /pets Add a pet", Parameters: []byte(`{"properties":{"age":{"type":"integer"}}}`)},
		},
	}
	for i := 0; ; i++ {
		if i == len(results) {
			req.Stage = stage
		}
		reply, err := model.Complete(t.Context(), offline.New(), req)
		if err != nil || modeltest.Check(req) != nil {
			t.Fatal(err, modeltest.Check(req))
		}
		if i == len(results) {
			return fmt.Sprint(reply.Text, reply.Calls)
		}
		if len(reply.Calls) != 1 {
			t.Fatalf("step %d made no call: %q", i, reply.Text)
		}
		text, failed := strings.CutPrefix(results[i], "!")
		req.Messages = append(req.Messages,
			model.Message{Role: model.RoleAssistant, Calls: reply.Calls},
			model.Message{Role: model.RoleTool, CallID: reply.Calls[0].ID, Tool: reply.Calls[0].Name, Text: text, Failed: failed})
	}
}

const found, list, add = `{"tools":["list","add"]}`, `{"operation":"list"}`, `{"operation":"add"}`

func TestPalette(t *testing.T) {
	for want, results := range map[string][]string{
		"not a language model": nil,
		`[{"const":"list","title":"List pets (list)"},{"const":"add","title":"Add a pet (add)"}]`: {found},

		"- Add a pet (add)":                 {`{"tools":[]}`},
		"I will leave that":                 {found, "!declined"},
		"not available":                     {found, `{"operation":"gone"}`},
		"list {}":                           {found, list},
		`"schema":{"properties":{"age"`:     {found, add},
		`add {"age":9007199254740993}`:      {found, add, `{"age":9007199254740993}`},
		`/age: too low\n\nTry again`:        {found, add, `{"age":-1}`, "!Not run: invalid\n/age: too low"},
		`add {"age":2}`:                     {found, add, `{"age":-1}`, "!HTTP 422\n{}", `{"age":2}`},
		"go through.\n\nDenied.":            {found, add, `{}`, "!Denied."},
		"HTTP 404\n\n- **error**: no pet":   {found, list, "!HTTP 404\n" + `{"error":"no pet"}`},
		"| 1.50 | a\\|b \\<c\\> |\n| 2 |  ": {found, list, `[{"pet_id":1.50,"name":"a|b\n<c>"},{"pet_id":2}]`},
		"**pets**\n\n| pet_id |\n| --- |":   {found, list, `{"pets":[{"pet_id":1}]}`},
		"    [Shortened]\n    [3 items]":    {found, list, "[Shortened]\n[3 items]"},
		"nothing to show":                   {found, list, "[]"},
	} {
		if got := converse(t, event.StageCall, results...); !strings.Contains(got, want) {
			t.Errorf("after %q got\n%s\nwant it to hold\n%s", results, got, want)
		}
	}
}

func TestOtherStagesGiveTextAlone(t *testing.T) {
	for stage, want := range map[event.Stage]string{
		event.StageCompact:  "- user: pets\n- list: {\"id\":7}[]",
		event.StageDescribe: "- **id**: 7[]",
		event.StageSelect:   "operation.[]",
	} {
		if got := converse(t, stage, found, list, `{"id":7}`); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want %q", stage, got, want)
		}
	}
}

func FuzzAnyResultEndsTheTurn(f *testing.F) {
	for _, seed := range []string{"", "[{}]", "note\n[1,[2]]", `{"a":{"b":[{"c":null}]}}`, "[\n{"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, result string) {
		if got := converse(t, event.StageCall, found, list, result); !strings.HasSuffix(got, ".[]") {
			t.Errorf("got %q", got)
		}
	})
}

func TestErrandsOwnToolsAndNotesAreNotTakenForTheAPIs(t *testing.T) {
	reply := func(messages ...model.Message) string {
		req := &model.Request{Messages: messages, Tools: []model.Tool{{Name: "undo"}, {Name: "wait"}, {Name: "run_program"}, {Name: "list"}}}
		r, err := model.Complete(t.Context(), offline.New(), req)
		return fmt.Sprint(r.Text, r.Calls, err)
	}
	said := func(text string) model.Message { return model.Message{Role: model.RoleUser, Text: text} }
	for want, got := range map[string]string{
		"undo {}":              reply(said("Undo")),
		`{"query":"pets"}`:     reply(said("[The user ran errand_undo. Changes done: 1\nLeft alone: a]\npets")),
		"example:\n\n- list[]": reply(said("x"), model.Message{Role: model.RoleTool, Tool: model.SearchTools, Text: `{"tools":[]}`}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q in it", got, want)
		}
	}
}
