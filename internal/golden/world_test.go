package golden

// This file is shared by the tests and the recorder, so it uses only what the
// manual of every recorded release shows.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
	"github.com/errand/errand/tool/openapi"
)

// ada is the Telegram user.
const ada = 7_000_000_001

// A shop is the API at http://shop.test. The address is fixed because an approval
// is bound to it. The shop notes every request, and every step of a flow.
type shop struct {
	mu      sync.Mutex
	effects []string
}

func (s *shop) note(effect string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.effects = append(s.effects, effect)
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body []byte
	if file, _, err := r.FormFile("file"); err == nil {
		body, _ = io.ReadAll(file)
	} else if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	if r.Header.Get("Errand-Purpose") != "preview" || r.Method != http.MethodGet { // such a read only names the order on a card
		s.note(strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)))
	}
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/catalogue" { // large enough to be stored as a blob
		fmt.Fprintf(w, `{"text":%q}`, strings.Repeat("pen ", 17_000))
		return
	}
	fmt.Fprint(w, `{"paid":40}`)
}

func (s *shop) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w.Result(), nil
}

func (s *shop) tools(t *testing.T) tool.Source {
	api, err := openapi.Load(t.Context(), "testdata/agent/shop.yaml", openapi.Config{Client: &http.Client{Transport: s}})
	check(t, err)
	return api
}

// returns is a flow whose one long body does each kind of thing that a journal holds.
func (s *shop) returns(t *testing.T, m model.Model) *flow.Flow {
	f, err := flow.New(flow.Config{
		Agent: &errand.Agent{Model: m, Tools: s.tools(t)},
		Intents: []intent.Intent{
			{Name: "return", Examples: []string{"return my parcel", "send it back"}},
			{Name: "hours", Examples: []string{"opening hours", "when are you open"}},
		},
		States: []flow.State{
			{Name: "idle", On: []flow.Transition{{Intent: "return", To: "prepare"}}},
			{Name: "prepare", On: []flow.Transition{{To: "return"}}, Body: func(c *flow.Context) error {
				c.Set("customer", "Ada")
				c.Set("terms", strings.Repeat("term ", 120)) // large enough to be logged apart
				return nil
			}},
			{Name: "return", Body: s.returnBody, On: []flow.Transition{{To: "idle"}}, Defer: []string{"signal.scanned"}},
			{Name: "hours", Global: "hours", Body: func(c *flow.Context) error {
				// The interrupted body must still see the values that it began with.
				c.Set("customer", "somebody else")
				c.Set("terms", "none")
				c.Reply("Nine to five.")
				return nil
			}},
		},
	})
	check(t, err)
	return f
}

func (s *shop) returnBody(c *flow.Context) error {
	var customer, terms string
	c.Get("customer", &customer)
	c.Get("terms", &terms)
	c.Reply("Let me see.")
	label, err := flow.Step(c, "print label", func(context.Context) (string, error) {
		s.note("print label")
		return "L-17", nil
	})
	if err != nil {
		return err
	}
	_, courier := flow.Step(c, "book courier", func(context.Context) (bool, error) {
		s.note("book courier")
		return false, errors.New("no van is free")
	})
	var order struct{ Paid int }
	var catalogue struct{ Text string }
	if err := errors.Join(c.Call("getOrder", map[string]int{"id": 5}, &order), c.Call("getCatalogue", nil, &catalogue)); err != nil {
		return err
	}
	advice, err := c.Agent(flow.Task{Instructions: "Say how to pack it."})
	if err != nil {
		return err
	}
	reason, err := c.Ask("Why?")
	if err != nil {
		return err
	}
	if err := c.Call("refundOrder", map[string]any{"id": 5, "body": map[string]int{"amount": order.Paid}}, nil); err != nil {
		return err
	}
	c.Reply(fmt.Sprint([]any{c.Text(), c.Intent().Name, customer, len(terms), label, courier, len(catalogue.Text), advice, reason}))
	return nil
}

// beginReturns leaves three sessions in the middle of the flow's long body.
func (s *shop) beginReturns(t *testing.T, db store.Store) {
	rt := start(t, db, s.returns(t, modeltest.Always(modeltest.Say("Use the old box."))))
	say(t, rt.Session("flow-call"), errand.Text("return my parcel"))
	say(t, rt.Session("flow-call"), errand.Text("the nib is bent"))
	_, err := rt.Session("flow-call").Send(t.Context(), event.Signal{Topic: "scanned"})
	check(t, err)

	// A global state interrupts the question, so the body's journal is stored whole.
	say(t, rt.Session("flow-question"), errand.Text("return my parcel"))
	say(t, rt.Session("flow-question"), errand.Text("opening hours"))

	// The agent has given a typed answer, with which the run is yet to end.
	typed := errand.Text("return my parcel")
	typed.Schema = []byte(`{"type":"object","required":["box"]}`)
	say(t, start(t, db, s.returns(t, modeltest.New(modeltest.Say(`{"box":"old"}`)))).Session("flow-typed"), typed)
	check(t, rt.Close(t.Context()))
}

// wander takes a flow through its rarer positions: a reset, a deferred event, a
// fallback that waits, failures, and detours within detours.
func wander(t *testing.T, db store.Store) {
	fail := func(*flow.Context) error { return errors.New("it broke") }
	ask := func(c *flow.Context) error {
		_, err := c.Ask("What do you mean?")
		return err
	}
	on := func(topic, to string) flow.Transition { return flow.Transition{Event: "signal." + topic, To: to} }
	f, err := flow.New(flow.Config{
		Intents: []intent.Intent{{Name: "help", Examples: []string{"help"}}, {Name: "hours", Examples: []string{"opening hours"}}},
		States: []flow.State{
			{Name: "idle", Fallback: ask, Defer: []string{"signal.later"}, On: []flow.Transition{on("go", "risky")}},
			{Name: "risky", Body: fail, On: []flow.Transition{{Error: true, To: "broken"}}},
			{Name: "broken", Body: fail, On: []flow.Transition{on("go", "idle")}},
			{Name: "help", Global: "help", On: []flow.Transition{on("go", "passing")}},
			{Name: "passing", On: []flow.Transition{{To: "hours"}}},
			{Name: "hours", Global: "hours", Body: flow.Say("Nine to five.")},
		},
	})
	check(t, err)
	rt := start(t, db, f)
	next := event.Signal{Topic: "go"}
	for _, input := range []event.Event{
		event.Signal{Topic: flow.ResetSignal}, event.Signal{Topic: "later"}, errand.Text("zzz"), errand.Text("nothing"),
		next, errand.Text("help"), next,
	} {
		for range rt.Session("wander").Run(t.Context(), input) { //nolint:revive // a run that fails is part of the tour
		}
	}
	check(t, rt.Close(t.Context()))
}

// start returns a runtime that ends with the test.
func start(t *testing.T, s store.Store, h errand.Handler) *errand.Runtime {
	rt := errand.New(h, errand.Config{Store: s})
	t.Cleanup(func() { check(t, rt.Close(context.Background())) })
	return rt
}

// say sends input, and returns the events of the run.
func say(t *testing.T, session *errand.Session, input ...event.Event) (events []event.Event) {
	t.Helper()
	for e, err := range session.Run(t.Context(), input...) {
		check(t, err)
		events = append(events, e)
	}
	return events
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
