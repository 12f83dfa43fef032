package errand

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
)

// A run is an agent at work on a turn. What must outlast it is in the log.
type run struct {
	state
	rt   *Runtime
	turn *Turn
	// first is the agent that was called, and agent the one now in charge.
	first, agent *Agent
	// above lists the agents whose policy also binds this one.
	above []*Agent
	// task is how the parent began this session, if it is a child.
	task *event.Hierarchy
	// within is set when the agent works for another handler.
	within  *Scope
	limits  Limits
	prompts Prompts
	system  string
	catalog *catalog

	memo       model.Memo
	overflowed bool
	// answered says that the model has written an answer in this run, and
	// overtaken that a person's new words have withdrawn a call.
	answered, overtaken bool
	// prodded lists the children that this run has made sure are at work.
	prodded map[string]bool
}

// work runs body, and settles the open calls if it is cut short.
func (r *run) work(ctx context.Context, body func(*run, context.Context) (Rest, error)) (Rest, error) {
	limit := r.limitsFor(r.first).Time
	timedOut := overLimit("time", limit)
	ctx, cancel := context.WithDeadlineCause(ctx, r.turn.Began().Add(limit), timedOut)
	defer cancel()

	rest, err := body(r, ctx)
	rest.Topics = r.first.Signals
	if cause := context.Cause(ctx); errors.Is(cause, ErrStopped) || err != nil && errors.Is(cause, timedOut) {
		r.abandonCalls(ctx, cause)
		return Rest{Topics: r.first.Signals}, cause
	}
	return rest, err
}

// refresh takes in what has happened since the last step.
func (r *run) refresh(ctx context.Context) error {
	r.sync()
	if err := cmp.Or(context.Cause(ctx), r.broken); err != nil {
		return err
	}
	agent, err := r.inCharge()
	if err != nil {
		return err
	}
	if r.agent == nil || agent.Name != r.agent.Name {
		r.agent, r.limits, r.prompts = agent, r.limitsFor(agent), agent.Prompts.filled()
		r.agent, r.system = r.underOverseers(), agent.systemPrompt(r.turn.Info().Created)
		if r.within != nil && r.within.Instructions != "" {
			r.system += "\n\n" + r.within.Instructions
		}
	}
	r.catalog, err = r.agent.loadCatalog(ctx)
	return err
}

func (r *run) sync() {
	if r.read == 0 {
		r.bounds, r.Day = bounds{floor: r.turn.lastCompaction().Keep, heeds: r.first.Heeds, scope: r.within}, day(r.turn.Info().Created)
		if r.within != nil {
			r.floor = max(r.floor, r.within.History+1)
		}
		// Growing the history as it is read would allocate it three times over.
		room := r.turn.countMessages() * 9 / 8
		r.history, r.entries = make([]model.Message, 0, room), make([]entry, 0, room)
	}
	r.turn.Each(r.read, r.apply)
}

func (t *Turn) lastCompaction() event.Compacted {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range slices.Backward(t.log) {
		if compacted, ok := e.(event.Compacted); ok {
			return compacted
		}
	}
	return event.Compacted{}
}

// countMessages says about how many messages the log makes.
func (t *Turn) countMessages() (n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.log {
		switch e.(type) {
		case event.Text, event.Message, event.CallEnded:
			n++
		default:
		}
	}
	return n + 1
}

// owes reports whether the model should be asked.
func (r *run) owes() bool {
	if r.within != nil {
		return !r.answered
	}
	return r.owesReply()
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// emit logs events and applies them to the state.
func (r *run) emit(events ...event.Event) {
	r.turn.Emit(events...)
	r.sync()
}

func (r *run) commit() error {
	err := r.turn.Commit()
	r.sync()
	return err
}

// warn logs a failure that the run survives. A note goes to the model.
func (r *run) warn(code, message, note string) {
	r.emit(event.Error{Code: code, Message: message, Note: note, Recoverable: true})
}
