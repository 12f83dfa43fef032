package notify_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.uber.org/goleak"

	"github.com/errand/errand/event"
	"github.com/errand/errand/notify"
	"github.com/errand/errand/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	secret = "whsec_" + strings.Repeat("c2Vj", 8)
	quiet  = slog.New(slog.DiscardHandler)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// A post is a request whose signature the official library has verified.
type post struct {
	Type, Link string
	Waits      bool
	Rows       int
	Data       map[string]any

	id, body string
	at       time.Time
}

func (p post) String() string { return fmt.Sprint(p.Data["session_id"], ":", p.Data["seq"]) }

// A receiver is a server, and also a transport that needs no network.
type receiver struct {
	t *testing.T
	// answer, if set, replies in place of a 200.
	answer func(post, http.ResponseWriter, *http.Request)
	mu     sync.Mutex
	got    []post
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	p := post{id: req.Header.Get("webhook-id"), body: string(body), at: time.Now()}
	verifier, _ := standard.NewWebhook(secret)
	if err := verifier.Verify(body, req.Header); err != nil {
		r.t.Errorf("the signature of %s: %v", body, err)
	}
	if err := json.Unmarshal(body, &p, json.MatchCaseInsensitiveNames(true)); err != nil {
		r.t.Errorf("%s: %v", body, err)
	}
	r.mu.Lock()
	r.got = append(r.got, p)
	r.mu.Unlock()
	if r.answer != nil {
		r.answer(p, w, req)
	}
}

func (r *receiver) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (r *receiver) posts() []post {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.got)
}

// start has r receive a subscription, by default "n" to every event.
func (r *receiver) start(in store.Store, s notify.Subscriber, hook notify.Webhook) *notify.Worker {
	r.t.Helper()
	if hook.URL == "" {
		hook.URL, hook.Transport = "http://receiver.test/private-path", r
	}
	if hook.Secret == "" {
		hook.Secret = secret
	}
	if s.Name == "" {
		s.Name = "n"
	}
	if s.Events == nil {
		s.Events = []string{"*"}
	}
	var err error
	s.Logger = quiet
	s.Receive, err = hook.Receiver()
	must(r.t, err)
	w, err := notify.Start(r.t.Context(), in, s)
	must(r.t, err)
	r.t.Cleanup(func() { w.Close(context.Background()) })
	return w
}

func say(t testing.TB, in store.Store, session string, count int) {
	t.Helper()
	_, err := in.Append(t.Context(), store.Commit{Session: session, Events: slices.Repeat([]event.Event{event.Text{Text: "hi"}}, count)})
	must(t, err)
}

func state(t *testing.T, in store.Outbox) store.Subscriber {
	t.Helper()
	all, err := in.Subscribers(t.Context())
	must(t, err)
	return all[0]
}
