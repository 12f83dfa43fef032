package printed_test

import (
	"testing"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/printed"
)

const bare = `{"name": "getBook", "arguments": {"year": 1965}}`

var cases = []struct {
	asked, text string
	want        printed.Verdict
}{
	{"", "<tool_call>\n" + bare + "\n</tool_call>\n", printed.Yes},
	{"", "Let me look. <tool_call>{\"name\": \"unlisted\"}", printed.Yes},
	{"", "I will look.\n<function=getBook>\n<parameter=year>1965</parameter>\n</function>", printed.Yes},
	{"", "[TOOL_CALLS][" + bare + "]", printed.Yes},
	{"", bare, printed.Yes},
	{"", "[\n" + bare + "\n]", printed.Yes},
	{"", `{"type": "function", "function": {"name": "getBook", "parameters": {}}}`, printed.Yes},
	{"", `[getBook(year=1965)]`, printed.Yes},
	{"", `{"arguments": {"by": {"name": "Ada"}}, "name": "getBook"}`, printed.Yes},
	{"", `{"name": "functions.getBook", "arguments": {}}`, printed.Yes},
	{"", `{"action": "getBook", "action_input": {}}`, printed.Yes},
	{"", `{"type": "tool_use", "name": "getBook", "input": {}}`, printed.Yes},
	{"", "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>getBook<｜tool▁sep｜>{}<｜tool▁call▁end｜>", printed.Yes},
	{"", "<|channel|>commentary to=functions.getBook<|message|>{}", printed.Yes},

	{"", "```json\n" + bare + "\n```", printed.Perhaps},
	{"", "I will call:\n" + bare, printed.Perhaps},
	{"Show me a call of getBook", bare, printed.Perhaps},
	{"", "<tool_call>\n" + bare + "\n</tool_call>\nI have found the book.", printed.Perhaps},
	{"", `<tool_call>{"name": "getBook", "arguments": {"year": 19`, printed.Perhaps},

	{"", "Four.", printed.No},
	{"", "Models write `<tool_call>" + bare + "</tool_call>`", printed.No},
	{"", "The log has <tool_call>" + bare + "</tool_call>", printed.No},
	{"", "<tool_call>" + bare + "</tool_call> is how a call looks.", printed.No},
	{"", "```\n" + bare + "\n```\nThat was the call (in JSON)", printed.No},
	{"", `{"name": "Ada", "arguments": ["for", "against"]}`, printed.No},
	{"", `{"name": "getBook", "description": "Finds a book"}`, printed.No},
	{"", "```python\nprint(year=1)\n```", printed.No},
	{"Repeat this: <tool_call>" + bare + "</tool_call>", "<tool_call>" + bare + "</tool_call>", printed.No},
}

func request(asked string) *model.Request {
	return &model.Request{Tools: []model.Tool{{Name: "getBook"}}, Messages: []model.Message{{Role: model.RoleUser, Text: asked}}}
}

func TestACallIsToldFromAQuotation(t *testing.T) {
	for _, c := range cases {
		if got := printed.Call(c.text, request(c.asked)); got != c.want {
			t.Errorf("%q: got %d, want %d", c.text, got, c.want)
		}
	}
}

func FuzzWhatTheUserWroteIsNeverACall(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := printed.Call(text, request(text)); got != printed.No {
			t.Errorf("%q: got %d", text, got)
		}
	})
}
