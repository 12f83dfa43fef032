// Package live is where a session's writers meet those who watch it.
//
// Writers never wait. They tell the session's [Hub] what they have stored, and
// each [Watcher] pulls at its own pace: from the hub if it is prompt, and from
// the store if it is not.
//
// An id can be deleted and used again, by somebody else and on another node. So
// a hub serves one [Identity], and nothing enters it unless it is known to be of
// that session.
//
// Locks are taken in this order: Hub.attach, then either Hubs.mu or Hub.mu.
package live

import (
	"context"
	"fmt"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// Identity tells a session from others that had or will have its id. The zero
// value stands for a session that does not exist.
type Identity struct {
	Owner   string
	created int64
}

// IdentityOf returns the identity of a session, which is zero for a zero Info.
func IdentityOf(info store.Info) Identity {
	if info.ID == "" {
		return Identity{}
	}
	return Identity{info.Owner, info.Created.UnixNano()}
}

// WrittenTo returns the identity of the session that took a commit.
func WrittenTo(r store.Receipt) Identity { return Identity{r.Owner, r.Created.UnixNano()} }

// Exists reports whether the identity is that of a session.
func (i Identity) Exists() bool { return i != Identity{} }

// A Target names a session for a caller who may not be meant to reach it.
type Target struct {
	ID string
	// Admit, if set, may refuse the session that has the id. It must not block.
	Admit func(Identity) error
}

func (t Target) admit(i Identity) error {
	if t.Admit == nil {
		return nil
	}
	return t.Admit(i)
}

// Describe returns a session's info, which is zero if there is no such session.
func Describe(ctx context.Context, db store.Store, id string) (store.Info, error) {
	infos, err := db.Infos(ctx, id)
	if err != nil || len(infos) == 0 {
		return store.Info{}, err
	}
	return infos[0], nil
}

const readPage = 512

// Read returns the next page of one session's events, and the seq at which its
// log now ends. It asks who has the id after reading, so a successor's events
// are never mistaken for the session's own.
func Read(ctx context.Context, db store.Store, id string, of Identity, after int64) (events []event.Event, end int64, err error) {
	events, err = db.Read(ctx, id, after, readPage)
	if err != nil {
		return nil, 0, err
	}
	info, err := Describe(ctx, db, id)
	if err != nil {
		return nil, 0, err
	}
	if IdentityOf(info) != of {
		return nil, 0, Deleted(id)
	}
	return events, info.Seq, nil
}

// Deleted is the error for a session that has gone while it was in use.
func Deleted(id string) error {
	return fmt.Errorf("session %q was deleted: %w", id, store.ErrNotFound)
}
