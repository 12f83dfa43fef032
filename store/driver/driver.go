// Package driver is for those who implement a store. It has the data that a store
// takes and gives, and the rules that do not depend on where that is kept.
// Programs that only use a store import package store instead.
package driver

import (
	"errors"
	"time"

	"github.com/errand/errand/event"
)

// Errors that callers tell apart with [errors.Is].
var (
	ErrNotFound  = errors.New("not found")
	ErrFull      = errors.New("the store's disk is full")
	ErrConflict  = errors.New("the log or the value has changed since it was read")
	ErrLeaseLost = errors.New("the session's lease has passed to another owner")
	ErrExists    = errors.New("the store already has it")
)

// Commit is one atomic change to a session. An unconditional commit creates
// the session if need be, and so does one that only asks for seq 0.
type Commit struct {
	Session string
	// Events keep their run id and time. The store sets their session id and seq.
	// Live deltas are refused.
	Events []event.Event
	// Blobs, by id, belong to the session. An id always names the same bytes.
	Blobs map[string][]byte
	// Records are put in their lists, by a store that keeps such.
	Records []Record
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
	// If, if set, may fail the commit with an error of its own. It is given the
	// session as it is at that moment, or the zero Info, and must not block.
	If func(Info) error

	// Wake makes the session due now. While a lease is held it is due only when
	// the lease ends, since the owner will see the events. Wake with no events
	// resumes a session.
	Wake bool
	// Claim, if set, also takes a lease of that length if the commit leaves the
	// session due. Unlike a store's Claim, it never takes over one that has run out.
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
	// Owner and Created tell the session from others that have had its id. A
	// duplicate has neither.
	Owner   string
	Created time.Time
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

// Statuses lists every status. It is read-only.
var Statuses = []Status{Idle, Running, Waiting, Sleeping, Stopped, Failed}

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
	// Values are those whose key names this session.
	Values map[Key][]byte
	// Records, in any order, are all the store's in session "". If sessions were
	// asked for by name, each has its own.
	Records []Record
}

// Key names a value. Name is required, and the three together have at most 2,048 bytes.
type Key struct {
	// Session, if set, has the value erased and exported with that session.
	Session string
	// Owner keeps the values of one user, or one bot, apart from another's.
	Owner string
	Name  string
}
