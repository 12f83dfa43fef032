package simulation

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/audit"
	"github.com/errand/errand/store"
)

var (
	schedules = flag.Int("schedules", 120, "how many seeded schedules of several faults to run")
	stride    = flag.Int("stride", 5, "strike at every nth point with each single fault; 1 leaves out none")
)

// simulate runs two jobs under a schedule, and returns how many points there were.
func simulate(t *testing.T, s scenario, seed uint64, schedule map[int]fault) (points int) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{ctx: ctx, scenario: s, store: new(store.Memory), schedule: maps.Clone(schedule), random: rand.New(rand.NewPCG(seed, 1)), keys: map[string]bool{}}
		w.boot()
		w.boot()
		for range 2 {
			w.send(w.anyRuntime)
			w.attend()
		}

		w.mu.Lock()
		findings, err := audit.Check(ctx, w.store, w.effects, w.acked, "pay", "book")
		points = w.points
		if len(schedule) == 0 && len(w.effects) == 0 {
			findings = append(findings, "nothing happened")
		}
		nodes := w.nodes
		w.mu.Unlock()
		if err != nil || findings != nil {
			t.Errorf("%s, seed %d, schedule %v: %v\n%s\n%s", s.name, seed, schedule, err, strings.Join(findings, "\n"), dump(w, ""))
		}
		cancel()
		for _, n := range nodes {
			n.dead.Store(true)
			_ = n.rt.Close(ctx)
		}
		time.Sleep(time.Minute)
	})
	if t.Failed() {
		t.FailNow()
	}
	return points
}

func dump(w *world, parent string) (text string) {
	infos, _ := w.store.List(w.ctx, store.Query{Parent: parent})
	for _, info := range infos {
		log, _ := w.store.Read(w.ctx, info.ID, 0, 300)
		text += fmt.Sprintln("session", info.ID, info.Title)
		for _, e := range log {
			line, _ := event.Marshal(e)
			_, fields, _ := strings.Cut(string(line), `Z"`)
			text += fmt.Sprintf("%3d %s %s %.130s\n", e.Head().Seq, e.Head().Time.Format(time.TimeOnly), e.Name(), fields)
		}
		text += dump(w, info.ID)
	}
	return text
}

func TestOneFaultAtEachPoint(t *testing.T) {
	for _, s := range scenarios {
		points, runs := simulate(t, s, 0, nil), 0
		for f := crash; f < faults; f++ {
			for at := 1 + int(f)%*stride; at <= points; at += *stride {
				simulate(t, s, uint64(at), map[int]fault{at: f})
				runs++
			}
		}
		t.Logf("%s: %d points, %d schedules", s.name, points, runs)
	}
}

func TestSeededSchedules(t *testing.T) {
	points := map[string]int{}
	for _, s := range scenarios {
		points[s.name] = simulate(t, s, 0, nil)
	}
	for seed := range uint64(*schedules) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, schedule := scenarios[seed%uint64(len(scenarios))], map[int]fault{}
		for at, left := 0, 2+random.IntN(6); left > 0; left-- {
			at += 1 + random.IntN(4)
			if at < 5 || random.IntN(2) == 0 { // faults also come in bursts
				at = 1 + random.IntN(points[s.name])
			}
			schedule[at] = fault(1 + random.IntN(int(faults)-1))
		}
		simulate(t, s, seed, schedule)
	}
}
