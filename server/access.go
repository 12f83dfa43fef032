package server

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/reserved"
	"github.com/errand/errand/store"
)

// errNoSession is the same for a session that is missing and for somebody else's.
var errNoSession = refuse(http.StatusNotFound, "the session was not found: it never existed, or it was deleted")

// opened is a session that a caller may use. At any moment it can be deleted and
// its id taken by somebody else, so nothing that was read by that id leaves the
// server until confirm has passed.
type opened struct {
	*errand.Session
	// info is as it was when access was checked, and zero if there was no session yet.
	info store.Info
}

// may reports whether the caller may do with a session what ctx says is attempted.
func (s *Server) may(ctx context.Context, caller Caller, info store.Info) bool {
	if caller.Operator {
		return true
	}
	if s.config.Guard != nil {
		refuses := func(attempt Attempt) bool { return !s.config.Guard(attempting(ctx, attempt), caller, info) }
		return !slices.ContainsFunc(attemptsIn(ctx), refuses)
	}
	return info.Owner == caller.ID
}

func (s *Server) mayRead(ctx context.Context, caller Caller, info store.Info) bool {
	return s.may(attempting(ctx, Read), caller, info)
}

// admitted returns a session that has passed may. Its handle has the session's
// own owner, so the runtime refuses a write to a successor that has another.
func (s *Server) admitted(info store.Info) opened {
	return opened{s.rt.Session(info.ID).OwnedBy(info.Owner), info}
}

// open returns a session that exists.
func (s *Server) open(ctx context.Context, caller Caller, id string) (opened, error) {
	info, err := s.rt.Session(id).Info(ctx)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return opened{}, errNoSession
	case err != nil:
		return opened{}, err
	case !s.may(ctx, caller, info):
		return opened{}, s.refusalOf(ctx, caller, info)
	case caller.Operator || caller.ID == info.Owner:
		return opened{s.rt.Session(id).As(caller), info}, nil
	}
	return s.admitted(info), nil // a guard's guest, whose answers count as the owner's
}

// refusalOf admits that a session exists only to a caller who may read it.
func (s *Server) refusalOf(ctx context.Context, caller Caller, info store.Info) error {
	if s.mayRead(ctx, caller, info) {
		return refuse(http.StatusForbidden, "you may read this session, but not do this in it: ask its owner")
	}
	return errNoSession
}

// openForInput is open for a request that may create the session.
func (s *Server) openForInput(ctx context.Context, caller Caller, id string) (opened, error) {
	session, err := s.open(ctx, caller, id)
	if parent := session.info.Parent; parent != "" {
		return opened{}, refuse(http.StatusBadRequest, "session %q belongs to a sub-agent: write to session %q", id, parent)
	}
	if !errors.Is(err, errNoSession) {
		return session, err
	}
	own := s.rt.Session(id).As(caller)
	if caller.Operator {
		return opened{Session: own}, nil
	}
	if err := reserved.Check(id); err != nil {
		return opened{}, refuse(http.StatusBadRequest, "%v", err)
	}
	// The store settles who owns an id before any input goes in, since two
	// callers may pick the same one at the same moment, on different nodes.
	if _, err := own.Create(ctx); err != nil && !errors.Is(err, errand.ErrNotOwner) {
		return opened{}, err
	}
	return s.open(ctx, caller, id)
}

// confirm checks that the id still names the session that was opened.
func (o opened) confirm(ctx context.Context) error {
	if o.info.ID == "" {
		return nil
	}
	now, err := o.Info(ctx)
	if errors.Is(err, store.ErrNotFound) || err == nil && (!now.Created.Equal(o.info.Created) || now.Owner != o.info.Owner) {
		return errNoSession
	}
	return err
}

// reply sends what was read from the session.
func (o opened) reply(w http.ResponseWriter, r *http.Request, value any) error {
	if err := o.confirm(r.Context()); err != nil {
		return err
	}
	return reply(w, http.StatusOK, value)
}

// pending returns the requests that wait in the session.
func (o opened) pending(ctx context.Context) ([]event.Event, error) {
	requests, err := o.Pending(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errNoSession
	}
	if err != nil {
		return nil, err
	}
	return requests, o.confirm(ctx)
}

// watch follows the session. The runtime keeps a watcher to the session that it
// began on, and confirm shows that this is the one that was opened.
func (o opened) watch(ctx context.Context, after int64) (iter.Seq2[event.Event, error], error) {
	events := o.Watch(ctx, after)
	return events, o.confirm(ctx)
}
