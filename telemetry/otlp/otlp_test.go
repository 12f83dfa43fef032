package otlp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/telemetry/otlp"
)

// The tests never send to a collector that the machine happens to name.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func ExampleExport() {
	ctx := context.Background()
	rt := errand.New(&errand.Agent{Model: modeltest.New(modeltest.Say("Hello."))}, errand.Config{})
	flush, err := otlp.Export(ctx, rt)
	if err != nil {
		log.Fatal(err)
	}
	answer, err := rt.Session("a").Ask(ctx, "Hi")
	fmt.Println(answer, errors.Join(err, rt.Close(ctx), flush(ctx)))
	// Output: Hello. <nil>
}

func TestCollectorGetsTracesAndMetrics(t *testing.T) {
	var received sync.Map
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.Store(r.URL.Path, string(body))
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)

	rt := errand.New(&errand.Agent{Name: "greeter", Model: modeltest.New(modeltest.Say("Hello."))}, errand.Config{})
	flush, err := otlp.Export(t.Context(), rt)
	if err != nil {
		t.Fatal(err)
	}
	_, err = rt.Session("a").Ask(t.Context(), "private words")
	if err := errors.Join(err, rt.Close(t.Context()), flush(t.Context())); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{"/v1/traces": "invoke_agent greeter", "/v1/metrics": "gen_ai.client.inference.duration"} {
		if body, _ := received.Load(path); !strings.Contains(fmt.Sprint(body), want) || strings.Contains(fmt.Sprint(body), "private") {
			t.Errorf("%s got %q", path, body)
		}
	}

	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	if _, err := otlp.Export(t.Context(), rt); err == nil {
		t.Error("gRPC was accepted")
	}
}
