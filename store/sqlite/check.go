package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/errand/errand/store/internal/sqlstore"
)

// maxVerified is the largest file whose pages Check reads.
const maxVerified = 256 << 20

// Check reports whether [Open] would take the file at path, and changes nothing.
// current is false if Open would make or upgrade the tables.
func Check(ctx context.Context, path string) (current bool, err error) {
	info, err := os.Stat(path)
	if err == nil {
		err = checkFile(info)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return false, err
	}
	// Even a reader makes the log's files, unless it is told that nobody writes.
	mode := "ro&immutable=1"
	if _, err := os.Stat(path + "-wal"); err == nil {
		mode = "ro"
	}
	db := newDatabase(path, mode)
	version, err := inspectOnce(ctx, db)
	verdict := "ok"
	if err == nil && info.Size() <= maxVerified {
		err = db.Do(ctx, sqlstore.Snapshot, func(c sqlstore.Conn) error {
			c.Query(sqlstore.Into(&verdict), "PRAGMA quick_check(1)")
			return nil
		})
	}
	if err == nil && verdict != "ok" {
		err = fmt.Errorf("it is damaged (%s): restore a backup", verdict)
	}
	return version == sqlstore.Format, errors.Join(err, db.close())
}
