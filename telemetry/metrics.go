package telemetry

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/errand/errand/event"
)

// instruments are the metrics of release 0.1.0 of the GenAI conventions.
type instruments struct {
	// durations is keyed by the operation's name.
	durations map[string]metric.Float64Histogram

	// The counters add up to what was billed. The histograms show the sizes of single calls.
	input, output, cacheRead, cacheWrite, reasoning metric.Int64Counter
	inputSizes, outputSizes                         metric.Int64Histogram
}

func newInstruments(meter metric.Meter) (instruments, error) {
	var failures []error
	duration := func(name, description string, buckets []float64) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), metric.WithExplicitBucketBoundaries(buckets...))
		failures = append(failures, err)
		return h
	}
	counter := func(name, description string) metric.Int64Counter {
		c, err := meter.Int64Counter("gen_ai.client.inference.usage."+name, metric.WithUnit("{token}"), metric.WithDescription(description))
		failures = append(failures, err)
		return c
	}
	sizes := func(name, description string) metric.Int64Histogram {
		h, err := meter.Int64Histogram("gen_ai.client.inference.operation."+name, metric.WithUnit("{token}"),
			metric.WithDescription(description), metric.WithExplicitBucketBoundaries(series(1, 4)...))
		failures = append(failures, err)
		return h
	}
	all := instruments{
		durations: map[string]metric.Float64Histogram{
			"chat":         duration("gen_ai.client.inference.duration", "Time taken by a model call", series(0.01, 2)),
			"execute_tool": duration("gen_ai.execute_tool.duration", "Time taken by a tool call", series(0.01, 2)),
			"invoke_agent": duration("gen_ai.invoke_agent.duration", "Time taken by a run", series(0.1, 2)),
		},
		input:       counter("input_tokens", "Tokens read by models, cached ones included"),
		output:      counter("output_tokens", "Tokens written by models, reasoning included"),
		cacheRead:   counter("cache_read.input_tokens", "Tokens read from a provider's cache"),
		cacheWrite:  counter("cache_write.input_tokens", "Tokens written to a provider's cache"),
		reasoning:   counter("reasoning.output_tokens", "Tokens spent on reasoning"),
		inputSizes:  sizes("input_tokens", "Tokens read by one model call"),
		outputSizes: sizes("output_tokens", "Tokens written by one model call"),
	}
	return all, errors.Join(failures...)
}

// series returns the bounds of 14 buckets, each a multiple of the one before.
func series(first, factor float64) []float64 {
	bounds := []float64{first}
	for len(bounds) < 14 {
		bounds = append(bounds, bounds[len(bounds)-1]*factor)
	}
	return bounds
}

// countTokens records a model call's usage. A call that failed may have some too.
func (in *instruments) countTokens(u event.Usage, shared []attribute.KeyValue) {
	if u.Total() == 0 {
		return
	}
	ctx, call := context.Background(), metric.WithAttributes(shared...)
	chat := metric.WithAttributes(attribute.String("gen_ai.operation.name", "chat"))
	in.inputSizes.Record(ctx, int64(u.Input), call, chat)
	in.outputSizes.Record(ctx, int64(u.Output), call, chat)

	// Usage does not tell text from images and sound.
	modality := metric.WithAttributes(attribute.String("gen_ai.token.modality", "unknown"))
	add := func(counter metric.Int64Counter, tokens int) {
		if tokens > 0 {
			counter.Add(ctx, int64(tokens), call, chat, modality)
		}
	}
	add(in.input, u.Input)
	add(in.output, u.Output)
	add(in.cacheRead, u.Cached)
	add(in.cacheWrite, u.CacheWrite)
	add(in.reasoning, u.Reasoning)
}
