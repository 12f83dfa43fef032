package ollama

import (
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// parser reads one attempt's lines.
type parser struct {
	out *wire.Output
	// held is the content of a constrained reply, which is JSON and not for showing.
	held []byte
}

func (*protocol) NewParser(out *wire.Output) wire.Parser { return &parser{out: out} }

func (p *parser) Parse(s *wire.Scanner) {
	for name := range s.Members() {
		switch string(name) {
		case "message":
			p.message(s)
		case "done":
			p.out.Done = s.Kind() == 't'
		case "done_reason":
			p.out.Reason = s.Text()
		case "prompt_eval_count":
			p.out.Usage.Input = s.Int(0)
		case "prompt_eval_cached_count": // a part of the count above
			p.out.Usage.Cached = s.Int(0)
		case "eval_count":
			p.out.Usage.Output = s.Int(0)
		case "error":
			p.out.Fail(s.Raw())
		}
	}
	switch {
	case p.out.Done && p.out.Reason == "length":
		p.out.Finish = model.FinishLength
	case p.out.Done:
		p.out.Finish = model.FinishStop
	}
}

func (p *parser) message(s *wire.Scanner) {
	for name := range s.Members() {
		switch string(name) {
		case "thinking":
			p.out.Thought(s.Bytes())
		case "content":
			p.content(s.Bytes())
		case "tool_calls":
			for range s.Items() {
				var c call
				if wire.Unmarshal(s.Raw(), &c) && p.out.Failure == nil {
					p.add(c)
				}
			}
		}
	}
}

func (p *parser) content(piece []byte) {
	if !p.out.Uses(wire.Constrained) || p.out.Uses(withoutFormat) {
		p.out.Text(piece)
		return
	}
	p.held = append(p.held, piece...)
	p.out.Grew(len(piece))
}

func (p *parser) add(c call) {
	added := p.out.NewCall(c.ID, c.Function.Name)
	if c.Function.Arguments.Kind() == '{' {
		p.out.Arguments(added, c.Function.Arguments)
	}
}

func (p *parser) Close() {
	if len(p.held) > 0 && len(p.out.Calls) == 0 {
		p.readHeld()
	}
	// Ollama drops a call that it cannot parse, or whose tool it does not know, without a word.
	if p.out.Empty() && p.out.Finish == model.FinishStop && len(p.out.Request().Tools) > 0 && p.out.Failure == nil {
		p.out.LoseCall()
	}
}

// readHeld reads a reply in the form of [callOrAnswer].
func (p *parser) readHeld() {
	var reply struct {
		function
		Answer string `json:"answer"`
	}
	switch fits := wire.Unmarshal(p.held, &reply); {
	case fits && reply.Name != "":
		p.add(call{Function: reply.function})
	case fits:
		p.out.Text([]byte(reply.Answer))
	case p.out.Finish != model.FinishLength: // the server ignores formats
		p.out.Text(p.held)
	}
}
