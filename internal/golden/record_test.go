//go:build record

package golden

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/internal/telegramtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/platform/telegram"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
)

// tooLong, as a reply, refuses the request for its size.
const tooLong = "too long"

// A recorder runs the binary. It is the model's server, and the proxy to the shop.
type recorder struct {
	t         *testing.T
	home, url string
	shop      shop
	// replies are words, or lines of "tool {arguments}".
	replies []string
}

func TestRecord(t *testing.T) {
	r := &recorder{t: t, home: t.TempDir()}
	server := httptest.NewServer(r)
	defer server.Close()
	r.url = server.URL
	path := filepath.Join(r.home, "store.db")
	r.withBinary(path)

	s, err := sqlite.Open(t.Context(), path)
	check(t, err)
	r.withLibrary(s)
	r.withTelegram(s)
	check(t, s.Compact(t.Context()))
	check(t, s.Close())

	export := r.errand(0, "sessions", "export", "--store", path)
	r.save("export.jsonl", export)
	file, err := os.ReadFile(path)
	check(t, err)
	r.save("sqlite.db", file)

	database := pgtest.New(t).URL(t)
	check(t, os.WriteFile(path+".jsonl", export, 0o600))
	r.errand(0, "sessions", "import", path+".jsonl", "--store", database)
	address, schema, _ := strings.Cut(database, "&search_path=")
	dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", "--schema", schema, address).Output()
	check(t, err)
	// What is left loads into whichever schema is first in the search path.
	dump = regexp.MustCompile(`(?m)^(--|\\|SET |SELECT |CREATE SCHEMA).*\n|`+schema+`\.`).ReplaceAll(dump, nil)
	r.save("postgres.sql", dump)
}

func TestRecordPositions(t *testing.T) {
	s := new(store.Memory)
	wander(t, s)
	var export bytes.Buffer
	check(t, store.Export(t.Context(), s, &export))
	(&recorder{t: t}).save("positions.jsonl", export.Bytes())
}

func (r *recorder) withBinary(path string) {
	run := func(status int, replies []string, args ...string) {
		r.replies = replies
		r.errand(status, append(args, "--store", path, "--model-url", r.url+"/v1")...)
		if len(r.replies) > 0 {
			r.t.Fatalf("%v left the replies %q", args, r.replies)
		}
	}
	team := func(status int, args []string, replies ...string) {
		run(status, replies, append(args, "--config", "testdata/agent/team.yaml")...)
	}
	file := func(name, content string) string {
		check(r.t, os.WriteFile(filepath.Join(r.home, name), []byte(content), 0o600))
		return filepath.Join(r.home, name)
	}
	team(3, []string{"run", "--session", "writes", "Refund order 1 and cancel order 2"},
		"refundOrder {\"id\":1,\"body\":{\"amount\":15}}\ncancelOrder {\"id\":2}")
	team(3, []string{"run", "--session", "child", "Have the clerk cancel order 3"},
		`delegate {"agent":"clerk","task":"Cancel order 3"}`, `cancelOrder {"id":3}`)

	team(3, []string{"run", "--session", "compacted", "--attach", file("invoice.txt", "invoice 8"), "Upload this document"},
		`update_plan {"beliefs":["Ada is owed money"],"desires":["a happy customer"],"intentions":["refund order 8"]}`,
		`uploadDocument {"body":{}}`)
	team(0, []string{"approve", "compacted", "--always"},
		`create_artifact {"name":"report.txt","media_type":"text/plain","content":"first draft"}`, "Uploaded.")
	team(0, []string{"run", "--session", "compacted", "--attach", file("stock.txt", "12 pens"), "Will it rain at the warehouse?"},
		`getWeather {}`, `hand_over {"agent":"support"}`, strings.Repeat("It will be dry. ", 800))
	team(3, []string{"run", "--session", "compacted", "--schema", "testdata/agent/answer.json", "/refunds Refund order 8"},
		`delegate {"agent":"clerk","task":"Is order 8 shipped?"}`, strings.Repeat("It is shipped. ", 400), `getOrder {"id":8}`,
		tooLong, tooLong, // the first refusal only takes the files out of the request
		`refundOrder {"id":8,"body":{"amount":40}}`)

	run(0, nil, "run", "--session", "timer", "--config", "testdata/agent/timer.yaml", "water the plants")
}

func (r *recorder) withLibrary(s store.Store) {
	t := r.t
	r.shop.beginReturns(t, s)

	// The request at the time of the compaction is a webhook.
	m := modeltest.New(modeltest.Say(strings.Repeat("Hello. ", 600)), modeltest.Call("getOrder", `{"id":9}`),
		modeltest.Fail(&model.Error{Kind: model.KindOverflow}), modeltest.Call("cancelOrder", `{"id":9}`))
	compaction := errand.Compaction{Model: modeltest.Always(modeltest.Say("They said hello."))}
	hooked := start(t, s, &errand.Agent{Model: m, Tools: r.shop.tools(t), Compaction: compaction}).Session("webhook")
	say(t, hooked, errand.Text("Hello"))
	say(t, hooked, event.Webhook{Platform: "github", Category: "issues", Action: "opened", Payload: []byte(`{"issue":{"title":"Cancel order 9"}}`)})
}

// withTelegram leaves a chat that has been reset once, and waits at an approval.
func (r *recorder) withTelegram(s store.Store) {
	t, api := r.t, telegramtest.New()
	m := modeltest.New(modeltest.Say("Hello, Ada."), modeltest.Say("Hello again."), modeltest.Call("cancelOrder", `{"id":4}`))
	rt := start(t, s, &errand.Agent{Model: m, Tools: r.shop.tools(t)})
	bot, err := telegram.New(rt, telegram.Config{Token: telegramtest.Token, Allow: []int64{ada}, Client: &http.Client{Transport: api}})
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- bot.Run(ctx) }()
	var updates []map[string]any
	for _, turn := range [][2]string{{"hello", "Hello, Ada."}, {"/reset", "new conversation"}, {"hi", "Hello again."}, {"cancel order 4", "/orders/4/cancel"}} {
		updates = append(updates, api.Say(ada, turn[0]))
		api.Await(t, turn[1])
	}
	time.Sleep(3 * time.Second) // for the bot to note how far it has delivered
	stop()
	check(t, <-done)
	chat, err := json.Marshal(map[string]any{"Updates": updates, "Messages": api.Messages()})
	check(t, err)
	r.save("telegram.json", chat)
}

func (r *recorder) errand(status int, args ...string) []byte {
	cmd := exec.Command(os.Getenv("ERRAND"), args...)
	var log bytes.Buffer
	cmd.Env, cmd.Stderr = []string{"ERRAND_HOME=" + r.home, "HTTP_PROXY=" + r.url, "USER=ada"}, &log
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		r.t.Fatalf("%v: %v, want %d\n%s", args, cmd.ProcessState, status, &log)
	}
	return out
}

func (r *recorder) save(name string, data []byte) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data)
	check(r.t, w.Close())
	dir := filepath.Join("testdata", url.PathEscape(os.Getenv("VERSION")))
	check(r.t, os.MkdirAll(dir, 0o755))
	check(r.t, os.WriteFile(filepath.Join(dir, name+".gz"), packed.Bytes(), 0o644))
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Host == "shop.test" {
		r.shop.ServeHTTP(w, req)
		return
	}
	reply := "Ada uploaded an invoice and asked about the weather." // only a summary is asked for without tools
	if body, _ := io.ReadAll(req.Body); bytes.Contains(body, []byte(`"tools":`)) {
		reply, r.replies = r.replies[0], r.replies[1:]
	}
	if reply == tooLong {
		http.Error(w, `{"error":{"code":"context_length_exceeded","message":"maximum context length exceeded"}}`, http.StatusBadRequest)
		return
	}
	delta, finish := map[string]any{"content": reply}, "stop"
	if strings.HasSuffix(reply, "}") {
		var calls []any
		for i, line := range strings.Split(reply, "\n") {
			name, arguments, _ := strings.Cut(line, " ")
			calls = append(calls, map[string]any{"index": i, "id": errand.NewID("p_"), "type": "function", "function": map[string]string{"name": name, "arguments": arguments}})
		}
		delta, finish = map[string]any{"tool_calls": calls}, "tool_calls"
	}
	chunk, _ := json.Marshal(map[string]any{
		"choices": []any{map[string]any{"delta": delta, "finish_reason": finish}},
		"usage":   map[string]int{"prompt_tokens": 100, "completion_tokens": 10},
	})
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}
