package server_test

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/builtin"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/tool"
)

type explored struct {
	Matches []struct {
		Name        string `json:"name"`
		Permission  string `json:"permission"`
		Conditional bool   `json:"conditional"`
	} `json:"matches"`
	Offered []struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Parameters  jsontext.Value `json:"parameters"`
	} `json:"offered"`
}

// sameOffer compares the explorer's offer for a text with the first request that the text then causes.
func (s site) sameOffer(m *modeltest.Model, text, query string) (names []string) {
	s.Helper()
	var shown, sent []string
	before := len(m.Requests())
	for _, t := range parse[explored](s, s.want(200, "GET /v1/tools?q="+url.QueryEscape(text)+query, "")).Offered {
		names, shown = append(names, t.Name), append(shown, t.Name+t.Description+string(t.Parameters))
	}
	s.ask(errand.NewID("s"), text)
	for _, t := range m.Requests()[before].Tools {
		sent = append(sent, t.Name+t.Description+string(t.Parameters))
	}
	if !reflect.DeepEqual(shown, sent) {
		s.Errorf("for %q the explorer shows\n%q, but the model was sent\n%q", text, shown, sent)
	}
	return names
}

func warehouse(size int) (tools tool.Set) {
	do := func(context.Context, order) (string, error) { return "", nil }
	for i := range size {
		tools = append(tools, tool.Read(fmt.Sprint("shelf", i), fmt.Sprint("Count the crates on shelf ", i), do))
	}
	return append(tools, tool.New("buy", "Buy an item", do), tool.Read("price", "Give the price of an item", do))
}

func TestExplorerShowsTheToolsOfTheRealRequest(t *testing.T) {
	for _, size := range []int{1, 500} {
		m := modeltest.Always(modeltest.Say("Hello."))
		s := serve(t, &errand.Agent{
			Model: m, Tools: warehouse(size), Builtins: tool.Set{builtin.UI()}, Team: []*errand.Agent{shopper(nil)},
			Skills: []errand.Skill{{Name: "quote", Description: "Quote", Instructions: "Quote it.", AllowedTools: []string{"price"}}},
		}, server.Config{})
		s.has(fmt.Sprint(s.sameOffer(m, "Buy an item", "")), "buy", "show", "delegate", "use_skill")
		s.sameOffer(m, "Zzz", "")
		s.lacks(fmt.Sprint(s.sameOffer(m, "/quote buy an item", "")), "buy")
	}
}

func TestExplorerShowsAFlowsNarrowing(t *testing.T) {
	m, task := modeltest.Always(modeltest.Say("Hello.")), flow.Task{Instructions: "Advise.", Tools: tool.Patterns{"price"}}
	advise := func(c *flow.Context) error {
		_, err := c.Agent(task)
		return err
	}
	for _, declared := range [][]flow.Task{{task}, nil} {
		f, err := flow.New(flow.Config{Agent: &errand.Agent{Model: m, Tools: warehouse(1)}, States: []flow.State{{Name: "idle", Fallback: advise, Tasks: declared}}})
		s := serve(t, f, server.Config{})
		s.must(err)
		if declared == nil { // it is known once a session has got there
			s.ask("first", "Hello")
		}
		s.has(s.want(200, "GET /v1/tools/tasks", ""), `["idle: price"]`)
		s.lacks(fmt.Sprint(s.sameOffer(m, "Buy an item", "&task=idle:+price")), "buy")
		s.want(404, "GET /v1/tools?q=buy&task=other", "")
	}
}

func TestExplorerSaysAsksFirstOfTheCallsThatDo(t *testing.T) {
	buy, price := `buy {"item":"tea"}`, `price {"item":"tea"}`
	for _, approval := range []errand.Approval{{}, {Autonomy: tool.Manual}, {Autonomy: tool.Supervised}, {Autonomy: tool.Full}, {Auto: "test"}} {
		clerk := obedient("clerk", warehouse(0))
		clerk.Approval.Autonomy = tool.Full // the lead's binds it all the same
		lead := obedient("lead", warehouse(0), clerk)
		lead.Approval = approval
		s := serve(t, lead, server.Config{})
		for _, agent := range []string{"lead", "clerk"} {
			matches := parse[explored](t, s.want(200, "GET /v1/tools?q=buy+price+item&agent="+agent, "")).Matches
			for _, match := range matches {
				text := map[string]string{"buy": buy, "price": price}[match.Name]
				if agent == "clerk" {
					text = delegate(agent, text)
				}
				s.say(agent+match.Name, text)
				pending, err := s.rt.Session(agent + match.Name).Pending(t.Context())
				if err != nil || (len(pending) > 0) != (match.Permission == "ask") {
					t.Errorf("%+v: the %s's %s is %q, and %d requests wait: %v", approval, agent, match.Name, match.Permission, len(pending), err)
				}
			}
			if len(matches) != 2 {
				t.Errorf("the matches are %v", matches)
			}
		}
	}
}

func TestExploringByModelAsksOnceAndCountsTowardTheBudget(t *testing.T) {
	chooser := modeltest.New(func(*model.Request) (model.Reply, error) {
		return model.Reply{Calls: []model.Call{{Name: "choose_tools", Arguments: `{"tools":[{"name":"buy","reason":"it buys"}]}`}}, Usage: event.Usage{Input: 10}}, nil
	})
	agent := &errand.Agent{Model: modeltest.New(), Tools: warehouse(1), Selection: errand.Selection{Model: chooser}}
	s := serveWith(t, agent, errand.Config{Budget: errand.Budget{Tokens: 10}}, server.Config{Authenticate: byName}).as("ada")
	s.has(s.want(200, "GET /v1/tools?q=tea", ""), `"reason":"it buys"`, `"offered":true`)
	s.has(s.want(429, "GET /v1/tools?q=tea", ""), "budget")
	s.has(s.want(200, "GET /v1/sessions", ""), `"sessions":[]`)
}

func TestAShownFormTakesOnlyWhatItsSchemaAllows(t *testing.T) {
	agent := obedient("lead", nil)
	agent.Builtins = tool.Set{builtin.UI()}
	s := serve(t, agent, server.Config{Authenticate: byName}).as("ada")
	s.say("a", `show {"component":"form","props":{"schema":{"type":"object","required":["n"],"properties":{"n":{"type":"integer","maximum":5},"mail":{"type":"string","format":"email"}}}}}`)
	var seq int64
	for e, err := range s.rt.Session("a").Log(t.Context(), 0) {
		s.must(err)
		if form, ok := e.(event.Component); ok {
			seq = form.Seq
		}
	}
	filled := func(seq int64, value string) string {
		return fmt.Sprintf(`{"json":%s,"form":{"session":"a","seq":%d}}`, value, seq)
	}
	for _, wrong := range []string{`{"n":6}`, `{"n":1.5}`, `{}`, `{"n":1,"mail":"nobody"}`} {
		s.want(400, "POST /v1/sessions/a/messages", filled(seq, wrong))
	}
	for _, noForm := range []int64{-1, 0, 1, 1000} {
		s.has(s.want(400, "POST /v1/sessions/a/messages", filled(noForm, `{"n":1}`)), "ui.component")
	}
	s.as("bob").want(404, "POST /v1/sessions/b/messages", filled(seq, `{"n":1}`))
	s.lacks(s.want(200, "GET /v1/sessions/a/log", ""), "message.json")
	s.want(200, "POST /v1/sessions/a/messages?wait=true", filled(seq, `{"n":5}`))
}
