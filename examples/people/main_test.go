package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/errand/errand/internal/oidctest"
)

// TestMain lets this binary be the program, with a script in place of the model.
func TestMain(m *testing.M) {
	if os.Getenv("BE_PEOPLE") == "" {
		m.Run()
		return
	}
	http.DefaultTransport = scripted{http.DefaultTransport}
	log.SetFlags(0)
	main()
}

// scripted answers as the model, which refunds what it is asked to. Only loopback gets a connection.
type scripted struct{ loopback http.RoundTripper }

func (s scripted) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Hostname() == "127.0.0.1" {
		return s.loopback.RoundTrip(r)
	}
	defer r.Body.Close()
	request, err := io.ReadAll(r.Body)
	reply := fmt.Sprintf(`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c1","name":"refund","arguments":"{\"amount\":%s}"}}`,
		regexp.MustCompile(`Refund (\d+)`).FindSubmatch(request)[1])
	if strings.Contains(string(request), "function_call_output") {
		reply = fmt.Sprintf(`{"type":"response.output_text.delta","delta":"Done, %s."}`, regexp.MustCompile(`You help (\w+)`).FindSubmatch(request)[1])
	}
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: %s\n\n", reply, `{"type":"response.completed","response":{"status":"completed"}}`)
	return w.Result(), err
}

func TestALargeRefundNeedsAManager(t *testing.T) {
	issuer := oidctest.Start(t)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "BE_PEOPLE=1", "OPENAI_API_KEY=not-a-key", "ADDR=127.0.0.1:0", "ISSUER="+issuer.URL)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it is killed with the test's context
	logged := bufio.NewScanner(stderr)
	expect := func(start string) string {
		t.Helper()
		logged.Scan()
		rest, ok := strings.CutPrefix(logged.Text(), start)
		if !ok {
			t.Fatalf("it logged %q, want %q", logged.Text(), start)
		}
		return rest
	}
	address := expect("the console is at ")
	post := func(status int, token, path, body string) string {
		t.Helper()
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/v1/sessions/"+path+"?wait=true", strings.NewReader(body))
		must(t, err)
		r.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(r)
		must(t, err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		if err != nil || resp.StatusCode != status {
			t.Fatalf("%s: got %d %s (%v), want %d", path, resp.StatusCode, reply, err, status)
		}
		return string(reply)
	}
	approval := func(waiting string) string {
		return `{"decision":"approve",` + regexp.MustCompile(`"request_id":"[^"]+"`).FindString(waiting) + `}`
	}
	customer := issuer.Token("u1", oidctest.Claims{"name": "Ada"})
	manager := issuer.Token("u2", oidctest.Claims{"roles": []string{"manager"}})

	small := approval(post(200, customer, "small/messages", `{"text":"Refund 20"}`))
	if reply := post(200, customer, "small/answers", small); !strings.Contains(reply, "Done, Ada.") {
		t.Errorf("got %s", reply)
	}
	expect("refunded 20 to u1")

	large := approval(post(200, customer, "large/messages", `{"text":"Refund 500"}`))
	post(403, customer, "large/answers", large)
	post(404, manager, "large/messages", `{"text":"Refund 9"}`)
	post(202, manager, "large/answers", large)
	expect("refunded 500 to u1")
}

func TestTheProgramIsShort(t *testing.T) {
	source, err := os.ReadFile("main.go")
	if lines := strings.Count(string(source), "\n"); err != nil || lines >= 60 {
		t.Errorf("it has %d lines (%v), and the manual promises under 60", lines, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
