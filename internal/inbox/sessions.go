package inbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/store"
)

// A Place is where a session stands in an inbox. The zero value is the inbox's start.
type Place struct {
	Time    time.Time
	Session string
}

// Compare puts the newest first, as [store.Store.List] does.
func (p Place) Compare(other Place) int {
	return cmp.Or(other.Time.Compare(p.Time), cmp.Compare(other.Session, p.Session))
}

// An Entry is all that waits for an approver in one session, oldest first.
// Its time is that of the oldest.
type Entry struct {
	Place
	Items []ledger.Item
}

// maxBatch bounds the records that one query reads of a list.
const maxBatch = 1000

// Sessions returns an approver's first n entries after a place.
//
// It goes back through their lists from that place, and reads the whole entry of each
// session that it meets. The record that it met may not be the session's oldest, so it
// goes on until n entries are newer than all that it has yet to meet.
func Sessions(ctx context.Context, from store.Recorder, caller event.Caller, after Place, n int) ([]Entry, error) {
	q := store.RecordQuery{Backward: true, Limit: n + 1}
	if !after.Time.IsZero() {
		q.After = after.Time.Add(time.Microsecond) // other sessions may have the same time
	}
	var entries []Entry
	for met := map[string]bool{}; ; q.Limit = min(2*q.Limit, maxBatch) {
		records, err := Merge(ctx, from, RoleLists(caller), q)
		if err != nil {
			return nil, err
		}
		var sessions []string
		for _, record := range records {
			if !met[record.Group] {
				met[record.Group], sessions = true, append(sessions, record.Group)
			}
			q.After, q.AfterID = record.Time, record.ID
		}
		found, err := entriesOf(ctx, from, caller, sessions)
		if err != nil {
			return nil, err
		}
		for _, entry := range found {
			if after.Time.IsZero() || entry.Compare(after) > 0 {
				entries = append(entries, entry)
			}
		}
		slices.SortFunc(entries, func(a, b Entry) int { return a.Compare(b.Place) })
		if len(records) < q.Limit || len(entries) >= n && entries[n-1].Time.After(q.After) {
			return entries[:min(len(entries), n)], nil
		}
	}
}

// entriesOf returns the entries of those of some sessions in which anything waits for the caller.
func entriesOf(ctx context.Context, from store.Recorder, caller event.Caller, sessions []string) (map[string]Entry, error) {
	if len(sessions) == 0 {
		return nil, nil
	}
	records, err := gather(RoleLists(caller), func(list string) ([]store.Record, error) { return from.GroupRecords(ctx, list, sessions...) })
	if err != nil {
		return nil, err
	}
	entries := map[string]Entry{}
	for _, record := range records {
		item, err := Decode(record)
		if err != nil {
			return nil, err
		}
		if !Shows(caller, item) {
			continue
		}
		entry, known := entries[item.Session]
		if !known {
			entry.Place = Place{record.Time.UTC(), item.Session}
		}
		entry.Items = append(entry.Items, item)
		entries[item.Session] = entry
	}
	return entries, nil
}
