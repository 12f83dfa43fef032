package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

// resuming answers the one interrupt with which a run ended.
func (s site) resuming(events []aguiEvent, payload string) string {
	s.Helper()
	interrupts := events[len(events)-1].Outcome.Interrupts
	if len(interrupts) != 1 {
		s.Fatalf("the run ended with %+v", events[len(events)-1])
	}
	return fmt.Sprintf(`"resume":[{"interruptId":%q,"status":"resolved","payload":%s}]`, interrupts[0].ID, payload)
}

func TestAGUISetIsOneInterruptThatShowsEveryRow(t *testing.T) {
	k := new(trackertest.Tracker)
	s := serve(t, &errand.Agent{Tools: k.Tools(), Model: modeltest.New(trackertest.Closing(40), modeltest.Say("Done."))}, server.Config{})
	asked, _, _ := s.agui(hello)
	i := asked[len(asked)-1].Outcome.Interrupts[0]
	if i.ToolCallID != "" || strings.Count(i.Message, "open → closed") != 40 || strings.Count(i.Metadata.Preview, `"closed"`) != 40 || len(i.Metadata.Rows) != 40 {
		t.Errorf("the interrupt is %+v", i)
	}
	for _, bad := range []string{`"only":[99]`, `"only":[]`, `"only":"1"`, `"editedArgs":{"id":7}`, `"edits":{"x":{}}`, `"only":[1],"except":[2]`} {
		if _, types, _ := s.agui(s.resuming(asked, `{"approved":true,`+bad+`}`)); types != "RUN_ERROR" || k.Closed() != nil {
			t.Fatalf("%s gave %s, and closed %v", bad, types, k.Closed())
		}
	}
	s.agui(s.resuming(asked, `{"approved":true,"only":[1,3],"edits":{"3":{"id":77,"state":"closed"}}}`))
	if got := fmt.Sprint(k.Closed()); got != "[1 77]" {
		t.Errorf("closed %s", got)
	}
}

func TestAGUIProgramIsOneCallAndCanBeUndone(t *testing.T) {
	k := new(trackertest.Tracker)
	m := modeltest.New(modeltest.Call("run_program", trackertest.Program(100)), modeltest.Say("Done."))
	s := serve(t, &errand.Agent{Tools: k.Tools(), Builtins: tool.Set{program.Tool()}, Model: m}, server.Config{})
	const undo = `"forwardedProps":{"errand":{"undo":true}}`
	s.want(404, "POST /agui", `{"threadId":"t","runId":"r",`+undo+`}`)
	for _, step := range []struct {
		input  string
		closed int
	}{{hello, 100}, {hello + "," + undo, 0}} {
		asked, types, _ := s.agui(step.input)
		done, _, _ := s.agui(s.resuming(asked, `{"approved":true}`))
		if !strings.HasPrefix(types, callTypes) || len(asked)+len(done) > 40 || len(k.Closed()) != step.closed {
			t.Errorf("%s: %s, %d more events, and %d are closed", step.input, types, len(done), len(k.Closed()))
		}
	}
	s.want(400, "POST /agui", `{"threadId":"t","runId":"r","forwardedProps":{"errand":{"undo":"set_none"}}}`)
}

// napper rests once for a timer, and then answers.
type napper struct{ rested bool }

func (n *napper) Handle(_ context.Context, t *errand.Turn) (errand.Rest, error) {
	if !n.rested {
		n.rested = true
		return errand.Rest{For: event.ForTimer, WakeAt: t.Began()}, nil
	}
	t.Emit(event.Message{MessageID: "m", Text: "Ready."})
	return errand.Rest{}, nil
}

func TestAGUIRunGoesOnThroughATimer(t *testing.T) {
	s := serve(t, new(napper), server.Config{})
	var working sync.WaitGroup
	working.Go(func() { s.rt.Work(t.Context()) })
	t.Cleanup(working.Wait)
	if _, _, text := s.agui(hello); text != "Ready." {
		t.Errorf("the run ended with %q", text)
	}
}
