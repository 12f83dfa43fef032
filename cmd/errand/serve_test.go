package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/errand/errand/event"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
)

// A served is a process that listens, and the link that it printed.
type served struct {
	*world
	cmd        *exec.Cmd
	url, token string
}

func (w *world) listening(env []string, args ...string) served {
	w.Helper()
	cmd := exec.CommandContext(w.Context(), binary, append(args, "--addr", "127.0.0.1:0")...)
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, append(env, "ERRAND_HOME="+w.home, "PATH="+os.Getenv("PATH")), w.Output()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		w.Fatal(err)
	}
	url, token, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(line, "Console: ")), "/#token=")
	return served{w, cmd, url, token}
}

// gets makes a request such as "GET /healthz", and checks its status and a part of its body.
func (s served) gets(route, body string, status int, want string) string {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer resp.Body.Close()
	got, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != status || !strings.Contains(string(got), want) {
		s.Fatalf("%s: got %d %s, want %d and %q", route, resp.StatusCode, got, status, want)
	}
	return string(got)
}

func (s served) terminate() {
	s.Helper()
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		s.Fatal(err)
	}
	if err := s.cmd.Wait(); err != nil {
		s.Fatalf("after SIGTERM: %v", err)
	}
}

func TestServeTakesAnApprovalAfterARestart(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Emma"}}`), says("Ordered."))
	s := w.listening(nil, w.with("serve")...)
	outcome := s.gets("POST /v1/sessions/a/messages?wait=true", `{"text":"Order a book"}`, 200, "approval.requested")
	approval := `{"decision":"approve",` + regexp.MustCompile(`"request_id":"[^"]+"`).FindString(outcome) + `}`
	s.terminate()

	s = w.listening([]string{"ERRAND_TOKEN=given"}, w.with("serve")...)
	if s.token != "" {
		t.Errorf("the token from the environment was printed")
	}
	s.gets("GET /healthz", "", 200, "ok")
	s.gets("POST /v1/sessions/a/answers", approval, 401, "token")
	s.token = "given"
	s.gets("POST /v1/sessions/a/answers?wait=true", approval, 200, "Ordered.")
	if len(w.writes()) != 1 {
		t.Errorf("the API got %q", w.writes())
	}
	w.errand("serve", "--addr", strings.TrimPrefix(s.url, "http://")).exits(exitFailed, "--addr")
	w.errand("serve", "--addr", "8420").exits(exitBadInput, "HOST:PORT")
	s.terminate()
}

func TestDemoPrintsALinkThatSignsIn(t *testing.T) {
	s := newWorld(t).listening(nil, "demo")
	s.gets("GET /", "", 200, "console.js")
	s.gets("POST /v1/sessions/a/messages?wait=true", `{"text":"show products"}`, 200, "listProducts")
	s.terminate()
}

func TestARestartedDemoKeepsItsLink(t *testing.T) {
	w := newWorld(t)
	first := w.listening(nil, "demo")
	first.gets("POST /v1/sessions/a/messages?wait=true", `{"text":"show products"}`, 200, "listProducts")
	first.terminate()
	second := w.listening(nil, "demo")
	first.gets("GET /v1/sessions/a", "", 200, "show products") // at the old address, with the old token
	beside := w.listening(nil, "demo")
	if beside.token == first.token {
		t.Error("a demo whose address was taken kept its token")
	}
	beside.terminate()
	second.terminate()
}

func TestAServerTakesUpOnlyItsOwnCrashedRuns(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Emma"}}`), says("Ordered."))
	for _, name := range []string{"ours", "theirs"} {
		w.write(name+".yaml", "instructions: Be brief.\n")
		s := w.listening(nil, w.with("serve", "--config", name+".yaml")...)
		s.gets("POST /v1/sessions/"+name+"/events", `{"name":"signal.opened"}`, 202, "")
		s.terminate()
	}
	db, err := sqlite.Open(w.Context(), filepath.Join(w.home, "sessions.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// Each is as a process that died at once would leave it.
	for _, id := range []string{"terminal", "theirs", "ours"} {
		input := event.Text{Header: event.Header{Time: time.Now()}, Origin: event.Origin{Human: true}, Text: "Order a book"}
		if _, err := db.Append(w.Context(), store.Commit{Session: id, Events: []event.Event{input}, Wake: true}); err != nil {
			t.Fatal(err)
		}
	}
	w.write("ours.yaml", "instructions: Be very brief.\n")
	s := w.listening(nil, w.with("serve", "--config", "ours.yaml", "--yes")...)
	for deadline := time.Now().Add(time.Minute); len(w.asked()) < 2 && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	s.gets("GET /v1/sessions/terminal", "", 200, `"seq":1,`)
	s.gets("GET /v1/sessions/theirs", "", 200, `"seq":2,`)
	s.terminate()
	w.errand(w.with("resume", "terminal")...).exits(exitWaiting)
	if len(w.writes()) != 1 {
		t.Errorf("the API got %q, want only the order of the server's own session", w.writes())
	}
}

func TestComponentsAndSignalsComeFromTheFile(t *testing.T) {
	w := newWorld(t, calls("show", `{"component":"rating","props":{"stars":9}}`), calls("show", `{"component":"rating","props":{"stars":4}}`), says("Rated."))
	w.write("own.yaml", "signals: signal.alarm\ncomponents:\n  rating: {schema: {properties: {stars: {type: integer, maximum: 5}}}}\n")
	w.errand(w.with("run", "--config", "own.yaml", "Rate it")...).exits(0, "at most 5").prints("rating: {\"stars\":4}\nRated.\n")

	s := w.listening(nil, w.with("serve", "--config", "own.yaml")...)
	s.gets("POST /v1/sessions/a/events", `{"name":"signal.alarm"}`, 202, "")
	s.gets("POST /v1/sessions/a/resume?wait=true", "", 200, "")
	s.terminate()
	if asked := w.asked(); !strings.Contains(asked[len(asked)-1], "Signal: alarm") {
		t.Errorf("the model was not told of the signal: %s", asked[len(asked)-1])
	}
	for text, cause := range map[string]string{
		"signals: alarm": "signal.alarm",
		"components: {rating: {description: Stars}}":       "components.rating",
		"components: {rating: {schema: {$ref: '#/none'}}}": "components.rating.schema",
	} {
		w.write("own.yaml", text)
		w.errand(w.with("run", "--config", "own.yaml", "Rate it")...).exits(exitBadInput, cause)
	}
}
