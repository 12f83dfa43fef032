package agui_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/server/internal/agui"
)

func FuzzInput(f *testing.F) {
	f.Add(`{"threadId":"t","runId":"r","messages":[{"role":"user","content":[{"type":"image","source":{"type":"data","value":"AA=="}}]}]}`)
	f.Add(`{"resume":[{"interruptId":"open","status":"resolved","payload":{"approved":true}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var input agui.Input
		if json.Unmarshal([]byte(body), &input) != nil {
			return
		}
		messages, _ := input.NewMessages("ada")
		for _, m := range messages {
			if len(m.Inputs) == 0 || !event.IsInput(m.Inputs[0]) {
				t.Errorf("a message became %v", m.Inputs)
			}
		}
		var thread agui.Thread
		thread.Apply(event.Text{Header: event.Header{Seq: 1}, Origin: event.Origin{ID: "first", Human: true, Request: "r"}})
		if at, forks := thread.ForkAt(input, true); forks && at != 0 {
			t.Errorf("forked at %d", at)
		}
		found, _ := thread.Answers(input, []event.Event{event.ApprovalRequested{RequestID: "open"}})
		answers := found.New
		if len(answers) > 1 || len(answers) == 1 && answers[0].RequestID != "open" {
			t.Errorf("answered %v", answers)
		}
	})
}
