package outbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/platform/internal/styled"
	"github.com/errand/errand/store"
)

// A Chat is where one session's replies go. ID identifies a message there.
type Chat[ID comparable] interface {
	// Steps divides the reply to an event into messages, the same way each time. It is
	// given every event, most with an empty reply. The step that sends a whole text puts
	// it in the place of the progress's draft, and clears that.
	Steps(ctx context.Context, e event.Event, r reply.Reply, p *Progress[ID]) ([]Step, error)
	// Draft shows unfinished text in a new message, or in the one that it replaces, and
	// returns the message that shows it. It may leave things as they are, to keep to a rate limit.
	Draft(ctx context.Context, text []styled.Span, replaces ID) (ID, error)

	// Nothing depends on these, so they try only once.
	Delete(ctx context.Context, message ID)
	Typing(ctx context.Context)
	Notify(ctx context.Context, text string)
}

// A Step puts one message in a chat.
type Step func(context.Context) error

// Send takes a session's replies to its chat, in order, until the session rests. It notes
// each message as soon as the platform has it, so only a crash or a lost response in
// between can send one twice: neither platform has a key that would prevent that.
func Send[ID comparable](ctx context.Context, o *Outbox, session *errand.Session, to Chat[ID]) error {
	sent, err := Read[Progress[ID]](ctx, o, store.Key{Session: session.ID(), Owner: o.Name, Name: "sent"})
	if err != nil {
		return err
	}
	return (&sender[ID]{Outbox: o, chat: to, session: session, sent: sent}).deliverAll(ctx)
}

type sender[ID comparable] struct {
	*Outbox
	chat    Chat[ID]
	session *errand.Session
	sent    *Record[Progress[ID]]

	// writing is the text so far of the message with the id writingID.
	writing   strings.Builder
	writingID string
	// nextEdit is when the draft may change again, and resume when the platform will
	// take anything at all after a 429.
	nextEdit, resume time.Time
	// nextButtons is when buttons may appear again. Any sooner, they could slide
	// under a finger that is tapping the last ones twice.
	nextButtons time.Time

	// rows gives the place of each call in the set that is followed, and
	// nextProgress is when to say how far that has come.
	rows         map[string]int
	nextProgress time.Time
}

// Progress is how much of a session the chat has been sent.
type Progress[ID comparable] struct {
	// Seq is that of the last event that was delivered, and Parts counts what has
	// been sent of the one at PartsOf.
	Seq     int64 `json:"seq"`
	PartsOf int64 `json:"parts_of,omitzero"`
	Parts   int   `json:"parts,omitzero"`
	// Draft is the message that shows unfinished text. The next whole
	// text takes its place.
	Draft ID `json:"draft,omitzero"`
	// Set is the seq of the change set whose progress and outcome are shown.
	Set int64 `json:"set,omitzero"`
	// Receipt is the seq of the latest receipt that went with the message before it.
	Receipt int64 `json:"receipt,omitzero"`
	// Spoken says that the person's last message was.
	Spoken bool `json:"spoken,omitzero"`
}

// typingEvery is a little less than the time for which Telegram shows "typing".
const typingEvery = 4 * time.Second

func (s *sender[ID]) deliverAll(ctx context.Context) error {
	saved := s.sent.Value.Seq
	for first := true; ; first = false {
		info, err := s.session.Info(ctx)
		if err != nil {
			return err
		}
		working := info.Status == store.Running || info.Due
		if info.Seq <= s.sent.Value.Seq && !working {
			break
		}
		if working && !first && time.Now().After(s.resume) {
			s.chat.Typing(ctx)
		}
		if err := s.watch(ctx, info.Seq, working); err != nil {
			return err
		}
	}
	if s.sent.Value.Seq == saved {
		return nil
	}
	return s.sent.Save(ctx)
}

// watch delivers events for a moment: through a seq and, if the session is
// working, on to the end of the run.
func (s *sender[ID]) watch(ctx context.Context, through int64, working bool) error {
	moment, cancel := context.WithTimeout(ctx, typingEvery)
	defer cancel()
	for e, err := range s.session.Watch(moment, s.sent.Value.Seq) {
		if err != nil && moment.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		head := e.Head()
		if head.SessionID != s.session.ID() { // a sub-agent's, or a broadcast
			continue
		}
		if err := s.show(ctx, e); err != nil {
			return err
		}
		s.sent.Value.Seq = max(s.sent.Value.Seq, head.Seq)
		if _, ended := e.(event.RunEnded); head.Seq >= through && (ended || !working) {
			break
		}
	}
	return nil
}

func (s *sender[ID]) show(ctx context.Context, e event.Event) error {
	e, err := reply.AsAsked(ctx, s.session, e)
	if err != nil {
		return err
	}
	switch e := e.(type) {
	case errand.ChangeSet:
		s.follow(e)
	case event.CallStarted:
		return s.showProgress(ctx, e)
	case event.TextDelta:
		return s.showDraft(ctx, e.Delta)
	case event.RunEnded:
		if s.hasDraft() { // its text was withdrawn
			s.chat.Delete(ctx, s.sent.Value.Draft)
			s.sent.Value.Draft = *new(ID)
		}
	}
	s.sent.Value.Spoken = reply.Spoken(s.sent.Value.Spoken, e)
	if _, answered := e.(event.Answered); answered || reply.IsChoice(e) {
		s.nextButtons = time.Now().Add(s.Pace)
	}
	r, err := s.replyTo(ctx, e)
	if err != nil {
		return err
	}
	if len(r.Choices) > 0 && !pause.For(ctx, time.Until(s.nextButtons)) {
		return ctx.Err()
	}
	steps, err := s.chat.Steps(ctx, e, r, &s.sent.Value)
	if err != nil {
		return err
	}
	return s.sendOnce(ctx, e, steps)
}

func (s *sender[ID]) replyTo(ctx context.Context, e event.Event) (reply.Reply, error) {
	_, ended := e.(event.ChangesEnded)
	if outcome := reply.Outcome(e); outcome.Text != "" && (!ended || s.sent.Value.Set != 0) {
		return outcome, nil
	}
	r, err := reply.To(ctx, s.session, e)
	if err != nil || s.Public { // a receipt names operations, which are not for strangers
		return r, err
	}
	if end, ok := e.(event.RunEnded); ok && end.Status == event.Failed {
		if r.Text, err = s.apologyFor(ctx, end, r.Text); err != nil {
			return r, err
		}
	}
	if _, said := e.(event.Message); said && r.Text != "" {
		r.Receipt, err = s.receiptAfter(ctx, e)
	} else if receipt := reply.Receipt(e); receipt != "" && s.sent.Value.Receipt != e.Head().Seq {
		r.Text = strings.TrimSpace(r.Text + "\n" + receipt)
	}
	return r, err
}

// apologyFor tells of a spent budget, which is no fault and ends by itself. Any other cause stays in the log.
func (s *sender[ID]) apologyFor(ctx context.Context, end event.RunEnded, usual string) (string, error) {
	before, err := s.Runtime.Store().Read(ctx, s.session.ID(), end.Seq-2, 1)
	if err != nil || len(before) == 0 {
		return usual, err
	}
	if cause, _ := before[0].(event.Error); cause.Code != errand.CodeBudget {
		return usual, nil
	}
	info, err := s.session.Info(ctx)
	if err != nil {
		return usual, err
	}
	whose := "your"
	if s.Owner != "" {
		whose = "this bot's"
	}
	// The logged message is not quoted, since a handler may have added to it.
	renews, err := s.Runtime.CheckBudget(ctx, info.Owner)
	if errors.Is(err, errand.ErrLimit) {
		return fmt.Sprintf("Sorry, %s budget is spent. It renews at %s.", whose, renews.Format("2006-01-02 15:04:05 UTC")), nil
	}
	return fmt.Sprintf("Sorry, %s budget was spent. Please ask again.", whose), err
}

// receiptAfter returns the receipt that directly follows a message, so that it needs no message of its own.
func (s *sender[ID]) receiptAfter(ctx context.Context, message event.Event) (string, error) {
	next, err := s.Runtime.Store().Read(ctx, s.session.ID(), message.Head().Seq, 1)
	if err != nil || len(next) == 0 || reply.Receipt(next[0]) == "" {
		return "", err
	}
	s.sent.Value.Receipt = next[0].Head().Seq
	return reply.Receipt(next[0]), nil
}

// AsksApproval reports whether an event's buttons approve what its messages show.
func AsksApproval(e event.Event) bool {
	_, alone := e.(event.ApprovalRequested)
	set, _ := e.(errand.ChangeSet)
	return alone || len(set.Requests) > 0
}

// sendOnce takes those steps of an event's reply that have not been taken yet.
func (s *sender[ID]) sendOnce(ctx context.Context, e event.Event, steps []Step) error {
	seq, p := e.Head().Seq, &s.sent.Value
	for i, send := range steps {
		if p.PartsOf == seq && i < p.Parts {
			continue
		}
		err := s.persist(ctx, func(ctx context.Context) error {
			err := send(ctx)
			if err != nil && !s.Final(err) {
				return err
			}
			p.PartsOf, p.Parts = seq, i+1
			if err == nil {
				return nil
			}
			s.Log.Warn(s.Platform+" will not take a reply", "session", s.session.ID(), "seq", seq, "error", err)
			if AsksApproval(e) {
				p.Parts = len(steps) // the last has the buttons, which would approve what was not shown
				s.chat.Notify(ctx, "I cannot show the whole request here, so it has to be answered elsewhere.")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// persist sends something and stores the progress. Once begun, both get a
// moment to finish after ctx ends, so that a restart repeats nothing.
func (s *sender[ID]) persist(ctx context.Context, send func(context.Context) error) error {
	if !pause.For(ctx, time.Until(s.resume)) {
		return ctx.Err()
	}
	grace, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		pause.For(grace, 5*time.Second)
		cancel()
	})()
	if err := send(grace); err != nil {
		return err
	}
	for failures := 0; ; failures++ {
		err := s.sent.Save(grace)
		if err == nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound) || !s.BackOff(grace, failures, "cannot note that a reply was sent", err) {
			return err
		}
	}
}
