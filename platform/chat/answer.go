package chat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/platform/internal/reply"
)

func requestID(request event.Event) string {
	if set, ok := request.(errand.ChangeSet); ok {
		return set.SetID
	}
	if approval, ok := request.(event.ApprovalRequested); ok {
		return approval.RequestID
	}
	question, _ := request.(event.InputRequested)
	return question.RequestID
}

// tagOf returns what ends the labels of a request's buttons. A widget sends back
// only the label, and a second "Approve" must not settle the next request.
func tagOf(request event.Event) string {
	digest := sha256.Sum256([]byte(requestID(request)))
	return fmt.Sprintf(" [request %x]", digest[:3])
}

var tagPattern = lazy.Regexp(` \[request [0-9a-f]{6}\]$`)

// cutTag returns a message without its tag, and the tag if it has one.
func cutTag(input event.Event) (event.Event, string) {
	text, _ := input.(event.Text)
	words := strings.TrimSpace(text.Text)
	tag := tagPattern().FindString(words)
	if tag == "" {
		return input, ""
	}
	text.Text = strings.TrimSuffix(words, tag)
	return text, tag
}

// mustBeNamed reports whether a press of a button lets a call go on. The answer
// to any other request is typed, so a widget has no way to name the request.
func mustBeNamed(request event.Event) bool {
	question, _ := request.(event.InputRequested)
	return reply.NeedsApprover(request) || question.CallID != "" && len(reply.Choices(request)) > 1 // one is Cancel
}

// readAnswer reads a message as the answer to a request, if it is one.
func readAnswer(request, message event.Event) (answer errand.Answer, answers bool, err error) {
	text, _ := message.(event.Text)
	if set, ok := request.(errand.ChangeSet); ok && text.Human && reply.PicksRows(text.Text) {
		answer, err = reply.Pick(set.SetID, text.Text)
		return answer, true, err
	}
	answer, answers = reply.Answer(request, message)
	return answer, answers, nil
}

// deliver gives an input to the request that it answers, or else to the session.
// What was meant as an answer never becomes a message: it may hold a secret, and
// would withdraw the next request.
func (c *conversation) deliver(ctx context.Context, in incoming, input event.Event) error {
	asked := c.asked.Load()
	digest := sha256.Sum256(append([]byte(in.ID+"\n"), in.Message...))
	// The same words with no id may well answer the next question too.
	if digest == c.lastAnswer && (in.ID != "" || asked == nil) {
		return refuse(http.StatusConflict, "that answer was already given")
	}
	c.lastAnswer = [sha256.Size]byte{}

	if setID, ok := readUndo(input); ok {
		err := c.undo(ctx, setID)
		if err == nil && in.ID != "" { // sent twice, it would undo the undo
			c.lastAnswer = digest
		}
		return err
	}
	words, tag := cutTag(input)
	named := tag != "" || in.RequestID != ""
	if named && (asked == nil || tag != "" && tag != tagOf(*asked) || in.RequestID != "" && in.RequestID != requestID(*asked)) {
		return refuse(http.StatusConflict, "that request no longer waits: it was answered or withdrawn, so this answer did not count")
	}
	var answer errand.Answer
	var answers bool
	var err error
	if asked != nil {
		if choice, _ := reply.Chosen(*asked, words); choice.ShowsRequests && !c.guest() {
			return c.send(ctx, frame{RequestID: requestID(*asked)}, fileFrame(replyFile, *reply.ExactRequests((*asked).(errand.ChangeSet))))
		}
		answer, answers, err = readAnswer(*asked, words)
	}
	switch {
	case err != nil:
		return refusal{err, http.StatusBadRequest}
	case !answers && named && mustBeNamed(*asked):
		return refuse(http.StatusBadRequest, "the answer is none of the request's options")
	case !answers:
		_, err := c.session.Send(ctx, input)
		return err
	case c.guest() && reply.NeedsApprover(*asked):
		return refuse(http.StatusForbidden, "a guest cannot approve or deny")
	case !named && mustBeNamed(*asked):
		return refuse(http.StatusBadRequest, `the answer names no request: end it with the "[request …]" of the options, or give "request_id"`)
	}

	answer.By = cmp.Or(c.name(), c.owner(c.session.ID()))
	_, err = c.session.Answer(ctx, answer)
	if errors.Is(err, errand.ErrForbidden) {
		return refusal{err, http.StatusForbidden}
	}
	if err == nil || errors.Is(err, errand.ErrNotPending) {
		c.asked.CompareAndSwap(asked, nil)
	}
	if err == nil && (in.ID != "" || reply.AsksSecret(*asked)) {
		c.lastAnswer = digest
	}
	return err
}
