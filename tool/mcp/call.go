package mcp

import (
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/tool"
)

// maxRounds bounds the requests in one run of a call.
const maxRounds = 10

// openCall is a tools/call in flight. It outlives the run that began it if an
// older server asks a question meanwhile.
type openCall struct {
	session   *session
	token     string
	cancel    context.CancelCauseFunc
	sent      atomic.Bool // whether the server may have received it
	questions chan *question

	done   chan struct{}
	result *sdk.CallToolResult
	err    error

	waiting *question // guarded by session.mu

	reporting sync.Mutex
	report    func(event.Status) // nil while no run waits for the call
}

type callKey struct{}

// markSent tells the call behind a request, if any, that the request has left.
func markSent(ctx context.Context) {
	if c, ok := ctx.Value(callKey{}).(*openCall); ok {
		c.sent.Store(true)
	}
}

// run is a tool's Run.
func (r *remote) run(ctx context.Context, name string, call tool.Call) (tool.Result, error) {
	r.running.Add(1)
	defer r.running.Add(-1)
	result, err := r.converse(ctx, name, call)
	if _, asks := errors.AsType[*tool.Question](err); asks {
		return tool.Result{}, err
	}
	if refusal, ok := errors.AsType[refusedError](err); ok {
		result, err = failure(refusal.Error()), nil
	}
	if err != nil {
		return tool.Result{}, r.suspects.Error(err)
	}
	out := fromMCP(result)
	secrets := r.secrets
	if out.Failed {
		secrets = r.suspects
	}
	out.Value = secrets.JSON(out.Value)
	for i, source := range out.Sources {
		out.Sources[i] = secrets.String(source)
	}
	for i, file := range out.Files {
		out.Files[i] = secrets.File(file)
	}
	return out, nil
}

// converse takes a call as far as it can go without a person.
func (r *remote) converse(ctx context.Context, name string, call tool.Call) (*sdk.CallToolResult, error) {
	state, err := resume(call.Reply)
	if err != nil {
		return nil, err
	}
	if state.Token != "" {
		if c := r.answer(ctx, state); c != nil {
			return c.await(ctx, call, state)
		}
		if call.Tool == nil || !call.Tool.ReadOnly && !call.Tool.Idempotent {
			return nil, fmt.Errorf("the call that asked is no longer open, so %w", tool.ErrUnknownOutcome)
		}
	}
	for range maxRounds {
		if len(state.Pending) > 0 {
			return nil, state.ask(state.Pending[0].Request)
		}
		params := &sdk.CallToolParams{Name: name, RequestState: state.RequestState, InputResponses: state.responses()}
		if len(call.Arguments) > 0 {
			params.Arguments = stdjson.RawMessage(call.Arguments)
		}
		result, err := r.send(ctx, params, call, state)
		if err != nil || !result.NeedsInput() {
			return result, err
		}
		state, err = interim(result, r.secrets)
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it gave no result in %d rounds, so %w", maxRounds, tool.ErrUnknownOutcome)
}

// send makes one request. If a session turns out to be over before the server
// has seen the request, it is safe to try a new one.
func (r *remote) send(ctx context.Context, params *sdk.CallToolParams, call tool.Call, state *dialogue) (*sdk.CallToolResult, error) {
	for retried := false; ; retried = true {
		s, err := r.connected(ctx)
		if err != nil {
			return nil, err
		}
		c := s.begin(ctx, *params, call)
		result, err := c.await(ctx, call, state)
		if err == nil || retried || c.sent.Load() || s.life.Err() == nil {
			return result, err
		}
	}
}

func (s *session) begin(ctx context.Context, params sdk.CallToolParams, call tool.Call) *openCall {
	c := &openCall{session: s, token: rand.Text(), questions: make(chan *question, 1), done: make(chan struct{})}
	c.reportTo(ctx, call)
	ctx, c.cancel = context.WithCancelCause(context.WithValue(s.life, callKey{}, c))
	params.SetProgressToken(c.token)
	s.change(func() { s.calls[c.token] = c })
	go func() {
		defer close(c.done)
		defer c.cancel(nil)
		defer s.change(func() { delete(s.calls, c.token) })
		c.result, c.err = s.CallTool(ctx, &params)
		if c.err != nil {
			c.err = c.classify(ctx, c.err)
		}
	}()
	return c
}

// refusedError is a server's own verdict on a call, so the outcome is known.
type refusedError struct{ error }

// forgotten matches how a server says, in a reply of status 200, that it has lost the session.
var forgotten = lazy.Regexp(`(?i)session( id)? (not found|expired)|(invalid|unknown|no valid) session`)

func (s *session) isOnly(c *openCall) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls) == 1 && s.calls[c.token] == c
}

// classify says whether a failed call may have taken effect.
func (c *openCall) classify(ctx context.Context, err error) error {
	if c.session.life.Err() != nil && !c.sent.Load() {
		return c.session.cause(ctx, err)
	}
	if c.session.ID() != "" && forgotten().MatchString(err.Error()) && c.session.isOnly(c) {
		defer c.session.end(sdk.ErrSessionMissing) // so that the next call opens another
	}
	// The SDKs use these codes for timeouts and trouble in their transports.
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok && (e.Code < -32005 || e.Code > -32001) {
		return refusedError{fmt.Errorf("%s (MCP error %d)", e.Message, e.Code)}
	}
	if errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed) {
		c.session.end(err)
	}
	err = c.session.cause(ctx, err)
	if c.sent.Load() {
		return fmt.Errorf("%w; %w", err, tool.ErrUnknownOutcome)
	}
	return err
}

// await waits until c ends or asks something that has no answer yet.
func (c *openCall) await(ctx context.Context, call tool.Call, state *dialogue) (*sdk.CallToolResult, error) {
	c.reportTo(ctx, call)
	defer c.setReport(nil)
	for {
		select {
		case <-c.done:
			return c.result, c.err
		case <-ctx.Done():
			c.cancel(context.Cause(ctx))
			select {
			case <-c.done:
				return c.result, c.err
			case <-time.After(grace): // the server has stopped reading
				c.session.end(errors.New("it stopped responding"))
				return nil, fmt.Errorf("%w; %w", context.Cause(ctx), tool.ErrUnknownOutcome)
			}
		case q := <-c.questions:
			if answer := state.replay(q.request); answer != nil {
				c.reply(exchange{Key: q.request.Message, Answer: answer})
				continue
			}
			state.Token = c.token
			return nil, state.ask(q.request)
		}
	}
}

func (c *openCall) reportTo(ctx context.Context, call tool.Call) {
	c.setReport(func(status event.Status) {
		status.CallID = call.ID
		_ = tool.Report(ctx, status) // progress is not worth failing a call
	})
}

func (c *openCall) setReport(report func(event.Status)) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	c.report = report
}

func (s *session) progress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	if req.Params == nil {
		return
	}
	token, _ := req.Params.ProgressToken.(string)
	c := s.find(token)
	if c == nil {
		return
	}
	c.reporting.Lock()
	defer c.reporting.Unlock()
	if c.report != nil {
		c.report(event.Status{Text: s.secrets.String(req.Params.Message), Progress: req.Params.Progress, Total: req.Params.Total})
	}
}

func (s *session) find(token string) *openCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[token]
}

// change edits the session's calls and wakes the questions that wait for that.
func (s *session) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed = make(chan struct{})
}
