package flow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

func handOver(task flow.Task) flow.Body {
	return func(c *flow.Context) error {
		answer, err := c.Agent(task)
		c.Set("answer", answer)
		return err
	}
}

func scripted(s *shop, steps ...modeltest.Step) (*errand.Agent, *modeltest.Model) {
	agent, m := s.agent(), modeltest.New(steps...)
	agent.Model = m
	return agent, m
}

func transcript(r *model.Request) string {
	var texts []string
	for _, m := range r.Messages {
		texts = append(texts, m.Text)
	}
	return strings.Join(texts, "|")
}

func offered(r *model.Request) (names string) {
	for _, t := range r.Tools {
		names += t.Name + " "
	}
	return names
}

func TestTheAgentReadsTheHistoryButNoQueuedInput(t *testing.T) {
	agent, m := scripted(new(shop), modeltest.Call("menu", "{}"), modeltest.Say("one"), modeltest.Say("two"), modeltest.Say("three"))
	config := ordering(agent, nil)
	config.Fallback = handOver(flow.Task{Instructions: "Be brief."})
	b := start(t, config).say("hello").say("order").shows("greet", "done")
	b.send(errand.Text("xyzzy"), hook("issues", "opened"), errand.Text("hello")).shows("one", "greet")
	b.say("plugh").shows("two").send(signal("reset", ""), errand.Text("frotz")).shows("three")

	requests := m.Requests()
	if got := transcript(requests[1]); got != `hello|greet|order|done|xyzzy||margherita` {
		t.Errorf("the model read %q", got)
	}
	if got := transcript(requests[2]); !strings.HasPrefix(got, transcript(requests[1])) || !strings.HasSuffix(got, "hello|greet|plugh") {
		t.Errorf("the model then read %q", got)
	}
	if got := transcript(requests[3]); got != "frotz" || !strings.HasSuffix(requests[3].System, "Be brief.") {
		t.Errorf("after a reset the model read %q under %q", got, requests[3].System)
	}
	if got := string(b.snapshot().Variables["answer"]); got != `"three"` {
		t.Errorf("the body got %s", got)
	}
}

func TestTheAgentHasOnlyTheToolsThatItIsGiven(t *testing.T) {
	var s shop
	agent, m := scripted(&s, modeltest.Call("buy", `{"count":2}`), modeltest.Say("I cannot."))
	agent.Approval.Auto = "test"
	start(t, ordering(agent, handOver(flow.Task{Tools: tool.Patterns{"me*"}}))).say("order").shows("I cannot.", "done")
	s.sold(t)
	if !strings.Contains(offered(m.Requests()[0]), "menu") || strings.Contains(offered(m.Requests()[0]), "buy") {
		t.Errorf("the model was offered %s", offered(m.Requests()[0]))
	}
}

func TestATaskWithholdsTheBuiltinsThatItDoesNotList(t *testing.T) {
	for _, c := range []struct {
		tools tool.Patterns
		given bool
	}{{nil, true}, {tool.Patterns{"no*"}, true}, {tool.Patterns{"menu"}, false}, {tool.Patterns{}, false}} {
		agent, m := scripted(new(shop), modeltest.Call("note", "{}"), modeltest.Say("ok"))
		ran := false
		agent.Builtins = tool.Set{tool.Read("note", "Take a note.", func(context.Context, struct{}) (int, error) {
			ran = true
			return 0, nil
		})}
		start(t, ordering(agent, handOver(flow.Task{Tools: c.tools}))).say("order").shows("ok", "done")
		if got := offered(m.Requests()[0]); strings.Contains(got, "note") != c.given || ran != c.given {
			t.Errorf("with the tools %#v the model was offered %q, and the built-in ran: %v", c.tools, got, ran)
		}
		if agent.Builtins[0] == nil {
			t.Error("the flow changed the agent that it was given")
		}
	}
}

func TestToolsAreSelectedForTheMessage(t *testing.T) {
	agent, m := scripted(new(shop), modeltest.Say("ok"))
	tools := agent.Tools.(tool.Set)
	for i := range 300 {
		tools = append(tools, tool.Read(fmt.Sprint("weather", i), "Forecast rain.", func(context.Context, struct{}) (int, error) { return 0, nil }))
	}
	agent.Tools = tools
	start(t, flow.Config{Agent: agent, Fallback: handOver(flow.Task{}), States: states{{Name: "idle"}}}).say("buy pizzas").shows("ok")
	if got := offered(m.Requests()[0]); !strings.Contains(got, "buy") || strings.Contains(got, "weather") {
		t.Errorf("the model was offered %s", got)
	}
}

func TestAHandOverWaitsForApproval(t *testing.T) {
	var s shop
	call := modeltest.Call("buy", `{"count":2}`)
	agent, m := scripted(&s, call, modeltest.Say("Bought."), call, modeltest.Fail(errors.New("down")))
	config := ordering(agent, func(c *flow.Context) error {
		c.Reply("One moment.")
		return handOver(flow.Task{})(c)
	})
	b := startOn(t, onDisk(t), config).say("hello").say("order").shows("greet", "One moment.", approval).rests(store.Waiting)
	b.restart(config)
	b.approve().shows("Bought.", "done")
	b.say("order").say("hello").shows("One moment.", approval, "greet").rests(store.Idle)
	b.say("order").shows("One moment.", `! state "order": the agent failed: down`).in("idle")
	s.sold(t, 2)
	for i, r := range m.Requests()[1:] {
		if before := transcript(m.Requests()[i]); !strings.HasPrefix(transcript(r), before) {
			t.Errorf("%q does not extend %q", transcript(r), before)
		}
	}
}

func TestTheOpeningMessageIsAnsweredOnce(t *testing.T) {
	agent, _ := scripted(new(shop), modeltest.Say("one"), modeltest.Say("two"))
	b := start(t, flow.Config{Agent: agent, States: states{{Name: "chat", Body: handOver(flow.Task{}), On: on{{Event: "message", To: "chat"}}}}})
	b.say("xyzzy").shows("one").say("plugh").shows("two")
}

func TestAHandOverCanDelegate(t *testing.T) {
	var s shop
	buyer, _ := scripted(&s, modeltest.Call("buy", `{"count":2}`), modeltest.Say("bought"))
	buyer.Name = "buyer"
	lead := &errand.Agent{Team: []*errand.Agent{buyer}, Model: modeltest.New(modeltest.Call("delegate", `{"agent":"buyer","task":"buy"}`), modeltest.Say("All set."))}
	start(t, ordering(lead, handOver(flow.Task{}))).say("order").shows(approval).approve().shows("All set.", "done")
	s.sold(t, 2)
}

func TestALongHistoryIsCompacted(t *testing.T) {
	m := modeltest.Always(modeltest.Say(strings.Repeat("word ", 100)))
	b := start(t, flow.Config{
		Agent:  &errand.Agent{Model: m, Compaction: errand.Compaction{Window: 3000}},
		States: states{{Name: "idle", Fallback: handOver(flow.Task{})}},
	})
	for i := range 60 {
		b.say(fmt.Sprint("question ", i)).shows("word…")
	}
	last := m.Requests()[len(m.Requests())-1]
	if got := transcript(last); len(logged[event.Compacted](b)) < 2 || !strings.HasPrefix(got, "Summary") || !strings.Contains(got, "question 58") || len(last.Messages) > 40 {
		t.Errorf("the model read %d messages: %.200s", len(last.Messages), got)
	}
}

func TestATypedAnswer(t *testing.T) {
	typed := func(text string) event.Text {
		message := errand.Text(text)
		message.Schema = jsontext.Value(`{"type":"object","required":["n"]}`)
		return message
	}
	wantOutput := func(t *testing.T, b *bot, want string) {
		t.Helper()
		if b.ended.Status != event.Done || string(b.ended.Output) != want {
			t.Fatalf("the run ended as %+v, want the output %s", b.ended, want)
		}
	}
	t.Run("outlasts a wait", func(t *testing.T) {
		agent, _ := scripted(new(shop), modeltest.Say("two"), modeltest.Say(`{"n":2}`), modeltest.Say("plain"))
		config := ordering(agent, handOver(flow.Task{}))
		config.States[2].Body = buy
		b := start(t, config).send(typed("order 2 pizzas")).rests(store.Waiting)
		b.restart(config)
		wantOutput(t, b.approve(), `{"n":2}`)
		if got := string(b.snapshot().Variables["answer"]); got != `"{\"n\":2}"` {
			t.Errorf("the body got %s", got)
		}
		wantOutput(t, b.say("order 2 pizzas").approve(), "")
	})
	t.Run("that never fits fails the body", func(t *testing.T) {
		b := start(t, ordering(&errand.Agent{Model: modeltest.Always(modeltest.Say("two"))}, handOver(flow.Task{}))).send(typed("order"))
		b.rests(store.Failed)
		if !strings.Contains(b.ended.Error, "did not fit its schema") {
			t.Errorf("the run failed with %q", b.ended.Error)
		}
	})
	t.Run("needs a hand-over", func(t *testing.T) {
		agent, _ := scripted(new(shop))
		b := start(t, ordering(agent, handOver(flow.Task{}))).send(typed("hello")).shows("greet", "! the flow dealt with the message without its agent…")
		wantOutput(t, b.rests(store.Failed).say("hello"), "")
		if _, err := start(t, ordering(nil, nil)).Send(t.Context(), typed("hello")); !errors.Is(err, errand.ErrInvalid) {
			t.Errorf("a flow with no model gives %v", err)
		}
	})
}
