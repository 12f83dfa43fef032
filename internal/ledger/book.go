package ledger

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/store"
)

// A Book follows one session's open calls. The run that holds the session stores
// its [Book.Records] with each commit, so no write is sent without its record.
// The zero value is ready.
type Book struct {
	open map[string]*call
	// changed holds the calls whose records differ from those stored.
	changed []*call
	// sender is who last asked for anything, by their own account.
	sender string
}

// A call is a write, or a read that waits for approvers.
type call struct {
	write   *Write // nil for a read
	placed  time.Time
	row     *event.Row
	request event.ApprovalRequested // the latest
	// items are its requests for approvers, of which only the last can still wait.
	items   []*Item
	sender  string
	changed bool
}

// Apply takes in the next event.
func (b *Book) Apply(e event.Event) {
	switch e := e.(type) {
	case event.Text:
		b.sender = e.Sender
	case event.CallRequested:
		b.sender = cmp.Or(e.By, b.sender)
	case event.ChangesProposed:
		for i := 0; i < len(e.Rows) && e.Path == ""; i++ { // a sub-agent keeps its own book
			b.propose(e, &e.Rows[i])
		}
	case event.ApprovalRequested:
		if e.Path == "" && (e.Approvers != nil || b.open[e.CallID] != nil) {
			b.ask(e)
		}
	case event.Answered:
		b.answer(e)
	case event.CallStarted:
		if c := b.open[e.CallID]; c != nil && c.write != nil {
			b.touch(e.CallID).write.setArguments(e.Arguments)
			c.write.Sent, c.write.Outcome = e.Time, event.CallUnknown
		}
	case event.CallRejected:
		b.end(event.CallEnded{Header: e.Header, Action: e.Action, Status: event.CallFailed, Error: e.Reason})
	case event.CallEnded:
		b.end(e)
	}
}

// touch returns an open call, which it makes if need be, as one that has changed.
func (b *Book) touch(id string) *call {
	if b.open == nil {
		b.open = map[string]*call{}
	}
	c := cmp.Or(b.open[id], &call{sender: b.sender})
	if !c.changed {
		b.open[id], c.changed, b.changed = c, true, append(b.changed, c)
	}
	return c
}

func (b *Book) propose(set event.ChangesProposed, row *event.Row) {
	c := b.touch(row.CallID)
	if c.write == nil {
		c.write, c.placed = &Write{Time: set.Time, SetID: set.SetID, Agent: set.Agent, Outcome: Waiting}, inRowOrder(set.Time, row)
	}
	w := c.write
	c.row, w.Action, w.Summary, w.Subject, w.Target = row, row.Action, row.Summary, row.Subject, row.Target
	w.setArguments(row.Arguments)
	if row.AllowedBy != "" {
		w.Answers = append(w.Answers, Signature{Person: Person{Name: row.AllowedBy}, Decision: event.Approve, Always: true})
	}
}

func (b *Book) ask(request event.ApprovalRequested) {
	c := b.touch(request.CallID)
	c.request = request
	if c.write != nil {
		c.write.setArguments(request.Arguments)
	}
	if request.Approvers != nil {
		c.items = append(c.items, NewItem("", Person{}, request, c.row))
	}
}

func (b *Book) answer(answer event.Answered) {
	if answer.SetID == answer.RequestID && answer.Reason != "" { // the set's answer has the reason of its rows'
		for _, c := range b.changed {
			c.explain(answer)
		}
	}
	c := b.open[answer.CallID]
	if c == nil || c.request.RequestID != answer.RequestID {
		return
	}
	b.touch(answer.CallID)
	if c.write != nil {
		c.write.Answers = append(c.write.Answers, signature(c.request, answer))
	}
	if c.request.Approvers != nil {
		c.items[len(c.items)-1].Answered(answer)
	}
}

func (c *call) explain(whole event.Answered) {
	if c.request.SetID != whole.SetID || c.write == nil || len(c.write.Answers) == 0 {
		return
	}
	last := &c.write.Answers[len(c.write.Answers)-1]
	if last.ID != whole.Caller || last.Reason != "" {
		return
	}
	last.Reason = whole.Reason
	if c.request.Approvers != nil {
		c.items[len(c.items)-1].Answer = last
	}
}

func (b *Book) end(ended event.CallEnded) {
	if b.open[ended.CallID] == nil {
		return
	}
	c := b.touch(ended.CallID)
	delete(b.open, ended.CallID)
	for _, item := range c.items {
		item.Outcome = ended.Status
	}
	if w := c.write; w != nil {
		w.Outcome, w.HTTPStatus, w.Error, w.Ended = ended.Status, ended.HTTPStatus, clip.Text(ended.Error, 500), ended.Time
	}
}

func (w *Write) setArguments(arguments jsontext.Value) {
	w.Arguments, w.Digest = arguments, ""
	if len(arguments) > event.InlineLimit {
		w.Arguments, w.Digest = nil, fmt.Sprintf("%x", sha256.Sum256(arguments))
	}
}

// Records returns what has changed since [Book.Stored], for a session, the root
// of its tree, and its owner.
func (b *Book) Records(session, root string, owner event.Caller) (records []store.Record) {
	for _, c := range b.changed {
		asker := Person{ID: owner.ID, Name: cmp.Or(owner.Name, c.sender)}
		if owner.ID == "" { // the claims are everybody's who has no owner, so a sender's name says more
			asker.Name = cmp.Or(c.sender, owner.Name)
		}
		if w := c.write; w != nil {
			w.Session, w.Asker = root, asker
			records = append(records, store.Record{
				List: AuditList, ID: w.CallID, Time: c.placed, Updated: time.Now(), Session: root, Owner: owner.ID, Lasting: true, Data: encode(w),
			})
		}
		for _, item := range c.items {
			item.Session, item.Asker = root, asker
			if item.Answer == nil && item.Outcome == "" && item.Request.RequestID == c.request.RequestID {
				records = append(records, item.waiting(session)...)
			} else {
				records = append(records, item.Closed()...)
			}
		}
	}
	return records
}

// Stored says that the records are in the store, as they are with each event of a run.
func (b *Book) Stored() {
	for _, c := range b.changed {
		c.changed = false
	}
	b.changed = nil
}
