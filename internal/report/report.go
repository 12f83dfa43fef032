// Package report carries a running tool's events to whoever runs it.
package report

import (
	"context"

	"github.com/errand/errand/event"
)

type key struct{}

// To returns a context in which [Send] calls receive.
func To(ctx context.Context, receive func(event.Event) error) context.Context {
	return context.WithValue(ctx, key{}, receive)
}

// Send gives an event to the context's receiver, if it has one.
func Send(ctx context.Context, e event.Event) error {
	if receive, ok := ctx.Value(key{}).(func(event.Event) error); ok {
		return receive(e)
	}
	return nil
}
