package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// TestPostgreSQL shares one server, which takes a while to make.
func TestPostgreSQL(t *testing.T) {
	server := pgtest.New(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, *pgtest.Server)
	}{
		{"Conformance", conformance}, {"NodesStartTogether", startTogether}, {"NewerFormat", newerFormat},
		{"NoPasswordInErrors", noPassword}, {"FromSQLite", fromSQLite}, {"SkipsLockedRows", skipsLocked},
		{"MissingSchema", missingSchema},
		{"Relay", relay}, {"LostCommit", lostCommit}, {"PausedNode", pausedNode}, {"Outages", outages},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, server) })
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, url string) *postgres.Store {
	t.Helper()
	s, err := postgres.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	c, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { c.Close(context.Background()) })
	return c
}

func say(ctx context.Context, s store.Store, session, text string) error {
	_, err := s.Append(ctx, store.Commit{Session: session, Wake: true, Events: []event.Event{event.Text{Text: text}}})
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

// cluster spreads the calls that write over several nodes.
type cluster struct {
	store.Full
	nodes []store.Store
	calls atomic.Int64
}

func (c *cluster) next() store.Store { return c.nodes[int(c.calls.Add(1))%len(c.nodes)] }

func (c *cluster) Append(ctx context.Context, commit store.Commit) (store.Receipt, error) {
	return c.next().Append(ctx, commit)
}

func (c *cluster) Broadcast(ctx context.Context, key string, e event.Event) (store.Receipt, []string, error) {
	return c.next().Broadcast(ctx, key, e)
}

func (c *cluster) Claim(ctx context.Context, session string, ttl time.Duration) (store.Info, bool, error) {
	return c.next().Claim(ctx, session, ttl)
}

func (c *cluster) Renew(ctx context.Context, leases map[string]int64, ttl time.Duration) ([]string, error) {
	return c.next().Renew(ctx, leases, ttl)
}

func conformance(t *testing.T, server *pgtest.Server) {
	storetest.Run(t, func(t *testing.T) store.Store {
		url := server.URL(t)
		first := open(t, url)
		return &cluster{Full: first, nodes: []store.Store{first, open(t, url)}}
	})
	// The store would have tried again, so only the server can tell.
	var deadlocks int
	check(t, connect(t, server.URL(t)).QueryRow(t.Context(), "SELECT sum(deadlocks) FROM pg_stat_database").Scan(&deadlocks))
	if deadlocks > 0 {
		t.Errorf("there were %d deadlocks", deadlocks)
	}
}

func startTogether(t *testing.T, server *pgtest.Server) {
	url := server.URL(t)
	var nodes sync.WaitGroup
	for range 6 {
		nodes.Go(func() {
			s, err := postgres.Open(t.Context(), url)
			if err == nil {
				err = errors.Join(say(t.Context(), s, "a", "x"), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	if got := said(t, open(t, url), "a"); len(got) != 6 {
		t.Errorf("the log holds %v", got)
	}
}

func newerFormat(t *testing.T, server *pgtest.Server) {
	url := server.URL(t)
	s := open(t, url)
	check(t, s.Close())
	if _, err := s.Read(t.Context(), "a", 0, 1); err == nil || say(t.Context(), s, "a", "x") == nil {
		t.Error("a closed store still works")
	}
	_, err := connect(t, url).Exec(t.Context(), "UPDATE errand_format SET version = 99")
	check(t, err)
	if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "format version 99") {
		t.Errorf("got %v", err)
	}
}

func noPassword(t *testing.T, server *pgtest.Server) {
	host, port, _ := strings.Cut(server.Addr, ":")
	for _, url := range []string{
		"postgres://errand:hunter2@" + server.Addr + "/postgres",
		"postgres://errand:hunter2%zz@" + server.Addr + "/postgres",
		"postgres://errand:hunter2@" + server.Addr + "/postgres?sslmode=hunter2",
		"postgres://errand@" + server.Addr + "/postgres?password=hunter2",
		"postgres://errand:x@" + server.Addr + "/hunter2@elsewhere",
		"host=" + host + " port=" + port + " password = 'hunter2",
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func fromSQLite(t *testing.T, server *pgtest.Server) {
	export, err := os.Open("../sqlite/testdata/format1.jsonl")
	check(t, err)
	defer export.Close()
	s := open(t, server.URL(t))
	_, err = store.Import(t.Context(), s, export)
	check(t, err)
	if inbox, err := s.List(t.Context(), store.Query{Status: store.Waiting}); len(inbox) != 1 || err != nil {
		t.Fatalf("waiting: %v, %v", inbox, err)
	}
	check(t, say(t.Context(), s, "order", "yes"))
	if info, claimed, err := s.Claim(t.Context(), "order", time.Hour); !claimed || info.Seq != 5 || err != nil {
		t.Errorf("claimed %+v, %v", info, err)
	}
}

func skipsLocked(t *testing.T, server *pgtest.Server) {
	url := server.URL(t)
	s := open(t, url)
	check(t, errors.Join(say(t.Context(), s, "locked", "x"), say(t.Context(), s, "free", "x")))
	_, err := connect(t, url).Exec(t.Context(), "BEGIN; SELECT FROM errand_sessions WHERE id = 'locked' FOR UPDATE")
	check(t, err)
	if due, err := s.ClaimDue(t.Context(), "", 9, time.Hour); len(due) != 1 || due[0].ID != "free" || err != nil {
		t.Errorf("claimed %v, %v", due, err)
	}
}

func outages(t *testing.T, server *pgtest.Server) {
	url := server.URL(t)
	nodes := []store.Store{open(t, url), open(t, url)}
	acknowledged := make([][]string, 6)
	var commits atomic.Int64
	var over atomic.Bool
	var writers sync.WaitGroup
	for i := range acknowledged {
		writers.Go(func() {
			for n := 0; !over.Load(); n++ {
				if err := say(t.Context(), nodes[i%2], fmt.Sprint(i), fmt.Sprint(n)); err != nil {
					t.Error(err)
					return
				}
				acknowledged[i] = append(acknowledged[i], fmt.Sprint(n))
				commits.Add(1)
			}
		})
	}
	crash := func(t testing.TB) {
		server.Crash()
		server.Start(t)
	}
	for _, outage := range []func(testing.TB){server.CutConnections, server.Restart, server.CutConnections, crash, server.CutConnections} {
		for goal := commits.Load() + 30; commits.Load() < goal && !t.Failed(); {
			time.Sleep(time.Millisecond)
		}
		outage(t)
	}
	over.Store(true)
	writers.Wait()
	for i, want := range acknowledged {
		if got := said(t, nodes[0], fmt.Sprint(i)); !slices.Equal(got, want) {
			t.Errorf("session %d: %d commits were acknowledged, and it holds %v", i, len(want), got)
		}
	}
}

func missingSchema(t *testing.T, server *pgtest.Server) {
	if _, err := postgres.Open(t.Context(), server.URL(t)+"_mistyped"); err == nil || !strings.Contains(err.Error(), "create it first") {
		t.Errorf("got %v", err)
	}
}
