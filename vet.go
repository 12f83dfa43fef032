package errand

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/index"
)

// vet takes a call through validation, a person's fields and approval. It
// returns a job if the call may run now, and otherwise what it waits for, or
// neither if it has logged something that moves the call on.
func (r *run) vet(ctx context.Context, c *call) (*job, Rest, error) {
	if c.child != nil {
		rest, err := r.tendChild(ctx, c)
		return nil, rest, err
	}
	if c.request != nil && c.answer == nil {
		return nil, r.await(c), nil
	}
	if c.answer != nil && r.endedByAnswer(c) {
		return nil, Rest{}, nil
	}
	it := r.lookup(c.Tool)
	if r.overtakes(c, it) {
		r.withdraw(c, "the user wrote a new message before it was sent")
		return nil, Rest{}, nil
	}
	if it == nil && c.args != nil && r.catalog.denied[c.Tool] {
		r.reject(c, r.unknownTool(c.Tool))
		return nil, Rest{}, nil
	}
	if it == nil && c.args != nil {
		return nil, Rest{}, invalid("the call to %s cannot go on, because the agent no longer has that tool: resume with the tools that the session began with", c.Tool)
	}
	if c.running && !it.tool.ReadOnly && !it.tool.Idempotent {
		r.emit(askOutcome(actionOf(c.ID, it.tool), c.args, "errand stopped while it was running"))
		return nil, Rest{}, nil
	}

	j := &job{item: it, ref: c.Ref, repeated: c.running || c.uncertain, request: r.Request}
	if !r.settleArguments(ctx, c, j) {
		return nil, Rest{}, nil
	}
	if j.problems == nil {
		if ok, err := r.fillFields(ctx, c, j); !ok {
			return nil, Rest{}, err
		}
	}
	if ok, err := r.approve(ctx, c, j); !ok {
		return nil, Rest{}, err
	}
	j.editNote = r.editNote(c, j.call.Arguments)
	return j, Rest{}, r.openFiles(ctx, j)
}

// overtakes reports whether a person's new words withdraw a call that has been
// held up. They may well be "never mind", so the model must read them first.
func (r *run) overtakes(c *call, it *item) bool {
	if !r.interrupted() {
		return false
	}
	newer := func(e event.Event) bool { return withdraws(e) && e.Head().Seq > c.seq }
	delayed := c.delayed && (slices.ContainsFunc(r.inbox, newer) || slices.ContainsFunc(r.untaken, newer))
	return c.answer != nil || delayed && (it == nil || !it.tool.ReadOnly)
}

// editNote tells the model of a person's edit, without the fields that are the person's own.
func (r *run) editNote(c *call, args jsontext.Value) string {
	if !c.edited {
		return ""
	}
	if r.catalog == nil || r.lookup(c.Tool) == nil || r.lookup(c.Tool).err != nil {
		return "The user changed the arguments."
	}
	for _, field := range slices.Backward(r.lookup(c.Tool).form.Fields(args)) {
		args = jsonptr.Delete(args, field.Pointer)
	}
	return "The user changed the arguments to " + string(args)
}

// reject ends a call that cannot be made.
func (r *run) reject(c *call, reason string, problems ...event.Problem) {
	if c.running || c.uncertain || c.retried {
		r.end(c, event.CallUnknown, outcomeUnknown+" It could not be tried again: "+reason)
		return
	}
	r.emit(event.CallRejected{Action: r.actionFor(c), Arguments: c.Arguments, Reason: reason, Problems: problems})
}

// await keeps a call waiting for its answer, unless the time for that is past.
func (r *run) await(c *call) Rest {
	expires := requestOf(c.request).expires
	switch {
	case r.interrupted():
		r.withdraw(c, "the user wrote a new message instead of answering")
	case !expires.IsZero() && !time.Now().Before(expires):
		r.refuse(c, event.CallDenied, "The call was not run: nobody approved it in time.")
	default:
		return Rest{For: event.ForPerson, WakeAt: expires}
	}
	return Rest{}
}

// endedByAnswer gives the call its result if the person's answer is one.
func (r *run) endedByAnswer(c *call) bool {
	request, _ := c.request.(event.InputRequested)
	outcome, _ := jsonptr.Get(c.answer.Value, "/outcome")
	switch denied := c.answer.Decision == event.Deny; {
	case request.Kind == event.AskQuestion:
		return false // the tool hears even of a refusal
	case request.Kind != event.AskOutcome && denied:
		r.refuse(c, event.CallDenied, strings.TrimSpace("The user denied this call, so it was not run. "+c.answer.Reason))
	case request.Kind != event.AskOutcome || jsonptr.Text(outcome) == event.OutcomeRetry:
		return false
	case denied:
		r.end(c, event.CallUnknown, outcomeUnknown)
	case jsonptr.Text(outcome) == event.OutcomeHappened:
		r.end(c, event.CallOK, "The user confirms that this action happened. Its response was lost.")
	default:
		r.end(c, event.CallFailed, "The user confirms that this action did not happen.")
	}
	return true
}

func askOutcome(action event.Action, args jsontext.Value, why string) event.InputRequested {
	return event.InputRequested{
		RequestID: NewID("req_"), Action: action, Kind: event.AskOutcome, Arguments: args,
		Message: fmt.Sprintf("The outcome of %s is unknown (%s). Did it happen?", cmp.Or(action.Operation, action.Tool), clip.Text(why, 500)),
		Schema: jsontext.Value(`{"type":"object","properties":{"outcome":{"type":"string","oneOf":[` +
			`{"const":"` + event.OutcomeHappened + `","title":"It happened"},` +
			`{"const":"` + event.OutcomeNotHappened + `","title":"It did not happen"},` +
			`{"const":"` + event.OutcomeRetry + `","title":"Try again"}]}},"required":["outcome"]}`),
	}
}

func (r *run) toolCall(c *call, it *item) tool.Call {
	return tool.Call{ID: c.ID, Session: r.turn.Info().ID, Owner: r.turn.Info().Owner, Tool: it.tool, Arguments: c.args}
}

// settleArguments puts the call's final arguments in the job, or rejects it.
// Arguments are rewritten when they are new; after that the log has them.
func (r *run) settleArguments(ctx context.Context, c *call, j *job) bool {
	it := j.item
	reject := func(reason string, problems ...event.Problem) bool {
		r.reject(c, reason, problems...)
		return false
	}
	switch {
	case it == nil:
		return reject(r.unknownTool(c.Tool))
	case it.err != nil:
		return reject("this tool cannot be used: " + it.err.Error())
	case r.verdict(ctx, it) == tool.Refused:
		return reject("this agent may not use " + c.Tool + " now.")
	case c.Malformed != "":
		return reject(strings.TrimSpace(c.Malformed + " " + r.prompts.Malformed))
	}
	j.call = r.toolCall(c, it)
	request, _ := c.request.(event.InputRequested)
	switch {
	case request.Kind == event.AskQuestion:
		j.call.Reply = &tool.Reply{Value: c.answer.Value, Declined: c.answer.Decision == event.Deny, State: request.State}
		if r.rt.secrets.lost(r.rootSession(), c.ID, c.answer.Value) {
			request.RequestID = NewID("req_")
			r.emit(request)
			return false
		}
	case c.edit != nil:
		j.call.Arguments = c.edit
		rewritten, err := r.rt.interceptArguments(ctx, j.call)
		if err != nil {
			j.problems = []event.Problem{{Message: err.Error()}}
			return true
		}
		if !jsonptr.Equal(rewritten, c.edit) {
			j.call.Arguments = rewritten
		}
		j.problems = it.form.Check(j.call.Arguments)
		return true
	case c.args == nil:
		if !it.standing && !r.isOffered(it.tool.Name) {
			r.offerMatches([]index.Match{{Tool: it.tool, Reason: "the model called it by name"}})
		}
		j.call.Arguments = it.form.FromModel(c.Arguments)
		rewritten, err := r.rt.interceptArguments(ctx, j.call)
		if err != nil {
			return reject(err.Error())
		}
		j.call.Arguments = rewritten
	}
	// The schema may have changed while the call waited.
	if problems := it.form.Check(j.call.Arguments); problems != nil {
		return reject(r.prompts.Invalid, problems...)
	}
	return true
}
