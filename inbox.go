package errand

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/inbox"
	"github.com/errand/errand/internal/ledger"
	"github.com/errand/errand/store"
)

type (
	// InboxItem is one request for approvers: the Session in which to answer it, its
	// Asker, the Request with its Row, and later its Answer and the call's Outcome.
	// It holds nothing of the chat.
	InboxItem = ledger.Item
	// Person has somebody's ID and Name, without their claims.
	Person = ledger.Person
	// Signature is who answered a request, how and when.
	Signature = ledger.Signature
)

// InboxQuery selects a page of an inbox.
type InboxQuery struct {
	// Answered lists what the caller has answered, newest first, in place of what
	// waits for them, oldest first.
	Answered bool
	// Cursor is the Next of the page before.
	Cursor string
	// Limit is the most items, up to 1,000. Zero means 100.
	Limit int
}

// InboxPage is a page of an inbox.
type InboxPage struct {
	Items []InboxItem `json:"items"`
	// Next is the cursor of the page after this one, if there may be one.
	Next string `json:"next,omitzero"`
}

// Inbox lists the requests that wait for one of a caller's roles, except their own.
// An operator is shown all. The store must be a [store.Recorder].
func (rt *Runtime) Inbox(ctx context.Context, caller Caller, q InboxQuery) (InboxPage, error) {
	if caller.ID == "" && !caller.Operator {
		return InboxPage{}, invalid("an inbox is that of a caller with an ID, or of the operator")
	}
	from, err := q.start()
	if err != nil {
		return InboxPage{}, err
	}
	page := InboxPage{Items: []InboxItem{}}
	for lists := q.lists(caller); ; {
		records, err := rt.mergeRecords(ctx, lists, from)
		if err != nil {
			return InboxPage{}, err
		}
		for _, record := range records {
			item, err := inbox.Decode(record)
			if err != nil {
				return InboxPage{}, err
			}
			if q.Answered || inbox.Shows(caller, item) {
				page.Items = append(page.Items, item)
			}
			from.After, from.AfterID = record.Time, record.ID
			if len(page.Items) == from.Size() {
				page.Next = fmt.Sprintf("%d.%s", record.Time.UnixMicro(), record.ID)
				return page, nil
			}
		}
		if len(records) < from.Size() {
			return page, nil
		}
	}
}

func (q InboxQuery) start() (store.RecordQuery, error) {
	const most = 1000
	from := store.RecordQuery{Backward: q.Answered, Limit: q.Limit}
	if q.Limit < 0 || q.Limit > most {
		return from, invalid("a page of an inbox has 1 to %d items", most)
	}
	if q.Cursor == "" {
		return from, nil
	}
	digits, id, _ := strings.Cut(q.Cursor, ".")
	micros, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || id == "" {
		return from, invalid("%.40q is no cursor of an inbox: give the last page's, or none", q.Cursor)
	}
	from.After, from.AfterID = time.UnixMicro(micros), id
	return from, nil
}

func (q InboxQuery) lists(caller Caller) []string {
	switch {
	case q.Answered:
		return []string{ledger.AnsweredList(caller.ID, caller.Operator)}
	case caller.Operator:
		return []string{ledger.WaitingList}
	}
	return inbox.RoleLists(caller)
}

// mergeRecords returns one page of several lists.
func (rt *Runtime) mergeRecords(ctx context.Context, lists []string, q store.RecordQuery) ([]store.Record, error) {
	recorder, ok := rt.store.(store.Recorder)
	if !ok {
		return nil, fmt.Errorf("%w: the store %T is no store.Recorder", errors.ErrUnsupported, rt.store)
	}
	return inbox.Merge(ctx, recorder, lists, q)
}

// inboxRecords moves the requests that some answers close out of the inboxes, in the
// commit of those answers. The run that takes them adds the outcomes.
func (s *Session) inboxRecords(ctx context.Context, now waiting, answers []event.Event) (records []store.Record, err error) {
	open := map[string]event.ApprovalRequested{}
	for _, r := range now.open {
		if request, ok := r.Event.(event.ApprovalRequested); ok && request.Approvers != nil {
			open[r.ID] = request
		}
	}
	if len(open) == 0 {
		return nil, nil
	}
	rows := map[string]*event.Row{}
	for _, set := range now.sets {
		for i, row := range set.Rows {
			rows[row.RequestID] = &set.Rows[i]
		}
	}
	owner, err := s.rt.Caller(ctx, now.info.Owner)
	for _, e := range answers {
		answer, _ := e.(event.Answered)
		if request, ok := open[answer.RequestID]; ok {
			item := ledger.NewItem(s.id, Person{ID: owner.ID, Name: owner.Name}, request, rows[request.RequestID])
			answer.Time = time.Now().UTC()
			item.Answered(answer)
			records = append(records, item.Closed()...)
		}
	}
	return records, err
}
