// Package postgres keeps sessions in a PostgreSQL database that many nodes
// share. Leases go by the database's clock, and nodes hear of each other's
// changes through LISTEN and NOTIFY.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errand/errand/internal/redact"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/internal/sqlstore"
)

// migrationLock, "errand" in ASCII, is the advisory lock of whoever checks the schema.
const migrationLock = 0x657272616e64

// settings hold for each connection. A node that is paused in a transaction
// must lose its row locks, or nobody could take over its runs. Every statement
// has one good plan, by an index, whatever the statistics said when it was prepared.
const settings = `SET idle_in_transaction_session_timeout = '5s';
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// Store is a [store.Full] and a [store.Relay] in a database.
type Store struct {
	store.Full
	store.Relay
	close func()
}

// Open connects to the database at url, a URL or keyword string as libpq takes
// them, and makes its tables, named errand_*, in the first schema of the search
// path. An older format is upgraded. A newer one is refused and left as it was.
//
// Once open, a call outlasts a cut connection or a restart of up to 20 seconds,
// and a commit that was in flight is applied once. Connect directly, or through
// a pooler in session mode. The bytes of an erased session stay in PostgreSQL's
// files until it vacuums them and reuses the space.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, fmt.Errorf("open the PostgreSQL store: %w", err)
	}
	channel, err := migrate(ctx, pool)
	if err != nil {
		pool.Close()
		return nil, openError(url, config, err)
	}
	db, relay := newDatabase(pool), newRelay(pool, channel)
	return &Store{
		Full: sqlstore.New(db, sqlstore.Dialect{
			Lock: " FOR UPDATE", TryLock: " FOR UPDATE SKIP LOCKED", Upsert: true, Changed: relay.changed,
		}),
		Relay: relay,
		close: sync.OnceFunc(func() {
			relay.close()
			db.close()
		}),
	}, nil
}

func parseAddress(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx quotes the string, and cannot always find the password in a broken one.
		return nil, errors.New("the PostgreSQL address is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"percent-encode any special characters in the password, and check its options and the files that they name")
	}
	config.MaxConns = max(config.MaxConns, 2*writers)
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	// A pooler such as PgBouncer refuses most settings that come with the connection, and takes them after it.
	later := maps.Clone(config.ConnConfig.RuntimeParams)
	delete(later, "options")
	delete(later, "application_name")
	maps.DeleteFunc(config.ConnConfig.RuntimeParams, func(name, _ string) bool { _, moved := later[name]; return moved })
	config.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		for name, value := range later {
			if _, err := c.Exec(ctx, "SELECT set_config($1, $2, false)", name, value); err != nil {
				return err
			}
		}
		_, err := c.Exec(ctx, settings)
		return err
	}
	return config, nil
}

// openError keeps the password out of a failure to connect.
func openError(url string, config *pgxpool.Config, err error) error {
	if misread(url) {
		return errors.New("open the PostgreSQL store: it failed, and the address has a stray @: percent-encode any special characters in the password")
	}
	if sqlState(err) == "3F000" { // invalid_schema_name
		err = fmt.Errorf("the search path names no schema that exists and that this user may use: create it first: %w", err)
	}
	return fmt.Errorf("open the PostgreSQL store: %w", redact.New(config.ConnConfig.Password).Error(err))
}

// misread reports whether part of a password may have been taken for the host
// or the database, which errors name.
func misread(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	end := strings.IndexAny(rest, "@/")
	return isURL && end >= 0 && strings.Contains(rest[end+1:], "@")
}

// Close waits for the calls that are using the database. Later ones fail.
func (s *Store) Close() error {
	s.close()
	return nil
}

// migrate makes or upgrades the tables. It returns the name of the channel
// for notices, which differs between stores in the schemas of one database.
func migrate(ctx context.Context, pool *pgxpool.Pool) (channel string, err error) {
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", int64(migrationLock)); err != nil {
			return err
		}
		// Unlike to_regclass, a query is sure to see what the lock's last holder made.
		var exists bool
		if err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables
			WHERE tablename = 'errand_format' AND schemaname = current_schema())`).Scan(&exists); err != nil {
			return err
		}
		if !exists {
			if _, err := tx.Exec(ctx, `CREATE TABLE errand_writers (id BIGINT PRIMARY KEY, serial BIGINT NOT NULL);
				CREATE TABLE errand_format AS SELECT 0 AS version`); err != nil {
				return err
			}
		}
		var version int64
		if err := tx.QueryRow(ctx, "SELECT version, 'errand_' || tableoid FROM errand_format").Scan(&version, &channel); err != nil {
			return err
		}
		if version < 0 || version >= sqlstore.Format {
			return sqlstore.CheckFormat(version)
		}
		statements := append(sqlstore.Upgrade(version, "BYTEA", "BYTEA", ""), fmt.Sprint("UPDATE errand_format SET version = ", sqlstore.Format))
		if _, err := tx.Exec(ctx, strings.Join(statements, ";")); err != nil {
			return fmt.Errorf("make or upgrade the tables, as a user who may create them: %w", err)
		}
		return nil
	})
	return channel, err
}
