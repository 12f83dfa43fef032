package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/errand/errand/internal/doctor"
)

const guarded = `openapi: 3.0.3
info: {title: Guarded}
paths:
  /health: {get: {}}
  /logout: {get: {}}
  /orders/{id}: {get: {}, delete: {}}
  /orders: {get: {operationId: listOrders}}
  /me: {get: {operationId: me, parameters: [{name: tenant, in: query}]}}
`

// guardedAPI takes the token "good", over TLS with a certificate that it puts in ca.pem.
func (w *world) guardedAPI() (url string, seen func() string) {
	var mu sync.Mutex
	var requests []string
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.Method+" "+r.URL.Path)
		if r.Header.Get("Authorization") != "Bearer good" {
			http.Error(out, "not "+r.Header.Get("Authorization"), http.StatusUnauthorized)
		}
	}))
	api.Config.ErrorLog = log.New(io.Discard, "", 0)
	api.StartTLS()
	w.Cleanup(api.Close)
	w.write("guarded.yaml", guarded)
	w.write("ca.pem", "\ufeff"+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})))
	return api.URL, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(requests, ", ")
	}
}

// doctor runs the command, and checks its status and that it has each wanted finding, given as "STATUS PART: words".
func (w *world) doctor(status int, args []string, wanted ...string) {
	w.Helper()
	cmd := w.command(append([]string{"doctor", "--json"}, args...)...)
	cmd.Env = append(cmd.Env, "GOOD=good", "BAD=wrong-secret")
	out, _ := cmd.Output()
	var lines []string
	for line := range strings.Lines(string(out)) {
		var f doctor.Finding
		if err := json.Unmarshal([]byte(line), &f); err != nil || (f.Mend == "") != (f.Status == doctor.OK) {
			w.Errorf("bad finding %s: %v", line, err)
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s %s %s", f.Status, f.Part, f.Name, f.Message, f.Mend))
	}
	for _, want := range wanted {
		head, words, _ := strings.Cut(want, ": ")
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, head) && strings.Contains(line, words) }) {
			w.Errorf("no %q in\n%s", want, out)
		}
	}
	if cmd.ProcessState.ExitCode() != status || strings.Contains(string(out), "wrong-secret") {
		w.Errorf("exit %d, want %d and no secret:\n%s", cmd.ProcessState.ExitCode(), status, out)
	}
}

func TestDoctorPassesAGoodSetupAndWritesNothing(t *testing.T) {
	w := newWorld(t, says("OK"))
	url, seen := w.guardedAPI()
	w.write("fix.yaml", "overlay: 1.1.0\nactions: [{target: $.info, update: {title: Mended}}]")
	w.write("settings.yaml", `policy: {rules: {match: {name: me}, permission: ask}}`)
	w.doctor(exitDone, []string{
		"--config", "settings.yaml", "--api", "guarded.yaml", "--api-url", url, "--api-auth", "bearer=GOOD", "--api-ca", "ca.pem", "--overlay", "fix.yaml",
		"--mcp", binary + " mcp --api guarded.yaml", "--model", "openai:test", "--model-url", w.modelURL,
	}, "ok settings: valid", "ok document: Mended, 6 operations", "ok credentials: GET /orders", "ok mcp: tools", "ok model: answers", "ok store: will make it")
	if _, err := os.Stat(w.home); err == nil || seen() != "GET /orders" || len(w.asked()) != 1 {
		t.Errorf("the data folder: %v; the API saw %q; the model got %d requests", err, seen(), len(w.asked()))
	}
}

func TestDoctorLeavesNoCacheOfThePDFReader(t *testing.T) {
	w := newWorld(t)
	pdf, err := os.ReadFile("../../document/testdata/handbook.pdf")
	if err != nil {
		t.Fatal(err)
	}
	w.write("handbook.pdf", string(pdf))
	home := t.TempDir()
	cmd := w.command("doctor", "--knowledge", ".")
	cmd.Env = append(cmd.Env, "HOME="+home, "LocalAppData="+home)
	out, err := cmd.CombinedOutput()
	if written, _ := os.ReadDir(home); err != nil || len(written) > 0 || strings.Contains(string(out), "handbook.pdf") {
		t.Errorf("it wrote %v, and said: %s%v", written, out, err)
	}
}

func TestDoctorFindsEveryFaultInOneGo(t *testing.T) {
	w := newWorld(t, says("OK"))
	url, _ := w.guardedAPI()
	w.write("other.db", "this is no database")
	w.write("settings.yaml", fmt.Sprintf(`skills: nowhere
store: other.db
model: anthropic:any
mcpServers: {broken: {command: no-such-program}}
api:
  - {document: guarded.yaml, url: %[1]s, ca: ca.pem, auth: {bearer: BAD}}
  - {document: guarded.yaml, url: %[1]s}
  - {document: guarded.yaml, auth: {bearer: UNSET}}
  - missing.yaml
`, url))
	w.doctor(exitFailed, []string{"--config", "settings.yaml"},
		"fault settings: --skills", "fault credentials: GET /me: HTTP 401", "fault credentials: --api-ca", "fault credentials: UNSET is not set",
		"fault document: --api-url", "fault document: missing.yaml", "fault mcp: no-such-program", "fault model: ANTHROPIC_API_KEY", "fault store: not a SQLite")
}

func TestDoctorReportsSettingsThatItCannotUse(t *testing.T) {
	w := newWorld(t)
	w.write("errand.yaml", "api: api.yaml\npolicy: {exclude: {name: nothing}}")
	w.doctor(exitFailed, nil, "fault settings: errand trust")
	w.doctor(exitFailed, []string{"--config", "errand.yaml"}, "fault settings: matches no tool", "warning model: --model")
	w.write("errand.yaml", "modell: offline")
	w.doctor(exitFailed, []string{"--config", "errand.yaml"}, `fault settings: did you mean "model"`)
}

func TestDoctorKeepsASharedSecretFromAnotherOrigin(t *testing.T) {
	w := newWorld(t)
	url, seen := w.guardedAPI()
	w.write("guarded.yaml", guarded+"servers: [{url: '"+url+"'}]")
	w.doctor(exitFailed, []string{"--api", "api.yaml", "--api", "guarded.yaml", "--api-auth", "bearer=GOOD", "--api-ca", "ca.pem"}, "fault credentials: would go to both")
	if seen() != "" {
		t.Error("the API saw", seen())
	}
}

func TestDoctorMakesNoReadThatNeedsACaller(t *testing.T) {
	w := newWorld(t)
	url, _ := w.guardedAPI()
	w.write("settings.yaml", `policy: {rules: {fixed: {tenant: "${caller.tenant}"}}}`)
	w.doctor(exitDone, []string{"--config", "settings.yaml", "--api", "guarded.yaml", "--api-url", url}, "warning credentials: needs a caller")
}

func TestDoctorLeavesAStoreAsItWas(t *testing.T) {
	w := newWorld(t, says("OK"))
	w.errand(w.with("run", "hello", "--store", "kept/s.db")...).exits(exitDone)
	state := func() (text string) {
		names, _ := filepath.Glob(filepath.Join(w.dir, "kept", "*"))
		for _, name := range names {
			data, _ := os.ReadFile(name)
			text += name + string(data)
		}
		return text
	}
	before := state()
	w.doctor(exitDone, []string{"--demo", "--store", "kept/s.db"}, "ok store: ready")
	if state() != before {
		t.Error("the store's files have changed")
	}
}
