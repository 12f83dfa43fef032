package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/telemetry"
	"github.com/errand/errand/tool"
)

func Example() {
	spans := tracetest.NewSpanRecorder()
	listener, err := telemetry.Listener(telemetry.Config{Agent: "greeter", Traces: trace.NewTracerProvider(trace.WithSpanProcessor(spans))})
	if err != nil {
		log.Fatal(err)
	}
	rt := errand.New(&errand.Agent{Model: modeltest.New(modeltest.Say("Hello."))}, errand.Config{})
	rt.Listen(listener)

	_, err = rt.Session("a").Ask(context.Background(), "Hi")
	if err := errors.Join(err, rt.Close(context.Background())); err != nil {
		log.Fatal(err)
	}
	fmt.Println(spans.Ended()[1].Name())
	// Output: invoke_agent greeter
}

// slowly takes a second, and spends 100 tokens in and 10 out.
func slowly(step modeltest.Step) modeltest.Step {
	return func(req *model.Request) (model.Reply, error) {
		time.Sleep(time.Second)
		reply, err := step(req)
		reply.Model, reply.Usage = "gemini:flash", event.Usage{Input: 100, Cached: 60, Output: 10}
		return reply, err
	}
}

// observe runs a lead whose worker calls a tool that fails. All content says "private".
func observe(t *testing.T, content bool) (spans tracetest.SpanStubs, metrics metricdata.ResourceMetrics) {
	synctest.Test(t, func(t *testing.T) {
		look := tool.Read("look", "Look it up", func(context.Context, map[string]string) (string, error) { return "", errors.New("private error") })
		worker := &errand.Agent{Name: "worker", Tools: tool.Set{look},
			Model: modeltest.New(slowly(modeltest.Call("look", `{"q":"private argument"}`)), slowly(modeltest.Say("private report")))}
		rt := errand.New(&errand.Agent{Name: "lead", Team: []*errand.Agent{worker},
			Model: modeltest.New(slowly(modeltest.Call("delegate", `{"agent":"worker","task":"private task"}`)), slowly(modeltest.Say("private answer")))}, errand.Config{})
		exporter, reader := tracetest.NewInMemoryExporter(), metric.NewManualReader()
		listener, err := telemetry.Listener(telemetry.Config{
			Agent: "lead", Content: content,
			Traces: trace.NewTracerProvider(trace.WithSyncer(exporter)), Metrics: metric.NewMeterProvider(metric.WithReader(reader)),
		})
		if err != nil {
			t.Fatal(err)
		}
		rt.Listen(listener)
		_, err = rt.Session("a").Ask(t.Context(), "private question")
		if err := errors.Join(err, rt.Close(t.Context()), reader.Collect(t.Context(), &metrics)); err != nil {
			t.Fatal(err)
		}
		spans = exporter.GetSpans()
	})
	return spans, metrics
}

func TestSpansFollowTheConventions(t *testing.T) {
	spans, _ := observe(t, false)
	var tree []string
	for _, s := range spans {
		line := s.Name
		if i := slices.IndexFunc(spans, func(p tracetest.SpanStub) bool { return p.SpanContext.SpanID() == s.Parent.SpanID() }); i >= 0 {
			line = spans[i].Name + " > " + line
		}
		tree = append(tree, line)
		if s.Name == "chat flash" && (s.EndTime.Sub(s.StartTime) != time.Second ||
			!slices.Contains(s.Attributes, attribute.String("gen_ai.provider.name", "gcp.gemini")) ||
			!slices.Contains(s.Attributes, attribute.Int("gen_ai.usage.cache_read.input_tokens", 60))) {
			t.Errorf("the model call took %v, with %v", s.EndTime.Sub(s.StartTime), s.Attributes)
		}
		if failed := s.Status.Code == codes.Error; failed != (s.Name == "execute_tool look") {
			t.Errorf("%s has the status %v", s.Name, s.Status)
		}
	}
	slices.Sort(tree)
	want := []string{
		"invoke_agent lead", "invoke_agent lead > chat flash", "invoke_agent lead > execute_tool delegate",
		"invoke_agent lead > invoke_agent worker", "invoke_agent worker > chat flash", "invoke_agent worker > execute_tool look",
	}
	if got := slices.Compact(tree); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTokensAndOperationsAreCountedOnce(t *testing.T) {
	_, metrics := observe(t, false)
	sums := map[string]int64{}
	for _, m := range metrics.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				sums[m.Name] += p.Value
			}
		case metricdata.Histogram[int64]:
			for _, p := range data.DataPoints {
				sums[m.Name] += p.Sum
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				sums[m.Name] += int64(p.Count)
			}
		}
	}
	want := map[string]int64{
		"gen_ai.client.inference.usage.input_tokens": 400, "gen_ai.client.inference.operation.input_tokens": 400,
		"gen_ai.client.inference.usage.output_tokens": 40, "gen_ai.client.inference.operation.output_tokens": 40,
		"gen_ai.client.inference.usage.cache_read.input_tokens": 240,
		"gen_ai.client.inference.duration":                      4, "gen_ai.execute_tool.duration": 2, "gen_ai.invoke_agent.duration": 2,
	}
	if !maps.Equal(sums, want) {
		t.Errorf("counted %v", sums)
	}
}

func TestContentIsLeftOutUnlessAskedFor(t *testing.T) {
	for _, content := range []bool{false, true} {
		spans, _ := observe(t, content)
		var all strings.Builder
		for _, s := range spans {
			all.WriteString(s.Status.Description)
			for _, a := range s.Attributes {
				all.WriteString(a.Value.AsString())
			}
		}
		for _, what := range []string{"question", "answer", "argument", "error", "task", "report"} {
			if strings.Contains(all.String(), "private "+what) != content {
				t.Errorf("with content %v, the %s is wrongly there or missing", content, what)
			}
		}
	}
}
