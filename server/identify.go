package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/bearer"
	"github.com/errand/errand/internal/reserved"
)

// Caller is whoever made a request. Their ID owns the sessions that they create,
// and their Name is recorded as the sender of messages and answers. Either stands in
// for the other. Their streams end at the time in the claim "exp", if there is one.
type Caller = event.Caller

// operatorID owns what the holder of the server's token creates.
const operatorID = "operator"

// Identify names the sender of a request as the server's own routes do. It is for
// the handlers that you [Server.Mount].
func (s *Server) Identify(r *http.Request) (Caller, error) {
	caller, err := s.recognise(withSocketToken(r))
	caller.ID, caller.Name = cmp.Or(caller.ID, caller.Name), cmp.Or(caller.Name, caller.ID)
	if err == nil && caller.ID == "" {
		err = errors.New("the caller has no name")
	}
	if err != nil {
		return Caller{}, err
	}
	return caller, nil
}

func (s *Server) recognise(r *http.Request) (Caller, error) {
	token, given := bearer.Token(r)
	switch {
	case s.config.Authenticate != nil:
		return s.config.Authenticate(r)
	case bearer.Matches(r, s.config.Token):
		return Caller{ID: operatorID, Operator: true}, nil
	case !given || s.config.Provider == nil:
		return Caller{}, errors.New("wrong token")
	}
	caller, err := s.config.Provider.Verify(r.Context(), token)
	if err == nil && !caller.Operator && isErrandsOwn(cmp.Or(caller.ID, caller.Name)) {
		err = fmt.Errorf("the id %q is one that errand gives out itself", caller.ID)
	}
	return caller, err
}

// isErrandsOwn reports whether an id may own the sessions of the operator, a guest or
// a platform. Some providers let people choose their subject.
func isErrandsOwn(id string) bool {
	prefix, _, prefixed := strings.Cut(id, ":")
	return id == operatorID || prefixed && (prefix == "guest" || reserved.Check(prefix+":") != nil)
}

// claimsKey holds the claims of a request's caller, for [Server.streamContext].
type claimsKey struct{}

func (s *Server) authenticated(handle endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.Identify(r)
		if err != nil {
			s.limited(w, r, addressOf(r), func() error { return s.turnAway(w, r, err) })
			return
		}
		r = r.WithContext(context.WithValue(attempting(r.Context(), attemptOf(r)), claimsKey{}, caller.Claims))
		s.limited(w, r, "caller "+caller.ID, func() error {
			// Any request renews the claims with which the caller's runs go on.
			if err := cmp.Or(s.keepToken(r, caller), s.rt.Admit(r.Context(), caller)); err != nil {
				return err
			}
			return handle(w, r, caller)
		})
	})
}

// turnAway words the refusal of a request whose sender is not known.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, cause error) error {
	if errors.Is(cause, ErrProviderDown) {
		return cause
	}
	s.config.Logger.DebugContext(r.Context(), "a caller was not recognised", "from", r.RemoteAddr, "error", cause)
	w.Header().Set("WWW-Authenticate", `Bearer realm="errand"`)
	return refuse(http.StatusUnauthorized, `the token is missing, wrong or expired: send "Authorization: Bearer TOKEN"`)
}
