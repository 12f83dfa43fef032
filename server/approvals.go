package server

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/internal/outward"
	"github.com/errand/errand/store"
)

// This file is all that an approver gets of other people's sessions. It comes from the
// records behind [errand.Runtime.Inbox], and never from a session's log or description.

// roleRecords returns where to find what waits for the caller's roles, if anything can.
func (s *Server) roleRecords(caller Caller) (store.Recorder, bool) {
	records, ok := s.rt.Store().(store.Recorder)
	// The operator's inbox has every session already.
	return records, ok && !caller.Operator && len(caller.Roles) > 0
}

// awaitingRole returns the first n entries after a place that wait for one of the caller's roles.
func (s *Server) awaitingRole(ctx context.Context, caller Caller, after inbox.Place, n int) (entries []inboxEntry, err error) {
	records, ok := s.roleRecords(caller)
	if !ok {
		return nil, nil
	}
	sessions, err := inbox.Sessions(ctx, records, caller, after, n)
	for _, session := range sessions {
		info := store.Info{ID: session.Session, Status: store.Waiting, Created: session.Time, Updated: session.Time}
		entry := inboxEntry{Session: info, Asker: &session.Items[0].Asker}
		for _, item := range session.Items {
			entry.add(caller, item)
		}
		entries = append(entries, entry)
	}
	return entries, err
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
