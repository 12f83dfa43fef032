package wire

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// Output collects one attempt's reply, and streams its text as it comes.
type Output struct {
	Calls  []*Call
	Usage  event.Usage
	Opaque event.Opaque
	// Finish is empty until the provider says that the message is complete.
	// Reason is its own word for why.
	Finish model.Finish
	Reason string
	// Done is set by the event that ends the stream.
	Done bool
	// Failure, once set, ends the attempt. A parser then skips the rest of a list,
	// which may have millions of parts.
	Failure *Failure
	// Whole is true if the reply came as one document and not as a stream.
	Whole bool
	// Resume, if set, is a member in JSON with which the same request goes on
	// with this reply, which the provider has paused.
	Resume []byte

	call        *call
	workarounds Workaround
	*buffers
	text, thought strings.Builder
	blocks        []*Block
	size          int
	// paused holds the usage of the requests that were resumed.
	paused []model.Attempt
}

// Call is a tool call that is still arriving.
type Call struct {
	ID, Name  string
	Arguments []byte
	Block     *Block
	halves    halves // its own, since the pieces of several calls may alternate
}

// Request returns the request that is being answered.
func (o *Output) Request() *model.Request { return o.call.req }

// Uses says whether the request was sent with any of the workarounds.
func (o *Output) Uses(w Workaround) bool { return o.workarounds&w != 0 }

// Empty says whether the reply has neither a call nor an answer.
func (o *Output) Empty() bool { return len(o.Calls) == 0 && strings.TrimSpace(o.text.String()) == "" }

// Text adds to the answer.
func (o *Output) Text(piece []byte) {
	if len(piece) == 0 {
		return
	}
	if len(o.blocks) == 0 || o.blocks[len(o.blocks)-1].Kind != TextBlock {
		o.NewBlock(TextBlock)
	}
	o.blocks[len(o.blocks)-1].Length += len(piece)
	o.call.emit(model.Chunk{Text: o.extend(&o.text, piece)})
}

// Thought adds to the reasoning.
func (o *Output) Thought(piece []byte) {
	if len(piece) > 0 {
		o.call.emit(model.Chunk{Thought: o.extend(&o.thought, piece)})
	}
}

// extend returns the piece as a part of the whole, which costs no allocation.
func (o *Output) extend(whole *strings.Builder, piece []byte) string {
	o.Grew(len(piece))
	whole.Write(piece)
	return whole.String()[whole.Len()-len(piece):]
}

// Written returns the answer and the reasoning so far.
func (o *Output) Written() (text, thought string) { return o.text.String(), o.thought.String() }

// NewCall begins a tool call.
func (o *Output) NewCall(id, name string) *Call {
	o.Grew(len(id) + len(name))
	call := &Call{ID: id, Name: name, Block: o.NewBlock(CallBlock)}
	o.Calls = append(o.Calls, call)
	return call
}

// Arguments adds to a call's arguments: a string's content, or other JSON as it is.
func (o *Output) Arguments(call *Call, value jsontext.Value) {
	if value.Kind() == '"' {
		call.halves.advance()
		value = o.scanner.unquote(call.halves.join(value))
	}
	o.Grew(len(value))
	if call.Arguments == nil {
		call.Arguments = make([]byte, 0, 64) // they come a few bytes at a time
	}
	call.Arguments = append(call.Arguments, value...)
}

// Grew counts bytes that the parser keeps itself, as progress and towards the limit.
func (o *Output) Grew(n int) { o.size += n }

// WarnOnce gives a warning, unless this conversation has had one from a reply.
func (o *Output) WarnOnce(warning string) {
	if !o.call.memo.warned {
		o.call.memo.warned = true
		o.call.emit(model.Chunk{Warning: warning})
	}
}

// Fail ends the attempt with the error in a server's JSON, unless that is empty.
func (o *Output) Fail(report jsontext.Value) {
	switch string(report) {
	case "", `""`, "{}", "false":
	default:
		o.Failure = Reported(0, report)
	}
}

// Keep sets the data that goes back to the provider with this message.
func (o *Output) Keep(format string, data any) {
	encoded, err := Marshal(data)
	if err != nil {
		o.Failure = Fail(model.KindUnavailable, "the reply is malformed: %v", err)
	}
	o.Opaque = event.Opaque{Provider: format, Data: encoded}
}

// parse reads each value in data. There are several if a
// server leaves out the blank lines between events, or sends JSON lines or an array.
func (o *Output) parse(p Parser, data []byte) *Failure {
	s := &o.scanner
	for ; len(data) > 0 && o.Failure == nil; data = s.Rest() {
		if string(data) == "[DONE]" {
			o.Done = true
			break
		}
		s.Reset(data)
		if data[0] == '[' {
			for range s.Items() {
				p.Parse(s)
			}
		} else {
			p.Parse(s)
		}
		if s.Err() != nil {
			return Fail(model.KindUnavailable, "the reply is cut off or is not JSON: %v", s.Err())
		}
	}
	if o.size > MaxReply {
		return tooLarge()
	}
	return o.Failure
}

// verdict returns why a response that has ended is not a reply, or nil.
func (o *Output) verdict() *Failure {
	if o.Finish == model.FinishRefusal {
		o.Calls = nil // they may have been stopped half-way
	}
	reason := cmp.Or(o.Reason, "none given")
	switch {
	case o.Failure != nil:
		return o.Failure
	case o.Finish == "" && !o.Done:
		return Fail(model.KindUnavailable, "the stream ended before the reply was complete")
	case !o.Empty():
		return nil
	case o.Finish == model.FinishRefusal:
		return Fail(model.KindInvalid, "the model refused to answer (reason: %s)", reason).Hinted("reword the request")
	case o.Finish == model.FinishLength:
		return Fail(model.KindInvalid, "the model ran out of tokens before it wrote an answer (reason: %s)", reason).
			Hinted("raise the limit on output tokens or lower the reasoning effort")
	}
	return Fail(model.KindUnavailable, "the model's reply is empty (finish reason: %s)", reason)
}

func (o *Output) reply(failed []model.Attempt) *model.Reply {
	reply := &model.Reply{
		Text: o.text.String(), Thought: o.thought.String(), Opaque: o.Opaque,
		Finish: o.Finish, Usage: o.Usage.Add(model.Total(failed)), Failed: failed, Model: o.call.Name,
	}
	for _, call := range o.Calls {
		reply.Calls = append(reply.Calls, model.Call{ID: call.ID, Name: call.Name, Arguments: string(call.Arguments)})
	}
	// Servers say "stop" after calls, and "tool_calls" after none.
	if o.Finish != model.FinishLength && o.Finish != model.FinishRefusal {
		reply.Finish = model.FinishStop
		if len(o.Calls) > 0 {
			reply.Finish = model.FinishCalls
		}
	}
	return reply
}
