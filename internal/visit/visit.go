// Package visit carries for whom a tool, a source or an interceptor works.
package visit

import (
	"context"
	"sync"

	"github.com/errand/errand/event"
)

// A Visit is one run or request on a caller's behalf.
type Visit struct {
	Caller event.Caller
	// Session is set for a run. It tells apart the people whose sessions one bot owns.
	Session string
	// Memo spares a source from reading its store at every step of a run.
	Memo sync.Map
}

type key struct{}

// Begin returns a context with a new visit.
func Begin(ctx context.Context, caller event.Caller, session string) context.Context {
	return context.WithValue(ctx, key{}, &Visit{Caller: caller, Session: session})
}

// From returns the context's visit, or nil.
func From(ctx context.Context) *Visit {
	v, _ := ctx.Value(key{}).(*Visit)
	return v
}
