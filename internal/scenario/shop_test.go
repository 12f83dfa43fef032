package scenario_test

import (
	"testing"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/demo"
	"github.com/errand/errand/internal/scenario"
	"github.com/errand/errand/internal/testenv"
	"github.com/errand/errand/internal/tokens"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/openai"
	"github.com/errand/errand/tool/openapi"
)

func startShop(t *testing.T, name string) (*scenario.Scenario, *scenario.Run) {
	t.Helper()
	s, err := scenario.Load(testenv.Data(t, "shop", "scenarios", name+".json"))
	if err != nil {
		t.Fatal(err)
	}
	run := scenario.Start(s, scenario.Plain(s))
	t.Cleanup(run.Close)
	return s, run
}

// ask plays one user turn through the library, with default settings.
func ask(t *testing.T, s *scenario.Scenario, run *scenario.Run) {
	t.Helper()
	api, err := openapi.Load(t.Context(), s.API, openapi.Config{BaseURL: run.APIURL})
	if err != nil {
		t.Fatal(err)
	}
	rt := errand.New(&errand.Agent{
		Model:    openai.New("scripted", model.Config{BaseURL: run.ModelURL}),
		Tools:    api,
		Approval: errand.Approval{Auto: "test"},
	}, errand.Config{})
	defer rt.Close(t.Context())
	if answer, err := rt.Session("s").Ask(t.Context(), s.User); err != nil || run.Err() != nil || answer != s.Answer {
		t.Fatalf("answer %q, error %v, scenario %v", answer, err, run.Err())
	}
}

// The tokens here are estimated. The benchmark counts them exactly.
func TestShopScenariosMeetTheirGoals(t *testing.T) {
	for name, goal := range map[string]struct{ trips, tokens int }{
		"order":    {6, 35_000},
		"one-call": {2, 3_300},
		"chat":     {1, 350},
	} {
		t.Run(name, func(t *testing.T) {
			s, run := startShop(t, name)
			ask(t, s, run)
			spent := 0
			for _, req := range run.Requests() {
				spent += tokens.Estimate(req.Prompt)
			}
			if trips := len(run.Requests()); trips > goal.trips || spent > goal.tokens {
				t.Errorf("%d trips and %d tokens; the goal is %+v", trips, spent, goal)
			}
		})
	}
}

func TestASecondSearchLooksFurther(t *testing.T) {
	s, _ := startShop(t, "chat")
	run := scenario.Start(s, func(req *scenario.Request, _ []scenario.Step) (scenario.Reply, error) {
		if len(req.Messages) < 6 {
			return scenario.Reply{Tool: model.SearchTools, Arguments: []byte(`{"query":"list orders"}`)}, nil
		}
		return scenario.Reply{Text: s.Answer}, nil
	})
	defer run.Close()
	ask(t, s, run)
	requests := run.Requests()
	if none, first, second := len(requests[0].Tools), len(requests[1].Tools), len(requests[2].Tools); none != 1 || second < 2*first {
		t.Errorf("%d tools were offered at first, %d after a search and %d after another", none, first, second)
	}
}

func TestTheDemoShopIsOfferedWhole(t *testing.T) {
	shop, err := demo.Start(demo.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer shop.Close()
	api, err := openapi.Parse(t.Context(), shop.Document, openapi.Config{})
	if err != nil {
		t.Fatal(err)
	}
	all, _ := api.Tools(t.Context())
	if offer, err := (&errand.Agent{Tools: api}).Select(t.Context(), "Hello", 0); err != nil || len(offer.Tools) != len(all) {
		t.Errorf("%d of %d tools were offered (%v)", len(offer.Tools), len(all), err)
	}
}
