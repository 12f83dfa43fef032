package telemetry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/errand/errand/event"
)

// A run is what is known of a session's run in progress.
type run struct {
	session string
	heard   time.Time // of its first event
	began   time.Time // zero until it starts
	agent   string
	// span is started when it is first needed. A sub-agent's events and its
	// parent's come separately, and by then the parent's have been heard.
	span trace.Span

	input, output string
	// calls holds those that have not ended, by id.
	calls     map[string]*call
	errorCode string
}

// A call is what this run has heard of one. It may have begun in an earlier run.
type call struct {
	tool, parent string
	arguments    jsontext.Value
	began        time.Time
	rehearsal    bool
	// span is started before the call's end only if it makes calls of its own.
	span trace.Span
}

func (current *run) call(id string) *call {
	if current.calls[id] == nil {
		current.calls[id] = &call{began: current.began}
	}
	return current.calls[id]
}

// A link ties a sub-agent to the run that set it to work.
type link struct {
	agent  string
	parent trace.SpanContext
	made   time.Time
}

// An operation is something that has ended.
type operation struct {
	name, subject string
	kind          trace.SpanKind
	ended         time.Time
	took          event.Duration
	// continues says that a later run will report this one's time with its own.
	continues bool
	// failure has few values, and cause is its text.
	failure, cause string
	// Metrics get only the shared attributes, and spans get content only on request.
	shared, details, content []attribute.KeyValue
}

func (r *recorder) record(e event.Event) {
	head := e.Head()
	if head.Seq == 0 || head.SessionID == "" {
		return
	}
	current := r.runOf(e)
	if current == nil {
		return
	}
	switch e := e.(type) {
	case event.Text:
		current.input = e.Text
	case event.RunStarted:
		if current.span != nil { // the run before it died
			current.endCalls(e.Time)
			current.span.End(trace.WithTimestamp(e.Time))
		}
		current.began, current.span = e.Time, nil
	case event.Message:
		current.output = cmp.Or(e.Text, current.output)
	case event.Error:
		current.errorCode = e.Code
	case event.CallStarted:
		c := current.call(e.CallID)
		c.tool, c.parent, c.arguments, c.began = e.Tool, e.Parent, e.Arguments, e.Time
	case event.CallRequested:
		current.call(e.CallID).rehearsal = e.Rehearsal
	case event.CallDelayed:
		r.note(current, e, e.Parent, attribute.String("gen_ai.tool.name", e.Tool), attribute.String("gen_ai.tool.call.id", e.CallID),
			attribute.Float64("errand.delay.seconds", e.Until.Sub(e.Time).Seconds()))
	case event.ChangesProposed:
		r.note(current, e, e.Parent, attribute.String("errand.changes.id", e.SetID), attribute.Int("errand.changes.rows", len(e.Rows)))
	case event.ChangesEnded:
		if e.Path != "" { // the sub-agent's own span has it
			return
		}
		r.note(current, e, "", attribute.String("errand.changes.id", e.SetID),
			attribute.Int("errand.changes.done", len(e.Done)), attribute.Int("errand.changes.failed", len(e.Failed)),
			attribute.Int("errand.changes.unknown", len(e.Unknown)), attribute.Int("errand.changes.denied", len(e.Denied)),
			attribute.Int("errand.changes.not_tried", len(e.NotTried)))
	case event.ModelResponded:
		r.modelCall(current, e)
	case event.CallEnded:
		r.toolCall(current, e)
	case event.Hierarchy:
		if e.Child != "" && (e.Phase == event.ChildBegan || e.Phase == event.ChildResumed) {
			r.parents.Store(e.Child, link{e.Agent, r.spanOf(current).SpanContext(), e.Time})
		}
	case event.RunEnded:
		r.endRun(current, e)
		r.sweep(e.Time)
	}
}

// runOf returns nil between runs, so that nothing is kept for a session at rest.
func (r *recorder) runOf(e event.Event) *run {
	id := e.Head().SessionID
	if known, ok := r.runs.Load(id); ok {
		return known.(*run)
	}
	switch e.(type) {
	case event.Text, event.RunStarted:
		current := &run{session: id, heard: e.Head().Time, agent: r.config.Agent, calls: map[string]*call{}}
		r.runs.Store(id, current)
		return current
	default:
		return nil
	}
}

func (r *recorder) spanOf(current *run) trace.Span {
	if current.span == nil {
		ctx := context.Background()
		if l, ok := r.parents.Load(current.session); ok {
			current.agent, ctx = l.(link).agent, trace.ContextWithSpanContext(ctx, l.(link).parent)
		}
		_, current.span = r.tracer.Start(ctx, strings.TrimSpace("invoke_agent "+current.agent), trace.WithTimestamp(current.began))
	}
	return current.span
}

// spanOver returns the span for what a call makes. With no call, it is the run's.
func (r *recorder) spanOver(current *run, callID string) trace.Span {
	if callID == "" {
		return r.spanOf(current)
	}
	c := current.call(callID)
	if c.span == nil {
		ctx := trace.ContextWithSpan(context.Background(), r.spanOver(current, c.parent))
		_, c.span = r.tracer.Start(ctx, strings.TrimSpace("execute_tool "+c.tool), trace.WithTimestamp(c.began),
			trace.WithAttributes(attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.call.id", callID)))
	}
	return c.span
}

// endCalls ends the spans of the calls that outlast the run. The next run gives them new ones.
func (current *run) endCalls(at time.Time) {
	for _, c := range current.calls {
		if c.span != nil {
			c.span.End(trace.WithTimestamp(at))
		}
	}
	clear(current.calls)
}

// note adds an event to the span over it. A sub-agent's is noted in its own run.
func (r *recorder) note(current *run, e event.Event, parent string, details ...attribute.KeyValue) {
	if head := e.Head(); head.Path == "" {
		r.spanOver(current, parent).AddEvent("errand."+e.Name(), trace.WithTimestamp(head.Time), trace.WithAttributes(details...))
	}
}

// staleAfter is when to forget a run or a link whose end was never heard, because
// its session was deleted or went on in another process.
const staleAfter = 24 * time.Hour

func (r *recorder) sweep(now time.Time) {
	if hour := now.Unix() / 3600; r.sweptHour.Swap(hour) == hour {
		return
	}
	for session, current := range r.runs.Range {
		if now.Sub(current.(*run).heard) > staleAfter {
			r.runs.Delete(session)
		}
	}
	for session, l := range r.parents.Range {
		if now.Sub(l.(link).made) > staleAfter {
			r.parents.Delete(session)
		}
	}
}

// providers gives the conventions' names, where they differ from errand's.
var providers = map[string]string{"gemini": "gcp.gemini"}

func (r *recorder) modelCall(current *run, e event.ModelResponded) {
	provider, name, qualified := strings.Cut(e.Model, ":")
	if !qualified {
		provider, name = "errand", e.Model
	}
	op := operation{
		name: "chat", subject: name, kind: trace.SpanKindClient, ended: e.Time, took: e.Duration,
		shared: []attribute.KeyValue{
			attribute.String("gen_ai.provider.name", cmp.Or(providers[provider], provider)),
			attribute.String("gen_ai.request.model", name),
		},
		details: append(usage(e.Usage),
			attribute.StringSlice("gen_ai.response.finish_reasons", []string{e.Finish}),
			attribute.String("errand.stage", string(e.Stage))),
	}
	if e.Finish == "error" {
		op.failure = "_OTHER"
	}
	r.metrics.countTokens(e.Usage, op.shared)
	r.step(current, r.spanOf(current), op)
}

func usage(u event.Usage) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Int("gen_ai.usage.input_tokens", u.Input),
		attribute.Int("gen_ai.usage.output_tokens", u.Output),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", u.Cached),
		attribute.Int("gen_ai.usage.cache_write.input_tokens", u.CacheWrite),
		attribute.Float64("errand.cost", u.Cost),
	}
}

func (r *recorder) toolCall(current *run, e event.CallEnded) {
	c := current.call(e.CallID)
	delete(current.calls, e.CallID)
	op := operation{
		name: "execute_tool", subject: e.Tool, kind: trace.SpanKindInternal, ended: e.Time, took: e.Duration, cause: e.Error,
		shared:  []attribute.KeyValue{attribute.String("gen_ai.tool.name", e.Tool)},
		details: []attribute.KeyValue{attribute.String("gen_ai.tool.call.id", e.CallID)},
	}
	if r.config.Content {
		op.content = []attribute.KeyValue{
			attribute.String("gen_ai.tool.call.arguments", string(c.arguments)),
			attribute.String("gen_ai.tool.call.result", cmp.Or(string(e.Result), e.Shown)),
		}
	}
	if e.Status != event.CallOK {
		op.failure = string(e.Status)
	}
	if c.rehearsal {
		op.details = append(op.details, attribute.Bool("errand.rehearsal", true))
	}
	if c.span == nil {
		r.step(current, r.spanOver(current, e.Parent), op)
		return
	}
	c.span.SetName(op.name + " " + op.subject)
	r.finish(current, c.span, op)
}

func (r *recorder) endRun(current *run, e event.RunEnded) {
	span := r.spanOf(current)
	current.endCalls(e.Time)
	op := operation{
		name: "invoke_agent", ended: e.Time, took: event.Duration(e.Time.Sub(current.began)), cause: e.Error,
		shared:  []attribute.KeyValue{attribute.String("gen_ai.provider.name", "errand"), attribute.String("gen_ai.agent.name", current.agent)},
		details: append(usage(ownUsage(e)), attribute.String("errand.run.id", e.RunID), attribute.String("errand.run.status", string(e.Status))),
	}
	if r.config.Content {
		op.content = []attribute.KeyValue{
			attribute.String("gen_ai.input.messages", messages("user", current.input, "")),
			attribute.String("gen_ai.output.messages", messages("assistant", current.output, "stop")),
		}
	}
	if !e.Since.IsZero() {
		op.took = event.Duration(e.Time.Sub(e.Since))
	}
	op.continues = e.WaitingFor == event.ForChild
	if e.Status == event.Failed {
		op.failure = cmp.Or(current.errorCode, "_OTHER")
	}
	r.finish(current, span, op)
	r.runs.Delete(current.session)
	if e.WaitingFor != event.ForChild {
		r.parents.Delete(current.session)
	}
}

// ownUsage leaves out the sub-agents, whose own spans have theirs.
func ownUsage(e event.RunEnded) (own event.Usage) {
	if _, delegated := e.Stages[event.StageDelegate]; !delegated {
		return e.Usage
	}
	for stage, spent := range e.Stages {
		if stage != event.StageDelegate {
			own = own.Add(spent)
		}
	}
	return own
}

// messages writes text in the conventions' form for a list of messages.
func messages(role, text, finish string) string {
	if text == "" {
		return "[]"
	}
	message := map[string]any{"role": role, "parts": []map[string]string{{"type": "text", "content": text}}}
	if finish != "" {
		message["finish_reason"] = finish
	}
	list, _ := json.Marshal([]any{message}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // strings always encode
	return string(list)
}

// step records an operation as a child of a span.
func (r *recorder) step(current *run, over trace.Span, op operation) {
	ctx := trace.ContextWithSpan(context.Background(), over)
	_, span := r.tracer.Start(ctx, strings.TrimSpace(op.name+" "+op.subject),
		trace.WithSpanKind(op.kind), trace.WithTimestamp(op.ended.Add(-time.Duration(op.took))))
	r.finish(current, span, op)
}

func (r *recorder) finish(current *run, span trace.Span, op operation) {
	op.shared = append(op.shared, attribute.String("gen_ai.operation.name", op.name))
	if !r.config.Content {
		op.cause = ""
	}
	if op.failure != "" {
		op.shared = append(op.shared, attribute.String("error.type", op.failure))
		span.SetStatus(codes.Error, op.cause)
	}
	span.SetAttributes(attribute.String("gen_ai.conversation.id", current.session))
	span.SetAttributes(slices.Concat(op.shared, op.details, op.content)...)
	span.End(trace.WithTimestamp(op.ended))
	if op.continues {
		return
	}
	r.metrics.durations[op.name].Record(trace.ContextWithSpan(context.Background(), span), time.Duration(op.took).Seconds(), metric.WithAttributes(op.shared...))
}
