package sqlstore

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

const (
	selectRecords = "SELECT list, id, placed, updated, session, owner, in_group, lasting, data FROM errand_records"
	deleteRecord  = "DELETE FROM errand_records WHERE list = $1 AND id = $2"
	// grouped spells out the condition of the index by group.
	grouped = " WHERE list = $1 AND in_group <> ''"
)

func collectRecords(records *[]store.Record) func(Row) error {
	return func(row Row) error {
		var r store.Record
		var placed, updated, lasting int64
		err := row.Scan(&r.List, &r.ID, &placed, &updated, &r.Session, &r.Owner, &r.Group, &lasting, &r.Data)
		r.Time, r.Updated, r.Lasting, r.Data = fromMicros(placed), fromMicros(updated), lasting == 1, notNull(r.Data)
		*records = append(*records, r)
		return err
	}
}

// putRecords replaces or removes records. Of several with one name, the last counts.
func (t *txn) putRecords(records []store.Record) {
	var added []store.Record
	seen := map[[2]string]bool{}
	for _, r := range slices.Backward(records) {
		name := [2]string{r.List, r.ID}
		if seen[name] {
			continue
		}
		seen[name] = true
		t.Exec(deleteRecord, r.List, r.ID)
		if r.Data != nil {
			added = append(added, r)
		}
	}
	for _, r := range added {
		var lasting int64
		if r.Lasting {
			lasting = 1
		}
		t.Exec("INSERT INTO errand_records VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
			r.List, r.ID, micros(r.Time), micros(r.Updated), r.Session, r.Owner, r.Group, lasting, r.Data)
	}
}

// eraseRecords erases an owner's records, and those of some sessions that go with them.
func (t *txn) eraseRecords(owner string, sessions []store.Info) {
	if owner != "" {
		t.Exec("DELETE FROM errand_records WHERE owner = $1", owner)
		t.Exec("DELETE FROM errand_records WHERE list = $1", driver.OwnList(owner))
	}
	for _, info := range sessions {
		if info.Owner != owner || owner == "" {
			t.Exec("DELETE FROM errand_records WHERE owner = $1 AND session = $2", info.Owner, info.ID)
		}
	}
}

// recordsOf returns a session's records, or all if it is session "".
func recordsOf(c Conn, info store.Info) (records []store.Record, err error) {
	if info.ID == "" {
		c.Query(collectRecords(&records), selectRecords+" WHERE list > $1", "")
	} else {
		c.Query(collectRecords(&records), selectRecords+" WHERE owner = $1 AND session = $2", info.Owner, info.ID)
	}
	err = c.Flush()
	return records, err
}

// Records implements [store.Recorder].
func (s *Store) Records(ctx context.Context, q store.RecordQuery) (records []store.Record, err error) {
	after, beyond := micros(q.After), "> ($2, $3) ORDER BY placed, id"
	if q.Backward {
		beyond = "< ($2, $3) ORDER BY placed DESC, id DESC"
	}
	if q.Backward && after == 0 {
		after = math.MaxInt64
	}
	err = s.db.Do(ctx, Read, func(c Conn) error {
		records = nil
		c.Query(collectRecords(&records), selectRecords+" WHERE list = $1 AND (placed, id) "+beyond+" LIMIT CAST($4 AS BIGINT)",
			q.List, after, q.AfterID, int64(q.Size()))
		return nil
	})
	return records, err
}

// RecordGroups implements [store.Recorder].
func (s *Store) RecordGroups(ctx context.Context, list string) (groups map[string][]string, err error) {
	err = s.db.Do(ctx, Read, func(c Conn) error {
		groups = map[string][]string{}
		c.Query(func(row Row) error {
			var group, id string
			err := row.Scan(&group, &id)
			groups[group] = append(groups[group], id)
			return err
		}, "SELECT in_group, id FROM errand_records"+grouped, list)
		return nil
	})
	return groups, err
}

// GroupRecords implements [store.Recorder].
func (s *Store) GroupRecords(ctx context.Context, list string, groups ...string) (records []store.Record, err error) {
	err = s.db.Do(ctx, Read, func(c Conn) error {
		records = nil
		for _, group := range slices.Compact(slices.Sorted(slices.Values(groups))) {
			c.Query(collectRecords(&records), selectRecords+grouped+" AND in_group = $2", list, group)
		}
		return nil
	})
	return records, err
}

// PutRecords implements [store.Recorder].
func (s *Store) PutRecords(ctx context.Context, records ...store.Record) error {
	if err := driver.CheckRecords(records); err != nil {
		return err
	}
	return s.transact(ctx, func(t *txn) error {
		t.putRecords(records)
		return nil
	})
}

// ExpireRecords implements [store.Recorder].
func (s *Store) ExpireRecords(ctx context.Context, before time.Time) error {
	// The rows go a few at a time, so that other writers get their turn.
	const expired = " FROM errand_records WHERE lasting = 1 AND updated < $1"
	for round := 0; ; round++ {
		var through int64
		err := s.db.Do(ctx, Write, func(c Conn) error {
			c.Query(Into(&through), "SELECT COALESCE(max(updated), -1) FROM (SELECT updated"+expired+" ORDER BY updated LIMIT 1000) AS batch", micros(before))
			if err := c.Flush(); err != nil {
				return err
			}
			c.Exec("DELETE"+expired, through+1)
			return nil
		})
		switch {
		case err != nil || through < 0 && round == 0:
			return err
		case through < 0:
			return s.scrub(ctx, true)
		}
	}
}
