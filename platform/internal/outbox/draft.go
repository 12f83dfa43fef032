package outbox

import (
	"context"
	"fmt"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/platform/internal/styled"
)

// This file is what a chat sees before a reply is whole: its text so far, or how far a change set has come.

// longestDraft is more bytes than one message shows.
const longestDraft = 16 << 10

func (s *sender[ID]) hasDraft() bool { return s.sent.Value.Draft != *new(ID) }

// showDraft shows the text so far, no more often than the pace allows. A draft
// that fails is left out: the next has its text too.
func (s *sender[ID]) showDraft(ctx context.Context, d event.Delta) error {
	if d.MessageID != s.writingID || d.Offset == 0 {
		s.writing.Reset()
		s.writingID = d.MessageID
	}
	s.writing.WriteString(d.Text)
	if now := time.Now(); d.Final || now.Before(s.nextEdit) || now.Before(s.resume) {
		return nil
	}
	text := s.writing.String()
	return s.setDraft(ctx, styled.Markdown(text[:min(len(text), longestDraft)]))
}

// setDraft shows text in the message that the next whole text will replace.
func (s *sender[ID]) setDraft(ctx context.Context, text []styled.Span) error {
	var failure error
	show := func(ctx context.Context) error {
		if id, err := s.chat.Draft(ctx, text, s.sent.Value.Draft); err != nil {
			failure = err
		} else {
			s.sent.Value.Draft = id
		}
		return nil
	}
	var err error
	if !s.hasDraft() {
		err = s.persist(ctx, show)
	} else {
		err = show(ctx)
	}
	s.nextEdit, s.resume = time.Now().Add(s.Pace), time.Now().Add(s.RetryAfter(failure))
	return err
}

// follow notes the set whose progress and outcome the chat is to see. The customers
// of a bot that is open to everyone see none of a set that nobody was asked about.
func (s *sender[ID]) follow(set errand.ChangeSet) {
	if set.Continues != "" {
		return
	}
	s.sent.Value.Set, s.rows = set.Seq, nil
	if s.Public && len(set.Requests) == 0 && set.Undoes == "" {
		s.sent.Value.Set = 0
	}
}

// progressPaces is the time between reports of progress, in paces.
const progressPaces = 3

// showProgress says which row is being sent, once a set has taken a while. The
// outcome replaces that message.
func (s *sender[ID]) showProgress(ctx context.Context, e event.CallStarted) error {
	if s.sent.Value.Set == 0 {
		return nil
	}
	if s.rows == nil {
		events, err := s.Runtime.Store().Read(ctx, s.session.ID(), s.sent.Value.Set-1, 1)
		if err != nil || len(events) == 0 {
			return err
		}
		set, _ := events[0].(event.ChangesProposed)
		s.rows, s.nextProgress = map[string]int{}, time.Time{}
		for i, row := range set.Rows {
			s.rows[row.CallID] = i + 1
		}
	}
	number, now := s.rows[e.CallID], time.Now()
	if number == 0 || len(s.rows) == 1 || now.Before(s.nextProgress) || now.Before(s.resume) {
		return nil
	}
	first := s.nextProgress.IsZero()
	s.nextProgress = now.Add(progressPaces * s.Pace)
	if first {
		return nil
	}
	return s.setDraft(ctx, []styled.Span{{Text: fmt.Sprintf("Making change %d of %d…", number, len(s.rows))}})
}
