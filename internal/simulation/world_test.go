package simulation

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/store"
)

// A fault is what befalls a node at one point of a schedule.
type fault int

const (
	none     fault = iota
	crash          // the process dies, and another takes its place
	fail           // the operation returns an error
	freeze         // the process stands still for longer than its lease
	meddle         // the person does something at that very moment
	redeploy       // the process dies, and one with other settings takes its place
	tamper         // somebody else changes a thing in the API
	balk           // the API turns its next request away, for now or for good
	faults
)

const lease = 6 * time.Second

// A world is two nodes, a store, a person, and an API with its own ledger.
type world struct {
	ctx      context.Context
	scenario scenario
	store    *store.Memory
	schedule map[int]fault
	// calm makes the person approve all, and keeps the world still while they think.
	calm bool
	// broken is a finding that ends the simulation early.
	broken atomic.Pointer[string]

	mu     sync.Mutex
	random *rand.Rand
	points int
	nodes  []*node
	api    api
	record crosscheck.Record
	clock  crosscheck.Tick
}

// A node is one process. Its settings stay as they are for as long as it lives.
type node struct {
	*world
	settings
	rt       *errand.Runtime
	dead     atomic.Bool
	thawAt   atomic.Int64
	listings atomic.Int64

	// lastRead is by thing and checked by call. The world's lock guards both.
	lastRead map[string]reading
	checked  map[string]crosscheck.Tick
}

func (w *world) boot(s settings) {
	n := &node{world: w, settings: s, lastRead: map[string]reading{}, checked: map[string]crosscheck.Tick{}}
	n.rt = errand.New(w.scenario.handler(n), errand.Config{
		Store: faulty{w.store, n}, Lease: lease, Poll: time.Second, Logger: slog.New(slog.NewTextHandler(panics{w}, &slog.HandlerOptions{Level: slog.LevelError})),
		Interceptors: []errand.Interceptor{{Arguments: lowerCase}},
	})
	w.mu.Lock()
	w.nodes = append(w.nodes, n)
	w.mu.Unlock()
	go n.rt.Work(w.ctx)
}

// panics keeps the first panic in the nodes' logs, which a run may survive unnoticed.
type panics struct{ *world }

func (p panics) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("stack=")) {
		p.broken.CompareAndSwap(nil, new("stuck: "+strings.ReplaceAll(string(line), `\n`, "\n")))
	}
	return len(line), nil
}

// replace kills a node, and starts another in its place.
func (n *node) replace(s settings) {
	n.boot(s)
	n.dead.Store(true)
}

// tick returns a new moment. The caller holds the lock.
func (w *world) tick() crosscheck.Tick {
	w.clock++
	return w.clock
}

// now is tick for a caller without the lock.
func (w *world) now() crosscheck.Tick {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tick()
}

func (w *world) roll(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

// chance is true once in n times, and never in a calm world.
func (w *world) chance(n int) bool { return !w.calm && w.roll(n) == 0 }

func (w *world) living() []*node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool { return n.dead.Load() })
}

func (w *world) anyNode() *node {
	living := w.living()
	return living[w.roll(len(living))]
}

func (w *world) anyRuntime() *errand.Runtime { return w.anyNode().rt }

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
		n.replace(n.settings)
	case fail:
		return errInjected
	case freeze:
		n.thawAt.Store(time.Now().Add(3 * lease).UnixNano())
	case meddle:
		n.meddle()
	case redeploy:
		n.replace(n.otherSettings())
	case tamper:
		n.tamper()
	case balk:
		n.balk()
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
