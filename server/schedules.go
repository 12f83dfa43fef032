package server

import (
	"errors"
	"net/http"

	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
)

// errNoSchedule is the same for a schedule that is missing and for somebody else's.
var errNoSchedule = refuse(http.StatusNotFound, "the schedule was not found: it never existed, or it was deleted")

func (s *Server) listSchedules(w http.ResponseWriter, r *http.Request, caller Caller) error {
	limit, err := pageSize(r)
	if err != nil {
		return err
	}
	var page struct {
		Schedules []schedule.Entry `json:"schedules"`
		Next      string           `json:"next,omitzero"`
	}
	if s.config.Schedules == nil {
		return reply(w, http.StatusOK, page)
	}
	query := schedule.Query{After: r.URL.Query().Get("cursor")}
	if !caller.Operator {
		query.Owner = caller.ID
	}
	if query.After != "" {
		if _, err := s.openSchedule(r, caller, query.After); err != nil {
			return err
		}
	}
	for entry, err := range s.config.Schedules.List(r.Context(), query) {
		if err != nil {
			return err
		}
		if len(page.Schedules) == limit {
			page.Next = page.Schedules[limit-1].ID
			break
		}
		page.Schedules = append(page.Schedules, entry)
	}
	return reply(w, http.StatusOK, page)
}

// openSchedule returns a schedule that the caller may use. An id never passes to another owner.
func (s *Server) openSchedule(r *http.Request, caller Caller, id string) (schedule.Entry, error) {
	if s.config.Schedules == nil {
		return schedule.Entry{}, errNoSchedule
	}
	entry, err := s.config.Schedules.Get(r.Context(), id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !caller.Operator && entry.Owner != caller.ID {
		return schedule.Entry{}, errNoSchedule
	}
	return entry, err
}

func (s *Server) pauseSchedule(paused bool) endpoint {
	return func(w http.ResponseWriter, r *http.Request, caller Caller) error {
		entry, err := s.openSchedule(r, caller, r.PathValue("id"))
		if err != nil {
			return err
		}
		if err := s.config.Schedules.SetPaused(r.Context(), entry.ID, paused); err != nil {
			return err
		}
		entry, err = s.openSchedule(r, caller, entry.ID)
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, entry)
	}
}

func (s *Server) deleteSchedule(w http.ResponseWriter, r *http.Request, caller Caller) error {
	entry, err := s.openSchedule(r, caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	if err := s.config.Schedules.Delete(r.Context(), entry.ID); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
