package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/errand/errand/store/internal/sqlstore"
)

// Check reports whether [Open] would take the database at url, and changes nothing.
// current is false if Open would make or upgrade the tables.
func Check(ctx context.Context, url string) (current bool, err error) {
	config, err := parseAddress(url)
	if err != nil {
		return false, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err == nil {
		defer conn.Close(ctx)
		err = config.AfterConnect(ctx, conn)
	}
	if err == nil {
		current, err = inspect(ctx, conn)
	}
	if err != nil {
		return false, openError(url, config, err)
	}
	return current, nil
}

func inspect(ctx context.Context, conn *pgx.Conn) (current bool, err error) {
	var exists, mayCreate, readOnly bool
	if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'errand_format' AND schemaname = current_schema()),
		coalesce(has_schema_privilege(current_schema(), 'CREATE'), false), current_setting('transaction_read_only') = 'on'`,
	).Scan(&exists, &mayCreate, &readOnly); err != nil {
		return false, err
	}
	var version int64
	if exists {
		err = conn.QueryRow(ctx, "SELECT version FROM errand_format").Scan(&version)
	}
	switch {
	case err != nil:
		return false, err
	case readOnly:
		return false, errors.New("the connection is read-only: connect to the primary, as a user who may write")
	case version < 0 || version >= sqlstore.Format:
		return true, sqlstore.CheckFormat(version)
	case !mayCreate:
		return false, errors.New("this user cannot make the tables: create the first schema of the search path, and grant CREATE on it")
	}
	return false, nil
}
