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

// Give answers a request. A press that lost to another must not look as if it counted.
func Give(ctx context.Context, session *errand.Session, shown event.Event, choice Choice) (Response, error) {
	_, err := session.Answer(ctx, choice.Answer)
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
