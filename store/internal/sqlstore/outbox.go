package sqlstore

import (
	"cmp"
	"context"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

// Of the entries that one subscriber has of one session, the first and no other has
// a due_at. Entries come and go only under their session's lock, which keeps that so.
// Nothing depends on the order in which different sessions' commits become visible.

const (
	selectEntries = `SELECT session, seq, name, created, added, row_count, waits, due_at, attempts, failing_since
		FROM errand_outbox WHERE subscriber = $1`
	ofSession  = " FROM errand_outbox WHERE subscriber = $1 AND session = $2"
	firstEntry = " WHERE subscriber = $1 AND session = $2 AND seq = (SELECT min(seq)" + ofSession + ")"
)

func collectEntries(all *[]store.Entry) func(Row) error {
	return func(r Row) error {
		var e store.Entry
		var created, added, waits, dueAt, failingSince int64
		err := r.Scan(&e.Session, &e.Seq, &e.Name, &created, &added, &e.Rows, &waits, &dueAt, &e.Attempts, &failingSince)
		e.Created, e.Added, e.DueAt, e.FailingSince = fromMicros(created), fromMicros(added), fromMicros(dueAt), fromMicros(failingSince)
		e.Waits = waits != 0
		*all = append(*all, e)
		return err
	}
}

// addEntries puts the events of a commit to a locked session in the outboxes that want them.
func (t *txn) addEntries(session string, events []event.Event) {
	for _, sub := range t.subscribers {
		entries := sub.Entries(t.session(session).Info, events, t.now)
		if len(entries) == 0 {
			continue
		}
		t.contents = append(t.contents, func() {
			for _, e := range entries {
				var waits int64
				if e.Waits {
					waits = 1
				}
				t.Exec("INSERT INTO errand_outbox VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, 0, 0)",
					sub.Name, session, e.Seq, e.Name, micros(e.Created), micros(e.Added), e.Rows, waits)
			}
			t.Exec("UPDATE errand_outbox SET due_at = $3"+firstEntry+" AND due_at = 0", sub.Name, session, micros(t.now))
		})
	}
}

// eraseEntries drops the entries of locked sessions.
func (t *txn) eraseEntries(sessions []string) error {
	if len(sessions) == 0 {
		return nil
	}
	var all []*subscriber
	t.Query(collectSubscribers(&all), selectSubscribers+t.dialect.Lock)
	if err := t.load(); err != nil {
		return err
	}
	for _, sub := range all {
		counts := make([]int64, len(sessions))
		for i, id := range sessions {
			t.Query(Into(&counts[i]), "SELECT count(*)"+ofSession, sub.Name, id)
		}
		if err := t.Flush(); err != nil {
			return err
		}
		for i, id := range sessions {
			sub.Erase(id, counts[i], t.now)
			if counts[i] > 0 {
				t.Exec("DELETE"+ofSession, sub.Name, id)
			}
		}
		if err := sub.save(t); err != nil {
			return err
		}
	}
	return nil
}

// Backlog implements [store.Outbox].
func (s *Store) Backlog(ctx context.Context, name string, limit int) ([]store.Entry, error) {
	_, entries, _, err := s.entries(ctx, name, " ORDER BY added, session, seq", limit)
	return entries, err
}

// DueEntries implements [store.Outbox].
func (s *Store) DueEntries(ctx context.Context, name, holder string, limit int) ([]store.Entry, error) {
	sub, first, now, err := s.entries(ctx, name, " AND due_at > 0 ORDER BY due_at", limit)
	if err != nil || !sub.Serves(holder, now) {
		return nil, err
	}
	for i, e := range first {
		if e.DueAt.After(now) {
			return first[:i], nil
		}
	}
	return first, nil
}

// entries reads a subscriber, some of its entries and the clock, in one round trip.
func (s *Store) entries(ctx context.Context, name, which string, limit int) (sub subscriber, found []store.Entry, now time.Time, err error) {
	err = s.db.Do(ctx, Read, func(c Conn) error {
		sub, found = subscriber{}, nil
		c.Query(collectEntries(&found), selectEntries+which+" LIMIT CAST($2 AS BIGINT)", name, int64(limit))
		c.Query(sub.scan, selectSubscriber, name)
		c.Now(&now)
		return nil
	})
	if sub.stored == nil {
		return sub, nil, now, cmp.Or(err, driver.NoSubscriber(name))
	}
	return sub, found, now, err
}

// Settle implements [store.Outbox].
func (s *Store) Settle(ctx context.Context, name string, o store.Outcome) error {
	session := o.Entry.Session
	return s.transact(ctx, func(t *txn) error {
		t.lock(session)
		var found []store.Entry
		var count int64
		t.Query(collectEntries(&found), selectEntries+" AND session = $2 ORDER BY seq LIMIT 1", name, session)
		t.Query(Into(&count), "SELECT count(*)"+ofSession+" AND seq <= $3", name, session, o.Entry.Seq)
		sub, err := t.lockSubscriber(name)
		if err != nil {
			return err
		}
		first, err := sub.Settle(o, cmp.Or(found...), count, t.now)
		if err != nil {
			return err
		}
		if o.Removes() {
			t.Exec("DELETE"+ofSession+" AND seq <= $3", name, session, o.Entry.Seq)
		}
		t.Exec("UPDATE errand_outbox SET due_at = $3, attempts = $4, failing_since = $5"+firstEntry,
			name, session, micros(first.DueAt), first.Attempts, micros(first.FailingSince))
		return sub.save(t)
	})
}
