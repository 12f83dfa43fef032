package accesstest

import (
	"bufio"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
)

// marked is the part of an event that a row is about.
const marked = "xyzzy"

var markedJSON = []byte(`"` + marked + `"`)

// Who reads the marked part.
var (
	ofTheChat    = []int{owner, operator}
	ofAFailure   = []int{operator}
	ofTheRuntime []int
)

// What publishing the event gives, for the owner and the operator. Others get no 202.
var (
	byOwners    = [2]int{202, 202}
	byOperators = [2]int{403, 202}
	byNobody    = [2]int{400, 400}
)

// events has a row for each kind of event, and another for each part that fewer may read.
var events = []struct {
	event     event.Event
	readers   []int
	published [2]int
}{
	{event.Text{Text: marked}, ofTheChat, byOperators},
	{event.JSON{Value: markedJSON}, ofTheChat, byOperators},
	{event.File{File: event.Attachment{Name: marked, Data: []byte("a")}}, ofTheChat, byOperators},
	{event.Webhook{Platform: "github", Category: "issues", Payload: markedJSON}, ofTheChat, byOperators},
	{event.Signal{Topic: marked}, ofTheChat, byOwners},
	{event.Signal{Header: event.Header{RunID: "run"}, Topic: "flow.step", Data: markedJSON}, ofAFailure, byOwners},
	{event.TextDelta{Delta: event.Delta{MessageID: "m", Text: marked}}, ofTheChat, byOwners},
	{event.ThoughtDelta{Delta: event.Delta{MessageID: "m", Text: marked}}, ofTheChat, byOwners},
	{event.Status{Text: marked}, ofTheChat, byOwners},
	{event.Plan{Beliefs: []string{marked}}, ofTheChat, byOwners},
	{event.Artifact{File: event.Attachment{Name: marked, Data: []byte("a")}}, ofTheChat, byOwners},
	{event.Component{Component: marked}, ofTheChat, byOwners},

	{event.RunStarted{Header: event.Header{RunID: marked}}, ofTheChat, byNobody},
	{event.RunEnded{Status: event.Done, Output: markedJSON}, ofTheChat, byNobody},
	{event.RunEnded{Status: event.Failed, Error: marked}, ofAFailure, byNobody},
	{event.StopRequested{By: marked}, ofTheChat, byNobody},
	{event.Error{Message: marked}, ofAFailure, byNobody},
	{event.ToolsInitialized{Builtins: []string{marked}}, ofTheChat, byNobody},
	{event.ToolSelected{Tool: marked}, ofTheChat, byNobody},
	{event.ToolCancelled{Tool: marked}, ofTheChat, byNobody},
	{event.ModelRequested{Model: marked}, ofTheChat, byNobody},
	{event.ModelResponded{Model: marked}, ofTheChat, byNobody},
	{event.Message{Text: marked}, ofTheChat, byNobody},
	{event.Withdrawn{Reason: marked}, ofAFailure, byNobody},
	{event.CallRequested{Arguments: markedJSON}, ofTheChat, byNobody},
	{event.CallStarted{Arguments: markedJSON}, ofTheChat, byNobody},
	{event.CallEnded{Result: markedJSON}, ofTheChat, byNobody},
	{event.CallEnded{Action: event.Action{Tool: "delegate"}, Status: event.CallFailed, Error: marked}, ofAFailure, byNobody},
	{event.CallRejected{Reason: marked}, ofTheChat, byNobody},
	{event.CallDelayed{Reason: marked}, ofTheChat, byNobody},
	{event.CallPreviewed{Arguments: markedJSON}, ofTheChat, byNobody},
	{event.CallPreviewed{Error: marked}, ofAFailure, byNobody},
	{event.ResultsShown{Texts: map[string]string{"call": marked}}, ofAFailure, byNobody},
	{event.ApprovalRequested{RequestID: "req_own", Arguments: markedJSON}, ofTheChat, byNobody},
	{event.ApprovalRevoked{Tool: marked}, ofTheChat, byNobody},
	{event.InputRequested{RequestID: "req_input", Message: marked}, ofTheChat, byNobody},
	{event.InputRequested{RequestID: "req_input", State: marked}, ofTheRuntime, byNobody},
	{event.Answered{RequestID: "req_own", Reason: marked}, ofTheChat, byNobody},
	{event.ChangesProposed{SetID: "set_own", Rows: []event.Row{{Summary: marked}}}, ofTheChat, byNobody},
	{event.ChangesProposed{SetID: "set_own", Rows: []event.Row{{Before: map[string]string{"a": marked}}}}, ofTheRuntime, byNobody},
	{event.ChangesEnded{SetID: marked}, ofTheChat, byNobody},
	{event.Hierarchy{Task: marked}, ofTheChat, byNobody},
	{event.Hierarchy{Status: event.Failed, Answer: marked}, ofAFailure, byNobody},
	{event.SkillActivated{Skill: marked}, ofTheChat, byNobody},
	{event.StateChanged{To: marked}, ofTheChat, byNobody},
	{event.StateChanged{Position: markedJSON}, ofAFailure, byNobody},
	{event.Compacted{Summary: marked}, ofTheChat, byNobody},
	{event.Compacted{State: markedJSON}, ofTheRuntime, byNobody},
	{event.Forked{From: marked}, ofTheChat, byNobody},
	{event.Unknown{Kind: "from.later", Fields: []byte(`{"a":"` + marked + `"}`)}, ofTheChat, byNobody},
}

func TestEveryEventHasARow(t *testing.T) {
	tried := map[reflect.Type]bool{}
	for _, row := range events {
		tried[reflect.TypeOf(row.event)] = true
	}
	for _, e := range event.All() {
		if !tried[reflect.TypeOf(e)] {
			t.Errorf("%T has no row: add one to events", e)
		}
	}
}

func TestEveryEventAsEverybody(t *testing.T) {
	for _, row := range events {
		t.Run(row.event.Name(), func(t *testing.T) {
			w := newWorld(t)
			var streams [len(people)]*bufio.Scanner
			for as := range people {
				streams[as] = bufio.NewScanner(w.open(as, "GET /v1/sessions/asks/events", "").Body) //nolint:bodyclose // open does
			}
			w.emit(row.event)
			for as, name := range people {
				reads := slices.Contains(row.readers, as)
				if streamed := readPast(streams[as], row.event); strings.Contains(streamed, marked) != reads {
					t.Errorf("%s should read it in the stream: %t, but got %s", name, reads, streamed)
				}
				if strings.Contains(w.get(as, "/v1/sessions/asks/log"), marked) != (reads && !event.IsLive(row.event)) {
					t.Errorf("%s should read it in the log: %t", name, reads)
				}
				if !reads && strings.Contains(w.get(as, "/v1/sessions", "/v1/sessions/asks", "/v1/inbox", "/v1/inbox/answered", "/v1/overview"), marked) {
					t.Errorf("%s reads it in a list", name)
				}
			}

			body, err := event.Marshal(row.event)
			w.must(err)
			for as, name := range people {
				status, reply := w.do(as, "POST /v1/sessions/rests/events", string(body))
				if as == owner && status != row.published[0] || as == operator && status != row.published[1] || !slices.Contains(ofTheChat, as) && status < 400 {
					t.Errorf("%s publishes it: %d %s", name, status, reply)
				}
			}
		})
	}
}

// emit puts an event into the session that waits for the approver, as its run would.
func (w *world) emit(e event.Event) {
	session := w.rt.Session("asks")
	if event.IsLive(e) {
		w.must(session.Publish(w.Context(), e))
		return
	}
	stamped := event.Stamp(e, event.Header{SessionID: "asks", RunID: e.Head().RunID, Time: time.Now()})
	_, err := w.rt.Store().Append(w.Context(), store.Commit{Session: "asks", Events: []event.Event{stamped}})
	w.must(err)
	w.must(session.Publish(w.Context(), event.Status{Text: last}))
}

// last follows the event under test.
const last = "that was all"

// readPast returns a stream as far as an emitted event, or all of a refusal.
func readPast(lines *bufio.Scanner, e event.Event) (read string) {
	for lines.Scan() {
		read += lines.Text()
		if strings.Contains(lines.Text(), last) || event.IsLive(e) && strings.Contains(lines.Text(), `"message_id":"m"`) {
			break
		}
	}
	return read
}
