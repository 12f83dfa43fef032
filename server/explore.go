package server

import (
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand"
	"github.com/errand/errand/event"
	"github.com/errand/errand/flow"
	"github.com/errand/errand/internal/names"
	"github.com/errand/errand/model"
	"github.com/errand/errand/tool"
)

// agents returns the handler's agents, then their teams and handovers.
func (s *Server) agents() []*errand.Agent {
	roster, ok := errand.HandlerAs[errand.Roster](s.rt.Handler())
	if !ok {
		return nil
	}
	var all []*errand.Agent
	seen := map[*errand.Agent]bool{}
	add := func(agents []*errand.Agent) {
		for _, a := range agents {
			if a != nil && !seen[a] {
				seen[a], all = true, append(all, a)
			}
		}
	}
	add(roster.Agents())
	for i := 0; i < len(all); i++ {
		add(all[i].Team)
		add(all[i].Handovers)
	}
	return all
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
}

type offeredTool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
}

func (s *Server) findAgent(name string) (*errand.Agent, error) {
	for _, a := range s.agents() {
		if name == "" || name == a.Name {
			return a, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "this server has no such agent")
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
	agent, err := s.findAgent(params.Get("agent"))
	if err != nil {
		return err
	}
	offer, err := agent.Select(tool.WithCaller(r.Context(), caller), params.Get("q"), top)
	if err != nil {
		return err
	}
	found := struct {
		Matches []rankedTool  `json:"matches"`
		Offered []offeredTool `json:"offered"`
		Tokens  int           `json:"tokens"`
	}{Tokens: offer.Tokens}
	offered := map[string]bool{}
	for _, t := range offer.Tools {
		offered[t.Name] = true
		found.Offered = append(found.Offered, offeredTool{t.Name, t.Description, t.Parameters})
	}
	for _, m := range offer.Matches {
		t := m.Tool
		found.Matches = append(found.Matches, rankedTool{
			t.Name, t.Operation, t.Description, m.Score, m.Reason, m.Weak, offered[names.Legal(t.Name)], t.RiskClass(), tool.Decide(t, "").Permission(),
		})
	}
	return reply(w, http.StatusOK, found)
}
