package sqlite_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "errand.db") }

func open(t testing.TB, path string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func say(ctx context.Context, s store.Store, session, text string) error {
	_, err := s.Append(ctx, store.Commit{Session: session, Events: []event.Event{event.Text{Text: text}}})
	return err
}

func said(t testing.TB, s store.Store, session string) (texts []string) {
	t.Helper()
	events, err := s.Read(t.Context(), session, 0, 1<<20)
	check(t, err)
	for _, e := range events {
		texts = append(texts, e.(event.Text).Text)
	}
	return texts
}

// outsider runs statements as another program would, and stays connected.
func outsider(t testing.TB, path, statements string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	check(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	check(t, err)
	return db
}

// files returns what is in a file's folder, but for SQLite's shared memory.
func files(t testing.TB, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "-shm") {
			data, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
			check(t, err)
			contents[entry.Name()] = string(data)
		}
	}
	return contents
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return open(t, newPath(t)) })
}

func TestAnyPathWorksAndIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither these names nor these modes")
	}
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("touched.db", nil, 0o644))
	for _, path := range []string{"new/folder/a b.db", "what?mode=ro", "#1 100%25.db", ":memory:", "file:x", "日本.db", "touched.db"} {
		s := open(t, path)
		check(t, say(t.Context(), s, "a", path))
		for _, name := range []string{path, path + "-wal", path + "-shm", "new", "new/folder"} {
			info, err := os.Stat(name)
			check(t, err)
			if info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s has the mode %v", name, info.Mode())
			}
		}
		check(t, s.Close())
		if got := said(t, open(t, path), "a"); len(got) != 1 || got[0] != path {
			t.Errorf("%s holds %q", path, got)
		}
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	plain := func(text string) func(string) {
		return func(path string) { check(t, os.WriteFile(path, []byte(text), 0o644)) }
	}
	const foreign = "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)"
	for name, c := range map[string]struct {
		make func(path string)
		want string
	}{
		"text":        {plain(strings.Repeat("my notes\n", 500)), "not a SQLite database"},
		"a word":      {plain("hello"), "not a SQLite database"},
		"a byte":      {plain("\n"), "not a SQLite database"},
		"foreign":     {func(path string) { outsider(t, path, "CREATE TABLE notes (text)").Close() }, "another program's"},
		"foreign WAL": {func(path string) { outsider(t, path, foreign).Close() }, "another program's"},
		"foreign, crashed": {func(path string) {
			live := newPath(t)
			outsider(t, live, foreign)
			for name, data := range files(t, live) {
				plain(data)(filepath.Join(filepath.Dir(path), name))
			}
		}, "another program's"},
		"newer": {func(path string) {
			check(t, open(t, path).Close())
			outsider(t, path, "PRAGMA user_version = 99").Close()
		}, "format version 99"},
	} {
		path := newPath(t)
		c.make(path)
		before := files(t, path)
		if _, err := sqlite.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
		if !maps.Equal(files(t, path), before) {
			t.Errorf("%s: the files changed", name)
		}
	}
	if _, err := sqlite.Open(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "folder") {
		t.Errorf("a folder: %v", err)
	}
}

func TestFormatVersion1OpensWhole(t *testing.T) {
	const fixture = "testdata/format1.db"
	want, err := os.ReadFile("testdata/format1.jsonl")
	check(t, err)
	data, err := os.ReadFile(fixture)
	check(t, err)
	path := newPath(t)
	check(t, os.WriteFile(path, data, 0o600))
	s := open(t, path)
	var got bytes.Buffer
	check(t, store.Export(t.Context(), s, &got))
	if got.String() != string(want) {
		t.Errorf("the fixture reads as\n%s", &got)
	}
	if _, woken, err := s.Broadcast(t.Context(), "", event.Signal{Topic: "paid"}); len(woken) != 1 || err != nil {
		t.Errorf("woke %v, %v", woken, err)
	}
	if due, err := s.ClaimDue(t.Context(), "", 9, time.Hour); len(due) != 2 || err != nil {
		t.Errorf("claimed %v, %v", due, err)
	}
	key := store.Key{Session: "order", Name: "n"}
	check(t, s.SetValue(t.Context(), key, []byte("x"), 0))
	if data, _, err := open(t, path).Value(t.Context(), key); string(data) != "x" {
		t.Errorf("once upgraded and opened again, it has the value %q, %v", data, err)
	}
}

func TestErasureRemovesTheBytes(t *testing.T) {
	const sessions = 60
	name := func(i int) string { return fmt.Sprintf("secret-%02d-", i*7%sessions) }
	for _, way := range []string{"Delete", "Expire and Compact", "Prune"} {
		path, random := newPath(t), rand.New(rand.NewPCG(1, 1))
		s := open(t, path)
		for i := range 5 * sessions {
			text := strings.Repeat(name(i), 1+random.IntN(60))
			_, err := s.Append(t.Context(), store.Commit{
				Session: name(i), Meta: store.Meta{Title: text, Owner: name(i)}, Key: fmt.Sprint(name(i), i),
				Events: []event.Event{event.Text{Text: text}}, Blobs: map[string][]byte{name(i): []byte(strings.Repeat(text, 10))},
			})
			check(t, err)
		}
		// Expiry, which rewrites nothing, has SQLite move the other rows about.
		order := random.Perm(sessions)
		for n, i := range order[:sessions*3/4] {
			if way == "Delete" && n == sessions*3/4-1 {
				check(t, s.Delete(t.Context(), name(i)))
			} else if way != "Prune" || n < sessions/2 {
				_, err := s.Expire(t.Context(), time.Now().Add(time.Hour), name(i))
				check(t, err)
			}
		}
		switch way {
		case "Expire and Compact":
			check(t, s.Compact(t.Context()))
		case "Prune":
			for _, i := range order[sessions*3/4:] { // one that is due is spared
				_, err := s.Append(t.Context(), store.Commit{Session: name(i), Wake: true})
				check(t, err)
			}
			_, err := store.Prune(t.Context(), s, time.Now().Add(time.Hour))
			check(t, err)
		}
		disk := fmt.Sprint(files(t, path))
		for n, i := range order {
			if erased := n < sessions*3/4; strings.Contains(disk, name(i)) == erased {
				t.Errorf("%s: %s is erased: %v, and on the disk: %v", way, name(i), erased, erased)
			}
		}
	}
}

func TestARefusedCommitFailsAlone(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	other := outsider(t, path, `CREATE TRIGGER refuse BEFORE INSERT ON errand_log WHEN new.session = '3'
		BEGIN SELECT RAISE(ABORT, 'refused'); END; BEGIN IMMEDIATE`)
	results := make([]chan error, 8)
	for i := range results {
		results[i] = make(chan error, 1)
		go func() { results[i] <- say(t.Context(), s, fmt.Sprint(i), "x") }()
	}
	// All of them queue behind the other program's lock, and so does this one.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if err := say(ctx, s, "impatient", "x"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v while the file was locked", err)
	}
	_, err := other.Exec("COMMIT")
	check(t, err)
	for i, result := range results {
		if err := <-result; (err != nil) != (i == 3) {
			t.Errorf("commit %d: %v", i, err)
		}
	}
	if infos, err := s.List(t.Context(), store.Query{}); len(infos) != 7 || err != nil {
		t.Errorf("the store has %v, %v", infos, err)
	}
}

func TestAClosedStoreSaysSo(t *testing.T) {
	s := open(t, newPath(t))
	check(t, s.Close())
	_, err := s.Read(t.Context(), "a", 0, 1)
	for _, err := range []error{err, say(t.Context(), s, "a", "x")} {
		if err == nil || !strings.Contains(err.Error(), "closed") {
			t.Errorf("got %v", err)
		}
	}
}

func TestABroadcastLeavesTheDiskWithTheLastSessionThatHeardIt(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	s := open(t, path)
	_, err := s.Append(ctx, store.Commit{Session: "a", Wake: true})
	check(t, err)
	info, _, err := s.Claim(ctx, "a", time.Hour)
	check(t, err)
	_, err = s.Append(ctx, store.Commit{Session: "a", Epoch: info.Epoch, Release: &store.Release{Topics: []string{"signal.heard"}}})
	check(t, err)
	for _, topic := range []string{"heard", "ignored"} {
		_, _, err = s.Broadcast(ctx, "", event.Signal{Topic: topic, Data: fmt.Appendf(nil, `"secret-%s"`, topic)})
		check(t, err)
	}
	for _, kept := range []bool{true, false} {
		_, err = store.Prune(ctx, s, time.Now())
		check(t, err)
		check(t, s.Compact(ctx))
		disk := fmt.Sprint(files(t, path))
		if heard, ignored := strings.Contains(disk, "secret-heard"), strings.Contains(disk, "secret-ignored"); heard != kept || ignored {
			t.Errorf("with the session kept: %v, the disk has what it heard: %v, and what it did not: %v", kept, heard, ignored)
		}
		if kept {
			check(t, s.Delete(ctx, "a"))
		}
	}
}
