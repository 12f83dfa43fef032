package slack

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	text "github.com/errand/errand/internal/card"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/platform/internal/outbox"
	"github.com/errand/errand/platform/internal/styled"
)

// A card is a message whose buttons answer requests. Once they are settled, in Slack or
// anywhere else, a line that says how takes the buttons' place.
type card struct {
	Channel string        `json:"channel"`
	TS      string        `json:"ts"`
	Spans   []styled.Span `json:"spans"`
	// Footer is that line, once it is shown.
	Footer string `json:"footer,omitzero"`

	// Seq is the event's, and Calls has the call of each of its requests.
	Seq   int64             `json:"seq"`
	Calls map[string]string `json:"calls"`
	// Question says that it asks for input.
	Question bool `json:"question,omitzero"`
	// Asker is set in an approvers' channel. There a card also tells the outcome: that
	// of Rows in Set, or else of its call.
	Asker string `json:"asker,omitzero"`
	Set   string `json:"set,omitzero"`
	Rows  []int  `json:"rows,omitempty"`
}

func (c card) askedBy() string {
	if c.Asker == "" {
		return ""
	}
	return "Asked by " + mention(c.Asker) + ". "
}

// cardOf returns a card with no calls unless the event is a request.
func cardOf(e event.Event) card {
	c := card{Seq: e.Head().Seq, Calls: map[string]string{}}
	switch e := e.(type) {
	case errand.ChangeSet:
		c.Set, c.Rows = cmp.Or(e.Continues, e.SetID), slices.Sorted(maps.Keys(e.Requests))
		for _, request := range e.Requests {
			c.Calls[request.RequestID] = request.CallID
		}
	case event.ApprovalRequested:
		c.Calls[e.RequestID] = e.CallID
	case event.InputRequested:
		c.Calls[e.RequestID], c.Question = e.CallID, true
	}
	return c
}

// saveCards does not fail its step, which would send the message again. A card that is
// forgotten keeps its buttons, and they say that they are stale.
func (s *sender) saveCards(ctx context.Context, cards []card) {
	s.cards.Value = cards
	if err := s.cards.Save(ctx); err != nil {
		s.log.Warn("cannot note which messages have buttons", "session", s.session.ID(), "error", err)
	}
}

// updateCards returns a step for each card that an event may have settled.
func (s *sender) updateCards(ctx context.Context, e event.Event) (steps []outbox.Step, err error) {
	switch e.(type) {
	case event.RunStarted, event.ChangesEnded, event.RunEnded: // answers start a run, however many rows they are for
	default:
		return nil, nil
	}
	var changed []fate
	for _, c := range s.cards.Value {
		f, err := s.fateOf(ctx, c, e)
		if err != nil {
			return nil, err
		}
		if f.footer() != c.Footer || f.over {
			changed = append(changed, f)
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	// One step for all, since the outbox counts steps, and a repeated edit does no harm.
	return []outbox.Step{func(ctx context.Context) error { return s.rewrite(ctx, changed) }}, nil
}

func (s *sender) rewrite(ctx context.Context, changed []fate) error {
	for _, f := range changed {
		c := f.card
		c.Footer = f.footer()
		if err := s.edit(ctx, c.Channel, c.TS, content{Spans: c.Spans, Footer: c.askedBy() + c.Footer}); err != nil && !final(err) {
			return err
		}
		cards := slices.DeleteFunc(s.cards.Value, func(old card) bool { return old.Channel == c.Channel && old.TS == c.TS })
		if c.Asker != "" && len(f.approvers) > 0 && f.outcome == "" && !f.over { // there is more to tell
			cards = append(cards, c)
		}
		s.saveCards(ctx, cards)
	}
	return nil
}

// A fate is what has become of a card's requests.
type fate struct {
	card
	// open counts those that still wait. Over says that nothing more will happen.
	open int
	over bool
	// approvers and deniers are mrkdwn.
	approvers, deniers []string
	outcome            string
}

// fateOf reads the log from a card through an event.
func (s *sender) fateOf(ctx context.Context, c card, through event.Event) (fate, error) {
	f, open := fate{card: c}, maps.Clone(c.Calls)
	requestOf := map[string]string{}
	for request, call := range c.Calls {
		requestOf[call] = request
	}
	for e, err := range s.session.Log(ctx, c.Seq) {
		if err != nil {
			return f, err
		}
		if e.Head().Seq > through.Head().Seq {
			break
		}
		switch e := e.(type) {
		case event.Answered:
			if _, ours := open[e.RequestID]; ours {
				delete(open, e.RequestID)
				f.count(e)
			}
		case event.CallEnded:
			if request, ours := requestOf[e.CallID]; ours {
				delete(open, request)
				if c.Set == "" {
					f.outcome = "Outcome: " + string(e.Status) + "."
				}
			}
		case event.ChangesEnded:
			if e.SetID == c.Set {
				f.outcome = outcomeOf(e, c.Rows)
			}
		case event.RunEnded:
			f.over = e.Status == event.Done || e.Status == event.Stopped
		}
	}
	f.open = len(open)
	return f, nil
}

func (f *fate) count(a event.Answered) {
	who := escape(clip.Text(a.By, 100))
	if user, ok := strings.CutPrefix(a.Caller, prefix); ok { // anybody can take any name
		who = mention(user)
	}
	list := &f.approvers
	if a.Decision == event.Deny {
		list = &f.deniers
	}
	if !slices.Contains(*list, who) {
		*list = append(*list, who)
	}
}

func mention(user string) string { return "<@" + escape(user) + ">" }

// footer is empty while a request waits.
func (f fate) footer() string {
	approvers, deniers := strings.Join(f.approvers, ", "), strings.Join(f.deniers, ", ")
	var verdict string
	switch {
	case f.open > 0 && !f.over:
		return ""
	case f.Question && approvers != "":
		return "Answered by " + approvers + "."
	case f.Question && deniers != "":
		return "Cancelled by " + deniers + "."
	case approvers != "" && deniers != "":
		verdict = "Approved in part by " + approvers + "."
	case approvers != "":
		verdict = "Approved by " + approvers + "."
	case deniers != "":
		return "Denied by " + deniers + "."
	default:
		return "No longer open."
	}
	if f.Asker != "" && f.outcome != "" {
		return verdict + " " + escape(clip.Text(f.outcome, 500))
	}
	return verdict
}

// outcomeOf tells of some rows only, and nothing of undo, which is for whoever asked.
func outcomeOf(e event.ChangesEnded, rows []int) string {
	only := func(numbers []int) []int {
		return slices.DeleteFunc(slices.Clone(numbers), func(n int) bool { _, ours := slices.BinarySearch(rows, n); return !ours })
	}
	return text.Outcome(event.ChangesEnded{Done: only(e.Done), Failed: only(e.Failed), Unknown: only(e.Unknown), Denied: only(e.Denied), NotTried: only(e.NotTried)})
}
