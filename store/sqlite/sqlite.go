// Package sqlite keeps sessions in one SQLite file, which several processes on
// one machine may share. A commit is on the disk before it is acknowledged.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/internal/sqlstore"
)

// applicationID, "ERND", marks the file as errand's.
const applicationID = 0x45524e44

var errNotSQLite = errors.New("it is not a SQLite database: choose another path")

// Store is a [store.Full] in a file.
type Store struct {
	store.Full
	db *database
}

// Open opens the store at path, creating it and its folders if need be, and
// makes its files private to the user. An older format is upgraded. A file that
// is not errand's, or has a newer format, is refused and left as it was.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	return &Store{sqlstore.New(db, sqlstore.Dialect{Scrub: db.scrub}), db}, nil
}

// Close waits for the calls that are using the file. Later ones fail.
func (s *Store) Close() error { return s.db.close() }

func open(ctx context.Context, path string) (*database, error) {
	if path == "" {
		return nil, errors.New("the path is empty")
	}
	path, err := create(path)
	if err != nil {
		return nil, err
	}
	// Closing the last connection folds a log that was left behind into the file.
	// One that only reads does not, so it goes first.
	if _, err := os.Stat(path + "-wal"); err == nil {
		probe := newDatabase(path, "ro")
		_, err := inspectOnce(ctx, probe)
		if err := errors.Join(err, probe.close()); err != nil {
			return nil, err
		}
	}
	db := newDatabase(path, "rw")
	if err := prepare(ctx, db, path); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

// creating keeps SQLite off a file that create still has open, since closing
// any descriptor of a file drops all of a process's locks on it.
var creating sync.Mutex

// create makes an empty private file if there is none, and returns its real path.
func create(path string) (string, error) {
	creating.Lock()
	defer creating.Unlock()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return "", err
		}
		f, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		if err := f.Close(); err != nil {
			return "", err
		}
	case err != nil:
		return "", err
	case checkFile(info) != nil:
		return "", checkFile(info)
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func checkFile(info fs.FileInfo) error {
	switch {
	case !info.Mode().IsRegular():
		return errors.New("it is a folder or a device: name a file")
	case info.Size() == 1: // SQLite would take it for empty
		return errNotSQLite
	}
	return nil
}

// prepare checks the file, makes it private and brings its schema up to date.
func prepare(ctx context.Context, db *database, path string) error {
	version, err := inspectOnce(ctx, db)
	if err != nil {
		return err
	}
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		if info, err := os.Stat(name); err == nil && info.Mode().Perm()&0o077 != 0 {
			_ = os.Chmod(name, info.Mode().Perm()&0o700) // some file systems have no modes
		}
	}
	// A copy made by VACUUM INTO has the schema but not the mode.
	var mode string
	if err := db.Do(ctx, sqlstore.Read, func(c sqlstore.Conn) error {
		c.Query(sqlstore.Into(&mode), "PRAGMA journal_mode = WAL")
		return nil
	}); err != nil || version == sqlstore.Format {
		return err
	}
	return db.Do(ctx, sqlstore.Write, func(c sqlstore.Conn) error {
		version, err := inspect(c)
		if err != nil || version == sqlstore.Format { // another process may have been first
			return err
		}
		for _, statement := range sqlstore.Upgrade(version, "TEXT", "BLOB", "WITHOUT ROWID") {
			c.Exec(statement)
		}
		c.Exec(fmt.Sprint("PRAGMA application_id = ", applicationID))
		c.Exec(fmt.Sprint("PRAGMA user_version = ", sqlstore.Format))
		return nil
	})
}

func inspectOnce(ctx context.Context, db *database) (version int64, err error) {
	err = db.Do(ctx, sqlstore.Snapshot, func(c sqlstore.Conn) error {
		version, err = inspect(c)
		return err
	})
	return version, err
}

// inspect returns the format of a store that we can read, or 0 for an empty database.
func inspect(c sqlstore.Conn) (version int64, err error) {
	var application, objects int64
	c.Query(sqlstore.Into(&application), "PRAGMA application_id")
	c.Query(sqlstore.Into(&version), "PRAGMA user_version")
	c.Query(sqlstore.Into(&objects), "SELECT count(*) FROM sqlite_schema")
	switch err := c.Flush(); {
	case err != nil:
		return 0, err
	case application == applicationID:
		return version, sqlstore.CheckFormat(version)
	case application == 0 && version == 0 && objects == 0:
		return 0, nil
	default:
		return 0, errors.New("it is another program's SQLite database: choose another path")
	}
}
