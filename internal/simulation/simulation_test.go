package simulation

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/crosscheck"
	"github.com/errand/errand/store"
)

var (
	schedules = flag.Int("schedules", 200, "how many seeded schedules of several faults to run")
	stride    = flag.Int("stride", 61, "strike at every nth point with each single fault; 1 leaves out none")
)

// simulate runs two jobs under a schedule, has the first undone, and returns the world as it ends.
func simulate(t *testing.T, s scenario, seed uint64, calm bool, schedule map[int]fault) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w = &world{ctx: ctx, scenario: s, store: new(store.Memory), schedule: maps.Clone(schedule), calm: calm, random: rand.New(rand.NewPCG(seed, 1))}
		w.api, w.record.Strays = newAPI(), s.strays
		w.boot(s.settings)
		w.boot(s.settings)
		w.send(w.anyRuntime, "job")
		w.attend()
		w.undo(w.anyRuntime())
		w.attend()
		w.send(w.anyRuntime, "job")
		w.attend()

		w.mu.Lock()
		findings, err := crosscheck.Check(ctx, w.store, w.record)
		findings = slices.Concat(findings, w.checkRecords(), w.checkGuesses())
		nodes := w.nodes
		w.mu.Unlock()
		if broken := w.broken.Load(); broken != nil {
			findings = append(findings, *broken)
		}
		if err != nil || findings != nil {
			t.Errorf("%s, seed %d, calm %v, schedule %v: %v\n%s\n%s", s.name, seed, calm, schedule, err, strings.Join(findings, "\n"), dump(w, ""))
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
	return w
}

func dump(w *world, parent string) (text string) {
	infos, _ := w.store.List(context.Background(), store.Query{Parent: parent})
	for _, info := range infos {
		log, _ := w.store.Read(context.Background(), info.ID, 0, 1000)
		text += fmt.Sprintln("session", info.ID, info.Title)
		for _, e := range log {
			line, _ := event.Marshal(e)
			_, fields, _ := strings.Cut(string(line), `Z"`)
			text += fmt.Sprintf("%3d %s %s %.400s\n", e.Head().Seq, e.Head().Time.Format(time.TimeOnly), e.Name(), fields)
		}
		text += dump(w, info.ID)
	}
	return text
}

// Without this, a runtime that sent nothing would pass most of the audit.
func TestWithoutFaultsTheWorkIsDone(t *testing.T) {
	for _, s := range scenarios {
		w := simulate(t, s, 0, true, nil)
		var tools []string
		for _, write := range w.record.Writes {
			tools = append(tools, write.Tool)
		}
		if s.name == "team" { // its clerks work side by side
			slices.Sort(tools)
		}
		if got := strings.Join(tools, " "); got != s.writes {
			t.Errorf("%s: the API saw\n%s, want\n%s\n%s", s.name, got, s.writes, dump(w, ""))
		}
	}
}

func TestSeededSchedules(t *testing.T) {
	for i, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			points := simulate(t, s, 0, true, nil).points
			for seed := i; seed < *schedules; seed += len(scenarios) {
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				schedule := map[int]fault{}
				for at, left := 0, 2+random.IntN(8); left > 0; left-- {
					at += 1 + random.IntN(4)
					if at < 5 || random.IntN(2) == 0 { // faults also come in bursts
						at = 1 + random.IntN(points)
					}
					schedule[at] = fault(1 + random.IntN(int(faults)-1))
				}
				simulate(t, s, uint64(seed), random.IntN(4) == 0, schedule)
			}
		})
	}
}

// Each point is struck in a calm world, where it is sure to be reached, and in a restless one.
func TestOneFaultAtEachPoint(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			points, runs, writes := simulate(t, s, 0, true, nil).points, 0, 0
			for f := crash; f < faults; f++ {
				for at := 1 + int(f)*7%*stride; at <= points; at += *stride {
					for _, calm := range []bool{true, false} {
						writes += len(simulate(t, s, uint64(at*int(faults)+int(f)), calm, map[int]fault{at: f}).record.Writes)
						runs++
					}
				}
			}
			t.Logf("%d points, %d schedules, %d writes", points, runs, writes)
		})
	}
}
