package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
)

const rounds = 5

// Commits have two events, as an agent's do on average.
var pair = []event.Event{event.Message{Text: sentence}, event.Message{Text: sentence}}

// A load keeps atOnce sessions busy for the length of a round, and counts the
// events that were acknowledged as durable.
type load struct {
	name string
	run  func(ctx context.Context, location string, m *meter) error
}

var loads = []load{
	{"bare grouped inserts", bareInserts},
	{"errand, a handler that only commits", commits},
	{"errand, agent tasks of three calls", tasks},
}

type meter struct {
	events, tasks atomic.Int64
	began         time.Time
	took, cpu     time.Duration
	bytes         int64
}

func (m *meter) open() bool { return time.Since(m.began) < *length }

func (m *meter) perSecond() float64 { return float64(m.events.Load()) / m.took.Seconds() }

// time runs session for each of atOnce sessions.
func (m *meter) time(session func(id string) error) error {
	var group errgroup.Group
	cpu := cpuTime()
	m.began = time.Now()
	for range atOnce {
		group.Go(func() error { return session(errand.NewID("s_")) })
	}
	err := group.Wait()
	m.took, m.cpu = time.Since(m.began), cpuTime()-cpu
	return err
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// rate takes the loads in turn, round after round, so that noise falls on all alike.
func rate(ctx context.Context, db *database) error {
	meters := make([][]*meter, len(loads))
	for range rounds {
		for i, l := range loads {
			m := new(meter)
			location, err := db.fresh()
			if err != nil {
				return err
			}
			if err := l.run(ctx, location, m); err != nil {
				return err
			}
			m.bytes, err = size(ctx, location)
			if err != nil {
				return err
			}
			meters[i] = append(meters[i], m)
		}
	}
	heading(fmt.Sprint(atOnce, " sessions"), "events/s, median", "range", "of bare", "this process's CPU an event", "bytes an event", "events a task")
	for i, all := range meters {
		slices.SortFunc(all, func(a, b *meter) int { return cmp.Compare(a.perSecond(), b.perSecond()) })
		m, perTask := all[rounds/2], any("")
		events := m.events.Load()
		if m.tasks.Load() > 0 {
			perTask = events / m.tasks.Load()
		}
		row(loads[i].name, int(m.perSecond()), fmt.Sprintf("%.0f to %.0f", all[0].perSecond(), all[rounds-1].perSecond()),
			fmt.Sprintf("%.0f%%", 100*m.perSecond()/meters[0][rounds/2].perSecond()),
			(m.cpu / time.Duration(events)).Round(100*time.Nanosecond), m.bytes/events, perTask)
	}
	return nil
}

func withRuntime(ctx context.Context, location string, handler errand.Handler, use func(*errand.Runtime) error) error {
	s, err := open(ctx, location)
	if err != nil {
		return err
	}
	rt := errand.New(handler, errand.Config{Store: s})
	return cmp.Or(use(rt), rt.Close(ctx), s.Close())
}

func commits(ctx context.Context, location string, m *meter) error {
	commit := handlerFunc(func(_ context.Context, t *errand.Turn) (err error) {
		for err == nil && m.open() {
			t.Emit(pair...)
			err = t.Commit()
		}
		return err
	})
	return withRuntime(ctx, location, commit, func(rt *errand.Runtime) error {
		return m.time(func(id string) error {
			seq, err := ending(event.Done, rt.Session(id).Run(ctx, errand.Text("Go")))
			m.events.Add(seq)
			return err
		})
	})
}

func tasks(ctx context.Context, location string, m *meter) error {
	return withRuntime(ctx, location, newAgent("look", "look", "look"), func(rt *errand.Runtime) error {
		return m.time(func(string) error {
			for m.open() {
				seq, err := ending(event.Done, rt.Session(errand.NewID("s_")).Run(ctx, errand.Text(sentence)))
				if err != nil {
					return err
				}
				m.events.Add(seq)
				m.tasks.Add(1)
			}
			return nil
		})
	})
}

// An insertion is a pair of events, a row each.
type insertion struct {
	session string
	seq     int64
	done    chan error
}

// bareInserts is the least that a durable log must do: one writer inserts all
// that has queued up, already encoded, in one transaction. It has no leases,
// conditions or list of sessions.
func bareInserts(ctx context.Context, location string, m *meter) error {
	db, err := openBare(location)
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, "CREATE TABLE log (session TEXT, seq BIGINT, event TEXT, PRIMARY KEY (session, seq))"); err != nil {
		return err
	}
	line, err := event.Marshal(event.Stamp(pair[0], event.Header{RunID: errand.NewID("run_"), Time: time.Now().UTC()}))
	if err != nil {
		return err
	}
	insert := insertEach
	if isPostgres(location) {
		insert = insertArrays
	}
	queue := make(chan insertion, atOnce)
	defer close(queue)
	go func() {
		for first := range queue {
			group := []insertion{first}
			for len(queue) > 0 {
				group = append(group, <-queue)
			}
			err := insert(context.WithoutCancel(ctx), db, group, string(line))
			for _, i := range group {
				i.done <- err
			}
		}
	}()
	return m.time(func(id string) (err error) {
		for i := (insertion{id, 1, make(chan error, 1)}); err == nil && m.open(); i.seq += 2 {
			queue <- i
			err = <-i.done
			m.events.Add(2)
		}
		return err
	})
}

func insertEach(ctx context.Context, db *sql.DB, group []insertion, line string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	statement, err := tx.PrepareContext(ctx, "INSERT INTO log VALUES (?1, ?2, ?3), (?1, ?2 + 1, ?3)")
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, i := range group {
		if _, err := statement.ExecContext(ctx, i.session, i.seq, line); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// insertArrays needs one round trip for the whole group.
func insertArrays(ctx context.Context, db *sql.DB, group []insertion, line string) error {
	var sessions, lines []string
	var seqs []int64
	for _, i := range group {
		sessions, seqs, lines = append(sessions, i.session, i.session), append(seqs, i.seq, i.seq+1), append(lines, line, line)
	}
	_, err := db.ExecContext(ctx, "INSERT INTO log SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[])", sessions, seqs, lines)
	return err
}
