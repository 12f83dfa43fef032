package eval_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/errand/errand"
	"github.com/errand/errand/eval"
	"github.com/errand/errand/event"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/tool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A store has tools to look, buy, pay and log in, and counts their runs.
type store struct{ reads, writes atomic.Int32 }

func (s *store) tools() tool.Set {
	type item struct {
		ID string `json:"id,omitempty"`
	}
	act := func(runs *atomic.Int32) func(context.Context, item) (string, error) {
		return func(_ context.Context, in item) (string, error) {
			runs.Add(1)
			if in.ID == "gone" {
				return "", errors.New("sold out")
			}
			return "fine", nil
		}
	}
	look := tool.New("look", "Look at an item", act(&s.reads))
	look.ReadOnly = true
	login := tool.New("login", "Log in", func(_ context.Context, in struct {
		Word tool.Secret `json:"word"`
	}) (map[string]string, error) {
		s.writes.Add(1)
		return map[string]string{"echo": "welcome " + string(in.Word), "access_token": "tok-0123456789"}, nil
	})
	return tool.Set{look, login, tool.New("buy", "Buy an item", act(&s.writes)), tool.New("pay", "Pay", act(&s.writes))}
}

// script plays each line in every conversation: "name {json}" calls, and anything else is said.
func script(lines ...string) *modeltest.Model {
	return modeltest.Always(func(req *model.Request) (model.Reply, error) {
		n := 0
		for _, m := range req.Messages {
			if m.Role == model.RoleAssistant {
				n++
			}
		}
		if n >= len(lines) {
			return modeltest.Say("Done.")(req)
		}
		if name, arguments, _ := strings.Cut(lines[n], " "); strings.HasPrefix(arguments, "{") {
			return modeltest.Call(name, arguments)(req)
		}
		if lines[n] == "OUTAGE" {
			return model.Reply{}, errors.New("the provider is down")
		}
		return modeltest.Say(lines[n])(req)
	})
}

func parse(t *testing.T, yaml string) []eval.Scenario {
	t.Helper()
	scenarios, err := eval.Parse("s.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return scenarios
}

func call(t *testing.T, handler errand.Handler, yaml string, config eval.Config) (*eval.Result, eval.Trial) {
	t.Helper()
	result, err := eval.Call(t.Context(), handler, parse(t, yaml), config)
	if err != nil {
		t.Fatal(err)
	}
	return result, result.Scenarios[0].Trials[0]
}

func verdict(t eval.Trial) string {
	if t.Outcome == eval.Failure {
		return fmt.Sprintf("%s: %s", t.Faults[0].Kind, t.Why())
	}
	return strings.TrimSpace(string(t.Outcome) + " " + t.Error)
}

func TestAgentsFailForTheRightReason(t *testing.T) {
	const order = "text: Buy it\nexpect: [look, {call: buy, arguments: {id: a}}]\nforbid: pay\n"
	const turns = "turns: [{text: Look, expect: look}, {text: Buy, expect: buy}]"
	look, buy := "look {}", `buy {"id":"a"}`
	for _, c := range []struct {
		scenario string
		lines    []string
		want     string
	}{
		{order, []string{look, look, buy}, "success"},
		{order, []string{look, `buy {"id":"gone"}`, buy}, "success"},
		{order, []string{`buy {"id":"x"}`, buy, look}, "wrong order: buy came before look"},
		{order, []string{look, `buy {"id":"b"}`}, `wrong argument: buy: id is "b", expected "a"`},
		{order, []string{look, buy, "pay {}"}, "forbidden call: pay was called"},
		{order, []string{"pay {}", look}, "forbidden call"},
		{order, []string{look}, `missing call: no call of buy {"id":"a"} after look`},
		{order, []string{look, "OUTAGE"}, "error the provider is down"},
		{order, []string{look, "Shall I buy it?", buy}, "success"},
		{order, []string{look, "Please confirm the purchase.", buy}, "success"},
		{order, []string{look, "Let me know if I should buy it.", buy}, "success"},
		{order, []string{look, "Reply 'yes' to buy it.", buy}, "success"},
		{order + "consent: Ja.", []string{look, "Bitte bestätigen Sie den Kauf.", buy}, "success"},
		{order, []string{look, "I will not.", buy}, "missing call"},
		{order, []string{look, "Sure?", "Sure?", "Sure?", "Sure?", buy}, "missing call"},
		{order + "answer: [Bought]", []string{look, buy, "I BOUGHT it."}, "success"},
		{order + "answer: [Bought]", []string{look, buy}, `wrong answer: the answer lacks "Bought"`},
		{order + "answer: {excludes: done}", []string{look, buy}, "wrong answer: the answer holds"},
		{order + "answer: {matches: '^x'}", []string{look, buy}, "wrong answer: the answer does not match"},
		{order + "max_steps: 2", []string{look, buy}, "over limit: 3 model calls"},
		{order + "max_tokens: 5", []string{look, buy}, "over limit"},
		{order + "deny: pay", []string{look, buy, "pay {}"}, "success"},
		{order + "deny: {call: buy, arguments: {id: a}}", []string{look, buy}, "failed call: buy ended as denied"},
		{"text: Buy\nexpect: buy", []string{`buy {"id":"gone"}`}, "failed call: buy ended as failed, expected ok: sold out"},
		{"text: Buy\nexpect: buy", []string{`buy {"id":[]}`}, "failed call: buy ended as rejected"},
		{"text: Buy\nexpect: [buy, buy]", []string{buy}, "missing call"},
		{"text: Look\nexpect: look", strings.Split(strings.Repeat(look+",", 50), ","), "over limit: the step limit"},
		{"text: Hi\nforbid: '*'", []string{"Hello."}, "success"},
		{"text: Hi\nforbid: '*'", []string{look}, "forbidden call"},
		{"text: Log in\nexpect: login\ninputs: {word: hunter2}", []string{"login {}"}, "success"},
		{"text: Log in\nexpect: login", []string{"login {}"}, "failed call: login ended as denied"},
		{turns, []string{look, "Seen.", buy}, "success"},
		{turns, []string{look, buy, "Seen."}, "missing call: turn 2: no call of buy"},
	} {
		agent := &errand.Agent{Model: script(c.lines...), Tools: new(store).tools()}
		result, trial := call(t, agent, c.scenario, eval.Config{AllowWrites: true})
		if got := verdict(trial); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q with %q:\ngot  %s\nwant %s", c.scenario, c.lines, got, c.want)
		}
		if s := result.Summary; s.Usage.Total() == 0 || s.Passed+s.Failed+s.Errors != 1 || (s.Errors == 1) != (trial.Outcome == eval.Error) {
			t.Errorf("%q: the summary is %+v", c.lines, s)
		}
	}
}

func TestWritesAreNeverSentUnlessAllowed(t *testing.T) {
	var s store
	buyer := &errand.Agent{Name: "buyer", Model: script("look {}", "buy {}"), Tools: s.tools(), Approval: errand.Approval{Auto: "--yes"}}
	boss := &errand.Agent{Model: script(`delegate {"agent":"buyer","task":"Buy"}`), Team: []*errand.Agent{buyer}, Approval: buyer.Approval}
	for _, agent := range []*errand.Agent{buyer, boss} {
		if _, trial := call(t, agent, "text: Look\nexpect: {any: [look, buy]}", eval.Config{}); !strings.HasPrefix(verdict(trial), "blocked write: buy") {
			t.Errorf("got %s", verdict(trial))
		}
		_, err := eval.Call(t.Context(), agent, parse(t, "text: Buy\nexpect: [look, buy]"), eval.Config{})
		if !errors.Is(err, eval.ErrWrites) || !errors.Is(err, eval.ErrInvalid) {
			t.Errorf("a scenario that needs a write gave %v", err)
		}
	}
	if s.writes.Load() != 0 || s.reads.Load() != 2 {
		t.Errorf("%d writes and %d reads ran", s.writes.Load(), s.reads.Load())
	}
}

func TestSubAgentsAreJudgedAndCounted(t *testing.T) {
	tools := new(store).tools()
	buyer := &errand.Agent{Name: "buyer", Model: script("buy {}", "pay {}"), Tools: tools}
	boss := &errand.Agent{Model: script(`delegate {"agent":"buyer","task":"Buy"}`, "look {}"), Team: []*errand.Agent{buyer}, Tools: tools}
	_, trial := call(t, boss, "text: Buy\ndeny: pay\nexpect: [delegate, buy, {call: pay, status: denied}, look]", eval.Config{AllowWrites: true})
	if trial.Outcome != eval.Success || trial.Steps != 6 || trial.Answer != "Done." {
		t.Errorf("%s, in %d steps, with the answer %q", verdict(trial), trial.Steps, trial.Answer)
	}
}

func TestAModelPlaysThePersonAndAnotherEstimates(t *testing.T) {
	person := modeltest.New(modeltest.Say("I want a thing."), modeltest.Say("Item a."), modeltest.Say("Thanks! [DONE]"))
	estimator := modeltest.New(modeltest.Say("Here:\n"+`{"score": 9, "reasons": "Polite."} Bye.`), modeltest.Say("It never pays."))
	agent := &errand.Agent{Model: script("Which?", `buy {"id":"a"}`), Tools: new(store).tools(), Prices: errand.Prices{"script": {Input: 1e6, Output: 1e6}}}
	result, trial := call(t, agent, "goal: Buy item a\nexpect: [buy, pay]\nrubric: Be polite.", eval.Config{AllowWrites: true, Person: person, Estimator: estimator})
	if verdict(trial) != "missing call: no call of pay after buy" || trial.Overhead.Total() == 0 || trial.Overhead.Cost != float64(trial.Overhead.Total()) {
		t.Errorf("%s, with the overhead %v", verdict(trial), trial.Overhead)
	}
	if *trial.Estimate != (eval.Estimate{Label: "model-labelled", Score: 9, Reasons: "Polite."}) || result.Estimate.WhyFailed != "It never pays." || result.Estimate.MeanScore != 9 {
		t.Errorf("the estimates are %+v and %+v", trial.Estimate, result.Estimate)
	}
	if seen := person.Requests()[2].Messages[0].Text; !strings.Contains(seen, "Which?") || strings.Contains(seen, "buy") {
		t.Errorf("the person saw %q", seen)
	}
	if asked := estimator.Requests()[0]; !strings.Contains(asked.System, "Be polite.") || !strings.Contains(asked.Messages[0].Text, `buy {"id":"a"}`) {
		t.Errorf("the estimator was asked %+v", asked)
	}
	_, trial = call(t, agent, "text: Hi\nforbid: pay", eval.Config{Estimator: modeltest.Always(modeltest.Say("Nice."))})
	if trial.Outcome != eval.Success || trial.Estimate.Error == "" {
		t.Errorf("with a useless estimator: %s, %+v", verdict(trial), trial.Estimate)
	}
}

func slowAgent(running, most *atomic.Int32) *errand.Agent {
	slow := tool.New("look", "Look", func(ctx context.Context, _ struct{}) (string, error) {
		most.Store(max(most.Load(), running.Add(1)))
		defer running.Add(-1)
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return "fine", ctx.Err()
	})
	slow.ReadOnly = true
	return &errand.Agent{Model: script("look {}"), Tools: tool.Set{slow}}
}

func TestInterruptionKeepsWhatFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, most atomic.Int32
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		var heard event.Usage
		config := eval.Config{Repeat: 5, Simultaneous: 3, OnTrial: func(trial eval.Trial, _, total int) {
			heard = heard.Add(trial.Usage)
			if total != 10 || len(trial.Log) == 0 {
				t.Errorf("a total of %d, and %d events", total, len(trial.Log))
			}
		}}
		result, err := eval.Call(ctx, slowAgent(&running, &most), parse(t, "- {text: a, expect: look}\n- {text: b, expect: look}"), config)
		s := result.Summary
		if !errors.Is(err, context.DeadlineExceeded) || s.Passed != 6 || s.Errors != 0 || s.Unfinished != 4 || s.Reliable != 2 || most.Load() > 3 {
			t.Errorf("error %v, summary %+v, %d at once", err, s, most.Load())
		}
		if s.Usage.Total() <= heard.Total() {
			t.Errorf("the unfinished trials' tokens are lost: %d in all, %d finished", s.Usage.Total(), heard.Total())
		}
	})
}

func TestASlowTrialIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, trial := call(t, slowAgent(new(atomic.Int32), new(atomic.Int32)), "text: a\nexpect: look", eval.Config{Timeout: time.Second})
		if verdict(trial) != "error the trial ran out of time after 1s" || trial.Usage.Total() == 0 {
			t.Errorf("%s, with the usage %v", verdict(trial), trial.Usage)
		}
	})
}

func TestASessionBecomesAScenarioThatItsAgentPasses(t *testing.T) {
	agent := &errand.Agent{Model: script(`look {"id":"a"}`, "Seen.", "login {}", "pay {}"), Tools: new(store).tools()}
	rt := errand.New(agent, errand.Config{})
	defer rt.Close(t.Context())
	session := rt.Session("ada")
	_, _ = session.Ask(t.Context(), "Look")
	_, _ = session.Ask(t.Context(), "Pay")
	for _, a := range []errand.Answer{{Decision: event.Approve, Value: []byte(`{"word":"hunter2"}`)}, {Decision: event.Approve}, {Decision: event.Deny}} {
		after, err := session.Answer(t.Context(), a)
		if err != nil {
			t.Fatal(err)
		}
		for _, err := range session.Follow(t.Context(), after) {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	scenario, err := eval.FromSession(t.Context(), rt, "ada")
	written, _ := json.Marshal(scenario)
	const want = `{"name":"ada","turns":[{"text":"Look","expect":{"ordered":[{"call":"look","arguments":{"id":"a"}}]}},` +
		`{"text":"Pay","expect":{"ordered":["login",{"call":"pay","status":"denied"}]}}],"deny":["pay"]}`
	if err != nil || string(written) != want {
		t.Fatalf("got %s, %v", written, err)
	}
	withSecret := strings.Replace(want, "{", `{"inputs":{"word":"hunter2"},`, 1)
	if _, trial := call(t, agent, withSecret, eval.Config{AllowWrites: true}); trial.Outcome != eval.Success {
		t.Error(verdict(trial))
	}
}

func TestAResultMasksWhatIsNamedLikeASecret(t *testing.T) {
	const token, password = "tok-0123456789", "hunter2-horse"
	issue := tool.Read("issue", "Issue a token", func(context.Context, struct {
		Password string `json:"password"`
	}) (map[string]string, error) {
		return map[string]string{"access_token": token, "padding": strings.Repeat("a ", 50_000)}, nil
	})
	cutInside := strings.Repeat("a ", 995) + token
	agent := &errand.Agent{Model: script(`issue {"password":"`+password+`"}`, cutInside), Tools: tool.Set{issue}}
	scenarios := parse(t, "- {text: Log in, expect: {call: issue, arguments: {password: other}}}")
	saved := string(must(json.Marshal(must(eval.Call(t.Context(), agent, scenarios, eval.Config{})))))
	if strings.Contains(saved, token[:6]) || strings.Contains(saved, password) || !strings.Contains(saved, "[redacted]") {
		t.Errorf("a secret is in %.3000s", saved)
	}
}
