package storetest

import (
	"bytes"
	"slices"
	"time"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

// record is one that session has put in a list, some hours after the texts were sent.
func record(list, id, session, owner string, hours int) store.Record {
	at := sent.Add(time.Duration(hours) * time.Hour)
	return store.Record{List: list, ID: id, Time: at, Updated: at, Session: session, Owner: owner, Lasting: true, Data: []byte(id)}
}

func (s suite) put(records ...store.Record) {
	s.Helper()
	for _, r := range records {
		s.append(store.Commit{Session: r.Session, Meta: store.Meta{Owner: r.Owner}, Records: []store.Record{r}})
	}
}

// listed returns the data of a whole list, which it reads two records at a time.
func (s suite) listed(q store.RecordQuery) (data []string) {
	s.Helper()
	for q.Limit = 2; ; {
		page, err := need[store.Recorder](s).Records(s.Context(), q)
		s.ok(err)
		if len(page) == 0 {
			return data
		}
		for _, r := range page {
			data, q.After, q.AfterID = append(data, string(r.Data)), r.Time, r.ID
		}
	}
}

func (s suite) lists(list string, want ...string) {
	s.Helper()
	s.equal("the list "+list, s.listed(store.RecordQuery{List: list}), want)
}

func records(s suite) {
	s.put(record("l", "c", "s", "", 2), record("l", "b", "s", "", 1), record("l", "a", "s", "", 1), record("l", "d", "s", "", 0), record("m", "x", "s", "", 1))
	s.lists("l", "d", "a", "b", "c")
	s.equal("backward", s.listed(store.RecordQuery{List: "l", Backward: true}), []string{"c", "b", "a", "d"})
	s.equal("from a time", s.listed(store.RecordQuery{List: "l", After: sent.Add(time.Hour)}), []string{"a", "b", "c"})

	moved := record("l", "d", "s", "", 3)
	moved.Data = []byte("new")
	s.append(store.Commit{Session: "s", Key: "once", Records: []store.Record{record("l", "d", "s", "", 1), moved, {List: "l", ID: "b"}, {List: "l", ID: "none"}}})
	s.lists("l", "a", "c", "new")

	// A commit that does not count writes none.
	late := []store.Record{record("l", "late", "s", "", 9)}
	s.append(store.Commit{Session: "s", Key: "once", Records: late})
	s.fails(store.Commit{Session: "s", IfSeq: new(int64(7)), Records: late}, store.ErrConflict)
	s.lists("l", "a", "c", "new")
}

func recordGroups(s suite) {
	recorder := need[store.Recorder](s)
	in := func(group, list, id, session string) store.Record {
		r := record(list, id, session, "", 0)
		r.Group, r.Lasting = group, false
		return r
	}
	s.put(in("g", "l", "a", "s"), in("g", "l", "b", "s"), in("g", "l", "moved", "s"), in("g", "l", "removed", "s"), in("g", "m", "elsewhere", "s"),
		in("", "l", "alone", "s"), in("deleted", "l", "c", "gone"), in("other", "l", "d", "s"), in("h", "l", "moved", "s"))
	s.ok(recorder.PutRecords(s.Context(), store.Record{List: "l", ID: "removed"}))
	s.ok(s.store.Delete(s.Context(), "gone"))

	groups, err := recorder.RecordGroups(s.Context(), "l")
	s.ok(err)
	slices.Sort(groups["g"])
	s.equal("the groups", groups, map[string][]string{"g": {"a", "b"}, "h": {"moved"}, "other": {"d"}})

	found, err := recorder.GroupRecords(s.Context(), "l", "g", "h", "g", "deleted", "")
	s.ok(err)
	var got []string
	for _, r := range found {
		got = append(got, r.Group+" "+string(r.Data))
	}
	slices.Sort(got)
	s.equal("their records", got, []string{"g a", "g b", "h moved"})
}

func recordsErased(s suite) {
	eraser, brief := need[store.Eraser](s), record("l", "brief", "a1", "ada", 0)
	brief.Lasting = false
	s.put(brief, record("l", "ada", "a1", "ada", 1), record("l", "bob", "b1", "bob", 2), record("l", "bot", "chat", "bot", 3),
		record("l", "nobody", "n1", "", 4), record("l", "other", "chat2", "bot", 5), record(driver.OwnList("ada"), "signed", "b1", "bob", 6))
	s.ok(s.store.Delete(s.Context(), "a1"))
	s.ok(s.store.Delete(s.Context(), "n1"))
	s.lists("l", "ada", "bob", "bot", "nobody", "other")
	_, err := eraser.Erase(s.Context(), "ada", "chat")
	s.ok(err)
	s.lists("l", "bob", "nobody", "other")
	s.ok(need[store.Recorder](s).PutRecords(s.Context(), store.Record{List: "l", ID: "nobody"}, record("l", "apart", "none", "", 7)))
	s.lists("l", "bob", "other", "apart")
	s.lists(driver.OwnList("ada"))
}

func recordsExpire(s suite) {
	need[store.Pruner](s)
	waiting, revised := record("l", "waiting", "s", "", 0), record("l", "revised", "s", "", 1)
	waiting.Lasting, revised.Updated = false, sent.Add(9*time.Hour)
	s.put(waiting, revised, record("l", "old", "s", "", 2), record("l", "new", "s", "", 8))
	_, err := store.Prune(s.Context(), s.store, sent.Add(5*time.Hour))
	s.ok(err)
	s.lists("l", "waiting", "revised", "new")
}

func recordsExported(s suite) {
	need[store.Archiver](s)
	need[store.Recorder](s)
	s.put(record("l", "gone", "s1", "ada", 0), record("l", "kept", "s2", "bob", 1))
	s.ok(s.store.Delete(s.Context(), "s1"))
	for _, test := range []struct{ sessions, want []string }{{nil, []string{"gone", "kept"}}, {[]string{"s2"}, []string{"kept"}}} {
		var first bytes.Buffer
		copied := suite{s.T, s.open(s.T), s.open}
		s.ok(store.Export(s.Context(), s.store, &first, test.sessions...))
		_, err := store.Import(s.Context(), copied.store, bytes.NewReader(first.Bytes()))
		s.ok(err)
		copied.lists("l", test.want...)
		_, err = need[store.Eraser](copied).Erase(s.Context(), "bob")
		s.ok(err)
		copied.lists("l", test.want[:len(test.want)-1]...)
	}
}
