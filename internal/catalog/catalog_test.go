package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/fault"
	"github.com/errand/errand/internal/fold"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

const window = 128_000

func newTool(name, description string) *tool.Tool {
	return tool.Read(name, description, func(context.Context, struct{}) (int, error) { return 0, nil })
}

var animals = strings.Fields("zebra otter heron llama bison gecko moose panda raven tiger walrus badger")

// zoo has a tool for each animal, and too many others to be offered whole.
func zoo() (tools tool.Set) {
	for _, animal := range animals {
		tools = append(tools, newTool("feed_"+animal, "Give food to the "+animal+"."))
	}
	for i := range 200 {
		tools = append(tools, newTool(fmt.Sprint("forecast", i), "Predict rain."))
	}
	return tools
}

// A session is a log and its state, with no runtime.
type session struct {
	events []event.Event
	state  *fold.State
}

func (s *session) Each(skip int, take func(event.Event)) {
	for _, e := range s.events[skip:] {
		take(e)
	}
}

func (s *session) Emit(events ...event.Event) {
	s.events = append(s.events, events...)
	s.state.Sync(s)
}

func newSession() *session {
	s := new(session)
	s.state = fold.New(s, fold.Options{Heeds: event.IsInput})
	return s
}

func (s *session) selector(t *testing.T, tools tool.Set, settings catalog.Settings) *catalog.Selector {
	t.Helper()
	settings.Window = window
	c, err := catalog.New(tools, settings)
	if err != nil {
		t.Fatal(err)
	}
	return &catalog.Selector{Catalog: c, State: s.state, Log: s, Window: window}
}

// offered selects for a message, and names the tools that the request would hold.
func offered(t *testing.T, s *catalog.Selector, text string) (names []string) {
	t.Helper()
	if err := s.Select(t.Context(), text, catalog.Models{}); err != nil {
		t.Fatal(err)
	}
	for _, definition := range s.Definitions() {
		names = append(names, definition.Name)
	}
	return names
}

func wantNames(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestASmallCatalogueIsOfferedWhole(t *testing.T) {
	s := newSession().selector(t, zoo()[:2], catalog.Settings{})
	wantNames(t, offered(t, s, "Hello"), "feed_zebra", "feed_otter")
}

func TestToolsJoinAtTheEndAndOnlyOnceTheyMatch(t *testing.T) {
	log := newSession()
	s := log.selector(t, zoo(), catalog.Settings{})
	wantNames(t, offered(t, s, "Hello"))
	wantNames(t, offered(t, s, "the otter"), "feed_otter")
	wantNames(t, offered(t, s, "the zebra"), "feed_otter", "feed_zebra")
	before := len(log.events)
	wantNames(t, offered(t, s, "the otter"), "feed_otter", "feed_zebra")
	if added := log.events[before:]; len(added) > 0 {
		t.Errorf("nothing changed, but it logged %v", added)
	}
}

func TestOldToolsMakeRoomWithinTheProvidersLimit(t *testing.T) {
	const limit = 5
	own := tool.Set{newTool("search_tools", ""), newTool("read_result", ""), newTool("ask_person", "")}
	s := newSession().selector(t, zoo(), catalog.Settings{MaxTools: limit, Own: own})
	for _, animal := range animals {
		if got := offered(t, s, animal); len(got) > limit || !slices.Contains(got, "feed_"+animal) {
			t.Errorf("for the %s it offers %v", animal, got)
		}
	}
}

func TestADeniedToolIsNeverOfferedOrFound(t *testing.T) {
	for _, tools := range []tool.Set{zoo(), zoo()[:2]} {
		tools[0].Permission = tool.Deny
		s := newSession().selector(t, tools, catalog.Settings{})
		found, err := s.Search(t.Context(), "zebra")
		if got := append(offered(t, s, "zebra"), found...); err != nil || slices.Contains(got, "feed_zebra") {
			t.Errorf("got %v, %v", got, err)
		}
		if s.Find("feed_zebra") != nil || s.Find("FeedZebra") != nil || !strings.Contains(s.Missing("feed_zebra"), "does not allow") {
			t.Errorf("it is found, or the model is told %q", s.Missing("feed_zebra"))
		}
	}
}

func TestAToolMustBeAllowedByEveryAgentsSkills(t *testing.T) {
	for _, tools := range []tool.Set{zoo(), zoo()[:3]} {
		s := newSession().selector(t, tools, catalog.Settings{})
		offered(t, s, "zebra")
		s.Narrowed = [][]string{{"feed_*"}, {"feed_otter"}}
		wantNames(t, offered(t, s, "zebra otter heron"), "feed_otter")
	}
}

func TestTheOfferFollowsAChangedCatalogue(t *testing.T) {
	log := newSession()
	offered(t, log.selector(t, zoo(), catalog.Settings{}), "zebra otter")
	before := len(log.events)
	changed := zoo()[1:]
	changed[0].Description = "Give fish to the otter."
	wantNames(t, offered(t, log.selector(t, changed, catalog.Settings{}), ""), "feed_otter")
	var withdrawn []string
	for _, e := range log.events[before:] {
		if e, ok := e.(event.ToolCancelled); ok && e.Tool != "read_result" { // which only an agent has
			withdrawn = append(withdrawn, e.Tool)
		}
	}
	slices.Sort(withdrawn)
	wantNames(t, withdrawn, "feed_otter", "feed_zebra")
}

func TestNamesNeverCollide(t *testing.T) {
	_, err := catalog.New(tool.Set{newTool("a", ""), newTool("a", "")}, catalog.Settings{Window: window})
	if !errors.Is(err, fault.ErrInvalid) {
		t.Errorf("two tools of one name give %v", err)
	}
	s := newSession().selector(t, tool.Set{newTool("show", "The API's.")}, catalog.Settings{Builtins: tool.Set{newTool("show", "Built in.")}})
	wantNames(t, offered(t, s, "Hello"), "show_api", "show")
}

func TestACatalogueIsMadeOnceForEachAgentVariantAndListOfTools(t *testing.T) {
	var cache catalog.Cache[string]
	get := func(agent *string, variant string, tools tool.Set) *catalog.Catalog {
		c, err := cache.Get(agent, variant, tools, func() catalog.Settings { return catalog.Settings{Window: window} })
		if err != nil {
			t.Error(err)
		}
		return c
	}
	agent, tools := new("agent"), zoo()
	got := make([]*catalog.Catalog, 8)
	var sessions sync.WaitGroup
	for i := range got {
		sessions.Go(func() { got[i] = get(agent, "", tools) })
	}
	sessions.Wait()
	first := got[0]
	if n := len(slices.Compact(got)); n != 1 {
		t.Errorf("sessions that began together got %d catalogues", n)
	}
	if get(new("another"), "", tools) == first || get(agent, "another", tools) == first || get(agent, "", zoo()) == first {
		t.Error("another agent, variant or list of tools got the same catalogue")
	}
}

// It takes a real agent to show that nothing in a catalogue points back at it.
func TestACatalogueIsFreedWithItsAgent(t *testing.T) {
	useAgent := func() weak.Pointer[tool.Tool] {
		tools := zoo()
		agent := &errand.Agent{
			Model: modeltest.Always(modeltest.Say("Done.")), Tools: tools,
			Skills: []errand.Skill{{Name: "feeding", Description: "How to feed."}},
			Team:   []*errand.Agent{{Name: "keeper", Model: modeltest.New()}},
		}
		rt := errand.New(agent, errand.Config{})
		_, err := rt.Session("s").Ask(t.Context(), "Feed the zebra")
		if err := errors.Join(err, rt.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		return weak.Make(tools[0])
	}
	cached := useAgent()
	for deadline := time.Now().Add(10 * time.Second); cached.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the tools outlive their agent")
		}
	}
}

func TestAgentsThatTheirToolsPointToDoNotPileUp(t *testing.T) {
	var cache catalog.Cache[string]
	get := func(agent *string, tools []*tool.Tool) *catalog.Catalog {
		c, err := cache.Get(agent, "", tools, func() catalog.Settings { return catalog.Settings{} })
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	useAgent := func() weak.Pointer[string] {
		agent := new("an agent for one request")
		get(agent, tool.Set{{Name: "name", Run: func(context.Context, tool.Call) (tool.Result, error) { return tool.Result{Note: *agent}, nil }}})
		return weak.Make(agent)
	}
	busy, tools := new("an agent for all requests"), zoo()
	kept, first := get(busy, tools), useAgent()
	for range catalog.MaxAgents {
		useAgent()
		if get(busy, tools) != kept {
			t.Fatal("the agent that is in use lost its catalogue")
		}
	}
	runtime.GC()
	if first.Value() != nil {
		t.Error("the first agent is still in memory")
	}
	runtime.KeepAlive(&cache)
}
