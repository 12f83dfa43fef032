package server

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// This file lets people sign in to the APIs and MCP servers behind the tools.

func (s *Server) mountSignIn() {
	if s.config.Keyring != nil {
		s.Mount("GET /oauth/", s.config.Keyring.Handler(s.signedIn))
	}
}

// beginSignIn gives the provider's page to a session's owner. Anybody else, even
// the operator, would attach their own account to that person.
func (s *Server) beginSignIn(w http.ResponseWriter, r *http.Request, caller Caller) error {
	var body struct {
		RequestID string `json:"request_id"`
	}
	if err := decode(r, &body); err != nil {
		return err
	}
	session, err := s.open(r.Context(), caller, r.PathValue("id"))
	if err != nil {
		return err
	}
	if owner := session.info.Owner; owner != caller.ID && (owner != "" || !caller.Operator) {
		return refuse(http.StatusForbidden, "only the session's owner can sign in for it")
	}
	pending, err := session.pending(r.Context())
	if err != nil {
		return err
	}
	for _, request := range signIns(pending) {
		if request.RequestID != body.RequestID || request.URL == "" || s.config.Keyring == nil {
			continue
		}
		page, err := s.config.Keyring.AccountFor(session.info, request).Begin(r.Context(), w)
		if err != nil {
			return refuse(http.StatusBadGateway, "the sign-in could not begin: %v", err)
		}
		return reply(w, http.StatusOK, map[string]string{"url": page})
	}
	return refuse(http.StatusConflict, `no request to sign in by a link waits under this "request_id"`)
}

func signIns(pending []event.Event) (requests []event.InputRequested) {
	for _, e := range pending {
		if request, ok := e.(event.InputRequested); ok && request.Kind == event.AskSignIn {
			requests = append(requests, request)
		}
	}
	return requests
}

// signedIn answers a session's requests to sign in to a service. The answer gives
// no right: each call looks for its owner's token itself.
func (s *Server) signedIn(ctx context.Context, id, service string) {
	session := s.rt.Session(id)
	pending, err := session.Pending(ctx)
	for _, request := range signIns(pending) {
		if request.State == service {
			_, err = session.Answer(ctx, errand.Answer{RequestID: request.RequestID, Decision: event.Approve, By: "sign-in"})
		}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, errand.ErrNotPending) {
		s.config.Logger.WarnContext(ctx, "a session did not go on after a sign-in", "session", id, "error", err)
	}
}

// keepToken keeps a caller's bearer token for the services to which it is
// forwarded. The operator's opens every session, so it goes nowhere.
func (s *Server) keepToken(r *http.Request, caller Caller) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if s.config.Keyring == nil || r.Method != http.MethodPost || !strings.EqualFold(scheme, "Bearer") || token == s.config.Token {
		return nil
	}
	return s.config.Keyring.KeepCallerToken(r.Context(), caller.ID, token)
}
