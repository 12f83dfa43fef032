package calls

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/jsonptr"
)

// This file says what becomes of a call that waits for a person, or has its answer.

const denied = "The user denied this call, so it was not run."

// denial tells the model who has denied a call.
func denial(c *fold.Call, answer *event.Answered) string {
	if c.Shown == nil || c.Shown.Approvers == nil {
		return denied
	}
	return fmt.Sprintf("This call needs the approval of %s. It was denied by %s, so it was not run.", strings.Join(c.Shown.Approvers, " or "), answer.By)
}

// keepWaiting keeps a call waiting for its answer, unless the time for that is past.
func (r *Runner) keepWaiting(ctx context.Context, c *fold.Call) Wait {
	var expires time.Time
	if c.Asked == nil {
		expires = c.Shown.ExpiresAt
	}
	switch {
	case r.State.Interrupts(c, 0):
		r.Withdraw(ctx, c, "the user wrote a new message instead of answering")
	case !expires.IsZero() && !time.Now().Before(expires):
		r.endUnsent(ctx, c, event.CallDenied, "The call was not run: nobody approved it in time.")
	default:
		return Wait{For: event.ForPerson, Until: expires}
	}
	return Wait{}
}

// endedByAnswer gives the call its result if the person's answer is one.
func (r *Runner) endedByAnswer(ctx context.Context, c *fold.Call) bool {
	var kind event.InputKind
	if c.Asked != nil {
		kind = c.Asked.Kind
	}
	outcome, _ := jsonptr.Get(c.Answer.Value, "/outcome")
	switch {
	case kind == event.AskQuestion:
		return false // the tool hears even of a refusal
	case kind == event.AskSignIn && c.Answer.Decision == event.Deny:
		r.endUnsent(ctx, c, event.CallDenied, notSignedIn)
	case c.Answer.Decision == event.Deny:
		r.endUnsent(ctx, c, event.CallDenied, strings.TrimSpace(denial(c, c.Answer)+" "+c.Answer.Reason))
	case kind != event.AskOutcome || jsonptr.Text(outcome) == event.OutcomeRetry:
		return false
	case jsonptr.Text(outcome) == event.OutcomeHappened:
		r.end(ctx, c, event.CallOK, "The user confirms that this action happened. Its response was lost.")
	default:
		r.end(ctx, c, event.CallFailed, "The user confirms that this action did not happen.")
	}
	return true
}

const outcomeSchema = `{"type":"object","properties":{"outcome":{"type":"string","oneOf":[` +
	`{"const":"` + event.OutcomeHappened + `","title":"It happened"},` +
	`{"const":"` + event.OutcomeNotHappened + `","title":"It did not happen"},` +
	`{"const":"` + event.OutcomeRetry + `","title":"Try again"}]}},"required":["outcome"]}`

// askOutcome asks a person whether a write that was cut short happened.
func askOutcome(j *job, why string) event.InputRequested {
	return event.InputRequested{
		RequestID: ids.New("req_"), Action: j.action(), Kind: event.AskOutcome, Arguments: j.call.Arguments, Schema: jsontext.Value(outcomeSchema),
		Message: fmt.Sprintf("The outcome of %s is unknown (%s). Did it happen?", cmp.Or(j.tool.Operation, j.tool.Name), clip.Text(why, 500)),
	}
}
