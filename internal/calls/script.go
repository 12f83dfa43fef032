package calls

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/tool"
)

// This file runs a script, such as a program, against the log.
//
// The script runs for real until it wants a write. It then goes on as a
// rehearsal, in which reads are made and writes are held; those become a change
// set. Once that is answered the script is started afresh, is fed the logged
// results up to its first write, and goes on for real. A write is then sent only
// if it equals the next held one.

const (
	// mostCalls bounds the calls of one script, with those of its present rehearsal.
	mostCalls = 20_000
	// deepestScript bounds scripts that call scripts.
	deepestScript = 8
)

// A player is one run of a script. It is only a shortcut: the same follows from the log.
type player struct {
	script.Script
	// step is what the script wants, and replies is what it gets so far.
	step    script.Step
	replies []script.Reply
	// failed says that a write of this step has failed, which holds the step's other writes.
	failed bool
	// made counts the real calls that the script has been told of.
	made int
	// rehearsal is set once a write is held.
	rehearsal *rehearsal
}

// AwaitScript is the [Await] of a tool with a script.
func (r *Runner) AwaitScript(ctx context.Context, c *fold.Call) (wait Wait, ready bool, err error) {
	in := cmp.Or(c.Inner, new(fold.Inner))
	held := in.Held()
	switch {
	case len(in.Made.Open()) > 0:
		wait, err = r.advance(ctx, in.Made.Open())
	case len(in.Rehearsed.Open()) > 0:
		wait, err = r.advance(ctx, in.Rehearsed.Open())
	case r.calledOffWithin(c):
		r.Withdraw(ctx, c, "the user wrote a new message")
	case len(held) > 0 && held[0].Set == nil && !held[0].Ended():
		wait, err = r.propose(ctx, held, nil)
	case len(held) > 0 && held[0].Set != nil && held[0].Set.Waiting > 0:
		wait = r.awaitSet(ctx, held[0].Set)
	case len(held) > 0 && held[0].Set != nil && held[0].Set.Continues == "" && held[0].Set.Denied():
		r.deny(ctx, c, held)
	case len(held) > 0 && held[0].Set != nil && !held[0].Ended() && held[0].Set.FailedBefore(held[0]) > 0:
		r.void(ctx, held, "an earlier change failed")
	default:
		ready, err = r.play(ctx, c)
	}
	return wait, ready, err
}

// calledOffWithin reports whether a person's words have ended a script: by
// withdrawing one of its calls, or by arriving while it was held up.
func (r *Runner) calledOffWithin(c *fold.Call) bool {
	return r.State.Interrupts(c, 0) && r.Overtaken || r.State.HeldUp(c) && r.State.Interrupts(c, c.Seq)
}

// deny ends a script whose change set was denied. It is not told, so it cannot try another way.
func (r *Runner) deny(ctx context.Context, c *fold.Call, held []*fold.Call) {
	reason := ""
	if answer := cmp.Or(held[0].Set.Answer, held[0].Answer); answer != nil {
		reason = answer.Reason
	}
	for _, row := range slices.Clone(held) {
		if !row.Ended() {
			r.end(ctx, row, event.CallDenied, denied)
		}
	}
	r.end(ctx, c, event.CallDenied, strings.TrimSpace("The changes were not approved, so the program ended there. "+reason))
}

// play runs a script until it needs calls that the log lacks, which it logs, or until it is over.
func (r *Runner) play(ctx context.Context, c *fold.Call) (over bool, err error) {
	p, err := r.playerOf(ctx, c)
	for p != nil && err == nil {
		var reply *script.Reply
		switch {
		case len(p.step.Requests) == 0 && p.rehearsal != nil:
			r.endRehearsal(c, p)
			return false, nil
		case len(p.step.Requests) == 0:
			r.voidHeld(ctx, c, "the program ended first")
			return true, nil
		case len(p.replies) == len(p.step.Requests):
			err = r.feed(ctx, p)
			continue
		case p.rehearsal != nil:
			reply, err = r.rehearse(ctx, c, p)
		default:
			reply, err = r.perform(ctx, c, p)
		}
		if reply == nil {
			break
		}
		p.replies = append(p.replies, *reply)
	}
	return false, err
}

// playerOf returns the script's run so far, or starts one. It is nil if the call has failed.
func (r *Runner) playerOf(ctx context.Context, c *fold.Call) (*player, error) {
	if p := r.players[c.ID]; p != nil {
		return p, nil
	}
	depth := 0
	for above := c.Parent; above != nil; above = above.Parent {
		depth++
	}
	p := new(player)
	err := fmt.Errorf("programs may call programs only %d deep", deepestScript)
	if depth < deepestScript {
		err = fault.Guard(r.Logger, "the program", func() (err error) {
			setup := script.Setup{Arguments: c.Final, Seed: c.ID, Began: c.Started, Host: host{ctx, r, c}}
			p.Script, err = r.Agent.Tool(ctx, c).Script(ctx, setup)
			return err
		})
	}
	if err != nil {
		if ctx.Err() == nil {
			r.end(ctx, c, event.CallFailed, err.Error())
		}
		return nil, context.Cause(ctx)
	}
	if r.players == nil {
		r.players = map[string]*player{}
	}
	r.players[c.ID] = p
	return p, r.feed(ctx, p)
}

// feed gives a script its replies, and takes its next step.
func (r *Runner) feed(ctx context.Context, p *player) error {
	err := fault.Guard(r.Logger, "the program", func() (err error) {
		p.step, err = p.Next(ctx, p.replies)
		return err
	})
	p.replies, p.failed = nil, false
	if err != nil && ctx.Err() == nil {
		p.step = script.Step{Failure: err.Error()}
	}
	return context.Cause(ctx)
}

// closePlayer frees a call's script, if it has one.
func (r *Runner) closePlayer(callID string) {
	if p := r.players[callID]; p != nil {
		p.Close()
		delete(r.players, callID)
	}
}

// Close frees the scripts, so that a session that rests holds no memory.
func (r *Runner) Close() {
	for callID := range r.players {
		r.closePlayer(callID)
	}
}

// A kind is how a script's request is treated.
type kind int

const (
	aRead    kind = iota // or a tool that does not exist, whose call is rejected
	aWrite               // held in a rehearsal
	aSleep               // skipped in a rehearsal
	aDisplay             // skipped in a rehearsal
	aScript              // ends a rehearsal, and has sets of its own
)

// request returns a script's request as a call, and its kind.
func (r *Runner) request(ctx context.Context, c *fold.Call, want script.Request) (event.CallRequested, kind) {
	call := event.CallRequested{Action: event.Action{Tool: want.Tool, Parent: c.ID}, Arguments: want.Arguments, Query: want.Query, Uses: want.Uses}
	if want.Sleep > 0 {
		call.Tool, call.Arguments = catalog.OwnName(WaitName), fmt.Appendf(nil, `{"seconds":%v}`, want.Sleep.Seconds())
		return call, aSleep
	}
	t := r.Agent.Related(ctx, c, want.Tool)
	if t.Tool == nil {
		return call, aRead
	}
	call.Tool, call.Operation = t.Name, t.Operation
	switch {
	case t.Script != nil:
		return call, aScript
	case t.Await != nil && t.Refusal == "":
		return call, aSleep
	case t.writes():
		return call, aWrite
	case t.Display:
		return call, aDisplay
	}
	return call, aRead
}

// perform returns the reply to a script's next real request. If the log has none
// yet, it logs the call and returns nil, or begins a rehearsal.
func (r *Runner) perform(ctx context.Context, c *fold.Call, p *player) (*script.Reply, error) {
	call, kind := r.request(ctx, c, p.step.Requests[len(p.replies)])
	in := cmp.Or(c.Inner, new(fold.Inner))
	switch {
	case kind == aWrite && p.failed:
		return &script.Reply{Error: "Not tried, since an earlier change failed."}, nil
	case p.made < len(in.Made.All()):
		logged := in.Made.All()[p.made]
		if kind == aScript && logged.Result.Status == event.CallDenied { // the caller must not catch that and try another way
			r.end(ctx, c, event.CallDenied, logged.Result.Error)
			return nil, nil
		}
		p.made++
		p.failed = p.failed || kind == aWrite && (logged.Result.Status == event.CallFailed || logged.Result.Status == event.CallUnknown)
		return r.replay(ctx, c, logged, call)
	case p.made >= mostCalls:
		r.end(ctx, c, event.CallFailed, tooManyCalls)
	case kind != aWrite && call.Uses != nil:
		r.end(ctx, c, event.CallFailed, "The program passed the id from a change that has no result to "+call.Tool+", so it ended there.")
	case kind != aWrite:
		if kind == aScript {
			r.voidHeld(ctx, c, "the program did something else")
		}
		r.logReads(ctx, c, p, mostCalls-p.made)
	default:
		released, err := r.release(ctx, c, call)
		if !released && err == nil {
			r.voidHeld(ctx, c, "the program did something else")
			p.rehearsal = newRehearsal()
			return r.rehearse(ctx, c, p)
		}
		return nil, err
	}
	return nil, nil
}

var tooManyCalls = fmt.Sprintf("The program was ended at the limit of %d calls. Do the work in parts.", mostCalls)

// logReads logs the script's next request with the reads that follow it, so that
// those run side by side. It logs at most room calls.
func (r *Runner) logReads(ctx context.Context, c *fold.Call, p *player, room int) {
	var events []event.Event
	for _, want := range p.step.Requests[len(p.replies):] {
		call, kind := r.request(ctx, c, want)
		if len(events) > 0 && (kind != aRead || call.Uses != nil) || len(events) == room {
			break
		}
		call.CallID, call.Rehearsal = ids.New("call_"), p.rehearsal != nil
		events = append(events, call)
	}
	r.Emit(events...)
}

// replay returns a logged call's result as the reply to a request, which must be the same call.
func (r *Runner) replay(ctx context.Context, c, logged *fold.Call, call event.CallRequested) (*script.Reply, error) {
	// A write with ids was compared when it was released, with those filled in.
	if logged.Tool != call.Tool || logged.Requested.Uses == nil && !jsonptr.Equal(logged.Arguments, call.Arguments) {
		r.end(ctx, c, event.CallFailed, fmt.Sprintf("The program cannot go on: before it waited it called %s, and now it makes another call there. Its tools or files have changed.", logged.Tool))
		return nil, nil
	}
	if hasNoResult(logged) {
		return &script.Reply{Placeholder: logged.ID}, nil
	}
	ended := logged.Result
	value, err := r.valueOf(ctx, ended)
	if err != nil {
		return nil, err
	}
	return &script.Reply{Value: value, Status: ended.HTTPStatus, Header: ended.HTTPHeader, Error: ended.Error}, nil
}

// hasNoResult reports whether a row was left out, or happened but lost its reply.
func hasNoResult(c *fold.Call) bool {
	leftOut := c.Result.Status == event.CallDenied && (c.Set != nil || c.Requested.Uses != nil)
	return leftOut || c.Result.Status == event.CallOK && c.OutcomeAsked
}

func (r *Runner) voidHeld(ctx context.Context, c *fold.Call, why string) {
	if c.Inner != nil {
		r.void(ctx, c.Inner.Held(), why)
	}
}

// ScriptResult is the result of a tool whose script is over.
func (r *Runner) ScriptResult(_ context.Context, call tool.Call) (tool.Result, error) {
	last := r.players[call.ID].step
	r.closePlayer(call.ID)
	lines := []string{last.Failure, summary(r.State.Call(call.ID))}
	if last.Printed != "" {
		lines = append(lines, "Printed:\n"+last.Printed)
	}
	note := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	return tool.Result{Value: last.Value, Failed: last.Failure != "", Note: note, Files: last.Files}, nil
}

// host is what a script can read without making a call. See [script.Host].
type host struct {
	ctx    context.Context
	runner *Runner
	call   *fold.Call
}

func (h host) Tool(name string) any {
	if t := h.runner.Agent.Related(h.ctx, h.call, name); t.Tool != nil {
		return t.Tool
	}
	return nil
}

func (h host) Result(ctx context.Context, ref string) (jsontext.Value, error) {
	return h.runner.Session.Result(ctx, ref)
}

func (h host) File(ctx context.Context, name string) (event.Attachment, error) {
	files, err := fold.ReadFiles(ctx, h.runner.Log, h.runner.Log.Info().Base)
	if err != nil {
		return event.Attachment{}, err
	}
	f := files.Find(name)
	if f == nil {
		return event.Attachment{}, fmt.Errorf("the session has no file %.200q; it has %q", name, files.Names())
	}
	return h.runner.Session.Load(ctx, f.Attachment)
}
