package openai

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/dialect"
	"github.com/errand/errand/model/internal/wire"
)

// chat is the chat completions protocol.
type chat struct {
	*wire.Client
}

const chatFormat = "openai-chat"

// chatOpaque is what a server wants back with an assistant's message.
type chatOpaque struct {
	// Field is the name under which the reasoning came, if it had its own.
	Field string `json:"field,omitzero"`
	// Details are OpenRouter's signed or encrypted reasoning.
	Details []reasoningDetail `json:"details,omitzero"`
	// Extras are Gemini's signatures, by the position of their call.
	Extras map[int]jsontext.Value `json:"extras,omitzero"`
}

// reasoningDetail is a block of reasoning that a gateway wants back unchanged.
type reasoningDetail struct {
	Type      string         `json:"type"`
	Index     *int           `json:"index,omitzero"`
	Text      string         `json:"text,omitzero"`
	Summary   string         `json:"summary,omitzero"`
	Signature string         `json:"signature,omitzero"`
	Rest      jsontext.Value `json:",embed"`
}

// chatMessage is one message of a request.
type chatMessage struct {
	Role             model.Role        `json:"role"`
	CallID           string            `json:"tool_call_id,omitzero"`
	Content          chatContent       `json:"content"`
	ReasoningContent *string           `json:"reasoning_content,omitzero"`
	Reasoning        string            `json:"reasoning,omitzero"`
	Details          []reasoningDetail `json:"reasoning_details,omitzero"`
	Calls            []chatCall        `json:"tool_calls,omitzero"`
}

// chatCall is a call in an assistant's message.
type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra jsontext.Value `json:"extra_content,omitzero"`
}

// function is a tool as both protocols describe it.
type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters"`
}

func newFunction(modelName string, t model.Tool) function {
	return function{t.Name, t.Description, dialect.For(modelName).Bend(t.Parameters)}
}

var chatRemedies = []wire.Remedy{
	addV1,
	{Use: withoutStreamOptions, Words: []string{"stream_options", "include_usage"}},
	{Use: withMaxCompletionTokens, Words: []string{"max_tokens"}},
	{Use: withoutMaxTokens, Words: []string{"max_tokens", "max_completion_tokens"}, Conversation: true},
	{Use: withReasoningAlways, Words: []string{"must be passed back", "reasoning_content is missing", "missing `reasoning_content`"}},
	{Use: withPlaceholderSignatures, Words: []string{"thought_signature"}},
	{
		Use: withEffortNone, Words: []string{"tools with reasoning_effort are not supported"},
		Warning: "this model takes tools over chat completions only with its reasoning off; to keep it on, end the model's URL with /responses",
	},
	{Use: withoutToolChoice, Words: []string{"tool_choice", "tool choice"}},
	{Use: withoutCacheMarks, Words: []string{"cache_control"}},
	{Use: withoutReasoning, Words: []string{"reasoning", "extra_content", "signature"}, Conversation: true},
	// Mistral's API, and the chat templates of Gemma and Mistral on any server.
	{Use: withAlternatingRoles, Words: []string{"must alternate", "after role", "successive user"}},
	{Use: withShortCallIDs, Words: []string{"length of 9", "length 9"}},
}

func (*chat) Remedies() []wire.Remedy { return chatRemedies }

func (c *chat) Fields(d *wire.Draft) wire.Object {
	fields := wire.Object{"model": c.Model, "stream": true}
	if !d.Uses(withoutStreamOptions) {
		fields["stream_options"] = wire.Object{"include_usage": true}
	}
	switch {
	case d.MaxTokens == 0 || d.Uses(withoutMaxTokens):
	case c.Own || d.Uses(withMaxCompletionTokens):
		fields["max_completion_tokens"] = d.MaxTokens
	default:
		fields["max_tokens"] = d.MaxTokens
	}
	if c.Config.Effort != "" {
		fields["reasoning_effort"] = c.Config.Effort
	} else if d.Uses(withEffortNone) {
		fields["reasoning_effort"] = "none"
	}
	if d.Uses(wire.Constrained) && !d.Uses(withoutToolChoice) {
		fields["tool_choice"] = "required" // llama.cpp and vLLM then follow a grammar
	}
	if c.Config.Temperature != nil {
		fields["temperature"] = *c.Config.Temperature
	}
	return fields
}

func (c *chat) Encode(d *wire.Draft) {
	d.Path = path(c.Client, d, chatPath)
	var message chatMessage // reused, so that a long history allocates little
	marks, fresh := c.needsCacheMarks() && !d.Uses(withoutCacheMarks), 0
	if marks {
		fresh = 1
	}
	d.Write(wire.Layout{
		ToolsOpen: `"tools":[`, ToolsClose: "]",
		Tool: func(list *wire.List, t model.Tool) {
			list.Add(&struct {
				Type     string   `json:"type"`
				Function function `json:"function"`
			}{"function", newFunction(c.Model, t)})
		},
		MessagesOpen: `"messages":[`,
		System: func(list *wire.List, text string) {
			list.Add(&chatMessage{Role: "system", Content: chatContent{text: text}.marked(marks)})
		},
		Alternates: d.Uses(withAlternatingRoles),
		Fresh:      fresh,
		Turn: func(list *wire.List, turn []model.Message, age int) {
			begun := false
			for i := range turn {
				m := &turn[i]
				if m.Role == model.RoleAssistant && !wire.IsReply(m) {
					continue
				}
				if begun && m.Role == model.RoleUser && d.Uses(withAlternatingRoles) {
					list.Add(&chatMessage{Role: model.RoleAssistant, Content: chatContent{text: "Go on."}})
				}
				message, begun = newChatMessage(d, m), true
				message.Content = message.Content.marked(marks && age == 0 && i == len(turn)-1)
				list.Add(&message)
			}
		},
	})
}

// needsCacheMarks is true for Claude on OpenRouter, which caches nothing without them.
func (c *chat) needsCacheMarks() bool {
	host := c.Base.Hostname()
	return (host == "openrouter.ai" || strings.HasSuffix(host, ".openrouter.ai")) && strings.Contains(c.Model, "claude")
}

func newChatMessage(d *wire.Draft, m *model.Message) chatMessage {
	message := chatMessage{Role: m.Role, CallID: chatCallID(d, m.CallID)}
	message.Content = chatContent{text: m.Text, null: m.Text == "" && m.Role == model.RoleAssistant}
	if len(m.Files) > 0 {
		message.Content = newChatContent(d.Parts(m, chatTakes))
	}
	if m.Role != model.RoleAssistant {
		return message
	}

	var kept chatOpaque
	switch {
	case d.Uses(withoutReasoning):
	case m.Opaque.Provider == chatFormat:
		kept = keptChat(m)
	case m.Opaque.Provider == "" && len(m.Calls) > 0:
		kept.Field = "reasoning_content"
	}
	switch {
	case kept.Field == "reasoning_content" && m.Thought != "", d.Uses(withReasoningAlways) && !d.Uses(withoutReasoning):
		message.ReasoningContent = new(cmp.Or(m.Thought, " "))
	case kept.Details != nil:
		message.Details = kept.Details
	case kept.Field == "reasoning" && len(m.Calls) > 0:
		message.Reasoning = m.Thought
	}
	for i, call := range m.Calls {
		encoded := chatCall{ID: chatCallID(d, call.ID), Type: "function", Extra: kept.Extras[i]}
		if i == 0 && encoded.Extra == nil && d.Uses(withPlaceholderSignatures) {
			encoded.Extra = jsontext.Value(`{"google":{"thought_signature":"` + wire.PlaceholderSignature + `"}}`)
		}
		encoded.Function.Name, encoded.Function.Arguments = call.Name, call.Arguments
		message.Calls = append(message.Calls, encoded)
	}
	return message
}

// chatCallID gives Mistral's models the nine letters or digits that they demand.
func chatCallID(d *wire.Draft, id string) string {
	const length = 9
	if id == "" || !d.Uses(withShortCallIDs) || len(id) == length && !strings.ContainsAny(id, "_-") {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return base32.StdEncoding.EncodeToString(sum[:])[:length]
}

func keptChat(m *model.Message) (kept chatOpaque) {
	wire.Unmarshal(m.Opaque.Data, &kept)
	return kept
}

func chatTakes(f *wire.File) bool {
	switch {
	case f.ProviderID != "":
		return !f.IsImage()
	case f.URL != "":
		return f.IsImage() || f.MediaType == ""
	}
	return f.IsImage() || f.MediaType == wire.PDF || audioFormat(f) != ""
}

func audioFormat(f *wire.File) string {
	return map[string]string{"audio/wav": "wav", "audio/mpeg": "mp3"}[f.MediaType]
}

// chatContent is a plain string where it can be, since text-only servers take nothing else.
type chatContent struct {
	text  string
	parts []wire.Object
	null  bool
}

// marked returns the content, with a cache mark on its last text if one is wanted.
func (c chatContent) marked(wanted bool) chatContent {
	if !wanted {
		return c
	}
	if c.parts == nil && c.text != "" {
		c.parts = []wire.Object{{"type": "text", "text": c.text}}
	}
	for _, part := range slices.Backward(c.parts) {
		if part["type"] == "text" {
			part["cache_control"] = wire.Object{"type": "ephemeral"}
			break
		}
	}
	return c
}

func (c *chatContent) MarshalJSONTo(e *jsontext.Encoder) error {
	switch {
	case c.null:
		return e.WriteToken(jsontext.Null)
	case c.parts != nil:
		return json.MarshalEncode(e, c.parts)
	}
	return e.WriteToken(jsontext.String(c.text))
}

func newChatContent(parts []wire.Part) chatContent {
	var content []wire.Object
	var texts []string
	for _, part := range parts {
		kind, value := "text", any(part.Text)
		switch f := part.File; {
		case f == nil:
			texts = append(texts, part.Text)
		case f.ProviderID != "":
			kind, value = "file", wire.Object{"file_id": f.ProviderID}
		case f.MediaType == wire.PDF:
			kind, value = "file", wire.Object{"filename": cmp.Or(f.Name, "document.pdf"), "file_data": f.DataURL()}
		case audioFormat(f) != "":
			kind, value = "input_audio", wire.Object{"data": f.Data, "format": audioFormat(f)}
		default:
			kind, value = "image_url", wire.Object{"url": f.DataURL(), "detail": cmp.Or(f.Detail, "auto")}
		}
		content = append(content, wire.Object{"type": kind, kind: value})
	}
	if len(texts) == len(parts) {
		return chatContent{text: strings.Join(texts, "\n\n")}
	}
	return chatContent{parts: content}
}
