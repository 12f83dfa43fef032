package errand

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/ids"
	"github.com/errand/errand/internal/lessons"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/store"
)

// ErrClosed is returned once the runtime has been closed.
var ErrClosed = live.ErrClosed

// Config is a runtime's settings. Its zero value works.
type Config struct {
	// Store defaults to memory, which forgets on exit.
	Store store.Store
	// Queue keeps apart the agents that share a store. The sessions that this
	// runtime creates join it, and no others run here unless a call names them.
	// A runtime without one runs every session that falls due.
	Queue string
	// Interceptors apply to every agent. The first is the outermost.
	Interceptors []Interceptor
	// Lease is how long a silent process keeps its runs. Zero means six seconds.
	Lease time.Duration
	// Poll is how often the store is asked what other processes did, such as a stop.
	// Zero means 200 ms. Under load it is asked less often, but never more.
	Poll time.Duration
	// MaxAge is how long the claims of a caller's latest request last. After that
	// their runs wait for another. Zero means seven days.
	MaxAge time.Duration
	// Callers gives the claims of owners who make no requests, such as a schedule,
	// by ID. These never lapse.
	Callers map[string]Caller
	// Budget bounds what each owner may spend.
	Budget Budget
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Runtime owns runs. It has goroutines only while a session runs or is watched,
// so a program that simply exits need not close it.
type Runtime struct {
	handler Handler
	config  Config
	store   store.Store
	hubs    live.Hubs
	calls   *calls.Shared
	lessons lessons.Book

	// hasTeams says that sessions may have children.
	hasTeams atomic.Bool
	// leads holds the agents that have delegated, if the handler is no [Roster].
	leads recent[leadKey, *Agent]
	// kept holds what handlers have asked to remember. See [Turn.Keep].
	kept recent[sessionKey, keptLog]
	// setbacks counts each session's latest runs that could not store their end.
	setbacks recent[sessionKey, int]
	// timers holds the *Timers of each kind, by the parent that its timers have.
	timers sync.Map

	// closing is closed when Close begins, and life ends when it stops waiting for tasks.
	closing chan struct{}
	life    context.Context
	abort   context.CancelFunc
	tasks   sync.WaitGroup
	// slots bounds the runs that no caller asked for by name.
	slots chan struct{}
	// renewed is when the last renewal of all leases began.
	renewed atomic.Pointer[time.Time]
	// stopBackground belongs to setBusy, whose calls never overlap.
	stopBackground func()

	// mu guards runners and their fields, and keeps a task from starting once
	// closing is closed. No hub's lock is taken under it.
	mu      sync.Mutex
	runners map[*live.Hub]*runner
}

// A sessionKey names one session, and none that has its id later.
type sessionKey struct {
	id string
	live.Identity
}

func keyFor(info store.Info) sessionKey { return sessionKey{info.ID, live.IdentityOf(info)} }

const backgroundRuns = 512

// New returns a runtime that runs handler on every session. With a nil handler
// it reads, stores and erases, and leaves the running to other processes.
func New(handler Handler, config Config) *Runtime {
	if config.Store == nil {
		config.Store = new(store.Memory)
	}
	config.Lease = cmp.Or(max(config.Lease, 0), 6*time.Second)
	config.Poll = cmp.Or(max(config.Poll, 0), 200*time.Millisecond)
	config.MaxAge = cmp.Or(max(config.MaxAge, 0), 7*24*time.Hour)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	rt := &Runtime{
		handler: handler, config: config, store: config.Store,
		runners: map[*live.Hub]*runner{}, slots: make(chan struct{}, backgroundRuns), closing: make(chan struct{}),
	}
	rt.leads.limit, rt.kept.limit, rt.setbacks.limit = 1024, 16, 4096
	rt.calls = sharedByCalls(config)
	rt.lessons.Store = config.Store
	rt.life, rt.abort = context.WithCancel(context.Background())
	relay, _ := config.Store.(store.Relay)
	rt.hubs = live.Hubs{Store: rt.store, Relay: relay, Life: rt.life, Go: rt.spawn, Busy: rt.setBusy, Logger: config.Logger}
	if roster, ok := HandlerAs[Roster](handler); ok {
		rt.hasTeams.Store(slices.ContainsFunc(members(roster.Agents()...), func(a *Agent) bool { return len(a.Team) > 0 }))
	}
	return rt
}

// Store returns the runtime's store, for listing sessions and reading blobs.
func (rt *Runtime) Store() store.Store { return rt.store }

// Queue returns [Config.Queue].
func (rt *Runtime) Queue() string { return rt.config.Queue }

// Handler returns what the runtime runs.
func (rt *Runtime) Handler() Handler { return rt.handler }

// Close hands unfinished runs back to the store, for another process or a later
// one, and lets listeners catch up. Actions in flight may finish until ctx ends.
// It does not close the store.
func (rt *Runtime) Close(ctx context.Context) error {
	rt.mu.Lock()
	if !rt.closed() {
		close(rt.closing)
	}
	rt.mu.Unlock()
	for _, t := range rt.turns() {
		t.cancel(ErrClosing)
	}
	idle := make(chan struct{})
	go func() {
		rt.tasks.Wait()
		close(idle)
	}()
	defer rt.abort()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
	}
	rt.abort()
	select { // the interrupted runs still record that their outcome is unknown
	case <-idle:
	case <-time.After(time.Second):
	}
	return ctx.Err()
}

func (rt *Runtime) closed() bool {
	select {
	case <-rt.closing:
		return true
	default:
		return false
	}
}

// spawn runs task in a goroutine that Close waits for, unless it is too late.
func (rt *Runtime) spawn(task func()) bool {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	if rt.closed() {
		return false
	}
	rt.tasks.Go(task)
	return true
}

// wakes reports whether an event from outside gives the handler work.
func (rt *Runtime) wakes(e event.Event) bool {
	if picky, ok := HandlerAs[Heeder](rt.handler); ok && !picky.Heeds(e) {
		return false
	}
	return !event.IsDisplay(e)
}

// guard turns a panic in code that errand does not own into an error.
func (rt *Runtime) guard(what string, f func() error) error {
	return fault.Guard(rt.config.Logger, what, f)
}

// NewID returns a random id with the given prefix, fit for a session's name.
func NewID(prefix string) string { return ids.New(prefix) }

// recent is a small map that forgets its oldest entry when it is full. It is
// safe for concurrent use.
type recent[K comparable, V any] struct {
	limit  int
	mu     sync.Mutex
	keys   []K // oldest first
	values map[K]V
}

// put sets a value. A key keeps its age.
func (r *recent[K, V]) put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil {
		r.values = map[K]V{}
	}
	if _, known := r.values[key]; !known {
		r.keys = append(r.keys, key)
	}
	r.values[key] = value
	if len(r.keys) > r.limit {
		delete(r.values, r.keys[0])
		r.keys = slices.Delete(r.keys, 0, 1)
	}
}

// get returns the zero value for a key that is not there.
func (r *recent[K, V]) get(key K) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.values[key]
}

// take is get for a value that is used once.
func (r *recent[K, V]) take(key K) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, known := r.values[key]
	if known {
		delete(r.values, key)
		r.keys = slices.DeleteFunc(r.keys, func(k K) bool { return k == key })
	}
	return value
}
