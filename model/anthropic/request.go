package anthropic

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/dialect"
	"github.com/errand/errand/model/internal/wire"
)

const format = "anthropic"

const (
	toolChangesBeta = "mid-conversation-tool-changes-2026-07-01"
	bindingBeta     = "thinking-binding-controls-2026-08-01"
)

// The ways around what some server refuses.
const (
	droppingStaleThinking = wire.FirstWorkaround << iota
	withoutOldThinking
	withoutNewThinking
	withoutThinkingSettings
	withoutCaching
	withoutToolAdditions
)

const staleThinking = "bound to a different conversation"

var remedies = []wire.Remedy{
	{Use: droppingStaleThinking, Words: []string{staleThinking, "prefix_mismatch_behavior"}, Conversation: true},
	{Use: withoutOldThinking, Words: []string{"signature", "redacted_thinking", "block_binding", bindingBeta}, Unless: staleThinking, Conversation: true},
	// A turn that began without thinking, or lost it to a compaction, cannot go on with it.
	{Use: withoutNewThinking, Words: []string{"expected `thinking`", "must start with a thinking block"}, Conversation: true},
	{Use: withoutThinkingSettings, Words: []string{"adaptive", "thinking.display"}},
	{Use: withoutCaching, Words: []string{"cache_control"}},
	{Use: withoutToolAdditions, Words: []string{"tool_addition", toolChangesBeta, `role "system"`, "role 'system'"}},
	{Use: wire.WithoutDeferredTools, Words: []string{"defer_loading", "tool_reference"}},
}

func (*protocol) Remedies() []wire.Remedy { return remedies }

// message is one turn of a request.
type message struct {
	Role    model.Role `json:"role"`
	Content []block    `json:"content"`
}

// block is a piece of content, of any type that errand writes.
type block struct {
	Type      string         `json:"type,omitzero"`
	Text      string         `json:"text,omitzero"`
	ID        string         `json:"id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Input     jsontext.Value `json:"input,omitzero"`
	ToolUseID string         `json:"tool_use_id,omitzero"`
	Content   any            `json:"content,omitzero"`
	IsError   bool           `json:"is_error,omitzero"`
	ToolName  string         `json:"tool_name,omitzero"`
	Tool      *block         `json:"tool,omitzero"`
	Source    wire.Object    `json:"source,omitzero"`
	Cache     jsontext.Value `json:"cache_control,omitzero"`
	Whole     jsontext.Value `json:",embed"`
}

// tool is a tool as the API takes it.
type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Schema      jsontext.Value `json:"input_schema"`
	Deferred    bool           `json:"defer_loading,omitzero"`
}

// encoder writes one request.
type encoder struct {
	*protocol
	draft   *wire.Draft
	message message // reused, so that a long history allocates little
}

func (p *protocol) Fields(d *wire.Draft) wire.Object {
	maxTokens := cmp.Or(d.MaxTokens, p.defaultMaxTokens())
	fields := wire.Object{"model": p.Model, "stream": true, "max_tokens": maxTokens}
	if strings.TrimSpace(d.Request.System) != "" {
		fields["system"] = []block{{Type: "text", Text: d.Request.System, Cache: cacheMark(d)}}
	}
	if p.Config.Temperature != nil {
		fields["temperature"] = *p.Config.Temperature
	}
	p.addThinking(d, fields, maxTokens)
	return fields
}

func cacheMark(d *wire.Draft) jsontext.Value {
	if d.Uses(withoutCaching) {
		return nil
	}
	return jsontext.Value(`{"type":"ephemeral"}`)
}

func dropsStaleThinking(d *wire.Draft) bool {
	return d.Uses(droppingStaleThinking) && !d.Uses(withoutOldThinking)
}

func (p *protocol) Encode(d *wire.Draft) {
	e := encoder{protocol: p, draft: d}
	d.Path, d.Header = "/v1/messages", http.Header{}
	if dropsStaleThinking(d) {
		d.Header.Add("Anthropic-Beta", bindingBeta)
	}
	d.Write(wire.Layout{
		ToolsOpen: `"tools":[`, ToolsClose: "]",
		Tool: func(list *wire.List, t model.Tool) {
			list.Add(&tool{t.Name, t.Description, dialect.For(p.Model).Bend(t.Parameters), t.Late})
		},
		Defers:       e.defers,
		MessagesOpen: `"messages":[`,
		Turn:         e.turn,
		Fresh:        3,
		Alternates:   true,
	})
	if slices.ContainsFunc(d.Request.Messages, func(m model.Message) bool { return !e.references(&m) && d.Deferred(m.Loads...) != nil }) {
		d.Header.Add("Anthropic-Beta", toolChangesBeta)
	}
}

func (p *protocol) addThinking(d *wire.Draft, fields wire.Object, maxTokens int) {
	effort := p.Config.Effort
	wanted := effort != "" && effort != "none"
	var thinking wire.Object
	switch {
	case d.Uses(withoutNewThinking | withoutThinkingSettings):
	case p.thinksByDefault() || wanted && p.thinksAdaptively():
		thinking = wire.Object{"type": "adaptive", "display": "summarized"}
		if effort == "none" || effort == "minimal" { // most of these models cannot stop thinking
			effort = "low"
		}
		if effort != "" {
			fields["output_config"] = wire.Object{"effort": effort}
		}
	case wanted:
		const least = 1024
		if budget := min(wire.ThinkingBudget(effort), maxTokens/2); budget >= least {
			thinking = wire.Object{"type": "enabled", "budget_tokens": budget}
		}
	}
	if dropsStaleThinking(d) {
		if thinking == nil {
			thinking = wire.Object{"type": "adaptive"}
		}
		thinking["block_binding"] = wire.Object{"prefix_mismatch_behavior": "drop_block"}
	}
	if thinking != nil {
		fields["thinking"] = thinking
	}
}

// defers says whether the tools that a message loads can stay out of the prefix.
func (e *encoder) defers(loader *model.Message) bool {
	if e.draft.Request.Tools[0].Late { // one tool must not be deferred
		return false
	}
	return e.references(loader) || e.loadsToolsAnywhere() && !e.draft.Uses(withoutToolAdditions)
}

// references says whether a message loads its tools as the result of a search.
func (e *encoder) references(m *model.Message) bool {
	return e.loadsToolsFromSearch() && m.Tool == model.SearchTools && !m.Failed
}

func (e *encoder) turn(list *wire.List, turn []model.Message, age int) {
	if wire.IsReply(&turn[0]) {
		e.add(list, model.RoleAssistant, e.reply(&turn[0]))
		return
	}
	blocks := e.message.Content[:0]
	var additions []block
	for i := range turn {
		m := &turn[i]
		loaded := e.draft.Deferred(m.Loads...)
		switch {
		case loaded != nil && e.references(m):
			// The references replace the list of names. A result cannot hold both,
			// and text after a result leads Claude to end its turn without a word.
			var references []block
			for _, t := range loaded {
				references = append(references, block{Type: "tool_reference", ToolName: t.Name})
			}
			blocks = append(blocks, block{Type: "tool_result", ToolUseID: m.CallID, Content: references})
			continue
		case m.Role == model.RoleTool:
			blocks = append(blocks, result(m))
		case m.Role == model.RoleUser:
			for _, part := range e.draft.Parts(m, takes) {
				blocks = append(blocks, content(part))
			}
		}
		for _, t := range loaded {
			additions = append(additions, block{Type: "tool_addition", Tool: &block{Type: "tool_reference", Name: t.Name}})
		}
	}
	if len(blocks) == 0 {
		return
	}
	// One mark ends this request. Another is where the previous request had its
	// own, which after many parallel calls is further than the cache looks back.
	if age == 0 || age == 2 {
		blocks[len(blocks)-1].Cache = cacheMark(e.draft)
	}
	e.add(list, model.RoleUser, blocks)
	if additions != nil {
		e.add(list, "system", additions)
	}
}

func (e *encoder) add(list *wire.List, role model.Role, blocks []block) {
	e.message = message{role, blocks}
	list.Add(&e.message)
}

func (e *encoder) reply(m *model.Message) []block {
	blocks := e.message.Content[:0]
	for _, b := range e.draft.Blocks(m, format) {
		switch {
		case b.Kind == wire.RawBlock && !e.draft.Uses(withoutOldThinking):
			blocks = append(blocks, block{Whole: b.Raw})
		case b.Kind == wire.CallBlock:
			blocks = append(blocks, block{Type: "tool_use", ID: b.Call.ID, Name: b.Call.Name, Input: jsontext.Value(b.Call.Arguments)})
		case strings.TrimSpace(b.Text) != "":
			blocks = append(blocks, block{Type: "text", Text: b.Text})
		}
	}
	return blocks
}

func result(m *model.Message) block {
	b := block{Type: "tool_result", ToolUseID: m.CallID, IsError: m.Failed}
	if strings.TrimSpace(m.Text) != "" {
		b.Content = &m.Text
	} else if m.Failed {
		b.Content = "failed" // an error may not be empty
	}
	return b
}

func takes(f *wire.File) bool {
	return f.IsImage() || f.MediaType == wire.PDF || f.MediaType == "" && len(f.Data) == 0 ||
		f.MediaType == "text/plain" && f.ProviderID != ""
}

func content(part wire.Part) block {
	f := part.File
	if f == nil {
		return block{Type: "text", Text: part.Text}
	}
	b := block{Type: "document"}
	if f.IsImage() || f.MediaType == "" && f.URL != "" {
		b.Type = "image"
	}
	switch {
	case f.ProviderID != "":
		b.Source = wire.Object{"type": "file", "file_id": f.ProviderID}
	case f.URL != "":
		b.Source = wire.Object{"type": "url", "url": f.URL}
	default:
		b.Source = wire.Object{"type": "base64", "media_type": f.MediaType, "data": f.Data}
	}
	return b
}
