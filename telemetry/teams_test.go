package telemetry_test

import (
	"maps"
	"testing"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

func TestSpansOfEachKindHaveEveryTokenOnce(t *testing.T) {
	spans, _ := observe(t, false)
	got := map[string]int64{}
	for _, span := range spans {
		for _, a := range span.Attributes {
			if a.Key == "gen_ai.usage.input_tokens" {
				got[span.Name] += a.Value.AsInt64()
			}
		}
	}
	if want := map[string]int64{"chat flash": 400, "invoke_agent lead": 200, "invoke_agent worker": 200}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnAgentsDurationSpansItsSubAgents(t *testing.T) {
	_, metrics := observe(t, false)
	got := map[string]float64{}
	for _, m := range metrics.ScopeMetrics[0].Metrics {
		if m.Name != "gen_ai.invoke_agent.duration" {
			continue
		}
		for _, p := range m.Data.(metricdata.Histogram[float64]).DataPoints {
			agent, _ := p.Attributes.Value("gen_ai.agent.name")
			got[agent.AsString()] += p.Sum
		}
	}
	if want := map[string]float64{"lead": 4, "worker": 2}; !maps.Equal(got, want) {
		t.Errorf("got %v seconds, want %v", got, want)
	}
}
