package ollama

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/dialect"
	"github.com/errand/errand/model/internal/wire"
)

// protocol is /api/chat as a [wire.Protocol].
type protocol struct {
	*wire.Client
	*traits
}

// The ways around what some server refuses.
const (
	withoutFormat = wire.FirstWorkaround << iota
	withoutThinkingLevels
)

var remedies = []wire.Remedy{
	{Use: withoutFormat, Words: []string{"in format", "invalid format", "for format"}, Conversation: true},
	{Use: withoutThinkingLevels, Words: []string{"think value"}},
}

func (*protocol) Remedies() []wire.Remedy { return remedies }

// message is one message of a request.
type message struct {
	Role     model.Role `json:"role"`
	Content  string     `json:"content"`
	Thinking string     `json:"thinking,omitzero"`
	Images   [][]byte   `json:"images,omitzero"`
	Calls    []call     `json:"tool_calls,omitzero"`
	Tool     string     `json:"tool_name,omitzero"`
	CallID   string     `json:"tool_call_id,omitzero"`
}

// call is a call in an assistant's message, sent or received.
type call struct {
	ID       string   `json:"id,omitzero"`
	Function function `json:"function"`
}

// function is the name and the arguments of a call.
type function struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
}

// definition is a tool as the API takes it.
type definition struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters"`
}

func (p *protocol) Fields(d *wire.Draft) wire.Object {
	// Left to itself, Ollama drops the start of a conversation that is too long.
	fields := wire.Object{"model": p.Model, "stream": true, "truncate": false, "shift": false, "options": p.options(d)}
	switch effort := p.Config.Effort; {
	case effort == "" || !p.thinks:
	case effort == "none" || d.Uses(withoutThinkingLevels):
		fields["think"] = effort != "none"
	case effort == "minimal":
		fields["think"] = "low"
	default:
		fields["think"] = effort
	}
	if d.Uses(wire.Constrained) && !d.Uses(withoutFormat) {
		choices := d.Request.Choices
		if len(choices) == 0 {
			choices = d.Request.Tools
		}
		fields["format"] = callOrAnswer(choices)
	}
	return fields
}

// options favours the likeliest token, since a call must copy names and ids
// exactly. A model that reasons keeps its own sampling, without which it goes in circles.
func (p *protocol) options(d *wire.Draft) wire.Object {
	options := wire.Object{"num_ctx": p.window}
	if !p.thinks || p.Config.Effort == "none" {
		options["temperature"] = 0
		if p.own["num_predict"] == "" {
			options["num_predict"] = p.window / 4 // ends a reply that repeats itself
		}
	}
	if p.own["repeat_penalty"] == "" {
		options["repeat_penalty"] = 1 // the default of 1.1 punishes JSON's quotes and a repeated id
	}
	if p.Config.Temperature != nil {
		options["temperature"] = *p.Config.Temperature
	}
	if d.MaxTokens > 0 {
		options["num_predict"] = d.MaxTokens
	}
	return options
}

// callOrAnswer is the schema of a constrained reply. The model may still answer
// in words, so that it is never forced to act.
func callOrAnswer(tools []model.Tool) wire.Object {
	type callSchema struct { // a struct, since the name must come first
		Name      wire.Object    `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
	}
	choices := []wire.Object{{"type": "object", "properties": wire.Object{"answer": wire.Object{"type": "string"}}, "required": []string{"answer"}}}
	for _, t := range tools {
		choices = append(choices, wire.Object{
			"type": "object", "required": []string{"name", "arguments"},
			"properties": callSchema{wire.Object{"const": t.Name}, dialect.Plain.Bend(t.Parameters)},
		})
	}
	return wire.Object{"anyOf": choices}
}

func (p *protocol) Encode(d *wire.Draft) {
	d.Path = "/api/chat"
	d.Write(wire.Layout{
		ToolsOpen: `"tools":[`, ToolsClose: "]",
		Tool: func(list *wire.List, t model.Tool) {
			list.Add(wire.Object{"type": "function", "function": definition{t.Name, t.Description, dialect.Plain.Bend(t.Parameters)}})
		},
		MessagesOpen: `"messages":[`,
		System: func(list *wire.List, text string) {
			list.Add(&message{Role: "system", Content: text})
		},
		// Ollama would go on with an assistant's message that comes last.
		Alternates: true,
		Turn: func(list *wire.List, turn []model.Message, _ int) {
			for i := range turn {
				if m := &turn[i]; m.Role != model.RoleAssistant || wire.IsReply(m) {
					list.Add(p.newMessage(d, m))
				}
			}
		},
	})
}

func (p *protocol) newMessage(d *wire.Draft, m *model.Message) *message {
	sent := &message{Role: m.Role, Content: m.Text, Thinking: m.Thought, Tool: m.Tool, CallID: m.CallID}
	for _, c := range m.Calls {
		sent.Calls = append(sent.Calls, call{c.ID, function{c.Name, jsontext.Value(cmp.Or(c.Arguments, "{}"))}})
	}
	if len(m.Files) == 0 {
		return sent
	}
	var texts []string
	for _, part := range d.Parts(m, func(f *wire.File) bool { return p.sees && f.IsImage() && len(f.Data) > 0 }) {
		if part.File != nil {
			sent.Images = append(sent.Images, part.File.Data)
		} else {
			texts = append(texts, part.Text)
		}
	}
	sent.Content = strings.Join(texts, "\n\n")
	return sent
}
