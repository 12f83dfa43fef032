package gemini

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// parser reads one attempt's events.
type parser struct {
	out             *wire.Output
	prompt, written int // tokens, without those of the server's tools and of thinking
	toolPrompt      int
	afterSignedText bool
	token           jsontext.Value // with which a paused reply goes on
}

func (*protocol) NewParser(out *wire.Output) wire.Parser { return &parser{out: out} }

func (p *parser) Parse(s *wire.Scanner) {
	for name := range s.Members() {
		switch string(name) {
		case "candidates":
			for i := range s.Items() {
				if i == 0 {
					p.candidate(s)
				}
			}
		case "promptFeedback":
			for name := range s.Members() {
				if string(name) == "blockReason" {
					p.out.Finish, p.out.Reason = model.FinishRefusal, s.Text()
				}
			}
		case "usageMetadata":
			p.readUsage(s)
		case "error":
			p.out.Fail(s.Raw())
		}
	}
}

func (p *parser) candidate(s *wire.Scanner) {
	var reason, explanation string
	for name := range s.Members() {
		switch string(name) {
		case "content":
			p.content(s)
		case "finishReason":
			reason = s.Text()
		case "continuationToken":
			p.token = s.Raw().Clone()
		case "finishMessage":
			explanation = s.Text()
		}
	}
	switch reason {
	case "", "FINISH_REASON_UNSPECIFIED":
		return
	case "STOP":
		p.out.Finish = model.FinishStop
	case "MAX_TOKENS":
		p.out.Finish = model.FinishLength
	case "CONTINUATION": // the limit of one request, and not of the reply
		p.out.Finish = model.FinishLength
		if p.token.Kind() == '"' {
			p.out.Resume, p.token = append([]byte(`"continuationToken":`), p.token...), nil
		}
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR",
		"ESCALATION", "PUP_LIMITED_DISABLED", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		p.out.Finish = model.FinishRefusal
	default: // such as MALFORMED_FUNCTION_CALL, which another try often avoids
		p.out.Failure = wire.Fail(model.KindUnavailable, "the model gave up on the reply: %s", strings.TrimSpace(reason+" "+explanation))
	}
	p.out.Reason = reason
}

func (p *parser) content(s *wire.Scanner) {
	for name := range s.Members() {
		if string(name) == "parts" {
			for range s.Items() {
				if p.out.Failure == nil {
					p.part(s)
				}
			}
		}
	}
}

func (p *parser) part(s *wire.Scanner) {
	var text jsontext.Value
	var call *wire.Call
	var signature string
	var thought bool
	for name := range s.Members() {
		switch string(name) {
		case "text":
			text = s.Raw()
		case "thought":
			thought = s.Kind() == 't'
		case "thoughtSignature":
			signature = s.Text()
		case "functionCall":
			call = p.call(s)
		}
	}
	p.out.Grew(len(signature))
	switch {
	case call != nil:
		call.Block.Tag = signature
	case thought:
		if signature != "" {
			signed := part{Text: new(string(s.Unquote(text))), Thought: true, Signature: signature}
			p.out.NewBlock(wire.RawBlock).Raw, _ = wire.Marshal(signed) // only strings
		}
		p.out.Thought(s.Unquote(text))
	default:
		// A signed part may not be merged with its neighbours.
		if signature != "" || p.afterSignedText {
			p.out.NewBlock(wire.TextBlock).Tag, p.afterSignedText = signature, signature != ""
		}
		p.out.Text(s.Unquote(text))
	}
}

func (p *parser) call(s *wire.Scanner) *wire.Call {
	if s.Kind() != '{' {
		return nil
	}
	call := p.out.NewCall("", "")
	for name := range s.Members() {
		switch string(name) {
		case "id":
			call.ID = s.Text()
		case "name":
			call.Name = s.Text()
		case "args":
			p.out.Arguments(call, s.Raw())
		}
	}
	return call
}

func (p *parser) readUsage(s *wire.Scanner) {
	u := &p.out.Usage
	for name := range s.Members() {
		switch string(name) {
		case "promptTokenCount":
			p.prompt = cmp.Or(s.Int(0), p.prompt)
		case "toolUsePromptTokenCount":
			p.toolPrompt = cmp.Or(s.Int(0), p.toolPrompt)
		case "cachedContentTokenCount":
			u.Cached = cmp.Or(s.Int(0), u.Cached)
		case "candidatesTokenCount":
			p.written = cmp.Or(s.Int(0), p.written)
		case "thoughtsTokenCount":
			u.Reasoning = cmp.Or(s.Int(0), u.Reasoning)
		}
	}
	u.Input, u.Output = p.prompt+p.toolPrompt, p.written+u.Reasoning
}

func (p *parser) Close() {
	p.out.KeepBlocks(format)
	p.out.Opaque.Lasting = p.out.Opaque.Data != nil // a signature covers only its own turn
}
