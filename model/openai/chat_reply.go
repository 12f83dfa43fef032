package openai

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

// chatParser reads one attempt's chunks, in the variations that servers have.
type chatParser struct {
	*chat
	out     *wire.Output
	tags    thinkTags
	calls   callJoiner
	kept    chatOpaque
	detail  strings.Builder // the text of the last of kept.Details
	refused bool
}

func (c *chat) NewParser(out *wire.Output) wire.Parser {
	return &chatParser{chat: c, out: out, tags: thinkTags{out: out}, calls: callJoiner{out: out}}
}

func (p *chatParser) Parse(s *wire.Scanner) {
	for name := range s.Members() {
		switch string(name) {
		case "choices":
			for i := range s.Items() {
				if i == 0 {
					p.choice(s)
				}
			}
		case "usage":
			readUsage(s, &p.out.Usage)
		case "error":
			p.out.Fail(s.Raw())
		}
	}
}

func (p *chatParser) choice(s *wire.Scanner) {
	var message jsontext.Value
	for name := range s.Members() {
		switch string(name) {
		case "delta":
			p.delta(s, false)
		case "message":
			message = s.Raw()
		case "finish_reason":
			p.finish(s.Text())
		case "error":
			p.out.Fail(s.Raw())
		}
	}
	// In a stream, a whole message only repeats the deltas, unless there were none.
	if text, _ := p.out.Written(); message != nil && text == "" && len(p.out.Calls) == 0 && (p.out.Whole || p.out.Finish != "") {
		var whole wire.Scanner
		whole.Reset(message)
		p.delta(&whole, true)
		p.out.Done = p.out.Whole
	}
}

func (p *chatParser) finish(reason string) {
	switch strings.ToLower(reason) {
	case "", "null":
		return
	case "length", "max_tokens", "model_length":
		p.out.Finish = model.FinishLength
	case "content_filter":
		p.out.Finish = model.FinishRefusal
	case "error", "abort", "network_error", "insufficient_system_resource":
		p.out.Failure = cmp.Or(p.out.Failure, wire.Fail(model.KindUnavailable, "the server gave up on the reply (finish reason: %s)", reason))
	default:
		p.out.Finish = cmp.Or(p.out.Finish, model.FinishStop)
	}
	p.out.Reason = reason
}

func (p *chatParser) delta(s *wire.Scanner, whole bool) {
	var content, thought jsontext.Value
	for name := range s.Members() {
		switch string(name) {
		case "content":
			content = s.Raw()
		case "refusal":
			text := s.Bytes()
			p.refused = p.refused || len(text) > 0
			p.out.Text(text)
		case "reasoning_content", "reasoning": // a server may send the same text as both
			if value := s.Raw(); len(value) > len(`""`) && value.Kind() == '"' {
				thought = value
				if p.kept.Field != "reasoning_content" && p.kept.Field != string(name) {
					p.kept.Field = string(name)
				}
			}
		case "reasoning_details":
			for range s.Items() {
				p.addDetail(s.Raw())
			}
		case "tool_calls":
			for i := range s.Items() {
				if p.out.Failure == nil {
					p.calls.add(s, readFragment(s), whole || i > 0)
				}
			}
		case "function_call": // the form that came before tool_calls
			if s.Kind() == '{' {
				f := fragment{index: -1}
				f.readFunction(s)
				p.calls.add(s, f, whole)
			}
		}
	}
	p.out.Thought(s.Unquote(thought))
	if content.Kind() == '"' {
		p.tags.write(s.Unquote(content))
	} else if content != nil {
		var parts wire.Scanner
		parts.Reset(content)
		readParts(&parts, p.tags.write, p.out.Thought)
	}
}

// readParts reads content that is a list of typed parts, as Mistral's is.
func readParts(s *wire.Scanner, text, thought func([]byte)) {
	switch s.Kind() {
	case '"':
		text(s.Bytes())
	case '[':
		for range s.Items() {
			readParts(s, text, thought)
		}
	default:
		for name := range s.Members() {
			switch string(name) {
			case "text":
				text(s.Bytes())
			case "thinking":
				readParts(s, thought, thought)
			}
		}
	}
}

// addDetail joins the pieces in which a block of reasoning is streamed.
func (p *chatParser) addDetail(raw jsontext.Value) {
	var next reasoningDetail
	if raw == nil || !wire.Unmarshal(raw, &next) {
		return
	}
	p.out.Grew(len(raw))
	if n := len(p.kept.Details); n > 0 && next.Type != "reasoning.encrypted" {
		last := &p.kept.Details[n-1]
		if last.Type == next.Type && last.Signature == "" && (last.Index == nil || next.Index == nil || *last.Index == *next.Index) {
			p.detail.WriteString(next.Text + next.Summary)
			last.Signature = next.Signature
			if last.Type == "reasoning.summary" {
				last.Summary = p.detail.String()
			} else {
				last.Text = p.detail.String()
			}
			return
		}
	}
	p.detail.Reset()
	p.detail.WriteString(next.Text + next.Summary)
	p.kept.Details = append(p.kept.Details, next)
}

// readUsage reads the counts of either protocol. A later report replaces an earlier one.
func readUsage(s *wire.Scanner, u *event.Usage) {
	for name := range s.Members() {
		var count *int
		switch string(name) {
		case "prompt_tokens", "input_tokens":
			count = &u.Input
		case "completion_tokens", "output_tokens":
			count = &u.Output
		case "cached_tokens", "prompt_cache_hit_tokens":
			count = &u.Cached
		case "cache_write_tokens", "cache_creation_input_tokens":
			count = &u.CacheWrite
		case "reasoning_tokens":
			count = &u.Reasoning
		case "prompt_tokens_details", "completion_tokens_details", "input_tokens_details", "output_tokens_details":
			readUsage(s, u)
		}
		if count != nil {
			*count = cmp.Or(s.Int(0), *count)
		}
	}
}

func (p *chatParser) Close() {
	p.tags.flush()
	p.kept.Extras = p.calls.extras()
	if p.refused {
		p.out.Finish = model.FinishRefusal
	}
	if u := &p.out.Usage; u.Reasoning > u.Output { // some servers count reasoning apart
		u.Output += u.Reasoning
	}
	if _, thought := p.out.Written(); thought != "" || p.kept.Details != nil || p.kept.Extras != nil {
		p.out.Keep(chatFormat, p.kept)
	}
	p.warnOfCut()
}

// warnOfCut notices a server that drops part of a prompt without a word, as
// Ollama does, from its counting far fewer tokens than the text can have.
func (p *chatParser) warnOfCut() {
	const smallestWindow, mostBytesPerToken = 1000, 8
	counted, req := p.out.Usage.Input, p.out.Request()
	if p.Own || counted < smallestWindow {
		return
	}
	size := len(req.System)
	for i := range req.Messages {
		size += len(req.Messages[i].Text)
	}
	for _, t := range req.Tools {
		size += len(t.Description) + len(t.Parameters)/2 // templates may shorten schemas
	}
	if size > counted*mostBytesPerToken {
		p.out.WarnOnce(fmt.Sprintf("%s read only %d tokens of a prompt of about %d, so the server seems to cut it to fit its context; "+
			"raise the server's context length (Ollama: OLLAMA_CONTEXT_LENGTH, or name the model ollama:NAME)", p.Name, counted, size/4))
	}
}
