package flow_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

const approval = `approve buy {"count":2}`

func TestARestartRepeatsNothing(t *testing.T) {
	var s shop
	effects := 0
	config := ordering(s.agent(), func(c *flow.Context) error {
		c.Set("log", c.Var("log")+"a")
		n, err := flow.Step(c, "count", func(context.Context) (int, error) { effects++; return effects, nil })
		if err != nil {
			return err
		}
		c.ShowFile(event.Attachment{Name: "menu.png", Data: []byte("png")})
		name, err := c.Ask("Name?")
		if err != nil {
			return err
		}
		c.Set("log", c.Var("log")+"b")
		c.Options(fmt.Sprint(name, n), "x")
		return buy(c)
	})
	b := startOn(t, onDisk(t), config)
	b.say("order 2 pizzas").shows(`image {"artifact":"menu.png"}`, "? Name?").rests(store.Waiting).restart(config)
	b.follow(b.Resume(t.Context())).shows().rests(store.Waiting)
	b.say("Ada").shows(`options {"options":["x"],"text":"Ada1"}`, "One moment.", approval).restart(config)
	b.send(signal("other", "")).shows().rests(store.Waiting)
	b.approve().shows("Order 101.", "done").rests(store.Idle)
	s.sold(t, 2)
	if log := string(b.snapshot().Variables["log"]); effects != 1 || log != `"ab"` || len(logged[event.Artifact](b)) != 1 {
		t.Errorf("%d effects, and the variable is %s", effects, log)
	}
}

// dying is a store whose process dies once it has made some commits.
type dying struct {
	store.Store
	left atomic.Int32
}

func (d *dying) Append(ctx context.Context, c store.Commit) (store.Receipt, error) {
	if c.Epoch != 0 && d.left.Add(-1) < 0 {
		return store.Receipt{}, store.ErrLeaseLost
	}
	return d.Store.Append(ctx, c)
}

func TestACrashAtAnyCommitRepeatsNothing(t *testing.T) {
	for commits, crashed := int32(0), true; crashed; commits++ {
		synctest.Test(t, func(t *testing.T) {
			var s shop
			agent, effects := s.agent(), 0
			agent.Approval.Auto = "test"
			config := ordering(agent, func(c *flow.Context) error {
				c.Reply("first")
				if _, err := flow.Step(c, "mail", func(context.Context) (any, error) { effects++; return nil, nil }); err != nil && !errors.Is(err, tool.ErrUnknownOutcome) {
					return err
				}
				c.Set("large", strings.Repeat("x", 1000))
				return c.Call("buy", purchase{2}, nil)
			})
			disk := &dying{Store: new(store.Memory)}
			disk.left.Store(commits)
			b := startOn(t, disk, config)
			_, err := b.Send(t.Context(), errand.Text("order"), signal("other", ""))
			b.must(err)
			synctest.Wait()
			crashed = disk.left.Swap(1000) < 0
			b.restart(config)
			b.work()
			pass(10 * time.Second)
			if open, _ := b.Pending(t.Context()); len(open) > 0 {
				b.answer(errand.Answer{Decision: event.Approve, Value: jsontext.Value(`{"outcome":"happened"}`)})
			}
			var replies string
			for _, m := range logged[event.Message](b) {
				replies += m.Text
			}
			b.in("idle")
			if replies != "firstdone" || effects != 1 {
				t.Errorf("after %d commits: replies %q and %d effects", commits, replies, effects)
			}
			s.sold(t, 2)
		})
	}
}

func TestAChangedBodyMakesNoCall(t *testing.T) {
	for name, changed := range map[string]flow.Body{
		"other arguments": func(c *flow.Context) error { c.Reply("One moment."); return c.Call("buy", purchase{9}, nil) },
		"another order":   func(c *flow.Context) error { return c.Call("buy", purchase{2}, nil) },
		"less":            flow.Say("One moment."),
	} {
		t.Run(name, func(t *testing.T) {
			var s shop
			b := start(t, ordering(s.agent(), buy)).say("order 2 pizzas").shows("One moment.", approval)
			b.restart(ordering(s.agent(), changed))
			b.approve().shows(`! state "order": the body has changed…`).in("idle").rests(store.Failed)
			s.sold(t)
		})
	}
}

func TestCalls(t *testing.T) {
	var s shop
	b := start(t, ordering(s.agent(), buy))
	b.say("order").shows("One moment.", `! state "order": buy: the arguments are not valid; /count…`)
	b.say("order 2 pizzas").answer(errand.Answer{Decision: event.Deny}).shows("One moment.", approval, `! state "order": buy: The user denied…`)
	b.say("order 2 pizzas").say("hello").shows("One moment.", approval, "greet").rests(store.Idle)
	b.say("order 2 pizzas").send(signal("reset", "")).shows("One moment.", approval).in("idle").rests(store.Idle)
	b.say("order 2 pizzas").shows("One moment.", approval).must(b.Stop(t.Context()))
	b.say("hello").shows("greet")
	s.sold(t)

	b.say("order 2 pizzas").answer(errand.Answer{Decision: event.Approve, Always: true}).shows("One moment.", approval, "Order 101.", "done")
	b.say("hello").say("order 3 pizzas", "hello").shows("greet", "One moment.", "Order 102.", "done", "greet")
	s.sold(t, 2, 3)
	if calls, results := len(logged[event.CallRejected](b))+len(logged[event.CallEnded](b)), 7; calls != results {
		t.Errorf("%d calls have a result, want %d", calls, results)
	}
}

func TestABodyCannotOverlookAWait(t *testing.T) {
	var s shop
	b := start(t, ordering(s.agent(), func(c *flow.Context) error {
		func() {
			defer func() { _ = recover() }()
			if err := c.Call("buy", purchase{2}, nil); errors.Is(err, flow.ErrDenied) {
				c.Reply("denied")
			}
		}()
		c.Reply("after")
		return nil
	}))
	b.say("order").shows(approval).answer(errand.Answer{Decision: event.Deny}).shows("denied", "after", "done")
}

func TestALargeResultAndAFile(t *testing.T) {
	large := strings.Repeat("x", 2*event.InlineLimit)
	b := start(t, flow.Config{
		Agent: &errand.Agent{Tools: tool.Set{tool.Read("read", "Read.", func(context.Context, struct{}) (string, error) { return large, nil })}},
		States: states{{Name: "idle", On: on{{File: []string{"*"}, To: "read"}}}, {Name: "read", Body: func(c *flow.Context) error {
			var text string
			err := c.Call("read", nil, &text)
			file, _ := c.File()
			c.Replyf("%t %t", text == large, string(file.Data) == large)
			return err
		}}},
	})
	b.send(errand.File("a.txt", []byte(large))).shows("true true")
}

func TestAStepMayNotUseTheContext(t *testing.T) {
	start(t, ordering(nil, func(c *flow.Context) error {
		_, err := flow.Read(c, "now", func(context.Context) (int, error) { c.Set("lost", 1); return 0, nil })
		return err
	})).say("order").shows(`! state "order": a step's function is not run again…`)
}

func form(c *flow.Context) error {
	c.Set("visits", c.Var("visits")+"x")
	size, err := c.Choose("Size?", "Small", "Large")
	if err != nil {
		return err
	}
	count, _ := flow.AskFor[int](c, "How many "+size+c.Var("visits")+"?")
	cheese, _ := flow.AskFor[bool](c, "Cheese?")
	street, _ := c.Ask("Street?")
	c.Replyf("%d %s %t %s %s", count, size, cheese, street, c.Var("visits"))
	return nil
}

func TestWordsAnswerQuestions(t *testing.T) {
	b := start(t, ordering(nil, form, flow.Transition{Intent: "cancel", To: "idle"}))
	b.say("order").say("huge").shows("? Size?", "? Size?").rests(store.Waiting)
	b.send(event.Text{Text: "small"}).shows() // a program cannot answer
	b.say("large!", "many", "3").shows("? How many Largex?", "? How many Largex?", "? Cheese?").rests(store.Waiting)
	b.answer(errand.Answer{Decision: event.Approve, Value: jsontext.Value(`{"answer":true}`)}).shows("? Street?")
	b.say("12 Never Road").shows("3 Large true 12 Never Road x", "done").rests(store.Idle)

	b.say("order", "1", `{"answer": 2}`, "No.", "cancel").shows("? Size?", "? How many Smallxx?", "? Cheese?", "? Street?").in("idle").rests(store.Idle)
	b.say("order").answer(errand.Answer{Decision: event.Deny}).shows("? Size?", `! state "order": denied…`).in("idle")
}

func TestAFormAndASecret(t *testing.T) {
	b := start(t, ordering(nil, func(c *flow.Context) error {
		address, _ := flow.AskFor[struct{ Street, Town string }](c, "Where?")
		c.Reply(address.Town)
		_, err := flow.AskFor[tool.Secret](c, "PIN?")
		return err
	}))
	b.say("order", "Oslo", `{"Street": "a", "Town": "Oslo"}`).shows("? Where?", "? Where?", "Oslo", `! state "order": a question cannot ask for a file or a secret…`)
}

func TestAQuestionGoesOnAfterAGlobalState(t *testing.T) {
	var s shop
	agent := s.agent()
	agent.Approval.Auto = "test"
	config := ordering(agent, func(c *flow.Context) error {
		if err := buy(c); err != nil {
			return err
		}
		return form(c)
	})
	config.States = append(config.States, flow.State{Name: "help", Global: "help", Body: flow.Say("Helped.")})
	b := start(t, config).say("order 2 pizzas").say("small").shows("One moment.", approval, "Order 101.", "? Size?", "? How many Smallx?")
	b.say("help").shows("Helped.", "? How many Smallx?").rests(store.Waiting).restart(config)
	b.say("4", "yes", "help").shows("? Cheese?", "? Street?", "Helped.", "? Street?")
	b.say("Elm Street").shows("4 Small true Elm Street x", "done")
	s.sold(t, 2)
}

func TestTheOpeningMessageAnswersNoQuestion(t *testing.T) {
	config := confirming()
	config.States = append(states{{Name: "login", On: on{{To: "idle"}}, Body: func(c *flow.Context) error {
		name, err := c.Ask("Name?")
		c.Reply(name)
		return err
	}}}, config.States...)
	start(t, config).say("order 2 pizzas").shows("? Name?").say("Ada").shows("Ada", "2 pizzas?")
}

func TestTimingAndRestartsDoNotChangeAConversation(t *testing.T) {
	inputs := []event.Event{signal("job", ""), signal("other", ""), signal("variables", `{"visits":"v"}`), opening}
	for _, text := range []string{"order 2 pizzas", "order 2 pizzas", "hello", "help", "opening hours", "cancel", "yes", "yes", "1", "1", "Elm Street"} {
		inputs = append(inputs, errand.Text(text))
	}
	play := func(conversation []event.Event, batch func() int) (seen []string) {
		var s shop
		agent := s.agent()
		agent.Approval.Auto = "test"
		config := ordering(agent, func(c *flow.Context) error { return errors.Join(buy(c), form(c)) }, flow.Transition{Intent: "cancel", To: "idle"})
		config.States[0].On = append(config.States[0].On, flow.Transition{Event: "signal.job", To: "greet"})
		config.States = append(config.States,
			flow.State{Name: "help", Global: "help", Body: flow.Say("More?"), Defer: []string{"signal.job"}, On: on{{Intent: "yes", To: "hours"}, {Intent: "cancel", To: "idle"}}},
			flow.State{Name: "hours", Global: "hours", Body: flow.Say("Always.")},
		)
		b := start(t, config)
		for rest := conversation; len(rest) > 0; b.restart(config) {
			n := min(batch(), len(rest))
			b.send(rest[:n]...)
			rest = rest[n:]
		}
		for _, e := range logged[event.Event](b) {
			switch e := e.(type) {
			case event.Message:
				seen = append(seen, e.Text)
			case event.InputRequested:
				seen = append(seen, e.Message)
			case event.Error:
				t.Errorf("an error occurred: %s", e.Message)
			}
		}
		return append(seen, fmt.Sprint(b.snapshot()))
	}
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		conversation := make([]event.Event, 30)
		for i := range conversation {
			conversation[i] = inputs[random.IntN(len(inputs))]
		}
		singly, together := play(conversation, func() int { return 1 }), play(conversation, func() int { return 1 + random.IntN(12) })
		if !slices.Equal(singly, together) {
			t.Fatalf("seed %d:\none by one %q\nin batches %q", seed, singly, together)
		}
	}
}

var seeds = flag.Int("seeds", 8, "how many random conversations to play")

func TestANumberIsReadAsPeopleWriteIt(t *testing.T) {
	b := start(t, ordering(nil, func(c *flow.Context) error {
		n, err := flow.AskFor[float64](c, "How many?")
		c.Replyf("%v", n)
		return err
	}))
	for words, want := range map[string]string{"Three.": "3", "a dozen": "12", "twenty-one": "21", "1,200": "1200", "1,5": "1.5", "-2": "-2", "1e3": "1000"} {
		b.say("order").say(words).shows("? How many?", want, "done")
	}
	b.say("order").shows("? How many?")
	for _, words := range []string{"one moment", "not 5", "minus five", "2 or 3", "a"} {
		b.say(words).shows("? How many?")
	}
}
