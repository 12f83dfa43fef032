package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/tool"
)

// loops are programs that make input.n calls of tools that do no work.
var loops = []struct{ name, code string }{
	{"reads in turn", `for (let id = 0; id < input.n; id++) await tools.get({id});`},
	{"reads at once", `await Promise.all(Array.from({length: input.n}, (_, id) => tools.get({id})));`},
	{"writes", `for (let id = 0; id < input.n; id++) await tools.set({id, state: "closed"});`},
	{"writes with old values", `for (let id = 0; id < input.n; id++) await tools.edit({id, state: "closed"});`},
}

func printCPU(ctx context.Context) error {
	if *profile != "" {
		f, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Print("Milliseconds of CPU for a call\n\n| calls | 200 | 2,000 | 20,000 |\n|---|--:|--:|--:|\n")
	for _, loop := range loops {
		if !strings.Contains(loop.name, *only) {
			continue
		}
		fmt.Print("| ", loop.name, " |")
		for _, n := range []int{200, 2000, 20000} {
			runs := max(1, 4000/n)
			runtime.GC()
			before := cpuTime()
			for range runs {
				if err := runLoop(ctx, loop.code, n); err != nil {
					return fmt.Errorf("%d %s: %w", n, loop.name, err)
				}
			}
			fmt.Printf(" %.3f |", (cpuTime()-before).Seconds()*1000/float64(n*runs))
		}
		fmt.Println()
	}
	return nil
}

// runLoop runs a program in a new session on the memory store, and approves its writes.
func runLoop(ctx context.Context, code string, n int) error {
	type thing struct {
		ID    int    `json:"id"`
		State string `json:"state,omitzero"`
	}
	var reads, writes atomic.Int64
	get := tool.Read("get", "Get a thing.", func(_ context.Context, in thing) (thing, error) {
		reads.Add(1)
		return thing{in.ID, "open"}, nil
	})
	set := func(_ context.Context, in thing) (thing, error) {
		writes.Add(1)
		return in, nil
	}
	edit := tool.WithChange(tool.New("edit", "Edit a thing.", set), func(ctx context.Context, in thing, look tool.Look) (tool.Change, error) {
		old, err := tool.LookUp[thing](ctx, look, "get", thing{ID: in.ID})
		fields := []tool.FieldChange{tool.Edit("state", old.State, in.State)}
		return tool.Change{Summary: "Edit a thing", Thing: fmt.Sprint(in.ID), Fields: fields, Undo: tool.UndoBy("edit", old)}, err
	})
	tools := tool.Set{get, tool.New("set", "Set a thing.", set), edit}
	rt := errand.New(&errand.Agent{Model: modeltest.New(), Tools: tools, Builtins: tool.Set{program.Tool()}}, errand.Config{})
	defer rt.Close(ctx)
	s := rt.Session("loop")
	_, after, err := s.Call(ctx, program.Name, encode(map[string]any{"code": code, "input": map[string]int{"n": n}}), "")
	if err != nil {
		return err
	}
	if err := follow(ctx, s, after); err != nil {
		return err
	}
	approvals, err := approveAll(ctx, s)
	if made := cmp.Or(writes.Load(), reads.Load()); err == nil && (made != int64(n) || approvals > 1) {
		err = fmt.Errorf("it made %d calls with %d approvals", made, approvals)
	}
	return err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
