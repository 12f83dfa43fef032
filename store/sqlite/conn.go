package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/errand/errand/store/internal/sqlstore"
)

// A conn is a [sqlstore.Conn] that runs each statement at once and keeps it
// prepared. Statements get no context: each is short, the driver would start a
// goroutine for it, and it would report a COMMIT that succeeded as cancelled.
type conn struct {
	raw      *sql.Conn
	prepared map[string]*sql.Stmt
	err      error // the first of this use
}

func (c *conn) open(pool *sql.DB) error {
	c.err = nil
	if c.raw == nil {
		c.raw, c.err = pool.Conn(context.Background())
		c.prepared = map[string]*sql.Stmt{}
	}
	return c.err
}

func (c *conn) close() {
	for _, statement := range c.prepared {
		statement.Close()
	}
	if c.raw != nil {
		c.raw.Close()
	}
}

func (c *conn) do(mode sqlstore.Mode, work func(sqlstore.Conn) error) error {
	if mode == sqlstore.Read {
		return cmp.Or(work(c), c.Flush())
	}
	if mode.Writes() {
		c.Exec("BEGIN IMMEDIATE")
	} else {
		c.Exec("BEGIN")
	}
	if c.err != nil {
		return c.err
	}
	committed := false
	defer func() {
		if !committed {
			c.err = nil
			c.Exec("ROLLBACK") // fails, harmlessly, if SQLite has rolled back already
		}
	}()
	if err := work(c); err != nil {
		return err
	}
	c.Exec("COMMIT")
	committed = c.err == nil
	return c.err
}

// statement returns nil once anything has failed.
func (c *conn) statement(query string) *sql.Stmt {
	if c.err != nil {
		return nil
	}
	statement := c.prepared[query]
	if statement == nil {
		statement, c.err = c.raw.PrepareContext(context.Background(), query)
		if c.err == nil {
			c.prepared[query] = statement
		}
	}
	return statement
}

func (c *conn) Exec(query string, args ...any) {
	if statement := c.statement(query); statement != nil {
		_, c.err = statement.Exec(args...)
	}
}

func (c *conn) Query(row func(sqlstore.Row) error, query string, args ...any) {
	statement := c.statement(query)
	if statement == nil {
		return
	}
	var rows *sql.Rows
	rows, c.err = statement.Query(args...)
	if c.err != nil {
		return
	}
	defer rows.Close()
	for c.err == nil && rows.Next() {
		c.err = row(rows)
	}
	c.err = cmp.Or(c.err, rows.Err())
}

func (c *conn) Now(into *time.Time) { *into = time.UnixMicro(time.Now().UnixMicro()) }

func (c *conn) Flush() error { return c.err }
