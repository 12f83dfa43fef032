//go:build !record

package golden

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/sqlite"
)

var server *pgtest.Server // once a test has needed it

var launch = sync.OnceValue(func() (err error) {
	server, err = pgtest.Launch()
	return err
})

func TestMain(m *testing.M) {
	m.Run()
	if server != nil {
		_ = server.Close()
	}
}

func recorded(t *testing.T, name string) []byte {
	packed, err := os.ReadFile("testdata/0.1.0/" + name + ".gz")
	check(t, err)
	r, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(r)
	check(t, err)
	return data
}

// inEachStore runs a test on a fresh copy of the recorded sessions, for each way
// in which they can reach today's code.
func inEachStore(t *testing.T, test func(*testing.T, store.Store)) {
	t.Run("SQLiteFile", func(t *testing.T) { test(t, openSQLite(t, recorded(t, "sqlite.db"))) })
	t.Run("SQLiteImport", func(t *testing.T) { test(t, imported(t, openSQLite(t, nil))) })
	t.Run("PostgreSQLDatabase", func(t *testing.T) { test(t, openPostgres(t, recorded(t, "postgres.sql"))) })
	t.Run("PostgreSQLImport", func(t *testing.T) { test(t, imported(t, openPostgres(t, nil))) })
}

func imported(t *testing.T, s store.Store) store.Store {
	_, err := store.Import(t.Context(), s, bytes.NewReader(recorded(t, "export.jsonl")))
	check(t, err)
	return s
}

func openSQLite(t *testing.T, file []byte) store.Store {
	path := filepath.Join(t.TempDir(), "sessions.db")
	check(t, os.WriteFile(path, file, 0o600))
	s, err := sqlite.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func openPostgres(t *testing.T, dump []byte) store.Store {
	if errors.Is(launch(), pgtest.ErrNotInstalled) {
		testenv.Missing(t, "PostgreSQL's initdb on PATH")
	}
	check(t, launch())
	url := server.URL(t)
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), string(dump))
	check(t, err)
	s, err := postgres.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// leaves lists the values in a JSON text by their paths, such as "/files/0/name".
func leaves(t *testing.T, data []byte) map[string]any {
	var root any
	check(t, json.Unmarshal(data, &root))
	found := map[string]any{}
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for name, member := range v {
				walk(path+"/"+name, member)
			}
		case []any:
			for i, item := range v {
				walk(fmt.Sprint(path, "/", i), item)
			}
		default:
			found[path] = v
		}
	}
	walk("", root)
	return found
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if got, want := fmt.Sprint(got), fmt.Sprint(want); got != want {
		t.Errorf("%s:\n got %.500s\nwant %.500s", what, got, want)
	}
}

// Today's export may say more than the release's did, but nothing less or other.
func TestEverythingStoredIsStillRead(t *testing.T) {
	want := slices.Collect(bytes.Lines(recorded(t, "export.jsonl")))
	inEachStore(t, func(t *testing.T, s store.Store) {
		var export bytes.Buffer
		check(t, store.Export(t.Context(), s, &export))
		got := slices.Collect(bytes.Lines(export.Bytes()))
		if len(got) != len(want) {
			t.Fatalf("the export has %d lines, and had %d", len(got), len(want))
		}
		for i := range want {
			then, now := leaves(t, want[i]), leaves(t, got[i])
			for _, path := range slices.Sorted(maps.Keys(then)) {
				equal(t, fmt.Sprint("line ", i+1, " at ", path), now[path], then[path])
			}
		}
	})
}
