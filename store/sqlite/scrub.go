package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand/errand/store/internal/sqlstore"
)

const (
	// smallFile is the size up to which a rewrite holds up other writers only briefly,
	// and tinyFile that up to which they hardly notice.
	smallFile = 32 << 20
	tinyFile  = 8 << 20
	// scrubPatience is how long an erasure waits for readers of the old data.
	scrubPatience = 5 * time.Second
)

var errInUse = errors.New("a reader, such as an export, is still using the old data")

// Compact rewrites the file, which shrinks it and leaves no trace of erased
// sessions. Writers wait until it is done, and it needs free space of twice the
// file's size.
//
// Erasing always overwrites a session's rows and empties the write-ahead log,
// but SQLite leaves a stray copy of the odd row that it once moved. Delete therefore
// compacts a file of up to 32 MiB by itself, and [store.Prune] one of up to 8. Call
// Compact after erasing from a larger one.
func (s *Store) Compact(ctx context.Context) error {
	return explain(cmp.Or(s.db.vacuum(ctx), s.db.emptyLog(ctx)))
}

// Scrub is [Store.Compact] for a file so small that writers wait only briefly.
func (s *Store) Scrub(ctx context.Context) error { return s.db.scrub(ctx, true) }

// Tidy is [Store.Scrub] for upkeep that nobody has asked for, and that must hold up nobody.
func (s *Store) Tidy(ctx context.Context) error { return s.db.scrubUpTo(ctx, tinyFile) }

func (db *database) scrub(ctx context.Context, thorough bool) error {
	if thorough {
		return db.scrubUpTo(ctx, smallFile)
	}
	return db.scrubUpTo(ctx, 0)
}

// scrubUpTo empties the log, and first rewrites a file of at most that size.
func (db *database) scrubUpTo(ctx context.Context, most int64) error {
	var size int64
	err := db.Do(ctx, sqlstore.Read, func(c sqlstore.Conn) error {
		c.Query(sqlstore.Into(&size), "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size")
		return nil
	})
	if err == nil && size <= most {
		err = db.vacuum(ctx)
	}
	if err := cmp.Or(err, db.emptyLog(ctx)); err != nil {
		return fmt.Errorf("it is deleted, but some of its bytes may stay on the disk until the next deletion: %w", explain(err))
	}
	return nil
}

func (db *database) vacuum(ctx context.Context) error {
	return db.persist(ctx, patience, true, func(c *conn) error {
		c.Exec("VACUUM")
		return c.Flush()
	})
}

// emptyLog truncates the write-ahead log, which still holds pages as they were
// before secure_delete blanked them.
func (db *database) emptyLog(ctx context.Context) error {
	return db.persist(ctx, scrubPatience, true, func(c *conn) error {
		var blocked, frames, moved int64
		c.Query(sqlstore.Into(&blocked, &frames, &moved), "PRAGMA wal_checkpoint(TRUNCATE)")
		if blocked != 0 {
			return errInUse
		}
		return c.Flush()
	})
}
