package schedule_test

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/model/offline"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
)

var many = flag.Int("schedules", 200, "how many schedules wait while the cost is measured")

// A meter times a store's polls, and counts the other operations that a timer needs.
type meter struct {
	store.Full
	polls  chan time.Duration
	others atomic.Int64
}

func (m *meter) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]store.Info, error) {
	began := time.Now()
	due, err := m.Full.ClaimDue(ctx, queue, limit, ttl)
	select {
	case m.polls <- time.Since(began):
	default:
	}
	m.others.Add(int64(len(due)))
	return due, err
}

func (m *meter) Value(ctx context.Context, key store.Key) ([]byte, int64, error) {
	m.others.Add(1)
	return m.Full.Value(ctx, key)
}

// idle returns the median time of a poll, and the fewest goroutines between polls.
func (m *meter) idle() (poll time.Duration, goroutines int) {
	var polls []time.Duration
	var counts []int
	m.others.Store(0)
	for range 101 {
		polls, counts = append(polls, <-m.polls), append(counts, runtime.NumGoroutine())
	}
	slices.Sort(polls)
	return polls[len(polls)/2], slices.Min(counts)
}

func TestWaitingSchedulesCostNothing(t *testing.T) {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "errand.db"))
	must(t, err)
	defer db.Close()
	m := &meter{Full: db, polls: make(chan time.Duration)}
	n := work(t, m)
	defer n.stop()
	pollBefore, before := m.idle()

	schedules := make([]schedule.Schedule, *many)
	for i := range schedules {
		schedules[i] = schedule.Schedule{Name: fmt.Sprint("s", i), Cron: "@every 240h", Text: "Go."}
	}
	for _, when := range []string{"the first time", "again"} {
		began := time.Now()
		n.declare(schedules...)
		t.Logf("declaring them %s: %v", when, time.Since(began))
	}
	pollAfter, after := m.idle()
	t.Logf("with none and with %d schedules: a poll takes %v and %v, and there are %d and %d goroutines", *many, pollBefore, pollAfter, before, after)
	equal(t, m.others.Load(), 0)
	if after > before+16 { // the store opens up to eight connections for reading, each with its own
		t.Errorf("there are %d goroutines more", after-before)
	}
}

// work is a node on the real clock.
func work(t *testing.T, s store.Store) node {
	n := node{Scheduler: new(schedule.Scheduler), t: t}
	n.rt = errand.New(&errand.Agent{Model: offline.New(), Tools: recipes()}, errand.Config{Store: s, Poll: 2 * time.Millisecond})
	n.Attach(n.rt)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { n.rt.Work(ctx); close(done) }()
	n.stop = func() { cancel(); <-done; must(t, n.rt.Close(t.Context())) }
	return n
}

func TestTwoNodesShareTheTicksOnPostgreSQL(t *testing.T) {
	url := pgtest.New(t).URL(t)
	var nodes []node
	for range 2 {
		db, err := postgres.Open(t.Context(), url)
		must(t, err)
		defer db.Close()
		n := work(t, db)
		defer n.stop()
		n.declare(schedule.Schedule{Name: "a", Cron: "@every 1s", Recipe: "tidy", Input: []byte(`{"days":1}`)})
		nodes = append(nodes, n)
	}
	n := nodes[0]
	for len(titles(t, n.rt.Store())) < 2 {
		time.Sleep(20 * time.Millisecond)
	}
	must(t, n.SetPaused(t.Context(), n.only().ID, true))
	equal(t, nodes[1].only().Paused, true)
	n.declare()
	left, err := n.rt.Store().List(t.Context(), store.Query{Parent: "~timer:declared"})
	must(t, err)
	equal(t, len(left), 0)
}
