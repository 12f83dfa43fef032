package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/jsonptr"
)

// This file puts what a session waits for to the client's user, and brings back the answer.

const (
	// answerKey names the one input request in a result that asks the user.
	answerKey = "answer"
	// mostQuestions is for one call. At the next, the official SDKs give up, and
	// the model would never hear what had been done.
	mostQuestions = 9
	// largestCard has room for some thousands of rows. A card says what it leaves out.
	largestCard = 256 << 10

	emptyForm = `{"type":"object","properties":{}}`
	leaveOut  = "leave_out"
	rowsForm  = `{"type":"object","properties":{"` + leaveOut + `":{"type":"string","title":"Rows to leave out",` +
		`"description":"Such as 2,5-7. Leave this empty to make all the changes."}}}`
)

// A prompt is one request of a session, as the client's user is asked it.
type prompt struct {
	message string
	// form is nil if the answer is complete without the user.
	form jsontext.Value
	// answer is the approval that the user's values are added to.
	answer errand.Answer
	// takesValue says that those are the answer's value. Otherwise they pick rows.
	takesValue bool
	// fault says what was wrong with the user's last answer.
	fault   string
	expires time.Time
}

func approving(requestID string) errand.Answer {
	return errand.Answer{RequestID: requestID, Decision: event.Approve}
}

func canAsk(req *sdk.CallToolRequest) bool {
	c := req.ClientCapabilities()
	return c != nil && c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil)
}

// nextPrompt returns the oldest thing that the session waits for, or why it cannot be asked.
func (t *task) nextPrompt(ctx context.Context, mayAsk bool) (q prompt, err error) {
	pending, err := t.session.Pending(ctx)
	if len(pending) == 0 {
		return q, cmp.Or(err, errors.New("the call was stopped"))
	}
	if err := refuseApprovers(pending); err != nil {
		return q, err
	}
	if request, ok := pending[0].(event.InputRequested); ok {
		return t.inputPrompt(request, mayAsk)
	}
	request := pending[0].(event.ApprovalRequested)
	if !mayAsk {
		remedy := cmp.Or(request.Reason, "The operator can allow it in errand's policy.")
		return q, fmt.Errorf("%s was not run: it needs confirmation, which this client cannot ask for. %s", request.Tool, remedy)
	}
	sets, err := t.session.PendingChanges(ctx)
	for _, set := range sets {
		if set.SetID == request.SetID {
			return setPrompt(set), nil
		}
	}
	heading := strings.TrimSpace("A call of " + card.Escape(request.Tool) + " " + card.Target(request.Target))
	message := strings.TrimSpace(heading+"\n"+card.Escape(request.Reason)) + exactRequest(request)
	return prompt{message: message, form: jsontext.Value(emptyForm), answer: approving(request.RequestID)}, err
}

func setPrompt(set errand.ChangeSet) prompt {
	q := prompt{form: jsontext.Value(rowsForm), answer: approving(set.SetID)}
	q.message, _ = card.Text(set.ChangesProposed, card.Options{Bytes: largestCard})
	if len(set.Rows) == 1 {
		q.message += exactRequest(set.Requests[set.Rows[0].Number])
		q.form = jsontext.Value(emptyForm)
	}
	return q
}

func exactRequest(r event.ApprovalRequested) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n\nAllow %s? The risk is %s.", card.Escape(r.Tool), r.Risk)
	for line := range strings.SplitSeq(cmp.Or(r.Preview, string(r.Arguments)), "\n") {
		text.WriteString("\n    " + card.Escape(line))
	}
	return text.String()
}

// ask returns a result that has the client ask its user and repeat the request.
// For an older client, the SDK does both.
func (t *task) ask(ctx context.Context, req *sdk.CallToolRequest, q prompt) (*sdk.CallToolResult, error) {
	if t.questions == mostQuestions {
		return t.giveUp(ctx, req, fmt.Errorf("one call can ask the user only %d times: do the rest in another", mostQuestions))
	}
	t.questions++
	q.expires = time.Now().Add(t.server.config.Patience)
	t.asked = q
	state := rand.Text()
	t.server.waiting.put(state, t, t.size+len(q.message))
	asking := &sdk.ElicitParams{Mode: "form", Message: q.fault + q.message, RequestedSchema: stdjson.RawMessage(q.form)}
	return &sdk.CallToolResult{RequestState: state, InputRequests: sdk.InputRequestMap{answerKey: asking}}, nil
}

// resume uses up an answer, which counts only for the request that it was asked for.
func (s *Server) resume(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	const expired = "nothing was run now: this confirmation has expired or was used already"
	t, ok := s.waiting.take(req.Params.RequestState)
	switch {
	case !ok:
		return nil, errors.New(expired)
	case t.client != clientOf(req) || !sameRequest(t.request, req.Params):
		return nil, errors.New("nothing was run: the confirmation was for another call")
	case time.Now().After(t.asked.expires):
		return t.giveUp(ctx, req, errors.New(expired))
	}
	given, _ := req.Params.InputResponses[answerKey].(*sdk.ElicitResult)
	if given != nil && mayBeRounded(given.Content) {
		return t.giveUp(ctx, req, errors.New("the answer has a number too large to arrive with all its digits"))
	}
	answer, err := t.asked.answerFrom(given)
	after := t.cursor
	if err == nil {
		after, err = t.session.Answer(ctx, answer)
	}
	switch {
	case errors.Is(err, errand.ErrNotPending): // an undo has withdrawn the question
		return nil, errors.New(expired)
	case err != nil: // only the user is told, since the error may hold a personal value
		t.asked.fault = "That answer cannot be used: " + err.Error() + "\n\n"
		return t.ask(ctx, req, t.asked)
	}
	t.cursor = after
	return t.proceed(ctx, req)
}

func sameRequest(a, b *sdk.CallToolParamsRaw) bool {
	return a.Name == b.Name && (len(a.Arguments)+len(b.Arguments) == 0 || jsonptr.Equal(jsontext.Value(a.Arguments), jsontext.Value(b.Arguments)))
}

// answerFrom reads what the user gave. Anything but an acceptance is a denial.
func (q prompt) answerFrom(given *sdk.ElicitResult) (a errand.Answer, err error) {
	if given == nil || given.Action != "accept" {
		return errand.Answer{RequestID: q.answer.RequestID, Decision: event.Deny}, nil
	}
	a = q.answer
	rows := given.Content[leaveOut]
	switch {
	case q.takesValue && given.Content != nil:
		a.Value, err = stdjson.Marshal(given.Content)
	case !q.takesValue && rows != nil && strings.TrimSpace(fmt.Sprint(rows)) != "":
		a.Except, err = card.ParseRows(fmt.Sprint(rows))
	}
	return a, err
}

// mayBeRounded looks for numbers past what the SDK, which decodes answers into float64, keeps.
func mayBeRounded(answer any) bool {
	object, _ := answer.(map[string]any)
	for _, v := range object {
		if mayBeRounded(v) {
			return true
		}
	}
	n, _ := answer.(float64)
	return math.Abs(n) >= 1<<53
}
