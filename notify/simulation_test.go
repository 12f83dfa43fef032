package notify_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/notify"
	"github.com/errand/errand/store"
)

// A fault is what befalls a node at one point of a schedule.
type fault int

const (
	crash  fault = iota + 1 // the process dies, and another takes its place
	fail                    // the operation returns an error
	freeze                  // the process stands still for longer than its lease
)

// A world is two nodes, their store, and a receiver that judges what it gets.
type world struct {
	t     *testing.T
	ctx   context.Context
	store *store.Memory

	mu       sync.Mutex
	schedule map[int]fault
	points   int
	workers  []*notify.Worker
	reached  map[string]int64  // the highest seq that has arrived, by session
	ids      map[string]string // by session and seq
	arrivals int
	serving  map[*node]int
}

// A node is one process, and the store as it reaches it.
type node struct {
	store.Full
	*world
	dead   atomic.Bool
	thawAt atomic.Int64
}

var errInjected = errors.New("injected failure")

func (w *world) boot() {
	n := &node{Full: w.store, world: w}
	worker, err := notify.Start(w.ctx, n, notify.Subscriber{Name: "n", Events: []string{"*"}, Receive: n.receive, Logger: quiet})
	must(w.t, err)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.workers = append(w.workers, worker)
}

// alive waits out a freeze, and fails if the node is dead.
func (n *node) alive() error {
	time.Sleep(time.Until(time.Unix(0, n.thawAt.Load())))
	if n.dead.Load() {
		return errInjected
	}
	return nil
}

// point is a place where the schedule may strike.
func (n *node) point() error {
	if err := n.alive(); err != nil {
		return err
	}
	n.mu.Lock()
	n.points++
	f := n.schedule[n.points]
	n.mu.Unlock()
	switch f {
	case crash:
		n.dead.Store(true)
		n.boot()
	case fail:
		return errInjected
	case freeze:
		n.thawAt.Store(time.Now().Add(20 * time.Second).UnixNano())
	}
	return n.alive()
}

// around puts a point before and after an operation.
func (n *node) around(operation func() error) error {
	if err := n.point(); err != nil {
		return err
	}
	return errors.Join(operation(), n.point())
}

func (n *node) Hold(ctx context.Context, name, holder string, ttl time.Duration) error {
	return n.around(func() error { return n.Full.Hold(ctx, name, holder, ttl) })
}

func (n *node) Settle(ctx context.Context, name string, o store.Outcome) error {
	return n.around(func() error { return n.Full.Settle(ctx, name, o) })
}

func (n *node) Read(ctx context.Context, session string, after int64, limit int) (events []event.Event, err error) {
	err = n.around(func() error {
		events, err = n.Full.Read(ctx, session, after, limit)
		return err
	})
	return events, err
}

func (n *node) Infos(ctx context.Context, sessions ...string) (infos []store.Info, err error) {
	err = n.around(func() error {
		infos, err = n.Full.Infos(ctx, sessions...)
		return err
	})
	return infos, err
}

func (n *node) DueEntries(ctx context.Context, name, holder string, limit int) ([]store.Entry, error) {
	if err := n.alive(); err != nil {
		return nil, err
	}
	due, err := n.Full.DueEntries(ctx, name, holder, limit)
	if len(due) > 0 && n.point() != nil {
		return nil, errInjected
	}
	return due, err
}

func (n *node) receive(ctx context.Context, notice notify.Notice) error {
	return n.around(func() error {
		time.Sleep(time.Millisecond) // on the way
		if err := ctx.Err(); err != nil {
			return err
		}
		n.arrive(n, notice)
		time.Sleep(400 * time.Millisecond)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.serving[n]--
		return nil
	})
}

func (w *world) arrive(from *node, notice notify.Notice) {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := notice.Event.Head()
	place := fmt.Sprint(h.SessionID, h.Seq)
	// A repeat may only be of the latest notice.
	if step := h.Seq - w.reached[h.SessionID]; step != 0 && step != 1 {
		w.t.Errorf("%s arrived after %d", place, w.reached[h.SessionID])
	}
	if id, repeat := w.ids[place]; repeat && id != notice.ID {
		w.t.Errorf("%s has the ids %s and %s", place, id, notice.ID)
	}
	for other, calls := range w.serving {
		if other != from && calls > 0 && !other.dead.Load() {
			w.t.Errorf("%s arrived while another node was delivering", place)
		}
	}
	w.reached[h.SessionID], w.ids[place] = h.Seq, notice.ID
	w.arrivals++
	w.serving[from]++
}

// simulate stores events in two sessions under a schedule, and returns how many points there were.
func simulate(t *testing.T, schedule map[int]fault) (points int) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{
			t: t, ctx: ctx, store: new(store.Memory), schedule: schedule,
			reached: map[string]int64{}, ids: map[string]string{}, serving: map[*node]int{},
		}
		w.boot()
		w.boot()
		for _, pause := range []time.Duration{time.Second, 8 * time.Second, 0} {
			say(t, w.store, "a", 2)
			say(t, w.store, "b", 1)
			time.Sleep(pause)
		}
		time.Sleep(time.Duration(len(schedule)+1) * 30 * time.Second)

		w.mu.Lock()
		points = w.points
		workers, reached, arrivals := w.workers, maps.Clone(w.reached), w.arrivals
		w.mu.Unlock()
		cancel()
		for _, worker := range workers {
			worker.Close(ctx)
		}
		now := state(t, w.store)
		equal(t, "reached, pending and delivered", []any{reached, now.Pending, now.Delivered}, "[map[a:6 b:3] 0 9]")
		if repeats := arrivals - 9; repeats > 2*len(schedule) {
			t.Errorf("%d repeats", repeats)
		}
	})
	if t.Failed() {
		t.Fatalf("under the schedule %v", schedule)
	}
	return points
}

func TestEachNoticeArrivesInOrderWithAFaultAtEachPoint(t *testing.T) {
	points := simulate(t, nil)
	for f := crash; f <= freeze; f++ {
		for at := 1; at <= points; at++ {
			simulate(t, map[int]fault{at: f})
		}
	}
	t.Logf("%d points, %d schedules", points, 3*points)
}

func TestEachNoticeArrivesInOrderUnderSeededFaults(t *testing.T) {
	points := simulate(t, nil)
	for seed := range uint64(100) {
		random, schedule := rand.New(rand.NewPCG(seed, 0)), map[int]fault{}
		for at, left := random.IntN(points), 2+random.IntN(5); left > 0; left-- {
			at += 1 + random.IntN(12)
			schedule[at] = crash + fault(random.IntN(3))
		}
		simulate(t, schedule)
	}
}
