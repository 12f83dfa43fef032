package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/internal/sqlstore"
)

const (
	readers = 8
	// patience is how long a call waits for another process to let go of the file.
	patience = 30 * time.Second
)

// SQLite's own wait for a lock is kept short, so that ours can watch the context
// and a busy process cannot starve the others.
const settings = "_pragma=busy_timeout(20)&_pragma=synchronous(FULL)&_pragma=fullfsync(1)" +
	"&_pragma=secure_delete(1)&_pragma=journal_size_limit(67108864)&_error_rc=1"

// A database lends out one connection for writing and a few for reading.
type database struct {
	pool   *sql.DB
	writer chan *conn
	// idle is a stack, so that a light load opens one reader and goes on using it.
	idle    []*conn
	mu      sync.Mutex
	reading chan struct{}
	closed  chan struct{}
	close   func() error
}

func newDatabase(path, mode string) *database {
	db := &database{writer: make(chan *conn, 1), reading: make(chan struct{}, readers), closed: make(chan struct{})}
	db.writer <- new(conn)
	db.close = sync.OnceValue(db.shut)
	// A Windows path needs a slash before its drive.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings + "&mode=" + mode}
	db.pool, _ = sql.Open("sqlite", uri.String()) // it fails only for an unknown driver
	return db
}

func (db *database) shut() error {
	close(db.closed)
	for range readers {
		db.reading <- struct{}{}
	}
	for _, c := range append(db.idle, <-db.writer) {
		c.close()
	}
	return db.pool.Close()
}

func (db *database) borrow(ctx context.Context, write bool) (*conn, error) {
	writer, reading := db.writer, db.reading
	if write {
		reading = nil
	} else {
		writer = nil
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-db.closed:
		return nil, sqlstore.ErrClosed
	case c := <-writer:
		return c, nil
	case reading <- struct{}{}:
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if len(db.idle) == 0 {
		return new(conn), nil
	}
	c := db.idle[len(db.idle)-1]
	db.idle = db.idle[:len(db.idle)-1]
	return c, nil
}

func (db *database) giveBack(c *conn, write bool) {
	if write {
		db.writer <- c
		return
	}
	db.mu.Lock()
	db.idle = append(db.idle, c)
	db.mu.Unlock()
	<-db.reading
}

// Do implements [sqlstore.DB].
func (db *database) Do(ctx context.Context, mode sqlstore.Mode, work func(sqlstore.Conn) error) error {
	return explain(db.persist(ctx, patience, mode.Writes(), func(c *conn) error { return c.do(mode, work) }))
}

// persist calls use until it no longer finds the file locked.
func (db *database) persist(ctx context.Context, limit time.Duration, write bool, use func(*conn) error) error {
	for start := time.Now(); ctx.Err() == nil; time.Sleep(time.Millisecond) {
		err := db.try(ctx, write, use)
		if busy := code(err) == codes.SQLITE_BUSY || errors.Is(err, errInUse); !busy || time.Since(start) > limit {
			return err
		}
	}
	return ctx.Err()
}

func (db *database) try(ctx context.Context, write bool, use func(*conn) error) error {
	c, err := db.borrow(ctx, write)
	if err != nil {
		return err
	}
	defer db.giveBack(c, write)
	if err := c.open(db.pool); err != nil {
		return err
	}
	return use(c)
}

// code returns the primary result code of an error from SQLite, or 0.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

func explain(err error) error {
	switch code(err) {
	case codes.SQLITE_BUSY:
		return fmt.Errorf("%w: another process has kept it locked for %v: %w", sqlstore.ErrUnavailable, patience, err)
	case codes.SQLITE_FULL:
		return fmt.Errorf("%w: free some space and try again; what was saved before is safe: %w", store.ErrFull, err)
	case codes.SQLITE_IOERR:
		return fmt.Errorf("%w, over a quota or failing: check it and try again: %w", store.ErrFull, err)
	case codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN:
		return fmt.Errorf("the store's file and its folder must be writable by this user: %w", err)
	case codes.SQLITE_CORRUPT:
		return fmt.Errorf("the store's file is damaged: restore it from a backup: %w", err)
	case codes.SQLITE_NOTADB:
		return errNotSQLite
	default:
		return err
	}
}
