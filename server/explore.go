package server

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// A member is an agent, with those that delegate or hand over to it, outermost first.
type member struct {
	*errand.Agent
	above []*errand.Agent
}

// agents returns the handler's agents, then their teams and handovers.
func (s *Server) agents() []member {
	roster, ok := errand.HandlerAs[errand.Roster](s.rt.Handler())
	if !ok {
		return nil
	}
	var all []member
	seen := map[*errand.Agent]bool{}
	add := func(agents, above []*errand.Agent) {
		for _, a := range agents {
			if a != nil && !seen[a] {
				seen[a], all = true, append(all, member{a, above})
			}
		}
	}
	add(roster.Agents(), nil)
	for i := 0; i < len(all); i++ {
		add(slices.Concat(all[i].Team, all[i].Handovers), append(slices.Clip(all[i].above), all[i].Agent))
	}
	return all
}

// assignments lists the tasks that the server's flow gives its agent, if it runs one.
func (s *Server) assignments() []flow.Assignment {
	if f, ok := errand.HandlerAs[*flow.Flow](s.rt.Handler()); ok {
		return f.Assignments()
	}
	return nil
}

// taskName tells a flow's tasks apart.
func taskName(a flow.Assignment) string {
	if a.Task.Tools == nil {
		return a.State + ": all tools"
	}
	return a.State + ": " + cmp.Or(strings.Join(a.Task.Tools, ", "), "no tools")
}

func (s *Server) about(w http.ResponseWriter, r *http.Request, caller Caller) error {
	type skill struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	type agent struct {
		Name           string  `json:"name"`
		Description    string  `json:"description,omitzero"`
		Model          string  `json:"model,omitzero"`
		SelectsByModel bool    `json:"selects_by_model"`
		Skills         []skill `json:"skills"`
	}
	var agents []agent
	for _, a := range s.agents() {
		described := agent{Name: a.Name, Description: a.Description, Model: model.InfoOf(a.Model).Name, SelectsByModel: a.Selection.Model != nil}
		for _, k := range a.Skills {
			if !k.ModelOnly {
				described.Skills = append(described.Skills, skill{k.Name, k.Description})
			}
		}
		agents = append(agents, described)
	}
	_, isFlow := errand.HandlerAs[*flow.Flow](s.rt.Handler())
	return reply(w, http.StatusOK, struct {
		Caller        Caller  `json:"caller"`
		Agents        []agent `json:"agents"`
		Flow          bool    `json:"flow"`
		Subscriptions bool    `json:"subscriptions"`
		Notes         bool    `json:"notes"`
		Recipes       bool    `json:"recipes"`
		MaxBody       int64   `json:"max_body"`
	}{caller, agents, isFlow, s.showsSubscriptions(r, caller), s.config.Notes != nil, s.config.Recipes != nil, s.config.MaxBody})
}

func (s *Server) flow(w http.ResponseWriter, _ *http.Request, _ Caller) error {
	f, ok := errand.HandlerAs[*flow.Flow](s.rt.Handler())
	if !ok {
		return refuse(http.StatusNotFound, "this server does not run a flow")
	}
	return reply(w, http.StatusOK, f.Diagram())
}

type rankedTool struct {
	Name        string          `json:"name"`
	Operation   string          `json:"operation,omitzero"`
	Description string          `json:"description"`
	Score       float64         `json:"score"`
	Reason      string          `json:"reason"`
	Weak        bool            `json:"weak"`
	Offered     bool            `json:"offered"`
	Risk        event.Risk      `json:"risk"`
	Permission  tool.Permission `json:"permission"`
	Conditional bool            `json:"conditional,omitzero"`
}

type offeredTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
}

// findAgent returns the agent as it works on a flow's task, or else the one with a name.
func (s *Server) findAgent(name, task string) (errand.Exploration, error) {
	if task != "" {
		for _, a := range s.assignments() {
			if taskName(a) == task {
				return errand.Exploration{Agent: a.Agent, Instructions: a.Task.Instructions}, nil
			}
		}
		return errand.Exploration{}, refuse(http.StatusNotFound, "this server's flow has no such task: see /v1/tools/tasks")
	}
	for _, a := range s.agents() {
		if name == "" || name == a.Name {
			return errand.Exploration{Agent: a.Agent, Above: a.above}, nil
		}
	}
	return errand.Exploration{}, refuse(http.StatusNotFound, "this server has no such agent")
}

func (s *Server) listTasks(w http.ResponseWriter, _ *http.Request, _ Caller) error {
	var tasks []string
	for _, a := range s.assignments() {
		tasks = append(tasks, taskName(a))
	}
	return reply(w, http.StatusOK, map[string][]string{"tasks": tasks})
}

func (s *Server) exploreTools(w http.ResponseWriter, r *http.Request, caller Caller) error {
	params := r.URL.Query()
	if strings.TrimSpace(params.Get("q")) == "" {
		return refuse(http.StatusBadRequest, "give a request to find tools for, as q")
	}
	top, err := number("top", params.Get("top"), 10, 100)
	if err != nil {
		return err
	}
	x, err := s.findAgent(params.Get("agent"), params.Get("task"))
	if err != nil {
		return err
	}
	if x.Agent.Selection.Model != nil { // nothing else here spends tokens
		if err := s.checkBudget(r.Context(), caller, ""); err != nil {
			return err
		}
	}
	x.Caller, x.Text, x.Top = caller, params.Get("q"), top
	offer, err := s.rt.Explore(r.Context(), x)
	if err != nil {
		return err
	}
	found := struct {
		Matches []rankedTool  `json:"matches"`
		Offered []offeredTool `json:"offered"`
		Tokens  int           `json:"tokens"`
	}{Tokens: offer.Tokens}
	for _, t := range offer.Tools {
		found.Offered = append(found.Offered, offeredTool{t.Name, t.Description, t.Parameters})
	}
	for _, m := range offer.Matches {
		t := m.Tool
		found.Matches = append(found.Matches, rankedTool{
			t.Name, t.Operation, t.Description, m.Score, m.Reason, m.Weak, m.Offered, t.RiskClass(), m.Verdict.Permission(), m.Conditional,
		})
	}
	return reply(w, http.StatusOK, found)
}
