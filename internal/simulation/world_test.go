package simulation

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/store"
)

// A fault is what befalls a node at one point of a schedule.
type fault int

const (
	none   fault = iota
	crash        // the process dies, and another takes its place
	fail         // the operation returns an error
	freeze       // the process stands still for longer than its lease
	meddle       // the person does something at that very moment
	faults
)

const lease = 6 * time.Second

// A world is two nodes, a store and an API with its own ledger.
type world struct {
	ctx      context.Context
	scenario scenario
	store    *store.Memory
	schedule map[int]fault

	mu       sync.Mutex
	random   *rand.Rand
	points   int
	nodes    []*node
	effects  []audit.Effect
	keys     map[string]bool // of the idempotent writes
	inFlight int
	acked    []audit.Input
	jobs     int
}

// A node is one process.
type node struct {
	*world
	rt     *errand.Runtime
	dead   atomic.Bool
	thawAt atomic.Int64
}

func (w *world) boot() {
	n := &node{world: w}
	config := errand.Config{Store: faulty{w.store, n}, Lease: lease, Poll: time.Second, Logger: slog.New(slog.DiscardHandler)}
	n.rt = errand.New(w.scenario.handler(n), config)
	w.mu.Lock()
	w.nodes = append(w.nodes, n)
	w.mu.Unlock()
	go n.rt.Work(w.ctx)
}

func (w *world) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

// anyRuntime returns that of a living node.
func (w *world) anyRuntime() *errand.Runtime {
	w.mu.Lock()
	defer w.mu.Unlock()
	living := slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n.dead.Load() })
	return living[w.random.IntN(len(living))].rt
}

var (
	errInjected = errors.New("injected failure")
	// A dead process does nothing more, which is also how a run takes this error.
	errDead = store.ErrLeaseLost
)

// alive waits out a freeze, and reports whether the node may act.
func (n *node) alive() bool {
	time.Sleep(time.Until(time.Unix(0, n.thawAt.Load())))
	return !n.dead.Load()
}

// point is a place where the schedule may strike.
func (n *node) point() error {
	if !n.alive() {
		return errDead
	}
	n.mu.Lock()
	n.points++
	f := n.schedule[n.points]
	delete(n.schedule, n.points)
	n.mu.Unlock()
	switch f {
	case crash:
		n.boot()
		n.dead.Store(true)
	case fail:
		return errInjected
	case freeze:
		n.thawAt.Store(time.Now().Add(3 * lease).UnixNano())
	case meddle:
		n.meddle()
	}
	if !n.alive() {
		return errDead
	}
	return nil
}

// around puts a point before and after an operation.
func around[T any](n *node, operation func() (T, error)) (result T, err error) {
	if err := n.point(); err != nil {
		return result, err
	}
	done, err := operation()
	if failure := n.point(); failure != nil {
		return result, failure
	}
	return done, err
}

// faulty is the store as one node reaches it.
type faulty struct {
	store.Store
	node *node
}

func (f faulty) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	return around(f.node, func() (store.Receipt, error) { return f.Store.Append(ctx, c) })
}

func (f faulty) Claim(ctx context.Context, session string, ttl time.Duration) (store.Info, bool, error) {
	info, err := around(f.node, func() (store.Info, error) {
		info, ok, err := f.Store.Claim(ctx, session, ttl)
		if !ok {
			info = store.Info{}
		}
		return info, err
	})
	return info, info.Epoch != 0, err
}

func (f faulty) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]store.Info, error) {
	if !f.node.alive() {
		return nil, nil
	}
	due, err := f.Store.ClaimDue(ctx, queue, limit, ttl)
	if len(due) > 0 && f.node.point() != nil {
		return nil, errInjected
	}
	return due, err
}

func (f faulty) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	if !f.node.alive() {
		return nil, errDead
	}
	return f.Store.Renew(ctx, leases, ttl)
}
