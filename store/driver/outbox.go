package driver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// This file has the data of an outbox, and how a subscriber's state changes.

// Subscription says which events a store puts in a subscriber's outbox.
type Subscription struct {
	Name string `json:"name"`
	// Events are names or patterns, as event.Match takes them.
	Events []string `json:"events"`
	// Queue, if set, leaves out the sessions of other queues.
	Queue string `json:"queue,omitzero"`
	// EveryRow gives each row of a change set entries of its own for its request and answer.
	EveryRow bool `json:"every_row,omitzero"`
	// Receiver tells an operator where the events go. It must hold no secret.
	Receiver string `json:"receiver,omitzero"`
}

// Subscriber is a subscription and how its deliveries stand.
type Subscriber struct {
	Subscription
	// Changed is when the subscription last did.
	Changed time.Time `json:"changed"`
	// Pending counts the entries. A store works it out when it lists subscribers.
	Pending   int64 `json:"pending"`
	Delivered int64 `json:"delivered"`
	Dropped   int64 `json:"dropped"`
	// Drops are the latest, oldest first. They are read-only.
	Drops []Drop `json:"drops"`
	// Error is why the last attempt failed, if it did.
	Error string `json:"error,omitzero"`
	// Nothing is due while Disabled is set, or before PausedUntil.
	Disabled    bool      `json:"disabled,omitzero"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	// Holder alone may deliver, until HeldUntil.
	Holder    string    `json:"holder,omitzero"`
	HeldUntil time.Time `json:"held_until,omitzero"`
}

// Drop records entries that will never be delivered.
type Drop struct {
	Time   time.Time `json:"time"`
	Count  int64     `json:"count"`
	Reason string    `json:"reason"`
	// Session and Through name the last of the events, unless the session has been erased.
	Session string `json:"session_id,omitzero"`
	Through int64  `json:"through,omitzero"`
}

const keptDrops = 20

// ReasonErased is the reason of a drop whose events were deleted or pruned.
const ReasonErased = "it was deleted or pruned before it could be delivered"

// Entry is an event that a subscriber has yet to get. It refers to the log, so
// that erasing a session leaves no copy.
type Entry struct {
	Session string `json:"session_id"`
	Seq     int64  `json:"seq"`
	Name    string `json:"name"`
	// Created is the session's, and tells it from others that have had its id.
	Created time.Time `json:"-"`
	Added   time.Time `json:"added"`
	// Rows counts the rows of a change set that the event stands for, if it does.
	Rows int64 `json:"rows,omitzero"`
	// Waits says that the event asked for something that its commit did not answer.
	Waits bool `json:"waits,omitzero"`

	// Only the first entry of a session has the rest. Attempts counts the session's
	// failures since its last delivery, and FailingSince is the time of the first.
	DueAt        time.Time `json:"due_at,omitzero"`
	Attempts     int64     `json:"attempts,omitzero"`
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// Outcome says what became of an entry.
type Outcome struct {
	Entry Entry
	// Holder, if set, must be the subscriber's, or settling fails with ErrLeaseLost.
	Holder string
	// Error is empty for a delivery. After a failure the entry is due in RetryIn.
	Error   string
	RetryIn time.Duration
	// Drop, if set, is the reason to give up the entry and its session's earlier ones.
	Drop string
	// Pause and Disable hold back all of the subscriber's entries.
	Pause   time.Duration
	Disable bool
}

// Removes reports whether the entry leaves the outbox.
func (o Outcome) Removes() bool { return o.Error == "" || o.Drop != "" }

// CheckSubscription reports what is wrong with a subscription.
func CheckSubscription(s Subscription) error {
	if s.Name == "" || len(s.Events) == 0 {
		return errors.New("a subscription needs a name and at least one event")
	}
	return checkNames(append([]string{s.Name, s.Queue, s.Receiver}, s.Events...)...)
}

// NoSubscriber is the [ErrNotFound] for a name.
func NoSubscriber(name string) error { return fmt.Errorf("subscription %q: %w", name, ErrNotFound) }

// Subscribe gives the subscriber, which is zero if it is new, a subscription.
func (s *Subscriber) Subscribe(to Subscription, now time.Time) error {
	if s.Name != "" && s.Queue != to.Queue {
		return fmt.Errorf("subscription %q: %w, for the queue %q: choose another name, or remove that one", s.Name, ErrExists, s.Queue)
	}
	if !slices.Equal(s.Events, to.Events) || s.EveryRow != to.EveryRow {
		s.Changed = now
	}
	s.Subscription = to
	s.Events = slices.Clone(to.Events)
	return nil
}

// Serves reports whether holder may be given entries now.
func (s *Subscriber) Serves(holder string, now time.Time) bool {
	return !s.Disabled && !s.PausedUntil.After(now) && s.freeFor(holder, now)
}

func (s *Subscriber) freeFor(holder string, now time.Time) bool {
	return s.Holder == holder || !s.HeldUntil.After(now)
}

// Hold takes or extends the lease, or with no time ends it.
func (s *Subscriber) Hold(holder string, ttl time.Duration, now time.Time) error {
	if !s.freeFor(holder, now) {
		return ErrLeaseLost
	}
	s.Holder, s.HeldUntil = holder, now.Add(ttl)
	if ttl <= 0 {
		s.Holder, s.HeldUntil = "", time.Time{}
	}
	return nil
}

// Resume ends a pause, and enables the subscriber.
func (s *Subscriber) Resume() { s.Disabled, s.PausedUntil = false, time.Time{} }

// Settle records an outcome. First is the first entry of its session, and count is
// how many the session has up to the outcome's own. It returns first with the
// DueAt, Attempts and FailingSince of whichever entry is first afterwards.
func (s *Subscriber) Settle(o Outcome, first Entry, count int64, now time.Time) (Entry, error) {
	if o.Holder != "" && o.Holder != s.Holder {
		return first, ErrLeaseLost
	}
	if count == 0 || !first.Created.Equal(o.Entry.Created) {
		return first, fmt.Errorf("entry %d of session %q: %w", o.Entry.Seq, o.Entry.Session, ErrNotFound)
	}
	switch {
	case o.Error != "":
		s.Error = o.Error
		first.DueAt, first.Attempts, first.FailingSince = now.Add(o.RetryIn), first.Attempts+1, cmp.Or(first.FailingSince, now)
	case o.Drop == "":
		s.Error, s.Delivered = "", s.Delivered+count
		first.DueAt, first.Attempts, first.FailingSince = now, 0, time.Time{}
	}
	if o.Drop != "" {
		s.drop(Drop{Time: now, Count: count, Reason: o.Drop, Session: o.Entry.Session, Through: o.Entry.Seq})
	}
	if until := now.Add(o.Pause); o.Pause > 0 && until.After(s.PausedUntil) {
		s.PausedUntil = until
	}
	s.Disabled = s.Disabled || o.Disable
	return first, nil
}

// Erase records that a session has gone with count entries, and forgets its id.
func (s *Subscriber) Erase(session string, count int64, now time.Time) {
	s.Drops = slices.Clone(s.Drops)
	for i, d := range s.Drops {
		if d.Session == session {
			s.Drops[i].Session, s.Drops[i].Through = "", 0
		}
	}
	if count > 0 {
		s.drop(Drop{Time: now, Count: count, Reason: ReasonErased})
	}
}

// drop joins a drop to the one before it if they are alike, so that a burst does
// not push all others out of the record.
func (s *Subscriber) drop(d Drop) {
	s.Dropped += d.Count
	earlier := s.Drops
	if n := len(earlier); n > 0 && earlier[n-1].Reason == d.Reason && earlier[n-1].Session == d.Session {
		d.Count, earlier = d.Count+earlier[n-1].Count, earlier[:n-1]
	}
	s.Drops = slices.Concat(earlier[max(len(earlier)+1-keptDrops, 0):], []Drop{d})
}
