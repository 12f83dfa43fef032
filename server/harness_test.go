package server_test

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const token = "test-token"

// A site is a server on loopback, and a client with a token.
type site struct {
	*testing.T
	rt     *errand.Runtime
	server *server.Server
	web    *httptest.Server
	token  string
}

func serve(t *testing.T, handler errand.Handler, config server.Config) site {
	return serveOn(t, nil, handler, config)
}

func serveOn(t *testing.T, sessions store.Store, handler errand.Handler, config server.Config) site {
	return serveWith(t, handler, errand.Config{Store: sessions}, config)
}

func serveWith(t *testing.T, handler errand.Handler, runtime errand.Config, config server.Config) site {
	config.Token, config.Logger = token, cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	runtime.Logger = config.Logger
	s := site{T: t, rt: errand.New(handler, runtime), token: token}
	s.server = server.New(s.rt, config)
	s.web = httptest.NewServer(checkingReplies(t, s.server))
	t.Cleanup(func() {
		s.server.EndStreams()
		s.web.Close()
		if err := s.rt.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s site) as(token string) site {
	s.token = token
	return s
}

// byName takes the token for the caller's name.
func byName(r *http.Request) (server.Caller, error) {
	name, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !ok {
		return server.Caller{}, errors.New("no token")
	}
	return server.Caller{Name: name, Operator: name == "root"}, nil
}

type response struct {
	status int
	header http.Header
	body   io.ReadCloser
}

// open makes a request such as "GET /healthz". Headers are names and values in turn.
func (s site) open(route, body string, headers ...string) response {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	ctx, cancel := context.WithTimeout(s.Context(), 20*time.Second)
	s.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, s.web.URL+path, strings.NewReader(body))
	s.must(err)
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := s.web.Client().Do(req)
	s.must(err)
	s.Cleanup(func() { resp.Body.Close() })
	return response{resp.StatusCode, resp.Header, resp.Body}
}

// want makes a request, checks its status and returns its body.
func (s site) want(status int, route, body string, headers ...string) string {
	s.Helper()
	resp := s.open(route, body, headers...)
	if resp.status != status && resp.header.Get("Content-Type") == "text/event-stream" {
		s.Fatalf("%s: got a stream, want %d", route, status)
	}
	data, err := io.ReadAll(resp.body)
	s.must(err)
	if resp.status != status {
		s.Fatalf("%s: got %d %.300s, want %d", route, resp.status, data, status)
	}
	return string(data)
}

// ask sends text and returns the outcome.
func (s site) ask(session, text string) string {
	s.Helper()
	return s.want(200, "POST /v1/sessions/"+session+"/messages?wait=true", `{"text":"`+text+`"}`)
}

// waiting returns the oldest request of a session.
func (s site) waiting(session string) (request struct {
	RequestID string `json:"request_id"`
	CallID    string `json:"call_id"`
},
) {
	s.Helper()
	pending, err := s.rt.Session(session).Pending(s.Context())
	s.must(err)
	data, err := event.Marshal(pending[0])
	s.must(err)
	s.must(json.Unmarshal(data, &request))
	return request
}

// answer sends fields as the answer to the oldest request, and waits.
func (s site) answer(status int, session, fields string) string {
	s.Helper()
	return s.want(status, "POST /v1/sessions/"+session+"/answers?wait=true", `{"request_id":"`+s.waiting(session).RequestID+`",`+fields+`}`)
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) has(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is missing from %.1500s", part, text)
		}
	}
}

func (s site) lacks(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Errorf("%q is in %.1500s", part, text)
		}
	}
}

func parse[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func (r response) text() string {
	data, _ := io.ReadAll(r.body) // what came is what the test looks at
	return string(data)
}

// frames yields the id and data of each server-sent event, and then hangs up.
func (r response) frames() iter.Seq2[string, string] {
	return func(yield func(id, data string) bool) {
		defer r.body.Close()
		var id string
		for lines := bufio.NewScanner(r.body); lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				id = value
			case "data":
				if !yield(id, value) {
					return
				}
				id = ""
			}
		}
	}
}

func (s site) event(data string) event.Event {
	s.Helper()
	e, err := event.Unmarshal([]byte(data))
	s.must(err)
	return e
}

// piped is a model that streams what it is sent, until it gets a reply.
func piped(chunks <-chan model.Chunk) model.Model {
	return model.Func(func(ctx context.Context, _ *model.Request) iter.Seq2[model.Chunk, error] {
		return func(yield func(model.Chunk, error) bool) {
			for {
				select {
				case c := <-chunks:
					if !yield(c, nil) {
						return
					}
				case <-ctx.Done():
					yield(model.Chunk{}, ctx.Err())
					return
				}
			}
		}
	})
}

func talker() *errand.Agent { return &errand.Agent{Model: modeltest.Always(modeltest.Say("Hello."))} }

type order struct {
	Item string `json:"item"`
}

// shopper buys tea whenever it is spoken to, and then repeats the result.
func shopper(bought *atomic.Int32) *errand.Agent {
	buy := tool.New("buy", "Buy an item", func(_ context.Context, o order) (string, error) {
		bought.Add(1)
		return "bought " + o.Item, nil
	})
	return &errand.Agent{Name: "shopper", Tools: tool.Set{buy}, Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if last := req.Messages[len(req.Messages)-1]; last.Role != model.RoleUser {
			return model.Reply{Text: last.Text}, nil
		}
		return modeltest.Call("buy", `{"item":"tea"}`)(req)
	})}
}
