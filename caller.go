package errand

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/visit"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// This file is who a run acts for. Each owner's latest claims are one value in the
// store, outside any log, so that a run finds them on any node and at any time.

// Caller is the person for whom a session acts.
type Caller = event.Caller

// CallerOf returns the caller inside a tool, a source of tools, an interceptor or
// [Agent.Instruct]. It is the zero Caller in a session that has no owner.
func CallerOf(ctx context.Context) Caller { return tool.CallerOf(ctx) }

// CodeLapsed is the code of the [event.Error] with which a run says that it waits
// for its owner's next request.
const CodeLapsed = "claims_lapsed"

// maxClaims bounds a caller as JSON, since each of their runs reads it.
const maxClaims = 64 << 10

// As returns a handle for a caller. It is [Session.OwnedBy] with their ID, and using
// it also does [Runtime.Admit]. [Session.Answer] takes an approver's word through it.
// An operator's handle reaches any session.
func (s *Session) As(caller Caller) *Session {
	as := s.OwnedBy(caller.ID)
	as.owned, as.visitor = !caller.Operator, &visitor{Caller: caller}
	return as
}

// A visitor is the caller of a handle.
type visitor struct {
	Caller
	// admitted is when the handle last had them admitted, in nanoseconds since 1970.
	admitted atomic.Int64
}

// admitCaller admits the handle's caller, if it has one: once for all that one request does.
func (s *Session) admitCaller(ctx context.Context) error {
	v := s.visitor
	if v == nil || time.Since(time.Unix(0, v.admitted.Load())) < min(time.Second, s.rt.config.MaxAge/4) {
		return nil
	}
	err := s.rt.Admit(ctx, v.Caller)
	if err == nil {
		v.admitted.Store(time.Now().UnixNano())
	}
	return err
}

// A callerRecord is what the store keeps of an owner.
type callerRecord struct {
	Caller jsontext.Value `json:"caller"`
	Seen   time.Time      `json:"seen"`
	// Lapses is stored, so that it is the same for a process with other settings.
	Lapses time.Time `json:"lapses"`
	// Waiting lists the sessions that wait for the owner's next request.
	Waiting []string `json:"waiting,omitempty"`
}

func (r callerRecord) lapsed() bool { return r.Caller != nil && !time.Now().Before(r.Lapses) }

func callerKey(owner string) store.Key { return store.Key{Owner: owner, Name: "caller"} }

// Admit records a caller's claims as those of their latest request, and starts the
// runs that wait for one. It writes only if they have changed or are growing old.
// An operator has no record.
func (rt *Runtime) Admit(ctx context.Context, caller Caller) error {
	if caller.Operator {
		return nil
	}
	_, standing := rt.config.Callers[caller.ID]
	encoded, err := json.Marshal(caller, json.Deterministic(true))
	switch {
	case caller.ID == "" || len(caller.ID) > store.MaxName:
		return invalid("a caller needs an ID of 1 to %d bytes", store.MaxName)
	case standing:
		return invalid("the ID %.80q is taken by claims that the operator has given", caller.ID)
	case err != nil:
		return invalid("the caller's claims are not JSON: %w", err)
	case len(encoded) > maxClaims:
		return invalid("the caller's claims are over %d KiB: leave out those that no rule needs", maxClaims>>10)
	}
	age := rt.config.MaxAge
	record, err := updateValue(ctx, rt.store, callerKey(caller.ID), func(r *callerRecord) bool {
		if bytes.Equal(r.Caller, encoded) && time.Since(r.Seen) < age/100 && r.Lapses.Sub(r.Seen) == age {
			return false
		}
		r.Caller, r.Seen = encoded, time.Now().UTC()
		r.Lapses = r.Seen.Add(age)
		return true
	})
	if err != nil || len(record.Waiting) == 0 {
		return err
	}
	return rt.wakeLapsed(ctx, caller.ID, record.Waiting)
}

// wakeLapsed starts sessions whose owner is back. Each stays on the list until that is done.
func (rt *Runtime) wakeLapsed(ctx context.Context, owner string, waiting []string) error {
	errRuns, errMovedOn := errors.New("it runs"), errors.New("it no longer waits")
	settled := map[string]bool{}
	for _, id := range waiting {
		_, err := rt.Session(id).commit(ctx, store.Commit{Wake: true, If: func(info store.Info) error {
			switch {
			case info.Epoch != 0: // its release would override the wake
				return errRuns
			case info.Owner != owner || info.Status != store.Waiting:
				return errMovedOn
			}
			return nil
		}})
		settled[id] = err == nil || errors.Is(err, errMovedOn)
		if !settled[id] && !errors.Is(err, errRuns) {
			return err
		}
	}
	_, err := updateValue(ctx, rt.store, callerKey(owner), func(r *callerRecord) bool {
		before := len(r.Waiting)
		r.Waiting = slices.DeleteFunc(r.Waiting, func(id string) bool { return settled[id] })
		return len(r.Waiting) < before
	})
	return err
}

// Caller returns an owner with the claims of their latest request. If none are
// recorded, or they have lapsed, it has only the ID.
func (rt *Runtime) Caller(ctx context.Context, owner string) (Caller, error) {
	caller, _, err := rt.readCaller(ctx, owner, "")
	return caller, err
}

// readCaller also puts a session, if it is named, on the list of those that wait
// for lapsed claims.
func (rt *Runtime) readCaller(ctx context.Context, owner, session string) (caller Caller, lapsed bool, err error) {
	if standing, ok := rt.config.Callers[owner]; ok || owner == "" {
		standing.ID = owner
		return standing, false, nil
	}
	record, err := updateValue(ctx, rt.store, callerKey(owner), func(r *callerRecord) bool {
		lapsed = r.lapsed()
		joins := lapsed && session != "" && !slices.Contains(r.Waiting, session)
		if joins {
			r.Waiting = append(r.Waiting, session)
		}
		return joins
	})
	if err != nil || lapsed || record.Caller == nil {
		return Caller{ID: owner}, lapsed, err
	}
	caller, err = claims.Decode(record.Caller)
	return caller, false, err
}

// handleAsOwner calls a handler for the session's owner, unless their claims have lapsed.
func (t *Turn) handleAsOwner(ctx context.Context, handler Handler) (rest Rest, err error) {
	caller, lapsed, err := t.rt.readCaller(t.rt.life, t.info.Owner, t.info.ID)
	if err != nil {
		return Rest{}, t.Abandon(fmt.Errorf("read the claims of the session's owner: %w", err))
	}
	t.mu.Lock()
	t.caller, t.lapsed = caller, lapsed
	t.mu.Unlock()
	if lapsed && ctx.Err() == nil { // a stop needs no claims
		t.Emit(event.Error{Code: CodeLapsed, Recoverable: true, Message: "the owner's sign-in has lapsed: this goes on by itself after their next request"})
		return Rest{For: event.ForPerson, Topics: t.info.Topics}, nil
	}
	ctx = visit.Begin(ctx, caller, rootOf(t.info))
	rest, busy, err := t.performRequested(ctx, handler)
	if busy {
		return rest, err
	}
	return handler.Handle(ctx, t)
}

// instruct writes the system prompt for the caller, once for each agent in charge.
func (r *run) instruct(ctx context.Context) error {
	if r.system != "" {
		return nil
	}
	instructions, err := claims.Prose(r.agent.Instructions, CallerOf(ctx))
	if err == nil && r.agent.Instruct != nil {
		var more string
		more, err = r.agent.Instruct(ctx)
		instructions = strings.TrimSpace(instructions + "\n\n" + more)
	}
	if err != nil {
		return fmt.Errorf("the instructions: %w", err)
	}
	r.system = r.agent.systemPrompt(instructions, r.turn.Info().Created)
	if r.scope != nil && r.scope.Instructions != "" {
		r.system += "\n\n" + r.scope.Instructions
	}
	return nil
}

// recheckLapsed wakes a session whose owner came back while its run was ending.
func (t *Turn) recheckLapsed() {
	if !t.lapsed {
		return
	}
	if _, lapsed, err := t.rt.readCaller(t.rt.life, t.info.Owner, ""); err == nil && !lapsed {
		_ = t.rt.wakeLapsed(t.rt.life, t.info.Owner, []string{t.info.ID}) // the owner's next request tries again
	}
}

// forSender returns a context for the handle's caller, or else for the session's owner.
func (s *Session) forSender(ctx context.Context) (context.Context, error) {
	info, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	if s.visitor != nil {
		return tool.WithCaller(ctx, s.visitor.Caller), nil
	}
	if info.ID == "" {
		info.Meta = s.meta
	}
	owner, err := s.rt.Caller(ctx, info.Owner)
	return tool.WithCaller(ctx, owner), err
}

func (rt *Runtime) interceptsInput() bool {
	return slices.ContainsFunc(rt.config.Interceptors, func(i Interceptor) bool { return i.Input != nil })
}

// updateValue reads a value as JSON, and stores it again if change says that it has
// changed it. Change is called anew if somebody else was quicker.
func updateValue[T any](ctx context.Context, values store.Values, key store.Key, change func(*T) bool) (T, error) {
	for {
		var value T
		data, version, err := values.Value(ctx, key)
		if err == nil && version != 0 {
			err = json.Unmarshal(data, &value)
		}
		if err != nil || !change(&value) {
			return value, err
		}
		data, err = json.Marshal(value)
		if err == nil {
			err = values.SetValue(ctx, key, data, version)
		}
		if !errors.Is(err, store.ErrConflict) {
			return value, err
		}
	}
}
