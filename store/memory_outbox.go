package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store/driver"
)

// An outbox is a subscriber with its entries.
type outbox struct {
	Subscriber
	entries map[string][]Entry // by session, in order, and never empty
	// due has each session of entries once, sorted by when its first entry is due.
	due []dueSession
}

type dueSession struct {
	at time.Time
	id string
}

func earlierDue(a, b dueSession) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.id, b.id)) }

// replace gives a session other entries, and keeps due in step.
func (o *outbox) replace(session string, entries []Entry) {
	if old := o.entries[session]; len(old) > 0 {
		i, _ := slices.BinarySearchFunc(o.due, dueSession{old[0].DueAt, session}, earlierDue)
		copy(o.due[1:], o.due[:i]) // it is mostly near the front
		o.due = o.due[1:]
		delete(o.entries, session)
	}
	if len(entries) > 0 {
		key := dueSession{entries[0].DueAt, session}
		i, _ := slices.BinarySearchFunc(o.due, key, earlierDue)
		o.due = slices.Insert(o.due, i, key)
		putNew(&o.entries, session, entries)
	}
}

// addEntries puts a commit's events in the outboxes that want them.
func (m *Memory) addEntries(info Info, events []event.Event, now time.Time) {
	for _, o := range m.outboxes {
		switch added := o.Entries(info, events, now); {
		case len(added) == 0:
		case o.entries[info.ID] != nil:
			o.entries[info.ID] = append(o.entries[info.ID], added...)
		default:
			added[0].DueAt = now
			o.replace(info.ID, added)
		}
	}
}

func (m *Memory) eraseEntries(session string) {
	for _, o := range m.outboxes {
		o.Erase(session, int64(len(o.entries[session])), time.Now())
		o.replace(session, nil)
	}
}

// withOutbox calls use under the lock.
func (m *Memory) withOutbox(ctx context.Context, name string, use func(o *outbox, now time.Time) error) error {
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	if m.outboxes[name] == nil {
		return driver.NoSubscriber(name)
	}
	return use(m.outboxes[name], time.Now())
}

// Subscribe implements [Outbox].
func (m *Memory) Subscribe(ctx context.Context, s Subscription) error {
	if err := driver.CheckSubscription(s); err != nil {
		return err
	}
	if err := m.lock(ctx); err != nil {
		return err
	}
	defer m.mu.Unlock()
	putNew(&m.outboxes, s.Name, new(outbox))
	return m.outboxes[s.Name].Subscribe(s, time.Now())
}

// Unsubscribe implements [Outbox].
func (m *Memory) Unsubscribe(ctx context.Context, name string) error {
	return m.withOutbox(ctx, name, func(*outbox, time.Time) error {
		delete(m.outboxes, name)
		return nil
	})
}

// Subscribers implements [Outbox].
func (m *Memory) Subscribers(ctx context.Context) (all []Subscriber, err error) {
	if err := m.lock(ctx); err != nil {
		return nil, err
	}
	defer m.mu.Unlock()
	for _, o := range m.outboxes {
		s := o.Subscriber
		for _, entries := range o.entries {
			s.Pending += int64(len(entries))
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b Subscriber) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// Backlog implements [Outbox].
func (m *Memory) Backlog(ctx context.Context, name string, limit int) (all []Entry, err error) {
	err = m.withOutbox(ctx, name, func(o *outbox, _ time.Time) error {
		for _, entries := range o.entries {
			all = append(all, entries[:min(len(entries), limit)]...)
		}
		return nil
	})
	slices.SortFunc(all, func(a, b Entry) int {
		return cmp.Or(a.Added.Compare(b.Added), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Seq, b.Seq))
	})
	return all[:min(len(all), limit)], err
}

// DueEntries implements [Outbox].
func (m *Memory) DueEntries(ctx context.Context, name, holder string, limit int) (due []Entry, err error) {
	err = m.withOutbox(ctx, name, func(o *outbox, now time.Time) error {
		for _, session := range o.due[:min(len(o.due), limit)] {
			if o.Serves(holder, now) && !session.at.After(now) {
				due = append(due, o.entries[session.id][0])
			}
		}
		return nil
	})
	return due, err
}

// Hold implements [Outbox].
func (m *Memory) Hold(ctx context.Context, name, holder string, ttl time.Duration) error {
	return m.withOutbox(ctx, name, func(o *outbox, now time.Time) error { return o.Hold(holder, ttl, now) })
}

// Settle implements [Outbox].
func (m *Memory) Settle(ctx context.Context, name string, outcome Outcome) error {
	return m.withOutbox(ctx, name, func(o *outbox, now time.Time) error {
		entries := o.entries[outcome.Entry.Session]
		count, _ := slices.BinarySearchFunc(entries, outcome.Entry.Seq+1, func(e Entry, seq int64) int { return cmp.Compare(e.Seq, seq) })
		var first Entry
		if count > 0 {
			first = entries[0]
		}
		first, err := o.Settle(outcome, first, int64(count), now)
		if err != nil {
			return err
		}
		o.replace(first.Session, nil)
		if outcome.Removes() {
			entries = entries[count:]
		}
		if len(entries) > 0 {
			entries[0].DueAt, entries[0].Attempts, entries[0].FailingSince = first.DueAt, first.Attempts, first.FailingSince
		}
		o.replace(first.Session, entries)
		return nil
	})
}

// ResumeSubscriber implements [Outbox].
func (m *Memory) ResumeSubscriber(ctx context.Context, name string) error {
	return m.withOutbox(ctx, name, func(o *outbox, now time.Time) error {
		o.Resume()
		for i, session := range o.due {
			first := &o.entries[session.id][0]
			first.DueAt, first.Attempts, first.FailingSince = now, 0, time.Time{}
			o.due[i].at = now
		}
		slices.SortFunc(o.due, earlierDue)
		return nil
	})
}
