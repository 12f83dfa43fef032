package errand

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/internal/schema"
	"github.com/errand/errand/store"
)

// Watch yields the session's events after a seq and then follows it until ctx
// ends. A slow watcher holds nothing up and misses no stored event; it gets
// longer deltas instead. One that joins mid-message gets the text so far. The
// events of running sub-agents are mixed in, marked by their Path. What happens
// once Watch has returned counts as live, however late the loop begins.
// If the session is deleted, the watch ends with [store.ErrNotFound].
func (s *Session) Watch(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	now, failure := s.describe(ctx)
	if now.ID != "" {
		s = s.confined(live.IdentityOf(now))
	}
	return func(yield func(event.Event, error) bool) {
		w := &live.Watcher{Hubs: &s.rt.hubs, Yield: func(e event.Event) bool { return yield(e, nil) }}
		defer w.Close()
		err := failure
		if err == nil {
			_, err = s.begin(ctx, w, after, now.Seq)
		}
		if err == nil {
			err = w.Run(ctx)
		}
		if !errors.Is(err, live.ErrLeft) {
			yield(nil, err)
		}
	}
}

// begin places a watcher in the session, and in the sub-agents that are at work.
func (s *Session) begin(ctx context.Context, w *live.Watcher, after, liveFrom int64) (store.Info, error) {
	if err := checkID(s.id); err != nil {
		return store.Info{}, err
	}
	info, err := w.Begin(ctx, s.target(), after, liveFrom)
	if err == nil && (info.Status == store.Sleeping || s.rt.hasTeams.Load()) {
		err = w.AddChildren(ctx)
	}
	return info, err
}

// ErrWaiting is returned by [Session.Ask] when the run needs a person. See
// [Session.Pending] and [Session.Answer].
var ErrWaiting = errors.New("the run is waiting")

// Run is [Session.Send] and then [Session.Follow].
func (s *Session) Run(ctx context.Context, inputs ...event.Event) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		defer s.rt.hubs.Hold(s.id).Release() // keeps even the quickest run's events and error at hand
		session, after, err := s.send(ctx, inputs)
		if err != nil {
			yield(nil, err)
			return
		}
		if slices.ContainsFunc(inputs, s.rt.wakes) {
			s.confined(session).Follow(ctx, after)(yield)
		}
	}
}

// Follow yields the events after a cursor from Send, Answer or Resume, until the
// run that takes them up has ended. A failed run's error comes last. Leaving the
// loop early, or the end of ctx, stops the run and keeps the session.
func (s *Session) Follow(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		// The watcher outlives a consumer who leaves, to see the stopped run out.
		var ended *event.RunEnded
		listening := true
		w := &live.Watcher{Hubs: &s.rt.hubs, Awaits: true}
		w.Yield = func(e event.Event) bool {
			// An earlier run may end first, and one that rests for a child will go on.
			if end, ok := e.(event.RunEnded); ok && end.Path == "" && end.Through > after && end.WaitingFor != event.ForChild && end.WaitingFor != event.ForTimer {
				ended = new(end)
			}
			if listening && !yield(e, nil) {
				listening = false
				return false
			}
			return ended == nil
		}
		defer w.Close()
		info, err := s.begin(context.WithoutCancel(ctx), w, after, 0)
		if err == nil && (info.ID == "" || info.Seq < after) { // the cursor is of a session that has gone
			err = live.Deleted(s.id)
		}
		if err == nil {
			err = w.Run(ctx)
			if ended == nil && (!listening || ctx.Err() != nil) {
				s.confined(live.IdentityOf(info)).stopAndWait(ctx, w)
			}
		}
		switch {
		case !listening:
		case !errors.Is(err, live.ErrLeft):
			yield(nil, err)
		case ended.Status == event.Failed:
			yield(nil, w.Cause(*ended))
		}
	}
}

// stopAndWait stops the run and sees it out, so that the caller may exit.
func (s *Session) stopAndWait(ctx context.Context, w *live.Watcher) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), calls.StopGrace+s.rt.config.Lease+s.rt.config.Poll)
	defer cancel()
	if s.Stop(ctx) == nil {
		_ = w.Run(ctx) // the caller already has its reason for leaving
	}
}

// Ask sends text and returns the answer. The listeners hear this turn's events.
// If the run stops short, the error is its failure, [ErrWaiting] or [ErrStopped].
func (s *Session) Ask(ctx context.Context, text string, listeners ...Listener) (string, error) {
	answer, _, err := s.ask(ctx, Text(text), listeners)
	return answer, err
}

// AskFor is [Session.Ask] for an answer that is validated against T's schema.
func AskFor[T any](ctx context.Context, s *Session, text string, listeners ...Listener) (T, error) {
	var answer T
	var err error
	input := Text(text)
	input.Schema, err = schema.For[T]()
	if err != nil {
		return answer, err
	}
	_, ended, err := s.ask(ctx, input, listeners)
	if err != nil {
		return answer, err
	}
	if err := json.Unmarshal(ended.Output, &answer); err != nil {
		return answer, fmt.Errorf("read the answer as %T: %w", answer, err)
	}
	return answer, nil
}

func (s *Session) ask(ctx context.Context, input event.Text, listeners []Listener) (answer string, ended event.RunEnded, err error) {
	for e, err := range s.Run(ctx, input) {
		if err != nil {
			return answer, ended, err
		}
		s.rt.notify(listeners, e)
		if m, ok := e.(event.Message); ok && m.Path == "" && m.Text != "" {
			answer = m.Text
		} else if end, ok := e.(event.RunEnded); ok {
			ended = end
		}
	}
	switch ended.Status {
	case event.Waiting:
		err = fmt.Errorf("%w for a %s in session %q", ErrWaiting, ended.WaitingFor, s.id)
	case event.Stopped:
		err = ErrStopped
	}
	return answer, ended, err
}

// Listener observes events. It cannot change them or hold up a run, and a panic
// in it is logged and contained.
type Listener func(event.Event)

// On makes a listener for one type of event.
func On[E event.Event](f func(E)) Listener {
	return func(e event.Event) {
		if e, ok := e.(E); ok {
			f(e)
		}
	}
}

// OnName makes a listener for the names that fit a pattern, such as "action.*".
func OnName(pattern string, f func(event.Event)) Listener {
	return func(e event.Event) {
		if event.Match(pattern, e.Name()) {
			f(e)
		}
	}
}

// Listen calls the listeners with every broadcast that this runtime makes and
// the events of every session that it writes to, until stop is called. Calls are
// in order within a session and concurrent across sessions.
func (rt *Runtime) Listen(listeners ...Listener) (stop func()) {
	return rt.hubs.Listen(live.Target{}, func(e event.Event) { rt.notify(listeners, e) })
}

// Listen is [Runtime.Listen] for one session. It costs nothing while the session
// rests, and does not pass to a later session with the same id.
func (s *Session) Listen(listeners ...Listener) (stop func()) {
	if checkID(s.id) != nil { // an empty id would mean every session
		return func() {}
	}
	return s.rt.hubs.Listen(s.target(), func(e event.Event) { s.rt.notify(listeners, e) })
}

// notify calls each listener, whatever the others do.
func (rt *Runtime) notify(listeners []Listener, e event.Event) {
	for _, listen := range listeners {
		func() {
			defer func() {
				if p := recover(); p != nil {
					rt.config.Logger.Error("a listener panicked", "event", e.Name(), "panic", p, "stack", string(debug.Stack()))
				}
			}()
			listen(e)
		}()
	}
}
