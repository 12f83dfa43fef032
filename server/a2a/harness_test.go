package a2a_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/server/a2a"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A site is a server whose agent calls the tool that a message names, and repeats
// anything else. A caller's token is their name, and Grace is a manager.
type site struct {
	*testing.T
	store  store.Store
	config a2a.Config
	guard  func(context.Context, server.Caller, store.Info) bool
	rt     *errand.Runtime
	web    *httptest.Server
	stop   func()
	bought atomic.Int32
	// release lets the tool slow end.
	release chan struct{}
}

func serve(t *testing.T) *site { return new(site).start(t) }

func (s *site) agent() *errand.Agent {
	write := func(context.Context, struct{}) (int32, error) { return s.bought.Add(1), nil }
	read := func(name string, run tool.Func) *tool.Tool { return &tool.Tool{Name: name, ReadOnly: true, Run: run} }
	private := read("private", func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{}, nil })
	private.SignIn = func(context.Context, tool.Call, jsontext.Value) error {
		return &tool.SignIn{Service: "shop", Message: "Sign in to the shop.", URL: "https://shop.example/login"}
	}
	tools := tool.Set{
		tool.New("buy", "Buy tea", write), tool.New("refund", "Refund an order", write), private,
		read("slow", func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			select {
			case <-s.release:
			case <-ctx.Done():
			}
			return tool.Result{Value: jsontext.Value(`"late"`)}, ctx.Err()
		}),
		read("draw", func(context.Context, tool.Call) (tool.Result, error) {
			return tool.Result{Files: []event.Attachment{{Name: "small.txt", Data: []byte("tea")}, {Name: "large.bin", Data: make([]byte, 2<<20)}}}, nil
		}),
		read("size", func(_ context.Context, call tool.Call) (tool.Result, error) {
			if call.Reply == nil {
				return tool.Result{}, &tool.Question{Message: "Which size?", State: "the tool's own", Schema: jsontext.Value(`{"type":"object","properties":{"size":{"type":"integer"}},"required":["size"]}`)}
			}
			return tool.Result{Value: call.Reply.Value}, nil
		}),
	}
	return &errand.Agent{
		Name: "shop", Description: "Sells tea", Skills: []errand.Skill{{Name: "brew", Description: "Brews tea"}, {Name: "inner", Description: "For the model", ModelOnly: true}},
		Tools:     tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"refund"}}, Approvers: []string{"manager"}}}}.Apply(tools),
		Selection: errand.Selection{All: true},
		Model: modeltest.Always(func(req *model.Request) (model.Reply, error) {
			last := req.Messages[len(req.Messages)-1]
			for _, t := range tools {
				if last.Text == t.Name {
					return model.Reply{Text: "One moment.", Calls: []model.Call{{Name: t.Name, Arguments: "{}"}}}, nil
				}
			}
			if last.Text == "fail" {
				return model.Reply{}, errors.New("db.internal refused")
			}
			for _, f := range last.Files {
				last.Text += " " + f.Name + "=" + string(f.Data)
			}
			return model.Reply{Text: "Heard: " + last.Text}, nil
		}),
	}
}

func (s *site) start(t *testing.T) *site {
	if s.store == nil {
		s.T, s.store, s.release = t, new(store.Memory), make(chan struct{})
	}
	quiet := slog.New(slog.DiscardHandler)
	rt := errand.New(s.agent(), errand.Config{Store: s.store, Logger: quiet})
	on := server.New(rt, server.Config{Logger: quiet, Guard: s.guard, Authenticate: func(r *http.Request) (server.Caller, error) {
		_, name, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if name == "grace" {
			return server.Caller{ID: name, Roles: []string{"manager"}}, nil
		}
		return server.Caller{ID: name, Operator: name == "operator"}, nil
	}})
	a2a.Mount(on, s.config)
	web := httptest.NewServer(on)
	s.rt, s.web, s.stop = rt, web, func() {
		on.EndStreams()
		web.Close()
		_ = rt.Close(context.Background())
	}
	t.Cleanup(s.stop)
	return s
}

// A client is the SDK's, with somebody's token.
type client struct {
	*site
	*a2aclient.Client
	name string
}

func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+c.name)
	return c.web.Client().Transport.RoundTrip(r)
}

func (s *site) as(name string) *client {
	c := &client{site: s, name: name}
	var err error
	c.Client, err = a2aclient.NewFromEndpoints(s.Context(), []*sdk.AgentInterface{sdk.NewAgentInterface(s.web.URL+"/a2a", sdk.TransportProtocolJSONRPC)},
		a2aclient.WithJSONRPCTransport(&http.Client{Transport: c}))
	s.must(err)
	return c
}

func (c *client) try(m *sdk.Message) (*sdk.Task, error) {
	result, err := c.SendMessage(c.Context(), &sdk.SendMessageRequest{Message: m})
	task, _ := result.(*sdk.Task)
	return task, err
}

// send sends a message, and checks the state and the contents of the task that comes back.
func (c *client) send(m *sdk.Message, state sdk.TaskState, holds ...string) *sdk.Task {
	c.Helper()
	task, err := c.try(m)
	c.must(err)
	c.is(task, state, holds...)
	return task
}

func (c *client) get(task *sdk.Task) *sdk.Task {
	c.Helper()
	task, err := c.GetTask(c.Context(), &sdk.GetTaskRequest{ID: task.ID})
	c.must(err)
	return task
}

func (s *site) is(task *sdk.Task, state sdk.TaskState, holds ...string) {
	s.Helper()
	s.has(task, append(holds, string(state))...)
}

func (s *site) has(value any, holds ...string) {
	s.Helper()
	for _, part := range holds {
		absent, negated := strings.CutPrefix(part, "!")
		if strings.Contains(encoded(value), absent) == negated {
			s.Fatalf("want %q: %.3000s", part, encoded(value))
		}
	}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) fails(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got %v, want %v", err, want)
	}
}

func (s *site) hasBought(n int32) {
	s.Helper()
	if got := s.bought.Load(); got != n {
		s.Fatalf("%d writes, want %d", got, n)
	}
}

func encoded(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func words(text string) *sdk.Message {
	return sdk.NewMessage(sdk.MessageRoleUser, sdk.NewTextPart(text))
}

// answer replies to the first thing that a task asks.
func answer(task *sdk.Task, field string, value any) *sdk.Message {
	id := task.Status.Message.Parts[1].Data().(map[string]any)["request_id"]
	return sdk.NewMessageForTask(sdk.MessageRoleUser, task, sdk.NewDataPart(map[string]any{"request_id": id, field: value}))
}
