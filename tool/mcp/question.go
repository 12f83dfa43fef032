package mcp

import (
	"context"
	"errors"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// question is an older server's elicitation/create, which holds its call open.
type question struct {
	request *sdk.ElicitParams
	answer  chan *sdk.ElicitResult
}

// elicit hands a question to the call that caused it, and waits for the answer.
func (s *session) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	q := &question{request: maskQuestion(req.Params, s.secrets), answer: make(chan *sdk.ElicitResult, 1)}
	c, err := s.attribute(ctx, q)
	if err != nil {
		return nil, err
	}
	defer s.change(func() {
		if c.waiting == q {
			c.waiting = nil
		}
	})
	select {
	case c.questions <- q:
	case <-c.done:
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done(): // the server gave up
	case <-c.done:
	case <-time.After(s.patience):
		c.cancel(errors.New("nobody answered its question"))
	}
	return &sdk.ElicitResult{Action: "cancel"}, nil
}

// attribute finds the call behind q. The protocol does not name it, and a guess
// could put one user's question to another, so it waits until only one call is
// running. If all the running calls wait like this, one has to give way.
func (s *session) attribute(ctx context.Context, q *question) (*openCall, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asking++
	defer func() { s.asking-- }()
	for ctx.Err() == nil && s.life.Err() == nil {
		var running []*openCall
		for _, c := range s.calls {
			if c.waiting == nil {
				running = append(running, c)
			}
		}
		if len(running) == 1 && s.asking == 1 {
			running[0].waiting = q
			return running[0], nil
		}
		if len(running) <= s.asking {
			break
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-s.life.Done():
		}
		s.mu.Lock()
	}
	return nil, errors.New("the client cannot tell which call this question belongs to; make the call again by itself")
}

// reply answers the question for which c waits, unless it has moved on.
func (c *openCall) reply(e exchange) (ok bool) {
	c.session.change(func() {
		ok = c.waiting != nil && c.waiting.request.Message == e.Key
		if ok {
			c.waiting.answer <- e.Answer
			c.waiting = nil
		}
	})
	return ok
}

// answer passes a person's reply to the open call that asked, and returns that
// call. It returns nil if the call has ended or was another process's.
func (r *remote) answer(ctx context.Context, d *dialogue) *openCall {
	if r.dialing.acquire(ctx) != nil {
		return nil
	}
	s := r.session
	r.dialing.release()
	if s == nil {
		return nil
	}
	if c := s.find(d.Token); c != nil && c.reply(d.Earlier[len(d.Earlier)-1]) {
		d.replayed = len(d.Earlier)
		return c
	}
	return nil
}
