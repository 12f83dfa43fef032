package sqlstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

var errStopped = errors.New("the caller has had enough")

// once runs work that deals with the caller as it goes, and so cannot start again.
func (s *Store) once(ctx context.Context, mode Mode, work func(Conn) error) error {
	var started bool
	return s.db.Do(ctx, mode, func(c Conn) error {
		if started {
			return errors.New("the database broke off part of the way through, and nothing was changed: try again")
		}
		if err := c.Flush(); err != nil { // a stale connection fails here, in time
			return err
		}
		started = true
		return work(c)
	})
}

// Snapshots implements [store.Archiver].
func (s *Store) Snapshots(ctx context.Context, sessions ...string) iter.Seq2[store.Snapshot, error] {
	return func(yield func(store.Snapshot, error) bool) {
		var stopped bool
		err := s.once(ctx, Snapshot, func(c Conn) error {
			return eachSession(c, sessions, func(id string) error {
				snapshot, err := snapshotOf(c, id)
				if err == nil && (id == "" || len(sessions) > 0) {
					snapshot.Records, err = recordsOf(c, snapshot.Info)
				}
				if err != nil || id == "" && snapshot.Seq == 0 && len(snapshot.Values)+len(snapshot.Records) == 0 {
					return err
				}
				stopped = !yield(snapshot, nil)
				if stopped {
					return errStopped
				}
				return ctx.Err()
			})
		})
		if err != nil && !stopped {
			yield(store.Snapshot{}, err)
		}
	}
}

// eachSession visits the families of roots, or else all sessions, a page of ids at a time.
func eachSession(c Conn, roots []string, visit func(id string) error) error {
	ids, err := families(c, roots...)
	if len(roots) == 0 {
		err = visit("") // it may have values and yet no row
	}
	for from := "\x00"; err == nil; from = ids[len(ids)-1] + "\x00" {
		if len(roots) == 0 {
			ids = nil
			c.Query(collect(&ids), "SELECT id FROM errand_sessions WHERE id >= $1 ORDER BY id LIMIT 256", from)
			err = c.Flush()
		}
		for i := 0; err == nil && i < len(ids); i++ {
			err = visit(ids[i])
		}
		if len(roots) > 0 || len(ids) == 0 {
			break
		}
	}
	return err
}

func snapshotOf(c Conn, id string) (store.Snapshot, error) {
	s := store.Snapshot{Blobs: map[string][]byte{}, Keys: map[string]int64{}, Values: map[store.Key][]byte{}}
	log := page{session: id, limit: math.MaxInt, room: math.MaxInt}
	var now time.Time
	c.Query(func(r Row) (err error) {
		s.Info, err = scanInfo(r)
		return err
	}, selectSession, id)
	log.query(c)
	queryBlobs(c, s.Blobs, "session = $1", id)
	c.Query(collectMap(s.Keys), "SELECT id, seq FROM errand_keys WHERE session = $1", id)
	c.Query(func(r Row) error {
		key, data := store.Key{Session: id}, []byte(nil)
		err := r.Scan(&key.Owner, &key.Name, &data)
		s.Values[key] = notNull(data)
		return err
	}, "SELECT owner, name, data FROM errand_values WHERE session = $1", id)
	c.Now(&now)
	err := c.Flush()
	s.Events, s.Due = log.events, s.DueAt(now)
	return driver.Renumbered(s), err
}

func collectMap[V any](m map[string]V) func(Row) error {
	return func(r Row) error {
		var key string
		var value V
		err := r.Scan(&key, &value)
		m[key] = value
		return err
	}
}

// Restore implements [store.Archiver].
func (s *Store) Restore(ctx context.Context, snapshots iter.Seq2[store.Snapshot, error]) error {
	return s.once(ctx, Bulk, func(c Conn) error {
		var broadcasts []store.Snapshot // come last, since their lock holds up every Broadcast
		for snapshot, err := range snapshots {
			if err == nil && snapshot.ID == "" {
				broadcasts = append(broadcasts, snapshot)
			} else if err == nil {
				err = cmp.Or(s.newTxn(c).restore(snapshot), ctx.Err())
			}
			if err != nil {
				return err
			}
		}
		for _, snapshot := range broadcasts {
			if err := s.newTxn(c).restore(snapshot); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *txn) restore(snapshot store.Snapshot) error {
	t.lock(snapshot.ID)
	if err := t.load(); err != nil {
		return err
	}
	s := t.session(snapshot.ID)
	events, keys, err := driver.Restore(snapshot, &s.Info, t.now)
	if err != nil {
		return err
	}
	rows, err := encode(events)
	if err != nil {
		return err
	}
	if err := t.save(); err != nil {
		return err
	}
	t.addRows(s.ID, s.stored.Seq, rows)
	t.addBlobs(s.ID, snapshot.Blobs)
	t.putRecords(snapshot.Records)
	for key, seq := range keys {
		t.addKey(s.ID, key, seq)
	}
	for key, data := range snapshot.Values {
		var old []byte
		var version int64
		t.Query(Into(&old, &version), selectValue, key.Session, key.Owner, key.Name)
		switch err := t.Flush(); {
		case err != nil:
			return err
		case version == 0:
			t.addValue(key, data)
		case !bytes.Equal(old, data):
			return driver.ExistsError(key)
		}
	}
	return nil
}
