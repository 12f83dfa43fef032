// Package sqlstore implements store.Store once for every SQL database. What
// differs between them is behind [DB] and [Dialect].
package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/store"
)

// Format is the version of the schema and of the data in it.
const Format = 2

// ErrUnavailable marks a failure of the database as a whole, which is no
// commit's fault.
var ErrUnavailable = errors.New("the store is unavailable")

// ErrClosed is the error of a call that comes after Close.
var ErrClosed = fmt.Errorf("%w: it has been closed", ErrUnavailable)

// Mode is the kind of access that some work needs.
type Mode int

// The modes. Work in the last two waits on the caller, for as long as that takes.
const (
	Read     Mode = iota // each statement stands alone
	Write                // one durable transaction
	Snapshot             // all statements see one moment
	Bulk                 // as Write
)

// Writes reports whether the mode may change data.
func (m Mode) Writes() bool { return m == Write || m == Bulk }

// DB is a database.
type DB interface {
	// Do calls work, flushes what that has queued, and commits. After a passing
	// failure that applied nothing it calls work again. If it returns the error
	// of ctx, nothing was applied.
	Do(ctx context.Context, mode Mode, work func(Conn) error) error
}

// Conn queues statements, so that many can share a round trip. They run in order,
// at Flush or earlier, until one fails. Parameters are $1, $2 and so on, and
// values are string, []byte and int64.
type Conn interface {
	Exec(sql string, args ...any)
	// Query calls row for each row of the result.
	Query(row func(Row) error, sql string, args ...any)
	// Now reads the database's clock, in whole microseconds.
	Now(into *time.Time)
	Flush() error
}

// Row is one row of a result.
type Row interface{ Scan(into ...any) error }

// Dialect is what a database adds to the shared logic.
type Dialect struct {
	// Lock ends a SELECT that locks its rows, and TryLock one that skips locked rows.
	Lock, TryLock string
	// Upsert has sessions changed by INSERT, for a database that joins many of those into one.
	Upsert bool
	// Changed, if set, hears of each session that a durable commit has changed.
	Changed func(session string, seq int64)
	// Scrub, if set, removes what is left of erased rows. It is thorough for a
	// deletion, and quick for expiry, which comes in bulk.
	Scrub func(ctx context.Context, thorough bool) error
}

// Store is a [store.Store] in a database of the present [Format].
type Store struct {
	db      DB
	dialect Dialect

	turn  chan struct{} // full while a group is being written
	mu    sync.Mutex
	queue []*change

	known atomic.Pointer[knownSubscriptions]
}

var _ store.Full = (*Store)(nil)

// New returns the store in db.
func New(db DB, dialect Dialect) *Store {
	return &Store{db: db, dialect: dialect, turn: make(chan struct{}, 1)}
}

// ownedRoot is the condition of the index by owner. A plain test of the parent
// would tempt PostgreSQL to read the index by parent from end to end instead.
const ownedRoot = "owner <> '' AND parent || '' = ''"

// Upgrade returns the statements that take a database from a format, or from 0 if
// it is empty, to [Format]. It is given the type that holds any string and sorts
// it by bytes, the type of bytes, and the options of a table that is always
// reached by its key.
func Upgrade(from int64, text, bytes, keyed string) []string {
	script := strings.Join(migrations[from:], ";")
	return strings.Split(strings.NewReplacer("STRING", text, "BYTES", bytes, "KEYED", keyed).Replace(script), ";")
}

// migrations has the step from each format to the next. A released step never changes.
//
// Times are microseconds since 1970, or 0 for none. A row of the log holds
// consecutive events as JSON Lines, without their session id and seq, under the
// seq of the last; or it refers to a row of session "", whose base is the last
// broadcast that was trimmed.
var migrations = [Format]string{`
CREATE TABLE errand_sessions (
	id STRING PRIMARY KEY, title STRING NOT NULL, owner STRING NOT NULL, parent STRING NOT NULL, queue STRING NOT NULL,
	created BIGINT NOT NULL, updated BIGINT NOT NULL, seq BIGINT NOT NULL, base BIGINT NOT NULL,
	status STRING NOT NULL, epoch BIGINT NOT NULL, wake_at BIGINT NOT NULL, topics STRING NOT NULL) KEYED;
CREATE INDEX errand_due ON errand_sessions (wake_at) WHERE wake_at > 0;
CREATE INDEX errand_by_parent ON errand_sessions (parent, status, updated, id);
CREATE INDEX errand_by_owner ON errand_sessions (owner, status, updated, id) WHERE ` + ownedRoot + `;
CREATE TABLE errand_log (
	session STRING NOT NULL, seq BIGINT NOT NULL, broadcast BIGINT, events BYTES, PRIMARY KEY (session, seq));
CREATE INDEX errand_heard ON errand_log (broadcast) WHERE broadcast IS NOT NULL;
CREATE TABLE errand_blobs (
	session STRING NOT NULL, id STRING NOT NULL, data BYTES NOT NULL, PRIMARY KEY (session, id));
CREATE TABLE errand_keys (
	session STRING NOT NULL, id STRING NOT NULL, seq BIGINT NOT NULL, PRIMARY KEY (session, id)) KEYED;
CREATE TABLE errand_topics (
	topic STRING NOT NULL, session STRING NOT NULL, PRIMARY KEY (topic, session)) KEYED`, `
CREATE TABLE errand_values (
	session STRING NOT NULL, owner STRING NOT NULL, name STRING NOT NULL, version BIGINT NOT NULL, data BYTES NOT NULL,
	PRIMARY KEY (session, owner, name));
CREATE TABLE errand_blob_parts (
	session STRING NOT NULL, id STRING NOT NULL, place BIGINT NOT NULL, size BIGINT NOT NULL, data BYTES NOT NULL,
	PRIMARY KEY (session, id, place));
CREATE TABLE errand_subscribers (name STRING PRIMARY KEY, state BYTES NOT NULL);
CREATE TABLE errand_outbox (
	subscriber STRING NOT NULL, session STRING NOT NULL, seq BIGINT NOT NULL, name STRING NOT NULL,
	created BIGINT NOT NULL, added BIGINT NOT NULL, row_count BIGINT NOT NULL, waits BIGINT NOT NULL,
	due_at BIGINT NOT NULL, attempts BIGINT NOT NULL, failing_since BIGINT NOT NULL,
	PRIMARY KEY (subscriber, session, seq)) KEYED;
CREATE INDEX errand_outbox_due ON errand_outbox (subscriber, due_at) WHERE due_at > 0;
CREATE TABLE errand_records (
	list STRING NOT NULL, id STRING NOT NULL, placed BIGINT NOT NULL, updated BIGINT NOT NULL,
	session STRING NOT NULL, owner STRING NOT NULL, in_group STRING NOT NULL, lasting BIGINT NOT NULL, data BYTES NOT NULL,
	PRIMARY KEY (list, id));
CREATE INDEX errand_records_by_group ON errand_records (list, in_group, id) WHERE in_group <> '';
CREATE INDEX errand_records_in_order ON errand_records (list, placed, id);
CREATE INDEX errand_records_by_owner ON errand_records (owner, session, lasting);
CREATE INDEX errand_records_by_age ON errand_records (updated) WHERE lasting = 1`,
}

// CheckFormat refuses a store of a version that this program cannot read.
func CheckFormat(version int64) error {
	if version < 1 || version > Format {
		return fmt.Errorf("it has format version %d, and this errand reads up to version %d: upgrade errand", version, Format)
	}
	return nil
}

// Into returns a row function that scans into the given places.
func Into(places ...any) func(Row) error {
	return func(r Row) error { return r.Scan(places...) }
}

func collect(names *[]string) func(Row) error {
	return func(r Row) error {
		*names = append(*names, "")
		return r.Scan(&(*names)[len(*names)-1])
	}
}

func notFound(session string) error { return fmt.Errorf("session %q: %w", session, store.ErrNotFound) }

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMicro(), 1)
}

func fromMicros(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMicro(n)
}
