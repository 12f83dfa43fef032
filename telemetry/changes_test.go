package telemetry_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/trackertest"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/telemetry"
	"github.com/errand/errand/tool"
)

func TestAProgramsCallsAreUnderItsSpanInEachRun(t *testing.T) {
	recorded := tracetest.NewSpanRecorder()
	listener, _ := telemetry.Listener(telemetry.Config{Traces: trace.NewTracerProvider(trace.WithSpanProcessor(recorded))})
	m := modeltest.New(modeltest.Call("run_program", trackertest.Program(1)), modeltest.Say("Done."))
	rt := errand.New(&errand.Agent{Model: m, Tools: new(trackertest.Tracker).Tools(), Builtins: tool.Set{program.Tool()}}, errand.Config{})
	rt.Listen(listener)
	s := rt.Session("a")
	for range s.Run(t.Context(), errand.Text("Close")) { //nolint:revive // only its end matters
	}
	after, err := s.Answer(t.Context(), errand.Answer{Decision: event.Approve})
	for range s.Follow(t.Context(), after) { //nolint:revive // the same
	}
	if err := errors.Join(err, rt.Close(t.Context())); err != nil || len(recorded.Started()) != len(recorded.Ended()) {
		t.Fatalf("%d spans began and %d ended: %v", len(recorded.Started()), len(recorded.Ended()), err)
	}
	var got []string
	for _, span := range recorded.Ended() {
		for _, over := range recorded.Ended() {
			if over.SpanContext().SpanID() == span.Parent().SpanID() && span.Name() != "chat script" {
				got = append(got, over.Name()+" > "+span.Name())
			}
		}
		for _, e := range span.Events() {
			got = append(got, fmt.Sprint(e.Name, " ", e.Attributes[1].Value.AsInt64()))
		}
	}
	want := []string{
		"execute_tool run_program > execute_tool get", "invoke_agent > execute_tool run_program", "errand.changes.proposed 1",
		"execute_tool run_program > execute_tool edit", "invoke_agent > execute_tool run_program", "errand.changes.ended 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestADelayIsNotedWithItsLength(t *testing.T) {
	recorded := tracetest.NewSpanRecorder()
	listener, _ := telemetry.Listener(telemetry.Config{Traces: trace.NewTracerProvider(trace.WithSpanProcessor(recorded))})
	head := event.Header{SessionID: "a", Seq: 1, Time: time.Now()}
	for _, e := range []event.Event{event.RunStarted{}, event.CallDelayed{Until: head.Time.Add(time.Minute)}, event.RunEnded{}} {
		listener(event.Stamp(e, head))
	}
	noted := recorded.Ended()[0].Events()
	if len(noted) != 1 || !slices.Contains(noted[0].Attributes, attribute.Float64("errand.delay.seconds", 60)) {
		t.Errorf("noted %+v", noted)
	}
}
