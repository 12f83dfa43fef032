package scenario_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/scenario"
)

var task = &scenario.Scenario{Answer: "Done.", Steps: []scenario.Step{
	{ID: "list", Method: "get", Path: "/pets"},
	{
		ID: "rename", Method: "put", Path: "/pets/{id}", Phrase: "rename a pet",
		Arguments: jsontext.Value(`{"id":42,"notify":true,"body":{"name":"Rex"}}`),
		Needs:     []scenario.Need{{From: "list", Values: []jsontext.Value{[]byte("42")}, Read: []byte(`{"fields":["id"]}`)}},
	},
}}

func send(t *testing.T, method, url, body string) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
}

// request shows the first step's result, and a definition with this body.
func request(operation, body, result string) string {
	return fmt.Sprintf(`{"tools":[{"function":{"name":"search_tools"}},{"function":{"name":"read_result"}},
		{"function":{"name":"rename","description":%q,"parameters":{"properties":{"id":{},"notify":{},"body":{"$ref":"#/$defs/b"}},"$defs":{"b":%s}}}}],
		"messages":[{"role":"assistant","tool_calls":[{"id":"c9","function":{"name":"list"}}]},{"role":"tool","content":%q}]}`, operation, body, result)
}

func TestTheModelActsOnlyOnWhatItIsShown(t *testing.T) {
	const named = `{"anyOf":[{"properties":{"name":{}}}]}`
	for _, c := range []struct{ request, replies, err string }{
		{request("PUT /pets/{id} Rename", named, "[42]"), "rename", `step "rename" did not reach the API`},
		{request("PUT /pets/{id}/photo", named, "[42]"), "search_tools search_tools", "PUT /pets/{id} was not offered"},
		{request("PUT /pets/{id}", `{"type":"object"}`, "[42]"), "search_tools search_tools", "does not name /body/name"},
		{request("PUT /pets/{id}", named, "[142]"), `read_result{"fields":["id"],"call":"c9"}`, "cannot see 42"},
	} {
		run := scenario.Start(task, scenario.Plain(task))
		send(t, "GET", run.APIURL+"/pets", "")
		for range 3 {
			send(t, "POST", run.ModelURL+"/chat/completions", c.request)
		}
		run.Close()
		var replies []string
		for _, reply := range run.Replies() {
			if reply.Tool == "read_result" {
				reply.Tool += string(reply.Arguments)
			}
			replies = append(replies, reply.Tool)
		}
		if got := strings.Join(replies, " "); got != c.replies || !strings.Contains(fmt.Sprint(run.Err()), c.err) {
			t.Errorf("got %s and %v, want %s and %s", got, run.Err(), c.replies, c.err)
		}
	}
}

func TestTheAPITakesOnlyTheExpectedCall(t *testing.T) {
	for _, c := range []struct{ method, path, body, err string }{
		{"PUT", "/pets/42?notify=true", `{ "name": "Rex" }`, ""},
		{"POST", "/pets/42?notify=true", `{"name":"Rex"}`, "not PUT /pets/42"},
		{"PUT", "/pets/42", `{"name":"Rex"}`, "the parameter notify"},
		{"PUT", "/pets/42?notify=true&x=1", `{"name":"Rex"}`, "extra query x=1"},
		{"PUT", "/pets/42?notify=true", `{"name":"Max"}`, "got the body"},
	} {
		run := scenario.Start(task, scenario.Plain(task))
		send(t, "GET", run.APIURL+"/pets", "")
		send(t, c.method, run.APIURL+c.path, c.body)
		send(t, "POST", run.ModelURL+"/chat/completions", `{"messages":[]}`)
		run.Close()
		if !strings.Contains(fmt.Sprint(run.Err()), cmp.Or(c.err, "<nil>")) {
			t.Errorf("%s %s %s: got %v, want %q", c.method, c.path, c.body, run.Err(), c.err)
		}
	}
}

func TestUncachedTokensFollowTheLongestSharedPrefix(t *testing.T) {
	chat := &scenario.Scenario{Answer: "Hi"}
	run := scenario.Start(chat, scenario.Plain(chat))
	defer run.Close()
	for _, role := range []string{"aaaa", "b", "aaab"} {
		send(t, "POST", run.ModelURL+"/chat/completions", `{"messages": [{"role": "`+role+`"}]}`)
	}
	byByte := func(text string) (ids []uint) {
		for i := range len(text) {
			ids = append(ids, uint(text[i]))
		}
		return ids
	}
	if got, want := run.Cost(byByte), (scenario.Cost{Trips: 3, Input: 17 + 14 + 17, Uncached: 17 + 4 + 4, Output: 6}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
