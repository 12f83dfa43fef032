// Package slacktest is a Slack workspace for tests. Like Slack, it refuses messages and
// forms past their limits and calls past their rates, waits three seconds for an
// acknowledgement, and sends again an event that got none. It also notes whatever
// would have notified a channel or made Slack fetch a link.
package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

// The app's credentials, and its ids. A user whose id begins with UGUEST is a guest,
// and one with UOUTSIDE belongs to another workspace.
const (
	Token         = "xoxb-test"
	AppToken      = "xapp-test"
	SigningSecret = "test-signing-secret"
	Bot           = "UBOT"
	Team          = "T1"
)

type object = map[string]any

// Workspace is Slack's Web API under /api, as an [http.Handler] and as an
// [http.RoundTripper] that needs no network.
type Workspace struct {
	mu      sync.Mutex
	changed chan struct{}
	lastID  int

	messages []Message
	forms    []Form
	files    map[string]Message
	groups   map[string][]string
	triggers map[string]trigger
	calls    []Call
	faults   []string
	limits   map[string]*rate.Limiter
	refuse   func(Call) *Refusal

	app    http.Handler
	socket *socket
}

// Message is one that a channel shows now. A file's Text is its name and its content.
type Message struct {
	Channel, Thread, TS string
	// User wrote it. OnlyFor is set if it is ephemeral.
	User, OnlyFor string
	Text, Footer  string
	Links         []string
	Buttons       []Button
}

// Button is one of a message's, or an option of its menu.
type Button struct {
	Label  string
	action object
}

// Form is a modal that was opened.
type Form struct {
	User, Text string
	Links      []string
	// Fields has the inputs by label.
	Fields   map[string]object
	metadata any
}

// Call is a request to the Web API.
type Call struct {
	Method, Channel string
	At              time.Time
}

// Refusal is an error by name, or with RetryAfter a 429.
type Refusal struct {
	Error      string
	RetryAfter int
}

type trigger struct {
	user string
	at   time.Time
}

// New returns a workspace with no messages.
func New() *Workspace {
	return &Workspace{
		changed: make(chan struct{}), files: map[string]Message{}, groups: map[string][]string{},
		triggers: map[string]trigger{}, limits: map[string]*rate.Limiter{},
	}
}

func (w *Workspace) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *Workspace) newID() string {
	w.lastID++
	return fmt.Sprintf("1800000000.%06d", w.lastID)
}

// Refuse has f decide, from now on, which calls fail.
func (w *Workspace) Refuse(f func(Call) *Refusal) { w.change(func() { w.refuse = f }) }

// SetGroup replaces a user group's members.
func (w *Workspace) SetGroup(id string, users ...string) { w.change(func() { w.groups[id] = users }) }

// Messages returns the bot's, in all channels.
func (w *Workspace) Messages() []Message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.messages), func(m Message) bool { return m.User != Bot })
}

// Forms returns those that were opened.
func (w *Workspace) Forms() []Form {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.forms)
}

// Calls returns the calls of a method so far, refused ones too.
func (w *Workspace) Calls(method string) []Call {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.calls), func(c Call) bool { return c.Method != method })
}

// Faults lists the limits that the app has broken, and the harm that it has done.
func (w *Workspace) Faults() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.faults)
}

// Await returns the bot's last message that has a text in it or its footer, once there is one.
func (w *Workspace) Await(t testing.TB, text string) (found Message) {
	t.Helper()
	if !w.until(func() bool {
		for _, m := range w.messages {
			if m.User == Bot && strings.Contains(m.Text+"\n"+m.Footer, text) {
				found = m
			}
		}
		return found.TS != ""
	}) {
		t.Fatalf("no message has %q: %+v\nfaults: %q", text, w.Messages(), w.Faults())
	}
	return found
}

// until waits up to a minute for a condition, which it checks under the lock.
func (w *Workspace) until(met func() bool) bool {
	timeout := time.After(time.Minute)
	for {
		w.mu.Lock()
		done, changed := met(), w.changed
		w.mu.Unlock()
		if done {
			return true
		}
		select {
		case <-changed:
		case <-timeout:
			return false
		}
	}
}

// RoundTrip serves a request in memory.
func (w *Workspace) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	recorder := httptest.NewRecorder()
	w.ServeHTTP(recorder, r.Clone(r.Context()))
	return recorder.Result(), r.Context().Err()
}

func (w *Workspace) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/socket" {
		w.serveSocket(out, r)
		return
	}
	method, token := path.Base(r.URL.Path), Token
	if method == "apps.connections.open" {
		token = AppToken
	}
	w.change(func() {
		call := Call{Method: method, Channel: r.FormValue("channel"), At: time.Now()}
		w.calls = append(w.calls, call)
		var reply object
		refusal := w.admit(call)
		switch {
		case cmp.Or(r.FormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) != token:
			reply = failure("invalid_auth")
		case refusal != nil && refusal.RetryAfter > 0:
			out.Header().Set("Retry-After", fmt.Sprint(refusal.RetryAfter))
			out.WriteHeader(http.StatusTooManyRequests)
			reply = failure("ratelimited")
		case refusal != nil:
			reply = failure(refusal.Error)
		case strings.HasPrefix(r.URL.Path, "/api/download/"):
			_, _ = io.WriteString(out, w.files[method].Text)
			return
		default:
			reply = w.answer(method, r)
		}
		reply["ok"] = reply["error"] == nil
		out.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(out).Encode(reply)
	})
}

func failure(name string) object { return object{"error": name} }

// admit applies the rate limits. Slack does not say how long a burst may be, so five is a guess.
func (w *Workspace) admit(call Call) *Refusal {
	if w.refuse != nil {
		if refusal := w.refuse(call); refusal != nil {
			return refusal
		}
	}
	key := call.Method
	perMinute := map[string]int{"chat.postMessage": 60, "chat.update": 50, "chat.delete": 50, "usergroups.list": 20, "conversations.replies": 50}[key]
	if perMinute == 0 {
		return nil
	} else if key == "chat.postMessage" {
		key += " in " + call.Channel
	}
	if w.limits[key] == nil {
		w.limits[key] = rate.NewLimiter(rate.Limit(perMinute)/60, 5)
	}
	if w.limits[key].Allow() {
		return nil
	}
	w.faults = append(w.faults, "too many calls of "+key)
	return &Refusal{RetryAfter: 2}
}
