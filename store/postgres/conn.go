package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand/store/internal/sqlstore"
)

// A conn is a [sqlstore.Conn] that sends all it has queued in one round trip.
type conn struct {
	raw   *pgxpool.Conn
	ctx   context.Context
	batch pgx.Batch
	last  series // not yet in the batch
	wrote bool
	err   error // the first
}

func (c *conn) begin(statement string, mode sqlstore.Mode) {
	c.batch.Queue(statement)
	if mode != sqlstore.Write {
		c.batch.Queue("SET LOCAL idle_in_transaction_session_timeout = 0")
	}
}

func (c *conn) Exec(sql string, args ...any) {
	c.wrote = true
	c.Query(nil, sql, args...)
}

func (c *conn) Query(row func(sqlstore.Row) error, sql string, args ...any) {
	if !c.last.takes(sql) {
		c.endSeries()
	}
	c.last.add(sql, use{args, row})
}

func (c *conn) endSeries() {
	s := c.last
	c.last = series{}
	if s.uses == nil {
		return
	}
	sql, args := s.statement()
	c.batch.Queue(sql, args...).Query(func(rows pgx.Rows) error {
		// An error from a row is kept from pgx, which would drop its prepared statements.
		for c.err == nil && rows.Next() {
			c.err = s.deliver(rows)
		}
		return nil
	})
}

func (c *conn) Now(into *time.Time) { c.Query(sqlstore.Into(into), "SELECT clock_timestamp()") }

func (c *conn) Flush() error {
	c.endSeries()
	if c.err != nil || c.batch.Len() == 0 {
		return c.err
	}
	// TCP takes many minutes to give up on a server that has vanished.
	ctx, cancel := context.WithTimeout(c.ctx, time.Minute+time.Duration(c.batch.Len())*time.Millisecond)
	defer cancel()
	err := c.raw.SendBatch(ctx, &c.batch).Close()
	c.batch, c.err = pgx.Batch{}, cmp.Or(err, c.err)
	return c.err
}

func (c *conn) lost() bool { return c.raw.Conn().IsClosed() }

// release rolls back what is open. If that fails the pool drops the connection.
func (c *conn) release() {
	defer c.raw.Release()
	if !c.lost() && c.raw.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), 5*time.Second)
		defer cancel()
		_, _ = c.raw.Exec(ctx, "ROLLBACK")
	}
}

type bytesRow struct {
	pgx.Rows
	numbered bool // it has a last column that the caller knows nothing of
}

func (r bytesRow) Scan(into ...any) error {
	for i, place := range into {
		if s, ok := place.(*string); ok {
			into[i] = (*bytesString)(s)
		}
	}
	if r.numbered {
		into = append(slices.Clip(into), nil)
	}
	return r.Rows.Scan(into...)
}

type bytesString string

func (s *bytesString) ScanBytes(data []byte) error {
	*s = bytesString(data)
	return nil
}
