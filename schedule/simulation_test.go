package schedule_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/schedule"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

var (
	stride = flag.Int("stride", 7, "strike at every nth point with each single fault; 1 leaves out none")
	seeds  = flag.Int("seeds", 40, "how many seeded plans of several faults to run")
)

// A fault is what befalls a node before or after one operation of the store.
type fault int

const (
	crash  fault = iota + 1 // the process dies, and another takes its place
	fail                    // the operation returns an error
	freeze                  // the process stands still for longer than its lease
)

// The simulation's lease is long, so that days pass in few polls.
const slowLease = 40 * time.Minute

// A season is three days, of which the second has a change of daylight saving.
type season struct {
	from string
	// ticks are the local times at which a schedule for 02:30 runs.
	ticks []string
}

var seasons = []season{
	{"2000-03-24 12:00", []string{"25 Mar 2000 02:30", "26 Mar 2000 03:30", "27 Mar 2000 02:30"}},
	{"2000-10-27 12:00", []string{"28 Oct 2000 02:30", "29 Oct 2000 02:30", "30 Oct 2000 02:30"}},
}

// A world is two nodes and their store.
type world struct {
	ctx   context.Context
	store *store.Memory

	mu     sync.Mutex
	plan   map[int]fault
	points int
	nodes  []*process
	calls  map[string]string // the session of each call of the recipe, by the call's id
}

// A process is one node, and the store as it reaches it.
type process struct {
	store.Full
	world  *world
	rt     *errand.Runtime
	dead   atomic.Bool
	thawAt atomic.Int64
}

// boot starts a node, which declares its schedules as a server does.
func (w *world) boot() {
	p := &process{Full: w.store, world: w}
	recipe := tool.New("tidy", "Tidy up.", func(ctx context.Context, _ struct{}) (string, error) {
		call, _ := tool.CallFrom(ctx)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.calls[call.ID] = call.Session
		return "tidied", nil
	})
	recipe.Idempotent, recipe.Permission = true, tool.Allow
	agent := &errand.Agent{Model: modeltest.Always(modeltest.Say("Done.")), Tools: tool.Set{recipe}}
	agent.Limits = errand.Limits{Time: 12 * time.Hour, CallTime: 12 * time.Hour} // longer than the freezes
	p.rt = errand.New(agent, errand.Config{Store: p, Lease: slowLease, Poll: slowLease / 4, Logger: slog.New(slog.DiscardHandler)})
	scheduler := new(schedule.Scheduler)
	scheduler.Attach(p.rt)
	w.mu.Lock()
	w.nodes = append(w.nodes, p)
	w.mu.Unlock()
	go func() {
		for !p.dead.Load() && scheduler.Declare(w.ctx,
			schedule.Schedule{Name: "recipe", Cron: "30 2 * * *", Zone: "Europe/Berlin", Recipe: "tidy"},
			schedule.Schedule{Name: "text", Cron: "30 2 * * *", Zone: "Europe/Berlin", Text: "Go."},
		) != nil {
			time.Sleep(time.Second)
		}
		p.rt.Work(w.ctx)
	}()
}

var (
	errInjected = errors.New("injected failure")
	// A dead process does nothing more, which is also how a run takes this error.
	errDead = store.ErrLeaseLost
)

// alive waits out a freeze, and reports whether the node may act.
func (p *process) alive() bool {
	time.Sleep(time.Until(time.Unix(0, p.thawAt.Load())))
	return !p.dead.Load()
}

// point is a place where the plan may strike.
func (p *process) point() error {
	if !p.alive() {
		return errDead
	}
	w := p.world
	w.mu.Lock()
	w.points++
	f := w.plan[w.points]
	w.mu.Unlock()
	switch f {
	case crash:
		p.dead.Store(true)
		w.boot()
	case fail:
		return errInjected
	case freeze:
		p.thawAt.Store(time.Now().Add(3 * slowLease).UnixNano())
	}
	if !p.alive() {
		return errDead
	}
	return nil
}

// around puts a point before and after an operation.
func around[T any](p *process, operation func() (T, error)) (none T, err error) {
	if err := p.point(); err != nil {
		return none, err
	}
	done, err := operation()
	if failure := p.point(); failure != nil {
		return none, failure
	}
	return done, err
}

func (p *process) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	return around(p, func() (store.Receipt, error) { return p.Full.Append(ctx, c) })
}

func (p *process) SetValue(ctx context.Context, key store.Key, data []byte, ifVersion int64) error {
	_, err := around(p, func() (any, error) { return nil, p.Full.SetValue(ctx, key, data, ifVersion) })
	return err
}

// read is around for a read. An error would fail a run, which is not this test's
// subject, so only those of timers fail.
func read[T any](p *process, session string, operation func() (T, error)) (T, error) {
	result, err := around(p, operation)
	if errors.Is(err, errInjected) && !strings.HasPrefix(session, "~timer:") {
		return operation()
	}
	return result, err
}

func (p *process) Value(ctx context.Context, key store.Key) (data []byte, version int64, err error) {
	data, err = read(p, key.Session, func() (data []byte, err error) {
		data, version, err = p.Full.Value(ctx, key)
		return data, err
	})
	return data, version, err
}

func (p *process) Infos(ctx context.Context, sessions ...string) ([]store.Info, error) {
	return read(p, strings.Join(sessions, " "), func() ([]store.Info, error) { return p.Full.Infos(ctx, sessions...) })
}

func (p *process) Expire(ctx context.Context, before time.Time, sessions ...string) (int, error) {
	return around(p, func() (int, error) { return p.Full.Expire(ctx, before, sessions...) })
}

func (p *process) Claim(ctx context.Context, session string, ttl time.Duration) (store.Info, bool, error) {
	if !p.alive() {
		return store.Info{}, false, errDead
	}
	info, due, err := p.Full.Claim(ctx, session, ttl)
	if due && p.point() != nil {
		return store.Info{}, false, errDead
	}
	return info, due, err
}

func (p *process) ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]store.Info, error) {
	if !p.alive() {
		return nil, nil
	}
	due, err := p.Full.ClaimDue(ctx, queue, limit, ttl)
	if len(due) > 0 && p.point() != nil {
		return nil, errDead
	}
	return due, err
}

func (p *process) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	if !p.alive() {
		return nil, errDead
	}
	return p.Full.Renew(ctx, leases, ttl)
}

// simulate lives through a season under a plan, and returns how many points there were.
func simulate(t *testing.T, s season, plan map[int]fault) (points int) {
	defer func() {
		if t.Failed() {
			t.Logf("from %s, with the plan %v", s.from, plan)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		sleepUntil(s.from)
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{ctx: ctx, store: new(store.Memory), plan: plan, calls: map[string]string{}}
		defer func() {
			cancel()
			for _, p := range w.nodes {
				p.dead.Store(true)
				_ = p.rt.Close(ctx)
			}
			time.Sleep(4 * slowLease)
		}()
		// The nodes add one schedule, change one and remove one.
		w.observer(t).declare(schedule.Schedule{Name: "text", Cron: "@yearly", Text: "Go."}, schedule.Schedule{Name: "removed", Cron: "@daily", Text: "Go."})
		w.boot()
		w.boot()
		time.Sleep(80 * time.Hour)
		synctest.Wait()
		points = w.points
		w.check(t, s)
	})
	return points
}

// observer is a node that runs nothing and suffers no faults.
func (w *world) observer(t *testing.T) node {
	n := node{Scheduler: new(schedule.Scheduler), t: t, rt: errand.New(nil, errand.Config{Store: w.store})}
	n.Attach(n.rt)
	return n
}

// check finds for each tick one session, begun once and done, and one call of the recipe.
func (w *world) check(t *testing.T, s season) {
	var want []string
	for _, name := range []string{"recipe", "text"} {
		for _, tick := range s.ticks {
			want = append(want, name+", "+tick)
		}
	}
	equal(t, titles(t, w.store), want)

	reader := w.observer(t)
	entries := reader.list(schedule.Query{})
	equal(t, len(entries), 2)
	for _, entry := range entries {
		equal(t, len(entry.Runs), len(s.ticks))
		for _, run := range entry.Runs {
			inputs := 0
			for e, err := range reader.rt.Session(run.Session).Log(w.ctx, 0) {
				must(t, err)
				switch e.(type) {
				case event.Text, event.CallRequested:
					inputs++
				}
			}
			equal(t, fmt.Sprint(run.Status, run.Reason, inputs), "done1")
		}
	}
	equal(t, len(w.calls), len(s.ticks))
}

func TestEachTickRunsOnceWithAFaultAtAnyPoint(t *testing.T) {
	for _, s := range seasons {
		points, runs := simulate(t, s, nil), 0
		for f := crash; f <= freeze; f++ {
			for at := 1 + int(f)%*stride; at <= points; at += *stride {
				simulate(t, s, map[int]fault{at: f})
				runs++
			}
		}
		t.Logf("from %s: %d points, %d plans", s.from, points, runs)
	}
}

func TestEachTickRunsOnceWithSeveralFaults(t *testing.T) {
	points := simulate(t, seasons[0], nil)
	for seed := range uint64(*seeds) {
		random, plan := rand.New(rand.NewPCG(seed, 0)), map[int]fault{}
		for at := 1 + random.IntN(points); len(plan) < 2+int(seed%3); at += 1 + random.IntN(8) {
			plan[at] = crash + fault(random.IntN(3))
			if random.IntN(3) == 0 { // otherwise they come in a burst
				at = random.IntN(points)
			}
		}
		simulate(t, seasons[seed%2], plan)
	}
}
