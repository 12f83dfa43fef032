package errand

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/schema"
)

// ErrWaiting is returned by [Session.Ask] when the run needs a person. See
// [Session.Pending] and [Session.Answer].
var ErrWaiting = errors.New("the run is waiting")

// Run is [Session.Send] and then [Session.Follow].
func (s *Session) Run(ctx context.Context, inputs ...event.Event) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if checkID(s.id) == nil {
			defer s.rt.drop(s.rt.hold(s.id)) // keeps even the quickest run's events and error at hand
		}
		after, err := s.Send(ctx, inputs...)
		if err != nil {
			yield(nil, err)
			return
		}
		if slices.ContainsFunc(inputs, s.rt.wakes) {
			s.Follow(ctx, after)(yield)
		}
	}
}

// Follow yields the events after a cursor from Send, Answer or Resume, until the
// run that takes them up has ended. A failed run's error comes last. Leaving the
// loop early, or the end of ctx, stops the run and keeps the session.
func (s *Session) Follow(ctx context.Context, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		var ended *event.RunEnded
		listening := true
		w := &watcher{rt: s.rt, drives: true}
		w.yield = func(e event.Event) bool {
			if end, ok := e.(event.RunEnded); ok && end.Path == "" && end.Through > after && end.WaitingFor != event.ForChild {
				ended = new(end)
			}
			if listening && !yield(e, nil) {
				listening = false
				return false
			}
			return ended == nil
		}
		defer w.close()
		err := w.begin(context.WithoutCancel(ctx), s.id, after, 0)
		if err == nil {
			err = w.run(ctx)
			if ended == nil && (!listening || ctx.Err() != nil) {
				s.stopAndWait(ctx, w)
			}
		}
		switch {
		case !listening:
		case !errors.Is(err, errLeft):
			yield(nil, err)
		case ended.Status == event.Failed:
			yield(nil, w.follows[0].hub.causeOf(*ended))
		}
	}
}

// stopAndWait stops the run and sees it out, so that the caller may exit.
func (s *Session) stopAndWait(ctx context.Context, w *watcher) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace+s.rt.config.Lease)
	defer cancel()
	if s.Stop(ctx) == nil {
		_ = w.run(ctx) // the caller already has its reason for leaving
	}
}

// stopGrace is how long an action in flight may go on after a stop. Cutting it
// short leaves its outcome unknown.
const stopGrace = 2 * time.Second

func (h *hub) causeOf(ended event.RunEnded) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failureRun == ended.RunID {
		return h.failure
	}
	return errors.New(ended.Error)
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
	if input.Schema, err = schema.For[T](); err != nil {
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
