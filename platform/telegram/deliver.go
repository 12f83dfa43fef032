package telegram

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/platform/internal/reply"
	"github.com/errand/errand/store"
)

// A sender takes one session's replies to its chat, in order. It notes each
// message as soon as Telegram has it, so only a crash or a lost response in
// between can send one twice: the Bot API has no key that would prevent that.
type sender struct {
	*Bot
	to      address
	key     string
	session *errand.Session
	sent    *record[progress]

	// writing is the text so far of the message with the id writingID.
	writing   strings.Builder
	writingID string
	// nextEdit is when the draft may change again, and resume when Telegram will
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

// progress is how much of a session the chat has been sent.
type progress struct {
	// Seq is that of the last event that was delivered, and Parts counts what has
	// been sent of the one at PartsOf.
	Seq     int64 `json:"seq"`
	PartsOf int64 `json:"parts_of,omitzero"`
	Parts   int   `json:"parts,omitzero"`
	// Draft is the Telegram message that shows unfinished text. The next whole
	// text takes its place.
	Draft int64 `json:"draft,omitzero"`
	// Set is the seq of the change set whose progress and outcome are shown.
	Set int64 `json:"set,omitzero"`
	// Spoken says that the person's last message was.
	Spoken bool `json:"spoken,omitzero"`
}

// typingEvery is a little less than the time for which Telegram shows "typing".
const typingEvery = 4 * time.Second

// run returns once the session rests and all is delivered.
func (s *sender) run(ctx context.Context) {
	for failures := 0; ; failures++ {
		err := s.deliverAll(ctx)
		if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, errand.ErrClosed) || !s.backOff(ctx, failures, "a reply must wait", err) {
			return
		}
	}
}

func (s *sender) deliverAll(ctx context.Context) (err error) {
	s.sent, err = readRecord[progress](ctx, s.Bot, s.session.ID(), "sent")
	if err != nil {
		return err
	}
	saved := s.sent.value.Seq
	for first := true; ; first = false {
		info, err := s.session.Info(ctx)
		if err != nil {
			return err
		}
		working := info.Status == store.Running || info.Due
		if info.Seq <= s.sent.value.Seq && !working {
			break
		}
		if working && !first && time.Now().After(s.resume) {
			s.try(ctx, "sendChatAction", struct {
				address
				Action string `json:"action"`
			}{s.to, "typing"})
		}
		if err := s.watch(ctx, info.Seq, working); err != nil {
			return err
		}
	}
	if s.sent.value.Seq == saved {
		return nil
	}
	return s.sent.save(ctx)
}

// watch delivers events for a moment: through a seq and, if the session is
// working, on to the end of the run.
func (s *sender) watch(ctx context.Context, through int64, working bool) error {
	moment, cancel := context.WithTimeout(ctx, typingEvery)
	defer cancel()
	for e, err := range s.session.Watch(moment, s.sent.value.Seq) {
		if err != nil && moment.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		head := e.Head()
		if head.SessionID != s.session.ID() { // a sub-agent's, or a broadcast
			continue
		}
		if err := s.deliver(ctx, e); err != nil {
			return err
		}
		s.sent.value.Seq = max(s.sent.value.Seq, head.Seq)
		if _, ended := e.(event.RunEnded); head.Seq >= through && (ended || !working) {
			break
		}
	}
	return nil
}

func (s *sender) deliver(ctx context.Context, e event.Event) error {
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
		if draft := s.sent.value.Draft; draft != 0 { // its text was withdrawn
			s.try(ctx, "deleteMessage", map[string]int64{"chat_id": s.to.Chat, "message_id": draft})
			s.sent.value.Draft = 0
		}
	}
	s.sent.value.Spoken = reply.Spoken(s.sent.value.Spoken, e)
	if _, answered := e.(event.Answered); answered || isChoice(e) {
		s.nextButtons = time.Now().Add(s.config.Pace)
	}
	r, err := s.replyTo(ctx, e)
	if err != nil {
		return err
	}
	if len(r.Choices) > 0 && !pause.For(ctx, time.Until(s.nextButtons)) {
		return ctx.Err()
	}
	return s.sendOnce(ctx, e, s.steps(ctx, r, e))
}

func (s *sender) replyTo(ctx context.Context, e event.Event) (reply.Reply, error) {
	_, ended := e.(event.ChangesEnded)
	if outcome := reply.Outcome(e); outcome.Text != "" && (!ended || s.sent.value.Set != 0) {
		return outcome, nil
	}
	r, err := reply.To(ctx, s.session, e)
	if r.HasRows {
		r.Text += pickHint
	}
	return r, err
}

// asksApproval reports whether an event's buttons approve what its messages show.
func asksApproval(e event.Event) bool {
	_, alone := e.(event.ApprovalRequested)
	set, _ := e.(errand.ChangeSet)
	return alone || len(set.Requests) > 0
}

// sendOnce takes those steps of an event's reply that have not been taken yet.
func (s *sender) sendOnce(ctx context.Context, e event.Event, steps []step) error {
	seq, p := e.Head().Seq, &s.sent.value
	for i, send := range steps {
		if p.PartsOf == seq && i < p.Parts {
			continue
		}
		err := s.persist(ctx, func(ctx context.Context) error {
			err := send(ctx)
			if err != nil && !refusalIn(err).final() {
				return err
			}
			p.PartsOf, p.Parts = seq, i+1
			if err == nil {
				return nil
			}
			s.log.Warn("Telegram will not take a reply", "session", s.session.ID(), "seq", seq, "error", err)
			if asksApproval(e) {
				p.Parts = len(steps) // the last has the buttons, which would approve what was not shown
				s.notify(ctx, s.to, "I cannot show the whole request here, so it has to be answered elsewhere.")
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
func (s *sender) persist(ctx context.Context, send func(context.Context) error) error {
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
		err := s.sent.save(grace)
		if err == nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound) || !s.backOff(grace, failures, "cannot note that a reply was sent", err) {
			return err
		}
	}
}

// showDraft shows the text so far, no more often than the pace allows. A draft
// that fails is left out: the next has its text too.
func (s *sender) showDraft(ctx context.Context, d event.Delta) error {
	if d.MessageID != s.writingID || d.Offset == 0 {
		s.writing.Reset()
		s.writingID = d.MessageID
	}
	s.writing.WriteString(d.Text)
	if now := time.Now(); d.Final || now.Before(s.nextEdit) || now.Before(s.resume) {
		return nil
	}
	text := s.writing.String()
	parts := split(spansOf(text[:min(len(text), 4*maxText)]))
	if len(parts) == 0 {
		return nil
	}
	return s.setDraft(ctx, parts[0])
}

// setDraft shows text in the message that the next whole text will replace.
func (s *sender) setDraft(ctx context.Context, p part) error {
	var failure error
	show := func(ctx context.Context) error {
		if id, err := s.sendText(ctx, p, s.sent.value.Draft, nil); err != nil {
			failure = err
		} else {
			s.sent.value.Draft = id
		}
		return nil
	}
	var err error
	if s.sent.value.Draft == 0 {
		err = s.persist(ctx, show)
	} else {
		err = show(ctx)
	}
	s.nextEdit, s.resume = time.Now().Add(s.config.Pace), time.Now().Add(refusalIn(failure).retryAfter())
	return err
}
