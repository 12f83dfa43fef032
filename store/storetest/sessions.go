package storetest

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

func list(s suite) {
	for _, c := range []store.Commit{
		{Session: "a", Meta: store.Meta{Owner: "ada"}}, {Session: "b", Meta: store.Meta{Owner: "bob"}},
		{Session: "c", Meta: store.Meta{Owner: "ada"}}, {Session: "a1", Meta: store.Meta{Owner: "ada", Parent: "a"}},
		{Session: "a2", Meta: store.Meta{Parent: "a"}}, {Session: "a", Events: texts("x")},
	} {
		tick()
		s.append(c)
	}
	for _, id := range []string{"b", "c", "a1"} {
		s.rest(id, store.Release{Status: store.Waiting})
	}
	for q, want := range map[store.Query]string{
		{}: "a c b", {Limit: 2}: "a c", {Owner: "ada"}: "a c", {Owner: "eve"}: "", {Status: store.Waiting}: "c b",
		{Status: store.Waiting, Owner: "ada"}: "c", {Status: "no such"}: "", {Parent: "a"}: "a2 a1",
		{Parent: "a", Owner: "ada"}: "a1", {Parent: "a", Status: store.Idle}: "a2",
		{Before: s.info("c").Updated, BeforeID: "c"}: "b",
	} {
		s.equal(fmt.Sprintf("%+v", q), ids(s.list(q)), strings.Fields(want))
	}

}

// listTies restores sessions, which gives many of them the same time.
func listTies(s suite) {
	var want []string
	s.ok(need[store.Archiver](s).Restore(s.Context(), func(yield func(store.Snapshot, error) bool) {
		for i := range 105 {
			want = append(want, fmt.Sprint([]string{"é", "Z", "_", "z"}[i%4], i))
			info := store.Info{ID: want[i], Status: []store.Status{store.Idle, store.Failed}[i%2], Created: sent, Updated: sent}
			if !yield(store.Snapshot{Info: info}, nil) {
				return
			}
		}
	}))
	slices.Sort(want)
	slices.Reverse(want)
	s.equal("the default limit", len(s.list(store.Query{})), 100)
	var got []string
	for page := s.list(store.Query{Limit: 25}); len(page) > 0 && len(got) < 999; {
		got = append(got, ids(page)...)
		last := page[len(page)-1]
		page = s.list(store.Query{Limit: 25, Before: last.Updated, BeforeID: last.ID})
	}
	s.equal("pages", got, want)
}

func deletion(s suite) {
	s.is(s.store.Delete(s.Context(), "a"), store.ErrNotFound)
	parents := map[string]string{"a": "", "child": "a", "grandchild": "child", "other": "", "x": "y", "y": "x"}
	for id, parent := range parents {
		s.append(store.Commit{
			Session: id, Meta: store.Meta{Parent: parent}, Key: "k", Events: texts("one"), Blobs: map[string][]byte{"b": {'x'}}, Wake: true,
		})
	}
	unless := func(id string) func(store.Info) error {
		return func(found store.Info) error {
			if found.ID == id && found.Seq == 1 {
				return store.ErrConflict
			}
			return nil
		}
	}
	s.is(s.store.Delete(s.Context(), "a", unless("a")), store.ErrConflict)
	s.holds("a", "one")
	s.holds("grandchild", "one")
	s.ok(s.store.Delete(s.Context(), "a", unless("child")))
	s.ok(s.store.Delete(s.Context(), "x"))
	s.equal("due", ids(s.claimDue(9, long)), []string{"other"})
	s.hasBlob("other", "b", "x")
	for _, id := range []string{"a", "child", "grandchild", "x", "y"} {
		s.equal("sessions", s.existing(id, "other"), []string{"other"})
		s.holds(id)
		s.lacksBlob(id, "b")
		s.equal("the seq in a new life", s.append(store.Commit{Session: id, Key: "k", Events: texts("new")}).Seq, 1)
		s.holds(id, "new")
	}
}

func prune(s suite) {
	for id, parent := range map[string]string{"done child": "idle", "waiting child": "parent", "fresh child": "old parent"} {
		s.append(store.Commit{Session: parent})
		s.append(store.Commit{Session: id, Meta: store.Meta{Parent: parent}})
	}
	for id, r := range map[string]store.Release{
		"stopped": {Status: store.Stopped}, "failed": {Status: store.Failed},
		"waiting": {Status: store.Waiting}, "waiting child": {Status: store.Waiting}, "sleeping": {Status: store.Sleeping},
		"timer": {Status: store.Idle, WakeAt: time.Now().Add(long)}, "hearing": {Status: store.Idle, Topics: []string{"*"}},
	} {
		s.rest(id, r)
	}
	s.lease("running", spent)
	s.append(store.Commit{Session: "woken", Wake: true})
	tick()
	s.append(store.Commit{Session: "fresh"})
	s.append(store.Commit{Session: "fresh child", Events: texts("x")})
	before := s.info("fresh").Updated

	n, err := need[store.Pruner](s).Expire(s.Context(), before, "running", "waiting", "woken", "fresh", "missing", "")
	s.equal("expired", []any{n, err}, []any{0, nil})
	n, err = store.Prune(s.Context(), s.store, time.Time{})
	s.equal("pruned before all time", []any{n, err}, []any{0, nil})
	n, err = store.Prune(s.Context(), s.store, before)
	s.equal("pruned", []any{n, err}, []any{4, nil})
	s.equal("erased", s.existing("idle", "done child", "stopped", "failed"), []string{})
	s.equal("spared", len(s.list(store.Query{})), 9)
}

func pruneOrphans(s suite) {
	need[store.Pruner](s)
	task := []event.Event{event.Hierarchy{Agent: "clerk"}}
	s.append(store.Commit{Session: "parent", Wake: true})
	s.append(store.Commit{Session: "record", Meta: store.Meta{Parent: "never was"}, Events: texts("no sub-agent's")})
	for id, parent := range map[string]string{"child": "parent", "orphan": "gone", "orphan's child": "orphan"} {
		s.append(store.Commit{Session: id, Meta: store.Meta{Parent: parent}, Events: task})
	}
	tick()
	s.append(store.Commit{Session: "young orphan", Meta: store.Meta{Parent: "gone"}, Events: task})
	s.append(store.Commit{Session: "orphan", Events: texts("still at work"), Wake: true})
	n, err := store.Prune(s.Context(), s.store, s.info("young orphan").Created)
	s.equal("pruned", []any{n, err}, []any{1, nil})
	s.equal("spared", s.existing("child", "orphan", "orphan's child", "record", "young orphan"), []string{"child", "record", "young orphan"})
}

func pruneBroadcasts(s suite) {
	need[store.Pruner](s)
	s.rest("hearing", store.Release{Status: store.Idle, Topics: []string{"signal.heard"}})
	s.broadcast("first", "heard")
	s.broadcast("second", "unheard")
	fresh := event.Signal{Header: event.Header{Time: sent.Add(long)}, Topic: "fresh"}
	_, _, err := s.store.Broadcast(s.Context(), "third", fresh)
	s.ok(err)
	left := func() []string {
		events, err := s.store.Read(s.Context(), "", 0, 1)
		s.ok(err)
		return words(events)
	}

	_, err = store.Prune(s.Context(), s.store, fresh.Time)
	s.ok(err)
	s.equal("the first that is left", left(), []string{"signal.fresh"})
	s.holds("hearing", "signal.heard")
	receipt, _ := s.broadcast("third", "fresh")
	s.equal("a kept key", []any{receipt.Duplicate, receipt.Seq}, []any{true, 3})

	to := suite{s.T, s.open(s.T), s.open}
	_, err = to.load(s.export())
	s.ok(err)
	to.holds("", "signal.fresh")
	to.holds("hearing", "signal.heard")
	receipt, _ = to.broadcast("third", "fresh")
	s.equal("an imported key", []any{receipt.Duplicate, receipt.Seq}, []any{true, 1})

	s.ok(need[store.Pruner](s).TrimBroadcasts(s.Context(), 100))
	s.equal("left after a trim past the end", left(), []string{})
	s.equal("the export", s.export(), s.export("hearing"))
	receipt, _ = s.broadcast("second", "again")
	s.equal("a dropped key", []any{receipt.Duplicate, receipt.Seq}, []any{false, 4})
	s.equal("left at last", left(), []string{"signal.again"})
}

func (s suite) export(sessions ...string) string {
	s.Helper()
	need[store.Archiver](s)
	var out bytes.Buffer
	s.ok(store.Export(s.Context(), s.store, &out, sessions...))
	return out.String()
}

func (s suite) load(export string) (int, error) {
	return store.Import(s.Context(), s.store, strings.NewReader(export))
}

func export(s suite) {
	s.append(store.Commit{
		Session: "a", Meta: store.Meta{Title: "T", Owner: "ada", Queue: "shop"}, Key: "k", Events: texts("one", "nul\x00"), Base: 1,
		Blobs: map[string][]byte{"b": {0, 255}, "empty": nil},
	})
	wakeAt := time.Now().Add(long).Truncate(time.Second)
	s.rest("a", store.Release{Status: store.Waiting, WakeAt: wakeAt, Topics: []string{"signal.a"}})
	s.append(store.Commit{Session: "child", Meta: store.Meta{Parent: "a"}, Events: texts("task")})
	s.append(store.Commit{Session: "orphan", Meta: store.Meta{Parent: "gone"}})
	s.rest("heard", store.Release{Status: store.Idle, Topics: []string{"signal.b"}})
	s.broadcast("delivery", "b")
	epoch := s.lease("running", long)

	to := suite{s.T, s.open(s.T), s.open}
	to.broadcast("", "earlier")
	n, err := to.load(s.export())
	s.equal("imported", []any{n, err}, []any{5, nil})
	s.equal("the family", to.export("a", "orphan", "heard"), s.export("a", "child", "orphan", "heard"))
	info := to.info("a")
	s.equal("info", []any{info.Status, info.Base, info.Owner, info.WakeAt.Equal(wakeAt), info.Updated.Sub(s.info("a").Updated)},
		[]any{store.Waiting, 1, "ada", true, "0s"})
	to.holds("child", "task")
	to.holds("heard", "signal.b")
	to.holds("", "signal.earlier", "signal.b")
	to.hasBlob("a", "b", "\x00\xff")
	s.equal("a key", to.append(store.Commit{Session: "a", Key: "k"}), store.Receipt{Seq: 2, Duplicate: true})
	receipt, _ := to.broadcast("delivery", "b")
	s.equal("a broadcast's key", receipt, store.Receipt{Seq: 2, Duplicate: true})
	to.fails(store.Commit{Session: "running", Epoch: epoch}, store.ErrLeaseLost)
	s.equal("due", slices.Sorted(slices.Values(ids(to.claimDue(9, long)))), []string{"heard", "running"})
	_, woken := to.broadcast("", "a")
	s.equal("woken", woken, []string{"a"})

	s.is(store.Export(s.Context(), s.store, new(bytes.Buffer), "a", "missing"), store.ErrNotFound)
	for snapshot, err := range need[store.Archiver](s).Snapshots(s.Context(), "a") {
		s.ok(err)
		s.append(store.Commit{Session: "child", Events: texts("later")})
		if snapshot.ID == "child" {
			s.equal("a snapshot of one moment", words(snapshot.Events), []string{"task"})
			break
		}
	}
}

func importWhole(s suite) {
	from := suite{s.T, s.open(s.T), s.open}
	for _, id := range []string{"a", "b", "c"} {
		from.append(store.Commit{Session: id, Key: "k", Events: texts("theirs"), Blobs: map[string][]byte{"b": {1}}})
	}
	from.broadcast("", "x")
	s.append(store.Commit{Session: "c", Events: texts("ours")})
	before := s.export()

	_, err := s.load(from.export())
	s.is(err, store.ErrExists)
	_, err = s.load(from.export("a") + from.export("a"))
	s.is(err, store.ErrExists)
	good := from.export("a", "b")
	_, err = s.load(good[:len(good)-5])
	s.equal("a cut export fails", err != nil, true)
	s.equal("the store", s.export(), before)
	s.lacksBlob("a", "b")

	n, err := s.load(good)
	s.equal("imported", []any{n, err}, []any{2, nil})
}
