package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

const samples = 101

// A crowd is a store in which sessions wait for approval.
type crowd struct {
	location string
	size     int
	runtime  *errand.Runtime
}

// id scatters the sessions over the store's indexes, as random ids would.
func id(n int) string { return fmt.Sprintf("s_%016x", uint64(n)*0x9e3779b97f4a7c15) }

var operations = []struct {
	name string
	run  func(c *crowd, ctx context.Context, sample int) error
}{
	{"wake one", (*crowd).wake}, {"list the inbox", (*crowd).inbox}, {"start up", (*crowd).start},
}

// waiting runs each session until it waits, and then times the same operations
// on a small crowd and a large one, in turn.
func waiting(ctx context.Context, db *database) error {
	crowds := []*crowd{{size: 1000}, {size: max(*sessions, 1000)}}
	heading("waiting sessions", "goroutines added", "heap added", "resident memory added", "made a second", "bytes each")
	for _, c := range crowds {
		var err error
		c.location, err = db.fresh()
		if err != nil {
			return err
		}
		s, err := open(ctx, c.location)
		if err != nil {
			return err
		}
		defer s.Close()
		c.runtime = errand.New(newAgent("pay"), errand.Config{Store: s})
		defer c.runtime.Close(ctx)
		go c.runtime.Work(ctx)
		if err := c.gather(ctx); err != nil {
			return err
		}
	}
	fmt.Println()
	heading("median", crowds[0].size, crowds[1].size)
	for _, op := range operations {
		var took [2][]time.Duration
		for sample := range samples {
			for i, c := range crowds {
				began := time.Now()
				if err := op.run(c, ctx, sample); err != nil {
					return err
				}
				took[i] = append(took[i], time.Since(began).Round(10*time.Microsecond))
			}
		}
		row(op.name, slices.Sorted(slices.Values(took[0]))[samples/2], slices.Sorted(slices.Values(took[1]))[samples/2])
	}
	return nil
}

func (c *crowd) gather(ctx context.Context) error {
	before := measureFootprint()
	var next atomic.Int64
	var m meter
	if err := m.time(func(string) (err error) {
		for n := next.Add(1); err == nil && n <= int64(c.size); n = next.Add(1) {
			_, err = ending(event.Waiting, c.runtime.Session(id(int(n))).Run(ctx, errand.Text("Pay for my last order")))
		}
		return err
	}); err != nil {
		return err
	}
	after := measureFootprint()
	bytes, err := size(ctx, c.location)
	row(c.size, after.goroutines-before.goroutines, megabytes(after.heap-before.heap), megabytes(after.resident-before.resident),
		int(float64(c.size)/m.took.Seconds()), bytes/int64(c.size))
	return err
}

type footprint struct {
	goroutines int
	// resident includes SQLite's own memory, which is outside Go's heap. It is NaN except on Linux.
	heap, resident float64
}

// measureFootprint waits for the process to settle.
func measureFootprint() footprint {
	time.Sleep(time.Second)
	runtime.GC()
	debug.FreeOSMemory() // a second collection empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	pages := math.NaN()
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), new(int), &pages)
	return footprint{runtime.NumGoroutine(), float64(stats.HeapAlloc), pages * float64(os.Getpagesize())}
}

func megabytes(bytes float64) string { return fmt.Sprintf("%.2f MB", bytes/1e6) }

// wake approves a session's call and follows it to its answer.
func (c *crowd) wake(ctx context.Context, sample int) error {
	session := c.runtime.Session(id(1 + sample*(c.size/samples)))
	after, err := session.Answer(ctx, errand.Answer{Decision: event.Approve})
	if err == nil {
		_, err = ending(event.Done, session.Follow(ctx, after))
	}
	return err
}

// inbox reads the newest hundred sessions that wait, and what each waits for.
func (c *crowd) inbox(ctx context.Context, _ int) error {
	infos, err := c.runtime.Store().List(ctx, store.Query{Status: store.Waiting})
	if err != nil || len(infos) != 100 {
		return cmp.Or(err, fmt.Errorf("the inbox has %d sessions", len(infos)))
	}
	for _, info := range infos {
		if pending, err := c.runtime.Session(info.ID).Pending(ctx); len(pending) != 1 {
			return cmp.Or(err, fmt.Errorf("%d requests wait in %s", len(pending), info.ID))
		}
	}
	return nil
}

// start opens the store again, looks for due work as a new server does, and closes it.
func (c *crowd) start(ctx context.Context, _ int) error {
	return withRuntime(ctx, c.location, newAgent("pay"), func(rt *errand.Runtime) error {
		_, err := rt.Store().ClaimDue(ctx, "", 64, time.Minute)
		return err
	})
}
