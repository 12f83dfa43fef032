package errand_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/jsonptr"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

// A tracker is an API of issues, with a read, an edit, a creation and a deletion.
type tracker struct {
	mu     sync.Mutex
	issues map[int]map[string]string
	sent   []string
	// before runs ahead of each write, and may answer in its place.
	before func(id int) *tool.Result
}

type issueArguments struct {
	ID    int    `json:"id,omitzero"`
	State string `json:"state,omitzero"`
	Title string `json:"title,omitzero"`
}

func newTracker(issues int) *tracker {
	k := &tracker{issues: map[int]map[string]string{}}
	for id := 1; id <= issues; id++ {
		k.issues[id] = map[string]string{"state": "open", "title": fmt.Sprint("Issue ", id)}
	}
	return k
}

func (k *tracker) set(id int, field, value string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.issues[id][field] = value
}

func (k *tracker) expect(t *testing.T, want string) {
	t.Helper()
	k.mu.Lock()
	defer k.mu.Unlock()
	equal(t, strings.Join(k.sent, ", "), want)
}

func (k *tracker) tool(name string, do func(issueArguments) any) *tool.Tool {
	const parameters = `{"type":"object","properties":{"id":{"type":"integer"},"state":{"enum":["open","closed"]},"title":{"type":"string"}}}`
	return &tool.Tool{
		Name: name, ReadOnly: name == "get", Schema: func() (jsontext.Value, error) { return []byte(parameters), nil },
		Run: func(_ context.Context, c tool.Call) (res tool.Result, err error) {
			var in issueArguments
			_ = json.Unmarshal(c.Arguments, &in)
			if name != "get" && k.before != nil {
				if instead := k.before(in.ID); instead != nil {
					return *instead, nil
				}
			}
			k.mu.Lock()
			defer k.mu.Unlock()
			if name != "create" && k.issues[in.ID] == nil {
				return tool.Result{Failed: true, Status: 404, Note: "HTTP 404"}, nil
			}
			if name != "get" {
				k.sent = append(k.sent, strings.Join(strings.Fields(fmt.Sprint(name, " ", in.ID, " ", in.State, " ", in.Title)), " "))
			}
			res.Value, err = json.Marshal(do(in), json.Deterministic(true))
			return res, err
		},
	}
}

func (k *tracker) tools() tool.Set {
	edit := k.tool("edit", func(in issueArguments) any {
		issue := k.issues[in.ID]
		issue["state"], issue["title"] = cmp.Or(in.State, issue["state"]), cmp.Or(in.Title, issue["title"])
		return map[string]any{"id": in.ID, "state": issue["state"], "title": issue["title"], "body": strings.Repeat("words ", 100)}
	})
	edit.Change = func(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
		id, _ := jsonptr.Get(c.Arguments, "/id")
		now, _ := look(ctx, "get", fmt.Appendf(nil, `{"id":%s}`, id))
		change := tool.Change{Summary: "Edit an issue", Subject: "#" + jsonptr.Text(id), Thing: string(id), Missing: now.Missing()}
		back := &tool.Inverse{Tool: "edit", Arguments: c.Arguments, Expect: map[string]jsontext.Value{}}
		for name, value := range jsonptr.Children(jsonptr.Delete(c.Arguments, "/id")) {
			old, _ := jsonptr.Get(now.Value, "/"+name)
			change.Fields = append(change.Fields, tool.FieldChange{Name: name, Old: old, New: value})
			back.Arguments, _ = jsonptr.Set(back.Arguments, "/"+name, old)
			back.Expect[name] = value
		}
		if now.Value != nil {
			change.Undo = func(*tool.Result) *tool.Inverse { return back }
		}
		return change, nil
	}
	return tool.Set{
		edit, k.tool("get", func(in issueArguments) any { return k.issues[in.ID] }),
		k.tool("delete", func(in issueArguments) any { delete(k.issues, in.ID); return nil }),
		k.tool("create", func(in issueArguments) any {
			id := 100 + len(k.issues)
			k.issues[id] = map[string]string{"state": "open", "title": in.Title}
			return map[string]int{"id": id}
		}),
	}
}

// closing is one step that closes these issues.
func closing(ids ...int) modeltest.Step {
	var pairs []string
	for _, id := range ids {
		pairs = append(pairs, "edit", fmt.Sprintf(`{"id":%d,"state":"closed"}`, id))
	}
	return calls(pairs...)
}

func (k *tracker) session(t *testing.T, steps ...modeltest.Step) (*errand.Session, *modeltest.Model) {
	m := modeltest.New(append(steps, say("Done."), say("Done."))...)
	return start(t, &errand.Agent{Model: m, Tools: k.tools()}, errand.Config{}), m
}

func openSet(t *testing.T, s *errand.Session) errand.ChangeSet {
	t.Helper()
	sets, err := s.PendingChanges(t.Context())
	if err != nil || len(sets) != 1 {
		t.Fatalf("%d sets wait (%v):\n%s", len(sets), err, logOf(t, s))
	}
	return sets[0]
}

// answerSet approves the one set that waits, unless the answer says otherwise.
func answerSet(t *testing.T, s *errand.Session, a errand.Answer, want event.Outcome) events {
	t.Helper()
	a.RequestID, a.Decision = openSet(t, s).SetID, cmp.Or(a.Decision, event.Approve)
	return answer(t, s, a, want)
}

func undo(t *testing.T, s *errand.Session, want event.Outcome) events {
	t.Helper()
	_, after, err := s.Undo(t.Context(), "", "owner")
	if err != nil {
		t.Fatal(err)
	}
	return must(t, s.Follow(t.Context(), after), want)
}

func TestOneApprovalSendsAStepsWritesInOrderAndOneRestoresThem(t *testing.T) {
	k := newTracker(3)
	s, m := k.session(t, closing(1, 2, 3))
	run(t, s, "Close them", event.Waiting)
	row := openSet(t, s).Rows[1]
	equal(t, fmt.Sprint(row.Summary, row.Subject, row.Fields[0].Old, row.Fields[0].New, row.Undoable), `Edit an issue#2"open" "closed" true`)
	ended := last[event.ChangesEnded](t, answerSet(t, s, errand.Answer{}, event.Done))
	equal(t, fmt.Sprint(ended.Done, ended.Undoable), "[1 2 3] 3")
	lacks(t, shown(m), "words", `"open"`)

	undo(t, s, event.Waiting)
	answerSet(t, s, errand.Answer{}, event.Done)
	k.expect(t, "edit 1 closed, edit 2 closed, edit 3 closed, edit 3 open, edit 2 open, edit 1 open")
	equal(t, len(m.Requests()), 2)
	run(t, s, "Thanks", event.Done)
	contains(t, shown(m), "The user ran", "Changes done: 3")

	sets, _ := s.Changes(t.Context())
	_, _, err := s.Undo(t.Context(), sets[0].SetID, "")
	contains(t, fmt.Sprint(err), "undone already")
}

func TestAnAnswerPicksRows(t *testing.T) {
	for want, a := range map[string]errand.Answer{
		"edit 1 closed, edit 3 closed": {Only: []int{3, 1}},
		"edit 2 closed, edit 3 closed": {Except: []int{1}},
		"edit 1 closed, edit 2 Mended": {Except: []int{3}, Edits: map[int]jsontext.Value{2: []byte(`{"id":2,"title":"Mended"}`)}},
		"":                             {Decision: event.Deny, Reason: "wrong repo"},
	} {
		k := newTracker(3)
		s, m := k.session(t, closing(1, 2, 3))
		run(t, s, "Close them", event.Waiting)
		answerSet(t, s, a, event.Done)
		k.expect(t, want)
		contains(t, shown(m), a.Reason)
	}
}

func TestABadAnswerToASetSendsNothing(t *testing.T) {
	k := newTracker(3)
	s, _ := k.session(t, closing(1, 2, 3))
	run(t, s, "Close them", event.Waiting)
	set := openSet(t, s)
	for why, a := range map[string]errand.Answer{
		"no row 99":          {RequestID: set.SetID, Only: []int{1, 99}},
		"every row":          {RequestID: set.SetID, Only: []int{}},
		"not both":           {RequestID: set.SetID, Only: []int{1}, Except: []int{2}},
		"which row":          {RequestID: set.SetID, Arguments: []byte("{}")},
		"cannot be edited":   {RequestID: set.SetID, Edits: map[int]jsontext.Value{4: []byte("{}")}},
		"names a change set": {RequestID: set.Rows[0].RequestID, Only: []int{1}},
		"3 requests wait":    {},
	} {
		a.Decision = event.Approve
		_, err := s.Answer(t.Context(), a)
		equal(t, errors.Is(err, errand.ErrInvalid), true)
		contains(t, err.Error(), why)
	}
	_, _, err := s.Undo(t.Context(), "", "")
	contains(t, fmt.Sprint(err), "nothing to undo")
	k.expect(t, "")
}

func TestALateAnswerToASetIsToldWhoAnsweredItsRows(t *testing.T) {
	s, _ := newTracker(1).session(t, closing(1))
	run(t, s, "Close it", event.Waiting)
	set := openSet(t, s)
	answer(t, s, errand.Answer{RequestID: set.Rows[0].RequestID, Decision: event.Approve, By: "ada"}, event.Done)
	_, err := s.Answer(t.Context(), errand.Answer{RequestID: set.SetID, Decision: event.Deny})
	contains(t, fmt.Sprint(err), "already answered (approve, by ada)")
}

func TestAnAnswerToOneRowSettlesOnlyThatRow(t *testing.T) {
	k := newTracker(3)
	s, _ := k.session(t, closing(1, 2, 3))
	run(t, s, "Close them", event.Waiting)
	rows := openSet(t, s).Rows
	answer(t, s, errand.Answer{RequestID: rows[2].RequestID, Decision: event.Approve}, event.Waiting)
	k.expect(t, "")
	answer(t, s, errand.Answer{RequestID: rows[0].RequestID, Decision: event.Approve}, event.Waiting)
	k.expect(t, "edit 1 closed")
	answer(t, s, errand.Answer{RequestID: rows[1].RequestID, Decision: event.Deny}, event.Done)
	k.expect(t, "edit 1 closed, edit 3 closed")
}

func TestARowThatNeedsNoApprovalSharesItsSetsFate(t *testing.T) {
	for want, a := range map[string]errand.Answer{"edit 1 closed, delete 2": {}, "delete 2": {Only: []int{2}}, "edit 1 closed": {Only: []int{1}}, "": {Decision: event.Deny}} {
		k := newTracker(2)
		tools := k.tools()
		tools[0].Permission = tool.Allow
		m := modeltest.New(calls("edit", `{"id":1,"state":"closed"}`, "delete", `{"id":2}`), say("Done."))
		s := start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{})
		run(t, s, "Tidy", event.Waiting)
		k.expect(t, "")
		answerSet(t, s, a, event.Done)
		k.expect(t, want)
	}
}

func TestRowsThatSomebodyChangedAreAskedAboutTogether(t *testing.T) {
	k := newTracker(4)
	s, _ := k.session(t, closing(1, 2, 3, 4))
	run(t, s, "Close them", event.Waiting)
	first := openSet(t, s)
	k.set(1, "title", "Only renamed")
	k.set(2, "state", "pinned")
	k.set(4, "state", "pinned")
	answerSet(t, s, errand.Answer{}, event.Waiting)
	k.expect(t, "edit 1 closed")
	again := openSet(t, s)
	equal(t, fmt.Sprint(len(again.Rows), again.Rows[1].Subject, again.Rows[1].Fields[0].Old, again.Rows[1].Held, again.Continues == first.SetID), `2#4"pinned" true true`)
	_, err := s.Answer(t.Context(), errand.Answer{RequestID: first.SetID, Decision: event.Approve})
	equal(t, errors.Is(err, errand.ErrNotPending), true)
	ended := last[event.ChangesEnded](t, answerSet(t, s, errand.Answer{Only: []int{2}}, event.Done))
	k.expect(t, "edit 1 closed, edit 3 closed, edit 4 closed")
	equal(t, fmt.Sprint(ended.Done, ended.Denied), "[1 3 4] [2]")
}

func TestAChangedRowIsHeldEvenWhenAllIsApproved(t *testing.T) {
	k := newTracker(2)
	k.before = func(int) *tool.Result { k.set(2, "state", "pinned"); return nil }
	run(t, start(t, &errand.Agent{Model: modeltest.New(closing(1, 2)), Tools: k.tools(), Approval: auto}, errand.Config{}), "Close them", event.Waiting)
	k.expect(t, "edit 1 closed")
}

func TestEarlierRowsAreNoChangeBySomebodyElse(t *testing.T) {
	k := newTracker(1)
	s, _ := k.session(t, calls("edit", `{"id":1,"title":"B"}`, "edit", `{"id":1,"title":"C"}`), call("undo", "{}"))
	run(t, s, "Rename it twice, then undo", event.Waiting)
	equal(t, string(openSet(t, s).Rows[1].Fields[0].Old), `"B"`)
	answerSet(t, s, errand.Answer{}, event.Waiting)
	answerSet(t, s, errand.Answer{}, event.Done)
	k.expect(t, "edit 1 B, edit 1 C, edit 1 B, edit 1 Issue 1")
}

func TestTheFirstFailureHoldsTheRest(t *testing.T) {
	k := newTracker(3)
	s, m := k.session(t, closing(1, 9, 3))
	run(t, s, "Close them", event.Waiting)
	ended := last[event.ChangesEnded](t, answerSet(t, s, errand.Answer{}, event.Done))
	equal(t, fmt.Sprint(ended.Done, ended.Failed, ended.NotTried), "[1] [2] [3]")
	contains(t, shown(m), "HTTP 404", "Not tried, since change 2 failed")
}

func TestUndoLeavesAloneWhatHasChangedOrHasNoInverse(t *testing.T) {
	k := newTracker(4)
	s, _ := k.session(t, calls("edit", `{"id":1,"state":"closed"}`, "edit", `{"id":2,"state":"closed"}`, "delete", `{"id":3}`, "edit", `{"id":4,"state":"closed"}`))
	run(t, s, "Tidy", event.Waiting)
	answerSet(t, s, errand.Answer{}, event.Done)
	k.sent = nil
	k.set(2, "state", "pinned")
	undo(t, s, event.Waiting)
	contains(t, fmt.Sprint(openSet(t, s).Skipped), "no sure inverse", "#2 its state has changed since")
	k.set(1, "state", "pinned") // while the undo waits
	contains(t, last[event.CallEnded](t, answerSet(t, s, errand.Answer{}, event.Done)).Shown, "Changes done: 1", "Left alone: Edit an issue #1")
	k.expect(t, "edit 4 open")
}

func TestAValueThatAnInterceptorHidesIsNeverWrittenBack(t *testing.T) {
	k := newTracker(1)
	hide := errand.Interceptor{Call: func(next tool.Func) tool.Func {
		return func(ctx context.Context, c tool.Call) (tool.Result, error) {
			res, err := next(ctx, c)
			res.Value = bytes.ReplaceAll(res.Value, []byte("Issue"), []byte("***"))
			return res, err
		}
	}}
	m := modeltest.New(call("edit", `{"id":1,"title":"New"}`), call("edit", `{"id":1,"title":"[redacted]"}`), say("Done."))
	s := start(t, &errand.Agent{Model: m, Tools: k.tools(), Approval: auto}, errand.Config{Interceptors: []errand.Interceptor{hide}})
	lacks(t, run(t, s, "Rename", event.Done).String(), "Issue 1")
	_, _, err := s.Undo(t.Context(), "", "")
	equal(t, errors.Is(err, errand.ErrInvalid), true)
	k.expect(t, "edit 1 New")
}

func TestPreviewsObeyThePolicyAndCanBeTurnedOff(t *testing.T) {
	for _, approval := range []errand.Approval{{NoPreview: true}, {Autonomy: errand.Manual}} {
		s := start(t, &errand.Agent{Model: modeltest.New(closing(1)), Tools: newTracker(1).tools(), Approval: approval}, errand.Config{})
		equal(t, len(only[event.CallPreviewed](run(t, s, "Close it", event.Waiting))), 0)
		row := openSet(t, s).Rows[0]
		equal(t, row.Fields[0].Unknown && !row.Undoable, true)
	}
}

func TestASubAgentsSetIsAnsweredAndUndoneAtTheRoot(t *testing.T) {
	k := newTracker(3)
	clerk := &errand.Agent{Name: "clerk", Model: modeltest.New(closing(1, 2, 3), say("Closed.")), Tools: k.tools()}
	lead := &errand.Agent{Model: modeltest.New(call("delegate", `{"agent":"clerk","task":"Close them"}`), say("Done.")), Team: []*errand.Agent{clerk}}
	s := start(t, lead, errand.Config{})
	equal(t, len(only[event.ChangesProposed](run(t, s, "Go", event.Waiting))), 1)
	equal(t, len(only[event.ChangesEnded](answerSet(t, s, errand.Answer{Except: []int{2}}, event.Done))), 1)
	var outcomes []string
	for e := range s.Log(t.Context(), 0) {
		if ended, ok := e.(event.ChangesEnded); ok {
			outcomes = append(outcomes, fmt.Sprint(ended.Path, ended.Done))
		}
	}
	equal(t, fmt.Sprint(outcomes), "[clerk[1 3]]")
	undo(t, s, event.Waiting)
	answerSet(t, s, errand.Answer{}, event.Done)
	k.expect(t, "edit 1 closed, edit 3 closed, edit 3 open, edit 1 open")
}

func TestARateLimitIsWaitedOutWithoutTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k, began := newTracker(2), time.Now()
		k.before = func(id int) *tool.Result {
			if id == 2 && time.Since(began) < time.Minute {
				return &tool.Result{Failed: true, Again: true, RetryAfter: time.Minute, Note: "HTTP 429"}
			}
			return nil
		}
		s, m := k.session(t, closing(1, 2), call("wait", `{"seconds":600}`))
		run(t, s, "Close them", event.Waiting)
		rests := only[event.RunEnded](answerSet(t, s, errand.Answer{}, event.Done))
		equal(t, fmt.Sprint(len(rests), rests[0].WaitingFor, rests[1].WaitingFor, time.Since(began).Round(time.Minute)), "3timertimer11m0s")
		k.expect(t, "edit 1 closed, edit 2 closed")
		lacks(t, shown(m), "429")
	})
}

func TestAHundredRepliesShareOneBudget(t *testing.T) {
	var ids []int
	for id := range 100 {
		ids = append(ids, id+1)
	}
	s, m := newTracker(100).session(t, closing(ids...))
	run(t, s, "Close them", event.Waiting)
	answerSet(t, s, errand.Answer{}, event.Done)
	size := 0
	for _, message := range m.Requests()[1].Messages[2:] {
		size += len(message.Text)
	}
	if size > 2000 {
		t.Errorf("the results take %d bytes:\n%s", size, shown(m))
	}
}

func TestAWriteToAThingThatChangedAfterItsLastReadIsCheckedAgain(t *testing.T) {
	for field, want := range map[string]event.Outcome{"title": event.Done, "state": event.Waiting} {
		k := newTracker(1)
		tools := k.tools()
		describe := tools[0].Change
		tools[0].Change = func(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
			change, err := describe(ctx, c, look)
			change.Version = `"v"`
			return change, err
		}
		k.before = func(int) *tool.Result {
			k.set(1, field, "other")
			k.before = nil
			return &tool.Result{Failed: true, Status: 412}
		}
		run(t, start(t, &errand.Agent{Model: modeltest.New(closing(1), say("Done.")), Tools: tools, Approval: auto}, errand.Config{}), "Close it", want)
		equal(t, len(k.sent) == 1, want == event.Done)
	}
}

func TestTheModelHearsTheReasonForADenialOnce(t *testing.T) {
	s, m := newTracker(3).session(t, closing(1, 2, 3))
	run(t, s, "Close them", event.Waiting)
	answerSet(t, s, errand.Answer{Decision: event.Deny, Reason: "wrong repo"}, event.Done)
	equal(t, strings.Count(fmt.Sprint(m.Requests()[1].Messages), "wrong repo"), 1)
}
