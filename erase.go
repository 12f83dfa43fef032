package errand

import (
	"context"
	"errors"
	"fmt"

	"github.com/errand/errand/store"
)

// Erase erases all that an owner has, in every queue and whatever it is doing: their
// sessions with files and sub-agents, their timers, and the values with that Owner.
// Also names more sessions to go with them. It returns how many sessions were erased.
// The store must be a [store.Eraser].
func (rt *Runtime) Erase(ctx context.Context, owner string, also ...string) (int, error) {
	eraser, ok := rt.store.(store.Eraser)
	switch {
	case owner == "":
		return 0, invalid("name the owner to erase")
	case !ok:
		return 0, fmt.Errorf("%w: the store %T is no store.Eraser", errors.ErrUnsupported, rt.store)
	}
	erased, err := eraser.Erase(ctx, owner, also...)
	for _, info := range erased {
		rt.abandon(ctx, info)
	}
	return len(erased), err
}

// abandon ends what this process holds and has going on for a session that is erased.
func (rt *Runtime) abandon(ctx context.Context, info store.Info) {
	rt.calls.Secrets.Forget(info.ID)
	rt.kept.take(keyFor(info))
	rt.hubs.Poll(context.WithoutCancel(ctx), rootOf(info))
}
