package main

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"
)

// received is what the scripted API has been sent for the job that is being measured.
var received tally

// A tally counts requests by their method.
type tally struct {
	mu       sync.Mutex
	byMethod map[string]int
}

func counted(reply replier) replier {
	return func(w io.Writer, r *http.Request, body []byte, n int) {
		received.add(r.Method)
		reply(w, r, body, n)
	}
}

func (t *tally) add(method string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byMethod == nil {
		t.byMethod = map[string]int{}
	}
	t.byMethod[method]++
}

func (t *tally) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.byMethod)
}

func (t *tally) count(method string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byMethod[method]
}

// await returns once there have been n requests with a method.
func (t *tally) await(ctx context.Context, method string, n int) error {
	return until(ctx, func() bool { return t.count(method) >= n })
}

func until(ctx context.Context, done func() bool) error {
	for !done() && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	return ctx.Err()
}
