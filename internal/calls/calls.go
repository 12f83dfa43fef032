// Package calls takes a call from its arguments to its result. Every call goes
// this way, whether a model, a flow or a handler of the user's makes it:
//
//   - validate.go repairs and checks the arguments
//   - fields.go has a person fill what only they may
//   - approve.go gets consent, or finds that none is needed
//   - sets.go shows the writes of a step together, and sends them in order
//   - plan.go finds what a write will change, and its inverse
//   - effect.go makes the start durable, so that no action happens twice
//   - execute.go runs the tool inside the interceptors
//   - result.go logs what came of it
//
// Some calls make calls of their own, which go the same way: an undo (undo.go)
// and a program (script.go, rehearsal.go).
//
// A [Runner] keeps nothing that matters. It reads where each call stands from
// the fold, logs the next fact, and is called again.
package calls

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/form"
	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/internal/secrets"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// Log is a run's hold on its session. It is safe for concurrent use.
type Log interface {
	fold.Log
	fold.WholeLog
	Info() store.Info
	Emit(...event.Event)
	// Commit makes the emitted events durable. After an error nothing more may be done.
	Commit() error
	// Confirm checks the lease, if the process may have been frozen since that time.
	Confirm(since time.Time) error
	// Aborted is closed once a closing runtime no longer waits for actions in flight.
	Aborted() <-chan struct{}
}

// Agent is whoever owns the tools. Its methods are called from one goroutine.
type Agent interface {
	// Tool returns the tool that a call names.
	Tool(ctx context.Context, c *fold.Call) Tool
	// Related returns a tool, by name or ID, that is used on behalf of a call.
	Related(ctx context.Context, c *fold.Call, name string) Tool
	// Using tells it that a new call is about to use a tool.
	Using(t Tool)
	// StopChildren stops the sub-agents that these calls began.
	StopChildren(ctx context.Context, calls ...*fold.Call)
}

// Session is what a running tool can reach. It is safe for concurrent use.
type Session interface {
	// Load returns a file with its bytes.
	Load(ctx context.Context, f event.Attachment) (event.Attachment, error)
	// Attach logs a file under the next version of its name.
	Attach(ctx context.Context, callID string, f event.Attachment) (event.Artifact, error)
	// Publish checks, masks and logs a display event or a signal from a tool.
	Publish(ctx context.Context, callID string, e event.Event, masker redact.Secrets) error
	// Result returns the whole result of an earlier call, by the id that the model sees.
	Result(ctx context.Context, ref string) (jsontext.Value, error)
	// Past returns the change sets of the session and of its sub-agents.
	Past(ctx context.Context) (*fold.Past, error)
	// RootLog reads the log of the root session, where people answer.
	RootLog(ctx context.Context, after int64) iter.Seq2[event.Event, error]
	// StoredRootLog reads it from the store: without this run's uncommitted events, and with others' newest.
	StoredRootLog(ctx context.Context, after int64) iter.Seq2[event.Event, error]
}

// A Tool is a tool as one agent may use it now.
type Tool struct {
	// Tool is nil if the agent has none of that name.
	*tool.Tool
	Form *form.Form
	// Verdict is the strictest that the agent, or any above it, gives the tool. Views
	// are what they each judge a call by.
	Verdict tool.Verdict
	Views   []View
	// Refusal, if set, says why no call can be made. Missing adds that other
	// settings might supply the tool.
	Refusal string
	Missing bool

	// ForPage says that the tool's questions are for the person's page.
	ForPage bool

	// Own replaces Run for a tool of errand's. It runs in the runner's goroutine,
	// so it may read the state.
	Own tool.Func
	// Await is set for a tool that rests. Alone adds that the calls after it wait for it.
	Await Await
	Alone bool
}

// Await is called at each step of a started call, until it says that the tool is
// ready to give its result.
type Await func(ctx context.Context, c *fold.Call) (w Wait, ready bool, err error)

func (t Tool) writes() bool { return t.Tool != nil && !t.ReadOnly }

// Wait says what the calls wait for. The zero value means that they have moved on.
type Wait struct {
	For event.Wait
	// Until is when to look again without any input.
	Until time.Time
}

// and combines what two calls wait for. A child at work outranks a person, since
// the session will move again by itself, and a person outranks a timer.
func (w Wait) and(other Wait) Wait {
	if w.For == "" || other.For == event.ForChild || w.For == event.ForTimer && other.For != "" {
		w.For = other.For
	}
	w.Until = Earlier(w.Until, other.Until)
	return w
}

// Earlier returns the earlier of two times, where zero means never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Settings are those of the agent in charge.
type Settings struct {
	// AgentName is part of what an approval is bound to.
	AgentName string
	// AutoApprover, if set, approves every request and is recorded as who did.
	AutoApprover string
	// Expiry denies a request that has waited this long.
	Expiry time.Duration
	// NoPreview turns off the reads of old values.
	NoPreview bool
	// CallTime bounds one call.
	CallTime time.Duration
	// Window is the model's, in tokens. It bounds the text of a result.
	Window int
	// PlainResults keeps results as JSON, for a model that is code.
	PlainResults bool
	// InvalidPrompt heads the faults of arguments, and MalformedPrompt follows why they could not be read.
	InvalidPrompt, MalformedPrompt string
}

// Shared is what all the runs of one runtime have in common.
type Shared struct {
	// Rewrite and Wrap are the interceptors of arguments and of calls, outermost first.
	Rewrite []func(context.Context, tool.Call) (jsontext.Value, error)
	Wrap    []func(tool.Func) tool.Func
	Logger  *slog.Logger
	Secrets *secrets.Vault
}

// A Runner moves one session's open calls on.
type Runner struct {
	Settings
	*Shared
	Log     Log
	State   *fold.State
	Agent   Agent
	Session Session
	// Root is the session at the top of the tree, to which secrets and approvals belong.
	Root string
	// Allowed is brought up to date only when a call would ask.
	Allowed *fold.Allowed
	// MayPostpone is set by a caller who commits soon after a step's last call. It
	// reports whether what has been emitted can wait until then.
	MayPostpone func() bool

	// Overtaken is set once a person's new words have withdrawn a call.
	Overtaken bool

	// allowedAt is how many events the state had when Allowed was last read.
	allowedAt int
	// players holds the scripts under way, by call.
	players map[string]*player
	// files is set while a set is made, so that its rows do not all take the same file.
	files *sharedFiles
	// lastBatch is the set whose row was judged last.
	lastBatch *batch
}

// A job is a call that is being cleared to run, or runs. It holds all that
// running needs, so that jobs can run side by side without reading the state.
type job struct {
	tool Tool
	call tool.Call
	// state is the call in the fold. A read that runs beside others does not use it.
	state *fold.Call
	// parent is the id of the call that made this one, and delays how often it was put off.
	parent string
	delays int
	// shown is the request as a person would see it now. Ask points to it if they must.
	shown event.ApprovalRequested
	ask   *event.ApprovalRequested
	// approvers holds the lists of roles whose approval the rules demand.
	approvers [][]string
	// allowedBy is whose "always" covers it.
	allowedBy string
	// change is what a write will do, and moved how the thing differs from its row.
	change *tool.Change
	moved  string
	// given is the value as the tool gave it, beneath the interceptors, for a preview.
	given atomic.Pointer[jsontext.Value]
	// ref is the id that the model sees, and request what the person asked for.
	ref, request string
	// editNote tells the model of a person's edit, and problems are that edit's faults.
	editNote string
	problems []event.Problem
	// mayHaveHappened says so of an earlier attempt. Repeated adds that no person has said to try again.
	mayHaveHappened, repeated bool
	// masker hides the session's secrets in whatever the tool gives.
	masker redact.Secrets
	// began is set beforehand only for a tool that has rested, whose start is logged.
	began time.Time
}

func (r *Runner) newJob(c *fold.Call, t Tool) *job {
	info := r.Log.Info()
	j := &job{
		tool: t, ref: c.Ref, request: r.State.Kept().Request, state: c, parent: c.Action().Parent, delays: c.Delays,
		mayHaveHappened: c.MayHaveHappened(), repeated: c.Running || c.Uncertain,
		call: tool.Call{ID: c.ID, Session: info.ID, Owner: info.Owner, Tool: t.Tool, Arguments: c.Final},
	}
	if c.Requested != nil {
		j.call.Query = c.Requested.Query
	}
	if c.Job != nil {
		j.call.Job = c.Job.Job
	}
	return j
}

func (j *job) action() event.Action {
	return event.Action{CallID: j.call.ID, Tool: j.tool.Name, Operation: j.tool.Operation, Parent: j.parent}
}

// parallelCalls bounds the reads that run at once.
const parallelCalls = 16

// WaitName is that of the tool with which a model, or a script, rests for a time.
const WaitName = "wait"

// Step takes the next calls as far as they can go: several reads together, or
// one write. It returns a Wait only when all of them can do nothing but wait.
func (r *Runner) Step(ctx context.Context) (Wait, error) {
	before := r.State.Applied()
	wait, err := r.advance(ctx, r.State.Calls())
	if err != nil || r.State.Applied() > before {
		return Wait{}, err
	}
	return r.spend(ctx, wait)
}

// advance moves on the first of some calls and, if it changes nothing, those like
// it that follow. A write therefore waits for all before it, and all after it wait.
func (r *Runner) advance(ctx context.Context, open []*fold.Call) (wait Wait, err error) {
	var jobs []*job
	for i, c := range open {
		if c.Ended() {
			continue
		}
		t := r.Agent.Tool(ctx, c)
		alone := t.writes() || t.Alone || c.Set != nil
		if alone && i > 0 {
			break
		}
		if t.writes() {
			return r.advanceWrite(ctx, c, open)
		}
		j, waits, err := r.clear(ctx, c)
		if err != nil {
			return Wait{}, err
		}
		if j != nil && (j.ask == nil || r.askAlone(ctx, j)) {
			jobs = append(jobs, j)
		}
		wait = wait.and(waits)
		if alone {
			break
		}
	}
	if len(jobs) > 0 {
		return Wait{}, r.run(ctx, jobs)
	}
	return wait, nil
}

// run logs that the jobs start, runs them, and commits their results.
func (r *Runner) run(ctx context.Context, jobs []*job) error {
	masker, err := r.Secrets.Masker(context.WithoutCancel(ctx), r.Root)
	if err != nil {
		return err
	}
	var started []event.Event
	for _, j := range jobs {
		j.masker = masker
		if j.began.IsZero() {
			started = append(started, event.CallStarted{Action: j.action(), Arguments: j.call.Arguments, Undo: r.inverse(ctx, j, nil)})
		}
	}
	announced := func() {}
	if len(started) == 1 && len(jobs) == 1 && jobs[0].isLocalRead() && r.mayPostpone() {
		announced = beginRead(r.Log, started[0])
	} else if len(started) > 0 {
		err = Begin(r.Log, started...)
	}
	if err != nil {
		return err
	}
	r.State.Sync(r.Log)
	// A tool that rests is taken on by the next step, as it would be after a crash.
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.tool.Await != nil && j.began.IsZero() })
	if len(jobs) == 1 {
		r.execute(ctx, jobs[0])
	} else {
		r.executeTogether(ctx, jobs)
	}
	announced()
	// A set ends in the commit of its last result, since a flow would not come back for that.
	r.State.Sync(r.Log)
	r.EndSets()
	if r.endsInRead(jobs) && r.mayPostpone() {
		return nil // a crash before that commit only repeats the read
	}
	err = r.Log.Commit()
	r.State.Sync(r.Log)
	return err
}

func (r *Runner) mayPostpone() bool { return r.MayPostpone != nil && r.MayPostpone() }

// endsInRead reports whether the jobs were one plain read, and no call is left.
func (r *Runner) endsInRead(jobs []*job) bool {
	return len(jobs) == 1 && len(r.State.Calls()) == 0 && jobs[0].isPlainRead()
}

func (j *job) isPlainRead() bool { return !j.tool.writes() && j.tool.Own == nil && j.tool.Await == nil }

// isLocalRead reports whether a job is a plain read that has no address, and that nobody was asked about.
func (j *job) isLocalRead() bool {
	return j.isPlainRead() && j.tool.Target == nil && !j.tool.Display && j.state.Shown == nil && j.ask == nil && j.call.Reply == nil
}

func (r *Runner) executeTogether(ctx context.Context, jobs []*job) {
	execute := func(j *job) {
		r.execute(ctx, j)
		if j.parent == "" { // a slow read holds back no other's result, but a program's many share a commit
			_ = r.Log.Commit() // the commit after the last job reports the error
		}
	}
	var running sync.WaitGroup
	slots := make(chan struct{}, parallelCalls)
	for _, j := range jobs {
		if j.tool.Own != nil || j.tool.Display { // these take effect in order
			execute(j)
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			execute(j)
		})
	}
	running.Wait()
}

// Abandon gives every open call a result, so that the session can go on after a stop.
func (r *Runner) Abandon(ctx context.Context, cause error) {
	r.State.Sync(r.Log)
	for len(r.State.Calls()) > 0 { // a person's call may be waiting its turn
		open := slices.DeleteFunc(slices.Clone(r.State.Calls()), (*fold.Call).Ended)
		r.Agent.StopChildren(ctx, open...)
		for _, c := range open {
			r.Withdraw(ctx, c, cause.Error())
		}
	}
	r.EndSets()
}

// Emit logs events and applies them to the state.
func (r *Runner) Emit(events ...event.Event) {
	r.Log.Emit(events...)
	r.State.Sync(r.Log)
}
