package calls

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/person"
	"github.com/errand/errand/tool"
)

// signedIn reports whether a call has the credentials that it needs. This comes
// before approval, since a write's old values are read as that person.
func (r *Runner) signedIn(ctx context.Context, c *fold.Call, j *job) bool {
	if j.tool.SignIn == nil {
		return true
	}
	var answer jsontext.Value
	if asksSignIn(c) && r.isOwner(c.Answer.Caller) && !r.Secrets.Lost(r.Root, c.ID, c.Answer.Value) {
		answer = r.Secrets.Reveal(r.Root, c.ID, c.Answer.Value)
	}
	err := fault.Guard(r.Logger, "the tool", func() error { return j.tool.SignIn(ctx, j.call, answer) })
	need, asks := errors.AsType[*tool.SignIn](err)
	switch {
	case err == nil || ctx.Err() != nil: // running it will tell why the run has ended
		return true
	case !asks && j.mayHaveHappened:
		r.Emit(askOutcome(j, "it could not be sent again: "+err.Error()))
	case !asks:
		r.endUnsent(ctx, c, event.CallFailed, "The call was not run: "+err.Error())
	case r.askedSignIn(c, need.Service, declined):
		r.endUnsent(ctx, c, event.CallDenied, notSignedIn)
	case j.tool.writes() || !r.askedSignIn(c, need.Service, waits): // reads that run together share one request
		r.Emit(askSignIn(j, need))
	}
	return false
}

// isOwner keeps anybody else who may answer, such as the operator, from attaching their own account.
func (r *Runner) isOwner(caller string) bool {
	owner := r.Log.Info().Owner
	return caller == "" || owner == "" || caller == owner || caller == person.Of(owner, r.Root)
}

func asksSignIn(c *fold.Call) bool { return c.Asked != nil && c.Asked.Kind == event.AskSignIn }

const notSignedIn = "The user did not sign in, so the call was not run."

// askedSignIn reports whether a call beside c has asked for a sign-in to a service, and is in some state.
func (r *Runner) askedSignIn(c *fold.Call, service string, is func(*fold.Call) bool) bool {
	return slices.ContainsFunc(r.State.Siblings(c), func(c *fold.Call) bool { return asksSignIn(c) && c.Asked.State == service && is(c) })
}

func waits(c *fold.Call) bool    { return c.Waiting && !c.Ended() }
func declined(c *fold.Call) bool { return c.Answer != nil && c.Answer.Decision == event.Deny }

func askSignIn(j *job, need *tool.SignIn) event.InputRequested {
	return event.InputRequested{
		RequestID: ids.New("req_"), Action: j.action(), Kind: event.AskSignIn, Arguments: j.call.Arguments,
		Message: need.Message, URL: need.URL, Schema: need.Schema, State: need.Service,
	}
}
