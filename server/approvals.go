package server

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/outward"
	"github.com/errand/errand/store"
)

// This file is all that an approver gets of other people's sessions. It comes from
// [errand.Runtime.Inbox], and never from a session's log or description.

// awaitingRole returns what waits for one of the caller's roles, as entries of their inbox.
func (s *Server) awaitingRole(ctx context.Context, caller Caller) (entries []inboxEntry, err error) {
	if caller.Operator || len(caller.Roles) == 0 { // the operator's inbox has every session already
		return nil, nil
	}
	places := map[string]int{}
	for query := (errand.InboxQuery{Limit: maxPage}); ; {
		page, err := s.rt.Inbox(ctx, caller, query)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) { // such a store has no inboxes
			return nil, err
		}
		for _, item := range page.Items {
			if _, known := places[item.Session]; !known {
				session := store.Info{ID: item.Session, Status: store.Waiting, Created: item.Request.Time, Updated: item.Request.Time}
				places[item.Session], entries = len(entries), append(entries, inboxEntry{Session: session, Asker: &item.Asker})
			}
			entries[places[item.Session]].add(caller, item)
		}
		if page.Next == "" {
			return entries, nil
		}
		query.Cursor = page.Next
	}
}

// add gives an entry a request, and its row. The set holds only the approver's rows.
func (e *inboxEntry) add(caller Caller, item errand.InboxItem) {
	request := item.Request
	request.SessionID = item.Session // where to answer it
	e.Requests = append(e.Requests, showAll(caller, []event.Event{request})...)
	if item.Row == nil {
		return
	}
	i := slices.IndexFunc(e.Changes, func(set shown) bool { return set.Event.(event.ChangesProposed).SetID == request.SetID })
	if i < 0 {
		i = len(e.Changes)
		e.Changes = append(e.Changes, shown{event.ChangesProposed{Header: request.Header, SetID: request.SetID, ExpiresAt: request.ExpiresAt}})
	}
	set := e.Changes[i].Event.(event.ChangesProposed)
	set.Rows = append(set.Rows, outwardRow(*item.Row))
	for _, role := range request.Approvers {
		if !slices.Contains(set.Approvers, role) {
			set.Approvers = append(set.Approvers, role)
		}
	}
	e.Changes[i].Event = set
}

func outwardRow(row event.Row) event.Row {
	return outward.Event(event.ChangesProposed{Rows: []event.Row{row}}).(event.ChangesProposed).Rows[0]
}

// answerAsApprover takes an answer to somebody else's request that waits for one of
// the caller's roles, and reports whether it was one. It ignores ?wait=true, since the
// run's outcome is the asker's to read.
func (s *Server) answerAsApprover(w http.ResponseWriter, r *http.Request, caller Caller, body answerBody) (bool, error) {
	// The refusal of a malformed answer would tell a stranger that the session exists.
	wellFormed := body.RequestID != "" && (body.Decision == event.Approve || body.Decision == event.Deny)
	if caller.Operator || len(caller.Roles) == 0 || !wellFormed {
		return false, nil
	}
	session := s.rt.Session(r.PathValue("id"))
	if info, err := session.Info(r.Context()); err != nil || info.Owner == caller.ID {
		return false, nil //nolint:nilerr // the usual way in reports it
	}
	_, err := session.As(caller).Answer(r.Context(), body.from(caller))
	if errors.Is(err, errand.ErrNotOwner) {
		return false, nil
	}
	if err != nil {
		return true, err
	}
	return true, reply(w, http.StatusAccepted, receipt{SessionID: session.ID()})
}

// listAnswered tells an approver what came of the requests that they have answered.
func (s *Server) listAnswered(w http.ResponseWriter, r *http.Request, caller Caller) error {
	limit, err := pageSize(r)
	if err != nil {
		return err
	}
	page, err := s.rt.Inbox(r.Context(), caller, errand.InboxQuery{Answered: true, Cursor: r.URL.Query().Get("cursor"), Limit: limit})
	if err != nil {
		return err
	}
	type answered struct {
		errand.InboxItem
		Request shown `json:"request"` // with its name, like every event
	}
	items := make([]answered, len(page.Items))
	for i, item := range page.Items {
		if item.Row != nil {
			item.Row = new(outwardRow(*item.Row))
		}
		items[i] = answered{item, shown{item.Request}}
	}
	return reply(w, http.StatusOK, struct {
		Items []answered `json:"items"`
		Next  string     `json:"next,omitzero"`
	}{items, page.Next})
}
