package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/internal/sse"
	"github.com/errand/errand/model"
)

// Protocol is one provider's wire format.
type Protocol interface {
	// Fields returns the members of the body, but for the messages and the tools.
	// Of the request, they depend on no more than System, MaxTokens and the first message,
	// unless it is constrained.
	Fields(d *Draft) Object
	// Encode fills in the draft of a request, and calls [Draft.Write].
	Encode(d *Draft)
	// NewParser returns the parser for one attempt.
	NewParser(out *Output) Parser
	// Remedies lists what to try when a request is refused, best first.
	Remedies() []Remedy
}

// Parser turns a response into calls on its [Output].
type Parser interface {
	// Parse reads one event of a stream, or a whole reply that was not streamed.
	Parse(s *Scanner)
	// Close completes the output once the response has ended.
	Close()
}

// Stream runs a request through a protocol, with retries and workarounds.
func (c *Client) Stream(ctx context.Context, p Protocol, req *model.Request) iter.Seq2[model.Chunk, error] {
	return func(yield func(model.Chunk, error) bool) {
		req := withPicturesMoved(req)
		call := &call{Client: c, protocol: p, asked: req, req: req, yield: yield}
		reply, err := call.run(ctx)
		if !call.left {
			yield(model.Chunk{Reply: reply}, err)
		}
	}
}

// call is one request, through all its attempts.
type call struct {
	*Client
	protocol Protocol
	// asked is the caller's request, and req is that with any corrections and loosened tools.
	asked, req  *model.Request
	corrections int
	loosening   loosening
	memo        *memo
	yield       func(model.Chunk, error) bool
	left        bool // the consumer has left its loop
}

func (c *call) emit(chunk model.Chunk) {
	c.left = c.left || !c.yield(chunk, nil)
}

func (c *call) run(ctx context.Context) (*model.Reply, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	c.memo = c.memoOf(c.req)
	c.loosening.all = c.memo.loosened
	c.loosenTools()
	known := Workaround(c.learned.Load()) | c.memo.learned
	if len(c.req.Choices) > 0 {
		known |= Constrained
	}
	draft := c.draft(known)
	var failed []model.Attempt
	for retries := 0; ; {
		payload, err := c.payload(draft)
		if err != nil || c.left {
			return nil, err
		}
		out := &Output{call: c, workarounds: draft.workarounds}
		f := c.attempt(ctx, payload, out)
		failed = append(failed, out.paused...)
		switch {
		case c.left:
			return nil, nil
		case f == nil:
			c.learn(draft.workarounds)
			c.keepLoosening()
			return out.reply(failed), nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}

		if out.Usage.Total() > 0 {
			failed = append(failed, model.Attempt{Model: c.Name, Usage: out.Usage})
		}
		if next := c.mend(draft, f); next != nil {
			draft = next
			if out.size > 0 || out.Usage.Input > 0 || f.botch != nil {
				c.emit(model.Chunk{Retry: c.explain(f)})
			}
			continue
		}
		wait, again := c.backoff(ctx, f, retries)
		if !again {
			f.Usage, f.Failed = model.Total(failed), failed
			return nil, c.explain(f)
		}
		retries++
		c.emit(model.Chunk{Retry: c.explain(f)})
		if c.left {
			return nil, nil
		}
		if !pause.For(ctx, wait) {
			return nil, ctx.Err()
		}
	}
}

// mend returns a changed request that may avoid a failure, or nil.
func (c *call) mend(failed *Draft, f *Failure) *Draft {
	for _, change := range []func(*Draft, *Failure) *Draft{c.correct, c.remedy, c.loosen} {
		if next := change(failed, f); next != nil {
			return next
		}
	}
	return nil
}

// payload returns a draft as it is sent. The user's hook sees each draft once.
func (c *call) payload(d *Draft) (*Payload, error) {
	if d.failure != nil {
		return nil, c.explain(d.failure)
	}
	if d.edited != nil {
		return d.edited, nil
	}
	for _, warning := range d.warnings {
		c.emit(model.Chunk{Warning: warning})
	}
	d.edited = new(d.Payload)
	if c.req.EditBody != nil {
		body, err := c.req.EditBody(bytes.Join(d.Body, nil))
		if err != nil {
			return nil, fmt.Errorf("editing the request to %s: %w", c.Name, c.secrets.Error(err))
		}
		d.edited.Body = [][]byte{body}
	}
	c.show(d.Body, d.edited.Body)
	return d.edited, nil
}

// attempt reads one reply, which takes several requests if the provider pauses it.
func (c *call) attempt(ctx context.Context, p *Payload, out *Output) *Failure {
	parser := c.protocol.NewParser(out)
	out.buffers = takeBuffers()
	defer out.release()
	f := c.read(ctx, p, parser, out)
	for f == nil && out.Resume != nil && !c.left {
		if len(out.paused) == mostPauses {
			break // it counts as cut off
		}
		next := p.with(out.Resume)
		out.paused = append(out.paused, model.Attempt{Model: c.Name, Usage: out.Usage})
		out.Resume, out.Usage, out.Finish, out.Done = nil, event.Usage{}, "", false
		f = c.read(ctx, next, parser, out)
	}
	if f != nil {
		return f
	}
	parser.Close()
	if f := out.verdict(); f != nil {
		return f
	}
	return c.checkCalls(out)
}

// mostPauses is twice what the longest replies need: a million tokens, 65,536 at a time.
const mostPauses = 32

// with returns a payload whose body begins with one more member.
func (p *Payload) with(member []byte) *Payload {
	next := *p
	rest := bytes.TrimPrefix(bytes.TrimSpace(bytes.Join(p.Body, nil)), []byte("{"))
	next.Body = [][]byte{[]byte("{"), member, []byte(","), rest}
	return &next
}

func (c *call) read(ctx context.Context, p *Payload, parser Parser, out *Output) *Failure {
	r, f := c.open(ctx, p, c.req.Trace)
	if f != nil {
		return f
	}
	defer r.close()
	out.readFrom(r)
	first := firstByte(out.body)
	switch {
	case first == '{' && strings.HasPrefix(r.header.Get("Content-Type"), "application/x-ndjson"):
		return c.readLines(r, parser, out)
	case first == '{', first == '[', first == '<':
		return c.readWhole(r, parser, out)
	}
	return c.readEvents(r, parser, out)
}

// readLines reads a stream of JSON values, one on each line.
func (c *call) readLines(r *response, parser Parser, out *Output) *Failure {
	lines := bufio.NewScanner(out.body)
	lines.Buffer(nil, MaxReply)
	for !out.Done && !c.left && lines.Scan() {
		r.stalled = 0
		if f := out.parse(parser, bytes.TrimSpace(lines.Bytes())); f != nil {
			return f
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return tooLarge()
	case err != nil:
		return c.brokenOff(r, err)
	case !c.left:
		r.drain()
	}
	return nil
}

// firstByte tells a stream from a plain reply, which Content-Type often does not.
func firstByte(body *bufio.Reader) byte {
	for {
		b, err := body.Peek(1)
		if err != nil {
			return 0
		}
		if bytes.IndexByte([]byte(" \t\r\n\uFEFF"), b[0]) < 0 {
			return b[0]
		}
		_, _ = body.Discard(1) // it was just peeked
	}
}

func (c *call) readEvents(r *response, parser Parser, out *Output) *Failure {
	// A finish reason leaves only the usage to wait for, except with a server
	// that has been seen to write on after one.
	finished, writesOn := false, false
	for !out.Done && !c.left {
		e, err := out.events.Next()
		switch {
		case errors.Is(err, sse.ErrTooLarge):
			return tooLarge()
		case errors.Is(err, io.EOF), err != nil && finished:
			return nil
		case err != nil:
			return c.brokenOff(r, err)
		case string(e.Name) == "error":
			return Reported(0, e.Data)
		case isKeepAlive(e.Name) || isKeepAlive(e.Data):
			continue
		}
		size := out.size
		if f := out.parse(parser, e.Data); f != nil {
			if finished && out.size == size && out.scanner.Err() != nil {
				return nil // only the usage was cut off
			}
			return f
		}
		if out.size > size {
			r.idle, r.stalled, writesOn = c.Config.IdleTimeout, 0, writesOn || finished
		}
		finished = out.Finish != "" && !writesOn
		if finished {
			r.hurry(5 * time.Second)
		}
	}
	if !c.left {
		r.drain()
	}
	return nil
}

func isKeepAlive(word []byte) bool {
	switch string(word) {
	case "ping", "keepalive", "keep-alive", "heartbeat":
		return true
	}
	return false
}

// readWhole reads the reply of a server that ignored the request for a stream.
func (c *call) readWhole(r *response, parser Parser, out *Output) *Failure {
	body, f := c.readAll(r, out.body)
	if f != nil {
		return f
	}
	if body[0] == '<' {
		return Fail(model.KindNotFound, "the server answered with %s", pageText(string(body)))
	}
	out.Whole = true
	if f := out.parse(parser, body); f != nil {
		return f
	}
	if out.size == 0 && out.Finish == "" {
		return Reported(0, body)
	}
	return nil
}
