package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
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
		return card{cmp.Or(approval.SetID, approval.RequestID), approval.ExpiresAt, approval.Approvers != nil}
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

// inboxSummary is all of an inbox, in few bytes.
type inboxSummary struct {
	// Cards counts those that the caller can answer.
	Cards    int `json:"cards"`
	Sessions int `json:"sessions"`
	// Version changes when any page does.
	Version string `json:"version"`
}

// surveyInbox returns an entry for each session in which something waits, newest first.
// Those of the caller's own sessions do not have their requests yet.
func (s *Server) surveyInbox(ctx context.Context, caller Caller) (entries []inboxEntry, sum inboxSummary, err error) {
	entries, err = s.awaitingRole(ctx, caller)
	if err != nil {
		return nil, sum, err
	}
	var version uint64 // a sum, since sessions come in any order
	answerable := map[[2]string]bool{}
	for _, entry := range entries {
		for _, request := range entry.Requests {
			answerable[[2]string{entry.Session.ID, cardOf(request.Event).id}] = true
			version += xxhash.Sum64String(request.Event.(event.ApprovalRequested).RequestID)
		}
	}
	infos, err := s.resting(ctx, caller)
	if err != nil {
		return nil, sum, err
	}
	now := time.Now()
	_, err = s.cards.visit(ctx, s, infos, 0, func(info store.Info, open *openCards) {
		waiting := 0
		for _, c := range open.cards {
			if (fold.Request{Expires: c.expires}).Expired(now) {
				continue
			}
			waiting++
			if caller.Operator || !c.forApprovers {
				answerable[[2]string{info.ID, c.id}] = true
			}
		}
		if waiting > 0 {
			entries = append(entries, inboxEntry{Session: info})
			version += xxhash.Sum64String(fmt.Sprint(open.cards[0].id, info.Seq, waiting))
		}
	})
	slices.SortFunc(entries, func(a, b inboxEntry) int { return newestFirst(a.Session, b.Session) })
	return entries, inboxSummary{len(answerable), len(entries), strconv.FormatUint(version, 36)}, err
}

// resting lists the caller's sessions in which something may wait for a person. A
// session sleeps while any of its sub-agents works, even if another has asked.
func (s *Server) resting(ctx context.Context, caller Caller) (all []store.Info, err error) {
	seen := map[string]bool{} // one may pass from the first status to the second meanwhile
	for _, status := range []store.Status{store.Waiting, store.Sleeping} {
		infos, err := s.listAll(ctx, caller, status, time.Time{})
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			if !seen[info.ID] {
				seen[info.ID], all = true, append(all, info)
			}
		}
	}
	return all, nil
}

func newestFirst(a, b store.Info) int {
	return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID))
}

func (s *Server) summarizeInbox(w http.ResponseWriter, r *http.Request, caller Caller) error {
	_, sum, err := s.surveyInbox(r.Context(), caller)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, sum)
}

func (s *Server) inbox(w http.ResponseWriter, r *http.Request, caller Caller) error {
	q, err := readQuery(r)
	if err != nil {
		return err
	}
	entries, _, err := s.surveyInbox(r.Context(), caller)
	if err != nil {
		return err
	}
	if last := (store.Info{Updated: q.Before, ID: q.BeforeID}); !q.Before.IsZero() {
		entries = slices.DeleteFunc(entries, func(e inboxEntry) bool { return newestFirst(e.Session, last) <= 0 })
	}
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
