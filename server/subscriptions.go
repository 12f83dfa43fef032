package server

import (
	"errors"
	"net/http"

	"github.com/errand/errand/notify"
	"github.com/errand/errand/store"
)

// A subscription spans every owner's sessions.
var errOperatorsSubscriptions = refuse(http.StatusForbidden, "only an operator may use subscriptions")

// showsSubscriptions reports whether the caller would see any.
func (s *Server) showsSubscriptions(r *http.Request, caller Caller) bool {
	outbox, err := store.OutboxOf(s.rt.Store())
	if err != nil || !caller.Operator {
		return false
	}
	all, _ := outbox.Subscribers(r.Context()) // the rest of the console works without
	return len(all) > 0
}

func (s *Server) listSubscriptions(w http.ResponseWriter, r *http.Request, caller Caller) error {
	if !caller.Operator {
		return errOperatorsSubscriptions
	}
	all, err := notify.Statuses(r.Context(), s.rt.Store())
	if err != nil && !errors.Is(err, errors.ErrUnsupported) { // such a store has none
		return err
	}
	return reply(w, http.StatusOK, map[string]any{"subscriptions": all})
}

func (s *Server) resumeSubscription(w http.ResponseWriter, r *http.Request, caller Caller) error {
	return s.changeSubscription(w, caller, func(o store.Outbox) error { return o.ResumeSubscriber(r.Context(), r.PathValue("name")) })
}

func (s *Server) deleteSubscription(w http.ResponseWriter, r *http.Request, caller Caller) error {
	return s.changeSubscription(w, caller, func(o store.Outbox) error { return o.Unsubscribe(r.Context(), r.PathValue("name")) })
}

func (s *Server) changeSubscription(w http.ResponseWriter, caller Caller, change func(store.Outbox) error) error {
	if !caller.Operator {
		return errOperatorsSubscriptions
	}
	outbox, err := store.OutboxOf(s.rt.Store())
	if err == nil {
		err = change(outbox)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, errors.ErrUnsupported) {
		return refuse(http.StatusNotFound, "there is no such subscription")
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
