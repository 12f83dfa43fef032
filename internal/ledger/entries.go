// Package ledger folds a session's events into the records that are kept beside its
// log: the audit record of each write, and the inboxes of approvers.
package ledger

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/driver"
)

// The lists that belong to nobody in particular.
const (
	AuditList = "audit"
	// WaitingList has every request that waits for approvers.
	WaitingList = "waiting"
)

// RoleList names the list of the requests that wait for a role.
func RoleList(role string) string { return "role:" + role }

// AnsweredList names the list of the requests that somebody has answered.
func AnsweredList(id string, operator bool) string {
	if operator {
		return "operator"
	}
	return driver.OwnList(id)
}

// Person names somebody, without their claims.
type Person struct {
	ID   string `json:"id,omitzero"`
	Name string `json:"name,omitzero"`
}

// Signature is who answered a request, and how.
type Signature struct {
	Person
	RequestID string         `json:"request_id,omitzero"`
	Operator  bool           `json:"operator,omitzero"`
	Decision  event.Decision `json:"decision"`
	// Roles are those that the request was for, if it was for approvers.
	Roles []string `json:"roles,omitempty"`
	// Always says that the answer was an earlier one, which allowed the tool for the session.
	Always bool      `json:"always,omitzero"`
	Reason string    `json:"reason,omitzero"`
	Time   time.Time `json:"time,omitzero"`
}

func signature(request event.ApprovalRequested, answer event.Answered) Signature {
	return Signature{
		Person: Person{ID: answer.Caller, Name: answer.By}, RequestID: answer.RequestID, Operator: answer.Operator,
		Decision: answer.Decision, Roles: request.Approvers, Reason: answer.Reason, Time: answer.Time,
	}
}

// Waiting is the outcome of a write that has been neither sent nor ended.
const Waiting event.CallStatus = "waiting"

// Write is the audit record of one write.
type Write struct {
	// Time is when it was first proposed.
	Time    time.Time `json:"time"`
	Session string    `json:"session"`
	SetID   string    `json:"set_id"`
	event.Action
	Agent string `json:"agent,omitzero"`
	// Asker has the ID of the session's owner.
	Asker   Person `json:"asker"`
	Summary string `json:"summary"`
	Subject string `json:"subject,omitzero"`
	// Arguments are the last that were shown or sent. Those over [event.InlineLimit]
	// are left out, and Digest is their SHA-256.
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Digest    string         `json:"digest,omitzero"`
	// Answers lists every approval and denial, in order. A write that needed none has none.
	Answers []Signature `json:"answers,omitempty"`
	// Target is where it was sent, and as whom.
	Target event.Target `json:"target,omitzero"`
	Sent   time.Time    `json:"sent,omitzero"`
	// Outcome is "waiting" until it is sent, and "unknown" from then until its result is stored.
	Outcome    event.CallStatus `json:"outcome"`
	HTTPStatus int              `json:"http_status,omitzero"`
	Error      string           `json:"error,omitzero"`
	Ended      time.Time        `json:"ended,omitzero"`
}

// Removals returns the records that erase a write, also from its approvers' lists.
func Removals(w Write) []store.Record {
	records := []store.Record{{List: AuditList, ID: w.CallID}}
	for _, s := range w.Answers {
		if s.Roles != nil {
			records = append(records, store.Record{List: AnsweredList(s.ID, s.Operator), ID: s.RequestID})
		}
	}
	return records
}

// Item is one request for approvers. It holds nothing of the chat.
type Item struct {
	// Session is where to answer it.
	Session string                  `json:"session"`
	Asker   Person                  `json:"asker"`
	Request event.ApprovalRequested `json:"request"`
	// Row describes a write. The rows of one set share Request.SetID.
	Row *event.Row `json:"row,omitzero"`
	// Answer is set once the request is answered, and Outcome once its call has ended.
	Answer  *Signature       `json:"answer,omitzero"`
	Outcome event.CallStatus `json:"outcome,omitzero"`
}

// NewItem returns the item of a request in a root session or beneath it.
func NewItem(root string, asker Person, request event.ApprovalRequested, row *event.Row) *Item {
	request.Header = event.Header{Time: request.Time} // the rest would tell how long the chat is
	return &Item{Session: root, Asker: asker, Request: request, Row: row}
}

// Answered notes the request's answer.
func (i *Item) Answered(answer event.Answered) { i.Answer = new(signature(i.Request, answer)) }

// lists names those that hold the item while it waits.
func (i *Item) lists() []string {
	lists := []string{WaitingList}
	for _, role := range i.Request.Approvers {
		lists = append(lists, RoleList(role))
	}
	return lists
}

// waitingID names the item in those lists. It keeps the rows of a set in order, so that
// the record's time can be the very one by which an inbox is sorted.
func (i *Item) waitingID() string {
	number := 0
	// A call that is asked about again keeps its old row, which an answer knows nothing of.
	if i.Row != nil && i.Row.RequestID == i.Request.RequestID {
		number = i.Row.Number
	}
	return fmt.Sprintf("%07d.%s", number, i.Request.RequestID)
}

// waiting returns the records of an item that waits. They go with the session that
// asks, and are grouped by the one in which to answer.
func (i *Item) waiting(session string) (records []store.Record) {
	record := store.Record{ID: i.waitingID(), Time: i.Request.Time, Session: session, Owner: i.Asker.ID, Group: i.Session, Data: encode(i)}
	for _, record.List = range i.lists() {
		records = append(records, record)
	}
	return records
}

// Closed returns the records that take an item out of the lists that wait, and
// put it in that of the approver who answered it, if any did.
func (i *Item) Closed() (records []store.Record) {
	for _, list := range i.lists() {
		records = append(records, store.Record{List: list, ID: i.waitingID()})
	}
	if a := i.Answer; a != nil && (a.Operator || a.ID != "" && a.ID != i.Asker.ID) {
		records = append(records, store.Record{
			List: AnsweredList(a.ID, a.Operator), ID: i.Request.RequestID, Time: inRowOrder(a.Time, i.Row), Updated: time.Now(),
			Session: i.Session, Owner: i.Asker.ID, Lasting: true, Data: encode(i),
		})
	}
	return records
}

// inRowOrder tells apart the rows of a set, which all have the same time.
func inRowOrder(at time.Time, row *event.Row) time.Time {
	if row == nil {
		return at
	}
	return at.Add(time.Duration(row.Number) * time.Microsecond)
}

// Text is kept even when it is not well formed, as in events.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// encode cannot fail for what comes from events that can be stored, and the commit has those too.
func encode(value any) []byte {
	data, _ := json.Marshal(value, lenient)
	return data
}

// Decode reads a record's data.
func Decode[T Write | Item](record store.Record) (value T, err error) {
	err = json.Unmarshal(record.Data, &value, lenient)
	return value, err
}
