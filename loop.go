package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool/index"
)

// Handle runs the loop: select, ask the model, validate, approve, call, repeat.
func (a *Agent) Handle(ctx context.Context, t *Turn) (Rest, error) {
	if err := a.Check(); err != nil {
		return Rest{}, err
	}
	known, _ := t.Kept().(*memory)
	t.Keep(nil)
	r := newRun(t, a, nil, known)
	if !t.rt.interceptsModel() { // an interceptor may hold the next request, and so its commit, for long
		r.calls.MayPostpone = t.mayPostpone
	}
	rest, err := r.work(ctx, (*run).loop)
	if err == nil && r.state.Applied() >= keepAfterEvents && !r.state.HoldsFiles() {
		t.Keep(r.memory)
	}
	return rest, err
}

// loop decides each step from the log alone, so it goes on the same way after a
// call, an approval given days later, or a crash.
func (r *run) loop(ctx context.Context) (Rest, error) {
	for {
		// Every call gets its result before anything else happens.
		if rest, err := r.finishCalls(ctx); err != nil || rest.For != "" {
			return rest, err
		}

		if !r.owesReply() {
			if rest, done, err := r.checkAnswer(); done || err != nil {
				r.teach(ctx)
				return rest, err
			}
			continue
		}

		if err := r.calls.ShortenStep(ctx); err != nil {
			return Rest{}, err
		}
		if err := r.checkLimits(); err != nil {
			return Rest{}, err
		}
		if err := r.instruct(ctx); err != nil {
			return Rest{}, err
		}
		text, through, err := r.selectTools(ctx)
		if err != nil {
			return Rest{}, err
		}
		if err := r.keepWithinWindow(ctx); err != nil {
			return Rest{}, err
		}
		r.notePage()
		if err := r.addNotes(ctx, text, through); err != nil {
			return Rest{}, err
		}
		err = r.askModel(ctx, through)
		if err != nil {
			err = r.mendRequest(ctx, err)
		}
		if err != nil {
			return Rest{}, err
		}
	}
}

// finishCalls carries out the open calls, until all have results or must wait.
func (r *run) finishCalls(ctx context.Context) (Rest, error) {
	for {
		err := r.refresh(ctx)
		r.calls.EndSets()
		if err != nil || len(r.state.Calls()) == 0 {
			return Rest{}, err
		}
		if wait, err := r.calls.Step(ctx); err != nil || wait.For != "" {
			return Rest{For: wait.For, WakeAt: wait.Until}, err
		}
	}
}

// owesReply reports whether the model should be asked.
func (r *run) owesReply() bool {
	if r.scope != nil { // the handler wants one answer, whatever the history ends with
		return !r.answered
	}
	return r.state.OwesReply()
}

// answerAttempts is how often a model may miss the schema of a typed answer.
const answerAttempts = 3

// checkAnswer checks the answer against its schema, if it has one. When the answer
// does not fit, the model is told why, and work remains.
func (r *run) checkAnswer() (rest Rest, done bool, err error) {
	wanted, history := r.state.Kept().Schema, r.state.History()
	if wanted == nil || len(history) == 0 {
		return Rest{}, true, nil
	}
	validator, err := schema.CompileStrict(wanted)
	if err != nil {
		return Rest{}, false, err
	}
	output, why := form.ReadAnswer(history[len(history)-1].Text, validator)
	if why == nil {
		return Rest{Output: output}, true, nil
	}
	if r.state.Misfits()+1 >= answerAttempts {
		return Rest{}, false, fmt.Errorf("the answer did not fit its schema in %d attempts (%w): simplify the schema, or use a stronger model", answerAttempts, why)
	}
	r.warn(fold.CodeMisfit, "the answer does not fit its schema: "+why.Error(), r.prompts.Misfit+"\n"+why.Error())
	r.answered = false
	return Rest{}, false, nil
}

// A run is an agent at work on a turn. What must outlast it is in the log.
type run struct {
	*memory
	turn  *Turn
	calls calls.Runner

	// above lists the agents whose policy also binds this session, outermost first.
	// They and task are set only in a sub-agent's session.
	above []*Agent
	task  *event.Hierarchy
	// scope is set when the agent works for another handler. Direct adds that the
	// handler makes the calls itself, so handovers and skills do not apply.
	scope  *Scope
	direct bool

	// agent is the one in charge, after any handover. The rest follows from it.
	agent   *Agent
	model   model.Model
	limits  Limits
	prices  Prices
	prompts Prompts
	system  string
	catalog *catalog.Catalog
	tools   catalog.Selector
	page    preparedPage
	// lessons are what past requests teach the ranking, once they have been recalled.
	lessons  []index.Example
	recalled bool

	// answered says that the model has written an answer in this run, and
	// overflowed that the last request was refused as too large.
	answered, overflowed bool
	// told holds what this run has already told its children.
	told map[string]bool
}

// memory is what a run has read from the log. A long session's is kept for its
// next run, which then reads only what is new.
type memory struct {
	// first is the agent that was called.
	first    *Agent
	state    *fold.State
	allowed  fold.Allowed
	memo     model.Memo
	lastSent lastSent
}

// Below keepAfterEvents, reading the log costs too little to spend memory on.
const keepAfterEvents = 100

func newRun(t *Turn, first *Agent, scope *Scope, known *memory) *run {
	if known == nil || known.first != first {
		options := fold.Options{Created: t.Info().Created, Heeds: first.Heeds}
		if scope != nil {
			options.Scoped, options.Through, options.History = true, scope.Through, scope.History
		}
		known = &memory{first: first, state: fold.New(t, options)}
	}
	r := &run{memory: known, turn: t, scope: scope}
	r.calls = t.callRunner(r, r.state, &r.allowed)
	return r
}

// work runs body within the time limit, and settles the open calls if it is cut short.
func (r *run) work(ctx context.Context, body func(*run, context.Context) (Rest, error)) (Rest, error) {
	limit := r.limitsFor(r.first).Time
	timedOut := overLimit("time", limit)
	ctx = visit.Begin(ctx, r.turn.caller, rootOf(r.turn.Info())) // a handler may have passed a context of its own
	ctx, cancel := context.WithDeadlineCause(ctx, r.turn.Began().Add(limit), timedOut)
	defer cancel()
	defer r.calls.Close()

	rest, err := body(r, ctx)
	if cause := context.Cause(ctx); errors.Is(cause, ErrStopped) || err != nil && errors.Is(cause, timedOut) {
		r.calls.Abandon(ctx, cause)
		rest, err = Rest{}, cause
	}
	rest.Topics = r.first.Signals
	return rest, err
}

// refresh takes in what has happened since the last step: new events, a
// handover, and changes to the tools.
func (r *run) refresh(ctx context.Context) error {
	r.state.Sync(r.turn)
	if err := cmp.Or(context.Cause(ctx), r.state.Err()); err != nil {
		return err
	}
	agent, err := r.inCharge()
	if err != nil {
		return err
	}
	if agent != r.agent {
		r.putInCharge(agent)
	}
	r.catalog, err = agent.loadCatalog(ctx, r.overseers())
	r.calls.Window = r.window()
	if err == nil && (r.catalog.Writes() || len(agent.Team) > 0) {
		r.turn.couldWrite.Store(true)
	}
	return err
}

// putInCharge takes on an agent's settings, as the agents above it bound them.
func (r *run) putInCharge(agent *Agent) {
	r.agent, r.limits, r.prompts, r.prices = agent, r.limitsFor(agent), agent.Prompts.filled(), agent.Prices
	r.model = r.chosenModel(agent)
	r.system = ""
	top := agent
	for _, above := range slices.Backward(r.overseers()) {
		inherited := Prices{}
		maps.Copy(inherited, above.Prices)
		maps.Copy(inherited, r.prices)
		top, r.prices = above, inherited
	}
	r.calls.Settings = calls.Settings{
		AgentName: agent.Name, AutoApprover: top.Approval.Auto, Expiry: cmp.Or(top.Approval.Expiry, agent.Approval.Expiry),
		NoPreview: top.Approval.NoPreview || agent.Approval.NoPreview, CallTime: r.limits.CallTime, PlainResults: model.InfoOf(r.model).ParsesResults,
		InvalidPrompt: r.prompts.Invalid, MalformedPrompt: r.prompts.Malformed,
	}
}

// warn logs a failure that the run survives. A note goes to the model.
func (r *run) warn(code, message, note string) {
	r.calls.Emit(event.Error{Code: code, Message: message, Note: note, Recoverable: true})
}
