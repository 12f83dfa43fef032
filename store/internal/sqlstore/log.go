package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

const (
	rowBytes   = 16 << 10 // a row of the log takes no more events once it is this long
	pageBytes  = 8 << 20  // nor does the result of a Read
	pageEvents = 1000     // when the caller sets no limit
)

// A logRow is consecutive events. One row for a commit costs much less than one
// for each event.
type logRow struct {
	lines []byte
	count int64
}

// encode leaves out the session id and seq, so it can run before they are known,
// outside the transaction that others are waiting for.
func encode(events []event.Event) ([]logRow, error) {
	var rows []logRow
	for _, e := range events {
		if len(rows) == 0 || len(rows[len(rows)-1].lines) >= rowBytes {
			rows = append(rows, logRow{lines: make([]byte, 0, 1024)})
		}
		row := &rows[len(rows)-1]
		lines, err := event.Append(row.lines, place(e, "", 0))
		if err != nil {
			return nil, err
		}
		row.lines, row.count = append(lines, '\n'), row.count+1
	}
	return rows, nil
}

func place(e event.Event, session string, seq int64) event.Event {
	h := e.Head()
	if h.SessionID == session && h.Seq == seq {
		return e
	}
	h.SessionID, h.Seq = session, seq
	return event.Stamp(e, h)
}

func (t *txn) addRows(session string, seq int64, rows []logRow) {
	for _, row := range rows {
		seq += row.count
		t.Exec("INSERT INTO errand_log VALUES ($1, $2, NULL, $3)", session, seq, row.lines)
	}
}

// Append implements [store.Store].
func (s *Store) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if err := driver.CheckCommit(c); err != nil {
		return store.Receipt{}, err
	}
	rows, err := encode(c.Events)
	if err != nil {
		return store.Receipt{}, err
	}
	var receipt store.Receipt
	err = s.write(ctx, &change{sessions: []string{c.Session}, key: c.Key, apply: func(t *txn) (err error) {
		receipt, err = t.commit(c, func(after int64) { t.addRows(c.Session, after, rows) })
		t.addEntries(c.Session, receipt.Events)
		return err
	}})
	if err != nil {
		return store.Receipt{}, err
	}
	return receipt, nil
}

// Broadcast implements [store.Store].
func (s *Store) Broadcast(ctx context.Context, key string, e event.Event) (receipt store.Receipt, woken []string, err error) {
	if err := driver.CheckBroadcast(key, e); err != nil {
		return store.Receipt{}, nil, err
	}
	events, patterns := []event.Event{e}, event.Patterns(e.Name())
	rows, err := encode(events)
	if err != nil {
		return store.Receipt{}, nil, err
	}
	err = s.transact(ctx, func(t *txn) (err error) {
		var hearing []string
		woken = nil
		t.lock("")
		t.lookUp("", key)
		for _, pattern := range patterns {
			t.Query(collect(&hearing), "SELECT session FROM errand_topics WHERE topic = $1", pattern)
		}
		if err := t.Flush(); err != nil {
			return err
		}
		t.lock(hearing...)
		if err := t.loadForCommits(); err != nil {
			return err
		}
		receipt, err = t.commit(store.Commit{Key: key, Events: events}, func(after int64) { t.addRows("", after, rows) })
		if err != nil || receipt.Duplicate {
			return err
		}
		t.addEntries("", receipt.Events)
		for _, id := range slices.Compact(hearing) {
			// Its topics may have changed before it was locked.
			if !slices.ContainsFunc(t.session(id).Topics, func(topic string) bool { return slices.Contains(patterns, topic) }) {
				continue
			}
			woken = append(woken, id)
			if _, err := t.commit(store.Commit{Session: id, Events: events, Wake: true}, func(after int64) {
				t.Exec("INSERT INTO errand_log VALUES ($1, $2, $3, NULL)", id, after+1, receipt.Seq)
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return store.Receipt{}, nil, err
	}
	return receipt, woken, nil
}

// Read implements [store.Store].
func (s *Store) Read(ctx context.Context, session string, after int64, limit int) ([]event.Event, error) {
	if limit <= 0 {
		limit = pageEvents
	}
	var p page
	err := s.db.Do(ctx, Read, func(c Conn) error {
		p = page{session: session, after: after, limit: limit, room: pageBytes}
		p.query(c)
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	return p.events, nil
}

// A page gathers events until it has limit of them or has no room left, in bytes.
type page struct {
	session     string
	after       int64
	limit, room int
	events      []event.Event
}

var errPageFull = errors.New("the page is full")

func (p *page) query(c Conn) {
	if p.session == "" { // trimmed broadcasts stay for as long as a session refers to them
		c.Query(func(r Row) error {
			var base int64
			err := r.Scan(&base)
			p.after = max(p.after, base)
			return err
		}, "SELECT base FROM errand_sessions WHERE id = ''")
		if c.Flush() != nil {
			return
		}
	}
	// A bare parameter in LIMIT would make SQLite plan again for each call.
	c.Query(p.add, `SELECT l.seq, COALESCE(l.events,
			(SELECT b.events FROM errand_log b WHERE b.session = '' AND b.seq = l.broadcast))
		FROM errand_log l WHERE l.session = $1 AND l.seq > $2 ORDER BY l.seq LIMIT CAST($3 AS BIGINT)`,
		p.session, p.after, int64(p.limit))
}

func (p *page) add(r Row) error {
	var seq int64
	var lines []byte
	if err := r.Scan(&seq, &lines); err != nil {
		return err
	}
	seq -= int64(bytes.Count(lines, []byte{'\n'}))
	for line := range bytes.Lines(lines) {
		seq++
		if seq <= p.after {
			continue
		}
		if len(p.events) == p.limit || p.room <= 0 {
			return errPageFull
		}
		e, err := event.Unmarshal(line)
		if err != nil {
			return fmt.Errorf("event %d of session %q is damaged: %w", seq, p.session, err)
		}
		p.events, p.room = append(p.events, place(e, p.session, seq)), p.room-len(line)
	}
	return nil
}
