// Package store keeps sessions: one append-only log each, with the lease and
// wake time that say who runs it and when. [Memory] forgets on exit; packages
// sqlite and postgres do not. Package storetest checks any implementation.
package store

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/errand/errand/event"
)

// Errors that callers tell apart with [errors.Is].
var (
	ErrNotFound  = errors.New("not found")
	ErrFull      = errors.New("the store's disk is full")
	ErrConflict  = errors.New("the log has grown since it was read")
	ErrLeaseLost = errors.New("the session's lease has passed to another owner")
	ErrExists    = errors.New("the store already has it")
)

// Store is safe for concurrent use, also from several processes where its
// medium allows. Leases and wake times go by the store's own clock.
type Store interface {
	// Append applies a commit wholly or not at all, and returns once it is durable.
	// If it reports that ctx ended, the commit was not applied.
	Append(ctx context.Context, c Commit) (Receipt, error)
	// Read returns the events after a seq, oldest first: at most limit, fewer if
	// they are very large, and at least one if there is one. An unknown session
	// has none. Session "" is the log of broadcasts. A limit of 0 leaves the
	// number to the store.
	Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error)
	// Blob returns what a commit stored, or ErrNotFound. The bytes are read-only.
	Blob(ctx context.Context, session, id string) ([]byte, error)
	// Broadcast stores e once, in session "", and adds it by reference to the log
	// of each session with a matching topic, as a waking commit would. Read gives
	// it there with that session's id and seq. A repeated key counts once,
	// and wakes nobody. The receipt is that of session "", and woken is sorted.
	Broadcast(ctx context.Context, key string, e event.Event) (r Receipt, woken []string, err error)

	// Claim takes the lease of a session that is due, marks it running and makes
	// it due again when the lease ends. It returns false if it is not due.
	Claim(ctx context.Context, session string, ttl time.Duration) (Info, bool, error)
	// Renew extends leases, given as epochs by session, and names those that are lost.
	// A lease that ran out is lost only once somebody else has claimed it.
	Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) (lost []string, err error)
	// ClaimDue claims up to limit sessions that are due, longest overdue first:
	// timers, crashed runs and input that nobody has taken. It looks only in the
	// named queue, or in all if the name is empty.
	ClaimDue(ctx context.Context, queue string, limit int, ttl time.Duration) ([]Info, error)

	// Infos describes those of the named sessions that exist, once each, in any order.
	Infos(ctx context.Context, sessions ...string) ([]Info, error)
	// List describes sessions, most recently updated first.
	List(ctx context.Context, q Query) ([]Info, error)
	// Delete erases a session, its blobs and its descendants, or returns ErrNotFound.
	Delete(ctx context.Context, session string) error
	// Expire erases each named session that, with all its descendants, is
	// [Info.Expired] at that very moment. It returns how many it erased in all.
	Expire(ctx context.Context, before time.Time, sessions ...string) (int, error)
	// Orphans describes the sessions whose parent does not exist, in any order.
	Orphans(ctx context.Context) ([]Info, error)
	// TrimBroadcasts drops the broadcasts up to a seq, and their keys, from session
	// "". A session that heard one keeps it, and any later call frees those that no
	// session has any more.
	TrimBroadcasts(ctx context.Context, through int64) error

	// Snapshots gives the named sessions and their descendants, once each and as
	// they were at one moment, or ErrNotFound. With no names it gives all
	// sessions, and the log of broadcasts, numbered from 1, if there are any.
	Snapshots(ctx context.Context, sessions ...string) iter.Seq2[Snapshot, error]
	// Restore adds all the sessions or none: it stops at an error from the sequence,
	// and with ErrExists at a session that is already there. Broadcasts join the
	// end of their log and wake nobody. The sequence must not use the store.
	Restore(ctx context.Context, snapshots iter.Seq2[Snapshot, error]) error
}

// Commit is one atomic change to a session. An unconditional commit creates
// the session if need be, and so does one that only asks for seq 0.
type Commit struct {
	Session string
	// Events keep their run id and time. The store sets their session id and seq.
	// Live deltas are refused.
	Events []event.Event
	// Blobs, by id, belong to the session. An id always names the same bytes.
	Blobs map[string][]byte
	// Meta is recorded if this commit creates the session.
	Meta Meta

	// Key, if set, makes the commit count once: a repeat changes nothing, fails no
	// condition, and returns the first one's seq, marked Duplicate.
	Key string
	// Epoch, if set, must be that of the session's lease, or the commit fails with
	// ErrLeaseLost, as it does when the session is gone.
	Epoch int64
	// IfSeq, if set, must be the last seq, or the commit fails with ErrConflict.
	IfSeq *int64

	// Wake makes the session due now. While a lease is held it is due only when
	// the lease ends, since the owner will see the events. Wake with no events
	// resumes a session.
	Wake bool
	// Claim, if set, also takes a lease of that length if the commit leaves the
	// session due. Unlike [Store.Claim], it never takes over one that has run out.
	Claim time.Duration
	// Base, if set, moves [Info.Base].
	Base int64
	// Release ends the lease. It needs Epoch. It overrides earlier wakes, so an
	// owner gives IfSeq too, to be sure that it has seen all input.
	Release *Release
}

// Meta is what is fixed when a session is created.
type Meta struct {
	Title string `json:"title,omitzero"`
	// Owner is the user to whom the session belongs.
	Owner string `json:"owner,omitzero"`
	// Parent is the session that delegated to this one.
	Parent string `json:"parent,omitzero"`
	// Queue says whose work the session is, where several agents share the store.
	Queue string `json:"queue,omitzero"`
}

// Release says how a session rests.
type Release struct {
	Status Status
	// WakeAt is when it is next due. Zero means when something wakes it, and any
	// time in the past means now.
	WakeAt time.Time
	// Topics replaces the patterns ([event.Match]) of the broadcasts that it hears.
	Topics []string
}

// Receipt says what a commit did.
type Receipt struct {
	// Seq is the session's last seq after the commit.
	Seq int64
	// Events are the commit's events with their final headers. A duplicate has none.
	Events    []event.Event
	Duplicate bool
	// Claimed describes the session if the commit has taken its lease.
	Claimed *Info
}

// Status is a session's state in a list.
type Status string

// The statuses. A new session is idle. Waiting means for a person, and sleeping
// for a timer or a child.
const (
	Idle     Status = "idle"
	Running  Status = "running"
	Waiting  Status = "waiting"
	Sleeping Status = "sleeping"
	Stopped  Status = "stopped"
	Failed   Status = "failed"
)

// Info describes a session without reading its log.
type Info struct {
	ID string `json:"id"`
	Meta
	Status Status `json:"status"`
	// Seq is that of the last event.
	Seq     int64     `json:"seq"`
	Created time.Time `json:"created"`
	// Updated is when the last event was appended, or else Created.
	Updated time.Time `json:"updated"`
	// Base is the seq after which a run starts to read. Older events are summed
	// up by later ones.
	Base int64 `json:"-"`
	// Epoch identifies the lease while one is held, and is otherwise zero. A
	// session never has the same epoch twice, even if deleted and made again.
	Epoch int64 `json:"-"`
	// Due says that Claim would succeed now.
	Due bool `json:"-"`
	// WakeAt is when the session is due, which under a lease is when that ends.
	// Zero means when something wakes it.
	WakeAt time.Time `json:"-"`
	// Topics are those of the last release, sorted and without repeats. They are read-only.
	Topics []string `json:"-"`
}

// Snapshot is all that a store knows of a session. Its contents are read-only.
type Snapshot struct {
	Info
	Events []event.Event
	Blobs  map[string][]byte
	// Keys gives, for each [Commit.Key], the seq that its commit reached.
	Keys map[string]int64
}

// Query selects sessions. Its zero value gives the newest 100 that have no parent.
type Query struct {
	// Owner and Status filter when set.
	Owner  string
	Status Status
	// Parent lists the children of that session instead.
	Parent string
	// Before and BeforeID continue a listing after the session with that Updated
	// and ID. Sessions updated at the same time are ordered by falling id.
	Before   time.Time
	BeforeID string
	Limit    int
}

// Relay is implemented by a store that can tell other nodes of changes at once.
// Notices are hints: they may be lost, and the runtime also polls.
type Relay interface {
	// Announce passes a live delta to the other nodes. It does not block. Commits
	// announce themselves, after the deltas that came before them. Deltas that
	// follow one another in a message may arrive joined.
	Announce(delta event.Event)
	// Notices calls receive with what other nodes announce, until ctx ends.
	Notices(ctx context.Context, receive func(Notice))
}

// Notice says that a session's log has reached Seq, or carries a Delta.
type Notice struct {
	Session string
	Seq     int64
	Delta   event.Event
}
