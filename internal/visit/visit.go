// Package visit tells a source of tools for whom it is asked.
package visit

import (
	"context"
	"sync"
)

// A Visit is one run or request on an owner's behalf.
type Visit struct {
	Owner string
	// Session is set for a run. It tells apart the people whose sessions one bot owns.
	Session string
	// Memo spares a source from reading its store at every step of a run.
	Memo sync.Map
}

type key struct{}

// Begin returns a context with a new visit.
func Begin(ctx context.Context, owner, session string) context.Context {
	return context.WithValue(ctx, key{}, &Visit{Owner: owner, Session: session})
}

// From returns the context's visit, or nil.
func From(ctx context.Context) *Visit {
	v, _ := ctx.Value(key{}).(*Visit)
	return v
}
