// Package notify delivers stored events to other systems: to a Go function, or as
// Standard Webhooks. A subscription is kept in the store, so it hears every process
// that writes there and outlasts restarts. Each event arrives at least once, in order
// within its session, and on one node at a time. No run ever waits for a receiver.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/store"
)

// Notice is one event for one subscriber.
type Notice struct {
	// ID is the same at every attempt, so a receiver can tell a repeat.
	ID string
	// Event is read-only. A broadcast has no session id.
	Event event.Event
	// Owner is the session's.
	Owner string
	// Rows counts the rows of a change set for which a request or an answer stands.
	Rows int
	// Waits says that the event left a request for a person. It may have been answered since.
	Waits bool
}

// Subscriber is a subscription and the function that serves it.
type Subscriber struct {
	// Name identifies the subscription in the store. Nodes that give the same one share it.
	Name string
	// Events are names such as "approval.requested", or patterns such as "action.*" and "*".
	Events []string
	// Receive takes a notice. After an error or a panic it gets the same one again, and
	// that session's later notices wait. It is called for several sessions at once, and
	// must return when ctx ends. See also [Later] and [ErrGone].
	Receive func(ctx context.Context, n Notice) error

	// Queue, if set, leaves out the sessions of other queues.
	Queue string
	// EveryRow sends each row's approval.requested and request.answered. Otherwise a
	// change set sends one of each.
	EveryRow bool
	// Receiver tells an operator where notices go. It must hold no secret.
	Receiver string

	// Concurrency is the most sessions served at once. Zero means 8.
	Concurrency int
	// Timeout bounds one attempt. Zero means 15 seconds.
	Timeout time.Duration
	// GiveUp is how long a notice may fail before it is dropped. Zero means 3 days.
	GiveUp time.Duration
	// MaxBacklog is the most notices kept. Each minute the oldest beyond it are
	// dropped. Zero means 100,000.
	MaxBacklog int
	// Logger is told of failures and drops. It defaults to [slog.Default].
	Logger *slog.Logger
}

func (s Subscriber) filled() Subscriber {
	s.Concurrency = cmp.Or(s.Concurrency, 8)
	s.Timeout = cmp.Or(s.Timeout, 15*time.Second)
	s.GiveUp = cmp.Or(s.GiveUp, 72*time.Hour)
	s.MaxBacklog = cmp.Or(s.MaxBacklog, 100_000)
	s.Logger = cmp.Or(s.Logger, slog.Default()).With("subscription", s.Name)
	return s
}

// ErrGone is the error of a receiver that wants no more. The subscription is
// disabled, and keeps its backlog, until [store.Outbox.ResumeSubscriber].
var ErrGone = errors.New("the receiver wants no more notices")

// Later marks err as that of a receiver which can take no notice, of any session,
// for some time. A day is the most that is granted.
func Later(err error, wait time.Duration) error { return laterError{err, min(wait, 24*time.Hour)} }

type laterError struct {
	error
	wait time.Duration
}

func (e laterError) Unwrap() error { return e.error }

// CheckEvent reports why no stored event could match a name or a pattern.
func CheckEvent(pattern string) error {
	family, rest, _ := strings.Cut(pattern, ".")
	if slices.Contains([]string{"signal", "github", "gitlab"}, family) && rest != "" {
		if strings.Contains(strings.TrimSuffix(pattern, ".*"), "*") {
			return fmt.Errorf(`%q: a * stands only for whole segments at the end, as in "%s.*"`, pattern, family)
		}
		return nil
	}
	known := []string{"signal.*", "github.*", "gitlab.*"}
	for _, e := range event.All() {
		switch name := e.Name(); {
		case event.IsLive(e) && name == pattern:
			return fmt.Errorf(`%q is never stored: use "llm.message"`, pattern)
		case event.IsLive(e) || strings.HasSuffix(name, ".") || name == "":
		case event.Match(pattern, name):
			return nil
		default:
			known = append(known, name)
		}
	}
	if nearest := names.Nearest(pattern, known, 1); len(nearest) > 0 {
		return fmt.Errorf("no event is named %q; did you mean %q?", pattern, nearest[0])
	}
	return fmt.Errorf(`no event is named %q: give a name such as "approval.requested", or a pattern such as "action.*"`, pattern)
}

// Subscribe stores the subscription and delivers nothing, for a process that leaves
// that to others. A new subscription hears only what is stored from now on. One that
// exists keeps its backlog. The store must be a [store.Outbox].
func Subscribe(ctx context.Context, in store.Store, s Subscriber) error {
	outbox, err := store.OutboxOf(in)
	if err != nil {
		return fmt.Errorf("%w: notices need a store that records them with each commit, as memory, SQLite and PostgreSQL do", err)
	}
	for _, pattern := range s.Events {
		if err := CheckEvent(pattern); err != nil {
			return err
		}
	}
	return outbox.Subscribe(ctx, store.Subscription{Name: s.Name, Events: s.Events, Queue: s.Queue, EveryRow: s.EveryRow, Receiver: s.Receiver})
}

// Start calls [Subscribe], and then delivers in the background until [Worker.Close]
// is called or ctx ends.
func Start(ctx context.Context, in store.Store, s Subscriber) (*Worker, error) {
	if s.Receive == nil {
		return nil, fmt.Errorf("the subscriber %q has no Receive function", s.Name)
	}
	if s.Concurrency < 0 || s.Timeout < 0 || s.GiveUp < 0 || s.MaxBacklog < 0 {
		return nil, fmt.Errorf("the subscriber %q has a negative limit", s.Name)
	}
	if err := Subscribe(ctx, in, s); err != nil {
		return nil, err
	}
	outbox, _ := store.OutboxOf(in) // Subscribe has checked
	w := &Worker{sub: s.filled(), store: in, outbox: outbox, holder: ids.New("node_")}
	w.closing, w.beginClosing = context.WithCancel(ctx)
	ctx, w.cancel = context.WithCancel(ctx)
	w.running.Go(func() { w.work(ctx) })
	w.running.Go(func() { w.keepBounded(ctx) })
	return w, nil
}

// Worker delivers one subscriber's notices on this node.
type Worker struct {
	sub    Subscriber
	store  store.Store
	outbox store.Outbox
	holder string

	closing      context.Context // ends when no more work should be waited for
	beginClosing context.CancelFunc
	cancel       context.CancelFunc
	running      sync.WaitGroup
}

// Close delivers what is due, until none is or ctx ends, and then stops. The rest
// stays in the store, as does the subscription.
func (w *Worker) Close(ctx context.Context) {
	defer w.cancel()
	defer context.AfterFunc(ctx, w.cancel)()
	w.beginClosing()
	w.running.Wait()
}
