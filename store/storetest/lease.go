package storetest

import (
	"cmp"
	"strings"
	"time"

	"github.com/errand/errand/store"
)

func claim(s suite) {
	s.equal("an unknown session's lease", s.claim("a", long), 0)
	s.append(store.Commit{Session: "a", Events: texts("one"), Base: 1, Meta: store.Meta{Owner: "ada"}})
	s.equal("a resting session's lease", s.claim("a", long), 0)
	s.append(store.Commit{Session: "a", Wake: true})
	s.equal("due", s.info("a").Due, true)
	info, claimed, err := s.store.Claim(s.Context(), "a", long)
	s.ok(err)
	s.equal("the claim", []any{claimed, info.Status, info.Seq, info.Base, info.Owner, info.Due}, []any{true, store.Running, 1, 1, "ada", false})
	s.equal("info", s.info("a"), info)

	s.append(store.Commit{Session: "a", Events: texts("two"), Wake: true})
	s.equal("a second lease", s.claim("a", long), 0)
	s.fails(store.Commit{Session: "a", Epoch: info.Epoch + 1}, store.ErrLeaseLost)
	s.fails(store.Commit{Session: "a", Epoch: info.Epoch, IfSeq: new(int64(1)), Release: &store.Release{}}, store.ErrConflict)
	s.append(store.Commit{Session: "a", Epoch: info.Epoch, IfSeq: new(int64(2))})
}

func release(s suite) {
	epoch := s.lease("a", long)
	s.append(store.Commit{Session: "a", Events: texts("input"), Wake: true})
	s.append(store.Commit{Session: "a", Epoch: epoch, IfSeq: new(int64(1)), Release: &store.Release{Status: store.Waiting}})
	info := s.info("a")
	s.equal("released", []any{info.Status, info.Epoch, info.Due, info.WakeAt.IsZero()}, []any{store.Waiting, 0, false, true})
	s.fails(store.Commit{Session: "a", Epoch: epoch}, store.ErrLeaseLost)
	s.equal("lost", s.renew(map[string]int64{"a": epoch}, long), []string{"a"})
	s.equal("lost with no epoch", s.renew(map[string]int64{"a": 0}, long), []string{"a"})

	for _, past := range []time.Time{time.Unix(0, 0), time.Unix(-1e9, 0), time.Now().Add(-time.Hour)} {
		s.rest("a", store.Release{Status: store.Sleeping, WakeAt: past})
		s.equal("due after a time in the past", s.info("a").Due, true)
	}
	future := time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
	s.rest("a", store.Release{Status: store.Sleeping, WakeAt: future})
	s.equal("asleep", []any{s.info("a").Due, s.info("a").WakeAt.UTC()}, []any{false, future})
	s.append(store.Commit{Session: "a", Epoch: s.lease("a", long), Wake: true, Release: &store.Release{Status: store.Idle}})
	s.equal("due after a release that wakes", s.info("a").Due, true)
}

func expiry(s suite) {
	first := s.lease("a", spent)
	s.equal("due after the lease", s.info("a").Due, true)
	s.append(store.Commit{Session: "a", Epoch: first, Events: texts("late")})
	s.equal("lost", s.renew(map[string]int64{"a": first, "missing": first}, long), []string{"missing"})
	s.equal("a lease after renewal", s.claim("a", long), 0)

	s.renew(map[string]int64{"a": first}, spent)
	second := s.claim("a", long)
	s.equal("a new epoch", second != 0 && second != first, true)
	s.fails(store.Commit{Session: "a", Epoch: first, Events: texts("fenced")}, store.ErrLeaseLost)
	s.equal("lost", s.renew(map[string]int64{"a": first}, spent), []string{"a"})
	s.equal("due after a lost renewal", s.info("a").Due, false)
	s.holds("a", "late")

	s.ok(s.store.Delete(s.Context(), "a"))
	s.fails(store.Commit{Session: "a", Epoch: second}, store.ErrLeaseLost)
	third := s.lease("a", long)
	s.equal("a new epoch in a new life", third != first && third != second, true)
}

func timer(s suite) {
	s.lease("crashed", 30*time.Millisecond)
	wakeAt := s.info("crashed").WakeAt.Add(30 * time.Millisecond)
	s.rest("sleeper", store.Release{Status: store.Sleeping, WakeAt: wakeAt})
	var claimed []store.Info
	for deadline := time.Now().Add(time.Minute); len(claimed) < 2 && time.Now().Before(deadline); tick() {
		claimed = append(claimed, s.claimDue(9, long)...)
	}
	s.equal("claimed", ids(claimed), []string{"crashed", "sleeper"})
	s.equal("claimed early", claimed[1].WakeAt.Add(-long).Before(wakeAt), false)
}

func claimDue(s suite) {
	s.lease("held", long)
	s.rest("later", store.Release{Status: store.Sleeping, WakeAt: time.Now().Add(long)})
	s.append(store.Commit{Session: "input", Wake: true})
	tick()
	s.lease("crashed", spent)
	tick()
	s.rest("timer", store.Release{Status: store.Sleeping, WakeAt: time.Unix(1, 0)})
	tick()
	s.append(store.Commit{Session: "input", Wake: true}) // keeps its place
	s.equal("none", ids(s.claimDue(0, long)), []string{})
	first := s.claimDue(2, long)
	s.equal("first", ids(first), []string{"input", "crashed"})
	s.equal("info", first[0], s.info("input"))
	s.equal("status", first[0].Status, store.Running)
	s.equal("the rest, once each", ids(s.claimDue(9, spent)), []string{"timer"})
}

func claimingCommit(s suite) {
	s.equal("not due", s.append(store.Commit{Session: "a", Claim: long}).Claimed == nil, true)
	waking := store.Commit{Session: "a", Events: texts("one"), Key: "k", Wake: true, Claim: long}
	claimed := s.append(waking).Claimed
	s.equal("the lease", claimed, new(s.info("a")))
	s.equal("it is held", []any{claimed.Status, claimed.Epoch != 0, claimed.Seq, s.info("a").Due}, []any{store.Running, true, 1, false})
	s.equal("a repeat", s.append(waking).Claimed == nil, true)
	s.lease("crashed", spent)
	tick()
	for _, id := range []string{"a", "crashed"} {
		s.equal("another's lease", s.append(store.Commit{Session: id, Wake: true, Claim: long}).Claimed == nil, true)
	}
}

func queues(s suite) {
	for _, id := range []string{"shop 1", "", "bank 1", "shop 2", "shop 3"} {
		queue, _, _ := strings.Cut(id, " ")
		s.append(store.Commit{Session: cmp.Or(id, "loose"), Meta: store.Meta{Queue: queue}, Wake: true})
		tick()
	}
	due, err := s.store.ClaimDue(s.Context(), "shop", 2, long)
	s.ok(err)
	s.equal("one queue", ids(due), []string{"shop 1", "shop 2"})
	s.equal("its name", due[0].Queue, "shop")
	s.equal("all queues, in their old order", ids(s.claimDue(9, long)), []string{"loose", "bank 1", "shop 3"})
}
