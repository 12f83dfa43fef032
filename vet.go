package errand

import (
	"cmp"
	"context"
	"fmt"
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
	if it == nil && c.args != nil {
		if r.interrupted() {
			r.withdraw(c, "its tool is gone")
			return nil, Rest{}, nil
		}
		return nil, Rest{}, invalid("the call to %s cannot go on, because the agent no longer has that tool: resume with the tools that the session began with", c.Tool)
	}
	if c.running && !it.tool.ReadOnly && !it.tool.Idempotent {
		r.emit(askOutcome(actionOf(c.ID, it.tool), c.args, "errand stopped while it was running"))
		return nil, Rest{}, nil
	}

	j := &job{item: it, ref: c.Ref, edited: c.edited, repeated: c.running || c.uncertain, request: r.Request}
	if ok, err := r.settleArguments(ctx, c, j); !ok {
		return nil, Rest{}, err
	}
	if ok, err := r.fillFields(ctx, c, j); !ok {
		return nil, Rest{}, err
	}
	if !r.approved(ctx, c, j) && !r.approve(ctx, c, j) {
		return nil, Rest{}, nil
	}
	return j, Rest{}, r.openFiles(ctx, j)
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
	return tool.Call{ID: c.ID, Session: r.turn.info.ID, Owner: r.turn.info.Owner, Tool: it.tool, Arguments: c.args}
}

// settleArguments puts the call's final arguments in the job, or rejects it.
// The model's arguments are rewritten once; after that the log has them.
func (r *run) settleArguments(ctx context.Context, c *call, j *job) (ok bool, err error) {
	it := j.item
	reject := func(reason string, problems ...event.Problem) (bool, error) {
		r.emit(event.CallRejected{Action: r.actionFor(c), Arguments: c.Arguments, Reason: reason, Problems: problems})
		return false, nil
	}
	switch {
	case it == nil:
		return reject(r.unknownTool(c.Tool))
	case it.err != nil:
		return reject("this tool cannot be used: " + it.err.Error())
	case !j.repeated && !r.permits(ctx, it):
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
			return false, nil
		}
	case c.edited && request.Kind == "" && !c.running:
		j.call.Arguments = c.approved
		if problems := it.form.Check(c.approved); problems != nil {
			// The person gets to try again; the model is not to blame.
			r.warn("invalid_edit", "the edited arguments are not valid: "+listProblems(problems), "")
			j.call.Arguments, c.approved = c.args, nil
		}
	case c.args == nil:
		if !it.standing && !r.isOffered(it.tool.Name) {
			r.offerMatches([]index.Match{{Tool: it.tool, Reason: "the model called it by name"}})
		}
		j.call.Arguments = it.form.FromModel(c.Arguments)
		if j.call.Arguments, err = r.rt.interceptArguments(ctx, j.call); err != nil {
			return reject(err.Error())
		}
		if problems := it.form.Check(j.call.Arguments); problems != nil {
			return reject(r.prompts.Invalid, problems...)
		}
	}
	return true, nil
}
