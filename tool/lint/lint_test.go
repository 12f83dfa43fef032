package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/lint"
)

func described(name, description, schema string) *tool.Tool {
	return &tool.Tool{Name: name, Description: description, Schema: func() (jsontext.Value, error) { return jsontext.Value(schema), nil }}
}

func TestEachRuleFindsItsFault(t *testing.T) {
	var fields []string
	for i := range 600 {
		fields = append(fields, fmt.Sprintf(`"field%d":{"type":"string"}`, i))
	}
	cases := []struct {
		tool *tool.Tool
		want string
	}{
		{described("listOrders", "List the open orders of one customer, with the newest first.", `{}`), ""},
		{described("listOrdersV2", "List the open orders of one customer with the newest first", `{}`), "near-duplicate"},
		{described("purchases", "list the open orders of one customer, with the newest first", `{}`), "near-duplicate"},
		{described("cancelOrders", "Cancel the open orders of one customer.", `{}`), ""},
		{&tool.Tool{Name: "a", Operation: "GET /a", Description: "GET /a"}, "no-description"},
		{&tool.Tool{Name: "b"}, "no-description"},
		{described("essay", strings.Repeat("Mind the gap. ", 300), `{}`), "long-description"},
		{described("huge", "Huge one.", `{"properties":{`+strings.Join(fields, ",")+`}}`), "huge-schema"},
		{described("cut", "Cut one.", `{"type":`), "broken-schema"},
		{described("dangling", "Dangling one.", `{"properties":{"a":{"type":"object","$ref":"#/$defs/gone"}}}`), "broken-schema"},
		{described("vague", "Vague one.", `{"properties":{"a":{}},"required":["b"]}`), "vague-parameter unknown-required"},
	}
	var tools []*tool.Tool
	for _, c := range cases {
		tools = append(tools, c.tool)
	}
	reports := lint.Check(tools)
	for i, r := range reports {
		var rules []string
		for _, f := range r.Findings {
			rules = append(rules, string(f.Rule))
		}
		if got := strings.Join(rules, " "); got != cases[i].want {
			t.Errorf("%s: %v, want %q", r.Name, r.Findings, cases[i].want)
		}
	}
	if small, huge := reports[0].Tokens, reports[7].Tokens; small < 10 || small > 50 || huge < 2000 {
		t.Errorf("the tools cost %d and %d tokens", small, huge)
	}
}

func BenchmarkCheck10000(b *testing.B) {
	tools := make([]*tool.Tool, 10000)
	for i := range tools {
		tools[i] = described(fmt.Sprint("get_", i), fmt.Sprintf("Get the %d record of kind %d from the store.", i%97, i%101),
			`{"type":"object","required":["id"],"properties":{"id":{"type":"string","description":"The record."},"limit":{"type":"integer"}}}`)
	}
	for b.Loop() {
		lint.Check(tools)
	}
}

func ExampleCheck() {
	for _, report := range lint.Check([]*tool.Tool{{Name: "sync"}}) {
		for _, f := range report.Findings {
			fmt.Println(report.Name, f.Message)
		}
	}
	// Output: sync has no description; say what it does and when to use it
}
