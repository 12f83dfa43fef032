package server

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/store"
)

type inboxEntry struct {
	Session  store.Info `json:"session"`
	Requests []shown    `json:"requests"`
	Changes  []shown    `json:"changes,omitempty"`
	// Asker marks somebody else's session, whose requests wait for one of the caller's roles.
	Asker *errand.Person `json:"asker,omitzero"`
}

// A card is what one gesture answers: a change set, or a request that is in none.
type card struct {
	id           string
	expires      time.Time
	forApprovers bool
}

func cardOf(request event.Event) card {
	if approval, ok := request.(event.ApprovalRequested); ok {
		return card{inbox.CardOf(approval), approval.ExpiresAt, approval.Approvers != nil}
	}
	question, _ := request.(event.InputRequested)
	return card{id: question.RequestID}
}

// openCards is the digest of what waits in a session. A set appears once for each
// run of its rows that are alike.
type openCards struct {
	seq   int64
	cards []card
}

func (o *openCards) behind(info store.Info) bool { return o.seq < info.Seq }

func (o *openCards) catchUp(ctx context.Context, _ *errand.Runtime, session opened) error {
	requests, err := session.Pending(ctx)
	var cards []card
	for _, request := range requests {
		if c := cardOf(request); len(cards) == 0 || c != cards[len(cards)-1] {
			cards = append(cards, c)
		}
	}
	o.seq, o.cards = session.info.Seq, cards
	return err
}

// unexpired returns the cards that can still be answered.
func (o *openCards) unexpired(now time.Time) []card {
	return slices.DeleteFunc(slices.Clone(o.cards), func(c card) bool { return fold.Request{Expires: c.expires}.Expired(now) })
}

// restingStatuses are those in which something may wait for a person. A session
// sleeps while any of its sub-agents works, even if another has asked.
var restingStatuses = []store.Status{store.Waiting, store.Sleeping}

// awaitingOwner returns the first n of the caller's sessions after a place in which
// something waits, and maybe more, in no order. The entries do not have their requests yet.
func (s *Server) awaitingOwner(ctx context.Context, caller Caller, after inbox.Place, n int) ([]inboxEntry, error) {
	found := map[string]inboxEntry{} // a session may pass from one status to the other meanwhile
	now := time.Now()
	for _, status := range restingStatuses {
		q := store.Query{Status: status, Before: after.Time, BeforeID: after.Session, Limit: n}
		if !caller.Operator {
			q.Owner = caller.ID
		}
		for enough := len(found) + n; len(found) < enough; q.Limit = min(2*q.Limit, maxPage) {
			infos, err := s.rt.Store().List(ctx, q)
			if err != nil {
				return nil, err
			}
			permitted := slices.DeleteFunc(slices.Clone(infos), func(info store.Info) bool { return !s.may(ctx, caller, info) })
			_, err = s.cards.visit(ctx, s, permitted, 0, func(info store.Info, open *openCards) {
				if len(open.unexpired(now)) > 0 {
					found[info.ID] = inboxEntry{Session: info}
				}
			})
			if err != nil {
				return nil, err
			}
			if len(infos) < q.Limit {
				break
			}
			last := infos[len(infos)-1]
			q.Before, q.BeforeID = last.Updated, last.ID
		}
	}
	return slices.Collect(maps.Values(found)), nil
}

func (e inboxEntry) place() inbox.Place {
	return inbox.Place{Time: e.Session.Updated, Session: e.Session.ID}
}

func (s *Server) inbox(w http.ResponseWriter, r *http.Request, caller Caller) error {
	q, err := readQuery(r)
	if err != nil {
		return err
	}
	after, wanted := inbox.Place{Time: q.Before, Session: q.BeforeID}, q.Limit+1 // the extra one shows that there are more
	others, err := s.awaitingRole(r.Context(), caller, after, wanted)
	if err != nil {
		return err
	}
	own, err := s.awaitingOwner(r.Context(), caller, after, wanted)
	if err != nil {
		return err
	}
	entries := slices.Concat(others, own)
	slices.SortFunc(entries, func(a, b inboxEntry) int { return a.place().Compare(b.place()) })
	var page struct {
		Waiting []inboxEntry `json:"waiting"`
		More    bool         `json:"more"`
		Next    string       `json:"next,omitzero"`
	}
	if len(entries) > q.Limit {
		entries = entries[:q.Limit]
		page.More, page.Next = true, cursorAfter(entries[q.Limit-1].Session)
	}
	for _, entry := range entries {
		if entry.Asker == nil {
			open, err := s.admitted(entry.Session).waiting(r.Context(), caller)
			if errors.Is(err, errNoSession) {
				continue
			}
			if err != nil {
				return err
			}
			entry = inboxEntry{Session: s.titled(r.Context(), entry.Session), Requests: open.Pending, Changes: open.Changes}
		}
		if len(entry.Requests) > 0 {
			page.Waiting = append(page.Waiting, entry)
		}
	}
	return reply(w, http.StatusOK, page)
}
