package storetest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

func appending(s suite) {
	s.holds("a")
	meta := store.Meta{Title: "Title", Owner: "ada", Parent: "p"}
	events := append(texts("one"), event.Text{Header: event.Header{SessionID: "stale", Seq: 9, RunID: "run", Time: sent}, Text: "two"})
	receipt := s.append(store.Commit{Session: "a", Events: events, Meta: meta})
	s.equal("receipt", []any{receipt.Seq, receipt.Duplicate}, []any{2, false})
	s.equal("header", receipt.Events[1].Head(), event.Header{SessionID: "a", Seq: 2, RunID: "run", Time: sent})
	s.equal("the caller's event", events[1].Head().Seq, 9)
	s.equal("stored events", s.encoded(s.read("a")), s.encoded(receipt.Events))
	first := s.info("a")
	s.equal("info", first, store.Info{ID: "a", Meta: meta, Status: store.Idle, Seq: 2, Created: first.Created, Updated: first.Created})
	s.equal("created by the store's clock", time.Since(first.Created).Abs() < 10*time.Minute, true)

	tick()
	s.equal("seq after no events", s.append(store.Commit{Session: "a", Base: 1}).Seq, 2)
	s.equal("updated after no events", s.info("a").Updated, first.Updated)
	s.append(store.Commit{Session: "a", Events: texts("three"), Meta: store.Meta{Title: "Other"}})
	last := s.info("a")
	s.equal("what stays", []any{last.Meta, last.Created, last.Base}, []any{meta, first.Created, 1})
	s.equal("updated moves", last.Updated.After(first.Updated), true)

	events[0], receipt.Events[0], s.read("a")[0] = nil, nil, nil
	s.holds("a", "one", "two", "three")
	s.equal("another session's seq", s.append(store.Commit{Session: "A", Events: texts("x")}).Seq, 1)
	s.equal("infos", s.existing("a", "missing", "A", "a", ""), []string{"A", "a"})
	s.equal("infos of none", s.existing(), []string{})
}

func everyEvent(s suite) {
	var events []event.Event
	for _, e := range event.All() {
		switch e.(type) {
		case event.TextDelta, event.ThoughtDelta:
			continue
		case event.Webhook:
			e = event.Webhook{Platform: "github", Category: "issues", Payload: []byte("{\n\"id\": 12345678901234567890123}")}
		case event.Unknown:
			e = event.Unknown{Kind: "from.the.future", Fields: []byte(`{"a":[1.10]}`)}
		}
		events = append(events, event.Stamp(e, event.Header{RunID: "run", Time: sent}))
	}
	receipt := s.append(store.Commit{Session: "a", Events: events})
	s.equal("events", s.encoded(s.read("a")), s.encoded(receipt.Events))
}

func anyText(s suite) {
	longest := make([]byte, store.MaxName)
	for i := range longest { // in no pattern that an index could compress
		longest[i] = byte('!' + i*i*i%1021%90)
	}
	for _, text := range []string{"nul\x00byte", `'"; -- \x41 \ % _ $1`, "line\r\nbreak", "日本語 🙂", "007", string(longest)} {
		meta := store.Meta{Title: text, Owner: text}
		c := store.Commit{Session: text, Key: text, Meta: meta, Events: texts(text), Blobs: map[string][]byte{text: []byte(text)}}
		s.append(c)
		s.equal("duplicate", s.append(c).Duplicate, true)
		s.holds(text, text)
		s.hasBlob(text, text, text)
		s.rest(text, store.Release{Status: store.Waiting, Topics: []string{text}})
		s.equal("info", []any{s.info(text).Meta, s.info(text).Topics}, []any{meta, []string{text}})
		s.equal("list", ids(s.list(store.Query{Owner: text})), []string{text})
		before, _, _ := strings.Cut(text, "\x00")
		s.holds(before + "\x00other")
		s.ok(s.store.Delete(s.Context(), text))
	}
}

func paging(s suite) {
	var all []string
	for _, size := range []int{1, 3, 300, 2} {
		for range size {
			all = append(all, fmt.Sprint("event ", len(all)+1))
		}
		s.append(store.Commit{Session: "a", Events: texts(all[len(all)-size:]...)})
	}
	for _, after := range []int{-1, 0, 1, 2, 4, 150, 305, 306, 999} {
		for _, limit := range []int{1, 2, 7, math.MaxInt} {
			page, err := s.store.Read(s.Context(), "a", int64(after), limit)
			s.ok(err)
			rest := all[min(max(after, 0), len(all)):]
			s.equal(fmt.Sprint(limit, " after ", after), words(page), rest[:min(limit, len(rest))])
		}
	}
}

func largeEvents(s suite) {
	want := []string{"small", strings.Repeat("x", 9<<20), "last"}
	s.append(store.Commit{Session: "a", Events: texts(want...)})
	s.equal("the log is whole", slices.Equal(words(s.read("a")), want), true)
}

func (s suite) hasBlob(session, id, want string) {
	s.Helper()
	data, err := s.store.Blob(s.Context(), session, id)
	s.ok(err)
	s.equal("blob "+id, string(data), want)
}

func (s suite) lacksBlob(session, id string) {
	s.Helper()
	_, err := s.store.Blob(s.Context(), session, id)
	s.is(err, store.ErrNotFound)
}

func blobs(s suite) {
	data := strings.Repeat("\x00\xff binary", 300_000) // enough for a store to keep it in parts
	c := store.Commit{Session: "a", Blobs: map[string][]byte{"big": []byte(data), "empty": {}, "nil": nil}}
	s.append(c)
	s.append(c)
	clear(c.Blobs["big"])
	s.hasBlob("a", "big", data)
	s.hasBlob("a", "empty", "")
	s.hasBlob("a", "nil", "")
	s.lacksBlob("a", "other")
	s.lacksBlob("b", "big")
}

func keys(s suite) {
	s.append(store.Commit{Session: "a", Key: "k", Events: texts("one", "two")})
	s.append(store.Commit{Session: "a", Events: texts("three")})
	before := s.info("a")
	repeat := store.Commit{
		Session: "a", Key: "k", Events: texts("again"), Blobs: map[string][]byte{"b": {1}},
		Wake: true, Base: 1, Epoch: 77, IfSeq: new(int64(99)),
	}
	s.equal("a duplicate's receipt", s.append(repeat), store.Receipt{Seq: 2, Duplicate: true})
	s.equal("info", s.info("a"), before)
	s.holds("a", "one", "two", "three")
	s.lacksBlob("a", "b")
	s.equal("the key in another session", s.append(store.Commit{Session: "b", Key: "k"}).Duplicate, false)
	s.equal("a key at seq 0", s.append(store.Commit{Session: "b", Key: "k"}), store.Receipt{Duplicate: true})
}

func conditions(s suite) {
	c := store.Commit{Session: "a", Key: "k", Events: texts("one"), Blobs: map[string][]byte{"b": {1}}, Wake: true, IfSeq: new(int64(1))}
	s.fails(c, store.ErrConflict)
	c.Epoch = 5
	s.fails(c, store.ErrLeaseLost) // which matters more than the conflict
	s.equal("sessions", s.existing("a"), []string{})
	s.lacksBlob("a", "b")
	c.Epoch, c.IfSeq = 0, new(int64(0))
	s.equal("a failed commit used its key", s.append(c).Duplicate, false)
	c.Key = ""
	s.fails(c, store.ErrConflict)
	c.IfSeq = new(int64(1))
	s.append(c)
	s.holds("a", "one", "one")
}

func refusals(s suite) {
	epoch, tooLong := s.lease("leased", long), strings.Repeat("x", store.MaxName+1)
	for name, c := range map[string]store.Commit{
		"no session":       {Events: texts("x")},
		"a text delta":     {Session: "a", Events: append(texts("x"), event.TextDelta{})},
		"a thought delta":  {Session: "a", Events: []event.Event{event.ThoughtDelta{}}},
		"a nil event":      {Session: "a", Events: []event.Event{nil}},
		"a long id":        {Session: tooLong},
		"a long key":       {Session: "a", Key: tooLong},
		"a broken key":     {Session: "a", Key: "\xff"},
		"no epoch":         {Session: "leased", Release: &store.Release{Status: store.Idle}},
		"an unknown state": {Session: "leased", Epoch: epoch, Release: &store.Release{Status: "lost"}},
	} {
		if _, err := s.store.Append(s.Context(), c); err == nil {
			s.Errorf("a commit with %s was taken", name)
		}
	}
	if _, _, err := s.store.Broadcast(s.Context(), "", event.TextDelta{}); err == nil {
		s.Error("a delta was broadcast")
	}
	s.equal("sessions", ids(s.list(store.Query{})), []string{"leased"})
	s.equal("epoch", s.info("leased").Epoch, epoch)
	s.holds("")
}

func broadcast(s suite) {
	for id, topics := range map[string][]string{
		"exact": {"signal.order.paid"}, "prefix": {"signal.order.*"}, "twice": {"*", "signal.*", "*"}, "running": {"*"},
		"other": {"signal.order", "signal.ord*"}, "deaf": nil, "replaced": {"*"},
	} {
		s.rest(id, store.Release{Status: store.Sleeping, Topics: topics})
	}
	s.rest("replaced", store.Release{Status: store.Idle, Topics: []string{"github.*"}})
	s.append(store.Commit{Session: "exact", Events: texts("before")})
	epoch := s.lease("running", long)

	receipt, woken := s.broadcast("k", "order.paid")
	s.equal("woken", woken, []string{"exact", "prefix", "running", "twice"})
	s.equal("receipt", []any{receipt.Seq, receipt.Events[0].Head()}, []any{1, event.Header{Seq: 1, Time: sent}})
	s.equal("header", s.read("exact")[1].Head(), event.Header{SessionID: "exact", Seq: 2, Time: sent})
	s.equal("due", slices.Sorted(slices.Values(ids(s.claimDue(99, long)))), []string{"exact", "prefix", "twice"})
	s.fails(store.Commit{Session: "running", Epoch: epoch, IfSeq: new(int64(0))}, store.ErrConflict)

	s.broadcast("", "tick")
	s.broadcast("", "tick")
	receipt, woken = s.broadcast("k", "order.paid")
	s.equal("a repeat", []any{receipt, woken}, []any{store.Receipt{Seq: 1, Duplicate: true}, []string{}})
	s.holds("twice", "signal.order.paid", "signal.tick", "signal.tick")
	s.holds("other")

	s.ok(s.store.Delete(s.Context(), "twice"))
	_, woken = s.broadcast("", "tock")
	s.equal("woken after a deletion", woken, []string{"running"})
	s.holds("", "signal.order.paid", "signal.tick", "signal.tick", "signal.tock")
	s.equal("sessions", len(s.list(store.Query{})), 6)
	s.is(s.store.Delete(s.Context(), ""), store.ErrNotFound)
}
