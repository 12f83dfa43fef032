package recipe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

const tracker = `openapi: 3.1.0
info: {title: Tracker, version: "1"}
paths:
  /{repo}/issues:
    parameters: [{name: repo, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listIssues
      parameters:
        - {name: state, in: query, schema: {enum: [open, closed, all]}}
        - {name: team, in: query, schema: {type: string}}
    post:
      operationId: createIssue
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Issue"}}}}
    delete: {operationId: wipe}
components:
  schemas:
    Issue:
      type: object
      required: [title]
      properties:
        title: {type: string}
        extra: {type: object}
        children: {type: array, items: {$ref: "#/components/schemas/Issue"}}
`

func TestTheCheckNamesEachCallThatNoLongerFits(t *testing.T) {
	api, err := openapi.Parse(t.Context(), []byte(tracker), openapi.Config{})
	must(t, err)
	tools, err := tool.Policy{Rules: []tool.Rule{
		{Match: tool.Selector{Name: tool.Patterns{"wipe"}}, Permission: tool.Deny},
	}}.Apply(api).Tools(t.Context())
	must(t, err)
	// Each finding is its line, ! if it fails or else ?, and a part of its message.
	for code, want := range map[string][]string{
		`await all(tools.listIssues, {repo: "a", state: "all"}) // tools.gone()`:                 nil,
		`return "tools.gone()" + /tools.gone()/.source + (await tools.wait({seconds: 1}))`:       nil,
		`const at = {repo: "a"}; for await (const x of [1]) tools.listIssues({...at, state: x})`: nil,
		`tools.createIssue({repo: 1 + 1, body: {title: input?.t ?? "x", extra: {any: 1}}})`:      nil,
		`async function main(tools) { await tools["list_issues"]({"repo": "a"}) }`:               nil,
		"// input: {repo: string}\ntools.listIssues(input)":                                      nil,
		"// input: {repo: string, days: number}\ntools.listIssues({...input})":                   {"2! no argument days"},
		"1;\n\ntools.listIssue({})":             {"3! no tool listIssue; the closest is listIssues"},
		"all('gone');\n`${await tools.wipe()}`": {"1! no tool gone", "2! denies wipe"},
		"tools.listIssues()":                    {"1! repo"},
		"const at = {repo: 'a', sort: 1};\n[1].map(() => all(tools.listIssues, at))": {"2! no argument sort"},
		"tools.listIssues({repo: 'a', state: 'stale'})":                              {"1! state"},
		"tools.createIssue({repo, body: {name: 'x'}})":                               {"1! no argument body.name", "1! body.title"},
		"tools.createIssue({repo, body: {title, children: [{title, due: 1}]}})":      {"1! body.children.0.due"},
		"tools.createIssue({repo, body: make(tools.gone())})":                        {"1? body cannot be checked", "1! no tool gone"},
		"tools.listIssues({...rest, sort: 1})":                                       {"1? cannot be checked in full", "1! no argument sort"},
		"const at = {}; at.repo = 'a'; tools.listIssues(at)":                         {"1? cannot be checked"},
		"const at = {}; Object.assign(at, input); tools.listIssues(at)":              {"1? cannot be checked"},
		"const a = {...b}, b = {...a, ...a}; tools.listIssues(a)":                    {"1? cannot be checked"},
		"const list = tools.listIssues;\ntools[input.name]();\nconst {wipe} = tools": {"1? cannot be checked", "2? does not name", "3? does not name"},
		"const tools = [];\ntools.push(1)":                                           {"1? variable is named tools"},
	} {
		findings, err := parse(t, "a", code).Check(tools)
		must(t, err)
		fits := len(findings) == len(want)
		for i := 0; fits && i < len(want); i++ {
			f := findings[i]
			mark, part, _ := strings.Cut(want[i], " ")
			fits = mark == fmt.Sprint(f.Line, map[bool]string{true: "!", false: "?"}[f.Fails]) && strings.Contains(f.Message, part)
		}
		if !fits {
			t.Errorf("%s\ngot  %+v\nwant %q", code, findings, want)
		}
	}
}

func TestTheCheckOfARecipeThatRepeatsALargeConstantEndsWithANote(t *testing.T) {
	api, err := openapi.Parse(t.Context(), []byte(tracker), openapi.Config{})
	must(t, err)
	tools, err := api.Tools(t.Context())
	must(t, err)
	for uses, want := range map[int]string{20: "no tool gone", 1500: "too many or too large"} {
		code := `const s = "` + strings.Repeat("x", 20_000) + `"; tools.wipe({repo: 1, sort: 1});` + "\n" + `tools.createIssue({repo: "a", body: {title: "a", extra: {`
		for i := range uses {
			code += fmt.Sprintf("k%d: s,", i)
		}
		findings, err := parse(t, "a", code+"}}}); tools.gone()").Check(tools)
		must(t, err)
		if len(findings) < 2 || !findings[0].Fails || findings[1].Line != 2 || !strings.Contains(findings[1].Message, want) {
			t.Fatalf("%d uses: %+v", uses, findings)
		}
		if last := findings[len(findings)-1]; !strings.Contains(last.Message, "no tool gone") {
			t.Errorf("%d uses: %+v", uses, findings)
		}
	}
}
