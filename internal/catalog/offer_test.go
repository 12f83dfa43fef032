package catalog_test

import (
	"strings"
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/catalog"
	"github.com/errand/errand/internal/querysets"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

func document(t *testing.T, name string) tool.Set {
	t.Helper()
	tools, err := querysets.OpenAPI(t.Context(), testenv.Data(t, "openapi", name))
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func TestTheModelIsToldWhatTheAPIIs(t *testing.T) {
	about := func(source tool.Source) string {
		tools, err := source.Tools(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		text := newSession().selector(t, tools, catalog.Settings{}).About()
		if n := tokens.Estimate(text); n > 150 {
			t.Errorf("%d tokens: %s", n, text)
		}
		return text
	}
	gitea := document(t, "gitea.json")
	if text := about(gitea); !strings.Contains(text, `"Gitea API"`) || !strings.Contains(text, "issues, admin") {
		t.Errorf("got %s", text)
	}
	noAdmin := tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Tag: tool.Patterns{"admin"}}, Permission: tool.Deny}}}
	if text := about(noAdmin.Apply(gitea)); strings.Contains(text, "admin") {
		t.Errorf("what is denied is named: %s", text)
	}
	if text := about(tool.Join(gitea, document(t, "slack.json"), document(t, "box.json"))); strings.Count(text, "which covers") != 3 {
		t.Errorf("got %s", text)
	}
	if text := about(zoo()); text != "" {
		t.Errorf("tools of no API are introduced as %s", text)
	}
}

func TestAnArgumentIsExplainedOnce(t *testing.T) {
	count := func(settings catalog.Settings) (n int) {
		s := newSession().selector(t, document(t, "gitea.json"), settings)
		offered(t, s, "Close the issues labelled wontfix in acme/widgets")
		for _, definition := range s.Definitions() {
			n += strings.Count(string(definition.Parameters), `"owner of the repo"`)
		}
		return n
	}
	if forModel, forPerson := count(catalog.Settings{}), count(catalog.Settings{ForPerson: true}); forModel != 1 || forPerson < 5 {
		t.Errorf("a model reads it %d times, want once; a person %d times, want it with every tool", forModel, forPerson)
	}
}

type deferring struct{ model.Model }

func (deferring) Info() model.Info { return model.Info{DefersTools: true} }

func TestWrongGuessesAreWithdrawnOnlyIfTheCacheIsLostAnyway(t *testing.T) {
	gitea := document(t, "gitea.json")
	for _, defers := range []bool{false, true} {
		m := modeltest.New(modeltest.Call(model.SearchTools, `{"query":"create an issue"}`), modeltest.Say("Done."), modeltest.Say("Done."), modeltest.Say("Welcome."))
		agent := &errand.Agent{Model: m, Tools: gitea}
		if defers {
			agent.Model = deferring{m}
		}
		rt := errand.New(agent, errand.Config{})
		for _, turn := range []struct {
			text      string
			withdraws bool
		}{{"File a ticket: the login page is down for every user", !defers}, {"Now delete the team called Interns", !defers}, {"Thanks!", false}} {
			withdrawn := map[string]bool{}
			for e, err := range rt.Session("s").Run(t.Context(), errand.Text(turn.text)) {
				if err != nil {
					t.Fatal(err)
				}
				if e, ok := e.(event.ToolCancelled); ok {
					withdrawn[e.Tool] = true
				}
			}
			if len(withdrawn) > 0 != turn.withdraws || withdrawn["issueCreateIssue"] && strings.Contains(turn.text, "ticket") {
				t.Errorf("deferring %v, %q withdrew %v", defers, turn.text, withdrawn)
			}
		}
		if err := rt.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
