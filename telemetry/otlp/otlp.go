// Package otlp sends a runtime's telemetry to a collector over OTLP/HTTP, as
// OpenTelemetry's standard environment variables say.
package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/errand/errand"
	"github.com/errand/errand/telemetry"
)

func isTrue(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

// wanted reports whether "TRACES" or "METRICS" have somewhere to go.
func wanted(signal string) (bool, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	if setting("ENDPOINT") == "" || isTrue("OTEL_SDK_DISABLED") || os.Getenv("OTEL_"+signal+"_EXPORTER") == "none" {
		return false, nil
	}
	if setting("PROTOCOL") == "grpc" {
		return false, fmt.Errorf("%s cannot be sent by gRPC: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's HTTP port", strings.ToLower(signal))
	}
	return true, nil
}

// Export starts to send rt's traces and metrics, if OTEL_EXPORTER_OTLP_ENDPOINT or
// its variant for either is set. Call flush once the runtime has closed.
func Export(ctx context.Context, rt *errand.Runtime) (flush func(context.Context) error, err error) {
	traces, badTraces := wanted("TRACES")
	metrics, badMetrics := wanted("METRICS")
	if err := cmp.Or(badTraces, badMetrics); err != nil || !traces && !metrics {
		return func(context.Context) error { return nil }, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "errand")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	traceOptions, metricOptions := []trace.TracerProviderOption{trace.WithResource(service)}, []metric.Option{metric.WithResource(service)}
	if traces {
		exporter, err := otlptracehttp.New(ctx)
		if err != nil {
			return nil, err
		}
		traceOptions = append(traceOptions, trace.WithBatcher(exporter))
	}
	if metrics {
		exporter, err := otlpmetrichttp.New(ctx)
		if err != nil {
			return nil, err
		}
		metricOptions = append(metricOptions, metric.WithReader(metric.NewPeriodicReader(exporter)))
	}
	tracing, metering := trace.NewTracerProvider(traceOptions...), metric.NewMeterProvider(metricOptions...)
	config := telemetry.Config{Traces: tracing, Metrics: metering, Content: isTrue("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")}
	if agent, ok := errand.HandlerAs[*errand.Agent](rt.Handler()); ok {
		config.Agent = agent.Name
	}
	listener, err := telemetry.Listener(config)
	if err != nil {
		return nil, err
	}
	rt.Listen(listener)
	return func(ctx context.Context) error { return errors.Join(tracing.Shutdown(ctx), metering.Shutdown(ctx)) }, nil
}
