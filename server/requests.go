package server

import (
	"errors"
	"math"
	"net/http"

	"github.com/errand/errand/server/internal/jsondiff"
	"github.com/errand/errand/store"
)

// showRequest gives what a model was sent, and how that differs from the request before.
func (s *Server) showRequest(w http.ResponseWriter, r *http.Request, caller Caller) error {
	if !caller.Operator {
		return refuse(http.StatusForbidden, "only an operator may read what a model was sent")
	}
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	seq, err := number("seq", r.PathValue("seq"), 0, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	request, err := session.Request(r.Context(), seq)
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "%v", err)
	}
	if err != nil {
		return err
	}
	sent := struct {
		Body     string            `json:"body"`
		Previous int64             `json:"previous,omitzero"`
		Changes  []jsondiff.Change `json:"changes,omitzero"`
	}{Body: string(request.Body), Previous: request.Previous}
	if request.Previous != 0 {
		before, err := session.Request(r.Context(), request.Previous)
		if err == nil {
			sent.Changes = jsondiff.Between(before.Body, request.Body)
		} else if !errors.Is(err, store.ErrNotFound) { // a run that was cut short kept no body
			return err
		}
	}
	return session.reply(w, r, sent)
}
