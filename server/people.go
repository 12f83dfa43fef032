package server

import (
	"net/http"

	"github.com/errand/errand/memory"
)

func (s *Server) me(w http.ResponseWriter, _ *http.Request, caller Caller) error {
	return reply(w, http.StatusOK, caller)
}

// erasePerson removes all that one person has, with their part of the audit record.
func (s *Server) erasePerson(w http.ResponseWriter, r *http.Request, caller Caller) error {
	if !caller.Operator {
		return refuse(http.StatusForbidden, "only an operator may erase a person")
	}
	book := s.config.Notes // it knows the person's sessions on platforms too
	if book == nil {
		book = &memory.Book{Store: s.rt.Store()}
	}
	sessions, err := book.Erase(r.Context(), s.rt, r.PathValue("person"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]int{"sessions": sessions})
}
