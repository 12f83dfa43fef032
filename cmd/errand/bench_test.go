package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errand/errand/internal/terminal"
)

const benchShop = "../../internal/demo/openapi.yaml"

// benchRun runs a command line in this process, and checks its status and a part of its output.
func benchRun(ctx context.Context, t *testing.T, status int, want string, args ...string) (stdout string) {
	t.Helper()
	var out, errs bytes.Buffer
	root := &app{console: terminal.New(strings.NewReader(""), &out, &errs)}
	before := os.Args
	os.Args = append([]string{"errand", "bench"}, args...)
	defer func() { os.Args = before }()
	if got := root.execute(ctx); got != status || !strings.Contains(out.String()+errs.String(), want) {
		t.Fatalf("bench %v: status %d, want %d with %q:\n%s%s", args, got, status, want, &out, &errs)
	}
	return out.String()
}

func benchFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBenchSelect(t *testing.T) {
	const hit, miss = `{"query":"list the coupons","gold":["GET /coupons"]}`, `{"query":"show my cart","gold":["getCart","deleteReview"]}`
	file, out := benchFile(t, "q.jsonl", hit+"\n"+miss), filepath.Join(t.TempDir(), "out")
	run := func(status int, want string, args ...string) string {
		t.Helper()
		return benchRun(t.Context(), t, status, want, append([]string{"select", "--api", benchShop, "--top", "2"}, args...)...)
	}
	lines := strings.Split(strings.TrimSpace(run(0, "", "--json", "--out", out, file)), "\n")
	if len(lines) != 3 || !strings.Contains(lines[0], "list the coupons") || !strings.HasPrefix(lines[2], `{"trials":2,"passed":1,`) {
		t.Errorf("got %q", lines)
	}
	if page, err := os.ReadFile(filepath.Join(out, "README.md")); !strings.Contains(string(page), "| Name | Status | Time/Avg |") {
		t.Errorf("README.md: %s, %v", page, err)
	}
	run(0, "", "--min-pass", "50%", "--baseline", out, "--out", out, file)
	run(1, "below --min-pass", "--min-pass", "0.51", file)
	run(1, "list the coupons: 100% to 0%", "--baseline", out, benchFile(t, "q.jsonl", strings.Replace(hit, "coupons\"]", "account\"]", 1)))
	run(2, "none of these scenarios", "--baseline", out, benchFile(t, "q.yaml", "{text: hi, expect: getCart}"))
	run(2, `q.jsonl:2: there is no operation "GET /coupon"; did you mean "GET /coupons"`, benchFile(t, "q.jsonl", miss+"\n"+strings.Replace(hit, "/coupons", "/coupon", 1)))
	run(2, "takes a rate", "--min-pass", "NaN", file)
	run(2, "absent.yaml", "absent.yaml")
	run(2, "give a file")
}

func TestBenchCall(t *testing.T) {
	var requests, writes atomic.Int32
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	// The model takes the last item in stock, which works once in a shop.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delta := `{"tool_calls":[{"index":0,"id":"c","function":{"name":"addToCart","arguments":"{\"body\":{\"variant_id\":\"hush-sand\"}}"}}]}`
		requests.Add(1)
		switch {
		case r.URL.Path == "/cart/items":
			writes.Add(1)
		case bytes.Contains(body, []byte("Ctrl-C")):
			interrupt()
			<-r.Context().Done()
		case bytes.Contains(body, []byte(`"role":"tool"`)):
			delta = `{"content":"Done."}`
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", delta)
	}))
	defer server.Close()
	t.Setenv("BENCH_KEY", "")
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"} {
		t.Setenv(name, "")
	}
	run := func(status int, want string, args ...string) {
		t.Helper()
		benchRun(ctx, t, status, want, append([]string{"call", "--model", "openai:m", "--model-url", server.URL, "--json"}, args...)...)
	}
	const scenario = "- {text: Take the last, expect: addToCart}\n"
	file, tapes, out := benchFile(t, "s.yaml", scenario), t.TempDir(), t.TempDir()

	run(2, "give --allow-writes", "--api", benchShop, "--api-url", server.URL, "--yes", file)
	if requests.Load() > 0 {
		t.Fatal("the model was asked before the refusal")
	}
	run(0, `"kind":"blocked write"`, "--api", benchShop, "--api-url", server.URL, "--yes", benchFile(t, "s.yaml", "{text: Hi, answer: done}"))
	if writes.Load() > 0 {
		t.Fatal("a write was sent")
	}
	run(0, `{"trials":3,"passed":3,`, "--demo", "--repeat", "3", "--record", tapes, file)
	before := requests.Load()
	run(0, `{"trials":3,"passed":3,`, "--demo", "--repeat", "3", "--replay", tapes, "--model-key", "BENCH_KEY", file)
	run(1, "in the system prompt", "--demo", "--replay", tapes, "--instructions", "Be brief.", file)
	if requests.Load() != before {
		t.Error("a replay sent a request")
	}
	run(1, `{"trials":1,"passed":1,"failed":0,"errors":0,"unfinished":1`, "--demo", "--simultaneous", "1", "--out", out,
		benchFile(t, "s.yaml", scenario+"- {text: Ctrl-C, expect: getCart}"))
	if _, err := os.Stat(filepath.Join(out, "take-the-last", "1.success.md")); err != nil {
		t.Error(err)
	}
}
