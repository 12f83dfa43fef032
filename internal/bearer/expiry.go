package bearer

import (
	"context"
	"errors"
	"time"
)

// ErrExpired is the cause of a context that [Until] has ended.
var ErrExpired = errors.New("the token has expired: connect again with a new one")

// Until returns a context that ends when a token with these claims does, by its "exp".
func Until(ctx context.Context, claims map[string]any) (context.Context, context.CancelFunc) {
	var seconds float64
	switch exp := claims["exp"].(type) {
	case float64:
		seconds = exp
	case int64:
		seconds = float64(exp)
	case int:
		seconds = float64(exp)
	default:
		return context.WithCancel(ctx)
	}
	const farthest = 1 << 40 // A provider may write the largest integer for "never".
	return context.WithDeadlineCause(ctx, time.Unix(int64(min(max(seconds, 0), farthest)), 0), ErrExpired)
}

// Expired reports whether [Until] has ended ctx.
func Expired(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrExpired) }
