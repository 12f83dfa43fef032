// Package inbox reads what waits for an approver, from the records that package ledger writes.
package inbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/store"
)

// RoleLists names the lists of the requests that wait for a caller's roles.
func RoleLists(caller event.Caller) (lists []string) {
	for _, role := range caller.Roles {
		lists = append(lists, ledger.RoleList(role))
	}
	return lists
}

// Shows reports whether a caller is shown an item of one of their lists that wait.
func Shows(caller event.Caller, item ledger.Item) bool {
	return shows(caller, item.Asker.ID, item.Request.ExpiresAt, time.Now())
}

func shows(caller event.Caller, asker string, expires, now time.Time) bool {
	return !fold.Request{Expires: expires}.Expired(now) && (caller.Operator || asker != caller.ID)
}

// CardOf names what one gesture answers: a request's change set, or else the request itself.
func CardOf(request event.ApprovalRequested) string { return cmp.Or(request.SetID, request.RequestID) }

// Decode returns the item that a record holds.
func Decode(record store.Record) (ledger.Item, error) {
	item, err := ledger.Decode[ledger.Item](record)
	if err != nil {
		return item, fmt.Errorf("the request %s in the inbox is damaged: %w", record.ID, err)
	}
	return item, nil
}

// Merge returns one page of several lists.
func Merge(ctx context.Context, from store.Recorder, lists []string, q store.RecordQuery) ([]store.Record, error) {
	merged, err := gather(lists, func(list string) ([]store.Record, error) {
		q.List = list
		return from.Records(ctx, q)
	})
	if q.Backward {
		slices.Reverse(merged)
	}
	return merged[:min(len(merged), q.Size())], err
}

// gather reads from several lists, and puts the records in order. One that is in two counts once.
func gather(lists []string, read func(list string) ([]store.Record, error)) (all []store.Record, err error) {
	for _, list := range lists {
		records, err := read(list)
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	slices.SortFunc(all, store.Record.Compare)
	return slices.CompactFunc(all, func(a, b store.Record) bool { return a.ID == b.ID }), nil
}
