package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/internal/sqlstore"
)

const (
	writers = 4
	// patience is how long a call waits for the database to come back.
	patience = 20 * time.Second
)

// A database runs work on pooled connections, and again when one is lost.
type database struct {
	pool    *pgxpool.Pool
	writers chan *writer
	closed  atomic.Bool
}

// A writer runs one transaction at a time, and notes each one's serial in its
// row of errand_writers. When the answer to a COMMIT is lost, that row has it.
type writer struct{ id, serial int64 }

func newDatabase(pool *pgxpool.Pool) *database {
	db := &database{pool: pool, writers: make(chan *writer, writers)}
	for range writers {
		db.writers <- &writer{id: rand.Int64()}
	}
	return db
}

func (db *database) close() {
	db.closed.Store(true)
	var ids []int64
	for range writers {
		ids = append(ids, (<-db.writers).id)
	}
	close(db.writers)
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = db.pool.Exec(ctx, "DELETE FROM errand_writers WHERE id = ANY($1)", ids) // rows left behind do no harm
	db.pool.Close()
}

// Do implements [sqlstore.DB].
func (db *database) Do(ctx context.Context, mode sqlstore.Mode, work func(sqlstore.Conn) error) error {
	if !mode.Writes() {
		return db.persist(ctx, func(c *conn) error {
			if mode == sqlstore.Snapshot {
				c.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", mode)
			}
			return cmp.Or(work(c), c.Flush())
		})
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case w, open := <-db.writers:
		if !open {
			return sqlstore.ErrClosed
		}
		defer func() { db.writers <- w }()
		return db.write(ctx, mode, w, work)
	}
}

func (db *database) write(ctx context.Context, mode sqlstore.Mode, w *writer, work func(sqlstore.Conn) error) error {
	for range 10 {
		var inDoubt bool
		err := db.persist(ctx, func(c *conn) error {
			w.serial++
			c.begin("BEGIN ISOLATION LEVEL READ COMMITTED", mode)
			c.batch.Queue("INSERT INTO errand_writers VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET serial = $2", w.id, w.serial)
			if err := work(c); err != nil || !c.wrote {
				return cmp.Or(err, c.Flush()) // a rollback needs no sync
			}
			c.ctx = context.WithoutCancel(ctx)
			c.Exec("COMMIT")
			err := c.Flush()
			inDoubt = err != nil && c.lost()
			if inDoubt {
				return nil
			}
			return err
		})
		if !inDoubt {
			return err
		}
		if applied, err := db.applied(context.WithoutCancel(ctx), w); applied || err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: the connection is lost at every commit", sqlstore.ErrUnavailable)
}

// applied finds out whether the writer's last transaction was committed. If
// that is still open, it holds the row, and this waits for its end.
func (db *database) applied(ctx context.Context, w *writer) (bool, error) {
	var serial int64
	err := db.persist(ctx, func(c *conn) error {
		c.begin("BEGIN ISOLATION LEVEL READ COMMITTED", sqlstore.Write)
		c.Query(sqlstore.Into(&serial), `INSERT INTO errand_writers AS w VALUES ($1, 0)
			ON CONFLICT (id) DO UPDATE SET serial = w.serial RETURNING serial`, w.id)
		return c.Flush()
	})
	if err != nil {
		return false, fmt.Errorf("%w, and its last commit may or may not have been applied: %s", sqlstore.ErrUnavailable, err.Error())
	}
	return serial == w.serial, nil
}

// persist calls use until it succeeds or fails for good.
func (db *database) persist(ctx context.Context, use func(*conn) error) error {
	var since time.Time
	for wait := time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		again, err := db.try(ctx, use)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case sqlState(err) == "53100":
			return fmt.Errorf("%w: free some space on the database server and try again: %w", store.ErrFull, err)
		case !again:
			return err
		case since.IsZero():
			since = time.Now()
		case time.Since(since) > patience:
			// Not wrapped: one of our own time-outs must not pass for the caller's.
			return fmt.Errorf("%w: PostgreSQL has not answered for %v: %s", sqlstore.ErrUnavailable, patience, err.Error())
		}
		pause.For(ctx, wait)
	}
}

// try reports with again that the failure may pass.
func (db *database) try(ctx context.Context, use func(*conn) error) (again bool, err error) {
	raw, err := db.pool.Acquire(ctx)
	if err != nil && db.closed.Load() {
		return false, sqlstore.ErrClosed
	}
	if err != nil {
		state := sqlState(err)
		refused := strings.HasPrefix(state, "28") || state == "3D000" // the password, or the database's name
		return !refused, err
	}
	c := &conn{raw: raw, ctx: ctx}
	defer c.release()
	err = use(c)
	if c.lost() && ctx.Err() == nil {
		db.pool.Reset() // the other connections are most likely dead too
	}
	state := sqlState(err)
	// Two nodes made one session or value at once, or an import met a commit head-on.
	return c.lost() || state == "23505" || state == "40P01", err
}

func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}
