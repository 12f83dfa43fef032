package errand_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/store"
	"github.com/errand/errand/tool"
)

var nouns = strings.Fields("invoice parcel ticket recipe flight hotel album lesson garden wallet camera violin ladder mirror pillow rocket tunnel walnut zebra anchor")

// catalogue returns seven tools for each noun, too many to offer at once.
func catalogue(l *ledger) (tools tool.Set) {
	for _, noun := range nouns {
		for _, verb := range strings.Fields("list count archive export rename share print") {
			t := l.read(verb+"_"+noun, "", nil)
			t.Description = verb + " " + noun
			tools = append(tools, t)
		}
	}
	return tools
}

// extends checks that each request begins with the one before it.
func extends(t *testing.T, requests []*model.Request) {
	t.Helper()
	for i, next := range requests[1:] {
		prev := requests[i]
		if next.System != prev.System || !reflect.DeepEqual(next.Tools[:len(prev.Tools)], prev.Tools) || !reflect.DeepEqual(next.Messages[:len(prev.Messages)], prev.Messages) {
			t.Fatalf("request %d does not extend the one before:\n%+v\n%+v", i+1, prev, next)
		}
	}
}

func TestToolsJoinLazilyAndRequestsOnlyGrow(t *testing.T) {
	var l ledger
	signed := func(*model.Request) (model.Reply, error) {
		return model.Reply{Text: "Hello.", Opaque: event.Opaque{Provider: "p", Data: []byte(`"sig"`)}}, nil
	}
	m := modeltest.New(signed, call("search_tools", `{"query":"export the violin"}`), call("export_violin", "{}"), call("print_anchor", "{}"), say("Done."), say("Welcome."))
	agent, open := &errand.Agent{Model: m, Tools: catalogue(&l)}, sqliteFile(t)

	lacks(t, run(t, start(t, agent, open()), "Hello there!", event.Done).names(), "tools.")
	equal(t, fmt.Sprint(toolNames(m.Requests()[0])), "[search_tools]")
	all := run(t, start(t, agent, open()), "Archive my invoice", event.Done)
	contains(t, all.names(), "tools.initialized tools.selected")
	if first := only[event.ToolSelected](all)[0]; first.Tool != "archive_invoice" || first.Reason == "" {
		t.Errorf("selected %+v first", first)
	}
	run(t, start(t, agent, open()), "Thanks!", event.Done)
	l.expect(t, "export_violin{}", "print_anchor{}")
	extends(t, m.Requests())
	equal(t, string(m.Requests()[5].Messages[1].Opaque.Data), `"sig"`)
}

func TestAChangedPrefixIsLoggedAndDropsSignedReasoning(t *testing.T) {
	m := modeltest.Always(func(*model.Request) (model.Reply, error) {
		return model.Reply{Text: "Hi.", Opaque: event.Opaque{Provider: "p", Data: []byte(`"sig"`)}}, nil
	})
	open := sqliteFile(t)
	run(t, start(t, &errand.Agent{Model: m}, open()), "One", event.Done)
	changed := &errand.Agent{Model: m, Instructions: "Be brief."}
	equal(t, last[event.ModelRequested](t, run(t, start(t, changed, open()), "Two", event.Done)).Reset, "instructions")
	equal(t, last[event.ModelRequested](t, run(t, start(t, changed, open()), "Three", event.Done)).Reset, "")
	extends(t, m.Requests()[1:])
	history := m.Requests()[2].Messages
	equal(t, history[1].Opaque.Provider+","+history[3].Opaque.Provider, ",p")
}

type capped struct {
	*modeltest.Model
	info model.Info
}

func (c capped) Info() model.Info { return c.info }

func TestNoRequestHoldsMoreToolsThanTheProviderTakes(t *testing.T) {
	for _, selection := range []errand.Selection{{}, {All: true}, {Eager: true}} {
		m := modeltest.Always(func(req *model.Request) (model.Reply, error) {
			if latest := req.Messages[len(req.Messages)-1]; latest.Role == model.RoleUser {
				return call("search_tools", `{"query":"`+latest.Text+`"}`)(req)
			}
			return say("Done.")(req)
		})
		s := start(t, &errand.Agent{Model: capped{m, model.Info{MaxTools: 16}}, Tools: catalogue(new(ledger)), Selection: selection}, errand.Config{})
		for _, noun := range nouns {
			run(t, s, "share "+noun, event.Done)
			names := toolNames(m.Requests()[len(m.Requests())-1])
			if len(names) > 16 || !slices.Contains(names, "share_"+noun) {
				t.Fatalf("%+v offered %v for %s", selection, names, noun)
			}
		}
		contains(t, last[event.ToolCancelled](t, logOf(t, s)).Reason, "room")
	}
}

func TestAllToolsAtOnce(t *testing.T) {
	m := modeltest.New(say("Hi."))
	run(t, start(t, &errand.Agent{Model: m, Tools: catalogue(new(ledger)), Selection: errand.Selection{All: true}}, errand.Config{}), "Hello", event.Done)
	equal(t, len(m.Requests()[0].Tools), 7*len(nouns)+1)
}

func TestAModelSelectsInGroupsAndCancels(t *testing.T) {
	picker := modeltest.Always(func(req *model.Request) (model.Reply, error) {
		chosen := `{"name":"no_such_tool","reason":"invented"}`
		switch final := strings.Count(req.System, "\n") < 5; {
		case req.Stage == event.StageCancel:
			return say(`{"tools":[{"name":"list_zebra","reason":"finished"}]}`)(req) // as text, with no call
		case strings.Contains(req.Messages[0].Text, "Thanks"):
		case strings.Contains(req.System, "list_zebra"):
			chosen = `{"name":"list_zebra","reason":"stripes"}`
		case !final && strings.Contains(req.System, "list_invoice"):
			chosen = `{"name":"list_invoice","reason":"perhaps"}`
		}
		return call("choose_tools", `{"tools":[`+chosen+`]}`)(req)
	})
	m := modeltest.Always(say("Done."))
	s := start(t, &errand.Agent{Model: m, Tools: catalogue(new(ledger)), Selection: errand.Selection{Model: picker, Group: 50}}, errand.Config{})
	all := run(t, s, "Which animals?", event.Done)
	equal(t, len(picker.Requests()), 4)
	selected := only[event.ToolSelected](all)
	equal(t, fmt.Sprint(len(selected), selected[0].Tool, " ", selected[0].Reason), "1list_zebra stripes")
	all = run(t, s, "Thanks", event.Done)
	equal(t, last[event.ToolCancelled](t, all).Reason, "finished")
	equal(t, len(last[event.RunEnded](t, all).Stages), 3)
	lacks(t, fmt.Sprint(toolNames(m.Requests()[1])), "zebra")
}

func TestSelectionCopesWithAModelThatDoesNotCall(t *testing.T) {
	agent := &errand.Agent{Model: modeltest.New(), Tools: catalogue(new(ledger)), Selection: errand.Selection{Model: modeltest.Always(say("Let me think."))}}
	offer, err := agent.Select(t.Context(), "print the ticket", 3)
	if err != nil || offer.Matches[0].Tool.Name != "print_ticket" || offer.Usage.Input == 0 {
		t.Errorf("got %+v, %v", offer, err)
	}
}

func TestSearchRanksAsSelectDoesAndReadsNoSchema(t *testing.T) {
	tools, read := catalogue(new(ledger)), 0
	for _, each := range tools {
		each.Hints = func() tool.Hints { return tool.Hints{} }
		each.Schema = func() (jsontext.Value, error) {
			read++
			return jsontext.Value(`{"type":"object"}`), nil
		}
	}
	agent := &errand.Agent{Tools: tools}
	matches, err := agent.Search(t.Context(), "print the ticket", 3)
	if err != nil || len(matches) != 3 || read > 0 {
		t.Errorf("got %+v, %v, from %d schemas", matches, err, read)
	}
	if offer, err := agent.Select(t.Context(), "print the ticket", 3); err != nil || !slices.Equal(offer.Matches, matches) {
		t.Errorf("Select gave %+v, %v, and Search %+v", offer.Matches, err, matches)
	}
}

func TestAChangedDefinitionIsALoggedReset(t *testing.T) {
	m := modeltest.Always(say("ok"))
	db := new(store.Memory)
	var s *errand.Session
	for _, d := range []string{"Refund an invoice", "Refund an invoice in full"} {
		tools := tool.Set{{Name: "refundInvoice", Description: d}}
		for i := range 300 {
			tools = append(tools, &tool.Tool{Name: fmt.Sprint("other", i), Description: "Something else"})
		}
		s = start(t, &errand.Agent{Model: m, Tools: tools}, errand.Config{Store: db})
		run(t, s, "refund the invoice", event.Done)
	}
	changesAreLogged(t, m, s)
}
