package openai

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// responsesParser reads one attempt's events, and keeps its items in order of arrival.
type responsesParser struct {
	responses
	out     *wire.Output
	items   []*item
	inner   wire.Scanner
	refused bool
}

// item is an entry of the output as it is being streamed.
type item struct {
	kind, id string
	index    int // or -1
	block    *wire.Block
	call     *wire.Call
	streamed bool
	done     bool
}

// outputItem is an entry of the output as the server describes it.
type outputItem struct {
	Type      string         `json:"type"`
	ID        string         `json:"id,omitzero"`
	Summary   []textPart     `json:"summary"`
	Content   []textPart     `json:"content,omitempty"`
	Encrypted string         `json:"encrypted_content,omitzero"`
	Phase     string         `json:"phase,omitzero"`
	CallID    string         `json:"call_id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Namespace string         `json:"namespace,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
}

// textPart is a piece of an item's text.
type textPart struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitzero"`
}

func (r responses) NewParser(out *wire.Output) wire.Parser {
	return &responsesParser{responses: r, out: out}
}

func (p *responsesParser) Parse(s *wire.Scanner) {
	data := s.Raw()
	s = &p.inner
	s.Reset(data)
	var kind, id, delta, entry, response jsontext.Value
	index := -1
	for name := range s.Members() {
		switch string(name) {
		case "type":
			kind = s.Raw()
		case "item_id":
			id = s.Raw()
		case "output_index":
			index = s.Int(-1)
		case "delta":
			delta = s.Raw()
		case "item":
			entry = s.Raw()
		case "response":
			response = s.Raw()
		case "error":
			p.out.Fail(s.Raw())
		}
	}
	switch string(s.Unquote(kind)) {
	case "response.refusal.delta":
		p.refused = true
		fallthrough
	case "response.output_text.delta":
		p.find("message", s.Unquote(id), index).streamed = true
		p.out.Text(s.Unquote(delta))
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		p.find("reasoning", s.Unquote(id), index).streamed = true
		p.out.Thought(s.Unquote(delta))
	case "response.reasoning_summary_part.added":
		p.newParagraph()
	case "response.function_call_arguments.delta":
		p.out.Arguments(p.find("function_call", s.Unquote(id), index).call, delta)
	case "response.output_item.added":
		p.describe(entry, index, false)
	case "response.output_item.done":
		p.describe(entry, index, true)
	case "response.completed", "response.done":
		p.end(response, "completed")
	case "response.incomplete":
		p.end(response, "incomplete")
	case "response.failed":
		p.end(response, "failed")
	case "error", "response.error":
		p.out.Fail(data)
	case "":
		if p.out.Whole {
			p.end(data, "")
		}
	}
}

// find returns the item that an event is about, new if need be. Some servers
// send no index, and some change the id with every event.
func (p *responsesParser) find(kind string, id []byte, index int) *item {
	for _, it := range slices.Backward(p.items) {
		sameID := len(id) > 0 && it.id == string(id)
		indexed := index >= 0 && it.index >= 0
		switch {
		case it.kind != kind:
		case sameID && (!indexed || it.index == index || !it.done), !it.done && indexed && it.index == index,
			!it.done && !indexed && (len(id) == 0 || it.id == ""):
			return it
		}
	}
	return p.begin(kind, string(id), index)
}

func (p *responsesParser) begin(kind, id string, index int) *item {
	it := &item{kind: kind, id: id, index: index}
	switch kind {
	case "function_call":
		it.call = p.out.NewCall("", "")
		it.block = it.call.Block
	case "message":
		it.block = p.out.NewBlock(wire.TextBlock)
	default:
		it.block = p.out.NewBlock(wire.RawBlock)
	}
	p.items = append(p.items, it)
	return it
}

// describe takes in an item as it begins or, with all that it holds, as it ends.
func (p *responsesParser) describe(raw jsontext.Value, index int, done bool) {
	var entry outputItem
	if !wire.Unmarshal(raw, &entry) && entry.Type == "" {
		return
	}
	var it *item
	if id := cmp.Or(entry.ID, entry.CallID); done {
		it = p.find(entry.Type, []byte(id), index)
	} else {
		it = p.begin(entry.Type, id, index)
	}
	it.done = done
	p.out.Grew(len(raw))
	it.block.Tag = cmp.Or(entry.Namespace, entry.Phase, it.block.Tag)
	switch {
	case it.call != nil:
		it.call.ID, it.call.Name = cmp.Or(entry.CallID, it.call.ID), cmp.Or(entry.Name, it.call.Name)
		if done && len(entry.Arguments) > 0 && string(entry.Arguments) != `""` && entry.Arguments.Kind() != 'n' {
			it.call.Arguments = nil
			p.out.Arguments(it.call, entry.Arguments)
		}
	case !done:
	case entry.Type == "message":
		for _, part := range entry.Content {
			p.refused = p.refused || part.Refusal != ""
			if !it.streamed {
				p.out.Text([]byte(part.Text + part.Refusal))
			}
		}
	case entry.Type == "reasoning":
		p.reasoned(it, entry)
	default:
		it.block.Raw = raw.Clone()
	}
}

func (p *responsesParser) reasoned(it *item, entry outputItem) {
	if !it.streamed {
		for _, part := range slices.Concat(entry.Summary, entry.Content) {
			p.newParagraph()
			p.out.Thought([]byte(part.Text))
		}
	}
	// A bare id is refused, since nothing was stored under it.
	if entry.Encrypted != "" || len(entry.Content) > 0 && !p.Own {
		it.block.Raw, _ = wire.Marshal(entry) // it was just decoded
	}
}

func (p *responsesParser) newParagraph() {
	if _, thought := p.out.Written(); thought != "" {
		p.out.Thought([]byte("\n\n"))
	}
}

func (p *responsesParser) end(response jsontext.Value, status string) {
	// The output repeats what was streamed, unless a gateway streamed nothing.
	complete := slices.ContainsFunc(p.items, func(it *item) bool { return it.done })
	var reason string
	s := &p.inner
	s.Reset(response)
	for name := range s.Members() {
		switch string(name) {
		case "status":
			status = cmp.Or(s.Text(), status)
		case "output":
			for i := range s.Items() {
				if !complete && p.out.Failure == nil {
					p.describe(s.Raw(), i, true)
				}
			}
		case "usage":
			readUsage(s, &p.out.Usage)
		case "error":
			p.out.Fail(s.Raw())
		case "incomplete_details":
			for name := range s.Members() {
				if string(name) == "reason" {
					reason = s.Text()
				}
			}
		}
	}
	p.out.Done, p.out.Reason = true, cmp.Or(reason, status)
	// llama.cpp calls a reply completed even when it stopped at the bound.
	atBound := !p.Own && p.out.Usage.Output > 0 && p.out.Usage.Output == p.maxTokens(p.out.Request())
	switch {
	case p.refused || reason == "content_filter":
		p.out.Finish = model.FinishRefusal
	case status == "incomplete", status == "completed" && atBound:
		p.out.Finish = model.FinishLength
	case status == "completed":
		p.out.Finish = model.FinishStop
	case status != "":
		p.out.Failure = cmp.Or(p.out.Failure, wire.Fail(model.KindUnavailable, "the response ended with the status %s", status))
	}
}

func (p *responsesParser) Close() { p.out.KeepBlocks(responsesFormat) }
