package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// A Visit is one request by a known caller. It lets another protocol, such as that
// of package a2a, treat them exactly as the server's own routes do.
type Visit struct {
	Caller Caller

	server  *Server
	request *http.Request
}

// MountForCallers adds a route that needs a token, and counts towards its caller's
// limits. The request's context ends when streams do, or with the token.
func (s *Server) MountForCallers(pattern string, handle func(http.ResponseWriter, *http.Request, *Visit)) {
	s.mux.Handle(pattern, s.authenticated(func(w http.ResponseWriter, r *http.Request, caller Caller) error {
		ctx, cancel := s.streamContext(r)
		defer cancel()
		handle(w, r.WithContext(ctx), &Visit{caller, s, r})
		return nil
	}))
}

// Runtime returns the runtime that the server was made for.
func (s *Server) Runtime() *errand.Runtime { return s.rt }

// OpenOwn returns one of the caller's own sessions, if [Config.Guard] lets them read
// it and make the attempts. Any other is refused with [store.ErrNotFound].
func (v *Visit) OpenOwn(ctx context.Context, id string, attempts ...Attempt) (*errand.Session, error) {
	session, err := v.server.open(attempting(ctx, append(attempts, Read)...), v.Caller, id)
	if errors.Is(err, errNoSession) || err == nil && session.info.Owner != v.Caller.ID {
		return nil, store.ErrNotFound
	}
	return session.Session, err
}

// CheckBudget refuses a message for one of the caller's sessions if their budget is spent.
func (v *Visit) CheckBudget(ctx context.Context, id string) error {
	return v.server.checkBudget(ctx, v.Caller, id)
}

// View returns a function that turns one session's events, in order, into what the caller may read.
func (v *Visit) View() func(event.Event) event.Event { return (&view{caller: v.Caller}).of }

// ReadAnswer reads the caller's answer in the form that the HTTP API takes, and says what it attempts.
func (v *Visit) ReadAnswer(data []byte) (errand.Answer, []Attempt, error) {
	var body answerBody
	if err := unmarshal(data, &body); err != nil {
		return errand.Answer{}, nil, refuse(http.StatusBadRequest, "the answer cannot be read: %.300v", err)
	}
	if body.RequestID == "" {
		return errand.Answer{}, nil, errNoRequestID
	}
	if body.acts() {
		return body.from(v.Caller), []Attempt{Answer, Act}, nil
	}
	return body.from(v.Caller), []Attempt{Answer}, nil
}

// Explain logs an error, and returns the HTTP status and the words that the caller may have of it.
func (v *Visit) Explain(err error) (status int, message string) {
	return v.server.explain(v.request, err)
}
