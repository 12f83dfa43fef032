package errand

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/secrets"
)

// This file is what a handler of your own, such as a flow, can have done for it.

// Roster is a [Handler] that uses agents, such as a flow. The runtime finds
// their sub-agents through it.
type Roster interface {
	Agents() []*Agent
}

// Agents returns the agent itself.
func (a *Agent) Agents() []*Agent { return []*Agent{a} }

// Scope is what a handler of your own tells an agent that works for it.
type Scope struct {
	// Through is the seq of the last input that the handler has taken. A model
	// reads none after it, but a person's later words withdraw what waits for them.
	Through int64
	// History is the seq after which a model's history begins. It may lie before
	// the turn's base.
	History int64
	// Instructions follow the agent's own.
	Instructions string
}

// ErrOvertaken is returned by [Agent.Respond] when a person wrote instead of answering.
var ErrOvertaken = errors.New("the person wrote a new message instead of answering")

// Call logs a call that a handler of your own makes, with no model, and returns
// its id. [Agent.Perform] carries it out.
func (t *Turn) Call(toolName string, arguments jsontext.Value) (callID string) {
	return t.CallAll(event.Call{Tool: toolName, Arguments: arguments})[0]
}

// CallAll is [Turn.Call] for the calls of one step, whose writes are one change
// set. It reads only their Tool and Arguments.
func (t *Turn) CallAll(wanted ...event.Call) (callIDs []string) {
	step := event.Message{MessageID: NewID("msg_"), Stage: event.StageFlow}
	for _, w := range wanted {
		id := NewID("call_")
		c := event.Call{ID: id, Ref: id, Tool: w.Tool, Arguments: jsonptr.From(w.Arguments)}
		if c.Arguments == nil {
			c.Arguments = jsontext.Value("{}")
		} else if c.Arguments.Kind() != '{' {
			c.Arguments, c.Malformed = nil, "the arguments are not a JSON object."
		}
		step.Calls, callIDs = append(step.Calls, c), append(callIDs, id)
	}
	if len(wanted) > 0 {
		t.Emit(step)
	}
	return callIDs
}

// Perform carries out the session's open calls with the agent's tools, under the
// same validation, policy and approvals as a model's, and never asks a model.
// Unless the Rest waits for something, each has its [event.CallEnded] or
// [event.CallRejected] among the turn's events.
func (a *Agent) Perform(ctx context.Context, t *Turn, scope Scope) (Rest, error) {
	scope.History = 0 // no model reads it
	r := newRun(t, a, &scope, nil)
	r.direct = true
	return r.work(ctx, (*run).finishCalls)
}

// performRequested carries out the calls that a person has asked for with
// [Session.Call], for a handler that is no agent but has one. Busy says that they
// are not finished, so the handler must wait its turn.
func (t *Turn) performRequested(ctx context.Context, handler Handler) (rest Rest, busy bool, err error) {
	_, isAgent := HandlerAs[*Agent](handler)
	roster, listed := HandlerAs[Roster](handler)
	if isAgent || !listed || len(roster.Agents()) == 0 {
		return rest, false, nil
	}
	var open event.CallRequested
	var timer time.Time // the handler's own, from before the call
	t.Each(0, func(e event.Event) {
		switch e := e.(type) {
		case event.RunEnded:
			if open.Seq == 0 {
				timer = e.WakeAt
			}
		case event.CallRequested:
			if e.Parent == "" {
				open = e
			}
		case event.CallEnded:
			if e.CallID == open.CallID {
				open.Seq = 0
			}
		case event.CallRejected:
			if e.CallID == open.CallID {
				open.Seq = 0
			}
		}
	})
	if open.Seq == 0 {
		return rest, false, nil
	}
	agent, scope := roster.Agents()[0], Scope{Through: open.Seq}
	rest, err = agent.Perform(ctx, t, scope)
	if err == nil && rest.For == event.ForPerson && !timer.IsZero() {
		rest.WakeAt = calls.Earlier(rest.WakeAt, timer)
		if !time.Now().Before(timer) { // it ends this wait, as it would one of the handler's own
			stopped, stop := context.WithCancelCause(ctx)
			stop(ErrStopped)
			rest, err = agent.Perform(stopped, t, scope)
		}
	}
	if errors.Is(err, ErrStopped) { // the handler hears of it too
		return Rest{}, false, nil
	}
	rest.Topics = t.Info().Topics
	return rest, err != nil || rest.For != "", err
}

// Respond runs the loop from where the log ends, until the model writes an
// answer or the Rest waits for something.
func (a *Agent) Respond(ctx context.Context, t *Turn, scope Scope) (Rest, error) {
	if err := a.Check(); err != nil {
		return Rest{}, err
	}
	forget, err := t.Recall(ctx, scope.History)
	if err != nil {
		return Rest{}, err
	}
	defer forget()
	return newRun(t, a, &scope, nil).work(ctx, (*run).loop)
}

// Attach logs a file as an [event.Artifact], under the next version of its name.
func (t *Turn) Attach(ctx context.Context, file event.Attachment) error {
	_, err := toolSession{t}.Attach(ctx, "", file)
	return err
}

// callRunner returns what carries out the session's calls with an agent's tools.
// The runtime supplies the interceptors and the secrets, so no agent can skip them.
func (t *Turn) callRunner(agent calls.Agent, state *fold.State, allowed *fold.Allowed) calls.Runner {
	return calls.Runner{Shared: t.rt.calls, Log: t, Session: toolSession{t}, Root: rootOf(t.info), Agent: agent, State: state, Allowed: allowed}
}

// toolSession is a session as its running tools reach it. See [calls.Session].
type toolSession struct{ turn *Turn }

func (s toolSession) Load(ctx context.Context, f event.Attachment) (event.Attachment, error) {
	return s.turn.Session().load(ctx, f)
}

func (s toolSession) Attach(ctx context.Context, callID string, f event.Attachment) (event.Artifact, error) {
	f, err := checkFile(f)
	if err != nil {
		return event.Artifact{}, err
	}
	f.Data = slices.Clone(f.Data) // the tool has its bytes back before they are committed
	return s.turn.emitArtifact(context.WithoutCancel(ctx), event.Artifact{File: f, CallID: callID})
}

func (s toolSession) Publish(ctx context.Context, callID string, e event.Event, masker redact.Secrets) error {
	e, err := checkPublished(e)
	if err == nil {
		e, err = secrets.MaskEvent(masker, e)
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	switch v := event.Stamp(e, event.Header{}).(type) {
	case event.Status:
		v.CallID, v.Note, v.From = callID, false, ""
		s.turn.Emit(v)
	case event.Component:
		v.CallID, v.ID = callID, cmp.Or(v.ID, NewID("ui_"))
		s.turn.Emit(v)
	case event.Artifact:
		_, err = s.Attach(ctx, callID, v.File)
	case event.Signal, event.Plan:
		s.turn.Emit(v)
	case event.TextDelta, event.ThoughtDelta:
		return s.turn.Session().Publish(ctx, v) // as from outside, so that it cannot join the model's message
	default:
		return invalid("a tool can report display events and signals, not %s", e.Name())
	}
	return cmp.Or(err, s.turn.Commit())
}

func (s toolSession) Result(ctx context.Context, ref string) (jsontext.Value, error) {
	base := s.turn.Info().Base
	ended, err := fold.FindResult(ctx, s.turn, base, ref)
	if err != nil && base > 0 { // it may be from before a compaction
		ended, err = fold.FindResult(ctx, s.turn, 0, ref)
	}
	switch {
	case err != nil:
		return nil, err
	case ended.Blob != "":
		return s.turn.Session().ReadFile(ctx, event.Attachment{Blob: ended.Blob})
	case ended.Result == nil:
		return jsonptr.Quote(fold.ResultText(ended)), nil
	}
	return ended.Result, nil
}

func (s toolSession) Past(ctx context.Context) (*fold.Past, error) {
	return s.turn.Session().past(ctx, s.turn.Log(ctx, 0))
}

func (s toolSession) RootLog(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	if s.turn.Info().Parent != "" {
		return s.StoredRootLog(ctx, after)
	}
	return s.turn.Log(ctx, after)
}

func (s toolSession) StoredRootLog(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	info := s.turn.Info()
	return s.turn.rt.Session(rootOf(info)).OwnedBy(info.Owner).Log(ctx, after)
}
