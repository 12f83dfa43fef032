// Package workload is what every contestant in the benchmark is given to do, and
// how it is measured. It has no dependencies, so that each can have its own module.
package workload

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"syscall"
)

// Workload is one kind of turn. Its name is the model that the mock server is asked for.
type Workload struct {
	Name string
	// Tools are offered, and Calls of them are made in a row, before an answer of Chunks pieces.
	Tools, Calls, Chunks int
	// History is the number of earlier messages.
	History int
	// PaceMS is the time between chunks.
	PaceMS int
	// Turns are measured one after another or, if AtOnce, all open together.
	Turns  int
	AtOnce bool
}

// All lists the workloads.
var All = []Workload{
	{Name: "stream", Chunks: 2000, Turns: 20},
	{Name: "loop", Tools: 20, Calls: 5, Chunks: 100, Turns: 60},
	{Name: "history", Tools: 20, Calls: 5, Chunks: 100, History: 200, Turns: 30},
	{Name: "paced", Chunks: 200, PaceMS: 5, Turns: 2},
	{Name: "open", Tools: 20, Chunks: 40, PaceMS: 50, Turns: 2000, AtOnce: true},
}

// Find returns the workload with a name.
func Find(name string) (Workload, bool) {
	for _, w := range All {
		if w.Name == name {
			return w, true
		}
	}
	return Workload{}, false
}

// The texts of a turn. Piece is one chunk of the answer.
const (
	System          = "You help the customers of a shop."
	Prompt          = "Look up my orders, and tell me what they hold."
	Piece           = "word "
	ToolDescription = "Look up the records of one kind that match a query, newest first."
	// ToolSchema describes Arguments, for contestants that do not derive it.
	ToolSchema = `{"type":"object","properties":{"query":{"type":"string"},"limit":{"type":"integer"}},"required":["query","limit"]}`
)

// Arguments are those of every tool.
type Arguments struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

// ToolName names the ith tool.
func ToolName(i int) string { return fmt.Sprintf("lookup_%d", i) }

// Result is what every tool returns: 2 KB of JSON.
var Result = "[" + strings.TrimSuffix(strings.Repeat(`{"id":"ord_81723","status":"shipped","total":129.5,"note":"Leave it with the neighbour, please."},`, 21), ",") + "]"

// Earlier returns the ith message of the history. The even ones are the user's.
func Earlier(i int) string {
	return fmt.Sprintf("Message %d. %s", i, strings.Repeat("This is what was said earlier in the conversation. ", 12))
}

// A Turn runs one turn, streaming. It passes each piece of the answer to show.
type Turn func(ctx context.Context, show func(piece string)) error

// A Contestant sets itself up, and returns a function that makes a conversation
// with the workload's history. Neither is timed. Each tool must call ran.
type Contestant func(url, variant string, w Workload, ran func(Arguments)) (prepare func() Turn)

// Measure is what a contestant's process prints.
type Measure struct {
	// CPUMillis and Allocations are for one turn.
	CPUMillis, Allocations float64
	PeakMB                 float64
}

// Main measures a contestant on the workload that the flags name.
func Main(contestant Contestant) {
	url, name, variant := flag.String("url", "", "the mock server"), flag.String("workload", "", "what to run"), flag.String("variant", "", "how to run it")
	flag.Parse()
	rate := runtime.MemProfileRate
	runtime.MemProfileRate = 0 // until the measured turns
	w, ok := Find(*name)
	if !ok {
		log.Fatalf("there is no workload %q", *name)
	}
	calls := 0 // only turns that run one at a time make calls
	prepare := contestant(*url, *variant, w, func(a Arguments) {
		if a.Limit > 0 {
			calls++
		}
	})
	run := func(turn Turn) {
		size := 0
		if err := turn(context.Background(), func(piece string) { size += len(piece) }); err != nil || size != w.Chunks*len(Piece) {
			log.Fatalf("the turn gave %d bytes of %d: %v", size, w.Chunks*len(Piece), err)
		}
	}
	if !w.AtOnce {
		run(prepare()) // first uses compile schemas and open the connection
	}
	turns := make([]Turn, w.Turns)
	for i := range turns {
		turns[i] = prepare()
	}
	runtime.GC()
	calls, runtime.MemProfileRate = 0, rate
	defer profile(os.Getenv("PEERS_PROFILE"))()
	before := used()
	var open sync.WaitGroup
	for _, turn := range turns {
		if w.AtOnce {
			open.Go(func() { run(turn) })
		} else {
			run(turn)
		}
	}
	open.Wait()
	after, n := used(), float64(w.Turns)
	if calls != w.Calls*w.Turns {
		log.Fatalf("%d calls ran, not %d", calls, w.Calls*w.Turns)
	}
	Must(json.NewEncoder(os.Stdout).Encode(Measure{(after.CPUMillis - before.CPUMillis) / n, (after.Allocations - before.Allocations) / n, after.PeakMB}))
}

// profile writes prefix.cpu and prefix.mem for the measured turns, if there is a prefix.
func profile(prefix string) (stop func()) {
	if prefix == "" {
		return func() {}
	}
	cpu, err := os.Create(prefix + ".cpu")
	Must(err)
	memory, err := os.Create(prefix + ".mem")
	Must(err)
	Must(pprof.StartCPUProfile(cpu))
	return func() {
		pprof.StopCPUProfile()
		runtime.GC() // the profile is as of the last collection
		Must(pprof.WriteHeapProfile(memory))
	}
}

func used() Measure {
	var usage syscall.Rusage
	Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return Measure{float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6, float64(memory.Mallocs), float64(usage.Maxrss) / 1024} // Linux counts KiB
}

// Must ends the process on an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
