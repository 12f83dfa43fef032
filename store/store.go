// Package store keeps sessions: one append-only log each, with the lease and
// wake time that say who runs it and when. [Memory] forgets on exit; packages
// sqlite and postgres do not.
//
// A runtime needs only a [Store]. [Archiver], [Pruner], [Eraser], [Recorder], [Outbox]
// and [Relay] are optional parts, found by a type assertion. To write a store of your own, use
// the rules in package driver, and check the result with package storetest.
package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/errand/errand/event"
)

// Store is safe for concurrent use, also from several processes where its
// medium allows. Leases and wake times go by the store's own clock.
type Store interface {
	Values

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
	// Delete erases a session with its blobs, values and descendants, or returns
	// ErrNotFound. Like [Commit.If], a condition is given the session as it is at
	// that moment, must not block, and may refuse with an error of its own.
	Delete(ctx context.Context, session string, conditions ...func(Info) error) error
}

// Archiver is the part of a store that [Export] and [Import] need.
type Archiver interface {
	// Snapshots gives the named sessions and their descendants, once each and as
	// they were at one moment, or ErrNotFound. With no names it gives all
	// sessions, and as session "" the broadcasts, numbered from 1, and the values
	// that belong to no session, if there are any.
	Snapshots(ctx context.Context, sessions ...string) iter.Seq2[Snapshot, error]
	// Restore adds all the sessions or none: it stops at an error from the sequence,
	// and with ErrExists at a session that is already there, or a value that differs.
	// Broadcasts join the end of their log and wake nobody. The sequence must not
	// use the store.
	Restore(ctx context.Context, snapshots iter.Seq2[Snapshot, error]) error
}

// Pruner is the part of a store that [Prune] and [Retain] need.
type Pruner interface {
	// Expire erases each named session that, with all its descendants, is
	// [Info.Expired] at that very moment. It returns how many it erased in all.
	Expire(ctx context.Context, before time.Time, sessions ...string) (int, error)
	// Orphans describes the sessions whose parent does not exist, in any order.
	Orphans(ctx context.Context) ([]Info, error)
	// TrimBroadcasts drops the broadcasts up to a seq, and their keys, from session
	// "". A session that heard one keeps it, and any later call frees those that no
	// session has any more.
	TrimBroadcasts(ctx context.Context, through int64) error
}

// Eraser is the part of a store that erases an owner.
type Eraser interface {
	// Erase erases, all at once, the sessions of an owner and those named in also,
	// each as [Store.Delete] would, and every value with that Owner. It describes the
	// sessions that it erased. Unknown ids are passed over, and so is the owner "".
	// Lasting records go too: the owner's, and those of the erased sessions.
	Erase(ctx context.Context, owner string, also ...string) ([]Info, error)
}

// Recorder is the part of a store that keeps [Commit.Records], which approvers'
// inboxes and the audit record need.
type Recorder interface {
	// Records returns a page of a list, ordered by time and then by id.
	Records(ctx context.Context, q RecordQuery) ([]Record, error)
	// RecordGroups returns the ids of a list's records by [Record.Group], in any order.
	// It reads none of their data, and leaves out those that are in no group.
	RecordGroups(ctx context.Context, list string) (map[string][]string, error)
	// GroupRecords returns a list's records in the named groups, once each and in any order.
	GroupRecords(ctx context.Context, list string, groups ...string) ([]Record, error)
	// PutRecords stores or removes records as a commit would, but outside any session.
	PutRecords(ctx context.Context, records ...Record) error
	// ExpireRecords erases the lasting records that were last updated before a time.
	ExpireRecords(ctx context.Context, before time.Time) error
}

// Values is the part of a store that keeps data outside any log. Unlike an event,
// a value can be replaced, and erased alone.
type Values interface {
	// Value returns the data under a key, which is read-only, and its version.
	// Version 0 means that there is none. Other versions have no order, and a key
	// never has the same one twice, even if it is deleted and set again.
	Value(ctx context.Context, key Key) (data []byte, version int64, err error)
	// SetValue replaces the data if its version is still ifVersion, and otherwise
	// fails with ErrConflict. Nil data deletes it. If the key names a session that
	// does not exist, it fails with ErrNotFound. Data may have up to 16 MiB.
	SetValue(ctx context.Context, key Key, data []byte, ifVersion int64) error
}

// Full is a store with the parts that memory, SQLite and PostgreSQL all have.
// A type that wraps one of them keeps those parts by embedding Full.
type Full interface {
	Store
	Archiver
	Pruner
	Eraser
	Recorder
	Outbox
}

// part returns one of a store's optional parts.
func part[T any](s Store) (T, error) {
	found, ok := s.(T)
	if !ok {
		return found, fmt.Errorf("%w: the store %T is no %v", errors.ErrUnsupported, s, reflect.TypeFor[T]())
	}
	return found, nil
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

// Size is the number of sessions that the query asks for.
func (q Query) Size() int {
	if q.Limit <= 0 {
		return 100
	}
	return q.Limit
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
