package agui

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
)

// branchComponent marks, in a thread's first session, another that has taken the thread over.
const branchComponent = "thread.forked"

// BranchMark is the event that sends a thread's later runs to a fork.
func BranchMark(session string) event.Event {
	props, _ := json.Marshal(map[string]string{"session_id": session}) // ids are valid text
	return event.Component{Component: branchComponent, Props: props}
}

// Thread is a fold that compares a session's log with a client's history. Its zero value is ready.
type Thread struct {
	// Branches are the sessions that the thread was forked into, oldest first.
	Branches []string

	// said holds the seq of each message by its id, and users those of people, in order.
	said  map[string]int64
	users []userMessage
	// requests is by the id of a request or of its set, and byCall has each call's latest.
	requests map[string]*request
	byCall   map[string]*request
	// answers holds the seq of each answer that a person gave, and steps that of each message with calls.
	answers, steps []int64
}

type userMessage struct {
	seq int64
	// run is the id of the AG-UI run that brought it, if one did.
	run string
}

type request struct {
	id, setID string
	forPage   bool
	// closed is the seq of its answer, or of the result that came in place of one.
	closed   int64
	decision event.Decision
}

// Apply takes in the next event.
func (t *Thread) Apply(e event.Event) {
	if t.said == nil {
		t.said, t.requests, t.byCall = map[string]int64{}, map[string]*request{}, map[string]*request{}
	}
	switch e := e.(type) {
	case event.Message:
		t.said[e.MessageID] = e.Seq
		if len(e.Calls) > 0 {
			t.steps = append(t.steps, e.Seq)
		}
	case event.ApprovalRequested:
		t.ask(e.CallID, &request{id: e.RequestID, setID: e.SetID})
	case event.InputRequested:
		t.ask(e.CallID, &request{id: e.RequestID, forPage: e.ForPage})
	case event.Answered:
		t.close(t.requests[e.RequestID], e.Seq, e.Decision)
		if e.RunID == "" {
			t.answers = append(t.answers, e.Seq)
		}
	case event.CallEnded:
		t.close(t.byCall[e.CallID], e.Seq, "")
	case event.Forked:
		t.Branches = nil // those were the forks of the session that it was copied from
	case event.Component:
		if id, ok := jsonptr.Get(e.Props, "/session_id"); ok && e.Component == branchComponent && e.RunID == "" {
			t.Branches = append(t.Branches, jsonptr.Text(id))
		}
	default:
		// A message with files is several events under one id.
		if origin := fold.OriginOf(e); origin.Human && (origin.ID == "" || t.said[origin.ID] == 0) {
			t.said[origin.ID], t.users = e.Head().Seq, append(t.users, userMessage{e.Head().Seq, origin.Request})
			delete(t.said, "")
		}
	}
}

func (t *Thread) ask(callID string, r *request) {
	t.requests[r.id], t.byCall[callID] = r, r
	if r.setID != "" && t.requests[r.setID] == nil {
		t.requests[r.setID] = &request{id: r.setID}
	}
}

// close ends a request. A set counts as approved if any of its rows was.
func (t *Thread) close(r *request, seq int64, decision event.Decision) {
	if r == nil || r.closed != 0 {
		return
	}
	r.closed, r.decision = seq, decision
	if set := t.requests[r.setID]; set != nil {
		set.closed = cmp.Or(set.closed, seq)
		if set.decision != event.Approve {
			set.decision = cmp.Or(decision, set.decision)
		}
	}
}

// Has reports whether the session has a message.
func (t *Thread) Has(messageID string) bool { return t.said[messageID] != 0 }

// Before returns the seq before a message that the session has.
func (t *Thread) Before(messageID string) int64 { return t.said[messageID] - 1 }

// Shared returns the index and the seq of the last of the client's messages that the session has, or -1 and 0.
func (t *Thread) Shared(in Input) (index int, seq int64) {
	for i, m := range slices.Backward(in.Messages) {
		if t.Has(m.ID) {
			return i, t.said[m.ID]
		}
	}
	return -1, 0
}

// ForkAt reports whether the client has gone back in the conversation, and to which seq.
// Settled says that the session's latest work has ended well, or was stopped.
func (t *Thread) ForkAt(in Input, settled bool) (at int64, forks bool) {
	latest := in.latestMessages()
	index, shared := t.Shared(in)
	// A client from before 1.0 may send only what is new, so its silence drops nothing.
	if len(latest) == 0 || index < 0 && in.ProtocolVersion == "" {
		return 0, false
	}
	dropped := slices.IndexFunc(t.users, func(m userMessage) bool { return m.seq > shared && m.run != "" })
	if !t.Has(latest[len(latest)-1].ID) {
		if dropped < 0 {
			return 0, false
		}
		return t.users[dropped].seq - 1, true
	}
	// The message is sent again: by the same run or to unfinished work it is a retry, and otherwise it asks for a new answer.
	retried := len(in.Resume) > 0 || slices.Contains(t.users, userMessage{shared, in.RunID})
	return shared - 1, !retried && (settled || dropped >= 0)
}

// Through returns the cursor of the last answer to the work that follows a cursor.
// A run that is told of that work again must not stop at a request that has its answer.
func (t *Thread) Through(after int64) int64 {
	next := slices.IndexFunc(t.users, func(m userMessage) bool { return m.seq > after+1 })
	through := after
	for _, seq := range t.answers {
		if next < 0 || seq < t.users[next].seq {
			through = max(through, seq-1)
		}
	}
	return through
}

// StepOf returns the seq before the model's step that a cursor is in.
func (t *Thread) StepOf(after int64) int64 {
	i, _ := slices.BinarySearch(t.steps, after+1)
	if i == 0 || slices.ContainsFunc(t.users, func(m userMessage) bool { return m.seq > t.steps[i-1] && m.seq <= after }) {
		return after
	}
	return t.steps[i-1] - 1
}
