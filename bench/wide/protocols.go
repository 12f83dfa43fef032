package main

import (
	"fmt"

	"github.com/errand/errand/model/openai"
)

// An asker sends the i-th message of one conversation, and reads the stream of its answer to the end.
type asker func(c client, i int, text string) error

func (c client) askAGUI(i int, text string) error {
	body := fmt.Sprintf(`{"threadId":%q,"runId":"r%d","messages":[{"id":"m%[2]d","role":"user","content":%q}]}`, sessionID, i, text)
	return c.stream("/agui", body, "RUN_FINISHED")
}

func (c client) askA2A(i int, text string) error {
	message := fmt.Sprintf(`{"contextId":%q,"messageId":"m%d","role":"ROLE_USER","parts":[{"text":%q}]}`, sessionID, i, text)
	body := `{"jsonrpc":"2.0","id":1,"method":"SendStreamingMessage","params":{"message":` + message + "}}"
	return c.stream("/a2a", body, "TASK_STATE_COMPLETED", "A2A-Version", "1.0")
}

// streamed has one long answer.
func streamed(protocol string, ask asker) feature {
	f := adapter("chat", "openai", "/chat/completions", openai.Chat)
	return feature{
		name: protocol + ", one answer", unit: f.unit, size: f.size, prepare: f.prepare,
		http: func(_ job, c client) error { return ask(c, 0, request(0)) },
	}
}

// manyTurns has a long conversation with a flow.
func manyTurns(protocol string, ask asker) feature {
	f := flows()
	return feature{
		name: protocol + ", a conversation", unit: f.unit, size: f.size, prepare: f.prepare,
		http: func(j job, c client) error { return each(j.n, func(i int) error { return ask(c, i, "hello") }) },
	}
}
