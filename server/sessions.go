package server

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/store"
)

const (
	defaultPage = 100
	maxPage     = 1000
)

// list returns those of a query's sessions that the caller may see, and the
// cursor of the next page if there may be one.
func (s *Server) list(ctx context.Context, caller Caller, q store.Query) (infos []store.Info, next string, err error) {
	if !caller.Operator {
		q.Owner = caller.ID
	}
	infos, err = s.rt.Store().List(ctx, q)
	if err != nil {
		return nil, "", err
	}
	if len(infos) == q.Limit {
		next = cursorAfter(infos[len(infos)-1])
	}
	return slices.DeleteFunc(infos, func(info store.Info) bool { return !s.may(ctx, caller, info) }), next, nil
}

func cursorAfter(info store.Info) string {
	return info.Updated.UTC().Format(time.RFC3339Nano) + "_" + info.ID
}

// continueAt makes a query go on after a cursor.
func continueAt(q *store.Query, cursor string) (err error) {
	var updated string
	updated, q.BeforeID, _ = strings.Cut(cursor, "_")
	q.Before, err = time.Parse(time.RFC3339Nano, updated)
	if err != nil {
		return refuse(http.StatusBadRequest, `cursor must be the "next" of an earlier page`)
	}
	return nil
}

// titled gives a session that was created empty the title of its first words.
func (s *Server) titled(ctx context.Context, info store.Info) store.Info {
	if info.Title != "" || info.Seq == 0 {
		return info
	}
	first, _ := s.rt.Store().Read(ctx, info.ID, 0, 4) // a list is still of use without titles
	for _, e := range first {
		if text, ok := e.(event.Text); ok && s.admitted(info).confirm(ctx) == nil {
			info.Title = clip.Title(text.Text)
			break
		}
	}
	return info
}

func pageSize(r *http.Request) (int, error) {
	limit, err := number("limit", r.URL.Query().Get("limit"), 0, maxPage)
	return cmp.Or(limit, defaultPage), err
}

func readQuery(r *http.Request) (q store.Query, err error) {
	params := r.URL.Query()
	q.Status, q.Parent = store.Status(params.Get("status")), params.Get("parent")
	if known := store.Statuses(); q.Status != "" && !slices.Contains(known, q.Status) {
		return q, refuse(http.StatusBadRequest, "status must be one of %q", known)
	}
	if cursor := params.Get("cursor"); cursor != "" {
		if err := continueAt(&q, cursor); err != nil {
			return q, err
		}
	}
	q.Limit, err = pageSize(r)
	return q, err
}

func (s *Server) listSessions(w http.ResponseWriter, r *http.Request, caller Caller) error {
	q, err := readQuery(r)
	if err != nil {
		return err
	}
	infos, next, err := s.search(r.Context(), caller, q, r.URL.Query().Get("q"))
	if err != nil {
		return err
	}
	for i, info := range infos {
		infos[i] = s.titled(r.Context(), info)
	}
	return reply(w, http.StatusOK, struct {
		Sessions []store.Info `json:"sessions"`
		Next     string       `json:"next,omitzero"`
	}{infos, next})
}

func (s *Server) getSession(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	open, err := session.waiting(r.Context(), caller)
	if err != nil {
		return err
	}
	usage, err := session.Spending(r.Context())
	if err != nil {
		return err
	}
	return session.reply(w, r, struct {
		store.Info
		waiting
		Usage errand.Spending `json:"usage"`
	}{s.titled(r.Context(), session.info), open, usage})
}

func (s *Server) deleteSession(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	if info := session.info; info.Parent != "" { // its parent would wait for it for ever
		return refuse(http.StatusBadRequest, "session %q belongs to a sub-agent: delete session %q", info.ID, info.Parent)
	}
	if err := session.Delete(r.Context()); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) readLog(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	after, err := number("after", r.URL.Query().Get("after"), 0, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	limit, err := pageSize(r)
	if err != nil {
		return err
	}
	events, err := s.rt.Store().Read(r.Context(), session.ID(), after, limit)
	if err != nil {
		return err
	}
	if len(events) > 0 {
		after = events[len(events)-1].Head().Seq
	}
	names := namesOf(r)
	return session.reply(w, r, struct {
		Events []shown `json:"events"`
		After  int64   `json:"after"`
		More   bool    `json:"more"`
	}{showAll(caller, slices.DeleteFunc(slices.Clone(events), names.excludes)), after, after < session.info.Seq})
}
