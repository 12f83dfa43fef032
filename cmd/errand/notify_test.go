package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

func TestNoticesOfARunArriveAtOnceOrWhenAServerStarts(t *testing.T) {
	w := newWorld(t, calls("placeOrder", `{"body":{"title":"Emma"}}`), says("Ordered."))
	secret := "whsec_" + strings.Repeat("c2Vj", 8)
	env := []string{"HOOK_SECRET=" + secret}
	var gone atomic.Bool
	taken := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verifier, _ := standard.NewWebhook(secret)
		if err := verifier.Verify(body, r.Header); err != nil || strings.Contains(string(body), "Emma") {
			t.Errorf("%s: %v", body, err)
		}
		if gone.Load() {
			out.WriteHeader(http.StatusGone)
			return
		}
		taken <- string(body)
	}))
	defer receiver.Close()
	expect := func(link string) {
		t.Helper()
		w.eventually("a notice", func() bool { return len(taken) > 0 })
		if body := <-taken; !strings.Contains(body, `"link":"`+link) {
			t.Fatalf("%s lacks the link %s", body, link)
		}
	}
	run := func(session string) {
		t.Helper()
		cmd := w.command(w.with("run", "Order a book", "--config", "ours.yaml", "--session", session)...)
		cmd.Env = append(cmd.Env, env...)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitWaiting {
			t.Fatal(string(out))
		}
	}
	shows := func(want string, flags ...string) {
		t.Helper()
		if out := w.errand(append([]string{"notify"}, flags...)...).exits(exitDone).stdout.String(); !strings.Contains(out, want) {
			t.Fatalf("%s lacks %s", out, want)
		}
	}
	w.write("ours.yaml", fmt.Sprintf("notify: {name: inbox, events: approval.requested, url: %q, secret: HOOK_SECRET}\n", receiver.URL))

	w.errand(w.with("run", "Order a book", "--config", "ours.yaml", "--session", "a")...).exits(exitWaiting, "$HOOK_SECRET is not set")
	w.errand(w.with("run", "Order a book", "--session", "another-agents")...).exits(exitWaiting)
	shows(`"pending":1`, "--json")
	w.errand(w.with("serve", "--config", "ours.yaml", "--addr", "127.0.0.1:0")...).exits(exitBadInput, "$HOOK_SECRET: it is not set")
	s := w.listening(env, w.with("serve", "--config", "ours.yaml", "--public-url", "https://errand.test")...)
	expect("https://errand.test/#/s/a/request/set_")
	s.terminate()

	run("b")
	expect("https://errand.test/#/s/b/request/set_")

	gone.Store(true)
	run("c")
	shows("410 Gone")
	w.errand("sessions", "delete", "c").exits(exitDone)
	w.errand("notify", "resume", "inbox").exits(exitDone, "Resumed inbox@")
	shows("dropped 1")
	w.errand("notify", "remove", "inbox").exits(exitDone)
	w.errand("notify", "remove", "inbox").exits(exitBadInput, `there is no subscription "inbox"`, "errand notify lists")
}

func TestABadReceiverIsRefusedWithItsLine(t *testing.T) {
	w := newWorld(t)
	const good = "  - {name: a, events: '*', url: 'https://receiver.test', secret: S}\n"
	for text, want := range map[string]string{
		"  - url: https://receiver.test\n    secret: S\n    events: [aproval.requested]\n": `bad.yaml:5: notify.1.events.0: no event is named "aproval.requested"; did you mean`,
		"  - {events: '*', url: receiver.test, secret: S}\n":                               "bad.yaml:3: notify.1: its url must be",
		"  - {events: '*', url: 'https://receiver.test', secret: whsec_c2Vj}\n":            "not the secret itself",
		good:                        `two receivers have the name "a"`,
		"public-url: errand.test\n": "bad.yaml:3: public-url: must be a URL",
	} {
		w.write("bad.yaml", "notify:\n"+good+text)
		w.errand("notify", "--config", "bad.yaml").exits(exitBadInput, want)
	}
}
