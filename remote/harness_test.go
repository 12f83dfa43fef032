package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/remote"
	"github.com/errand/errand/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	token   = "tok-5f3a9c1e7b"
	origin  = "https://billing.example"
	working = `"status":{"state":"TASK_STATE_WORKING"}`
	paid    = `"status":{"state":"TASK_STATE_COMPLETED"},"artifacts":[{"artifactId":"a","parts":[{"text":"It is "},{"text":"paid."}]}]`
)

// A mock is a remote agent with one task. As a transport it needs no network, so the clock can be a fake one.
type mock struct {
	mu sync.Mutex
	// endpoint is where its card leads, and task the fields of the task.
	endpoint, task string
	// down fails each request, and loses drops the replies to messages.
	down, loses bool
	// hangs keeps the reply to a message back until the sender gives up.
	hangs bool
	// requests holds each one's URL and body.
	requests []string
}

func (m *mock) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *mock) count(part string) (n int) {
	m.set(func() { n = strings.Count(strings.Join(m.requests, "\n"), part) })
	return n
}

func (m *mock) RoundTrip(r *http.Request) (*http.Response, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	m.requests = append(m.requests, r.URL.String()+" "+string(body))
	w, reply := httptest.NewRecorder(), ""
	task, sends := `{"id":"t1","contextId":"c1",`+m.task+`}`, strings.Contains(string(body), `"SendMessage"`)
	switch {
	case m.hangs && sends:
		m.mu.Unlock()
		<-r.Context().Done()
		m.mu.Lock()
		return nil, r.Context().Err()
	case m.down || m.loses && sends:
		return nil, errors.New("the connection was reset")
	case r.Header.Get("Authorization") != "Bearer "+token:
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/.well-known/agent-card.json":
		reply = `{"supportedInterfaces":[{"url":"` + m.endpoint + `","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`
	case r.URL.Path == "/moved":
		http.Redirect(w, r, "https://other.example/rpc", http.StatusTemporaryRedirect)
	case r.URL.Path == "/file":
		reply = "fetched"
	case sends:
		reply = `{"jsonrpc":"2.0","id":"1","result":{"task":` + task + `}}`
	default:
		reply = `{"jsonrpc":"2.0","id":"1","result":` + task + `}`
	}
	_, _ = w.WriteString(reply)
	return w.Result(), nil
}

// A team is a lead, who passes each message on to billing and repeats what comes back.
type team struct {
	*testing.T
	*mock
	lead    *errand.Agent
	store   store.Store
	config  errand.Config
	rt      *errand.Runtime
	session *errand.Session
	stop    func()
}

func newTeam(t *testing.T, task string) *team {
	m := &mock{endpoint: origin + "/rpc", task: task}
	s := teamWith(t, remote.Config{URL: origin, Token: token, Transport: m})
	s.mock = m
	return s
}

func teamWith(t *testing.T, config remote.Config) *team {
	s := &team{T: t, store: new(store.Memory)}
	config.Name = "billing"
	billing, err := remote.Agent(config)
	s.must(err)
	s.lead = &errand.Agent{Name: "lead", Team: []*errand.Agent{billing}, Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		last := req.Messages[len(req.Messages)-1]
		if last.Role == model.RoleTool {
			return model.Reply{Text: last.Text, Usage: event.Usage{Input: 1}}, nil
		}
		task, _ := json.Marshal(map[string]string{"agent": "billing", "task": last.Text})
		return modeltest.Call("delegate", string(task))(req)
	})}
	return s
}

// start starts a runtime, in the place of any earlier one.
func (s *team) start() *team {
	if s.stop != nil {
		s.stop()
	}
	s.config.Store, s.config.Logger = s.store, slog.New(slog.DiscardHandler)
	rt := errand.New(s.lead, s.config)
	ctx, cancel := context.WithCancel(s.Context())
	var work sync.WaitGroup
	work.Go(func() { rt.Work(ctx) })
	s.rt, s.session, s.stop = rt, rt.Session("ada"), func() {
		cancel()
		work.Wait()
		_ = rt.Close(context.Background())
	}
	s.Cleanup(s.stop)
	return s
}

// follow returns the lead's last words, once the run after a cursor has ended.
func (s *team) follow(after int64, err error) (text string) {
	s.Helper()
	s.must(err)
	for e, err := range s.session.Follow(s.Context(), after) {
		s.must(err)
		if m, ok := e.(event.Message); ok && m.Path == "" {
			text = m.Text
		}
	}
	return text
}

func (s *team) ask(text string) string {
	return s.follow(s.session.Send(s.Context(), errand.Text(text)))
}

func (s *team) approve(value string) (int64, error) {
	a := errand.Answer{Decision: event.Approve}
	if value != "" {
		a.Value = []byte(value)
	}
	return s.session.Answer(s.Context(), a)
}

// pending returns what waits for a person, as JSON.
func (s *team) pending() string {
	requests, err := s.session.Pending(s.Context())
	s.must(err)
	var all []byte
	for _, e := range requests {
		all, _ = event.Append(all, e)
	}
	return string(all)
}

// logs returns the events of the session and of its sub-agents, as JSON.
func (s *team) logs() string {
	children, err := s.store.List(s.Context(), store.Query{Parent: "ada"})
	s.must(err)
	var all []byte
	for _, info := range append(children, store.Info{ID: "ada"}) {
		for e, err := range s.rt.Session(info.ID).Log(s.Context(), 0) {
			s.must(err)
			all, _ = event.Append(all, e)
		}
	}
	return string(all)
}

// has checks for each part, or for its absence if it begins with "!".
func (s *team) has(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			s.Fatalf("want %q: %.5000s", part, text)
		}
	}
}

func (s *team) got(part string, want int) {
	s.Helper()
	if n := s.count(part); n != want {
		s.Fatalf("the agent got %s %d times, want %d", part, n, want)
	}
}

func (s *team) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}
