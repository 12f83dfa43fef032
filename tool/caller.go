package tool

import (
	"context"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/claims"
	"github.com/errand/errand/internal/visit"
)

// Caller is the person for whom a tool is listed or called.
type Caller = event.Caller

// CallerOf returns for whom a tool runs or a [Source] is asked: the session's owner,
// with the claims of their latest request. It is the zero Caller if there is none.
func CallerOf(ctx context.Context) Caller {
	if v := visit.From(ctx); v != nil {
		return v.Caller
	}
	return Caller{}
}

// WithCaller says for whom a [Source] is asked outside a run.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return visit.Begin(ctx, caller, "")
}

// Expand replaces each ${caller.CLAIM} in a text. A missing claim is an error.
func Expand(ctx context.Context, text string) (string, error) {
	return claims.Text(text, CallerOf(ctx))
}
