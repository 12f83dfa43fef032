package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
)

// SQLite looks at a store's file, or at the folder in which it would be made.
func SQLite(ctx context.Context, s Subject, path string) Finding {
	const mend = "Give --store another path, or set ERRAND_HOME to a folder that you may write to."
	current, err := sqlite.Check(ctx, path)
	absent := errors.Is(err, fs.ErrNotExist)
	if err != nil && !absent {
		return s.Fails(err, mend)
	}
	folder := filepath.Dir(path)
	for !exists(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	for _, name := range []string{folder, path} { // SQLite keeps its log beside the file.
		if err := writable(name); err != nil && exists(name) {
			return s.Fails(fmt.Errorf("%s cannot be written: %w", name, err), mend)
		}
	}
	if absent {
		return s.Fine("the first run will make it")
	}
	return ready(s, current)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Postgres connects to a store's database.
func Postgres(ctx context.Context, s Subject, url string) Finding {
	current, err := postgres.Check(ctx, url)
	if err != nil {
		return s.Fails(err, "Check the address in --store, that the server runs, and the user's password and rights.")
	}
	return ready(s, current)
}

func ready(s Subject, current bool) Finding {
	if !current {
		return s.Fine("the next run will make or upgrade its tables")
	}
	return s.Fine("it is ready")
}
