package sqlstore

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/pause"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

// subscriptionsLast is how long commits go by the subscriptions that one of them
// read, which spares the others a statement. Whoever changes a subscription waits
// that long, so that no commit that begins afterwards can miss the change.
const subscriptionsLast = 200 * time.Millisecond

// knownSubscriptions is never changed once it is shared.
type knownSubscriptions struct {
	all   []*subscriber
	asked time.Time
}

// A subscriber is one row, and its JSON as it was read.
type subscriber struct {
	store.Subscriber
	stored []byte
}

const (
	selectSubscriber  = "SELECT state FROM errand_subscribers WHERE name = $1"
	selectSubscribers = "SELECT state FROM errand_subscribers WHERE name > '' ORDER BY name"
)

func (s *subscriber) scan(r Row) error {
	if err := r.Scan(&s.stored); err != nil {
		return err
	}
	return json.Unmarshal(s.stored, &s.Subscriber)
}

func collectSubscribers(all *[]*subscriber) func(Row) error {
	return func(r Row) error {
		s := new(subscriber)
		*all = append(*all, s)
		return s.scan(r)
	}
}

// save writes the row if it has changed.
func (s *subscriber) save(c Conn) error {
	state, err := json.Marshal(s.Subscriber)
	switch {
	case err != nil || bytes.Equal(state, s.stored):
	case s.stored == nil: // A missing row cannot be locked. If two make it at once, one starts again.
		c.Exec("INSERT INTO errand_subscribers VALUES ($1, $2)", s.Name, state)
	default:
		c.Exec("UPDATE errand_subscribers SET state = $2 WHERE name = $1", s.Name, state)
	}
	return err
}

// loadForCommits is load for a txn that may add entries.
func (t *txn) loadForCommits() error {
	known := t.known.Load()
	if known != nil && time.Since(known.asked) < subscriptionsLast {
		t.subscribers = known.all
		return t.load()
	}
	asked := time.Now()
	t.Query(collectSubscribers(&t.subscribers), selectSubscribers)
	err := t.load()
	if err == nil {
		t.known.Store(&knownSubscriptions{t.subscribers, asked})
	}
	return err
}

// lockSubscriber locks and loads a subscriber. Sessions are locked before subscribers.
func (t *txn) lockSubscriber(name string) (*subscriber, error) {
	s := new(subscriber)
	t.Query(s.scan, selectSubscriber+t.dialect.Lock, name)
	err := t.load()
	if err == nil && s.stored == nil {
		err = driver.NoSubscriber(name)
	}
	return s, err
}

// Subscribe implements [store.Outbox].
func (s *Store) Subscribe(ctx context.Context, to store.Subscription) error {
	if err := driver.CheckSubscription(to); err != nil {
		return err
	}
	var age time.Duration
	err := s.transact(ctx, func(t *txn) error {
		sub, err := t.lockSubscriber(to.Name)
		if errors.Is(err, store.ErrNotFound) {
			t.Exec(deleteEntries, to.Name) // those of an Unsubscribe that was cut short
		} else if err != nil {
			return err
		}
		if err := sub.Subscribe(to, t.now); err != nil {
			return err
		}
		age = max(t.now.Sub(sub.Changed), 0)
		return sub.save(t)
	})
	if err == nil && age < subscriptionsLast && !pause.For(ctx, subscriptionsLast-age) {
		return ctx.Err()
	}
	return err
}

const deleteEntries = "DELETE FROM errand_outbox WHERE subscriber = $1"

// Unsubscribe implements [store.Outbox].
func (s *Store) Unsubscribe(ctx context.Context, name string) error {
	err := s.transact(ctx, func(t *txn) error {
		_, err := t.lockSubscriber(name)
		if err == nil {
			t.Exec("DELETE FROM errand_subscribers WHERE name = $1", name)
		}
		return err
	})
	if err != nil {
		return err
	}
	pause.For(ctx, subscriptionsLast)
	return s.db.Do(ctx, Write, func(c Conn) error {
		c.Exec(deleteEntries+" AND NOT EXISTS (SELECT 1 FROM errand_subscribers WHERE name = $1)", name)
		return nil
	})
}

// Subscribers implements [store.Outbox].
func (s *Store) Subscribers(ctx context.Context) ([]store.Subscriber, error) {
	var rows []*subscriber
	err := s.db.Do(ctx, Snapshot, func(c Conn) error {
		rows = nil
		c.Query(collectSubscribers(&rows), selectSubscribers)
		err := c.Flush()
		for _, row := range rows {
			c.Query(Into(&row.Pending), "SELECT count(*) FROM errand_outbox WHERE subscriber = $1", row.Name)
		}
		return err
	})
	var all []store.Subscriber
	for _, row := range rows {
		all = append(all, row.Subscriber)
	}
	return all, err
}

// Hold implements [store.Outbox].
func (s *Store) Hold(ctx context.Context, name, holder string, ttl time.Duration) error {
	return s.transact(ctx, func(t *txn) error {
		sub, err := t.lockSubscriber(name)
		if err != nil {
			return err
		}
		if err := sub.Hold(holder, ttl, t.now); err != nil {
			return err
		}
		return sub.save(t)
	})
}

// ResumeSubscriber implements [store.Outbox].
func (s *Store) ResumeSubscriber(ctx context.Context, name string) error {
	return s.transact(ctx, func(t *txn) error {
		sub, err := t.lockSubscriber(name)
		if err != nil {
			return err
		}
		sub.Resume()
		t.Exec("UPDATE errand_outbox SET due_at = $2, attempts = 0, failing_since = 0 WHERE subscriber = $1 AND due_at > 0", name, micros(t.now))
		return sub.save(t)
	})
}
