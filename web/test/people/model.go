package main

import (
	"fmt"
	"net/http"
	"regexp"

	"github.com/go-json-experiment/json"
)

var (
	helped = regexp.MustCompile(`You help (\w+)\.`)
	titled = regexp.MustCompile(`Create an issue: ([\w ]+)`)
)

// serveModel speaks chat completions. It opens the issues that it is asked for, and
// then names the person whom its instructions name.
func serveModel(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Messages []struct {
			Role    string `json:"role"`
			Content any    `json:"content"`
		} `json:"messages"`
	}
	check(json.UnmarshalRead(r.Body, &req))
	first, last := req.Messages[0], req.Messages[len(req.Messages)-1]
	delta, finish := map[string]any{"content": "That is settled, " + helped.FindStringSubmatch(fmt.Sprint(first.Content))[1] + "."}, "stop"
	var calls []any
	for i, title := range titled.FindAllStringSubmatch(fmt.Sprint(last.Content), -1) {
		arguments := fmt.Sprintf(`{"owner":"tester","repo":"shop","body":{"title":%q}}`, title[1])
		calls = append(calls, map[string]any{
			"index": i, "id": fmt.Sprint("call", i), "type": "function", "function": map[string]any{"name": "issueCreateIssue", "arguments": arguments},
		})
	}
	if calls != nil && last.Role == "user" {
		delta, finish = map[string]any{"tool_calls": calls}, "tool_calls"
	}
	chunk, err := json.Marshal(map[string]any{"choices": []any{map[string]any{"index": 0, "delta": delta, "finish_reason": finish}}})
	check(err)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}
