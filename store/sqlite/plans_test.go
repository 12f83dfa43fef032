package sqlite

import (
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/internal/sqlstore"
)

// However many sessions wait, no call may pass over them. With no statistics
// SQLite plans for an empty store as it does for a full one.
func TestEveryStatementUsesAnIndex(t *testing.T) {
	ctx := t.Context()
	s, err := Open(ctx, filepath.Join(t.TempDir(), "errand.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var errs []error
	note := func(_ any, err error) { errs = append(errs, err) }
	note(nil, s.Subscribe(ctx, store.Subscription{Name: "n", Events: []string{"*"}}))
	note(s.Append(ctx, store.Commit{Session: "a", Key: "k", Wake: true, Blobs: map[string][]byte{"b": {1}}}))
	note(s.ClaimDue(ctx, "", 1, 0))
	note(s.ClaimDue(ctx, "shop", 1, 0))
	info, _, err := s.Claim(ctx, "a", time.Hour)
	note(nil, err)
	note(s.Append(ctx, store.Commit{Session: "a", Epoch: info.Epoch, Release: &store.Release{Topics: []string{"*"}}}))
	_, _, err = s.Broadcast(ctx, "k", event.Signal{Topic: "x"})
	note(nil, err)
	note(s.Append(ctx, store.Commit{Session: "a", Events: []event.Event{event.Text{}}}))
	note(s.Blob(ctx, "a", "b"))
	for _, q := range []store.Query{{}, {Status: store.Waiting}, {Owner: "o"}, {Owner: "o", Status: store.Waiting}, {Parent: "p", Owner: "o"}} {
		note(s.List(ctx, q))
	}
	note(nil, store.Export(ctx, s, io.Discard))
	note(s.Append(ctx, store.Commit{Session: "a", Records: []store.Record{{List: "l", ID: "r", Session: "a", Time: time.Now(), Data: []byte{1}}}}))
	note(s.Records(ctx, store.RecordQuery{List: "l"}))
	note(s.Records(ctx, store.RecordQuery{List: "l", Backward: true}))
	note(s.RecordGroups(ctx, "l"))
	note(s.GroupRecords(ctx, "l", "g"))
	note(nil, s.ExpireRecords(ctx, time.Now()))
	note(s.Orphans(ctx))
	note(nil, s.TrimBroadcasts(ctx, 1))
	due, err := s.DueEntries(ctx, "n", "", 1)
	note(nil, errors.Join(err, s.Settle(ctx, "n", store.Outcome{Entry: due[0]}), s.ResumeSubscriber(ctx, "n")))
	note(s.Subscribers(ctx))
	note(nil, s.Delete(ctx, "a"))
	note(nil, s.Unsubscribe(ctx, "n"))
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}

	writer := <-s.db.writer
	s.db.writer <- writer
	var statements []string
	for _, c := range append(s.db.idle, writer) {
		for statement := range c.prepared {
			if strings.Contains(statement, " errand_") && !strings.Contains(statement, "CREATE") {
				statements = append(statements, statement)
			}
		}
	}
	if len(statements) < 25 {
		t.Fatalf("only %d statements were seen", len(statements))
	}
	scan := regexp.MustCompile(`SCAN (errand_|child|[lbs]\b)|AUTOMATIC`)
	for _, statement := range statements {
		var plan string
		if err := s.db.Do(ctx, sqlstore.Read, func(c sqlstore.Conn) error {
			c.Query(func(r sqlstore.Row) error {
				var step string
				err := r.Scan(new(int64), new(int64), new(int64), &step)
				plan += step + "\n"
				return err
			}, "EXPLAIN QUERY PLAN "+statement, make([]any, 13)...)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		pages, byOwner := strings.Contains(statement, "(updated, id) <"), strings.Contains(statement, "owner = $4")
		sortsDue := strings.Contains(statement, "ORDER BY due_at") && !strings.Contains(plan, "errand_outbox_due")
		readsList := strings.Contains(statement, "in_group <>") && !strings.Contains(plan, "errand_records_by_group")
		if sortsDue || readsList || scan.MatchString(plan) || pages && !strings.Contains(plan, "status=? AND (updated,id)<") || byOwner && !strings.Contains(plan, "by_owner") {
			t.Errorf("%s\nhas the plan\n%s", statement, plan)
		}
	}
}
