package errand_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

func TestAMendedEditOverwritesNothingUnseen(t *testing.T) {
	k := newTracker(1)
	s, _ := k.session(t, closing(1))
	run(t, s, "Close it", event.Waiting)
	answerSet(t, s, errand.Answer{Arguments: jsontext.Value(`{"id":1,"state":"shut"}`)}, event.Waiting)
	k.set(1, "state", "pinned")
	answerSet(t, s, errand.Answer{Arguments: jsontext.Value(`{"id":1,"state":"closed"}`)}, event.Waiting)
	equal(t, openSet(t, s).Rows[0].Held, true)
	k.expect(t, "")
}

func TestARowCanBeLeftOutAfterItHasMovedToAnotherSet(t *testing.T) {
	k := newTracker(2)
	s, _ := k.session(t, closing(1, 2))
	run(t, s, "Close them", event.Waiting)
	first := openSet(t, s)
	k.set(1, "state", "pinned")
	answer(t, s, errand.Answer{RequestID: first.Rows[0].RequestID, Decision: event.Approve}, event.Waiting)
	answer(t, s, errand.Answer{RequestID: first.SetID, Decision: event.Approve, Except: []int{1}}, event.Done)
	k.expect(t, "edit 2 closed")
}

func TestUndoKeepsAValueWhoseOwnUndoWasLeftOut(t *testing.T) {
	k := newTracker(1)
	s, _ := k.session(t, calls("edit", `{"id":1,"title":"B"}`, "edit", `{"id":1,"title":"C"}`))
	run(t, s, "Rename it twice", event.Waiting)
	answerSet(t, s, errand.Answer{}, event.Done)
	undo(t, s, event.Waiting)
	answerSet(t, s, errand.Answer{Except: []int{1}}, event.Done)
	k.expect(t, "edit 1 B, edit 1 C")
}

func TestTryingAgainOverwritesNothingUnseen(t *testing.T) {
	k := newTracker(1)
	tools := k.tools()
	tools[0].Run = func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, tool.ErrUnknownOutcome }
	s := start(t, &errand.Agent{Model: modeltest.New(closing(1)), Tools: tools, Approval: auto}, errand.Config{})
	run(t, s, "Close it", event.Waiting)
	k.set(1, "state", "pinned")
	retry := fmt.Appendf(nil, `{"outcome":%q}`, event.OutcomeRetry)
	answer(t, s, errand.Answer{Decision: event.Approve, Value: retry}, event.Waiting)
	equal(t, openSet(t, s).Rows[0].Held, true)
}

func TestARowThatNeedsNoApprovalGoesOnlyWhereItSays(t *testing.T) {
	k, address := newTracker(2), "staging"
	tools := k.tools()
	tools[0].Permission = tool.Allow
	tools[0].Target = func(context.Context, tool.Call) (tool.Target, error) {
		return tool.Target{Target: event.Target{Address: address}}, nil
	}
	m := modeltest.New(calls("edit", `{"id":1,"state":"closed"}`, "delete", `{"id":2}`))
	s := start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{})
	run(t, s, "Tidy", event.Waiting)
	address = "production"
	answerSet(t, s, errand.Answer{}, event.Waiting)
	equal(t, openSet(t, s).Rows[0].Target.Address, address)
	k.expect(t, "")
}

func TestAChangeBetweenTheReadsOfTwoRowsIsShown(t *testing.T) {
	k := newTracker(1)
	tools, firstRead := k.tools(), make(chan struct{})
	describe, change := tools[0].Change, sync.OnceFunc(func() {
		k.set(1, "title", "Theirs")
		close(firstRead)
	})
	tools[0].Change = func(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
		if bytes.Contains(c.Arguments, []byte(`"C"`)) {
			<-firstRead
		}
		defer change()
		return describe(ctx, c, look)
	}
	m := modeltest.New(calls("edit", `{"id":1,"title":"B"}`, "edit", `{"id":1,"title":"C"}`))
	s := start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{})
	run(t, s, "Rename it twice", event.Waiting)
	answerSet(t, s, errand.Answer{Only: []int{2}}, event.Waiting)
	equal(t, string(openSet(t, s).Rows[0].Fields[0].Old), `"Theirs"`)
	k.expect(t, "")
}

func TestARowBehindAnUnreadOneOverwritesNothingUnseen(t *testing.T) {
	k := newTracker(1)
	tools := k.tools()
	describe := tools[0].Change
	tools[0].Change = func(ctx context.Context, c tool.Call, look tool.Look) (tool.Change, error) {
		if bytes.Contains(c.Arguments, []byte(`"B"`)) {
			look = func(context.Context, string, jsontext.Value) (tool.Result, error) { return tool.Result{}, io.EOF }
		}
		return describe(ctx, c, look)
	}
	m := modeltest.New(calls("edit", `{"id":1,"title":"B"}`, "edit", `{"id":1,"title":"C"}`))
	s := start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{})
	run(t, s, "Rename it twice", event.Waiting)
	answerSet(t, s, errand.Answer{Only: []int{2}}, event.Waiting)
	equal(t, string(openSet(t, s).Rows[0].Fields[0].Old), `"Issue 1"`)
	k.expect(t, "")
}

func TestASecondAttemptKeepsItsInverseOnlyIfNothingElseChanged(t *testing.T) {
	for _, c := range []struct {
		state, title string // as the second attempt finds them
		undoable     int
	}{{"open", "Issue 1", 1}, {"closed", "Ours", 1}, {"open", "Theirs", 0}, {"closed", "Theirs", 0}} {
		k := newTracker(1)
		tools := k.tools()
		edit, get := tools[0].Run, tools[1].Run
		tools[1].Run = func(context.Context, tool.Call) (tool.Result, error) { // so the row shows no old value
			tools[1].Run = get
			return tool.Result{}, errors.New("busy")
		}
		tools[0].Run = func(context.Context, tool.Call) (tool.Result, error) {
			tools[0].Run = edit
			k.set(1, "state", c.state)
			k.set(1, "title", c.title)
			return tool.Result{}, tool.ErrUnknownOutcome
		}
		s := start(t, &errand.Agent{Model: modeltest.New(call("edit", `{"id":1,"state":"closed","title":"Ours"}`), say("Done.")), Tools: tools}, errand.Config{})
		run(t, s, "Close and rename it", event.Waiting)
		answerSet(t, s, errand.Answer{}, event.Waiting)
		retry := errand.Answer{Decision: event.Approve, Value: fmt.Appendf(nil, `{"outcome":%q}`, event.OutcomeRetry)}
		equal(t, last[event.ChangesEnded](t, answer(t, s, retry, event.Done)).Undoable, c.undoable)
		if c.undoable > 0 {
			undo(t, s, event.Waiting)
			answerSet(t, s, errand.Answer{}, event.Done)
			k.expect(t, "edit 1 closed Ours, edit 1 open Issue 1")
		}
	}
}
