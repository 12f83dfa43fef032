// Package throttle keeps a rate limit for each of many senders.
package throttle

import (
	"context"
	"maps"
	"sync"

	"golang.org/x/time/rate"
)

// Limit lets each key go Burst times at once, and at Rate a second from then on.
type Limit struct {
	Rate  rate.Limit
	Burst int

	mu      sync.Mutex
	keys    map[string]*rate.Limiter
	sweepAt int
}

// Allow counts one use by key, and reports whether it is within the limit.
func (l *Limit) Allow(key string) bool { return l.of(key).Allow() }

// Wait counts one use by key, and returns once it is within the limit.
func (l *Limit) Wait(ctx context.Context, key string) error { return l.of(key).Wait(ctx) }

func (l *Limit) of(key string) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys == nil {
		l.keys = map[string]*rate.Limiter{}
	}
	if len(l.keys) >= l.sweepAt { // a key that has rested is no different from a new one
		maps.DeleteFunc(l.keys, func(_ string, k *rate.Limiter) bool { return k.Tokens() >= float64(l.Burst) })
		l.sweepAt = 2*len(l.keys) + 1024
	}
	if l.keys[key] == nil {
		l.keys[key] = rate.NewLimiter(l.Rate, l.Burst)
	}
	return l.keys[key]
}
