package program

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/paging"
	"github.com/errand/errand/internal/sandbox"
	"github.com/errand/errand/internal/script"
)

// The limits of one program. They are kept in Go, where the program cannot reach them.
const (
	maxCode      = 256 << 10
	maxArguments = 8 << 20  // of one call
	maxQueued    = 64 << 20 // the arguments of all calls that wait at one time
	maxWaiting   = 20_000   // calls at one time, and sleeps in all
	maxReturned  = 4 << 20
	maxPrinted   = 16 << 10
	maxArtifacts = 100
	maxFileBytes = 32 << 20 // of all artifacts
	maxSleep     = 366 * 24 * time.Hour
)

var limits = sandbox.Limits{Memory: 128 << 20, CPU: 10 * time.Second}

//go:embed world.js
var worldJS string

//go:embed bridge.js
var bridgeJS string

// run is one run of a program. What it asks for depends only on its setup and replies.
type run struct {
	setup   script.Setup
	code    string
	input   jsontext.Value
	machine *sandbox.Machine
	ctx     context.Context // of the current Next
	started bool

	queued      []call // not yet handed out
	queuedBytes int
	handed      []call // in the last step
	timers      []timer
	sleeps      int
	slept       time.Duration
	// held has the ids of the writes for which the program was given a placeholder.
	held map[string]bool

	returned jsontext.Value // nil until the function returns
	printed  strings.Builder
	files    []event.Attachment
	last     *script.Step // set once the run is over
}

// call is a request, and the promise that waits for it.
type call struct {
	script.Request
	promise string
	pager   *paging.Pager // set if the request is for a page of all
}

// timer is a promise that waits until the program has slept for due in all.
type timer struct {
	promise string
	due     time.Duration
}

func newRun(setup script.Setup, code string, input jsontext.Value) *run {
	return &run{setup: setup, code: code, input: input, machine: sandbox.New(limits), held: map[string]bool{}}
}

// Close frees the run's memory.
func (r *run) Close() {
	r.machine.Close()
	if r.last == nil {
		r.last = &script.Step{Failure: "the program was stopped"}
	}
}

// Next settles the last step's promises, and runs until the program must wait.
func (r *run) Next(ctx context.Context, replies []script.Reply) (script.Step, error) {
	if r.last != nil {
		return *r.last, nil
	}
	r.ctx = ctx
	err := r.machine.Run(ctx, func() {
		if !r.started {
			r.start()
		}
		r.settle(replies)
		r.advance()
	})
	if ctx.Err() != nil {
		r.Close()
		return script.Step{}, ctx.Err()
	}
	if err == nil && len(r.handed) > 0 {
		requests := make([]script.Request, len(r.handed))
		for i, c := range r.handed {
			requests[i] = c.Request
		}
		return script.Step{Requests: requests}, nil
	}

	r.last = &script.Step{Value: r.returned, Printed: strings.TrimSuffix(r.printed.String(), "\n"), Files: r.files}
	if stop, failed := errors.AsType[*sandbox.Stop](err); failed {
		r.last.Value = nil
		r.last.Failure = explain(stop, r.code)
		r.last.Stuck = errors.Is(err, errStuck)
	}
	r.Close()
	return *r.last, nil
}

func (r *run) start() {
	r.started = true
	r.within(len(r.code), maxCode, "the code")
	if strings.TrimSpace(r.code) == "" {
		r.machine.Stop(errors.New("the code is empty"))
	}
	seed := sha256.Sum256([]byte(r.setup.Seed))
	prelude := "(function (host) { 'use strict';\n" + worldJS + bridgeJS + "})"
	r.machine.Load(prelude, binary.LittleEndian.Uint64(seed[:]), r.serve)
	r.machine.Call("input", "", forJS(r.input))
	r.machine.Start(source(r.code, r.machine.Compiles))
}

func (r *run) settle(replies []script.Reply) {
	handed := r.handed
	r.handed = nil
	if len(replies) != len(handed) {
		r.machine.Stop(fmt.Errorf("%d replies came for %d requests", len(replies), len(handed)))
	}
	for i, c := range handed {
		reply := replies[i]
		switch {
		case reply.Error != "":
			r.machine.Call("reject", c.promise, forJS(reply.Value), cmp.Or(c.Tool, "sleep")+" failed: "+reply.Error, strconv.Itoa(reply.Status))
		case c.Sleep > 0:
			r.slept += c.Sleep
			r.machine.Call("resolve", c.promise, "")
		case c.pager != nil:
			r.turnPage(c, reply)
		case reply.Placeholder != "":
			r.held[reply.Placeholder] = true
			r.machine.Call("hold", c.promise, reply.Placeholder)
		default:
			r.machine.Call("resolve", c.promise, forJS(reply.Value))
		}
	}
}

// turnPage gives all the items of one page, and asks for the next.
func (r *run) turnPage(c call, reply script.Reply) {
	if reply.Placeholder != "" {
		r.machine.Stop(fmt.Errorf("all(tools.%s) %w", c.Tool, errStuck))
	}
	items, next, err := c.pager.Next(reply)
	if err != nil {
		r.machine.Call("reject", c.promise, "", fmt.Sprintf("all(tools.%s): %v", c.Tool, err), "0")
		return
	}
	r.machine.Call("page", c.promise, forJS(items))
	if next == nil {
		r.machine.Call("lastPage", c.promise)
		return
	}
	c.Arguments, c.Query = next, c.pager.Query()
	r.queue(c)
}

func (r *run) queue(c call) {
	r.queuedBytes += len(c.Tool) + len(c.Arguments)
	for _, use := range c.Uses {
		r.queuedBytes += len(use.Pointer) + len(use.Path)
	}
	r.within(r.queuedBytes, maxQueued, "the data of the calls that wait at one time")
	if len(r.queued) == maxWaiting {
		r.machine.Stop(errors.New("a program may make at most 20,000 calls"))
	}
	r.queued = append(r.queued, c)
}

// advance runs the program until it has requests to hand out, or is over. Calls go
// before sleeps, and both are carried out even if the function has returned.
func (r *run) advance() {
	r.machine.Drain()
	for len(r.queued) == 0 && len(r.timers) > 0 {
		first := r.timers[0]
		r.timers = r.timers[1:]
		if first.due > r.slept {
			r.handed = []call{{Request: script.Request{Sleep: first.due - r.slept}, promise: first.promise}}
			return
		}
		r.machine.Call("resolve", first.promise, "")
		r.machine.Drain()
	}
	r.handed, r.queued, r.queuedBytes = r.queued, nil, 0
	if len(r.handed) > 0 {
		return
	}
	r.machine.Call("end")
	if r.returned == nil {
		r.machine.Stop(errors.New("the program waits for a promise that never settles"))
	}
}

// addTimer keeps the timers in the order in which they are due, and then were made.
func (r *run) addTimer(promise string, wait time.Duration) {
	r.sleeps++
	if r.sleeps > maxWaiting {
		r.machine.Stop(errors.New("a program may sleep at most 20,000 times"))
	}
	due := r.slept + wait
	place, _ := slices.BinarySearchFunc(r.timers, due+1, func(t timer, after time.Duration) int { return cmp.Compare(t.due, after) })
	r.timers = slices.Insert(r.timers, place, timer{promise, due})
}
