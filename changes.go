package errand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/clip"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/store"
)

// This file is what a person does with change sets: answer one, look back at
// them, and undo one.

// ChangeSet is a set of writes that waits for a person. Answer it by its SetID.
type ChangeSet struct {
	event.ChangesProposed
	// Requests holds the exact request of each row that still waits, by the row's number.
	Requests map[int]event.ApprovalRequested
}

// PendingChanges returns the change sets that wait for a person, oldest first, with
// those of sub-agents. Their requests are also among [Session.Pending].
func (s *Session) PendingChanges(ctx context.Context) ([]ChangeSet, error) {
	now, err := s.pending(ctx)
	return now.changeSets(), err
}

func (w waiting) changeSets() (sets []ChangeSet) {
	open := map[string]event.ApprovalRequested{}
	for _, r := range w.open {
		if r.SetID == "" {
			continue
		}
		open[r.ID] = r.Event.(event.ApprovalRequested)
		if !slices.ContainsFunc(sets, func(set ChangeSet) bool { return set.SetID == r.SetID }) {
			sets = append(sets, ChangeSet{w.sets[r.SetID], map[int]event.ApprovalRequested{}})
		}
	}
	for _, set := range sets {
		for _, row := range set.Rows {
			if request, waits := open[row.RequestID]; waits {
				set.Requests[row.Number] = request
			}
		}
	}
	return sets
}

// answerSet returns an answer for each row that waits for this person. If nobody else
// has a say in the set, it adds one for the set itself.
func (s *Session) answerSet(info store.Info, set ChangeSet, a Answer) (events []event.Event, err error) {
	leftOut, err := set.leftOut(a)
	if err != nil {
		return nil, err
	}
	outsider := a.byOutsider(info)
	if outsider {
		leftOut = slices.DeleteFunc(leftOut, func(number int) bool { return !a.mayApprove(info, set.Requests[number].Approvers) })
	}
	var answers []event.Answered
	whole, dropsFree := true, false
	for _, row := range set.Rows {
		request, waits := set.Requests[row.Number]
		forRow := a
		if _, out := slices.BinarySearch(leftOut, row.Number); out {
			forRow.Decision, dropsFree = event.Deny, dropsFree || !waits
		}
		if edit := a.Edits[row.Number]; edit != nil {
			forRow.Arguments = edit
		}
		theirs := a.mayApprove(info, row.Approvers) || !outsider && (forRow.Decision == event.Deny || forRow.Arguments != nil)
		whole = whole && (theirs || row.RequestID == "" || !waits && !outsider)
		if !waits || !theirs {
			continue
		}
		answered, err := s.checkAnswer(info, fold.Request{ID: request.RequestID, CallID: request.CallID, Event: request}, forRow)
		if err != nil {
			return nil, fmt.Errorf("row %d: %w", row.Number, err)
		}
		answers = append(answers, answered)
	}
	switch {
	case len(answers) == 0:
		return nil, needsApprovers(set.Approvers)
	case dropsFree && !whole:
		return nil, invalid("the set waits for approvers, so only its rows that wait can be left out: deny the set instead")
	}
	for _, answered := range answers {
		if whole {
			answered.SetID, answered.Reason = set.SetID, "" // the set's own answer has it once
		}
		events = append(events, answered)
	}
	if whole {
		events = append(events, a.signed(event.Answered{RequestID: set.SetID, SetID: set.SetID, Except: leftOut}))
	}
	return events, nil
}

// leftOut checks the rows that an answer names, and returns those that it leaves out, in order.
func (set ChangeSet) leftOut(a Answer) (numbers []int, err error) {
	picks := a.Only != nil || a.Except != nil
	switch {
	case a.Only != nil && a.Except != nil:
		return nil, invalid("give the rows to approve or the rows to leave out, not both")
	case a.Decision == event.Deny && picks:
		return nil, invalid("a denial is of the whole set: to leave rows out, approve the others")
	case a.Arguments != nil && len(set.Rows) > 1:
		return nil, invalid("the set has %d rows: say which row the edited arguments are for", len(set.Rows))
	}
	named := map[int]bool{}
	for _, number := range slices.Concat(a.Only, a.Except) {
		named[number] = true
	}
	for _, row := range set.Rows {
		if picks && named[row.Number] == (a.Only == nil) {
			numbers = append(numbers, row.Number)
		}
		delete(named, row.Number)
	}
	if len(named) > 0 {
		unknown := slices.Min(slices.Collect(maps.Keys(named)))
		return nil, invalid("the set has no row %d: its rows are %d to %d", unknown, set.Rows[0].Number, set.Rows[len(set.Rows)-1].Number)
	}
	if len(numbers) == len(set.Rows) {
		return nil, invalid("that leaves out every row: deny the set instead")
	}
	for number := range a.Edits {
		if _, waits := set.Requests[number]; !waits {
			return nil, invalid("row %d does not wait for an answer, so it cannot be edited", number)
		}
	}
	return numbers, nil
}

// PastChanges is a change set with what has come of it.
type PastChanges struct {
	event.ChangesProposed
	// Done counts the rows that happened or may have, and Undoable those that
	// [Session.Undo] would try to reverse.
	Done, Undoable int
}

// Changes returns all the change sets of the session and of its sub-agents, oldest first.
func (s *Session) Changes(ctx context.Context) (list []PastChanges, err error) {
	past, err := s.storedPast(ctx)
	if err != nil {
		return nil, err
	}
	for _, set := range past.Sets {
		summed := PastChanges{ChangesProposed: set.Proposed, Done: len(set.Writes)}
		for _, write := range set.Writes {
			if past.Obstacle(write) == "" {
				summed.Undoable++
			}
		}
		list = append(list, summed)
	}
	slices.SortStableFunc(list, func(a, b PastChanges) int { return a.Time.Compare(b.Time) })
	return list, nil
}

func (s *Session) storedPast(ctx context.Context) (*fold.Past, error) {
	if _, err := s.Info(ctx); err != nil {
		return nil, err
	}
	return s.past(ctx, s.Log(ctx, 0))
}

// past folds the session's own events, and then those of its descendants.
func (s *Session) past(ctx context.Context, own iter.Seq2[event.Event, error]) (*fold.Past, error) {
	past := new(fold.Past)
	for log, read := own, 0; ; read++ {
		for e, err := range log {
			if err != nil {
				return nil, err
			}
			past.Apply(e)
		}
		if read == len(past.Children) {
			return past, nil
		}
		log = s.rt.Session(past.Children[read]).Log(ctx, 0)
	}
}

// Undo proposes the reverse of a change set, as a set like any other, and needs
// no model. An empty setID means the latest set in which anything was written.
// If none of its writes can be reversed, the error matches [ErrInvalid].
// Otherwise it returns what [Session.Call] does.
func (s *Session) Undo(ctx context.Context, setID, by string) (callID string, after int64, err error) {
	past, err := s.storedPast(ctx)
	if err != nil {
		return "", 0, err
	}
	set, err := past.Pick(setID)
	if err != nil {
		return "", 0, err
	}
	return s.Call(ctx, catalog.OwnName(undoName), fmt.Appendf(nil, `{"set":%s}`, jsonptr.Quote(set.Proposed.SetID)), by)
}

// Call has one of the agent's tools run for a person, with no model, under the
// same validation, policy and approvals as a model's call. The model hears of it
// with the next message. It returns the call's id, whose [event.CallEnded] or
// [event.CallRejected] has the result, and the cursor to follow from.
//
// The session is created if need be. It must not be running or waiting. Files, made
// with [File], join the session's files, for a program to read or a call to send.
func (s *Session) Call(ctx context.Context, toolName string, arguments jsontext.Value, by string, files ...event.File) (callID string, after int64, err error) {
	var attached []event.Attachment
	for _, file := range files {
		accepted, err := s.accept(ctx, []event.Event{file})
		if err != nil {
			return "", 0, err
		}
		if file, ok := accepted[0].(event.File); ok {
			attached = append(attached, file.File)
		}
	}
	return s.call(ctx, toolName, arguments, by, attached, checkAtRest)
}

// CallOnce is [Session.Call] as the first thing in a session. If the session has
// begun, it does nothing. So of all the callers with one session id, one counts.
func (s *Session) CallOnce(ctx context.Context, toolName string, arguments jsontext.Value, by string) error {
	_, _, err := s.call(ctx, toolName, arguments, by, nil, func(info store.Info) error {
		if info.Seq > 0 {
			return store.ErrExists
		}
		return checkAtRest(info)
	})
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	return err
}

// call stores a person's call, if the session passes check at that moment.
func (s *Session) call(ctx context.Context, toolName string, arguments jsontext.Value, by string, files []event.Attachment, check func(store.Info) error) (callID string, after int64, err error) {
	arguments, err = checkArguments(arguments)
	if toolName != catalog.OwnName(undoName) {
		err = cmp.Or(err, s.checkNotScheduled())
	}
	call := event.CallRequested{Action: event.Action{CallID: NewID("call_"), Tool: toolName}, Arguments: arguments, By: cmp.Or(by, "user"), Files: files}
	for err == nil {
		var info store.Info
		info, err = s.describe(ctx)
		if err := cmp.Or(err, check(info)); err != nil {
			return "", 0, err
		}
		titled := *s
		titled.meta.Title = clip.Title(toolName)
		after, err = titled.commit(ctx, store.Commit{Events: []event.Event{call}, IfSeq: &info.Seq, Wake: true})
		if !errors.Is(err, store.ErrConflict) {
			return call.CallID, after, err
		}
		err = nil
	}
	return "", 0, err
}

// checkArguments returns a compact copy of a call's arguments, which may be left out.
func checkArguments(arguments jsontext.Value) (jsontext.Value, error) {
	arguments, err := checkJSON("the arguments", arguments)
	if arguments == nil {
		arguments = jsontext.Value("{}")
	}
	if err == nil && arguments.Kind() != '{' {
		err = invalid("the arguments must be a JSON object")
	}
	return arguments, err
}

// ErrBusy is returned by [Session.Call] and [Session.Undo] while the session has
// other work. It also matches [ErrInvalid].
var ErrBusy = errors.New("the session is busy")

func checkAtRest(info store.Info) error {
	switch {
	case info.Parent != "":
		return invalid("session %q belongs to a sub-agent: use session %q", info.ID, rootOf(info))
	case info.Status == store.Waiting:
		return invalid("%w: session %q waits for an answer, so answer or stop it first", ErrBusy, info.ID)
	case info.Status == store.Running || info.Status == store.Sleeping:
		return invalid("%w: session %q is at work, so wait for it or stop it first", ErrBusy, info.ID)
	}
	return nil
}
