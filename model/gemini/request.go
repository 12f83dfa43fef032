package gemini

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/dialect"
	"github.com/errand/errand/model/internal/wire"
)

const format = "gemini"

// The ways around what some server refuses.
const (
	withoutThoughts = wire.FirstWorkaround << iota
	withoutCallIDs
	withPlaceholderSignatures
	withLowEffort
)

var remedies = []wire.Remedy{
	{Use: withPlaceholderSignatures, Words: []string{"signature"}, Conversation: true},
	{Use: withLowEffort, Words: []string{"thinking level", "thinking_level", "thinking mode"}},
	{Use: withoutThoughts, Words: []string{"include_thoughts", "includethoughts", "thinking is not"}},
	{Use: withoutCallIDs, Words: []string{`unknown name "id"`}},
}

func (*protocol) Remedies() []wire.Remedy { return remedies }

// content is one turn of a request.
type content struct {
	Role  string `json:"role,omitzero"`
	Parts []part `json:"parts"`
}

// part is a text, a file, a call or a result within a turn.
type part struct {
	Text       *string        `json:"text,omitzero"`
	InlineData wire.Object    `json:"inlineData,omitzero"`
	FileData   wire.Object    `json:"fileData,omitzero"`
	Call       *functionCall  `json:"functionCall,omitzero"`
	Response   *functionReply `json:"functionResponse,omitzero"`
	Thought    bool           `json:"thought,omitzero"`
	Signature  string         `json:"thoughtSignature,omitzero"`
	Whole      jsontext.Value `json:",embed"`
}

// functionCall is a call that the model made.
type functionCall struct {
	ID   string         `json:"id,omitzero"`
	Name string         `json:"name"`
	Args jsontext.Value `json:"args,omitzero"`
}

// functionReply is a call's result.
type functionReply struct {
	ID       string `json:"id,omitzero"`
	Name     string `json:"name"`
	Response struct {
		// These are text even if they hold JSON, in which Gemini would take
		// any "$ref" for a reference to a file.
		Output *string `json:"output,omitzero"`
		Error  *string `json:"error,omitzero"`
	} `json:"response"`
}

// declaration is a tool as the API takes it.
type declaration struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Schema      jsontext.Value `json:"parametersJsonSchema"`
}

func (p *protocol) Fields(d *wire.Draft) wire.Object {
	fields := wire.Object{}
	if d.Request.System != "" {
		fields["systemInstruction"] = content{Parts: []part{{Text: &d.Request.System}}}
	}
	settings := wire.Object{}
	if d.MaxTokens > 0 {
		settings["maxOutputTokens"] = d.MaxTokens
	}
	if p.Config.Temperature != nil {
		settings["temperature"] = *p.Config.Temperature
	}
	if thinking := p.thinking(d); len(thinking) > 0 {
		settings["thinkingConfig"] = thinking
	}
	fields["generationConfig"] = settings
	return fields
}

func (p *protocol) Encode(d *wire.Draft) {
	d.Path, d.Query = p.path, "alt=sse"
	d.Write(wire.Layout{
		ToolsOpen: `"tools":[{"functionDeclarations":[`, ToolsClose: "]}]",
		Tool: func(list *wire.List, t model.Tool) {
			list.Add(&declaration{t.Name, t.Description, dialect.Gemini.Bend(t.Parameters)})
		},
		MessagesOpen: `"contents":[`,
		Alternates:   true,
		Turn: func(list *wire.List, turn []model.Message, _ int) {
			if wire.IsReply(&turn[0]) {
				list.Add(&content{"model", p.reply(d, &turn[0])})
			} else {
				p.addInput(d, list, turn)
			}
		},
	})
}

func (p *protocol) thinking(d *wire.Draft) wire.Object {
	thinking, effort := wire.Object{}, p.Config.Effort
	if (effort == "none" || effort == "minimal") && (strings.Contains(p.Model, "-pro") || d.Uses(withLowEffort)) {
		effort = "low" // the least that the model has
	}
	if p.version >= 205 && effort != "none" && !d.Uses(withoutThoughts) {
		thinking["includeThoughts"] = true
	}
	switch {
	case effort == "":
	case p.version < 300:
		thinking["thinkingBudget"] = wire.ThinkingBudget(effort)
	case effort == "none":
		thinking["thinkingLevel"] = "MINIMAL"
	default:
		thinking["thinkingLevel"] = strings.ToUpper(effort)
	}
	return thinking
}

// callID is empty for the older models, which pair calls and results by order.
func (p *protocol) callID(d *wire.Draft, id string) string {
	if p.version < 300 || d.Uses(withoutCallIDs) {
		return ""
	}
	return id
}

func (p *protocol) reply(d *wire.Draft, m *model.Message) (parts []part) {
	distrusted := d.Uses(withPlaceholderSignatures)
	needsSignature := p.version >= 300 || distrusted // on the first call only
	for _, b := range d.Blocks(m, format) {
		if distrusted {
			b.Tag, b.Raw = "", nil
		}
		switch {
		case b.Raw != nil:
			parts = append(parts, part{Whole: b.Raw})
		case b.Call != nil:
			if needsSignature {
				b.Tag, needsSignature = cmp.Or(b.Tag, wire.PlaceholderSignature), false
			}
			call := &functionCall{p.callID(d, b.Call.ID), b.Call.Name, jsontext.Value(b.Call.Arguments)}
			parts = append(parts, part{Call: call, Signature: b.Tag})
		case b.Text != "" || b.Tag != "":
			parts = append(parts, part{Text: new(b.Text), Signature: b.Tag})
		}
	}
	return parts
}

// addInput keeps results and the user's words apart: the turn after calls must
// have exactly one part for each.
func (p *protocol) addInput(d *wire.Draft, list *wire.List, turn []model.Message) {
	var results, said []part
	for i := range turn {
		switch m := &turn[i]; m.Role {
		case model.RoleTool:
			result := &functionReply{ID: p.callID(d, m.CallID), Name: m.Tool}
			if m.Failed {
				result.Response.Error = &m.Text
			} else {
				result.Response.Output = &m.Text
			}
			results = append(results, part{Response: result})
		case model.RoleUser:
			for _, piece := range d.Parts(m, takes) {
				said = append(said, userPart(piece))
			}
		}
	}
	for _, parts := range [][]part{results, said} {
		if parts != nil {
			list.Add(&content{"user", parts})
		}
	}
}

func takes(f *wire.File) bool {
	switch kind, subtype, _ := strings.Cut(f.MediaType, "/"); kind {
	case "image":
		return subtype == "png" || subtype == "jpeg" || subtype == "webp" || subtype == "heic" || subtype == "heif"
	case "audio", "video":
		return true
	}
	return f.MediaType == wire.PDF || len(f.Data) == 0
}

func userPart(piece wire.Part) part {
	f := piece.File
	switch {
	case f == nil:
		return part{Text: new(piece.Text)}
	case len(f.Data) > 0:
		return part{InlineData: wire.Object{"mimeType": f.MediaType, "data": f.Data}}
	}
	file := wire.Object{"fileUri": cmp.Or(f.URL, f.ProviderID)}
	if strings.HasPrefix(f.ProviderID, "files/") {
		file["fileUri"] = ownURL + "/v1beta/" + f.ProviderID
	}
	if f.MediaType != "" {
		file["mimeType"] = f.MediaType
	}
	return part{FileData: file}
}
