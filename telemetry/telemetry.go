// Package telemetry reports a runtime's events to OpenTelemetry, as traces and
// metrics that follow the GenAI semantic conventions.
package telemetry

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/errand/errand"
)

const scope = "github.com/errand/errand"

// Config says where telemetry goes. Its zero value uses the global providers.
type Config struct {
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
	// Agent names the main agent. Sub-agents have their own names.
	Agent string
	// Content adds messages, arguments, results and the text of errors to spans.
	// They may be personal, so they are left out by default.
	Content bool
}

// The buckets that the conventions advise.
var (
	tokenBuckets  = []float64{1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864}
	secondBuckets = []float64{0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92}
)

// recorder turns events into spans and metrics. It holds only the runs that are open.
type recorder struct {
	config    Config
	tracer    trace.Tracer
	tokens    metric.Int64Histogram
	durations metric.Float64Histogram

	// Both are keyed by session, whose events come one at a time.
	runs    sync.Map // of *run
	parents sync.Map // of link, from a sub-agent's start until it rests

	sweptHour atomic.Int64
}

// Listener returns a listener for [errand.Runtime.Listen]. Each run is an
// invoke_agent span, with chat and execute_tool spans and sub-agents under it.
func Listener(config Config) (errand.Listener, error) {
	meter := cmp.Or(config.Metrics, otel.GetMeterProvider()).Meter(scope)
	r := &recorder{config: config, tracer: cmp.Or(config.Traces, otel.GetTracerProvider()).Tracer(scope)}
	var noTokens, noDurations error
	r.tokens, noTokens = meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"),
		metric.WithDescription("Tokens read and written by a model call"), metric.WithExplicitBucketBoundaries(tokenBuckets...))
	r.durations, noDurations = meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"),
		metric.WithDescription("Time taken by a run, a model call or a tool call"), metric.WithExplicitBucketBoundaries(secondBuckets...))
	return r.record, errors.Join(noTokens, noDurations)
}
