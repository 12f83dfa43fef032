package reply

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

// This file is what a press on a button does, on any platform.

// Stale is said of a button whose moment has passed.
const Stale = "This is no longer open."

// choiceMark is in the id of a message that is a press on an option.
const choiceMark = ":choice:"

// A Response is what comes of a press.
type Response struct {
	// Text is for whoever pressed. Refused says that the press did nothing.
	Text    string
	Refused bool
	// KeepButtons says that somebody may still use them.
	KeepButtons bool
}

// Stamp tells an event from one with the same seq, after the session was erased
// and begun again.
func Stamp(e event.Event) string { return strconv.FormatInt(e.Head().Time.UnixNano(), 36) }

// Choose sends an option as the message of a person, named as in "telegram:12345". Only one of a set counts.
func Choose(ctx context.Context, session *errand.Session, shown event.Event, option, by string, log *slog.Logger) (Response, error) {
	platform, _, _ := strings.Cut(by, ":")
	id := fmt.Sprint(platform, choiceMark, shown.Head().Seq)
	first, chosen, err := findAfter(ctx, session, shown, func(t event.Text) bool { return t.ID == id })
	if chosen || err != nil {
		return Response{Text: "Already chosen: " + first.Text, Refused: first.Text != option}, err
	}
	_, err = session.Send(ctx, event.Text{Origin: event.Origin{ID: id, Human: true, Sender: by}, Text: option})
	if err != nil { // the buttons stay, so this press need not hold up other updates
		log.Warn("a choice was not stored", "session", session.ID(), "error", err)
		return Response{Text: "That was not taken. Please try again.", Refused: true, KeepButtons: true}, nil
	}
	return Response{Text: option}, nil
}

// IsChoice reports whether an event is a press on an option.
func IsChoice(e event.Event) bool {
	text, _ := e.(event.Text)
	return strings.Contains(text.ID, choiceMark)
}

// NotTheirs is said to somebody who may not answer a request.
const NotTheirs = "You are not allowed to answer this, so nothing was done."

// Forbidden words the refusal of an answer that a person may not give. It is empty for any other error.
func Forbidden(err error) string {
	switch {
	case errors.Is(err, errand.ErrForbidden):
		return "Somebody else has to approve this, so nothing was done. You can withdraw it with Deny."
	case errors.Is(err, errand.ErrNotOwner):
		return NotTheirs
	}
	return ""
}

// Give answers a request. A press that lost to another must not look as if it counted.
func Give(ctx context.Context, session *errand.Session, shown event.Event, choice Choice) (Response, error) {
	_, err := session.Answer(ctx, choice.Answer)
	if why := Forbidden(err); why != "" {
		return Response{Text: why, Refused: true, KeepButtons: true}, nil
	}
	if !errors.Is(err, errand.ErrNotPending) && !errors.Is(err, errand.ErrInvalid) {
		return Response{Text: choice.Label}, err
	}
	settling := []string{choice.RequestID}
	if set, ok := shown.(errand.ChangeSet); ok && len(set.Rows) == 1 { // its one row may have been answered by itself
		settling = append(settling, set.Rows[0].RequestID)
	}
	first, answered, err := findAfter(ctx, session, shown, func(a event.Answered) bool { return slices.Contains(settling, a.RequestID) })
	switch {
	case !answered:
		return Response{Text: Stale, Refused: true}, err
	case first.Decision == event.Deny:
		return Response{Text: "Too late: this was already denied.", Refused: true}, nil
	case first.Except != nil:
		return Response{Text: "Too late: a part of this was already approved.", Refused: true}, nil
	case first.Value != nil:
		return Response{Text: "Too late: this was already answered.", Refused: true}, nil
	default:
		return Response{Text: "Too late: this was already approved.", Refused: true}, nil
	}
}

// findAfter returns the first event after another that has a type and fits.
func findAfter[E event.Event](ctx context.Context, session *errand.Session, after event.Event, fits func(E) bool) (none E, found bool, err error) {
	for e, err := range session.Log(ctx, after.Head().Seq) {
		if err != nil {
			return none, false, err
		}
		if e, ok := e.(E); ok && fits(e) {
			return e, true, nil
		}
	}
	return none, false, nil
}

// ShownAt returns, as it was asked, the event with a seq and a [Stamp]. It is nil if the
// session has none. The buttons of release 0.1.0 have no stamp, and its approvals no binding.
func ShownAt(ctx context.Context, session *errand.Session, seq int64, stamp string) (event.Event, error) {
	for e, err := range session.Log(ctx, seq-1) {
		if err != nil || e.Head().Seq != seq {
			return nil, err
		}
		approval, ok := e.(event.ApprovalRequested)
		if stamp == Stamp(e) || stamp == "" && ok && approval.Binding == "" {
			return AsAsked(ctx, session, e)
		}
		break
	}
	return nil, nil
}
