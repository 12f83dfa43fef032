package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/kballard/go-shellquote"

	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/scenario"
)

var binary string

func TestMain(m *testing.M) {
	if playsBrowser() {
		return
	}
	dir, err := os.MkdirTemp("", "errand")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "errand")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(string(out))
	}
	defer os.RemoveAll(dir)
	m.Run()
}

const document = `openapi: 3.1.0
info: {title: Books, version: "1"}
servers: [{url: "%s"}]
paths:
  /books:
    get: {operationId: listBooks, summary: List the books}
  /orders:
    post:
      operationId: placeOrder
      summary: Order a book
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {title: {type: string}}}
  /covers:
    post:
      operationId: uploadCover
      summary: Upload a cover
      requestBody:
        content:
          multipart/form-data:
            schema: {type: object, required: [image], properties: {image: {type: string, format: binary}}}
`

// A world is a folder, a data folder, an API that keeps a ledger, and a scripted model.
type world struct {
	*testing.T
	dir, home        string
	apiURL, modelURL string
	// script holds the model's replies: the nth answers a history with n of its own messages.
	script []string
	// onWrite, if set, runs once the API has accepted a write.
	onWrite func(r *http.Request, n int)

	mu      sync.Mutex
	ledger  []string
	prompts []string
}

func newWorld(t *testing.T, script ...string) *world {
	t.Parallel()
	w := &world{T: t, dir: t.TempDir(), home: filepath.Join(t.TempDir(), "home"), script: script}
	api, model := httptest.NewServer(http.HandlerFunc(w.serveAPI)), httptest.NewServer(http.HandlerFunc(w.serveModel))
	t.Cleanup(api.Close)
	t.Cleanup(model.Close)
	w.apiURL, w.modelURL = api.URL, model.URL
	w.write("api.yaml", fmt.Sprintf(document, api.URL))
	return w
}

func (w *world) serveAPI(out http.ResponseWriter, r *http.Request) {
	if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
		w.mu.Lock()
		w.ledger = append(w.ledger, string(body))
		n, onWrite := len(w.ledger), w.onWrite
		w.mu.Unlock()
		if onWrite != nil {
			onWrite(r, n)
		}
	}
	out.Header().Set("Content-Type", "application/json")
	fmt.Fprint(out, `{"ok":true}`)
}

func (w *world) serveModel(out http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var req struct {
		Messages []scenario.Message `json:"messages"`
	}
	_ = json.Unmarshal(body, &req)
	said := slices.DeleteFunc(req.Messages, func(m scenario.Message) bool { return m.Role != "assistant" })
	w.mu.Lock()
	w.prompts = append(w.prompts, string(body))
	reply := w.script[min(len(said), len(w.script)-1)]
	if cut, rest, ok := strings.Cut(reply, retry); ok {
		reply, w.script[len(said)] = cut, rest
	}
	w.mu.Unlock()
	out.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(out, reply)
}

// retry parts a reply that is given once from the one that is given after it.
const retry = "\x00"

func chunk(delta any) string {
	data, _ := json.Marshal(delta)
	return `data: {"choices":[{"index":0,"delta":` + string(data) + "}]}\n\n"
}

const finished = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"

func says(pieces ...string) (stream string) {
	for _, piece := range pieces {
		stream += chunk(map[string]string{"content": piece})
	}
	return stream + finished
}

// calls takes pairs of a tool's name and its arguments.
func calls(pairs ...string) (stream string) {
	for i := 0; i < len(pairs); i += 2 {
		call := map[string]any{"index": i / 2, "id": fmt.Sprint("c", i), "function": map[string]string{"name": pairs[i], "arguments": pairs[i+1]}}
		stream += chunk(map[string]any{"tool_calls": []any{call}})
	}
	return stream + finished
}

func (w *world) write(name, text string) {
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
}

func (w *world) setOnWrite(f func(*http.Request, int)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onWrite = f
}

func (w *world) writes() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.ledger)
}

func (w *world) asked() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.prompts)
}

func (w *world) wantWrites(want ...string) {
	w.Helper()
	if got := w.writes(); !slices.Equal(got, want) {
		w.Fatalf("the API got %q, want %q", got, want)
	}
}

// with adds the flags of the world's API and model.
func (w *world) with(args ...string) []string {
	return append(args, "--api", "api.yaml", "--api-url", w.apiURL, "--model", "openai:test", "--model-url", w.modelURL)
}

type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (w *world) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.Context(), 2*time.Minute)
	w.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env = w.dir, []string{"ERRAND_HOME=" + w.home, "PATH=" + os.Getenv("PATH"), "BROWSER=" + os.Args[0] + " browse"}
	return cmd
}

// eventually waits for something that another process does.
func (w *world) eventually(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("timed out waiting for " + what)
		}
	}
}

func (w *world) start(stdin string, args ...string) *process {
	p := &process{Cmd: w.command(args...), t: w.T}
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		w.Fatal(err)
	}
	return p
}

func (p *process) status() int {
	if p.ProcessState == nil {
		_ = p.Wait()
	}
	return p.ProcessState.ExitCode()
}

// exits checks the exit status, and that standard error has each of the texts.
func (p *process) exits(want int, texts ...string) *process {
	p.t.Helper()
	if p.status() != want || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(p.stderr.String(), text) }) {
		p.t.Fatalf("%q: exit %d, want %d and %q\nstdout: %s\nstderr: %s", p.Args[1:], p.status(), want, texts, &p.stdout, &p.stderr)
	}
	return p
}

func (p *process) prints(want string) {
	p.t.Helper()
	if got := p.stdout.String(); got != want {
		p.t.Fatalf("%q printed %q, want %q\nstderr: %s", p.Args[1:], got, want, &p.stderr)
	}
}

// suggests returns the arguments of the printed command that begins with verb.
func (p *process) suggests(verb string) []string {
	p.t.Helper()
	printed := regexp.MustCompile(`(?m)^  errand (` + verb + ` .*)`).FindStringSubmatch(p.stderr.String())
	if printed == nil {
		p.t.Fatalf("no %s command in:\n%s", verb, &p.stderr)
	}
	args, err := shellquote.Split(printed[1])
	if err != nil {
		p.t.Fatal(err)
	}
	return args
}

func (p *process) events() (events []event.Event) {
	p.t.Helper()
	for line := range strings.Lines(p.stdout.String()) {
		e, err := event.Unmarshal([]byte(line))
		if err != nil {
			p.t.Fatalf("line %q: %v", line, err)
		}
		events = append(events, e)
	}
	return events
}

func (w *world) errand(args ...string) *process { return w.start("", args...) }

func only[E event.Event](events []event.Event) (found []E) {
	for _, e := range events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}
