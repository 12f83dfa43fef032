package server_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/internal/pgtest"
	"github.com/errand/errand/model"
	"github.com/errand/errand/model/modeltest"
	"github.com/errand/errand/server"
	"github.com/errand/errand/store/postgres"
	"github.com/errand/errand/tool"
)

// What the overview replies.
type (
	figures struct {
		Start    time.Time   `json:"start"`
		Requests int         `json:"requests"`
		Done     int         `json:"done"`
		Failed   int         `json:"failed"`
		Stopped  int         `json:"stopped"`
		Waiting  int         `json:"waiting"`
		Running  int         `json:"running"`
		Runs     int         `json:"runs"`
		Median   float64     `json:"median_ms"`
		P95      float64     `json:"p95_ms"`
		Usage    event.Usage `json:"usage"`
	}
	toolFigures struct {
		Name   string  `json:"name"`
		Calls  int     `json:"calls"`
		Failed int     `json:"failed"`
		Time   float64 `json:"total_ms"`
	}
	overview struct {
		Sessions int           `json:"sessions"`
		Partial  bool          `json:"partial"`
		Total    figures       `json:"total"`
		Periods  []figures     `json:"periods"`
		Tools    []toolFigures `json:"tools"`
	}
)

// scriptedStep is what each reply of an obedient agent costs.
var scriptedStep = event.Usage{Input: 1000, Cached: 300, Output: 100}

// obedient takes "TOOL ARGUMENTS" for a call to make, "break" for a failure, and anything else for a greeting.
func obedient(name string, tools tool.Source, team ...*errand.Agent) *errand.Agent {
	step := func(req *model.Request) (reply model.Reply, err error) {
		last := req.Messages[len(req.Messages)-1]
		called, arguments, _ := strings.Cut(last.Text, " ")
		switch {
		case last.Text == "break":
			return reply, errors.New("the model is broken")
		case last.Role == model.RoleUser && strings.HasPrefix(arguments, "{"):
			for arguments := range strings.SplitSeq(arguments, " and ") {
				reply.Calls = append(reply.Calls, model.Call{Name: called, Arguments: arguments})
			}
		default:
			reply.Text = "Done."
		}
		reply.Model, reply.Usage = "scripted:m", scriptedStep
		return reply, nil
	}
	return &errand.Agent{Name: name, Tools: tools, Team: team, Model: modeltest.Always(step), Selection: errand.Selection{All: true}}
}

func delegate(agent, task string) string {
	return fmt.Sprintf(`delegate {"agent":%q,"task":%q}`, agent, task)
}

func (s site) say(session, text string) {
	s.Helper()
	s.want(200, "POST /v1/sessions/"+session+"/messages?wait=true", fmt.Sprintf(`{"text":%q}`, text))
}

// stop returns once the session's run has obeyed.
func (s site) stop(session string) {
	s.Helper()
	s.want(202, "POST /v1/sessions/"+session+"/stop", "")
	for e, err := range s.rt.Session(session).Watch(s.Context(), 0) {
		s.must(err)
		if end, ok := e.(event.RunEnded); ok && end.Path == "" && end.Status == event.Stopped {
			return
		}
	}
}

// An expectation is what one session has done, written down beside what it is made to do.
type expectation struct {
	owner string
	// outcomes has one for each request.
	outcomes []string
	// steps counts the scripted replies, and providers names the others.
	steps     int
	providers []string
	// calls names those that ran. A "!" marks one that failed.
	calls []string
	// card says whose answer it waits for: "owner", "manager" or nobody's.
	card string
}

func (e expectation) usage() (sum event.Usage) {
	all := slices.Repeat([]event.Usage{scriptedStep}, e.steps)
	for _, name := range e.providers {
		all = append(all, providers[name].means)
	}
	for _, u := range all {
		u.Cost = float64((u.Input-u.Cached-u.CacheWrite)*4+u.Cached*1+u.CacheWrite*5+u.Output*20) / 1e6
		sum = sum.Add(u)
	}
	return sum
}

// A mix plays requests on two nodes, and after each compares what both say with what it expects.
type mix struct {
	*testing.T
	nodes    [2]site
	expected map[string]expectation
}

func TestEveryFigureOfAKnownMixOnTwoNodes(t *testing.T) {
	holding := make(chan bool, 1)
	tools := tool.Policy{Rules: []tool.Rule{{Match: tool.Selector{Name: tool.Patterns{"refund"}}, Approvers: []string{"manager"}}}}.Apply(tool.Set{
		tool.New("buy", "Buy", func(context.Context, order) (string, error) { return "bought", nil }),
		tool.New("refund", "Refund", func(context.Context, order) (string, error) { return "paid", nil }),
		tool.Read("look", "Look", func(context.Context, struct{}) (string, error) { return "", errors.New("it is out of order") }),
		tool.Read("hold", "Hold", func(ctx context.Context, _ struct{}) (string, error) {
			holding <- true
			<-ctx.Done()
			return "", ctx.Err()
		}),
	})
	team := providerTeam(t)
	lead := obedient("lead", tools, append(team, obedient("clerk", tools, team...))...)
	lead.Prices = errand.Prices{"m": {Input: 4, Cached: 1, CacheWrite: 5, Output: 20}}
	m, url := mix{T: t, expected: map[string]expectation{}}, pgtest.New(t).URL(t)
	for i := range m.nodes {
		shared, err := postgres.Open(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { shared.Close() })
		config := errand.Config{Store: shared, Lease: time.Minute, Budget: errand.Budget{Tokens: 1e9, Per: 100_000 * time.Hour}}
		m.nodes[i] = serveWith(t, lead, config, server.Config{Authenticate: byRole})
	}
	ada, adaThere, bob, bobThere := m.nodes[0].as("ada"), m.nodes[1].as("ada"), m.nodes[1].as("bob"), m.nodes[0].as("bob")
	done, waiting, tea := []string{"done"}, []string{"waiting"}, `{"item":"tea"}`

	ada.say("plain", "Hello")
	adaThere.say("plain", "Hello again")
	m.expect("plain", expectation{owner: "ada", outcomes: []string{"done", "done"}, steps: 2})
	for name := range providers {
		bob.say(name, delegate(name, "Hello"))
		m.expect(name, expectation{owner: "bob", outcomes: done, steps: 2, providers: []string{name}, calls: []string{"delegate"}})
	}
	ada.say("deep", delegate("clerk", delegate("chat", "Hello")))
	m.expect("deep", expectation{owner: "ada", outcomes: done, steps: 4, providers: []string{"chat"}, calls: []string{"delegate", "delegate"}})

	ada.say("approved", "buy "+tea)
	m.expect("approved", expectation{owner: "ada", outcomes: waiting, steps: 1, card: "owner"})
	adaThere.answer(200, "approved", `"decision":"approve"`)
	m.expect("approved", expectation{owner: "ada", outcomes: done, steps: 2, calls: []string{"buy"}})
	bob.say("denied", "buy "+tea)
	bobThere.answer(200, "denied", `"decision":"deny"`)
	m.expect("denied", expectation{owner: "bob", outcomes: done, steps: 2})
	ada.say("set", "buy "+tea+` and {"item":"milk"}`)
	m.expect("set", expectation{owner: "ada", outcomes: waiting, steps: 1, card: "owner"})
	ada.say("large", "refund "+tea)
	m.expect("large", expectation{owner: "ada", outcomes: waiting, steps: 1, card: "manager"})
	bob.say("below", delegate("clerk", "buy "+tea))
	m.expect("below", expectation{owner: "bob", outcomes: waiting, steps: 2, card: "owner"})
	bobThere.answer(200, "below", `"decision":"approve"`)
	m.expect("below", expectation{owner: "bob", outcomes: done, steps: 4, calls: []string{"buy", "delegate"}})
	bob.say("replaced", "buy "+tea)
	bobThere.say("replaced", "Never mind")
	m.expect("replaced", expectation{owner: "bob", outcomes: []string{"stopped", "done"}, steps: 2})
	ada.say("stopped", "buy "+tea)
	adaThere.stop("stopped")
	m.expect("stopped", expectation{owner: "ada", outcomes: []string{"stopped"}, steps: 1})

	ada.say("broken", "break")
	m.expect("broken", expectation{owner: "ada", outcomes: []string{"failed"}})
	adaThere.want(200, "POST /v1/sessions/broken/resume?wait=true", "")
	m.expect("broken", expectation{owner: "ada", outcomes: []string{"failed"}})
	bob.say("unlucky", "look {}")
	m.expect("unlucky", expectation{owner: "bob", outcomes: done, steps: 2, calls: []string{"look!"}})
	bob.say("let-down", delegate("clerk", "break"))
	m.expect("let-down", expectation{owner: "bob", outcomes: done, steps: 2, calls: []string{"delegate!"}})

	deep, err := ada.rt.Session("deep").Info(t.Context())
	ada.must(err)
	_, err = ada.rt.Session("deep").Fork(t.Context(), "fork", deep.Seq)
	ada.must(err)
	m.expect("fork", expectation{owner: "ada"})
	adaThere.say("fork", "Hello")
	m.expect("fork", expectation{owner: "ada", outcomes: done, steps: 1})
	m.checkBudgets()

	ada.want(204, "DELETE /v1/sessions/deep", "")
	delete(m.expected, "deep")
	bob.want(202, "POST /v1/sessions/busy/messages", fmt.Sprintf(`{"text":%q}`, delegate("clerk", "hold {}")))
	defer bob.stop("busy")
	<-holding
	m.expect("busy", expectation{owner: "bob", outcomes: []string{"running"}, steps: 2})
}

func (m mix) expect(session string, e expectation) {
	m.Helper()
	m.expected[session] = e
	times := map[string]timing{}
	for id := range m.expected {
		times[id] = m.timingOf(id)
	}
	for _, node := range m.nodes {
		for _, viewer := range []string{"root", "ada", "bob", "grace+manager"} {
			m.checkOverview(node.as(viewer), times)
			m.checkInbox(node.as(viewer))
		}
		got := parse[struct {
			ToolCalls int         `json:"tool_calls"`
			Usage     event.Usage `json:"usage"`
		}](m, node.as(e.owner).want(200, "GET /v1/sessions/"+session+"/figures", ""))
		if got.ToolCalls != len(e.calls) || rounded(got.Usage) != rounded(e.usage()) {
			m.Errorf("the session's figures are %+v, want %+v", got, e.usage())
		}
	}
	if m.Failed() {
		m.Fatalf("that was after session %q", session)
	}
}

func rounded(u event.Usage) event.Usage {
	u.Cost = math.Round(u.Cost*1e9) / 1e9
	return u
}

// A timing has the figures that only the logs can give, since they depend on the clock.
type timing struct {
	runs int
	// requests and tools are in milliseconds.
	requests []float64
	tools    map[string]float64
}

// timingOf takes each message for a request, which lasts from its first run to its
// last, less the time at rest that is no sub-agent's.
func (m mix) timingOf(id string) timing {
	t := timing{tools: map[string]float64{}}
	var last event.Event
	var children []string
	for e, err := range m.nodes[0].rt.Session(id).Log(m.Context(), 0) {
		m.nodes[0].must(err)
		switch e := e.(type) {
		case event.Forked:
			t, children = timing{tools: map[string]float64{}}, nil
		case event.Text:
			t.requests, last = append(t.requests, 0), nil
		case event.RunStarted, event.RunEnded:
			if rest, rested := last.(event.RunEnded); last != nil && (!rested || rest.WaitingFor == event.ForChild) {
				t.requests[len(t.requests)-1] += e.Head().Time.Sub(last.Head().Time).Seconds() * 1000
			}
			if last = e; e.Name() == "agent.started" {
				t.runs++
			}
		case event.CallEnded:
			t.tools[e.Tool] += time.Duration(e.Duration).Seconds() * 1000
		case event.Hierarchy:
			if e.Phase == event.ChildBegan && e.Child != "" {
				children = append(children, e.Child)
			}
		}
	}
	for _, child := range children {
		for name, ms := range m.timingOf(child).tools {
			t.tools[name] += ms
		}
	}
	return t
}

func (m mix) checkOverview(viewer site, times map[string]timing) {
	m.Helper()
	var want overview
	var took []float64
	tools := map[string]toolFigures{}
	counts := map[string]*int{"done": &want.Total.Done, "failed": &want.Total.Failed, "stopped": &want.Total.Stopped, "waiting": &want.Total.Waiting, "running": &want.Total.Running}
	for id, e := range m.expected {
		if viewer.token != "root" && viewer.token != e.owner {
			continue
		}
		want.Sessions += min(len(e.outcomes), 1)
		want.Total.Requests += len(e.outcomes)
		want.Total.Runs += times[id].runs
		want.Total.Usage = want.Total.Usage.Add(e.usage())
		for i, outcome := range e.outcomes {
			*counts[outcome]++
			if outcome == "done" || outcome == "failed" {
				took = append(took, times[id].requests[i])
			}
		}
		for i, call := range e.calls {
			name := strings.TrimSuffix(call, "!")
			f := toolFigures{name, tools[name].Calls + 1, tools[name].Failed + len(call) - len(name), tools[name].Time}
			if slices.Index(e.calls, call) == i {
				f.Time += times[id].tools[name]
			}
			tools[name] = f
		}
	}
	if slices.Sort(took); len(took) > 0 {
		rank := func(share float64) float64 { return took[int(math.Ceil(share*float64(len(took))))-1] }
		want.Total.Median, want.Total.P95 = rank(0.5), rank(0.95)
	}

	got := parse[overview](m, viewer.want(200, "GET /v1/overview?zone=Asia/Kolkata", ""))
	var periods figures
	for _, p := range got.Periods {
		periods = figures{
			Requests: periods.Requests + p.Requests, Done: periods.Done + p.Done, Failed: periods.Failed + p.Failed, Stopped: periods.Stopped + p.Stopped,
			Waiting: periods.Waiting + p.Waiting, Running: periods.Running + p.Running, Runs: periods.Runs + p.Runs, Usage: periods.Usage.Add(p.Usage),
		}
	}
	near := func(a, b float64) bool { return math.Abs(a-b) < 0.05 }
	counted := func(f figures) figures {
		f.Start, f.Median, f.P95, f.Usage = time.Time{}, 0, 0, rounded(f.Usage)
		return f
	}
	sameTool := func(f toolFigures) bool {
		w := tools[f.Name]
		return f.Calls == w.Calls && f.Failed == w.Failed && near(f.Time, w.Time)
	}
	switch {
	case got.Partial || got.Sessions != want.Sessions:
		m.Errorf("%s: %d sessions, want %d", viewer.token, got.Sessions, want.Sessions)
	case counted(got.Total) != counted(want.Total) || !near(got.Total.Median, want.Total.Median) || !near(got.Total.P95, want.Total.P95):
		m.Errorf("%s: the total is\n%+v, want\n%+v", viewer.token, got.Total, want.Total)
	case counted(periods) != counted(want.Total):
		m.Errorf("%s: the periods add up to\n%+v, want\n%+v", viewer.token, periods, want.Total)
	case len(got.Tools) != len(tools) || slices.ContainsFunc(got.Tools, func(f toolFigures) bool { return !sameTool(f) }):
		m.Errorf("%s: the tools are %v, want %v", viewer.token, got.Tools, tools)
	}
}

type inboxSummary struct {
	Cards    int    `json:"cards"`
	Sessions int    `json:"sessions"`
	Version  string `json:"version"`
}

// wholeInbox lists the sessions on all the inbox's pages.
func (s site) wholeInbox(limit int) (sessions []string) {
	s.Helper()
	for cursor := ""; ; {
		page := s.inboxPage(limit, cursor)
		for _, entry := range page.Waiting {
			sessions = append(sessions, entry.Session.ID)
		}
		if cursor = page.Next; cursor == "" {
			return sessions
		}
	}
}

func (m mix) checkInbox(viewer site) {
	m.Helper()
	var sessions []string
	cards := 0
	for _, id := range slices.Sorted(maps.Keys(m.expected)) {
		e := m.expected[id]
		answers := viewer.token == "root" || viewer.token == map[string]string{"owner": e.owner, "manager": "grace+manager"}[e.card]
		if e.card != "" && answers {
			cards++
		}
		if e.card != "" && (answers || viewer.token == e.owner) {
			sessions = append(sessions, id)
		}
	}
	got, listed := parse[inboxSummary](m, viewer.want(200, "GET /v1/inbox/summary", "")), viewer.wholeInbox(2)
	if slices.Sort(listed); got.Cards != cards || got.Sessions != len(sessions) || !slices.Equal(listed, sessions) {
		m.Errorf("%s: the inbox has %+v in %q, want %d cards in %q", viewer.token, got, listed, cards, sessions)
	}
}

// checkBudgets finds what each owner has been charged, as the largest budget that is spent.
func (m mix) checkBudgets() {
	spent := map[string]int{}
	for _, e := range m.expected {
		spent[e.owner] += e.usage().Total()
	}
	for owner, tokens := range spent {
		check := func(tokens int) error {
			budget := errand.Budget{Tokens: tokens, Per: 100_000 * time.Hour}
			_, err := errand.New(nil, errand.Config{Store: m.nodes[0].rt.Store(), Budget: budget}).CheckBudget(m.Context(), owner)
			return err
		}
		if !errors.Is(check(tokens), errand.ErrLimit) || check(tokens+1) != nil {
			m.Errorf("%s was not charged exactly %d tokens", owner, tokens)
		}
	}
}
