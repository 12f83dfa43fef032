package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/flow/intent"
	"github.com/errand/errand/store"
)

const sorry = "Sorry, I did not understand that."

func confirming() flow.Config {
	return flow.Config{States: states{
		{Name: "idle", On: on{{Intent: "order", To: "confirm"}}},
		{Name: "confirm", On: on{{Intent: "yes", To: "placed"}, {NoIntent: true, To: "dropped"}}, Body: func(c *flow.Context) error {
			c.Replyf("%s pizzas?", c.Param("count"))
			return nil
		}},
		back("placed"), back("dropped"),
	}}
}

func TestEachStateClassifiesAmongItsOwnIntents(t *testing.T) {
	b := start(t, confirming())
	b.say("yes").shows(sorry).say("order two pizzas").shows("2 pizzas?").rests(store.Idle)
	b.say("order").shows("dropped").in("idle")

	texts := logged[event.Text](b)
	if got := texts[1].Intent; got.Name != "order" || got.Parameters["count"] != "2" || got.Score < 0.9 {
		t.Errorf("the message carries %+v", got)
	}
	if texts[0].Intent.Name != "" || texts[2].Intent.Name != "" {
		t.Errorf("messages carry another state's intents: %+v, %+v", texts[0].Intent, texts[2].Intent)
	}
	missed := slices.DeleteFunc(logged[event.StateChanged](b), func(e event.StateChanged) bool { return !e.Missed })
	if len(missed) != 2 || missed[0].From != "idle" || missed[1].From != "confirm" {
		t.Errorf("missed: %+v", missed)
	}
}

func TestQueuedMessagesAreClassifiedInTheStateThatTakesThem(t *testing.T) {
	b := start(t, confirming())
	b.say("order 3 pizzas", "yes", "order 4 pizzas", "order").shows("3 pizzas?", "placed", "4 pizzas?", "dropped")

	// Behind a slow body, even the stored message has its intent.
	began, release := make(chan struct{}), make(chan struct{})
	config := confirming()
	config.States[1].Body = func(*flow.Context) error { close(began); <-release; return nil }
	b = start(t, config)
	_, err := b.Send(t.Context(), errand.Text("order"))
	b.must(err)
	<-began
	after, err := b.Send(t.Context(), errand.Text("go ahead"))
	close(release)
	b.follow(after, err).shows("placed")
	if got := logged[event.Text](b)[1].Intent; got.Name != "yes" {
		t.Errorf("the queued message carries %+v", got)
	}
}

func TestThresholdOfAStateAndFailingClassifier(t *testing.T) {
	config := confirming()
	config.States[1].Threshold = 0.8
	config.Classifier = intent.Func(func(_ context.Context, text string, among []string) (event.Intent, error) {
		if text == "boom" {
			return event.Intent{}, errors.New("no model")
		}
		return event.Intent{Name: among[0], Score: 0.6}, nil
	})
	start(t, config).say("boom", "a", "b").goesOn().shows("! the message could not be classified…", " pizzas?", "dropped").rests(store.Idle)
}

func TestTransitionsOnEvents(t *testing.T) {
	transitions := on{
		{Event: "github.issues", Action: "opened", To: "opened"},
		{Event: "github.*", If: flow.Compare("event.payload.issue.number", ">", 6), To: "github"},
		{Event: "signal.paid", To: "paid"},
		{File: []string{"image/*", ".CSV"}, To: "file"},
		{Intent: "hello", From: flow.Human, To: "person"},
		{Intent: "hello", From: flow.Agent, To: "peer"},
		{Event: "*", If: flow.Is[event.JSON](nil), To: "json"},
		{Event: "message", If: flow.Compare("text", "contains", "NOW"), To: "message"},
		{Event: "*", If: flow.Is(func(s event.Signal) bool { return s.Topic != "quiet" }), To: "any"},
	}
	config := flow.Config{States: states{{Name: "idle", On: transitions}}}
	for _, tr := range transitions {
		config.States = append(config.States, back(tr.To))
	}
	for _, c := range []struct {
		input event.Event
		want  []string
	}{
		{hook("issues", "opened"), []string{"opened"}},
		{hook("issues", ""), []string{"github"}},
		{event.Webhook{Platform: "gitlab", Category: "Note Hook"}, nil},
		{signal("paid", "{}"), []string{"paid"}},
		{signal("flow.saved", `{"state":"paid"}`), []string{"any"}},
		{signal("quiet", ""), nil},
		{opening, nil},
		{errand.File("a.png", []byte("x")), []string{"file"}},
		{errand.File("a.csv", []byte("x")), []string{"file"}},
		{errand.File("a.pdf", []byte("x")), nil},
		{errand.Text("hello"), []string{"person"}},
		{event.Text{Text: "hello"}, []string{"peer"}},
		{errand.Text(` {"message": "hi there", "x": 1}`), []string{"person"}},
		{errand.JSON([]byte(`{"message":"hello"}`)), []string{"person"}},
		{errand.Text(`{"message": 3}`), []string{"json"}},
		{errand.Text(`{"broken`), []string{sorry}},
		{errand.Text("right now"), []string{"message"}},
		{event.Text{Text: "xyzzy"}, nil}, // two bots must not apologise to each other for ever
	} {
		t.Run(c.input.Name(), func(t *testing.T) { start(t, config).send(c.input).shows(c.want...).in("idle") })
	}
}

func TestStartResetAndVariables(t *testing.T) {
	b := start(t, flow.Config{States: states{
		{Name: "idle", On: on{{If: flow.All(flow.Compare("user.age", ">=", 18), flow.Compare("banned", "==", nil)), To: "adult"}, {Intent: "hello", To: "idle"}},
			Body: func(c *flow.Context) error { c.Reply("Welcome" + c.Var("name")); return nil }},
		{Name: "adult", Body: flow.Say("adult")},
	}})
	b.send(opening).shows("Welcome").send(opening).shows()
	b.send(signal("variables", `{"name":" Ada","user":{"age":"9"},"banned":true}`)).say("hello").shows("Welcome Ada")
	b.send(signal("variables", `{"user":{"age":18.0}}`)).shows()
	b.send(signal("variables", `{"banned":null}`)).shows("adult")
	b.send(signal("reset", "")).shows("Welcome").in("idle")
	if left := b.snapshot().Variables; len(left) > 0 {
		t.Errorf("a reset left %s", left)
	}
	for _, data := range []string{`[1]`, `{"_admin":true}`} {
		if _, err := b.Send(t.Context(), signal("variables", data)); !errors.Is(err, errand.ErrInvalid) {
			t.Errorf("the variables %s gave %v", data, err)
		}
	}
}

func TestDeferredEventsKeepTheirOrderWithinALimit(t *testing.T) {
	config := flow.Config{States: states{
		{Name: "closed", Defer: []string{"signal.job"}, On: on{{Intent: "yes", To: "idle"}}},
		{Name: "idle", On: on{{Event: "signal.*", To: "work"}}},
		{Name: "work", On: on{{To: "idle"}}, Body: func(c *flow.Context) error { c.Reply(string(c.Value("event.data"))); return nil }},
	}}
	b := start(t, config)
	var want []string
	for i := range 100 { // the limit
		b.send(signal("job", fmt.Sprint(i)), signal("other", `"dropped"`))
		want = append(want, fmt.Sprint(i))
	}
	b.shows().send(signal("job", "-1")).shows(`! state "closed" has deferred 100 events…`)
	b.restart(config)
	b.send(errand.Text("yes"), signal("job", "100")).shows(append(want, "100")...)
}

func TestGlobalStatesReturn(t *testing.T) {
	config := confirming()
	config.States = append(config.States,
		flow.State{Name: "help", Global: "help", Body: flow.Say("More?"), On: on{{Intent: "yes", To: "more"}, {Intent: "cancel", To: "idle"}}},
		flow.State{Name: "more", Body: flow.Say("That is all.")},
		flow.State{Name: "hours", Global: "hours", Body: flow.Say("Always.")},
	)
	b := start(t, config)
	b.say("order 2 pizzas", "help", "opening hours", "help").shows("2 pizzas?", "More?", "Always.", "More?", "More?")
	b.restart(config)
	b.say("yes").shows("That is all.", "2 pizzas?").in("confirm")
	b.say("help", "cancel", "opening hours").shows("More?", "Always.").in("idle")

	// A body that did more than reply is not repeated.
	config.States[1].Body = func(c *flow.Context) error { c.Set("cart", c.Var("cart")+"x"); c.Reply(c.Var("cart")); return nil }
	start(t, config).say("order", "opening hours", "yes").shows("x", "Always.", "placed")
}

func TestFailingBodies(t *testing.T) {
	fails := func(c *flow.Context) error { c.Set("tried", true); return errors.New("no dough") }
	panics := func(*flow.Context) error { panic("oven") }

	t.Run("a passing state goes back", func(t *testing.T) {
		b := start(t, ordering(nil, fails)).say("order", "hello").goesOn().shows(`! state "order": no dough`, "greet").rests(store.Idle)
		if string(b.snapshot().Variables["tried"]) != "true" {
			t.Error("the variable was lost")
		}
		start(t, ordering(nil, panics)).say("order").shows(`! state "order": panic: oven`).in("idle")
	})
	t.Run("error transition", func(t *testing.T) {
		config := ordering(nil, fails)
		config.On = on{{Error: true, To: "oops"}}
		config.Fallback = panics
		config.States = append(config.States, flow.State{Name: "oops", On: on{{To: "idle"}}, Body: func(c *flow.Context) error {
			c.Replyf("%s: %v", c.Text(), c.Err())
			return nil
		}})
		start(t, config).say("order", "xyzzy").shows("order: no dough", "xyzzy: panic: oven").in("idle")
		config.States[4].Body = panics
		start(t, config).say("order").shows(`! state "oops": panic: oven`).in("idle")
	})
	t.Run("the initial state is tried again", func(t *testing.T) {
		b := start(t, flow.Config{States: states{{Name: "login", Body: fails, On: on{{To: "idle"}}}, {Name: "idle", Body: flow.Say("in")}}})
		b.say("hello").shows("! state…").in("").say("hello").shows("! state…")
	})
	t.Run("a condition is not followed into a failure for ever", func(t *testing.T) {
		config := ordering(nil, fails)
		config.States[0].On[0] = flow.Transition{If: func(*flow.View) bool { return true }, To: "order"}
		start(t, config).send(opening).shows("! state…").in("idle")
	})
	t.Run("a cycle of conditions ends", func(t *testing.T) {
		config := ordering(nil, nil, flow.Transition{If: func(*flow.View) bool { return true }, To: "order"})
		start(t, config).say("order").shows(`! state "order": 1000 transitions…`).rests(store.Failed).in("idle").say("hello").shows("greet")
	})
	t.Run("a refusal does not fail the run", func(t *testing.T) {
		b := start(t, ordering(new(shop).agent(), buy)).say("order 2 pizzas").answer(errand.Answer{Decision: event.Deny})
		b.shows("One moment.", approval, "! state…").rests(store.Idle)
	})
	t.Run("a failing condition does not hold", func(t *testing.T) {
		start(t, ordering(nil, nil, flow.Transition{If: flow.Compare("a", "~", 1), To: "greet"})).say("order").shows(`! state "order": the condition…`, "done")
	})
}

func TestARemovedStateLeadsToTheInitialOne(t *testing.T) {
	b := start(t, confirming()).say("order 2 pizzas").shows("2 pizzas?")
	b.restart(ordering(nil, nil))
	b.say("hello").shows(`! the flow no longer has the state "confirm"…`, "greet")
}

func (b *bot) work() {
	ctx, stop := context.WithCancel(context.Background())
	b.t.Cleanup(stop)
	go b.rt.Work(ctx)
}

func pass(d time.Duration) { time.Sleep(d); synctest.Wait() }

func TestTimers(t *testing.T) {
	config := confirming()
	config.States[1].On = on{{Intent: "yes", To: "placed"}, {After: time.Minute, To: "dropped"}}
	config.States[1].Fallback = func(c *flow.Context) error {
		if c.Text() == "ask" {
			_, err := c.Ask("What?")
			return err
		}
		return errors.New("pardon")
	}
	t.Run("fire after a failed run", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := start(t, config).say("order 2 pizzas").say("xyzzy").shows("2 pizzas?", "! state…").rests(store.Failed)
			b.work()
			pass(61 * time.Second)
			b.shows("dropped").rests(store.Idle)
		})
	})
	t.Run("survive wakes, failures, stops and restarts", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := start(t, config).say("order 2 pizzas").shows("2 pizzas?").rests(store.Idle)
			pass(30 * time.Second)
			b.send(signal("other", "")).say("xyzzy", "ask").goesOn().shows("! state…", "? What?")
			b.must(b.Stop(t.Context()))
			pass(time.Second)
			b.rests(store.Stopped).restart(config)
			b.work()
			runs := len(logged[event.RunStarted](b))
			pass(28 * time.Second)
			b.shows()
			pass(2 * time.Second)
			b.shows("dropped").in("idle")
			pass(2 * time.Minute)
			if more := len(logged[event.RunStarted](b)) - runs; more != 1 {
				t.Errorf("the timer took %d runs", more)
			}
		})
	})
	t.Run("come before later input", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := start(t, config).say("order 2 pizzas")
			pass(time.Hour)
			b.say("yes").shows("2 pizzas?", "dropped", sorry)
		})
	})
	t.Run("shorter than their body let the run end", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := start(t, flow.Config{States: states{{Name: "tick", On: on{{After: time.Second, To: "tick"}}, Body: func(c *flow.Context) error {
				time.Sleep(2 * time.Second)
				c.Reply("tick")
				return nil
			}}}})
			b.send(opening).shows("tick").follow(b.Resume(t.Context())).shows("tick")
		})
	})
	t.Run("withdraw what waits", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var s shop
			b := start(t, ordering(s.agent(), buy, flow.Transition{After: time.Minute, To: "greet"}))
			b.work()
			b.say("order 2 pizzas").shows("One moment.", "approve…")
			pass(61 * time.Second)
			b.shows("greet").rests(store.Idle)
			if ended := logged[event.CallEnded](b); len(ended) != 1 || ended[0].Status != event.CallCancelled {
				t.Errorf("the call ended as %+v", ended)
			}
			s.sold(t)
		})
	})
}

func TestBroadcastsWakeOnlyTheSessionsThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := confirming()
		config.States[1].On[1] = flow.Transition{Event: "signal.closing", To: "dropped"}
		b := start(t, config).say("order 2 pizzas").shows("2 pizzas?")
		other := &bot{t: t, Session: b.rt.Session("bob")}
		other.send(opening)
		b.must(b.rt.Broadcast(t.Context(), signal("closing", "")))
		synctest.Wait()
		b.shows("dropped")
		if runs := logged[event.RunStarted](other); len(runs) != 1 {
			t.Errorf("the idle session ran %d times", len(runs))
		}
	})
}

func TestALongSessionReadsAndWritesNoMoreThanAShortOne(t *testing.T) {
	large := strings.Repeat("x", 100_000)
	b := start(t, ordering(nil, func(c *flow.Context) error {
		var n int
		if !c.Get("n", &n) {
			c.Set("large", large)
		}
		c.Set("n", n+1)
		c.Replyf("%d", len(c.Var("large")))
		return nil
	}))
	for range 100 {
		b.say("order").shows("100000", "done").send(signal("other", ""))
	}
	info, err := b.Info(t.Context())
	b.must(err)
	size := 0
	for _, e := range logged[event.Event](b) {
		line, _ := event.Marshal(e)
		size += len(line)
	}
	if variables := b.snapshot().Variables; info.Seq-info.Base > 10 || size > 600_000 || string(variables["n"]) != "100" || len(variables["large"]) != len(large)+2 {
		t.Errorf("a run reads %d events, the log has %d bytes, and n is %s", info.Seq-info.Base, size, variables["n"])
	}
}

func TestMistakesAreRefusedAtStartUp(t *testing.T) {
	one := func(transitions ...flow.Transition) states { return states{{Name: "idle", On: transitions}} }
	for want, config := range map[string]states{
		"no states":                nil,
		"empty or taken":           {{Name: "a"}, {Name: "a"}},
		`did you mean "idle"`:      one(flow.Transition{Intent: "yes", To: "idel"}),
		`"lost" cannot be reached`: {{Name: "idle"}, back("lost")},
		"idle -> a -> idle":        {{Name: "idle", On: on{{Error: true, To: "a"}, {To: "a"}}}, back("a")},
		`"nope" is used but not`:   one(flow.Transition{Intent: "nope", To: "idle"}),
		"more than one":            one(flow.Transition{Intent: "yes", After: 1, To: "idle"}),
		"automatic one last":       one(flow.Transition{To: "idle"}, flow.Transition{Intent: "yes", To: "idle"}),
		`named "issues"`:           one(flow.Transition{Event: "issues", To: "idle"}),
		`named "gitlab.Note Hook"`: one(flow.Transition{Event: "gitlab.Note Hook", To: "idle"}),
		`named "github.pull*"`:     {{Name: "idle", Defer: []string{"github.pull*"}}},
		"itself obeys":             one(flow.Transition{Event: "signal.reset", To: "idle"}),
		"needs an event":           one(flow.Transition{Action: "opened", To: "idle"}),
		"already enters":           {{Name: "idle"}, {Name: "a", Global: "help"}, {Name: "b", Global: "help"}},
	} {
		if _, err := flow.New(flow.Config{States: config, Intents: intents}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkMessage(b *testing.B) {
	for name, s := range map[string]store.Store{"memory": new(store.Memory), "sqlite": onDisk(b)} {
		session := startOn(b, s, confirming())
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if _, err := session.Ask(b.Context(), []string{"order 2 pizzas", "go ahead"}[i%2]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
