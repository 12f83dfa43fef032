package reply

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/lazy"
	"github.com/errand/errand/store"
)

// This file shows change sets. An [errand.ChangeSet] counts as one request.

const (
	// longestCard fits one message of Telegram's, with a short request after it.
	longestCard = 2600
	// shortRequest is the most of a lone write's request that is shown without being asked for.
	shortRequest = 700
)

// AsAsked returns a change set with the requests that were put to a person, and any
// other event as it is. It never depends on what has been answered since.
func AsAsked(ctx context.Context, s *errand.Session, e event.Event) (event.Event, error) {
	proposed, ok := e.(event.ChangesProposed)
	if !ok {
		return e, nil
	}
	asked := map[string]event.ApprovalRequested{}
	for e, err := range s.Log(ctx, proposed.Seq) { // the requests follow at once
		if err != nil {
			return nil, err
		}
		if request, ok := e.(event.ApprovalRequested); ok && request.SetID == proposed.SetID {
			asked[request.RequestID] = request
		} else if automatic, ok := e.(event.Answered); ok && automatic.RunID != "" {
			delete(asked, automatic.RequestID)
		} else {
			break
		}
	}
	set := errand.ChangeSet{ChangesProposed: proposed, Requests: map[int]event.ApprovalRequested{}}
	for _, row := range proposed.Rows {
		if request, ok := asked[row.RequestID]; ok {
			set.Requests[row.Number] = request
		}
	}
	return set, nil
}

// setCard shows a set in one message. If that must leave anything out, a file has it all.
func setCard(set errand.ChangeSet) (r Reply) {
	text, whole := card.Waiting(set.ChangesProposed, set.Requests, card.Options{Bytes: longestCard})
	r.Text, r.Fixed, _ = strings.Cut(text, "\n")
	r.Fixed, r.HasRows = strings.TrimLeft(r.Fixed, "\n"), len(set.Rows) > 1 && len(set.Requests) > 0
	if request := loneRequest(set); request != "" {
		r.Fixed += "\n\n" + request
	}
	if !whole {
		text, _ = card.Waiting(set.ChangesProposed, set.Requests, card.Options{})
		r.File = textFile("changes.txt", text)
		r.Text += "\nThis is only a part. The file changes.txt has all of it."
	}
	return r
}

// loneRequest returns the exact request of a set of one, if it is short.
func loneRequest(set errand.ChangeSet) string {
	if len(set.Rows) > 1 {
		return ""
	}
	if request := card.ExactRequests(set.ChangesProposed, set.Requests); len(request) <= shortRequest {
		return request
	}
	return ""
}

// ExactRequests returns a file with what a set would send.
func ExactRequests(set errand.ChangeSet) *event.Attachment {
	return textFile("requests.txt", card.ExactRequests(set.ChangesProposed, set.Requests))
}

// textFile begins with a byte order mark, without which a phone may guess another encoding.
func textFile(name, text string) *event.Attachment {
	return &event.Attachment{Name: name, MediaType: "text/plain; charset=utf-8", Data: []byte("\ufeff" + text + "\n")}
}

func setChoices(set errand.ChangeSet) []Choice {
	if len(set.Requests) == 0 {
		return nil
	}
	choices := decisions(set.SetID, false)
	for _, request := range set.Requests {
		if len(request.Problems) > 0 {
			choices = decisions(set.SetID, true)
		}
	}
	if loneRequest(set) == "" {
		choices = append(choices, Choice{Label: "Show the requests", ShowsRequests: true})
	}
	return choices
}

var picking = lazy.Regexp(`(?i)^\s*(?:approve\s+)?(?:all\s+)?(only|except)\s+(?:rows?\s+)?(\d[\d\s,–-]*)\.?\s*$`)

// PicksRows reports whether words are like "only 1,3-5" or "except 2".
func PicksRows(words string) bool { return picking().MatchString(words) }

// Pick reads words that [PicksRows] accepts as the answer to a set.
func Pick(setID, words string) (answer errand.Answer, err error) {
	answer = errand.Answer{RequestID: setID, Decision: event.Approve}
	parts := picking().FindStringSubmatch(words)
	if strings.EqualFold(parts[1], "only") {
		answer.Only, err = card.ParseRows(parts[2])
	} else {
		answer.Except, err = card.ParseRows(parts[2])
	}
	return answer, err
}

// Outcome shows what came of a set, or why an undo did not work, since no model
// tells of that. A lone write with nothing to undo is left to the reply that follows.
func Outcome(e event.Event) (r Reply) {
	switch e := e.(type) {
	case event.ChangesEnded:
		if e.Undoable > 0 {
			r.Choices = []string{"Undo"}
		}
		if e.Undoable+len(e.Failed)+len(e.Unknown) > 0 || len(e.Done)+len(e.Denied)+len(e.NotTried) > 1 {
			r.Text = card.Outcome(e)
		}
	case event.CallEnded:
		if e.Tool == "errand_undo" && e.Status == event.CallFailed {
			r.Text = visible(cmp.Or(e.Note, e.Error))
		}
	}
	return r
}

// Undo proposes the reverse of a set, or of the latest. An error that matches
// [errand.ErrInvalid] is worded for the person, and has no session's id, which may be a key.
func Undo(ctx context.Context, s *errand.Session, setID, by string) error {
	_, _, err := s.Undo(ctx, setID, by)
	switch {
	case errors.Is(err, errand.ErrBusy):
		return errand.Refuse("I am still at work, or waiting for an answer. Undo once that is over.")
	case errors.Is(err, store.ErrNotFound):
		return errand.Refuse("there is nothing to undo: no change was made")
	}
	return err
}

// Receipt returns what a request has changed, if an event ends one that could write.
func Receipt(e event.Event) string {
	ended, _ := e.(event.RunEnded)
	if ended.Receipt == nil || ended.Status == event.Waiting {
		return ""
	}
	return visible(ended.Receipt.Text)
}
