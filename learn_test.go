package errand_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/program"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

// A school runs each request on a new runtime over one SQLite file, as after a
// restart or on another node.
type school struct {
	t     *testing.T
	open  func() errand.Config
	agent errand.Agent
}

func newSchool(t *testing.T) *school {
	broken := new(ledger).read("tune_cello", "", func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{Failed: true}, nil })
	return &school{t, sqliteFile(t), errand.Agent{Tools: append(catalogue(new(ledger)), broken), Builtins: tool.Set{program.Tool()}}}
}

func (s *school) runtime(steps ...modeltest.Step) *errand.Runtime {
	agent := s.agent.Copy()
	agent.Model = modeltest.New(steps...)
	return newRuntime(s.t, agent, s.open())
}

func sessionOf(rt *errand.Runtime, owner, id string) *errand.Session {
	if owner == "" {
		return rt.Session(id)
	}
	return rt.Session(id).OwnedBy(owner)
}

// teach has "fiddle" served by a tool for violins.
func (s *school) teach(owner, id string) {
	rt := s.runtime(call("export_violin", "{}"), say("Done."))
	run(s.t, sessionOf(rt, owner, id), "Send me the fiddle of Wilhelmina", event.Done)
}

// offered returns the tools that an owner's new session gets for a request.
func (s *school) offered(owner, text string) (names []string) {
	all := run(s.t, sessionOf(s.runtime(say("Done.")), owner, errand.NewID("s")), text, event.Done)
	lacks(s.t, all.String(), "Wilhelmina", "wilhelmina")
	for _, e := range only[event.ToolSelected](all) {
		names = append(names, e.Tool)
	}
	return names
}

func (s *school) knows(owner string) bool {
	return slices.Contains(s.offered(owner, "Where is my fiddle?"), "export_violin")
}

func TestWhoTeachesWhom(t *testing.T) {
	for owner, want := range map[string]string{
		"":            "true true true",
		"operator":    "true true true",
		"ada":         "false true false",
		"guest:first": "false false false",
		"github:acme": "false false false",
	} {
		s := newSchool(t)
		s.teach(owner, "first")
		if got := fmt.Sprint(s.knows(""), s.knows("ada"), s.knows("bo")); got != want {
			t.Errorf("after a session of %q, the operator, ada and bo know: %s, want %s", owner, got, want)
		}
		if owner == "guest:first" && s.knows(owner) {
			t.Error("a guest has taught themselves")
		}
	}
}

func TestAVisitorToACallersSessionTeachesNothing(t *testing.T) {
	for sender, want := range map[string]bool{"Ada Lovelace": true, "Bo": false} {
		s := newSchool(t)
		session := s.runtime(call("export_violin", "{}"), say("Done.")).Session("first").As(errand.Caller{ID: "ada", Name: "Ada Lovelace"})
		must(t, session.Run(t.Context(), event.Text{Origin: event.Origin{Human: true, Sender: sender}, Text: "My fiddle, please"}), event.Done)
		equal(t, s.knows("ada"), want)
	}
}

func TestALearntWordFindsOtherToolsForTheSameThing(t *testing.T) {
	s := newSchool(t)
	if cold := s.offered("ada", "print the fiddle"); slices.Index(cold, "print_violin") == 0 {
		t.Fatalf("%v without any lesson", cold)
	}
	s.teach("ada", "first")
	equal(t, s.offered("ada", "print the fiddle")[0], "print_violin")
	equal(t, len(s.offered("ada", "Hello, and thanks!")), 0)
}

func TestWhatTeaches(t *testing.T) {
	fiddle, export := errand.Text("My fiddle, please"), call("export_violin", "{}")
	for name, c := range map[string]struct {
		inputs []event.Event
		steps  []modeltest.Step
		want   bool
	}{
		"a call in a program":     {[]event.Event{fiddle}, []modeltest.Step{call(program.Name, `{"code":"return await tools.export_violin({})"}`)}, true},
		"a call after a question": {[]event.Event{fiddle, errand.Text("The old one")}, []modeltest.Step{say("Which?"), export}, true},
		"a later request's call":  {[]event.Event{fiddle, errand.Text("The old one")}, []modeltest.Step{say("I cannot."), export}, false},
		"a call that failed":      {[]event.Event{fiddle}, []modeltest.Step{call("tune_cello", "{}")}, false},
		"a program's message":     {[]event.Event{event.Text{Text: fiddle.Text}}, []modeltest.Step{export}, false},
		"an outsider's message":   {[]event.Event{event.Text{Origin: event.Origin{Human: true, Sender: "bo"}, Text: fiddle.Text}}, []modeltest.Step{export}, false},
		"a webhook's call":        {[]event.Event{fiddle, event.Webhook{Platform: "github", Category: "fiddle"}}, []modeltest.Step{say("Which?"), export}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchool(t)
			session := s.runtime(append(c.steps, say("Done."))...).Session("first")
			for _, input := range c.inputs {
				must(t, session.Run(t.Context(), input), event.Done)
			}
			equal(t, len(s.offered("", "Where is my fiddle?")) > 0, c.want)
		})
	}
}

func TestLearningCanBeTurnedOff(t *testing.T) {
	s := newSchool(t)
	s.agent.Selection.NoLearning = true
	s.teach("", "first")
	s.agent.Selection.NoLearning = false
	equal(t, s.knows(""), false)
}

func TestWhatErasesASessionForgetsItsLessons(t *testing.T) {
	for name, erase := range map[string]func(*errand.Runtime) error{
		"deletion": func(rt *errand.Runtime) error { return rt.Session("first").Delete(t.Context()) },
		"erasure":  func(rt *errand.Runtime) error { _, err := rt.Erase(t.Context(), "ada"); return err },
		"retention": func(rt *errand.Runtime) error {
			_, err := store.Prune(t.Context(), rt.Store(), time.Now().Add(time.Hour))
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSchool(t)
			s.teach("ada", "first")
			// This node has read the lesson, and is not the one that erases.
			node := s.runtime(say("Done."), say("Done."))
			selected := func(id string) bool {
				return len(only[event.ToolSelected](run(t, node.Session(id).OwnedBy("ada"), "Where is my fiddle?", event.Done))) > 0
			}
			equal(t, selected("before"), true)
			if err := erase(s.runtime()); err != nil {
				t.Fatal(err)
			}
			s.teach("bo", "first") // the id is used again
			equal(t, selected("after"), false)
		})
	}
}

func TestLessonsFromNodesAtOnceAreAllKept(t *testing.T) {
	s := newSchool(t)
	agent := s.agent.Copy()
	agent.Model = modeltest.Always(func(req *model.Request) (model.Reply, error) {
		if len(req.Messages) > 1 {
			return say("Done.")(req)
		}
		return call("share_"+nouns[len(req.Messages[0].Text)-len("qx")], "{}")(req)
	})
	nodes := []*errand.Runtime{newRuntime(t, agent, s.open()), newRuntime(t, agent, s.open())}
	word := func(i int) string { return "qx" + "bcdfghjk"[:i] }
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if _, err := nodes[i%2].Session(word(i)).Ask(t.Context(), word(i)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for i := range 8 {
		equal(t, s.offered("ada", word(i))[0], "share_"+nouns[i])
	}
}

func TestOnlyARepeatedSearchGoesFurther(t *testing.T) {
	found := func(next string) (n int) {
		m := modeltest.New(calls("search_tools", `{"query":"export"}`, "search_tools", `{"query":"print"}`), call("search_tools", `{"query":"`+next+`"}`), say("Done."))
		run(t, start(t, &errand.Agent{Model: m, Tools: catalogue(new(ledger))}, errand.Config{}), "Hello", event.Done)
		return len(m.Requests()[2].Tools) - len(m.Requests()[1].Tools)
	}
	equal(t, found("rename"), 5)
	equal(t, found("export"), 15)
}
