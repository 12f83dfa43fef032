package program_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand/internal/script"
	"github.com/errand/errand/program"
)

// stubborn runs code again and again, whatever it throws.
func stubborn(code string) string {
	return "for (;;)\ntry { " + code + " } catch {} finally { continue }"
}

func TestEndlessWorkIsStopped(t *testing.T) {
	program.LimitCPU(t, 100*time.Millisecond)
	for _, code := range []string{
		`for (;;);`,
		`await null`,
		`/(a+)+b/.test("a".repeat(99))`,
		`(function f() { try { f() } finally { f() } })()`,
		`await tools.echo(); for (let i = 0; i < 1e5; i++);`,
		`await tools.echo({get a() { for (;;); }})`,
		// The engine never looks up from these.
		`Array.prototype.includes.call({length: 2 ** 53 - 1}, 1)`,
		`"a".repeat(4e6).indexOf("a".repeat(2e6) + "b")`,
	} {
		if got := drive(t, stubborn(code)); !strings.Contains(got.Failure, "seconds of CPU") {
			t.Errorf("%s: %s", code, got.Failure)
		}
	}
}

func TestLimitsCannotBeCaught(t *testing.T) {
	skipUnderRace(t)
	for _, c := range [][2]string{
		{`(input.a ??= []).push("x".repeat(1e6))`, "line 2: the program used up its 128 MB"},
		{`new ArrayBuffer(2e9)`, "line 2: the program used up its 128 MB"},
		{`"x".repeat(2 ** 29)`, "128 MB"},
		{`const f = n => [n ? f(n - 1) : new ArrayBuffer(2e9)]; Object.defineProperty(f, "name", {value: "x".repeat(9e6)}); f(999)`, "128 MB"},
		{`tools.echo({a: "x".repeat(9 << 20)})`, "line 2: the call is too large"},
		{`tools.echo({a: input.a ??= "x".repeat(7 << 20)})`, "wait at one time is too large"},
		{`tools.echo()`, "20,000 calls"},
		{`sleep(1)`, "20,000 times"},
		{`artifact("a" + input.n++, "")`, "100 artifacts"},
		{`artifact("a" + input.n++, "x".repeat(9 << 20))`, "artifacts is too large"},
		{"/*" + strings.Repeat(" ", 256<<10) + "*/", "the code is too large"},
	} {
		if got := drive(t, stubborn(c[0])); !strings.Contains(got.Failure, c[1]) {
			t.Errorf("%.80s: %s", c[0], got.Failure)
		}
	}
	if got := drive(t, `return "x".repeat(5 << 20)`); !strings.Contains(got.Failure, "Return a summary") {
		t.Error(got.Failure)
	}
	if got := drive(t, `for (let i = 0; i < 1e4; i++) console.log("a line")`); len(got.Printed) > 17<<10 || !strings.HasSuffix(got.Printed, "not kept)") {
		t.Error(len(got.Printed), got.Failure)
	}
}

func TestEachLimitHoldsAtItsEdgeAndSaysWhatToDo(t *testing.T) {
	skipUnderRace(t)
	for advice, code := range map[string]func(past int) string{
		"Pass data as input": func(past int) string { return "//" + strings.Repeat("x", 256<<10-2+past) },
		"Return a summary":   func(past int) string { return fmt.Sprintf(`return "x".repeat(%d)`, 4<<20-2+past) },
		"Put more into each": func(past int) string {
			return fmt.Sprintf(`for (let i = 0; i < %d; i++) artifact("a" + i, "")`, 100+past)
		},
	} {
		if got := drive(t, code(0)); got.Failure != "" {
			t.Error(got.Failure)
		}
		if got := drive(t, code(1)); !strings.Contains(got.Failure, advice) {
			t.Errorf("want %q: %s", advice, got.Failure)
		}
	}
}

// A stop abandons the engine in the middle of its work, so it is tried at many places.
func TestAProgramCanBeStoppedAtAnyPoint(t *testing.T) {
	skipUnderRace(t)
	const varied = `
		const kept = new Map(), wide = {};
		for (let i = 0; ; i++) {
			wide["key" + i] = Symbol(i);
			kept.set({["shape" + i]: i}, [new RegExp("a" + i).exec("a" + i), BigInt(i) ** 9n, new Error(i), (function* () {})(),
				JSON.parse(JSON.stringify({i})), class { #own = i }, "é".repeat(i % 99) + i, await Promise.all([i])]);
		}`
	for step := range 60 {
		program.LimitMemory(t, 10_000+step*24_007)
		if got := drive(t, varied); !strings.Contains(got.Failure, "of memory") {
			t.Errorf("step %d: %s", step, got.Failure)
		}
	}
	program.LimitMemory(t, 128<<20)
	for step := range 60 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(step)*100*time.Microsecond)
		_, err := begin(t, varied, "").Next(ctx, nil)
		cancel()
		if err == nil {
			t.Errorf("step %d was not cancelled", step)
		}
	}
}

func TestDeepNestingIsAnError(t *testing.T) {
	skipUnderRace(t)
	const deep = `let a = []; for (let i = 0; i < 1e5; i++) a = [a];`
	for _, code := range []string{
		`(function f() { f() })()`,
		`({get a() { return this.a }}).a`,
		`(function f() { f(); Math.max(` + strings.Repeat("1,", 60_000) + `) })()`,
		`let f = () => {}; for (let i = 0; i < 1e4; i++) f = f.bind(); f()`,
		`async function f() { await f() }; await f()`,
		`let it = [1].values(); for (let i = 0; i < 1e4; i++) it = it.drop(0); it.next()`,
		`let f = () => {}; for (let i = 0; i < 1e5; i++) Promise.prototype.finally.call({then(g) { f = g }}, f); f()`,
		`JSON.parse("[".repeat(1e6))`,
		`new RegExp("(?:".repeat(1e6))`,
		`new RegExp("[".repeat(1e6), "v")`,
		deep + `JSON.stringify(a)`,
		deep + `a.flat(Infinity)`,
		deep + `String(a)`,
		strings.Repeat("(", 200_000),
		strings.Repeat("{", 200_000),
		strings.Repeat("!", 200_000),
	} {
		if got := drive(t, code); !strings.Contains(got.Failure, "stack overflow") {
			t.Errorf("%.80s: %s", code, got.Failure)
		}
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	skipUnderRace(t)
	got := drive(t, `for (let i = 0; i < 400; i++) { const a = {data: new ArrayBuffer(1e6)}; a.a = a }`)
	if got.Failure != "" {
		t.Error(got.Failure)
	}
}

func TestWaitingForRepliesCostsNoTime(t *testing.T) {
	program.LimitCPU(t, 100*time.Millisecond)
	s := begin(t, `await tools.echo(); return 1`, "")
	if _, err := s.Next(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	time.Sleep(150 * time.Millisecond) // the limit is on a real clock
	if step, _ := s.Next(t.Context(), []script.Reply{{}}); string(step.Value) != "1" {
		t.Error(step.Failure)
	}
}

func TestCancellingStopsAProgramAnywhere(t *testing.T) {
	for _, code := range []string{`for (;;);`, `Array.prototype.includes.call({length: 2 ** 53 - 1}, 1)`} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		began := time.Now()
		_, err := begin(t, code, "").Next(ctx, nil)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) > 5*time.Second {
			t.Errorf("%s: %v after %v", code, err, time.Since(began))
		}
	}
}

func TestOnlyFourLargeProgramsRunAtOnce(t *testing.T) {
	const large = `const a = new ArrayBuffer(20e6); await tools.echo(); return a.byteLength`
	var holders []script.Script
	for range 4 {
		s := begin(t, large, "")
		holders = append(holders, s)
		if step, _ := s.Next(t.Context(), nil); len(step.Requests) != 1 {
			t.Fatal(step.Failure)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := begin(t, large, "").Next(ctx, nil); err == nil {
		t.Error("a fifth did not wait")
	}
	if got := drive(t, `return 1`); string(got.Value) != "1" {
		t.Error("a small program:", got.Failure)
	}

	var group sync.WaitGroup
	for range 12 {
		group.Go(func() {
			if got := drive(t, large); string(got.Value) != "20000000" {
				t.Error(got.Failure)
			}
		})
	}
	holders[0].Close()
	group.Wait()
}

// FuzzProgram runs any text as a program, and passes any text through the bridge.
func FuzzProgram(f *testing.F) {
	skipUnderRace(f)
	for _, table := range [][][2]string{returns, requests, failures} {
		for _, c := range table {
			f.Add(c[0], c[1])
		}
	}
	f.Add(`const r = await tools.create(); Array.prototype.join = () => input.text; tools.create({a: r.id})`, "\"a\":\x01[\"w1\",\"/id\"]\x01")
	program.LimitCPU(f, 200*time.Millisecond)
	f.Fuzz(func(t *testing.T, code, text string) {
		code = fmt.Sprintf("input.text = %+q;", text) + code
		first, second := drive(t, code), drive(t, code)
		if strings.Contains(first.Failure, "engine failed") {
			t.Fatal(first.Failure)
		}
		if len(first.Requests) == 0 && first.Failure == "" && !first.Value.IsValid() {
			t.Fatalf("it returned %q", first.Value)
		}
		if !strings.Contains(first.Failure+second.Failure, "CPU") && !reflect.DeepEqual(first, second) {
			t.Fatalf("two runs differ:\n%+v\n%+v", first, second)
		}
	})
}

func BenchmarkCalls(b *testing.B) {
	for _, calls := range []int{1, 1000, 20_000} {
		b.Run(fmt.Sprint(calls), func(b *testing.B) {
			code := fmt.Sprintf(`for (let i = 0; i < %d; i++) await tools.echo({owner: "acme", repo: "shop", index: i, body: {state: "closed"}})`, calls)
			for b.Loop() {
				s := begin(b, code, "")
				step, _ := s.Next(b.Context(), nil)
				for len(step.Requests) > 0 {
					step, _ = s.Next(b.Context(), []script.Reply{{Value: step.Requests[0].Arguments}})
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*calls), "µs/call")
		})
	}
}
