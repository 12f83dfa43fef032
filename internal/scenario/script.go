package scenario

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/errand/errand/internal/jsonptr"
)

const (
	searchTools = "search_tools"
	readResult  = "read_result"
	maxSearches = 2
)

// Plain returns the model for an agent whose tools' descriptions begin with
// "METHOD /path". It makes one call a reply. Lacking a definition that names
// every argument, it calls search_tools, twice at most. Lacking a value, it calls
// read_result once.
func Plain(s *Scenario) Script {
	p := plainScript{scenario: s, searches: map[int]int{}, reads: map[[2]int]bool{}, made: map[int]bool{}}
	return p.reply
}

// plainScript remembers what it has tried, by the number of the step.
type plainScript struct {
	scenario *Scenario
	searches map[int]int
	reads    map[[2]int]bool // by step and need
	made     map[int]bool
}

func (p plainScript) reply(req *Request, pending []Step) (Reply, error) {
	n := len(p.scenario.Steps) - len(pending)
	if len(pending) == 0 {
		if reply, err := p.read(req, n, p.scenario.AnswerNeeds); err != nil || reply.Tool != "" {
			return reply, err
		}
		return Reply{Text: p.scenario.Answer}, nil
	}
	step := pending[0]
	if p.made[n] {
		return Reply{}, fmt.Errorf("step %q did not reach the API: %s", step.ID, req.Messages[len(req.Messages)-1].Text())
	}
	name, err := definitionOf(req, step)
	if err != nil {
		p.searches[n]++
		if p.searches[n] > maxSearches || req.Tool(searchTools) == nil {
			return Reply{}, err
		}
		arguments, err := json.Marshal(object{"query": step.Phrase})
		return Reply{Tool: searchTools, Arguments: arguments}, err
	}
	if reply, err := p.read(req, n, step.Needs); err != nil || reply.Tool != "" {
		return reply, err
	}
	p.made[n] = true
	return Reply{Tool: name, Arguments: step.Arguments}, nil
}

// definitionOf returns the name of the tool with which step can be called.
func definitionOf(req *Request, step Step) (string, error) {
	d := req.Offered(step.Operation())
	if d == nil {
		return "", fmt.Errorf("%s was not offered", step.Operation())
	}
	if path := d.Unnamed(step.Arguments); path != "" {
		return "", fmt.Errorf("the definition of %s does not name %s", step.Operation(), path)
	}
	return d.Name, nil
}

// read returns the call that fetches the first need that is not met, if any.
func (p plainScript) read(req *Request, n int, needs []Need) (Reply, error) {
	for i, need := range needs {
		missing := req.Lacks(need)
		if missing == nil {
			continue
		}
		id, ok := p.callID(req, need.From)
		if !ok || p.reads[[2]int{n, i}] || req.Tool(readResult) == nil {
			return Reply{}, fmt.Errorf("the model cannot see %s from step %q", missing, need.From)
		}
		p.reads[[2]int{n, i}] = true
		arguments, err := jsonptr.Set(need.Read, "/call", id)
		return Reply{Tool: readResult, Arguments: arguments}, err
	}
	return Reply{}, nil
}

// callID returns the id, as JSON, under which the request shows a step's call.
func (p plainScript) callID(req *Request, step string) (jsontext.Value, bool) {
	var ids []string
	for _, m := range req.Messages {
		for _, call := range m.Calls {
			if name := call.Function.Name; name != searchTools && name != readResult {
				ids = append(ids, call.ID)
			}
		}
	}
	i := slices.IndexFunc(p.scenario.Steps, func(s Step) bool { return s.ID == step })
	if i < 0 || i >= len(ids) {
		return nil, false
	}
	id, err := json.Marshal(ids[i])
	return id, err == nil
}
