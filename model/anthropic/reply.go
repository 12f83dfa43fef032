package anthropic

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// parser reads one attempt's events, and keeps its blocks in order of arrival.
type parser struct {
	out     *wire.Output
	own     bool
	blocks  []*arriving
	byIndex map[int]*arriving
	usage   event.Usage // as Anthropic counts: Input leaves out what is cached
}

// arriving is a block of content as it is being streamed.
type arriving struct {
	start               contentBlock
	place               *wire.Block
	call                *wire.Call // also holds the input of a tool that the server runs
	thinking, signature []byte
}

// contentBlock is a block of a message, as the API writes it and takes it back.
type contentBlock struct {
	Type      string         `json:"type"`
	Text      string         `json:"text,omitzero"`
	Thinking  *string        `json:"thinking,omitzero"`
	Signature *string        `json:"signature,omitzero"`
	ID        string         `json:"id,omitzero"`
	Name      string         `json:"name,omitzero"`
	Input     jsontext.Value `json:"input,omitzero"`
	Rest      jsontext.Value `json:",embed"`
}

func (p *protocol) NewParser(out *wire.Output) wire.Parser {
	return &parser{out: out, own: p.Own, byIndex: map[int]*arriving{}}
}

// Parse goes by an event's members more than by its type, and so also reads a
// whole message and the one inside message_start.
func (p *parser) Parse(s *wire.Scanner) {
	var start jsontext.Value
	var d delta
	index := -1
	for name := range s.Members() {
		switch string(name) {
		case "type":
			p.out.Done = string(s.Bytes()) == "message_stop"
		case "index":
			index = s.Int(-1)
		case "content_block":
			start = s.Raw()
		case "delta":
			d = p.readDelta(s)
		case "message":
			p.Parse(s)
		case "content":
			for range s.Items() {
				if p.out.Failure == nil {
					p.begin(s.Raw(), -1)
				}
			}
		case "stop_reason":
			p.stop(s.Text())
		case "usage":
			p.readUsage(s)
		case "error":
			p.out.Fail(s.Raw())
		}
	}
	if start != nil {
		p.begin(start, index)
	}
	p.out.Text(s.Unquote(d.text))
	if d.thinking != nil || d.signature != nil || d.input != nil {
		p.extend(s, d, index)
	}
}

// delta holds the pieces in one event, still as JSON.
type delta struct{ text, thinking, signature, input jsontext.Value }

func (p *parser) readDelta(s *wire.Scanner) (d delta) {
	for name := range s.Members() {
		switch string(name) {
		case "text":
			d.text = s.Raw()
		case "thinking":
			d.thinking = s.Raw()
		case "signature":
			d.signature = s.Raw()
		case "partial_json":
			d.input = s.Raw()
		case "stop_reason":
			p.stop(s.Text())
		}
	}
	return d
}

func (p *parser) begin(raw jsontext.Value, index int) {
	b := &arriving{}
	if !wire.Unmarshal(raw, &b.start) {
		p.out.Failure = wire.Fail(model.KindUnavailable, "a block of the reply is malformed")
		return
	}
	p.out.Grew(len(raw))
	switch b.start.Type {
	case "text":
		p.out.NewBlock(wire.TextBlock)
		p.out.Text([]byte(b.start.Text))
	case "tool_use":
		b.call = p.out.NewCall(b.start.ID, b.start.Name)
	default:
		b.place, b.call = p.out.NewBlock(wire.RawBlock), &wire.Call{}
		if b.start.Thinking != nil {
			b.thinking = []byte(*b.start.Thinking)
			p.out.Thought(b.thinking)
		}
		if b.start.Signature != nil {
			b.signature = []byte(*b.start.Signature)
		}
	}
	p.blocks = append(p.blocks, b)
	p.byIndex[index], p.byIndex[-1] = b, b
}

func (p *parser) extend(s *wire.Scanner, d delta, index int) {
	thought := s.Unquote(d.thinking)
	p.out.Thought(thought)
	b := cmp.Or(p.byIndex[index], p.byIndex[-1])
	if b == nil || b.call == nil {
		return
	}
	b.thinking = append(b.thinking, thought...)
	b.signature = append(b.signature, s.Unquote(d.signature)...)
	p.out.Grew(len(d.signature))
	p.out.Arguments(b.call, d.input)
}

func (p *parser) stop(reason string) {
	switch reason {
	case "":
		return
	case "max_tokens":
		p.out.Finish = model.FinishLength
	case "model_context_window_exceeded":
		p.out.Finish = model.FinishLength
		if text, _ := p.out.Written(); strings.TrimSpace(text) == "" || len(p.out.Calls) > 0 {
			p.out.Failure = wire.Fail(model.KindOverflow, "the context filled up while the model was writing (reason: %s)", reason)
		}
	case "refusal":
		p.out.Finish = model.FinishRefusal
	default:
		p.out.Finish = model.FinishStop
	}
	p.out.Reason = reason
}

// readUsage takes in counts that are cumulative, and so replace earlier ones.
func (p *parser) readUsage(s *wire.Scanner) {
	u := &p.usage
	for name := range s.Members() {
		switch string(name) {
		case "input_tokens":
			u.Input = cmp.Or(s.Int(0), u.Input)
		case "cache_read_input_tokens":
			u.Cached = cmp.Or(s.Int(0), u.Cached)
		case "cache_creation_input_tokens":
			u.CacheWrite = cmp.Or(s.Int(0), u.CacheWrite)
		case "output_tokens":
			u.Output = cmp.Or(s.Int(0), u.Output)
		case "thinking_tokens":
			u.Reasoning = cmp.Or(s.Int(0), u.Reasoning)
		case "output_tokens_details":
			p.readUsage(s)
		}
	}
	p.out.Usage = *u
	p.out.Usage.Input += u.Cached + u.CacheWrite
}

func (p *parser) Close() {
	for _, b := range p.blocks {
		// The input at the start is {} as a placeholder, unless nothing follows.
		if b.start.Type == "tool_use" && len(b.call.Arguments) == 0 && p.out.Finish != model.FinishLength {
			p.out.Arguments(b.call, b.start.Input)
		}
		if b.place == nil {
			continue
		}
		if b.start.Type == "thinking" {
			if len(b.signature) == 0 && p.own {
				continue // cut short, and it would be refused
			}
			b.start.Thinking, b.start.Signature = new(string(b.thinking)), new(string(b.signature))
		}
		if len(b.call.Arguments) > 0 {
			b.start.Input = b.call.Arguments
		}
		if raw, err := wire.Marshal(b.start); err == nil {
			b.place.Raw = raw
		}
	}
	p.out.KeepBlocks(format)
}
