package server

import (
	"errors"
	"math"
	"net/http"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/event"
)

// This file lets a person try a session again: in a fork, or in a benchmark.

// A fork copies a whole session for the price of a small request, so forks have a quota of their own.
const forksPerSecond, forksAtOnce = 1, 2

// openForFork admits only the owner and the operator. A guard's guest would make a
// session in the owner's name.
func (s *Server) openForFork(r *http.Request, caller Caller) (opened, error) {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err == nil && !caller.Operator && session.info.Owner != caller.ID {
		return opened{}, refuse(http.StatusForbidden, "only its owner may fork a session")
	}
	return session, err
}

func (s *Server) previewFork(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.openForFork(r, caller)
	if err != nil {
		return err
	}
	at, err := number("at", r.URL.Query().Get("at"), 0, int64(math.MaxInt64))
	if err != nil {
		return err
	}
	later, err := session.WritesAfter(r.Context(), at)
	if err != nil {
		return explainUnsupported(err)
	}
	return session.reply(w, r, struct {
		Later  *event.Receipt `json:"later,omitzero"`
		Models []string       `json:"models"`
	}{later, s.rt.OtherModels()})
}

func (s *Server) fork(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.openForFork(r, caller)
	if err != nil {
		return err
	}
	var wish struct {
		At    *int64 `json:"at"`
		Model string `json:"model"`
	}
	if err := decode(r, &wish); err != nil {
		return err
	}
	if wish.At == nil {
		return refuse(http.StatusBadRequest, `give the seq of the last event to keep, as "at"`)
	}
	if err := s.checkBudget(r.Context(), caller, session.ID()); err != nil {
		return err
	}
	release, err := s.forks.take(caller.ID, Config{Rate: forksPerSecond, MaxOpen: forksAtOnce})
	if err != nil {
		return refuse(http.StatusTooManyRequests, "over the limit of %d fork a second, and %d at once: slow down", forksPerSecond, forksAtOnce)
	}
	defer release()
	fork, err := session.ForkWithModel(r.Context(), errand.NewID("fork_"), *wish.At, wish.Model)
	if err != nil {
		return explainUnsupported(err)
	}
	info, err := fork.Info(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusCreated, info)
}

func explainUnsupported(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return refuse(http.StatusNotImplemented, "this server's store cannot copy a session")
	}
	return err
}

func (s *Server) exportScenario(w http.ResponseWriter, r *http.Request, caller Caller) error {
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	scenario, err := eval.FromSession(r.Context(), s.rt, session.ID())
	if err != nil {
		return err
	}
	text, err := eval.YAML(scenario)
	if err != nil {
		return err
	}
	if err := session.confirm(r.Context()); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/yaml")
	w.Header().Set("Content-Disposition", `attachment; filename="scenario.yaml"`)
	_, _ = w.Write(text) // a client that has left needs no telling
	return nil
}
