package flow_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/store"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	states = []flow.State
	on     = []flow.Transition
)

var intents = []intent.Intent{
	{Name: "hello", Examples: []string{"hello", "hi there"}},
	{Name: "order", Examples: []string{"order {count} pizzas", "order"}, Parameters: []intent.Parameter{{Name: "count", Entity: intent.Number}}},
	{Name: "yes", Examples: []string{"yes", "go ahead"}},
	{Name: "cancel", Examples: []string{"cancel", "never mind"}},
	{Name: "help", Examples: []string{"help", "what can you do"}},
	{Name: "hours", Examples: []string{"opening hours"}},
}

// A bot is one session of a flow, which can be restarted on the same store.
type bot struct {
	*errand.Session
	t     testing.TB
	rt    *errand.Runtime
	store store.Store
	seen  int64
	// ended is how the last run did.
	ended event.RunEnded
}

func start(t testing.TB, config flow.Config) *bot { return startOn(t, new(store.Memory), config) }

func onDisk(t testing.TB) store.Store {
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "errand.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func startOn(t testing.TB, s store.Store, config flow.Config) *bot {
	b := &bot{t: t, store: s}
	t.Cleanup(b.close)
	b.restart(config)
	return b
}

func (b *bot) close() {
	if b.rt != nil {
		b.must(b.rt.Close(context.Background()))
	}
}

func (b *bot) restart(config flow.Config) {
	b.t.Helper()
	b.close()
	if config.Intents == nil {
		config.Intents = intents
	}
	f, err := flow.New(config)
	b.must(err)
	b.rt = errand.New(f, errand.Config{Store: b.store})
	b.Session = b.rt.Session("ada")
}

func (b *bot) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bot) follow(after int64, err error) *bot {
	b.t.Helper()
	b.must(err)
	b.ended = event.RunEnded{}
	for e, err := range b.Follow(b.t.Context(), after) {
		if ended, ok := e.(event.RunEnded); ok {
			b.ended = ended
		} else if b.ended.Status != event.Failed { // which shows finds in the log
			b.must(err)
		}
	}
	return b
}

func (b *bot) send(inputs ...event.Event) *bot {
	b.t.Helper()
	return b.follow(b.Send(b.t.Context(), inputs...))
}

// say sends all the texts at once.
func (b *bot) say(texts ...string) *bot {
	b.t.Helper()
	var inputs []event.Event
	for _, text := range texts {
		inputs = append(inputs, errand.Text(text))
	}
	return b.send(inputs...)
}

// goesOn follows the run that takes the input which a failed one has left.
func (b *bot) goesOn() *bot {
	b.t.Helper()
	if b.ended.Status != event.Failed {
		b.t.Fatalf("the run ended as %s", b.ended.Status)
	}
	return b.follow(b.ended.Through, nil)
}

func (b *bot) answer(a errand.Answer) *bot {
	b.t.Helper()
	return b.follow(b.Answer(b.t.Context(), a))
}

func (b *bot) approve() *bot {
	b.t.Helper()
	return b.answer(errand.Answer{Decision: event.Approve})
}

func logged[E event.Event](b *bot) (found []E) {
	b.t.Helper()
	for e, err := range b.Log(b.t.Context(), 0) {
		b.must(err)
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// shows checks what the person has seen since the last check. A line that ends
// in "…" need only begin the same.
func (b *bot) shows(want ...string) *bot {
	b.t.Helper()
	var got []string
	for e, err := range b.Log(b.t.Context(), b.seen) {
		b.must(err)
		b.seen = e.Head().Seq
		switch e := e.(type) {
		case event.Message:
			if e.Text != "" {
				got = append(got, e.Text)
			}
		case event.Component:
			got = append(got, fmt.Sprintf("%s %s", e.Component, e.Props))
		case event.InputRequested:
			got = append(got, "? "+e.Message)
		case event.ApprovalRequested:
			got = append(got, fmt.Sprintf("approve %s %s", e.Tool, e.Arguments))
		case event.Error:
			got = append(got, "! "+e.Message)
		}
	}
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		prefix, open := strings.CutSuffix(want, "…")
		return got == want || open && strings.HasPrefix(got, prefix)
	}) {
		b.t.Fatalf("the person saw %q, want %q", got, want)
	}
	return b
}

func (b *bot) snapshot() flow.Snapshot {
	b.t.Helper()
	s, err := flow.Inspect(b.t.Context(), b.Session)
	b.must(err)
	return s
}

func (b *bot) in(state string) *bot {
	b.t.Helper()
	if got := b.snapshot().State; got != state {
		b.t.Fatalf("the state is %q, want %q", got, state)
	}
	return b
}

// rests checks the session's status, and that a request is open just if it waits.
func (b *bot) rests(status store.Status) *bot {
	b.t.Helper()
	info, err := b.Info(b.t.Context())
	b.must(err)
	open, err := b.Pending(b.t.Context())
	b.must(err)
	if info.Status != status || len(open) != 0 != (status == store.Waiting) {
		b.t.Fatalf("the session is %s with %d requests, want %s", info.Status, len(open), status)
	}
	return b
}

func signal(topic, data string) event.Signal {
	return event.Signal{Topic: topic, Data: jsontext.Value(data)}
}

func hook(category, action string) event.Webhook {
	return event.Webhook{Platform: "github", Category: category, Action: action, Payload: jsontext.Value(`{"issue":{"number":7}}`)}
}

var opening = signal(flow.StartSignal, "")

// back is a state that says its name and goes back to "idle".
func back(name string) flow.State {
	return flow.State{Name: name, Body: flow.Say(name), On: on{{To: "idle"}}}
}

// ordering is a flow that runs a body for each order.
func ordering(agent *errand.Agent, body flow.Body, more ...flow.Transition) flow.Config {
	return flow.Config{Agent: agent, States: states{
		{Name: "idle", On: on{{Intent: "order", To: "order"}, {Intent: "hello", To: "greet"}}},
		{Name: "order", Body: body, On: append(more, flow.Transition{To: "done"})},
		back("done"), back("greet"),
	}}
}

type purchase struct {
	Count int `json:"count"`
}

// A shop has a tool that needs approval and one that does not.
type shop struct {
	mu     sync.Mutex
	bought []int
}

func (s *shop) agent() *errand.Agent {
	return &errand.Agent{Tools: tool.Set{
		tool.New("buy", "Buy pizzas.", func(_ context.Context, p purchase) (int, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.bought = append(s.bought, p.Count)
			return 100 + len(s.bought), nil
		}),
		tool.Read("menu", "List the pizzas.", func(context.Context, struct{}) (string, error) { return "margherita", nil }),
	}}
}

func (s *shop) sold(t testing.TB, want ...int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.bought, want) {
		t.Fatalf("the shop sold %v, want %v", s.bought, want)
	}
}

func buy(c *flow.Context) error {
	c.Reply("One moment.")
	var id int
	if err := c.Call("buy", map[string]string{"count": c.Param("count")}, &id); err != nil {
		return err
	}
	c.Replyf("Order %d.", id)
	return nil
}
