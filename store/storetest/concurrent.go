package storetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/store"
)

// together runs n calls at once, and ends the test if any fails.
func (s suite) together(n int, call func(i int) error) {
	s.Helper()
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = call(i) })
	}
	group.Wait()
	s.ok(errors.Join(errs...))
}

// manyWriters mixes commits that must fail among those that must not.
func manyWriters(s suite) {
	const writers, rounds = 16, 8
	receipts := make([][]store.Receipt, writers)
	s.together(writers, func(i int) error {
		for round := range rounds {
			name := fmt.Sprint(i, "/", round)
			c := store.Commit{Session: "shared", Key: name, Events: texts(name+"a", name+"b")}
			if i%4 == 0 {
				c.Epoch = 1
			}
			receipt, err := s.store.Append(s.Context(), c)
			if err == nil {
				receipts[i] = append(receipts[i], receipt)
			}
			if c.Epoch == 0 && err != nil || c.Epoch != 0 && !errors.Is(err, store.ErrLeaseLost) {
				return errors.Join(fmt.Errorf("commit %s fared wrongly", name), err)
			}
		}
		return nil
	})
	log := s.read("shared")
	s.equal("events", len(log), writers*3/4*rounds*2)
	for _, r := range slices.Concat(receipts...) {
		s.equal("a commit's events", words(log[r.Seq-2:r.Seq]), words(r.Events))
	}
}

func oneWinner(s suite) {
	s.append(store.Commit{Session: "claimed", Wake: true})
	for name, try := range map[string]func() (bool, error){
		"key": func() (bool, error) {
			r, err := s.store.Append(s.Context(), store.Commit{Session: "keyed", Key: "k", Events: texts("x")})
			return !r.Duplicate, err
		},
		"seq": func() (bool, error) {
			_, err := s.store.Append(s.Context(), store.Commit{Session: "raced", IfSeq: new(int64(0)), Events: texts("x")})
			if errors.Is(err, store.ErrConflict) {
				return false, nil
			}
			return true, err
		},
		"claim": func() (bool, error) {
			_, claimed, err := s.store.Claim(s.Context(), "claimed", long)
			return claimed, err
		},
		"broadcast": func() (bool, error) {
			r, _, err := s.store.Broadcast(s.Context(), "k", signal("x"))
			return !r.Duplicate, err
		},
	} {
		var winners atomic.Int64
		s.together(12, func(int) error {
			won, err := try()
			if won {
				winners.Add(1)
			}
			return err
		})
		s.equal("winners of the "+name, winners.Load(), 1)
	}
	s.holds("keyed", "x")
	s.holds("raced", "x")
	s.holds("", "signal.x")
}

func sharedClaims(s suite) {
	want := make([]string, 40)
	s.together(len(want), func(i int) error {
		want[i] = fmt.Sprintf("s%02d", i)
		_, err := s.store.Append(s.Context(), store.Commit{Session: want[i], Wake: true})
		return err
	})
	claimed := make([][]string, 6)
	s.together(len(claimed), func(i int) error {
		for {
			infos, err := s.store.ClaimDue(s.Context(), "", 3, long)
			claimed[i] = append(claimed[i], ids(infos)...)
			if len(infos) == 0 {
				return err
			}
		}
	})
	s.equal("claimed", slices.Sorted(slices.Values(slices.Concat(claimed...))), want)
}

// crossfire has calls that touch many sessions meet each other.
func crossfire(s suite) {
	const sessions, rounds = 6, 6
	leases := map[string]int64{}
	for i := range sessions {
		id := fmt.Sprint(i)
		s.rest(id, store.Release{Status: store.Sleeping, Topics: []string{"*"}})
		leases[id] = s.lease(id, long)
	}
	s.together(sessions*3, func(i int) (err error) {
		for round := 0; round < rounds && err == nil; round++ {
			switch i % 3 {
			case 0:
				_, _, err = s.store.Broadcast(s.Context(), "", signal(fmt.Sprint(i, "-", round)))
			case 1:
				_, err = s.store.Renew(s.Context(), leases, long)
			default:
				_, err = s.store.Append(s.Context(), store.Commit{Session: fmt.Sprint((i/3 + round) % sessions), Events: texts("x")})
			}
		}
		return err
	})
	for id := range leases {
		log := words(s.read(id))
		s.equal("events", len(log), (sessions+1)*rounds)
		s.equal("broadcasts, in order", slices.DeleteFunc(log, func(word string) bool { return word == "x" }), words(s.read("")))
	}
}

// cancellation ends contexts at all stages of a commit, beside commits that go on.
func cancellation(s suite) {
	acknowledged := make([][]string, 12)
	s.together(len(acknowledged), func(i int) error {
		for round := range 16 {
			patience := long
			if i%3 != 0 {
				patience = time.Duration(round*round) * 20 * time.Microsecond
			}
			ctx, cancel := context.WithTimeout(s.Context(), patience)
			_, err := s.store.Append(ctx, store.Commit{Session: fmt.Sprint(i), Events: texts(fmt.Sprint(round))})
			cancel()
			switch {
			case err == nil && patience == 0:
				return errors.New("a commit was taken after its context had ended")
			case err == nil:
				acknowledged[i] = append(acknowledged[i], fmt.Sprint(round))
			case patience == long || !errors.Is(err, context.DeadlineExceeded):
				return err
			}
		}
		return nil
	})
	for i, want := range acknowledged {
		s.holds(fmt.Sprint(i), want...)
	}
}
