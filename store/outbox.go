package store

import (
	"context"
	"time"

	"github.com/errand/errand/store/driver"
)

// Outbox is the part of a store that package notify needs. Each commit adds an
// [Entry] for each subscriber that wants one of its events, atomically, whichever
// process makes it. A restored session adds none, and an erased one takes its
// entries with it, which counts as a [Drop].
//
// A method that is given an unknown name fails with ErrNotFound.
type Outbox interface {
	// Subscribe adds a subscription, or changes the one of that name and keeps its
	// entries. It holds for every commit that begins after it has returned.
	Subscribe(ctx context.Context, s Subscription) error
	// Unsubscribe removes a subscription with its entries.
	Unsubscribe(ctx context.Context, name string) error
	// Subscribers lists them all, by name.
	Subscribers(ctx context.Context) ([]Subscriber, error)
	// Backlog returns up to limit entries, oldest first.
	Backlog(ctx context.Context, name string, limit int) ([]Entry, error)

	// DueEntries returns the first entry of up to limit sessions, longest due first.
	// It returns none while the subscriber is paused, disabled or held by another.
	// It writes nothing, and its cost does not grow with what is not due.
	DueEntries(ctx context.Context, name, holder string, limit int) ([]Entry, error)
	// Hold takes or extends a subscriber's lease, or with no ttl ends it. It fails
	// with ErrLeaseLost while another has it.
	Hold(ctx context.Context, name, holder string, ttl time.Duration) error
	// Settle records what became of an entry, or fails with ErrNotFound if it is gone.
	Settle(ctx context.Context, name string, o Outcome) error
	// ResumeSubscriber enables a subscriber, and makes due at once what waits for a retry.
	ResumeSubscriber(ctx context.Context, name string) error
}

type (
	// Subscription says which events a store puts in a subscriber's outbox.
	Subscription = driver.Subscription
	// Subscriber is a subscription and how its deliveries stand.
	Subscriber = driver.Subscriber
	// Entry is an event that a subscriber has yet to get.
	Entry = driver.Entry
	// Outcome says what became of an entry.
	Outcome = driver.Outcome
	// Drop records entries that will never be delivered.
	Drop = driver.Drop
)

// OutboxOf returns a store's outbox, or an error that matches [errors.ErrUnsupported].
func OutboxOf(s Store) (Outbox, error) { return part[Outbox](s) }
