package openai

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// responses is the Responses protocol. Nothing is stored with the provider, so
// every request carries the whole conversation, reasoning included.
type responses struct{ *wire.Client }

const responsesFormat = "openai-responses"

// responsesTool is a tool as the Responses API takes it.
type responsesTool struct {
	Type     string   `json:"type"`
	Function function `json:",embed"`
	// Strict is always sent: without it the server makes optional arguments required.
	Strict bool `json:"strict"`
}

// inputItem is an entry of the conversation, of any type.
type inputItem struct {
	Type      string          `json:"type"`
	Role      model.Role      `json:"role,omitzero"`
	Phase     string          `json:"phase,omitzero"`
	Content   any             `json:"content,omitzero"`
	CallID    string          `json:"call_id,omitzero"`
	Namespace string          `json:"namespace,omitzero"`
	Name      string          `json:"name,omitzero"`
	Arguments string          `json:"arguments,omitzero"`
	Output    *string         `json:"output,omitzero"`
	Tools     []responsesTool `json:"tools,omitzero"`
}

var responsesRemedies = []wire.Remedy{
	addV1,
	{Use: withoutSummary, Words: []string{"reasoning.summary", "reasoning summar"}},
	{Use: withoutInclude, Words: []string{"encrypted content is not supported", "'include", `"include`, "include:"}},
	{Use: withoutReasoning, Words: []string{"encrypted", "'reasoning'", "'rs_"}, Conversation: true},
	{Use: withoutMaxTokens, Words: []string{"max_output_tokens"}, Conversation: true},
	{Use: wire.WithoutDeferredTools, Words: []string{"additional_tools", "namespace"}},
}

func (responses) Remedies() []wire.Remedy { return responsesRemedies }

func (r responses) Fields(d *wire.Draft) wire.Object {
	fields := wire.Object{"model": r.Model, "stream": true, "store": false}
	if d.Request.System != "" {
		fields["instructions"] = d.Request.System
	}
	if bound := r.maxTokens(d.Request); bound > 0 && !d.Uses(withoutMaxTokens) {
		fields["max_output_tokens"] = bound
	}
	if r.Config.Temperature != nil {
		fields["temperature"] = *r.Config.Temperature
	}
	version := wire.Version(r.Model, "gpt")
	if mayReason := version < 300 || version >= 500; mayReason && !d.Uses(withoutInclude) {
		fields["include"] = []string{"reasoning.encrypted_content"}
	}
	if version >= 506 && len(d.Request.Messages) > 0 { // these models match their cache by a key
		fields["prompt_cache_key"] = strconv.FormatUint(xxhash.Sum64String(d.Request.System)^xxhash.Sum64String(d.Request.Messages[0].Text), 16)
	}
	reasoning := wire.Object{}
	if r.Config.Effort != "" {
		reasoning["effort"] = r.Config.Effort
	}
	reasons := r.Config.Effort != "" || isOSeries(r.Model) || version >= 500 && !strings.Contains(r.Model, "-chat")
	if reasons && !d.Uses(withoutSummary) {
		reasoning["summary"] = "auto"
	}
	if len(reasoning) > 0 {
		fields["reasoning"] = reasoning
	}
	return fields
}

func (r responses) defersTools() bool { return wire.Version(r.Model, "gpt") >= 504 }

func (r responses) Encode(d *wire.Draft) {
	d.Path = path(r.Client, d, responsesPath)
	d.Write(wire.Layout{
		ToolsOpen: `"tools":[`, ToolsClose: "]",
		Tool: func(list *wire.List, t model.Tool) {
			if !t.Late {
				list.Add(new(r.tool(t)))
			}
		},
		Defers:       func(*model.Message) bool { return r.defersTools() },
		MessagesOpen: `"input":[`,
		Turn: func(list *wire.List, turn []model.Message, _ int) {
			if wire.IsReply(&turn[0]) {
				addReply(d, list, &turn[0])
			} else {
				r.addInput(d, list, turn)
			}
		},
	})
}

// maxTokens is the bound on a reply, or zero.
func (r responses) maxTokens(req *model.Request) int {
	const least = 16
	if bound := cmp.Or(req.MaxTokens, r.Config.MaxTokens); bound > 0 {
		return max(bound, least)
	}
	return 0
}

func (r responses) tool(t model.Tool) responsesTool {
	return responsesTool{Type: "function", Function: newFunction(r.Model, t)}
}

func addReply(d *wire.Draft, list *wire.List, m *model.Message) {
	blocks := slices.DeleteFunc(d.Blocks(m, responsesFormat), func(b wire.Block) bool {
		return b.Kind == wire.TextBlock && b.Text == "" || b.Kind == wire.RawBlock && d.Uses(withoutReasoning)
	})
	for blocks[len(blocks)-1].Kind == wire.RawBlock { // reasoning is refused without what it led to
		blocks = blocks[:len(blocks)-1]
	}
	for _, b := range blocks {
		switch b.Kind {
		case wire.RawBlock:
			list.Add(b.Raw)
		case wire.TextBlock:
			list.Add(&inputItem{Type: "message", Role: m.Role, Phase: b.Tag, Content: b.Text})
		case wire.CallBlock:
			item := inputItem{Type: "function_call", CallID: b.Call.ID, Name: b.Call.Name, Arguments: b.Call.Arguments}
			if !d.Uses(wire.WithoutDeferredTools) {
				item.Namespace = b.Tag
			}
			if m.Opaque.Provider != responsesFormat && d.Deferred(item.Name) != nil {
				item.Namespace = item.Name // what the server calls a tool that was added on its own
			}
			list.Add(&item)
		}
	}
}

// addInput adds results and the user's messages, and then the tools that they load.
func (r responses) addInput(d *wire.Draft, list *wire.List, turn []model.Message) {
	var added []responsesTool
	for i := range turn {
		m := &turn[i]
		switch {
		case m.Role == model.RoleTool:
			list.Add(&inputItem{Type: "function_call_output", CallID: m.CallID, Output: &m.Text})
		case m.Role == model.RoleUser && len(m.Files) == 0:
			list.Add(&inputItem{Type: "message", Role: m.Role, Content: &m.Text})
		case m.Role == model.RoleUser:
			list.Add(&inputItem{Type: "message", Role: m.Role, Content: responsesContent(d.Parts(m, responsesTakes))})
		}
		for _, t := range d.Deferred(m.Loads...) {
			added = append(added, r.tool(t))
		}
	}
	if added != nil {
		list.Add(&inputItem{Type: "additional_tools", Role: "developer", Tools: added})
	}
}

// responsesTakes leaves out sound, which only chat completions takes.
func responsesTakes(f *wire.File) bool {
	return f.IsImage() || f.MediaType == wire.PDF || f.MediaType == "" && len(f.Data) == 0 ||
		strings.HasPrefix(f.MediaType, "text/") || strings.HasPrefix(f.MediaType, "application/vnd.openxmlformats-officedocument.")
}

func responsesContent(parts []wire.Part) (content []wire.Object) {
	for _, part := range parts {
		var item wire.Object
		switch f := part.File; {
		case f == nil:
			item = wire.Object{"type": "input_text", "text": part.Text}
		case f.IsImage() && f.ProviderID != "":
			item = wire.Object{"type": "input_image", "file_id": f.ProviderID, "detail": cmp.Or(f.Detail, "auto")}
		case f.ProviderID != "":
			item = wire.Object{"type": "input_file", "file_id": f.ProviderID}
		case f.IsImage() || f.MediaType == "":
			item = wire.Object{"type": "input_image", "image_url": f.DataURL(), "detail": cmp.Or(f.Detail, "auto")}
		case f.URL != "":
			item = wire.Object{"type": "input_file", "file_url": f.URL}
		default:
			item = wire.Object{"type": "input_file", "filename": cmp.Or(f.Name, "document.pdf"), "file_data": f.DataURL()}
		}
		content = append(content, item)
	}
	return content
}
