// Package telemetry reports a runtime's events to OpenTelemetry, as traces and
// metrics that follow the GenAI semantic conventions.
package telemetry

import (
	"cmp"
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

// recorder turns events into spans and metrics. It holds only the runs that are open.
type recorder struct {
	config  Config
	tracer  trace.Tracer
	metrics instruments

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
	var err error
	r.metrics, err = newInstruments(meter)
	return r.record, err
}
