package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/calls"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/live"
	"github.com/errand/errand/store"
)

// ErrNotPending is returned for an answer to a request that was already
// answered, was withdrawn, has expired or never existed.
var ErrNotPending = errors.New("nothing waits for this answer")

// Each row of a set may be stored with an answer's reason and name.
const (
	maxReason = 16 << 10
	maxBy     = 1 << 10
)

// Answer is a person's reply to an [event.ApprovalRequested] or an
// [event.InputRequested].
type Answer struct {
	// RequestID names a request, or a change set to answer all its rows. It may be
	// left out when just one request waits.
	RequestID string
	// Decision is required. To supply input, approve with a Value.
	Decision event.Decision
	// Caller is who answers. It defaults to the caller of a handle from [Session.As].
	// With neither, the answer counts as the owner's. See [ErrForbidden].
	Caller *Caller
	// By records who answered, and defaults to the Caller's name. Reason is passed
	// to the model with a denial, and may have 16 KiB.
	By     string
	Reason string
	// Arguments replaces those of the call that is approved.
	Arguments jsontext.Value
	// Always allows the call's tool for the rest of the session, if the request
	// offers that. See [Session.Allowed].
	Always bool
	// Only approves just these rows of a change set, and Except all but these.
	Only, Except []int
	// Edits replaces the arguments of a change set's rows, by number.
	Edits map[int]jsontext.Value
	// Value is an object that fits the request's schema. Secrets in it are kept
	// out of the log. A file field may name a file that the session already has.
	Value jsontext.Value
	// Files fills file fields, by the names of the schema's properties.
	Files map[string][]event.Attachment
	// Page, if set, is the person's page as it now is.
	Page *event.Page
}

// Pending returns the requests that wait for a person, oldest first, with those
// of sub-agents. Each is an [event.ApprovalRequested] or an [event.InputRequested].
func (s *Session) Pending(ctx context.Context) ([]event.Event, error) {
	now, err := s.pending(ctx)
	var requests []event.Event
	for _, request := range now.open {
		requests = append(requests, request.Event)
	}
	return requests, err
}

// waiting is what waits for a person, and the session as far as it was read.
type waiting struct {
	info store.Info
	open []fold.Request
	sets map[string]event.ChangesProposed
}

func (s *Session) pending(ctx context.Context) (waiting, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return waiting{}, err
	}
	// What waits has come since the last step began, so a long log is read from its end.
	var requests fold.Requests
	for after := range fold.Tails(info.Base, info.Seq) {
		requests = fold.Requests{}
		whole := false
		for e, err := range s.Log(ctx, after) {
			if err != nil {
				return waiting{}, err
			}
			requests.Apply(e)
			info.Seq, whole = e.Head().Seq, whole || fold.EndsAllRequests(e)
		}
		if whole {
			break
		}
	}
	open := slices.DeleteFunc(requests.Open(), func(r fold.Request) bool { return r.Expired(time.Now()) })
	return waiting{info, open, requests.Sets}, nil
}

// Answer stores a person's reply and starts the session again, in this process.
// Of several answers to one request only the first counts; the others fail with
// [ErrNotPending]. It returns the cursor to follow from.
func (s *Session) Answer(ctx context.Context, a Answer) (after int64, err error) {
	if a.Decision != event.Approve && a.Decision != event.Deny {
		return 0, invalid("an answer's decision is %q or %q", event.Approve, event.Deny)
	}
	if len(a.Reason) > maxReason || len(a.By) > maxBy {
		return 0, invalid("an answer's reason may have %d KiB, and its name %d: shorten it, and send the rest as a message", maxReason>>10, maxBy>>10)
	}
	if err := checkID(s.id); err != nil {
		return 0, err
	}
	s, err = s.answerer(ctx, &a)
	if err != nil {
		return 0, err
	}
	// One at a time, so that a losing answer's secret cannot replace the winner's.
	defer s.takeTurn()()
	for {
		now, err := s.pending(ctx)
		if err != nil {
			return 0, err
		}
		if err := s.checkInvited(ctx, now, a); err != nil {
			return 0, err
		}
		if now.info.Parent != "" {
			return 0, invalid("session %q belongs to a sub-agent: answer in session %q", s.id, rootOf(now.info))
		}
		if err := s.rt.checkPageAnswer(ctx, a, now.open); err != nil {
			return 0, err
		}
		events, err := s.answerEvents(ctx, now, &a)
		// Even a refused answer's secrets are marked, so that none outlives the session unmarked.
		if err := cmp.Or(err, s.rt.calls.Secrets.Remember(ctx, s.id)); err != nil {
			return 0, err
		}
		records, err := s.inboxRecords(ctx, now, events)
		if err != nil {
			return 0, err
		}
		after, err = s.confined(live.IdentityOf(now.info)).commit(ctx, store.Commit{Events: withPage(events, a.Page), Records: records, IfSeq: &now.info.Seq, Wake: true})
		if !errors.Is(err, store.ErrConflict) {
			return after, err
		}
	}
}

// answerEvents returns an answer as it may be stored. It fills in the answer's
// request, since after a conflict that must be the same one.
func (s *Session) answerEvents(ctx context.Context, now waiting, a *Answer) ([]event.Event, error) {
	for _, set := range now.changeSets() {
		if set.SetID == a.RequestID {
			return s.answerSet(now.info, set, *a)
		}
	}
	asked, err := s.findRequest(ctx, now.open, a.RequestID)
	if err != nil {
		return nil, err
	}
	if a.Only != nil || a.Except != nil || a.Edits != nil {
		return nil, invalid("only an answer that names a change set can pick or edit its rows")
	}
	a.RequestID = asked.ID
	answered, err := s.checkAnswer(now.info, asked, *a)
	return []event.Event{answered}, err
}

// findRequest returns the open request with an id, or says why there is none.
func (s *Session) findRequest(ctx context.Context, open []fold.Request, id string) (fold.Request, error) {
	if id == "" && len(open) > 1 {
		return fold.Request{}, invalid("%d requests wait in session %q: say which one, or which change set, is meant", len(open), s.id)
	}
	for _, request := range open {
		if id == "" || id == request.ID {
			return request, nil
		}
	}
	why := "no request is open"
	if id != "" {
		why = "the request was withdrawn, has changed, has expired or does not exist"
	}
	rows := map[string]bool{} // a set is also answered once each of its rows is
	for e := range s.Log(ctx, 0) {
		switch e := e.(type) {
		case event.ApprovalRequested:
			if e.SetID == id {
				rows[e.RequestID] = true
			}
		case event.Answered:
			if id == "" || id == e.RequestID || rows[e.RequestID] && len(rows) == 1 {
				why = fmt.Sprintf("the request was already answered (%s, by %s)", e.Decision, e.By)
			}
			delete(rows, e.RequestID)
		}
	}
	return fold.Request{}, fmt.Errorf("%w in session %q: %s", ErrNotPending, s.id, why)
}

// checkAnswer checks an answer against its request, and returns it as it may be stored.
func (s *Session) checkAnswer(info store.Info, asked fold.Request, a Answer) (answered event.Answered, err error) {
	answered = a.signed(event.Answered{RequestID: asked.ID, CallID: asked.CallID})
	if err := a.checkRight(info, asked); err != nil || a.Decision == event.Deny {
		return answered, err
	}
	hide := func(field string, secret jsontext.Value) jsontext.Value {
		return s.rt.calls.Secrets.Hide(s.id, cmp.Or(asked.CallID, asked.ID), field, secret)
	}
	if approval, ok := asked.Event.(event.ApprovalRequested); ok {
		if a.Value != nil || len(a.Files) > 0 {
			return answered, invalid("the request asks for approval, so it takes no input: edit its arguments instead")
		}
		if a.Always && approval.OffersAlways {
			answered.AllowTool = fold.AllowedName(approval)
		}
		if approval.Approvers == nil {
			answered.Arguments, err = calls.ReadEdit(approval, a.Arguments, hide)
		}
		return answered, err
	}
	if a.Arguments != nil {
		return answered, invalid("the request asks for input, so it takes a value and not arguments")
	}
	files := map[string][]event.Attachment{}
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		for _, given := range a.Files[name] {
			f, err := checkFile(given)
			if err != nil {
				return answered, err
			}
			files[name], answered.Files = append(files[name], f), append(answered.Files, f)
		}
	}
	answered.Value, err = calls.ReadInput(asked.Event.(event.InputRequested), a.Value, files, hide)
	return answered, err
}

// Allowed is a tool that a person has allowed for the rest of a session. It
// covers only the operation and the target that they were shown.
type Allowed struct {
	// Tool is "agent/tool" for a sub-agent's.
	Tool      string       `json:"tool"`
	Operation string       `json:"operation,omitzero"`
	Target    event.Target `json:"target,omitzero"`
	By        string       `json:"by"`
	Since     time.Time    `json:"since"`
}

// Allowed lists the tools that a person has allowed for the rest of the session.
func (s *Session) Allowed(ctx context.Context) (list []Allowed, err error) {
	if _, err := s.Info(ctx); err != nil {
		return nil, err
	}
	var allowed fold.Allowed
	err = allowed.Read(s.Log(ctx, 0))
	for _, g := range allowed.Grants {
		list = append(list, Allowed{Tool: g.Answer.AllowTool, Operation: g.Request.Operation, Target: g.Request.Target, By: g.Answer.By, Since: g.Answer.Time})
	}
	return list, err
}

// Revoke makes one of the [Session.Allowed] tools ask again, and records who said so.
func (s *Session) Revoke(ctx context.Context, toolName, by string) error {
	allowed, err := s.Allowed(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(allowed, func(a Allowed) bool { return a.Tool == toolName }) {
		return invalid("the tool %q is not allowed for session %q, so there is nothing to revoke", toolName, s.id)
	}
	revoked := event.ApprovalRevoked{Tool: toolName, By: cmp.Or(by, "user")}
	_, err = s.commit(ctx, store.Commit{Events: []event.Event{revoked}})
	return err
}
