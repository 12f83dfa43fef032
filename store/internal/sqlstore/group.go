package sqlstore

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A change is one caller's share of a transaction.
type change struct {
	// sessions are locked and loaded for it, and key is looked up in the first.
	sessions []string
	key      string
	// apply runs again if the transaction does. When it fails it has changed nothing.
	apply func(*txn) error

	err  error
	done chan struct{}
}

// write applies a change together with all that arrived while the last group
// was being written, so that they share one sync. Whichever caller gets the
// turn does the writing, and a lone one waits for no other goroutine.
func (s *Store) write(ctx context.Context, c *change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c.done = make(chan struct{})
	s.enqueue(c)
	for ended := ctx.Done(); ; {
		select {
		case <-c.done:
			return c.err
		case s.turn <- struct{}{}:
			s.lead(ctx, c)
			<-c.done
			return c.err
		case <-ended:
			if s.withdraw(c) {
				return ctx.Err()
			}
			ended = nil // it is being written, and only the outcome is the truth
		}
	}
}

func (s *Store) enqueue(changes ...*change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, changes...)
}

func (s *Store) withdraw(c *change) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.Index(s.queue, c)
	if i >= 0 {
		s.queue = slices.Delete(s.queue, i, i+1)
	}
	return i >= 0
}

// lead writes the queue, unless the last leader has already written own.
func (s *Store) lead(ctx context.Context, own *change) {
	defer func() { <-s.turn }()
	select {
	case <-own.done:
		return
	default:
	}
	// The queue is taken only once the database is ready. Until then, which may be
	// long if another process has the lock, a caller can still give up.
	s.settle(ctx, own, sync.OnceValue(func() []*change {
		s.mu.Lock()
		defer s.mu.Unlock()
		group := s.queue
		s.queue = nil
		return group
	}))
}

// settle writes a group and tells each member how it fared.
func (s *Store) settle(ctx context.Context, own *change, members func() []*change) {
	err := s.transact(ctx, func(t *txn) error { return t.applyGroup(members()) })
	group := members()
	cancelled := ctx.Err() != nil && errors.Is(err, ctx.Err())
	if err != nil && len(group) > 1 && !cancelled && !errors.Is(err, ErrUnavailable) {
		// The database refused something. Halving finds whose it was.
		s.settle(ctx, own, func() []*change { return group[:len(group)/2] })
		s.settle(ctx, own, func() []*change { return group[len(group)/2:] })
		return
	}
	for _, c := range group {
		if cancelled && c != own {
			s.enqueue(c)
			continue
		}
		if err != nil {
			c.err = err
		}
		close(c.done)
	}
}

func (t *txn) applyGroup(group []*change) error {
	var ids []string
	for _, c := range group {
		ids = append(ids, c.sessions...)
	}
	t.lock(ids...)
	for _, c := range group {
		if c.key != "" {
			t.lookUp(c.sessions[0], c.key)
		}
	}
	if err := t.loadForCommits(); err != nil {
		return err
	}
	for _, c := range group {
		c.err = c.apply(t)
	}
	return nil
}
