package model_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/fixture"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store/sqlite"
	"github.com/errand/errand/tool"
)

// A conversation is a session on SQLite whose every turn is a new process.
type conversation struct {
	*testing.T
	file  string
	agent errand.Agent
	// opening, if set, is a flow that runs before the agent.
	opening func(context.Context, *errand.Agent, *errand.Turn)
	// spare, if set, is the model to fall back on.
	spare model.Model

	mu  sync.Mutex
	ran []string
}

const oddName = "2fa/verify.code"

func converse(t *testing.T, fillers int) *conversation {
	c := &conversation{T: t, file: filepath.Join(t.TempDir(), "errand.db")}
	tools := tool.Set{
		c.tool("getBook", "Get a book from the library"), c.tool(oddName, "Verify a one-time code"),
		c.tool("forecast", "Forecast tomorrow's weather"), c.tool("refund", "Refund an invoice"), c.tool("wait", "Never returns"),
	}
	for i := range fillers {
		tools = append(tools, c.tool(fmt.Sprint("filler", i), "Does nothing"))
	}
	c.agent.Tools = tools
	return c
}

func (c *conversation) tool(name, description string) *tool.Tool {
	return &tool.Tool{
		Name: name, Description: description, ReadOnly: true,
		Schema: func() (jsontext.Value, error) {
			return jsontext.Value(`{"type":"object","properties":{"page[size]":{"type":"integer"},"tags":{"type":["array","null"]}}}`), nil
		},
		Run: func(ctx context.Context, _ tool.Call) (tool.Result, error) {
			if name == "wait" {
				<-ctx.Done()
				return tool.Result{}, ctx.Err()
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			c.ran = append(c.ran, name)
			return tool.Result{Value: jsontext.Value(`{"ok":true}`)}, nil
		},
	}
}

func (c *conversation) Handle(ctx context.Context, t *errand.Turn) (errand.Rest, error) {
	if opening := c.opening; opening != nil {
		c.opening = nil
		opening(ctx, &c.agent, t)
	}
	return c.agent.Handle(ctx, t)
}

// turn sends inputs and plays a script to its end. It stops the run at the first
// event for which stopAt, if set, is true.
func (c *conversation) turn(s *strictServer, inputs []event.Event, stopAt func(event.Event) bool, script ...http.HandlerFunc) (log []event.Event) {
	c.Helper()
	s.mu.Lock()
	s.script, s.refused = script, nil
	s.mu.Unlock()
	db, err := sqlite.Open(c.Context(), c.file)
	if err != nil {
		c.Fatal(err)
	}
	c.agent.Model = s.New(s.config)
	if c.spare != nil {
		c.agent.Model = model.Fallback(c.agent.Model, c.spare)
	}
	rt := errand.New(c, errand.Config{Store: db, Logger: slog.New(slog.DiscardHandler)})
	session, want := rt.Session("s"), event.Done
	for e, err := range session.Run(c.Context(), inputs...) {
		if err == nil && stopAt != nil && stopAt(e) {
			stopAt, want, err = nil, event.Stopped, session.Stop(c.Context())
		}
		log = append(log, e)
		if err != nil && want == event.Done {
			c.Errorf("%s: %v", s.Model, err)
		}
	}
	equal(c.T, "closing", rt.Close(c.Context()), nil)
	equal(c.T, "closing the store", db.Close(), nil)

	s.mu.Lock()
	defer s.mu.Unlock()
	ends := only[event.RunEnded](log)
	if len(ends) != 1 || ends[0].Status != want || len(s.script) > 0 || len(s.refused) > s.lessons {
		c.Fatalf("%s ended with %+v and %d replies to spare, after the refusals %q", s.Model, ends, len(s.script), s.refused)
	}
	return log
}

// ask is a turn in which the model gives these answers, and then a last one.
func (c *conversation) ask(s *strictServer, text string, answers ...fixture.Answer) []event.Event {
	c.Helper()
	var script []http.HandlerFunc
	for _, a := range append(answers, fixture.Answer{Thought: "That is all.", Text: []string{"Done."}}) {
		script = append(script, s.Reply(a))
	}
	return c.turn(s, texts(text), nil, script...)
}

func (c *conversation) hasRun(names ...string) {
	c.Helper()
	equal(c.T, "the calls", fmt.Sprint(slices.Sorted(slices.Values(c.ran))), fmt.Sprint(slices.Sorted(slices.Values(names))))
}

func texts(all ...string) (inputs []event.Event) {
	for _, text := range all {
		inputs = append(inputs, errand.Text(text))
	}
	return inputs
}

// calling is a thoughtful answer whose calls all have the same id.
func calling(id string, known ...string) fixture.Answer {
	a := fixture.Answer{Thought: "I need a tool."}
	for _, name := range known {
		a.Calls = append(a.Calls, model.Call{ID: id, Name: names.Legal(name), Arguments: "{}"})
	}
	return a
}

func only[E event.Event](log []event.Event) (found []E) {
	for _, e := range log {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func is[E event.Event](e event.Event) bool { _, ok := e.(E); return ok }

func eachVendor(t *testing.T, test func(*testing.T, *strictServer)) {
	for name, v := range vendors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, serveStrictly(t, v))
		})
	}
}

func TestASessionMovesBetweenAllProviders(t *testing.T) {
	c, names := converse(t, 0), slices.Sorted(maps.Keys(vendors))
	ids := []string{strings.Repeat("x", 70), "", "functions.getBook:0", "call_0", "call_0"}
	for i, name := range slices.Concat(names, names[:3]) {
		s := serveStrictly(t, vendors[name])
		c.ran = nil
		c.ask(s, "Again", calling(ids[i%len(ids)], "getBook", "getBook", oddName))
		c.hasRun("getBook", "getBook", oddName)
	}
}

func TestReasoningOutlivesARestart(t *testing.T) {
	eachVendor(t, func(t *testing.T, s *strictServer) {
		c := converse(t, 0)
		c.ask(s, "Get it", calling("a", "getBook", "getBook"), calling("b", "getBook"))
		c.ask(s, "Thanks")
		kept := map[string]string{"chat": "reasoning_content", "responses": "signed-by", "anthropic": `"signature"`, "gemini": "signed-by"}
		equal(t, "the thoughts that went back", strings.Count(s.last(), kept[s.Name]), 3)
	})
}

func TestToolsJoinAfterASearchAndAtALaterMessage(t *testing.T) {
	eachVendor(t, func(t *testing.T, s *strictServer) {
		c := converse(t, 140)
		c.ask(s, "Get a book from the library", calling("a", "getBook"))
		lacks(t, s.last(), "tomorrow's weather", "an invoice")
		search := calling("b", model.SearchTools, "getBook")
		search.Calls[0].Arguments = `{"query":"weather forecast"}`
		c.ask(s, "Hm", search, calling("c", "forecast"))
		c.ask(s, "Refund my invoice", calling("d", "refund"))
		c.ask(s, "Thanks")
		for _, late := range []string{"tomorrow's weather", "an invoice"} {
			holds(t, s.last(), late)
		}
		for _, other := range []string{"anthropic", "responses", "gemini"} {
			c.ask(serveStrictly(t, vendors[other]), "Once more", calling("e", "forecast"))
		}
		c.hasRun("getBook", "getBook", "forecast", "refund", "forecast", "forecast", "forecast")
	})
}

func TestACompactionKeepsASignedTurnGoing(t *testing.T) {
	eachVendor(t, func(t *testing.T, s *strictServer) {
		c := converse(t, 0)
		c.agent.Compaction.Model = modeltest.New(slices.Repeat([]modeltest.Step{modeltest.Say("They talked.")}, 4)...)
		c.ask(s, strings.Repeat("Many words. ", 2000), calling("a", "getBook"))
		log := c.turn(s, texts("Go on"), nil, s.Reply(calling("b", "getBook", "refund")),
			refusal("prompt is too long: 210000 tokens > 200000 maximum"), s.Reply(calling("c", "getBook")), s.Say("Done."))
		equal(t, "compactions", len(only[event.Compacted](log)), 1)
		c.ask(s, "Thanks")
		holds(t, s.last(), "They talked.", "Go on", `"ok\"`)
		c.hasRun("getBook", "getBook", "getBook", "refund")
	})
}

func TestAStopLeavesASessionThatGoesOn(t *testing.T) {
	eachVendor(t, func(t *testing.T, s *strictServer) {
		c := converse(t, 0)
		c.turn(s, texts("First"), event.IsLive, then(begun(s.Protocol, "Let me"), hang))
		c.turn(s, texts("Second"), is[event.CallEnded], s.Reply(calling("a", "wait", "getBook", "wait")))
		c.turn(s, texts("Third", "Fourth"), nil, s.Reply(calling("b", "refund")), s.Say("Done."))
		c.turn(s, []event.Event{errand.File("cover.png", fixture.PNG.Data), errand.Text("Fifth")}, nil, s.Say("Done."))
		holds(t, s.last(), "First", "Second", "Third", "Fourth", "cover.png", "Fifth")
		c.hasRun("getBook", "refund")
	})
}

func TestAFlowMaySpeakAndCallBeforeTheModel(t *testing.T) {
	eachVendor(t, func(t *testing.T, s *strictServer) {
		c := converse(t, 0)
		for _, greeting := range []string{"Welcome.", "Welcome back."} {
			c.opening = func(ctx context.Context, a *errand.Agent, turn *errand.Turn) {
				turn.Emit(event.Message{MessageID: errand.NewID("msg_"), Stage: event.StageFlow, Text: greeting})
				turn.Call("getBook", nil)
				_, err := a.Perform(ctx, turn, errand.Scope{})
				equal(t, "the flow's call", err, nil)
			}
			c.ask(s, "Hello", calling("a", "refund"))
		}
		holds(t, s.last(), "Welcome.", "Hello", "Done.", "Welcome back.", "Hello")
		c.hasRun("getBook", "getBook", "refund", "refund")
	})
}

func TestBrokenRepliesRunNothingAndLeaveNoTrace(t *testing.T) {
	eachVendor(t, func(t *testing.T, s *strictServer) {
		c := converse(t, 0)
		unfinished, _ := s.Events(fixture.Answer{Thought: "Hm.", Text: []string{"The tot"}, Calls: calling("a", "refund").Calls})
		script := []http.HandlerFunc{fixture.Stream(unfinished...), s.Reply(calling("a", "getBook")), fixture.Stream(append(unfinished, s.Overloaded)...)}
		if s.Name != "gemini" { // its arguments come whole
			script = append(script, s.Reply(fixture.Answer{Thought: "Hm.", Cut: true, Calls: []model.Call{{ID: "b", Name: "refund", Arguments: `{"tags":["Du`}}}))
		}
		log := c.turn(s, texts("Get it"), nil, append(script, s.Say("Done."))...)
		equal(t, "withdrawals", len(only[event.Withdrawn](log)), 2)
		c.ask(s, "Thanks")
		lacks(t, s.last(), "The tot")
		c.hasRun("getBook")
	})
}

func TestAFallbackTakesOneStepOfAnothersTurn(t *testing.T) {
	eachVendor(t, func(t *testing.T, spare *strictServer) {
		first := vendors["anthropic"]
		if spare.Name == first.Name {
			first = vendors["gemini"]
		}
		c, s := converse(t, 0), serveStrictly(t, first)
		c.spare, spare.script = spare.New(spare.config), []http.HandlerFunc{spare.Reply(calling("a", "refund"))}
		c.turn(s, texts("Get it"), nil, s.Reply(calling("a", "getBook")), fixture.Status(402, "Pay up"), s.Say("Done."))
		equal(t, "too many refusals", len(spare.refused) > spare.lessons, false)
		c.hasRun("getBook", "refund")
	})
}
